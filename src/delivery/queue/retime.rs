//! Brings forward the stored times that a wall clock which was ahead has left too far off.
//!
//! Each is judged by [its own row](super::longest_wait), so it does not matter which process stored it, or when.
//! The search only reads. A write transaction is opened just for the rows that it finds.

use super::{
    BATCH, Queue,
    longest_wait::{Limits, TOLERANCE, may_be_told_to_wait},
};
use crate::{
    delivery::order,
    domain::{CLOCK_SKEW, Delivery, DeliveryId, DeliveryStatus, Endpoint, MerchantId, Time},
    store::{Cursor, Db, Page, Result, Window, tables::deliveries::Timing},
};

const ROWS_PER_READ: usize = 1000;
/// How many of a subject's latest deliveries are searched for an answer that may have had a `Retry-After`.
const SIBLINGS: usize = 64;

impl Queue {
    /// Gives how many deliveries were brought forward.
    pub async fn retime(&self) -> Result<usize> {
        let mut retimed = 0;
        let mut last_merchant = None;
        let mut after = None;
        loop {
            // Destinations sort by their merchant first.
            let destinations = self.destinations(after, ROWS_PER_READ).await?;
            let Some((last, _)) = destinations.last() else { break };
            after = Some(last.clone());

            for (destination, _) in destinations {
                if last_merchant.as_ref() != Some(&destination.merchant) {
                    retimed += self.retime_deliveries_of(&destination.merchant).await?;
                    last_merchant = Some(destination.merchant);
                }
            }
        }
        self.retime_overlaps().await?;
        Ok(retimed)
    }

    async fn retime_deliveries_of(&self, merchant: &MerchantId) -> Result<usize> {
        let mut retimed = 0;
        let mut after = None;
        loop {
            let queue = self.clone();
            let owner = merchant.clone();
            let page = self.store.read(move |db| find_mistimed(db, &owner, after, &queue.limits())).await?;

            for ids in page.items.chunks(BATCH) {
                let queue = self.clone();
                let owner = merchant.clone();
                let ids = ids.to_vec();
                retimed += self.store.write(move |db| bring_forward(db, &owner, &ids, &queue)).await?;
            }
            if page.next.is_none() {
                return Ok(retimed);
            }
            after = page.next;
        }
    }

    async fn retime_overlaps(&self) -> Result<()> {
        loop {
            let now = self.clock.now();
            let endpoints = self.store.read(move |db| find_mistimed_overlaps(db, now)).await?;
            let is_last_batch = endpoints.len() < BATCH;
            for endpoint in endpoints {
                let clock = self.clock.clone();
                self.store.write(move |db| restart_overlap(db, &endpoint, clock.now())).await?;
            }
            if is_last_batch {
                return Ok(());
            }
        }
    }

    fn limits(&self) -> Limits<'_> {
        Limits { now: self.clock.now(), retries: &self.retries, lease_term: self.lease_term() }
    }
}

fn find_mistimed(
    db: &mut Db,
    merchant: &MerchantId,
    after: Option<Cursor>,
    limits: &Limits,
) -> Result<Page<DeliveryId>> {
    let window = Window { after, ..Window::first(ROWS_PER_READ) };
    let page = db.oldest_deliveries::<Timing>(merchant, DeliveryStatus::Pending, &window)?;
    let suspects: Vec<_> =
        page.items.iter().filter(|timing| limits.corrected(timing).is_some()).map(|timing| &timing.id).collect();

    let mut mistimed = Vec::new();
    for delivery in db.deliveries(&suspects)? {
        if correction(db, &delivery, limits)?.is_some() {
            mistimed.push(delivery.id);
        }
    }
    Ok(Page { items: mistimed, next: page.next })
}

