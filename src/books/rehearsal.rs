//! Tries an action without keeping it. Nothing predicts what an action would do: it is run.

use std::convert::Infallible;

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
        let Err(Undone(outcome)) = self.transact(merchant, |tx| Err::<Infallible, _>(Undone(job(tx)))).await;
        outcome
    }
}
