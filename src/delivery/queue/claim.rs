//! Finds the deliveries that are due, and keeps each from being sent twice at once.
//!
//! With one process, the worker's own set of `busy` deliveries is all the exclusion needed, so a claim writes
//! nothing and a crash leaves every attempt due. Replicas that share a database also take a *lease*: the claim
//! moves `due_at` past the end of the attempt, which hides the delivery from the others until then.

use std::{cmp::Reverse, collections::HashSet, sync::Arc, time::Duration};

use super::Queue;
use crate::{
    delivery::paid_orders::{self, Objection},
    domain::{Delivery, DeliveryId, DeliveryStatus, Destination, Endpoint, MerchantId, Time},
    store::{Db, Line, Result},
};

/// A lease outlasts the attempt by this much, which leaves time to record it.
const LEASE_SLACK: Duration = Duration::from_secs(4);
/// How soon to look again at a delivery that another replica is in the middle of claiming.
const LOOK_AGAIN: Duration = Duration::from_millis(200);
/// A probe is the least tried of this many due deliveries.
const PROBE_CHOICES: usize = 8;

#[derive(Default)]
pub struct Claim {
    /// `None` if it has been deleted.
    pub endpoint: Option<Arc<Endpoint>>,
    pub deliveries: Vec<Delivery>,
    /// When to claim again; `None` if the destination holds nothing more, or is paused.
    pub next_due: Option<Time>,
}

/// Due deliveries to a shop's plugin that must not go, or not yet.
type HeldBack = Vec<(DeliveryId, Objection)>;

impl Queue {
    /// How long an attempt may take, with its recording.
    pub(in crate::delivery) fn lease_term(&self) -> Duration {
        self.timeout + LEASE_SLACK
    }

    /// Up to `most` destinations after `after` that hold pending deliveries, each with its earliest due time.
    pub async fn destinations(&self, after: Option<Destination>, most: usize) -> Result<Vec<(Destination, Time)>> {
        self.store.read(move |db| db.destinations(after, most)).await
    }

    /// Takes up to `wanted` due deliveries that are not `busy`. A probe, which asks whether an endpoint that was
    /// down is back, takes only one.
    pub async fn claim(
        &self,
        destination: &Destination,
        wanted: usize,
        is_probe: bool,
        busy: Arc<HashSet<DeliveryId>>,
    ) -> Result<Claim> {
        let needs_lease = self.store.is_shared();
        let request = ClaimRequest {
            destination: destination.clone(),
            wanted,
            is_probe,
            busy,
            lease_term: needs_lease.then_some(self.lease_term()),
        };
        let clock = self.clock.clone();
        let job = move |db: &mut Db| request.run(db, clock.now());
        let (mut claim, held_back) = if needs_lease {
            self.store.write_in(Line::Claims(destination.merchant.clone()), job).await?
        } else {
            self.store.read_inline(job).await?
        };
        if !held_back.is_empty() {
            self.hold_back(destination.merchant.clone(), held_back).await?;
            claim.next_due = Some(self.clock.now());
        }
        Ok(claim)
    }

    async fn hold_back(&self, merchant: MerchantId, held_back: HeldBack) -> Result<()> {
        let clock = self.clock.clone();
        let line = Line::Merchant(merchant.clone());
        let job = move |db: &mut Db| {
            db.lock_merchant(&merchant)?;
            let mut failed = Vec::new();
            for (id, objection) in held_back {
                let Some(mut delivery) = db.lock_deliveries(&[&id])?.pop() else { continue };
                paid_orders::hold_back(db, &mut delivery, objection, clock.now())?;
                if delivery.status == DeliveryStatus::Failed {
                    failed.push(delivery);
                }
            }
            Ok(failed)
        };
        let failed: Result<Vec<Delivery>> = self.store.write_in(line, job).await;
        self.report_failed(&failed?);
        Ok(())
    }
}

struct ClaimRequest {
    destination: Destination,
    wanted: usize,
    is_probe: bool,
    busy: Arc<HashSet<DeliveryId>>,
    /// `None` where no replica shares the database.
    lease_term: Option<Duration>,
}

impl ClaimRequest {
    fn run(&self, db: &mut Db, now: Time) -> Result<(Claim, HeldBack)> {
        let endpoint = db.find_endpoint(&self.destination.merchant, &self.destination.endpoint)?;
        let is_held = |endpoint: &Endpoint| endpoint.holds(&self.destination) || endpoint.is_being_repaired();
        if endpoint.as_ref().is_some_and(is_held) {
            return Ok((Claim::default(), HeldBack::new()));
        }

        let sought = if self.is_probe { PROBE_CHOICES } else { self.wanted };
        let free = self.due_and_free(db, sought, now)?;
        let chosen: Vec<_> = free.iter().take(sought).collect();
        let mut deliveries = Vec::with_capacity(chosen.len());
        let mut held_back = HeldBack::new();
        for delivery in db.deliveries(&chosen)? {
            match paid_orders::objection_to(db, &delivery, now)? {
                None => deliveries.push(delivery),
                Some(objection) => held_back.push((delivery.id, objection)),
            }
        }
        if self.is_probe {
            deliveries.sort_by_key(|delivery| (delivery.attempts, Reverse(delivery.created_at)));
            deliveries.truncate(1);
        }
        if let Some(term) = self.lease_term {
            let ids: Vec<_> = deliveries.iter().map(|delivery| &delivery.id).collect();
            db.lease_deliveries(&ids, now + term)?;
            for delivery in &mut deliveries {
                delivery.leased_until = now + term;
            }
        }

        let more_are_due = free.len() > deliveries.len();
        let next_due = if more_are_due { Some(now) } else { self.next_due(db, now)? };
        Ok((Claim { endpoint: endpoint.map(Arc::new), deliveries, next_due }, held_back))
    }

    /// Due deliveries that are not busy: at least one more than `sought` if there are so many, which shows a backlog.
    fn due_and_free(&self, db: &mut Db, sought: usize, now: Time) -> Result<Vec<DeliveryId>> {
        // Without a lease to hide them, the busy ones are still due, and the query must reach past them.
        let in_the_way = if self.lease_term.is_some() { 0 } else { self.busy.len() };
        let newest_first = self.is_probe;
        let mut due = db.due_deliveries(&self.destination, now, newest_first, sought + in_the_way + 1)?;
        due.retain(|id| !self.busy.contains(id));
        Ok(due)
    }

    /// When to claim again, after a claim that took all it could.
    fn next_due(&self, db: &mut Db, now: Time) -> Result<Option<Time>> {
        if self.lease_term.is_none() {
            return db.next_due(&self.destination, now);
        }
        // Overdue rows count too: this claim skipped them because another replica has locked them.
        let Some(earliest) = db.next_due(&self.destination, Time::EPOCH)? else { return Ok(None) };
        if earliest > now {
            return Ok(Some(earliest));
        }
        // Look again to learn when that replica's lease ends, in case it dies.
        Ok(Some(now + LOOK_AGAIN))
    }
}
