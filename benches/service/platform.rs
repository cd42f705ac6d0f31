//! Lists across 10,000 merchants, and the import of 100,000 memos.

use std::time::{Duration, Instant};

use lumenhook::{
    books::MerchantTx,
    clock::Clock,
    domain::{IntentRequest, MerchantId},
    service::open_books,
};
use reqwest::Method;
use serde_json::json;

use crate::{median, millis, one_payment_ms, report, scale::add_merchants, support::*};

const MERCHANTS: usize = 10_000;
const PAYMENTS_EACH: usize = 100;
const MEMOS: usize = 100_000;

/// Each intent is paid by a transfer of its own, and has an event.
const PAY_ALL: &str = "
    UPDATE intents SET state = 'completed', paid = amount, sequence = 1, expiry_due = NULL;
    INSERT INTO transfers (merchant, position, id, epoch, status, intent, refunded, held, ordinal, account, direction,
        method, sender, recipient, asset, amount, memo, tx_hash, tx_key, closed_at)
    SELECT merchant, n, CAST(n AS TEXT), 0, 'credited', id, '0.00', 0, 0, account, 'in', 'payment', account, '', asset,
        amount, memo, '00000000000', n, created_at
    FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY id) AS n FROM intents) AS numbered;
    INSERT INTO events (merchant, seq, id, name, subject, data, created_at)
    SELECT merchant, ROW_NUMBER() OVER (PARTITION BY merchant ORDER BY id), id, 'order.paid', id, '{}', created_at
    FROM intents;
    UPDATE merchants SET event_count = 100 WHERE id LIKE 'm%'";

const LISTS: [&str; 9] = [
    "payments",
    "payments?status=completed",
    "payments?status=expired",
    "payments?reference_id=m7-7",
    "payments?customer_id=m7-7",
    "transfers",
    "transfers?status=unmatched",
    "events",
    "search?q=M7-7",
];

pub async fn lists() {
    let mut w = World::new().await;
    w.config["stellar"]["poll_interval_secs"] = 10.into();
    add_merchants(&mut w, MERCHANTS);
    w.start().await;
    let bookkeeper = open_books(&w.settings()).await.unwrap();
    w.stop().await;
    for number in 0..MERCHANTS {
        bookkeeper.transact(&MerchantId::unchecked(format!("m{number}")), add_intents).await.unwrap();
    }
    w.sql(PAY_ALL).await;
    if bookkeeper.store.is_shared() {
        w.sql("ANALYZE").await;
    }
    w.start().await;

    let started = Instant::now();
    let key = w.admin(Method::POST, "/v1/keys", json!({})).await.ok();
    report("the platform's first key, ms", millis(started.elapsed()));
    let of_one = format!("{:040}", 7);
    for list in LISTS {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..101 {
            for (key, times) in [of_one.as_str(), text(&key["api_key"])].into_iter().zip(&mut times) {
                let started = Instant::now();
                let reply = w.anonymous(Method::GET, &format!("/v1/{list}")).bearer_auth(key).reply().await;
                times.push(started.elapsed());
                reply.ok();
            }
        }
        let [of_one, of_all] = times.map(median);
        report(&format!("{list}: one merchant µs"), of_one * 1000.0);
        report(&format!("{list}: all merchants µs"), of_all * 1000.0);
    }
    let started = Instant::now();
    w.anonymous(Method::GET, "/metrics").reply().await;
    report("/metrics ms", millis(started.elapsed()));
}

fn add_intents(tx: &mut MerchantTx) -> lumenhook::Result<()> {
    for number in 0..PAYMENTS_EACH {
        let name = format!("{}-{number}", tx.merchant.id);
        let order = json!({ "amount": 10, "reference_id": name, "customer_id": name });
        let request: IntentRequest = serde_json::from_str(&order.to_string()).unwrap();
        tx.context.now = Clock::default().now();
        tx.create_intent(&request, Default::default())?;
    }
    Ok(())
}

/// While the service runs, and a caller makes one payment after another for the same merchant.
pub async fn import() {
    let w = World::started().await;
    let mut csv = "customer_id,memo,description\n".to_owned();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..MEMOS {
        csv += &format!("{:032x},{},Deposits of a customer\n", random.u128(..), random.u64(..));
    }
    std::fs::write(w.folder().join("memos.csv"), csv).unwrap();
    let since = Clock::default().now().to_string();

    for run in ["first run", "second run"] {
        let started = Instant::now();
        let mut child = w.command(&["import", "--merchant", "shop", "--since", &since, "memos.csv"]).spawn().unwrap();
        let mut peak_kib = 0.0;
        let mut slowest = Duration::ZERO;
        let selling = async {
            loop {
                let asked = Instant::now();
                w.intent(json!({})).await;
                slowest = slowest.max(asked.elapsed());
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        let importing = async {
            while child.try_wait().unwrap().is_none() {
                peak_kib = peak_kib_of(child.id()).unwrap_or(peak_kib);
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            report(&format!("{run}: seconds"), started.elapsed().as_secs_f64());
            // The payment that has waited for it is still to be answered.
            tokio::time::sleep(Duration::from_millis(500)).await;
        };
        tokio::select! { () = importing => {}, () = selling => {} }
        assert!(child.wait().unwrap().success());
        report(&format!("{run}: peak MiB"), peak_kib / 1024.0);
        report(&format!("{run}: the slowest payment meanwhile, ms"), millis(slowest));
    }
    report("afterwards: one_payment_ms", one_payment_ms(&w).await);
}

/// `None` once it has ended.
fn peak_kib_of(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
