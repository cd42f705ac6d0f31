//! Keeps order within a `SubjectQueue`: the pending deliveries about one subject to one endpoint.
//!
//! Exactly one of them has *the turn*. Only that one has a `due_at`, so claims and workers need to know nothing of
//! order. The turn belongs to the earliest, the *head*, with one exception that keeps a delivery which always fails
//! from holding back the rest: right after the head has failed, each *follower* that has waited out its
//! [`PATIENCE`] gets an attempt. A follower that gets through *supersedes* the earlier states, which then fail, so
//! that the queue never sends an old state after a newer one. Only a redelivery by hand can.
//!
//! Deposits keep a stricter order. A follower is tried only right behind one that has been failing for an hour, so
//! it passes only if the endpoint takes it just after refusing the other.

use std::time::Duration;

use crate::{
    domain::{Delivery, DeliveryStatus, Endpoint, Time},
    store::{Db, Result, Signal},
};

/// How long a delivery waits for an earlier one before it is tried right behind it.
pub(super) const PATIENCE: Duration = Duration::from_mins(10);
/// How long a deposit that keeps failing holds up the next one.
const DEPOSIT_PATIENCE: Duration = Duration::from_hours(1);

/// Places a new or requeued delivery, which the caller then saves. If an earlier one is waiting to retry, that one
/// gets an extra attempt at once.
pub(super) fn join(db: &mut Db, delivery: &mut Delivery, endpoint: &Endpoint, now: Time) -> Result<()> {
    let Some(mut holder) = db.turn_holder((&*delivery).into())? else {
        lead(db, delivery, now);
        return Ok(());
    };
    let holder_awaits_retry = awaits_retry(&holder, now);
    let is_paused = endpoint.holds(&holder.destination);
    let is_held = (is_paused || endpoint.is_being_repaired()) && holder.leased_until <= now;
    // A hold stops no attempt that has begun, and an old state must never arrive after a newer one.
    let fell_due_in_pause = is_paused && holder.due_at >= Some(endpoint.paused_at);
    let can_pass_holder = holder_awaits_retry || (is_held && (fell_due_in_pause || !delivery.is_state));

    let is_behind_holder = delivery.event_seq >= holder.event_seq;
    if is_behind_holder {
        follow(delivery, now);
        if holder_awaits_retry {
            give_turn(db, &mut holder, now)?;
        }
    } else if can_pass_holder {
        // A requeued delivery takes the turn back from a later one...
        lead(db, delivery, now);
        holder.due_at = None;
        db.update_delivery(&holder)?;
    } else {
        // ...or waits, but only while that one is being attempted.
        delivery.retry_at = now;
        delivery.due_at = None;
    }
    Ok(())
}

/// One that is already due may be in flight, with no lease to show it.
pub(super) fn awaits_retry(delivery: &Delivery, now: Time) -> bool {
    delivery.due_at > Some(now) && delivery.leased_until <= now
}

/// Whether a later state of its subject has been delivered to its endpoint, or is on its way.
pub(crate) fn is_outdated(db: &mut Db, delivery: &Delivery) -> Result<bool> {
    Ok(delivery.is_state && db.has_newer_state(delivery.into(), delivery.event_seq)?)
}

/// Whether a later state of its subject has been delivered to its endpoint, or is being sent by hand.
pub(super) fn is_overtaken(db: &mut Db, delivery: &Delivery, now: Time) -> Result<bool> {
    Ok(delivery.is_state && db.has_sent_newer_state(delivery.into(), delivery.event_seq, now)?)
}

/// Places a delivery that has nothing ahead of it: it has the turn, and is due at once. The caller saves it.
pub(super) fn lead(db: &mut Db, delivery: &mut Delivery, now: Time) {
    delivery.retry_at = now;
    delivery.due_at = Some(now);
    db.signal(Signal::Due(delivery.destination.clone()));
}

/// Places a delivery behind an earlier one. The caller saves it.
pub(super) fn follow(delivery: &mut Delivery, now: Time) {
    delivery.retry_at = now + PATIENCE;
    delivery.due_at = None;
}

