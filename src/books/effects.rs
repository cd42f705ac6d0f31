//! What an action does to the books, and trying one without keeping it. Nothing predicts an action: it is run.

use std::{collections::BTreeMap, convert::Infallible};

use super::{Bookkeeper, MerchantTx};
use crate::{
    Result,
    domain::{AnyTransfer, Binding, Intent, IntentId, MerchantId, Payout, TransferId},
    store::{self, JobError},
};

/// Accepting a payment can credit any number of late transfers.
const MOST_TRANSFERS: usize = 200;

/// Each thing that an action has saved, as it was saved last.
#[derive(Default)]
pub(crate) struct Effects {
    pub intents: BTreeMap<IntentId, Intent>,
    pub transfers: BTreeMap<TransferId, AnyTransfer>,
    pub payout: Option<Payout>,
    /// The binding that it has approved or revoked, as that was before.
    pub decided: Option<Binding>,
    /// The names of the events that it has raised, each once.
    pub events: Vec<String>,
}

impl Effects {
    pub(super) fn note_transfer(&mut self, transfer: &AnyTransfer) {
        if self.transfers.len() < MOST_TRANSFERS || self.transfers.contains_key(&transfer.id) {
            self.transfers.insert(transfer.id.clone(), transfer.clone());
        }
    }
}

impl MerchantTx<'_, '_> {
    /// Runs `action` and all that follows from it.
    pub(crate) fn with_effects<T>(&mut self, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Effects)> {
        self.effects = Some(Effects::default());
        let outcome = action(self)?;
        let events = self.finish()?;

        let mut effects = self.effects.take().unwrap_or_default();
        for event in events {
            if !effects.events.contains(&event.name) {
                effects.events.push(event.name);
            }
        }
        Ok((outcome, effects))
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
