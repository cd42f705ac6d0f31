//! Finding money, and deciding about it with the truth in view.

use lumenhook::{
    domain::Memo,
    sandbox::{Op, Pay, Tx, account},
};
use serde_json::{Value, json};

use crate::support::*;

async fn found(w: &World, query: &str, kind: &str) -> Vec<String> {
    let results = w.get(&format!("/v1/search?q={query}")).await;
    list(&results[kind]).iter().map(|item| id(item).to_owned()).collect()
}

#[tokio::test]
async fn anything_that_a_customer_quotes_is_found_in_any_case() {
    let w = World::started().await;
    let order = w.intent(json!({ "reference_id": "ORD-1001", "customer_id": "Émile Zoë" })).await;
    let hashed = w.intent(json!({ "memo": "ab".repeat(32), "memo_type": "hash" })).await;
    let address = w.post("/v1/addresses", json!({ "customer_id": "User-7" })).await.ok();
    let payout =
        json!({ "destination": account("supplier"), "amount": "1", "memo": "Invoice 9", "reference_id": "PO-9" });
    let payout = w.post("/v1/payouts", payout).await.ok();
    let lost = Tx::new(Op::Payment(Pay { from: account("forgetful").address(), ..lumens("3") }), None);
    let hashes = w.chain.close(vec![payment(&order, "10"), lost]);
    let lost = w.webhook("transfer.unmatched").await;

    let cases = [
        ("ord-1001".to_owned(), "payments", id(&order)),
        ("émile zoë".to_owned(), "payments", id(&order)),
        (id(&order).to_uppercase(), "payments", id(&order)),
        (text(&order["muxed_address"]).to_lowercase(), "payments", id(&order)),
        (hashes[0].clone(), "payments", id(&order)),
        ("AB".repeat(32), "payments", id(&hashed)),
        (hashes[1].to_uppercase(), "transfers", text(&lost["transfer_id"])),
        (account("forgetful").to_string(), "transfers", text(&lost["transfer_id"])),
        (text(&lost["transfer_id"]).to_owned(), "transfers", text(&lost["transfer_id"])),
        ("user-7".to_owned(), "addresses", id(&address)),
        (format!("%20{}", text(&address["memo"])), "addresses", id(&address)),
        ("invoice%209".to_owned(), "payouts", id(&payout)),
        ("po-9".to_owned(), "payouts", id(&payout)),
        (account("supplier").to_string(), "payouts", id(&payout)),
    ];
    for (query, kind, expected) in cases {
        assert_eq!(found(&w, &query, kind).await, [expected], "{query}");
        let request = w.anonymous(reqwest::Method::GET, &format!("/v1/search?q={query}")).bearer_auth(OTHER_KEY);
        assert_eq!(request.reply().await.ok()[kind], json!([]), "{query} as another merchant");
    }
}

#[tokio::test]
async fn a_long_answer_comes_in_pages_that_miss_nothing() {
    let w = World::started().await;
    for _ in 0..5 {
        w.intent(json!({ "customer_id": "ada" })).await;
    }
    w.post("/v1/addresses", json!({ "customer_id": "ada" })).await.ok();
    let mut counts = Vec::new();
    let mut cursor = String::new();
    while counts.is_empty() || !cursor.is_empty() {
        let page = w.get(&format!("/v1/search?q=ADA&limit=2&cursor={cursor}")).await;
        counts.push((list(&page["payments"]).len(), list(&page["addresses"]).len()));
        text(&page["next_cursor"]).clone_into(&mut cursor);
    }
    assert_eq!(counts, [(2, 1), (2, 0), (1, 0)]);
}

#[tokio::test]
async fn a_labelled_reference_or_an_order_as_memo_is_suggested_and_a_dismissal_is_undone() {
    let w = World::started().await;
    let intent = w.intent(json!({ "reference_id": "ORD-7" })).await;
    let memos = [format!("Memo: {}", text(&intent["memo"])), "ord-7".to_owned()];
    w.chain.close(memos.map(|memo| Tx::new(Op::Payment(lumens("3")), Some(Memo::Text(memo)))).to_vec());

    for event in w.webhooks("transfer.unmatched", 2).await {
        let path = format!("/v1/transfers/{}", text(&event["transfer_id"]));
        let why = if event["memo"] == "ord-7" { "same_order" } else { "contains_reference" };
        assert_eq!(w.get(&format!("{path}/suggestions")).await["suggestions"][0]["why"], why);

        w.post(&format!("{path}/restore"), Value::Null).await.refused(409, "transfer_not_dismissed");
        w.post(&format!("{path}/dismiss"), Value::Null).await.ok();
        assert_eq!(w.post(&format!("{path}/restore"), Value::Null).await.ok()["status"], "unmatched");
    }
}

