//! The jobs that wait for a connection. They stand in lines that are served in turn, so a long line delays only itself.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{Condvar, Mutex, PoisonError},
    time::Duration,
};

use crate::{
    domain::MerchantId,
    lock,
    store::{Error, Result},
};

/// Past either, callers are refused at once.
const MAX_WAITING: usize = 16_384;
const MAX_IN_A_LINE: usize = 4096;
/// Jobs that share one SQLite commit, and so one sync.
const MAX_MIXED: usize = 256;
/// PostgreSQL slows down past 64 savepoints in one transaction.
const MAX_OF_ONE_LINE: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Line {
    /// Jobs that start by locking this merchant. They would wait for each other anyway.
    Merchant(MerchantId),
    /// Claims of its deliveries, which wait for no lock, and so must not share a transaction with jobs that do.
    Claims(MerchantId),
    /// Reads of a few rows.
    Lookups,
    /// Reads for requests with no key. There are fewer such lines than readers, so these never take them all.
    Visitors(usize),
    Other,
}

/// Which jobs share a transaction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::store) enum Sharing {
    /// All that wait, for a pool of one thread.
    AnyJobs,
    /// Those of one line, which no other thread serves meanwhile. The `Other` line's go one by one, on any thread.
    OneLine,
}

pub(super) struct Lines<J> {
    state: Mutex<State<J>>,
    has_work: Condvar,
}

struct State<J> {
    /// No line here is empty.
    waiting: HashMap<Line, VecDeque<J>>,
    /// The lines that have jobs and are not being served, the next first.
    turns: VecDeque<Line>,
    being_served: HashSet<Line>,
    count: usize,
    is_closed: bool,
}

pub(super) struct Batch<J> {
    /// None, if the wait ran out.
    pub jobs: Vec<J>,
    /// To be given back with [`Lines::release`].
    pub line: Option<Line>,
}

impl<J> Lines<J> {
    pub fn new() -> Self {
        let state = State {
            waiting: HashMap::new(),
            turns: VecDeque::new(),
            being_served: HashSet::new(),
            count: 0,
            is_closed: false,
        };
        Self { state: Mutex::new(state), has_work: Condvar::new() }
    }

    pub fn join(&self, line: Line, job: J) -> Result<()> {
        let mut state = lock(&self.state);
        let ahead = state.waiting.get(&line).map_or(0, VecDeque::len);
        if state.count >= MAX_WAITING || ahead >= MAX_IN_A_LINE {
            return Err(Error::Unavailable("too many jobs are waiting for it".into()));
        }
        let needs_turn = ahead == 0 && !state.being_served.contains(&line);
        if needs_turn {
            state.turns.push_back(line.clone());
        }
        state.waiting.entry(line).or_default().push_back(job);
        state.count += 1;
        drop(state);
        if needs_turn {
            self.has_work.notify_one();
        }
        Ok(())
    }

    /// `None` once it is closed and has no turn left.
    pub fn next_batch(&self, sharing: Sharing, patience: Duration) -> Option<Batch<J>> {
        let is_idle = |state: &mut State<J>| state.turns.is_empty() && !state.is_closed;
        let waited = self.has_work.wait_timeout_while(lock(&self.state), patience, is_idle);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if state.turns.is_empty() && state.is_closed {
            return None;
        }
        let batch = match sharing {
            Sharing::AnyJobs => Batch { jobs: state.take_in_turn(MAX_MIXED), line: None },
            Sharing::OneLine => state.take_one_line(),
        };
        if !state.turns.is_empty() {
            self.has_work.notify_one();
        }
        Some(batch)
    }

    pub fn release(&self, line: Line) {
        let mut state = lock(&self.state);
        state.being_served.remove(&line);
        if state.waiting.contains_key(&line) {
            // The caller is about to ask for a batch, so nobody needs waking.
            state.turns.push_back(line);
        }
    }

    pub fn take_all(&self) -> Vec<J> {
        let mut state = lock(&self.state);
        state.turns.clear();
        state.count = 0;
        state.waiting.drain().flat_map(|(_, jobs)| jobs).collect()
    }

    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.has_work.notify_all();
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }
}

impl<J> State<J> {
    fn take_from(&mut self, line: &Line, most: usize, into: &mut Vec<J>) {
        let Some(jobs) = self.waiting.get_mut(line) else { return };
        let taken = jobs.len().min(most);
        into.extend(jobs.drain(..taken));
        self.count -= taken;
        if jobs.is_empty() {
            self.waiting.remove(line);
        }
    }

    /// One job from each line, round and round.
    fn take_in_turn(&mut self, most: usize) -> Vec<J> {
        let mut jobs = Vec::new();
        while jobs.len() < most {
            let Some(line) = self.turns.pop_front() else { break };
            self.take_from(&line, 1, &mut jobs);
            if self.waiting.contains_key(&line) {
                self.turns.push_back(line);
            }
        }
        jobs
    }

    fn take_one_line(&mut self) -> Batch<J> {
        let Some(line) = self.turns.pop_front_if(|line| *line != Line::Other) else {
            return Batch { jobs: self.take_in_turn(1), line: None };
        };
        let mut jobs = Vec::new();
        self.take_from(&line, MAX_OF_ONE_LINE, &mut jobs);
        self.being_served.insert(line.clone());
        Batch { jobs, line: Some(line) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(name: &str) -> Line {
        if name == "other" { Line::Other } else { Line::Merchant(MerchantId::unchecked(name)) }
    }

    fn lines_of(jobs: &[&'static str]) -> Lines<&'static str> {
        let lines = Lines::new();
        for job in jobs {
            lines.join(line(job), *job).unwrap();
        }
        lines
    }

    fn next(lines: &Lines<&'static str>, sharing: Sharing) -> Vec<&'static str> {
        lines.next_batch(sharing, Duration::ZERO).unwrap().jobs
    }

    #[test]
    fn a_line_has_one_thread_at_a_time() {
        let lines = lines_of(&["busy", "other", "busy", "other", "quiet"]);
        assert_eq!(next(&lines, Sharing::OneLine), ["busy", "busy"]);
        lines.join(line("busy"), "busy").unwrap();
        for expected in [&["other"][..], &["quiet"], &["other"], &[]] {
            assert_eq!(next(&lines, Sharing::OneLine), expected);
        }
        lines.release(line("busy"));
        assert_eq!(next(&lines, Sharing::OneLine), ["busy"]);
    }

    #[test]
    fn a_full_line_neither_refuses_nor_delays_another() {
        let lines = lines_of(&["busy"; MAX_IN_A_LINE]);
        assert!(lines.join(line("busy"), "busy").is_err());
        lines.join(line("quiet"), "quiet").unwrap();
        assert_eq!(next(&lines, Sharing::AnyJobs)[..3], ["busy", "quiet", "busy"]);
    }
}
