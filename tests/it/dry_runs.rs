//! Trying an action first, and doing it only if its outcome is still the same.

use lumenhook::{
    domain::Asset,
    sandbox::{Op, Pay, Tx, account},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

async fn with_rates() -> World {
    let mut w = World::new().await;
    w.config["rates"] = json!({ "fixed": { "XLM/EUR": "0.25", "USDC/EUR": "0.8" } });
    w.config["merchants"][0]["bind_customers"] = true.into();
    w.start().await;
    w
}

async fn order_of_20_euros(w: &World, customer: Option<&str>) -> Value {
    let body = json!({ "price": { "amount": "20", "currency": "EUR" }, "customer_id": customer });
    w.post("/v1/payments", body).await.ok()
}

/// All that an action could change.
async fn books(w: &World) -> Vec<Value> {
    let mut lists = Vec::new();
    for name in ["payments", "transfers", "payouts", "bindings", "events", "actions"] {
        lists.push(w.get(&format!("/v1/{name}")).await);
    }
    lists
}

/// Tries the action, sees that nothing has changed, and then does it on the dry run's word. Gives its effects.
async fn try_and_do(w: &World, path: &str, body: Value) -> Value {
    let before = books(w).await;
    let tried = w.post(&format!("{path}?dry_run=true&effects=true"), body.clone()).await;
    assert_eq!(books(w).await, before, "{path}");

    let status = tried.status;
    let effects = tried.ok()["effects"].take();
    let done = w.post(&format!("{path}?effects=true&expect={}", text(&effects["digest"])), body).await;
    assert_eq!((done.status, &done.json()["effects"]), (status, &effects), "{path}");
    assert_ne!(books(w).await, before, "{path}");
    effects
}

#[tokio::test]
async fn every_action_can_be_tried_and_then_does_what_it_said() {
    let w = with_rates().await;
    let [short, unwanted, forgotten] = [(); 3].map(|()| order_of_20_euros(&w, None));
    let [short, unwanted, forgotten] = [short.await, unwanted.await, forgotten.await];
    let sent = Pay { from: shop().address(), to: payer(), ..lumens("20") };
    let unlabelled =
        [Pay { asset: usdc(), ..lumens("80") }, lumens("3"), sent].map(|pay| Tx::new(Op::Payment(pay), None));
    w.chain.close(unlabelled.into_iter().chain([payment(&short, "60")]).collect());
    w.caught_up().await;
    let transfer_of =
        async |amount: &str| w.get(&format!("/v1/transfers?amount={amount}")).await["transfers"][0].take();

    let accepted = try_and_do(&w, &format!("/v1/payments/{}/accept", id(&short)), Value::Null).await;
    assert_has(&accepted["payments"][0], json!({ "state": "completed", "credited": "60.00" }));
    let cancelled = try_and_do(&w, &format!("/payments/{}/cancel", id(&unwanted)), Value::Null).await;
    assert_eq!(cancelled["events"], json!(["payment.cancelled"]));

    let assign = format!("/v1/transfers/{}/assign", id(&transfer_of("80").await));
    let assigned = try_and_do(&w, &assign, json!({ "payment_id": id(&forgotten) })).await;
    assert_has(&assigned["payments"][0], json!({ "asset": "USDC", "amount": "25.00", "excess": "55.00" }));

    let in_euros = json!({ "destination": payer(), "price_amount": "5" });
    let refunded = try_and_do(&w, &format!("/v1/payments/{}/refunds", id(&short)), in_euros.clone()).await;
    assert_has(&refunded["payout"], json!({ "amount": "20.00", "price": { "amount": "5.00", "currency": "EUR" } }));
    let refund = w.get("/v1/payouts").await["payouts"][0].take();
    let by_hand = json!({ "transfer_id": id(&transfer_of("20").await) });
    try_and_do(&w, &format!("/v1/payouts/{}/complete", id(&refund)), by_hand).await;

    let of_stray_money = format!("/v1/transfers/{}/refunds", id(&transfer_of("3").await));
    w.post(&format!("{of_stray_money}?dry_run=true"), in_euros).await.refused(400, "invalid_amount");
    try_and_do(&w, &of_stray_money, json!({ "destination": payer() })).await;
    let refund = w.get("/v1/payouts?status=pending").await["payouts"][0].take();
    try_and_do(&w, &format!("/v1/payouts/{}/cancel", id(&refund)), Value::Null).await;

    w.post(&format!("{assign}?dry_run=true"), json!({ "payment_id": id(&short) }))
        .await
        .refused(409, "transfer_not_unmatched");
    w.run(&["audit"]).await.succeeded();
}

#[tokio::test]
async fn a_review_of_two_assets_credits_one_and_a_stale_revocation_does_nothing() {
    let w = with_rates().await;
    w.pay(&w.intent(json!({ "customer_id": "ada" })).await, "10");
    w.webhook("binding.completed").await;
    let order = order_of_20_euros(&w, Some("ada")).await;
    let from_work = |asset, amount| {
        Tx::new(Op::Payment(Pay { from: account("work").address(), asset, ..lumens(amount) }), memo(&order))
    };
    w.chain.close(vec![from_work(usdc(), "25"), from_work(Asset::Native, "80")]);
    w.webhook("binding.review").await;

    let binding = "/v1/customers/ada/binding";
    let held = w.get(binding).await["held"].take();
    assert_eq!([&held[0]["creditable"], &held[1]["creditable"]], [true, false]);
    let revocation = w.post(&format!("{binding}/revoke?dry_run=true&effects=true"), Value::Null).await.ok();
    let approved = try_and_do(&w, &format!("{binding}/approve"), Value::Null).await;
    assert_has(&approved["transfers"][1], json!({ "asset": "XLM", "reason": "wrong_asset" }));

    let revoke = format!("{binding}/revoke?expect={}", text(&revocation["effects"]["digest"]));
    w.post(&revoke, Value::Null).await.refused(409, "changed");
    assert_has(&w.get(binding).await, json!({ "status": "active", "account": account("work") }));
}

#[tokio::test]
async fn of_an_approval_and_a_revocation_that_saw_the_same_review_only_one_is_done() {
    let w = with_rates().await;
    for number in 0..8 {
        let customer = format!("customer-{number}");
        for place in ["home", "work"] {
            let intent = w.intent(json!({ "customer_id": customer })).await;
            let from = account(&format!("{place}-{number}")).address();
            w.chain.close(vec![Tx::new(Op::Payment(Pay { from, ..lumens("10") }), memo(&intent))]);
            w.caught_up().await;
        }
        let binding = format!("/v1/customers/{customer}/binding");
        let shown = json!({ "expected_credits": [w.get(&binding).await["held"][0]["transfer_id"]] });

        let decide = async |verdict: &str| w.post(&format!("{binding}/{verdict}"), shown.clone()).await.status;
        let (revoked, approved) = tokio::join!(decide("revoke"), decide("approve"));
        let mut statuses = [revoked, approved];
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 409]);

        let credited = list(&w.get("/v1/transfers?status=credited").await["transfers"]).to_vec();
        let is_credited = credited.iter().any(|transfer| transfer["id"] == shown["expected_credits"][0]);
        assert_eq!(is_credited, approved == 200);
    }
    w.run(&["audit"]).await.succeeded();
}

