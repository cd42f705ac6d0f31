//! The task that moves one checkpoint along the chain.
//!
//! It works in rounds. A round picks a provider (`failover.rs`), asks for its latest ledger, checks
//! that its chain continues ours (`continuity.rs`), and pages to the end (`round.rs`). Two such passes
//! prove a ledger read (`proof.rs`), and only that proof lets an intent expire. The cursor moves only
//! in the commit that stores what it has passed (`progress.rs`). Between rounds the event stream brings
//! payments at once (`live_stream.rs`).

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{
    sync::broadcast,
    time::{Instant, sleep, sleep_until},
};

use super::{
    Health, Trouble,
    continuity::{Acquaintance, ROUNDS_TO_BELIEVE},
    failover::{Choice, Chosen, Failover},
    live_stream::LiveStream,
    newcomers,
    progress::Progress,
    round::{self, ReadError},
};
use crate::{
    books::Bookkeeper,
    domain::{Fault, WatchScope},
    source::{Cadence, Found, Page, Providers, SourceError, backoff, plausibility},
    store::{self, Signal},
};

/// Timers may fire a little early, which would meet the end of a back-off.
const TIMER_SLACK: Duration = Duration::from_millis(1);
/// The most passes in one round. A second gives the first its witness, and a third settles a disagreement.
const MOST_PASSES: usize = 3;
/// The longest time between the rounds that find out whether a fault lasts.
const SECOND_LOOK: Duration = Duration::from_secs(2);

pub struct Watcher {
    bookkeeper: Bookkeeper,
    scope: WatchScope,
    failover: Failover,
    /// `None` when the checkpoint has to be read from the database again.
    progress: Option<Progress>,
    stream: LiveStream,
    is_streaming: bool,
    suspicion: Option<Suspicion>,
}

/// A fault that the latest rounds have found.
#[derive(Clone, Copy)]
struct Suspicion {
    fault: Fault,
    rounds: u32,
}

/// What ends a wait between rounds.
enum Wake {
    RoundIsDue,
    Streamed(Page),
    CheckpointsMayHaveChanged,
}

impl Watcher {
    pub fn new(bookkeeper: Bookkeeper, providers: Providers, scope: WatchScope) -> Self {
        Self {
            bookkeeper,
            scope,
            failover: Failover::new(providers),
            progress: None,
            stream: LiveStream::new(),
            is_streaming: false,
            suspicion: None,
        }
    }

    /// Returns only when its checkpoint has been removed.
    pub async fn run(mut self, poll: Duration, health: Arc<Health>) {
        let mut signals = self.bookkeeper.store.subscribe();
        let mut failures = 0_u32;
        loop {
            let outcome = self.round().await;
            let pause = match &outcome {
                Ok(()) => {
                    failures = 0;
                    health.clear(&self.scope);
                    self.after_good_round(poll)
                }
                Err(Trouble::Gone) => {
                    health.clear(&self.scope);
                    return;
                }
                Err(trouble) => {
                    failures = failures.saturating_add(1);
                    self.report(trouble, &health);
                    self.pause_after(trouble, failures, poll)
                }
            };

            let next_round = Instant::now() + pause + TIMER_SLACK;
            if let Err(error) = self.between_rounds(next_round, outcome.is_ok(), &mut signals).await {
                tracing::debug!(checkpoint = %self.scope, %error, "cannot store what the stream brought");
                self.start_afresh();
                sleep(backoff(1)).await;
            }
        }
    }

    /// Gives the time until the next round.
    fn after_good_round(&mut self, poll: Duration) -> Duration {
        let (Some(provider), Some(progress)) = (self.failover.current(), &self.progress) else { return poll };
        let Cadence { between_rounds, streams } = provider.cadence(&self.scope, poll);
        self.failover.probe_benched(&progress.target, progress.checkpoint.cursor);
        self.is_streaming = streams;
        if !streams {
            self.stream.close();
        }
        // All watchers start their rounds on the same beat, so that one reading of the tip serves them.
        let into_beat = self.bookkeeper.clock.monotonic().as_micros() % between_rounds.as_micros().max(1);
        between_rounds.saturating_sub(Duration::from_micros(into_beat as u64))
    }

