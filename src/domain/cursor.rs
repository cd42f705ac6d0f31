//! The two ways in which a checkpoint moves: on past what has been stored, or back to read again.
//!
//! Reading twice is harmless, so every doubt is answered by going back.

use std::time::Duration;

use super::{Checkpoint, LedgerClose, Position, Time, checkpoint::UNPLACED};

/// How many ledgers a quiet account's cursor stays behind its proof. Horizon searches all of an account's
/// operations since the cursor, and yet a page from a server that lags by less than this loses nothing.
const TRAIL: u32 = 600;

/// Shows that every transfer up to a time is stored. Nothing else lets an intent expire.
///
/// The service has one kind, which only `watch/reader` can make. A replay has its own.
pub trait Proof: Copy + Send + 'static {
    fn read_through(self) -> Time;
}

/// Where reading is to go on from.
#[derive(Clone, Copy, Debug)]
pub enum Mark {
    Place(Position),
    /// The next round finds its place, and until then nothing expires.
    Time(Time),
}

/// Why a checkpoint goes back.
#[derive(Clone, Copy, Debug)]
pub enum Why {
    /// The time that it starts at has been found on the chain.
    Start,
    /// Its start is still to come, so it notes where the chain stood when it was made.
    Waiting,
    /// Another provider or source takes over, and the last one may have lagged.
    Takeover,
    /// It takes on the accounts of another checkpoint.
    Merge,
    /// An account was added while this machine's clock was ahead.
    WrongClock,
    /// A wrong reply has put its cursor or its proof where the chain is not.
    Damage,
    /// `rescan` has read on for it, past a gap or a reset if there was one.
    Rescan,
}

impl Why {
    /// Whether all that the checkpoint knew is given up: its proof, its fault and its start.
    fn starts_afresh(self) -> bool {
        match self {
            Self::Start | Self::Damage | Self::Rescan => true,
            Self::Waiting | Self::Takeover | Self::Merge | Self::WrongClock => false,
        }
    }
}

/// Nothing before this place is read again.
pub(crate) fn trailing(proved: LedgerClose) -> Position {
    Position::end_of(proved.ledger.saturating_sub(TRAIL))
}

impl Checkpoint {
    /// The checkpoint once everything up to `place` is stored. Neither its cursor nor its proof goes back.
    #[must_use]
    pub(crate) fn advance(&self, place: Position, proved: Option<LedgerClose>) -> Self {
        let place = proved.map_or(place, |proved| place.max(trailing(proved)));
        let advanced = Self { cursor: self.cursor.max(place), fault: None, ..self.clone() };
        advanced.with_through(self.through().max(proved))
    }

    /// The checkpoint when reading is to go on from `to`. A quiet account's cursor trails its proof, so a place may
    /// lie after it.
    #[must_use]
    pub(crate) fn rewind(&self, to: Mark, why: Why) -> Self {
        let mut rewound = self.clone();
        if why.starts_afresh() {
            rewound = Self { start_at: None, fault: None, ..rewound.with_through(None) };
        }
        match to {
            Mark::Place(place) if why.starts_afresh() => {
                rewound.cursor = place;
                rewound.reviewed = rewound.reviewed.map(|reviewed| reviewed.min(place));
            }
            Mark::Place(place) => rewound.cursor = place,
            Mark::Time(time) => rewound.start_at = Some(rewound.start_at.map_or(time, |start| start.min(time))),
        }
        rewound
    }

    /// The checkpoint for its own accounts and `other`'s. It goes back `overlap` before whichever is behind.
    #[must_use]
    pub(crate) fn merge(&self, other: &Self, overlap: Duration) -> Self {
        let through = match (self.place(), other.place()) {
            // `None` is the lesser: if either has proved nothing, the two together have not.
            (Some(_), Some(_)) => self.through().min(other.through()),
            (Some(_), None) => self.through(),
            (None, _) => other.through(),
        };
        let place = self.place_to_share().min(other.place_to_share());
        let mut merged = self.rewind(Mark::Place(place), Why::Merge);
        for checkpoint in [self, other] {
            let before_proof = checkpoint.through_at.map(|at| at - overlap);
            for time in [checkpoint.start_at, before_proof].into_iter().flatten() {
                merged = merged.rewind(Mark::Time(time), Why::Merge);
            }
        }
        merged.furthest_at = self.furthest_at.or(self.start_at).min(other.furthest_at.or(other.start_at));
        merged.with_through(through).with_review_of(other)
    }

    /// The checkpoint once it also has whatever is left to review of `other`'s accounts.
    #[must_use]
    pub(crate) fn with_review_of(self, other: &Self) -> Self {
        Self { reviewed: [self.reviewed, other.reviewed].into_iter().flatten().min(), ..self }
    }

