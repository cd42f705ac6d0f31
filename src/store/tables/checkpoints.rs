//! Queries on checkpoints.

use crate::domain::{Account, CLOCK_SKEW, Checkpoint, Time, WatchScope};
use crate::store::{Db, Error, Result};

record! {
    Checkpoint in "checkpoints" {
        scope, cursor, start_at, through_ledger, through_at, furthest_at, reviewed, fault, epoch, version,
    }
}

impl Db<'_> {
    pub fn checkpoints(&mut self) -> Result<Vec<Checkpoint>> {
        self.select("ORDER BY scope", &[])
    }

    /// Also holds them still until this transaction ends.
    pub(crate) fn lock_checkpoints(&mut self) -> Result<Vec<Checkpoint>> {
        self.select(&format!("ORDER BY scope {}", self.locking("FOR UPDATE")), &[])
    }

    pub fn checkpoint(&mut self, scope: &WatchScope) -> Result<Option<Checkpoint>> {
        self.first("WHERE scope = ?1", params![scope])
    }

    /// The one that the account is read under.
    pub(crate) fn checkpoint_of(&mut self, account: &Account) -> Result<Option<Checkpoint>> {
        self.first("WHERE scope = (SELECT checkpoint FROM accounts WHERE id = ?1)", params![account])
    }

    /// The time up to which the account's books are complete.
    pub(crate) fn complete_until(&mut self, account: &Account) -> Result<Option<Time>> {
        Ok(self.checkpoint_of(account)?.and_then(|checkpoint| checkpoint.complete_until()))
    }

    /// When the latest ledger that any watcher has proved closed.
    pub(crate) fn ledger_time(&mut self) -> Result<Option<Time>> {
        self.scalar("SELECT MAX(through_at) FROM checkpoints", &[])
    }

    /// The date for something that will be pruned by its age. A slow clock would have it go too soon.
    pub(crate) fn birth_date(&mut self, now: Time) -> Result<Time> {
        Ok(self.ledger_time()?.map_or(now, |ledger_time| now.max(ledger_time - CLOCK_SKEW)))
    }

    /// Saves the checkpoint and counts up its version, unless the stored one has another version.
    pub fn advance_checkpoint(&mut self, checkpoint: &mut Checkpoint) -> Result<()> {
        let Checkpoint {
            scope,
            cursor,
            start_at,
            through_ledger,
            through_at,
            furthest_at,
            reviewed,
            fault,
            epoch,
            version,
        } = &*checkpoint;
        let changed = self.connection.change(
            "UPDATE checkpoints SET cursor = ?3, start_at = ?4, through_ledger = ?5, through_at = ?6, fault = ?7,
             epoch = ?8, reviewed = ?9, furthest_at = ?10, version = version + 1 WHERE scope = ?1 AND version = ?2",
            params![scope, version, cursor, start_at, through_ledger, through_at, fault, epoch, reviewed, furthest_at],
        )?;
        checkpoint.version += 1;
        if changed != 1 {
            return Err(Error::Fenced);
        }
        Ok(())
    }

    pub(crate) fn delete_checkpoint(&mut self, scope: &WatchScope) -> Result<()> {
        self.execute("DELETE FROM checkpoints WHERE scope = ?1", params![scope])
    }
}
