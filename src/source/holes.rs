//! Finds ledgers that a provider lacks between its oldest and its latest, as Horizon does during a backfill.

use std::{
    collections::VecDeque,
    fmt,
    ops::Range,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use tokio::{sync::Mutex, time::sleep};

use super::{
    ChainSource, Result, SourceError, Tip,
    client::Client,
    plausibility::{NEAR_LEDGERS, contradiction},
};

/// A command asks about this many times at most. A longer stretch than that covers is sampled evenly.
const MOST_SAMPLES: u32 = 100;
const LEDGERS_PER_LIST: u32 = 200;
const RUNS_KEPT: usize = 64;
/// For one list, at a request limit.
const MOST_WAITS: usize = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// The ledgers that are missing.
pub(crate) struct Hole(pub Range<u32>);

impl fmt::Display for Hole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ledgers {} to {}", self.0.start, self.0.end - 1)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Thoroughness {
    /// It takes a request for each 200 ledgers.
    EveryLedger,
    /// For a routine report, whose stretch may be years long.
    Sampled,
}

impl Thoroughness {
    /// How many it leaves out after each list, in a stretch of so many ledgers.
    pub fn skips(self, ledgers: u32) -> u32 {
        match self {
            Self::EveryLedger => 0,
            Self::Sampled => (ledgers / MOST_SAMPLES).saturating_sub(LEDGERS_PER_LIST),
        }
    }
}

/// The runs of ledgers that one provider has been shown to have. Its watchers share them.
#[derive(Default)]
pub(super) struct WholeRuns {
    shown: Mutex<Shown>,
    is_in_doubt: AtomicBool,
}

#[derive(Default)]
struct Shown {
    oldest: u32,
    runs: VecDeque<Range<u32>>,
}

impl Shown {
    fn first_unshown(&self, mut ledger: u32) -> u32 {
        while let Some(run) = self.runs.iter().find(|run| run.contains(&ledger)) {
            ledger = run.end;
        }
        ledger
    }

    fn add(&mut self, new: Range<u32>) {
        if let Some(run) = self.runs.iter_mut().find(|run| run.end == new.start) {
            run.end = new.end;
            return;
        }
        if self.runs.len() == RUNS_KEPT {
            self.runs.pop_front();
        }
        self.runs.push_back(new);
    }
}

impl WholeRuns {
    /// After a failure, the same URL may be another server.
    pub fn doubt(&self) {
        self.is_in_doubt.store(true, Relaxed);
    }

    /// The first hole that starts among `ledgers`, within the history that `tip` names.
    pub async fn first_hole(
        &self,
        source: &dyn ChainSource,
        client: &Client,
        tip: &Tip,
        ledgers: Range<u32>,
        thoroughness: Thoroughness,
    ) -> Result<Option<Hole>> {
        let mut next = ledgers.start.max(tip.oldest).max(2);
        // The latest ledger is there, by the tip's own word.
        let end = ledgers.end.min(tip.latest.ledger);
        let skipped = thoroughness.skips(end.saturating_sub(next));

        while next < end {
            // The lock is let go after each list, so a watcher that is far behind holds up no other.
            let mut shown = self.shown.lock().await;
            if self.is_in_doubt.swap(false, Relaxed) || shown.oldest != tip.oldest {
                *shown = Shown { oldest: tip.oldest, runs: VecDeque::new() };
            }
            next = shown.first_unshown(next);
            if next >= end {
                break;
            }
            let Some(listed) = list_patiently(source, client, next).await? else { break };
            let whole = listed.iter().zip(next..).take_while(|(listed, expected)| *listed == expected).count();
            let run = next..next + whole as u32;

            match listed.get(whole) {
                Some(&beyond) if beyond < run.end => return Err(contradiction("its ledgers are out of order")),
                Some(&beyond) if run.end < end => {
                    shown.add(run.clone());
                    return Ok(Some(Hole(run.end..beyond)));
                }
                // The server that answers may be a little behind the one that gave the tip.
                None if run.is_empty() && tip.latest.ledger - next <= NEAR_LEDGERS => break,
                None if run.is_empty() => return Err(contradiction(format_args!("it lists no ledger from {next} on"))),
                _ => {}
            }
            next = run.end.saturating_add(skipped);
            shown.add(run);
        }
        Ok(None)
    }
}

/// A long outage takes more lists than a request limit allows at once. If the round failed at each refusal, its
/// first steps would use up all that the limit gives back.
async fn list_patiently(source: &dyn ChainSource, client: &Client, first: u32) -> Result<Option<Vec<u32>>> {
    for _ in 0..MOST_WAITS {
        let wait = match source.ledgers_from(first).await {
            Err(SourceError::Status { status: 429, retry_after: Some(wait) }) if wait <= LONGEST_WAIT => wait,
            // Some other request has met the limit.
            Err(SourceError::Resting(_)) if client.is_resting_for_limit() && client.backoff_left() <= LONGEST_WAIT => {
                client.backoff_left()
            }
            listed => return listed,
        };
        sleep(wait).await;
    }
    source.ledgers_from(first).await
}
