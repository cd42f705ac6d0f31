//! Whether the watchers are up to date, judged from their checkpoints alone.

use std::time::Duration;

use crate::domain::{Checkpoint, Fault, Time, WatchScope};

/// A watcher may miss a poll or two and still be ready.
const POLLS_OF_LAG: u32 = 3;
/// Even the newest ledger closed some seconds ago.
const LEDGER_SLACK: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    UpToDate,
    Behind(Duration),
    NothingRead,
    Stopped(Fault),
}

#[derive(Clone, Copy)]
pub struct Readiness {
    /// How old the last ledger read may be.
    max_lag: Duration,
}

impl Readiness {
    pub fn new(poll: Duration) -> Self {
        Self { max_lag: poll * POLLS_OF_LAG + LEDGER_SLACK }
    }

    pub fn is_ready(&self, checkpoint: &Checkpoint, now: Time) -> bool {
        self.standing(checkpoint, now) == Standing::UpToDate
    }

    /// `None` if every watcher is ready. `trouble_of` gives a watcher's present error, if it has one.
    pub fn why_not_ready(
        &self,
        checkpoints: &[Checkpoint],
        now: Time,
        trouble_of: impl Fn(&WatchScope) -> Option<String>,
    ) -> Option<String> {
        // A stopped watcher needs a person, so it is told before one that may yet catch up.
        let stopped = checkpoints.iter().find(|checkpoint| checkpoint.fault.is_some());
        let checkpoint = stopped.or_else(|| checkpoints.iter().find(|checkpoint| !self.is_ready(checkpoint, now)))?;

        let watcher = format!("the watcher of {}", checkpoint.scope.abbreviated());
        let state = match self.standing(checkpoint, now) {
            Standing::UpToDate => return None,
            Standing::Stopped(fault) => return Some(format!("{watcher} has stopped: {}", fault.explanation())),
            Standing::Behind(lag) => format!("is behind: the last ledger it has read closed {} s ago", lag.as_secs()),
            Standing::NothingRead => "has not read through a ledger yet".to_owned(),
        };
        match trouble_of(&checkpoint.scope) {
            Some(trouble) => Some(format!("{watcher} {state} ({trouble})")),
            None => Some(format!("{watcher} {state}")),
        }
    }

    fn standing(&self, checkpoint: &Checkpoint, now: Time) -> Standing {
        if let Some(fault) = checkpoint.fault {
            return Standing::Stopped(fault);
        }
        let Some(complete_until) = checkpoint.complete_until() else { return Standing::NothingRead };
        let lag = now.since(complete_until);
        if lag <= self.max_lag { Standing::UpToDate } else { Standing::Behind(lag) }
    }
}

/// How far behind the slowest watcher is. One that has read nothing counts from where it is to start.
pub(crate) fn worst_lag(checkpoints: &[Checkpoint], now: Time) -> Duration {
    let reached = checkpoints.iter().filter_map(|checkpoint| checkpoint.through_at.or(checkpoint.start_at));
    reached.map(|at| now.since(at)).max().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Time = Time::from_secs(1000);
    /// Allows a lag of 25 s.
    const POLL: Duration = Duration::from_secs(5);

    fn unread() -> Checkpoint {
        Checkpoint::starting_at(WatchScope::Network, NOW - Duration::from_secs(60), 0, NOW)
    }

    fn lagging(secs: u64) -> Checkpoint {
        let through_at = Some(NOW - Duration::from_secs(secs));
        Checkpoint { start_at: None, through_ledger: Some(7), through_at, ..unread() }
    }

    fn stopped() -> Checkpoint {
        Checkpoint { fault: Some(Fault::Gap), ..lagging(0) }
    }

    #[test]
    fn a_watcher_is_ready_within_three_polls_and_ten_seconds() {
        let going_back = Checkpoint { start_at: Some(NOW), ..lagging(0) };
        let cases = [
            ("at the tip", lagging(0), Standing::UpToDate),
            ("at the limit", lagging(25), Standing::UpToDate),
            ("past the limit", lagging(26), Standing::Behind(Duration::from_secs(26))),
            ("new", unread(), Standing::NothingRead),
            ("going back for older history", going_back, Standing::NothingRead),
            ("stopped at the tip", stopped(), Standing::Stopped(Fault::Gap)),
        ];
        for (case, checkpoint, expected) in cases {
            assert_eq!(Readiness::new(POLL).standing(&checkpoint, NOW), expected, "{case}");
        }
    }

    #[test]
    fn the_reason_is_a_stopped_watcher_or_else_the_first_that_is_not_ready() {
        let behind = "is behind: the last ledger it has read closed 40 s ago (timed out)";
        let nothing_read = "has not read through a ledger yet (timed out)";
        let gap = format!("has stopped: {}", Fault::Gap.explanation());
        let cases = [
            ("nothing to watch", vec![], None),
            ("all up to date", vec![lagging(0), lagging(25)], None),
            ("one behind", vec![lagging(0), lagging(40), unread()], Some(behind)),
            ("one new", vec![unread(), lagging(40)], Some(nothing_read)),
            ("one stopped", vec![lagging(40), stopped()], Some(gap.as_str())),
        ];
        for (case, checkpoints, state) in cases {
            let reason = Readiness::new(POLL).why_not_ready(&checkpoints, NOW, |_| Some("timed out".to_owned()));
            assert_eq!(reason, state.map(|state| format!("the watcher of the network {state}")), "{case}");
        }
    }

    #[test]
    fn the_worst_lag_counts_a_new_watcher_from_its_start() {
        assert_eq!(worst_lag(&[], NOW), Duration::ZERO);
        assert_eq!(worst_lag(&[lagging(3), lagging(40)], NOW), Duration::from_secs(40));
        assert_eq!(worst_lag(&[lagging(3), unread()], NOW), Duration::from_secs(60));
    }
}
