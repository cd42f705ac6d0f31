//! The queue's transactions: claim what is due, record what happened, queue again what failed.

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
    /// Up to `most` destinations after `after` that hold pending work, each with its earliest due time.
    #[cfg_attr(feature = "internals", visibility::make(pub))]
    pub(crate) async fn destinations(
        &self,
        mut after: Option<Destination>,
        most: usize,
    ) -> Result<Vec<(Destination, Time)>> {
        self.store
            .read(move |db| {
                let mut destinations = Vec::new();
                while let Some((destination, due)) =
                    db.destination_after(after.as_ref())?.filter(|_| destinations.len() < most)
                {
                    after = Some(destination.clone());
                    destinations.push((destination, due));
                }
                Ok(destinations)
            })
            .await
    }

    /// Takes up to `wanted` due deliveries that are not `busy`, or one as a probe.
    ///
    /// With one process, `busy` is all the exclusion needed, so a claim writes nothing and a crash
    /// leaves every attempt due. Replicas also take a lease.
    pub async fn claim(
        &self,
        destination: &Destination,
        wanted: usize,
        is_probe: bool,
        busy: Arc<HashSet<DeliveryId>>,
    ) -> Result<Claim> {
        let (destination, clock) = (destination.clone(), self.clock.clone());
        let lease_term = self.store.is_shared().then_some(self.timeout + LEASE_SLACK);
        let job = move |db: &mut Db| {
            let now = clock.now();
            let endpoint = db.find_endpoint(&destination.merchant, &destination.endpoint)?.map(Arc::new);
            if endpoint.as_ref().is_some_and(|endpoint| endpoint.holds(&destination)) {
                return Ok(Claim::default());
            }
            let sought = if is_probe { PROBE_CHOICES } else { wanted };
            let in_the_way = if lease_term.is_some() { 0 } else { busy.len() };
            let due = db.due_deliveries(&destination, now, is_probe, sought + in_the_way + 1)?;
            let free: Vec<_> = due.iter().filter(|id| !busy.contains(*id)).collect();
            let mut deliveries = db.deliveries(&free[..sought.min(free.len())])?;
            if is_probe {
                deliveries.sort_by_key(|delivery| (delivery.attempts, std::cmp::Reverse(delivery.created_at)));
                deliveries.truncate(1);
            }
            if let Some(term) = lease_term {
                db.lease_deliveries(&deliveries.iter().map(|delivery| &delivery.id).collect::<Vec<_>>(), now + term)?;
                deliveries.iter_mut().for_each(|delivery| delivery.leased_until = now + term);
            }
            let next_due = match lease_term {
                _ if free.len() > deliveries.len() => Some(now),
                None => db.next_due(&destination, now)?,
                // What is due and was skipped is being claimed elsewhere, and its lease is worth seeing.
                Some(_) => {
                    db.next_due(&destination, Time::EPOCH)?.map(|due| if due > now { due } else { now + LOOK_AGAIN })
                }
            };
            Ok(Claim { endpoint, deliveries, next_due })
        };
        if lease_term.is_some() { self.store.write(job).await } else { self.store.read_inline(job).await }
    }

    /// Records attempts, each of a different delivery of `merchant`, and moves their chains on.
    pub async fn record(&self, merchant: &MerchantId, outcomes: Arc<[Outcome]>) -> Result<()> {
        let (merchant, retries, mut context) = (merchant.clone(), self.retries.clone(), self.clock.context());
        let failed = self.store.write(move |db| record(db, &merchant, &outcomes, &retries, &mut context)).await?;
        self.report(&failed);
        Ok(())
    }

    fn report(&self, failed: &[Delivery]) {
        self.metrics.deliveries_failed.inc_by(failed.len() as u64);
        for delivery in failed {
            let (key, url, error) = (&delivery.idempotency_key, guard::loggable(&delivery.url), delivery.last_error());
            tracing::error!(key, url, error, merchant = %delivery.merchant, delivery = %delivery.id, "[webhook] delivery failed");
        }
    }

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
            let (merchant, only, batch, now) = (merchant.clone(), only.clone(), window.clone(), self.clock.now());
            let (counts, next) = self.store.write(move |db| requeue(db, &merchant, only.as_ref(), &batch, now)).await?;
            total = Redelivered { queued: total.queued + counts.queued, skipped: total.skipped + counts.skipped };
            window.after = next;
            if window.after.is_none() {
                return Ok(total);
            }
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

