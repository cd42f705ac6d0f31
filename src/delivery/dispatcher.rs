//! Starts a worker for each destination that has deliveries due, and wakes it when a commit adds more.
//!
//! A commit's signal only shortens the wait. The *sweep*, a regular look at the whole queue, finds whatever no
//! signal announced: retries that have come due, and what a crash or another replica left.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures_util::FutureExt;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, MissedTickBehavior, interval, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{
    Queue, Sender,
    allowance::{Allowance, MAX_DESTINATIONS, Pace, Pools, Standing},
    clock_steps::ClockSteps,
    worker::DestinationWorker,
};
use crate::{
    domain::{Destination, MerchantId},
    rethrow,
    store::{Result, Signal},
};

const DESTINATIONS_PER_READ: usize = 500;
/// Of one merchant. Past this they are forgotten, and each is a stranger until it has answered again.
const MAX_PROMPT_ORIGINS: usize = 1024;
const SOON: Duration = Duration::from_secs(1);
const LOOK_FOR_SUMMARIES: Duration = Duration::from_secs(3);
const LOOK_AT_CLOCK: Duration = Duration::from_millis(500);

pub struct Dispatcher {
    queue: Queue,
    sender: Sender,
    /// The longest time between two looks at the whole queue.
    sweep_every: Duration,
    stop: CancellationToken,
    all: Pools,
    merchants: HashMap<MerchantId, ActiveMerchant>,
    prompt_origins: HashMap<MerchantId, HashSet<String>>,
    workers: JoinSet<Ended>,
    next_sweep: Instant,
    /// Notified at each sweep.
    swept: Arc<Notify>,
}

/// A worker that has returned.
struct Ended {
    destination: Destination,
    standing: Standing,
    pace: Pace,
}

/// A merchant that has workers running.
struct ActiveMerchant {
    pools: Pools,
    /// How to wake each of them.
    destinations: HashMap<Destination, Arc<Notify>>,
    strangers: usize,
}

impl Dispatcher {
    pub fn new(queue: Queue, sender: Sender, sweep_every: Duration, stop: CancellationToken) -> Self {
        Self {
            queue,
            sender,
            sweep_every,
            stop,
            all: Pools::for_all(),
            merchants: HashMap::new(),
            prompt_origins: HashMap::new(),
            workers: JoinSet::new(),
            next_sweep: Instant::now(),
            swept: Arc::default(),
        }
    }

    /// Runs until told to stop, and then until the attempts in flight are recorded.
    pub async fn run(self) {
        let clock_steps = ClockSteps::new(self.queue.clock.clone());
        let retiming = self.stop.clone().run_until_cancelled_owned(clock_steps.keep_retiming(self.queue.clone()));
        let repairing =
            self.stop.clone().run_until_cancelled_owned(keep_repairing(self.queue.clone(), self.swept.clone()));
        let summing_up = self.stop.clone().run_until_cancelled_owned(keep_summing_up(self.queue.clone()));
        tokio::join!(self.dispatch(clock_steps), retiming, repairing, summing_up);
    }

