//! Measures the release binary from outside, on the sandbox network. `docs/performance.md` has
//! the method and the figures. Linux only: it reads `/proc`.
//!
//! `cargo bench -- payments 10000`, `postgres 10000`, `two-horizons 10000`, `horizon-and-rpc 10000`, `crowded`,
//! `addresses`, `migration`, `statement`, `accounts`, `takeover`, `alerts`, `platform`, `import`, `floods` or
//! `neighbours`, which may be followed by the name of one case.

#[allow(dead_code, reason = "the tests use all of it")]
#[path = "../../tests/it/support/mod.rs"]
mod support;

mod alerts;
mod floods;
mod neighbours;
mod payments;
mod platform;
mod replicas;
mod scale;
mod selling;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};

use self::support::*;

const CALLERS: usize = 32;

fn report(name: &str, figure: f64) {
    println!("{name:<52} {figure:>10.1}");
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    millis(times[times.len() / 2])
}

/// The service's CPU seconds so far, and its peak resident MiB.
fn usage(w: &World) -> (f64, f64) {
    let read =
        |file: &str| std::fs::read_to_string(format!("/proc/{}/{file}", w.process.as_ref().unwrap().id())).unwrap();
    let numbers = |text: &str, skip, take| {
        text.split_whitespace().skip(skip).take(take).map(|number| number.parse::<f64>().unwrap()).sum::<f64>()
    };
    (
        numbers(read("stat").rsplit_once(')').unwrap().1, 11, 2) / 100.0,
        numbers(read("status").split_once("VmHWM:").unwrap().1, 0, 1) / 1024.0,
    )
}

/// Made by several callers at once, and cut down to what paying them takes.
async fn intents(w: &World, count: usize) -> Vec<Value> {
    let caller = async |first: usize| {
        let mut made = Vec::new();
        for _ in (first..count).step_by(CALLERS) {
            let intent = w.intent(json!({})).await;
            made.push(
                ["id", "memo", "memo_type", "asset", "destination_address"]
                    .map(|field| (field, intent[field].clone()))
                    .into_iter()
                    .collect(),
            );
        }
        made
    };
    join_all((0..CALLERS).map(caller)).await.concat()
}

/// Closes one ledger that pays each intent, and gives the time until the last webhook.
async fn time_to_webhooks(w: &World, intents: &[Value]) -> Duration {
    let last = w.receiver.received.borrow().len() + intents.len() - 1;
    w.chain.close(intents.iter().map(|intent| payment(intent, "10")).collect());
    let started = Instant::now();
    w.receiver.nth(last).await.unwrap().at - started
}

async fn one_payment_ms(w: &World) -> f64 {
    let mut times = Vec::new();
    for intent in intents(w, 41).await {
        tokio::time::sleep(Duration::from_millis(20)).await;
        times.push(time_to_webhooks(w, &[intent]).await);
    }
    median(times)
}

/// Has the node render its replies now, so that the work is not counted against the service.
fn warm_up(w: &World) {
    let mut cursor = "0".to_owned();
    loop {
        let url = format!("http://node/payments?limit=200&cursor={cursor}").parse().unwrap();
        let page: Value = serde_json::from_slice(&w.node.answer(&url, None).body).unwrap();
        let Some(last) = list(&page["_embedded"]["records"]).last() else { return };
        cursor = id(last).to_owned();
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let detail = args.get(1).map(String::as_str);
    let count = || detail.map_or(10_000, |count| count.parse().unwrap());
    match args.first().map_or("payments", String::as_str) {
        "payments" => payments::measure(World::on_sqlite().await, count()).await,
        "two-horizons" => payments::confirmed("horizon_urls", count()).await,
        "horizon-and-rpc" => payments::confirmed("rpc_urls", count()).await,
        "postgres" => replicas::payments(count()).await,
        "takeover" => replicas::takeover().await,
        "neighbours" => neighbours::measure(detail).await,
        "alerts" => alerts::measure().await,
        "platform" => platform::lists().await,
        "import" => platform::import().await,
        "floods" => floods::measure().await,
        "crowded" => scale::crowded().await,
        "addresses" => selling::addresses().await,
        "statement" => selling::statement().await,
        "migration" => selling::migration().await,
        "accounts" => scale::accounts().await,
        other => panic!("there is no benchmark {other}"),
    }
}
