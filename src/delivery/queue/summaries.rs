//! Turns what a person's [`Quota`] has summed up into an event, which then goes like any other.

use super::{BATCH, Queue};
use crate::{
    clock::Clock,
    delivery::outbox,
    domain::{
        Event, Rules,
        webhooks::{quota::Quota, summary::SummaryFields},
    },
    store::{Db, Line, Result},
};

impl Queue {
    /// Any replica may do this at any time.
    pub async fn queue_due_summaries(&self) -> Result<()> {
        let now = self.clock.now();
        for quota in self.store.read(move |db| db.quotas_with_summary_due(now, BATCH)).await? {
            let line = Line::Merchant(quota.merchant.clone());
            let rules = self.rules.clone();
            let clock = self.clock.clone();
            self.store.write_in(line, move |db| queue_summary(db, &quota, &rules, &clock)).await?;
        }
        Ok(())
    }
}

fn queue_summary(db: &mut Db, found: &Quota, rules: &Rules, clock: &Clock) -> Result<()> {
    let mut merchant = db.lock_merchant(&found.merchant)?;
    // Read under the lock, so that a merchant's times never run against its order of events.
    let mut context = clock.context();
    let mut quota = db.quota(&found.merchant, &found.endpoint)?;
    if !quota.summary_is_due(context.now) {
        return Ok(());
    }
    let lines = quota.take_summary();
    db.save(&quota)?;

    let fields = SummaryFields { endpoint_id: quota.endpoint, lines };
    let event = Event::summary(&quota.merchant, fields, &mut context);
    outbox::publish(db, &mut merchant, &[event], rules, &mut context)
}
