//! The threads that own the connections.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::transaction::{Database, Job, Mode, transact};
use crate::store::{Connection, Dialect, Error, Result, Signal};

/// Jobs that may wait for a thread. Past this, callers are refused at once.
const MAX_WAITING: usize = 4096;
/// Jobs that share one SQLite commit, and so one sync.
const MAX_BATCH: usize = 256;
/// How often the SQLite writer looks for commits by other processes, such as `lumenhook merchant`.
const OUTSIDE_CHECK: Duration = Duration::from_millis(500);
const RECONNECT: Duration = Duration::from_secs(1);
/// Time for the other threads, which may be connecting too, to tell how they fared.
const WAIT_FOR_OTHERS: Duration = Duration::from_millis(100);

/// Threads that take jobs from one queue. Dropping it lets them finish, and waits for them.
pub(in crate::store) struct Pool {
    /// `None` once the pool is closing.
    queue: Option<Sender<Box<dyn Job>>>,
    threads: Vec<JoinHandle<()>>,
    state: Arc<PoolState>,
}

#[derive(Default)]
struct PoolState {
    /// How many threads reached the database at their last try.
    connected: AtomicUsize,
    is_closing: AtomicBool,
}

impl PoolState {
    fn is_any_connected(&self) -> bool {
        self.connected.load(Relaxed) > 0
    }
}

impl Pool {
    /// Starts a thread for each connection.
    pub fn start(name: &str, connections: Vec<Box<dyn Connection>>, mode: Mode) -> Result<Self> {
        let (queue, jobs) = crossbeam_channel::bounded(MAX_WAITING);
        let state = Arc::new(PoolState::default());

        let mut threads = Vec::new();
        for connection in connections {
            let worker = Worker {
                connection,
                queue: jobs.clone(),
                mode: mode.clone(),
                pool: state.clone(),
                is_connected: false,
                next_outside_check: Instant::now(),
            };
            let thread = thread::Builder::new().name(name.into()).spawn(move || worker.run())?;
            threads.push(thread);
        }
        Ok(Self { queue: Some(queue), threads, state })
    }

    pub fn submit(&self, job: Box<dyn Job>) -> Result<()> {
        let full = || Error::Unavailable(format!("more than {MAX_WAITING} jobs are waiting for it"));
        let queue = self.queue.as_ref().ok_or_else(full)?;
        queue.try_send(job).map_err(|_| full())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.queue = None;
        self.state.is_closing.store(true, Relaxed);
        for handle in &self.threads {
            handle.thread().unpark();
        }

        // A job may hold the last handle on the store, and a thread cannot wait for itself.
        let this_thread = thread::current().id();
        for handle in self.threads.drain(..) {
            if handle.thread().id() != this_thread {
                handle.join().ok();
            }
        }
    }
}

/// One thread of a pool.
struct Worker {
    connection: Box<dyn Connection>,
    queue: Receiver<Box<dyn Job>>,
    mode: Mode,
    pool: Arc<PoolState>,
    is_connected: bool,
    next_outside_check: Instant,
}

impl Worker {
    fn run(mut self) {
        loop {
            self.connect();
            let jobs = match self.next_jobs() {
                Ok(jobs) => jobs,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return,
            };

            let database = transact(self.connection.as_mut(), jobs, &self.mode);
            self.note_connection(&database);
            if let Database::Unreachable(error) = database
                && !self.pool.is_any_connected()
            {
                self.fail_waiting_jobs(&error);
            }
        }
    }

    /// A thread that cannot connect, as at a server's connection limit, stays here and leaves the jobs to
    /// those that can. If none can, it goes on unconnected, so that callers get an error and do not hang.
    fn connect(&mut self) {
        while !self.is_connected && !self.pool.is_closing.load(Relaxed) {
            let database = transact(self.connection.as_mut(), Vec::new(), &Mode::Read);
            self.note_connection(&database);
            if self.is_connected {
                return;
            }

            thread::park_timeout(WAIT_FOR_OTHERS);
            if !self.pool.is_any_connected() {
                return;
            }
            thread::park_timeout(RECONNECT);
        }
    }

    fn note_connection(&mut self, database: &Database) {
        let is_connected = matches!(database, Database::Reached);
        if is_connected == self.is_connected {
            return;
        }
        self.is_connected = is_connected;
        if is_connected {
            self.pool.connected.fetch_add(1, Relaxed);
        } else {
            self.pool.connected.fetch_sub(1, Relaxed);
        }
    }

    /// Waits for a job. SQLite's one writer takes those behind it too, which is the group commit,
    /// and times out when its next look for outside commits is due.
    fn next_jobs(&mut self) -> Result<Vec<Box<dyn Job>>, RecvTimeoutError> {
        let is_sqlite_writer = matches!(self.mode, Mode::Write { .. }) && self.connection.dialect() == Dialect::Sqlite;
        if !is_sqlite_writer {
            return Ok(vec![self.queue.recv()?]);
        }

        self.signal_outside_commits();
        let mut jobs = vec![self.queue.recv_deadline(self.next_outside_check)?];
        jobs.extend(self.queue.try_iter().take(MAX_BATCH - 1));
        Ok(jobs)
    }

    fn signal_outside_commits(&mut self) {
        let now = Instant::now();
        if now < self.next_outside_check {
            return;
        }
        self.next_outside_check = now + OUTSIDE_CHECK;
        if let Mode::Write { listeners } = &self.mode
            && self.connection.changed_elsewhere()
        {
            listeners.send(Signal::Anything).ok();
        }
    }

    /// The jobs that queued up during a failed try would each wait out the same timeout.
    fn fail_waiting_jobs(&self, error: &Error) {
        let waiting = self.queue.len();
        for job in self.queue.try_iter().take(waiting) {
            job.answer(Err(error.clone()));
        }
    }
}
