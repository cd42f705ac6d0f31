//! Follows the chain for one checkpoint.
//!
//! A round asks a provider for its latest ledger and then pages to the end, which proves that
//! ledger read. Between rounds the event stream brings payments at once. Both go on from the one
//! stored cursor, which moves only in the commit that stores what it has passed.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, future::OptionFuture, stream::BoxStream};
use tokio::time::{Instant, sleep_until};

use super::Health;
use crate::{
    books::{Batch, Bookkeeper, Owners},
    domain::{CLOCK_SKEW, Checkpoint, Fault, Position, WatchScope},
    source::{self, Found, Page, Provider, Providers, SourceError, Target, Tip, backoff},
    store::{self, Signal},
};

/// A provider whose latest ledger is older than this is used only if no other is fresher.
const FROZEN_AFTER: Duration = Duration::from_secs(12);
/// Pages are gathered for one commit until either is reached.
const TRANSFERS_PER_COMMIT: usize = 400;
const PAGES_PER_COMMIT: usize = 10;
/// A stream that ends sooner than this without a record has failed, however politely.
const BRIEF_STREAM: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("{0}")]
    Source(String),
    #[error("{}", .0.explanation())]
    Stopped(Fault),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("the reader no longer exists")]
    Gone,
}

/// A checkpoint and its accounts, from one view of the database. The checkpoint's version guards both.
#[derive(Clone)]
struct Loaded {
    checkpoint: Checkpoint,
    owners: Arc<Owners>,
    target: Target,
}

struct Stream {
    pages: BoxStream<'static, source::Result<Page>>,
    opened_at: Instant,
    has_delivered: bool,
}

pub struct Watcher {
    bookkeeper: Bookkeeper,
    providers: Providers,
    scope: WatchScope,
    loaded: Option<Loaded>,
    /// The provider of the last round that succeeded.
    current: Option<Arc<Provider>>,
    stream: Option<Stream>,
    stream_failures: u32,
    reopen_at: Instant,
}

impl Watcher {
    pub fn new(bookkeeper: Bookkeeper, providers: Providers, scope: WatchScope) -> Self {
        Self {
            bookkeeper,
            providers,
            scope,
            loaded: None,
            current: None,
            stream: None,
            stream_failures: 0,
            reopen_at: Instant::now(),
        }
    }

    /// Returns only when its checkpoint has been removed.
    pub async fn run(mut self, poll: Duration, health: Arc<Health>) {
        let (mut signals, mut failures) = (self.bookkeeper.store.subscribe(), 0_u32);
        loop {
            let outcome = self.round().await;
            failures = if outcome.is_ok() { 0 } else { failures.saturating_add(1) };
            // Each provider gets a try before the watcher itself backs off.
            let own_rest =
                failures.checked_sub(self.providers.0.len() as u32).map_or(Duration::ZERO, |more| backoff(more + 1));
            let soonest = self.providers.0.iter().map(|provider| provider.backoff_left()).min().unwrap_or_default();
            let pause = match &outcome {
                Ok(()) => poll,
                Err(Trouble::Gone) => return health.note(&self.scope, None),
                Err(Trouble::Store(store::Error::Fenced)) => backoff(failures) / 4,
                Err(Trouble::Stopped(_)) => poll.max(soonest),
                Err(_) => own_rest.max(soonest),
            };
            if matches!(outcome, Err(Trouble::Source(_))) {
                self.bookkeeper.metrics.source_errors.inc();
            }
            let has_overdue = outcome.is_ok();
            if !matches!(outcome, Err(Trouble::Store(store::Error::Fenced))) {
                health.note(&self.scope, outcome.err().map(|trouble| trouble.to_string()));
            }
            if let Err(error) = self
                .until_next_round(Instant::now() + pause + Duration::from_millis(1), has_overdue, &mut signals)
                .await
            {
                tracing::debug!(checkpoint = %self.scope, %error, "cannot store what the stream brought");
                self.forget();
                tokio::time::sleep(backoff(1)).await;
            }
        }
    }

