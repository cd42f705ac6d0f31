//! What a shop's plugin is told: an order is paid once, and stays paid.

use std::time::Duration;

use lumenhook::sandbox::Answer;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{plugin::*, *};

const LATE: &str = "InvoiceReceivedPayment afterExpiration";

/// For three seconds.
async fn short_invoice(p: &Plugin, order: &str) -> Value {
    p.invoice_with(order, json!({ "expirationMinutes": 0.05 })).await
}

async fn mark(p: &Plugin, payment: &Value, status: &str) -> Reply {
    p.post(&format!("/invoices/{}/status", id(payment)), json!({ "status": status })).await
}

#[tokio::test]
async fn each_state_has_its_status_and_its_webhook() {
    let p = Plugin::connected().await;
    let [exact, over, accepted, assigned, cancelled] =
        [p.invoice("1").await, p.invoice("2").await, p.invoice("3").await, p.invoice("4").await, p.invoice("5").await];
    p.sees(&exact, "New None").await;
    let hash = p.w.pay(&exact, "30");
    p.sees(&exact, "New PaidPartial").await;
    let methods = p.get(&format!("/invoices/{}/payment-methods", id(&exact))).await;
    assert_has(
        &methods[0],
        json!({ "due": "50.00", "paymentMethodPaid": "30.00", "destination": exact["muxed_address"] }),
    );
    assert_has(
        &methods[1],
        json!({ "rate": "0.8", "paymentMethodPaid": "0.00", "totalPaid": "9.375", "payments": [] }),
    );
    assert_eq!(text(&methods[0]["payments"][0]["id"]).split('-').next(), Some(hash.as_str()));

    mark(&p, &accepted, "Settled").await.refused_plugin(409, "nothing-received");
    p.w.pay(&exact, "50");
    p.w.pay(&over, "81");
    p.w.pay(&accepted, "79");
    p.w.pay(&json!({ "asset": "XLM", "destination_address": shop(), "memo": "forgot", "memo_type": "text" }), "80");
    let stray = until("the stray", async || {
        list(&p.w.get("/v1/transfers?status=unmatched").await["transfers"]).first().cloned()
    });
    let assign = format!("/v1/transfers/{}/assign", id(&stray.await));
    p.w.post(&assign, json!({ "payment_id": assigned["id"] })).await.ok();
    mark(&p, &accepted, "Settled").await.only_200();
    mark(&p, &cancelled, "Invalid").await.only_200();

    let cases: [(_, _, &[&str]); _] = [
        (&exact, "Settled None", &["InvoiceReceivedPayment", "InvoiceSettled"]),
        (&over, "Settled PaidOver", &["InvoiceSettled overPaid"]),
        (&accepted, "Settled Marked", &["InvoiceReceivedPayment", "InvoiceSettled manuallyMarked"]),
        (&assigned, "Settled Marked", &["InvoiceSettled manuallyMarked"]),
        (&cancelled, "Invalid Marked", &["InvoiceInvalid manuallyMarked"]),
    ];
    for (payment, status, webhooks) in cases {
        p.sees(payment, status).await;
        p.has_heard(payment, webhooks).await;
    }
    assert_has(
        &p.webhooks()[0],
        json!({ "webhookId": p.webhook["id"], "storeId": "shop", "metadata": exact["metadata"] }),
    );
}

#[tokio::test]
async fn nothing_else_is_sent_to_a_plugin() {
    let p = Plugin::connected().await;
    let endpoint = format!("/v1/endpoints/{}", id(&p.webhook));
    p.w.request(Method::PATCH, &endpoint).json(&json!({ "events": ["*", "alert.*"] })).reply().await.ok();
    let [paid, cancelled] = [p.invoice("1").await, p.invoice("2").await];
    mark(&p, &cancelled, "Invalid").await.only_200();
    for payment in [&paid, &paid, &cancelled] {
        p.w.pay(payment, "80");
    }
    let address = p.w.post("/v1/addresses", json!({ "customer_id": "c" })).await.ok();
    p.w.chain.close(vec![payment_in(usdc(), &address, "5")]);
    until("the deposit", async || (p.w.transfers("credited").await.len() == 2).then_some(())).await;
    p.w.post("/v1/events", json!({ "type": "InvoiceExpired", "data": { "invoiceId": paid["id"] } })).await.ok();
    p.w.post(&format!("{endpoint}/ping"), Value::Null).await.refused(400, "invalid_profile");
    mark(&p, &paid, "Invalid").await.refused_plugin(409, "payment-closed");

    p.has_heard(&paid, &["InvoiceSettled"]).await;
    assert_eq!(p.webhooks().len(), 2);
}

