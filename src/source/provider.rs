//! One Horizon or RPC server: its back-off, its secrets, and the questions that both kinds answer.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use http::HeaderMap;
use url::Url;

use super::{AccountState, Page, Request, Result, SourceError, SourceKind, Target, Tip, Transport, horizon, rpc};
use crate::{
    clock::Clock,
    domain::{Account, Checkpoint, Fault, LedgerClose, Position, Rules, Time},
};

/// For a small request, so that a hanging provider is soon passed over.
pub(super) const QUICK: Duration = Duration::from_secs(6);
pub(super) const PATIENT: Duration = Duration::from_secs(30);
/// The longest `Retry-After` that is obeyed.
const MAX_REST: Duration = Duration::from_hours(1);
/// The root of a chain this many ledgers on no longer shows whether it is the same chain.
const UNSEEN_LEDGERS: u32 = 30;

/// A quarter of a second, doubling to ten.
pub fn backoff(failures: u32) -> Duration {
    Duration::from_millis(250 << failures.saturating_sub(1).min(6)).min(Duration::from_secs(10))
}

/// Where a provider is. Its key may be anywhere but the origin, so only that is ever shown.
#[derive(Clone)]
pub struct ProviderUrl {
    pub url: Url,
    pub headers: HeaderMap,
}

impl From<Url> for ProviderUrl {
    fn from(url: Url) -> Self {
        Self { url, headers: HeaderMap::new() }
    }
}

impl ProviderUrl {
    pub fn name(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// Removes anything that may be the key from text that the provider may have echoed.
    pub fn scrub(&self, text: &str) -> String {
        let headers = self.headers.values().filter_map(|value| value.to_str().ok());
        let places = [
            self.url.path(),
            self.url.query().unwrap_or_default(),
            self.url.username(),
            self.url.password().unwrap_or_default(),
        ];
        let pieces = places.into_iter().chain(headers).flat_map(|place| place.split(['/', '&', '=', ' ']));
        pieces.filter(|piece| piece.len() >= 12).fold(text.to_owned(), |text, piece| text.replace(piece, "…"))
    }
}

pub struct Provider {
    pub kind: SourceKind,
    pub place: ProviderUrl,
    pub(super) rules: Arc<Rules>,
    pub(super) clock: Clock,
    pub(super) checks: rpc::NodeChecks,
    transport: Arc<dyn Transport>,
    rest: Mutex<Backoff>,
    /// Watchers share one reading of Horizon's root for this long.
    tip_lifetime: Duration,
    tip: tokio::sync::Mutex<Option<(Time, Tip)>>,
}

/// One back-off for every request to this URL, whichever watcher makes it.
#[derive(Default)]
struct Backoff {
    until: Time,
    failures: u32,
    why: String,
}

impl Provider {
    fn rest(&self) -> MutexGuard<'_, Backoff> {
        self.rest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How long it is still to be left alone.
    pub(crate) fn backoff_left(&self) -> Duration {
        self.rest().until.since(self.clock.now())
    }

    /// Backs off, and gives the error in words that are safe to log.
    pub fn failed(&self, error: &SourceError) -> String {
        let (mut rest, now) = (self.rest(), self.clock.now());
        if !matches!(error, SourceError::Resting(_)) {
            // Requests that were in flight together have failed once, not once each.
            rest.failures = rest.failures.saturating_add(u32::from(rest.until <= now));
            let asked =
                if let SourceError::Status { retry_after: Some(wait), .. } = error { *wait } else { Duration::ZERO };
            rest.until = rest.until.max(now + backoff(rest.failures).max(asked.min(MAX_REST)));
            rest.why = self.describe(error);
            self.checks.invalidate();
        }
        rest.why.clone()
    }

    pub fn describe(&self, error: &SourceError) -> String {
        format!("{}: {}", self.place.name(), self.place.scrub(&error.to_string()).replace(char::is_control, " "))
    }

    /// Call after a whole round: a provider whose root works and whose pages fail is not well.
    pub fn succeeded(&self) {
        self.rest().failures = 0;
    }