    /// Reads and stores everything through some provider's latest ledger.
    pub async fn round(&mut self) -> Result<(), Trouble> {
        let outcome = self.try_round().await;
        if matches!(outcome, Err(Trouble::Store(_) | Trouble::Stopped(_))) {
            self.forget();
        }
        outcome
    }

    fn forget(&mut self) {
        (self.loaded, self.current, self.stream) = (None, None, None);
    }

    async fn try_round(&mut self) -> Result<(), Trouble> {
        let loaded = match &self.loaded {
            Some(loaded) => loaded.clone(),
            None => self.load().await?,
        };
        let (provider, tip) = self.choose(&loaded).await?;
        if !self.is_current(&provider) || loaded.checkpoint.start_at.is_some() {
            (self.current, self.stream) = (None, None);
        }
        match self.read(&provider, &tip, loaded).await? {
            Ok(()) => {
                provider.succeeded();
                self.current = Some(provider);
                Ok(())
            }
            Err(error) => {
                let why = provider.failed(&error);
                let has_spare = self.providers.0.iter().any(|other| other.backoff_left().is_zero());
                Err(match error {
                    SourceError::Fault(fault) if !has_spare => self.stop(fault).await,
                    _ => Trouble::Source(why),
                })
            }
        }
    }

    fn is_current(&self, provider: &Arc<Provider>) -> bool {
        self.current.as_ref().is_some_and(|current| Arc::ptr_eq(current, provider))
    }

    async fn load(&mut self) -> Result<Loaded, Trouble> {
        let scope = self.scope.clone();
        let (checkpoint, accounts) =
            self.bookkeeper.store.read(move |db| Ok((db.checkpoint(&scope)?, db.accounts_of(&scope)?))).await?;
        let owners: Owners = accounts.into_iter().collect();
        let target = Target { scope: self.scope.clone(), accounts: Arc::new(owners.watchlist()) };
        Ok(self
            .loaded
            .insert(Loaded { checkpoint: checkpoint.ok_or(Trouble::Gone)?, owners: Arc::new(owners), target })
            .clone())
    }

    /// The first provider that answers, continues our chain and is fresh; failing that, the freshest.
    async fn choose(&mut self, loaded: &Loaded) -> Result<(Arc<Provider>, Tip), Trouble> {
        let (mut best, mut fault, mut errors) = (None::<(Arc<Provider>, Tip)>, None, Vec::new());
        for provider in &self.providers.0.clone() {
            let is_continuous = self.is_current(provider);
            let checked = async {
                let tip = provider.tip().await?;
                provider.check(&loaded.checkpoint, &tip, is_continuous).await.map(|()| tip)
            };
            match checked.await {
                Ok(tip) if self.bookkeeper.clock.now().since(tip.latest.at) <= FROZEN_AFTER => {
                    return Ok((provider.clone(), tip));
                }
                Ok(tip) => {
                    best = best.filter(|(_, other)| other.latest >= tip.latest).or(Some((provider.clone(), tip)))
                }
                // A gap or a reset is this checkpoint's own matter, and no reason to rest the provider.
                Err(SourceError::Fault(found)) => fault = fault.or(Some(found)),
                Err(error) => errors.push(provider.failed(&error)),
            }
        }
        match (best, fault) {
            (Some(best), _) => Ok(best),
            (None, Some(fault)) => Err(self.stop(fault).await),
            (None, None) => Err(Trouble::Source(errors.join("; "))),
        }
    }

