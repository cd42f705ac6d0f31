//! The task that moves one checkpoint along the chain.
//!
//! It works in rounds. A round picks a provider whose chain continues ours (`choose.rs`), and pages to its latest
//! ledger (`round.rs`). Two such passes prove a ledger read (`reader/`), and only that proof lets an intent expire.
//! The cursor moves only in the commit that stores what it has passed (`progress.rs`). Between rounds the event
//! stream brings payments at once (`live_stream.rs`). Where other providers are listed, they are asked before
//! anything is stored or expires (`confirm/`).

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{
    sync::broadcast,
    time::{Instant, sleep, sleep_until},
};

use super::{
    Health,
    choose::{Choice, Chooser},
    clock_repair,
    confirm::{Panel, second_reading::Report},
    live_stream::LiveStream,
    newcomers,
    progress::Progress,
    reader::{self, ReadError, Witness},
    round,
    starting_point::Acquaintance,
};
use crate::{
    books::Bookkeeper,
    clock::Clock,
    domain::{Checkpoint, Fault, Found, WatchScope},
    source::{Page, Provider, Providers, SourceError, backoff},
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
    poll: Duration,
    chooser: Chooser,
    /// `None` when the checkpoint has to be read from the database again.
    progress: Option<Progress>,
    stream: LiveStream,
    /// A second provider's, which confirms the first's for no request.
    echo: LiveStream,
    signals: broadcast::Receiver<Signal>,
}

/// Why a round did not get through. What it committed before stays.
#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("{0}")]
    Source(String),
    #[error("{}", .0.explanation())]
    Stopped(Fault),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("the checkpoint no longer exists")]
    Gone,
}

/// What ends a wait between rounds.
enum Wake {
    RoundIsDue,
    Streamed(Page),
    Echoed(Page),
    /// Time to ask again about what waits, or to go on with a review.
    SecondOpinionIsDue,
    Reviewed(store::Result<Report>),
    CheckpointsMayHaveChanged,
}

impl Watcher {
    pub fn new(bookkeeper: Bookkeeper, providers: Providers, scope: WatchScope, poll: Duration) -> Self {
        Self {
            signals: bookkeeper.store.subscribe(),
            bookkeeper,
            scope,
            poll,
            chooser: Chooser::new(providers),
            progress: None,
            stream: LiveStream::default(),
            echo: LiveStream::default(),
        }
    }

    /// Returns only when its checkpoint has been removed.
    pub async fn run(mut self, health: Arc<Health>) {
        let mut failures = 0_u32;
        loop {
            let pause = match self.round().await {
                Ok(()) => {
                    failures = 0;
                    match self.progress.as_ref().and_then(Progress::why_held_up) {
                        Some(why) => health.report(&self.scope, why.into()),
                        None => health.clear(&self.scope),
                    }
                    self.after_good_round()
                }
                Err(Trouble::Gone) => {
                    health.clear(&self.scope);
                    return;
                }
                Err(trouble) => {
                    failures = failures.saturating_add(1);
                    self.report(&trouble, &health);
                    self.pause_after(&trouble, failures)
                }
            };
            self.between_rounds(pause + TIMER_SLACK).await;
        }
    }

    /// Gives the time until the next round.
    fn after_good_round(&mut self) -> Duration {
        let (Some(provider), Some(progress)) = (self.chooser.current(), &self.progress) else { return self.poll };
        let between_rounds = provider.cadence(&self.scope, self.poll).between_rounds;
        self.chooser.probe_benched(&progress.target, progress.checkpoint.cursor);
        // All watchers start their rounds on the same beat, so that one reading of the tip serves them.
        let into_beat = self.bookkeeper.clock.monotonic().as_micros() % between_rounds.as_micros().max(1);
        between_rounds.saturating_sub(Duration::from_micros(into_beat as u64))
    }

