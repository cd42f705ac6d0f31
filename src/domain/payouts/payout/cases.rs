//! How much can be refunded, and which outgoing transfer completes a payout.

use super::{Origin, Payout, PayoutStatus};
use crate::domain::{
    Address, Amount, Direction, Intent, Memo, Movement, PayoutInstruction, Refusal,
    State::{self, Cancelled, Completed, Expired, Overpaid, Underpaid},
    Time, Transfer,
    TransferStatus::{self, Credited, Dismissed, Refunded, Unmatched},
    testing::{
        Case, account, amount, check, code, context, counterfeit_usdc, intent_in, merchant, payment, reconciler,
        summaries, time, transfer, usdc,
    },
};

/// To Alice, with the id memo 7.
fn instruction() -> PayoutInstruction {
    PayoutInstruction {
        destination: Some(account("alice").address()),
        memo: Some(Memo::Id(7)),
        reference_id: None,
        customer_id: None,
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

fn holding(state: State, paid: &str, refunded: &str) -> Intent {
    Intent { refunded: amount(refunded), ..intent_in(state, paid) }
}

/// Also checks that the intent counts the refund, and nothing if it is refused.
fn refund_of(mut intent: Intent, asked: Option<Amount>) -> Result<Amount, &'static str> {
    let before = intent.refunded;
    let asked = asked.unwrap_or(intent.spare());
    let refund = code(Payout::refund_intent(&mut intent, asked, instruction(), &mut context()));
    let refund = refund.map(|refund| refund.amount);
    assert_eq!(intent.refunded, before + refund.unwrap_or_default());
    refund
}

#[test]
fn by_default_an_intent_for_ten_refunds_what_it_does_not_keep() {
    let cases = [
        Case { name: "the excess", given: intent_in(Overpaid, "12"), want: Ok(amount("2")) },
        Case { name: "what remains of the excess", given: holding(Overpaid, "12", "0.5"), want: Ok(amount("1.5")) },
        Case { name: "all that an unsettled intent has", given: intent_in(Expired, "4"), want: Ok(amount("4")) },
        Case { name: "no excess", given: intent_in(Completed, "10"), want: Err("nothing_to_refund") },
        Case { name: "never paid", given: intent_in(Cancelled, "0"), want: Err("nothing_to_refund") },
        Case { name: "still open", given: intent_in(Underpaid, "4"), want: Err("payment_open") },
        Case {
            name: "too much for one operation",
            given: intent_in(Overpaid, "1000000000000"),
            want: Err("invalid_amount"),
        },
    ];
    check(cases, |intent| refund_of(intent, None));
}

#[test]
fn an_intent_refunds_no_more_than_it_received() {
    let cases = [
        Case { name: "all that is left", given: "7", want: Ok(amount("7")) },
        Case { name: "not a stroop more", given: "7.0000001", want: Err("refund_exceeds_received") },
    ];
    check(cases, |asked| refund_of(holding(Completed, "10", "3"), Some(amount(asked))));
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
            status: Unmatched,
            refunded: "3",
            asked: None,
            refund: Ok("7"),
            status_after: Refunded,
        },
        Case {
            name: "a part leaves the status as it was",
            status: Dismissed,
            refunded: "0",
            asked: Some("4"),
            refund: Ok("4"),
            status_after: Dismissed,
        },
        Case {
            name: "not a stroop more",
            status: Unmatched,
            refunded: "3",
            asked: Some("7.0000001"),
            refund: Err("refund_exceeds_received"),
            status_after: Unmatched,
        },
        Case {
            name: "not twice",
            status: Refunded,
            refunded: "10",
            asked: None,
            refund: Err("nothing_to_refund"),
            status_after: Refunded,
        },
        Case {
            name: "credited money is refunded through its intent",
            status: Credited,
            refunded: "0",
            asked: None,
            refund: Err("transfer_not_unmatched"),
            status_after: Credited,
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
    let to = |destination, memo| PayoutInstruction { destination: Some(destination), memo, ..instruction() };
    let alice = account("alice");
    let contract = || Address::unchecked("CONTRACT");
    let cases = [
        Case {
            name: "a generated memo matches whatever the clocks say",
            given: to(alice.address(), None),
            want: Ok(Time::EPOCH),
        },
        Case { name: "the merchant's own memo may have been used before", given: instruction(), want: Ok(time(-1)) },
        Case { name: "a muxed id may have been used before", given: to(alice.muxed(7), None), want: Ok(time(-1)) },
        Case { name: "a contract may have been paid the same before", given: to(contract(), None), want: Ok(time(-1)) },
        Case { name: "a contract takes no memo", given: to(contract(), Some(Memo::Id(7))), want: Err("invalid_memo") },
        Case {
            name: "the merchant's own account cannot be paid, even muxed",
            given: to(account("shop").muxed(7), None),
            want: Err("invalid_destination"),
        },
    ];
    check(cases, |instruction| code(payout_of_five(instruction)).map(|payout| payout.not_before));
}

#[test]
fn a_payout_of_five_matches_what_was_asked_for() {
    let cases = [
        Case { name: "exactly as asked", given: sent("5"), want: true },
        Case {
            name: "the memo as text",
            given: Movement { memo: Some(Memo::Text("7".into())), ..sent("5") },
            want: true,
        },
        Case {
            name: "the memo as a muxed id",
            given: Movement { memo: None, muxed_id: Some(7), ..sent("5") },
            want: true,
        },
        Case { name: "no memo", given: Movement { memo: None, ..sent("5") }, want: false },
        Case { name: "another memo", given: Movement { memo: Some(Memo::Id(8)), ..sent("5") }, want: false },
        Case { name: "another amount", given: sent("5.0000001"), want: false },
        Case { name: "another issuer", given: Movement { asset: counterfeit_usdc(), ..sent("5") }, want: false },
        Case {
            name: "another recipient",
            given: Movement { recipient: account("bob").address(), ..sent("5") },
            want: false,
        },
    ];
    let payout = payout_of_five(instruction()).unwrap();
    check(cases, |sent| payout.match_key() == Payout::match_key_of(&sent));
}

#[test]
fn a_cancelled_refund_that_is_sent_all_the_same_completes() {
    fn through(transfer: &mut Transfer) -> Origin<'_> {
        Origin { transfer: Some(transfer), ..Origin::default() }
    }
    let mut reconciler = reconciler(0);
    let mut received = transfer(payment("10"));
    let mut refund = Payout::refund_transfer(&mut received, None, instruction(), &mut context()).unwrap();

    refund.cancel(through(&mut received), time(1)).unwrap();
    assert_eq!(received.status, Unmatched);
    assert_eq!(received.refunded, amount("0"));
    assert_eq!(code(refund.cancel(through(&mut received), time(2))), Err("payout_not_pending"));
    assert_eq!(refund.match_key(), Payout::match_key_of(&sent("10")));

    reconciler.send_payout(&mut refund, &mut transfer(sent("10")), through(&mut received));
    assert_eq!(refund.status, PayoutStatus::Completed);
    assert_eq!(refund.match_key(), None);
    assert_eq!(received.status, Refunded);
    assert_eq!(received.refunded, amount("10"));
    assert_eq!(summaries(&reconciler.events), ["payout.completed"]);
}
