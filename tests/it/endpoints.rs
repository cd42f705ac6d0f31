//! Managing endpoints, recovering from an outage, and the event feed.

use lumenhook::{domain::Secret, sandbox::Receiver};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

async fn register(w: &World, mut fields: Value) -> (String, Receiver) {
    let receiver = Receiver::start().await.unwrap();
    fields["url"] = receiver.url.clone().into();
    (format!("/v1/endpoints/{}", id(&w.post("/v1/endpoints", fields).await.ok())), receiver)
}

#[tokio::test]
async fn an_endpoint_gets_only_what_it_asks_for_and_never_shows_its_secret() {
    let w = World::started().await;
    let (path, receiver) = register(&w, json!({ "events": [" Payment.Completed", "order.*"], "secret": SECRET })).await;
    let intent = w.intent(json!({})).await;
    w.chain.close(vec![payment(&intent, "4"), payment(&intent, "6")]);
    assert_eq!(receiver.nth(0).await.unwrap().json()["event"], "payment.completed");
    w.post("/v1/events", json!({ "type": "order.shipped", "data": { "event": 1 } })).await.ok();
    assert_has(&receiver.nth(1).await.unwrap().json(), json!({ "event": "order.shipped", "data": { "event": 1 } }));

    let listed = w.get("/v1/endpoints").await;
    assert_eq!((list(&listed["endpoints"]).len(), listed.to_string().contains(SECRET)), (2, false));
    assert_eq!(
        w.request(Method::PATCH, &path).json(&json!({ "events": null })).reply().await.ok()["events"],
        json!(null)
    );
    w.request(Method::PATCH, "/v1/endpoints/default")
        .json(&json!({ "profile": "standard" }))
        .reply()
        .await
        .refused(409, "read_only");
}

#[tokio::test]
async fn bad_endpoints_and_events_are_named() {
    let w = World::started().await;
    for (fields, code, word) in [
        (json!({ "profile": "stripe" }), "invalid_profile", "stripe"),
        (json!({ "events": ["payment.compelted"] }), "invalid_event_type", "payment.compelted"),
        (json!({ "profile": "standard", "secret": "not-a-whsec-secret" }), "invalid_secret", "whsec_"),
        (json!({ "profile": "envelope", "algorithm": "md5" }), "invalid_algorithm", "md5"),
        (json!({ "algorithm": "none" }), "invalid_algorithm", "stellargate"),
    ] {
        let mut fields = fields;
        fields["url"] = w.receiver.url.clone().into();
        assert!(w.post("/v1/endpoints", fields).await.refused(400, code).contains(word));
    }
    let deep = (0..40).fold(json!({}), |inner, _| json!({ "a": inner }));
    for (name, data, code) in [
        ("deposit.received", json!({}), "reserved_event_type"),
        ("Session.Expired", json!({}), "reserved_event_type"),
        ("a\r\nb", json!({}), "invalid_event_type"),
        ("a.b", deep, "nested_too_deeply"),
        ("a.b", json!({ "a": "x".repeat(40_000) }), "invalid_event_data"),
        ("a.b", json!({ "a": "x".repeat(2_000_000) }), "invalid_event_data"),
    ] {
        w.post("/v1/events", json!({ "type": name, "data": data })).await.refused(400, code);
    }
}

#[tokio::test]
async fn a_ping_needs_the_secret_and_a_single_signature_switches_after_the_overlap() {
    let w = World::started().await;
    let (path, receiver) = register(&w, json!({})).await;
    w.post(&format!("{path}/ping"), json!(null)).await.refused(409, "webhook_secret_unseen");
    let old = Secret::new(text(&w.get(&format!("{path}/secret")).await["secret"]));
    for (number, overlap) in [json!({ "overlap_secs": 3600 }), json!(null)].into_iter().enumerate() {
        let new = Secret::new(text(&w.post(&format!("{path}/rotate-secret"), overlap).await.ok()["secret"]));
        w.post(&format!("{path}/ping"), json!(null)).await.ok();
        assert!(receiver.nth(number).await.unwrap().is_signed_with([&old, &new][number]));
    }
    assert!(accepted(&w.receiver).is_empty());
    let actions = w.get("/v1/actions").await;
    assert!(
        list(&actions["actions"])
            .iter()
            .any(|action| action["action"] == "endpoint.read_secret" && action["key_id"].is_string())
    );
}

