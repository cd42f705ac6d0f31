//! A provider that fails one checkpoint only, or pages too slowly for it, is never down. That must stop nothing either.

use std::time::Duration;

use crate::source::LONGEST_LAG;

/// A few stray failures must not open the door to a liar, however far apart they are.
const FEWEST_FAILURES: u32 = 5;

/// A run of failures. Times are readings of the monotonic clock.
#[derive(Default)]
pub(super) struct Failing {
    since: Duration,
    failures: u32,
}

impl Failing {
    pub fn note(&mut self, has_failed: bool, now: Duration) {
        if self.failures == 0 {
            self.since = now;
        }
        self.failures = if has_failed { self.failures.saturating_add(1) } else { 0 };
    }

    pub fn has_lasted(&self, now: Duration) -> bool {
        self.failures >= FEWEST_FAILURES && now >= self.since + LONGEST_LAG
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_lasts_after_five_failures_and_fifteen_seconds() {
        let cases = [
            // (name, each try, where x fails, the seconds between them, has lasted)
            ("a failure each second", "xxxxxxxxxxxxxxxx", 1, true),
            ("not for long enough", "xxxxxxxxxxxxxxx", 1, false),
            ("a few, far apart", "xxxx", 600, false),
            ("an answer in between", "xxxx.xxxx", 10, false),
        ];
        for (name, tries, gap, has_lasted) in cases {
            let mut failing = Failing::default();
            let mut now = Duration::ZERO;
            for outcome in tries.chars() {
                now += Duration::from_secs(gap);
                failing.note(outcome == 'x', now);
            }
            assert_eq!(failing.has_lasted(now), has_lasted, "{name}");
        }
    }
}
