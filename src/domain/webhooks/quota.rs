//! How many messages a person gets in an hour. Whatever is past that is summed up.
//!
//! The hour's first summary goes soon, so that the person learns of the flood. The rest waits for the hour's end.

use std::{mem, time::Duration};

use super::{
    event::{Event, EventType},
    fields::Fields,
    summary::SummaryLine,
};
use crate::domain::{Amount, Assets, CLOCK_SKEW, EndpointId, MerchantId, Status, Time};

pub(crate) const MESSAGES_PER_HOUR: u32 = 30;
/// How many of its merchants' alerts the platform is sent past that. One outage raises an alert for each of them.
const FORWARDED_ALERTS: u32 = 30;
pub(crate) const HOUR: Duration = Duration::from_hours(1);
/// How long the hour's first summary waits for more.
const GATHER: Duration = Duration::from_secs(5);

/// One endpoint's present hour.
#[derive(Clone, Debug)]
pub(crate) struct Quota {
    pub merchant: MerchantId,
    pub endpoint: EndpointId,
    pub began_at: Time,
    pub used: u32,
    pub has_had_summary: bool,
    /// The person has been told in this hour that money has left.
    pub has_had_warning: bool,
    /// What the next summary will say.
    pub lines: Vec<SummaryLine>,
    pub summary_due: Option<Time>,
}

impl Quota {
    pub fn new(merchant: MerchantId, endpoint: EndpointId) -> Self {
        Self {
            merchant,
            endpoint,
            began_at: Time::EPOCH,
            used: 0,
            has_had_summary: false,
            has_had_warning: false,
            lines: Vec::new(),
            summary_due: None,
        }
    }

    /// Also if the clock has been set back to before it.
    pub fn hour_is_over(&self, now: Time) -> bool {
        now >= self.began_at + HOUR || now + CLOCK_SKEW < self.began_at
    }

    /// Messages that are still `waiting` count again, so that an outage or a pause does not end in a flood.
    pub fn begin_hour(&mut self, waiting: u32, now: Time) {
        self.began_at = now;
        self.used = waiting;
        self.has_had_summary = waiting >= MESSAGES_PER_HOUR;
        self.has_had_warning = false;
    }

    /// Whether the event gets a message of its own. If not, it is added to the next summary.
    pub fn admits(&mut self, event: &Event, assets: &Assets, now: Time) -> bool {
        let is_alert = matches!(event.fields, Fields::Alert(_));
        if (is_alert && !event.is_forwarded) || matches!(event.fields, Fields::Ping(_) | Fields::Summary(_)) {
            return true;
        }
        let allowed = if is_alert { MESSAGES_PER_HOUR + FORWARDED_ALERTS } else { MESSAGES_PER_HOUR };
        // A thief could use the hour up first, with small payments.
        let is_first_warning = matches!(event.fields, Fields::Sent(_)) && !self.has_had_warning;
        if self.used < allowed || is_first_warning {
            self.has_had_warning |= is_first_warning;
            self.used += 1;
            return true;
        }

        let new = line_of(event, assets);
        match self.lines.iter_mut().find(|line| line.event == new.event && line.asset == new.asset) {
            Some(line) => {
                line.count += new.count;
                line.amount += new.amount;
            }
            None => self.lines.push(new),
        }
        let due = if self.has_had_summary { self.began_at + HOUR } else { now + GATHER };
        self.summary_due = self.summary_due.or(Some(due));
        false
    }

    /// A summary that is due later than this was timed by a clock that was ahead, and goes at once.
    pub fn latest_due(now: Time) -> Time {
        now + HOUR + CLOCK_SKEW
    }

    pub fn summary_is_due(&self, now: Time) -> bool {
        self.summary_due.is_some_and(|due| due <= now || due > Self::latest_due(now))
    }

    pub fn take_summary(&mut self) -> Vec<SummaryLine> {
        self.has_had_summary = true;
        self.summary_due = None;
        mem::take(&mut self.lines)
    }
}

