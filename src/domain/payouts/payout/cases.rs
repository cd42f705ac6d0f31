//! How much can be refunded, and which outgoing transfer completes a payout.

use super::{Origin, Payout, PayoutStatus};
use crate::domain::{
    Address, Direction, Intent, Memo, Movement, PayoutInstruction, Reconciler, Refusal, State, Time, Transfer,
    TransferStatus,
    testing::{
        account, amount, code, context, counterfeit_usdc, intent, merchant, payment, rules, summaries, time, transfer,
        usdc,
    },
};

/// To Alice, with the id memo 7.
fn instruction() -> PayoutInstruction {
    PayoutInstruction {
        destination: account("alice").address(),
        memo: Some(Memo::Id(7)),
        reference_id: None,
        request_id: None,
    }
}

fn payout_of_five(instruction: PayoutInstruction) -> Result<Payout, Refusal> {
    Payout::new(&merchant(), &account("shop"), usdc(), amount("5"), instruction, &mut context())
}

/// What a wallet sends for [`instruction`].
fn sent(units: &str) -> Movement {
    Movement {
        direction: Direction::Out,
        sender: Some(account("shop").address()),
        recipient: account("alice").address(),
        memo: Some(Memo::Id(7)),
        ..payment(units)
    }
}

#[test]
fn an_intent_for_ten_refunds_no_more_than_it_received() {
    struct Case {
        name: &'static str,
        state: State,
        paid: &'static str,
        refunded: &'static str,
        asked: Option<&'static str>,
        refund: Result<&'static str, &'static str>,
    }

    let cases = [
        Case {
            name: "by default, the excess",
            state: State::Overpaid,
            paid: "12",
            refunded: "0",
            asked: None,
            refund: Ok("2"),
        },
        Case {
            name: "by default, what remains of the excess",
            state: State::Overpaid,
            paid: "12",
            refunded: "0.5",
            asked: None,
            refund: Ok("1.5"),
        },
        Case {
            name: "by default, all that an unsettled intent has",
            state: State::Expired,
            paid: "4",
            refunded: "0",
            asked: None,
            refund: Ok("4"),
        },
        Case {
            name: "with no excess, there is no default",
            state: State::Completed,
            paid: "10",
            refunded: "0",
            asked: None,
            refund: Err("nothing_to_refund"),
        },
        Case {
            name: "all that is left, when asked",
            state: State::Completed,
            paid: "10",
            refunded: "3",
            asked: Some("7"),
            refund: Ok("7"),
        },
        Case {
            name: "not a stroop more",
            state: State::Completed,
            paid: "10",
            refunded: "3",
            asked: Some("7.0000001"),
            refund: Err("refund_exceeds_received"),
        },
        Case {
            name: "not from an intent that was never paid",
            state: State::Cancelled,
            paid: "0",
            refunded: "0",
            asked: None,
            refund: Err("nothing_to_refund"),
        },
        Case {
            name: "not while the intent is open",
            state: State::Underpaid,
            paid: "4",
            refunded: "0",
            asked: None,
            refund: Err("payment_open"),
        },
        Case {
            name: "not more than one operation can move",
            state: State::Overpaid,
            paid: "1000000000000",
            refunded: "0",
            asked: None,
            refund: Err("invalid_amount"),
        },
    ];

    for case in cases {
        let mut intent =
            Intent { state: case.state, paid: amount(case.paid), refunded: amount(case.refunded), ..intent() };
        let result = Payout::refund_intent(&mut intent, case.asked.map(amount), instruction(), &mut context());

        let refund = code(result).map(|refund| refund.amount);
        assert_eq!(refund, case.refund.map(amount), "{}", case.name);
        assert_eq!(intent.refunded, amount(case.refunded) + refund.unwrap_or_default(), "{}", case.name);
    }
}

#[test]
fn a_transfer_of_ten_refunds_no_more_than_it_brought() {
    struct Case {
        name: &'static str,
        status: TransferStatus,
        refunded: &'static str,
        asked: Option<&'static str>,
        refund: Result<&'static str, &'static str>,
        status_after: TransferStatus,
    }

    let cases = [
        Case {
            name: "by default, all that remains",
            status: TransferStatus::Unmatched,
            refunded: "3",
            asked: None,
            refund: Ok("7"),
            status_after: TransferStatus::Refunded,
        },
        Case {
            name: "a part leaves the status as it was",
            status: TransferStatus::Dismissed,
            refunded: "0",
            asked: Some("4"),
            refund: Ok("4"),
            status_after: TransferStatus::Dismissed,
        },
        Case {
            name: "not a stroop more",
            status: TransferStatus::Unmatched,
            refunded: "3",
            asked: Some("7.0000001"),
            refund: Err("refund_exceeds_received"),
            status_after: TransferStatus::Unmatched,
        },
        Case {
            name: "not twice",
            status: TransferStatus::Refunded,
            refunded: "10",
            asked: None,
            refund: Err("nothing_to_refund"),
            status_after: TransferStatus::Refunded,
        },
        Case {
            name: "credited money is refunded through its intent",
            status: TransferStatus::Credited,
            refunded: "0",
            asked: None,
            refund: Err("transfer_not_unmatched"),
            status_after: TransferStatus::Credited,
        },
    ];

    for case in cases {
        let mut transfer = Transfer { status: case.status, refunded: amount(case.refunded), ..transfer(payment("10")) };
        let result = Payout::refund_transfer(&mut transfer, case.asked.map(amount), instruction(), &mut context());

        let refund = code(result).map(|refund| refund.amount);
        assert_eq!(refund, case.refund.map(amount), "{}", case.name);
        assert_eq!(transfer.status, case.status_after, "{}", case.name);
    }
}

