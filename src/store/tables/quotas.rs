//! Queries on how many messages people's endpoints have had.

use crate::domain::{EndpointId, MerchantId, Time, webhooks::quota::Quota};
use crate::store::{Db, Result};

record! {
    Quota in "quotas" by "merchant, endpoint" {
        merchant, endpoint, began_at, used, has_had_summary, has_had_warning, lines, summary_due,
    }
}

impl Db<'_> {
    /// An endpoint that has had no message has no row.
    pub(crate) fn quota(&mut self, merchant: &MerchantId, endpoint: &EndpointId) -> Result<Quota> {
        let stored = self.first("WHERE merchant = ?1 AND endpoint = ?2", params![merchant, endpoint])?;
        Ok(stored.unwrap_or_else(|| Quota::new(merchant.clone(), endpoint.clone())))
    }

    /// Of all merchants: at most twice `limit`.
    pub(crate) fn quotas_with_summary_due(&mut self, now: Time, limit: usize) -> Result<Vec<Quota>> {
        let mut due = self.select("WHERE summary_due <= ?1 LIMIT ?2", params![now, limit])?;
        due.extend(self.select("WHERE summary_due > ?1 LIMIT ?2", params![Quota::latest_due(now), limit])?);
        Ok(due)
    }
}
