//! Conditions that need a person: each is raised once, and cleared when it ends.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures_util::future::join_all;
use lumenhook::{
    alerts::Comparison,
    domain::Time,
    sandbox::{Listening, Node, Receiver, contract},
    watch::Readiness,
};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use crate::support::{
    clockwork::Clockwork,
    lineup::{Lineup, Seat, filler},
    *,
};

/// An endpoint that has asked for alerts.
struct Pager(Receiver);

impl Pager {
    /// Starts the service.
    async fn of(w: &mut World) -> Self {
        w.config["alerts"] = json!({ "after_secs": 1 });
        w.start().await;
        let receiver = Receiver::start().await.unwrap();
        w.post("/v1/endpoints", json!({ "url": receiver.url, "events": ["alert.*"] })).await.ok();
        Self(receiver)
    }

    /// A busy machine may stall the watcher too, so tests look at one kind.
    fn told_of(&self, kind: &str) -> Vec<Value> {
        let mut bodies: Vec<_> = accepted(&self.0).iter().map(|request| request.json()).collect();
        bodies.retain(|body| body["kind"] == kind);
        bodies.dedup();
        bodies
    }

    /// Gives its message, which the list, the overview and the metrics must agree with.
    async fn raised(&self, w: &World, kind: &str) -> String {
        let raised = until(kind, async || self.told_of(kind).pop()).await;
        assert_eq!(raised["event"], "alert.raised");
        let alerts = w.get("/v1/alerts").await;
        let open = list(&alerts["alerts"]).iter().find(|alert| alert["kind"] == kind).unwrap();
        assert_has(open, json!({ "id": raised["alert_id"], "message": raised["message"] }));
        let overview = w.get("/v1/overview").await;
        assert!(list(&overview["conditions"]).iter().any(|condition| condition["message"] == raised["message"]));
        let metrics = w.anonymous(Method::GET, "/metrics").reply().await.text;
        assert!(metrics.contains(&format!("lumenhook_alerts{{kind=\"{kind}\"}}")));
        assert!(!metrics.contains(&format!("lumenhook_alerts{{kind=\"{kind}\"}} 0")), "{metrics}");
        text(&raised["message"]).to_owned()
    }

    /// It has been raised once, and cleared once.
    async fn cleared(&self, w: &World, kind: &str) {
        let told = until("its end", async || Some(self.told_of(kind)).filter(|told| told.len() > 1)).await;
        assert_has(&told[1], json!({ "event": "alert.cleared", "alert_id": told[0]["alert_id"] }));
        assert!(list(&w.get("/v1/alerts").await["alerts"]).iter().all(|alert| alert["kind"] != kind));
    }
}

#[tokio::test]
async fn a_failing_endpoint_is_told_to_the_others_once_and_without_its_secrets() {
    let mut w = World::new().await;
    let pager = Pager::of(&mut w).await;
    let broken = Receiver::start().await.unwrap();
    broken.script(|_| answer(500));
    let url = format!("{}/ada-lovelace?token=0123456789", broken.url);
    let endpoint = w.post("/v1/endpoints", json!({ "url": url, "events": ["alert.*", "payment.*"] })).await.ok();
    w.pay(&w.intent(json!({})).await, "10");
    let message = pager.raised(&w, "endpoint_failing").await;
    assert_eq!(message, format!("Webhooks to {} are not arriving: the last attempt gave HTTP 500.", broken.url));
    let others = w.anonymous(Method::GET, "/v1/alerts").bearer_auth(OTHER_KEY).reply().await;
    assert!(!others.text.contains("endpoint_failing"));

    w.start().await;
    w.post(&format!("/v1/endpoints/{}/pause", id(&endpoint)), Value::Null).await.ok();
    w.caught_up().await;
    assert_eq!(pager.told_of("endpoint_failing").len(), 1);
    broken.script(|_| answer(200));
    w.post(&format!("/v1/endpoints/{}/resume", id(&endpoint)), Value::Null).await.ok();
    pager.cleared(&w, "endpoint_failing").await;
    assert!(broken.received.borrow().iter().all(|request| request.json()["kind"] != "endpoint_failing"));
    assert!(w.receiver.received.borrow().iter().all(|request| !request.body.contains("alert")));
}

