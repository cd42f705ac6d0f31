//! One Horizon or RPC server, as the rest of the service sees it.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::sync::Mutex;

use super::{
    Cadence, ChainSource, PageStream, ProviderUrl, Result, SourceError, SourceKind, Target, Tip,
    client::Client,
    holes::{Hole, Thoroughness, WholeRuns},
    listings::Listings,
    plausibility,
    standing::Standing,
};
use crate::{
    clock::Clock,
    domain::{LedgerClose, Position, Time, WatchScope},
    lock,
};

/// How often a command asks before it gives up.
const COMMAND_TRIES: u32 = 5;
/// Watchers start their rounds together, and share a reading of the tip for this long at most.
const LONGEST_SHARING: Duration = Duration::from_secs(2);

pub struct Provider {
    pub kind: SourceKind,
    /// Without credentials, and unlike that of any other listed provider.
    pub name: String,
    pub place: ProviderUrl,
    pub(crate) source: Arc<dyn ChainSource>,
    pub(crate) listings: Listings,
    client: Arc<Client>,
    watchers: AtomicUsize,
    newcomers: AtomicUsize,
    tip_lifetime: Duration,
    last_tip: Mutex<Option<TipReading>>,
    pub(super) last_located: Mutex<Option<LastLocated>>,
    last_agreed: Mutex<Option<Agreed>>,
    whole_runs: WholeRuns,
    standing: std::sync::Mutex<Standing>,
}

/// Where a time is on the chain.
#[derive(Clone, Copy)]
pub(crate) struct Located {
    /// Shortly before the time.
    pub place: Position,
    /// If the provider's history does not reach back to the time, when it starts.
    pub history_starts_at: Option<Time>,
}

/// Watchers that start together look for the same time, and one search serves them all.
pub(super) struct LastLocated {
    pub time: Time,
    pub latest: LedgerClose,
    pub oldest: u32,
    pub located: Located,
}

/// At this tip, the provider gave the close that we know.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Agreed {
    known: LedgerClose,
    latest: LedgerClose,
}

/// One answer to the question for the tip.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TipReading {
    pub tip: Tip,
    /// Counts up for each provider. Two watchers may share a reading, but none takes one for two witnesses.
    pub serial: u64,
    /// By the monotonic clock.
    asked_at: Duration,
}

impl Provider {
    pub(super) fn new(
        kind: SourceKind,
        name: String,
        client: Arc<Client>,
        source: Arc<dyn ChainSource>,
        poll: Duration,
    ) -> Self {
        Self {
            kind,
            name,
            place: client.place.clone(),
            source,
            listings: Listings::default(),
            client,
            watchers: AtomicUsize::new(1),
            newcomers: AtomicUsize::new(0),
            tip_lifetime: (poll / 2).min(LONGEST_SHARING),
            last_tip: Mutex::default(),
            last_located: Mutex::default(),
            last_agreed: Mutex::default(),
            whole_runs: WholeRuns::default(),
            standing: Default::default(),
        }
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.client.clock
    }

    /// Also checks the network's passphrase.
    pub async fn tip(&self) -> Result<Tip> {
        let tip = self.source.tip().await?;
        plausibility::check_tip(&tip, self.clock().now())?;
        Ok(tip)
    }

    /// A recent reading of the tip that is newer than the one `seen`. It is asked for only if there is none.
    pub(crate) async fn shared_tip(&self, seen: Option<u64>) -> Result<TipReading> {
        self.recent_tip(|reading| seen.is_none_or(|seen| reading.serial > seen)).await
    }

    /// A recent reading of the tip that has reached `ledger`, or else a new one, which may not have.
    pub(crate) async fn tip_for(&self, ledger: u32) -> Result<Tip> {
        Ok(self.recent_tip(|reading| reading.tip.latest.ledger >= ledger).await?.tip)
    }

    async fn recent_tip(&self, will_do: impl FnOnce(&TipReading) -> bool) -> Result<TipReading> {
        let mut last = self.last_tip.lock().await;
        let now = self.client.clock.monotonic();
        if let Some(reading) = *last {
            let is_recent = now < reading.asked_at + self.tip_lifetime;
            if is_recent && will_do(&reading) && self.benched_at().is_none() {
                return Ok(reading);
            }
        }
        let serial = last.map_or(0, |reading| reading.serial + 1);
        let reading = TipReading { tip: self.tip().await?, serial, asked_at: now };
        *last = Some(reading);
        Ok(reading)
    }

    /// The close of `ledger`, or of the first one after it that the provider can tell about.
    pub(crate) async fn ledger_close(&self, ledger: u32) -> Result<Option<LedgerClose>> {
        let close = self.source.ledger_close(ledger).await?;
        if let Some(close) = close {
            plausibility::check_not_in_future(close, self.clock().now())?;
        }
        Ok(close)
    }

    /// The provider's word on a ledger that is `known`. Watchers on one beat know the same ledger, and
    /// share an answer that agrees. One that does not is asked for by each.
    pub(crate) async fn close_of_known(&self, known: LedgerClose, tip: &Tip) -> Result<Option<LedgerClose>> {
        let agreed = Some(Agreed { known, latest: tip.latest });
        let mut last = self.last_agreed.lock().await;
        if *last == agreed {
            return Ok(Some(known));
        }
        let close = self.ledger_close(known.ledger).await?;
        if close == Some(known) {
            *last = agreed;
        }
        Ok(close)
    }

