//! A checkpoint in a watcher's hands, and the commits that move it.

use std::sync::Arc;

use crate::{
    books::{Batch, Bookkeeper, Owners},
    domain::{Checkpoint, WatchScope},
    source::{Found, Target},
    store::Result,
};

/// A checkpoint and its accounts, from one view of the database. The checkpoint's version guards
/// both: if anyone else has changed either, the next commit is refused.
pub(super) struct Progress {
    pub bookkeeper: Bookkeeper,
    pub checkpoint: Checkpoint,
    pub target: Target,
    owners: Arc<Owners>,
}

impl Progress {
    /// `None` if the checkpoint no longer exists.
    pub async fn load(bookkeeper: &Bookkeeper, scope: &WatchScope) -> Result<Option<Self>> {
        let wanted = scope.clone();
        let loading = bookkeeper.store.read(move |db| Ok((db.checkpoint(&wanted)?, db.accounts_of(&wanted)?)));
        let (Some(checkpoint), accounts) = loading.await? else { return Ok(None) };
        let owners: Owners = accounts.into_iter().collect();
        let target = Target { scope: scope.clone(), accounts: Arc::new(owners.watchlist()) };
        Ok(Some(Self { bookkeeper: bookkeeper.clone(), checkpoint, target, owners: Arc::new(owners) }))
    }

    /// Stores what was found together with `next`, the checkpoint after it.
    pub async fn commit(&mut self, found: Found, next: Checkpoint) -> Result<()> {
        let scope = next.scope.clone();
        let batch = Batch { scope, epoch: next.epoch, owners: self.owners.clone(), found, advance: Some(next) };
        if let Some(saved) = self.bookkeeper.commit_batch(batch).await?.checkpoint {
            self.checkpoint = saved;
        }
        Ok(())
    }

    /// Whether someone else has changed the checkpoint: the planner, `rescan`, or another replica.
    pub async fn is_outdated(&self) -> Result<bool> {
        let scope = self.checkpoint.scope.clone();
        let stored = self.bookkeeper.store.read(move |db| db.checkpoint(&scope)).await?;
        Ok(stored.is_none_or(|stored| stored.version != self.checkpoint.version))
    }
}
