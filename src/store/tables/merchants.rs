//! Queries on merchants.

use crate::domain::{Merchant, MerchantId};
use crate::store::{Db, Error, Result};

record!(Merchant in "merchants" { id, account, bind_customers, from_settings, disabled, event_count, created_at });

impl Db<'_> {
    pub fn save_merchant(&mut self, merchant: &Merchant) -> Result<()> {
        self.locked_merchant = None;
        self.upsert("id", merchant)
    }

    pub fn set_event_count(&mut self, merchant: &Merchant) -> Result<()> {
        self.locked_merchant = None;
        self.execute("UPDATE merchants SET event_count = ?2 WHERE id = ?1", params![merchant.id, merchant.event_count])
    }

    pub fn merchant(&mut self, id: &MerchantId) -> Result<Merchant> {
        let merchant = self.first("WHERE id = ?1", params![id])?;
        merchant.ok_or(Error::NotFound("merchant_not_found"))
    }

    /// Every write to a merchant's data starts here, which puts those writes in one order on
    /// all replicas. That is what keeps refund caps, idempotency keys and the feed exact.
    pub fn lock_merchant(&mut self, id: &MerchantId) -> Result<Merchant> {
        let merchant = self.try_lock_merchant(id)?;
        merchant.ok_or(Error::NotFound("merchant_not_found"))
    }

    pub fn try_lock_merchant(&mut self, id: &MerchantId) -> Result<Option<Merchant>> {
        if self.locked_merchant.as_ref().is_none_or(|merchant| merchant.id != *id) {
            self.locked_merchant =
                self.first(&format!("WHERE id = ?1 {}", self.locking("FOR NO KEY UPDATE")), params![id])?;
        }
        Ok(self.locked_merchant.clone())
    }

    /// `None` until its first key is made.
    pub(crate) fn platform(&mut self) -> Result<Option<Merchant>> {
        self.first("WHERE id = ?1", params![MerchantId::platform()])
    }

    /// Waits for every write to a merchant's data that has begun.
    pub(crate) fn lock_all_merchants(&mut self) -> Result<()> {
        let sql = format!("SELECT id FROM merchants ORDER BY id {}", self.locking("FOR NO KEY UPDATE"));
        self.for_each(&sql, &[], |_: (MerchantId,)| {})
    }

    /// In the order of their ids, without the platform. Every id comes after the empty one.
    pub fn merchants_after(&mut self, id: &str, limit: usize) -> Result<Vec<Merchant>> {
        self.select("WHERE id > ?1 AND id <> ?3 ORDER BY id LIMIT ?2", params![id, limit, MerchantId::platform()])
    }

    /// The same, of those that have `text` in their id, account or name, whatever the case of its ASCII letters.
    pub(crate) fn merchants_with(&mut self, text: &str, after: &str, limit: usize) -> Result<Vec<Merchant>> {
        let words = "lower(id || ' ' || account || ' ' || COALESCE((SELECT name FROM brands WHERE merchant = id), ''))";
        let clauses =
            format!("WHERE id > ?1 AND id <> ?3 AND replace({words}, ?4, '') <> {words} ORDER BY id LIMIT ?2");
        self.select(&clauses, params![after, limit, MerchantId::platform(), text.to_ascii_lowercase()])
    }
}
