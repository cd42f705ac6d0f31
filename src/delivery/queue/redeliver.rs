//! The one way back into the queue, for a redelivery in bulk, a corrected URL and a replay alike.

use super::{Queue, Selection};
use crate::{
    delivery::order,
    domain::{Delivery, DeliveryStatus, Endpoint, Time},
    store::{Db, Page, Result},
};

#[derive(Debug, Default, serde::Serialize, utoipa::ToSchema)]
pub struct Redelivered {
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
            let page = self.store.write(move |db| redeliver_batch(db, &batch, now)).await?;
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

fn redeliver_batch(db: &mut Db, selection: &Selection, now: Time) -> Result<Page<Resent>> {
    let Selection { merchant, status, .. } = selection;
    db.lock_merchant(merchant)?;
    let endpoints = db.endpoints(merchant)?;
    let page = db.oldest_deliveries::<Delivery>(merchant, *status, &selection.batch())?;

    let mut items = Vec::new();
    for delivery in page.items {
        if selection.endpoint.as_ref().is_some_and(|only| *only != delivery.endpoint) {
            continue;
        }
        let endpoint = endpoints.iter().find(|endpoint| endpoint.id == delivery.endpoint);
        items.push(send_again(db, delivery, endpoint, now)?);
    }
    Ok(Page { items, next: page.next })
}

fn send_again(db: &mut Db, mut delivery: Delivery, endpoint: Option<&Endpoint>, now: Time) -> Result<Resent> {
    if delivery.status == DeliveryStatus::Pending {
        return retry_now(db, &delivery, endpoint, now);
    }
    let Some(url) = endpoint.and_then(|endpoint| endpoint.url_for(&delivery)).map(str::to_owned) else {
        return Ok(Resent::WithoutEndpoint);
    };
    if order::is_outdated(db, &delivery)? {
        return Ok(Resent::Skipped);
    }
    delivery.move_to(&url);
    queue_afresh(db, delivery, now)
}

/// Saves the delivery with a fresh schedule, unless its event is already on its way to its endpoint.
pub(super) fn queue_afresh(db: &mut Db, mut delivery: Delivery, now: Time) -> Result<Resent> {
    if db.is_on_its_way(&delivery)? {
        return Ok(Resent::Skipped);
    }
    delivery.revive_as(DeliveryStatus::Pending);
    delivery.tries = 0;
    delivery.destination.redrive = false;
    delivery.leased_until = Delivery::NOT_LEASED;

    order::join(db, &mut delivery, now)?;
    db.save(&delivery)?;
    Ok(Resent::Queued)
}

/// The attempt is outside the retry budget.
fn retry_now(db: &mut Db, delivery: &Delivery, endpoint: Option<&Endpoint>, now: Time) -> Result<Resent> {
    let is_held = endpoint.is_none_or(|endpoint| endpoint.holds(&delivery.destination));
    // Another replica may have claimed it since the page was read.
    let Some(mut delivery) = db.lock_deliveries(&[&delivery.id])?.pop() else { return Ok(Resent::Unchanged) };
    if is_held || !order::awaits_retry(&delivery, now) {
        return Ok(Resent::Unchanged);
    }
    order::give_turn(db, &mut delivery, now)?;
    Ok(Resent::Retried)
}