#[tokio::test]
async fn late_money_pays_an_order_only_when_accepted_and_a_replay_does_not_undo_that() {
    let p = Plugin::connected().await;
    let payment = short_invoice(&p, "1").await;
    p.sees(&payment, "Expired None").await;
    p.w.pay(&payment, "80");
    p.sees(&payment, "Expired PaidPartial").await;
    p.has_heard(&payment, &["InvoiceExpired", LATE]).await;
    let lumens = &p.get(&format!("/invoices/{}/payment-methods", id(&payment))).await[0];
    assert_has(lumens, json!({ "paymentMethodPaid": "80.00", "due": "80.00" }));
    assert_eq!(lumens["payments"][0]["status"], "Processing");

    p.w.post(&format!("/v1/payments/{}/accept", id(&payment)), Value::Null).await.ok();
    const SETTLED: &str = "InvoiceSettled manuallyMarked";
    p.has_heard(&payment, &["InvoiceExpired", LATE, SETTLED]).await;
    for delivery in &list(&p.w.get("/v1/deliveries").await["deliveries"])[1..] {
        p.w.post(&format!("/v1/deliveries/{}/redeliver", id(delivery)), Value::Null).await.refused(409, "withheld");
    }
    p.w.post(&format!("/v1/endpoints/{}/replay", id(&p.webhook)), json!({ "since": "2020-01-01" })).await.ok();
    p.has_heard(&payment, &["InvoiceExpired", LATE, SETTLED, SETTLED]).await;
    p.post(&format!("/invoices/{}/refund", id(&payment)), json!({})).await.only_200();
    p.w.post(&format!("/v1/endpoints/{}/replay", id(&p.webhook)), json!({ "since": "2020-01-01" })).await.ok();
    p.has_heard(&payment, &["InvoiceExpired", LATE, SETTLED, SETTLED]).await;
    assert!(text(&p.w.delivery("dismissed").await["last_error"]).starts_with("withheld, because "));
}

#[tokio::test]
async fn an_expiry_that_follows_its_late_money_says_so() {
    let mut w = World::new().await;
    w.config["stellar"]["expiry_margin_secs"] = 4.into();
    let p = Plugin::in_world(w).await;
    let payment = p.invoice_with("1", json!({ "expirationMinutes": 0.02 })).await;
    tokio::time::sleep(Duration::from_millis(2100)).await;
    p.w.pay(&payment, "80");
    p.has_heard(&payment, &[LATE, "InvoiceExpired partiallyPaid"]).await;
}

#[tokio::test]
async fn once_an_order_is_paid_its_other_invoices_are_silent() {
    let p = Plugin::connected().await;
    let [paid, paid_again, cancelled] = [p.invoice("1").await, p.invoice("1").await, p.invoice("1").await];
    let elsewhere = p.invoice_with("1", json!({ "redirectURL": "https://another-shop.example.com/" })).await;
    p.w.chain.close(vec![payment(&elsewhere, "80"), payment(&paid, "80"), payment(&paid_again, "80")]);
    p.sees(&paid, "Settled None").await;

    let expired = short_invoice(&p, "1").await;
    mark(&p, &cancelled, "Invalid").await.only_200();
    p.sees(&expired, "Expired None").await;
    p.w.pay(&expired, "80");
    p.sees(&expired, "Expired PaidPartial").await;
    p.w.post(&format!("/v1/payments/{}/accept", id(&expired)), json!({ "force": true })).await.ok();

    p.has_heard(&paid, &["InvoiceSettled"]).await;
    p.has_heard(&elsewhere, &["InvoiceSettled"]).await;
    assert_eq!(p.webhooks().len(), 2);
    assert_has(&p.w.get("/v1/overview").await, json!({ "failed_deliveries": 2, "endpoint_troubles": [] }));

    let second_payment = p.w.delivery("failed").await;
    assert!(text(&second_payment["last_error"]).contains(id(&paid)), "{second_payment}");
    p.w.post(&format!("/v1/deliveries/{}/redeliver", id(&second_payment)), Value::Null).await.ok();
    p.has_heard(&paid_again, &["InvoiceSettled"]).await;
}

