//! Networks, and places on their chains.

use std::{cmp::Ordering, fmt, str::FromStr};

use crate::domain::Time;

pub(super) const PUBLIC: &str = "Public Global Stellar Network ; September 2015";
pub(super) const TESTNET: &str = "Test SDF Network ; September 2015";

/// A Stellar network, known by its passphrase.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network(String);

impl Network {
    pub fn public() -> Self {
        Self(PUBLIC.into())
    }

    pub fn testnet() -> Self {
        Self(TESTNET.into())
    }

    pub fn passphrase(&self) -> &str {
        &self.0
    }

    pub fn is_public(&self) -> bool {
        self.0 == PUBLIC
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.passphrase() {
            PUBLIC => "public",
            TESTNET => "testnet",
            other => other,
        })
    }
}

impl FromStr for Network {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        match text.to_ascii_lowercase().as_str() {
            "public" | "pubnet" | "mainnet" => Ok(Self::public()),
            "testnet" => Ok(Self::testnet()),
            _ if text.contains(' ') => Ok(Self(text.to_owned())),
            _ => Err(format!("unknown network {text:.40?}; use \"testnet\", \"public\" or a full passphrase")),
        }
    }
}

serde_as_text!(Network);

/// A place on the chain, as Horizon numbers operations: `ledger << 32 | transaction << 12 | operation`.
/// As a cursor it means "this and everything before it".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Position(pub i64);

impl Position {
    pub const MAX: Self = Self(i64::MAX);

    /// From one of Horizon's ids or paging tokens.
    pub(crate) fn from_token(token: &str) -> Option<Self> {
        token.parse().ok().filter(|id| *id > 0).map(Self)
    }

    /// After every operation of `ledger`.
    pub fn end_of(ledger: u32) -> Self {
        Self(i64::try_from(u64::from(ledger) << 32 | 0xFFFF_FFFF).unwrap_or(i64::MAX))
    }

    /// Before every operation of `ledger`.
    pub fn before(ledger: u32) -> Self {
        Self::end_of(ledger.saturating_sub(1))
    }

    pub fn ledger(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The ledger that holds the first operation after this place, at the earliest.
    pub fn next_ledger(self) -> u32 {
        Self(self.0.saturating_add(1)).ledger()
    }

    /// As a cursor, it stops just short of this place.
    pub(crate) fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    pub(crate) fn ends_a_ledger(self) -> bool {
        self == Self::end_of(self.ledger())
    }

    /// The place of the operation's transaction, which is just before its first operation.
    pub(crate) fn of_transaction(self) -> Self {
        Self(self.0 & !0xFFF)
    }

    /// The transaction's place in its ledger, from 1.
    pub(crate) fn transaction_index(self) -> u32 {
        (self.0 >> 12 & 0xF_FFFF) as u32
    }

    /// The operation's place in its transaction, from 0.
    pub fn operation_index(self) -> Option<usize> {
        ((self.0 & 0xFFF) as usize).checked_sub(1)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A ledger and the time at which it closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LedgerClose {
    pub ledger: u32,
    pub at: Time,
}

impl LedgerClose {
    /// Whether the two cannot be on one chain, where time never runs backwards.
    pub fn contradicts(self, other: Self) -> bool {
        match self.ledger.cmp(&other.ledger) {
            Ordering::Less => self.at > other.at,
            Ordering::Equal => self.at != other.at,
            Ordering::Greater => self.at < other.at,
        }
    }
}