    /// Reads and stores everything through some provider's latest ledger.
    pub async fn round(&mut self) -> Result<(), Trouble> {
        let mut progress = match self.progress.take() {
            Some(progress) => progress,
            None => {
                let panel = Panel::new(self.bookkeeper.clone(), self.chooser.providers.clone());
                Progress::load(&self.bookkeeper, &panel, &self.scope).await?.ok_or(Trouble::Gone)?
            }
        };
        let outcome = self.passes(&mut progress).await;
        if outcome.is_err() {
            self.start_afresh();
        }
        if matches!(outcome, Ok(()) | Err(Trouble::Source(_))) {
            self.progress = Some(progress);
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
        self.chooser.suspicion = None;
        progress.second_reading.count_round();
        if self.scope == WatchScope::Network
            && let Some(provider) = self.chooser.current()
        {
            newcomers::take_in(progress, provider).await?;
        }
        Ok(())
    }

    /// Says whether another pass is needed at once.
    async fn pass(&mut self, progress: &mut Progress) -> Result<bool, Trouble> {
        progress.newly_found = 0;
        progress.was_held_up = false;
        let witness = self.choose(progress).await?;
        self.chooser.start_using(&witness.provider);
        progress.begin_pass(&witness);
        let outcome = round::pass(progress, &witness).await;
        progress.end_pass(&witness.provider, outcome.is_err());
        match outcome {
            Ok(needs_another) => {
                witness.provider.succeeded();
                self.chooser.is_working = true;
                Ok(needs_another)
            }
            Err(error) => Err(self.trouble_from(error, &witness, progress).await),
        }
    }

    /// Picks the provider for a pass, and moves the checkpoint to where that one goes on from.
    async fn choose(&mut self, progress: &mut Progress) -> Result<Witness, Trouble> {
        let choice = self.chooser.choose(&self.bookkeeper, &progress.checkpoint).await?;
        if let Choice::Provider(witness, _) | Choice::NotYet(witness, _) | Choice::Fault(_, Some(witness)) = &choice {
            match clock_repair::repair(progress, witness).await {
                Ok(false) => {}
                Ok(true) => return Err(store::Error::Fenced.into()),
                Err(error) => return Err(self.trouble_from(error, witness, progress).await),
            }
        }

        match choice {
            Choice::Provider(witness, next) => {
                let is_going_back = next.cursor < progress.checkpoint.cursor;
                if is_going_back || self.chooser.acquaintance(&witness.provider) != Acquaintance::Current {
                    self.stream.close();
                }
                progress.move_to(next).await?;
                Ok(witness)
            }
            Choice::NotYet(_, next) => {
                progress.move_to(next).await?;
                let why = "the source's latest ledger closed before watching began; it is behind, \
                           or this machine's clock is ahead";
                Err(Trouble::Source(why.into()))
            }
            Choice::Fault(fault, _) => Err(self.suspect(progress, fault).await),
            Choice::AllFailed(why) => Err(Trouble::Source(why)),
        }
    }

    async fn trouble_from(&mut self, error: ReadError, witness: &Witness, progress: &mut Progress) -> Trouble {
        let error = match error {
            ReadError::Provider(error) => error,
            ReadError::Store(error) => return Trouble::Store(error),
        };
        let why = witness.provider.failed(&error);
        // This one is backing off now, so any that is not is another.
        let has_spare = self.chooser.providers.shortest_backoff().is_zero();
        match error {
            SourceError::Fault(fault) if !has_spare => self.suspect(progress, fault).await,
            _ => Trouble::Source(why),
        }
    }

    /// Stops the watcher for a fault that has lasted. Until then it is a failed request.
    async fn suspect(&mut self, progress: &mut Progress, fault: Fault) -> Trouble {
        let known = progress.checkpoint.fault;
        if !self.chooser.has_lasted(fault) && known.is_none() {
            return Trouble::Source("the source does not fit what is stored; asking again".into());
        }
        // The fault is stored, so that every replica can tell why. A reset outlasts any other.
        let fault = if known == Some(Fault::Reset) { Fault::Reset } else { fault };
        match progress.move_to(Checkpoint { fault: Some(fault), ..progress.checkpoint.clone() }).await {
            Ok(()) => Trouble::Stopped(fault),
            Err(error) => Trouble::Store(error),
        }
    }

    /// Forgets all that is not in the database.
    fn start_afresh(&mut self) {
        self.progress = None;
        self.chooser.is_working = false;
        self.stream.close();
        self.echo.close();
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

    fn pause_after(&self, trouble: &Trouble, failures: u32) -> Duration {
        let providers = &self.chooser.providers;
        // Each provider gets a try before the watcher itself backs off.
        let own_backoff = match failures.checked_sub(providers.0.len() as u32) {
            Some(failures_past_providers) => backoff(failures_past_providers + 1),
            None => Duration::ZERO,
        };
        match trouble {
            // Nothing is broken, and the wait only keeps two writers from racing for ever.
            Trouble::Store(store::Error::Fenced) => backoff(failures) / 4,
            Trouble::Stopped(_) => self.poll.max(providers.shortest_backoff()),
            _ if self.chooser.suspicion.is_some() => self.poll.min(SECOND_LOOK).max(providers.shortest_backoff()),
            _ => own_backoff.max(providers.shortest_backoff()),
        }
    }

    /// Takes payments from the stream, and expires what is overdue a batch at a time between them.
    pub async fn between_rounds(&mut self, pause: Duration) {
        if let Err(error) = self.work_until(Instant::now() + pause).await {
            tracing::debug!(checkpoint = %self.scope, %error, "cannot store what the stream brought");
            self.start_afresh();
            sleep(backoff(1)).await;
        }
    }

    async fn work_until(&mut self, next_round: Instant) -> store::Result<()> {
        let mut may_have_overdue = true;
        loop {
            let wake = if self.chooser.is_working
                && let Some(report) = self.progress.as_mut().and_then(Progress::start_review_if_due)
            {
                Wake::Reviewed(report)
            } else if may_have_overdue {
                // A batch is expired only while nothing else is ready.
                let Some(wake) = self.wait(next_round).now_or_never() else {
                    may_have_overdue = self.expire_overdue().await?;
                    continue;
                };
                wake
            } else {
                self.wait(next_round).await
            };

            may_have_overdue |= matches!(wake, Wake::Reviewed(_));
            if self.attend_to(wake).await? {
                return Ok(());
            }
        }
    }

    /// Says whether the next round is due.
    async fn attend_to(&mut self, wake: Wake) -> store::Result<bool> {
        let Some(progress) = &mut self.progress else { return Ok(matches!(wake, Wake::RoundIsDue)) };
        match wake {
            Wake::RoundIsDue => return Ok(true),
            Wake::Streamed(page) => self.store_streamed(page).await?,
            Wake::Echoed(page) => progress.commit_streamed(Found::default(), page.found).await?,
            Wake::SecondOpinionIsDue => progress.commit_in_place(Found::default()).await?,
            Wake::Reviewed(report) => {
                progress.second_reading.take(report?, &progress.panel);
                return Ok(false);
            }
            Wake::CheckpointsMayHaveChanged => {
                let is_outdated = progress.is_outdated().await?;
                if is_outdated {
                    self.start_afresh();
                }
                return Ok(is_outdated);
            }
        }
        Ok(self.progress.as_ref().is_some_and(Progress::has_backlog))
    }

    /// Expires a batch of what the last round has proved late, and says whether more may remain.
    pub async fn expire_overdue(&mut self) -> store::Result<bool> {
        match &mut self.progress {
            Some(progress) if self.chooser.is_working => progress.expire_overdue().await,
            _ => Ok(false),
        }
    }

    async fn wait(&mut self, next_round: Instant) -> Wake {
        let Self { chooser, stream, echo, signals, scope, poll, .. } = self;
        let (Some(first), Some(progress)) = (chooser.current(), &mut self.progress) else {
            return tokio::select! {
                () = sleep_until(next_round) => Wake::RoundIsDue,
                () = checkpoints_may_have_changed(signals) => Wake::CheckpointsMayHaveChanged,
            };
        };
        let Progress { target, checkpoint, waiting, second_reading, panel, .. } = progress;
        let streams = |provider: &Arc<Provider>| provider.cadence(scope, *poll).streams;
        let is_streaming = streams(first);
        if !is_streaming {
            stream.close();
        }
        let second = panel.second_to(first).filter(|second| is_streaming && streams(second));
        if waiting.listen_to(second.as_ref()) {
            echo.close();
        }

        let echoed = async { Some(echo.next_page(second.as_ref()?, target, checkpoint.cursor).await) };
        let due_at = [waiting.ask_at(), second_reading.again_at()].into_iter().flatten().min();
        tokio::select! {
            biased;
            () = sleep_until(next_round) => Wake::RoundIsDue,
            () = until(due_at, first.clock()) => Wake::SecondOpinionIsDue,
            page = stream.next_page(first, target, checkpoint.cursor), if is_streaming && !waiting.is_full() => {
                Wake::Streamed(page)
            }
            report = second_reading.report() => Wake::Reviewed(report),
            () = checkpoints_may_have_changed(signals) => Wake::CheckpointsMayHaveChanged,
            Some(page) = echoed => Wake::Echoed(page),
        }
    }

    async fn store_streamed(&mut self, page: Page) -> store::Result<()> {
        let (Some(provider), Some(progress)) = (self.chooser.current(), &mut self.progress) else { return Ok(()) };
        let through = progress.checkpoint.through();
        match reader::check_streamed(provider, &self.bookkeeper.store, through, &page.found).await {
            Ok(()) => progress.commit_streamed(page.found, Found::default()).await,
            Err(ReadError::Provider(error)) => {
                self.stream.fail(provider, &progress.target, &error);
                Ok(())
            }
            Err(ReadError::Store(error)) => Err(error),
        }
    }
}

/// `at` is a reading of the monotonic clock. Without one, it waits for ever.
async fn until(at: Option<Duration>, clock: &Clock) {
    match at.map(|at| at.saturating_sub(clock.monotonic())) {
        None => std::future::pending().await,
        Some(Duration::ZERO) => {}
        Some(left) => sleep(left + TIMER_SLACK).await,
    }
}

/// Waits out the signals that only concern deliveries.
pub(super) async fn checkpoints_may_have_changed(signals: &mut broadcast::Receiver<Signal>) {
    while let Ok(Signal::Due(_)) = signals.recv().await {}
}
