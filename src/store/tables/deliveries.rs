//! Queries on the delivery queue.

use std::collections::HashSet;

use crate::domain::{Delivery, DeliveryId, DeliveryStatus, Destination, EndpointId, MerchantId, Refusal, Time};
use crate::store::{
    Cursor, Db, Page, Result, Window,
    engine::paging::{Listed, Search},
    engine::value::{FromValue, ToValue},
};

record! {
    Delivery in "deliveries" {
        id, merchant, endpoint, lane, subject, event_seq, event_id, event, is_state, idempotency_key, request_id, profile,
        url, status, due_at, retry_at, leased_until, tries, attempts, verdict, created_at, history, body,
    }
}

impl Listed for Delivery {
    fn cursor(&self) -> Cursor {
        Cursor(self.created_at, self.id.to_string())
    }
}

#[derive(Default)]
pub struct DeliveryFilter {
    pub status: Option<DeliveryStatus>,
    pub endpoint: Option<EndpointId>,
}

/// The deliveries of one subject to one endpoint, which go in order.
#[derive(Clone, Copy)]
pub struct SubjectQueue<'a> {
    subject: &'a str,
    merchant: &'a MerchantId,
    endpoint: &'a EndpointId,
}

impl<'a> From<&'a Delivery> for SubjectQueue<'a> {
    fn from(delivery: &'a Delivery) -> Self {
        Self { subject: &delivery.subject, merchant: &delivery.merchant, endpoint: &delivery.endpoint }
    }
}

const SUBJECT_QUEUE: &str = "WHERE subject = ?1 AND (merchant || '') = ?2 AND endpoint = ?3";

