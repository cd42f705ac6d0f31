//! Checkpoints: how far the chain has been read, for one account, one contract or the whole network.

use std::{fmt, str::FromStr};

use super::{Account, Address, LedgerClose, Position, Time};

/// How far behind its root's ledger another server behind the same balancer may be.
const BALANCER_LAG_LEDGERS: u32 = 3;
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

    /// Where any source can take over. A quiet account's cursor is its last payment, long ago.
    pub fn resume(&self) -> Position {
        let Some(ledger) = self.through_ledger else { return self.cursor };
        let proven = Position::end_of(ledger.saturating_sub(BALANCER_LAG_LEDGERS));
        self.cursor.max(proven)
    }

    /// The first ledger that is not known to be wholly read.
    pub fn first_unread(&self) -> u32 {
        let after_cursor = self.cursor.next_ledger();
        match self.through_ledger {
            Some(ledger) => after_cursor.max(ledger.saturating_add(1)),
            None => after_cursor,
        }
    }

    /// Takes on another checkpoint's accounts, by going back to whichever of the two is behind.
    pub fn absorb(&mut self, other: &Self) {
        let through = match (self.place(), other.place()) {
            // `None` is the lesser: if either has proved nothing, neither has the two together.
            (Some(_), Some(_)) => self.through().min(other.through()),
            (Some(_), None) => self.through(),
            (None, _) => other.through(),
        };
        self.cursor = self.resume().min(other.resume());
        self.start_at = [self.start_at, other.start_at].into_iter().flatten().min();
        self.set_through(through);
    }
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
    fn reading_resumes_at_the_cursor_or_shortly_before_the_proof() {
        let cases = [
            // (name, checkpoint, resumes after ledger, first unread ledger)
            ("nothing is proved", at(100, None), 100, 101),
            ("a quiet account", at(100, Some(900)), 897, 901),
            ("a payment just before the proof", at(899, Some(900)), 899, 901),
            ("the stream is ahead of the proof", at(905, Some(900)), 905, 906),
        ];
        for (name, checkpoint, resumes_after, first_unread) in cases {
            assert_eq!(checkpoint.resume(), Position::end_of(resumes_after), "{name}");
            assert_eq!(checkpoint.first_unread(), first_unread, "{name}");
        }
    }

    #[test]
    fn a_merge_goes_back_to_whichever_is_behind() {
        let also_from = |secs, checkpoint| Checkpoint { start_at: Some(Time::from_secs(secs)), ..checkpoint };
        let cases = [
            // (name, one, other, merged)
            ("both have proof", at(900, Some(900)), at(100, Some(800)), at(797, Some(800))),
            ("one has no proof", at(900, Some(900)), at(850, None), at(850, None)),
            ("one has not started", at(900, Some(900)), new(40), also_from(40, at(900, Some(900)))),
            ("neither has started", new(70), new(40), new(40)),
        ];
        for (name, one, other, expected) in cases {
            for (mut merged, joining) in [(one.clone(), &other), (other.clone(), &one)] {
                merged.absorb(joining);
                assert_eq!(merged, expected, "{name}");
            }
        }
    }
}
