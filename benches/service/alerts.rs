//! What the comparison of conditions with alerts costs, with 10,000 merchants and a million open intents.

use std::time::{Duration, Instant};

use lumenhook::{
    alerts::Comparison,
    books::MerchantTx,
    clock::Clock,
    domain::{IntentRequest, MerchantId},
    service::open_books,
    watch::Readiness,
};

use crate::{median, millis, report, scale::add_merchants, support::*, usage};

const MERCHANTS: usize = 10_000;
const INTENTS_EACH: usize = 100;
/// Four comparisons, at the default settings.
const WATCHED_FOR: Duration = Duration::from_secs(120);

pub async fn measure() {
    let mut w = World::on_sqlite().await;
    w.config["stellar"]["poll_interval_secs"] = 10.into();
    add_merchants(&mut w, MERCHANTS);
    w.start().await;
    let bookkeeper = open_books(&w.settings()).await.unwrap();
    w.stop().await;
    for number in 0..MERCHANTS {
        bookkeeper.transact(&MerchantId::unchecked(format!("m{number}")), add_intents).await.unwrap();
    }

    w.start().await;
    let before = usage(&w).0;
    tokio::time::sleep(WATCHED_FOR).await;
    report("the whole idle service: cpu_percent", (usage(&w).0 - before) / WATCHED_FOR.as_secs_f64() * 100.0);
    w.stop().await;

    // By itself, so that nothing else is counted. The watcher stands still now, which a long poll excuses.
    let patient = Readiness::new(Duration::from_hours(1));
    let comparison = Comparison { bookkeeper, readiness: patient, after: Duration::from_mins(5) };
    time("all is well", &comparison).await;
    w.sql("UPDATE accounts SET obstacles = 'USDC' WHERE merchant LIKE '%7'").await;
    time("1,000 lack a trustline", &comparison).await;
    w.sql("UPDATE checkpoints SET fault = 'gap'").await;
    time("the watcher of all has stopped", &comparison).await;
}

fn add_intents(tx: &mut MerchantTx) -> lumenhook::Result<()> {
    let request: IntentRequest = serde_json::from_str(r#"{"amount": 10, "ttl_secs": 86400}"#).unwrap();
    for _ in 0..INTENTS_EACH {
        tx.context.now = Clock::default().now();
        tx.create_intent(&request, Default::default())?;
    }
    Ok(())
}

async fn time(label: &str, comparison: &Comparison) {
    let started = Instant::now();
    Comparison { after: Duration::ZERO, ..comparison.clone() }.run().await.unwrap();
    report(&format!("{label}: raising ms"), millis(started.elapsed()));

    let mut times = Vec::new();
    let mut rests = Duration::ZERO;
    for _ in 0..11 {
        let started = Instant::now();
        rests += comparison.rest_after(comparison.run().await.unwrap());
        times.push(started.elapsed());
    }
    let share = times.iter().sum::<Duration>().div_duration_f64(rests);
    report(&format!("{label}: comparison µs"), median(times) * 1000.0);
    report(&format!("{label}: rest s"), rests.as_secs_f64() / 11.0);
    report(&format!("{label}: millionths of a core"), share * 1e6);
}
