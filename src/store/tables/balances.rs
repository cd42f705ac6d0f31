//! Queries on compared balances, and on their discrepancies.

use crate::domain::{Account, Balance, Discrepancy, DiscrepancyId, MerchantId, Time, WatchedAccount};
use crate::store::{Db, Error, Page, Result, Window, engine::paging::Search};

record! {
    Balance in "balances" by "account, asset" {
        account, asset, merchant, amount, epoch, ledger, at, first_epoch, first_ledger, first_at,
    }
}

record! {
    Discrepancy in "discrepancies" { merchant, id, account, asset, epoch, after_ledger, ledger, closed_at, amount }
    listed by closed_at
}

const IS_WATCHED: &str = "(SELECT checkpoint FROM accounts WHERE id = balances.account) IS NOT NULL";

impl Db<'_> {
    pub fn balances(&mut self, account: &Account) -> Result<Vec<Balance>> {
        self.select("WHERE account = ?1", params![account])
    }

    /// The first `limit` of the watched accounts: those of the settings' merchants, and then the oldest merchants'.
    pub(crate) fn watched_balances(&mut self, limit: usize) -> Result<Vec<Balance>> {
        let by_merchant = |column| format!("(SELECT {column} FROM merchants WHERE id = balances.merchant)");
        let order = format!("{} DESC, {}", by_merchant("from_settings"), by_merchant("created_at"));
        self.select(&format!("WHERE {IS_WATCHED} ORDER BY {order}, account, asset LIMIT ?1"), params![limit])
    }

    pub(crate) fn count_watched_balances(&mut self, most: usize) -> Result<i64> {
        self.count("balances", &format!("WHERE {IS_WATCHED}"), &[], most)
    }

    pub(crate) fn delete_balances(&mut self, account: &Account) -> Result<()> {
        self.execute("DELETE FROM balances WHERE account = ?1", params![account])
    }

    pub(crate) fn is_balance_unreadable(&mut self, account: &Account) -> Result<bool> {
        self.exists("accounts", "WHERE id = ?1 AND is_balance_unreadable = 1", params![account])
    }

    pub(crate) fn set_balance_unreadable(&mut self, account: &Account, is_unreadable: bool) -> Result<()> {
        let sql = "UPDATE accounts SET is_balance_unreadable = ?2 WHERE id = ?1 AND is_balance_unreadable <> ?2";
        self.execute(sql, params![account, is_unreadable])
    }

    /// An account's balances, what explains them and its doubts go with it to its next owner.
    pub(crate) fn move_balances(&mut self, account: &WatchedAccount, to: &MerchantId) -> Result<()> {
        for table in ["balances", "discrepancies", "adjustments"] {
            let sql = format!("UPDATE {table} SET merchant = ?3 WHERE merchant = ?1 AND account = ?2");
            self.execute(&sql, params![account.merchant, account.id, to])?;
        }
        self.execute("UPDATE doubts SET merchant = ?2 WHERE subject = ?1", params![account.id, to])
    }

    /// Each watched account, when it was last compared, and whether it is in use: it has an open intent, a
    /// pending payout, or any entry since `recently`.
    pub(crate) fn accounts_to_compare(&mut self, recently: Time) -> Result<Vec<(Account, Option<Time>, bool)>> {
        self.all(
            "SELECT id, (SELECT MAX(at) FROM balances WHERE account = accounts.id), CAST(COALESCE(
                (SELECT 1 FROM totals WHERE account = accounts.id AND hour >= ?1 LIMIT 1),
                (SELECT 1 FROM intents WHERE account = accounts.id AND expiry_due IS NOT NULL LIMIT 1),
                (SELECT 1 FROM payouts WHERE merchant = accounts.merchant AND status = 'pending' LIMIT 1),
                0) AS BIGINT)
             FROM accounts WHERE checkpoint IS NOT NULL",
            params![recently],
        )
    }

    /// One that has come to nothing is removed.
    pub(crate) fn save_discrepancy(&mut self, discrepancy: &Discrepancy) -> Result<()> {
        if !discrepancy.amount.is_zero() {
            return self.upsert("merchant, id", discrepancy);
        }
        let sql = "DELETE FROM discrepancies WHERE merchant = ?1 AND id = ?2";
        self.execute(sql, params![discrepancy.merchant, discrepancy.id])
    }

    pub(crate) fn discrepancy(&mut self, merchant: &MerchantId, id: &DiscrepancyId) -> Result<Discrepancy> {
        let found = self.first("WHERE merchant = ?1 AND id = ?2", params![merchant, id])?;
        found.ok_or(Error::NotFound("discrepancy_not_found"))
    }

    /// Newest first. There is at most one for each account, asset and hour, and as a rule none.
    pub fn discrepancies(&mut self, merchant: &MerchantId) -> Result<Vec<Discrepancy>> {
        let mut all: Vec<Discrepancy> = self.select("WHERE merchant = ?1", params![merchant])?;
        all.sort_by_key(|discrepancy| std::cmp::Reverse(discrepancy.cut()));
        Ok(all)
    }

    pub(crate) fn list_discrepancies(&mut self, merchant: &MerchantId, window: &Window) -> Result<Page<Discrepancy>> {
        self.list(merchant, &Search::unfiltered(), window)
    }

    /// Of all merchants, newest first.
    pub(crate) fn latest_discrepancies(&mut self, limit: usize) -> Result<Vec<Discrepancy>> {
        self.select("ORDER BY closed_at DESC LIMIT ?1", params![limit])
    }

    pub(crate) fn count_discrepancies(&mut self, most: usize) -> Result<i64> {
        self.count("discrepancies", "", &[], most)
    }
}
