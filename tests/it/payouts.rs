//! Payouts and refunds know what was sent for them.

use lumenhook::{
    domain::{Address, Memo},
    sandbox::{Op, Pay, Tx, account, contract, exchange},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

/// An order of 10 that was paid 15, and the refund of its excess.
async fn refund_of_five(w: &World, destination: &Address) -> (Value, Value) {
    let intent = w.intent(json!({ "reference_id": "order-5" })).await;
    w.pay(&intent, "15");
    w.story(&intent, &["overpaid 15.00"]).await;
    let refund = w.post(&format!("/v1/payments/{}/refunds", id(&intent)), json!({ "destination": destination })).await;
    (intent, refund.ok())
}

fn sending(amount: &str, to: Address) -> Pay {
    Pay { from: shop().address(), to, ..lumens(amount) }
}

async fn read(w: &World, plural: &str, object: &Value) -> Value {
    w.get(&format!("/v1/{plural}/{}", id(object))).await
}

#[tokio::test]
async fn a_refund_that_is_sent_short_asks_for_the_rest() {
    let w = World::started().await;
    let (intent, refund) = refund_of_five(&w, &payer()).await;
    w.chain.close(vec![Tx::new(Op::Payment(sending("4.99", payer())), memo(&refund))]);
    assert_has(&w.webhook("payout.mismatched").await, json!({ "status": "pending", "sent_amount": "4.99" }));
    assert!(text(&read(&w, "payouts", &refund).await["payment_uri"]).contains("amount=0.01&"));
    assert_has(
        &read(&w, "payments", &intent).await,
        json!({ "refunded_amount": "5.00", "refund_pending_amount": "0.01" }),
    );
    let sent = w.get("/v1/transfers?direction=out").await;
    assert_has(&sent["transfers"][0], json!({ "payout_id": id(&refund), "payment_id": id(&intent) }));

    w.post(&format!("/v1/payouts/{}/cancel", id(&refund)), Value::Null).await.ok();
    let again = w.post(&format!("/v1/payments/{}/refunds", id(&intent)), json!({ "destination": payer() })).await;
    assert_eq!(again.ok()["amount"], "0.01");
    assert_eq!(list(&read(&w, "payments", &intent).await["transfers"]).len(), 1);
}

#[tokio::test]
async fn a_refund_that_is_sent_twice_counts_twice() {
    let w = World::started().await;
    let (intent, refund) = refund_of_five(&w, &account("exchange").muxed(9)).await;
    let to: Address = text(&refund["destination"]).parse().unwrap();
    w.chain.close(vec![Tx::new(Op::Payment(sending("5", to)), memo(&refund)); 2]);
    assert_has(&w.webhook("payout.mismatched").await, json!({ "status": "completed", "sent_amount": "10.00" }));
    assert_eq!(read(&w, "payments", &intent).await["refunded_amount"], "10.00");
}

#[tokio::test]
async fn a_refund_with_another_memo_is_completed_by_hand() {
    let w = World::started().await;
    let (intent, refund) = refund_of_five(&w, &payer()).await;
    let sweep = sending("5", account("cold storage").address());
    let mistyped = Some(Memo::Text("refund".into()));
    w.chain.close(vec![Tx::new(Op::Payment(sending("5", payer())), mistyped), Tx::new(Op::Payment(sweep), None)]);
    w.caught_up().await;
    let sent = w.get("/v1/transfers?direction=out").await;
    let [swept, refunded] = list(&sent["transfers"]) else { panic!("{sent}") };

    let complete = async |payout: &Value, transfer: &Value| {
        w.post(&format!("/v1/payouts/{}/complete", id(payout)), json!({ "transfer_id": id(transfer) })).await
    };
    complete(&refund, swept).await.refused(409, "other_destination");
    assert_has(&complete(&refund, refunded).await.ok(), json!({ "status": "completed", "sent_amount": "5.00" }));
    assert_eq!(w.webhook("payout.completed").await["payment_id"], id(&intent));
    let other = w.post("/v1/payouts", json!({ "destination": payer(), "amount": "5" })).await.ok();
    complete(&other, refunded).await.refused(409, "transfer_already_linked");
}

#[tokio::test]
async fn a_contract_wallet_is_refunded_by_asset_and_amount() {
    let w = World::started().await;
    let (_, refund) = refund_of_five(&w, &contract("wallet")).await;
    assert_has(&refund, json!({ "payment_uri": null, "memo": null }));
    let call = |amount| Tx::new(Op::Call(vec![sending(amount, contract("wallet"))], Vec::new()), None);
    let hashes = w.chain.close(vec![call("4"), call("5")]);
    assert_has(&w.webhook("payout.completed").await, json!({ "payout_id": id(&refund), "tx_hash": hashes[1] }));
}

#[tokio::test]
async fn a_repeat_is_the_same_refund_however_the_id_is_spelled() {
    let w = World::started().await;
    let (intent, _) = refund_of_five(&w, &payer()).await;
    let mut refunds = Vec::new();
    for spelling in [id(&intent).to_owned(), id(&intent).to_uppercase(), format!("%20{}", id(&intent))] {
        let request = w.request(Method::POST, &format!("/payments/{spelling}/refunds")).header("idempotency-key", "k");
        refunds.push(request.json(&json!({ "destination": payer(), "amount": 1 })).reply().await.ok());
    }
    refunds.dedup();
    assert_eq!(refunds.len(), 1);
}

#[tokio::test]
async fn money_that_came_twice_is_pointed_to_and_its_refund_names_the_order() {
    let w = World::started().await;
    let intent = w.intent(json!({ "reference_id": "order-6" })).await;
    w.chain.close(vec![payment(&intent, "10"), payment(&intent, "100")]);
    let duplicate = w.webhook("transfer.unmatched").await;
    let route = format!("/v1/transfers/{}", text(&duplicate["transfer_id"]));

    let refusal = w.post(&format!("/v1/payments/{}/refunds", id(&intent)), json!({ "destination": payer() })).await;
    assert!(refusal.refused(409, "nothing_to_refund").contains(&format!("{route}/refunds")));
    let refund = w.post(&format!("{route}/refunds"), json!({ "destination": payer(), "amount": 60 })).await.ok();
    assert_has(&refund, json!({ "reference_id": "order-6", "payment_id": id(&intent) }));
    assert_has(&w.get(&route).await, json!({ "refunded_amount": "60.00", "refund_pending_amount": "60.00" }));
    assert_eq!(w.get(&format!("/v1/payouts?payment_id={}", id(&intent))).await["payouts"], json!([refund]));
}

#[tokio::test]
async fn no_memo_is_made_up_for_a_destination_that_requires_one() {
    for source in staging::SOURCES {
        let mut w = World::of_one_account(source).await;
        w.start().await;
        let (intent, _) = refund_of_five(&w, &exchange().muxed(7)).await;
        let refunds = format!("/v1/payments/{}/refunds", id(&intent));
        for path in ["/v1/payouts", &refunds] {
            w.post(path, json!({ "destination": exchange(), "amount": 1 })).await.refused(400, "memo_required");
        }
        let to_a_wallet = json!({ "destination": payer(), "amount": 1 });
        let keyed = || w.request(Method::POST, &refunds).header("idempotency-key", "k").json(&to_a_wallet);
        keyed().reply().await.ok();

        w.node.change(|quirks| quirks.down = Some(503));
        w.post(&refunds, to_a_wallet.clone()).await.refused(503, "destination_unchecked");
        assert_eq!(keyed().reply().await.status, 200, "a repeat needs no network");
        w.post(&refunds, json!({ "destination": exchange(), "amount": 1, "memo": 7 })).await.ok();
        assert_eq!(read(&w, "payments", &intent).await["refunded_amount"], "7.00");
    }
}

#[tokio::test]
async fn a_refund_with_the_merchants_own_memo_is_known_when_it_is_sent_again() {
    let w = World::started().await;
    let (intent, _) = refund_of_five(&w, &payer()).await;
    let terms = json!({ "destination": exchange(), "amount": 2, "memo": "7001" });
    let refund = w.post(&format!("/v1/payments/{}/refunds", id(&intent)), terms.clone()).await.ok();
    let wages = w.post("/v1/payouts", terms).await.ok();
    w.chain.close(vec![Tx::new(Op::Payment(sending("2", exchange().address())), memo(&refund)); 3]);

    assert_has(&w.webhook("payout.mismatched").await, json!({ "payout_id": id(&refund), "sent_amount": "4.00" }));
    assert_has(&read(&w, "payouts", &wages).await, json!({ "status": "completed", "sent_amount": "2.00" }));
    assert_eq!(read(&w, "payments", &intent).await["refunded_amount"], "9.00");
}

/// Makes a refund through `path`, cancels it, and gives the transaction that sends it all the same.
async fn cancelled_refund(w: &World, path: &str) -> Tx {
    let refund = w.post(&format!("{path}/refunds"), json!({ "destination": payer() })).await.ok();
    w.post(&format!("/v1/payouts/{}/cancel", id(&refund)), Value::Null).await.ok();
    Tx::new(Op::Payment(sending(text(&refund["amount"]), payer())), memo(&refund))
}

#[tokio::test]
async fn a_cancelled_refund_that_takes_assigned_money_back_is_told_and_counted() {
    for (amount, state) in [(10, "completed"), (25, "underpaid")] {
        let w = World::started().await;
        let intent = w.intent(json!({ "amount": amount })).await;
        w.chain.close(vec![Tx::new(Op::Payment(lumens("10")), None)]);
        let transfer = format!("/v1/transfers/{}", text(&w.webhook("transfer.unmatched").await["transfer_id"]));
        let sent = cancelled_refund(&w, &transfer).await;
        w.post(&format!("{transfer}/assign"), json!({ "payment_id": id(&intent) })).await.ok();
        w.chain.close(vec![sent]);

        let told = w.webhook("payout.mismatched").await;
        assert_has(&told, json!({ "reason": "already_used", "payment_id": id(&intent), "sent_amount": "10.00" }));
        assert_has(&read(&w, "payments", &intent).await, json!({ "state": state, "refunded_amount": "10.00" }));
        assert_eq!(
            w.get(&format!("/v1/payouts?payment_id={}", id(&intent))).await["payouts"][0]["id"],
            told["payout_id"]
        );

        if state == "underpaid" {
            w.chain.close(vec![payment(&intent, "15"), payment(&intent, "10")]);
            let story = w.story(&intent, &["underpaid 10.00", "underpaid 25.00", "completed 35.00"]).await;
            assert_eq!(story[1]["delta"], "10.00");
        }
    }
}

#[tokio::test]
async fn a_cancelled_refund_that_takes_accepted_money_back_is_told() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    let path = format!("/v1/payments/{}", id(&intent));
    w.pay(&intent, "9");
    w.story(&intent, &["underpaid 9.00"]).await;
    w.post(&format!("{path}/cancel"), Value::Null).await.ok();
    let sent = cancelled_refund(&w, &path).await;
    w.post(&format!("{path}/accept"), Value::Null).await.ok();
    w.chain.close(vec![sent]);
    assert_has(&w.webhook("payout.mismatched").await, json!({ "reason": "already_used", "payment_id": id(&intent) }));
}

