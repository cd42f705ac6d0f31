//! A database that a release wrote opens whole, and goes on.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use lumenhook::{
    clock::Clock,
    domain::{Amount, Position, Time},
    domain::{Checkpoint, WatchScope},
    service::open_books,
};
use reqwest::Method;
use serde_json::json;

use crate::support::{auditor::Stored, *};

const ON_SQLITE: &str = include_str!("databases/schema-1.sqlite.sql");
const ON_POSTGRES: &str = include_str!("databases/schema-1.postgres.sql");
/// Past the last ledger that the dumps know.
const LATER_LEDGER: u32 = 6_000_000;

/// The tables of schema 1.
const TABLES: [&str; 15] = [
    "merchants",
    "api_keys",
    "accounts",
    "readers",
    "endpoints",
    "intents",
    "transfers",
    "volumes",
    "payouts",
    "bindings",
    "emissions",
    "events",
    "deliveries",
    "idempotency",
    "actions",
];
const FIRST_SCHEMA: &str = include_str!("../../src/store/migrations/0001_initial.sql");

/// Those that the table had in schema 1.
fn columns_of(table: &str) -> String {
    let schema = rusqlite::Connection::open_in_memory().unwrap();
    schema.execute_batch(FIRST_SCHEMA).unwrap();
    let statement = schema.prepare(&format!("SELECT * FROM {table}")).unwrap();
    let columns = statement.column_names().collect::<Vec<_>>().join(", ");
    // A refund that was sent now names its payment.
    if table == "transfers" { columns.replace("intent", "CASE WHEN direction = 'in' THEN intent END") } else { columns }
}

fn with_present_names(sql: &str) -> String {
    let sql = sql.replace("reader", "checkpoint");
    sql.replace("lane", "destination").replace("emissions", "contract_events")
}

async fn released_world() -> World {
    let w = World::new().await;
    let is_postgres = text(&w.config["database"]).starts_with("postgres://");
    let dump = if is_postgres { ON_POSTGRES } else { ON_SQLITE };
    w.sql(&dump.replace("https://shop.example", &w.receiver.url)).await;
    w
}

async fn keep_copies(w: &World) {
    for table in TABLES {
        w.sql(&format!("CREATE TABLE copy_of_{table} AS SELECT * FROM {table}")).await;
    }
}

/// A difference breaks the constraint, which is named for its table.
async fn assert_whole(w: &World) {
    for table in TABLES {
        let columns = columns_of(table);
        let before = format!("SELECT {columns} FROM copy_of_{table}");
        let now = with_present_names(&format!("SELECT {columns} FROM {table}"));
        let present_table = with_present_names(table);
        w.sql(&format!(
            "CREATE TEMP TABLE proof (lost BIGINT, rows_before BIGINT, rows_now BIGINT,
                CONSTRAINT {table}_is_whole CHECK (lost = 0 AND rows_before = rows_now AND rows_now > 0));
             INSERT INTO proof VALUES ((SELECT count(*) FROM ({before} EXCEPT {now}) AS lost),
                (SELECT count(*) FROM copy_of_{table}), (SELECT count(*) FROM {present_table}))"
        ))
        .await;
    }
}

/// As if the dump had been made a moment ago, on this test's chain.
async fn bring_to_the_present(w: &World) {
    w.chain.reset(LATER_LEDGER);
    // A provider that claimed to hold the dump's ledgers would contradict itself by not knowing its accounts.
    w.node.change(|quirks| quirks.oldest = LATER_LEDGER);
    w.close_empty(20);
    let now = Clock::default().now().millis();
    let deadline = now + Time::DAY.as_millis() as i64;
    let ledger = w.chain.latest();
    let (cursor, closed_at) = (Position::end_of(ledger), w.closed_at(ledger).millis());
    w.sql(&format!(
        "UPDATE readers SET cursor = {cursor}, through_ledger = {ledger}, through_at = {closed_at};
         UPDATE accounts SET since = {now} - 60000;
         UPDATE intents SET created_at = {now}, expires_at = {deadline}, expiry_due = {deadline}
            WHERE expiry_due IS NOT NULL;
         UPDATE deliveries SET created_at = {now}, retry_at = {now} WHERE status = 'pending';
         UPDATE deliveries SET due_at = {now} WHERE due_at IS NOT NULL;
         UPDATE idempotency SET created_at = {now}"
    ))
    .await;
}

