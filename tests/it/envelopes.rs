//! A Horizon record is held against its own envelope, result and hash, and its date against its ledger's.

use std::time::Duration;

use futures_util::future::join_all;
use lumenhook::{
    domain::Time,
    sandbox::{Op, Pay, Tx, account},
};
use serde_json::{Value, json};

use crate::support::{
    lying::{behind_a_proxy, completes_all_the_same, entries, first_record},
    proxy::Asked,
    staging::FIRST_LEDGER,
    *,
};

/// Changes the first record of each page that has any.
fn in_first_record(change: impl Fn(&mut Value) + Send + 'static) -> impl FnMut(&Asked, &mut Value) -> bool {
    move |asked, reply| entries(asked, reply).map(|records| change(&mut records[0])).is_some()
}

#[tokio::test]
async fn a_record_that_its_envelope_contradicts_is_a_failed_request() {
    async fn case(field: &'static str, value: Value, complaint: &str) {
        let (w, proxy) = behind_a_proxy("horizon").await;
        let intent = w.intent(json!({})).await;
        proxy.keep_lying(in_first_record(move |record| *record.pointer_mut(field).unwrap() = value.clone()));
        w.pay(&intent, "4");
        until(complaint, async || w.log().contains(&format!("disagrees with its {complaint}")).then_some(())).await;
        proxy.be_honest();
        completes_all_the_same(&w, &intent).await;
    }
    // `txFAILED`, with no operations.
    let failure = "AAAAAAAAAGT/////AAAAAAAAAAA=";
    join_all([
        case("/amount", json!("1000.0000000"), "envelope's amount"),
        case("/from", json!(account("stranger")), "envelope's parties"),
        case("/to", json!(account("stranger")), "envelope's parties"),
        case("/transaction_successful", json!(false), "envelope's parties"),
        case("/type", json!("path_payment_strict_send"), "envelope's operations"),
        case("/transaction_hash", json!("ab".repeat(32)), "envelope's hash"),
        case("/transaction/memo", json!("7"), "envelope's memo"),
        case("/transaction/result_xdr", json!(failure), "transaction's result"),
    ])
    .await;
}

#[tokio::test]
async fn a_streamed_record_is_held_against_its_envelope_too() {
    let (w, proxy) = behind_a_proxy("horizon").await;
    let intent = w.intent(json!({})).await;
    w.node.change(|quirks| quirks.frozen_at = Some(w.chain.latest()));
    w.pay(&intent, "4");
    let mut record = first_record(&w);
    record["amount"] = json!("1000.0000000");
    proxy.take_asked();
    proxy.stream(&record).await;
    until("a new stream", async || proxy.take_asked().iter().any(Asked::is_stream).then_some(())).await;

    w.node.change(|quirks| quirks.frozen_at = None);
    completes_all_the_same(&w, &intent).await;
}

#[tokio::test]
async fn an_envelope_that_cannot_be_decoded_contradicts_nothing() {
    let (w, proxy) = behind_a_proxy("horizon").await;
    let intent = w.intent(json!({})).await;
    proxy.keep_lying(in_first_record(|record| record["transaction"]["envelope_xdr"] = json!("AAAAYw==")));
    w.pay(&intent, "10");
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn an_amount_that_no_operation_could_carry_is_not_booked() {
    let (w, proxy) = behind_a_proxy("horizon").await;
    proxy.keep_lying(in_first_record(|record| {
        record["transaction"]["envelope_xdr"] = json!("AAAAYw==");
        record["amount"] = json!("922337203685.4775808");
    }));
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "10");
    until("the record", async || (w.transfers("unmatched").await == ["unreadable"]).then_some(())).await;
    w.story(&intent, &[]).await;
}

#[tokio::test]
async fn a_muxed_id_that_an_older_horizon_leaves_out_is_taken_from_the_envelope() {
    let (w, proxy) = behind_a_proxy("horizon").await;
    let intent = w.intent(json!({})).await;
    proxy.keep_lying(in_first_record(|record| {
        record.as_object_mut().unwrap().retain(|name, _| !name.contains("muxed"))
    }));
    let to = text(&intent["muxed_address"]).parse().unwrap();
    w.chain.close(vec![Tx::new(Op::Payment(Pay { to, ..lumens("10") }), None)]);
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn a_transfer_is_late_only_if_its_ledger_says_so() {
    let (w, proxy) = behind_a_proxy("horizon").await;
    let intent = w.intent(json!({ "ttl_secs": 3 })).await;
    w.node.change(|quirks| quirks.frozen_at = Some(w.chain.latest()));
    w.pay(&intent, "10");
    w.outlast(&intent).await;
    let late = json!(w.closed_at(w.chain.latest()));
    proxy.lie(
        1,
        in_first_record(move |record| {
            record["created_at"] = late.clone();
            record["transaction"]["created_at"] = late.clone();
        }),
    );
    w.node.change(|quirks| quirks.frozen_at = None);
    w.story(&intent, &["completed 10.00"]).await;
    assert_eq!(proxy.spoiled(), 1);
}

#[tokio::test]
async fn more_late_payments_than_one_page_has_checked_are_all_stored() {
    let mut w = World::of_one_account("horizon").await;
    w.start().await;
    let mut intents = Vec::new();
    let now = Time::from_secs(w.closed_at(w.chain.latest()).secs());
    for _ in 0..45 {
        intents.push(w.intent(json!({})).await);
    }
    w.stop().await;
    // Each is due just before the ledger that pays it, so that no ledger's time speaks for the next.
    w.give_history(90, |ledger| Vec::from_iter(intents.get(ledger as usize).map(|it| payment(it, "10")))).await;
    for (intent, ledger) in intents.iter().zip(FIRST_LEDGER..) {
        let due = w.closed_at(ledger).millis() - 1;
        let made = (now - Duration::from_hours(1)).millis();
        let dates = format!("created_at = {made}, expires_at = {due}, expiry_due = {due}");
        w.sql(&format!("UPDATE intents SET {dates} WHERE id = '{}'", id(intent))).await;
    }
    w.backdate(FIRST_LEDGER).await;
    w.start().await;
    assert_eq!(w.transfers("unmatched&limit=100").await, ["10.00 after_expiry"; 44]);
}
