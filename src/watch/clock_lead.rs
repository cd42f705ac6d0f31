//! How far this machine's clock is ahead of the ledger's.
//!
//! An old tip may as well come from an outage. So only a tip that has just moved counts, and of those the youngest.

use std::{collections::VecDeque, time::Duration};

use crate::domain::{CLOCK_SKEW, LedgerClose, Time};

/// Few enough to follow a clock that drifts.
const TIPS_KEPT: usize = 60;
/// A tip is up to a ledger old under any clock.
const USUAL_AGE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct ClockLead {
    latest_ledger: Option<u32>,
    ages: VecDeque<Duration>,
}

impl ClockLead {
    pub fn note(&mut self, tip: LedgerClose, now: Time) {
        let has_moved = self.latest_ledger.replace(tip.ledger).is_some_and(|before| before < tip.ledger);
        if has_moved {
            self.ages.push_front(now.since(tip.at));
            self.ages.truncate(TIPS_KEPT);
        }
    }

    /// Zero unless the tips show one.
    pub fn at_most(&self) -> Duration {
        let youngest = self.ages.iter().min().copied().unwrap_or_default();
        if youngest > USUAL_AGE { youngest.min(CLOCK_SKEW) } else { Duration::ZERO }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_moving_tip_shows_a_lead() {
        /// Each one's ledger, and its age in seconds.
        type Tips = &'static [(u32, u64)];
        let cases: [(&str, Tips, u64); _] = [
            ("one look", &[(1, 30)], 0),
            ("a frozen provider", &[(1, 0), (1, 10), (1, 20)], 0),
            ("a clock that is fast", &[(1, 24), (2, 23), (3, 20), (4, 22)], 20),
            ("a provider that falls behind", &[(1, 1), (2, 1), (3, 40)], 0),
            ("tips of a usual age", &[(1, 5), (2, 5)], 0),
            ("more than any skew", &[(1, 500), (2, 500)], 60),
        ];
        for (name, tips, expected) in cases {
            let mut lead = ClockLead::default();
            for &(ledger, age) in tips {
                let at = Time::from_secs(1000);
                lead.note(LedgerClose { ledger, at }, at + Duration::from_secs(age));
            }
            assert_eq!(lead.at_most().as_secs(), expected, "{name}");
        }
    }
}
