//! Prices in a currency, the payer's choice of asset, and deadlines.

use std::time::Duration;

use lumenhook::{
    clock::Clock,
    domain::{Asset, Memo, Time},
    sandbox::{Op, Pay, Tx},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

async fn euro_shop() -> World {
    let mut w = World::new().await;
    w.config["rates"] = json!({ "fixed": { "xlm / eur": 0.25, "USDC/EUR": "0.8" } });
    w.start().await;
    w
}

fn euros(amount: &str) -> Value {
    json!({ "amount": amount, "currency": "EUR" })
}

fn options(intent: &Value) -> Vec<String> {
    let line = |option: &Value| format!("{} {} {}", text(&option["amount"]), text(&option["asset"]), option["rate"]);
    list(&intent["options"]).iter().map(line).collect()
}

async fn patch(w: &World, intent: &Value, change: Value) -> Reply {
    w.request(Method::PATCH, &format!("/v1/payments/{}", id(intent))).json(&change).reply().await
}

fn days_from_now(days: u32) -> Time {
    Clock::default().now() + Time::DAY * days
}

#[tokio::test]
async fn the_first_money_above_dust_chooses_the_asset() {
    let w = euro_shop().await;
    let intent = w.post("/v1/payments", json!({ "price": { "amount": 19.99, "currency": " eur" } })).await.ok();
    assert_eq!(options(&intent), [r#"79.96 XLM "0.25""#, r#"24.99 USDC "0.8""#]);
    assert_has(&intent, json!({ "asset": "XLM", "amount": "79.96", "price": euros("19.99"), "ttl_secs": 3600 }));

    w.chain.close(vec![
        payment_in(Asset::Native, &intent, "0.0000001"),
        payment_in(usdc(), &intent, "10"),
        payment_in(Asset::Native, &intent, "79.96"),
    ]);
    w.story(&intent, &["underpaid 10.00"]).await;
    let chosen = w.get(&format!("/v1/payments/{}", id(&intent))).await;
    assert_has(&chosen, json!({ "asset": "USDC", "amount": "24.99" }));
    assert!(chosen["options"][0]["payment_uri"].is_null());
    assert!(text(&chosen["options"][1]["payment_uri"]).contains("amount=14.99&asset_code=USDC"));

    w.chain.close(vec![payment_in(usdc(), &intent, "14.99")]);
    let told = w.story(&intent, &["underpaid 10.00", "completed 24.99"]).await;
    assert_has(&told[1], json!({ "asset": "USDC", "amount": "24.99", "price": euros("19.99") }));
    assert_eq!(w.transfers("dismissed").await, ["0.0000001 dust"]);
    assert_eq!(w.transfers("unmatched").await, ["79.96 wrong_asset"]);
    let export = w.request(Method::GET, "/v1/transfers?format=csv&status=credited").reply().await.text;
    assert_eq!(export.matches(r#""19.99","EUR""#).count(), 2, "{export}");
    w.run(&["audit"]).await.succeeded();
}

#[tokio::test]
async fn the_checkout_offers_each_asset_by_a_plain_link_that_stores_nothing() {
    let w = euro_shop().await;
    let intent = w.post("/v1/payments", json!({ "price": euros("20") })).await.ok();
    let first = w.page(&intent["checkout_url"]).await.text;
    for shown in ["20.00 EUR", ">80.00<", "1 XLM = 0.25 EUR", "holds until", "href=\"?asset=USDC\""] {
        assert!(first.contains(shown), "{shown}");
    }

    let second = w.page(&json!(format!("{}?utm=1&asset=usdc", text(&intent["checkout_url"])))).await.text;
    assert!(second.contains(">25.00<") && second.contains("1 USDC = 0.8 EUR") && second.contains("asset_code=USDC"));
    assert_eq!(w.get(&format!("/v1/payments/{}", id(&intent))).await["asset"], "XLM");

    w.pay(&intent, "30");
    w.story(&intent, &["underpaid 30.00"]).await;
    let chosen = w.page(&json!(format!("{}?asset=USDC", text(&intent["checkout_url"])))).await.text;
    assert!(chosen.contains(">50.00<") && !chosen.contains("USDC"));
}

#[tokio::test]
async fn a_merchant_gives_its_own_amounts_with_a_tolerance_for_any_of_them() {
    let w = World::started().await;
    let own = json!([{ "asset": "USDC", "amount": "21.69" }, { "asset": "XLM", "amount": 200 }]);
    let body = json!({ "price": euros("19.99"), "options": own, "tolerance_percent": 1 });
    let intent = w.post("/v1/payments", body).await.ok();
    assert_eq!(options(&intent), ["21.69 USDC null", "200.00 XLM null"]);
    w.chain.close(vec![payment_in(Asset::Native, &intent, "198")]);
    w.story(&intent, &["completed 198.00"]).await;
}

#[tokio::test]
async fn a_request_that_is_unclear_is_refused_with_its_cause() {
    let w = euro_shop().await;
    let twice = json!([{ "asset": "XLM", "amount": 1 }, { "asset": "native", "amount": 2 }]);
    let cases = [
        (json!({ "price": euros("1"), "amount": 1 }), "invalid_amount"),
        (json!({ "price": euros("0") }), "invalid_amount"),
        (json!({ "price": { "amount": 1, "currency": "EURO" } }), "unsupported_currency"),
        (json!({ "price": { "amount": 1, "currency": "JPY" } }), "unsupported_currency"),
        (json!({ "price": euros("1"), "assets": ["BTC"] }), "unsupported_asset"),
        (json!({ "price": euros("1"), "tolerance": "0.1" }), "invalid_tolerance"),
        (json!({ "options": twice }), "invalid_field"),
        (json!({ "options": [] }), "invalid_field"),
        (json!({ "amount": 1, "ttl_secs": 5, "expires_at": days_from_now(1) }), "invalid_ttl"),
        (json!({ "amount": 1, "expires_at": days_from_now(367) }), "invalid_ttl"),
        (json!({ "amount": 1, "expires_at": "2020-01-01T00:00:00Z" }), "invalid_ttl"),
    ];
    for (body, code) in cases {
        w.post("/v1/payments", body).await.refused(400, code);
    }
    let dollars = w.post("/v1/payments", json!({ "price": { "amount": 5, "currency": "USD" } })).await.ok();
    assert_eq!(options(&dollars), [r#"5.00 USDC "1""#]);
}

#[tokio::test]
async fn an_open_payment_gets_a_later_deadline_and_any_a_new_description() {
    let w = World::started().await;
    let later = days_from_now(200);
    let extended = w.intent(json!({ "ttl_secs": 8, "metadata": { "a": 1 } })).await;
    let changed = patch(&w, &extended, json!({ "expires_at": later })).await.ok();
    assert_has(&changed, json!({ "expires_at": later, "metadata": { "a": 1 } }));
    patch(&w, &extended, json!({ "expires_at": later - Duration::from_secs(1) })).await.refused(400, "invalid_ttl");

    let left_alone = w.intent(json!({ "ttl_secs": 8 })).await;
    w.story(&left_alone, &["expired"]).await;
    patch(&w, &left_alone, json!({ "expires_at": later })).await.refused(409, "payment_closed");
    w.pay(&extended, "10");
    w.story(&extended, &["completed 10.00"]).await;

    let closed = patch(&w, &extended, json!({ "description": "Tea", "metadata": null })).await.ok();
    assert_has(&closed, json!({ "description": "Tea", "metadata": null, "state": "completed" }));
    let path = format!("/v1/payments/{}", id(&extended));
    let stranger = w.anonymous(Method::PATCH, &path).bearer_auth(OTHER_KEY).reply().await;
    stranger.refused(404, "payment_not_found");
}

#[tokio::test]
async fn a_second_payment_for_one_order_is_flagged_even_in_the_same_ledger() {
    let w = World::started().await;
    let mut intents = Vec::new();
    for _ in 0..3 {
        intents.push(w.intent(json!({ "reference_id": "order-1" })).await);
    }
    w.chain.close(vec![payment(&intents[1], "10"), payment(&intents[0], "11")]);
    w.pay(&intents[2], "10");

    assert_eq!(w.story(&intents[0], &["overpaid 11.00"]).await[0]["duplicate_of"], intents[1]["id"]);
    let completed = w.webhooks("payment.completed", 2).await;
    let duplicate_of = |intent: &Value| {
        let event = completed.iter().find(|event| event["payment_id"] == intent["id"]).unwrap();
        event.get("duplicate_of").cloned()
    };
    assert_eq!(duplicate_of(&intents[1]), None);
    assert!(duplicate_of(&intents[2]).is_some());
}

#[tokio::test]
async fn unmatched_money_names_the_muxed_id_that_overrules_its_memo() {
    let w = World::started().await;
    let pay = Pay { to: shop().muxed(7002), ..lumens("5") };
    w.chain.close(vec![Tx::new(Op::Payment(pay), Some(Memo::Id(7003)))]);
    let event = w.webhook("transfer.unmatched").await;
    assert_has(&event, json!({ "muxed_id": "7002", "memo": "7003", "reference_id": null }));
}

/// A payment whose deadline has just passed, and which the long margin keeps open.
async fn just_overdue(w: &World, mut fields: Value) -> Value {
    fields["ttl_secs"] = 1.into();
    let intent = w.post("/v1/payments", fields).await.ok();
    tokio::time::sleep(Duration::from_millis(2100)).await;
    intent
}

#[tokio::test]
async fn a_later_deadline_counts_the_money_that_it_makes_punctual() {
    let mut w = World::new().await;
    w.config["stellar"]["expiry_margin_secs"] = 300.into();
    w.start().await;
    let options = json!({ "options": [{ "asset": "XLM", "amount": 40 }, { "asset": "USDC", "amount": 10 }] });
    let (paid, unread) = tokio::join!(just_overdue(&w, options), just_overdue(&w, json!({ "amount": 10 })));
    let mut late = ["2", "3", "7", "5"].map(|amount| payment_in(usdc(), &paid, amount)).to_vec();
    late.insert(2, payment_in(Asset::Native, &paid, "40"));
    late.push(Tx::new(Op::Garbled(lumens("10")), memo(&unread)));
    w.chain.close(late);
    let first = w.webhooks("transfer.unmatched", 6).await.into_iter().find(|event| event["amount"] == "2.00").unwrap();
    let refunds = format!("/v1/transfers/{}/refunds", text(&first["transfer_id"]));
    w.post(&refunds, json!({ "destination": payer(), "amount": 1 })).await.ok();

    let later = json!({ "expires_at": days_from_now(1) });
    assert_has(&patch(&w, &paid, later.clone()).await.ok(), json!({ "state": "completed", "asset": "USDC" }));
    w.story(&paid, &["underpaid 3.00", "completed 10.00"]).await;
    let left = ["2.00 after_expiry", "40.00 wrong_asset", "5.00 already_settled", "unreadable"];
    assert_eq!(w.transfers("unmatched").await, left);
    assert_eq!(patch(&w, &unread, later).await.ok()["transfers"][0]["held"], true);
}

#[tokio::test]
async fn each_exported_transfer_has_its_own_value() {
    let w = euro_shop().await;
    let quoted = w.post("/v1/payments", json!({ "price": euros("20") })).await.ok();
    let own_amount = json!({ "price": euros("10"), "options": [{ "asset": "XLM", "amount": 50 }] });
    let own_amount = w.post("/v1/payments", own_amount).await.ok();
    let parts = [payment(&quoted, "30"), payment_in(usdc(), &quoted, "5"), payment(&quoted, "50")];
    w.chain.close([&parts[..], &[payment(&own_amount, "5"), payment_in(usdc(), &own_amount, "1")]].concat());
    w.webhooks("transfer.unmatched", 2).await;

    let sheet = w.request(Method::GET, "/v1/transfers?format=csv").reply().await.text.replace('"', "");
    let ends: Vec<_> = sheet.lines().map(|line| line.splitn(24, ',').last().unwrap()).collect();
    let heading = "price_amount,price_currency,rate,value";
    let rows = ["10.00,EUR,,", "10.00,EUR,,1.00", "20.00,EUR,0.25,12.50", "20.00,EUR,0.8,4.00", "20.00,EUR,0.25,7.50"];
    assert_eq!(ends, [&[heading], &rows[..]].concat());
}
