//! Picks the provider for a pass, and tries failed ones again beside it.
//!
//! A provider that has failed is *benched*: it is not used while another works. Now and then it is
//! probed in the background, and once it has passed it takes its place in the order again.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::task::JoinSet;

use super::{
    clock_repair,
    continuity::{self, Acquaintance, Continuation},
    progress::Progress,
    round::ReadError,
};
use crate::{
    domain::{Checkpoint, Fault, Position},
    source::{self, Provider, Providers, SourceError, Target, TipReading},
    store,
};

/// A provider whose latest ledger is older than this is used only if no other is fresher.
const FROZEN_AFTER: Duration = Duration::from_secs(12);

pub(super) struct Chosen {
    pub provider: Arc<Provider>,
    pub reading: TipReading,
    /// Where it goes on from.
    pub checkpoint: Checkpoint,
}

pub(super) enum Choice {
    Provider(Chosen),
    /// The chain has not reached the time at which this checkpoint starts.
    NotYet(Checkpoint),
    /// None can continue our chain.
    Fault(Fault),
    /// Why each failed.
    AllFailed(String),
}

pub(super) struct Failover {
    pub providers: Providers,
    /// The provider that was last read from.
    last_used: Option<Arc<Provider>>,
    /// Nothing has failed since.
    is_working: bool,
    /// The serial of the last reading of each provider's tip, by its place in the settings.
    seen: HashMap<usize, u64>,
    probes: JoinSet<()>,
}

impl Failover {
    pub fn new(providers: Providers) -> Self {
        Self { providers, last_used: None, is_working: false, seen: HashMap::new(), probes: JoinSet::new() }
    }

    /// The provider of the last pass, if that succeeded.
    pub fn current(&self) -> Option<&Arc<Provider>> {
        if self.is_working { self.last_used.as_ref() } else { None }
    }

    pub fn start_using(&mut self, provider: &Arc<Provider>) {
        self.last_used = Some(provider.clone());
        self.is_working = false;
    }

    pub fn set_working(&mut self, is_working: bool) {
        self.is_working = is_working;
    }

    pub fn acquaintance(&self, provider: &Arc<Provider>) -> Acquaintance {
        match &self.last_used {
            None => Acquaintance::Unknown,
            Some(last) if !Arc::ptr_eq(last, provider) => Acquaintance::Replacement,
            Some(_) if self.is_working => Acquaintance::Current,
            Some(_) => Acquaintance::LastUsed,
        }
    }

    /// The first provider that answers, continues our chain and is fresh; failing that, the freshest.
    pub async fn choose(&mut self, progress: &Progress) -> store::Result<Choice> {
        let mut freshest: Option<Chosen> = None;
        let mut not_yet = None;
        let mut faults = Vec::new();
        let mut errors = Vec::new();
        for provider in self.providers.best_first() {
            if freshest.is_some() && provider.benched_at().is_some() {
                break;
            }
            let (reading, continuation) = match self.examine(&provider, progress).await {
                Ok(examined) => examined,
                Err(ReadError::Store(error)) => return Err(error),
                // A fault is believed only if it lasts, so it is asked about again without a back-off.
                Err(ReadError::Provider(SourceError::Fault(fault))) => {
                    faults.push(fault);
                    continue;
                }
                Err(ReadError::Provider(error)) => {
                    errors.push(provider.failed(&error));
                    continue;
                }
            };
            let latest = reading.tip.latest;
            match continuation {
                Continuation::Blocked(fault) => faults.push(fault),
                Continuation::NotYet(checkpoint) => not_yet = Some(checkpoint),
                Continuation::From(checkpoint) => {
                    let candidate = Chosen { provider, reading, checkpoint };
                    if progress.bookkeeper.clock.now().since(latest.at) <= FROZEN_AFTER {
                        return Ok(Choice::Provider(candidate));
                    }
                    if freshest.as_ref().is_none_or(|other| latest > other.reading.tip.latest) {
                        freshest = Some(candidate);
                    }
                }
            }
        }

        Ok(match (freshest, not_yet) {
            (Some(freshest), _) => Choice::Provider(freshest),
            (None, Some(checkpoint)) => Choice::NotYet(checkpoint),
            (None, None) => without_provider(&faults, errors),
        })
    }

    async fn examine(
        &mut self,
        provider: &Arc<Provider>,
        progress: &Progress,
    ) -> Result<(TipReading, Continuation), ReadError> {
        let place = self.providers.0.iter().position(|listed| Arc::ptr_eq(listed, provider)).unwrap_or_default();
        let reading = provider.shared_tip(self.seen.get(&place).copied()).await?;
        self.seen.insert(place, reading.serial);

        if clock_repair::repair(progress, provider, &reading.tip).await? {
            return Err(store::Error::Fenced.into());
        }
        let Progress { bookkeeper, checkpoint, .. } = progress;
        let continuation =
            continuity::examine(bookkeeper, provider, &reading.tip, checkpoint, self.acquaintance(provider));
        Ok((reading, continuation.await?))
    }

    /// Starts a probe of each benched provider that is due for one. No round waits for it.
    pub fn probe_benched(&mut self, target: &Target, cursor: Position) {
        while let Some(finished) = self.probes.try_join_next() {
            finished.unwrap_or_else(crate::rethrow);
        }
        for provider in &self.providers.0 {
            if provider.claim_probe() {
                self.probes.spawn(probe(provider.clone(), target.clone(), cursor));
            }
        }
    }
}

/// A reset cannot be undone, so it needs the word of every provider: one that is silent may still have our chain.
fn without_provider(faults: &[Fault], errors: Vec<String>) -> Choice {
    let Some(&first) = faults.first() else { return Choice::AllFailed(errors.join("; ")) };
    if first != Fault::Reset {
        return Choice::Fault(first);
    }
    if faults.contains(&Fault::Gap) {
        return Choice::Fault(Fault::Gap);
    }
    if errors.is_empty() {
        return Choice::Fault(Fault::Reset);
    }
    Choice::AllFailed(format!("one provider has another chain, and the rest cannot be asked: {}", errors.join("; ")))
}

async fn probe(provider: Arc<Provider>, target: Target, cursor: Position) {
    let asking = async {
        let tip = provider.tip().await?;
        provider.page(&target, cursor, &tip).await?;
        source::Result::Ok(())
    };
    match asking.await {
        Ok(()) => provider.succeeded(),
        Err(error) => {
            let why = provider.failed(&error);
            tracing::debug!(error = why, "a provider still fails");
        }
    }
}
