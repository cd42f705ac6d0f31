//! Shares the providers among the searches of all accounts, so that a long one delays no short one.

use std::time::Duration;

use tokio::{
    sync::{Mutex, Semaphore, SemaphorePermit},
    time::sleep,
};

/// So many requests of one search follow each other at once. Later ones are paced, to leave the watchers their share.
const UNPACED_REQUESTS: u32 = 10;
const SHORT_SEARCHES_AT_ONCE: usize = 4;

pub(super) struct Turns {
    /// Between the requests of all long searches together.
    pace: Duration,
    short: Semaphore,
    long: Mutex<()>,
}

/// One search's claim to them.
pub(super) struct Ticket<'a> {
    turns: &'a Turns,
    requests: u32,
    while_short: Option<SemaphorePermit<'a>>,
}

impl Turns {
    pub fn new(pace: Duration) -> Self {
        Self { pace, short: Semaphore::new(SHORT_SEARCHES_AT_ONCE), long: Mutex::new(()) }
    }

    pub async fn ticket(&self) -> Ticket<'_> {
        Ticket { turns: self, requests: 0, while_short: self.short.acquire().await.ok() }
    }
}

impl Ticket<'_> {
    /// Call before each request.
    pub async fn take_turn(&mut self) {
        self.requests += 1;
        if self.requests > UNPACED_REQUESTS && !self.turns.pace.is_zero() {
            self.while_short = None;
            let _turn = self.turns.long.lock().await;
            sleep(self.turns.pace).await;
        }
    }
}
