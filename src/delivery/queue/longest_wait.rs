//! How far off a pending delivery's times can rightly be. Nothing here reads the database or a clock.
//!
//! A time that is further off was taken from a clock that was ahead. Nobody knows by how much, or how much of the
//! wait has passed, so the wait starts again. Doing that twice, or on two replicas, changes nothing more.

use std::time::Duration;

use crate::{
    delivery::{
        order::PATIENCE,
        profile::{self, Reaction, Retries},
    },
    domain::{Delivery, DeliveryStatus, Time},
    store::tables::deliveries::Timing,
};

/// A time that is too far off by no more than this is left alone. Replicas' clocks never quite agree.
pub(super) const TOLERANCE: Duration = Duration::from_secs(1);
/// A wait is counted from when its attempt is recorded, which can be a while after the attempt's end.
const TIME_TO_RECORD: Duration = Duration::from_mins(1);

pub(super) struct Limits<'a> {
    pub now: Time,
    pub retries: &'a Retries,
    pub lease_term: Duration,
}

impl Limits<'_> {
    /// The times as they should be, or `None` if they may be right. This does not allow for a `Retry-After`.
    pub fn corrected(&self, timing: &Timing) -> Option<Timing> {
        let retry_at = at_most(timing.retry_at, self.now + self.longest_wait(timing));

        let is_leased = timing.leased_until > self.now;
        let latest_due = if is_leased { self.now + self.lease_term } else { retry_at.max(self.now) };
        let due_at = timing.due_at.map(|due_at| at_most(due_at, latest_due));

        if retry_at == timing.retry_at && due_at == timing.due_at {
            return None;
        }
        // `leased_until` stays, since an attempt in flight is recognized by it.
        Some(Timing { retry_at, due_at, ..timing.clone() })
    }

    fn longest_wait(&self, timing: &Timing) -> Duration {
        if timing.tries == 0 {
            let has_turn = timing.due_at.is_some();
            return if has_turn { Duration::ZERO } else { PATIENCE };
        }
        // There is none if it was scheduled under other settings.
        let delay = self.retries.delay(profile::of(timing.profile), timing.tries).unwrap_or(Time::DAY);
        let most_jitter = delay / 10;
        delay + most_jitter
    }
}

fn at_most(time: Time, limit: Time) -> Time {
    if time > limit + TOLERANCE { limit } else { time }
}

/// Whether the last answer to `delivery` can have had a `Retry-After` that lasts until `time`. The header is not
/// stored, so this asks what its profile would have honoured.
pub(super) fn may_be_told_to_wait(delivery: &Delivery, time: Time, now: Time) -> bool {
    let has_fresh_schedule = delivery.status == DeliveryStatus::Pending && delivery.tries == 0;
    if has_fresh_schedule {
        return false;
    }
    let Some(attempt) = delivery.history.last() else { return false };
    let Some(status) = attempt.status_code else { return false };
    let was_on_a_wrong_clock = attempt.at > now + TOLERANCE;
    if attempt.error.is_none() || was_on_a_wrong_clock {
        return false;
    }

    let profile = profile::of(delivery.profile);
    let Reaction::Retry { at_least } = profile.react(status, Some(Duration::MAX)) else { return false };
    let ended = attempt.at + Duration::from_millis(attempt.duration_ms);
    !at_least.is_zero() && time <= ended + TIME_TO_RECORD + at_least
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{DeliveryId, ProfileName};

    const NOW: Time = Time::from_secs(1_000_000);
    const DAY: i64 = 86_400;

    /// In the `envelope` profile, whose first wait is a minute. Times are in seconds from now.
    fn timing(tries: u32, retry_in: i64, due_in: Option<i64>) -> Timing {
        let from_now = |secs: i64| Time::from_secs(NOW.secs() + secs);
        Timing {
            id: DeliveryId::unchecked("delivery"),
            profile: ProfileName::Envelope,
            due_at: due_in.map(from_now),
            retry_at: from_now(retry_in),
            leased_until: Delivery::NOT_LEASED,
            tries,
            created_at: NOW,
        }
    }

    fn leased(secs: u64, timing: Timing) -> Timing {
        Timing { leased_until: NOW + Duration::from_secs(secs), ..timing }
    }

    #[test]
    fn a_wait_that_is_too_long_starts_again() {
        let cases = [
            ("overdue", timing(0, -50, Some(-50)), None),
            ("within the tolerance", timing(0, 1, Some(1)), None),
            ("fresh", timing(0, DAY, Some(DAY)), Some(timing(0, 0, Some(0)))),
            ("given the turn", timing(0, -50, Some(DAY)), Some(timing(0, -50, Some(0)))),
            ("a retry with all its jitter", timing(1, 66, Some(66)), None),
            ("a retry", timing(1, DAY, Some(DAY)), Some(timing(1, 66, Some(66)))),
            ("an extra attempt", timing(1, DAY, Some(0)), Some(timing(1, 66, Some(0)))),
            ("past the schedule's end", timing(9, DAY, Some(DAY)), None),
            ("a patient follower", timing(0, 600, None), None),
            ("a follower", timing(0, DAY, None), Some(timing(0, 600, None))),
            ("in flight", leased(14, timing(0, 0, Some(14))), None),
            ("a lease", leased(900, timing(0, 0, Some(900))), Some(leased(900, timing(0, 0, Some(14))))),
        ];

        let limits = Limits { now: NOW, retries: &Retries::default(), lease_term: Duration::from_secs(14) };
        for (name, timing, expected) in cases {
            let corrected = limits.corrected(&timing);
            assert_eq!(corrected, expected, "{name}");
            assert_eq!(corrected.and_then(|timing| limits.corrected(&timing)), None, "{name}, again");
        }
    }
}
