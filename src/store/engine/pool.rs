//! The threads that own the connections.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use super::{
    lines::{Batch, Line, Lines, Sharing},
    transaction::{Database, Job, Mode, transact},
};
use crate::store::{Connection, Dialect, Result, Signal};

/// How often the SQLite writer looks for commits by other processes, such as `lumenhook merchant`.
const OUTSIDE_CHECK: Duration = Duration::from_millis(500);
const IDLE_WAIT: Duration = Duration::from_secs(1);
const RECONNECT: Duration = Duration::from_secs(1);
/// Time for the other threads, which may be connecting too, to tell how they fared.
const WAIT_FOR_OTHERS: Duration = Duration::from_millis(100);

/// Threads that take jobs from one queue. Dropping it lets them finish, and waits for them.
pub(in crate::store) struct Pool {
    threads: Vec<JoinHandle<()>>,
    state: Arc<PoolState>,
}

struct PoolState {
    lines: Lines<Box<dyn Job>>,
    /// How many threads reached the database at their last try.
    connected: AtomicUsize,
}

impl PoolState {
    fn is_any_connected(&self) -> bool {
        self.connected.load(Relaxed) > 0
    }
}

impl Pool {
    /// Starts a thread for each connection.
    pub fn start(name: &str, connections: Vec<Box<dyn Connection>>, mode: Mode) -> Result<Self> {
        let state = Arc::new(PoolState { lines: Lines::new(), connected: AtomicUsize::new(0) });

        let mut threads = Vec::new();
        for connection in connections {
            let worker = Worker {
                connection,
                mode: mode.clone(),
                pool: state.clone(),
                is_connected: false,
                next_outside_check: Instant::now(),
            };
            let thread = thread::Builder::new().name(name.into()).spawn(move || worker.run())?;
            threads.push(thread);
        }
        Ok(Self { threads, state })
    }

    pub fn submit(&self, line: Line, job: Box<dyn Job>) -> Result<()> {
        self.state.lines.join(line, job)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.state.lines.close();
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
    mode: Mode,
    pool: Arc<PoolState>,
    is_connected: bool,
    next_outside_check: Instant,
}

impl Worker {
    fn run(mut self) {
        loop {
            self.connect();
            let Some(Batch { jobs, line }) = self.next_batch() else { return };
            let database = transact(self.connection.as_mut(), jobs, &self.mode);
            if let Some(line) = line {
                self.pool.lines.release(line);
            }
            self.note_connection(&database);
            if let Database::Unreachable(error) = database
                && !self.pool.is_any_connected()
            {
                // The jobs that queued up during a failed try would each wait out the same timeout.
                for job in self.pool.lines.take_all() {
                    job.answer(Err(error.clone()));
                }
            }
        }
    }

    /// A thread that cannot connect, as at a server's connection limit, stays here and leaves the jobs to
    /// those that can. If none can, it goes on unconnected, so that callers get an error and do not hang.
    fn connect(&mut self) {
        while !self.is_connected && !self.pool.lines.is_closed() {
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

    /// Waits for jobs that can share a transaction, which is the group commit. `None` once the pool has closed.
    fn next_batch(&mut self) -> Option<Batch<Box<dyn Job>>> {
        let is_sqlite_writer = matches!(self.mode, Mode::Write { .. }) && self.connection.dialect() == Dialect::Sqlite;
        loop {
            let batch = if is_sqlite_writer {
                self.signal_outside_commits();
                self.pool.lines.next_batch(Sharing::AnyJobs, OUTSIDE_CHECK)?
            } else {
                self.pool.lines.next_batch(Sharing::OneLine, IDLE_WAIT)?
            };
            if !batch.jobs.is_empty() {
                return Some(batch);
            }
        }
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
}
