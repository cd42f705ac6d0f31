//! How long a server that has failed is left alone. All times here are readings of the monotonic clock.

use std::time::Duration;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// The longest `Retry-After` that is obeyed.
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);

/// A benched provider is probed after this long, doubling with each probe up to the longest.
const FIRST_PROBE: Duration = Duration::from_secs(15);
const LONGEST_PROBE: Duration = Duration::from_mins(10);
/// After this long without a failure, earlier ones no longer put its probes off.
const FORGIVEN_AFTER: Duration = Duration::from_hours(1);

/// A provider is *down* after so many failures in a row, or while it is to be left alone for longer than this.
const FAILURES_TO_BE_DOWN: u32 = 3;
const SHORT_REST: Duration = Duration::from_secs(2);

/// A quarter of a second, doubling to ten.
pub fn backoff(failures: u32) -> Duration {
    let doublings = failures.saturating_sub(1);
    FIRST_WAIT.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_WAIT)
}

/// One back-off for every request to a URL, whichever watcher makes it.
#[derive(Default)]
pub(super) struct Backoff {
    until: Duration,
    failures: u32,
    /// The last failure, in words that are safe to log.
    pub why: String,
    /// The last failure came with a `Retry-After`.
    pub was_asked_to_wait: bool,
    /// The last failure took as long as a request may.
    pub has_timed_out: bool,
    /// The last failure was its request limit.
    has_met_limit: bool,
    /// The end of the last wait for that limit.
    limited_until: Duration,
    /// It has failed, and has not succeeded since. Meanwhile any other provider is preferred.
    is_benched: bool,
    failed_at: Duration,
    /// When the first of `failures` came.
    failing_since: Duration,
    pub succeeded_at: Duration,
    probes: u32,
    probed_at: Duration,
}

impl Backoff {
    pub fn left(&self, now: Duration) -> Duration {
        self.until.saturating_sub(now)
    }

    pub fn fail(&mut self, now: Duration, retry_after: Option<Duration>) {
        if self.failures == 0 {
            self.failing_since = now;
        }
        // Requests that were in flight together have failed once, not once each.
        if self.until <= now {
            self.failures = self.failures.saturating_add(1);
        }
        self.was_asked_to_wait = retry_after.is_some();
        let asked = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        let wait = backoff(self.failures).max(asked);
        self.until = self.until.max(now + wait);

        if now.saturating_sub(self.failed_at) > FORGIVEN_AFTER {
            self.probes = 0;
        }
        self.is_benched = true;
        self.failed_at = now;
    }

    /// Call after `fail`.
    pub fn note_limit(&mut self, is_limit: bool) {
        self.has_met_limit = is_limit;
        if is_limit {
            self.limited_until = self.until;
        }
    }

    /// The wait counts in full, however a request ends that was already in flight.
    pub fn is_at_limit(&self, now: Duration) -> bool {
        self.has_met_limit || now < self.limited_until
    }

    pub fn succeed(&mut self, now: Duration) {
        self.answer();
        self.succeeded_at = now;
        self.is_benched = false;
    }

    /// It has given a second opinion. That does not yet show that it can lead.
    pub fn answer(&mut self) {
        self.failures = 0;
        self.has_timed_out = false;
        self.has_met_limit = false;
    }

    /// Forgets failures that all came after `since`. A `Retry-After` is still obeyed.
    pub fn pardon(&mut self, since: Duration) {
        if self.failing_since >= since && !self.was_asked_to_wait {
            self.answer();
            self.until = Duration::ZERO;
        }
    }

    /// Whether nobody should wait for it. One quick failure is not enough, or it would open the door to a liar.
    pub fn is_down(&self, now: Duration) -> bool {
        self.has_timed_out || self.failures >= FAILURES_TO_BE_DOWN || self.left(now) > SHORT_REST
    }

    /// When it last failed, for as long as it is benched.
    pub fn benched_at(&self) -> Option<Duration> {
        self.is_benched.then_some(self.failed_at)
    }

