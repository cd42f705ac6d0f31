//! Changing an endpoint sends it all that it has missed, as it now is.

use std::time::Duration;

use lumenhook::{
    domain::Asset,
    sandbox::{Answer, Receiver},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

const AN_HOUR_MS: u64 = 3_600_000;

/// A shop with one endpoint, which refuses every webhook.
struct Outage {
    w: World,
    endpoint: String,
    broken: Receiver,
}

impl Outage {
    async fn with(retry_delays_ms: &[u64], mut fields: Value, status: u16) -> Self {
        let mut w = World::new().await;
        w.config["webhooks"]["retry_delays_ms"] = json!(retry_delays_ms);
        w.config["merchants"][0]["webhook_url"] = "".into();
        w.start().await;
        let broken = Receiver::start().await.unwrap();
        broken.script(move |_| answer(status));
        fields["url"] = broken.url.clone().into();
        fields["secret"] = SECRET.into();
        let endpoint = format!("/v1/endpoints/{}", id(&w.post("/v1/endpoints", fields).await.ok()));
        Self { w, endpoint, broken }
    }

    /// Also gives the path that sends the newer one by hand.
    async fn with_two_failed_states() -> (Self, String) {
        let outage = Self::with(&[], json!({}), 500).await;
        let intent = outage.w.intent(json!({})).await;
        for (amount, failed) in [("4", 1), ("6", 2)] {
            outage.w.pay(&intent, amount);
            outage.deliveries_are("failed", failed).await;
        }
        let failed = outage.w.get("/v1/deliveries?status=failed").await;
        let newer = list(&failed["deliveries"]).iter().find(|delivery| delivery["event"] == "payment.completed");
        let by_hand = format!("/v1/deliveries/{}/redeliver", id(newer.unwrap()));
        (outage, by_hand)
    }

    async fn change(&self, fields: Value) -> Value {
        self.w.request(Method::PATCH, &self.endpoint).json(&fields).reply().await.ok()
    }

    async fn deliveries_are(&self, status: &str, count: usize) {
        let path = format!("/v1/deliveries?status={status}");
        until(&path, async || (list(&self.w.get(&path).await["deliveries"]).len() == count).then_some(())).await;
    }
}

#[tokio::test]
async fn a_corrected_url_gets_failed_deposits_before_later_ones() {
    for is_paused in [false, true] {
        let outage = Outage::with(&[AN_HOUR_MS], json!({ "profile": "envelope" }), 404).await;
        let w = &outage.w;
        let address = w.post("/v1/addresses", json!({})).await.ok();
        let deposit = |amount| w.chain.close(vec![payment_in(Asset::Native, &address, amount)]);
        deposit("1");
        outage.deliveries_are("failed", 1).await;
        assert_eq!(w.get("/v1/overview").await["endpoint_troubles"][0]["kind"], "failed");

        outage.broken.script(|_| answer(500));
        if is_paused {
            w.post(&format!("{}/pause", outage.endpoint), Value::Null).await.ok();
        }
        deposit("2");
        deposit("3");
        outage.deliveries_are("pending", 2).await;
        outage.change(json!({ "url": w.receiver.url, "profile": "stellargate" })).await;
        if is_paused {
            assert!(accepted(&w.receiver).is_empty());
            w.post(&format!("{}/resume", outage.endpoint), Value::Null).await.ok();
        }

        let told = w.webhooks("deposit.received", 3).await;
        assert_eq!(told.iter().map(|body| text(&body["amount"])).collect::<Vec<_>>(), ["1.00", "2.00", "3.00"]);
        outage.deliveries_are("delivered", 3).await;
        assert_eq!(w.get("/v1/overview").await["endpoint_troubles"], json!([]));
    }
}

#[tokio::test]
async fn a_corrected_url_gets_a_failed_state_before_the_newer_one_that_waits() {
    for is_paused in [false, true] {
        let outage = Outage::with(&[AN_HOUR_MS], json!({ "profile": "envelope" }), 404).await;
        let w = &outage.w;
        let intent = w.intent(json!({})).await;
        w.pay(&intent, "4");
        outage.deliveries_are("failed", 1).await;

        outage.broken.script(|_| answer(500));
        if is_paused {
            w.post(&format!("{}/pause", outage.endpoint), Value::Null).await.ok();
        }
        w.pay(&intent, "6");
        let waits = async || (is_paused || w.delivery("pending").await["attempts"] == 1).then_some(());
        outage.deliveries_are("pending", 1).await;
        until("the newer one's first attempt", waits).await;
        outage.change(json!({ "url": w.receiver.url, "profile": "stellargate" })).await;
        if is_paused {
            w.post(&format!("{}/resume", outage.endpoint), Value::Null).await.ok();
        }

        outage.deliveries_are("delivered", 2).await;
        let told: Vec<_> = accepted(&w.receiver).iter().map(|request| request.json()["event"].take()).collect();
        assert_eq!(told, ["payment.underpaid", "payment.completed"]);
    }
}

#[tokio::test]
async fn a_repair_sends_no_failed_state_after_a_newer_one_that_is_in_flight() {
    for is_paused in [false, true] {
        let outage = Outage::with(&[], json!({}), 500).await;
        let w = &outage.w;
        let intent = w.intent(json!({})).await;
        w.pay(&intent, "4");
        outage.deliveries_are("failed", 1).await;

        let (started, mut has_started) = tokio::sync::watch::channel(0);
        outage.broken.script(move |_| {
            started.send_modify(|count| *count += 1);
            Answer { after: Duration::from_secs(2), ..answer(200) }
        });
        w.pay(&intent, "6");
        has_started.changed().await.unwrap();
        if is_paused {
            w.post(&format!("{}/pause", outage.endpoint), Value::Null).await.ok();
        }
        outage.change(json!({ "header_changes": { "X-Team": "b" } })).await;
        w.post(&format!("{}/resume", outage.endpoint), Value::Null).await.ok();

        outage.deliveries_are("pending", 0).await;
        assert_eq!(*has_started.borrow(), 1, "paused: {is_paused}");
        assert_eq!(w.delivery("failed").await["event"], "payment.underpaid");
    }
}

#[tokio::test]
async fn no_failed_state_is_queued_while_a_newer_one_is_being_sent_by_hand() {
    for is_repair in [true, false] {
        let (outage, by_hand) = Outage::with_two_failed_states().await;
        let w = &outage.w;
        let (arrived, mut events) = tokio::sync::watch::channel(Vec::new());
        outage.broken.script(move |request| {
            arrived.send_modify(|events| events.push(request.json()["event"].take()));
            Answer { after: Duration::from_secs(2), ..answer(200) }
        });

        let send_all_again = async {
            events.changed().await.unwrap();
            if is_repair {
                outage.change(json!({ "header_changes": { "X-Team": "b" } })).await;
            } else {
                w.post("/v1/deliveries/redeliver", json!({})).await.ok();
            }
        };
        let (answered, ()) = tokio::join!(w.post(&by_hand, Value::Null), send_all_again);
        assert_eq!(answered.status, 200);

        outage.deliveries_are("pending", 0).await;
        assert!(events.borrow().iter().all(|event| event == "payment.completed"), "repair: {is_repair}");
        assert_eq!(w.delivery("failed").await["event"], "payment.underpaid");
    }
}

#[tokio::test]
async fn an_attempt_by_hand_that_has_failed_keeps_nothing_from_a_repair() {
    let (outage, by_hand) = Outage::with_two_failed_states().await;
    let w = &outage.w;
    w.post(&by_hand, Value::Null).await.refused(502, "webhook_delivery_failed");
    outage.change(json!({ "url": w.receiver.url })).await;

    outage.deliveries_are("delivered", 2).await;
    let told: Vec<_> = accepted(&w.receiver).iter().map(|request| request.json()["event"].take()).collect();
    assert_eq!(told, ["payment.underpaid", "payment.completed"]);
}

#[tokio::test]
async fn a_waiting_webhook_gets_the_new_profile_and_an_added_header_beside_the_stored_one() {
    let headers = json!({ "headers": { "Authorization": "Bearer 1", "X-Old": "a" } });
    let outage = Outage::with(&[AN_HOUR_MS], headers, 401).await;
    outage.w.post(&format!("{}/ping", outage.endpoint), Value::Null).await.ok();
    outage.broken.nth(0).await.unwrap();

    let changes = json!({ "profile": "standard", "header_changes": { "X-Team": "b", "x-old": null } });
    assert_eq!(outage.change(changes).await["header_names"], json!(["authorization", "x-team"]));
    let again = outage.broken.nth(1).await.unwrap();
    standardwebhooks::Webhook::new(SECRET).unwrap().verify(again.body.as_bytes(), &again.headers).unwrap();
    assert_eq!(again.json()["type"], "test.ping");
    assert_eq!(["authorization", "x-team", "x-old"].map(|name| again.header(name)), ["Bearer 1", "b", ""]);
}

#[tokio::test]
async fn an_attempt_that_is_in_flight_during_the_change_does_not_use_up_the_webhook() {
    let outage = Outage::with(&[], json!({}), 500).await;
    let (started, mut has_started) = tokio::sync::watch::channel(());
    outage.broken.script(move |_| {
        started.send_replace(());
        Answer { after: Duration::from_secs(2), ..answer(500) }
    });
    outage.w.post(&format!("{}/ping", outage.endpoint), Value::Null).await.ok();
    has_started.changed().await.unwrap();
    outage.change(json!({ "url": outage.w.receiver.url })).await;
    outage.deliveries_are("delivered", 1).await;
}

#[tokio::test]
async fn what_a_replay_gets_through_is_no_longer_failed_and_does_not_go_again() {
    let outage = Outage::with(&[], json!({}), 500).await;
    let w = &outage.w;
    w.pay(&w.intent(json!({})).await, "10");
    outage.deliveries_are("failed", 1).await;
    outage.broken.script(|_| answer(200));
    w.post(&format!("{}/replay", outage.endpoint), json!({ "since": "2020-01-01" })).await.ok();
    outage.deliveries_are("delivered", 1).await;

    assert_eq!(w.get("/v1/overview").await["failed_deliveries"], 0);
    assert_eq!(w.post("/v1/deliveries/redeliver", Value::Null).await.ok()["queued"], 0);
}

#[tokio::test]
async fn a_replay_to_a_new_endpoint_ends_the_failures_of_a_deleted_one() {
    let outage = Outage::with(&[], json!({}), 500).await;
    let w = &outage.w;
    w.pay(&w.intent(json!({})).await, "10");
    outage.deliveries_are("failed", 1).await;
    let replay_to_new_endpoint = async || {
        let new = w.post("/v1/endpoints", json!({ "url": w.receiver.url, "secret": SECRET })).await.ok();
        w.post(&format!("/v1/endpoints/{}/replay", id(&new)), json!({ "since": "2020-01-01" })).await.ok();
        w.get("/v1/overview").await["failed_deliveries"].clone()
    };
    assert_eq!(replay_to_new_endpoint().await, 1, "the endpoint that missed it still exists");
    w.request(Method::DELETE, &outage.endpoint).reply().await.ok();
    assert_eq!(replay_to_new_endpoint().await, 0);
}

#[tokio::test]
async fn dismissing_keeps_to_a_search_and_can_be_counted_first() {
    let outage = Outage::with(&[], json!({}), 500).await;
    let w = &outage.w;
    for order in ["order-1", "order-2"] {
        w.pay(&w.intent(json!({ "reference_id": order })).await, "10");
    }
    outage.deliveries_are("failed", 2).await;
    assert_eq!(w.post("/v1/deliveries/dismiss?dry_run=true", Value::Null).await.ok()["dismissed"], 2);
    assert_eq!(w.post("/v1/deliveries/dismiss", json!({ "q": "ORDER-1" })).await.ok()["dismissed"], 1);
    assert_eq!(w.delivery("failed").await["reference_id"], "order-2");
}

#[tokio::test]
async fn a_url_that_is_corrected_in_the_settings_gets_what_had_failed() {
    let mut w = World::new().await;
    w.config["webhooks"]["retry_delays_ms"] = json!([]);
    w.receiver.script(|request| answer(if request.path == "/right" { 200 } else { 404 }));
    w.start().await;
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "10");
    w.delivery("failed").await;

    w.config["merchants"][0]["webhook_url"] = format!("{}/right", w.receiver.url).into();
    w.start().await;
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn a_repair_leaves_out_the_events_that_the_endpoint_no_longer_takes() {
    let outage = Outage::with(&[], json!({}), 500).await;
    let w = &outage.w;
    let address = w.post("/v1/addresses", json!({})).await.ok();
    w.chain.close(vec![payment_in(Asset::Native, &address, "1"), payment(&w.intent(json!({})).await, "10")]);
    outage.deliveries_are("failed", 2).await;
    outage.change(json!({ "url": w.receiver.url, "events": ["payment.*"] })).await;
    outage.deliveries_are("delivered", 1).await;
    assert_eq!(w.delivery("failed").await["event"], "deposit.received");
}

#[tokio::test]
async fn a_corrected_secret_sends_again_what_an_intents_own_url_refused() {
    let mut w = World::new().await;
    w.config["webhooks"]["retry_delays_ms"] = json!([]);
    w.config["merchants"][0]["webhook_secret"] = "a-secret-that-the-receiver-does-not-have".into();
    w.receiver.script(|_| answer(401));
    w.start().await;
    let intent = w.intent(json!({ "webhook_url": format!("{}/own", w.receiver.url) })).await;
    w.pay(&intent, "10");
    w.delivery("failed").await;

    w.receiver.script(|_| answer(200));
    w.config["merchants"][0]["webhook_secret"] = SECRET.into();
    w.start().await;
    w.story(&intent, &["completed 10.00"]).await;
}