    /// A quiet account's cursor trails its proof, and nobody else should have to go back there.
    fn place_to_share(&self) -> Position {
        let is_quiet = self.through_ledger.is_some_and(|ledger| self.cursor < Position::end_of(ledger));
        if is_quiet { UNPLACED } else { self.cursor }
    }

    fn with_through(self, through: Option<LedgerClose>) -> Self {
        let through_ledger = through.map(|close| close.ledger);
        let through_at = through.map(|close| close.at);
        let furthest_at = self.furthest_at.max(through_at);
        Self { through_ledger, through_at, furthest_at, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Fault, WatchScope};

    /// Ledger n closes at second 5n.
    fn close(ledger: u32) -> LedgerClose {
        LedgerClose { ledger, at: Time::from_secs(i64::from(ledger) * 5) }
    }

    fn new(start_secs: i64) -> Checkpoint {
        Checkpoint::starting_at(WatchScope::Network, Time::from_secs(start_secs), 0, Time::EPOCH)
    }

    /// A checkpoint whose cursor is at the end of one ledger, and that has read through another.
    fn at(cursor: u32, through: Option<u32>) -> Checkpoint {
        Checkpoint { cursor: Position::end_of(cursor), start_at: None, ..new(0) }.with_through(through.map(close))
    }

    fn from(secs: i64, checkpoint: Checkpoint) -> Checkpoint {
        Checkpoint { start_at: Some(Time::from_secs(secs)), ..checkpoint }
    }

    fn once_through(ledger: u32, checkpoint: Checkpoint) -> Checkpoint {
        Checkpoint { furthest_at: Some(close(ledger).at), ..checkpoint }
    }

    fn stopped(checkpoint: Checkpoint) -> Checkpoint {
        Checkpoint { fault: Some(Fault::Gap), ..checkpoint }
    }

    #[test]
    fn the_first_unread_ledger_follows_the_cursor_or_the_proof() {
        let cases = [
            ("nothing is proved", at(100, None), 101),
            ("a quiet account", at(100, Some(900)), 901),
            ("the cursor is ahead of the proof", at(905, Some(900)), 906),
        ];
        for (name, checkpoint, first_unread) in cases {
            assert_eq!(checkpoint.first_unread(), first_unread, "{name}");
        }
    }

    #[test]
    fn an_advance_never_goes_back() {
        let cases = [
            // (name, before, the ledger stored, the ledger proved, after)
            ("a page", at(100, Some(90)), 120, None, at(120, Some(90))),
            ("the last page of a second pass", at(100, Some(90)), 120, Some(125), at(120, Some(125))),
            ("a quiet account", at(100, Some(690)), 100, Some(900), at(300, Some(900))),
            ("a provider that is behind", at(100, Some(90)), 80, Some(80), at(100, Some(90))),
            ("a page ends a fault", stopped(at(100, Some(90))), 100, None, at(100, Some(90))),
        ];
        for (name, before, stored, proved, after) in cases {
            assert_eq!(before.advance(Position::end_of(stored), proved.map(close)), after, "{name}");
        }
    }

    #[test]
    fn a_rewind_keeps_the_proof_unless_it_starts_afresh() {
        let place = Mark::Place(Position::end_of(80));
        let time = |secs| Mark::Time(Time::from_secs(secs));
        let read = || at(100, Some(90));
        let cases = [
            (Why::Start, new(400), place, at(80, None)),
            (Why::Waiting, new(900), place, from(900, at(80, None))),
            (Why::Takeover, read(), place, at(80, Some(90))),
            (Why::WrongClock, read(), time(300), from(300, read())),
            (Why::WrongClock, from(200, read()), time(300), from(200, read())),
            (Why::Damage, from(200, read()), place, once_through(90, at(80, None))),
            (Why::Rescan, stopped(read()), place, once_through(90, at(80, None))),
        ];
        for (why, before, to, after) in cases {
            assert_eq!(before.rewind(to, why), after, "{why:?} to {to:?}");
        }
    }

    #[test]
    fn a_merge_goes_back_forty_seconds_before_whichever_is_behind() {
        let unplaced = |checkpoint| Checkpoint { cursor: UNPLACED, ..checkpoint };
        let cases = [
            // (name, one, other, merged)
            ("both have proof", at(900, Some(900)), at(100, Some(800)), from(3960, at(900, Some(800)))),
            ("both are quiet", at(50, Some(900)), at(100, Some(800)), from(3960, unplaced(at(0, Some(800))))),
            ("one has no proof", at(900, Some(900)), at(850, None), from(4460, at(850, None))),
            ("one has not started", at(900, Some(900)), new(40), from(40, at(900, Some(900)))),
            ("neither has started", new(70), new(40), once_through(8, new(40))),
        ];
        for (name, one, other, expected) in cases {
            assert_eq!(one.merge(&other, Duration::from_secs(40)), expected, "{name}");
            assert_eq!(other.merge(&one, Duration::from_secs(40)), expected, "{name}, the other way round");
        }
    }
}
