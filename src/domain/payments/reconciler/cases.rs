//! What happens to an intent for 10 USDC as money arrives and time passes.

use std::time::Duration;

use self::Step::{Cancel, Pay, ReadThrough};
use crate::domain::{
    Asset, Intent, Memo, Movement, Reconciler, Rules, State, Status,
    TransferStatus::{self, Credited, Dismissed, Unmatched},
    testing::{
        Case, DEADLINE, MARGIN, amount, check, counterfeit_usdc, intent, payment, payment_at, reconciler, rules,
        summaries, time, transfer, usdc,
    },
    webhooks::fields::Fields,
};

mod binding;
mod deposits;
mod options;
mod unreadable;

#[expect(clippy::large_enum_variant, reason = "a box would clutter every row")]
enum Step {
    /// A transfer with the intent's reference arrives.
    Pay(Movement),
    /// The watcher has read through a ledger that closed at this time.
    ReadThrough(i64),
    Cancel,
}

struct Played {
    intent: Intent,
    transfers: Vec<TransferStatus>,
    events: Vec<String>,
}

/// With this machine's clock past the deadline, so that the ledger alone decides.
fn play(rules: &Rules, intent: Intent, steps: Vec<Step>) -> Played {
    play_at(DEADLINE + 1, rules, intent, steps)
}

fn play_at(now: i64, rules: &Rules, mut intent: Intent, steps: Vec<Step>) -> Played {
    let mut reconciler = Reconciler::new(rules, time(now));
    let mut transfers = Vec::new();
    for step in steps {
        match step {
            Pay(movement) => {
                let mut transfer = transfer(movement);
                reconciler.receive(&mut transfer, Some(&mut intent), None);
                transfers.push(transfer.status);
            }
            ReadThrough(secs) => reconciler.expire(&mut intent, time(secs)),
            Cancel => reconciler.cancel(&mut intent).unwrap(),
        }
    }
    Played { intent, transfers, events: summaries(&reconciler.events) }
}

fn pay(units: &str) -> Step {
    Pay(payment(units))
}

#[test]
fn the_total_received_decides_the_state() {
    struct Case {
        name: &'static str,
        tolerance: &'static str,
        steps: Vec<Step>,
        state: State,
        status: Status,
        paid: &'static str,
        events: &'static [&'static str],
    }

    let cases = [
        Case {
            name: "the exact amount completes",
            tolerance: "0",
            steps: vec![pay("10")],
            state: State::Completed,
            status: Status::Completed,
            paid: "10.00",
            events: &["payment.completed"],
        },
        Case {
            name: "one stroop short is underpaid",
            tolerance: "0",
            steps: vec![pay("9.9999999")],
            state: State::Underpaid,
            status: Status::Underpaid,
            paid: "9.9999999",
            events: &["payment.underpaid by 0.0000001"],
        },
        Case {
            name: "one stroop more is overpaid",
            tolerance: "0",
            steps: vec![pay("10.0000001")],
            state: State::Overpaid,
            status: Status::Completed,
            paid: "10.0000001",
            events: &["payment.overpaid by 0.0000001"],
        },
        Case {
            name: "short by the whole tolerance completes",
            tolerance: "0.5",
            steps: vec![pay("9.5")],
            state: State::Completed,
            status: Status::Completed,
            paid: "9.50",
            events: &["payment.completed"],
        },
        Case {
            name: "past the tolerance, the shortfall counts from the full amount",
            tolerance: "0.5",
            steps: vec![pay("9.4999999")],
            state: State::Underpaid,
            status: Status::Underpaid,
            paid: "9.4999999",
            events: &["payment.underpaid by 0.5000001"],
        },
        Case {
            name: "each part payment makes one transition",
            tolerance: "0",
            steps: vec![pay("4"), pay("3"), pay("3")],
            state: State::Completed,
            status: Status::Completed,
            paid: "10.00",
            events: &["payment.underpaid by 6.00", "payment.underpaid by 3.00", "payment.completed"],
        },
        Case {
            name: "a top-up can overpay",
            tolerance: "0",
            steps: vec![pay("4"), pay("8")],
            state: State::Overpaid,
            status: Status::Completed,
            paid: "12.00",
            events: &["payment.underpaid by 6.00", "payment.overpaid by 2.00"],
        },
        Case {
            name: "expiry keeps a part payment",
            tolerance: "0",
            steps: vec![pay("4"), ReadThrough(DEADLINE + MARGIN)],
            state: State::Expired,
            status: Status::Expired,
            paid: "4.00",
            events: &["payment.underpaid by 6.00", "payment.expired"],
        },
        Case {
            name: "the merchant cancels",
            tolerance: "0",
            steps: vec![Cancel],
            state: State::Cancelled,
            status: Status::Cancelled,
            paid: "0.00",
            events: &["payment.cancelled"],
        },
    ];

    for case in cases {
        let intent = Intent { tolerance: amount(case.tolerance), ..intent() };
        let played = play(&rules(), intent, case.steps);
        assert_eq!(played.intent.state, case.state, "{}", case.name);
        assert_eq!(played.intent.state.status(), case.status, "{}", case.name);
        assert_eq!(played.intent.paid.to_string(), case.paid, "{}", case.name);
        assert_eq!(played.events, case.events, "{}", case.name);
        assert_eq!(played.intent.sequence as usize, case.events.len(), "{}", case.name);
    }
}