#[tokio::test]
async fn accepting_offers_what_came_after_a_cancel_and_holds_to_its_figure() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    let path = format!("/v1/payments/{}", id(&intent));
    w.pay(&intent, "1");
    w.story(&intent, &["underpaid 1.00"]).await;
    w.post(&format!("{path}/cancel"), json!({ "expected_paid_amount": "0" })).await.refused(409, "changed");
    w.post(&format!("{path}/cancel"), json!({ "expected_paid_amount": "1" })).await.ok();
    w.pay(&intent, "9");
    w.webhook("transfer.unmatched").await;

    let accept = format!("{path}/accept");
    let preview = w.get(&accept).await;
    assert_eq!((text(&preview["paid_amount"]), text(&preview["offered"][0]["amount"])), ("1.00", "9.00"));
    let nine = id(&preview["offered"][0]);
    w.post(&accept, json!({ "expected_paid_amount": "10" })).await.refused(409, "changed");
    w.post(&accept, json!({ "transfer_ids": [nine, nine] })).await.refused(409, "transfer_not_unmatched");
    w.post(&accept, json!({ "expected_paid_amount": "10", "transfer_ids": [nine] })).await.ok();
    w.story(&intent, &["underpaid 1.00", "cancelled 1.00", "completed 10.00"]).await;
    w.run(&["audit"]).await.succeeded();
}

fn from_work(intent: &Value, amount: &str) -> Tx {
    Tx::new(Op::Payment(Pay { from: account("work").address(), ..lumens(amount) }), memo(intent))
}

/// Gives an open intent of a customer who is bound to the usual payer.
async fn with_bound_customer() -> (World, Value) {
    let mut w = World::new().await;
    w.config["merchants"][0]["bind_customers"] = true.into();
    w.start().await;
    w.pay(&w.intent(json!({ "customer_id": "ada" })).await, "10");
    w.webhook("binding.completed").await;
    let intent = w.intent(json!({ "customer_id": "ada" })).await;
    (w, intent)
}

#[tokio::test]
async fn parts_from_a_new_account_start_a_review_once_they_add_up() {
    let (w, intent) = with_bound_customer().await;
    w.chain.close(vec![from_work(&intent, "3")]);
    w.webhook("transfer.unmatched").await;
    assert_eq!(w.get("/v1/customers/ada/binding").await["status"], "active");

    w.chain.close(vec![from_work(&intent, "3"), from_work(&intent, "4")]);
    w.webhook("binding.review").await;
    let held = w.get("/v1/customers/ada/binding").await["held"].take();
    let credits: Vec<_> =
        list(&held).iter().filter(|it| it["creditable"] == true).map(|it| &it["transfer_id"]).collect();
    assert_eq!(credits.len(), 3);
    w.post("/v1/customers/ada/binding/approve", json!({ "expected_credits": credits })).await.ok();
    w.story(&intent, &["underpaid 3.00", "underpaid 6.00", "completed 10.00"]).await;
}

#[tokio::test]
async fn an_approval_from_a_stale_page_is_refused() {
    let (w, intent) = with_bound_customer().await;
    w.chain.close(vec![from_work(&intent, "10")]);
    w.webhook("binding.review").await;
    let shown = w.get("/v1/customers/ada/binding").await["held"][0].take();
    let approve = "/v1/customers/ada/binding/approve";
    w.post(approve, json!({ "expected_account": account("earlier") })).await.refused(409, "changed");

    w.post(&format!("/v1/payments/{}/cancel", id(&intent)), Value::Null).await.ok();
    w.post(approve, json!({ "expected_credits": [shown["transfer_id"]] })).await.refused(409, "changed");
    assert_has(&w.get("/v1/customers/ada/binding").await["held"][0], json!({ "amount": "10.00", "creditable": false }));
    w.post(approve, json!({ "expected_account": account("work"), "expected_credits": [] })).await.ok();
    assert_eq!(w.transfers("unmatched").await, ["10.00 cancelled"]);
}
