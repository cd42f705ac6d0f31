//! Horizon, RPC and saved files, each yielding the same movements in chain order.

pub mod files;
mod horizon;
mod operation;
mod provider;
pub mod rpc;
pub(crate) mod transport;

use std::{collections::HashSet, sync::Arc, time::Duration};

pub(crate) use self::transport::{ReqwestTransport, Transport};
pub use self::{
    provider::{Provider, ProviderUrl, Providers, backoff},
    transport::{Request, Response},
};
#[cfg(not(test))]
#[doc(hidden)]
pub use crate::compat::source::*;
use crate::domain::{Account, Asset, ContractEvent, Fault, LedgerClose, Movement, Position, Time, WatchScope};

named_enum! {
    SourceKind, "source" {
        Horizon = "horizon",
        Rpc = "rpc",
    }
}

/// The accounts whose movements are wanted.
pub type Watchlist = HashSet<Account>;

/// What to read.
#[derive(Clone)]
pub struct Target {
    pub scope: WatchScope,
    pub accounts: Arc<Watchlist>,
}

impl Target {
    pub fn account(account: &Account) -> Self {
        Self { scope: WatchScope::Account(account.clone()), accounts: Arc::new([account.clone()].into()) }
    }
}

/// The ledgers that a provider holds.
#[derive(Clone, Copy, Debug)]
pub struct Tip {
    pub latest: LedgerClose,
    pub oldest: u32,
    /// When the oldest closed, if the provider says.
    pub oldest_at: Option<Time>,
}

#[derive(Debug, Default)]
pub struct Found {
    pub movements: Vec<Movement>,
    pub emissions: Vec<ContractEvent>,
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.movements.is_empty() && self.emissions.is_empty()
    }
}

/// Whole operations only: a page never ends inside one.
#[derive(Debug)]
pub struct Page {
    pub found: Found,
    /// Nothing up to here is missing.
    pub cursor: Position,
    /// Together with the pages before it, it holds everything through the tip's ledger.
    pub is_last: bool,
}

/// What an account can receive.
#[derive(Clone, Debug, Default)]
pub struct AccountState {
    pub exists: bool,
    pub trustlines: Vec<Trustline>,
    /// SEP-29: wallets refuse to pay it without a memo.
    pub requires_memo: bool,
}

#[derive(Clone, Debug)]
pub struct Trustline {
    pub asset: Asset,
    pub is_authorized: bool,
    pub is_full: bool,
}

impl AccountState {
    /// Why a payment of `asset` to `account` would fail, if it would. Lumens can create the account.
    pub fn obstacle(&self, account: &Account, asset: &Asset) -> Option<&'static str> {
        if asset.issuer().is_none_or(|issuer| issuer == account) {
            return None;
        }
        match self.trustlines.iter().find(|line| line.asset == *asset) {
            None => Some("has no trustline"),
            Some(line) if !line.is_authorized => Some("is not authorized by the issuer"),
            Some(line) => line.is_full.then_some("is at its trustline's limit"),
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SourceError {
    #[error("{0}")]
    Failed(String),
    #[error("HTTP {status}")]
    Status { status: u16, retry_after: Option<Duration> },
    /// Horizon's own word. A bare 404 may be any proxy's, and proves nothing.
    #[error("HTTP 404")]
    NotFound,
    #[error("the reply is larger than {} MiB", transport::MAX_REPLY_BYTES >> 20)]
    TooLarge,
    /// The provider works, but its chain cannot continue ours.
    #[error("{}", .0.explanation())]
    Fault(Fault),
    /// Nothing was sent: the provider is being left alone for a while.
    #[error("backing off after: {0}")]
    Resting(String),
}

impl SourceError {
    fn unexpected(what: &str, error: impl std::fmt::Display) -> Self {
        Self::Failed(format!("the reply is not {what}: {:.200}", error.to_string()))
    }
}

pub type Result<T, E = SourceError> = std::result::Result<T, E>;
