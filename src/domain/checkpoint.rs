//! Checkpoints: how far the chain has been read, for one account, one contract or the whole network.

use std::{fmt, str::FromStr};

use super::{Account, Address, LedgerClose, Position, Time};

/// How the cursor is stored before its place is known. It is later than any place, so any other is behind it.
pub(super) const UNPLACED: Position = Position::MAX;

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
                "there is a gap: the source's history starts after the last ledger read, or has a hole since. \
                 Let its backfill finish, use a source with more history, \
                 or skip the gap with `lumenhook rescan --accept-gap`"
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

/// Only `cursor.rs` moves one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub scope: WatchScope,
    /// Everything up to here is stored. [`Position::MAX`] while only `start_at` is known.
    pub cursor: Position,
    /// Reading must first go back to this time, whose place on the chain is yet to be found.
    pub start_at: Option<Time>,
    /// The latest ledger that is proved to be wholly read.
    pub through_ledger: Option<u32>,
    pub through_at: Option<Time>,
    /// The latest that `through_at` has ever been. A provider can make a checkpoint go back, but cannot lower this.
    pub furthest_at: Option<Time>,
    /// Up to here, what a second provider has is stored too, or is in doubt. `None` unless providers are compared.
    pub reviewed: Option<Position>,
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
            furthest_at: None,
            reviewed: None,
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

    /// What follows this place may have been read only once.
    pub(crate) fn proved_place(&self) -> Position {
        self.through_ledger.map_or(self.cursor, |ledger| self.cursor.min(Position::end_of(ledger)))
    }

    /// The first ledger that is not known to be wholly read.
    pub fn first_unread(&self) -> u32 {
        let after_cursor = self.cursor.next_ledger();
        match self.through_ledger {
            Some(ledger) => after_cursor.max(ledger.saturating_add(1)),
            None => after_cursor,
        }
    }
}