impl Db<'_> {
    pub fn insert_deliveries(&mut self, deliveries: &[Delivery]) -> Result<()> {
        self.insert_all(deliveries, "")
    }

    pub fn update_delivery(&mut self, delivery: &Delivery) -> Result<()> {
        let Delivery {
            id, lane, url, status, due_at, retry_at, leased_until, tries, attempts, verdict, history, ..
        } = delivery;
        self.execute(
            "UPDATE deliveries SET lane = ?2, url = ?3, status = ?4, due_at = ?5, retry_at = ?6, leased_until = ?7, tries = ?8,
             attempts = ?9, verdict = ?10, history = ?11 WHERE id = ?1",
            params![id, lane, url, status, due_at, retry_at, leased_until, tries, attempts, verdict, history],
        )
    }

    pub fn delivery(&mut self, merchant: &MerchantId, id: &DeliveryId) -> Result<Delivery> {
        let own = self.deliveries(&[id])?.pop().filter(|delivery| delivery.merchant == *merchant);
        Ok(own.ok_or_else(|| Refusal::not_found("delivery_not_found"))?)
    }

    pub fn deliveries(&mut self, ids: &[&DeliveryId]) -> Result<Vec<Delivery>> {
        self.select_in("WHERE id IN (…)", &[], ids)
    }

    /// Also keeps other replicas from claiming them until this transaction ends.
    pub fn lock_deliveries(&mut self, ids: &[&DeliveryId]) -> Result<Vec<Delivery>> {
        self.select_in(&format!("WHERE id IN (…) {}", self.locking("FOR UPDATE")), &[], ids)
    }

    /// Oldest first.
    pub fn deliveries_about(&mut self, merchant: &MerchantId, subject: &str, limit: usize) -> Result<Vec<Delivery>> {
        let clauses = "WHERE subject = ?1 AND (merchant || '') = ?2 ORDER BY event_seq DESC, id DESC LIMIT ?3";
        Ok(self.select(clauses, params![subject, merchant, limit])?.into_iter().rev().collect())
    }

    pub fn list_deliveries(
        &mut self,
        merchant: &MerchantId,
        filter: &DeliveryFilter,
        window: &Window,
    ) -> Result<Page<Delivery>> {
        let statuses = if filter.status.is_some() { filter.status.as_slice() } else { DeliveryStatus::ALL };
        let search = match &filter.endpoint {
            None => Search::default().by_any("status", statuses),
            Some(endpoint) => statuses.iter().fold(Search::default(), |search, status| {
                search.or_through(&[("endpoint", endpoint), ("status", status)])
            }),
        };
        self.list(merchant, &search, window)
    }

    pub fn count_deliveries(&mut self, merchant: &MerchantId, status: DeliveryStatus, most: usize) -> Result<i64> {
        self.count("deliveries", "WHERE merchant = ?1 AND status = ?2", params![merchant, status], most)
    }

    pub fn queue_depth(&mut self) -> Result<i64> {
        Ok(self.scalar("SELECT COUNT(*) FROM deliveries WHERE status = 'pending'", &[])?.unwrap_or(0))
    }

    /// The first destination after `destination` that has work, and when its earliest is due. Stepping from one
    /// destination to the next costs the same however many deliveries each holds.
    pub(crate) fn destination_after(
        &mut self,
        destination: Option<&Destination>,
    ) -> Result<Option<(Destination, Time)>> {
        let sql =
            "SELECT lane, due_at FROM deliveries WHERE lane > ?1 AND due_at IS NOT NULL ORDER BY lane, due_at LIMIT 1";
        Ok(self.all(sql, params![destination.map(Destination::to_string).unwrap_or_default()])?.pop())
    }

    /// The ids of up to `limit` due deliveries, less any that another replica is claiming.
    pub fn due_deliveries(
        &mut self,
        destination: &Destination,
        now: Time,
        newest_first: bool,
        limit: usize,
    ) -> Result<Vec<DeliveryId>> {
        let (order, lock) = (if newest_first { "DESC" } else { "" }, self.locking("FOR UPDATE SKIP LOCKED"));
        let sql = format!(
            "SELECT id FROM deliveries WHERE lane = ?1 AND due_at <= ?2 ORDER BY due_at {order}, id {order} LIMIT ?3 {lock}"
        );
        self.column(&sql, params![destination, now, limit])
    }

    pub fn next_due(&mut self, destination: &Destination, after: Time) -> Result<Option<Time>> {
        self.scalar(
            "SELECT due_at FROM deliveries WHERE lane = ?1 AND due_at > ?2 ORDER BY due_at LIMIT 1",
            params![destination, after],
        )
    }

    /// Hides the deliveries from other replicas. They are due again when the lease runs out.
    pub fn lease_deliveries(&mut self, ids: &[&DeliveryId], until: Time) -> Result<()> {
        self.for_keys(
            "UPDATE deliveries SET due_at = ?1, leased_until = ?1 WHERE id IN (…)",
            params![until],
            ids,
            Self::execute,
        )
    }

    /// At least those of the subjects that have a pending delivery. Most have none, and this spares
    /// them the chain's own queries. It stops reading early, so a long chain costs no more than a short one.
    pub fn maybe_waiting(&mut self, subjects: &[&str]) -> Result<HashSet<String>> {
        let mut waiting = HashSet::new();
        self.for_keys(
            "SELECT subject FROM deliveries WHERE status = 'pending' AND subject IN (…)",
            &[],
            subjects,
            |db, sql, keys| {
                let found: Vec<String> = db.column(&format!("{sql} ORDER BY subject LIMIT {}", keys.len()), keys)?;
                match found.len() < keys.len() {
                    true => waiting.extend(found),
                    false => waiting.extend(keys.iter().cloned().filter_map(String::from_value)),
                }
                Ok(())
            },
        )?;
        Ok(waiting)
    }

    fn pending_in(&mut self, queue: SubjectQueue<'_>, condition: &str, more: &[&dyn ToValue]) -> Result<Vec<Delivery>> {
        let mut params = vec![queue.subject.to_value(), queue.merchant.to_value(), queue.endpoint.to_value()];
        params.extend(more.iter().map(|value| value.to_value()));
        self.select(
            &format!("{SUBJECT_QUEUE} AND status = 'pending' {condition} {}", self.locking("FOR UPDATE")),
            &params,
        )
    }

    /// The earliest pending delivery.
    pub(crate) fn earliest_pending(&mut self, queue: SubjectQueue<'_>) -> Result<Option<Delivery>> {
        Ok(self.pending_in(queue, "ORDER BY event_seq LIMIT 1", &[])?.pop())
    }

    /// The pending delivery that has the turn.
    pub(crate) fn turn_holder(&mut self, queue: SubjectQueue<'_>) -> Result<Option<Delivery>> {
        Ok(self.pending_in(queue, "AND COALESCE(due_at, 0) > 0 ORDER BY event_seq LIMIT 1", &[])?.pop())
    }

    /// The first pending delivery after `seq` whose own schedule allows an attempt.
    pub(crate) fn ready_follower(&mut self, queue: SubjectQueue<'_>, seq: i64, now: Time) -> Result<Option<Delivery>> {
        Ok(self
            .pending_in(queue, "AND event_seq > ?4 AND retry_at <= ?5 ORDER BY event_seq LIMIT 1", &[&seq, &now])?
            .pop())
    }

    /// The pending states before `seq`.
    pub(crate) fn pending_states_before(&mut self, queue: SubjectQueue<'_>, seq: i64) -> Result<Vec<Delivery>> {
        self.pending_in(queue, "AND event_seq < ?4 AND is_state = 1 ORDER BY event_seq", &[&seq])
    }

    /// When the first of the chain's pending deliveries wants an attempt.
    pub(crate) fn earliest_retry_at(&mut self, queue: SubjectQueue<'_>) -> Result<Option<Time>> {
        let sql = format!("SELECT MIN(retry_at) FROM deliveries {SUBJECT_QUEUE} AND status = 'pending'");
        self.scalar(&sql, params![queue.subject, queue.merchant, queue.endpoint])
    }

    /// Whether a state after `seq` has been delivered, or is on its way.
    pub(crate) fn has_newer_state(&mut self, queue: SubjectQueue<'_>, seq: i64) -> Result<bool> {
        let clauses = format!("{SUBJECT_QUEUE} AND event_seq > ?4 AND is_state = 1 AND (status || '') <> 'failed'");
        Ok(self.count("deliveries", &clauses, params![queue.subject, queue.merchant, queue.endpoint, seq], 1)? > 0)
    }

    /// Failed deliveries in the window, oldest first; the window's cursor is the last one seen.
    pub fn failed_deliveries(&mut self, merchant: &MerchantId, window: &Window) -> Result<Page<Delivery>> {
        let Cursor(time, id) =
            window.after.clone().unwrap_or(Cursor(window.since.unwrap_or(Time::EPOCH), String::new()));
        let clauses = "WHERE merchant = ?1 AND status = 'failed' AND (created_at, id) > (?2, ?3) AND created_at < ?4
                       ORDER BY created_at, id LIMIT ?5";
        let items: Vec<Delivery> =
            self.select(clauses, params![merchant, time, id, window.until.unwrap_or(Time::NEVER), window.limit])?;
        Ok(Page { next: items.last().filter(|_| items.len() == window.limit).map(Delivery::cursor), items })
    }
}
