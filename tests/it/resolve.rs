//! Merchant actions: assign, accept, cancel, refunds, payouts and bindings.

use futures_util::future::join_all;
use lumenhook::{
    domain::{Address, Memo},
    sandbox::{Op, Pay, Tx, account},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

const NOTHING: Value = Value::Null;

/// Pays without naming an intent, and gives the transfer's path.
async fn stray(w: &World, amount: &str, memo: Option<Memo>) -> String {
    let hash = w.chain.close(vec![Tx::new(Op::Payment(lumens(amount)), memo)]).remove(0);
    let transfer = until("the transfer", async || {
        list(&w.get(&format!("/v1/transfers?tx_hash={hash}")).await["transfers"]).first().cloned()
    })
    .await;
    format!("/v1/transfers/{}", id(&transfer))
}

async fn act(w: &World, intent: &Value, action: &str, body: Value) -> Reply {
    w.post(&format!("/v1/payments/{}/{action}", id(intent)), body).await
}

async fn assign(w: &World, transfer: &str, intent: &Value) -> Reply {
    w.post(&format!("{transfer}/assign"), json!({ "payment_id": id(intent) })).await
}

fn sending(payout: &Value, to: Address) -> Tx {
    Tx::new(Op::Payment(Pay { from: shop().address(), to, ..lumens(text(&payout["amount"])) }), memo(payout))
}

#[tokio::test]
async fn racing_assignments_credit_once() {
    let w = World::started().await;
    let intents = join_all((0..8).map(|_| w.intent(json!({})))).await;
    let transfer = stray(&w, "10", None).await;
    assign(&w, &transfer, &w.intent(json!({ "asset": "USDC" })).await).await.refused(409, "wrong_asset");
    w.post(&format!("{transfer}/dismiss"), NOTHING).await.ok();
    let replies = join_all(intents.iter().map(|intent| assign(&w, &transfer, intent))).await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 409).count(), 7);
    let winner = &intents[replies.iter().position(|reply| reply.status == 200).unwrap()];
    assert_eq!(w.story(winner, &["completed 10.00"]).await[0]["manual"], true);
}

#[tokio::test]
async fn suggestions_name_a_slip_or_the_same_amount_and_credit_nothing() {
    let w = World::started().await;
    let slipped = w.intent(json!({ "memo": 123_456 })).await;
    let same = w.intent(json!({ "amount": "7" })).await;
    w.intent(json!({})).await;
    let transfer = stray(&w, "7", Some(Memo::Id(124_356))).await;
    let found = w.get(&format!("{transfer}/suggestions")).await;
    let found: Vec<_> =
        list(&found["suggestions"]).iter().map(|one| (text(&one["why"]), id(&one["payment"]))).collect();
    assert_eq!(found, [("similar_reference", id(&slipped)), ("same_amount", id(&same))]);
    assert_eq!(w.get(&transfer).await["status"], "unmatched");
}

#[tokio::test]
async fn a_closed_intent_can_be_settled_by_hand_but_never_reopens() {
    let w = World::started().await;
    let lapsed = w.intent(json!({ "ttl_secs": 1 })).await;
    let dropped = w.intent(json!({})).await;
    act(&w, &dropped, "cancel", NOTHING).await.ok();
    act(&w, &dropped, "cancel", NOTHING).await.refused(409, "payment_closed");
    assign(&w, &stray(&w, "4", None).await, &dropped).await.ok();
    assert_has(
        &w.get(&format!("/payments/{}", id(&dropped))).await,
        json!({ "state": "cancelled", "paid_amount": "4.00" }),
    );
    assign(&w, &stray(&w, "7", memo(&dropped)).await, &dropped).await.ok();
    w.story(&dropped, &["cancelled", "overpaid 11.00"]).await;

    w.story(&lapsed, &["expired"]).await;
    act(&w, &lapsed, "accept", NOTHING).await.refused(409, "nothing_received");
    stray(&w, "9", memo(&lapsed)).await;
    act(&w, &lapsed, "accept", NOTHING).await.ok();
    w.story(&lapsed, &["expired", "completed 9.00"]).await;
    act(&w, &lapsed, "accept", NOTHING).await.refused(409, "already_settled");
}

