//! What a merchant may do to an intent for 10 USDC, and what is refused.

use super::dismiss;
use crate::domain::{
    Asset, Binding,
    BindingStatus::{self, Active, PendingReview, Revoked},
    Intent, Movement, Reason, State, Transfer, TransferStatus,
    testing::{
        Case, amount, check, code, intent, intent_in, new_customer, payment, reconciler, summaries, time, transfer,
    },
};

fn unmatched(units: &str, reason: Reason) -> Transfer {
    Transfer { reason: Some(reason), ..transfer(payment(units)) }
}

fn stray(units: &str) -> Transfer {
    unmatched(units, Reason::NoReference)
}

fn late(units: &str) -> Transfer {
    unmatched(units, Reason::AfterExpiry)
}

fn dismissed(transfer: Transfer) -> Transfer {
    Transfer { status: TransferStatus::Dismissed, ..transfer }
}

#[test]
fn assign_credits_a_transfer() {
    struct Case {
        name: &'static str,
        intent: Intent,
        transfer: Transfer,
        state: State,
        paid: &'static str,
        events: &'static [&'static str],
    }

    let cases = [
        Case {
            name: "unmatched money completes an open intent",
            intent: intent(),
            transfer: stray("10"),
            state: State::Completed,
            paid: "10.00",
            events: &["payment.completed manual"],
        },
        Case {
            name: "dismissed money counts too",
            intent: intent(),
            transfer: dismissed(stray("4")),
            state: State::Underpaid,
            paid: "4.00",
            events: &["payment.underpaid by 6.00 manual"],
        },
        Case {
            name: "enough settles an expired intent",
            intent: intent_in(State::Expired, "4"),
            transfer: stray("6"),
            state: State::Completed,
            paid: "10.00",
            events: &["payment.completed manual"],
        },
        Case {
            name: "too much overpays a cancelled intent",
            intent: intent_in(State::Cancelled, "0"),
            transfer: stray("12"),
            state: State::Overpaid,
            paid: "12.00",
            events: &["payment.overpaid by 2.00 manual"],
        },
        Case {
            name: "too little does not reopen an expired intent",
            intent: intent_in(State::Expired, "0"),
            transfer: stray("4"),
            state: State::Expired,
            paid: "4.00",
            events: &[],
        },
    ];

    for case in cases {
        let mut reconciler = reconciler(0);
        let Case { mut intent, mut transfer, .. } = case;
        reconciler.assign(&mut transfer, &mut intent).expect(case.name);

        assert_eq!(transfer.status, TransferStatus::Credited, "{}", case.name);
        assert_eq!(transfer.reason, None, "{}", case.name);
        assert_eq!(intent.state, case.state, "{}", case.name);
        assert_eq!(intent.paid.to_string(), case.paid, "{}", case.name);
        assert_eq!(summaries(&reconciler.events), case.events, "{}", case.name);
    }
}

#[test]
fn assign_is_refused_for_the_transfers_sake() {
    let credited = Transfer { status: TransferStatus::Credited, ..stray("10") };
    let partly_refunded = Transfer { refunded: amount("1"), ..stray("10") };
    let lumens = transfer(Movement { asset: Asset::Native, ..payment("10") });
    let cases = [
        Case { name: "a second time", given: credited, want: "transfer_not_unmatched" },
        Case { name: "for money that is partly refunded", given: partly_refunded, want: "has_refund" },
        Case { name: "in another asset", given: lumens, want: "wrong_asset" },
    ];
    check(cases, |mut transfer| reconciler(0).assign(&mut transfer, &mut intent()).unwrap_err().code);
}

#[test]
fn assign_is_refused_for_the_intents_sake() {
    let refunded = Intent { refunded: amount("1"), ..intent_in(State::Expired, "4") };
    let cases = [
        Case { name: "it is settled", given: intent_in(State::Completed, "10"), want: "already_settled" },
        Case { name: "it has a refund", given: refunded, want: "has_refund" },
    ];
    check(cases, |mut intent| reconciler(0).assign(&mut stray("6"), &mut intent).unwrap_err().code);
}

