//! Alerts: a condition that needs a person, from its first sighting until it is forgotten.
//!
//! A condition that comes and goes must not send a stream of mail. So a short one raises nothing, and each time that
//! an alert is raised again, its condition has to stay away for longer before the alert is cleared.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AlertId, EndpointId, MerchantId, Time, ids};

/// How long a condition must stay away at most, the first time.
const FIRST_CALM: Duration = Duration::from_secs(30);
/// An alert that is raised again within this time of its condition's end is flapping.
const MEMORY: Duration = Duration::from_hours(6);

named_enum! {
    AlertKind, "kind" {
        EndpointFailing = "endpoint_failing",
        DeliveriesFailed = "deliveries_failed",
        WatcherStalled = "watcher_stalled",
        Dispute = "dispute",
        Unexplained = "unexplained",
        RatesUnavailable = "rates_unavailable",
        TrustlineMissing = "trustline_missing",
    }
}

impl AlertKind {
    /// What the merchant is to do.
    pub fn advice(self) -> &'static str {
        match self {
            Self::EndpointFailing => "See that the receiver is up, or correct its URL.",
            Self::DeliveriesFailed => "Once their endpoint works, redeliver them. Dismiss those that you do not need.",
            Self::WatcherStalled => "Nothing is lost or expires meanwhile. Tell the operator.",
            Self::Dispute => "Do not deliver or refund for it yet. Ask the operator to decide it.",
            Self::Unexplained => "Compare the statement with your wallet, and ask the operator to run an audit.",
            Self::RatesUnavailable => "If this lasts, ask the operator to add a source of rates, or a fixed rate.",
            Self::TrustlineMissing => {
                "Nobody can pay in it meanwhile. Add the asset to the account in your wallet, or raise its limit."
            }
        }
    }
}

named_enum! {
    AlertStatus, "status" {
        /// Its condition has yet to last long enough.
        Waiting = "waiting",
        Open = "open",
        /// It is kept only to notice flapping.
        Cleared = "cleared",
    }
}

/// Something that is wrong now. Any key that may read is shown its sentences, so they hold no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub kind: AlertKind,
    /// Tells a merchant's conditions of one kind apart. Its first word is the endpoint or the contract, if there is one.
    pub subject: String,
    pub message: String,
    /// What to say once it is over.
    pub all_clear: String,
}

