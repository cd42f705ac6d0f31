//! Notices that the wall clock has been set back, and has the queue's stored times corrected.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::Queue;
use crate::{clock::Clock, domain::Time};

/// A smaller step delays a delivery too little to matter.
const SMALLEST_STEP: Duration = Duration::from_secs(1);
/// After a step, transactions that read the clock before it get this long to commit.
const SETTLE: Duration = Duration::from_millis(250);
/// Finds what a process that is gone, such as another replica, has stored by a wrong clock.
const RETIME_EVERY: Duration = Duration::from_mins(10);
const STORE_RETRY: Duration = Duration::from_secs(5);

/// Compares the wall clock with the monotonic one.
pub(super) struct ClockSteps {
    clock: Clock,
    /// The wall clock less the monotonic one, which only a step changes: its highest since the last step back.
    highest_origin: Time,
    stepped_back: Arc<Notify>,
}

impl ClockSteps {
    pub fn new(clock: Clock) -> Self {
        Self { highest_origin: origin(&clock), clock, stepped_back: Arc::default() }
    }

    /// Costs two readings of the clock.
    pub fn look(&mut self) {
        let origin = origin(&self.clock);
        if self.highest_origin.since(origin) > SMALLEST_STEP {
            self.stepped_back.notify_one();
            self.highest_origin = origin;
        } else {
            self.highest_origin = self.highest_origin.max(origin);
        }
    }

    /// Corrects the queue at once, since the clock may have been set back while nothing ran, and again after each
    /// step back that [`Self::look`] notices. Never returns.
    pub fn keep_retiming(&self, queue: Queue) -> impl Future<Output = ()> + use<> {
        let stepped_back = self.stepped_back.clone();
        async move {
            loop {
                let pause = retime(&queue).await;
                let has_stepped_back = timeout(pause, stepped_back.notified()).await.is_ok();
                if has_stepped_back {
                    sleep(SETTLE).await;
                }
            }
        }
    }
}

fn origin(clock: &Clock) -> Time {
    clock.now() - clock.monotonic()
}

/// Gives how long the next time can wait.
async fn retime(queue: &Queue) -> Duration {
    match queue.retime().await {
        Ok(0) => RETIME_EVERY,
        Ok(deliveries) => {
            tracing::warn!(deliveries, "brought forward deliveries that were due too far off; was a clock ahead?");
            RETIME_EVERY
        }
        Err(error) => {
            tracing::warn!(%error, "cannot check the times in the delivery queue");
            STORE_RETRY
        }
    }
}