    /// Stores the fault, so that every replica can tell why. A reset outlasts any other fault.
    async fn stop(&mut self, fault: Fault) -> Trouble {
        let Some(mut checkpoint) = self.loaded.take().map(|loaded| loaded.checkpoint) else {
            return Trouble::Stopped(fault);
        };
        if let Some(known) = checkpoint.fault.filter(|known| [fault, Fault::Reset].contains(known)) {
            return Trouble::Stopped(known);
        }
        checkpoint.fault = Some(fault);
        self.bookkeeper
            .store
            .write(move |db| db.advance_checkpoint(&mut checkpoint))
            .await
            .map_or_else(Trouble::Store, |()| Trouble::Stopped(fault))
    }

    /// The outer error is the store's, and the inner the provider's.
    async fn read(&mut self, provider: &Provider, tip: &Tip, loaded: Loaded) -> store::Result<source::Result<()>> {
        let Loaded { mut checkpoint, target, .. } = loaded;
        let mut next = match starting_point(provider, tip, &mut checkpoint).await {
            Ok(after) => gather(provider, &target, after, tip).await,
            Err(error) => Err(error),
        };
        loop {
            let page = match next {
                Ok(page) => page,
                Err(error) => return Ok(Err(error)),
            };
            (checkpoint.cursor, checkpoint.fault) = (page.cursor, None);
            if page.is_last {
                checkpoint.set_through(checkpoint.through().max(Some(tip.latest)));
            }
            // The next pages travel while these commit.
            let following = OptionFuture::from((!page.is_last).then(|| gather(provider, &target, page.cursor, tip)));
            let (saved, following) = tokio::join!(self.commit(page.found, checkpoint), following);
            (checkpoint, next) = match (saved?, following) {
                (checkpoint, Some(following)) => (checkpoint, following),
                (_, None) => return Ok(Ok(())),
            };
        }
    }

    async fn commit(&mut self, found: Found, checkpoint: Checkpoint) -> store::Result<Checkpoint> {
        let loaded = self.loaded.as_mut().ok_or(store::Error::Fenced)?;
        let batch = Batch {
            scope: self.scope.clone(),
            epoch: checkpoint.epoch,
            owners: loaded.owners.clone(),
            found,
            advance: Some(checkpoint),
        };
        loaded.checkpoint = self.bookkeeper.commit(batch).await?.0.ok_or(store::Error::Fenced)?;
        Ok(loaded.checkpoint.clone())
    }

