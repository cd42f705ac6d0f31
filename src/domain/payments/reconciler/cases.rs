//! What happens to an intent for 10 USDC as money arrives and time passes.

use std::time::Duration;

use self::Step::{Cancel, Pay, ReadThrough};
use crate::domain::{
    Asset, Intent, Movement, Reconciler, Rules, State, Status,
    TransferStatus::{self, Credited, Dismissed, Unmatched},
    testing::{
        DEADLINE, MARGIN, amount, counterfeit_usdc, intent, payment, payment_at, rules, summaries, time, transfer, usdc,
    },
    webhooks::event::Fields,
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
    struct Case {
        name: &'static str,
        margin_secs: u64,
        steps: Vec<Step>,
        events: &'static [&'static str],
    }

    let cases = [
        Case {
            name: "nothing expires within the margin",
            margin_secs: 10,
            steps: vec![ReadThrough(DEADLINE + 9)],
            events: &[],
        },
        Case {
            name: "an intent expires at the end of the margin, once",
            margin_secs: 10,
            steps: vec![ReadThrough(DEADLINE + 10), ReadThrough(DEADLINE + 20)],
            events: &["payment.expired"],
        },
        Case {
            name: "a settled intent does not expire",
            margin_secs: 10,
            steps: vec![pay("10"), ReadThrough(DEADLINE + 10)],
            events: &["payment.completed"],
        },
        Case {
            name: "with no margin, money at the very deadline is still on time",
            margin_secs: 0,
            steps: vec![ReadThrough(DEADLINE), Pay(payment_at("10", DEADLINE))],
            events: &["payment.completed"],
        },
        Case {
            name: "money within the margin is late, and expires nothing",
            margin_secs: 10,
            steps: vec![Pay(payment_at("10", DEADLINE + 1))],
            events: &["transfer.unmatched after_expiry"],
        },
        Case {
            name: "money past the margin leaves the intent open for a punctual payment that was left out",
            margin_secs: 10,
            steps: vec![Pay(payment_at("10", DEADLINE + 10)), Pay(payment_at("10", DEADLINE))],
            events: &["transfer.unmatched after_expiry", "payment.completed"],
        },
        Case {
            name: "punctual money seen after the expiry is found late",
            margin_secs: 10,
            steps: vec![ReadThrough(DEADLINE + 10), Pay(payment_at("10", DEADLINE))],
            events: &["payment.expired", "transfer.unmatched found_late"],
        },
        Case {
            name: "money from a minute before the intent counts",
            margin_secs: 10,
            steps: vec![Pay(payment_at("10", -60))],
            events: &["payment.completed"],
        },
        Case {
            name: "money from before that was meant for something else",
            margin_secs: 10,
            steps: vec![Pay(payment_at("10", -61))],
            events: &["transfer.unmatched unknown_reference"],
        },
    ];

    for case in cases {
        let rules = Rules { expiry_margin: Duration::from_secs(case.margin_secs), ..rules() };
        let played = play(&rules, intent(), case.steps);
        assert_eq!(played.events, case.events, "{}", case.name);
    }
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
    struct Case {
        name: &'static str,
        before: Vec<Step>,
        movement: Movement,
        event: &'static str,
    }

    let cases = [
        Case {
            name: "another listed asset",
            before: vec![],
            movement: Movement { asset: Asset::Native, ..payment("10") },
            event: "transfer.unmatched wrong_asset",
        },
        Case {
            name: "the right code from the wrong issuer",
            before: vec![],
            movement: Movement { asset: counterfeit_usdc(), ..payment("10") },
            event: "transfer.unmatched wrong_asset",
        },
        Case {
            name: "the wrong asset comes before any other reason",
            before: vec![Cancel],
            movement: Movement { asset: Asset::Native, ..payment_at("10", DEADLINE + 1) },
            event: "transfer.unmatched wrong_asset",
        },
        Case {
            name: "a second payment in full",
            before: vec![pay("10")],
            movement: payment("10"),
            event: "transfer.unmatched already_settled",
        },
        Case {
            name: "being settled comes before being late",
            before: vec![pay("11")],
            movement: payment_at("10", DEADLINE + 1),
            event: "transfer.unmatched already_settled",
        },
        Case {
            name: "being cancelled comes before being late",
            before: vec![Cancel],
            movement: payment_at("10", DEADLINE + 1),
            event: "transfer.unmatched cancelled",
        },
    ];

    for case in cases {
        let rules = rules();
        let before = play(&rules, intent(), case.before);
        let after = play(&rules, before.intent.clone(), vec![Pay(case.movement)]);
        assert_eq!(after.events, [case.event], "{}", case.name);
        assert_eq!(after.transfers, [Unmatched], "{}", case.name);
        assert_eq!(after.intent.paid, before.intent.paid, "{}", case.name);
    }
}

#[test]
fn money_that_names_no_intent_is_unmatched() {
    struct Case {
        name: &'static str,
        movement: Movement,
        event: &'static str,
        amount: Option<&'static str>,
    }

    let cases = [
        Case {
            name: "no memo",
            movement: Movement { memo: None, ..payment("10") },
            event: "transfer.unmatched no_reference",
            amount: Some("10"),
        },
        Case {
            name: "a memo that no intent has",
            movement: payment("10"),
            event: "transfer.unmatched unknown_reference",
            amount: Some("10"),
        },
    ];

    for case in cases {
        let rules = rules();
        let mut reconciler = Reconciler::new(&rules, time(0));
        reconciler.receive(&mut transfer(case.movement), None, None);

        assert_eq!(summaries(&reconciler.events), [case.event], "{}", case.name);
        let Fields::Unmatched(fields) = &reconciler.events[0].fields else { panic!("{}", case.name) };
        assert_eq!(fields.amount, case.amount.map(amount), "{}", case.name);
    }
}

#[test]
fn dust_is_silent_unless_it_changes_the_state() {
    struct Case {
        name: &'static str,
        dust_below: Option<&'static str>,
        steps: Vec<Step>,
        transfers: &'static [TransferStatus],
        events: &'static [&'static str],
    }

    let cases = [
        Case {
            name: "only the first dust makes an intent underpaid",
            dust_below: None,
            steps: vec![pay("0.001"), pay("0.001")],
            transfers: &[Credited, Credited],
            events: &["payment.underpaid by 9.999"],
        },
        Case {
            name: "dust can complete an intent",
            dust_below: None,
            steps: vec![pay("9.999"), pay("0.001")],
            transfers: &[Credited, Credited],
            events: &["payment.underpaid by 0.001", "payment.completed"],
        },
        Case {
            name: "a transfer of nothing leaves an intent pending",
            dust_below: None,
            steps: vec![pay("0")],
            transfers: &[Credited],
            events: &[],
        },
        Case {
            name: "unmatched money is dismissed below the threshold, and not at it",
            dust_below: None,
            steps: vec![Cancel, pay("0.0099999"), pay("0.01")],
            transfers: &[Dismissed, Unmatched],
            events: &["payment.cancelled", "transfer.unmatched cancelled"],
        },
        Case {
            name: "an asset can have its own threshold",
            dust_below: Some("1"),
            steps: vec![Cancel, pay("0.99")],
            transfers: &[Dismissed],
            events: &["payment.cancelled"],
        },
    ];

    for case in cases {
        let mut rules = rules();
        if let Some(threshold) = case.dust_below {
            rules.dust_below.insert(usdc(), amount(threshold));
        }
        let played = play(&rules, intent(), case.steps);
        assert_eq!(played.transfers, case.transfers, "{}", case.name);
        assert_eq!(played.events, case.events, "{}", case.name);
    }
}