/// Judges each delivery again, under its lock, and gives how many were changed.
fn bring_forward(db: &mut Db, merchant: &MerchantId, ids: &[DeliveryId], queue: &Queue) -> Result<usize> {
    db.lock_merchant(merchant)?;
    let ids: Vec<_> = ids.iter().collect();
    let deliveries = db.lock_deliveries(&ids)?;
    let limits = queue.limits();

    let mut changed = 0;
    let mut followers = Vec::new();
    for mut delivery in deliveries {
        let Some(timing) = correction(db, &delivery, &limits)? else { continue };
        changed += 1;
        delivery.retry_at = timing.retry_at;
        if let Some(due_at) = timing.due_at {
            order::give_turn(db, &mut delivery, due_at)?;
        } else {
            db.update_delivery(&delivery)?;
            followers.push(delivery);
        }
    }

    // A follower is tried right behind the holder of the turn, so that one must be due by then.
    for follower in &followers {
        if let Some(mut holder) = db.turn_holder(follower.into())?
            && holder.due_at > Some(follower.retry_at)
            && holder.leased_until <= limits.now
        {
            order::give_turn(db, &mut holder, follower.retry_at)?;
        }
    }
    Ok(changed)
}

/// `None` if the delivery's times may be right.
fn correction(db: &mut Db, delivery: &Delivery, limits: &Limits) -> Result<Option<Timing>> {
    if delivery.status != DeliveryStatus::Pending {
        return Ok(None);
    }
    let Some(corrected) = limits.corrected(&delivery.into()) else { return Ok(None) };

    let is_leased = delivery.leased_until > limits.now;
    if !is_leased && may_be_cooling_down(db, delivery, limits.now)? {
        return Ok(None);
    }
    Ok(Some(corrected))
}

/// A `Retry-After` delays the delivery that got it, and whichever of its subject queue has the turn next.
fn may_be_cooling_down(db: &mut Db, delivery: &Delivery, now: Time) -> Result<bool> {
    let until = delivery.retry_at.max(delivery.due_at.unwrap_or(now));
    if may_be_told_to_wait(delivery, until, now) {
        return Ok(true);
    }
    let has_turn = delivery.due_at.is_some();
    let last_touched = delivery.history.last().map_or(delivery.created_at, |attempt| attempt.at);
    let was_on_a_wrong_clock = last_touched > now + TOLERANCE;
    if !has_turn || was_on_a_wrong_clock {
        return Ok(false);
    }

    let mut siblings = db.deliveries_about(&delivery.merchant, &delivery.subject, SIBLINGS)?;
    siblings.retain(|sibling| sibling.endpoint == delivery.endpoint);
    let last_attempted = siblings.iter().max_by_key(|sibling| sibling.history.last().map(|attempt| attempt.at));
    Ok(last_attempted.is_some_and(|sibling| may_be_told_to_wait(sibling, until, now)))
}

fn find_mistimed_overlaps(db: &mut Db, now: Time) -> Result<Vec<Endpoint>> {
    // If the chain is ahead of this clock too, it is this clock that is wrong. To follow it would cut overlaps short,
    // and a receiver might then get a signature that it cannot check yet.
    let clock_is_behind = db.checkpoints()?.iter().any(|checkpoint| checkpoint.through_at > Some(now + CLOCK_SKEW));
    if clock_is_behind {
        return Ok(Vec::new());
    }
    db.rotated_endpoints_changed_after(now + TOLERANCE, BATCH)
}

/// Leaves as much of the overlap as was left at the endpoint's last change.
fn restart_overlap(db: &mut Db, found: &Endpoint, now: Time) -> Result<()> {
    db.lock_merchant(&found.merchant)?;
    let Some(endpoint) = db.find_endpoint(&found.merchant, &found.id)? else { return Ok(()) };
    if endpoint.updated_at <= now {
        return Ok(());
    }
    let overlap_until = now + endpoint.overlap_until.since(endpoint.updated_at);
    db.save(&Endpoint { overlap_until, updated_at: now, ..endpoint })
}
