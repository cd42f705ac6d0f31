//! On a PostgreSQL server of the benchmark's own, with TLS.

use std::time::{Duration, Instant};

use crate::{
    intents, median, millis, report,
    support::{postgres::Cluster, *},
};

async fn world(cluster: &Cluster) -> World {
    let mut w = World::on_sqlite().await;
    w.config["database"] = cluster.database().await.into();
    w
}

pub async fn payments(count: usize) {
    let cluster = Cluster::start();
    crate::payments::measure(world(&cluster).await, count).await;
}

/// From the kill of the watching replica to the webhook for a payment made just after it.
pub async fn takeover() {
    let cluster = Cluster::start();
    let mut w = world(&cluster).await;
    let mut times = Vec::new();
    w.start().await;
    for (number, intent) in intents(&w, 7).await.iter().enumerate() {
        let standby = Process::start(w.command(&["serve"])).await;
        tokio::time::sleep(Duration::from_millis(500 + 130 * number as u64)).await;
        w.process = Some(standby);
        let killed = Instant::now();
        w.pay(intent, "10");
        times.push(w.receiver.nth(number).await.unwrap().at - killed);
    }
    report("takeover_worst_ms", millis(*times.iter().max().unwrap()));
    report("takeover_median_ms", median(times));
}
