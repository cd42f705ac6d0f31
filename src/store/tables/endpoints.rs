//! Queries on endpoints.

use crate::domain::{Endpoint, EndpointId, MerchantId, Time};
use crate::store::{Db, Error, Result};

record! {
    Endpoint in "endpoints" by "merchant, id" {
        merchant, id, url, profile, algorithm, filter, secret, old_secret, overlap_until, secret_seen, paused, is_gone,
        created_at, updated_at, earlier_secrets, headers, revision, repaired_revision, paused_at,
    }
}

impl Db<'_> {
    pub fn delete_endpoint(&mut self, endpoint: &Endpoint) -> Result<()> {
        let params = params![endpoint.merchant, endpoint.id];
        self.execute("DELETE FROM quotas WHERE merchant = ?1 AND endpoint = ?2", params)?;
        self.execute("DELETE FROM endpoints WHERE merchant = ?1 AND id = ?2", params)
    }

    pub fn find_endpoint(&mut self, merchant: &MerchantId, id: &EndpointId) -> Result<Option<Endpoint>> {
        self.first("WHERE merchant = ?1 AND id = ?2", params![merchant, id])
    }

    pub fn endpoint(&mut self, merchant: &MerchantId, id: &EndpointId) -> Result<Endpoint> {
        let endpoint = self.find_endpoint(merchant, id)?;
        endpoint.ok_or(Error::NotFound("endpoint_not_found"))
    }

    /// Those of all merchants that have an old secret, and were last changed after `time`.
    pub(crate) fn rotated_endpoints_changed_after(&mut self, time: Time, limit: usize) -> Result<Vec<Endpoint>> {
        self.select("WHERE old_secret IS NOT NULL AND updated_at > ?1 LIMIT ?2", params![time, limit])
    }

    /// Of all merchants.
    pub(crate) fn endpoints_being_repaired(&mut self) -> Result<Vec<Endpoint>> {
        self.select("WHERE repaired_revision < revision", &[])
    }

    /// Of all merchants.
    pub(crate) fn count_endpoints_paused(&mut self, is_gone: bool, most: usize) -> Result<i64> {
        self.count("endpoints", "WHERE paused = 1 AND is_gone = ?1", params![is_gone], most)
    }

    /// The default endpoint first, then the others as they were made.
    pub fn endpoints(&mut self, merchant: &MerchantId) -> Result<Vec<Endpoint>> {
        let mut endpoints: Vec<Endpoint> = self.select("WHERE merchant = ?1 ORDER BY id", params![merchant])?;
        endpoints.sort_by_key(|endpoint| !endpoint.id.is_default());
        Ok(endpoints)
    }
}