#[tokio::test]
async fn a_dry_run_uses_up_no_idempotency_key_and_a_repeat_needs_no_same_outcome() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "15");
    w.story(&intent, &["overpaid 15.00"]).await;
    let refund = async |query: &str| {
        let request = w.request(Method::POST, &format!("/v1/payments/{}/refunds?{query}", id(&intent)));
        request.header("Idempotency-Key", "once").json(&json!({ "destination": payer() })).reply().await
    };
    let expect = format!("expect={}", text(&refund("dry_run=TRUE&effects=true").await.ok()["effects"]["digest"]));
    let [made, repeated] = [refund(&expect).await, refund(&expect).await];
    assert_eq!((made.status, repeated.status, made.json()), (201, 200, repeated.json()));
}

#[tokio::test]
async fn a_dry_run_that_cannot_be_had_is_refused_and_never_done_for_real() {
    let w = World::started().await;
    let cancel = format!("/v1/payments/{}/cancel", id(&w.intent(json!({})).await));
    let before = books(&w).await;
    let misspelt = ["dry_run", "dry_run=", "dry_run=1", "dryrun=true"].map(|query| format!("{cancel}?{query}"));
    let without_one =
        ["/v1/payments?dry_run=true", "/payments?dry_run=true", "/v1/endpoints/default/pause?dry_run=true"];
    for path in misspelt.iter().map(String::as_str).chain(without_one) {
        w.post(path, Value::Null).await.refused(400, "invalid_query");
    }
    assert_eq!(books(&w).await, before);
}