/// Only lumenhook's own names and the listed assets get lines, so nobody can make a summary grow.
fn line_of(event: &Event, assets: &Assets) -> SummaryLine {
    let money = match &event.fields {
        // The events of a short payment or a mismatched payout carry running totals, which must not be added up.
        Fields::Payment(payment) if payment.status == Status::Completed => {
            payment.paid_amount.zip(Some(payment.asset.clone()))
        }
        Fields::Unmatched(transfer) => transfer.amount.zip(transfer.asset.clone()),
        Fields::Sent(transfer) => Some((transfer.amount, transfer.asset.clone())),
        Fields::Deposit(deposit) => Some((deposit.amount, deposit.asset.clone())),
        Fields::Payout(payout) if event.kind() != Some(EventType::PayoutMismatched) => {
            let amount = payout.sent_amount.nonzero().unwrap_or(payout.amount);
            Some((amount, payout.asset.clone()))
        }
        _ => None,
    };
    let (amount, asset) = money.filter(|(_, label)| assets.all().iter().any(|asset| asset.code() == label)).unzip();
    SummaryLine {
        event: event.kind().map(|kind| kind.to_string()),
        asset,
        count: 1,
        amount: amount.unwrap_or(Amount::ZERO),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{
        Asset, Movement,
        testing::{counterfeit_usdc, merchant, payment, rules, transfer},
    };

    const START: Time = Time::from_secs(1_000_000);

    enum Step {
        /// So many transfers of 2 in this asset leave.
        Send(u32, Asset),
        Wait(u64),
        SetClockBack(u64),
        /// From now on, so many messages wait at each hour's start.
        Waiting(u32),
    }
    use Step::*;

    /// How many messages each `Send` gave, and each summary that was due after a step.
    fn told(steps: Vec<Step>) -> Vec<String> {
        let assets = rules().assets;
        let mut quota = Quota::new(merchant(), EndpointId::unchecked("id"));
        let mut now = START;
        let mut waiting = 0;
        let mut told = Vec::new();
        for step in steps {
            match step {
                Wait(secs) => now = now + Duration::from_secs(secs),
                SetClockBack(secs) => now = now - Duration::from_secs(secs),
                Waiting(count) => waiting = count,
                Send(count, asset) => {
                    if quota.hour_is_over(now) {
                        quota.begin_hour(waiting, now);
                    }
                    let event = Event::sent(&transfer(Movement { asset, ..payment("2") }), &assets, now);
                    let mut messages = 0;
                    for _ in 0..count {
                        if quota.admits(&event, &assets, now) {
                            messages += 1;
                        }
                    }
                    told.push(messages.to_string());
                }
            }
            if quota.summary_is_due(now) {
                let describe = |line: SummaryLine| format!("{} for {}", line.count, line.amount);
                told.push(Vec::from_iter(quota.take_summary().into_iter().map(describe)).join(" and "));
            }
        }
        told
    }

    #[test]
    fn what_is_past_thirty_in_an_hour_is_summed_up() {
        let send = |count| Send(count, Asset::Native);
        let cases: [(&str, Vec<Step>, &[&str]); _] = [
            ("at the limit", vec![send(30), Wait(9999)], &["30"]),
            ("the first summary gathers", vec![send(31), Wait(4), send(2), Wait(1)], &["30", "0", "3 for 6.00"]),
            (
                "the second waits for the hour's end",
                vec![send(31), Wait(5), send(4), Wait(3594), send(1), Wait(1), send(1)],
                &["30", "1 for 2.00", "0", "0", "5 for 10.00", "1"],
            ),
            (
                "a stranger's token is counted, and not added up",
                vec![send(31), Send(2, counterfeit_usdc()), Wait(5)],
                &["30", "0", "1 for 2.00 and 2 for 0.00"],
            ),
            ("an outage", vec![send(30), Waiting(30), Wait(3600), send(9), Wait(3599)], &["30", "1"]),
            ("a clock that is set back", vec![send(31), SetClockBack(86_400), send(1)], &["30", "1 for 2.00", "1"]),
        ];
        for (name, steps, expected) in cases {
            assert_eq!(told(steps), expected, "{name}");
        }
    }
}
