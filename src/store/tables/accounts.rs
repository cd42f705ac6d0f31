//! Queries on watched accounts.

use std::time::Duration;

use super::doubts::IS_UNDISPUTED;
use crate::domain::{Account, MerchantId, Time, WatchScope, WatchedAccount};
use crate::store::{Db, Result};

record!(WatchedAccount in "accounts" by "id" { id, merchant, since, epoch, retired_at, checkpoint });

impl Db<'_> {
    pub fn account(&mut self, id: &Account) -> Result<Option<WatchedAccount>> {
        self.first("WHERE id = ?1", params![id])
    }

    pub fn accounts(&mut self) -> Result<Vec<WatchedAccount>> {
        self.select("ORDER BY id", &[])
    }

    /// Every account that the merchant has had.
    pub(crate) fn accounts_of_merchant(&mut self, merchant: &MerchantId) -> Result<Vec<WatchedAccount>> {
        self.select("WHERE merchant = ?1", params![merchant])
    }

    pub fn accounts_of(&mut self, scope: &WatchScope) -> Result<Vec<WatchedAccount>> {
        self.select("WHERE checkpoint = ?1", params![scope])
    }

    /// Those that have been replaced and are still watched.
    pub fn retired_accounts(&mut self) -> Result<Vec<WatchedAccount>> {
        self.select("WHERE retired_at IS NOT NULL AND checkpoint IS NOT NULL", &[])
    }

    /// Those that have replaced an account, or have stopped using their only one.
    pub(crate) fn merchants_with_retired_accounts(&mut self) -> Result<Vec<MerchantId>> {
        self.column("SELECT DISTINCT merchant FROM accounts WHERE retired_at IS NOT NULL", &[])
    }

    pub fn count_watched(&mut self, most: usize) -> Result<usize> {
        Ok(self.count("accounts", "WHERE checkpoint IS NOT NULL", &[], most)? as usize)
    }

    pub fn move_accounts(&mut self, from: &WatchScope, to: &WatchScope) -> Result<()> {
        self.execute("UPDATE accounts SET checkpoint = ?2 WHERE checkpoint = ?1", params![from, to])
    }

    /// The assets that the account could not receive when it was last looked at, and why.
    pub(crate) fn obstacles(&mut self, account: &Account) -> Result<Option<String>> {
        self.scalar("SELECT obstacles FROM accounts WHERE id = ?1", params![account])
    }

    pub(crate) fn set_obstacles(&mut self, account: &Account, obstacles: Option<&str>) -> Result<()> {
        if self.obstacles(account)?.as_deref() == obstacles {
            return Ok(());
        }
        self.execute("UPDATE accounts SET obstacles = ?2 WHERE id = ?1", params![account, obstacles])
    }

    /// A checkpoint's accounts that have an intent that can expire.
    pub(crate) fn accounts_with_deadline(&mut self, scope: &WatchScope) -> Result<Vec<Account>> {
        self.column(
            "SELECT id FROM accounts WHERE checkpoint = ?1
             AND EXISTS (SELECT 1 FROM intents WHERE account = accounts.id AND expiry_due IS NOT NULL)",
            params![scope],
        )
    }

    /// A checkpoint's accounts that have an intent due by `margin` before `through`. There are none if the
    /// checkpoint has gone back since, as it does when it takes on accounts that are behind.
    pub fn accounts_with_overdue(
        &mut self,
        scope: &WatchScope,
        through: Time,
        margin: Duration,
    ) -> Result<Vec<(Account, MerchantId)>> {
        let sql = format!(
            "SELECT accounts.id, accounts.merchant FROM checkpoints JOIN accounts ON accounts.checkpoint = scope
             WHERE scope = ?1 AND start_at IS NULL AND fault IS NULL AND through_at >= ?2
             AND (SELECT expiry_due FROM intents WHERE account = accounts.id AND expiry_due IS NOT NULL
                  AND {IS_UNDISPUTED} ORDER BY expiry_due LIMIT 1) <= ?3"
        );
        self.all(&sql, params![scope, through, through - margin])
    }
}
