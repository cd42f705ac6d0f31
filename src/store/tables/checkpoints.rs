//! Queries on checkpoints, the accounts that they cover, and the lease on watching.

use std::time::Duration;

use crate::domain::{Account, Checkpoint, MerchantId, Time, WatchScope, WatchedAccount};
use crate::store::{Db, Error, Result};

record!(Checkpoint in "readers" { scope, cursor, start_at, through_ledger, through_at, fault, epoch, version });
record!(WatchedAccount in "accounts" { id, merchant, since, epoch, retired_at, reader });

impl Db<'_> {
    #[cfg_attr(feature = "internals", visibility::make(pub))]
    pub(crate) fn checkpoints(&mut self) -> Result<Vec<Checkpoint>> {
        self.select("ORDER BY scope", &[])
    }

    /// Also holds them still until this transaction ends.
    pub(crate) fn lock_checkpoints(&mut self) -> Result<Vec<Checkpoint>> {
        self.select(&format!("ORDER BY scope {}", self.locking("FOR UPDATE")), &[])
    }

    pub(crate) fn checkpoint(&mut self, scope: &WatchScope) -> Result<Option<Checkpoint>> {
        self.first("WHERE scope = ?1", params![scope])
    }

    pub(crate) fn insert_checkpoint(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.insert(checkpoint)
    }

    /// Saves the checkpoint and counts up its version, unless the stored one has another version.
    pub(crate) fn advance_checkpoint(&mut self, checkpoint: &mut Checkpoint) -> Result<()> {
        let Checkpoint { scope, cursor, start_at, through_ledger, through_at, fault, epoch, version } = &*checkpoint;
        let changed = self.connection.change(
            "UPDATE readers SET cursor = ?3, start_at = ?4, through_ledger = ?5, through_at = ?6, fault = ?7, epoch = ?8,
             version = version + 1 WHERE scope = ?1 AND version = ?2",
            params![scope, version, cursor, start_at, through_ledger, through_at, fault, epoch],
        )?;
        checkpoint.version += 1;
        if changed == 1 { Ok(()) } else { Err(Error::Fenced) }
    }

    pub(crate) fn delete_checkpoint(&mut self, scope: &WatchScope) -> Result<()> {
        self.execute("DELETE FROM readers WHERE scope = ?1", params![scope])
    }

    pub fn save_account(&mut self, account: &WatchedAccount) -> Result<()> {
        self.upsert("id", account)
    }

    pub fn account(&mut self, id: &Account) -> Result<Option<WatchedAccount>> {
        self.first("WHERE id = ?1", params![id])
    }

    pub fn accounts(&mut self) -> Result<Vec<WatchedAccount>> {
        self.select("ORDER BY id", &[])
    }

    pub fn accounts_of(&mut self, checkpoint: &WatchScope) -> Result<Vec<WatchedAccount>> {
        self.select("WHERE reader = ?1", params![checkpoint])
    }

    /// Those that have been replaced and are still watched.
    pub fn retired_accounts(&mut self) -> Result<Vec<WatchedAccount>> {
        self.select("WHERE retired_at IS NOT NULL AND (reader || '') <> ''", &[])
    }

    pub fn count_watched(&mut self, most: usize) -> Result<usize> {
        Ok(self.count("accounts", "WHERE reader IS NOT NULL", &[], most)? as usize)
    }

    pub fn move_accounts(&mut self, from: &WatchScope, to: &WatchScope) -> Result<()> {
        self.execute("UPDATE accounts SET reader = ?2 WHERE reader = ?1", params![from, to])
    }

    /// A checkpoint's accounts that have an intent due by `margin` before the time it has read through,
    /// and that time. One statement, so that an account is never paired with another checkpoint's time.
    pub fn accounts_with_overdue(
        &mut self,
        checkpoint: &WatchScope,
        margin: Duration,
    ) -> Result<Vec<(Account, MerchantId, Time)>> {
        self.all(
            "SELECT accounts.id, accounts.merchant, through_at FROM readers JOIN accounts ON accounts.reader = scope
             WHERE scope = ?1 AND start_at IS NULL AND fault IS NULL
             AND (SELECT MIN(expiry_due) FROM intents WHERE account = accounts.id AND expiry_due IS NOT NULL) <= through_at - ?2",
            params![checkpoint, (Time::EPOCH + margin).millis()],
        )
    }

    /// Takes or renews the lease `name`, if it is free, has run out or is already `holder`'s.
    /// Only the database's clock is compared, so replicas need not agree on the time.
    pub fn hold_lease(&mut self, name: &str, holder: &str, term: Duration) -> Result<bool> {
        let now = match self.is_postgres() {
            true => "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
            false => "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
        };
        let sql = format!(
            "INSERT INTO leases VALUES (?1, ?2, {now} + ?3) ON CONFLICT (name)
             DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
             WHERE leases.holder = excluded.holder OR leases.expires_at < {now}"
        );
        Ok(self.connection.change(&sql, params![name, holder, (Time::EPOCH + term).millis()])? == 1)
    }

    pub fn release_lease(&mut self, name: &str, holder: &str) -> Result<()> {
        self.execute("DELETE FROM leases WHERE name = ?1 AND holder = ?2", params![name, holder])
    }
}
