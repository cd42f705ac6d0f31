//! Finds a time on the chain. Ledgers are not evenly spaced, so that takes reading, not arithmetic.

use std::time::Duration;

use super::{
    Provider, Result, Tip,
    plausibility::{NEAR_LEDGERS, check_one_chain, contradiction},
    provider::{LastLocated, Located},
};
use crate::domain::{Position, Time};

/// The search first looks this many ledgers back, and then four times as far each time.
const FIRST_STEP: u32 = 16;
/// Reading this many ledgers too many is cheaper than another question.
const CLOSE_ENOUGH: u32 = 4;
/// Far longer than [`NEAR_LEDGERS`] take to close.
const LONG_BEFORE: Duration = Duration::from_hours(1);

impl Located {
    fn within_history(last_ledger_before: u32) -> Self {
        Self { place: Position::end_of(last_ledger_before), history_starts_at: None }
    }
}

impl Provider {
    pub(crate) async fn find_time(&self, time: Time, tip: &Tip) -> Result<Located> {
        let mut last = self.last_located.lock().await;
        if let Some(last) = &*last
            && last.time == time
            && last.latest == tip.latest
            && last.oldest == tip.oldest
        {
            return Ok(last.located);
        }
        let located = self.search(time, tip).await?;
        *last = Some(LastLocated { time, latest: tip.latest, oldest: tip.oldest, located });
        Ok(located)
    }

    async fn search(&self, time: Time, tip: &Tip) -> Result<Located> {
        if tip.latest.at < time {
            self.source.confirm(tip).await?;
            return Ok(Located::within_history(tip.latest.ledger));
        }

        // Step back until a ledger is early.
        let mut late = tip.latest.ledger;
        let mut earliest_seen = tip.latest.at;
        let mut step = FIRST_STEP;
        let mut early = loop {
            if late <= tip.oldest {
                return self.start_of_history(time, tip, earliest_seen).await;
            }
            let ledger = late.saturating_sub(step).max(tip.oldest);
            match self.close_time(ledger, tip).await? {
                Some(at) if at < time => break ledger,
                Some(at) => earliest_seen = at,
                None => {}
            }
            late = ledger;
            step = step.saturating_mul(4);
        };

        // Then halve what lies between.
        while late - early > CLOSE_ENOUGH {
            let middle = early.midpoint(late);
            match self.close_time(middle, tip).await? {
                Some(at) if at < time => early = middle,
                _ => late = middle,
            }
        }

        // All before this ledger will be skipped, so one answer is not enough.
        match self.close_time(early, tip).await? {
            Some(at) if at < time => Ok(Located::within_history(early)),
            _ => Err(contradiction(format_args!("it gave two close times for ledger {early}"))),
        }
    }

    /// `None` if the provider cannot tell, as of a ledger that has just left its history.
    async fn close_time(&self, ledger: u32, tip: &Tip) -> Result<Option<Time>> {
        let close = match self.ledger_close(ledger).await {
            Err(error) if error.is_before_history() => None,
            close => close?,
        };
        let Some(close) = close else { return Ok(None) };
        check_one_chain(close, Some(tip.latest))?;
        Ok(Some(close.at))
    }

    async fn start_of_history(&self, time: Time, tip: &Tip, earliest_seen: Time) -> Result<Located> {
        // Here too all before will be skipped. A real oldest ledger only ever moves forwards.
        let again = self.tip().await?;
        if again.oldest < tip.oldest {
            return Err(contradiction("its history now starts earlier than it has just said"));
        }
        // On a quiet network RPC has no event to date a ledger by, and the search ends here. The oldest ledgers
        // are about to go, and a cursor among them would soon look like a gap.
        let starts_long_before = |tip: &Tip| tip.oldest_at.is_some_and(|at| at + LONG_BEFORE < time);
        if starts_long_before(tip) && starts_long_before(&again) && !tip.holds_whole_history() {
            return Ok(Located::within_history(tip.oldest.saturating_add(NEAR_LEDGERS).min(tip.latest.ledger)));
        }

        let starts_at = tip.oldest_at.unwrap_or(earliest_seen);
        let is_cut_short = starts_at > time && !tip.holds_whole_history();
        Ok(Located { place: Position::before(tip.oldest), history_starts_at: is_cut_short.then_some(starts_at) })
    }
}
