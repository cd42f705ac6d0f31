//! Finds a time on the chain. Ledgers are not evenly spaced, so that takes reading, not arithmetic.

use super::{Provider, Result, Tip};
use crate::domain::{Position, Time};

/// The search first looks this many ledgers back, and then four times as far each time.
const FIRST_STEP: u32 = 16;
/// Reading this many ledgers too many is cheaper than another question.
const CLOSE_ENOUGH: u32 = 4;

pub(crate) struct Located {
    /// Shortly before the time.
    pub place: Position,
    /// If the provider's history does not reach back to the time, when it starts.
    pub history_starts_at: Option<Time>,
}

impl Located {
    fn within_history(last_ledger_before: u32) -> Self {
        Self { place: Position::end_of(last_ledger_before), history_starts_at: None }
    }
}

impl Provider {
    pub(crate) async fn find_time(&self, time: Time, tip: &Tip) -> Result<Located> {
        if tip.latest.at < time {
            return Ok(Located::within_history(tip.latest.ledger));
        }

        // Step back until a ledger is early.
        let mut late = tip.latest.ledger;
        let mut earliest_seen = tip.latest.at;
        let mut step = FIRST_STEP;
        let mut early = loop {
            if late <= tip.oldest {
                return Ok(start_of_history(time, tip, earliest_seen));
            }
            let ledger = late.saturating_sub(step).max(tip.oldest);
            match self.ledger_close(ledger).await? {
                Some(close) if close.at < time => break ledger,
                Some(close) => earliest_seen = close.at,
                None => {}
            }
            late = ledger;
            step = step.saturating_mul(4);
        };

        // Then halve what lies between.
        while late - early > CLOSE_ENOUGH {
            let middle = early.midpoint(late);
            match self.ledger_close(middle).await? {
                Some(close) if close.at < time => early = middle,
                _ => late = middle,
            }
        }
        Ok(Located::within_history(early))
    }
}

fn start_of_history(time: Time, tip: &Tip, earliest_seen: Time) -> Located {
    let starts_at = tip.oldest_at.unwrap_or(earliest_seen);
    let is_cut_short = starts_at > time && !tip.holds_whole_history();
    Located { place: Position::before(tip.oldest), history_starts_at: is_cut_short.then_some(starts_at) }
}
