//! Sends stored events to one endpoint, such as one that was added after they were raised.

use std::sync::Arc;

use super::{
    BATCH, Queue,
    redeliver::{Requeuer, Resent},
};
use crate::{
    Result,
    delivery::{outbox, reshape::restore},
    domain::{
        Delivery, DeliveryStatus, Endpoint, EndpointId, MerchantId, Refusal, Rules, Time, TxContext,
        webhooks::event::EventType,
    },
    store::{self, Db, Line, StoredEvent},
};

#[derive(Default, serde::Serialize, utoipa::ToSchema)]
pub(crate) struct Replayed {
    /// Pings, summaries, events that the endpoint does not take, and those already on their way to it are left out.
    queued: u64,
}

/// How far a replay has come.
struct Progress {
    merchant: MerchantId,
    endpoint: EndpointId,
    rules: Arc<Rules>,
    since: Time,
    after: i64,
    /// Later events reach the endpoint anyway.
    last: i64,
    replayed: Replayed,
}

impl Queue {
    pub(crate) async fn replay(&self, merchant: MerchantId, endpoint: EndpointId, since: Time) -> Result<Replayed> {
        let rules = self.rules.clone();
        let start = move |db: &mut Db| -> Result<_> {
            let last = db.merchant(&merchant)?.event_count;
            let after = db.last_event_before(&merchant, since)?;
            Ok(Progress { merchant, endpoint, rules, since, after, last, replayed: Replayed::default() })
        };
        let mut progress = self.store.try_read(start).await?;
        while progress.after < progress.last {
            let mut context = self.clock.context();
            progress = self.store.write_in(Line::Other, move |db| progress.next_batch(db, &mut context)).await?;
        }
        Ok(progress.replayed)
    }
}

impl Progress {
    fn next_batch(mut self, db: &mut Db, context: &mut TxContext) -> Result<Self> {
        db.lock_merchant(&self.merchant)?;
        let endpoint = db.endpoint(&self.merchant, &self.endpoint)?;
        if endpoint.url.is_none() {
            return Err(Refusal::conflict("no_webhook_url", "the endpoint has no URL").into());
        }

        let mut events = db.events_after(&self.merchant, self.after, BATCH)?;
        self.after = events.last().map_or(self.last, |event| event.seq);
        events.retain(|event| event.seq <= self.last && event.created_at >= self.since);
        let mut requeuer = Requeuer::new(&self.rules, context.now);
        // The events that a summary stands for are replayed themselves.
        for stored in events.into_iter().filter(|stored| stored.name != EventType::Summary.as_str()) {
            let seq = stored.seq;
            let Some(delivery) = delivery_of(db, stored, &endpoint, &self.rules, context)? else { continue };
            if requeuer.queue_afresh(db, delivery, &endpoint)? == Resent::Queued {
                self.replayed.queued += 1;
                dismiss_those_without_endpoint(db, &self.merchant, seq)?;
            }
        }
        requeuer.finish(db)?;
        Ok(self)
    }
}

/// Where an endpoint has been deleted, the replay of an event takes the place of its failed delivery.
fn dismiss_those_without_endpoint(db: &mut Db, merchant: &MerchantId, event_seq: i64) -> store::Result<()> {
    for mut delivery in db.lock_deliveries_of(merchant, event_seq)? {
        if delivery.status == DeliveryStatus::Failed && db.find_endpoint(merchant, &delivery.endpoint)?.is_none() {
            delivery.status = DeliveryStatus::Dismissed;
            db.update_delivery(&delivery)?;
        }
    }
    Ok(())
}

/// For an endpoint that has just begun to take alerts, and would otherwise hear only of their end.
/// The platform's is sent those of one batch of merchants.
pub(crate) fn send_open_alerts(
    db: &mut Db,
    to: &Endpoint,
    rules: &Rules,
    context: &mut TxContext,
) -> store::Result<()> {
    let mut requeuer = Requeuer::new(rules, context.now);
    for alert in db.open_alerts(&to.merchant, "", BATCH)? {
        let Some(raised) = db.events_about(&to.merchant, alert.fields().alert_id.as_str(), 0, 1)?.pop() else {
            continue;
        };
        if let Some(delivery) = delivery_of(db, raised, to, rules, context)?
            && db.copies_of(&delivery)?.is_empty()
        {
            requeuer.queue_afresh(db, delivery, to)?;
        }
    }
    requeuer.finish(db)
}

/// `None` if the endpoint does not want the event.
fn delivery_of(
    db: &mut Db,
    stored: StoredEvent,
    to: &Endpoint,
    rules: &Rules,
    context: &mut TxContext,
) -> store::Result<Option<Delivery>> {
    let seq = stored.seq;
    let Some(event) = restore(db, stored, rules)? else { return Ok(None) };
    outbox::delivery(db, &event, seq, to, rules, context)
}
