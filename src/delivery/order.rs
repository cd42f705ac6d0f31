//! Order within a chain: the pending deliveries of one subject to one endpoint.
//!
//! Exactly one of them has the turn, and only that one has a `due_at`, so the dispatcher needs
//! to know nothing of order. The turn rests with the earliest. It passes down the chain only
//! right after a failure, and only to deliveries that have run out of patience.

use std::time::Duration;

use crate::{
    domain::{Delivery, DeliveryStatus, Time},
    store::{Db, Result, Signal},
};

/// How long a delivery waits for an earlier one before it is tried right behind it.
const PATIENCE: Duration = Duration::from_mins(10);

/// Places a new or requeued delivery, which the caller then saves. If others are pending and
/// waiting to retry, the earliest gets an extra attempt at once.
pub(super) fn join(db: &mut Db, delivery: &mut Delivery, may_have_others: bool, now: Time) -> Result<()> {
    let holder = if may_have_others { db.turn_holder((&*delivery).into())? } else { None };
    let Some(mut holder) = holder else {
        (delivery.retry_at, delivery.due_at) = (now, Some(now));
        db.signal(Signal::Lane(delivery.lane.clone()));
        return Ok(());
    };
    follow(delivery, now);
    let is_idle = holder.due_at > Some(now) && holder.leased_until <= now;
    if delivery.event_seq < holder.event_seq {
        // A requeued delivery waits for a later one only while that is being attempted.
        delivery.retry_at = now;
        if is_idle {
            (holder.due_at, delivery.due_at) = (None, Some(now));
            db.signal(Signal::Lane(delivery.lane.clone()));
            db.update_delivery(&holder)?;
        }
    } else if is_idle {
        give_turn(db, &mut holder, now)?;
    }
    Ok(())
}

pub(super) fn follow(delivery: &mut Delivery, now: Time) {
    (delivery.retry_at, delivery.due_at) = (now + PATIENCE, None);
}

/// Fails the earlier states that `delivered` has overtaken, and gives them.
pub(super) fn supersede(db: &mut Db, delivered: &Delivery) -> Result<Vec<Delivery>> {
    let mut overtaken =
        if delivered.is_state { db.pending_states_before(delivered.into(), delivered.event_seq)? } else { Vec::new() };
    for earlier in &mut overtaken {
        fail(earlier, format!("superseded by {}", delivered.event));
        db.update_delivery(earlier)?;
    }
    Ok(overtaken)
}

pub(super) fn fail(delivery: &mut Delivery, verdict: String) {
    (delivery.status, delivery.due_at, delivery.verdict) = (DeliveryStatus::Failed, None, Some(verdict));
}

/// Finds the next holder of the turn, which `last` has given up and been saved without. `rest`
/// is how long the endpoint has asked to be left alone.
pub(super) fn pass_turn(db: &mut Db, last: &Delivery, now: Time, rest: Duration) -> Result<()> {
    let Some(mut head) = db.earliest_pending(last.into())? else { return Ok(()) };
    let now = now + rest;
    if head.event_seq > last.event_seq || head.attempts == 0 {
        head.retry_at = now;
        return give_turn(db, &mut head, now);
    }
    match db.ready_follower(last.into(), last.event_seq, now)?.filter(|_| rest.is_zero()) {
        Some(mut follower) => give_turn(db, &mut follower, now),
        None => {
            let earliest = db.earliest_retry_at(last.into())?.unwrap_or(head.retry_at);
            give_turn(db, &mut head, earliest.max(now))
        }
    }
}

fn give_turn(db: &mut Db, delivery: &mut Delivery, at: Time) -> Result<()> {
    delivery.due_at = Some(at);
    db.signal(Signal::Lane(delivery.lane.clone()));
    db.update_delivery(delivery)
}
