//! Finds ledgers that a provider lacks between its oldest and its latest, as Horizon does during a backfill.

use std::{collections::VecDeque, fmt, ops::Range};

use super::{
    ChainSource, Result, Tip,
    plausibility::{NEAR_LEDGERS, contradiction},
};

/// A command asks about this many times at most. A longer stretch than that covers is sampled evenly.
const MOST_SAMPLES: u32 = 100;
const LEDGERS_PER_LIST: u32 = 200;
const RUNS_KEPT: usize = 64;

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
    /// For a command, whose stretch may be years long.
    Sampled,
}

/// The runs of ledgers that one provider has been shown to have. Its watchers share them, and go on from them
/// after a request limit.
#[derive(Default)]
pub(super) struct WholeRuns(tokio::sync::Mutex<Shown>);

#[derive(Default)]
struct Shown {
    oldest: u32,
    runs: VecDeque<Range<u32>>,
}

impl Shown {
    /// A history that starts earlier than it did is another server's, or is being filled.
    fn forget_if_replaced(&mut self, tip: &Tip) {
        if tip.oldest < self.oldest {
            self.runs.clear();
        }
        self.oldest = tip.oldest;
    }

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
    /// The first hole that starts among `ledgers`, within the history that `tip` names.
    pub async fn first_hole(
        &self,
        source: &dyn ChainSource,
        tip: &Tip,
        ledgers: Range<u32>,
        thoroughness: Thoroughness,
    ) -> Result<Option<Hole>> {
        let mut next = ledgers.start.max(tip.oldest).max(2);
        // The latest ledger is there, by the tip's own word.
        let end = ledgers.end.min(tip.latest.ledger);
        let skipped = match thoroughness {
            Thoroughness::EveryLedger => 0,
            Thoroughness::Sampled => (end.saturating_sub(next) / MOST_SAMPLES).saturating_sub(LEDGERS_PER_LIST),
        };

        while next < end {
            // It is held for one request at a time, so a watcher that is far behind holds up no other.
            let mut shown = self.0.lock().await;
            shown.forget_if_replaced(tip);
            next = shown.first_unshown(next);
            if next >= end {
                break;
            }
            let Some(listed) = source.ledgers_from(next).await? else { break };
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
