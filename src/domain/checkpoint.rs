//! Checkpoints: how far the chain has been read, for one account, one contract or the whole network.

use std::{fmt, str::FromStr, time::Duration};

use super::{Account, Address, LedgerClose, Position, Time};

/// How the cursor is stored before its place is known. It is later than any place, so any other is behind it.
const UNPLACED: Position = Position::MAX;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum WatchScope {
    Account(Account),
    /// Every payment on the network, filtered down to the accounts that name this checkpoint.
    Network,
    Contract(Address),
}

impl WatchScope {
    /// Enough to tell checkpoints apart where anyone can look, as on `/ready`.
    pub fn abbreviated(&self) -> String {
        let short = |address: &str| format!("{address:.4}…{}", address.get(52..).unwrap_or_default());
        match self {
            Self::Account(account) => format!("account {}", short(account.as_str())),
            Self::Network => "the network".into(),
            Self::Contract(contract) => format!("contract {}", short(contract.as_str())),
        }
    }
}

impl fmt::Display for WatchScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Account(account) => account.as_str(),
            Self::Network => "*",
            Self::Contract(contract) => contract.as_str(),
        })
    }
}

impl FromStr for WatchScope {
    type Err = std::convert::Infallible;

    fn from_str(stored: &str) -> Result<Self, Self::Err> {
        Ok(match stored {
            "*" => Self::Network,
            _ if stored.starts_with('C') => Self::Contract(Address::unchecked(stored)),
            _ => Self::Account(Account::unchecked(stored)),
        })
    }
}

named_enum! {
    /// Why a checkpoint has stopped. While it has, nothing of its accounts expires.
    Fault, "fault" {
        Gap = "gap",
        Reset = "reset",
        WrongNetwork = "wrong_network",
        NoClassicEvents = "no_classic_events",
    }
}

impl Fault {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Gap => {
                "there is a gap: the source's history starts after the last ledger read. \
                 Use a source with longer history, or skip the gap with `lumenhook rescan --accept-gap`"
            }
            Self::Reset => {
                "the network has been reset: its ledgers contradict those already read. \
                 Go on with `lumenhook rescan --accept-gap`"
            }
            Self::WrongNetwork => {
                "the source has another network's passphrase. Correct stellar.network or the source's URL"
            }
            Self::NoClassicEvents => {
                "the RPC node emits no classic events, so payments would be missed. It needs EMIT_CLASSIC_EVENTS=true"
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub scope: WatchScope,
    /// Everything up to here is stored. [`Position::MAX`] while only `start_at` is known.
    pub cursor: Position,
    /// Reading must first go back to this time, whose place on the chain is yet to be found.
    pub start_at: Option<Time>,
    /// The latest ledger of which nothing is missing. This, not the cursor, lets intents expire.
    pub through_ledger: Option<u32>,
    pub through_at: Option<Time>,
    pub fault: Option<Fault>,
    /// How many network resets a contract's checkpoint has passed. Accounts keep their own count.
    pub epoch: u32,
    /// Changes with every write, so a writer that worked from an older row can be refused.
    pub version: i64,
}

impl Checkpoint {
    pub fn starting_at(scope: WatchScope, start_at: Time, epoch: u32, now: Time) -> Self {
        Self {
            scope,
            cursor: UNPLACED,
            start_at: Some(start_at),
            through_ledger: None,
            through_at: None,
            fault: None,
            epoch,
            version: Self::first_version(now),
        }
    }

    /// From the clock, so that a checkpoint made again never repeats a version of its forerunner.
    pub fn first_version(now: Time) -> i64 {
        now.millis() << 10
    }

    pub fn through(&self) -> Option<LedgerClose> {
        Some(LedgerClose { ledger: self.through_ledger?, at: self.through_at? })
    }

    pub fn set_through(&mut self, through: Option<LedgerClose>) {
        self.through_ledger = through.map(|close| close.ledger);
        self.through_at = through.map(|close| close.at);
    }

