//! One Horizon or RPC server, as the rest of the service sees it.

use std::{sync::Arc, time::Duration};

use futures_util::{
    Stream,
    stream::{self, BoxStream},
};

use super::{
    AccountState, ChainSource, Page, ProviderUrl, Result, SourceError, SourceKind, Target, Tip, Transport,
    client::Client, horizon::Horizon, rpc::Rpc,
};
use crate::{
    clock::Clock,
    domain::{Account, Checkpoint, LedgerClose, Position, Rules},
};

/// How often a command asks before it gives up.
const COMMAND_TRIES: u32 = 5;
/// A command avoids a provider whose latest ledger is this much older than another's.
const FAR_BEHIND: Duration = Duration::from_secs(30);

pub struct Provider {
    pub kind: SourceKind,
    pub place: ProviderUrl,
    client: Arc<Client>,
    source: Arc<dyn ChainSource>,
}

impl Provider {
    /// Also checks the network's passphrase.
    pub async fn tip(&self) -> Result<Tip> {
        self.source.tip().await
    }

    /// The close of `ledger`, or of the first one after it that the provider can tell about.
    pub(crate) async fn ledger_close(&self, ledger: u32) -> Result<Option<LedgerClose>> {
        self.source.ledger_close(ledger).await
    }

    /// What follows `after`. `tip` must have been read from this provider before.
    pub async fn page(&self, target: &Target, after: Position, tip: &Tip) -> Result<Page> {
        self.source.page(target, after, tip).await
    }

    /// Pages as they happen, from `after` until the server closes the stream. RPC has none.
    pub fn follow(self: &Arc<Self>, target: &Target, after: Position) -> Option<BoxStream<'static, Result<Page>>> {
        self.source.clone().follow(target, after)
    }

    pub async fn account(&self, account: &Account) -> Result<AccountState> {
        self.source.account(account).await
    }

    pub(crate) fn resume_point(&self, checkpoint: &Checkpoint, tip: &Tip) -> Position {
        self.source.resume_point(checkpoint, tip)
    }

    /// How long it is still to be left alone.
    pub(crate) fn backoff_left(&self) -> Duration {
        self.client.backoff_left()
    }

    /// Backs off, and gives the error in words that are safe to log.
    pub fn failed(&self, error: &SourceError) -> String {
        if error.was_sent() {
            self.source.invalidate();
        }
        self.client.failed(error)
    }

    /// Call after a whole round: a provider whose root works and whose pages fail is not well.
    pub fn succeeded(&self) {
        self.client.succeeded();
    }

    pub fn describe(&self, error: &SourceError) -> String {
        self.client.describe(error)
    }

    /// Every page from `after` through `tip`, for a command: it sits out a few failures itself.
    pub fn pages<'a>(
        &'a self,
        target: &'a Target,
        after: Position,
        tip: &'a Tip,
    ) -> impl Stream<Item = Result<Page, String>> + 'a {
        stream::try_unfold(Some(after), move |next| async move {
            let Some(after) = next else { return Ok(None) };
            let page = self.with_retries(|| self.page(target, after, tip)).await?;
            let next = if page.is_last { None } else { Some(page.cursor) };
            Ok(Some((page, next)))
        })
    }

    /// Asks a few times, backing off in between.
    pub(crate) async fn with_retries<T, F>(&self, ask: impl Fn() -> F) -> Result<T, String>
    where
        F: Future<Output = Result<T>>,
    {
        let mut tries = 0;
        loop {
            tries += 1;
            let error = match ask().await {
                Ok(answer) => {
                    self.succeeded();
                    return Ok(answer);
                }
                Err(error) => error,
            };
            if tries == COMMAND_TRIES || matches!(error, SourceError::Fault(_)) {
                return Err(self.describe(&error));
            }
            let why = self.failed(&error);
            tracing::warn!(error = why, "trying again");
            tokio::time::sleep(self.backoff_left() + Duration::from_millis(1)).await;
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
        let mut providers = Vec::new();
        for place in places {
            let client = Arc::new(Client::new(place.clone(), transport.clone(), clock.clone()));
            let source: Arc<dyn ChainSource> = match kind {
                SourceKind::Horizon => Arc::new(Horizon::new(client.clone(), rules.clone(), poll / 2)),
                SourceKind::Rpc => Arc::new(Rpc::new(client.clone(), rules.clone())),
            };
            providers.push(Arc::new(Provider { kind, place: place.clone(), client, source }));
        }
        Self(providers)
    }

    /// The time between rounds, when the settings ask for `poll`.
    pub(crate) fn poll_interval(&self, poll: Duration) -> Duration {
        self.0.first().map_or(poll, |provider| provider.source.poll_interval(poll))
    }

    /// How long until any of them may be asked again.
    pub(crate) fn shortest_backoff(&self) -> Duration {
        self.0.iter().map(|provider| provider.backoff_left()).min().unwrap_or_default()
    }

    /// For a command: those that answer, the longest history first.
    pub async fn reachable(&self) -> Result<Vec<(Arc<Provider>, Tip)>, String> {
        let mut working = Vec::new();
        let mut errors = Vec::new();
        for provider in &self.0 {
            match provider.tip().await {
                Ok(tip) => working.push((provider.clone(), tip)),
                Err(error) => errors.push(provider.describe(&error)),
            }
        }

        let Some(newest) = working.iter().map(|(_, tip)| tip.latest.at).max() else {
            return Err(format!("no source answers: {}", errors.join("; ")));
        };
        working.sort_by_key(|(_, tip)| {
            let is_far_behind = newest.since(tip.latest.at) > FAR_BEHIND;
            (is_far_behind, tip.oldest)
        });
        Ok(working)
    }
}
