//! What a stranger's transfers and requests cost, at one size and at ten times it.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use lumenhook::sandbox::{Op, Pay, Tx, account};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{median, millis, neighbours::flood, one_payment_ms, report, support::*, usage};

const SENDERS: usize = 500;

pub async fn measure() {
    for times in [1, 10] {
        review(500 * times).await;
        polls(5000 * times).await;
        senders(2000 * times).await;
        late_dust(5000 * times).await;
        checkouts(20 * times).await;
    }
}

fn from(name: &str, amount: &str) -> Pay {
    Pay { from: account(name).address(), ..lumens(amount) }
}

async fn time_of(work: impl Future) -> Duration {
    let started = Instant::now();
    work.await;
    started.elapsed()
}

async fn median_ms(w: &World, path: &str) -> f64 {
    let mut times = Vec::new();
    for _ in 0..41 {
        times.push(time_of(w.request(Method::GET, path).reply()).await);
    }
    median(times)
}

/// And an open intent of that customer's.
async fn with_bound_customer(price: &str) -> (World, Value) {
    let mut w = World::on_sqlite().await;
    w.config["merchants"][0]["bind_customers"] = true.into();
    w.start().await;
    w.pay(&w.intent(json!({ "customer_id": "ada" })).await, "10");
    w.webhook("binding.completed").await;
    let intent = w.intent(json!({ "amount": price, "customer_id": "ada" })).await;
    (w, intent)
}

/// The service starts anew, so that its peak of memory is that of what follows.
async fn take_in(w: &mut World) {
    w.caught_up().await;
    w.read_for_good().await;
    until("the webhooks", async || (w.get("/v1/overview").await["pending_deliveries"] == 0).then_some(())).await;
    w.stop().await;
    w.start().await;
}

async fn review(count: usize) {
    let (mut w, intent) = with_bound_customer("1").await;
    flood(&w, count, &from("stranger", "0.01"), Some(&intent));
    take_in(&mut w).await;
    report(&format!("review of {count}: list_ms"), median_ms(&w, "/v1/bindings?status=pending_review").await);
    let approving = async { w.post("/v1/customers/ada/binding/approve", Value::Null).await.ok() };
    report(&format!("review of {count}: approve_ms"), millis(time_of(approving).await));
    report(&format!("review of {count}: peak_mib"), usage(&w).1);
}

async fn polls(count: usize) {
    let mut w = World::started().await;
    let intent = w.intent(json!({})).await;
    flood(&w, count, &from("stranger", "0.0000001"), Some(&intent));
    take_in(&mut w).await;
    report(&format!("{count} stroops: poll_ms"), median_ms(&w, &format!("/pay/{}/status", id(&intent))).await);
    report(&format!("{count} stroops: payment_ms"), median_ms(&w, &format!("/v1/payments/{}", id(&intent))).await);
}

async fn senders(count: usize) {
    let (mut w, intent) = with_bound_customer("10").await;
    flood(&w, count, &from("stranger", "0.0000001"), Some(&intent));
    take_in(&mut w).await;
    for (label, memo) in [("no memo", None), ("its memo", memo(&intent))] {
        let payment = |number| Tx::new(Op::Payment(from(&format!("sender {number}"), "0.01")), memo.clone());
        w.chain.close((0..SENDERS).map(payment).collect());
        report(&format!("{count} stroops, {SENDERS} senders, {label}: ms"), millis(time_of(w.caught_up()).await));
        take_in(&mut w).await;
    }
}

async fn late_dust(count: usize) {
    let mut w = World::started().await;
    let intent = w.intent(json!({ "ttl_secs": 1 })).await;
    w.story(&intent, &["expired"]).await;
    flood(&w, count, &from("stranger", "0.001"), Some(&intent));
    take_in(&mut w).await;
    let accepting = async { w.post(&format!("/v1/payments/{}/accept", id(&intent)), Value::Null).await.ok() };
    report(&format!("{count} late dust: accept_ms"), millis(time_of(accepting).await));
}

async fn checkouts(connections: usize) {
    let w = World::started().await;
    let (flooded, other) = (w.intent(json!({})).await, w.intent(json!({})).await);
    let fetch_for_ever = async || loop {
        w.page(&flooded["checkout_url"]).await;
    };
    let beside = async {
        sleep(Duration::from_millis(500)).await;
        let label = format!("checkout on {connections} connections");
        report(&format!("{label}: webhook_ms"), one_payment_ms(&w).await);
        report(&format!("{label}: api_ms"), median_ms(&w, "/v1/payments?limit=1").await);
        report(&format!("{label}: other_ms"), median_ms(&w, &format!("/pay/{}", id(&other))).await);
    };
    tokio::select! {
        _ = join_all((0..connections).map(|_| fetch_for_ever())) => {}
        () = beside => {}
    }
}