#[test]
fn the_ledger_is_the_clock() {
    let cases: [Case<_, &[&str]>; _] = [
        Case { name: "nothing expires within the margin", given: vec![ReadThrough(DEADLINE + 9)], want: &[] },
        Case {
            name: "an intent expires at the end of the margin, once",
            given: vec![ReadThrough(DEADLINE + 10), ReadThrough(DEADLINE + 20)],
            want: &["payment.expired"],
        },
        Case {
            name: "a settled intent does not expire",
            given: vec![pay("10"), ReadThrough(DEADLINE + 10)],
            want: &["payment.completed"],
        },
        Case {
            name: "money within the margin is late, and expires nothing",
            given: vec![Pay(payment_at("10", DEADLINE + 1))],
            want: &["transfer.unmatched after_expiry"],
        },
        Case {
            name: "money past the margin leaves the intent open for a punctual payment that was left out",
            given: vec![Pay(payment_at("10", DEADLINE + 10)), Pay(payment_at("10", DEADLINE))],
            want: &["transfer.unmatched after_expiry", "payment.completed"],
        },
        Case {
            name: "punctual money seen after the expiry is found late",
            given: vec![ReadThrough(DEADLINE + 10), Pay(payment_at("10", DEADLINE))],
            want: &["payment.expired", "transfer.unmatched found_late"],
        },
        Case {
            name: "money from a minute before the intent counts",
            given: vec![Pay(payment_at("10", -60))],
            want: &["payment.completed"],
        },
        Case {
            name: "money from before that was meant for something else",
            given: vec![Pay(payment_at("10", -61))],
            want: &["transfer.unmatched unknown_reference"],
        },
    ];
    check(cases, |steps| play(&rules(), intent(), steps).events);
}

#[test]
fn with_no_margin_money_at_the_very_deadline_is_still_on_time() {
    let rules = Rules { expiry_margin: Duration::ZERO, ..rules() };
    let steps = vec![ReadThrough(DEADLINE), Pay(payment_at("10", DEADLINE))];
    assert_eq!(play(&rules, intent(), steps).events, ["payment.completed"]);
}

#[test]
fn expiry_needs_this_machines_clock_too() {
    const FAR: i64 = DEADLINE + 1_000_000;
    let cases: [(&str, i64, Step, &[&str]); 5] = [
        ("the ledger alone is past the deadline", 0, ReadThrough(FAR), &[]),
        ("this machine is at the very deadline", DEADLINE, ReadThrough(FAR), &[]),
        ("this machine alone is past it", FAR, ReadThrough(DEADLINE), &[]),
        ("both are past it", DEADLINE + 1, ReadThrough(DEADLINE + MARGIN), &["payment.expired"]),
        ("money from the future", 0, Pay(payment_at("10", FAR)), &["transfer.unmatched after_expiry"]),
    ];
    for (name, now, step, events) in cases {
        assert_eq!(play_at(now, &rules(), intent(), vec![step]).events, events, "{name}");
    }
}

