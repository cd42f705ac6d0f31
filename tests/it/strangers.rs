//! What someone with no key can decide, and what they can cost. `cargo bench -- floods` has the times.

use lumenhook::sandbox::{Op, Pay, Tx, account};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn money_to_an_erased_customers_address_is_unmatched() {
    let w = World::started().await;
    let address = w.post("/v1/addresses", json!({ "customer_id": "ada" })).await.ok();
    w.post("/v1/customers/ada/redact", Value::Null).await.ok();
    w.chain.close(vec![payment_in(usdc(), &address, "43")]);
    assert_has(&w.webhook("transfer.unmatched").await, json!({ "reason": "address_closed", "amount": "43.00" }));
}

fn from(name: &str, intent: &Value, amount: &str) -> Tx {
    Tx::new(Op::Payment(Pay { from: account(name).address(), ..lumens(amount) }), memo(intent))
}

async fn binding_customers() -> World {
    let mut w = World::new().await;
    w.config["merchants"][0]["bind_customers"] = true.into();
    w.start().await;
    w
}

#[tokio::test]
async fn a_review_holds_what_would_settle_the_payment_and_no_flood_after_it() {
    // (the price, payments of 0.01 in each ledger, how many the review shows)
    for (price, ledgers, shown) in [("1", [150, 450], 100), ("1", [60, 540], 100), ("0.01", [5, 595], 20)] {
        let w = binding_customers().await;
        w.pay(&w.intent(json!({ "customer_id": "ada" })).await, "10");
        w.webhook("binding.completed").await;
        let intent = w.intent(json!({ "amount": price, "customer_id": "ada" })).await;
        for count in ledgers {
            w.chain.close(vec![from("stranger", &intent, "0.01"); count]);
            w.caught_up().await;
        }

        let review = w.get("/v1/customers/ada/binding").await;
        assert_eq!(list(&review["held"]).len(), shown);
        let creditable = list(&review["held"]).iter().filter(|held| held["creditable"] == true);
        let expected_credits: Vec<_> = creditable.map(|held| &held["transfer_id"]).collect();
        w.post("/v1/customers/ada/binding/approve", json!({ "expected_credits": expected_credits })).await.ok();
        assert_eq!(w.get(&format!("/v1/payments/{}", id(&intent))).await["state"], "completed");
    }
}

async fn with_options(w: &World, ttl_secs: u32) -> Value {
    let options = json!([{ "asset": "XLM", "amount": "1800" }, { "asset": "USDC", "amount": "500" }]);
    w.post("/v1/payments", json!({ "options": options, "ttl_secs": ttl_secs })).await.ok()
}