/// If `delivery` is a state that has been delivered, fails the earlier states that are still pending, and gives them.
pub(super) fn supersede(db: &mut Db, delivery: &Delivery) -> Result<Vec<Delivery>> {
    if delivery.status != DeliveryStatus::Delivered || !delivery.is_state {
        return Ok(Vec::new());
    }
    let mut superseded = db.pending_states_before(delivery.into(), delivery.event_seq)?;
    for earlier in &mut superseded {
        fail(earlier, format!("superseded by {}", delivery.event));
        earlier.is_superseded = true;
        db.update_delivery(earlier)?;
    }
    Ok(superseded)
}

/// Fails a delivery for a reason other than an attempt of its own.
pub(super) fn fail(delivery: &mut Delivery, verdict: String) {
    delivery.status = DeliveryStatus::Failed;
    delivery.due_at = None;
    delivery.verdict = Some(verdict);
}

/// Fails or dismisses a delivery that is not to be sent, and passes the turn on if it has that.
pub(super) fn end_unsent(
    db: &mut Db,
    delivery: &mut Delivery,
    status: DeliveryStatus,
    verdict: String,
    now: Time,
) -> Result<()> {
    let had_turn = delivery.due_at.is_some();
    fail(delivery, verdict);
    delivery.status = status;
    db.update_delivery(delivery)?;
    if had_turn {
        pass_turn(db, delivery, now, Duration::ZERO)?;
    }
    Ok(())
}

/// Finds the next holder of the turn, which `last` has given up and been saved without. `cooldown` is how long the
/// endpoint has asked to be left alone.
pub(super) fn pass_turn(db: &mut Db, last: &Delivery, now: Time, cooldown: Duration) -> Result<()> {
    let Some(mut head) = db.earliest_pending(last.into())? else { return Ok(()) };
    let soonest = now + cooldown;

    let last_was_the_head = head.event_seq > last.event_seq;
    // It waited behind one that has since been superseded, or has been given up.
    let head_is_untried = head.attempts == 0;
    if last_was_the_head || head_is_untried {
        head.retry_at = soonest;
        return give_turn(db, &mut head, soonest);
    }

    if head.is_deposit() {
        return pass_turn_among_deposits(db, last, head, now, soonest);
    }

    // The head has failed and will be retried. Meanwhile the next follower that is out of patience may try.
    let next_round = db.earliest_retry_at(last.into())?.unwrap_or(head.retry_at);
    if cooldown.is_zero()
        && next_round <= soonest
        && let Some(mut follower) = db.ready_follower(last.into(), last.event_seq, soonest)?
    {
        return give_turn(db, &mut follower, soonest);
    }

    // The next round starts with the head, as soon as any of them wants an attempt.
    give_turn(db, &mut head, next_round.max(soonest))
}

/// Gives the turn, which `last` has given up and been saved without, to the head at once.
pub(super) fn start_over(db: &mut Db, last: &Delivery, now: Time) -> Result<()> {
    let Some(mut head) = db.earliest_pending(last.into())? else { return Ok(()) };
    give_turn(db, &mut head, now)
}

/// `head` has failed and will be retried. `last` is the head itself, or one that was tried behind it.
fn pass_turn_among_deposits(db: &mut Db, last: &Delivery, mut head: Delivery, now: Time, soonest: Time) -> Result<()> {
    let mut next_round = head.retry_at;
    let follower = db.ready_follower(last.into(), last.event_seq, Time::NEVER)?;
    if last.status == DeliveryStatus::Pending {
        next_round = next_round.min(last.retry_at);
        let holds_up_until = last.first_attempt_at() + DEPOSIT_PATIENCE;
        match follower {
            Some(mut follower) if holds_up_until <= now && soonest == now => return give_turn(db, &mut follower, now),
            Some(_) => next_round = next_round.min(holds_up_until),
            None => {}
        }
    } else if follower.is_some() {
        // The endpoint may just have come back, so the head gets its chance before any more pass it.
        next_round = now;
    }
    give_turn(db, &mut head, next_round.max(soonest))
}

pub(super) fn give_turn(db: &mut Db, delivery: &mut Delivery, at: Time) -> Result<()> {
    delivery.due_at = Some(at);
    db.signal(Signal::Due(delivery.destination.clone()));
    db.update_delivery(delivery)
}
