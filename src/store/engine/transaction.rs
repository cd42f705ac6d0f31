//! Jobs, and the transaction around them.

use std::{
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
};

use tokio::sync::{broadcast, oneshot};

use crate::store::{Connection, Db, Error, Result, Signal};

pub(in crate::store) trait Job: Send {
    /// Says whether to keep what the job did.
    fn run(&mut self, db: &mut Db) -> bool;
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Task<F, T> {
    work: Option<F>,
    outcome: Option<Result<T>>,
    caller: oneshot::Sender<Result<T>>,
}

impl<T: Send, F: FnOnce(&mut Db) -> Result<T> + Send> Job for Task<F, T> {
    fn run(&mut self, db: &mut Db) -> bool {
        self.outcome = self.work.take().and_then(|work| catch_unwind(AssertUnwindSafe(|| work(db))).ok());
        matches!(self.outcome, Some(Ok(_)))
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let answer = match (self.outcome, committed) {
            (Some(Err(own @ (Error::Unavailable(_) | Error::Broken(_)))), _) => Err(own),
            // A refusal may rest on another job of the batch, so it too falls with the commit.
            (_, Err(shared)) => Err(shared),
            (Some(outcome), Ok(())) => outcome,
            (None, Ok(())) => return,
        };
        self.caller.send(answer).ok();
    }
}

pub(in crate::store) fn job<T: Send + 'static>(
    work: impl FnOnce(&mut Db) -> Result<T> + Send + 'static,
) -> (Box<dyn Job>, oneshot::Receiver<Result<T>>) {
    let (caller, answer) = oneshot::channel();
    (Box::new(Task { work: Some(work), outcome: None, caller }), answer)
}

/// Runs `jobs` in one transaction and answers them once it has ended. It writes if it is given
/// somewhere to send signals. Gives the reason if the database could not even be reached.
pub(in crate::store) fn transact(
    connection: &mut dyn Connection,
    mut jobs: Vec<Box<dyn Job>>,
    listeners: Option<&broadcast::Sender<Signal>>,
) -> Option<Error> {
    let mut signals = HashSet::new();
    let began = connection.begin(listeners.is_some());
    let outcome = began.clone().and_then(|()| {
        let keep = run_all(&mut Db { connection, signals: &mut signals }, &mut jobs)?;
        if keep { connection.commit(&signals).map(|()| true) } else { Ok(false) }
    });
    match (&outcome, listeners) {
        (Ok(true), Some(listeners)) => signals.into_iter().for_each(|signal| drop(listeners.send(signal))),
        (Ok(true), None) => {}
        _ => connection.rollback(),
    }
    for job in jobs {
        job.answer(outcome.clone().map(drop));
    }
    began.err()
}

/// Jobs that share a transaction each get a savepoint, so that one's failure is its own.
fn run_all(db: &mut Db, jobs: &mut [Box<dyn Job>]) -> Result<bool> {
    if let [only] = jobs {
        return Ok(only.run(db));
    }
    for job in jobs {
        db.execute("SAVEPOINT job", &[])?;
        if !job.run(db) {
            let lost = |_| Error::Unavailable("another write in the same commit failed".into());
            db.execute("ROLLBACK TO job", &[]).map_err(lost)?;
        }
        db.execute("RELEASE job", &[])?;
    }
    Ok(true)
}
