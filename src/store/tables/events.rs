//! Queries on the event feed.

use crate::domain::{EventId, MerchantId, Time};
use crate::store::{Db, Result};

pub struct StoredEvent {
    pub merchant: MerchantId,
    /// Its place in the merchant's feed, from 1 and without gaps.
    pub seq: i64,
    pub id: EventId,
    pub name: String,
    pub subject: String,
    /// JSON.
    pub data: String,
    pub created_at: Time,
}

record!(StoredEvent in "events" { merchant, seq, id, name, subject, data, created_at });

impl Db<'_> {
    pub fn insert_events(&mut self, events: &[StoredEvent]) -> Result<()> {
        self.insert_all(events, "")
    }

    pub fn events_after(&mut self, merchant: &MerchantId, seq: i64, limit: usize) -> Result<Vec<StoredEvent>> {
        self.select("WHERE merchant = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3", params![merchant, seq, limit])
    }

    pub fn events_about(
        &mut self,
        merchant: &MerchantId,
        subject: &str,
        seq: i64,
        limit: usize,
    ) -> Result<Vec<StoredEvent>> {
        let clauses = "WHERE subject = ?1 AND seq > ?2 AND (merchant || '') = ?3 ORDER BY seq LIMIT ?4";
        self.select(clauses, params![subject, seq, merchant, limit])
    }

    /// Deletes an event with its deliveries, unless one of them is still pending or has failed.
    pub fn prune_event(&mut self, event: &StoredEvent) -> Result<()> {
        let of_event = "WHERE subject = ?1 AND (merchant || '') = ?2 AND event_seq = ?3";
        let params = params![event.subject, event.merchant, event.seq];
        let undelivered = format!("{of_event} AND (status || '') <> 'delivered'");
        if self.exists("deliveries", &undelivered, params)? {
            return Ok(());
        }

        self.execute(&format!("DELETE FROM deliveries {of_event}"), params)?;
        self.execute("DELETE FROM events WHERE merchant = ?1 AND seq = ?2", params![event.merchant, event.seq])
    }
}
