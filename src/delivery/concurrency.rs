//! How many requests a destination may have in flight: by its own record, and out of shared pools.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::Instant,
};

/// Destinations of one merchant that are worked at once. Further ones wait for a sweep soon after.
pub(super) const MAX_DESTINATIONS: usize = 1024;
const FIRST_WINDOW: usize = 32;
pub(super) const MAX_WINDOW: usize = 64;

/// An endpoint is taken to be down once this many attempts in a row have failed, over this long.
const DOWN_AFTER: (u32, Duration) = (20, Duration::from_secs(2));
/// The pause between probes is a twentieth of the outage so far, within these limits.
const PROBE_PAUSE: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(10));

/// A destination's window. Each success widens it by one, so it doubles with every round trip. While
/// the endpoint is down it is one probe at a time, and it widens again from there.
pub(super) struct ConcurrencyWindow {
    window: usize,
    widest: usize,
    failures: u32,
    failing_since: Instant,
    next_probe: Option<Instant>,
}

impl ConcurrencyWindow {
    pub fn new(widest: usize) -> Self {
        Self { window: FIRST_WINDOW.min(widest), widest, failures: 0, failing_since: Instant::now(), next_probe: None }
    }

    pub fn window(&self) -> usize {
        self.window
    }

    /// Set while the endpoint is down.
    pub fn next_probe(&self) -> Option<Instant> {
        self.next_probe
    }

    pub fn succeeded(&mut self) {
        (self.window, self.failures, self.next_probe) = ((self.window + 1).min(self.widest), 0, None);
    }

    pub fn failed(&mut self, took: Duration) {
        let now = Instant::now();
        if self.failures == 0 {
            self.failing_since = now.checked_sub(took).unwrap_or(now);
        }
        self.failures = self.failures.saturating_add(1);
        let outage = now - self.failing_since;
        if self.failures >= DOWN_AFTER.0 && outage >= DOWN_AFTER.1 {
            (self.window, self.next_probe) = (1, Some(now + (outage / 20).clamp(PROBE_PAUSE.0, PROBE_PAUSE.1)));
        }
    }
}

/// A destination's first request draws on one pool, its next few on another and the rest on a third, so
/// destinations that hang cannot take what another destination needs to make progress.
#[derive(Clone)]
pub(super) struct Pools([Arc<Semaphore>; 3]);

impl Pools {
    pub fn for_all() -> Self {
        Self([8192, 1024, 1024].map(Semaphore::new).map(Arc::new))
    }

    pub fn for_a_merchant() -> Self {
        Self([MAX_DESTINATIONS, 128, 192].map(Semaphore::new).map(Arc::new))
    }

    fn pool(&self, in_flight: usize) -> Arc<Semaphore> {
        let [first, next_few, rest] = &self.0;
        Arc::clone(match in_flight {
            0 => first,
            1..8 => next_few,
            _ => rest,
        })
    }

    fn try_take(&self, in_flight: usize) -> Option<OwnedSemaphorePermit> {
        self.pool(in_flight).try_acquire_owned().ok()
    }
}

pub(super) type Permit = [OwnedSemaphorePermit; 2];

pub(super) struct Allowance {
    pub merchant: Pools,
    pub all: Pools,
}

impl Allowance {
    /// Leave for up to `wanted` more requests. A destination with none in flight waits for its first.
    pub async fn take(&self, in_flight: usize, wanted: usize) -> Vec<Permit> {
        let mut permits = Vec::new();
        if in_flight == 0
            && let (Ok(own), Ok(shared)) =
                (self.merchant.pool(0).acquire_owned().await, self.all.pool(0).acquire_owned().await)
        {
            permits.push([own, shared]);
        }
        let places = in_flight + permits.len()..in_flight + wanted;
        permits.extend(places.map_while(|place| Some([self.merchant.try_take(place)?, self.all.try_take(place)?])));
        permits
    }
}
