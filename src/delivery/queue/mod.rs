//! The queue's transactions: claim what is due, record what happened, queue again what failed.

mod attempt;
mod claim;
mod record;
mod redeliver;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use super::{
    Retries, guard, order,
    profile::{self, Reaction},
};
use crate::{
    clock::Clock,
    domain::{
        Attempt, Delivery, DeliveryId, DeliveryStatus, Destination, Endpoint, EndpointId, MerchantId, Time, TxContext,
    },
    metrics::Metrics,
    store::{Db, DeliveryFilter, Result, Store, Window},
};

/// How many deliveries one transaction of a bulk change handles.
const BATCH: usize = 200;
/// A lease outlasts the attempt by this much, which leaves time to record it.
const LEASE_SLACK: Duration = Duration::from_secs(4);
const LOOK_AGAIN: Duration = Duration::from_millis(200);
/// A probe is the least tried of this many due deliveries.
const PROBE_CHOICES: usize = 8;

#[derive(Clone)]
pub struct Queue {
    pub store: Store,
    pub clock: Clock,
    pub retries: Arc<Retries>,
    /// Of one attempt.
    pub timeout: Duration,
    pub metrics: Arc<Metrics>,
}

#[derive(Default)]
pub struct Claim {
    /// `None` if it has been deleted.
    pub endpoint: Option<Arc<Endpoint>>,
    pub deliveries: Vec<Delivery>,
    /// When to claim again; `None` if the destination holds nothing more, or is paused.
    pub next_due: Option<Time>,
}

/// What came of one request.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    /// `None` for 2xx.
    pub error: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub delivery: DeliveryId,
    /// The lease of the claim; `None` for an attempt that a merchant asked for by hand.
    pub lease: Option<Time>,
    pub url: String,
    pub started: Time,
    pub took: Duration,
    pub reply: Reply,
}

#[derive(Debug, Default, serde::Serialize, utoipa::ToSchema)]
pub struct Redelivered {
    pub queued: u64,
    /// Left failed: a newer state of the subject is delivered or on its way, or the endpoint is gone.
    pub skipped: u64,
}

impl Queue {
    fn report(&self, failed: &[Delivery]) {
        self.metrics.deliveries_failed.inc_by(failed.len() as u64);
        for delivery in failed {
            let (key, url, error) = (&delivery.idempotency_key, guard::loggable(&delivery.url), delivery.last_error());
            tracing::error!(key, url, error, merchant = %delivery.merchant, delivery = %delivery.id, "[webhook] delivery failed");
        }
    }

    /// Fails what was still pending for an endpoint that has been deleted.
    pub async fn abandon(&self, merchant: &MerchantId, endpoint: &EndpointId) -> Result<()> {
        loop {
            let merchant = merchant.clone();
            let filter = DeliveryFilter { status: Some(DeliveryStatus::Pending), endpoint: Some(endpoint.clone()) };
            let job = move |db: &mut Db| {
                db.lock_merchant(&merchant)?;
                // Newest first, so whatever remains of a chain still has its turn.
                let mut page = db.list_deliveries(&merchant, &filter, &Window::first(BATCH))?;
                for delivery in &mut page.items {
                    order::fail(delivery, "the endpoint was deleted".into());
                    db.update_delivery(delivery)?;
                }
                Ok(page)
            };
            let page = self.store.write(job).await?;
            self.report(&page.items);
            if page.next.is_none() {
                return Ok(());
            }
        }
    }
}
