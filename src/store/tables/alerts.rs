//! Queries on alerts, and on who may need one.

use std::collections::BTreeSet;

use crate::domain::{Alert, AlertKind, Condition, MerchantId};
use crate::store::{Db, Result};

record! {
    Alert in "alerts" by "merchant, kind, subject" { merchant, status, since, calm_since, times_raised }
    with condition: Condition { kind, subject, message, all_clear }
}

/// The rows that may mean a condition or an alert, other than a watcher's. Each has an index that starts with `merchant`.
const SIGNS: [(&str, &str); 7] = [
    ("alerts", "TRUE"),
    ("deliveries", "(status = 'failed' OR (status = 'pending' AND attempts > 0))"),
    ("endpoints", "is_gone = 1"),
    ("doubts", "status = 'disputed'"),
    ("discrepancies", "TRUE"),
    ("missing_rates", "TRUE"),
    ("accounts", "obstacles IS NOT NULL"),
];

impl Db<'_> {
    /// Of any status. A merchant has a few dozen at most.
    pub fn alerts(&mut self, merchant: &MerchantId) -> Result<Vec<Alert>> {
        self.select("WHERE merchant = ?1 ORDER BY kind, subject", params![merchant])
    }

    /// For the platform, those of `most` merchants from the id `first` on. They are in the order of their merchants.
    pub(crate) fn open_alerts(&mut self, merchant: &MerchantId, first: &str, most: usize) -> Result<Vec<Alert>> {
        let mut owners = vec![merchant.clone()];
        if merchant.is_platform() {
            let sql = "SELECT DISTINCT merchant FROM alerts WHERE merchant >= ?1 AND status = 'open'
                       ORDER BY merchant LIMIT ?2";
            owners = self.column(sql, params![first, most])?;
        }
        let mut open = Vec::new();
        for owner in owners {
            open.extend(self.alerts(&owner)?.into_iter().filter(Alert::is_open));
        }
        Ok(open)
    }

    pub(crate) fn delete_alert(&mut self, alert: &Alert) -> Result<()> {
        let Condition { kind, subject, .. } = &alert.condition;
        let sql = "DELETE FROM alerts WHERE merchant = ?1 AND kind = ?2 AND subject = ?3";
        self.execute(sql, params![alert.merchant, kind, subject])
    }

    /// Of all merchants.
    pub(crate) fn count_open_alerts(&mut self, kind: AlertKind, most: usize) -> Result<i64> {
        self.count("alerts", "WHERE status = 'open' AND kind = ?1", params![kind], most)
    }

    /// Stepping from one merchant to the next costs the same however many rows each has, and nothing for the others.
    pub(crate) fn merchants_with_signs_of_trouble(&mut self) -> Result<BTreeSet<MerchantId>> {
        let mut found = BTreeSet::new();
        for (table, condition) in SIGNS {
            let sql =
                format!("SELECT merchant FROM {table} WHERE {condition} AND merchant > ?1 ORDER BY merchant LIMIT 1");
            // Every id comes after the empty one.
            let mut last = MerchantId::unchecked("");
            while let Some(next) = self.scalar::<MerchantId>(&sql, params![last])? {
                found.insert(next.clone());
                last = next;
            }
        }
        Ok(found)
    }
}
