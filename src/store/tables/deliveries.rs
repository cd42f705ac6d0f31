//! Queries on the delivery queue.

use std::collections::HashSet;

use crate::domain::{
    Delivery, DeliveryId, DeliveryStatus, Destination, Endpoint, EndpointId, MerchantId, ProfileName, Time,
};
use crate::store::{
    Cursor, Db, Error, Listed, Page, Result, Window,
    engine::paging::{Search, one_or_all},
    engine::value::{FromValue, ToValue},
};

record! {
    Delivery in "deliveries" by "id" {
        id, merchant, endpoint, destination, subject, event_seq, event_id, event, is_state, request_id, profile, url,
        status, due_at, retry_at, leased_until, tries, attempts, verdict, created_at, history,
        is_superseded, body, idempotency_key or event_id,
    }
    derived { can_wait: Delivery::can_wait }
    listed by created_at
}

/// The columns that say when a pending delivery goes. They are far cheaper to read than the whole row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Timing {
    pub id: DeliveryId,
    pub profile: ProfileName,
    pub due_at: Option<Time>,
    pub retry_at: Time,
    pub leased_until: Time,
    pub tries: u32,
    pub created_at: Time,
}

record!(Timing in "deliveries" { id, profile, due_at, retry_at, leased_until, tries, created_at } listed by created_at);

impl From<&Delivery> for Timing {
    fn from(delivery: &Delivery) -> Self {
        Self {
            id: delivery.id.clone(),
            profile: delivery.profile,
            due_at: delivery.due_at,
            retry_at: delivery.retry_at,
            leased_until: delivery.leased_until,
            tries: delivery.tries,
            created_at: delivery.created_at,
        }
    }
}

#[derive(Default)]
pub struct DeliveryFilter {
    pub status: Option<DeliveryStatus>,
    pub endpoint: Option<EndpointId>,
}

impl DeliveryFilter {
    pub(crate) fn allows(&self, delivery: &Delivery) -> bool {
        let status_fits = self.status.is_none_or(|wanted| wanted == delivery.status);
        status_fits && self.endpoint.as_ref().is_none_or(|wanted| *wanted == delivery.endpoint)
    }
}

/// The deliveries of one subject to one endpoint, which go in order.
#[derive(Clone, Copy)]
pub struct SubjectQueue<'a> {
    subject: &'a str,
    merchant: &'a MerchantId,
    endpoint: &'a EndpointId,
}

impl<'a> SubjectQueue<'a> {
    /// Another subject's queue to the same endpoint.
    pub(crate) fn about(self, subject: &'a str) -> Self {
        Self { subject, ..self }
    }
}

impl<'a> From<&'a Delivery> for SubjectQueue<'a> {
    fn from(delivery: &'a Delivery) -> Self {
        Self { subject: &delivery.subject, merchant: &delivery.merchant, endpoint: &delivery.endpoint }
    }
}

/// Selects one [`SubjectQueue`].
const SUBJECT_QUEUE: &str = "WHERE subject = ?1 AND merchant = ?2 AND endpoint = ?3 AND status = 'pending'";

/// A query for a destination's earliest due time after another. Each urgency has its own run in the index.
fn earliest_due(destination: &str, after: &str) -> String {
    format!(
        "SELECT MIN((SELECT due_at FROM deliveries WHERE destination = {destination} AND can_wait = urgency.can_wait
                     AND due_at > {after} ORDER BY due_at LIMIT 1))
         FROM (SELECT 0 AS can_wait UNION ALL SELECT 1) AS urgency"
    )
}

/// Selects the states of a [`SubjectQueue`] after the event `?4` that have a delivery which meets `condition`.
fn newer_states(condition: &str) -> String {
    format!(
        "WHERE subject = ?1 AND merchant = ?2 AND seq > ?4 AND ?3 IN (
         SELECT endpoint FROM deliveries WHERE merchant = events.merchant AND event_seq = events.seq
         AND is_state = 1 AND ({condition})) ORDER BY seq"
    )
}

