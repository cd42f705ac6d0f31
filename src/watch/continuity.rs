//! Whether a provider's chain goes on from a checkpoint.
//!
//! Where the two do not fit, either may be wrong. The provider's tip must first hold up under another
//! question. Then the stored transfers decide: if the provider still has them, it is our chain, and the
//! checkpoint was damaged by some wrong reply and is repaired. Only if they are gone was there a reset.

use std::time::Duration;

use super::{
    evidence::{self, Evidence},
    reader::{ReadError, Witness},
    starting_point::{self, Acquaintance, Continuation},
};
use crate::{
    books::Bookkeeper,
    domain::{CLOCK_SKEW, Checkpoint, Fault, LedgerClose, Mark, OnChain, Position, Seen, Time, Why},
    source::{
        self, Provider, SourceError, SourceKind, Target, Thoroughness, Tip, Watchlist, plausibility::NEAR_LEDGERS,
    },
};

const USUAL_LEDGER_SECS: u64 = 5;
/// In ledgers. Before so many are listed again, a provider that has failed must show that it gives pages.
const LONG_OUTAGE: u32 = 1000;
/// How many stored transactions the provider is asked for.
const TRANSACTIONS_ASKED: usize = 3;
/// Two close times this near each other are one ledger's, once told wrongly. No new chain would come so close.
const SLIP: Duration = Duration::from_mins(10);
/// How much earlier than a wrong proof a repair starts. The proof's time may have been wrong too.
const REPAIR_REWIND: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Misfit {
    /// The provider's ledgers and our proof cannot be on one chain.
    Contradiction,
    CursorPastTip,
    Gap,
}

pub(super) async fn examine(
    bookkeeper: &Bookkeeper,
    witness: &Witness,
    checkpoint: &Checkpoint,
    acquaintance: Acquaintance,
) -> Result<Continuation, ReadError> {
    let continuation = compare_chains(bookkeeper, witness, checkpoint, acquaintance).await?;
    let Continuation::From(next) = &continuation else { return Ok(continuation) };

    // A provider's oldest and latest ledgers do not prove those between. This comes before they are read, since a
    // hole may be filled at any moment.
    let Witness { provider, tip } = witness;
    let behind = tip.latest.ledger.saturating_sub(next.first_unread());
    if acquaintance == Acquaintance::Current && behind <= NEAR_LEDGERS {
        return Ok(continuation);
    }
    if behind > LONG_OUTAGE && provider.kind == SourceKind::Horizon && provider.benched_at().is_some() {
        let target = Target::new(next.scope.clone(), Watchlist::new());
        witness.try_page(target, next.cursor).await?;
    }
    let unread = first_in_doubt(next, bookkeeper.rules.expiry_margin)..u32::MAX;
    match provider.first_hole(tip, unread, Thoroughness::EveryLedger).await? {
        Some(_) => Ok(Continuation::Blocked(Fault::Gap)),
        None => Ok(continuation),
    }
}

async fn compare_chains(
    bookkeeper: &Bookkeeper,
    Witness { provider, tip }: &Witness,
    checkpoint: &Checkpoint,
    acquaintance: Acquaintance,
) -> Result<Continuation, ReadError> {
    let now = bookkeeper.clock.now();
    let their_close = close_of_our_ledger(provider, checkpoint, tip, acquaintance == Acquaintance::Current).await?;
    let misfit = match misfit_between(checkpoint, tip, their_close, now) {
        None if is_margin_forgotten(checkpoint, tip, bookkeeper.rules.expiry_margin) => {
            return Ok(Continuation::Blocked(Fault::Gap));
        }
        None => return Ok(starting_point::find(provider, tip, checkpoint, acquaintance, &bookkeeper.rules).await?),
        Some(Misfit::Gap) => return Ok(Continuation::Blocked(Fault::Gap)),
        Some(misfit) => misfit,
    };

    provider.source.confirm(tip).await?;
    let scope = checkpoint.scope.clone();
    let evidence = bookkeeper.store.read(move |db| evidence::of_scope(db, &scope)).await?;
    let inquiry = Inquiry { provider, tip, checkpoint, their_close, evidence, now };
    if misfit == Misfit::Contradiction && !inquiry.is_our_chain().await? {
        return Ok(Continuation::Blocked(Fault::Reset));
    }
    Ok(inquiry.repair(bookkeeper.rules.rewind()).await?)
}

