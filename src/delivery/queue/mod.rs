//! The delivery queue, which is the `deliveries` table and the transactions that change it.
//!
//! A row is one event on its way to one endpoint. Rows are grouped in two ways:
//!
//! - A [`SubjectQueue`] keeps *order*. It is the pending deliveries about one subject (an intent, say) to one
//!   endpoint. Exactly one of them has *the turn*, which means that its `due_at` is set. The others have no
//!   `due_at`, so no claim finds them. [`order`] moves the turn.
//! - A [`Destination`] limits *load*. It is all the deliveries that go to one place, and so succeed or fail
//!   together: an endpoint's URL, or one origin of the URLs that intents bring. A profile's slow retries
//!   (`redrive`) may form a destination of their own. Each has one worker, and `Delivery::destination` names it.
//!
//! In a delivery's life:
//!
//! 1. [`outbox`](super::outbox) inserts it as pending, and it gets the turn or waits for it.
//! 2. Once its `due_at` has come, its destination's worker takes it ([`claim`]) and sends it, unless it would
//!    undo a shop's paid order ([`paid_orders`](super::paid_orders)).
//! 3. [`attempt`] decides what the reply means: delivered, to be retried, or failed for good.
//! 4. [`record`] saves that and passes the turn on, perhaps to the same delivery for its retry.
//! 5. If it has failed, the merchant may have it queued again ([`redeliver`]), as a change to its endpoint does
//!    ([`repair`]).
//!
//! Stored times are the wall clock's, which may be set back. [`retime`] then brings forward what is left too far off.
//!
//! [`SubjectQueue`]: crate::store::tables::deliveries::SubjectQueue
//! [`Destination`]: crate::domain::Destination

mod attempt;
mod claim;
mod longest_wait;
mod record;
mod redeliver;
mod repair;
mod replay;
mod retime;
mod summaries;

use std::{collections::HashSet, sync::Arc, time::Duration};

pub(crate) use self::replay::{Replayed, send_open_alerts};
pub use self::{
    attempt::{Outcome, Reply},
    claim::Claim,
    redeliver::Redelivered,
};
use super::{Retries, order};
use crate::{
    clock::Clock,
    domain::{Delivery, DeliveryId, DeliveryStatus, EndpointId, MerchantId, Rules, url_without_secrets},
    metrics::Metrics,
    store::{Db, DeliveryFilter, Page, Result, Store, Window},
};

/// How many deliveries one transaction of a bulk change handles.
const BATCH: usize = 200;

#[derive(Clone)]
pub struct Queue {
    pub store: Store,
    pub clock: Clock,
    pub rules: Arc<Rules>,
    pub retries: Arc<Retries>,
    /// Of one attempt.
    pub timeout: Duration,
    pub metrics: Arc<Metrics>,
}

/// Which of a merchant's deliveries a change is for.
#[derive(Clone)]
pub struct Selection {
    pub merchant: MerchantId,
    pub status: DeliveryStatus,
    pub endpoint: Option<EndpointId>,
    /// Of their creation.
    pub window: Window,
    /// Only these, as a search has found them.
    pub ids: Option<Arc<HashSet<DeliveryId>>>,
    /// Only those that the change to their endpoint may mend.
    pub is_repair: bool,
}

impl Selection {
    pub fn all(merchant: &MerchantId, status: DeliveryStatus) -> Self {
        Self {
            merchant: merchant.clone(),
            status,
            endpoint: None,
            window: Window::default(),
            ids: None,
            is_repair: false,
        }
    }

    pub(crate) fn pending_for(merchant: &MerchantId, endpoint: &EndpointId) -> Self {
        Self { endpoint: Some(endpoint.clone()), ..Self::all(merchant, DeliveryStatus::Pending) }
    }

    fn batch(&self) -> Window {
        Window { limit: BATCH, ..self.window.clone() }
    }

    fn has(&self, delivery: &Delivery) -> bool {
        let is_to_endpoint = self.endpoint.as_ref().is_none_or(|only| *only == delivery.endpoint);
        is_to_endpoint && self.ids.as_ref().is_none_or(|ids| ids.contains(&delivery.id))
    }

    /// Newest first.
    fn next_batch(&self, db: &mut Db) -> Result<Page<Delivery>> {
        let filter = DeliveryFilter { status: Some(self.status), endpoint: self.endpoint.clone() };
        let mut page = db.list_deliveries(&self.merchant, &filter, &self.batch())?;
        page.items.retain(|delivery| self.has(delivery));
        Ok(page)
    }
}

impl Queue {
    /// Fails what was still pending for an endpoint that has been deleted.
    pub(crate) async fn abandon(&self, pending: Selection) -> Result<u64> {
        self.end_each(pending, |delivery| order::fail(delivery, "the endpoint was deleted".into())).await
    }

    pub(crate) async fn dismiss(&self, failed: Selection) -> Result<u64> {
        self.end_each(failed, |delivery| delivery.status = DeliveryStatus::Dismissed).await
    }

    pub(crate) async fn count(&self, mut selection: Selection) -> Result<u64> {
        let mut count = 0;
        loop {
            let batch = selection.clone();
            let page = self.store.read(move |db| batch.next_batch(db)).await?;
            count += page.items.len() as u64;
            if page.next.is_none() {
                return Ok(count);
            }
            selection.window.after = page.next;
        }
    }

    /// Says how many `end` has changed.
    async fn end_each(&self, mut selection: Selection, end: fn(&mut Delivery)) -> Result<u64> {
        let mut count = 0;
        loop {
            let batch = selection.clone();
            let mut page = self.store.write(move |db| end_batch(db, &batch, end)).await?;
            count += page.items.len() as u64;
            page.items.retain(|delivery| delivery.status == DeliveryStatus::Failed);
            self.report_failed(&page.items);
            if page.next.is_none() {
                return Ok(count);
            }
            selection.window.after = page.next;
        }
    }

    /// Counts and logs deliveries that have failed for good, once that is committed.
    fn report_failed(&self, failed: &[Delivery]) {
        self.metrics.deliveries_failed.inc_by(failed.len() as u64);
        for delivery in failed {
            tracing::error!(
                key = &delivery.idempotency_key,
                url = url_without_secrets(&delivery.url),
                error = delivery.last_error(),
                merchant = %delivery.merchant,
                delivery = %delivery.id,
                "[webhook] delivery failed"
            );
        }
    }
}

fn end_batch(db: &mut Db, selection: &Selection, end: fn(&mut Delivery)) -> Result<Page<Delivery>> {
    db.lock_merchant(&selection.merchant)?;
    // Newest first, so whatever remains of a subject queue still has its turn.
    let mut page = selection.next_batch(db)?;
    for delivery in &mut page.items {
        end(delivery);
        db.update_delivery(delivery)?;
    }
    Ok(page)
}