#[tokio::test]
async fn schema_1_opens_whole_and_goes_on() {
    let mut w = released_world().await;
    bring_to_the_present(&w).await;
    keep_copies(&w).await;
    let stored = Stored::load(&open_books(&w.settings()).await.unwrap().store).await;
    assert_whole(&w).await;

    w.start().await;
    // The dump's checkpoints count as fresh for a while, so `/ready` alone does not show that they move.
    let latest = Some(w.chain.latest());
    let is_well = |checkpoint: &Checkpoint| {
        matches!(checkpoint.scope, WatchScope::Contract(_)) || checkpoint.through_ledger >= latest
    };
    w.checkpoints_are("at the tip", |checkpoints| checkpoints.iter().all(is_well)).await;
    let queued: Vec<_> = stored.deliveries.iter().filter(|delivery| delivery.status.as_str() == "pending").collect();
    assert!(queued.len() >= 3);
    for delivery in queued {
        let is_it = |request: &lumenhook::sandbox::Received| request.body == delivery.body;
        until(&delivery.event, async || accepted(&w.receiver).iter().any(is_it).then_some(())).await;
    }

    let request = w.request(Method::POST, "/payments").header("idempotency-key", "order-7001");
    let repeat = request.json(&json!({ "amount": "10", "memo": 7001 })).reply().await;
    assert_eq!(repeat.status, 200);
    let pending = repeat.json();
    w.pay(&pending, "10");
    w.story(&pending, &["completed 10.00"]).await;

    let underpaid = w.get("/v1/payments?memo=short").await["payments"][0].clone();
    w.pay(&underpaid, "5.5");
    let completed = until("the top-up", async || {
        let events = w.webhooks("payment.completed", 1).await;
        events.into_iter().find(|event| event["payment_id"] == underpaid["id"])
    });
    assert_has(&completed.await, json!({ "paid_amount": "9.50", "sequence": 2 }));

    let of_xlm = |it: &&serde_json::Value| it["asset"] == "XLM" && it["direction"] == "in";
    let transfers = w.get("/v1/transfers?limit=100").await;
    let amounts = list(&transfers["transfers"]).iter().filter(of_xlm).map(|it| text(&it["amount"]).parse().unwrap());
    let received = json!(amounts.sum::<Amount>());
    let totals = async || w.get("/v1/statement?since=2020-01-01").await["assets"][0]["received"].clone();
    until("the old transfers in the statement", async || (totals().await == received).then_some(())).await;

    let completed = w.get("/v1/payouts?status=completed").await["payouts"][0].clone();
    assert_eq!(completed["sent_amount"], completed["amount"]);
    let sent = w.get(&format!("/v1/transfers?direction=out&tx_hash={}", text(&completed["tx_hash"]))).await;
    assert_has(&sent["transfers"][0], json!({ "payout_id": id(&completed), "payment_id": completed["payment_id"] }));

    let address = w.post("/v1/addresses", json!({})).await.ok();
    w.chain.close(vec![payment_in(usdc(), &address, "3")]);
    let is_ours = |event: &serde_json::Value| event["address_id"] == address["id"];
    until("the deposit", async || w.webhooks("deposit.received", 1).await.into_iter().find(is_ours)).await;
}

#[tokio::test]
async fn a_kill_during_the_migration_loses_nothing() {
    let w = released_world().await;
    w.sql(
        "INSERT INTO transfers (merchant, position, id, epoch, status, reason, refunded, held, ordinal, account,
            direction, method, recipient, asset, amount, closed_at)
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 20000)
         SELECT 'shop', n, CAST(n AS TEXT), 0, 'unmatched', 'no_reference', '0.00', 0, 0, id,
            'in', 'payment', id, 'XLM', '1.00', n FROM numbers, accounts WHERE merchant = 'shop'",
    )
    .await;
    keep_copies(&w).await;

    // Each kill comes a step later, until a migration gets to its end. `check` changes nothing else.
    let mut kills = 0;
    loop {
        let mut process = w.command(&["check"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let mut steps = log.filter(|line| line.contains("upgrading the database"));
        let step = tokio::task::spawn_blocking(move || steps.nth(kills)).await.unwrap();
        process.kill().unwrap();
        process.wait().unwrap();
        if step.is_none() {
            break;
        }
        kills += 1;
    }

    assert!(kills > 0);
    open_books(&w.settings()).await.unwrap();
    assert_whole(&w).await;
}