    fn request(&self, url: Url, body: Option<String>, timeout: Duration) -> Result<Request> {
        match self.backoff_left().is_zero() {
            true => Ok(Request { url, headers: self.place.headers.clone(), body, timeout }),
            false => Err(SourceError::Resting(self.rest().why.clone())),
        }
    }

    /// The body of a 200.
    pub(super) async fn fetch(&self, url: Url, body: Option<String>, timeout: Duration) -> Result<String> {
        let response = self.transport.fetch(self.request(url, body, timeout)?).await?;
        match response.status {
            200 => Ok(String::from_utf8(response.body)
                .unwrap_or_else(|broken| String::from_utf8_lossy(broken.as_bytes()).into_owned())),
            404 if String::from_utf8_lossy(&response.body).contains("horizon-errors/not_found") => {
                Err(SourceError::NotFound)
            }
            status => Err(SourceError::Status { status, retry_after: response.retry_after }),
        }
    }

    pub(super) fn events(&self, url: Url) -> BoxStream<'static, Result<String>> {
        self.request(url, None, PATIENT)
            .map_or_else(|resting| stream::iter([Err(resting)]).boxed(), |request| self.transport.stream(request))
    }

    /// Also checks the network's passphrase.
    pub async fn tip(&self) -> Result<Tip> {
        if self.kind == SourceKind::Rpc {
            return rpc::tip(self).await;
        }
        let mut shared = self.tip.lock().await;
        let now = self.clock.now();
        match *shared {
            Some((read_at, tip))
                if read_at <= now && now < read_at + self.tip_lifetime && self.backoff_left().is_zero() =>
            {
                Ok(tip)
            }
            _ => Ok(shared.insert((now, horizon::tip(self).await?)).1),
        }
    }

    /// The close of `ledger`, or of the first one after it that the provider can tell about.
    pub(crate) async fn ledger_close(&self, ledger: u32) -> Result<Option<LedgerClose>> {
        match self.kind {
            SourceKind::Horizon => horizon::ledger(self, ledger).await,
            SourceKind::Rpc => rpc::ledger_close(self, ledger).await,
        }
    }

    /// What follows `after`. `tip` must have been read from this provider before.
    pub async fn page(&self, target: &Target, after: Position, tip: &Tip) -> Result<Page> {
        match self.kind {
            SourceKind::Horizon => horizon::page(self, target, after, tip).await,
            SourceKind::Rpc => rpc::page(self, target, after, tip).await,
        }
    }