#[tokio::test]
async fn a_payments_dead_url_hides_no_outage_of_the_shop() {
    let mut w = World::new().await;
    let pager = Pager::of(&mut w).await;
    let dead = Receiver::start().await.unwrap();
    dead.script(|_| answer(404));
    w.pay(&w.intent(json!({ "webhook_url": dead.url })).await, "10");
    assert!(pager.raised(&w, "endpoint_failing").await.contains("HTTP 404"));

    w.receiver.script(|_| answer(500));
    w.pay(&w.intent(json!({})).await, "10");
    let second = until("a second alert", async || pager.told_of("endpoint_failing").get(1).cloned()).await;
    assert_has(&second, json!({ "event": "alert.raised", "endpoint_id": "default" }));
    assert!(text(&second["message"]).contains("HTTP 500"), "{second}");
}

#[tokio::test]
async fn failed_deliveries_are_an_alert_until_they_are_dismissed() {
    let mut w = World::new().await;
    w.config["webhooks"]["retry_delays_ms"] = json!([]);
    let pager = Pager::of(&mut w).await;
    w.receiver.script(|_| answer(404));
    w.pay(&w.intent(json!({})).await, "10");
    assert!(pager.raised(&w, "deliveries_failed").await.starts_with("A webhook or message has failed"));
    pager.raised(&w, "endpoint_failing").await;

    let latecomer = Pager(Receiver::start().await.unwrap());
    let endpoint = w.post("/v1/endpoints", json!({ "url": latecomer.0.url, "events": ["alert.*"] })).await.ok();
    latecomer.raised(&w, "deliveries_failed").await;
    let path = format!("/v1/endpoints/{}", id(&endpoint));
    w.request(Method::PATCH, &path).json(&json!({ "events": ["alert.raised"] })).reply().await.ok();
    let sent = w.get(&format!("/v1/deliveries?endpoint_id={}", id(&endpoint))).await;
    let events: HashSet<_> = list(&sent["deliveries"]).iter().map(|delivery| text(&delivery["event_id"])).collect();
    assert_eq!(events.len(), list(&sent["deliveries"]).len(), "an alert was sent twice");

    let first = w.get("/v1/alerts?limit=1").await;
    let rest = w.get(&format!("/v1/alerts?cursor={}", text(&first["next_cursor"]))).await;
    assert!(!list(&rest["alerts"]).is_empty() && !list(&rest["alerts"]).contains(&first["alerts"][0]));
    w.post("/v1/deliveries/dismiss", Value::Null).await.ok();
    pager.cleared(&w, "deliveries_failed").await;
    pager.cleared(&w, "endpoint_failing").await;
}

#[tokio::test]
async fn unexplained_money_is_an_alert_until_it_is_found() {
    let mut w = World::new().await;
    let pager = Pager::of(&mut w).await;
    until("a comparison", async || w.get("/v1/overview").await["balance_compared_at"].as_str().map(drop)).await;
    let intent = w.intent(json!({})).await;
    w.node.change(|quirks| quirks.omitted.push(w.pay(&intent, "10")));
    assert_eq!(pager.raised(&w, "unexplained").await, "Compared with the books, your account has 10.00 XLM more.");
    w.node.change(|quirks| quirks.omitted.clear());
    pager.cleared(&w, "unexplained").await;
}

#[tokio::test]
async fn a_dispute_is_an_alert_until_a_third_provider_decides() {
    let mut lineup = Lineup::new(&[Seat::Forger("horizon"), Seat::Honest("horizon")]).await;
    let pager = Pager::of(&mut lineup.w).await;
    let intent = lineup.w.intent(json!({ "reference_id": "order-7" })).await;
    lineup.forge(vec![filler()], vec![payment(&intent, "10")]);
    let message = pager.raised(&lineup.w, "dispute").await;
    assert!(message.ends_with("disagree on a transaction of 10.00 XLM for order order-7."), "{message}");
    lineup.add(Seat::Honest("rpc")).await;
    lineup.w.start().await;
    pager.cleared(&lineup.w, "dispute").await;
}

#[tokio::test]
async fn a_contract_that_cannot_be_read_is_an_alert_while_payments_go_on() {
    let mut w = World::new().await;
    let node = Node::new(&w.chain);
    let server = node.listen().await.unwrap();
    w.config["stellar"]["rpc_urls"] = json!([server.url]);
    w.config["contracts"] = json!([{ "merchant": "shop", "id": contract("treasury"), "kind": "treasury" }]);
    let pager = Pager::of(&mut w).await;
    node.change(|quirks| quirks.down = Some(503));
    let is_of_contract = |told: &Value| text(&told["message"]).contains(contract("treasury").as_str());
    until("an alert", async || pager.told_of("watcher_stalled").into_iter().find(is_of_contract)).await;
    w.caught_up().await;
}

