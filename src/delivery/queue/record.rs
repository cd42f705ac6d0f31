//! Saves what attempts did to their deliveries, and passes the turn on in their subject queues.

use std::{collections::HashMap, sync::Arc, time::Duration};

use super::{
    Outcome, Queue,
    attempt::{self, NextStep},
};
use crate::{
    delivery::{Retries, order},
    domain::{Delivery, DeliveryStatus, Endpoint, MerchantId, Time, TxContext},
    store::{Db, Line, Result},
};

impl Queue {
    /// Records attempts in one commit. Each is of a different delivery of `merchant`.
    pub async fn record(&self, merchant: &MerchantId, outcomes: Arc<[Outcome]>) -> Result<()> {
        let line = Line::Merchant(merchant.clone());
        let merchant = merchant.clone();
        let retries = self.retries.clone();
        let mut context = self.clock.context();
        let lease_term = self.lease_term();
        let job = move |db: &mut Db| {
            db.lock_merchant(&merchant)?;
            for by_hand in outcomes.iter().filter(|outcome| outcome.lease.is_none()) {
                db.end_attempt_by_hand(&by_hand.delivery, by_hand.started + lease_term)?;
            }
            let attempted = save_attempts(db, &merchant, &outcomes, &retries, &mut context)?;
            advance_subject_queues(db, attempted, context.now)
        };

        let failed = self.store.write_in(line, job).await?;
        self.report_failed(&failed);
        Ok(())
    }
}

/// A delivery, as it was saved after its attempt.
struct Attempted {
    delivery: Delivery,
    next_step: NextStep,
    /// This attempt is what made it fail for good.
    has_just_failed: bool,
}

fn save_attempts(
    db: &mut Db,
    merchant: &MerchantId,
    outcomes: &[Outcome],
    retries: &Retries,
    context: &mut TxContext,
) -> Result<Vec<Attempted>> {
    let ids: Vec<_> = outcomes.iter().map(|outcome| &outcome.delivery).collect();
    let outcome_of: HashMap<_, _> = outcomes.iter().map(|outcome| (&outcome.delivery, outcome)).collect();
    let has_failures = outcomes.iter().any(|outcome| outcome.reply.error.is_some());
    let endpoints = if has_failures { db.endpoints(merchant)? } else { Vec::new() };

    let mut attempted = Vec::with_capacity(outcomes.len());
    for mut delivery in db.lock_deliveries(&ids)? {
        let Some(outcome) = outcome_of.get(&delivery.id) else { continue };
        let was_pending = delivery.status == DeliveryStatus::Pending;

        let endpoint = endpoints.iter().find(|endpoint| endpoint.id == delivery.endpoint);
        let revision = endpoint.map_or(outcome.revision, |endpoint| endpoint.revision);
        let next_step = attempt::apply(&mut delivery, outcome, revision, retries, context);
        if next_step == NextStep::PauseEndpointAndPassTurn {
            pause_endpoint(db, &delivery, context.now)?;
        }
        db.update_delivery(&delivery)?;

        let has_just_failed = was_pending && delivery.status == DeliveryStatus::Failed;
        attempted.push(Attempted { delivery, next_step, has_just_failed });
    }
    Ok(attempted)
}

fn pause_endpoint(db: &mut Db, delivery: &Delivery, now: Time) -> Result<()> {
    let Some(endpoint) = db.find_endpoint(&delivery.merchant, &delivery.endpoint)? else { return Ok(()) };
    if endpoint.paused {
        return Ok(());
    }
    tracing::warn!(
        merchant = %endpoint.merchant,
        endpoint = %endpoint.id,
        "pausing an endpoint that answered 410 Gone"
    );
    db.save(&Endpoint { paused: true, paused_at: now, is_gone: true, updated_at: now, ..endpoint })
}

/// Gives the deliveries that have failed for good, by their own attempt or by being superseded.
fn advance_subject_queues(db: &mut Db, attempted: Vec<Attempted>, now: Time) -> Result<Vec<Delivery>> {
    // Most subjects have nothing pending by now, and one query spares them all the rest.
    let subjects: Vec<_> = attempted.iter().map(|attempted| attempted.delivery.subject.as_str()).collect();
    let waiting = db.maybe_waiting(&subjects)?;

    let mut failed = Vec::new();
    for Attempted { delivery, next_step, has_just_failed } in attempted {
        if waiting.contains(&delivery.subject) {
            let superseded = advance_subject_queue(db, &delivery, next_step, now)?;
            failed.extend(superseded);
        }
        if has_just_failed {
            failed.push(delivery);
        }
    }
    Ok(failed)
}

/// Gives the earlier deliveries that `delivery` has superseded.
fn advance_subject_queue(db: &mut Db, delivery: &Delivery, next_step: NextStep, now: Time) -> Result<Vec<Delivery>> {
    let superseded = order::supersede(db, delivery)?;

    match next_step {
        NextStep::PassTurn { cooldown } => order::pass_turn(db, delivery, now, cooldown)?,
        NextStep::StartOver => order::start_over(db, delivery, now)?,
        NextStep::PauseEndpointAndPassTurn => order::pass_turn(db, delivery, now, Duration::ZERO)?,
        NextStep::Nothing => {
            // A success out of turn may have superseded the very delivery that had the turn.
            let turn_is_lost = !superseded.is_empty() && db.turn_holder(delivery.into())?.is_none();
            if turn_is_lost {
                order::pass_turn(db, delivery, now, Duration::ZERO)?;
            }
        }
    }
    Ok(superseded)
}
