//! Rates from stand-ins for Coinbase and Kraken.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::future::join_all;
use lumenhook::sandbox::{Listening, account};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use crate::support::*;

/// A server that gives one answer until it is given another.
struct Market {
    answer: Arc<Mutex<(u16, Value)>>,
    asked: Arc<Mutex<Vec<String>>>,
    listening: Listening,
}

impl Market {
    async fn start(body: Value) -> Self {
        let answer = Arc::new(Mutex::new((200, body)));
        let asked = Arc::<Mutex<Vec<String>>>::default();
        let (shared_answer, log) = (answer.clone(), asked.clone());
        let handle = async move |uri: axum::http::Uri| {
            if uri.path() == "/v2/currencies/crypto" {
                return (StatusCode::OK, axum::Json(json!({ "data": [{ "code": "XLM" }, { "code": "RON" }] })));
            }
            log.lock().unwrap().push(uri.to_string());
            // Long enough for other callers to arrive meanwhile.
            tokio::time::sleep(Duration::from_millis(100)).await;
            let (status, body) = shared_answer.lock().unwrap().clone();
            (StatusCode::from_u16(status).unwrap(), axum::Json(body))
        };
        Self { answer, asked, listening: Listening::start(axum::Router::new().fallback(handle)).await.unwrap() }
    }

    fn say(&self, status: u16, body: Value) {
        *self.answer.lock().unwrap() = (status, body);
    }

    fn named(&self, name: &str) -> Value {
        json!({ "name": name, "url": self.listening.url })
    }
}

fn coinbase(euros: &str) -> Value {
    json!({ "data": { "currency": "XLM", "rates": { "EUR": euros, "USD": "0.3", "RON": "0.125", "PLN": "1" } } })
}

fn kraken(bid: &str, ask: &str) -> Value {
    json!({ "error": [], "result": { "XXLMZEUR": { "a": [ask, "1", "1.0"], "b": [bid, "1", "1.0"], "c": ["9", "1"] } } })
}

async fn shop_with(sources: Value, max_age_secs: u32) -> World {
    let mut w = World::new().await;
    w.config["rates"] = json!({ "sources": sources, "max_age_secs": max_age_secs });
    w.start().await;
    w
}

fn order() -> Value {
    json!({ "price": { "amount": "20", "currency": "EUR" }, "assets": ["XLM"] })
}

async fn until_refused(w: &World, words: &str) {
    until(words, async || {
        let reply = w.post("/v1/payments", order()).await;
        (reply.status == 503 && reply.refused(503, "rate_unavailable").contains(words)).then_some(())
    })
    .await;
}

async fn until_quoted(w: &World, rate: &str) {
    until(rate, async || (w.post("/v1/payments", order()).await.json()["options"][0]["rate"] == rate).then_some(()))
        .await;
}

#[tokio::test]
async fn many_callers_share_one_request_to_each_market_and_the_rate_holds_briefly() {
    let first = Market::start(coinbase("0.249")).await;
    let second = Market::start(kraken("0.25", "0.252")).await;
    let w = shop_with(json!([first.named("coinbase"), second.named("Kraken")]), 3600).await;
    assert!(first.asked.lock().unwrap().is_empty(), "rates are fetched on demand");

    let replies = join_all((0..20).map(|_| w.post("/v1/payments", order()))).await;
    let intents: Vec<_> = replies.into_iter().map(Reply::ok).collect();
    for intent in &intents {
        assert_has(intent, json!({ "amount": "80.00", "ttl_secs": 900 }));
    }
    assert_eq!(*first.asked.lock().unwrap(), ["/v2/exchange-rates?currency=XLM"]);
    assert_eq!(*second.asked.lock().unwrap(), ["/0/public/Ticker?pair=XLMEUR"]);

    let mut long = order();
    long["ttl_secs"] = 86_401.into();
    w.post("/v1/payments", long).await.refused(400, "invalid_ttl");
    let extension = w.request(Method::PATCH, &format!("/v1/payments/{}", id(&intents[0])));
    extension.json(&json!({ "expires_at": "2099-01-01T00:00:00Z" })).reply().await.refused(409, "rate_expires");
}

#[tokio::test]
async fn a_rate_that_cannot_be_right_is_never_quoted_and_stops_no_sale() {
    let cases = [
        ("coinbase", coinbase("0"), "cannot be right"),
        ("coinbase", coinbase("250000"), "cannot be right"),
        ("coinbase", coinbase("NaN"), "no price"),
        ("coinbase", json!({ "data": { "currency": "USD", "rates": { "EUR": "0.25" } } }), "other than XLM"),
        ("kraken", kraken("0.00000", "0.00000"), "buyers at 0"),
        ("kraken", kraken("0.1", "0.5"), "buyers at 0.1"),
    ];
    let case = async |(name, body, words): (&str, Value, &str)| {
        let bad = Market::start(body).await;
        let other = Market::start(json!({})).await;
        let w = shop_with(json!([bad.named(name), other.named("coinbase")]), 3600).await;
        until_refused(&w, words).await;
        assert!(list(&w.get("/v1/payments").await["payments"]).is_empty());
        other.say(200, coinbase("0.25"));
        until_quoted(&w, "0.25").await;
    };
    join_all(cases.map(case)).await;
}