#[tokio::test]
async fn a_lost_trustline_is_found_with_no_sale_and_outlasts_a_restart() {
    let on = async |source: &str| {
        let mut w = World::new().await;
        w.config["stellar"]["source"] = source.into();
        let pager = Pager::of(&mut w).await;
        w.node.change(|quirks| quirks.without_trustlines.push(shop()));
        let message = pager.raised(&w, "trustline_missing").await;
        assert_eq!(message, "Your account cannot receive USDC (it has no trustline).");
        w.start().await;
        w.caught_up().await;
        assert_eq!(pager.told_of("trustline_missing").len(), 1);
        w.node.change(|quirks| quirks.without_trustlines.clear());
        pager.cleared(&w, "trustline_missing").await;
    };
    join_all(["horizon", "rpc"].map(on)).await;
}

#[tokio::test]
async fn a_missing_rate_is_told_to_the_merchant_who_needed_it_and_clears_with_no_sale() {
    let status = Arc::new(std::sync::Mutex::new(StatusCode::BAD_GATEWAY));
    let shared = status.clone();
    let rates = json!({ "data": { "currency": "XLM", "rates": { "USD": "0.25" } } });
    let handle = async move || (*shared.lock().unwrap(), axum::Json(rates));
    let market = Listening::start(axum::Router::new().fallback(handle)).await.unwrap();
    let mut w = World::new().await;
    w.config["rates"] = json!({ "sources": [{ "name": "coinbase", "url": market.url }] });
    let pager = Pager::of(&mut w).await;

    // It can still be paid in USDC.
    w.post("/v1/payments", json!({ "price": { "amount": "20", "currency": "USD" } })).await.ok();
    assert!(pager.raised(&w, "rates_unavailable").await.contains("for XLM/USD,"));
    let others = w.anonymous(Method::GET, "/v1/overview").bearer_auth(OTHER_KEY).reply().await;
    assert!(!others.text.contains("rates_unavailable"));
    w.start().await;
    w.caught_up().await;
    assert_eq!(pager.told_of("rates_unavailable").len(), 1);
    *status.lock().unwrap() = StatusCode::OK;
    pager.cleared(&w, "rates_unavailable").await;
}

/// As with the default settings.
pub fn comparison(c: &Clockwork) -> Comparison {
    let readiness = Readiness::new(Duration::from_secs(10));
    Comparison { bookkeeper: c.bookkeeper.clone(), readiness, after: Duration::from_mins(5) }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_watcher_that_stalls_again_and_again_raises_two_alerts() {
    let c = Clockwork::new().await;
    let comparison = comparison(&c);
    let minute = async |is_reading: bool| {
        c.close(Duration::from_mins(1), &[]);
        if is_reading {
            c.read().await;
            c.close(Duration::from_secs(1), &[]);
            c.read().await;
        }
        comparison.run().await.unwrap();
    };
    let told = async || {
        let merchant = c.merchant.clone();
        let events = c.bookkeeper.store.read(move |db| db.events_after(&merchant, 0, 99)).await.unwrap();
        Vec::from_iter(events.into_iter().map(|event| event.name))
    };

    // For so many minutes by turns, it reads and it stalls.
    let stretches = [[3, 4].repeat(3), [3, 8].repeat(6)].concat();
    for (turn, minutes) in stretches.into_iter().enumerate() {
        for _ in 0..minutes {
            minute(turn % 2 == 0).await;
        }
        assert_eq!(told().await.is_empty(), turn < 7, "after turn {turn}");
    }
    assert_eq!(told().await, ["alert.raised", "alert.cleared", "alert.raised"]);
    for _ in 0..22 {
        minute(true).await;
    }
    assert_eq!(told().await.len(), 4);

    c.bookkeeper.clock.advance(Time::DAY);
    minute(true).await;
    let merchant = c.merchant.clone();
    assert_eq!(c.bookkeeper.store.read(move |db| db.alerts(&merchant)).await.unwrap(), []);
}