#[tokio::test]
async fn tolerance_is_exact_and_an_order_does_not_settle_twice_unless_forced() {
    let w = World::started().await;
    let fields = json!({ "tolerance": "0.02", "reference_id": "order-1" });
    let near = w.intent(fields.clone()).await;
    let short = w.intent(fields).await;
    w.chain.close(vec![payment(&near, "9.98"), payment(&short, "9.9799999")]);
    w.story(&near, &["completed 9.98"]).await;
    act(&w, &short, "accept", NOTHING).await.refused(409, "reference_already_settled");
    act(&w, &short, "accept", json!({ "force": true })).await.ok();
    w.story(&short, &["underpaid 9.9799999", "completed 9.9799999"]).await;
}

#[tokio::test]
async fn racing_refunds_never_exceed_what_was_received() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    let to = json!({ "destination": payer() });
    act(&w, &intent, "refunds", to.clone()).await.refused(409, "payment_open");
    w.pay(&intent, "12.5");
    w.story(&intent, &["overpaid 12.50"]).await;
    act(&w, &intent, "refunds", NOTHING).await.refused(400, "invalid_destination");
    assert_has(
        &act(&w, &intent, "refunds", to.clone()).await.ok(),
        json!({ "kind": "refund", "amount": "2.50", "status": "pending" }),
    );
    act(&w, &intent, "refunds", to).await.refused(409, "nothing_to_refund");
    let replies =
        join_all((0..8).map(|_| act(&w, &intent, "refunds", json!({ "destination": payer(), "amount": "3" })))).await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 3);
    assert_eq!(w.get(&format!("/payments/{}", id(&intent))).await["refunded_amount"], "11.50");
}

#[tokio::test]
async fn a_cancelled_refund_frees_its_transfer_and_still_completes_if_sent() {
    let w = World::started().await;
    let transfer = stray(&w, "5", None).await;
    let intent = w.intent(json!({})).await;
    let refund = w.post(&format!("{transfer}/refunds"), json!({ "destination": payer() })).await.ok();
    assert!(text(&refund["payment_uri"]).starts_with(&format!("web+stellar:pay?destination={}&amount=5.00", payer())));
    assert_eq!(assign(&w, &transfer, &intent).await.status, 409);
    w.post(&format!("/v1/payouts/{}/cancel", id(&refund)), NOTHING).await.ok();
    assert_has(&w.get(&transfer).await, json!({ "status": "unmatched", "refunded_amount": "0.00" }));
    w.chain.close(vec![sending(&refund, payer())]);
    assert_has(&w.webhook("payout.completed").await, json!({ "payout_id": id(&refund), "kind": "refund" }));
    assert_has(&w.get(&transfer).await, json!({ "status": "refunded", "refunded_amount": "5.00" }));
}

#[tokio::test]
async fn a_transfer_completes_only_the_oldest_payout_that_it_fits() {
    let w = World::started().await;
    let body = json!({ "destination": payer(), "amount": "3", "memo": "Wages" });
    let older = w.post("/v1/payouts", body.clone()).await.ok();
    let newer = w.post("/v1/payouts", body).await.ok();
    let otherwise_spelled = Tx { memo: Some(Memo::Text("WAGES ".into())), ..sending(&older, payer()) };
    w.chain.close(vec![
        sending(&older, account("stranger").address()),
        Tx { memo: None, ..sending(&older, payer()) },
        otherwise_spelled,
    ]);
    assert_eq!(w.webhook("payout.completed").await["payout_id"], id(&older));
    assert_eq!(w.get("/v1/payouts?status=pending").await["payouts"], json!([newer]));
    assert_eq!(w.transfers("sent").await.len(), 3);
}

