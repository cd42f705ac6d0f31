//! The pools of requests in flight that destinations share: their merchant's, and the whole process's.
//!
//! A destination's first request draws on one pool, its next few on another and the rest on a third. One that
//! answers promptly may also draw on a fourth, which those that hang can never empty.

use std::{sync::Arc, time::Duration};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many of one merchant's strangers are served at once. Further ones wait for a sweep soon after.
pub(super) const MAX_DESTINATIONS: usize = 4096;
const NEXT_FEW: usize = 8;
const PROMPT: Duration = Duration::from_secs(1);

/// Strangers and known destinations never wait for each other's first request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// An origin of intents' own URLs that has not answered promptly of late. A merchant can name any number.
    Stranger,
    /// An endpoint, or an origin that has.
    Known,
}

/// How a destination's last attempt went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pace {
    Prompt,
    SlowOrUntried,
}

impl Pace {
    pub fn of_attempt(succeeded: bool, took: Duration) -> Self {
        if succeeded && took <= PROMPT { Self::Prompt } else { Self::SlowOrUntried }
    }
}

#[derive(Clone)]
pub(super) struct Pools {
    first_of_strangers: Arc<Semaphore>,
    first_of_known: Arc<Semaphore>,
    next_few: Arc<Semaphore>,
    rest: Arc<Semaphore>,
    for_prompt: Arc<Semaphore>,
}

impl Pools {
    pub fn for_all() -> Self {
        Self {
            first_of_strangers: pool_of(4 * MAX_DESTINATIONS),
            first_of_known: pool_of(4 * MAX_DESTINATIONS),
            next_few: pool_of(1024),
            rest: pool_of(1024),
            for_prompt: pool_of(4096),
        }
    }

    pub fn for_a_merchant() -> Self {
        Self {
            first_of_strangers: pool_of(MAX_DESTINATIONS),
            first_of_known: pool_of(MAX_DESTINATIONS),
            next_few: pool_of(128),
            rest: pool_of(192),
            for_prompt: pool_of(128),
        }
    }

    fn first(&self, standing: Standing) -> Arc<Semaphore> {
        match standing {
            Standing::Stranger => self.first_of_strangers.clone(),
            Standing::Known => self.first_of_known.clone(),
        }
    }

    fn try_take_another(&self, in_flight: usize, pace: Pace) -> Option<OwnedSemaphorePermit> {
        let usual = if in_flight < NEXT_FEW { &self.next_few } else { &self.rest };
        match usual.clone().try_acquire_owned() {
            Ok(permit) => Some(permit),
            Err(_) if pace == Pace::Prompt => self.for_prompt.clone().try_acquire_owned().ok(),
            Err(_) => None,
        }
    }
}

fn pool_of(permits: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(permits))
}

/// Leave for one request, which returns to both pools when it is dropped.
pub(super) struct Permit {
    _of_merchant: OwnedSemaphorePermit,
    _of_all: OwnedSemaphorePermit,
}

/// What one destination draws on.
pub(super) struct Allowance {
    pub merchant: Pools,
    pub all: Pools,
    pub standing: Standing,
}

impl Allowance {
    /// Permits for up to `wanted` more requests. A destination with none in flight waits for its first.
    pub async fn take(&self, in_flight: usize, wanted: usize, pace: Pace) -> Vec<Permit> {
        let mut permits = Vec::new();
        if in_flight == 0
            && let Some(first) = self.take_first().await
        {
            permits.push(first);
        }
        while permits.len() < wanted {
            let Some(permit) = self.try_take_another(in_flight + permits.len(), pace) else { break };
            permits.push(permit);
        }
        permits
    }

    async fn take_first(&self) -> Option<Permit> {
        Some(Permit {
            _of_merchant: self.merchant.first(self.standing).acquire_owned().await.ok()?,
            _of_all: self.all.first(self.standing).acquire_owned().await.ok()?,
        })
    }

    fn try_take_another(&self, in_flight: usize, pace: Pace) -> Option<Permit> {
        Some(Permit {
            _of_merchant: self.merchant.try_take_another(in_flight, pace)?,
            _of_all: self.all.try_take_another(in_flight, pace)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::{Pace::*, Standing::*, *};

    #[test]
    fn slow_destinations_leave_a_prompt_one_its_whole_window() {
        let all = Pools::for_all();
        let take = |merchant: &Pools, standing, pace| {
            let allowance = Allowance { merchant: merchant.clone(), all: all.clone(), standing };
            allowance.take(0, 64, pace).now_or_never().unwrap_or_default()
        };
        let crowded: Vec<_> = (0..10).map(|_| Pools::for_a_merchant()).collect();
        let mut held = Vec::new();
        for merchant in &crowded {
            held.extend((0..20).map(|_| take(merchant, Known, SlowOrUntried)));
        }
        held.extend((0..MAX_DESTINATIONS).map(|_| take(&crowded[0], Stranger, SlowOrUntried)));

        let other = Pools::for_a_merchant();
        let cases = [
            ("another merchant's first request", &other, Stranger, SlowOrUntried, 1),
            ("once that has been answered", &other, Stranger, Prompt, 64),
            ("the endpoint of a merchant whose origins hang", &crowded[0], Known, Prompt, 64),
            ("one more of its strangers", &crowded[0], Stranger, SlowOrUntried, 0),
        ];
        for (name, merchant, standing, pace, permits) in cases {
            assert_eq!(take(merchant, standing, pace).len(), permits, "{name}");
        }
    }
}
