//! Works one destination: claims, sends and records, all at once and each in batches.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, OptionFuture},
};
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{
    Outcome, Queue, Sender,
    concurrency::{Allowance, ConcurrencyWindow, MAX_WINDOW},
};
use crate::domain::{DeliveryId, Destination, Time};

/// Attempts whose results may wait for the database. Past this the destination sends nothing new.
const MAX_UNRECORDED: usize = 1024;
/// With a backlog and a mostly full window, how long to let slots free up before claiming.
const GATHER: Duration = Duration::from_millis(5);
/// With a backlog, how long results wait for others to share their commit.
const SHARE_COMMIT: Duration = Duration::from_millis(30);
const STORE_RETRY: Duration = Duration::from_millis(500);

pub(super) struct DestinationWorker {
    pub destination: Destination,
    pub queue: Queue,
    pub sender: Sender,
    pub allowance: Allowance,
    pub wake: Arc<Notify>,
    /// Work further off than this is left for the dispatcher's sweep to find.
    pub horizon: Duration,
    pub stop: CancellationToken,
}

struct Progress {
    window: ConcurrencyWindow,
    flying: JoinSet<Outcome>,
    /// In flight, or attempted and not yet recorded.
    busy: Arc<HashSet<DeliveryId>>,
    finished: Vec<Outcome>,
    recorded_at: Instant,
    /// When the destination is next worth a look.
    claim_at: Option<Instant>,
    claimed_at: Instant,
}

impl Progress {
    fn room(&self) -> usize {
        self.window.window().saturating_sub(self.flying.len())
    }

    /// When to claim, as far as the destination itself can tell; `None` while it must wait for attempts.
    fn next_claim(&self) -> Option<Instant> {
        let gather = (self.room() * 2 < self.window.window()).then(|| self.claimed_at + GATHER);
        let at = self.claim_at.filter(|_| self.room() > 0 && self.busy.len() < MAX_UNRECORDED)?;
        Some(at).max(gather).max(self.window.next_probe())
    }

    fn next_record(&self) -> Option<Instant> {
        let has_backlog = !self.flying.is_empty() || self.claim_at.is_some_and(|at| at <= Instant::now());
        (!self.finished.is_empty()).then(|| self.recorded_at + if has_backlog { SHARE_COMMIT } else { Duration::ZERO })
    }

    fn land(&mut self, outcome: Outcome) {
        match outcome.reply.error {
            None => self.window.succeeded(),
            Some(_) => self.window.failed(outcome.took),
        }
        self.finished.push(outcome);
    }
}

impl DestinationWorker {
    /// Returns once the destination is idle, or, when told to stop, once its attempts are recorded.
    pub async fn run(self) {
        let widest = if self.destination.redrive { self.queue.retries.redrive_concurrency } else { MAX_WINDOW };
        let (flying, busy, now) = (JoinSet::new(), Arc::default(), Instant::now());
        let mut progress = Progress {
            window: ConcurrencyWindow::new(widest),
            flying,
            busy,
            finished: Vec::new(),
            recorded_at: now,
            claim_at: Some(now),
            claimed_at: now,
        };
        let mut recording: Option<BoxFuture<'_, Arc<[Outcome]>>> = None;
        loop {
            while let Some(landed) = progress.flying.try_join_next() {
                progress.land(landed.unwrap_or_else(crate::rethrow));
            }
            let next_record = progress.next_record().filter(|_| recording.is_none());
            let next_claim = progress.next_claim().filter(|_| !self.stop.is_cancelled());
            let is_far = |at: Instant| at > Instant::now() + self.horizon && progress.window.next_probe().is_none();
            if progress.busy.is_empty() && next_claim.is_none_or(is_far) {
                return;
            }
            tokio::select! {
                biased;
                Some(recorded) = OptionFuture::from(recording.as_mut()) => {
                    recording = None;
                    for outcome in recorded.iter() {
                        Arc::make_mut(&mut progress.busy).remove(&outcome.delivery);
                    }
                    progress.claim_at = Some(Instant::now());
                }
                Some(()) = OptionFuture::from(next_record.map(reach)) => {
                    progress.recorded_at = Instant::now();
                    recording = Some(self.record(std::mem::take(&mut progress.finished).into()).boxed());
                }
                () = self.wake.notified() => progress.claim_at = Some(Instant::now()),
                Some(()) = OptionFuture::from(next_claim.map(reach)) => self.launch(&mut progress).await,
                Some(landed) = progress.flying.join_next() => progress.land(landed.unwrap_or_else(crate::rethrow)),
                () = self.stop.cancelled(), if !self.stop.is_cancelled() => {}
            }
        }
    }

    async fn launch(&self, progress: &mut Progress) {
        let taking = self.allowance.take(progress.flying.len(), progress.room());
        let permits = match progress.busy.is_empty() {
            true => self.stop.run_until_cancelled(taking).await,
            // Results must not wait to be recorded while the destination waits for its share.
            false => taking.now_or_never(),
        };
        progress.claimed_at = Instant::now();
        let Some(permits) = permits.filter(|permits| !permits.is_empty()) else {
            return progress.claim_at = Some(Instant::now() + GATHER * 20);
        };
        let is_probe = progress.window.next_probe().is_some();
        let claim = match self.queue.claim(&self.destination, permits.len(), is_probe, progress.busy.clone()).await {
            Ok(claim) => claim,
            Err(error) => {
                tracing::warn!(%error, "cannot read the delivery queue");
                return progress.claim_at = Some(Instant::now() + STORE_RETRY);
            }
        };
        let now = self.queue.clock.now();
        progress.claim_at = claim.next_due.map(|due| Instant::now() + due.since(now).min(Time::DAY));
        for (delivery, permit) in claim.deliveries.into_iter().zip(permits) {
            // A replica that was frozen past its lease must not send what another has taken over.
            if self.queue.store.is_shared() && delivery.leased_until < now + self.queue.timeout {
                continue;
            }
            let (sender, endpoint) = (self.sender.clone(), claim.endpoint.clone());
            Arc::make_mut(&mut progress.busy).insert(delivery.id.clone());
            progress.flying.spawn(async move {
                let _permit = permit;
                sender.attempt(delivery, endpoint.as_deref()).await
            });
        }
    }

    /// Keeps trying, since forgetting a result would mean sending again.
    async fn record(&self, outcomes: Arc<[Outcome]>) -> Arc<[Outcome]> {
        while let Err(error) = self.queue.record(&self.destination.merchant, outcomes.clone()).await {
            tracing::warn!(%error, "cannot record delivery attempts yet");
            if self.stop.run_until_cancelled(sleep(STORE_RETRY)).await.is_none() {
                break;
            }
        }
        outcomes
    }
}

/// Unlike a bare timer, which rounds up to the next millisecond, this is ready at once for the past.
async fn reach(time: Instant) {
    if time > Instant::now() {
        sleep_until(time).await;
    }
}