#[test]
fn accept_settles_with_what_came_late() {
    struct Case {
        name: &'static str,
        intent: Intent,
        transfers: Vec<Transfer>,
        result: Result<(), &'static str>,
        paid: &'static str,
        events: &'static [&'static str],
    }

    let cases = [
        Case {
            name: "a shortfall is forgiven",
            intent: intent_in(State::Underpaid, "4"),
            transfers: vec![],
            result: Ok(()),
            paid: "4.00",
            events: &["payment.completed manual"],
        },
        Case {
            name: "both kinds of late money are credited, with one event",
            intent: intent_in(State::Expired, "0"),
            transfers: vec![late("6"), unmatched("6", Reason::FoundLate)],
            result: Ok(()),
            paid: "12.00",
            events: &["payment.overpaid by 2.00 manual"],
        },
        Case {
            name: "dismissed dust is credited, but not what the merchant dismissed",
            intent: intent_in(State::Expired, "4"),
            transfers: vec![dismissed(late("0.001")), dismissed(late("5"))],
            result: Ok(()),
            paid: "4.001",
            events: &["payment.completed manual"],
        },
        Case {
            name: "money with a refund, or with another reason, leaves nothing to accept",
            intent: intent_in(State::Expired, "0"),
            transfers: vec![Transfer { refunded: amount("1"), ..late("10") }, unmatched("10", Reason::PayerInReview)],
            result: Err("nothing_received"),
            paid: "0.00",
            events: &[],
        },
        Case {
            name: "a settled intent takes no more",
            intent: intent_in(State::Completed, "10"),
            transfers: vec![late("10")],
            result: Err("already_settled"),
            paid: "10.00",
            events: &[],
        },
    ];

    for case in cases {
        let mut reconciler = reconciler(0);
        let Case { mut intent, mut transfers, .. } = case;
        let result = super::require_unsettled(&intent).and_then(|()| {
            let asset = intent.asset.clone();
            for transfer in &mut transfers {
                reconciler.accept_if_late(transfer, &mut intent, &asset);
            }
            reconciler.settle_as_accepted(&mut intent)
        });

        assert_eq!(code(result), case.result, "{}", case.name);
        assert_eq!(intent.paid.to_string(), case.paid, "{}", case.name);
        assert_eq!(summaries(&reconciler.events), case.events, "{}", case.name);
    }
}

#[test]
fn only_an_open_intent_is_cancelled() {
    let cases = [
        Case { name: "nothing paid", given: State::Pending, want: Ok(()) },
        Case { name: "partly paid", given: State::Underpaid, want: Ok(()) },
        Case { name: "paid", given: State::Completed, want: Err("payment_closed") },
        Case { name: "past its deadline", given: State::Expired, want: Err("payment_closed") },
        Case { name: "a second time", given: State::Cancelled, want: Err("payment_closed") },
    ];
    check(cases, |state| code(reconciler(0).cancel(&mut Intent { state, ..intent() })));
}

#[test]
fn only_unmatched_money_is_dismissed() {
    let cases = [
        Case { name: "unmatched money", given: TransferStatus::Unmatched, want: Ok(()) },
        Case { name: "a second time", given: TransferStatus::Dismissed, want: Err("transfer_not_unmatched") },
        Case { name: "credited money", given: TransferStatus::Credited, want: Err("transfer_not_unmatched") },
        Case { name: "outgoing money", given: TransferStatus::Sent, want: Err("transfer_not_unmatched") },
    ];
    check(cases, |status| code(dismiss(&mut Transfer { status, ..stray("10") })));
}

fn binding(status: BindingStatus) -> Binding {
    new_customer().set_status(status, "a payment", time(0)).clone()
}

#[test]
fn only_a_review_is_approved() {
    let cases = [
        Case { name: "in review", given: binding(PendingReview), want: Ok(Active) },
        Case { name: "active", given: binding(Active), want: Err("not_in_review") },
        Case { name: "revoked", given: binding(Revoked), want: Err("not_in_review") },
    ];
    check(cases, |mut binding| code(reconciler(0).approve(&mut binding)).map(|()| binding.status));
}

#[test]
fn a_binding_is_revoked_once() {
    let cases = [
        Case { name: "in review", given: binding(PendingReview), want: Ok(Revoked) },
        Case { name: "active", given: binding(Active), want: Ok(Revoked) },
        Case { name: "revoked", given: binding(Revoked), want: Err("binding_revoked") },
    ];
    check(cases, |mut binding| code(reconciler(0).revoke(&mut binding)).map(|()| binding.status));
}