/// The comparison of ledgers alone, which suspects a reset but cannot prove one.
pub(crate) async fn check_by_ledgers(
    Witness { provider, tip }: &Witness,
    checkpoint: &Checkpoint,
) -> source::Result<()> {
    let their_close = close_of_our_ledger(provider, checkpoint, tip, false).await?;
    match misfit_between(checkpoint, tip, their_close, tip.latest.at) {
        Some(Misfit::Contradiction) => Err(SourceError::Fault(Fault::Reset)),
        Some(Misfit::Gap) => Err(SourceError::Fault(Fault::Gap)),
        Some(Misfit::CursorPastTip) => Ok(()),
        None => match provider.first_hole(tip, checkpoint.first_unread()..u32::MAX, Thoroughness::Sampled).await? {
            Some(_) => Err(SourceError::Fault(Fault::Gap)),
            None => Ok(()),
        },
    }
}

/// The provider's word on the last ledger read. It is not asked while it has been with us all along.
async fn close_of_our_ledger(
    provider: &Provider,
    checkpoint: &Checkpoint,
    tip: &Tip,
    is_current: bool,
) -> source::Result<Option<LedgerClose>> {
    let Some(through) = checkpoint.through() else { return Ok(None) };
    let has_moved_far = tip.latest.ledger > through.ledger.saturating_add(NEAR_LEDGERS);
    let is_in_doubt = !is_current || has_moved_far || checkpoint.fault == Some(Fault::Reset);
    if !is_in_doubt || !tip.holds(through.ledger) {
        return Ok(None);
    }
    provider.close_of_known(through, tip).await
}

fn misfit_between(checkpoint: &Checkpoint, tip: &Tip, their_close: Option<LedgerClose>, now: Time) -> Option<Misfit> {
    if let Some(through) = checkpoint.through() {
        let mut their_closes = [Some(tip.latest), oldest_close(tip), their_close].into_iter().flatten();
        let is_contradicted = their_closes.any(|close| close.contradicts(through));
        // A new chain outgrows the old one in time, so a stored reset ends only on evidence.
        let is_still_reset = checkpoint.fault == Some(Fault::Reset) && their_close != Some(through);
        let is_out_of_reach = through.at > now + CLOCK_SKEW || is_past(Position::end_of(through.ledger), tip);
        if is_contradicted || is_still_reset || (is_out_of_reach && is_fresh(tip, now)) {
            return Some(Misfit::Contradiction);
        }
    }
    // A provider that is merely behind has a tip before our cursor too, but an old one.
    if is_fresh(tip, now) && checkpoint.place().is_some_and(|cursor| is_past(cursor, tip)) {
        return Some(Misfit::CursorPastTip);
    }
    if checkpoint.first_unread() < tip.oldest && !tip.holds_whole_history() {
        return Some(Misfit::Gap);
    }
    None
}

/// What the pages behind a proof may have left out must still be there to read.
fn is_margin_forgotten(checkpoint: &Checkpoint, tip: &Tip, margin: Duration) -> bool {
    checkpoint.through().is_some() && first_in_doubt(checkpoint, margin) < tip.oldest && !tip.holds_whole_history()
}

/// The first ledger that may not have been wholly read. The pages behind a proof may have lagged by the margin.
fn first_in_doubt(checkpoint: &Checkpoint, margin: Duration) -> u32 {
    let after_cursor = checkpoint.cursor.next_ledger();
    let Some(through) = checkpoint.through() else { return after_cursor };
    let lag = u32::try_from(margin.as_secs() / USUAL_LEDGER_SECS).unwrap_or(u32::MAX);
    let before_proof = through.ledger.saturating_add(1).saturating_sub(lag);
    // After a merge, the cursor does not speak for every account.
    if checkpoint.start_at.is_some() { before_proof } else { before_proof.max(after_cursor) }
}

