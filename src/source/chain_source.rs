//! The questions that every kind of provider answers.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use super::{AccountState, Page, Result, Target, Tip};
use crate::domain::{Account, Checkpoint, LedgerClose, Position};

pub(crate) type PageStream = BoxStream<'static, Result<Page>>;

/// One server, in its own protocol. Whatever the protocol, the same money gives the same movements.
#[async_trait]
pub(crate) trait ChainSource: Send + Sync {
    /// The ledgers that it holds. It fails for a server of another network.
    async fn tip(&self) -> Result<Tip>;

    /// The close of `ledger`, or of the first one after it that the server can tell about.
    async fn ledger_close(&self, ledger: u32) -> Result<Option<LedgerClose>>;

    /// What follows `after`. `tip` was read from this server before.
    async fn page(&self, target: &Target, after: Position, tip: &Tip) -> Result<Page>;

    async fn account(&self, account: &Account) -> Result<AccountState>;

    /// Where to page from, so that nothing after `checkpoint` is missed.
    fn resume_point(&self, checkpoint: &Checkpoint, tip: &Tip) -> Position;

    /// Pages as they happen, until the server closes the stream. `None` if it has no streams.
    fn follow(self: Arc<Self>, _target: &Target, _after: Position) -> Option<PageStream> {
        None
    }

    /// The time between rounds, when the settings ask for `poll`.
    fn poll_interval(&self, poll: Duration) -> Duration {
        poll
    }

    /// Called after a failure: the same URL may now be another server, or one set up anew.
    fn invalidate(&self) {}
}