#[test]
fn a_payout_has_a_destination_and_an_earliest_time() {
    struct Case {
        name: &'static str,
        destination: Address,
        memo: Option<Memo>,
        not_before: Result<Time, &'static str>,
    }

    let cases = [
        Case {
            name: "a generated memo matches whatever the clocks say",
            destination: account("alice").address(),
            memo: None,
            not_before: Ok(Time::EPOCH),
        },
        Case {
            name: "the merchant's own memo may have been used before",
            destination: account("alice").address(),
            memo: Some(Memo::Id(7)),
            not_before: Ok(time(-1)),
        },
        Case {
            name: "a muxed id may have been used before",
            destination: account("alice").muxed(7),
            memo: None,
            not_before: Ok(time(-1)),
        },
        Case {
            name: "a contract may have been paid the same before",
            destination: Address::unchecked("CONTRACT"),
            memo: None,
            not_before: Ok(time(-1)),
        },
        Case {
            name: "a contract takes no memo",
            destination: Address::unchecked("CONTRACT"),
            memo: Some(Memo::Id(7)),
            not_before: Err("invalid_memo"),
        },
        Case {
            name: "the merchant's own account cannot be paid, even muxed",
            destination: account("shop").muxed(7),
            memo: None,
            not_before: Err("invalid_destination"),
        },
    ];

    for case in cases {
        let result =
            payout_of_five(PayoutInstruction { destination: case.destination, memo: case.memo, ..instruction() });
        assert_eq!(code(result).map(|payout| payout.not_before), case.not_before, "{}", case.name);
    }
}

#[test]
fn a_payout_of_five_matches_what_was_asked_for() {
    struct Case {
        name: &'static str,
        sent: Movement,
        matches: bool,
    }

    let cases = [
        Case { name: "exactly as asked", sent: sent("5"), matches: true },
        Case {
            name: "the memo as text",
            sent: Movement { memo: Some(Memo::Text("7".into())), ..sent("5") },
            matches: true,
        },
        Case {
            name: "the memo as a muxed id",
            sent: Movement { memo: None, muxed_id: Some(7), ..sent("5") },
            matches: true,
        },
        Case { name: "no memo", sent: Movement { memo: None, ..sent("5") }, matches: false },
        Case { name: "another memo", sent: Movement { memo: Some(Memo::Id(8)), ..sent("5") }, matches: false },
        Case { name: "another amount", sent: sent("5.0000001"), matches: false },
        Case { name: "another issuer", sent: Movement { asset: counterfeit_usdc(), ..sent("5") }, matches: false },
        Case {
            name: "another recipient",
            sent: Movement { recipient: account("bob").address(), ..sent("5") },
            matches: false,
        },
    ];

    for case in cases {
        let payout = payout_of_five(instruction()).unwrap();
        assert_eq!(payout.match_key() == Payout::match_key_of(&case.sent), case.matches, "{}", case.name);
    }
}

#[test]
fn a_cancelled_refund_that_is_sent_all_the_same_completes() {
    fn through(transfer: &mut Transfer) -> Origin<'_> {
        Origin { intent: None, transfer: Some(transfer) }
    }
    let rules = rules();
    let mut reconciler = Reconciler::new(&rules, time(0));
    let mut received = transfer(payment("10"));
    let mut refund = Payout::refund_transfer(&mut received, None, instruction(), &mut context()).unwrap();

    refund.cancel(through(&mut received), time(1)).unwrap();
    assert_eq!(received.status, TransferStatus::Unmatched);
    assert_eq!(received.refunded, amount("0"));
    assert_eq!(code(refund.cancel(through(&mut received), time(2))), Err("payout_not_pending"));
    assert_eq!(refund.match_key(), Payout::match_key_of(&sent("10")));

    reconciler.send_payout(&mut refund, &mut transfer(sent("10")), through(&mut received));
    assert_eq!(refund.status, PayoutStatus::Completed);
    assert_eq!(refund.match_key(), None);
    assert_eq!(received.status, TransferStatus::Refunded);
    assert_eq!(received.refunded, amount("10"));
    assert_eq!(summaries(&reconciler.events), ["payout.completed"]);
}
