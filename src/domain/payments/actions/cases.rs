//! What a merchant may do to an intent for 10 USDC, and what is refused.

use super::dismiss;
use crate::domain::{
    Asset, BindingStatus, Intent, Movement, Reason, Reconciler, State, Transfer, TransferStatus,
    testing::{amount, code, intent, new_customer, payment, rules, summaries, time, transfer},
};

fn intent_in(state: State, paid: &str) -> Intent {
    Intent { state, paid: amount(paid), ..intent() }
}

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
        let rules = rules();
        let mut reconciler = Reconciler::new(&rules, time(0));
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
fn assign_is_refused() {
    struct Case {
        name: &'static str,
        intent: Intent,
        transfer: Transfer,
        code: &'static str,
    }

    let cases = [
        Case {
            name: "a second time",
            intent: intent(),
            transfer: Transfer { status: TransferStatus::Credited, ..stray("10") },
            code: "transfer_not_unmatched",
        },
        Case {
            name: "for money that is partly refunded",
            intent: intent(),
            transfer: Transfer { refunded: amount("1"), ..stray("10") },
            code: "has_refund",
        },
        Case {
            name: "to a settled intent",
            intent: intent_in(State::Completed, "10"),
            transfer: stray("10"),
            code: "already_settled",
        },
        Case {
            name: "to an intent with a refund",
            intent: Intent { refunded: amount("1"), ..intent_in(State::Expired, "4") },
            transfer: stray("6"),
            code: "has_refund",
        },
        Case {
            name: "in another asset",
            intent: intent(),
            transfer: transfer(Movement { asset: Asset::Native, ..payment("10") }),
            code: "wrong_asset",
        },
    ];

    for case in cases {
        let rules = rules();
        let Case { mut intent, mut transfer, .. } = case;
        let result = Reconciler::new(&rules, time(0)).assign(&mut transfer, &mut intent);
        assert_eq!(code(result), Err(case.code), "{}", case.name);
    }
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
        let rules = rules();
        let mut reconciler = Reconciler::new(&rules, time(0));
        let Case { mut intent, mut transfers, .. } = case;
        let result = super::require_unsettled(&intent).and_then(|()| {
            let asset = reconciler.asset_chosen_by(&transfers, &intent).unwrap();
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
    struct Case {
        name: &'static str,
        state: State,
        result: Result<(), &'static str>,
    }

    let cases = [
        Case { name: "nothing paid", state: State::Pending, result: Ok(()) },
        Case { name: "partly paid", state: State::Underpaid, result: Ok(()) },
        Case { name: "paid", state: State::Completed, result: Err("payment_closed") },
        Case { name: "past its deadline", state: State::Expired, result: Err("payment_closed") },
        Case { name: "a second time", state: State::Cancelled, result: Err("payment_closed") },
    ];

    for case in cases {
        let rules = rules();
        let mut intent = Intent { state: case.state, ..intent() };
        let result = Reconciler::new(&rules, time(0)).cancel(&mut intent);
        assert_eq!(code(result), case.result, "{}", case.name);
    }
}

#[test]
fn only_unmatched_money_is_dismissed() {
    struct Case {
        name: &'static str,
        status: TransferStatus,
        result: Result<(), &'static str>,
    }

    let cases = [
        Case { name: "unmatched money", status: TransferStatus::Unmatched, result: Ok(()) },
        Case { name: "a second time", status: TransferStatus::Dismissed, result: Err("transfer_not_unmatched") },
        Case { name: "credited money", status: TransferStatus::Credited, result: Err("transfer_not_unmatched") },
        Case { name: "outgoing money", status: TransferStatus::Sent, result: Err("transfer_not_unmatched") },
    ];

    for case in cases {
        let mut transfer = Transfer { status: case.status, ..stray("10") };
        assert_eq!(code(dismiss(&mut transfer)), case.result, "{}", case.name);
    }
}

#[test]
fn a_binding_is_approved_or_revoked() {
    struct Case {
        name: &'static str,
        status: BindingStatus,
        approve: Result<BindingStatus, &'static str>,
        revoke: Result<BindingStatus, &'static str>,
    }

    let cases = [
        Case {
            name: "a review can end either way",
            status: BindingStatus::PendingReview,
            approve: Ok(BindingStatus::Active),
            revoke: Ok(BindingStatus::Revoked),
        },
        Case {
            name: "an active binding can only be revoked",
            status: BindingStatus::Active,
            approve: Err("not_in_review"),
            revoke: Ok(BindingStatus::Revoked),
        },
        Case {
            name: "a revoked binding allows neither",
            status: BindingStatus::Revoked,
            approve: Err("not_in_review"),
            revoke: Err("binding_revoked"),
        },
    ];

    for case in cases {
        let rules = rules();
        let mut reconciler = Reconciler::new(&rules, time(0));
        let mut approved = new_customer().set_status(case.status, "a payment", time(0)).clone();
        let mut revoked = approved.clone();

        let approval = code(reconciler.approve(&mut approved));
        assert_eq!(approval.and(Ok(approved.status)), case.approve, "{}", case.name);

        let revocation = code(reconciler.revoke(&mut revoked));
        assert_eq!(revocation.and(Ok(revoked.status)), case.revoke, "{}", case.name);
    }
}