    /// Reads and stores everything through some provider's latest ledger.
    pub async fn round(&mut self) -> Result<(), Trouble> {
        let mut progress = match self.progress.take() {
            Some(progress) => progress,
            None => Progress::load(&self.bookkeeper, &self.scope).await?.ok_or(Trouble::Gone)?,
        };
        let outcome = self.passes(&mut progress).await;
        match outcome {
            Err(Trouble::Store(_) | Trouble::Stopped(_)) => self.start_afresh(),
            _ => self.progress = Some(progress),
        }
        if outcome.is_err() {
            self.failover.set_working(false);
            self.stream.close();
        }
        outcome
    }

    async fn passes(&mut self, progress: &mut Progress) -> Result<(), Trouble> {
        for _ in 0..MOST_PASSES {
            let needs_another = self.pass(progress).await?;
            if !needs_another {
                break;
            }
        }
        self.suspicion = None;
        if self.scope == WatchScope::Network {
            newcomers::take_in(progress).await?;
        }
        Ok(())
    }

    /// Says whether another pass is needed at once.
    async fn pass(&mut self, progress: &mut Progress) -> Result<bool, Trouble> {
        let Chosen { provider, reading, checkpoint } = match self.failover.choose(progress).await? {
            Choice::Provider(chosen) => chosen,
            Choice::Fault(fault) => return Err(self.suspect(progress, fault).await),
            Choice::AllFailed(why) => {
                self.suspicion = None;
                return Err(Trouble::Source(why));
            }
            Choice::NotYet(checkpoint) => {
                progress.move_to(checkpoint).await?;
                let why = "the source's latest ledger closed before watching began; it is behind, \
                           or this machine's clock is ahead";
                return Err(Trouble::Source(why.into()));
            }
        };
        let is_going_back = checkpoint.cursor < progress.checkpoint.cursor;
        if is_going_back || self.failover.acquaintance(&provider) != Acquaintance::Current {
            self.stream.close();
        }
        progress.move_to(checkpoint).await?;
        self.failover.start_using(&provider);

        let error = match round::pass(progress, &provider, &reading).await {
            Ok(needs_another) => {
                provider.succeeded();
                self.failover.set_working(true);
                return Ok(needs_another);
            }
            Err(ReadError::Store(error)) => return Err(Trouble::Store(error)),
            Err(ReadError::Provider(error)) => error,
        };
        let why = provider.failed(&error);
        // This one is backing off now, so any that is not is another.
        let has_spare = self.failover.providers.shortest_backoff().is_zero();
        match error {
            SourceError::Fault(fault) if !has_spare => Err(self.suspect(progress, fault).await),
            _ => Err(Trouble::Source(why)),
        }
    }

    /// Stops the watcher for a fault that has lasted. Until then it is a failed request.
    async fn suspect(&mut self, progress: &mut Progress, fault: Fault) -> Trouble {
        let rounds = match self.suspicion {
            Some(suspicion) if suspicion.fault == fault => suspicion.rounds.saturating_add(1),
            _ => 1,
        };
        self.suspicion = Some(Suspicion { fault, rounds });
        if rounds < ROUNDS_TO_BELIEVE && progress.checkpoint.fault.is_none() {
            return Trouble::Source("the source does not fit what is stored; asking again".into());
        }
        stop(progress, fault).await
    }

    /// Forgets all that is not in the database.
    fn start_afresh(&mut self) {
        self.progress = None;
        self.failover.set_working(false);
        self.stream.close();
    }

    fn report(&self, trouble: &Trouble, health: &Health) {
        if matches!(trouble, Trouble::Source(_)) {
            self.bookkeeper.metrics.source_errors.inc();
        }
        // It is routine that someone else has moved the checkpoint.
        if !matches!(trouble, Trouble::Store(store::Error::Fenced)) {
            health.report(&self.scope, trouble.to_string());
        }
    }

