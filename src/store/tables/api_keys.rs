//! Queries on API keys.

use crate::domain::{ApiKey, MerchantId};
use crate::store::{Db, Result};

record!(ApiKey in "api_keys" by "hash" { hash, id, merchant, name, role, from_settings, created_at, revoked_at });

impl Db<'_> {
    /// Revoked or not.
    pub fn key_by_hash(&mut self, hash: &str) -> Result<Option<ApiKey>> {
        self.first("WHERE hash = ?1", params![hash])
    }

    /// The same, for a transaction that only reads, in which the answer cannot change.
    pub(crate) fn key_of_caller(&mut self, hash: &str) -> Result<Option<ApiKey>> {
        if self.last_key.as_ref().is_none_or(|key| key.hash != hash) {
            self.last_key = self.key_by_hash(hash)?;
        }
        Ok(self.last_key.clone())
    }

    /// Of all merchants.
    pub(crate) fn hashes_of_keys_in_force(&mut self) -> Result<Vec<String>> {
        self.column("SELECT hash FROM api_keys WHERE revoked_at IS NULL", &[])
    }

    /// Those in force, oldest first.
    pub fn keys(&mut self, merchant: &MerchantId) -> Result<Vec<ApiKey>> {
        self.select("WHERE merchant = ?1 AND revoked_at IS NULL ORDER BY id", params![merchant])
    }
}
