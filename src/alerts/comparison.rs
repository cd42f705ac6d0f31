//! Compares the conditions that hold now with the alerts that are stored, and raises and clears those.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use tokio::time::sleep;

use super::Standing;
use crate::{
    books::{Bookkeeper, MerchantTx},
    domain::{Alert, Event, Merchant, MerchantId, Time},
    store::{Db, Result},
    watch::Readiness,
};

const MERCHANTS_PER_READ: usize = 50;
const SHORTEST_PERIOD: Duration = Duration::from_millis(500);
const LONGEST_PERIOD: Duration = Duration::from_secs(30);
/// When thousands of merchants have a condition, it rests this many times as long as it has read...
const REST_PER_WORK: u32 = 200;
/// ...but for no more periods than this, since a busy database makes any reading slow.
const MOST_PERIODS_OF_REST: u32 = 6;

#[derive(Clone)]
pub struct Comparison {
    pub bookkeeper: Bookkeeper,
    pub readiness: Readiness,
    /// How long a condition must last.
    pub after: Duration,
}

/// What is to become of one alert's row.
enum Change {
    Save(Alert),
    /// It has been raised or cleared.
    SaveAndTell(Alert),
    Forget(Alert),
}

impl Comparison {
    /// The time between two comparisons, as a rule.
    pub(crate) fn period(&self) -> Duration {
        (self.after / 10).clamp(SHORTEST_PERIOD, LONGEST_PERIOD)
    }

    /// The time until the next comparison, after one whose reading took `work`.
    pub fn rest_after(&self, work: Duration) -> Duration {
        (work * REST_PER_WORK).clamp(self.period(), self.period() * MOST_PERIODS_OF_REST)
    }

    /// Never returns.
    pub(crate) async fn run_forever(&self) {
        let mut rest = self.period();
        loop {
            sleep(rest).await;
            match self.run().await {
                Ok(work) => rest = self.rest_after(work),
                Err(error) => {
                    tracing::warn!(%error, "cannot raise or clear alerts");
                    rest = LONGEST_PERIOD;
                }
            }
        }
    }

    /// Gives the time that its reading took. It writes only for a merchant whose alerts change.
    pub async fn run(&self) -> Result<Duration> {
        let mut work = Duration::ZERO;
        let suspects = Vec::from_iter(self.read(&mut work, Self::suspects).await?);
        for batch in suspects.chunks(MERCHANTS_PER_READ) {
            let batch = batch.to_vec();
            let outdated = self.read(&mut work, |this, db| this.those_with_changes(db, batch)).await?;
            for outcome in join_all(outdated.iter().map(|merchant| self.update(merchant))).await {
                outcome?;
            }
        }
        Ok(work)
    }

    /// Adds the job's time to `work`, but not its wait for a turn.
    async fn read<T: Send + 'static>(
        &self,
        work: &mut Duration,
        job: impl FnOnce(&Self, &mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        let timed = move |db: &mut Db| {
            let stopwatch = Instant::now();
            Ok((job(&this, db)?, stopwatch.elapsed()))
        };
        let (found, took) = self.bookkeeper.store.read(timed).await?;
        *work += took;
        Ok(found)
    }

    /// At least the merchants that have a condition or an alert. The others cost nothing.
    fn suspects(&self, db: &mut Db) -> Result<BTreeSet<MerchantId>> {
        let Bookkeeper { rules, clock, .. } = &self.bookkeeper;
        let mut suspects = db.merchants_with_signs_of_trouble()?;
        for checkpoint in db.checkpoints()? {
            if !self.readiness.is_ready(&checkpoint, clock.now()) {
                suspects.extend(db.accounts_of(&checkpoint.scope)?.into_iter().map(|account| account.merchant));
                suspects.extend(rules.contract_of(&checkpoint.scope).map(|contract| contract.merchant.clone()));
            }
        }
        Ok(suspects)
    }

    fn those_with_changes(&self, db: &mut Db, suspects: Vec<MerchantId>) -> Result<Vec<MerchantId>> {
        let mut outdated = Vec::new();
        for id in suspects {
            let merchant = db.merchant(&id)?;
            if !self.changes(db, &merchant, self.bookkeeper.clock.now())?.is_empty() {
                outdated.push(id);
            }
        }
        Ok(outdated)
    }

    fn changes(&self, db: &mut Db, merchant: &Merchant, now: Time) -> Result<Vec<Change>> {
        let conditions = Standing::of(db, merchant, &self.bookkeeper.rules, self.readiness, now)?.conditions();
        let stored = db.alerts(&merchant.id)?;
        let mut alerts = stored.clone();
        for condition in &conditions {
            if !stored.iter().any(|alert| alert.condition.is_same_as(condition)) {
                alerts.push(Alert::new(merchant.id.clone(), condition.clone(), now));
            }
        }

        let mut changes = Vec::new();
        for alert in alerts {
            let condition = conditions.iter().find(|condition| condition.is_same_as(&alert.condition));
            match alert.clone().next(condition, self.after, now) {
                None => changes.push(Change::Forget(alert)),
                Some(next) if next.is_open() != alert.is_open() => changes.push(Change::SaveAndTell(next)),
                Some(next) if !stored.contains(&next) => changes.push(Change::Save(next)),
                Some(_) => {}
            }
        }
        Ok(changes)
    }

    /// It looks again under the merchant's lock, so two replicas that both get here tell nothing twice.
    async fn update(&self, merchant: &MerchantId) -> Result<()> {
        let this = self.clone();
        for alert in self.bookkeeper.transact(merchant, move |tx| this.save_changes(tx)).await? {
            let (kind, what) = (alert.condition.kind, alert.fields().message);
            if alert.is_open() {
                tracing::warn!(%merchant, %kind, what, "alert raised");
            } else {
                tracing::info!(%merchant, %kind, what, "alert cleared");
            }
        }
        Ok(())
    }

    /// Gives the alerts that it has raised or cleared.
    fn save_changes(&self, tx: &mut MerchantTx) -> Result<Vec<Alert>> {
        let now = tx.context.now;
        let mut told = Vec::new();
        for change in self.changes(tx.db, &tx.merchant, now)? {
            match change {
                Change::Forget(alert) => tx.db.delete_alert(&alert)?,
                Change::Save(alert) => tx.db.save(&alert)?,
                Change::SaveAndTell(alert) => {
                    tx.db.save(&alert)?;
                    tx.reconciler.events.push(Event::alert(&alert, now));
                    told.push(alert);
                }
            }
        }
        Ok(told)
    }
}
