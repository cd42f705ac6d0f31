use super::{DoubtStatus::*, *};
use crate::domain::{
    Address, ContractEvent, Movement,
    testing::{account, merchant, payment, time, word},
};

fn doubt(status: DoubtStatus, taken: Option<&str>, words: &[&str]) -> Doubt {
    let spot = Spot { position: Position(1), subject: WatchScope::Account(account("shop")) };
    let words = words.iter().map(|says| word(says)).collect();
    let ruling = Ruling { spot, closed_at: time(5), words, verdict: Verdict::Disputed };
    Doubt { taken: taken.map(|says| word(says).found), ..Doubt::new(merchant(), 0, &ruling, status) }
}

fn consequence(vouched: Option<(&str, u32)>, status: Option<DoubtStatus>) -> Consequence {
    let vouched = vouched.map(|(says, confirmations)| Vouched { found: word(says).found, confirmations });
    Consequence { vouched, status }
}

#[test]
fn a_verdict_stores_what_is_vouched_for_and_keeps_the_rest_in_doubt() {
    let cases = [
        // (name, the doubt's status and what was taken, the words, what is stored, the status after)
        ("confirmed at once", None, &["10", "10"][..], Some(("10", 2)), None),
        ("one word", None, &["10"], Some(("10", 1)), Some(Unconfirmed)),
        ("one placeholder", None, &["unreadable"], Some(("unreadable", 1)), None),
        ("denied at once", None, &["10", "nothing"], None, Some(Disputed)),
        ("confirmed later", Some((Unconfirmed, Some("10"))), &["10", "10"], Some(("10", 2)), None),
        ("denied later", Some((Unconfirmed, Some("10"))), &["10", "nothing"], None, Some(Disputed)),
        ("denied by all", Some((Disputed, Some("10"))), &["nothing"; 2], Some(("nothing", 2)), Some(Disputed)),
        ("they come to agree", Some((Disputed, None)), &["10", "10"], Some(("10", 2)), None),
        ("the inventor recants", Some((Disputed, None)), &["nothing"; 2], Some(("nothing", 2)), None),
        ("the denier is down", Some((Disputed, None)), &["10"], None, Some(Disputed)),
        ("a decision stands", Some((Decided, None)), &["10", "nothing"], None, Some(Decided)),
        ("money outlasts a wrong decision", Some((Decided, None)), &["10", "10"], Some(("10", 2)), None),
    ];
    for (name, before, words, vouched, status) in cases {
        let verdict = Verdict::of(&Vec::from_iter(words.iter().map(|says| word(says))));
        let before = before.map(|(status, taken)| doubt(status, taken, &[]));
        assert_eq!(Consequence::of(verdict, before.as_ref()), consequence(vouched, status), "{name}");
    }
}

#[test]
fn the_operator_believes_one_provider() {
    let cases = [
        // (name, what was taken, who is believed, what is stored)
        ("it is real", None, "has 10", "10"),
        ("it is not", None, " HAS NOTHING ", "nothing"),
        ("it was rightly credited", Some("10"), "has 10", "10"),
        ("it was credited as more", Some("1000"), "has 10", "10"),
    ];
    for (name, taken, believed, stored) in cases {
        let decided = doubt(Disputed, taken, &["10", "nothing"]).decide(believed).unwrap();
        assert_eq!(decided, consequence(Some((stored, 1)), Some(Decided)), "{name}");
    }
    let refusal = doubt(Disputed, None, &["10", "nothing"]).decide("another").unwrap_err();
    assert_eq!(refusal.message, "the providers in this dispute are has 10 and has nothing");
}

#[test]
fn the_stored_form_is_read_as_it_was_written() {
    let shop = account("shop");
    let pool = Address::unchecked("LPOOL");
    let approved = ContractEventKind::Approved { settlement: 7, weight: 2, approvals: vec![pool.clone()] };
    let event =
        |kind| ContractEvent { position: Position(1), index: 0, tx_hash: "hash".into(), closed_at: time(5), kind };
    let movement = Movement { sender: Some(pool.clone()), muxed_id: Some(u64::MAX), ..payment("10") };
    let (asset, at) = (movement.asset.clone(), movement.closed_at);
    let found = Found {
        seen: [Seen::all(vec![movement]), word("unreadable").found.seen].concat(),
        contract_events: vec![
            event(approved),
            event(ContractEventKind::InvoicePaid { invoice: 1, payer: None, stroops: i128::MAX }),
        ],
    };
    let stored = format!(
        r#"{{"seen": [
            {{"movement": {{"position": 1, "ordinal": 0, "account": "{shop}", "direction": "in", "method": "payment",
              "sender": "LPOOL", "sender_muxed_id": null, "recipient": "{shop}", "muxed_id": 18446744073709551615,
              "asset": "{asset}", "amount": "10.00", "memo": "id:42", "tx_hash": "hash", "inner_tx_hash": null,
              "closed_at": "{at}"}}}},
            {{"unreadable": {{"position": 1, "ordinal": 0, "account": "{shop}", "muxed_id": null, "memo": null,
              "tx_hash": null, "closed_at": "{at}", "raw": "{{}}"}}}}],
          "contract_events": [
            {{"position": 1, "index": 0, "tx_hash": "hash", "closed_at": "{at}",
              "kind": {{"approved": {{"settlement": 7, "weight": 2, "approvals": ["LPOOL"]}}}}}},
            {{"position": 1, "index": 0, "tx_hash": "hash", "closed_at": "{at}",
              "kind": {{"invoice_paid": {{"invoice": 1, "payer": null, "stroops": {}}}}}}}]}}"#,
        i128::MAX
    );
    assert_eq!(serde_json::from_str::<Found>(&stored).unwrap(), found);
    assert_eq!(serde_json::to_string(&found).unwrap(), stored.split_whitespace().collect::<String>());
}

#[test]
fn a_later_word_replaces_only_its_providers_own_and_cannot_swell_the_dispute() {
    let mut dispute = doubt(Disputed, None, &["10", "nothing"]);
    let swollen = Found { seen: Seen::all(vec![payment("1"); 100]), ..Found::default() };
    let changed = Word { found: word("7").found, ..word("nothing") };
    dispute.hear_again(&[Word { found: swollen, ..word("10") }, changed.clone()], 4);
    assert_eq!(dispute.words, [word("10"), changed]);
}
