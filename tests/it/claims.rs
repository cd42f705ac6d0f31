//! Refunds and payouts whose recipient says where they should go.

use futures_util::future::join_all;
use lumenhook::{
    domain::Account,
    sandbox::{Op, Pay, Tx, account, exchange, only_lumens, unfunded},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

/// The client follows the redirect, so a success is the claim's page.
async fn claim(w: &World, payout: &Value, destination: &Account, more: &str) -> Reply {
    w.client.post(text(&payout["claim_url"])).body(format!("destination={destination}{more}")).reply().await
}

async fn again(w: &World, payout: &Value) -> Value {
    w.get(&format!("/v1/payouts/{}", id(payout))).await
}

fn sent_for(payout: &Value) -> Tx {
    let to = text(&payout["destination"]).parse().unwrap();
    Tx::new(Op::Payment(Pay { from: shop().address(), to, ..lumens(text(&payout["amount"])) }), memo(payout))
}

async fn paid_intent(w: &World) -> Value {
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "10");
    w.story(&intent, &["completed 10.00"]).await;
    intent
}

#[tokio::test]
async fn a_refund_is_claimed_once_and_its_page_follows_the_money() {
    let mut w = World::new().await;
    w.env.push(("LUMENHOOK_LOG_LEVEL", "debug".into()));
    w.start().await;
    let intent = paid_intent(&w).await;
    let refunds = format!("/v1/payments/{}/refunds", id(&intent));
    let refund = w.post(&refunds, json!({ "claim": true, "amount": "6" })).await.ok();
    assert_has(&refund, json!({ "status": "unclaimed", "destination": null, "memo": null, "payment_uri": null }));
    w.post(&refunds, json!({ "claim": true, "amount": "5" })).await.refused(409, "refund_exceeds_received");
    w.post(&format!("/v1/payouts/{}/transaction", id(&refund)), json!({})).await.refused(409, "payout_not_pending");
    let (_, token) = text(&refund["claim_url"]).rsplit_once('/').unwrap();
    let checkout = w.page(&intent["checkout_url"]).await.text;
    assert!(checkout.contains("Refund approved") && !checkout.contains(token), "{checkout}");

    let rivals: Vec<_> = (0..5).map(|number| account(&format!("rival {number}"))).collect();
    let replies = join_all(rivals.iter().map(|rival| claim(&w, &refund, rival, ""))).await;
    let winners: Vec<_> = rivals.iter().zip(&replies).filter(|(_, reply)| reply.status == 200).collect();
    let [(winner, page)] = winners[..] else { panic!("{} claims were taken", winners.len()) };
    assert!(page.text.contains("Waiting for") && !page.text.contains(winner.as_str()), "{}", page.text);
    assert_eq!(claim(&w, &refund, winner, "").await.status, 200, "a second click");
    assert_eq!(claim(&w, &refund, winner, "&memo=mine").await.status, 409);

    let claimed = again(&w, &refund).await;
    assert_has(&claimed, json!({ "status": "pending", "destination": winner, "memo_type": "id" }));
    assert_has(&w.webhook("payout.claimed").await, json!({ "payout_id": refund["id"], "payment_id": intent["id"] }));
    let hash = w.chain.close(vec![sent_for(&claimed)]).remove(0);
    w.webhook("payout.completed").await;
    let page = w.page(&refund["claim_url"]).await.text;
    assert!(page.contains("has sent 6.00 XLM") && page.contains(&hash), "{page}");

    w.run(&["export", "--payment", id(&intent), "saved"]).await.succeeded();
    w.run(&["replay", "--check", "saved"]).await.succeeded();
    let told = w.get("/v1/events").await.to_string() + &w.get("/v1/actions").await.to_string() + &w.log();
    assert!(told.contains("/claim/") && !told.contains(token));
}

#[tokio::test]
async fn a_claim_is_refused_unless_the_money_would_arrive() {
    let w = World::started().await;
    let payout = w.post("/v1/payouts", json!({ "claim": true, "amount": "5", "asset": "USDC" })).await.ok();
    let cases = [
        (unfunded(), "", "does not exist"),
        (only_lumens(), "", "cannot receive this much USDC"),
        (exchange(), "&memo=+&memo_type=id", "needs a memo"),
        (exchange(), "&memo=12&memo_type=", "Choose the memo’s type"),
        (shop(), "", "Give your own"),
    ];
    for (destination, more, words) in cases {
        let page = claim(&w, &payout, &destination, more).await;
        assert!(page.status == 400 && page.text.contains(words), "{words}: {}", page.text);
        assert!(page.text.contains(destination.as_str()), "what was typed is lost");
    }
    w.node.change(|quirks| quirks.down = Some(503));
    assert_eq!(claim(&w, &payout, &account("alice"), "").await.status, 503);
    assert_eq!(again(&w, &payout).await["status"], "unclaimed");

    w.node.change(|quirks| quirks.down = None);
    w.caught_up().await;
    assert_eq!(claim(&w, &payout, &exchange(), "&memo=12&memo_type=id").await.status, 200);
    assert_has(&again(&w, &payout).await, json!({ "destination": exchange(), "memo": "12", "memo_type": "id" }));
}