#[tokio::test]
async fn payouts_are_listed_and_exported_by_customer_and_order() {
    let w = World::started().await;
    let address = w.post("/v1/addresses", json!({ "customer_id": "Bo" })).await.ok();
    w.chain.close(vec![payment_in(usdc(), &address, "9")]);
    let deposit = w.webhook("deposit.received").await;
    w.post(&format!("/v1/transfers/{}/refunds", text(&deposit["transfer_id"])), json!({ "claim": true })).await.ok();
    for (amount, customer, order) in [("1", "Bo", "W-1"), ("2", "bo", "w-1")] {
        let terms = json!({ "destination": payer(), "amount": amount, "customer_id": customer, "reference_id": order });
        w.post("/v1/payouts", terms).await.ok();
    }

    let cases: [(&str, &[&str]); 4] = [
        ("payouts?customer_id=Bo", &["1.00", "9.00"]),
        ("payouts?reference_id=w-1", &["2.00"]),
        ("payouts?reference_id=w-1&customer_id=Bo", &[]),
        ("search?q=BO", &["2.00", "1.00", "9.00"]),
    ];
    for (query, amounts) in cases {
        let page = w.get(&format!("/v1/{query}")).await;
        assert_eq!(Vec::from_iter(list(&page["payouts"]).iter().map(|it| text(&it["amount"]))), amounts, "{query}");
    }
    let sheet = w.request(reqwest::Method::GET, "/v1/payouts?format=csv&customer_id=Bo").reply().await.text;
    assert_eq!((sheet.lines().count(), sheet.matches("\"Bo\"").count()), (3, 2), "{sheet}");
    assert!(!sheet.contains("/claim/"), "{sheet}");
}
