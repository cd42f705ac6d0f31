//! Queries on idempotency keys.

use crate::domain::{MerchantId, Time};
use crate::store::{Db, Result};

/// A creation that came with an `Idempotency-Key`.
#[derive(Clone)]
pub struct IdempotencyRecord {
    pub merchant: MerchantId,
    pub route: String,
    pub key: String,
    /// A hash of the request's body. It is empty once the object has been erased.
    pub fingerprint: String,
    /// The id of what it made.
    pub object: String,
    pub created_at: Time,
}

record!(IdempotencyRecord in "idempotency" { merchant, route, key, fingerprint, object, created_at });

impl Db<'_> {
    pub(crate) fn idempotency_record(
        &mut self,
        merchant: &MerchantId,
        route: &str,
        key: &str,
    ) -> Result<Option<IdempotencyRecord>> {
        self.first("WHERE merchant = ?1 AND route = ?2 AND key = ?3", params![merchant, route, key])
    }

    /// Forgets up to `limit` keys from before `cutoff`, and says how many.
    pub fn forget_keys(&mut self, cutoff: Time, limit: usize) -> Result<usize> {
        let old: Vec<IdempotencyRecord> =
            self.select("WHERE created_at < ?1 ORDER BY created_at LIMIT ?2", params![cutoff, limit])?;
        for IdempotencyRecord { merchant, route, key, .. } in &old {
            self.execute(
                "DELETE FROM idempotency WHERE merchant = ?1 AND route = ?2 AND key = ?3",
                params![merchant, route, key],
            )?;
        }
        Ok(old.len())
    }
}