fn oldest_close(tip: &Tip) -> Option<LedgerClose> {
    tip.oldest_at.map(|at| LedgerClose { ledger: tip.oldest, at })
}

/// Whether the tip and this machine's clock vouch for each other.
pub(super) fn is_fresh(tip: &Tip, now: Time) -> bool {
    now.since(tip.latest.at) <= CLOCK_SKEW
}

fn is_past(place: Position, tip: &Tip) -> bool {
    place.ledger() > tip.latest.ledger.saturating_add(NEAR_LEDGERS)
}

/// All that is known about a misfit.
struct Inquiry<'a> {
    provider: &'a Provider,
    tip: &'a Tip,
    checkpoint: &'a Checkpoint,
    their_close: Option<LedgerClose>,
    evidence: Evidence,
    now: Time,
}

impl Inquiry<'_> {
    async fn is_our_chain(&self) -> source::Result<bool> {
        let mut is_any_gone = false;
        for stored in self.evidence.seen.iter().map(Seen::heading).take(TRANSACTIONS_ASKED) {
            let Some(hash) = stored.tx_hash else { continue };
            if self.provider.source.result_of(hash).await?.is_some() {
                return Ok(true);
            }
            let should_have_it = stored.position.ledger() >= self.tip.oldest && stored.closed_at <= self.tip.latest.at;
            if should_have_it {
                is_any_gone = true;
            }
        }
        if is_any_gone {
            return Ok(false);
        }
        self.is_our_chain_by_ledgers().await
    }

    /// With no transfer to ask for, the question is whether its chain was there when we read ours.
    async fn is_our_chain_by_ledgers(&self) -> source::Result<bool> {
        let Some(through) = self.checkpoint.through() else { return Ok(true) };
        if through.at > self.now + CLOCK_SKEW {
            return Ok(true);
        }
        if let Some(close) = self.their_close {
            return Ok(close.at.max(through.at).since(close.at.min(through.at)) <= SLIP);
        }
        if let Some(oldest) = oldest_close(self.tip)
            && self.tip.holds(through.ledger)
        {
            return Ok(!oldest.contradicts(through));
        }
        let Some(cursor) = self.checkpoint.place().filter(|cursor| self.tip.holds(cursor.ledger())) else {
            return Ok(false);
        };
        let close = self.provider.ledger_close(cursor.ledger()).await?;
        Ok(close.is_some_and(|close| close.at <= through.at))
    }

    /// Goes back to before the damage. Reading twice is harmless.
    async fn repair(&self, rewind: Duration) -> source::Result<Continuation> {
        let proved = [self.checkpoint.through_at, self.their_close.map(|close| close.at), Some(self.now)];
        let proved_until = proved.into_iter().flatten().min().unwrap_or(self.now);
        let mut start = proved_until - rewind - REPAIR_REWIND;
        if let Some(jump) = self.time_of_jump() {
            start = start.min(jump - rewind);
        }
        if let Some(start_at) = self.checkpoint.start_at {
            start = start.min(start_at);
        }

        let located = self.provider.find_time(start, self.tip).await?;
        if located.history_starts_at.is_some_and(|history| history > proved_until + CLOCK_SKEW) {
            return Ok(Continuation::Blocked(Fault::Gap));
        }
        let mut place = located.place;
        if self.tip.holds(self.checkpoint.cursor.ledger()) {
            place = place.min(self.checkpoint.cursor);
        }

        let ledger = place.next_ledger();
        tracing::warn!(checkpoint = %self.checkpoint.scope, ledger, "the stored place was wrong; reading again from here");
        Ok(Continuation::From(self.checkpoint.rewind(Mark::Place(place), Why::Damage)))
    }

    /// For a cursor past the tip, a time at or before the reply that put it there.
    fn time_of_jump(&self) -> Option<Time> {
        let cursor = self.checkpoint.place()?;
        if !is_past(cursor, self.tip) {
            return None;
        }
        let misplaced =
            self.evidence.seen.iter().map(Seen::heading).filter(|stored| is_past(stored.position, self.tip));
        let jumped_at = misplaced.map(|stored| stored.closed_at).min();
        // A contract has no account to date from, and is read again from as far back as there is.
        Some(jumped_at.or(self.evidence.since).unwrap_or(Time::EPOCH))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::WatchScope;

    fn close(ledger: u32, secs: i64) -> LedgerClose {
        LedgerClose { ledger, at: Time::from_secs(secs) }
    }

    fn read(cursor: u32, through: LedgerClose) -> Checkpoint {
        let new = Checkpoint::starting_at(WatchScope::Network, Time::EPOCH, 0, Time::EPOCH);
        let place = Position::end_of(cursor);
        new.rewind(Mark::Place(place), Why::Start).advance(place, Some(through))
    }

    #[derive(Clone, Copy)]
    struct Case {
        cursor: u32,
        through: LedgerClose,
        stored_fault: Option<Fault>,
        latest: LedgerClose,
        oldest: u32,
        their_close: Option<LedgerClose>,
    }

    /// The time is second 5055 in each case.
    #[test]
    fn a_provider_fits_the_checkpoint_or_does_not() {
        use Misfit::{Contradiction, CursorPastTip, Gap};
        let usual = Case {
            cursor: 700,
            through: close(1000, 5000),
            stored_fault: None,
            latest: close(1010, 5050),
            oldest: 500,
            their_close: None,
        };
        let reset = Case { stored_fault: Some(Fault::Reset), ..usual };
        let cases = [
            ("it has moved on", usual, None),
            ("it is frozen at our ledger", Case { latest: close(1000, 5000), ..usual }, None),
            ("it lags behind our cursor", Case { cursor: 1000, latest: close(900, 4500), ..usual }, None),
            ("its history starts at our next ledger", Case { oldest: 1001, ..usual }, None),
            ("its history starts one later", Case { oldest: 1002, ..usual }, Some(Gap)),
            ("an earlier ledger closed later", Case { latest: close(900, 5050), ..usual }, Some(Contradiction)),
            (
                "our ledger has another time",
                Case { their_close: Some(close(1000, 5001)), ..usual },
                Some(Contradiction),
            ),
            ("our proof is of the future", Case { through: close(9000, 99_000), ..usual }, Some(Contradiction)),
            (
                "a young chain closed its tip when we closed ours",
                Case { through: close(1000, 5050), latest: close(20, 5050), oldest: 1, ..usual },
                Some(Contradiction),
            ),
            ("our cursor is far past its tip", Case { cursor: 9000, ..usual }, Some(CursorPastTip)),
            ("a stored reset stays without evidence", reset, Some(Contradiction)),
            ("our very ledger ends a reset", Case { their_close: Some(close(1000, 5000)), ..reset }, None),
        ];
        for (name, case, expected) in cases {
            let checkpoint = Checkpoint { fault: case.stored_fault, ..read(case.cursor, case.through) };
            let tip = Tip { latest: case.latest, oldest: case.oldest, oldest_at: None };
            assert_eq!(misfit_between(&checkpoint, &tip, case.their_close, Time::from_secs(5055)), expected, "{name}");
        }
    }

    /// The proof is of ledger 900, and the margin is six ledgers.
    #[test]
    fn history_must_reach_back_to_what_lagging_pages_may_have_left_out() {
        let cases = [
            // (name, cursor's ledger, oldest ledger, is forgotten)
            ("the margin is held", 100, 895, false),
            ("its first ledger is gone", 100, 896, true),
            ("the cursor has passed what is gone", 898, 899, false),
            ("the cursor has not", 897, 899, true),
        ];
        for (name, cursor, oldest, expected) in cases {
            let checkpoint = read(cursor, close(900, 4500));
            let tip = Tip { latest: close(1000, 5000), oldest, oldest_at: None };
            assert_eq!(is_margin_forgotten(&checkpoint, &tip, Duration::from_secs(30)), expected, "{name}");
        }
    }
}
