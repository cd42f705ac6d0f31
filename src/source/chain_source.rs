//! The questions that every kind of provider answers.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use super::{AccountState, Activity, Conversion, Fee, Holdings, Page, Part, Reception, Result, Target, Tip};
use crate::domain::{Account, Amount, Asset, Checkpoint, LedgerClose, Movement, Position, Seen, WatchScope};

pub(crate) type PageStream = BoxStream<'static, Result<Page>>;

/// How a watcher spends its share of the provider's request limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cadence {
    pub between_rounds: Duration,
    pub streams: bool,
}

/// What reading balances takes of the provider's request limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ComparisonCost {
    pub accounts_per_request: usize,
    pub between_requests: Duration,
}

/// One server, in its own protocol. Whatever the protocol, the same money gives the same movements.
#[async_trait]
pub(crate) trait ChainSource: Send + Sync {
    /// The ledgers that it holds. It fails for a server of another network.
    async fn tip(&self) -> Result<Tip>;

    /// The close of `ledger`, or of the first one after it that the server can tell about.
    async fn ledger_close(&self, ledger: u32) -> Result<Option<LedgerClose>>;

    /// The numbers of some ledgers that it has, from `first` on. `None` if its history can have no holes.
    async fn ledgers_from(&self, _first: u32) -> Result<Option<Vec<u32>>> {
        Ok(None)
    }

    /// Checks by another question that the server has the latest ledger that `tip` names.
    async fn confirm(&self, tip: &Tip) -> Result<()>;

    /// What follows `after`. `tip` was read from this server before, and the page's cursor never
    /// passes it. An account that the server has never seen is [`SourceError::NotFound`].
    ///
    /// [`SourceError::NotFound`]: super::SourceError::NotFound
    async fn page(&self, target: &Target, after: Position, tip: &Tip) -> Result<Page>;

    /// The operation that `told` is of, asked for by itself, since a list may leave it out. Empty if it has none such.
    async fn look_up(&self, told: &Movement) -> Result<Vec<Seen>>;

    /// Has at least the trustlines of the listed assets, and that of `wanted`.
    async fn account(&self, account: &Account, wanted: Option<&Asset>) -> Result<AccountState>;

    /// One for each account, in their order. They are at most [`ComparisonCost::accounts_per_request`].
    async fn holdings(&self, accounts: &[Account]) -> Result<Vec<Holdings>>;

    fn comparison_cost(&self, watched_accounts: usize, poll: Duration) -> ComparisonCost;

    /// The fees that the account paid after `after`, through the ledger `last`.
    async fn fees(&self, account: &Account, after: Position, last: u32) -> Result<Part<Fee>>;

    /// The operations that touched its balances in that stretch, whoever submitted them.
    async fn activity<'a>(&'a self, account: &'a Account, after: Position, last: u32) -> Result<Part<Activity<'a>>>;

    /// As XDR. `None` unless the transaction is in a ledger that the server has.
    async fn result_of(&self, hash: &str) -> Result<Option<String>>;

    /// What one operation has lately had to pay to get into a ledger.
    async fn going_fee(&self) -> Result<Amount>;

    /// The ways to buy `amount` of `asset` with any of `held`. Only Horizon looks for them.
    async fn conversions(&self, _held: &[Asset], _asset: &Asset, _amount: Amount) -> Result<Vec<Conversion>> {
        Ok(Vec::new())
    }

    /// Hands over a signed envelope, without waiting for a ledger.
    async fn submit(&self, envelope: &str) -> Result<Reception>;

    /// The version of Stellar's protocol that the network runs, if the server says.
    async fn protocol(&self) -> Result<Option<u32>>;

    /// Pages as they happen, until the server closes the stream. `None` if it has no streams.
    fn follow(self: Arc<Self>, _target: &Target, _after: Position) -> Option<PageStream> {
        None
    }

    /// Whether this kind of server left the checkpoint's cursor, and so can simply go on from it.
    fn is_own_cursor(&self, checkpoint: &Checkpoint) -> bool;

    /// Where to take over from someone else's `cursor`, so that all after `margin_start` is read again.
    fn takeover_point(&self, cursor: Position, margin_start: Position) -> Position;

    /// How many accounts are read one by one, before they share a checkpoint.
    fn most_own_checkpoints(&self) -> usize;

    /// Whether it costs less to read so many ledgers for each account than for the whole network.
    fn is_cheaper_by_account(&self, _accounts: usize, _ledgers: u32) -> bool {
        false
    }

    /// For one of `watchers` that use this server, when the settings ask for `poll`.
    fn cadence(&self, scope: &WatchScope, watchers: usize, poll: Duration) -> Cadence;

    /// Called after a failure: the same URL may now be another server, or one set up anew.
    fn invalidate(&self) {}
}