#[tokio::test]
async fn pausing_holds_and_deleting_fails_visibly() {
    let w = World::started().await;
    let (path, doomed) = register(&w, json!({})).await;
    for path in ["/v1/endpoints/default", &path] {
        w.post(&format!("{path}/pause"), json!(null)).await.ok();
    }
    let intent = w.intent(json!({})).await;
    w.chain.close(vec![payment(&intent, "4"), payment(&intent, "6")]);
    w.caught_up().await;
    assert!(accepted(&w.receiver).is_empty() && accepted(&doomed).is_empty());
    w.post("/v1/endpoints/default/resume", json!(null)).await.ok();
    w.story(&intent, &["underpaid 4.00", "completed 10.00"]).await;
    w.request(Method::DELETE, &path).reply().await.ok();
    assert_eq!(w.delivery("failed").await["last_error"], "the endpoint was deleted");
}

#[tokio::test]
async fn one_call_recovers_from_an_outage_without_sending_an_older_state_after_a_newer() {
    let mut w = World::new().await;
    w.config["webhooks"]["retry_delays_ms"] = json!([]);
    w.config["merchants"][0]["webhook_url"] = "".into();
    w.start().await;
    let (_, receiver) = register(&w, json!({ "secret": SECRET })).await;
    let lost = w.intent(json!({})).await;
    let overtaken = w.intent(json!({})).await;
    let lucky = id(&overtaken).to_owned();
    receiver.script(move |request| {
        answer(if request.body.contains(&lucky) && request.body.contains("payment.completed") { 200 } else { 500 })
    });
    w.chain.close(
        [&lost, &overtaken].into_iter().flat_map(|intent| [payment(intent, "4"), payment(intent, "6")]).collect(),
    );
    until("three failures", async || {
        (list(&w.get("/v1/deliveries?status=failed").await["deliveries"]).len() == 3).then_some(())
    })
    .await;

    receiver.script(|_| answer(200));
    assert_eq!(
        w.post("/v1/deliveries/redeliver", json!({ "until": "2020-01-01" })).await.ok(),
        json!({ "queued": 0, "skipped": 0, "without_endpoint": 0, "retried": 0 })
    );
    assert_eq!(
        w.post("/v1/deliveries/redeliver", json!({ "since": "2020-01-01" })).await.ok(),
        json!({ "queued": 2, "skipped": 1, "without_endpoint": 0, "retried": 0 })
    );
    let told = until("both", async || Some(accepted(&receiver)).filter(|told| told.len() == 3)).await;
    let again: Vec<_> =
        told[1..].iter().map(|hook| (hook.json()["event"].take(), hook.body.contains(id(&lost)))).collect();
    assert_eq!(again, [(json!("payment.underpaid"), true), (json!("payment.completed"), true)]);
}

#[tokio::test]
async fn a_follower_of_the_feed_misses_nothing_while_others_write() {
    let w = World::started().await;
    let writers = (0..60)
        .map(async |number| w.post("/v1/events", json!({ "type": "a.b", "data": { "number": number } })).await.ok());
    let mut numbers = Vec::new();
    let mut cursor = String::new();
    let follower = until("sixty events", async || {
        for event in list(&w.get(&format!("/v1/events?limit=7&cursor={cursor}")).await["events"]) {
            numbers.push(event["data"]["number"].as_u64().unwrap());
            cursor = text(&event["cursor"]).into();
        }
        (numbers.len() >= 60).then_some(())
    });
    tokio::join!(futures_util::future::join_all(writers), follower);
    numbers.sort_unstable();
    assert_eq!(numbers, (0..60).collect::<Vec<_>>());
}
