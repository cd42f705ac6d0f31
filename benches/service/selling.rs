//! A million deposit addresses, and the migration and statements of a million payments.

use std::time::{Duration, Instant};

use lumenhook::{books::MerchantTx, clock::Clock, domain::MerchantId, service::open_books};
use serde_json::json;

use crate::{median, report, support::*, time_to_webhooks};

const SCHEMA_1: &str = include_str!("../../tests/it/databases/schema-1.sqlite.sql");
const SCHEMA_1_ON_POSTGRES: &str = include_str!("../../tests/it/databases/schema-1.postgres.sql");

/// A million settled intents, each with its transfer.
const A_MILLION_PAID: &str = "
    CREATE TEMP TABLE seed AS
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000)
    SELECT n, '01a3185c-50fa-7001-b03b-' || (100000000000 + n) AS key, CAST(n AS BIGINT) * 7919 % 1000003 AS mixed,
        (SELECT id FROM accounts WHERE merchant = 'shop') AS account FROM numbers;
    INSERT INTO intents (id, merchant, account, asset, amount, tolerance, memo, reference, state, paid, refunded,
        sequence, held, created_at, updated_at, expires_at)
    SELECT key, 'shop', account, 'XLM', '10.00', '0.00', key, key, 'completed', '10.00', '0.00', 1, 0, n, n, n
    FROM seed;
    INSERT INTO transfers (merchant, position, id, epoch, status, intent, refunded, held, ordinal, account,
        direction, method, sender, recipient, asset, amount, tx_hash, tx_key, closed_at)
    SELECT 'shop', n, CAST(n AS TEXT), 0, 'credited', key, '0.00', 0, 0, account,
        'in', 'payment', mixed || account, account, 'XLM', '10.00', key || key, mixed, n FROM seed";

pub async fn migration() {
    let w = World::new().await;
    let is_postgres = text(&w.config["database"]).starts_with("postgres://");
    w.sql(if is_postgres { SCHEMA_1_ON_POSTGRES } else { SCHEMA_1 }).await;
    w.sql(A_MILLION_PAID).await;

    let started = Instant::now();
    open_books(&w.settings()).await.unwrap();
    report("migration_secs", started.elapsed().as_secs_f64());
}

/// The million transfers all closed within the first hour of 1970, which is the worst case for a period's end.
pub async fn statement() {
    let mut w = World::new().await;
    let is_postgres = text(&w.config["database"]).starts_with("postgres://");
    w.sql(if is_postgres { SCHEMA_1_ON_POSTGRES } else { SCHEMA_1 }).await;
    w.sql(A_MILLION_PAID).await;
    open_books(&w.settings()).await.unwrap();
    w.launch().await;
    for (name, until) in [("month", "1970-02-01"), ("cut_at_a_busy_second", "1970-01-01T00:08:20Z")] {
        let started = Instant::now();
        w.get(&format!("/v1/statement?since=1970-01-01&until={until}")).await;
        report(&format!("{name}_ms"), crate::millis(started.elapsed()));
    }
}

async fn one_deposit_ms(w: &World) -> f64 {
    let mut times = Vec::new();
    for _ in 0..41 {
        let mut address = w.post("/v1/addresses", json!({})).await.ok();
        address["asset"] = "XLM".into();
        tokio::time::sleep(Duration::from_millis(20)).await;
        times.push(time_to_webhooks(w, &[address]).await);
    }
    median(times)
}

pub async fn addresses() {
    let mut w = World::on_sqlite().await;
    w.start().await;
    one_deposit_ms(&w).await;
    report("small: one_deposit_ms", one_deposit_ms(&w).await);
    w.stop().await;

    let bookkeeper = open_books(&w.settings()).await.unwrap();
    for batch in 0..100 {
        let fill = move |tx: &mut MerchantTx| -> lumenhook::Result<()> {
            for number in 0..10_000 {
                tx.context.now = Clock::default().now();
                let request = serde_json::from_str(&format!(r#"{{"customer_id": "{batch}-{number}"}}"#)).unwrap();
                tx.open_address(&request, Default::default())?;
            }
            Ok(())
        };
        bookkeeper.transact(&MerchantId::unchecked("shop"), fill).await.unwrap();
    }
    drop(bookkeeper);
    w.start().await;
    one_deposit_ms(&w).await;
    report("crowded: one_deposit_ms", one_deposit_ms(&w).await);
}