    /// Every page from `after` through `tip`, for a command: it sits out a few failures itself.
    pub fn pages<'a>(
        &'a self,
        target: &'a Target,
        after: Position,
        tip: &'a Tip,
    ) -> impl Stream<Item = Result<Page, String>> + 'a {
        stream::try_unfold(Some(after), move |after| async move {
            let Some(after) = after else { return Ok(None) };
            let page = self.with_retries(|| self.page(target, after, tip)).await?;
            let next = (!page.is_last).then_some(page.cursor);
            Ok(Some((page, next)))
        })
    }

    /// Tries up to five times, backing off in between.
    pub(crate) async fn with_retries<T, F: Future<Output = Result<T>>>(
        &self,
        ask: impl Fn() -> F,
    ) -> Result<T, String> {
        let mut tries = 0;
        loop {
            tries += 1;
            match ask().await {
                Ok(answer) => break Ok(answer),
                Err(error) if tries == 5 || matches!(error, SourceError::Fault(_)) => break Err(self.describe(&error)),
                Err(error) => tracing::warn!(error = self.failed(&error), "trying again"),
            }
            tokio::time::sleep(self.backoff_left() + Duration::from_millis(1)).await;
        }
        .inspect(|_| self.succeeded())
    }

    /// Pages as they happen, from `after` until the server closes the stream. RPC has none.
    pub fn follow(self: &Arc<Self>, target: &Target, after: Position) -> Option<BoxStream<'static, Result<Page>>> {
        (self.kind == SourceKind::Horizon).then(|| horizon::follow(self.clone(), target.clone(), after))
    }

    pub async fn account(&self, account: &Account) -> Result<AccountState> {
        match self.kind {
            SourceKind::Horizon => horizon::account(self, account).await,
            SourceKind::Rpc => rpc::account(self, account).await,
        }
    }

    /// A place shortly before `time`, found by reading, since ledgers are not evenly spaced. If
    /// the provider's history does not reach back that far, also gives the time at which it starts.
    pub async fn locate(&self, time: Time, tip: &Tip) -> Result<(Position, Option<Time>)> {
        if tip.latest.at < time {
            return Ok((Position::end_of(tip.latest.ledger), None));
        }
        let (mut early, mut late, mut step) = (None, tip.latest.ledger, 16_u32);
        let mut earliest_seen = tip.latest.at;
        while early.is_none_or(|early: u32| late.saturating_sub(early) > 4) && late > tip.oldest {
            let ledger = early.map_or(late.saturating_sub(step).max(tip.oldest), |early| early.midpoint(late));
            match self.ledger_close(ledger).await? {
                Some(close) if close.at < time => early = Some(ledger),
                close => (late, earliest_seen) = (ledger, close.map_or(earliest_seen, |close| close.at)),
            }
            step = step.saturating_mul(4);
        }
        // A network's first ledgers have nothing before them to miss.
        let starts_at = Some(tip.oldest_at.unwrap_or(earliest_seen)).filter(|start| *start > time && tip.oldest > 2);
        Ok(early.map_or((Position::before(tip.oldest), starts_at), |early| (Position::end_of(early), None)))
    }

    /// Checks that this provider's chain goes on from where `checkpoint` stands. `is_continuous` says
    /// that the caller has already seen it do so at the checkpoint's last ledger.
    pub async fn check(&self, checkpoint: &Checkpoint, tip: &Tip, is_continuous: bool) -> Result<()> {
        if let Some(through) = checkpoint.through() {
            let oldest = tip.oldest_at.map(|at| LedgerClose { ledger: tip.oldest, at });
            let was_reset = checkpoint.fault == Some(Fault::Reset);
            let is_doubtful =
                was_reset || !is_continuous || tip.latest.ledger > through.ledger.saturating_add(UNSEEN_LEDGERS);
            let is_held = (tip.oldest..=tip.latest.ledger).contains(&through.ledger);
            let ledger_close = if is_doubtful && is_held { self.ledger_close(through.ledger).await? } else { None };
            let is_contradicted =
                [Some(tip.latest), oldest, ledger_close].into_iter().flatten().any(|close| close.contradicts(through));
            if is_contradicted || (was_reset && ledger_close != Some(through)) {
                return Err(SourceError::Fault(Fault::Reset));
            }
        }
        match checkpoint.first_unread() < tip.oldest && tip.oldest > 2 {
            true => Err(SourceError::Fault(Fault::Gap)),
            false => Ok(()),
        }
    }
}

/// Providers of one kind, in order of preference.
#[derive(Clone)]
pub struct Providers(pub Vec<Arc<Provider>>);

impl Providers {
    pub fn new(
        kind: SourceKind,
        places: &[ProviderUrl],
        transport: &Arc<dyn Transport>,
        rules: &Arc<Rules>,
        clock: &Clock,
        poll: Duration,
    ) -> Self {
        let provider = |place: &ProviderUrl| Provider {
            kind,
            place: place.clone(),
            rules: rules.clone(),
            clock: clock.clone(),
            checks: rpc::NodeChecks::default(),
            transport: transport.clone(),
            rest: Mutex::default(),
            tip_lifetime: poll / 2,
            tip: tokio::sync::Mutex::default(),
        };
        Self(places.iter().map(provider).map(Arc::new).collect())
    }

    /// For a command: those that answer, the longest history first.
    pub async fn reachable(&self) -> Result<Vec<(Arc<Provider>, Tip)>, String> {
        let (mut working, mut errors) = (Vec::new(), Vec::new());
        for provider in &self.0 {
            match provider.tip().await {
                Ok(tip) => working.push((provider.clone(), tip)),
                Err(error) => errors.push(provider.describe(&error)),
            }
        }
        let newest = working
            .iter()
            .map(|(_, tip)| tip.latest.at)
            .max()
            .ok_or_else(|| format!("no source answers: {}", errors.join("; ")))?;
        working.sort_by_key(|(_, tip)| (newest.since(tip.latest.at) > PATIENT, tip.oldest));
        Ok(working)
    }
}
