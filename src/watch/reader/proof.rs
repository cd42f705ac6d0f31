//! A ledger counts as read only on the word of two passes, because an expiry cannot be undone.
//!
//! A *pass* asks for the tip and then pages to the end. It starts where the pass before it did
//! (`round.rs`), so one wrong reply spoils at most one of two, and the other still covers the earlier of their tips.
//! Each round's pass is the second witness for the round before, so an idle account costs no request for it.

use crate::{
    domain::{LedgerClose, Proof, Time},
    source::Tip,
};

#[derive(Clone, Copy, Debug)]
pub(in crate::watch) struct Pass {
    latest: LedgerClose,
}

/// Two passes have read everything through this ledger.
#[derive(Clone, Copy, Debug)]
pub(in crate::watch) struct Proved {
    close: LedgerClose,
    /// Earlier than the close, if a second provider has come no further.
    counts_until: Time,
}

impl Pass {
    pub(super) fn through(latest: LedgerClose) -> Self {
        Self { latest }
    }

    pub fn latest(self) -> LedgerClose {
        self.latest
    }

    pub(super) fn reaches(self, tip: &Tip) -> bool {
        self.latest.ledger >= tip.latest.ledger
    }

    /// `None` if the two cannot be of one chain.
    pub fn prove_with(self, before: Self) -> Option<Proved> {
        if before.latest.contradicts(self.latest) {
            return None;
        }
        Some(Proved::through(before.latest.min(self.latest)))
    }
}

impl Proved {
    fn through(close: LedgerClose) -> Self {
        Self { close, counts_until: close.at }
    }

    pub fn close(self) -> LedgerClose {
        self.close
    }

    /// The proof of a ledger that is earlier still.
    pub fn cut_to(self, earlier: LedgerClose) -> Self {
        Self::through(self.close.min(earlier))
    }

    pub fn counting_until(self, time: Time) -> Self {
        Self { counts_until: self.counts_until.min(time), ..self }
    }
}

impl Proof for Proved {
    fn read_through(self) -> Time {
        self.counts_until
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pass(ledger: u32, closed_secs: i64) -> Pass {
        Pass::through(LedgerClose { ledger, at: Time::from_secs(closed_secs) })
    }

    #[test]
    fn two_passes_prove_the_earlier_of_their_tips() {
        let cases = [
            // (name, the pass before, this one, the ledger proved)
            ("the next round", pass(100, 500), pass(102, 510), Some(100)),
            ("a frozen provider", pass(100, 500), pass(100, 500), Some(100)),
            ("the one before claimed too much", pass(900, 540), pass(102, 510), Some(102)),
            ("one ledger with two times", pass(100, 500), pass(100, 503), None),
            ("time runs backwards", pass(100, 515), pass(102, 510), None),
            ("after a long catch-up", pass(100, 500), pass(160, 800), Some(100)),
        ];
        for (name, before, this, ledger) in cases {
            assert_eq!(this.prove_with(before).map(|proved| proved.close().ledger), ledger, "{name}");
        }
    }
}
