//! What every provider's word must satisfy, whatever its protocol. A reply that does not is a failed request.

use super::{Result, SourceError, Tip};
use crate::domain::{CLOCK_SKEW, Found, LedgerClose, OnChain, Seen, Time};

/// How many ledgers one server behind a provider's balancer may be ahead of another.
pub(crate) const NEAR_LEDGERS: u32 = 30;

pub(super) fn contradiction(what: impl std::fmt::Display) -> SourceError {
    SourceError::Failed(format!("the reply cannot be right: {what}"))
}

pub(super) fn check_tip(tip: &Tip, now: Time) -> Result<()> {
    check_not_in_future(tip.latest, now)?;
    // A place on the chain has 31 bits for the ledger.
    if i32::try_from(tip.latest.ledger).is_err() {
        return Err(contradiction(format_args!("no network has a ledger {}", tip.latest.ledger)));
    }
    if tip.oldest > tip.latest.ledger || tip.oldest_at.is_some_and(|at| at > tip.latest.at) {
        return Err(contradiction("its oldest ledger comes after its latest"));
    }
    Ok(())
}

pub(super) fn check_not_in_future(close: LedgerClose, now: Time) -> Result<()> {
    if close.at <= now + CLOCK_SKEW {
        return Ok(());
    }
    Err(SourceError::Failed(format!(
        "it says that ledger {} closed at {}, which is still to come; it is wrong, or this machine's clock is",
        close.ledger, close.at
    )))
}

/// The records' times must run forwards, must have come, and must fit with a ledger that is `known`.
pub(crate) fn check_times(found: &Found, known: Option<LedgerClose>, now: Time) -> Result<()> {
    // An unreadable record may have borrowed its place and its time.
    let movements = found.seen.iter().filter_map(Seen::readable);
    let of_movements = movements.map(|movement| (movement.position, movement.closed_at));
    let of_events = found.contract_events.iter().map(|event| (event.position, event.closed_at));

    let closes = of_movements.chain(of_events).map(|(position, at)| LedgerClose { ledger: position.ledger(), at });
    check_closes(closes, known, now)
}

pub(crate) fn check_closes(
    closes: impl Iterator<Item = LedgerClose>,
    known: Option<LedgerClose>,
    now: Time,
) -> Result<()> {
    let mut previous = None;
    for close in closes {
        check_not_in_future(close, now)?;
        check_one_chain(close, previous)?;
        check_one_chain(close, known)?;
        previous = Some(close);
    }
    Ok(())
}

pub(crate) fn check_one_chain(close: LedgerClose, other: Option<LedgerClose>) -> Result<()> {
    match other {
        Some(other) if close.contradicts(other) => Err(contradiction(format_args!(
            "ledger {} closed at {}, but ledger {} at {}",
            close.ledger, close.at, other.ledger, other.at
        ))),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tip_must_fit_itself_and_the_clock() {
        let cases = [
            // (name, latest ledger, its close, oldest ledger, its close, is plausible), at second 1000
            ("an ordinary one", 500, 995, 100, Some(5), true),
            ("a frozen one", 500, 10, 100, None, true),
            ("a minute ahead of our clock", 500, 1060, 100, None, true),
            ("further ahead", 500, 1061, 100, None, false),
            ("history that starts after its end", 500, 995, 501, None, false),
            ("an oldest ledger that closed last", 500, 995, 100, Some(996), false),
            ("a ledger that no id could name", u32::MAX, 995, 100, None, false),
        ];
        for (name, ledger, at, oldest, oldest_at, is_plausible) in cases {
            let latest = LedgerClose { ledger, at: Time::from_secs(at) };
            let tip = Tip { latest, oldest, oldest_at: oldest_at.map(Time::from_secs) };
            assert_eq!(check_tip(&tip, Time::from_secs(1000)).is_ok(), is_plausible, "{name}");
        }
    }
}