    /// The cursor, unless only `start_at` is known.
    pub(crate) fn place(&self) -> Option<Position> {
        (self.cursor != UNPLACED).then_some(self.cursor)
    }

    /// The time up to which its accounts' books are complete.
    pub fn complete_until(&self) -> Option<Time> {
        if self.start_at.is_some() || self.fault.is_some() {
            return None;
        }
        self.through_at
    }

    /// Goes on from `place`, with nothing proved and no fault.
    pub(crate) fn restart_at(&mut self, place: Position) {
        self.cursor = place;
        self.start_at = None;
        self.fault = None;
        self.set_through(None);
    }

    /// The first ledger that is not known to be wholly read.
    pub fn first_unread(&self) -> u32 {
        let after_cursor = self.cursor.next_ledger();
        match self.through_ledger {
            Some(ledger) => after_cursor.max(ledger.saturating_add(1)),
            None => after_cursor,
        }
    }

    /// Takes on another checkpoint's accounts, by going back `rewind` before whichever of the two is behind.
    pub(crate) fn merge(&mut self, other: &Self, rewind: Duration) {
        let ours = self.needs(rewind);
        let theirs = other.needs(rewind);
        let through = match (self.place(), other.place()) {
            // `None` is the lesser: if either has proved nothing, the two together have not.
            (Some(_), Some(_)) => self.through().min(other.through()),
            (Some(_), None) => self.through(),
            (None, _) => other.through(),
        };
        self.cursor = ours.after.min(theirs.after);
        self.start_at = [ours.from, theirs.from].into_iter().flatten().min();
        self.set_through(through);
    }

    fn needs(&self, rewind: Duration) -> Needs {
        let Some(through) = self.through() else { return Needs { after: self.cursor, from: self.start_at } };
        let margin_start = through.at - rewind;
        // A quiet account's cursor is long ago, and nobody else should have to go back there.
        let is_quiet = self.cursor < Position::end_of(through.ledger);
        let after = if is_quiet { UNPLACED } else { self.cursor };
        Needs { after, from: Some(self.start_at.map_or(margin_start, |start| start.min(margin_start))) }
    }
}

/// What must be read for a checkpoint's accounts: all after a place, and all from a time.
struct Needs {
    after: Position,
    from: Option<Time>,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A checkpoint whose cursor is at the end of one ledger, and that has read through another.
    fn at(cursor: u32, through: Option<u32>) -> Checkpoint {
        let mut checkpoint = Checkpoint { cursor: Position::end_of(cursor), start_at: None, ..new(0) };
        checkpoint
            .set_through(through.map(|ledger| LedgerClose { ledger, at: Time::from_secs(i64::from(ledger) * 5) }));
        checkpoint
    }

    fn new(start_secs: i64) -> Checkpoint {
        Checkpoint::starting_at(WatchScope::Network, Time::from_secs(start_secs), 0, Time::EPOCH)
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

    /// Ledger n closes at second 5n, and the rewind is 40 s.
    #[test]
    fn a_merge_goes_back_before_whichever_is_behind() {
        let from = |secs, checkpoint| Checkpoint { start_at: Some(Time::from_secs(secs)), ..checkpoint };
        let unplaced = |checkpoint| Checkpoint { cursor: UNPLACED, ..checkpoint };
        let cases = [
            // (name, one, other, merged)
            ("both have proof", at(900, Some(900)), at(100, Some(800)), from(3960, at(900, Some(800)))),
            ("both are quiet", at(50, Some(900)), at(100, Some(800)), from(3960, unplaced(at(0, Some(800))))),
            ("one has no proof", at(900, Some(900)), at(850, None), from(4460, at(850, None))),
            ("one has not started", at(900, Some(900)), new(40), from(40, at(900, Some(900)))),
            ("neither has started", new(70), new(40), new(40)),
        ];
        for (name, one, other, expected) in cases {
            for (mut merged, joining) in [(one.clone(), &other), (other.clone(), &one)] {
                merged.merge(joining, Duration::from_secs(40));
                assert_eq!(merged, expected, "{name}");
            }
        }
    }
}
