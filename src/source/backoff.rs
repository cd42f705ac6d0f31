//! How long a server that has failed is left alone.

use std::time::Duration;

use crate::domain::Time;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// The longest `Retry-After` that is obeyed.
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);

/// A quarter of a second, doubling to ten.
pub fn backoff(failures: u32) -> Duration {
    let doublings = failures.saturating_sub(1);
    FIRST_WAIT.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_WAIT)
}

/// One back-off for every request to a URL, whichever watcher makes it.
#[derive(Default)]
pub(super) struct Backoff {
    until: Time,
    failures: u32,
    /// The last failure, in words that are safe to log.
    pub why: String,
}

impl Backoff {
    pub fn left(&self, now: Time) -> Duration {
        self.until.since(now)
    }

    pub fn fail(&mut self, now: Time, retry_after: Option<Duration>) {
        // Requests that were in flight together have failed once, not once each.
        if self.until <= now {
            self.failures = self.failures.saturating_add(1);
        }
        let asked = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        let wait = backoff(self.failures).max(asked);
        self.until = self.until.max(now + wait);
    }

    pub fn succeed(&mut self) {
        self.failures = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_ten_seconds() {
        for (failures, millis) in [(0, 250), (1, 250), (2, 500), (3, 1000), (6, 8000), (7, 10_000), (u32::MAX, 10_000)]
        {
            assert_eq!(backoff(failures), Duration::from_millis(millis), "after {failures} failures");
        }
    }
}
