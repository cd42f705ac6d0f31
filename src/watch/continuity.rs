//! Whether a provider's chain goes on from a checkpoint, or there is a gap or a reset between them.

use crate::{
    domain::{Checkpoint, Fault, LedgerClose},
    source::{Provider, Result, SourceError, Tip},
};

/// The tip of a chain this many ledgers on no longer shows whether it is the same chain.
const UNSEEN_LEDGERS: u32 = 30;

/// `is_familiar` says that this provider brought the checkpoint to where it stands, which spares a request.
pub async fn check(provider: &Provider, checkpoint: &Checkpoint, tip: &Tip, is_familiar: bool) -> Result<()> {
    let their_close = match ledger_to_compare(checkpoint, tip, is_familiar) {
        Some(ledger) => provider.ledger_close(ledger).await?,
        None => None,
    };
    match fault_between(checkpoint, tip, their_close) {
        Some(fault) => Err(SourceError::Fault(fault)),
        None => Ok(()),
    }
}

/// The last ledger read, if it is worth asking the provider when that closed.
fn ledger_to_compare(checkpoint: &Checkpoint, tip: &Tip, is_familiar: bool) -> Option<u32> {
    let ledger = checkpoint.through()?.ledger;
    let has_moved_far = tip.latest.ledger > ledger.saturating_add(UNSEEN_LEDGERS);
    let is_in_doubt = !is_familiar || has_moved_far || checkpoint.fault == Some(Fault::Reset);
    (is_in_doubt && tip.holds(ledger)).then_some(ledger)
}

/// `their_close` is the provider's word on the last ledger read.
fn fault_between(checkpoint: &Checkpoint, tip: &Tip, their_close: Option<LedgerClose>) -> Option<Fault> {
    if let Some(through) = checkpoint.through() {
        let oldest = tip.oldest_at.map(|at| LedgerClose { ledger: tip.oldest, at });
        let mut their_closes = [Some(tip.latest), oldest, their_close].into_iter().flatten();
        if their_closes.any(|close| close.contradicts(through)) {
            return Some(Fault::Reset);
        }
        // A new chain outgrows the old one in time, so only the very ledger that we read ends a reset.
        if checkpoint.fault == Some(Fault::Reset) && their_close != Some(through) {
            return Some(Fault::Reset);
        }
    }
    if checkpoint.first_unread() < tip.oldest && !tip.holds_whole_history() {
        return Some(Fault::Gap);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Position, Time, WatchScope};

    fn close(ledger: u32, secs: i64) -> LedgerClose {
        LedgerClose { ledger, at: Time::from_secs(secs) }
    }

    struct Case {
        name: &'static str,
        stored_fault: Option<Fault>,
        latest: LedgerClose,
        oldest: u32,
        their_close: Option<LedgerClose>,
        expected: Option<Fault>,
    }

    /// In each case we have read through ledger 1000, which closed at second 5000.
    #[test]
    fn a_provider_continues_our_chain_or_does_not() {
        let usual = Case {
            name: "",
            stored_fault: None,
            latest: close(1010, 5050),
            oldest: 500,
            their_close: None,
            expected: None,
        };
        let cases = [
            Case { name: "it has moved on", ..usual },
            Case { name: "it is frozen at our ledger", latest: close(1000, 5000), ..usual },
            Case { name: "it lags", latest: close(900, 4500), ..usual },
            Case { name: "its history starts at our next ledger", oldest: 1001, ..usual },
            Case { name: "its history starts one later", oldest: 1002, expected: Some(Fault::Gap), ..usual },
            Case {
                name: "an earlier ledger closed later",
                latest: close(900, 5050),
                expected: Some(Fault::Reset),
                ..usual
            },
            Case {
                name: "our ledger closed at another time",
                their_close: Some(close(1000, 5001)),
                expected: Some(Fault::Reset),
                ..usual
            },
            Case {
                name: "a reset stays without proof",
                stored_fault: Some(Fault::Reset),
                expected: Some(Fault::Reset),
                ..usual
            },
            Case {
                name: "our very ledger ends a reset",
                stored_fault: Some(Fault::Reset),
                their_close: Some(close(1000, 5000)),
                ..usual
            },
        ];
        for case in cases {
            let mut checkpoint = Checkpoint::starting_at(WatchScope::Network, Time::EPOCH, 0, Time::EPOCH);
            checkpoint.cursor = Position::end_of(700);
            checkpoint.fault = case.stored_fault;
            checkpoint.set_through(Some(close(1000, 5000)));
            let tip = Tip { latest: case.latest, oldest: case.oldest, oldest_at: None };
            assert_eq!(fault_between(&checkpoint, &tip, case.their_close), case.expected, "{}", case.name);
        }
    }
}
