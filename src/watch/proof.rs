//! A ledger counts as read only on the word of two passes, because an expiry cannot be undone.
//!
//! A *pass* asks for the tip and then pages to the end. One wrong reply spoils at most one pass, and
//! the other still covers the earlier of their two tips. Each round's pass is the second witness for
//! the round before, so this costs no request.

use std::time::Duration;

use crate::domain::LedgerClose;

/// A pass older than this proves little of now, so the next is not left for the next round.
const STALE_AFTER: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug)]
pub(super) struct Pass {
    pub latest: LedgerClose,
    /// When its tip was asked for, by the monotonic clock.
    pub started_at: Duration,
}

impl Pass {
    /// The ledger that this pass and the one before have both read through.
    pub fn agreed_with(self, before: Option<Self>) -> Option<LedgerClose> {
        let before = before?.latest;
        if before.contradicts(self.latest) {
            return None;
        }
        Some(before.min(self.latest))
    }

    pub fn needs_another(self, before: Option<Self>) -> bool {
        let is_stale = before.is_none_or(|before| self.started_at > before.started_at + STALE_AFTER);
        is_stale || self.agreed_with(before).is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Time;

    fn pass(ledger: u32, closed_secs: i64, started_secs: u64) -> Pass {
        let latest = LedgerClose { ledger, at: Time::from_secs(closed_secs) };
        Pass { latest, started_at: Duration::from_secs(started_secs) }
    }

    #[test]
    fn two_passes_prove_the_earlier_of_their_tips() {
        let cases = [
            // (name, the pass before, this one, the ledger proved, another is needed at once)
            ("the first", None, pass(100, 500, 0), None, true),
            ("the next round", Some(pass(100, 500, 0)), pass(102, 510, 10), Some(100), false),
            ("a frozen provider", Some(pass(100, 500, 0)), pass(100, 500, 10), Some(100), false),
            ("the one before claimed too much", Some(pass(900, 540, 0)), pass(102, 510, 10), Some(102), false),
            ("one ledger with two times", Some(pass(100, 500, 0)), pass(100, 503, 10), None, true),
            ("time runs backwards", Some(pass(100, 515, 0)), pass(102, 510, 10), None, true),
            ("after a long catch-up", Some(pass(100, 500, 0)), pass(160, 800, 300), Some(100), true),
        ];
        for (name, before, this, proved, needs_another) in cases {
            assert_eq!(this.agreed_with(before).map(|close| close.ledger), proved, "{name}");
            assert_eq!(this.needs_another(before), needs_another, "{name}");
        }
    }
}
