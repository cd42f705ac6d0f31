//! Which money counts, and what it does to an intent. `fixtures` has each way to pay.

use lumenhook::{
    domain::{Asset, Memo},
    sandbox::{Op, Pay, Tx, account},
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn each_credited_transfer_is_one_transition() {
    let w = World::started().await;
    let topped = w.intent(json!({ "reference_id": "order-1" })).await;
    let over = w.intent(json!({ "asset": "usdc" })).await;
    let hashes = w.chain.close(vec![
        payment(&topped, "7"),
        payment(&topped, "2.9999999"),
        payment(&topped, "0.0000001"),
        payment(&over, "12.5"),
    ]);

    let story = w.story(&topped, &["underpaid 7.00", "underpaid 9.9999999", "completed 10.00"]).await;
    assert_has(
        &story[0],
        json!({
            "status": "underpaid",
            "delta": "3.00",
            "sequence": 1,
            "tx_hash": hashes[0],
            "reference_id": "order-1",
        }),
    );
    assert_has(&story[2], json!({ "status": "completed", "sequence": 3, "tx_hash": hashes[2], "asset_issuer": null }));
    assert!(story[2].get("delta").is_none() && story[2].get("manual").is_none());
    assert_has(
        &w.story(&over, &["overpaid 12.50"]).await[0],
        json!({ "status": "completed", "delta": "2.50", "asset": "USDC" }),
    );

    let read = w.get(&format!("/payments/{}", id(&topped))).await;
    assert_has(&read, json!({ "state": "completed", "paid_amount": "10.00", "payment_uri": null }));
    assert_eq!(
        list(&read["transfers"]).iter().map(|transfer| text(&transfer["tx_hash"])).collect::<Vec<_>>(),
        hashes[..3]
    );
}

#[tokio::test]
async fn a_reference_matches_in_three_forms_and_a_muxed_id_decides_alone() {
    let w = World::started().await;
    let intent = w.intent(json!({ "amount": "3" })).await;
    let decoy = w.intent(json!({})).await;
    let muxed = Pay { to: text(&intent["muxed_address"]).parse().unwrap(), ..lumens("1") };
    w.chain.close(vec![
        payment(&intent, "1"),
        Tx::new(Op::Payment(lumens("1")), Some(Memo::Text(format!(" 0{}\0", text(&intent["memo"]))))),
        Tx::new(Op::Payment(muxed), memo(&decoy)),
    ]);
    w.story(&intent, &["underpaid 1.00", "underpaid 2.00", "completed 3.00"]).await;
    w.story(&decoy, &[]).await;
}

#[tokio::test]
async fn a_merchants_own_memo_matches_and_is_used_once() {
    let w = World::started().await;
    let worded = w.intent(json!({ "memo": "Straße-7" })).await;
    let hashed = w.intent(json!({ "memo": "AB".repeat(32), "memo_type": "hash" })).await;
    let huge = w.intent(json!({ "memo": u64::MAX })).await;
    w.post("/payments", json!({ "amount": "1", "memo": " STRASSE-7" })).await.refused(409, "memo_in_use");
    w.post("/payments", json!({ "amount": "1", "memo": u64::MAX.to_string() })).await.refused(409, "memo_in_use");
    w.chain.close(vec![
        Tx::new(Op::Payment(lumens("10")), Some(Memo::Text("straße-7 ".into()))),
        Tx::new(Op::Payment(lumens("10")), Some(Memo::Return([0xab; 32]))),
        Tx::new(Op::Payment(Pay { to: shop().muxed(u64::MAX), ..lumens("10") }), None),
    ]);
    for intent in [&worded, &hashed, &huge] {
        w.story(intent, &["completed 10.00"]).await;
    }
}

#[tokio::test]
async fn a_new_intent_does_not_claim_money_already_stored() {
    let w = World::started().await;
    w.chain.close(vec![Tx::new(Op::Payment(lumens("10")), Some(Memo::Id(42)))]);
    w.caught_up().await;
    let intent = w.intent(json!({ "memo": 42 })).await;
    w.run(&["rescan", "--from", "2000000"]).await.succeeded();
    w.story(&intent, &[]).await;
    assert_eq!(w.transfers("unmatched").await, ["10.00 unknown_reference"]);
}

#[tokio::test]
async fn other_money_is_kept_with_its_reason() {
    let w = World::started().await;
    let paid = w.intent(json!({})).await;
    let lapsed = w.intent(json!({ "ttl_secs": 1 })).await;
    let dollars = w.intent(json!({ "asset": "USDC" })).await;
    w.pay(&paid, "10");
    w.story(&lapsed, &["expired"]).await;
    let counterfeit = Asset::issued("USDC", account("forger")).unwrap();
    w.chain.close(vec![
        Tx::new(Op::Payment(lumens("1")), Some(Memo::Text("  ".into()))),
        Tx::new(Op::Payment(lumens("2")), Some(Memo::Text("no such order".into()))),
        Tx::new(Op::Payment(Pay { asset: counterfeit.clone(), ..lumens("3") }), memo(&dollars)),
        payment(&lapsed, "4"),
        payment(&paid, "5"),
        Tx::new(Op::Payment(lumens("0.0099999")), None),
        Tx::new(Op::Payment(Pay { from: shop().address(), ..towards(&dollars, "6") }), memo(&dollars)),
        Tx { failed: true, ..payment(&dollars, "7") },
    ]);
    w.caught_up().await;
    let reasons = [
        "1.00 no_reference",
        "2.00 unknown_reference",
        "3.00 wrong_asset",
        "4.00 after_expiry",
        "5.00 already_settled",
    ];
    assert_eq!(w.transfers("unmatched").await, reasons);
    assert_eq!(w.transfers("dismissed").await, ["0.0099999 no_reference"]);
    let feed = w.get("/v1/events").await;
    let reported: Vec<_> = list(&feed["events"]).iter().filter(|event| event["type"] == "transfer.unmatched").collect();
    assert_eq!(reported.len(), reasons.len());
    assert_has(
        &reported[2]["data"],
        json!({ "asset": counterfeit.to_string(), "payment_id": id(&dollars), "from": payer() }),
    );
}

#[tokio::test]
async fn dust_is_credited_but_raises_an_event_only_for_a_new_state() {
    let w = World::started().await;
    let intent = w.intent(json!({ "amount": "0.003" })).await;
    w.chain.close(["0", "0.001", "0.001", "0.001"].map(|amount| payment(&intent, amount)).into());
    w.story(&intent, &["underpaid 0.001", "completed 0.003"]).await;
}

#[tokio::test]
async fn a_sum_may_pass_64_bits() {
    let w = World::started().await;
    let intent = w.intent(json!({ "amount": "922337203685.4775807" })).await;
    w.chain.close(vec![payment(&intent, "922337203685.4775806"), payment(&intent, "922337203685.4775807")]);
    w.story(&intent, &["underpaid 922337203685.4775806", "overpaid 1844674407370.9551613"]).await;
}
