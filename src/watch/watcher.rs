//! The task that moves one checkpoint along the chain.
//!
//! It works in rounds. A round picks a provider (`failover.rs`), asks for its latest ledger, checks
//! that its chain continues ours (`continuity.rs`), and pages to the end (`round.rs`). That proves
//! the ledger read, and only such proof lets an intent expire. Between rounds the event stream
//! brings payments at once (`live_stream.rs`). Both go on from the stored cursor, which moves only
//! in the commit that stores what it has passed (`progress.rs`).

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{
    sync::broadcast,
    time::{Instant, sleep, sleep_until},
};

use super::{
    Health, Trouble,
    failover::{Chosen, Failover, NoProvider},
    live_stream::LiveStream,
    progress::Progress,
    round::{self, PagingError},
};
use crate::{
    books::Bookkeeper,
    domain::{Fault, WatchScope},
    source::{Found, Page, Providers, SourceError, backoff},
    store::{self, Signal},
};

/// Timers may fire a little early by the wall clock, which would meet the end of a back-off.
const TIMER_SLACK: Duration = Duration::from_millis(1);

pub struct Watcher {
    bookkeeper: Bookkeeper,
    scope: WatchScope,
    failover: Failover,
    /// `None` when the checkpoint has to be read from the database again.
    progress: Option<Progress>,
    stream: LiveStream,
}

/// What ends a wait between rounds.
enum Wake {
    RoundIsDue,
    Streamed(Page),
    CheckpointsMayHaveChanged,
}

impl Watcher {
    pub fn new(bookkeeper: Bookkeeper, providers: Providers, scope: WatchScope) -> Self {
        let failover = Failover { providers, current: None };
        Self { bookkeeper, scope, failover, progress: None, stream: LiveStream::new() }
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
                    poll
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
                tracing::debug!(reader = %self.scope, %error, "cannot store what the stream brought");
                self.start_afresh();
                sleep(backoff(1)).await;
            }
        }
    }

    /// Reads and stores everything through some provider's latest ledger.
    pub async fn round(&mut self) -> Result<(), Trouble> {
        let mut progress = match self.progress.take() {
            Some(progress) => progress,
            None => Progress::load(&self.bookkeeper, &self.scope).await?.ok_or(Trouble::Gone)?,
        };
        let outcome = self.read(&mut progress).await;
        match outcome {
            Err(Trouble::Store(_) | Trouble::Stopped(_)) => self.start_afresh(),
            _ => self.progress = Some(progress),
        }
        outcome
    }

    async fn read(&mut self, progress: &mut Progress) -> Result<(), Trouble> {
        let clock = &self.bookkeeper.clock;
        let Chosen { provider, tip } = match self.failover.choose(&progress.checkpoint, || clock.now()).await {
            Ok(chosen) => chosen,
            Err(NoProvider::Fault(fault)) => return Err(stop(progress, fault).await),
            Err(NoProvider::AllFailed(why)) => return Err(Trouble::Source(why)),
        };
        let is_going_back = progress.checkpoint.start_at.is_some();
        if is_going_back || !self.failover.is_current(&provider) {
            self.failover.current = None;
            self.stream.close();
        }

        let error = match round::page_to_the_end(progress, &provider, &tip).await {
            Ok(()) => {
                provider.succeeded();
                self.failover.current = Some(provider);
                return Ok(());
            }
            Err(PagingError::Store(error)) => return Err(Trouble::Store(error)),
            Err(PagingError::Provider(error)) => error,
        };
        let why = provider.failed(&error);
        // This one is backing off now, so any that is not is another.
        let has_spare = self.failover.providers.shortest_backoff().is_zero();
        match error {
            SourceError::Fault(fault) if !has_spare => Err(stop(progress, fault).await),
            _ => Err(Trouble::Source(why)),
        }
    }

    /// Forgets all that is not in the database.
    fn start_afresh(&mut self) {
        self.progress = None;
        self.failover.current = None;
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
        let provider = self.failover.current.as_ref()?;
        let progress = self.progress.as_ref()?;
        Some(self.stream.next_page(provider, &progress.target, progress.checkpoint.cursor).await)
    }

    async fn store_streamed(&mut self, page: Page) -> store::Result<()> {
        let Some(progress) = &mut self.progress else { return Ok(()) };
        progress.checkpoint.cursor = page.cursor;
        // With nothing to store, the cursor can wait for the next round's commit.
        if page.found.is_empty() {
            return Ok(());
        }
        progress.commit(page.found, progress.checkpoint.clone()).await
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
    while let Ok(Signal::Lane(_)) = signals.recv().await {}
}
