//! What one attempt does to its delivery. Nothing here reads the database or a clock.
//!
//! A delivery has two times. `retry_at` is when its own schedule next wants an attempt, and is decided here.
//! `due_at` is when it will really be attempted, and is set only while it has the turn: an attempt clears it, and
//! [`order`](crate::delivery::order) then decides whose turn it is.

use std::time::Duration;

use crate::{
    delivery::profile::{self, Profile, Reaction, Retries},
    domain::{Attempt, Delivery, DeliveryId, DeliveryStatus, Time, TxContext},
};

/// What came of one request.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    /// `None` for 2xx.
    pub error: Option<String>,
}

/// An attempt that has been made, and waits to be recorded.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub delivery: DeliveryId,
    /// The lease of the claim; `None` for an attempt that a merchant asked for by hand.
    pub lease: Option<Time>,
    pub url: String,
    /// Of the endpoint, when the attempt began.
    pub revision: u32,
    pub started: Time,
    pub took: Duration,
    pub reply: Reply,
}

/// What an attempt leaves to be done beyond its own delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NextStep {
    /// The turn stays where it was.
    Nothing,
    /// The delivery has given up the turn. The endpoint has asked to be left alone for `cooldown`.
    PassTurn { cooldown: Duration },
    /// The delivery has given up the turn, and no later one may pass on account of this attempt.
    StartOver,
    /// The delivery has given up the turn, and the endpoint says that it is gone.
    PauseEndpointAndPassTurn,
}

impl NextStep {
    const PASS_TURN_AT_ONCE: Self = Self::PassTurn { cooldown: Duration::ZERO };
}

/// Changes the delivery as its attempt demands. `revision` is the one that its endpoint has now.
pub(super) fn apply(
    delivery: &mut Delivery,
    outcome: &Outcome,
    revision: u32,
    retries: &Retries,
    context: &mut TxContext,
) -> NextStep {
    delivery.move_to(&outcome.url);
    delivery.note(Attempt {
        at: outcome.started,
        status_code: outcome.reply.status,
        duration_ms: outcome.took.as_millis() as u64,
        error: outcome.reply.error.clone(),
        url: None,
    });
    let had_turn = delivery.due_at.is_some();

    let succeeded = outcome.reply.error.is_none();
    if succeeded {
        delivery.revive_as(DeliveryStatus::Delivered);
        delivery.due_at = None;
        return if had_turn { NextStep::PASS_TURN_AT_ONCE } else { NextStep::Nothing };
    }

    // A failed attempt by hand, or by a replica whose lease has passed to another, is only history.
    let holds_lease = outcome.lease == Some(delivery.leased_until);
    if !had_turn || !holds_lease {
        return NextStep::Nothing;
    }
    delivery.due_at = None;
    delivery.leased_until = Delivery::NOT_LEASED;

    // The endpoint has been changed since, so the failure says nothing of it.
    if outcome.revision < revision {
        delivery.retry_at = context.now;
        return NextStep::StartOver;
    }

    let profile = profile::of(delivery.profile);
    let reaction = match outcome.reply.status {
        Some(status) => profile.react(status, outcome.reply.retry_after),
        None => Reaction::Retry { at_least: Duration::ZERO },
    };
    match reaction {
        Reaction::Retry { at_least } => {
            // An attempt ahead of the schedule was prompted by a later event, and costs no try.
            let was_extra = outcome.started < delivery.retry_at;
            if was_extra {
                delivery.retry_at = delivery.retry_at.max(context.now + at_least);
            } else {
                spend_a_try(delivery, profile, retries, at_least, context);
            }
            NextStep::PassTurn { cooldown: at_least }
        }
        // One intent's own URL being gone says nothing of the endpoint's other deliveries.
        Reaction::PauseEndpoint if !delivery.has_own_url() => {
            delivery.retry_at = context.now;
            NextStep::PauseEndpointAndPassTurn
        }
        Reaction::PauseEndpoint | Reaction::GiveUp => {
            delivery.status = DeliveryStatus::Failed;
            NextStep::PASS_TURN_AT_ONCE
        }
    }
}

