//! The delivery queue.

use std::time::Duration;

use lumenhook::{
    domain::Secret,
    sandbox::{Answer, Op, Receiver, Tx},
};
use reqwest::Method;
use serde_json::json;

use crate::support::*;

fn hang() -> Answer {
    Answer { after: Duration::from_secs(600), ..answer(500) }
}

fn attempts(receiver: &Receiver) -> Vec<String> {
    receiver
        .received
        .borrow()
        .iter()
        .map(|request| format!("{} {}", request.header("x-stellargate-event"), request.status))
        .collect()
}

#[tokio::test]
async fn only_2xx_succeeds_and_every_attempt_is_recorded() {
    let w = World::started().await;
    let elsewhere = Receiver::start().await.unwrap();
    let mut statuses = [500, 404, 307, 204].into_iter();
    let location = elsewhere.url.parse().unwrap();
    let headers: reqwest::header::HeaderMap = [(reqwest::header::LOCATION, location)].into_iter().collect();
    w.receiver.script(move |_| Answer { headers: headers.clone(), ..answer(statuses.next().unwrap()) });
    w.pay(&w.intent(json!({})).await, "10");

    let delivery = w.get(&format!("/v1/deliveries/{}", id(&w.delivery("delivered").await))).await;
    assert_has(
        &delivery,
        json!({ "attempts": 4, "last_status_code": 204, "last_error": null, "event": "payment.completed" }),
    );
    let redirected = format!("HTTP 307: redirects to {}/, and no redirect is followed", elsewhere.url);
    assert_eq!(
        list(&delivery["history"]).iter().map(|attempt| attempt["error"].clone()).collect::<Vec<_>>(),
        [json!("HTTP 500: no"), json!("HTTP 404: no"), json!(redirected), json!(null)]
    );
    assert!(
        w.receiver
            .received
            .borrow()
            .iter()
            .all(|request| request.body == delivery["body"] && request.is_signed_with(&Secret::new(SECRET)))
    );
    assert!(attempts(&elsewhere).is_empty());
}

#[tokio::test]
async fn a_final_failure_is_logged_without_secrets_and_can_be_redelivered() {
    let mut w = World::new().await;
    w.config["webhooks"]["retry_delays_ms"] = json!([10, 10]);
    w.env.push(("LUMENHOOK_LOG_LEVEL", "trace".into()));
    w.receiver.script(|_| answer(500));
    w.start().await;
    let intent = w.intent(json!({ "webhook_url": format!("{}/own?token=hush-hush", w.receiver.url) })).await;
    w.pay(&intent, "10");
    let failed = w.delivery("failed").await;
    let path = format!("/payments/{}/webhooks/{}/redeliver", id(&intent), id(&failed));
    assert_eq!(w.post(&path, json!(null)).await.refused(502, "webhook_delivery_failed"), "webhook delivery failed");
    w.receiver.script(|_| answer(200));
    assert_eq!(w.post(&path, json!(null)).await.text, "");
    assert_has(
        &w.get(&format!("/payments/{}/webhooks", id(&intent))).await["deliveries"][0],
        json!({ "status": "delivered", "attempts": 5 }),
    );

    let log = w.stop().await;
    let line = log.lines().find(|line| line.contains("[webhook] delivery failed")).unwrap();
    assert!(
        line.contains(text(&failed["idempotency_key"])) && line.contains("/own") && line.contains("HTTP 500"),
        "{line}"
    );
    assert!([KEY, SECRET, ADMIN, "hush-hush"].iter().all(|secret| !log.contains(secret)));
}

#[tokio::test]
async fn a_later_event_gives_a_waiting_one_an_extra_attempt_and_follows_it() {
    let mut w = World::new().await;
    w.config["webhooks"]["retry_delays_ms"] = json!([3_600_000]);
    let mut statuses = [500, 500].into_iter();
    w.receiver.script(move |_| answer(statuses.next().unwrap_or(200)));
    w.start().await;
    let intent = w.intent(json!({})).await;
    for attempts in 1..=2 {
        w.pay(&intent, "3");
        until("the attempt", async || (w.delivery("pending").await["attempts"] == attempts).then_some(())).await;
    }
    w.pay(&intent, "4");
    w.story(&intent, &["underpaid 3.00", "underpaid 6.00", "completed 10.00"]).await;
    assert_eq!(attempts(&w.receiver).len(), 5);
}

