//! Webhooks that did not arrive: seeing why, and getting them through.

use lumenhook::{
    domain::ProfileName,
    domain::Secret,
    sandbox::{Answer, Op, Tx},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

/// With no endpoint yet, and these waits between attempts.
async fn world(retry_delays_ms: &[u64]) -> World {
    let mut w = World::new().await;
    w.config["merchants"][0].as_object_mut().unwrap().remove("webhook_url");
    w.config["webhooks"]["retry_delays_ms"] = json!(retry_delays_ms);
    w.start().await;
    w
}

/// Gives its path in the API.
async fn add_endpoint(w: &World, path: &str, mut fields: Value) -> String {
    fields["url"] = format!("{}/{path}", w.receiver.url).into();
    fields["secret"] = SECRET.into();
    format!("/v1/endpoints/{}", id(&w.post("/v1/endpoints", fields).await.ok()))
}

async fn bodies_at(w: &World, path: &str, count: usize) -> Vec<String> {
    until(path, async || {
        let requests = accepted(&w.receiver).into_iter().filter(|request| request.path.ends_with(path));
        let bodies: Vec<_> = requests.map(|request| request.body).collect();
        (bodies.len() >= count).then_some(bodies)
    })
    .await
}

async fn trouble(w: &World, kind: &str) -> Value {
    until(kind, async || {
        list(&w.get("/v1/overview").await["endpoint_troubles"]).iter().find(|trouble| trouble["kind"] == kind).cloned()
    })
    .await
}

#[tokio::test]
async fn a_replay_sends_the_very_bodies_of_the_first_time_in_every_profile() {
    let w = world(&[100; 50]).await;
    // A shop's plugin is told less; see `paid_orders`.
    let over_http =
        || ProfileName::ALL.iter().filter(|profile| !matches!(profile, ProfileName::Email | ProfileName::BtcPay));
    for profile in over_http() {
        add_endpoint(&w, &format!("{profile}-first"), json!({ "profile": profile, "events": ["*"] })).await;
    }
    let priced = w.intent(json!({ "asset": "USDC" })).await;
    let address = w.post("/v1/addresses", json!({ "customer_id": "ada" })).await.ok();
    let deposit = payment_in(usdc(), &address, "2");
    w.chain.close(vec![payment(&priced, "4"), payment(&priced, "6"), deposit, Tx::new(Op::Payment(lumens("1")), None)]);
    w.post("/v1/events", json!({ "type": "deposit.noted", "data": { "mine": true } })).await.ok();

    for profile in over_http() {
        let mut first = bodies_at(&w, &format!("{profile}-first"), 5).await;
        let late = add_endpoint(&w, &format!("{profile}-late"), json!({ "profile": profile, "events": ["*"] })).await;
        assert_eq!(w.post(&format!("{late}/replay"), json!({ "since": "2999-01-01" })).await.ok()["queued"], 0);
        assert_eq!(w.post(&format!("{late}/replay"), json!({ "since": "2020-01-01" })).await.ok()["queued"], 5);

        let mut again = bodies_at(&w, &format!("{profile}-late"), 5).await;
        let place = |word: &str| again.iter().position(|body| body.contains(word));
        let completion = place("payment.completed").or(place("invoice_paid")).or(place("is complete"));
        assert!(place("underpaid").or(place("still lacks")) < completion, "{again:?}");
        first.sort();
        again.sort();
        assert_eq!(again, first);
    }

    let count = async |query: &str| list(&w.get(&format!("/v1/events?{query}")).await["events"]).len();
    assert_eq!(count("type=Payment.*&since=2020-01-01").await, 2);
    assert_eq!(count("type=deposit.received").await, 1);
    assert_eq!(count("since=2999-01-01").await, 0);
}

#[tokio::test]
async fn headers_go_to_the_endpoint_and_nowhere_else() {
    let mut w = world(&[]).await;
    let path = add_endpoint(&w, "hook", json!({ "headers": { "Authorization": "Bearer open-sesame" } })).await;
    let change = async |headers| w.request(Method::PATCH, &path).json(&json!({ "headers": headers })).reply().await;
    assert!(!change(json!("Bearer open-sesame")).await.refused(400, "invalid_headers").contains("sesame"));
    change(json!({ "Host": "elsewhere" })).await.refused(400, "invalid_headers");

    w.post(&format!("{path}/ping"), Value::Null).await.ok();
    assert_eq!(w.receiver.nth(0).await.unwrap().header("authorization"), "Bearer open-sesame");
    let endpoint = w.get(&path).await;
    assert_eq!(endpoint["header_names"], json!(["authorization"]));
    assert!(!endpoint.to_string().contains("sesame") && !w.stop().await.contains("sesame"));
}

#[tokio::test]
async fn a_corrected_url_gets_what_waited_at_once_and_ends_a_410() {
    let w = world(&[3_600_000]).await;
    w.receiver.script(|request| match request.path.as_str() {
        "/failing" => answer(500),
        "/gone" => answer(410),
        _ => answer(200),
    });
    let failing = add_endpoint(&w, "failing", json!({})).await;
    let gone = add_endpoint(&w, "gone", json!({ "profile": "standard" })).await;
    w.pay(&w.intent(json!({ "reference_id": "order-1" })).await, "10");
    assert_eq!(trouble(&w, "failing").await["last_error"], "HTTP 500: no");
    trouble(&w, "gone").await;
    let metrics = w.anonymous(Method::GET, "/metrics").reply().await.text;
    assert!(metrics.contains("endpoints_gone 1") && metrics.contains("deliveries_retrying 2"), "{metrics}");
    assert_has(&w.post("/v1/deliveries/redeliver", Value::Null).await.ok(), json!({ "queued": 0, "retried": 1 }));
    w.receiver.nth(2).await;
    until("the extra attempt's record", async || {
        let pending = w.get("/v1/deliveries?status=pending").await;
        list(&pending["deliveries"]).iter().any(|delivery| delivery["attempts"] == 2).then_some(())
    })
    .await;

    for path in [failing, gone] {
        let fixed = json!({ "url": format!("{}/fixed", w.receiver.url) });
        assert_eq!(w.request(Method::PATCH, &path).json(&fixed).reply().await.ok()["paused"], false);
    }
    bodies_at(&w, "fixed", 2).await;
    let delivered = w.delivery("delivered").await;
    assert_eq!(delivered["reference_id"], "order-1");
    assert!(!text(&delivered["history"][0]["url"]).ends_with("/fixed") && text(&delivered["url"]).ends_with("/fixed"));
    until("all clear", async || (w.get("/v1/overview").await["endpoint_troubles"] == json!([])).then_some(())).await;
}

#[tokio::test]
async fn a_redelivery_by_hand_heeds_a_pause_and_failures_can_be_set_aside() {
    let w = world(&[]).await;
    w.receiver.script(|request| answer(if request.body.contains("underpaid") { 500 } else { 200 }));
    let path = add_endpoint(&w, "hook", json!({})).await;
    let intent = w.intent(json!({})).await;
    w.chain.close(vec![payment(&intent, "4"), payment(&intent, "6")]);
    w.delivery("delivered").await;
    let failed = w.delivery("failed").await;
    assert_eq!(failed["outdated"], true);

    let redeliver = format!("/v1/deliveries/{}/redeliver", id(&failed));
    w.post(&redeliver, json!({ "unless_outdated": true })).await.refused(409, "outdated");
    w.post(&format!("{path}/pause"), Value::Null).await.ok();
    w.post(&redeliver, Value::Null).await.refused(409, "endpoint_paused");

    assert_eq!(w.request(Method::DELETE, &path).reply().await.status, 204);
    assert_has(
        &w.post("/v1/deliveries/redeliver", Value::Null).await.ok(),
        json!({ "skipped": 1, "without_endpoint": 1 }),
    );
    let of_deleted = json!({ "endpoint_id": failed["endpoint_id"] });
    assert_eq!(w.post("/v1/deliveries/dismiss", of_deleted).await.ok()["dismissed"], 1);
    assert_eq!(w.get("/v1/overview").await["failed_deliveries"], 0);
    assert_eq!(id(&w.delivery("dismissed").await), id(&failed));
}

#[tokio::test]
async fn the_receivers_secret_signs_through_two_rotations() {
    let w = world(&[]).await;
    let both = add_endpoint(&w, "both", json!({ "profile": "standard" })).await;
    let one = add_endpoint(&w, "one", json!({})).await;
    for _ in 0..2 {
        assert!(w.post(&format!("{both}/rotate-secret"), Value::Null).await.ok()["signs_from"].is_null());
        assert!(
            w.post(&format!("{one}/rotate-secret"), json!({ "overlap_secs": 600 })).await.ok()["signs_from"]
                .is_string()
        );
    }

    let verifier = standardwebhooks::Webhook::new(SECRET).unwrap();
    let ping = async |path: &str, number| {
        w.post(&format!("{path}/ping"), Value::Null).await.ok();
        w.receiver.nth(number).await.unwrap()
    };
    let webhook = ping(&both, 0).await;
    verifier.verify(webhook.body.as_bytes(), &webhook.headers).unwrap();
    assert!(ping(&one, 1).await.is_signed_with(&Secret::new(SECRET)));

    w.post(&format!("{both}/rotate-secret"), json!({ "overlap_secs": 0 })).await.ok();
    assert_eq!(ping(&both, 2).await.header("webhook-signature").split(' ').count(), 1);
}

#[tokio::test]
async fn a_redirect_is_named_in_the_delivery_and_by_check() {
    let w = world(&[]).await;
    w.receiver.script(|_| {
        let mut moved: Answer = answer(301);
        moved.headers.insert("location", "/elsewhere?token=private".parse().unwrap());
        moved
    });
    let path = add_endpoint(&w, "hook", json!({})).await;
    w.post(&format!("{path}/ping"), Value::Null).await.ok();
    let error = w.delivery("failed").await["last_error"].take();
    assert_eq!(error, format!("HTTP 301: redirects to {}/elsewhere, and no redirect is followed", w.receiver.url));
    let checked = w.run(&["check"]).await.failed_with(&["faults"]);
    assert!(checked.out.contains("/elsewhere"), "{}", checked.out);
}