#[tokio::test]
async fn small_change_gives_way_to_the_payers_asset_in_one_ledger_or_two() {
    for is_one_ledger in [true, false] {
        let w = World::started().await;
        let intent = with_options(&w, 3600).await;
        let path = format!("/v1/payments/{}", id(&intent));
        let mut ledger = vec![from("stranger", &intent, "0.01"), from("stranger", &intent, "0.0000001")];
        if !is_one_ledger {
            w.chain.close(std::mem::take(&mut ledger));
            w.caught_up().await;
            assert!(text(&w.get(&path).await["options"][1]["payment_uri"]).contains("amount=500.00"));
            let page = w.page(&json!(format!("{}?asset=USDC", text(&intent["checkout_url"])))).await.text;
            assert!(page.contains(r#"<span id="amount">500.00</span>"#) && page.contains("0.01 XLM"), "{page}");
        }
        ledger.push(payment_in(usdc(), &intent, "500"));
        w.chain.close(ledger);

        w.story(&intent, &["underpaid 0.01", "completed 500.00"]).await;
        assert_has(&w.webhook("transfer.unmatched").await, json!({ "reason": "wrong_asset", "amount": "0.01" }));
        assert_eq!(w.transfers("dismissed").await, ["0.0000001 dust"]);
        let volume = w.get("/v1/overview").await["volume"].to_string();
        assert!(volume.contains("500.00") && !volume.contains("01\""), "{volume}");
        w.run(&["audit"]).await.succeeded();
    }
}

#[tokio::test]
async fn small_change_gives_way_to_money_that_is_accepted_or_assigned() {
    let w = World::started().await;
    let (late, without_memo) = (with_options(&w, 2).await, with_options(&w, 3600).await);
    w.chain.close(vec![from("stranger", &late, "0.01"), from("stranger", &without_memo, "0.01")]);
    w.story(&late, &["underpaid 0.01", "expired 0.01"]).await;
    let stray = Tx::new(Op::Payment(Pay { asset: usdc(), ..lumens("500") }), None);
    w.chain.close(vec![from("stranger", &late, "0.02"), payment_in(usdc(), &late, "499"), stray]);
    w.caught_up().await;

    let accept = format!("/v1/payments/{}/accept", id(&late));
    for answer in [w.get(&accept).await, w.post(&accept, Value::Null).await.ok()] {
        assert_has(&answer, json!({ "asset": "USDC", "paid_amount": "499.00" }));
    }
    let stray = w.get("/v1/transfers?reason=no_reference").await["transfers"][0].clone();
    w.post(&format!("/v1/transfers/{}/assign", id(&stray)), json!({ "payment_id": id(&without_memo) })).await.ok();
    w.story(&without_memo, &["underpaid 0.01", "completed 500.00"]).await;
    assert_eq!(w.transfers("unmatched").await, ["0.01 wrong_asset", "0.01 wrong_asset", "0.02 after_expiry"]);
    w.run(&["audit"]).await.succeeded();
}

#[tokio::test]
async fn the_account_that_paid_most_is_bound_whoever_paid_last() {
    let cases = [
        // (the customer, what each sends in a ledger of its own, whether the merchant accepts)
        ("ada", vec![("ada", "9.9"), ("stranger", "0.0000001")], true),
        ("bo", vec![("bo", "9.9999999"), ("stranger", "0.0000001")], false),
        ("cy", vec![("cy", "3"), ("stranger", "4"), ("cy", "2"), ("third", "1")], false),
    ];
    let w = binding_customers().await;
    for (customer, payments, is_accepted) in cases {
        let intent = w.intent(json!({ "customer_id": customer })).await;
        for (sender, amount) in payments {
            w.chain.close(vec![from(sender, &intent, amount)]);
            w.caught_up().await;
        }
        if is_accepted {
            w.post(&format!("/v1/payments/{}/accept", id(&intent)), Value::Null).await.ok();
        }
        assert_eq!(w.get(&format!("/v1/customers/{customer}/binding")).await["account"], json!(account(customer)));
    }
}

#[tokio::test]
async fn parts_add_up_though_one_is_found_late_or_refunded() {
    let w = binding_customers().await;
    w.chain.close(vec![from("old wallet", &w.intent(json!({ "customer_id": "ada" })).await, "10")]);
    w.webhook("binding.completed").await;
    let intent = w.intent(json!({ "customer_id": "ada" })).await;
    w.pay_unseen(&intent, "5");
    w.pay(&intent, "6");
    w.caught_up().await;
    w.read_for_good().await;
    w.node.change(|quirks| quirks.omitted.clear());
    w.run(&["rescan", "--from", "2000000"]).await.succeeded();
    w.webhook("binding.review").await;

    let six = w.get("/v1/transfers?amount=6").await["transfers"][0].clone();
    w.post(&format!("/v1/transfers/{}/refunds", id(&six)), json!({ "destination": payer() })).await.ok();
    w.pay(&intent, "5");
    w.caught_up().await;
    w.post("/v1/customers/ada/binding/approve", Value::Null).await.ok();
    w.story(&intent, &["underpaid 5.00", "completed 10.00"]).await;
}

#[tokio::test]
async fn small_change_neither_fixes_an_invoices_amount_nor_binds_its_sender() {
    let w = binding_customers().await;
    let link = w.post("/v1/links", json!({ "asset": "XLM", "single_use": true, "customer_id": "ada" })).await.ok();
    let choose = async |amount: &str| {
        w.client.post(text(&link["url"])).body(format!("amount={amount}")).reply().await;
        w.get(&format!("/v1/payments?link_id={}", id(&link))).await["payments"][0].clone()
    };
    w.chain.close(vec![from("stranger", &choose("99999").await, "0.01")]);
    w.caught_up().await;
    let first = choose("50").await;
    assert_eq!(first["amount"], "50.00");

    w.chain.close(vec![from("ada", &first, "49.99")]);
    w.caught_up().await;
    w.post(&format!("/v1/payments/{}/cancel", id(&first)), Value::Null).await.ok();
    w.chain.close(vec![from("stranger", &choose("0.01").await, "0.01")]);
    w.webhook("binding.completed").await;
    assert_eq!(w.get("/v1/customers/ada/binding").await["account"], json!(account("ada")));
}