    /// Whether a probe is due. Of several callers, only the first is told so.
    pub fn claim_probe(&mut self, now: Duration) -> bool {
        let wait = FIRST_PROBE.saturating_mul(2_u32.saturating_pow(self.probes)).min(LONGEST_PROBE);
        let due = self.until.max(self.failed_at.max(self.probed_at) + wait);
        if !self.is_benched || now < due {
            return false;
        }
        self.probes = self.probes.saturating_add(1);
        self.probed_at = now;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_that_keeps_failing_is_probed_ever_more_rarely() {
        let mut backoff = Backoff::default();
        backoff.fail(Duration::ZERO, None);
        let mut probed_at = Vec::new();
        for now in (0..1600).map(Duration::from_secs) {
            if backoff.claim_probe(now) {
                probed_at.push(now.as_secs());
                // It passes the probe, and fails again at once.
                backoff.succeed(now);
                backoff.fail(now, None);
            }
        }
        assert_eq!(probed_at, [15, 45, 105, 225, 465, 945, 1545]);
    }

    #[test]
    fn a_provider_is_down_after_three_failures_or_a_long_retry_after() {
        let cases = [
            // (name, each failure's Retry-After in seconds, is down)
            ("two failures", &[0, 0][..], false),
            ("three", &[0, 0, 0], true),
            ("asked to wait a moment", &[1], false),
            ("asked to wait a minute", &[60], true),
        ];
        for (name, failures, is_down) in cases {
            let mut backoff = Backoff::default();
            let mut now = Duration::ZERO;
            for retry_after in failures {
                now += backoff.left(now);
                backoff.fail(now, Some(Duration::from_secs(*retry_after)));
            }
            assert_eq!(backoff.is_down(now), is_down, "{name}");
        }
    }

    #[test]
    fn a_request_limit_lasts_through_its_wait_and_until_the_next_reply() {
        type Reply = fn(&mut Backoff);
        let another_failure: Reply = |backoff| {
            backoff.fail(Duration::from_secs(1), None);
            backoff.note_limit(false);
        };
        let cases: [(&str, Reply, [bool; 2]); 3] = [
            // (name, what follows a limit with a wait of five seconds, is at its limit at seconds 4 and 6)
            ("nothing", |_| {}, [true, true]),
            ("an answer", Backoff::answer, [true, false]),
            ("another failure", another_failure, [true, false]),
        ];
        for (name, reply, expected) in cases {
            let mut backoff = Backoff::default();
            backoff.fail(Duration::ZERO, Some(Duration::from_secs(5)));
            backoff.note_limit(true);
            reply(&mut backoff);
            assert_eq!([4, 6].map(|second| backoff.is_at_limit(Duration::from_secs(second))), expected, "{name}");
        }
    }

    #[test]
    fn only_an_outage_that_began_after_a_time_is_pardoned() {
        let cases = [
            // (name, the second of its first failure, its Retry-After, is down after a pardon for all since second 100)
            ("cut off with the others", 101, None, false),
            ("down before them", 99, None, true),
            ("asked to wait", 101, Some(Duration::from_mins(5)), true),
        ];
        for (name, first, retry_after, is_down) in cases {
            let mut backoff = Backoff::default();
            for second in [first, 110, 120, 130, 140, 150] {
                backoff.fail(Duration::from_secs(second), retry_after);
            }
            backoff.pardon(Duration::from_secs(100));
            assert_eq!(backoff.is_down(Duration::from_secs(151)), is_down, "{name}");
        }
    }

    #[test]
    fn the_wait_doubles_up_to_ten_seconds() {
        for (failures, millis) in [(0, 250), (1, 250), (2, 500), (3, 1000), (6, 8000), (7, 10_000), (u32::MAX, 10_000)]
        {
            assert_eq!(backoff(failures), Duration::from_millis(millis), "after {failures} failures");
        }
    }
}