    /// Takes payments from the stream, and expires what is overdue a batch at a time between them.
    async fn until_next_round(
        &mut self,
        deadline: Instant,
        mut has_overdue: bool,
        signals: &mut tokio::sync::broadcast::Receiver<Signal>,
    ) -> store::Result<()> {
        loop {
            let can_open =
                self.stream.is_none() && self.loaded.is_some() && self.current.is_some() && self.reopen_at < deadline;
            tokio::select! {
                biased;
                () = sleep_until(deadline) => return Ok(()),
                Some(item) = OptionFuture::from(self.stream.as_mut().map(|stream| stream.pages.next())) => self.take(item).await?,
                () = std::future::ready(()), if can_open && self.reopen_at <= Instant::now() => self.open_stream(deadline),
                () = std::future::ready(()), if has_overdue => has_overdue = self.bookkeeper.expire_overdue(&self.scope).await?,
                () = sleep_until(self.reopen_at), if can_open => {}
                signal = signals.recv() => {
                    if !matches!(signal, Ok(Signal::Lane(_))) && self.is_outdated().await? {
                        self.forget();
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Whether someone else has changed the checkpoint: the planner, `rescan`, or another replica.
    async fn is_outdated(&mut self) -> store::Result<bool> {
        let (scope, known) = (self.scope.clone(), self.loaded.as_ref().map(|loaded| loaded.checkpoint.version));
        let stored = self.bookkeeper.store.read(move |db| db.checkpoint(&scope)).await?;
        Ok(known.is_some() && stored.map(|checkpoint| checkpoint.version) != known)
    }

    fn open_stream(&mut self, next_round: Instant) {
        let pages = self
            .current
            .as_ref()
            .zip(self.loaded.as_ref())
            .and_then(|(provider, loaded)| provider.follow(&loaded.target, loaded.checkpoint.cursor));
        self.stream = pages.map(|pages| Stream { pages, opened_at: Instant::now(), has_delivered: false });
        self.reopen_at = next_round;
    }

    async fn take(&mut self, item: Option<source::Result<Page>>) -> store::Result<()> {
        let (Some(stream), Some(loaded), Some(provider)) = (&mut self.stream, &mut self.loaded, &self.current) else {
            self.stream = None;
            return Ok(());
        };
        let has_failed = match item {
            Some(Ok(page)) => {
                if page.cursor > loaded.checkpoint.cursor {
                    (stream.has_delivered, loaded.checkpoint.cursor) = (true, page.cursor);
                    // With nothing to store, the cursor can wait for the next round's commit.
                    if !page.found.is_empty() {
                        let checkpoint = loaded.checkpoint.clone();
                        self.commit(page.found, checkpoint).await?;
                    }
                }
                return Ok(());
            }
            Some(Err(error)) => {
                // Only a request limit concerns the provider as a whole: paging may work without streams.
                let is_limit = matches!(
                    error,
                    SourceError::Status { status: 429, .. } | SourceError::Status { retry_after: Some(_), .. }
                );
                let error = if is_limit { provider.failed(&error) } else { provider.describe(&error) };
                tracing::debug!(checkpoint = %self.scope, error, "the stream failed");
                true
            }
            None => !stream.has_delivered && stream.opened_at.elapsed() < BRIEF_STREAM,
        };
        self.stream_failures = if has_failed && !stream.has_delivered {
            self.stream_failures.saturating_add(1)
        } else {
            u32::from(has_failed)
        };
        let own_rest = if has_failed { backoff(self.stream_failures) } else { Duration::ZERO };
        (self.reopen_at, self.stream) = (Instant::now() + own_rest.max(provider.backoff_left()), None);
        Ok(())
    }
}

/// A few pages as one. A commit writes every database page that it touches, however little of
/// it, so a larger one costs less for each payment.
async fn gather(provider: &Provider, target: &Target, after: Position, tip: &Tip) -> source::Result<Page> {
    let mut gathered = provider.page(target, after, tip).await?;
    for _ in 1..PAGES_PER_COMMIT {
        if gathered.is_last || gathered.found.movements.len() >= TRANSFERS_PER_COMMIT {
            break;
        }
        let page = match provider.page(target, gathered.cursor, tip).await {
            Ok(page) => page,
            // What has arrived is stored all the same, and the next request meets the failure.
            Err(error) => return Ok(gathered).inspect(|_| drop(provider.failed(&error))),
        };
        gathered.found.movements.extend(page.found.movements);
        gathered.found.emissions.extend(page.found.emissions);
        (gathered.cursor, gathered.is_last) = (page.cursor, page.is_last);
    }
    Ok(gathered)
}

/// Where to page from. A checkpoint that has a time to go back to is changed to stand there; that is
/// stored with the first page.
async fn starting_point(provider: &Provider, tip: &Tip, checkpoint: &mut Checkpoint) -> source::Result<Position> {
    if let Some(time) = checkpoint.start_at.take() {
        let (place, history_starts_at) = provider.locate(time, tip).await?;
        // The minute before an account was added is a courtesy; from then on it is a promise.
        if history_starts_at.is_some_and(|start| start > time + CLOCK_SKEW) {
            return Err(SourceError::Fault(Fault::Gap));
        }
        if place < checkpoint.resume() {
            checkpoint.cursor = place;
            checkpoint.set_through(None);
        }
    }
    // Horizon goes on from its last record, which is safe even on a server that lags.
    Ok(match provider.kind {
        source::SourceKind::Horizon => checkpoint.cursor,
        source::SourceKind::Rpc => checkpoint.resume().max(Position::before(tip.oldest)),
    })
}
