//! Queries on idempotency keys.

use crate::domain::{MerchantId, Time};
use crate::store::{Db, Result};

/// A creation that came with an `Idempotency-Key`.
#[derive(Clone)]
pub struct Remembered {
    pub merchant: MerchantId,
    pub route: String,
    pub key: String,
    /// A hash of the request's body.
    pub fingerprint: String,
    /// The id of what it made.
    pub object: String,
    pub created_at: Time,
}

record!(Remembered in "idempotency" { merchant, route, key, fingerprint, object, created_at });

impl Db<'_> {
    pub fn remember(&mut self, creation: &Remembered) -> Result<()> {
        self.insert(creation)
    }

    pub fn recall(&mut self, like: &Remembered) -> Result<Option<Remembered>> {
        self.first("WHERE merchant = ?1 AND route = ?2 AND key = ?3", params![like.merchant, like.route, like.key])
    }

    /// Forgets up to `limit` keys from before `cutoff`, and says how many.
    pub fn forget_keys(&mut self, cutoff: Time, limit: usize) -> Result<usize> {
        let old: Vec<Remembered> =
            self.select("WHERE created_at < ?1 ORDER BY created_at LIMIT ?2", params![cutoff, limit])?;
        for Remembered { merchant, route, key, .. } in &old {
            self.execute(
                "DELETE FROM idempotency WHERE merchant = ?1 AND route = ?2 AND key = ?3",
                params![merchant, route, key],
            )?;
        }
        Ok(old.len())
    }
}
