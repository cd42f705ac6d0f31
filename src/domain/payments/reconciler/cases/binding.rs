//! Who may pay an intent for 10 USDC, when its merchant binds customers.

use crate::domain::{
    BindingStatus, Movement, Payer, State,
    payments::actions,
    testing::{DEADLINE, MARGIN, account, intent, new_customer, payment_from, reconciler, summaries, time, transfer},
};

fn bound_to(name: &str) -> Payer {
    let mut payer = new_customer();
    let binding = payer.set_status(BindingStatus::Active, "an earlier payment", time(-100));
    binding.account = Some(account(name).address());
    payer
}

fn revoked() -> Payer {
    let mut payer = new_customer();
    payer.set_status(BindingStatus::Revoked, "an earlier payment", time(-100));
    payer
}

#[test]
fn only_the_bound_account_is_credited() {
    struct Case {
        name: &'static str,
        payer: Payer,
        payments: Vec<Movement>,
        events: &'static [&'static str],
        bound: Option<&'static str>,
        candidate: Option<&'static str>,
        held: u32,
    }

    let cases = [
        Case {
            name: "the account that paid most is bound, once the intent settles",
            payer: new_customer(),
            payments: vec![payment_from("6", "alice"), payment_from("4", "bob")],
            events: &["payment.underpaid by 4.00", "payment.completed", "binding.completed"],
            bound: Some("alice"),
            candidate: None,
            held: 0,
        },
        Case {
            name: "the bound account pays again",
            payer: bound_to("alice"),
            payments: vec![payment_from("10", "alice")],
            events: &["payment.completed"],
            bound: Some("alice"),
            candidate: None,
            held: 0,
        },
        Case {
            name: "enough to settle from another account is held for review",
            payer: bound_to("alice"),
            payments: vec![payment_from("10", "bob")],
            events: &["transfer.unmatched payer_in_review", "binding.review"],
            bound: Some("alice"),
            candidate: Some("bob"),
            held: 1,
        },
        Case {
            name: "less from another account starts no review",
            payer: bound_to("alice"),
            payments: vec![payment_from("4", "bob")],
            events: &["transfer.unmatched payer_in_review"],
            bound: Some("alice"),
            candidate: None,
            held: 0,
        },
        Case {
            name: "a review keeps its first candidate",
            payer: bound_to("alice"),
            payments: vec![payment_from("10", "bob"), payment_from("10", "carol")],
            events: &["transfer.unmatched payer_in_review", "binding.review", "transfer.unmatched payer_in_review"],
            bound: Some("alice"),
            candidate: Some("bob"),
            held: 2,
        },
        Case {
            name: "held dust is not dismissed",
            payer: bound_to("alice"),
            payments: vec![payment_from("9.999", "alice"), payment_from("0.001", "bob")],
            events: &["payment.underpaid by 0.001", "transfer.unmatched payer_in_review", "binding.review"],
            bound: Some("alice"),
            candidate: Some("bob"),
            held: 1,
        },
        Case {
            name: "another customer's account is held for review",
            payer: Payer { sender_is_taken: true, ..new_customer() },
            payments: vec![payment_from("10", "bob")],
            events: &["transfer.unmatched payer_in_review", "binding.review"],
            bound: None,
            candidate: Some("bob"),
            held: 1,
        },
        Case {
            name: "after a revocation, the next payment binds afresh",
            payer: revoked(),
            payments: vec![payment_from("10", "bob")],
            events: &["payment.completed", "binding.completed"],
            bound: Some("bob"),
            candidate: None,
            held: 0,
        },
    ];

    for case in cases {
        let mut reconciler = reconciler(0);
        let mut intent = intent();
        let mut payer = case.payer;
        for movement in case.payments {
            reconciler.receive(&mut transfer(movement), Some(&mut intent), Some(&mut payer));
            payer.sender = intent.payer.clone().unwrap_or(payer.sender);
            reconciler.bind(&intent, Some(&mut payer), "a transfer");
        }

        let binding = payer.binding.expect(case.name);
        assert_eq!(summaries(&reconciler.events), case.events, "{}", case.name);
        assert_eq!(binding.account, case.bound.map(|name| account(name).address()), "{}", case.name);
        assert_eq!(binding.candidate, case.candidate.map(|name| account(name).address()), "{}", case.name);
        assert_eq!(intent.held, case.held, "{}", case.name);
    }
}

#[test]
fn held_money_keeps_an_intent_open_until_it_is_released() {
    let mut reconciler = reconciler(DEADLINE + MARGIN);
    let mut intent = intent();
    let mut held = transfer(payment_from("10", "bob"));
    reconciler.receive(&mut held, Some(&mut intent), Some(&mut bound_to("alice")));

    reconciler.expire(&mut intent, time(DEADLINE + MARGIN));
    assert_eq!(intent.state, State::Pending);

    actions::release(&mut held, &mut intent);
    reconciler.expire(&mut intent, time(DEADLINE + MARGIN));
    assert_eq!(intent.state, State::Expired);
}

#[test]
fn approval_credits_the_held_money() {
    let mut reconciler = reconciler(0);
    let mut intent = intent();
    let mut payer = bound_to("alice");
    let mut held = transfer(payment_from("10", "bob"));
    reconciler.receive(&mut held, Some(&mut intent), Some(&mut payer));
    reconciler.events.clear();

    reconciler.approve(payer.binding.as_mut().unwrap()).unwrap();
    actions::release(&mut held, &mut intent);
    reconciler.receive(&mut held, Some(&mut intent), Some(&mut payer));

    assert_eq!(summaries(&reconciler.events), ["binding.completed", "payment.completed"]);
    assert_eq!(payer.binding.unwrap().account, Some(account("bob").address()));
}
