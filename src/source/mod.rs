//! Horizon, RPC and saved files, each yielding the same movements in chain order.

mod account;
mod activity;
mod backoff;
mod bulk;
mod chain_source;
mod client;
pub mod files;
mod holes;
mod horizon;
mod listings;
mod locate;
mod operation;
pub(crate) mod plausibility;
mod provider;
mod provider_url;
mod providers;
mod reqwest_transport;
pub mod rpc;
mod sending;
mod sse;
mod standing;
pub(crate) mod transport;
mod trimming;

use std::{collections::HashSet, sync::Arc, time::Duration};

use async_trait::async_trait;

pub(crate) use self::reqwest_transport::ReqwestTransport;
pub(crate) use self::{
    account::reserve,
    activity::{Activity, Details, FEW_TRADES, Fee, Holdings, Part},
    chain_source::{Cadence, ChainSource, ComparisonCost, PageStream},
    holes::{Hole, Thoroughness},
    sending::{Conversion, Reception},
    standing::LONGEST_LAG,
    trimming::Chase,
};
pub use self::{
    account::{AccountState, Trustline},
    backoff::backoff,
    provider::Provider,
    provider_url::ProviderUrl,
    providers::Providers,
    transport::{Request, Response, StateResponse, Transport},
};
use crate::domain::{Account, Asset, Fault, Found, LedgerClose, Movement, Position, Spot, Time, WatchScope};

named_enum! {
    SourceKind, "source" {
        Horizon = "horizon",
        Rpc = "rpc",
    }
}

/// The latest version of Stellar's protocol whose transactions this build can decode.
pub(crate) const KNOWN_PROTOCOL: u32 = 30;

/// Under a minute's worth.
const FEW_LEDGERS: u32 = 10;

/// The accounts whose movements are wanted.
pub type Watchlist = HashSet<Account>;

/// What to read.
#[derive(Clone)]
pub struct Target {
    pub scope: WatchScope,
    pub accounts: Arc<Watchlist>,
    /// For a provider that is asked for a second opinion.
    pub(crate) expected: Option<Arc<dyn Expected>>,
}

/// What is known of the chain already. RPC need not fetch a transaction whose events bear that out.
#[async_trait]
pub(crate) trait Expected: Send + Sync {
    /// They may include some at other spots.
    async fn movements_at(&self, spots: &[Spot]) -> Vec<Movement>;

    /// Nothing after this is wanted.
    fn last(&self) -> Position;

    /// RPC finds an issuer's own payments only in assets that it is told of.
    fn assets(&self) -> Vec<Asset>;
}

impl Target {
    pub fn new(scope: WatchScope, accounts: Watchlist) -> Self {
        Self { scope, accounts: Arc::new(accounts), expected: None }
    }

    pub fn account(account: &Account) -> Self {
        Self::new(WatchScope::Account(account.clone()), [account.clone()].into())
    }

    /// The same accounts, one by one.
    pub(crate) fn for_each_account(&self) -> Vec<Self> {
        let mut accounts: Vec<_> = self.accounts.iter().collect();
        accounts.sort();
        accounts.into_iter().map(Self::account).collect()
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

impl Tip {
    /// A network's first ledgers have nothing before them to miss.
    pub(crate) fn holds_whole_history(&self) -> bool {
        self.oldest <= 2
    }

    pub(crate) fn holds(&self, ledger: u32) -> bool {
        (self.oldest..=self.latest.ledger).contains(&ledger)
    }

    /// Whether a server whose latest ledger is this one has not failed, and only has nothing yet.
    pub(crate) fn is_just_after(&self, ledger: u32) -> bool {
        self.latest.ledger.saturating_sub(ledger) <= FEW_LEDGERS
    }

    /// After every operation of the latest ledger.
    pub(crate) fn end(&self) -> Position {
        Position::end_of(self.latest.ledger)
    }
}

/// Whole operations only: a page never ends inside one.
#[derive(Debug)]
pub struct Page {
    pub found: Found,
    /// Nothing up to here is missing.
    pub cursor: Position,
    /// Present on the last page: together with those before it, it holds everything through this ledger. That is
    /// the tip's, unless the server that answered is behind.
    pub through: Option<LedgerClose>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SourceError {
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    TimedOut(String),
    #[error("HTTP {status}")]
    Status { status: u16, retry_after: Option<Duration> },
    /// Horizon's own word. A bare 404 may be any proxy's, and proves nothing.
    #[error("HTTP 404")]
    NotFound,
    #[error("the reply is larger than {} MiB, or has too many parts", transport::MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("it no longer has the ledger that was asked for; its history starts at {oldest}")]
    Trimmed { oldest: u32 },
    /// Behind a balancer, the server that answered is behind the one that gave the tip.
    #[error("it has no ledger after {latest} yet")]
    NotYet { latest: u32, closed_at: Option<Time> },
    #[error("it ran out of time for a search")]
    OutOfTime,
    #[error("it refuses a page of that size")]
    LimitTooHigh,
    /// The provider works, but its chain cannot continue ours.
    #[error("{}", .0.explanation())]
    Fault(Fault),
    /// Nothing was sent: the provider is being left alone for a while.
    #[error("backing off after: {0}")]
    Resting(String),
}

impl SourceError {
    fn was_sent(&self) -> bool {
        !matches!(self, Self::Resting(_))
    }

    /// Whether the provider has certainly not acted on the request.
    pub(crate) fn had_no_effect(&self) -> bool {
        !self.was_sent() || matches!(self, Self::NotFound | Self::Status { status: 401 | 403 | 404 | 405 | 429, .. })
    }

    fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Status { retry_after, .. } => *retry_after,
            _ => None,
        }
    }

    /// Whether it was asked for a ledger that it no longer holds.
    fn is_before_history(&self) -> bool {
        matches!(self, Self::Trimmed { .. } | Self::Status { status: 410, .. })
    }

    /// Whether asking again in a moment will do.
    pub(crate) fn is_a_little_late(&self, tip: &Tip) -> bool {
        matches!(self, Self::NotYet { latest, .. } if tip.is_just_after(*latest))
    }

    /// Whether a page that it cuts short should count against the provider.
    fn is_failure(&self) -> bool {
        !self.is_before_history() && !matches!(self, Self::NotYet { .. })
    }

    /// Whether the provider wants fewer requests, of any kind.
    pub(crate) fn is_request_limit(&self) -> bool {
        matches!(self, Self::Status { status: 429, .. }) || self.retry_after().is_some()
    }

    fn unexpected(what: &str, error: impl std::fmt::Display) -> Self {
        Self::Failed(format!("the reply is not {what}: {:.200}", error.to_string()))
    }
}

pub type Result<T, E = SourceError> = std::result::Result<T, E>;
