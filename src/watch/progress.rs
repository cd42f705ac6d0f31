//! A checkpoint in a watcher's hands, and the commits that move it.

use std::{sync::Arc, time::Duration};

use super::{
    overlap::Newcomers,
    reader::{Known, Pass, Proved},
};
use crate::{
    books::{Bookkeeper, Coverage},
    domain::{Checkpoint, Found, Position, Time, WatchScope, trailing},
    source::{Target, Watchlist},
    store::Result,
};

/// So many new transfers take several pages, which cost less than the stream does.
const BACKLOG: usize = 400;

/// A checkpoint and its accounts, from one view of the database. The checkpoint's version guards
/// both: if anyone else has changed either, the next commit is refused, and all of this is dropped.
pub(super) struct Progress {
    pub bookkeeper: Bookkeeper,
    pub checkpoint: Checkpoint,
    pub target: Target,
    pub last_pass: Option<LastPass>,
    /// What the last two passes have proved, if the checkpoint has not moved since.
    pub proved: Option<Proved>,
    /// Up to here, a second pass has read everything again.
    pub read_twice: Position,
    /// It has just gone back for damage, perhaps to the very start of a history that is being trimmed.
    pub was_repaired: bool,
    /// How many transfers and contract events were found for the first time since the last pass began.
    pub newly_found: usize,
    pub catch_up: Option<CatchUp>,
    pub newcomers: Newcomers,
    coverage: Coverage,
}

#[derive(Clone, Copy)]
pub(super) struct LastPass {
    pub pass: Pass,
    /// By the monotonic clock.
    pub started_at: Duration,
}

/// How far a catch-up by account has come. It outlasts a failed round, but not a restart, which begins it again.
pub(super) struct CatchUp {
    pub start: Position,
    /// Where the checkpoint will stand when every account has been read.
    pub goal: Position,
    /// An account with a deadline is here twice.
    pub targets: Vec<Target>,
    /// Of the last of `targets`.
    pub cursor: Position,
}

impl Progress {
    /// `None` if the checkpoint no longer exists.
    pub async fn load(bookkeeper: &Bookkeeper, scope: &WatchScope) -> Result<Option<Self>> {
        let wanted = scope.clone();
        let loading = bookkeeper.store.read(move |db| Ok((db.checkpoint(&wanted)?, db.accounts_of(&wanted)?)));
        let (Some(checkpoint), accounts) = loading.await? else { return Ok(None) };
        let coverage = Coverage::new(scope.clone(), checkpoint.epoch, accounts);
        Ok(Some(Self {
            bookkeeper: bookkeeper.clone(),
            read_twice: checkpoint.proved_place(),
            checkpoint,
            target: coverage.target.clone(),
            last_pass: None,
            proved: None,
            was_repaired: false,
            newly_found: 0,
            catch_up: None,
            newcomers: Newcomers::default(),
            coverage,
        }))
    }

    /// For accounts that this watcher has itself taken in.
    pub async fn reload_accounts(&mut self) -> Result<()> {
        let scope = self.checkpoint.scope.clone();
        let accounts = self.bookkeeper.store.read(move |db| db.accounts_of(&scope)).await?;
        self.coverage = Coverage::new(self.checkpoint.scope.clone(), self.checkpoint.epoch, accounts);
        self.target = self.coverage.target.clone();
        Ok(())
    }

    /// From the next page on.
    pub fn look_out_for(&mut self, newcomers: Newcomers) {
        if newcomers.accounts().any(|account| !self.target.accounts.contains(account)) {
            let mut watchlist = Watchlist::clone(&self.coverage.target.accounts);
            watchlist.extend(newcomers.accounts().cloned());
            self.target.accounts = Arc::new(watchlist);
        }
        self.newcomers = newcomers;
    }

    /// The latest time from which anything of it is to be read.
    pub fn latest_start(&self) -> Option<Time> {
        self.coverage.accounts().map(|account| account.since).chain(self.checkpoint.start_at).max()
    }

    pub fn known(&self) -> Known {
        Known::new(&self.bookkeeper.store, self.checkpoint.through())
    }

    /// Stores the checkpoint as a choice of provider or a fault has left it, if that differs.
    pub async fn move_to(&mut self, next: Checkpoint) -> Result<()> {
        if next == self.checkpoint {
            return Ok(());
        }
        if next.cursor != self.checkpoint.cursor {
            self.read_twice = next.proved_place();
            self.catch_up = None;
            self.newcomers.forget();
        }
        let has_gone_back = self.checkpoint.start_at.is_none() && next.cursor < self.checkpoint.cursor;
        self.was_repaired = has_gone_back && next.through().is_none();
        self.proved = None;
        // Passes that were made before the proof was given up cannot stand for it.
        if next.through().is_none() {
            self.last_pass = None;
        }
        self.commit(Found::default(), next).await
    }

    /// Stores what was found up to `place`.
    pub async fn advance(&mut self, found: Found, place: Position, proved: Option<Proved>) -> Result<()> {
        self.commit(found, self.checkpoint.advance(place, proved.map(Proved::close))).await?;
        if let Some(proved) = proved {
            self.read_twice = self.read_twice.max(trailing(proved.close()));
        }
        self.proved = proved;
        self.was_repaired = false;
        Ok(())
    }

    /// Stores what was found, and leaves the cursor where it is.
    pub async fn commit_in_place(&mut self, found: Found) -> Result<()> {
        if found.is_empty() {
            return Ok(());
        }
        self.commit(found, self.checkpoint.clone()).await
    }

    /// Stores what was found together with `next`, the checkpoint after it.
    async fn commit(&mut self, mut found: Found, next: Checkpoint) -> Result<()> {
        self.newcomers.hold(&mut found);
        let observed = self.bookkeeper.observe(&self.coverage, found, Some(next)).await?;
        self.newly_found += observed.new;
        if let Some(saved) = observed.checkpoint {
            self.checkpoint = saved;
        }
        Ok(())
    }

    /// Whether so much has come that the next pass should not wait for its round.
    pub fn has_backlog(&self) -> bool {
        self.newly_found >= BACKLOG
    }

    /// Whether someone else has changed the checkpoint: the planner, `rescan`, or another replica.
    pub async fn is_outdated(&self) -> Result<bool> {
        let scope = self.checkpoint.scope.clone();
        let stored = self.bookkeeper.store.read(move |db| db.checkpoint(&scope)).await?;
        Ok(stored.is_none_or(|stored| stored.version != self.checkpoint.version))
    }
}