    /// The first ledgers among `ledgers` that it lacks, though `tip` says that its history covers them.
    pub(crate) async fn first_hole(
        &self,
        tip: &Tip,
        ledgers: Range<u32>,
        thoroughness: Thoroughness,
    ) -> Result<Option<Hole>> {
        self.whole_runs.first_hole(&*self.source, &self.client, tip, ledgers, thoroughness).await
    }

    /// Pages as they happen, from `after` until the server closes the stream. RPC has none.
    pub fn follow(self: &Arc<Self>, target: &Target, after: Position) -> Option<PageStream> {
        self.source.clone().follow(target, after)
    }

    /// Tells it how many watchers divide its request limit, and how many newcomers come on top of those.
    pub(crate) fn share_among(&self, watchers: usize, newcomers: usize) {
        self.watchers.store(watchers, Relaxed);
        self.newcomers.store(newcomers, Relaxed);
    }

    /// Newcomers slow each other down, and nobody else.
    pub(crate) fn cadence(&self, scope: &WatchScope, poll: Duration) -> Cadence {
        let newcomers = if matches!(scope, WatchScope::Account(_)) { self.newcomers.load(Relaxed) } else { 0 };
        self.source.cadence(scope, self.watchers.load(Relaxed) + newcomers, poll)
    }

    /// When it last failed, if it has not succeeded since.
    pub(crate) fn benched_at(&self) -> Option<Duration> {
        self.client.backoff().benched_at()
    }

    /// Whether it is known to be failing.
    pub(crate) fn is_down(&self) -> bool {
        self.client.backoff().is_down(self.clock().monotonic())
    }

    /// Whether it is down, and takes long to fail.
    pub(crate) fn has_timed_out(&self) -> bool {
        self.client.backoff().has_timed_out
    }

    /// Call when `other` answers again. What began to fail with that one was probably cut off on our side, and is
    /// not known to be down until it has failed afresh.
    pub(crate) fn pardon_outage_shared_with(&self, other: &Self) {
        let since = other.client.backoff().succeeded_at;
        self.client.backoff().pardon(since);
    }

    /// Whether it had stayed behind the others for too long when it was last asked.
    pub(crate) fn is_behind(&self) -> bool {
        lock(&self.standing).is_behind()
    }

    /// Call when it has given the pages of a second opinion.
    pub(crate) fn answered(&self) {
        self.client.backoff().answer();
    }

    /// Notes whether, at this tip, it has yet to reach something that another provider has.
    pub(crate) fn note_lag(&self, tip: &Tip, is_lagging: bool) {
        let mut standing = lock(&self.standing);
        if is_lagging {
            standing.lack(tip.latest, self.clock().now(), self.clock().monotonic());
        } else {
            standing.keep_up(tip.latest);
        }
    }

    pub(crate) fn enter_dispute(&self) {
        lock(&self.standing).enter_dispute(self.clock().monotonic());
    }

    /// A liar can use up another provider's request limit, by having it asked about inventions.
    pub(crate) fn may_have_been_silenced(&self) -> bool {
        let now = self.clock().monotonic();
        let is_at_limit = self.client.backoff().is_at_limit(now);
        is_at_limit && lock(&self.standing).has_new_dispute(now)
    }

    /// A majority has contradicted it, so the others go first for a while.
    pub(crate) fn outvote(&self) {
        if self.outvoted_at().is_none() {
            tracing::warn!(
                provider = self.name,
                "the other providers have outvoted this one, and go first for an hour"
            );
        }
        lock(&self.standing).outvote(self.clock().monotonic());
    }

    pub(crate) fn outvoted_at(&self) -> Option<Duration> {
        lock(&self.standing).outvoted_at(self.clock().monotonic())
    }

    /// Whether it is benched, and the caller is now to find out whether it works again.
    pub(crate) fn claim_probe(&self) -> bool {
        self.client.backoff().claim_probe(self.client.clock.monotonic())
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
        if error.was_sent() && !error.is_request_limit() {
            self.whole_runs.doubt();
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

    /// For a request beside the watchers' rounds. Only a request limit is heeded by all who use the provider.
    pub(crate) fn failed_aside(&self, error: &SourceError) -> String {
        if error.is_request_limit() { self.failed(error) } else { self.describe(error) }
    }

    /// For a command: asks a few times, backing off in between.
    pub(crate) async fn with_retries<T, F>(&self, ask: impl Fn() -> F) -> anyhow::Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut tries = 0;
        loop {
            tries += 1;
            match ask().await {
                Ok(answer) => {
                    self.succeeded();
                    return Ok(answer);
                }
                Err(error) => self.wait_to_retry(&error, tries).await?,
            }
        }
    }

    /// Fails if asking again is of no use.
    pub(crate) async fn wait_to_retry(&self, error: &SourceError, tries: u32) -> anyhow::Result<()> {
        if tries == COMMAND_TRIES || matches!(error, SourceError::Fault(_)) {
            anyhow::bail!(self.describe(error));
        }
        let why = self.failed(error);
        tracing::warn!(error = why, "trying again");
        tokio::time::sleep(self.backoff_left() + Duration::from_millis(1)).await;
        Ok(())
    }
}
