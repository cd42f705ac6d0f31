//! Jobs, and the transaction around them.

use std::{
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
};

use tokio::sync::{broadcast, oneshot};

use crate::store::{Connection, Db, Error, JobError, Result, Signal};

/// A caller's closure, together with the way back to the caller.
pub(in crate::store) trait Job: Send {
    fn run(&mut self, db: &mut Db) -> Changes;

    /// Called once the transaction has ended. An error is the transaction's, not the job's own.
    fn answer(self: Box<Self>, transaction: Result<()>);
}

/// What is to become of what a job did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::store) enum Changes {
    Keep,
    Discard,
}

#[derive(Clone)]
pub(in crate::store) enum Mode {
    Read,
    Write {
        /// They get the jobs' signals after the commit.
        listeners: broadcast::Sender<Signal>,
    },
}

/// Whether a transaction could begin at all.
pub(in crate::store) enum Database {
    Reached,
    Unreachable(Error),
}

struct Task<F, T, E> {
    closure: Option<F>,
    /// Stays `None` if the closure never ran, or panicked.
    outcome: Option<Result<T, E>>,
    caller: oneshot::Sender<Result<T, E>>,
}

impl<T: Send, E: JobError, F: FnOnce(&mut Db) -> Result<T, E> + Send> Job for Task<F, T, E> {
    fn run(&mut self, db: &mut Db) -> Changes {
        if let Some(closure) = self.closure.take() {
            self.outcome = catch_unwind(AssertUnwindSafe(|| closure(db))).ok();
        }
        match self.outcome {
            Some(Ok(_)) => Changes::Keep,
            Some(Err(_)) | None => Changes::Discard,
        }
    }

    fn answer(self: Box<Self>, transaction: Result<()>) {
        let answer = match (self.outcome, transaction) {
            (Some(Err(own)), _) if own.is_from_database() => Err(own),
            // A refusal may rest on another job of the batch, so it too falls with the commit.
            (_, Err(shared)) => Err(shared.into()),
            (Some(outcome), Ok(())) => outcome,
            // The closure panicked, which the caller learns from the closed channel.
            (None, Ok(())) => return,
        };
        self.caller.send(answer).ok();
    }
}

/// Gives the job, and where its answer will arrive.
pub(in crate::store) fn job<T: Send + 'static, E: JobError>(
    closure: impl FnOnce(&mut Db) -> Result<T, E> + Send + 'static,
) -> (Box<dyn Job>, oneshot::Receiver<Result<T, E>>) {
    let (caller, answer) = oneshot::channel();
    let task = Task { closure: Some(closure), outcome: None, caller };
    (Box::new(task), answer)
}

/// Runs `jobs` in one transaction, and answers them once it has ended.
pub(in crate::store) fn transact(
    connection: &mut dyn Connection,
    mut jobs: Vec<Box<dyn Job>>,
    mode: &Mode,
) -> Database {
    let writes = matches!(mode, Mode::Write { .. });
    if let Err(error) = connection.begin(writes) {
        connection.rollback();
        answer_all(jobs, Err(error.clone()));
        return Database::Unreachable(error);
    }

    let outcome = run_and_end(connection, &mut jobs, mode);
    if outcome.is_err() {
        connection.rollback();
    }
    answer_all(jobs, outcome);
    Database::Reached
}

/// After an error, the transaction is still to be rolled back.
fn run_and_end(connection: &mut dyn Connection, jobs: &mut [Box<dyn Job>], mode: &Mode) -> Result<()> {
    let mut signals = HashSet::new();
    let mut db = Db::new(connection, &mut signals);
    if let [only] = jobs {
        if only.run(&mut db) == Changes::Discard {
            connection.rollback();
            return Ok(());
        }
    } else if matches!(mode, Mode::Read) {
        for job in jobs {
            job.run(&mut db);
        }
    } else {
        for job in jobs {
            run_under_savepoint(&mut db, job.as_mut())?;
        }
    }

    connection.commit(&signals)?;
    if let Mode::Write { listeners } = mode {
        for signal in signals {
            listeners.send(signal).ok();
        }
    }
    Ok(())
}

/// Jobs that share a transaction each get a savepoint, so that one's failure is its own.
fn run_under_savepoint(db: &mut Db, job: &mut dyn Job) -> Result<()> {
    db.connection.start_job()?;
    let is_kept = job.run(db) == Changes::Keep;
    if !is_kept {
        // The job may have taken the lock, which goes with its savepoint.
        db.locked_merchant = None;
    }
    db.connection.end_job(is_kept)
}

fn answer_all(jobs: Vec<Box<dyn Job>>, transaction: Result<()>) {
    for job in jobs {
        job.answer(transaction.clone());
    }
}