#[tokio::test]
async fn a_payment_made_by_hand_with_an_orders_number_does_not_keep_that_order_unpaid() {
    let p = Plugin::connected().await;
    let by_hand = p.w.intent(json!({ "reference_id": "1" })).await;
    let order = p.invoice("1").await;
    p.w.chain.close(vec![payment(&by_hand, "10"), payment(&order, "80")]);
    p.has_heard(&order, &["InvoiceSettled"]).await;
}

#[tokio::test]
async fn what_waited_through_an_outage_does_not_undo_an_order_paid_meanwhile() {
    let p = Plugin::connected().await;
    p.w.receiver.script(|_| answer(503));
    let [abandoned, late] = [short_invoice(&p, "1").await, short_invoice(&p, "2").await];
    p.sees(&late, "Expired None").await;
    let second_try = p.invoice("1").await;
    p.w.chain.close(vec![payment(&second_try, "80"), payment(&late, "80")]);
    p.sees(&late, "Expired PaidPartial").await;
    mark(&p, &late, "Settled").await.only_200();
    until("both to be set aside", async || {
        (list(&p.w.get("/v1/deliveries?status=dismissed").await["deliveries"]).len() == 3).then_some(())
    })
    .await;

    p.w.receiver.script(|_| answer(200));
    p.has_heard(&second_try, &["InvoiceSettled"]).await;
    p.has_heard(&late, &["InvoiceSettled manuallyMarked"]).await;
    p.has_heard(&abandoned, &[]).await;
}

#[tokio::test]
async fn an_order_is_not_paid_while_a_slow_shop_still_works_on_older_news() {
    let p = Plugin::connected().await;
    let [first, second] = [p.invoice("1").await, p.invoice("1").await];
    let slowness = Duration::from_secs(4);
    p.w.receiver.script(move |_| Answer { after: slowness, ..Answer::default() });
    mark(&p, &first, "Invalid").await.only_200();
    let older = p.w.receiver.nth(0).await.unwrap();
    p.w.receiver.script(|_| answer(200));
    p.w.pay(&second, "80");
    p.has_heard(&second, &["InvoiceSettled"]).await;
    assert!(p.w.receiver.nth(1).await.unwrap().at >= older.at + slowness);
}

#[tokio::test]
async fn an_endpoint_that_becomes_a_plugins_drops_what_a_plugin_is_not_told() {
    let p = Plugin::connected().await;
    let endpoint = format!("/v1/endpoints/{}", id(&p.webhook));
    let change = async |fields| p.w.request(Method::PATCH, &endpoint).json(&fields).reply().await.ok();
    change(json!({ "profile": "stellargate", "events": null })).await;
    p.w.post(&format!("{endpoint}/pause"), Value::Null).await.ok();
    let payment = p.invoice("1").await;
    p.w.pay(&payment, "80");
    p.w.pay(&payment, "80");
    until("the second transfer", async || (p.w.transfers("unmatched").await.len() == 1).then_some(())).await;
    p.w.post("/v1/events", json!({ "type": "order.shipped", "data": {} })).await.ok();

    change(json!({ "profile": "btcpay" })).await;
    p.w.post(&format!("{endpoint}/resume"), Value::Null).await.ok();
    p.has_heard(&payment, &["InvoiceSettled"]).await;
    assert_eq!(p.webhooks().len(), 1);
}

#[tokio::test]
async fn an_erasure_takes_the_buyer_out_of_the_invoice_and_its_webhooks() {
    let p = Plugin::in_world(World::on_sqlite().await).await;
    let payment = p.invoice("1").await;
    p.w.pay(&payment, "80");
    p.has_heard(&payment, &["InvoiceSettled"]).await;
    p.w.post(&format!("/v1/payments/{}/redact", id(&payment)), Value::Null).await.ok();

    assert_eq!(p.get(&format!("/invoices/{}", id(&payment))).await["metadata"], json!({ "orderId": "1" }));
    let delivery = p.w.get(&format!("/v1/deliveries/{}", id(&p.w.delivery("delivered").await))).await;
    assert!(
        delivery.to_string().contains("InvoiceSettled") && !delivery.to_string().contains("The Buyer"),
        "{delivery}"
    );
}
