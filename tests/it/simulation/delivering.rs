//! Drives the queue in place of the dispatcher, and answers for the merchants' endpoints.

use std::{sync::Arc, time::Duration};

use fastrand::Rng;
use lumenhook::{
    delivery::{Claim, Outcome, Reply},
    domain::{MerchantId, Time},
};

use super::stage::{Finding, Stage, tolerate};
use crate::support::auditor::Accepted;

const MAX_ROUNDS: usize = 5000;

impl Stage {
    /// Lets time pass until no delivery is pending.
    pub async fn drain_queue(&mut self) -> Finding {
        let mut rng = self.chaos.take().unwrap_or_else(|| Rng::with_seed(0));
        for _ in 0..=MAX_ROUNDS {
            let Some(due) = self.deliver(&mut rng).await? else {
                return Ok(());
            };
            let clock = &self.bookkeeper.clock;
            clock.advance(due.since(clock.now()) * 2);
        }
        Err("liveness: the queue never drains".into())
    }

    /// Attempts what is due. Gives the earliest time that anything was due, or `None` if the queue was empty.
    pub async fn deliver(&mut self, rng: &mut Rng) -> Finding<Option<Time>> {
        let now = self.bookkeeper.clock.now();
        let destinations = tolerate(self.queue.destinations(None, 100).await)?.unwrap_or_default();
        for (destination, due) in &destinations {
            if *due > now {
                continue;
            }
            if let Some(claim) = tolerate(self.queue.claim(destination, 64, false, Arc::default()).await)? {
                self.attempt(claim, &destination.merchant, now, rng).await?;
            }
        }
        Ok(destinations.iter().map(|(_, due)| *due).min())
    }

    async fn attempt(&mut self, mut claim: Claim, merchant: &MerchantId, now: Time, rng: &mut Rng) -> Finding {
        // Requests that are in flight together arrive in any order.
        rng.shuffle(&mut claim.deliveries);

        let mut outcomes = Vec::new();
        let mut accepted = Vec::new();
        for delivery in claim.deliveries {
            let is_refused = rng.u8(0..10) < self.refusals;
            let reply = if is_refused {
                Reply { status: Some(500), retry_after: None, error: Some("HTTP 500".into()) }
            } else {
                let body = serde_json::from_str(&delivery.body).unwrap();
                accepted.push(Accepted { endpoint: delivery.endpoint.to_string(), body, was_recorded: false });
                Reply { status: Some(200), retry_after: None, error: None }
            };
            outcomes.push(Outcome {
                delivery: delivery.id,
                lease: Some(delivery.leased_until),
                url: delivery.url,
                revision: 0,
                started: now,
                took: Duration::ZERO,
                reply,
            });
        }

        let was_recorded = tolerate(self.queue.record(merchant, outcomes.into()).await)?.is_some();
        for webhook in accepted {
            self.facts.accepted.push(Accepted { was_recorded, ..webhook });
        }
        Ok(())
    }
}
