//! The threads that own the connections.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread::JoinHandle,
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use tokio::sync::broadcast;

use super::transaction::{Job, transact};
use crate::store::{Connection, Dialect, Error, Result, Signal};

/// Jobs that may wait for a thread. Past this, callers are refused at once.
const MAX_WAITING: usize = 4096;
/// Jobs that share one SQLite commit, and so one sync.
const MAX_BATCH: usize = 256;
/// How often the SQLite writer looks for commits by other processes, such as `lumenhook merchant`.
const OUTSIDE_CHECK: Duration = Duration::from_millis(500);
const RECONNECT: Duration = Duration::from_secs(1);

/// Threads that take jobs from one queue. Dropping it lets them finish, and waits for them.
pub(in crate::store) struct Pool {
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
    fn note(&self, was_connected: &mut bool, is_connected: bool) {
        match (std::mem::replace(was_connected, is_connected), is_connected) {
            (false, true) => self.connected.fetch_add(1, Relaxed),
            (true, false) => self.connected.fetch_sub(1, Relaxed),
            _ => return,
        };
    }
}

impl Pool {
    pub fn start(
        name: &str,
        connections: Vec<Box<dyn Connection>>,
        listeners: Option<broadcast::Sender<Signal>>,
    ) -> Result<Self> {
        let (queue, jobs) = crossbeam_channel::bounded(MAX_WAITING);
        let state = Arc::new(PoolState::default());
        let spawn = |connection| {
            let (jobs, listeners, state) = (jobs.clone(), listeners.clone(), state.clone());
            std::thread::Builder::new()
                .name(name.into())
                .spawn(move || work(connection, &jobs, listeners.as_ref(), &state))
        };
        let threads = connections.into_iter().map(spawn).collect::<Result<_, _>>();
        Ok(Self { state, queue: Some(queue), threads: threads.map_err(|error| Error::Unavailable(error.to_string()))? })
    }

    pub fn submit(&self, job: Box<dyn Job>) -> Result<()> {
        let queued = self.queue.as_ref().and_then(|queue| queue.try_send(job).ok());
        queued.ok_or_else(|| Error::Unavailable(format!("more than {MAX_WAITING} jobs are waiting for it")))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.queue = None;
        self.state.is_closing.store(true, Relaxed);
        self.threads.iter().for_each(|thread| thread.thread().unpark());
        let others = self.threads.drain(..).filter(|thread| thread.thread().id() != std::thread::current().id());
        others.for_each(|thread| drop(thread.join()));
    }
}

fn work(
    mut connection: Box<dyn Connection>,
    queue: &Receiver<Box<dyn Job>>,
    listeners: Option<&broadcast::Sender<Signal>>,
    state: &PoolState,
) {
    let mut is_connected = false;
    let sole_writer = listeners.filter(|_| connection.dialect() == Dialect::Sqlite);
    let mut next_check = Instant::now();
    loop {
        // A thread that cannot connect, as at a server's connection limit, leaves the jobs to those that can.
        while !is_connected && !state.is_closing.load(Relaxed) {
            state.note(&mut is_connected, transact(connection.as_mut(), Vec::new(), None).is_none());
            if !is_connected {
                // Time for the others, which may be connecting too, to tell how they fared.
                std::thread::park_timeout(RECONNECT / 10);
            }
            if is_connected || state.connected.load(Relaxed) == 0 {
                break;
            }
            std::thread::park_timeout(RECONNECT);
        }
        if let Some(listeners) = sole_writer.filter(|_| Instant::now() >= next_check) {
            next_check = Instant::now() + OUTSIDE_CHECK;
            if connection.changed_elsewhere() {
                listeners.send(Signal::Anything).ok();
            }
        }
        let first = match sole_writer.map_or_else(|| Ok(queue.recv()?), |_| queue.recv_deadline(next_check)) {
            Ok(job) => job,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let more = if sole_writer.is_some() { MAX_BATCH - 1 } else { 0 };
        let jobs = std::iter::once(first).chain(queue.try_iter().take(more)).collect();
        let unreachable = transact(connection.as_mut(), jobs, listeners);
        state.note(&mut is_connected, unreachable.is_none());
        if let Some(unreachable) = unreachable.filter(|_| state.connected.load(Relaxed) == 0) {
            // Those that queued up meanwhile would each wait out the same timeout.
            queue.try_iter().take(queue.len()).for_each(|job| job.answer(Err(unreachable.clone())));
        }
    }
}
