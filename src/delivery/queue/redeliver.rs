//! The one way back into the queue, for a redelivery in bulk, a repaired endpoint and a replay alike.

use super::{Queue, Selection};
use crate::{
    delivery::{
        order,
        outbox::Quotas,
        reshape::{reshape, restore},
    },
    domain::{
        Delivery, DeliveryStatus, Endpoint, Rules, Time,
        webhooks::{event::EventType, quota::HOUR},
    },
    store::{Db, Page, Result},
};

const SUMMED_UP: &str = "it was summed up with other messages";

#[derive(Debug, Default, serde::Serialize, utoipa::ToSchema)]
pub struct Redelivered {
    /// With those that a person gets in a summary.
    pub queued: u64,
    /// Left failed: a newer state of the subject is delivered or on its way, or the endpoint is gone.
    pub skipped: u64,
    /// Those of `skipped` whose endpoint is gone. A replay sends their events to another.
    pub without_endpoint: u64,
    /// Pending deliveries that waited for a retry, and get an extra attempt now.
    pub retried: u64,
}

/// What came of sending one delivery again.
#[derive(PartialEq, Eq)]
pub(super) enum Resent {
    Queued,
    Retried,
    /// It has failed, and stays so.
    Skipped,
    WithoutEndpoint,
    /// It is pending, and no sooner than it was.
    Unchanged,
}

impl Redelivered {
    fn count(&mut self, resent: Resent) {
        match resent {
            Resent::Queued => self.queued += 1,
            Resent::Retried => self.retried += 1,
            Resent::Skipped => self.skipped += 1,
            Resent::WithoutEndpoint => {
                self.skipped += 1;
                self.without_endpoint += 1;
            }
            Resent::Unchanged => {}
        }
    }
}

impl Queue {
    /// A failed delivery gets a fresh schedule, and one that waits for a retry gets an extra attempt at once.
    /// It works oldest first, in small transactions.
    pub async fn redeliver(&self, mut selection: Selection) -> Result<Redelivered> {
        let mut counts = Redelivered::default();
        loop {
            let batch = selection.clone();
            let now = self.clock.now();
            let rules = self.rules.clone();
            let page = self.store.write(move |db| redeliver_batch(db, &batch, &rules, now)).await?;
            for resent in page.items {
                counts.count(resent);
            }
            if page.next.is_none() {
                return Ok(counts);
            }
            selection.window.after = page.next;
        }
    }
}

fn redeliver_batch(db: &mut Db, selection: &Selection, rules: &Rules, now: Time) -> Result<Page<Resent>> {
    let Selection { merchant, status, .. } = selection;
    db.lock_merchant(merchant)?;
    let endpoints = db.endpoints(merchant)?;
    let page = db.oldest_deliveries::<Delivery>(merchant, *status, &selection.batch())?;

    let mut items = Vec::new();
    let mut requeuer = Requeuer::new(rules, now);
    for delivery in page.items.into_iter().filter(|delivery| selection.has(delivery)) {
        let resent = match endpoints.iter().find(|endpoint| endpoint.id == delivery.endpoint) {
            Some(endpoint) if selection.is_repair && !is_for_repair(db, &delivery, endpoint)? => Resent::Unchanged,
            Some(endpoint) if delivery.status == DeliveryStatus::Pending => {
                requeuer.retry_now(db, &delivery, endpoint)?
            }
            Some(endpoint) => requeuer.send_again(db, delivery, endpoint)?,
            None if delivery.status == DeliveryStatus::Pending => Resent::Unchanged,
            None => Resent::WithoutEndpoint,
        };
        items.push(resent);
    }
    requeuer.finish(db)?;
    Ok(Page { items, next: page.next })
}

/// Another replica may have finished the repair, and the endpoint may no longer want the event.
fn is_for_repair(db: &mut Db, delivery: &Delivery, endpoint: &Endpoint) -> Result<bool> {
    if !endpoint.is_being_repaired() {
        return Ok(false);
    }
    if delivery.status == DeliveryStatus::Pending || endpoint.wants(&delivery.event) {
        return Ok(true);
    }
    // Its profile may call the event by another name than the filter does.
    let event = db.event_numbered(&delivery.merchant, delivery.event_seq)?;
    let Some(event) = event else { return Ok(false) };
    let was_made_for_it = matches!(event.name.parse(), Ok(EventType::Ping | EventType::Summary));
    Ok(was_made_for_it || endpoint.wants(&event.name))
}

/// One transaction's way back into the queue. It must be finished.
pub(super) struct Requeuer<'a> {
    rules: &'a Rules,
    now: Time,
    quotas: Quotas,
}

