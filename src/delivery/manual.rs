//! Redelivery by hand: one attempt, made at once, while the merchant waits for its result.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    Queue, Sender, order,
    paid_orders::{self, Objection},
    reshape::reshape,
};
use crate::{
    Result,
    domain::{Delivery, DeliveryId, Endpoint, IntentId, MerchantId, Refusal, Rules},
    store::Db,
};

/// These attempts bypass the dispatcher's limits, so they have one of their own.
const MAX_IN_FLIGHT_PER_MERCHANT: usize = 16;

/// Bounds each merchant's attempts in flight.
#[derive(Default)]
pub(crate) struct ManualLimit(Mutex<HashMap<MerchantId, Arc<Semaphore>>>);

impl ManualLimit {
    /// `None` if the merchant is at its limit.
    pub fn try_acquire(&self, merchant: &MerchantId) -> Option<OwnedSemaphorePermit> {
        let mut semaphores = crate::lock(&self.0);
        // Forgets the merchants that have nothing in flight.
        semaphores.retain(|_, semaphore| semaphore.available_permits() < MAX_IN_FLIGHT_PER_MERCHANT);

        let new_semaphore = || Arc::new(Semaphore::new(MAX_IN_FLIGHT_PER_MERCHANT));
        let semaphore = semaphores.entry(merchant.clone()).or_insert_with(new_semaphore);
        semaphore.clone().try_acquire_owned().ok()
    }
}

pub(crate) struct ManualAttempt {
    delivery: Delivery,
    /// `None` if it has been deleted.
    endpoint: Option<Endpoint>,
}

pub(crate) enum ManualResult {
    Delivered,
    Failed,
}

impl ManualAttempt {
    /// If a `payment` is given, the delivery must be about it.
    pub fn load(
        db: &mut Db,
        merchant: &MerchantId,
        id: &DeliveryId,
        payment: Option<&IntentId>,
        rules: &Rules,
    ) -> Result<Self> {
        let payment = match payment {
            Some(payment) => Some(db.intent(merchant, payment)?),
            None => None,
        };
        let mut delivery = db.delivery(merchant, id)?;
        if payment.is_some_and(|payment| payment.id.as_str() != delivery.subject) {
            return Err(Refusal::not_found("delivery_not_found").into());
        }

        let endpoint = db.find_endpoint(&delivery.merchant, &delivery.endpoint)?;
        if endpoint.as_ref().is_some_and(|endpoint| endpoint.holds(&delivery.destination)) {
            return Err(Refusal::conflict("endpoint_paused", "the endpoint is paused; resume it first").into());
        }
        if let Some(endpoint) = &endpoint {
            reshape(db, &mut delivery, endpoint, rules)?;
        }
        Ok(Self { delivery, endpoint })
    }

    /// Refuses to send an older state after a newer one.
    pub fn require_current(&self, db: &mut Db) -> Result<()> {
        if order::is_outdated(db, &self.delivery)? {
            return Err(Refusal::conflict("outdated", "a newer state has been sent to this endpoint since").into());
        }
        Ok(())
    }

    /// Keeps older states from being queued again while it is in flight.
    pub fn begin(&self, db: &mut Db, queue: &Queue) -> Result<()> {
        let now = queue.clock.now();
        if let Some(Objection::Withhold(why)) = paid_orders::objection_to(db, &self.delivery, now)? {
            return Err(Refusal::conflict("withheld", format!("the webhook is not sent, because {why}")).into());
        }
        Ok(db.begin_attempt_by_hand(&self.delivery.id, now + queue.lease_term())?)
    }

    /// Sends the delivery and records the attempt. The permit is held until both are done.
    pub async fn run(self, sender: &Sender, queue: &Queue, _permit: OwnedSemaphorePermit) -> Result<ManualResult> {
        let merchant = self.delivery.merchant.clone();
        let mut outcome = sender.attempt(self.delivery, self.endpoint.as_ref()).await;
        // Whatever lease the delivery has belongs to a worker, and not to this attempt.
        outcome.lease = None;

        let result = if outcome.reply.error.is_none() { ManualResult::Delivered } else { ManualResult::Failed };
        queue.record(&merchant, Arc::new([outcome])).await?;
        Ok(result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_merchant_has_its_own_limit() {
        let limit = ManualLimit::default();
        let busy = MerchantId::unchecked("busy");
        let mut permits = Vec::new();
        for _ in 0..MAX_IN_FLIGHT_PER_MERCHANT {
            permits.push(limit.try_acquire(&busy).unwrap());
        }

        assert!(limit.try_acquire(&busy).is_none());
        assert!(limit.try_acquire(&MerchantId::unchecked("other")).is_some());

        permits.pop();
        assert!(limit.try_acquire(&busy).is_some());
    }
}
