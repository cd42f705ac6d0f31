//! How a provider has compared with the others. Durations here are readings of the monotonic clock.

use std::time::Duration;

use crate::domain::{LedgerClose, Time};

/// How long a provider is waited for, whether it is behind or slow.
pub(crate) const LONGEST_LAG: Duration = Duration::from_secs(15);
/// No provider whose latest ledger is younger than this is behind, whatever another one claims to have.
const STALE_AFTER: Duration = Duration::from_secs(12);
const DISPUTED_FOR: Duration = Duration::from_mins(10);
const OUTVOTED_FOR: Duration = Duration::from_hours(1);

#[derive(Default)]
pub(super) struct Standing {
    lag: Option<Lag>,
    disputed_at: Option<Duration>,
    outvoted_at: Option<Duration>,
}

struct Lag {
    since: Duration,
    /// Its latest, when it last lacked something.
    ledger: u32,
    was_stale: bool,
    has_lasted: bool,
}

impl Standing {
    /// It has yet to reach something that another provider has.
    pub fn lack(&mut self, latest: LedgerClose, time: Time, now: Duration) {
        let is_stale = time.since(latest.at) > STALE_AFTER;
        let lasting = self.lag.as_ref().filter(|lag| (is_stale && lag.was_stale) || lag.ledger >= latest.ledger);
        let since = lasting.map_or(now, |lag| lag.since);
        let has_lasted = is_stale && now >= since + LONGEST_LAG;
        self.lag = Some(Lag { since, ledger: latest.ledger, was_stale: is_stale, has_lasted });
    }

    /// It had what it was asked about. Unless it has moved on, that was only an easier question.
    pub fn keep_up(&mut self, latest: LedgerClose) {
        self.lag.take_if(|lag| lag.ledger < latest.ledger);
    }

    pub fn is_behind(&self) -> bool {
        self.lag.as_ref().is_some_and(|lag| lag.has_lasted)
    }

    pub fn enter_dispute(&mut self, now: Duration) {
        self.disputed_at = Some(now);
    }

    pub fn has_new_dispute(&self, now: Duration) -> bool {
        self.disputed_at.is_some_and(|at| now < at + DISPUTED_FOR)
    }

    pub fn outvote(&mut self, now: Duration) {
        self.outvoted_at = Some(now);
    }

    /// When it was last outvoted, for as long as that counts against it.
    pub fn outvoted_at(&self, now: Duration) -> Option<Duration> {
        self.outvoted_at.filter(|at| now < *at + OUTVOTED_FOR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_is_behind_once_it_has_lacked_a_ledger_for_fifteen_seconds_and_is_stale() {
        type Latest = fn(u64) -> (u32, u64);
        let cases: [(&str, Latest, Option<u64>); 6] = [
            // (name, its latest ledger and that one's age at each second, the first second at which it is behind)
            ("frozen just now", |second| (100, second), Some(15)),
            ("frozen long ago", |second| (100, 600 + second), Some(15)),
            ("always twenty seconds late", |second| (100 + second as u32 / 5, 20), Some(15)),
            ("always one ledger late", |second| (100 + second as u32 / 5, 5 + second % 5), None),
            (
                "moving on, and stale for one moment",
                |second| (100 + second as u32, if second == 30 { 13 } else { 1 }),
                None,
            ),
            ("fresh, while the other claims the future", |second| (100 + second as u32 / 5, second % 5), None),
        ];
        for (name, latest, expected) in cases {
            let mut standing = Standing::default();
            let behind_at = (0..60).find(|second| {
                let (ledger, age) = latest(*second);
                let time = Time::from_secs(1000) + Duration::from_secs(*second);
                let latest = LedgerClose { ledger, at: time - Duration::from_secs(age) };
                standing.lack(latest, time, Duration::from_secs(*second));
                standing.is_behind()
            });
            assert_eq!(behind_at, expected, "{name}");
        }
    }
}