    async fn dispatch(mut self, mut clock_steps: ClockSteps) {
        let mut signals = self.queue.store.subscribe();
        let mut clock_ticks = interval(LOOK_AT_CLOCK);
        clock_ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            // At each signal too, so that a clock which is wrong only for a moment is seen if it timed a delivery.
            clock_steps.look();
            tokio::select! {
                () = self.stop.cancelled() => break,
                _ = clock_ticks.tick() => {}
                signal = signals.recv() => match signal {
                    Ok(Signal::Due(destination)) => self.wake(destination),
                    Ok(Signal::Checkpoints) => {}
                    Ok(Signal::Anything) | Err(_) => self.next_sweep = Instant::now(),
                },
                Some(ended) = self.workers.join_next() => self.retire(ended.unwrap_or_else(rethrow)),
                () = sleep_until(self.next_sweep) => {
                    self.next_sweep = Instant::now() + self.sweep_every;
                    if let Err(error) = self.sweep().await {
                        tracing::warn!(%error, "cannot read the delivery queue");
                        self.sweep_soon();
                    }
                }
            }
        }
        self.workers.join_all().await;
    }

    /// Wakes every destination with a delivery due before the next sweep.
    async fn sweep(&mut self) -> Result<()> {
        self.swept.notify_one();
        let horizon = self.queue.clock.now() + self.sweep_every;
        let mut after = None;
        loop {
            let page = self.queue.destinations(after, DESTINATIONS_PER_READ).await?;
            let is_last_page = page.len() < DESTINATIONS_PER_READ;
            after = page.last().map(|(destination, _)| destination.clone());

            for (destination, due) in page {
                if due <= horizon {
                    self.wake(destination);
                }
            }
            if is_last_page {
                return Ok(());
            }
        }
    }

    fn sweep_soon(&mut self) {
        self.next_sweep = self.next_sweep.min(Instant::now() + SOON);
    }

    /// Wakes the destination's worker, or starts one.
    fn wake(&mut self, destination: Destination) {
        let standing = self.standing_of(&destination);
        let idle = || ActiveMerchant { pools: Pools::for_a_merchant(), destinations: HashMap::new(), strangers: 0 };
        let active = self.merchants.entry(destination.merchant.clone()).or_insert_with(idle);
        if let Some(wake) = active.destinations.get(&destination) {
            wake.notify_one();
            return;
        }
        if standing == Standing::Stranger {
            if active.strangers >= MAX_DESTINATIONS {
                self.sweep_soon();
                return;
            }
            active.strangers += 1;
        }

        let wake = Arc::new(Notify::new());
        active.destinations.insert(destination.clone(), wake.clone());
        let worker = DestinationWorker {
            destination: destination.clone(),
            queue: self.queue.clone(),
            sender: self.sender.clone(),
            allowance: Allowance { merchant: active.pools.clone(), all: self.all.clone(), standing },
            wake,
            horizon: self.sweep_every,
            stop: self.stop.clone(),
        };
        self.workers.spawn(async move {
            let pace = worker.run().await;
            Ended { destination, standing, pace }
        });
    }

    fn standing_of(&self, destination: &Destination) -> Standing {
        let prompt = self.prompt_origins.get(&destination.merchant);
        let has_answered = prompt.is_some_and(|origins| origins.contains(&destination.origin));
        if has_answered || !destination.is_intent_url() { Standing::Known } else { Standing::Stranger }
    }

    fn note_pace(&mut self, destination: &Destination, pace: Pace) {
        let origins = self.prompt_origins.entry(destination.merchant.clone()).or_default();
        if pace != Pace::Prompt {
            origins.remove(&destination.origin);
            return;
        }
        if origins.len() >= MAX_PROMPT_ORIGINS {
            origins.clear();
        }
        origins.insert(destination.origin.clone());
    }

    /// Forgets a worker that has returned.
    fn retire(&mut self, Ended { destination, standing, pace }: Ended) {
        if destination.is_intent_url() {
            self.note_pace(&destination, pace);
        }
        let Some(active) = self.merchants.get_mut(&destination.merchant) else { return };
        if standing == Standing::Stranger {
            active.strangers -= 1;
        }
        let wake = active.destinations.remove(&destination);
        if active.destinations.is_empty() {
            self.merchants.remove(&destination.merchant);
        }

        // A notification that came after the worker's last look is still waiting in `wake`.
        let woken_too_late = wake.is_some_and(|wake| wake.notified().now_or_never().is_some());
        if woken_too_late {
            self.wake(destination);
        }
    }
}

/// Finds the endpoints that the settings or a command have changed, and any repair that a crash has cut short.
async fn keep_repairing(queue: Queue, swept: Arc<Notify>) {
    loop {
        swept.notified().await;
        if let Err(error) = queue.repair_all().await {
            tracing::warn!(%error, "cannot queue what a changed endpoint has missed");
        }
    }
}

async fn keep_summing_up(queue: Queue) {
    loop {
        sleep(LOOK_FOR_SUMMARIES).await;
        if let Err(error) = queue.queue_due_summaries().await {
            tracing::warn!(%error, "cannot queue summaries");
            sleep(LOOK_FOR_SUMMARIES * 10).await;
        }
    }
}