#[test]
fn an_intent_dated_by_a_clock_that_was_ahead_takes_money_sent_now() {
    const NOW: i64 = -86_400;
    let cases = [
        ("sent now", NOW, "payment.completed"),
        ("sent a minute ago", NOW - 60, "payment.completed"),
        ("sent before that", NOW - 61, "transfer.unmatched unknown_reference"),
    ];
    for (name, sent, event) in cases {
        assert_eq!(play_at(NOW, &rules(), intent(), vec![Pay(payment_at("10", sent))]).events, [event], "{name}");
    }
}

#[test]
fn money_that_an_intent_cannot_take_is_unmatched() {
    let pay_in = |asset| Pay(Movement { asset, ..payment("10") });
    let late = |asset| Pay(Movement { asset, ..payment_at("10", DEADLINE + 1) });
    let cases = [
        Case { name: "another listed asset", given: vec![pay_in(Asset::Native)], want: "wrong_asset" },
        Case {
            name: "the right code from the wrong issuer",
            given: vec![pay_in(counterfeit_usdc())],
            want: "wrong_asset",
        },
        Case {
            name: "the wrong asset comes before any other reason",
            given: vec![Cancel, late(Asset::Native)],
            want: "wrong_asset",
        },
        Case { name: "a second payment in full", given: vec![pay("10"), pay("10")], want: "already_settled" },
        Case {
            name: "being settled comes before being late",
            given: vec![pay("11"), late(usdc())],
            want: "already_settled",
        },
        Case { name: "being cancelled comes before being late", given: vec![Cancel, late(usdc())], want: "cancelled" },
    ];
    for Case { name, given: mut steps, want } in cases {
        let last = steps.split_off(steps.len() - 1);
        let before = play(&rules(), intent(), steps);
        let after = play(&rules(), before.intent.clone(), last);
        assert_eq!(after.events, [format!("transfer.unmatched {want}")], "{name}");
        assert_eq!(after.transfers, [Unmatched], "{name}");
        assert_eq!(after.intent.paid, before.intent.paid, "{name}");
    }
}

#[test]
fn money_that_names_no_intent_is_unmatched() {
    let cases = [
        Case { name: "no memo", given: None, want: ["transfer.unmatched no_reference"] },
        Case {
            name: "a memo that no intent has",
            given: Some(Memo::Id(42)),
            want: ["transfer.unmatched unknown_reference"],
        },
    ];
    check(cases, |memo| {
        let mut reconciler = reconciler(0);
        reconciler.receive(&mut transfer(Movement { memo, ..payment("10") }), None, None);

        let Fields::Unmatched(fields) = &reconciler.events[0].fields else { panic!("wanted an unmatched transfer") };
        assert_eq!(fields.amount, Some(amount("10")));
        summaries(&reconciler.events)
    });
}

#[test]
fn dust_is_silent_unless_it_changes_the_state() {
    struct Case {
        name: &'static str,
        steps: Vec<Step>,
        transfers: &'static [TransferStatus],
        events: &'static [&'static str],
    }

    let cases = [
        Case {
            name: "only the first dust makes an intent underpaid",
            steps: vec![pay("0.001"), pay("0.001")],
            transfers: &[Credited, Credited],
            events: &["payment.underpaid by 9.999"],
        },
        Case {
            name: "dust can complete an intent",
            steps: vec![pay("9.999"), pay("0.001")],
            transfers: &[Credited, Credited],
            events: &["payment.underpaid by 0.001", "payment.completed"],
        },
        Case {
            name: "a transfer of nothing leaves an intent pending",
            steps: vec![pay("0")],
            transfers: &[Credited],
            events: &[],
        },
        Case {
            name: "unmatched money is dismissed below the threshold, and not at it",
            steps: vec![Cancel, pay("0.0099999"), pay("0.01")],
            transfers: &[Dismissed, Unmatched],
            events: &["payment.cancelled", "transfer.unmatched cancelled"],
        },
    ];

    for case in cases {
        let played = play(&rules(), intent(), case.steps);
        assert_eq!(played.transfers, case.transfers, "{}", case.name);
        assert_eq!(played.events, case.events, "{}", case.name);
    }
}

#[test]
fn an_asset_can_have_its_own_threshold_for_dust() {
    let rules = Rules { dust_below: [(usdc(), amount("1"))].into(), ..rules() };
    let played = play(&rules, intent(), vec![Cancel, pay("0.99")]);
    assert_eq!(played.transfers, [Dismissed]);
    assert_eq!(played.events, ["payment.cancelled"]);
}
