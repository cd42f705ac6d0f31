//! The task that serves one [`Destination`]: the deliveries that go to one place, and so share a limit on requests.
//!
//! A delivery passes three stages, which overlap and each work in batches:
//!
//! 1. *Claim* as many due deliveries as the [`ConcurrencyWindow`] and the shared [`Allowance`] have room for.
//! 2. *Send* each in a task of its own.
//! 3. *Record* the finished attempts, many to a commit and one commit at a time.
//!
//! From its claim until it is recorded a delivery is *busy*, and is not claimed again. The worker knows nothing of
//! order, since the queue shows it only deliveries that have the turn.

use std::{collections::HashSet, mem, sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, OptionFuture},
};
use tokio::{
    sync::Notify,
    task::{JoinError, JoinSet},
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{
    Claim, Outcome, Queue, Sender,
    allowance::{Allowance, Pace, Permit},
    concurrency::{ConcurrencyWindow, MAX_WINDOW},
};
use crate::{
    domain::{DeliveryId, Destination, Time},
    rethrow,
};

/// Attempts whose results may wait for the database. Past this the destination sends nothing new.
const MAX_UNRECORDED: usize = 1024;
/// With a backlog and a mostly full window, how long to let slots free up before claiming.
const GATHER: Duration = Duration::from_millis(5);
/// With a backlog, how long results wait for others to share their commit.
const SHARE_COMMIT: Duration = Duration::from_millis(30);
/// How long to wait when other destinations hold all the permits.
const PERMIT_RETRY: Duration = Duration::from_millis(100);
const STORE_RETRY: Duration = Duration::from_millis(500);

pub(super) struct DestinationWorker {
    pub destination: Destination,
    pub queue: Queue,
    pub sender: Sender,
    pub allowance: Allowance,
    /// Notified when a commit has made one of the destination's deliveries due.
    pub wake: Arc<Notify>,
    /// A delivery further off than this is left for the dispatcher's sweep to find.
    pub horizon: Duration,
    pub stop: CancellationToken,
}

impl DestinationWorker {
    /// Returns once the destination is idle, or, when told to stop, once its attempts are recorded.
    pub async fn run(self) -> Pace {
        let widest = if self.destination.redrive { self.queue.retries.redrive_concurrency } else { MAX_WINDOW };
        let mut pipeline = Pipeline::new(widest);
        let mut recording: Option<BoxFuture<'_, Arc<[Outcome]>>> = None;

        loop {
            while let Some(joined) = pipeline.in_flight.try_join_next() {
                pipeline.finish(joined);
            }

            let next_record = if recording.is_some() { None } else { pipeline.next_record() };
            let next_claim = if self.stop.is_cancelled() { None } else { pipeline.next_claim() };
            if self.is_done(&pipeline, next_claim) {
                return pipeline.pace;
            }

            // A branch whose `OptionFuture` is empty is left out of this round.
            tokio::select! {
                biased;
                Some(recorded) = OptionFuture::from(recording.as_mut()) => {
                    recording = None;
                    pipeline.release(&recorded);
                }
                Some(()) = OptionFuture::from(next_record.map(reach)) => {
                    let outcomes = pipeline.take_finished();
                    recording = Some(self.record(outcomes).boxed());
                }
                () = self.wake.notified() => self.look_again(&mut pipeline).await,
                Some(()) = OptionFuture::from(next_claim.map(reach)) => self.claim_and_send(&mut pipeline).await,
                Some(joined) = pipeline.in_flight.join_next() => pipeline.finish(joined),
                () = self.stop.cancelled(), if !self.stop.is_cancelled() => {}
            }
        }
    }

    fn is_done(&self, pipeline: &Pipeline, next_claim: Option<Instant>) -> bool {
        if !pipeline.busy.is_empty() {
            return false;
        }
        let Some(next_claim) = next_claim else { return true };

        // A new worker would not know that the endpoint is down, and would open with a full window.
        let is_far_off = next_claim > Instant::now() + self.horizon;
        is_far_off && !pipeline.window.is_down()
    }

    /// An endpoint that was down gets a fresh start once it has been changed.
    async fn look_again(&self, pipeline: &mut Pipeline) {
        pipeline.claim_after(Duration::ZERO);
        if pipeline.window.is_down() && self.queue.revision_of(&self.destination).await > pipeline.revision {
            pipeline.window.start_afresh();
        }
    }

    async fn claim_and_send(&self, pipeline: &mut Pipeline) {
        let permits = self.take_permits(pipeline).await;
        pipeline.claimed_at = Instant::now();
        if permits.is_empty() {
            pipeline.claim_after(PERMIT_RETRY);
            return;
        }

        let is_probe = pipeline.window.is_down();
        match self.queue.claim(&self.destination, permits.len(), is_probe, pipeline.busy.clone()).await {
            Ok(claim) => self.send(claim, permits, pipeline),
            Err(error) => {
                tracing::warn!(%error, "cannot read the delivery queue");
                pipeline.claim_after(STORE_RETRY);
            }
        }
    }

    async fn take_permits(&self, pipeline: &mut Pipeline) -> Vec<Permit> {
        let taking = self.allowance.take(pipeline.in_flight.len(), pipeline.room(), pipeline.pace);
        if pipeline.busy.is_empty() {
            self.stop.run_until_cancelled(taking).await.unwrap_or_default()
        } else {
            // Results must not wait to be recorded while the destination waits for its share.
            taking.now_or_never().unwrap_or_default()
        }
    }

    /// Starts an attempt for each claimed delivery, and notes when to claim again.
    fn send(&self, claim: Claim, permits: Vec<Permit>, pipeline: &mut Pipeline) {
        let now = self.queue.clock.now();
        match claim.next_due {
            Some(due) => pipeline.claim_after(due.since(now).min(Time::DAY)),
            None => pipeline.claim_at = None,
        }

        if let Some(endpoint) = &claim.endpoint {
            pipeline.revision = Some(endpoint.revision);
        }
        for (delivery, permit) in claim.deliveries.into_iter().zip(permits) {
            // A replica that was frozen past its lease must not send what another has taken over.
            let lease_is_too_short = self.queue.store.is_shared() && delivery.leased_until < now + self.queue.timeout;
            if lease_is_too_short {
                continue;
            }

            let sender = self.sender.clone();
            let endpoint = claim.endpoint.clone();
            Arc::make_mut(&mut pipeline.busy).insert(delivery.id.clone());
            pipeline.in_flight.spawn(async move {
                let _permit = permit;
                sender.attempt(delivery, endpoint.as_deref()).await
            });
        }
    }

    /// Keeps trying, since forgetting a result would mean sending again. Hands the outcomes back when it is done.
    async fn record(&self, outcomes: Arc<[Outcome]>) -> Arc<[Outcome]> {
        while let Err(error) = self.queue.record(&self.destination.merchant, outcomes.clone()).await {
            tracing::warn!(%error, "cannot record delivery attempts yet");
            let was_stopped = self.stop.run_until_cancelled(sleep(STORE_RETRY)).await.is_none();
            if was_stopped {
                break;
            }
        }
        outcomes
    }
}

/// Which stage a worker's deliveries are in, and when it should next claim and record.
struct Pipeline {
    window: ConcurrencyWindow,
    /// Of the endpoint, at the last claim.
    revision: Option<u32>,
    pace: Pace,
    in_flight: JoinSet<Outcome>,
    /// Attempts that have ended, and wait for the next commit.
    finished: Vec<Outcome>,
    /// In flight, finished, or being recorded.
    busy: Arc<HashSet<DeliveryId>>,
    /// When the queue is next worth a look; `None` if it holds nothing more for the destination.
    claim_at: Option<Instant>,
    claimed_at: Instant,
    recorded_at: Instant,
}

impl Pipeline {
    fn new(widest: usize) -> Self {
        let now = Instant::now();
        Self {
            window: ConcurrencyWindow::new(widest),
            revision: None,
            pace: Pace::SlowOrUntried,
            in_flight: JoinSet::new(),
            finished: Vec::new(),
            busy: Arc::default(),
            claim_at: Some(now),
            claimed_at: now,
            recorded_at: now,
        }
    }

    /// How many more requests the window allows.
    fn room(&self) -> usize {
        self.window.width().saturating_sub(self.in_flight.len())
    }

    fn claim_after(&mut self, wait: Duration) {
        self.claim_at = Some(Instant::now() + wait);
    }

    /// When to claim; `None` if there is nothing to claim, or attempts must end or be recorded first.
    fn next_claim(&self) -> Option<Instant> {
        if self.room() == 0 || self.busy.len() >= MAX_UNRECORDED {
            return None;
        }
        let mut at = self.claim_at?;

        let is_mostly_full = self.room() * 2 < self.window.width();
        if is_mostly_full {
            at = at.max(self.claimed_at + GATHER);
        }
        if let Some(next_probe) = self.window.next_probe() {
            at = at.max(next_probe);
        }
        Some(at)
    }

    /// When to record; `None` if no attempt has finished.
    fn next_record(&self) -> Option<Instant> {
        if self.finished.is_empty() {
            return None;
        }
        let more_are_due = self.claim_at.is_some_and(|at| at <= Instant::now());
        let has_backlog = more_are_due || !self.in_flight.is_empty();
        let wait = if has_backlog { SHARE_COMMIT } else { Duration::ZERO };
        Some(self.recorded_at + wait)
    }

    fn finish(&mut self, joined: Result<Outcome, JoinError>) {
        let outcome = joined.unwrap_or_else(rethrow);
        let succeeded = outcome.reply.error.is_none();
        self.pace = Pace::of_attempt(succeeded, outcome.took);
        if succeeded {
            self.window.succeeded();
        } else {
            self.window.failed(outcome.took, Instant::now());
        }
        self.finished.push(outcome);
    }

    fn take_finished(&mut self) -> Arc<[Outcome]> {
        self.recorded_at = Instant::now();
        mem::take(&mut self.finished).into()
    }

    /// Ends the deliveries' time as busy. Recording them has passed turns on, so more may be due.
    fn release(&mut self, recorded: &[Outcome]) {
        let busy = Arc::make_mut(&mut self.busy);
        for outcome in recorded {
            busy.remove(&outcome.delivery);
        }
        self.claim_after(Duration::ZERO);
    }
}

/// Unlike a bare timer, which rounds up to the next millisecond, this is ready at once for the past.
async fn reach(time: Instant) {
    if time > Instant::now() {
        sleep_until(time).await;
    }
}
