//! Tries an action without keeping it. Nothing predicts what an action would do: it is run.

use super::{Bookkeeper, Effects, MerchantTx};
use crate::{
    Result,
    domain::{MerchantId, webhooks::fields::Fields},
    store::{self, JobError},
};

impl MerchantTx<'_, '_> {
    /// Runs `action` and all that follows from it.
    pub(crate) fn with_effects<T>(&mut self, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Effects)> {
        self.effects = Some(Effects::default());
        let outcome = action(self)?;
        let events = self.finish()?;

        let mut effects = self.effects.take().unwrap_or_default();
        for event in events {
            if let Fields::Payment(payment) = event.fields
                && let Some(first) = payment.duplicate_of
            {
                effects.duplicates.insert(payment.payment_id, first);
            }
            if !effects.events.contains(&event.name) {
                effects.events.push(event.name);
            }
        }
        Ok((outcome, effects))
    }

    /// Runs `action` on the books as they are stored, and keeps nothing of it. The merchant stays locked, so what it
    /// gives is still true for the rest of the job.
    pub(crate) fn rehearse<T>(&mut self, action: impl FnOnce(&mut MerchantTx) -> Result<T>) -> Result<T> {
        self.db.run_and_undo(|db| {
            action(&mut MerchantTx::new(db, self.merchant.clone(), self.reconciler.rules, self.context.clone()))
        })
    }
}

/// The outcome of a job, passed off as its error so that the store rolls it back.
struct Undone<T>(Result<T>);

impl<T> From<store::Error> for Undone<T> {
    fn from(error: store::Error) -> Self {
        Self(Err(error.into()))
    }
}

impl<T: Send + 'static> JobError for Undone<T> {
    fn is_from_database(&self) -> bool {
        self.0.as_ref().is_err_and(JobError::is_from_database)
    }
}

impl Bookkeeper {
    /// Runs `job` as [`Bookkeeper::transact`] would, and keeps nothing of it.
    pub(crate) async fn rehearse<T: Send + 'static>(
        &self,
        merchant: &MerchantId,
        job: impl FnOnce(&mut MerchantTx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact_if(merchant, job, |_| false).await
    }

    /// Gives the job's outcome either way, and keeps its changes only if `is_kept` says so of that.
    pub(super) async fn transact_if<T: Send + 'static>(
        &self,
        merchant: &MerchantId,
        job: impl FnOnce(&mut MerchantTx) -> Result<T> + Send + 'static,
        is_kept: impl FnOnce(&T) -> bool + Send + 'static,
    ) -> Result<T> {
        let judged = |tx: &mut MerchantTx| {
            let outcome = job(tx).map_err(|error| Undone(Err(error)))?;
            if is_kept(&outcome) { Ok(outcome) } else { Err(Undone(Ok(outcome))) }
        };
        self.transact(merchant, judged).await.or_else(|Undone(outcome)| outcome)
    }
}