impl Db<'_> {
    /// Saves only what an attempt or a change of turn can alter.
    pub fn update_delivery(&mut self, delivery: &Delivery) -> Result<()> {
        let Delivery { id, destination, url, due_at, retry_at, leased_until, .. } = delivery;
        let Delivery { status, tries, attempts, verdict, is_superseded, history, .. } = delivery;
        self.execute(
            "UPDATE deliveries SET destination = ?2, url = ?3, due_at = ?4, retry_at = ?5, leased_until = ?6,
             status = ?7, tries = ?8, attempts = ?9, verdict = ?10, is_superseded = ?11, history = ?12 WHERE id = ?1",
            params![
                id,
                destination,
                url,
                due_at,
                retry_at,
                leased_until,
                status,
                tries,
                attempts,
                verdict,
                is_superseded,
                history
            ],
        )
    }

    /// Saves what a change of profile alters.
    pub(crate) fn update_message(&mut self, delivery: &Delivery) -> Result<()> {
        let Delivery { id, profile, event, idempotency_key, body, .. } = delivery;
        let sql = "UPDATE deliveries SET profile = ?2, event = ?3, idempotency_key = ?4, body = ?5 WHERE id = ?1";
        self.execute(sql, params![id, profile, event, idempotency_key, body])
    }

    pub fn delivery(&mut self, merchant: &MerchantId, id: &DeliveryId) -> Result<Delivery> {
        let own = self.deliveries(&[id])?.pop().filter(|delivery| delivery.merchant == *merchant);
        own.ok_or(Error::NotFound("delivery_not_found"))
    }

    pub fn deliveries(&mut self, ids: &[&DeliveryId]) -> Result<Vec<Delivery>> {
        self.select_in("WHERE id IN (…)", &[], ids)
    }

    /// Also keeps other replicas from claiming them until this transaction ends.
    pub fn lock_deliveries(&mut self, ids: &[&DeliveryId]) -> Result<Vec<Delivery>> {
        self.select_in(&format!("WHERE id IN (…) {}", self.locking("FOR UPDATE")), &[], ids)
    }

    pub(crate) fn lock_deliveries_of(&mut self, merchant: &MerchantId, seq: i64) -> Result<Vec<Delivery>> {
        let lock = self.locking("FOR UPDATE");
        self.select(&format!("WHERE merchant = ?1 AND event_seq = ?2 {lock}"), params![merchant, seq])
    }

    /// The latest `limit`, oldest first. Only pending ones are indexed by subject, so it goes through the
    /// subject's last thousand events.
    pub fn deliveries_about(&mut self, merchant: &MerchantId, subject: &str, limit: usize) -> Result<Vec<Delivery>> {
        let clauses = "WHERE merchant = ?2 AND event_seq IN
            (SELECT seq FROM events WHERE subject = ?1 AND merchant = ?2 ORDER BY seq DESC LIMIT 1000)
            ORDER BY event_seq DESC, id DESC LIMIT ?3";
        let mut deliveries = self.select(clauses, params![subject, merchant, limit])?;
        deliveries.reverse();
        Ok(deliveries)
    }

    pub fn list_deliveries(
        &mut self,
        merchant: &MerchantId,
        filter: &DeliveryFilter,
        window: &Window,
    ) -> Result<Page<Delivery>> {
        let statuses = one_or_all(&filter.status, DeliveryStatus::ALL);
        let mut search = Search::default();
        if let Some(endpoint) = &filter.endpoint {
            for status in statuses {
                search = search.or_through(&[("endpoint", endpoint), ("status", status)]);
            }
        } else {
            search = search.by_any("status", statuses);
        }
        self.list(merchant, &search.in_own_rows(), window)
    }

    pub fn count_deliveries(&mut self, merchant: &MerchantId, status: DeliveryStatus, most: usize) -> Result<i64> {
        self.count("deliveries", "WHERE merchant = ?1 AND status = ?2", params![merchant, status], most)
    }

    /// Those in its present profile.
    pub(crate) fn count_pending_for(&mut self, endpoint: &Endpoint, most: u32) -> Result<u32> {
        let Endpoint { merchant, id, profile, .. } = endpoint;
        let clauses =
            "WHERE merchant = ?1 AND endpoint = ?2 AND status = 'pending' AND profile = ?3 ORDER BY created_at";
        Ok(self.count("deliveries", clauses, params![merchant, id, profile], most as usize)? as u32)
    }

    pub fn queue_depth(&mut self, most: usize) -> Result<i64> {
        self.count("deliveries", "WHERE status = 'pending'", &[], most)
    }

    /// Up to `most` destinations after `after` that have work, each with its earliest due time. Stepping from one
    /// destination to the next costs the same however many deliveries each holds.
    pub(crate) fn destinations(&mut self, after: Option<Destination>, most: usize) -> Result<Vec<(Destination, Time)>> {
        let sql = format!(
            "SELECT next.destination, ({}) FROM
             (SELECT destination FROM deliveries WHERE destination > ?1 AND due_at IS NOT NULL
              ORDER BY destination LIMIT 1) AS next",
            earliest_due("next.destination", "-1")
        );
        // Every destination sorts after the empty text, so one statement also finds the first.
        let mut after = after.as_ref().map(Destination::to_string).unwrap_or_default();
        let mut destinations = Vec::new();
        while destinations.len() < most {
            let Some((destination, due)) = self.all::<(Destination, Time)>(&sql, params![after])?.pop() else { break };
            after = destination.to_string();
            destinations.push((destination, due));
        }
        Ok(destinations)
    }

    /// The ids of up to `limit` due deliveries, less any that another replica is claiming. Those that can wait
    /// come last.
    pub fn due_deliveries(
        &mut self,
        destination: &Destination,
        now: Time,
        newest_first: bool,
        limit: usize,
    ) -> Result<Vec<DeliveryId>> {
        let order = if newest_first { "DESC" } else { "" };
        let lock = self.locking("FOR UPDATE SKIP LOCKED");
        let sql = format!(
            "SELECT id FROM deliveries WHERE destination = ?1 AND can_wait = ?2 AND due_at <= ?3
             ORDER BY due_at {order}, id {order} LIMIT ?4 {lock}"
        );
        let mut due = Vec::new();
        for can_wait in [false, true] {
            let room = limit - due.len();
            if room > 0 {
                due.extend(self.column(&sql, params![destination, can_wait, now, room])?);
            }
        }
        Ok(due)
    }

    /// Of each urgency, the `limit` that are due last. Those that wait for a retry are among them, if any does.
    pub(crate) fn due_last(&mut self, destination: &Destination, limit: usize) -> Result<Vec<Delivery>> {
        let clauses = "WHERE destination = ?1 AND can_wait = ?2 AND due_at IS NOT NULL ORDER BY due_at DESC LIMIT ?3";
        let mut due = self.select(clauses, params![destination, false, limit])?;
        due.extend(self.select(clauses, params![destination, true, limit])?);
        Ok(due)
    }

    pub fn next_due(&mut self, destination: &Destination, after: Time) -> Result<Option<Time>> {
        self.scalar(&earliest_due("?1", "?2"), params![destination, after])
    }

    /// Hides the deliveries from other replicas. They are due again when the lease runs out.
    pub fn lease_deliveries(&mut self, ids: &[&DeliveryId], until: Time) -> Result<()> {
        let sql = "UPDATE deliveries SET due_at = ?1, leased_until = ?1 WHERE id IN (…)";
        self.for_keys(sql, params![until], ids, Self::execute)
    }

    /// At least those of the subjects that have a pending delivery. Most have none, and this spares
    /// them the queries on their queues. It stops reading early, so a long queue costs no more than a short one.
    pub fn maybe_waiting(&mut self, subjects: &[&str]) -> Result<HashSet<String>> {
        let sql = "SELECT subject FROM deliveries WHERE status = 'pending' AND subject IN (…)";
        let mut waiting = HashSet::new();
        self.for_keys(sql, &[], subjects, |db, sql, asked| {
            let limit = asked.len();
            let found: Vec<String> = db.column(&format!("{sql} ORDER BY subject LIMIT {limit}"), asked)?;
            if found.len() < limit {
                waiting.extend(found);
            } else {
                // The limit may have hidden some, so all of these count as waiting.
                waiting.extend(asked.iter().cloned().filter_map(String::from_value));
            }
            Ok(())
        })?;
        Ok(waiting)
    }

    /// Locks and gives the queue's pending deliveries. `more` holds the parameters of `condition`, from `?4` on.
    fn pending_in(&mut self, queue: SubjectQueue<'_>, condition: &str, more: &[&dyn ToValue]) -> Result<Vec<Delivery>> {
        let mut params = vec![queue.subject.to_value(), queue.merchant.to_value(), queue.endpoint.to_value()];
        params.extend(more.iter().map(|value| value.to_value()));
        let lock = self.locking("FOR UPDATE");
        self.select(&format!("{SUBJECT_QUEUE} {condition} {lock}"), &params)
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
        let condition = "AND event_seq > ?4 AND retry_at <= ?5 ORDER BY event_seq LIMIT 1";
        Ok(self.pending_in(queue, condition, &[&seq, &now])?.pop())
    }

    /// The pending states before `seq`.
    pub(crate) fn pending_states_before(&mut self, queue: SubjectQueue<'_>, seq: i64) -> Result<Vec<Delivery>> {
        self.pending_in(queue, "AND event_seq < ?4 AND is_state = 1 ORDER BY event_seq", &[&seq])
    }

    /// When the first of the queue's pending deliveries wants an attempt, while none has the turn.
    pub(crate) fn earliest_retry_at(&mut self, queue: SubjectQueue<'_>) -> Result<Option<Time>> {
        let sql =
            format!("SELECT retry_at FROM deliveries {SUBJECT_QUEUE} AND due_at IS NULL ORDER BY retry_at LIMIT 1");
        self.scalar(&sql, params![queue.subject, queue.merchant, queue.endpoint])
    }

    /// Whether a state after `seq` has been delivered, or is on its way.
    pub(crate) fn has_newer_state(&mut self, queue: SubjectQueue<'_>, seq: i64) -> Result<bool> {
        let clauses = newer_states("status NOT IN ('failed', 'dismissed')");
        self.exists("events", &clauses, params![queue.subject, queue.merchant, queue.endpoint, seq])
    }

    /// Whether a state after `seq` has been delivered, or is being sent by hand.
    pub(crate) fn has_sent_newer_state(&mut self, queue: SubjectQueue<'_>, seq: i64, now: Time) -> Result<bool> {
        let clauses = newer_states("status = 'delivered' OR by_hand_until > ?5");
        self.exists("events", &clauses, params![queue.subject, queue.merchant, queue.endpoint, seq, now])
    }

    /// An attempt by hand takes no turn, so nothing else shows that it is in flight. A crash ends it at `until`.
    pub(crate) fn begin_attempt_by_hand(&mut self, id: &DeliveryId, until: Time) -> Result<()> {
        self.execute("UPDATE deliveries SET by_hand_until = ?2 WHERE id = ?1", params![id, until])
    }

    /// One that began later, and so lasts beyond `until`, goes on.
    pub(crate) fn end_attempt_by_hand(&mut self, id: &DeliveryId, until: Time) -> Result<()> {
        self.execute(
            "UPDATE deliveries SET by_hand_until = 0 WHERE id = ?1 AND by_hand_until <= ?2",
            params![id, until],
        )
    }

    /// Every delivery of the same event to the same endpoint, itself included if it is stored. A replay makes several.
    pub(crate) fn copies_of(&mut self, delivery: &Delivery) -> Result<Vec<Delivery>> {
        let mut of_event = self.lock_deliveries_of(&delivery.merchant, delivery.event_seq)?;
        of_event.retain(|other| other.endpoint == delivery.endpoint);
        Ok(of_event)
    }

    /// An endpoint's pending deliveries that have waited longest.
    pub(crate) fn oldest_pending(
        &mut self,
        merchant: &MerchantId,
        endpoint: &EndpointId,
        limit: usize,
    ) -> Result<Vec<Delivery>> {
        let clauses = "WHERE merchant = ?1 AND endpoint = ?2 AND status = 'pending' ORDER BY created_at LIMIT ?3";
        self.select(clauses, params![merchant, endpoint, limit])
    }

    /// How many have failed an attempt, among `most` pending deliveries of all merchants.
    pub(crate) fn count_retrying(&mut self, most: usize) -> Result<i64> {
        let sql = "SELECT COUNT(*) FROM (SELECT attempts FROM deliveries WHERE status = 'pending' LIMIT ?1) AS sample
                   WHERE attempts > 0";
        Ok(self.scalar(sql, params![most])?.unwrap_or(0))
    }

    /// Those of one status in the window, oldest first; the window's cursor is the last one seen.
    pub(crate) fn oldest_deliveries<T: Listed>(
        &mut self,
        merchant: &MerchantId,
        status: DeliveryStatus,
        window: &Window,
    ) -> Result<Page<T>> {
        let after = window.after.clone().unwrap_or_else(|| Cursor::start_of(window.start()));
        let clauses = "WHERE merchant = ?1 AND status = ?6 AND (created_at, id) > (?2, ?3) AND created_at < ?4
                       ORDER BY created_at, id LIMIT ?5";
        let items: Vec<T> =
            self.select(clauses, params![merchant, after.time, after.id, window.end(), window.limit, status])?;

        let is_full = items.len() == window.limit;
        let next = if is_full { items.last().map(T::cursor) } else { None };
        Ok(Page { items, next })
    }
}
