//! Which provider to ask.
//!
//! A provider that has failed is *benched*: it is not used while another works. Now and then it is
//! probed in the background, and once it has passed it takes its place in the order again.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::bail;
use tokio::{task::JoinSet, time::sleep};

use super::{
    continuity,
    reader::{ReadError, Witness},
    starting_point::{Acquaintance, Continuation},
};
use crate::{
    books::Bookkeeper,
    domain::{Checkpoint, Fault, Position},
    source::{self, Provider, Providers, SourceError, Target},
    store,
};

/// A provider whose latest ledger is older than this is used only if no other is fresher.
const FROZEN_AFTER: Duration = Duration::from_secs(12);
/// A command avoids a provider whose latest ledger is this much older than another's.
const FAR_BEHIND: Duration = Duration::from_secs(30);
/// A gap, a reset or a wrong network is believed only when so many choices in a row have met it.
const TIMES_TO_BELIEVE: u32 = 3;

pub(crate) enum Choice {
    /// It goes on from this checkpoint, which may have been placed, rewound or repaired.
    Provider(Witness, Checkpoint),
    /// The chain has not reached the time at which this checkpoint starts.
    NotYet(Witness, Checkpoint),
    /// None can continue our chain. One of another network gives no tip, and so is no witness.
    Fault(Fault, Option<Witness>),
    /// Why each failed.
    AllFailed(String),
}

/// Chooses again and again for one checkpoint.
pub(super) struct Chooser {
    pub providers: Providers,
    frozen_after: Duration,
    /// Nothing has failed since the last provider was chosen.
    pub is_working: bool,
    /// The provider that was last read from.
    last_used: Option<Arc<Provider>>,
    /// The serial of the last reading of each provider's tip, by its place in the list.
    seen: HashMap<usize, u64>,
    pub suspicion: Option<Suspicion>,
    probes: JoinSet<()>,
}

/// A fault that the latest choices have met.
#[derive(Clone, Copy)]
pub(super) struct Suspicion {
    fault: Fault,
    times: u32,
}

impl Chooser {
    pub fn new(providers: Providers) -> Self {
        Self {
            providers,
            frozen_after: FROZEN_AFTER,
            is_working: false,
            last_used: None,
            seen: HashMap::new(),
            suspicion: None,
            probes: JoinSet::new(),
        }
    }

    /// The provider of the last pass, if that succeeded.
    pub fn current(&self) -> Option<&Arc<Provider>> {
        if self.is_working { self.last_used.as_ref() } else { None }
    }

    pub fn start_using(&mut self, provider: &Arc<Provider>) {
        if provider.benched_at().is_some() {
            for other in self.providers.0.iter().filter(|other| !Arc::ptr_eq(other, provider)) {
                other.pardon_outage_shared_with(provider);
            }
        }
        self.last_used = Some(provider.clone());
        self.is_working = false;
    }

    pub fn acquaintance(&self, provider: &Arc<Provider>) -> Acquaintance {
        match &self.last_used {
            None => Acquaintance::Unknown,
            Some(last) if !Arc::ptr_eq(last, provider) => Acquaintance::Replacement,
            Some(_) if self.is_working => Acquaintance::Current,
            Some(_) => Acquaintance::LastUsed,
        }
    }

    /// Counts one more meeting with `fault`, and says whether it has lasted long enough to be believed.
    pub fn has_lasted(&mut self, fault: Fault) -> bool {
        let times = match self.suspicion {
            Some(suspicion) if suspicion.fault == fault => suspicion.times.saturating_add(1),
            _ => 1,
        };
        self.suspicion = Some(Suspicion { fault, times });
        times >= TIMES_TO_BELIEVE
    }

    /// The first provider that answers, continues our chain and is fresh; failing that, the freshest.
    pub async fn choose(&mut self, bookkeeper: &Bookkeeper, checkpoint: &Checkpoint) -> store::Result<Choice> {
        let mut freshest: Option<(Witness, Checkpoint)> = None;
        let mut not_yet: Option<(Witness, Checkpoint)> = None;
        let mut faults = Vec::new();
        let mut errors = Vec::new();
        for provider in best_first(&self.providers) {
            if freshest.is_some() && provider.benched_at().is_some() {
                break;
            }
            // Looking through a long outage for holes takes a while, which makes no provider stale.
            let asked_at = bookkeeper.clock.now();
            match self.examine(&provider, bookkeeper, checkpoint).await {
                Ok((witness, Continuation::From(next))) => {
                    let latest = witness.tip.latest;
                    if asked_at.since(latest.at) <= self.frozen_after {
                        return Ok(Choice::Provider(witness, next));
                    }
                    if freshest.as_ref().is_none_or(|(other, _)| latest > other.tip.latest) {
                        freshest = Some((witness, next));
                    }
                }
                // Only a fresh provider can show that the start lies ahead by a mistake of the clock.
                Ok((witness, Continuation::NotYet(next))) => {
                    if not_yet.as_ref().is_none_or(|(other, _)| witness.tip.latest > other.tip.latest) {
                        not_yet = Some((witness, next));
                    }
                }
                // A fault is believed only if it lasts, so it is asked about again without a back-off.
                Ok((witness, Continuation::Blocked(fault))) => faults.push((fault, Some(witness))),
                Err(ReadError::Provider(SourceError::Fault(fault))) => faults.push((fault, None)),
                Err(ReadError::Provider(error)) => errors.push(provider.failed(&error)),
                Err(ReadError::Store(error)) => return Err(error),
            }
        }

        if let Some((witness, next)) = freshest {
            return Ok(Choice::Provider(witness, next));
        }
        if let Some((witness, next)) = not_yet {
            return Ok(Choice::NotYet(witness, next));
        }
        let choice = without_provider(faults, &errors);
        if matches!(choice, Choice::AllFailed(_)) {
            self.suspicion = None;
        }
        Ok(choice)
    }

