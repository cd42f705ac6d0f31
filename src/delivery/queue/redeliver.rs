//! What a merchant does to many deliveries at once: queue the failed ones again, retry the waiting ones now, or
//! set the failed ones aside.

use super::{BATCH, Queue};
use crate::{
    delivery::order,
    domain::{Delivery, DeliveryStatus, Endpoint, EndpointId, MerchantId, Time},
    store::{Db, Result, Window},
};

#[derive(Debug, Default, serde::Serialize, utoipa::ToSchema)]
pub struct Redelivered {
    pub queued: u64,
    /// Left failed: a newer state of the subject is delivered or on its way, or the endpoint is gone.
    pub skipped: u64,
    /// Those of `skipped` whose endpoint is gone. A replay sends their events to another.
    pub without_endpoint: u64,
    /// Pending deliveries that waited for a retry, and get an extra attempt now.
    pub retried: u64,
}

/// Which of a merchant's deliveries a change is for.
#[derive(Clone)]
pub(crate) struct Selection {
    pub merchant: MerchantId,
    pub endpoint: Option<EndpointId>,
    /// Of their creation.
    pub window: Window,
}

/// What a change to one delivery goes by.
struct Setting {
    endpoints: Vec<Endpoint>,
    now: Time,
}

impl Queue {
    /// Gives the failed deliveries in `window` a fresh schedule, oldest first.
    pub async fn redeliver(
        &self,
        merchant: &MerchantId,
        only: Option<EndpointId>,
        window: Window,
    ) -> Result<Redelivered> {
        let selection = Selection { merchant: merchant.clone(), endpoint: only, window };
        self.change_each(selection, DeliveryStatus::Failed, requeue).await
    }

    /// Says how many it has brought forward. The attempt is outside the retry budget.
    pub(crate) async fn retry_now(&self, selection: Selection) -> Result<u64> {
        self.change_each(selection, DeliveryStatus::Pending, bring_forward).await
    }

    /// Says how many it has set aside.
    pub(crate) async fn dismiss(&self, selection: Selection) -> Result<u64> {
        self.change_each(selection, DeliveryStatus::Failed, set_aside).await
    }

    /// Works oldest first, in small transactions. `change` keeps its count in the `Tally`.
    async fn change_each<Tally: Default + Send + 'static>(
        &self,
        mut selection: Selection,
        status: DeliveryStatus,
        change: fn(&mut Db, Delivery, &Setting, &mut Tally) -> Result<()>,
    ) -> Result<Tally> {
        let mut tally = Tally::default();
        selection.window.limit = BATCH;
        loop {
            let Selection { merchant, endpoint, window } = selection.clone();
            let now = self.clock.now();
            let batch = move |db: &mut Db| {
                db.lock_merchant(&merchant)?;
                let setting = Setting { endpoints: db.endpoints(&merchant)?, now };
                let page = db.oldest_deliveries(&merchant, status, &window)?;
                for delivery in page.items {
                    if endpoint.as_ref().is_none_or(|only| *only == delivery.endpoint) {
                        change(db, delivery, &setting, &mut tally)?;
                    }
                }
                Ok((tally, page.next))
            };

            (tally, selection.window.after) = self.store.write(batch).await?;
            if selection.window.after.is_none() {
                return Ok(tally);
            }
        }
    }
}

impl Setting {
    fn endpoint_of(&self, delivery: &Delivery) -> Option<&Endpoint> {
        self.endpoints.iter().find(|endpoint| endpoint.id == delivery.endpoint)
    }
}

fn requeue(db: &mut Db, mut delivery: Delivery, setting: &Setting, counts: &mut Redelivered) -> Result<()> {
    let target = setting.endpoint_of(&delivery).and_then(|endpoint| endpoint.url_for(&delivery));
    let Some(url) = target.map(str::to_owned) else {
        counts.skipped += 1;
        counts.without_endpoint += 1;
        return Ok(());
    };
    if order::is_outdated(db, &delivery)? || db.is_pending((&delivery).into(), delivery.event_seq)? {
        counts.skipped += 1;
        return Ok(());
    }

    delivery.revive_as(DeliveryStatus::Pending);
    delivery.move_to(&url);
    delivery.tries = 0;
    delivery.destination.redrive = false;
    delivery.leased_until = Delivery::NOT_LEASED;

    order::join(db, &mut delivery, setting.now)?;
    counts.queued += 1;
    db.update_delivery(&delivery)
}

fn bring_forward(db: &mut Db, delivery: Delivery, setting: &Setting, count: &mut u64) -> Result<()> {
    let is_held = setting.endpoint_of(&delivery).is_none_or(|endpoint| endpoint.holds(&delivery.destination));
    // Another replica may have claimed it since the page was read.
    let Some(mut delivery) = db.lock_deliveries(&[&delivery.id])?.pop() else { return Ok(()) };
    if is_held || !order::awaits_retry(&delivery, setting.now) {
        return Ok(());
    }
    *count += 1;
    order::give_turn(db, &mut delivery, setting.now)
}

fn set_aside(db: &mut Db, delivery: Delivery, _: &Setting, count: &mut u64) -> Result<()> {
    *count += 1;
    db.update_delivery(&Delivery { status: DeliveryStatus::Dismissed, ..delivery })
}
