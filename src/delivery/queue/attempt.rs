use super::*;

/// Changes the delivery as its attempt demands. If it has given up the turn, gives how long the
/// endpoint has asked to be left alone.
pub(super) fn apply(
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