impl Condition {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.kind == other.kind && self.subject == other.subject
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alert {
    pub merchant: MerchantId,
    pub status: AlertStatus,
    /// When its condition was first seen, this time.
    pub since: Time,
    /// Since when its condition has been away.
    pub calm_since: Option<Time>,
    /// How often it has been raised without being forgotten in between.
    pub times_raised: u32,
    /// As it was last seen.
    pub condition: Condition,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AlertFields {
    pub alert_id: AlertId,
    pub kind: AlertKind,
    /// One sentence, for a person.
    pub message: String,
    /// When the condition began.
    pub since: Time,
    /// The endpoint that is failing, which is not sent this event. Null for other kinds.
    pub endpoint_id: Option<EndpointId>,
}

impl Alert {
    /// For a condition that has no alert yet.
    pub fn new(merchant: MerchantId, condition: Condition, now: Time) -> Self {
        Self { merchant, status: AlertStatus::Waiting, since: now, calm_since: None, times_raised: 0, condition }
    }

    /// What becomes of it, given its condition if that holds now. `None` if it is forgotten.
    /// `after` is how long a condition must last.
    pub fn next(mut self, condition: Option<&Condition>, after: Duration, now: Time) -> Option<Self> {
        let Some(condition) = condition else { return self.without_condition(after, now) };
        self.condition = condition.clone();
        self.calm_since = None;
        if self.status == AlertStatus::Open {
            return Some(self);
        }

        let clock_was_ahead = self.since > now;
        if self.status == AlertStatus::Cleared || clock_was_ahead {
            self.status = AlertStatus::Waiting;
            self.since = now;
        }
        if now.since(self.since) >= after {
            self.status = AlertStatus::Open;
            self.times_raised = self.times_raised.saturating_add(1);
        }
        Some(self)
    }

    fn without_condition(mut self, after: Duration, now: Time) -> Option<Self> {
        let calm_since = self.calm_since.map_or(now, |since| since.min(now));
        let calm = now.since(calm_since);
        let is_forgotten = self.times_raised == 0 || (self.status == AlertStatus::Cleared && calm >= MEMORY);
        if is_forgotten {
            return None;
        }
        self.calm_since = Some(calm_since);
        if self.status == AlertStatus::Waiting || calm >= self.calm_needed(after) {
            self.status = AlertStatus::Cleared;
        }
        Some(self)
    }

    fn calm_needed(&self, after: Duration) -> Duration {
        if self.times_raised == 1 {
            return after.min(FIRST_CALM);
        }
        // A wait of nothing would never double.
        let unit = after.max(Duration::from_secs(1));
        unit.saturating_mul(2_u32.saturating_pow(self.times_raised)).min(MEMORY)
    }

    pub fn is_open(&self) -> bool {
        self.status == AlertStatus::Open
    }

    /// What its latest event says. The id follows from the row, so a restored backup clears what it had raised.
    pub fn fields(&self) -> AlertFields {
        let Condition { kind, subject, message, all_clear } = &self.condition;
        let id = ids::derive(&[self.merchant.as_str(), kind.as_str(), subject, &self.since.with_millis()]);
        let endpoint = if *kind == AlertKind::EndpointFailing { subject.split(' ').next() } else { None };
        AlertFields {
            alert_id: AlertId::unchecked(id),
            kind: *kind,
            message: if self.is_open() { message.clone() } else { all_clear.clone() },
            since: self.since,
            endpoint_id: endpoint.map(EndpointId::unchecked),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::testing::merchant;

    const AFTER: Duration = Duration::from_mins(5);
    const START: Time = Time::from_secs(1_000_000);

    /// Looks once a minute. The condition holds and is away by turns, for so many minutes each.
    /// Gives the minutes at which the alert was raised and cleared by turns.
    fn changes(stretches: &[u64]) -> Vec<u64> {
        let condition = condition();
        let looks = stretches.iter().enumerate().flat_map(|(turn, &minutes)| (0..minutes).map(move |_| turn % 2 == 0));
        let mut alert: Option<Alert> = None;
        let mut changes = Vec::new();
        for (minute, holds) in (0..).zip(looks) {
            let now = START + Duration::from_mins(minute);
            let was_open = alert.as_ref().is_some_and(Alert::is_open);
            let present = holds.then_some(&condition);
            let known = alert.or(present.map(|condition| Alert::new(merchant(), condition.clone(), now)));
            alert = known.and_then(|alert| alert.next(present, AFTER, now));
            if alert.as_ref().is_some_and(Alert::is_open) != was_open {
                changes.push(minute);
            }
        }
        changes
    }

    fn condition() -> Condition {
        Condition { kind: AlertKind::Dispute, subject: String::new(), message: "a".into(), all_clear: "b".into() }
    }

    #[test]
    fn an_alert_follows_a_lasting_condition_and_not_a_flapping_one() {
        let cases: [(&str, Vec<u64>, &[u64]); _] = [
            ("too short", vec![5, 9], &[]),
            ("long enough", vec![6, 9], &[5, 7]),
            ("for days", vec![9000], &[5]),
            ("often, and never for long", [4, 1].repeat(99), &[]),
            ("away for a moment", vec![9, 1, 9, 9], &[5, 20]),
            ("every ten minutes", [[7, 3].repeat(99), vec![0, 99]].concat(), &[5, 8, 15, 1007]),
            ("every hour", [10, 50].repeat(99), &[5, 11, 65, 90, 125, 170, 185]),
            ("again the next day", vec![9, 1431, 9, 9], &[5, 10, 1445, 1450]),
        ];
        for (name, stretches, expected) in cases {
            assert_eq!(changes(&stretches), expected, "{name}");
        }
    }

    #[test]
    fn a_wait_that_a_fast_clock_has_dated_starts_again() {
        let tomorrow = START + Time::DAY;
        let waiting = Alert::new(merchant(), condition(), tomorrow).next(Some(&condition()), AFTER, START).unwrap();
        let open = waiting.next(Some(&condition()), AFTER, START + AFTER).unwrap();
        assert!(open.is_open());

        let calm = Alert { calm_since: Some(tomorrow), ..open }.next(None, AFTER, START).unwrap();
        assert_eq!(calm.next(None, AFTER, START + FIRST_CALM).unwrap().status, AlertStatus::Cleared);
    }
}