/// Gives the deliveries that have failed for good.
fn record(
    db: &mut Db,
    merchant: &MerchantId,
    outcomes: &[Outcome],
    retries: &Retries,
    context: &mut TxContext,
) -> Result<Vec<Delivery>> {
    db.lock_merchant(merchant)?;
    let by_id: HashMap<_, _> = outcomes.iter().map(|outcome| (&outcome.delivery, outcome)).collect();
    let mut attempted = Vec::with_capacity(outcomes.len());
    for mut delivery in db.lock_deliveries(&outcomes.iter().map(|outcome| &outcome.delivery).collect::<Vec<_>>())? {
        let Some(outcome) = by_id.get(&delivery.id) else { continue };
        let before = delivery.status;
        let rest = apply(db, &mut delivery, outcome, retries, context)?;
        db.update_delivery(&delivery)?;
        attempted.push((delivery, before, rest));
    }

    let subjects: Vec<_> = attempted.iter().map(|(delivery, ..)| delivery.subject.as_str()).collect();
    let waiting = db.maybe_waiting(&subjects)?;
    let mut failed = Vec::new();
    for (delivery, before, rest) in attempted {
        if waiting.contains(&delivery.subject) {
            let overtaken = if delivery.status == DeliveryStatus::Delivered {
                order::supersede(db, &delivery)?
            } else {
                Vec::new()
            };
            if rest.is_some() || (!overtaken.is_empty() && db.turn_holder((&delivery).into())?.is_none()) {
                order::pass_turn(db, &delivery, context.now, rest.unwrap_or_default())?;
            }
            failed.extend(overtaken);
        }
        if (before, delivery.status) == (DeliveryStatus::Pending, DeliveryStatus::Failed) {
            failed.push(delivery);
        }
    }
    Ok(failed)
}

/// Changes the delivery as its attempt demands. If it has given up the turn, gives how long the
/// endpoint has asked to be left alone.
fn apply(
    db: &mut Db,
    delivery: &mut Delivery,
    outcome: &Outcome,
    retries: &Retries,
    context: &mut TxContext,
) -> Result<Option<Duration>> {
    let Outcome { reply, started, took, .. } = outcome;
    let duration_ms = took.as_millis() as u64;
    delivery.note(Attempt { at: *started, status_code: reply.status, duration_ms, error: reply.error.clone() });
    delivery.url.clone_from(&outcome.url);
    if reply.error.is_none() {
        (delivery.status, delivery.verdict) = (DeliveryStatus::Delivered, None);
        return Ok(delivery.due_at.take().map(|_| Duration::ZERO));
    }
    // An attempt by hand, or by a replica whose lease has passed to another, is only history.
    if delivery.due_at.is_none() || outcome.lease != Some(delivery.leased_until) {
        return Ok(None);
    }
    (delivery.due_at, delivery.leased_until) = (None, Time::EPOCH);
    let profile = profile::named(&delivery.profile)?;
    let at_least = match reply.status.map(|status| profile.react(status, reply.retry_after)) {
        Some(Reaction::Retry { at_least }) => at_least,
        Some(Reaction::PauseEndpoint) if !delivery.has_own_url() => {
            delivery.retry_at = context.now;
            return pause(db, delivery, context.now).map(|()| Some(Duration::ZERO));
        }
        // One intent's URL being gone says nothing of the endpoint's other deliveries.
        Some(Reaction::GiveUp | Reaction::PauseEndpoint) => {
            delivery.status = DeliveryStatus::Failed;
            return Ok(Some(Duration::ZERO));
        }
        None => Duration::ZERO,
    };
    if *started < delivery.retry_at {
        delivery.retry_at = delivery.retry_at.max(context.now + at_least);
        return Ok(Some(at_least));
    }
    delivery.tries += 1;
    delivery.lane.redrive = profile.is_redrive(delivery.tries, retries);
    match retries.delay(profile, delivery.tries) {
        Some(delay) => {
            let jitter = Duration::from_millis(context.below(delay.as_millis() as u64 / 10));
            delivery.retry_at = context.now + (delay + jitter).max(at_least);
        }
        None => delivery.status = DeliveryStatus::Failed,
    }
    Ok(Some(at_least))
}

fn pause(db: &mut Db, delivery: &Delivery, now: Time) -> Result<()> {
    let Some(endpoint) = db.find_endpoint(&delivery.merchant, &delivery.endpoint)?.filter(|endpoint| !endpoint.paused)
    else {
        return Ok(());
    };
    tracing::warn!(merchant = %endpoint.merchant, endpoint = %endpoint.id, "pausing an endpoint that answered 410 Gone");
    db.save_endpoint(&Endpoint { paused: true, is_gone: true, updated_at: now, ..endpoint })
}

fn requeue(
    db: &mut Db,
    merchant: &MerchantId,
    only: Option<&EndpointId>,
    window: &Window,
    now: Time,
) -> Result<(Redelivered, Option<crate::store::Cursor>)> {
    db.lock_merchant(merchant)?;
    let (endpoints, page, mut counts) =
        (db.endpoints(merchant)?, db.failed_deliveries(merchant, window)?, Redelivered::default());
    for mut delivery in page.items.into_iter().filter(|delivery| only.is_none_or(|only| *only == delivery.endpoint)) {
        let url = endpoints
            .iter()
            .find(|endpoint| endpoint.id == delivery.endpoint)
            .and_then(|endpoint| delivery.target(endpoint));
        let is_stale = delivery.is_state && db.has_newer_state((&delivery).into(), delivery.event_seq)?;
        let Some(url) = url.filter(|_| !is_stale).map(str::to_owned) else {
            counts.skipped += 1;
            continue;
        };
        (delivery.status, delivery.verdict, delivery.url) = (DeliveryStatus::Pending, None, url);
        (delivery.tries, delivery.lane.redrive, delivery.leased_until) = (0, false, Time::EPOCH);
        order::join(db, &mut delivery, true, now)?;
        db.update_delivery(&delivery)?;
        counts.queued += 1;
    }
    Ok((counts, page.next))
}