#[tokio::test]
async fn a_claim_cannot_borrow_the_memo_of_another_payout() {
    let w = World::started().await;
    let alice = account("alice");
    let first = w.post("/v1/payouts", json!({ "destination": alice, "amount": "1" })).await.ok();
    let second = w.post("/v1/payouts", json!({ "claim": true, "amount": "100" })).await.ok();
    let number: u64 = text(&first["memo"]).parse().unwrap();
    let forms = [
        format!("destination={alice}&memo={number}&memo_type=id"),
        format!("destination={alice}&memo={number}&memo_type=text"),
        format!("destination={}", alice.muxed(number)),
    ];
    for form in forms {
        let page = w.client.post(text(&second["claim_url"])).body(form).reply().await;
        assert!(page.status == 400 && page.text.contains("belongs to another refund"), "{}", page.text);
    }
    assert_eq!(again(&w, &second).await["status"], "unclaimed");
}

#[tokio::test]
async fn a_cancelled_claim_takes_no_address_and_frees_its_money() {
    let w = World::started().await;
    let refunds = format!("/v1/payments/{}/refunds", id(&paid_intent(&w).await));
    let all = json!({ "claim": true, "amount": "10" });
    let first = w.post(&refunds, all.clone()).await.ok();
    w.post(&format!("/v1/payouts/{}/cancel", id(&first)), json!({})).await.ok();

    let page = claim(&w, &first, &account("alice"), "").await;
    assert!(page.status == 409 && page.text.contains("has cancelled this link"), "{}", page.text);
    assert_ne!(w.post(&refunds, all).await.ok()["claim_url"], first["claim_url"]);
    w.post(&refunds, json!({ "claim": true, "destination": payer() })).await.refused(400, "invalid_destination");
}

#[tokio::test]
async fn a_refund_cannot_be_signed_once_a_cancelled_one_has_taken_its_money() {
    let w = World::started().await;
    let refunds = format!("/v1/payments/{}/refunds", id(&paid_intent(&w).await));
    let all = json!({ "destination": payer(), "amount": "10" });
    let first = w.post(&refunds, all.clone()).await.ok();
    w.post(&format!("/v1/payouts/{}/cancel", id(&first)), json!({})).await.ok();
    let second = w.post(&refunds, all).await.ok();
    let transaction = format!("/v1/payouts/{}/transaction", id(&second));
    let written = w.post(&transaction, json!({})).await.ok();
    assert_has(
        &again(&w, &second).await,
        json!({ "covered": true, "transaction_valid_until": written["valid_until"] }),
    );

    w.chain.close(vec![sent_for(&first)]);
    w.webhook("payout.mismatched").await;
    w.post(&transaction, json!({})).await.refused(409, "refund_exceeds_received");
    assert_eq!(again(&w, &second).await["covered"], false);
}

#[tokio::test]
async fn a_part_refund_cannot_be_signed_once_the_one_that_it_replaced_has_left() {
    let w = World::started().await;
    let refunds = format!("/v1/payments/{}/refunds", id(&paid_intent(&w).await));
    let refund = async || w.post(&refunds, json!({ "destination": payer(), "amount": "2" })).await.ok();
    let write = async |refund| w.post(&format!("/v1/payouts/{}/transaction", id(refund)), json!({})).await;
    let (cancelled, beside) = (refund().await, refund().await);
    w.post(&format!("/v1/payouts/{}/cancel", id(&cancelled)), json!({})).await.ok();
    let in_its_place = refund().await;

    w.chain.close(vec![sent_for(&cancelled)]);
    w.webhook("payout.completed").await;
    write(&in_its_place).await.refused(409, "refund_exceeds_received");
    write(&beside).await.ok();
    let made_anew = refund().await;
    write(&made_anew).await.ok();
}

#[tokio::test]
async fn only_a_full_key_sees_the_link() {
    let w = World::started().await;
    let payout = w.post("/v1/payouts", json!({ "claim": true, "amount": "5" })).await.ok();
    let reader = w.admin(Method::POST, "/v1/merchants/shop/keys", json!({ "role": "read" })).await.ok();
    let as_reader = |method, path: String| w.anonymous(method, &path).bearer_auth(text(&reader["api_key"])).reply();
    for path in ["payouts".into(), format!("payouts/{}", id(&payout)), format!("search?q={}", id(&payout))] {
        let answer = as_reader(Method::GET, format!("/v1/{path}")).await.text;
        assert!(answer.contains(id(&payout)) && !answer.contains("/claim/"), "{answer}");
    }
    as_reader(Method::POST, format!("/v1/payouts/{}/transaction", id(&payout))).await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_claim_that_a_restore_has_lost_is_found_again_by_its_transfer() {
    let w = World::started().await;
    let payout = w.post("/v1/payouts", json!({ "claim": true, "amount": "5" })).await.ok();
    claim(&w, &payout, &account("alice"), "").await;
    let sent = sent_for(&again(&w, &payout).await);
    w.sql("UPDATE payouts SET status = 'unclaimed', destination = NULL, claimed_at = NULL, match_key = NULL").await;

    w.chain.close(vec![sent]);
    w.webhook("payout.completed").await;
    assert_eq!(again(&w, &payout).await["destination"], account("alice").as_str());
    assert_eq!(claim(&w, &payout, &account("mallory"), "").await.status, 409);
}
