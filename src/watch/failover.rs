//! Picks the provider for a round.

use std::{sync::Arc, time::Duration};

use super::continuity;
use crate::{
    domain::{Checkpoint, Fault, Time},
    source::{self, Provider, Providers, SourceError, Tip},
};

/// A provider whose latest ledger is older than this is used only if no other is fresher.
const FROZEN_AFTER: Duration = Duration::from_secs(12);

pub(super) struct Chosen {
    pub provider: Arc<Provider>,
    pub tip: Tip,
}

pub(super) enum NoProvider {
    /// One answered, but its chain cannot continue ours.
    Fault(Fault),
    /// Why each failed.
    AllFailed(String),
}

pub(super) struct Failover {
    pub providers: Providers,
    /// The provider of the last round that succeeded.
    pub current: Option<Arc<Provider>>,
}

impl Failover {
    pub fn is_current(&self, provider: &Arc<Provider>) -> bool {
        self.current.as_ref().is_some_and(|current| Arc::ptr_eq(current, provider))
    }

    /// The first provider that answers, continues our chain and is fresh; failing that, the freshest.
    pub async fn choose(&self, checkpoint: &Checkpoint, now: impl Fn() -> Time) -> Result<Chosen, NoProvider> {
        let mut freshest: Option<Chosen> = None;
        let mut first_fault = None;
        let mut errors = Vec::new();
        for provider in &self.providers.0 {
            let tip = match self.checked_tip(provider, checkpoint).await {
                Ok(tip) => tip,
                // A gap or a reset is this checkpoint's own matter, and no reason to back off.
                Err(SourceError::Fault(fault)) => {
                    first_fault.get_or_insert(fault);
                    continue;
                }
                Err(error) => {
                    errors.push(provider.failed(&error));
                    continue;
                }
            };
            let candidate = Chosen { provider: provider.clone(), tip };
            if now().since(tip.latest.at) <= FROZEN_AFTER {
                return Ok(candidate);
            }
            if freshest.as_ref().is_none_or(|other| tip.latest > other.tip.latest) {
                freshest = Some(candidate);
            }
        }

        match (freshest, first_fault) {
            (Some(freshest), _) => Ok(freshest),
            (None, Some(fault)) => Err(NoProvider::Fault(fault)),
            (None, None) => Err(NoProvider::AllFailed(errors.join("; "))),
        }
    }

    async fn checked_tip(&self, provider: &Arc<Provider>, checkpoint: &Checkpoint) -> source::Result<Tip> {
        let tip = provider.tip().await?;
        continuity::check(provider, checkpoint, &tip, self.is_current(provider)).await?;
        Ok(tip)
    }
}
