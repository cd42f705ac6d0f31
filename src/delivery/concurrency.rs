//! How many requests a destination may have in flight, by its own record.

use std::time::Duration;

use tokio::time::Instant;

const FIRST_WINDOW: usize = 32;
pub(super) const MAX_WINDOW: usize = 64;

/// An endpoint is taken to be down once this many attempts in a row have failed...
const DOWN_AFTER_FAILURES: u32 = 20;
/// ...over at least this long.
const DOWN_AFTER_OUTAGE: Duration = Duration::from_secs(2);
const MIN_PROBE_PAUSE: Duration = Duration::from_millis(50);
const MAX_PROBE_PAUSE: Duration = Duration::from_secs(10);

/// How many requests a destination has earned. Each success widens it by one, so it doubles with every round trip.
/// While the endpoint is down it is one *probe* at a time, and it widens again from there.
pub(super) struct ConcurrencyWindow {
    width: usize,
    widest: usize,
    outage: Option<Outage>,
    next_probe: Option<Instant>,
}

/// The failures since the last success.
struct Outage {
    since: Instant,
    failures: u32,
}

impl ConcurrencyWindow {
    pub fn new(widest: usize) -> Self {
        Self { width: FIRST_WINDOW.min(widest), widest, outage: None, next_probe: None }
    }

    pub fn start_afresh(&mut self) {
        *self = Self::new(self.widest);
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn is_down(&self) -> bool {
        self.next_probe.is_some()
    }

    /// Set while the endpoint is down.
    pub fn next_probe(&self) -> Option<Instant> {
        self.next_probe
    }

    pub fn succeeded(&mut self) {
        self.width = (self.width + 1).min(self.widest);
        self.outage = None;
        self.next_probe = None;
    }

    pub fn failed(&mut self, took: Duration, now: Instant) {
        let started = now.checked_sub(took).unwrap_or(now);
        let outage = self.outage.get_or_insert(Outage { since: started, failures: 0 });
        outage.failures = outage.failures.saturating_add(1);

        let lasted = now - outage.since;
        if outage.failures >= DOWN_AFTER_FAILURES && lasted >= DOWN_AFTER_OUTAGE {
            // The longer the outage, the less a late discovery of its end matters.
            let pause = (lasted / 20).clamp(MIN_PROBE_PAUSE, MAX_PROBE_PAUSE);
            self.width = 1;
            self.next_probe = Some(now + pause);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    enum Step {
        Succeed(u32),
        /// So many attempts fail at once.
        Fail(u32),
        /// So many attempts, started together, fail after so many milliseconds.
        TimeOut(u32, u64),
        WaitMs(u64),
    }
    use Step::*;

    #[derive(Debug, PartialEq)]
    enum State {
        Up { width: usize },
        Down { probe_in_ms: u128 },
    }
    use State::*;

    fn state_after(widest: usize, steps: &[Step]) -> State {
        // Only differences matter, so any instant will do for the start.
        let mut now = Instant::now();
        let mut window = ConcurrencyWindow::new(widest);
        for step in steps {
            match *step {
                Succeed(times) => {
                    for _ in 0..times {
                        window.succeeded();
                    }
                }
                Fail(times) => {
                    for _ in 0..times {
                        window.failed(Duration::ZERO, now);
                    }
                }
                TimeOut(times, millis) => {
                    let took = Duration::from_millis(millis);
                    now += took;
                    for _ in 0..times {
                        window.failed(took, now);
                    }
                }
                WaitMs(millis) => now += Duration::from_millis(millis),
            }
        }
        let Some(next_probe) = window.next_probe() else { return Up { width: window.width() } };
        assert_eq!(window.width(), 1, "probes go one at a time");
        Down { probe_in_ms: (next_probe - now).as_millis() }
    }

    #[test]
    fn the_window_follows_the_endpoints_record() {
        let cases: &[(&str, &[Step], State)] = &[
            ("at the start", &[], Up { width: 32 }),
            ("each success adds one", &[Succeed(5)], Up { width: 37 }),
            ("up to the widest", &[Succeed(100)], Up { width: 64 }),
            ("many failures, too briefly", &[Fail(50), WaitMs(1999), Fail(50)], Up { width: 32 }),
            ("too few failures, for long", &[Fail(18), WaitMs(60_000), Fail(1)], Up { width: 32 }),
            ("20 failures over 2 s", &[Fail(19), WaitMs(2000), Fail(1)], Down { probe_in_ms: 100 }),
            ("an outage starts when its first attempt did", &[TimeOut(20, 10_000)], Down { probe_in_ms: 500 }),
            ("probes slow down", &[Fail(20), WaitMs(60_000), Fail(1)], Down { probe_in_ms: 3000 }),
            ("to one in 10 s", &[Fail(20), WaitMs(3_600_000), Fail(1)], Down { probe_in_ms: 10_000 }),
            ("a success restarts the count", &[Fail(19), WaitMs(2000), Succeed(1), Fail(20)], Up { width: 33 }),
            ("recovery widens from one", &[TimeOut(20, 10_000), Succeed(1)], Up { width: 2 }),
        ];
        for (name, steps, expected) in cases {
            assert_eq!(state_after(MAX_WINDOW, steps), *expected, "{name}");
        }
    }

    #[test]
    fn a_narrow_limit_holds_from_the_start() {
        assert_eq!(state_after(4, &[]), Up { width: 4 });
        assert_eq!(state_after(4, &[Succeed(10)]), Up { width: 4 });
    }
}
