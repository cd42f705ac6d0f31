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

    /// In the order of their ids. Every id comes after the empty one.
    pub fn merchants_after(&mut self, id: &str, limit: usize) -> Result<Vec<Merchant>> {
        self.select("WHERE id > ?1 ORDER BY id LIMIT ?2", params![id, limit])
    }
}