#[tokio::test]
async fn a_customer_is_bound_to_one_account() {
    let mut w = World::new().await;
    w.config["merchants"][0]["bind_customers"] = true.into();
    w.start().await;
    let from = |name: &str, intent: &Value, amount: &str| {
        Tx::new(Op::Payment(Pay { from: account(name).address(), ..lumens(amount) }), memo(intent))
    };
    let first = w.intent(json!({ "customer_id": "ada" })).await;
    let other = w.intent(json!({ "customer_id": "bo" })).await;
    let held = w.intent(json!({ "customer_id": "ada", "ttl_secs": 4 })).await;
    let unpaid = w.intent(json!({ "ttl_secs": 4 })).await;
    w.chain.close(vec![
        from("home", &first, "10"),
        from("work", &held, "1"),
        from("work", &held, "10"),
        from("home", &other, "10"),
    ]);
    w.story(&unpaid, &["expired"]).await;
    w.story(&held, &[]).await;
    assert_eq!(
        w.transfers("unmatched").await,
        ["1.00 payer_in_review", "10.00 payer_in_review", "10.00 payer_in_review"]
    );
    assert_has(
        &w.get("/v1/customers/ada/binding").await,
        json!({ "status": "pending_review", "account": account("home"), "pending_account": account("work") }),
    );
    w.post("/payments", json!({ "amount": "1", "customer_id": "ada" })).await.refused(409, "customer_in_review");

    assert_has(
        &w.post("/v1/customers/ada/binding/approve", NOTHING).await.ok(),
        json!({ "status": "active", "account": account("work") }),
    );
    w.story(&held, &["completed 10.00"]).await;
    w.post("/v1/customers/bo/binding/revoke", NOTHING).await.ok();
    w.webhook("binding.revoked").await;
    w.chain.close(vec![from("third", &other, "10")]);
    w.story(&other, &["completed 10.00"]).await;
    assert_has(
        &w.get("/api/pay/v1/customers/bo/binding").await,
        json!({ "status": "active", "account": account("third") }),
    );
}

#[tokio::test]
async fn transfers_are_found_by_each_filter_and_exported_without_formulas() {
    let w = World::started().await;
    let stray = |memo: &str, amount| Tx::new(Op::Payment(lumens(amount)), Some(Memo::Text(memo.into())));
    let odd =
        Tx { fee_bump: true, ..Tx::new(Op::Payment(Pay { from: account("odd").address(), ..lumens("2.5") }), None) };
    w.chain.close(
        [odd, stray("=1+1", "1"), stray(" @SUM(A1)", "1"), stray("a\";=1\n", "1")]
            .into_iter()
            .chain(vec![stray("x", "1"); 600])
            .collect(),
    );
    w.caught_up().await;
    let found = w.get("/v1/transfers?amount=2.5000").await["transfers"].clone();
    let [outer, inner] =
        ["tx_hash", "inner_tx_hash"].map(|field| format!("tx_hash={}", text(&found[0][field]).to_uppercase()));
    for query in [outer, inner, format!("from={}", account("odd")), "reason=no_reference&status=unmatched".into()] {
        assert_eq!(w.get(&format!("/v1/transfers?{query}")).await["transfers"], found, "{query}");
    }
    let marker = &w.get("/v1/payments").await["payments"][0];
    for (memo, count) in [(" %3D1%2B1", 1), ("X", 50), (&format!("0{}", text(&marker["memo"])), 1), ("y", 0)] {
        assert_eq!(list(&w.get(&format!("/v1/transfers?memo={memo}")).await["transfers"]).len(), count, "{memo}");
    }
    let export = w.request(Method::GET, "/v1/transfers?format=csv&status=unmatched").reply().await.text;
    let memos: Vec<_> =
        csv::Reader::from_reader(export.as_bytes()).records().map(|row| row.unwrap()[13].to_owned()).collect();
    assert_eq!(memos[600..], ["a\";=1\n", "' @SUM(A1)", "'=1+1", ""]);
}

#[tokio::test]
async fn a_cancelled_refund_that_is_sent_after_an_assignment_counts_against_the_intent() {
    let w = World::started().await;
    let transfer = stray(&w, "10", None).await;
    let intent = w.intent(json!({})).await;
    let refund = w.post(&format!("{transfer}/refunds"), json!({ "destination": payer() })).await.ok();
    w.post(&format!("/v1/payouts/{}/cancel", id(&refund)), NOTHING).await.ok();
    assign(&w, &transfer, &intent).await.ok();
    w.chain.close(vec![sending(&refund, payer())]);
    w.webhook("payout.completed").await;
    act(&w, &intent, "refunds", json!({ "destination": payer(), "amount": "1" }))
        .await
        .refused(409, "refund_exceeds_received");
}

#[tokio::test]
async fn a_transfer_from_before_a_payout_does_not_complete_it() {
    let w = World::started().await;
    w.node.change(|quirks| quirks.down = Some(503));
    w.chain.close(vec![Tx::new(
        Op::Payment(Pay { from: shop().address(), to: payer(), ..lumens("3") }),
        Some(Memo::Id(777)),
    )]);
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    let payout = w.post("/v1/payouts", json!({ "destination": payer(), "amount": "3", "memo": 777 })).await.ok();
    w.node.change(|quirks| quirks.down = None);
    w.caught_up().await;
    assert_eq!(w.get(&format!("/v1/payouts/{}", id(&payout))).await["status"], "pending");
}