impl<'a> Requeuer<'a> {
    pub fn new(rules: &'a Rules, now: Time) -> Self {
        Self { rules, now, quotas: Quotas::default() }
    }

    pub fn finish(self, db: &mut Db) -> Result<()> {
        self.quotas.save(db)
    }

    fn send_again(&mut self, db: &mut Db, delivery: Delivery, endpoint: &Endpoint) -> Result<Resent> {
        if endpoint.url_for(&delivery).is_none() {
            return Ok(Resent::WithoutEndpoint);
        }
        if order::is_overtaken(db, &delivery, self.now)? {
            return Ok(Resent::Skipped);
        }
        // Only a repair puts it ahead of a newer state that is pending.
        if !endpoint.is_being_repaired() && order::is_outdated(db, &delivery)? {
            return Ok(Resent::Skipped);
        }
        self.queue_afresh(db, delivery, endpoint)
    }

    /// Saves the delivery with a fresh schedule, unless its event is already on its way to its endpoint. One that has
    /// failed goes in place of a new copy, so that it no longer counts as failed and cannot go out a second time.
    pub fn queue_afresh(&mut self, db: &mut Db, delivery: Delivery, endpoint: &Endpoint) -> Result<Resent> {
        let copies = db.copies_of(&delivery)?;
        if copies.iter().any(|copy| copy.status == DeliveryStatus::Pending) {
            return Ok(Resent::Skipped);
        }
        let mut delivery = copies.into_iter().find(|copy| copy.status == DeliveryStatus::Failed).unwrap_or(delivery);
        let has_failed = delivery.status == DeliveryStatus::Failed;
        let was_counted_lately =
            has_failed && delivery.profile.is_for_people() && self.now.since(delivery.created_at) < HOUR;
        if !was_counted_lately && !self.is_within_quota(db, &delivery, endpoint)? {
            if has_failed {
                order::end_unsent(db, &mut delivery, DeliveryStatus::Dismissed, SUMMED_UP.into(), self.now)?;
            }
            return Ok(Resent::Queued);
        }

        reshape(db, &mut delivery, endpoint, self.rules)?;
        if let Some(url) = endpoint.url_for(&delivery).map(|url| endpoint.shown(url)) {
            delivery.move_to(&url);
        }
        delivery.revive_as(DeliveryStatus::Pending);
        delivery.tries = 0;
        delivery.destination.redrive = false;
        delivery.leased_until = Delivery::NOT_LEASED;

        order::join(db, &mut delivery, endpoint, self.now)?;
        db.save(&delivery)?;
        Ok(Resent::Queued)
    }

    /// The attempt is outside the retry budget. Under a pause it is made as soon as that ends.
    fn retry_now(&mut self, db: &mut Db, delivery: &Delivery, endpoint: &Endpoint) -> Result<Resent> {
        // Another replica may have claimed it since the page was read.
        let Some(mut delivery) = db.lock_deliveries(&[&delivery.id])?.pop() else { return Ok(Resent::Unchanged) };
        let is_uncounted = delivery.status == DeliveryStatus::Pending && !delivery.profile.is_for_people();
        if is_uncounted && !self.is_within_quota(db, &delivery, endpoint)? {
            order::end_unsent(db, &mut delivery, DeliveryStatus::Dismissed, SUMMED_UP.into(), self.now)?;
            return Ok(Resent::Queued);
        }

        reshape(db, &mut delivery, endpoint, self.rules)?;
        let lacks_turn = delivery.status == DeliveryStatus::Pending && delivery.due_at.is_none();
        if lacks_turn && endpoint.is_being_repaired() {
            // A later one may have been let past it, because of failures that the repair has made void.
            order::join(db, &mut delivery, endpoint, self.now)?;
            db.update_delivery(&delivery)?;
        }
        if !order::awaits_retry(&delivery, self.now) {
            return Ok(Resent::Unchanged);
        }
        order::give_turn(db, &mut delivery, self.now)?;
        Ok(if endpoint.holds(&delivery.destination) { Resent::Unchanged } else { Resent::Retried })
    }

    /// If not, its event is now in the endpoint's next summary.
    fn is_within_quota(&mut self, db: &mut Db, delivery: &Delivery, endpoint: &Endpoint) -> Result<bool> {
        if endpoint.profile.is_for_people()
            && let Some(stored) = db.event_numbered(&delivery.merchant, delivery.event_seq)?
            && let Some(event) = restore(db, stored, self.rules)?
        {
            return self.quotas.admit(db, &event, endpoint, self.rules, self.now);
        }
        Ok(true)
    }
}
