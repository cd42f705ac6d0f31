//! Queues failed deliveries again, in bulk, each with a fresh retry schedule.

use super::{BATCH, NOT_LEASED, Queue};
use crate::{
    delivery::order,
    domain::{Delivery, DeliveryStatus, Endpoint, EndpointId, MerchantId, Time},
    store::{Cursor, Db, Result, Window},
};

#[derive(Debug, Default, serde::Serialize, utoipa::ToSchema)]
pub struct Redelivered {
    pub queued: u64,
    /// Left failed: a newer state of the subject is delivered or on its way, or the endpoint is gone.
    pub skipped: u64,
}

impl Queue {
    /// Gives the failed deliveries in `window` a fresh schedule, oldest first.
    pub async fn redeliver(
        &self,
        merchant: &MerchantId,
        only: Option<EndpointId>,
        mut window: Window,
    ) -> Result<Redelivered> {
        let mut total = Redelivered::default();
        window.limit = BATCH;
        loop {
            let merchant = merchant.clone();
            let only = only.clone();
            let page = window.clone();
            let now = self.clock.now();
            let batch = self.store.write(move |db| requeue_batch(db, &merchant, only.as_ref(), &page, now)).await?;

            total.queued += batch.counts.queued;
            total.skipped += batch.counts.skipped;
            if batch.next.is_none() {
                return Ok(total);
            }
            window.after = batch.next;
        }
    }
}

struct RequeuedBatch {
    counts: Redelivered,
    /// Where the next batch starts; `None` after the last.
    next: Option<Cursor>,
}

fn requeue_batch(
    db: &mut Db,
    merchant: &MerchantId,
    only: Option<&EndpointId>,
    window: &Window,
    now: Time,
) -> Result<RequeuedBatch> {
    db.lock_merchant(merchant)?;
    let endpoints = db.endpoints(merchant)?;
    let page = db.failed_deliveries(merchant, window)?;

    let mut counts = Redelivered::default();
    for delivery in page.items {
        if only.is_some_and(|only| *only != delivery.endpoint) {
            continue;
        }
        let is_stale = order::is_state(&delivery) && db.has_newer_state((&delivery).into(), delivery.event_seq)?;
        if is_stale {
            counts.skipped += 1;
            continue;
        }
        let Some(url) = current_url(&delivery, &endpoints) else {
            counts.skipped += 1;
            continue;
        };
        requeue(db, delivery, url, now)?;
        counts.queued += 1;
    }
    Ok(RequeuedBatch { counts, next: page.next })
}

/// `None` if the delivery's endpoint has been deleted, or has no URL.
fn current_url(delivery: &Delivery, endpoints: &[Endpoint]) -> Option<String> {
    let endpoint = endpoints.iter().find(|endpoint| endpoint.id == delivery.endpoint)?;
    delivery.target(endpoint).map(str::to_owned)
}

fn requeue(db: &mut Db, mut delivery: Delivery, url: String, now: Time) -> Result<()> {
    delivery.status = DeliveryStatus::Pending;
    delivery.verdict = None;
    delivery.url = url;
    delivery.tries = 0;
    delivery.lane.redrive = false;
    delivery.leased_until = NOT_LEASED;

    order::join(db, &mut delivery, now)?;
    db.update_delivery(&delivery)
}