#[tokio::test]
async fn a_hanging_endpoint_holds_a_bounded_number_of_requests_and_nobody_else() {
    let mut w = World::new().await;
    let stuck = Receiver::start().await.unwrap();
    w.config["webhooks"]["timeout_secs"] = 300.into();
    stuck.script(|_| hang());
    w.start().await;
    w.post("/v1/endpoints", json!({ "url": stuck.url })).await.ok();
    w.chain.close(vec![Tx::new(Op::Payment(lumens("1")), None); 300]);
    until("the other endpoint's copies", async || (accepted(&w.receiver).len() == 300).then_some(())).await;
    stuck.nth(0).await;
    assert!(attempts(&stuck).len() <= 64);
}

#[tokio::test]
async fn an_attempt_that_a_crash_cut_off_is_made_again_and_a_clean_stop_waits_for_it() {
    let mut w = World::new().await;
    w.config["webhooks"]["timeout_secs"] = 5.into();
    w.receiver.script(|_| hang());
    w.start().await;
    w.pay(&w.intent(json!({})).await, "10");
    w.receiver.nth(0).await;
    w.receiver.script(|_| Answer { after: Duration::from_millis(500), ..answer(200) });
    w.launch().await;
    w.webhook("payment.completed").await;
    w.stop().await;
    w.start().await;
    w.delivery("delivered").await;
    assert_eq!(accepted(&w.receiver).len(), 1);
}

#[tokio::test]
async fn an_endpoint_that_is_down_is_probed_and_then_drained() {
    let w = World::started().await;
    w.receiver.script(|_| answer(503));
    w.chain.close(vec![Tx::new(Op::Payment(lumens("1")), None); 100]);
    // Unchecked, the hundred would each be retried ten times a second. Twenty failures show that the endpoint is
    // down, and a busy machine may get to few more than that.
    until("the attempts to slow down", async || {
        let before = attempts(&w.receiver).len();
        tokio::time::sleep(Duration::from_secs(1)).await;
        (before > 20 && attempts(&w.receiver).len() - before < 20).then_some(())
    })
    .await;
    w.receiver.script(|_| answer(200));
    until("all of them", async || (accepted(&w.receiver).len() == 100).then_some(())).await;
}

#[tokio::test]
async fn an_intents_own_url_stands_in_for_the_default_one_only() {
    let w = World::started().await;
    w.post("/v1/endpoints", json!({ "url": format!("{}/copy", w.receiver.url), "secret": SECRET })).await.ok();
    let intent = w.intent(json!({ "webhook_url": format!("{}/own", w.receiver.url) })).await;
    w.chain.close(vec![payment(&intent, "10"), payment(&intent, "1")]);
    w.receiver.nth(3).await;
    let mut paths: Vec<_> = accepted(&w.receiver).into_iter().map(|request| request.path).collect();
    paths.sort();
    assert_eq!(paths, ["/copy", "/copy", "/own", "/own"]);

    let silent =
        w.anonymous(Method::POST, "/v1/events").bearer_auth(OTHER_KEY).json(&json!({ "type": "a.b", "data": {} }));
    silent.reply().await.ok();
    assert_eq!(
        w.anonymous(Method::GET, "/v1/deliveries").bearer_auth(OTHER_KEY).reply().await.ok()["deliveries"],
        json!([])
    );
}

#[tokio::test]
async fn the_guard_refuses_a_url_when_it_is_saved_and_again_at_each_attempt() {
    let mut w = World::started().await;
    let port = w.receiver.url.rsplit(':').next().unwrap().to_owned();
    let intent = w.intent(json!({ "webhook_url": w.receiver.url })).await;
    w.config["webhooks"] = json!({ "retry_delays_ms": [] });
    w.config["merchants"][0]["webhook_url"] = "".into();
    w.start().await;
    for host in ["127.0.0.1", "LOCALHOST.", "2130706433", "0x7f.1", "[::1]", "[::ffff:127.0.0.1]"] {
        w.post("/payments", json!({ "amount": "1", "webhook_url": format!("http://{host}:{port}/") }))
            .await
            .refused(400, "invalid_webhook_url");
    }
    w.pay(&intent, "10");
    let failed = w.delivery("failed").await;
    assert!(text(&failed["last_error"]).contains("not a public address") && failed["last_status_code"].is_null());
    assert!(attempts(&w.receiver).is_empty());
}
