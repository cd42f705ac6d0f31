//! Intake, catching up after downtime, one payment, and a full ledger to a slow endpoint.

use std::time::{Duration, Instant};

use lumenhook::sandbox::{Answer, Node};
use serde_json::json;

use crate::{intents, millis, one_payment_ms, report, support::*, time_to_webhooks, usage, warm_up};

pub async fn measure(mut w: World, count: usize) {
    w.start().await;
    let started = Instant::now();
    let waiting = intents(&w, count).await;
    report("intents_per_s", count as f64 / started.elapsed().as_secs_f64());

    w.stop().await;
    for ledger in waiting.chunks(1000) {
        w.chain.close(ledger.iter().map(|intent| payment(intent, "10")).collect());
    }
    warm_up(&w);
    let started = Instant::now();
    w.launch().await;
    let took = w.receiver.nth(count - 1).await.unwrap().at - started;
    let (cpu, peak) = usage(&w);
    report("catch_up_payments_per_s", count as f64 / took.as_secs_f64());
    report("catch_up_cpu_us_per_payment", cpu * 1e6 / count as f64);
    report("catch_up_peak_mib", peak);

    tokio::time::sleep(Duration::from_secs(1)).await;
    report("one_payment_ms", one_payment_ms(&w).await);
    w.receiver.script(|_| Answer { after: Duration::from_millis(50), ..answer(200) });
    report("ledger_of_200_to_50ms_endpoint_ms", millis(time_to_webhooks(&w, &intents(&w, 200).await).await));
}

/// The same, with a second provider in the list that `setting` names.
pub async fn confirmed(setting: &str, count: usize) {
    let mut w = World::on_sqlite().await;
    let second = Node::new(&w.chain).listen().await.unwrap();
    w.config["stellar"]["rpc_urls"] = json!([]);
    w.config["stellar"][setting].as_array_mut().unwrap().push(second.url.clone().into());
    measure(w, count).await;
}