#[tokio::test]
async fn a_lone_move_is_doubted_after_a_restart_too() {
    let market = Market::start(coinbase("0.25")).await;
    let mut w = shop_with(json!([market.named("coinbase")]), 3600).await;
    until_quoted(&w, "0.25").await;
    w.stop().await;
    market.say(200, coinbase("0.5"));
    w.start().await;
    let why = w.post("/v1/payments", order()).await.refused(503, "rate_unavailable");
    assert!(why.contains("only one source"), "{why}");
}

#[tokio::test]
async fn sources_that_differ_give_no_rate() {
    let (first, second) = (Market::start(coinbase("0.26")).await, Market::start(kraken("0.25", "0.25")).await);
    let w = shop_with(json!([first.named("coinbase"), second.named("kraken")]), 3600).await;
    until_refused(&w, "differ by more than 2%").await;
}

#[tokio::test]
async fn a_token_under_a_currencys_code_gives_no_rate_for_that_currency() {
    let price_in = |currency| json!({ "price": { "amount": "20", "currency": currency }, "assets": ["XLM"] });
    let market = Market::start(coinbase("0.25")).await;
    let w = shop_with(json!([market.named("coinbase")]), 3600).await;
    w.post("/v1/payments", price_in("RON")).await.refused(400, "unsupported_currency");
    assert_eq!(w.post("/v1/payments", price_in("PLN")).await.ok()["amount"], "20.00");

    // Under this path, the stand-in has no list of tokens.
    let w = shop_with(json!([{ "name": "coinbase", "url": format!("{}/mirror", market.listening.url) }]), 3600).await;
    w.post("/v1/payments", price_in("RON")).await.refused(503, "rate_unavailable");
    assert_eq!(w.post("/v1/payments", price_in("EUR")).await.ok()["amount"], "80.00");
}

#[tokio::test]
async fn an_outage_stops_new_prices_but_not_repeats_or_new_links() {
    let market = Market::start(coinbase("0.25")).await;
    let w = shop_with(json!([market.named("coinbase")]), 1).await;
    let create =
        async || w.request(Method::POST, "/v1/payments").header("idempotency-key", "a").json(&order()).reply().await;
    let made = create().await.ok();

    market.say(503, json!({}));
    until_refused(&w, "HTTP 503").await;
    assert_eq!(create().await.ok()["id"], made["id"]);
    let link = w.post("/v1/links", order()).await.ok();
    let posted = w.client.post(text(&link["url"])).reply().await;
    assert!(posted.status == 503 && posted.text.contains("no exchange rate") && !posted.text.contains("coinbase"));

    market.say(200, coinbase("0.5"));
    until_refused(&w, "moved to 0.5").await;
    market.say(200, coinbase("0.2"));
    until_quoted(&w, "0.2").await;
}

#[tokio::test]
async fn a_pair_that_no_market_has_is_unsupported_and_a_namesake_is_never_asked_for() {
    let market = Market::start(json!({ "error": ["EQuery:Unknown asset pair"] })).await;
    let mut w = World::new().await;
    w.config["stellar"]["assets"] = json!(["XLM", format!("USDC:{}", account("forger"))]);
    w.config["rates"] = json!({ "sources": [market.named("kraken")] });
    w.start().await;
    let body = json!({ "price": { "amount": 1, "currency": "USD" } });
    w.post("/v1/payments", body).await.refused(400, "unsupported_currency");
    assert_eq!(*market.asked.lock().unwrap(), ["/0/public/Ticker?pair=XLMUSD"]);
}

#[tokio::test]
async fn check_tries_each_market_and_bad_settings_are_named() {
    let working = Market::start(coinbase("0.25")).await;
    let busy = Market::start(json!({ "error": ["EService:Unavailable"] })).await;
    let mut w = World::new().await;
    w.config["rates"] = json!({ "sources": [working.named("coinbase"), busy.named("kraken")] });
    w.run(&["check"]).await.failed_with(&["ok    rates: coinbase gives 0.3 for XLM/USD", "EService:Unavailable"]);

    let cases = [
        (json!({ "fixed": { "XLM": "1" } }), "an asset and a currency"),
        (json!({ "fixed": { "XLM/EUR": "0" } }), "more than zero"),
        (json!({ "fixed": { "XLM/EUR": "0,25" } }), "decimal number"),
        (json!({ "fixed": { "BTC/EUR": "1" } }), "not accepted"),
        (json!({ "fixed": { "XLM/EUR": "1", "xlm/eur": "2" } }), "twice"),
        (json!({ "sources": ["binance"] }), "coinbase"),
        (json!({ "max_spread_percent": -1 }), "max_spread_percent"),
    ];
    for (rates, words) in cases {
        w.config["rates"] = rates;
        w.run(&["check"]).await.failed_with(&[words]);
    }
}
