//! Starts a worker for each destination that has work, and wakes it when a commit adds more.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{
    Queue, Sender,
    concurrency::{Allowance, MAX_DESTINATIONS, Pools},
    worker::DestinationWorker,
};
use crate::{
    domain::{Destination, MerchantId},
    store::{Result, Signal},
};

const DESTINATIONS_PER_READ: usize = 500;
const SOON: Duration = Duration::from_secs(1);

pub struct Dispatcher {
    queue: Queue,
    sender: Sender,
    /// The longest time between two looks at the whole queue.
    sweep_every: Duration,
    stop: CancellationToken,
    all: Pools,
    merchants: HashMap<MerchantId, Active>,
    workers: JoinSet<Destination>,
    next_sweep: Instant,
}

struct Active {
    pools: Pools,
    destinations: HashMap<Destination, Arc<Notify>>,
}

impl Dispatcher {
    pub fn new(queue: Queue, sender: Sender, sweep_every: Duration, stop: CancellationToken) -> Self {
        let (merchants, workers) = (HashMap::new(), JoinSet::new());
        Self { queue, sender, sweep_every, stop, all: Pools::for_all(), merchants, workers, next_sweep: Instant::now() }
    }

    /// Runs until told to stop, and then until the attempts in flight are recorded.
    pub async fn run(mut self) {
        let mut signals = self.queue.store.subscribe();
        loop {
            tokio::select! {
                () = self.stop.cancelled() => break,
                signal = signals.recv() => match signal {
                    Ok(Signal::Lane(destination)) => self.wake(destination),
                    Ok(Signal::Readers) => {}
                    Ok(Signal::Anything) | Err(_) => self.next_sweep = Instant::now(),
                },
                Some(ended) = self.workers.join_next() => self.retire(ended.unwrap_or_else(crate::rethrow)),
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

    /// Wakes every destination with work due before the next sweep.
    async fn sweep(&mut self) -> Result<()> {
        let (horizon, mut after) = (self.queue.clock.now() + self.sweep_every, None);
        loop {
            let destinations = self.queue.destinations(after, DESTINATIONS_PER_READ).await?;
            after = destinations.get(DESTINATIONS_PER_READ - 1).map(|(destination, _)| destination.clone());
            destinations
                .into_iter()
                .filter(|(_, due)| *due <= horizon)
                .for_each(|(destination, _)| self.wake(destination));
            if after.is_none() {
                return Ok(());
            }
        }
    }

    fn sweep_soon(&mut self) {
        self.next_sweep = self.next_sweep.min(Instant::now() + SOON);
    }

    fn wake(&mut self, destination: Destination) {
        let idle = || Active { pools: Pools::for_a_merchant(), destinations: HashMap::new() };
        let active = self.merchants.entry(destination.merchant.clone()).or_insert_with(idle);
        if let Some(wake) = active.destinations.get(&destination) {
            return wake.notify_one();
        }
        if active.destinations.len() >= MAX_DESTINATIONS {
            return self.sweep_soon();
        }
        let worker = DestinationWorker {
            destination: destination.clone(),
            queue: self.queue.clone(),
            sender: self.sender.clone(),
            allowance: Allowance { merchant: active.pools.clone(), all: self.all.clone() },
            wake: active.destinations.entry(destination.clone()).or_default().clone(),
            horizon: self.sweep_every,
            stop: self.stop.clone(),
        };
        self.workers.spawn(worker.run().map(|()| destination));
    }

    fn retire(&mut self, destination: Destination) {
        let Some(active) = self.merchants.get_mut(&destination.merchant) else { return };
        let woken_too_late =
            active.destinations.remove(&destination).is_some_and(|wake| wake.notified().now_or_never().is_some());
        if active.destinations.is_empty() {
            self.merchants.remove(&destination.merchant);
        }
        if woken_too_late {
            self.wake(destination);
        }
    }
}