/// Schedules the next try, or fails the delivery if that was its last.
fn spend_a_try(
    delivery: &mut Delivery,
    profile: &dyn Profile,
    retries: &Retries,
    at_least: Duration,
    context: &mut TxContext,
) {
    delivery.tries += 1;
    delivery.destination.redrive = profile.is_redrive(delivery.tries, retries);

    let Some(delay) = retries.delay(profile, delivery.tries) else {
        delivery.status = DeliveryStatus::Failed;
        return;
    };
    // Up to a tenth more, so that deliveries which failed together do not return together.
    let jitter = Duration::from_millis(context.below(delay.as_millis() as u64 / 10));
    delivery.retry_at = context.now + (delay + jitter).max(at_least);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::delivery::outbox;
    use crate::domain::{
        DeliveryStatus::{Delivered, Failed, Pending},
        Endpoint, EndpointId, Event, Secret,
        testing::{merchant, rules},
    };

    const NOW: Time = Time::from_secs(1_000_000);
    const URL: &str = "https://shop.example/hook";
    const REVISION: u32 = 1;

    /// A delivery that has the turn and is due.
    fn due(profile: &str) -> Delivery {
        let id = EndpointId::default_endpoint();
        let mut endpoint = Endpoint::new(merchant(), id.clone(), profile.parse().unwrap(), Secret::new("secret"), NOW);
        endpoint.url = Some(URL.into());
        let mut context = TxContext::new(NOW, [0; 16]);
        let event = Event::ping(&merchant(), id, &mut context);
        let message = profile::of(endpoint.profile).message(&event, &endpoint.id, &rules());
        Delivery { due_at: Some(NOW), ..outbox::addressed(message, &event, 1, &endpoint, &mut context).unwrap() }
    }

    fn to_own_url(mut delivery: Delivery) -> Delivery {
        delivery.destination.origin = "https://shop.example".into();
        delivery
    }

    fn unanswered() -> Outcome {
        Outcome {
            delivery: DeliveryId::unchecked("delivery"),
            lease: Some(Delivery::NOT_LEASED),
            url: URL.into(),
            revision: REVISION,
            started: NOW,
            took: Duration::ZERO,
            reply: Reply { error: Some("timed out".into()), ..Reply::default() },
        }
    }

    fn answered(status: u16) -> Outcome {
        let error = (status >= 300).then(|| format!("HTTP {status}"));
        Outcome { reply: Reply { status: Some(status), retry_after: None, error }, ..unanswered() }
    }

    fn told_to_wait(wait_secs: u64) -> Outcome {
        let mut outcome = answered(429);
        outcome.reply.retry_after = Some(secs(wait_secs));
        outcome
    }

    fn by_hand(outcome: Outcome) -> Outcome {
        Outcome { lease: None, ..outcome }
    }

    fn secs(secs: u64) -> Duration {
        Duration::from_secs(secs)
    }

    struct Case {
        name: &'static str,
        delivery: Delivery,
        outcome: Outcome,
        expected: Expected,
    }

    #[derive(Debug, PartialEq)]
    struct Expected {
        status: DeliveryStatus,
        tries: u32,
        /// In whole seconds, which hides the jitter of the 5 s delays below.
        retry_in_secs: u64,
        has_turn: bool,
        next: NextStep,
    }

    /// What the cases below differ from.
    const TURN_PASSED: Expected =
        Expected { status: Pending, tries: 0, retry_in_secs: 0, has_turn: false, next: NextStep::PASS_TURN_AT_ONCE };

    fn check(cases: impl IntoIterator<Item = Case>) {
        for Case { name, mut delivery, outcome, expected } in cases {
            let next = apply(&mut delivery, &outcome, REVISION, &Retries::default(), &mut TxContext::new(NOW, [0; 16]));
            let found = Expected {
                status: delivery.status,
                tries: delivery.tries,
                retry_in_secs: delivery.retry_at.since(NOW).as_secs(),
                has_turn: delivery.due_at.is_some(),
                next,
            };
            assert_eq!(found, expected, "{name}");
            assert_eq!(delivery.attempts, 1, "{name}: every attempt joins the history");
        }
    }

    #[test]
    fn a_success_always_delivers() {
        check([
            Case {
                name: "in its turn",
                delivery: due("standard"),
                outcome: answered(200),
                expected: Expected { status: Delivered, ..TURN_PASSED },
            },
            Case {
                name: "by hand, after it had failed",
                delivery: Delivery { status: Failed, due_at: None, ..due("standard") },
                outcome: by_hand(answered(204)),
                expected: Expected { status: Delivered, next: NextStep::Nothing, ..TURN_PASSED },
            },
            Case {
                name: "after the lease passed to another replica",
                delivery: Delivery { leased_until: NOW + secs(14), ..due("standard") },
                outcome: answered(200),
                expected: Expected { status: Delivered, ..TURN_PASSED },
            },
        ]);
    }

    #[test]
    fn a_failure_follows_the_profile() {
        check([
            Case {
                name: "unless the endpoint has been changed since the attempt began",
                delivery: due("envelope"),
                outcome: Outcome { revision: REVISION - 1, ..answered(404) },
                expected: Expected { next: NextStep::StartOver, ..TURN_PASSED },
            },
            Case {
                name: "an error spends a try",
                delivery: due("standard"),
                outcome: answered(500),
                expected: Expected { tries: 1, retry_in_secs: 5, ..TURN_PASSED },
            },
            Case {
                name: "so does silence",
                delivery: due("standard"),
                outcome: unanswered(),
                expected: Expected { tries: 1, retry_in_secs: 5, ..TURN_PASSED },
            },
            Case {
                name: "Retry-After delays the retry, and the whole subject queue",
                delivery: due("standard"),
                outcome: told_to_wait(90),
                expected: Expected {
                    tries: 1,
                    retry_in_secs: 90,
                    next: NextStep::PassTurn { cooldown: secs(90) },
                    ..TURN_PASSED
                },
            },
            Case {
                name: "the last try fails it",
                delivery: Delivery { tries: 9, ..due("standard") },
                outcome: answered(500),
                expected: Expected { status: Failed, tries: 10, ..TURN_PASSED },
            },
            Case {
                name: "a profile may give up at once",
                delivery: due("envelope"),
                outcome: answered(400),
                expected: Expected { status: Failed, ..TURN_PASSED },
            },
            Case {
                name: "410 from the endpoint pauses it, and keeps the delivery",
                delivery: due("standard"),
                outcome: answered(410),
                expected: Expected { next: NextStep::PauseEndpointAndPassTurn, ..TURN_PASSED },
            },
            Case {
                name: "410 from an intent's own URL fails only that delivery",
                delivery: to_own_url(due("standard")),
                outcome: answered(410),
                expected: Expected { status: Failed, ..TURN_PASSED },
            },
        ]);
    }

    #[test]
    fn a_failure_outside_the_schedule_costs_no_try() {
        check([
            Case {
                name: "an extra attempt",
                delivery: Delivery { retry_at: NOW + secs(60), ..due("standard") },
                outcome: answered(500),
                expected: Expected { retry_in_secs: 60, ..TURN_PASSED },
            },
            Case {
                name: "an extra attempt still heeds Retry-After",
                delivery: Delivery { retry_at: NOW + secs(60), ..due("standard") },
                outcome: told_to_wait(90),
                expected: Expected {
                    retry_in_secs: 90,
                    next: NextStep::PassTurn { cooldown: secs(90) },
                    ..TURN_PASSED
                },
            },
            Case {
                name: "by hand",
                delivery: due("standard"),
                outcome: by_hand(answered(410)),
                expected: Expected { has_turn: true, next: NextStep::Nothing, ..TURN_PASSED },
            },
            Case {
                name: "after the lease passed to another replica",
                delivery: Delivery { leased_until: NOW + secs(14), ..due("standard") },
                outcome: answered(500),
                expected: Expected { has_turn: true, next: NextStep::Nothing, ..TURN_PASSED },
            },
            Case {
                name: "after the turn passed to another delivery",
                delivery: Delivery { due_at: None, ..due("standard") },
                outcome: answered(500),
                expected: Expected { next: NextStep::Nothing, ..TURN_PASSED },
            },
        ]);
    }

    #[test]
    fn a_slow_retry_moves_to_the_redrive_destination_and_adds_up_to_a_tenth() {
        for seed in 0..20 {
            let mut delivery = Delivery { tries: 2, ..due("stellargate") };
            apply(&mut delivery, &answered(500), REVISION, &Retries::default(), &mut TxContext::new(NOW, [seed; 16]));

            assert!(delivery.destination.redrive);
            assert!((secs(60)..secs(66)).contains(&delivery.retry_at.since(NOW)));
        }
    }
}