    async fn examine(
        &mut self,
        provider: &Arc<Provider>,
        bookkeeper: &Bookkeeper,
        checkpoint: &Checkpoint,
    ) -> Result<(Witness, Continuation), ReadError> {
        let place = self.providers.0.iter().position(|listed| Arc::ptr_eq(listed, provider)).unwrap_or_default();
        let reading = provider.shared_tip(self.seen.get(&place).copied()).await?;
        self.seen.insert(place, reading.serial);

        let witness = Witness { provider: provider.clone(), tip: reading.tip };
        let continuation = continuity::examine(bookkeeper, &witness, checkpoint, self.acquaintance(provider)).await?;
        Ok((witness, continuation))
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

/// A reset cannot be undone, so it needs the word of every provider: one that is silent, or has a gap, may still
/// have our chain.
fn without_provider(mut faults: Vec<(Fault, Option<Witness>)>, errors: &[String]) -> Choice {
    faults.sort_by_key(|(fault, _)| (*fault != Fault::Gap, *fault != Fault::Reset));
    let errors = errors.join("; ");
    match faults.into_iter().next() {
        None => Choice::AllFailed(errors),
        Some((Fault::Reset, _)) if !errors.is_empty() => Choice::AllFailed(format!(
            "one provider has another chain, and the rest cannot be asked; take any that is gone out of the \
             settings: {errors}"
        )),
        Some((fault, witness)) => Choice::Fault(fault, witness),
    }
}

async fn probe(provider: Arc<Provider>, target: Target, cursor: Position) {
    let asking = async {
        let witness = Witness { provider: provider.clone(), tip: provider.tip().await? };
        witness.try_page(target, cursor).await
    };
    if let Err(error) = asking.await {
        let why = provider.failed(&error);
        tracing::debug!(error = why, "a provider still fails");
    } else {
        provider.succeeded();
    }
}

/// A watcher's choice, made for a command. It prefers a long history, and asks until a fault has lasted.
pub(crate) async fn for_command(
    providers: &Providers,
    bookkeeper: &Bookkeeper,
    checkpoint: &Checkpoint,
) -> anyhow::Result<Choice> {
    let answering = by_history(providers).await?;
    let mut preferred = providers.clone();
    preferred.0.sort_by_key(|provider| {
        answering.iter().position(|witness| Arc::ptr_eq(&witness.provider, provider)).unwrap_or(usize::MAX)
    });

    // The order already puts last any that is far behind.
    let mut chooser = Chooser { frozen_after: Duration::MAX, ..Chooser::new(preferred) };
    let mut why = "the source's answers keep changing; try again later".to_owned();
    // A wrong reply or two must neither stop the command nor pass for a fault.
    for _ in 0..2 * TIMES_TO_BELIEVE {
        let backoff = providers.shortest_backoff();
        if !backoff.is_zero() {
            sleep(backoff + Duration::from_millis(1)).await;
        }
        match chooser.choose(bookkeeper, checkpoint).await? {
            Choice::Fault(fault, _) if !chooser.has_lasted(fault) => {}
            Choice::AllFailed(failures) => why = failures,
            choice => return Ok(choice),
        }
    }
    Ok(Choice::AllFailed(why))
}

/// For a command that moves no checkpoint.
pub(crate) async fn with_longest_history(providers: &Providers) -> anyhow::Result<Witness> {
    Ok(by_history(providers).await?.swap_remove(0))
}

/// Those that answer, the longest history first. There is at least one.
async fn by_history(providers: &Providers) -> anyhow::Result<Vec<Witness>> {
    let mut witnesses = Vec::new();
    let mut errors = Vec::new();
    for _ in 0..TIMES_TO_BELIEVE {
        errors.clear();
        for provider in &providers.0 {
            match provider.tip().await {
                Ok(tip) => witnesses.push(Witness { provider: provider.clone(), tip }),
                Err(error) => errors.push(provider.describe(&error)),
            }
        }
        if !witnesses.is_empty() {
            break;
        }
    }

    let Some(newest) = witnesses.iter().map(|witness| witness.tip.latest.at).max() else {
        bail!("no source answers: {}", errors.join("; "));
    };
    witnesses.sort_by_key(|Witness { tip, .. }| {
        let is_far_behind = newest.since(tip.latest.at) > FAR_BEHIND;
        (is_far_behind, tip.oldest)
    });
    Ok(witnesses)
}

/// For a question beside the rounds, such as a balance. No failure here benches a provider.
pub(super) async fn first_answer<T, F>(providers: &Providers, ask: impl Fn(Arc<Provider>) -> F) -> Option<T>
where
    F: Future<Output = source::Result<T>>,
{
    for provider in best_first(providers) {
        match ask(provider.clone()).await {
            Ok(answer) => return Some(answer),
            Err(error) => {
                let why = provider.failed_aside(&error);
                tracing::debug!(error = why, "cannot read an account");
            }
        }
    }
    None
}

/// For a search of what is missing. The watcher's own provider comes second: it is the one that left it out.
pub(super) fn second_opinion_first(providers: &Providers) -> Vec<Arc<Provider>> {
    let mut providers = best_first(providers);
    if providers.get(1).is_some_and(|second| second.benched_at().is_none()) {
        providers.swap(0, 1);
    }
    providers
}

/// Those that work, in order of preference, but any that was outvoted after the rest. Then those that have failed,
/// the latest failure last.
pub(crate) fn best_first(providers: &Providers) -> Vec<Arc<Provider>> {
    let mut providers = providers.0.clone();
    providers.sort_by_cached_key(|provider| (provider.benched_at(), provider.outvoted_at()));
    providers
}