    fn pause_after(&self, trouble: &Trouble, failures: u32, poll: Duration) -> Duration {
        let providers = &self.failover.providers;
        // Each provider gets a try before the watcher itself backs off.
        let own_backoff = match failures.checked_sub(providers.0.len() as u32) {
            Some(failures_past_providers) => backoff(failures_past_providers + 1),
            None => Duration::ZERO,
        };
        match trouble {
            // Nothing is broken, and the wait only keeps two writers from racing for ever.
            Trouble::Store(store::Error::Fenced) => backoff(failures) / 4,
            Trouble::Stopped(_) => poll.max(providers.shortest_backoff()),
            _ if self.suspicion.is_some() => poll.min(SECOND_LOOK).max(providers.shortest_backoff()),
            _ => own_backoff.max(providers.shortest_backoff()),
        }
    }

    /// Takes payments from the stream, and expires what is overdue a batch at a time between them.
    async fn between_rounds(
        &mut self,
        next_round: Instant,
        mut may_have_overdue: bool,
        signals: &mut broadcast::Receiver<Signal>,
    ) -> store::Result<()> {
        loop {
            let wake = if may_have_overdue {
                // A batch is expired only while nothing else is ready.
                let waiting = self.wait(next_round, signals).now_or_never();
                let Some(wake) = waiting else {
                    may_have_overdue = self.bookkeeper.expire_overdue(&self.scope).await?;
                    continue;
                };
                wake
            } else {
                self.wait(next_round, signals).await
            };

            match wake {
                Wake::RoundIsDue => return Ok(()),
                Wake::Streamed(page) => self.store_streamed(page).await?,
                Wake::CheckpointsMayHaveChanged => {
                    if let Some(progress) = &self.progress
                        && progress.is_outdated().await?
                    {
                        self.start_afresh();
                        return Ok(());
                    }
                }
            }
        }
    }

    async fn wait(&mut self, next_round: Instant, signals: &mut broadcast::Receiver<Signal>) -> Wake {
        tokio::select! {
            biased;
            () = sleep_until(next_round) => Wake::RoundIsDue,
            Some(page) = self.next_streamed() => Wake::Streamed(page),
            () = checkpoints_may_have_changed(signals) => Wake::CheckpointsMayHaveChanged,
        }
    }

    /// `None` at once if there is no provider to stream from.
    async fn next_streamed(&mut self) -> Option<Page> {
        if !self.is_streaming {
            return None;
        }
        let provider = self.failover.current()?;
        let progress = self.progress.as_ref()?;
        Some(self.stream.next_page(provider, &progress.target, progress.checkpoint.cursor).await)
    }

    async fn store_streamed(&mut self, page: Page) -> store::Result<()> {
        let (Some(provider), Some(progress)) = (self.failover.current(), &mut self.progress) else { return Ok(()) };
        let through = progress.checkpoint.through();
        if let Err(error) = plausibility::check_times(&page.found, through, self.bookkeeper.clock.now()) {
            self.stream.fail(provider, &progress.target, &error);
            return Ok(());
        }
        if page.found.is_empty() {
            return Ok(());
        }
        progress.commit_in_place(page.found).await
    }
}

/// Stores the fault, so that every replica can tell why. A reset outlasts any other fault.
async fn stop(progress: &mut Progress, fault: Fault) -> Trouble {
    if let Some(known) = progress.checkpoint.fault
        && (known == fault || known == Fault::Reset)
    {
        return Trouble::Stopped(known);
    }
    let mut stopped = progress.checkpoint.clone();
    stopped.fault = Some(fault);
    match progress.commit(Found::default(), stopped).await {
        Ok(()) => Trouble::Stopped(fault),
        Err(error) => Trouble::Store(error),
    }
}

/// Waits out the signals that only concern deliveries.
pub(super) async fn checkpoints_may_have_changed(signals: &mut broadcast::Receiver<Signal>) {
    while let Ok(Signal::Due(_)) = signals.recv().await {}
}
