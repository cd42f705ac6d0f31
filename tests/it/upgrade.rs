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
    store::Volume,
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{auditor::Stored, *};

/// Past the last ledger that the dumps know.
const LATER_LEDGER: u32 = 6_000_000;

/// The dumps of what one release wrote.
struct Release {
    sqlite: &'static str,
    postgres: &'static str,
    rewritten: &'static [Rewritten],
}

/// A column that a migration changes in some rows. Those are left to other assertions.
struct Rewritten {
    table: &'static str,
    column: &'static str,
    except_where: &'static str,
}

const EVENT_COUNT: Rewritten = Rewritten { table: "merchants", column: "event_count", except_where: "FALSE" };

const SCHEMA_1: Release = Release {
    sqlite: include_str!("databases/schema-1.sqlite.sql"),
    postgres: include_str!("databases/schema-1.postgres.sql"),
    rewritten: &[
        EVENT_COUNT,
        Rewritten { table: "transfers", column: "intent", except_where: "direction = 'in'" },
        Rewritten { table: "deliveries", column: "is_state", except_where: "subject NOT LIKE 'C% %'" },
        Rewritten { table: "deliveries", column: "history", except_where: "attempts = 0" },
        Rewritten { table: "events", column: "data", except_where: "name <> 'payout.completed'" },
    ],
};

const SCHEMA_5: Release = Release {
    sqlite: include_str!("databases/schema-5.sqlite.sql"),
    postgres: include_str!("databases/schema-5.postgres.sql"),
    rewritten: &[
        EVENT_COUNT,
        Rewritten { table: "events", column: "data", except_where: "FALSE" },
        Rewritten { table: "deliveries", column: "body", except_where: "FALSE" },
    ],
};

/// What the release of schema 5 answered for each delivery and event in its dumps.
const SCHEMA_5_ANSWERS: &str = include_str!("databases/schema-5.answers.json");

struct Table {
    name: String,
    /// As a `SELECT` lists them, with null for whatever a migration rewrites.
    columns: String,
}

impl Release {
    fn dump_for(&self, w: &World) -> &'static str {
        if text(&w.config["database"]).starts_with("postgres://") { self.postgres } else { self.sqlite }
    }

    async fn world(&self) -> World {
        let w = World::new().await;
        w.sql(&self.dump_for(&w).replace("https://shop.example", &w.receiver.url)).await;
        w
    }

    /// Those that hold a merchant's data. `volumes` has become a part of `totals`, and is compared apart.
    fn tables(&self) -> Vec<Table> {
        let dump = rusqlite::Connection::open_in_memory().unwrap();
        dump.execute_batch(self.sqlite).unwrap();
        let mut listing = dump.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").unwrap();

        let mut tables = Vec::new();
        for name in listing.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap) {
            let mut rows = dump.prepare(&format!("SELECT * FROM {name}")).unwrap();
            if rows.exists([]).unwrap() && !["meta", "leases", "volumes"].contains(&name.as_str()) {
                let columns: Vec<_> = rows.column_names().map(|column| self.unchanged_part(&name, column)).collect();
                tables.push(Table { name, columns: columns.join(", ") });
            }
        }
        assert!(tables.len() >= 14);
        tables
    }

    fn unchanged_part(&self, table: &str, column: &str) -> String {
        match self.rewritten.iter().find(|it| it.table == table && it.column == column) {
            Some(Rewritten { except_where, .. }) => format!("CASE WHEN {except_where} THEN {column} END"),
            None => column.to_owned(),
        }
    }

    async fn keep_copies(&self, w: &World) {
        for Table { name, .. } in self.tables() {
            w.sql(&format!("CREATE TABLE copy_of_{name} AS SELECT * FROM {name}")).await;
        }
    }

    /// A difference breaks the constraint, which is named for its table.
    async fn assert_whole(&self, w: &World) {
        for Table { name, columns } in self.tables() {
            let before = format!("SELECT {columns} FROM copy_of_{name}");
            let now = with_present_names(&format!("SELECT {columns} FROM {name}"));
            let present_table = with_present_names(&name);
            w.sql(&format!(
                "CREATE TEMP TABLE proof (lost BIGINT, rows_before BIGINT, rows_now BIGINT,
                    CONSTRAINT {name}_is_whole CHECK (lost = 0 AND rows_before = rows_now AND rows_now > 0));
                 INSERT INTO proof VALUES ((SELECT count(*) FROM ({before} EXCEPT {now}) AS lost),
                    (SELECT count(*) FROM copy_of_{name}), (SELECT count(*) FROM {present_table}))"
            ))
            .await;
        }
    }

    /// Upgrades the database, and gives what it then holds.
    async fn open_whole(&self, w: &World) -> Stored {
        self.keep_copies(w).await;
        let stored = Stored::load(&open_books(&w.settings()).await.unwrap().store).await;
        self.assert_whole(w).await;
        self.assert_volumes(w, &stored);
        stored.totals_add_up().unwrap();
        stored
    }

    fn assert_volumes(&self, w: &World, stored: &Stored) {
        let inserts = self.dump_for(w).lines().filter(|line| line.starts_with("INSERT") && line.contains("volumes"));
        let rows: Vec<_> = inserts.map(|line| line.replace(", ", ",")).collect();
        assert_eq!(stored.volumes.len(), rows.len());
        for Volume { merchant, day, asset, amount, transfers } in &stored.volumes {
            let values = format!("('{merchant}',{},'{asset}','{amount}',{transfers})", day.millis());
            assert!(rows.iter().any(|row| row.contains(&values)), "{values} is not among {rows:?}");
        }
    }
}

fn with_present_names(sql: &str) -> String {
    let sql = sql.replace("reader", "checkpoint");
    sql.replace("lane", "destination").replace("emissions", "contract_events")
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
    let mut w = SCHEMA_1.world().await;
    bring_to_the_present(&w).await;
    let stored = SCHEMA_1.open_whole(&w).await;
    assert_goes_on(&mut w, &stored).await;
}

#[tokio::test]
async fn the_rows_of_schema_1_take_the_present_form() {
    const AWKWARD: &str = concat!(
        r#"[{"at":"2026-12-26T10:16:40Z","status_code":null,"duration_ms":0,"error":"é },{\"at\":\" ,\"error\": \\"},"#,
        r#"{"at":"2026-12-26T10:16:40.001Z","status_code":500,"duration_ms":7,"error":"HTTP 500: 100%s },{"},"#,
        r#"{"at":"2026-12-26T10:16:40.999Z","status_code":200,"duration_ms":1,"error":null}]"#,
    );
    let w = SCHEMA_1.world().await;
    w.sql(&format!("UPDATE deliveries SET history = '{AWKWARD}' WHERE event_seq = 1")).await;
    let stored = SCHEMA_1.open_whole(&w).await;

    for delivery in &stored.deliveries {
        let history = serde_json::to_string(&delivery.history).unwrap();
        if delivery.event_seq == 1 {
            assert_eq!(history, AWKWARD);
        } else {
            assert!(SCHEMA_1.dump_for(&w).contains(&history.replace('\'', "''")), "{history}");
            assert_eq!(delivery.history.len(), delivery.attempts as usize);
        }
    }

    let of_contract = stored.deliveries.iter().find(|delivery| delivery.event == "settlement_proposed").unwrap();
    assert!(!of_contract.is_state);

    let event = stored.events.iter().find(|event| event.name == "payout.completed").unwrap();
    let data: Value = serde_json::from_str(&event.data).unwrap();
    let payout = stored.payouts.iter().find(|payout| data["payout_id"] == payout.id.as_str()).unwrap();
    assert_has(&data, json!({ "amount": payout.amount, "sent_amount": payout.amount, "tx_hash": payout.tx_hash }));
}

#[tokio::test]
async fn schema_5_opens_whole_and_goes_on() {
    let mut w = SCHEMA_5.world().await;
    bring_to_the_present(&w).await;
    let stored = SCHEMA_5.open_whole(&w).await;
    let superseded = stored.deliveries.iter().filter(|delivery| delivery.is_superseded);
    assert_eq!(superseded.map(|delivery| &delivery.event).collect::<Vec<_>>(), ["payment.underpaid"]);
    assert_goes_on(&mut w, &stored).await;
}

#[tokio::test]
async fn schema_5_gives_the_answers_that_its_release_gave() {
    let mut w = SCHEMA_5.world().await;
    bring_to_the_present(&w).await;
    // Nothing is sent or pruned while the answers are compared.
    let now = Clock::default().now().millis();
    w.sql(&format!("UPDATE endpoints SET paused = 1; UPDATE events SET created_at = {now}")).await;
    w.launch().await;

    let answers: Value = serde_json::from_str(SCHEMA_5_ANSWERS).unwrap();
    let feed = w.get("/v1/events").await;
    assert_eq!(list(&feed["events"]).len(), 16);
    for (event, answer) in list(&feed["events"]).iter().zip(list(&answers["events"])) {
        assert_has(event, answer.clone());
    }
    assert_eq!(list(&answers["deliveries"]).len(), 53);
    for answer in list(&answers["deliveries"]) {
        assert_has(&w.get(&format!("/v1/deliveries/{}", id(answer))).await, answer.clone());
    }
}

#[tokio::test]
async fn a_cursor_that_schema_5_gave_goes_on_also_if_it_is_newer_than_the_database() {
    let mut w = SCHEMA_5.world().await;
    bring_to_the_present(&w).await;
    w.sql(&format!("UPDATE events SET created_at = {}", Clock::default().now().millis())).await;
    w.launch().await;
    w.post("/v1/events", json!({ "type": "new", "data": {} })).await.ok();
    for (cursor, count) in [(14, 3), (16, 1), (5000, 1)] {
        assert_eq!(list(&w.get(&format!("/v1/events?cursor={cursor}")).await["events"]).len(), count);
    }
}

#[tokio::test]
async fn a_deposit_that_schema_5_announced_keeps_its_id_when_it_is_credited_again() {
    let answers: Value = serde_json::from_str(SCHEMA_5_ANSWERS).unwrap();
    let announced = list(&answers["events"]).iter().find(|event| event["type"] == "deposit.received").unwrap();
    let mut w = SCHEMA_5.world().await;
    bring_to_the_present(&w).await;
    w.sql(
        "DELETE FROM deliveries; DELETE FROM events;
         UPDATE transfers SET status = 'unmatched', reason = 'no_reference', address = NULL, closed_at = 1
         WHERE address IS NOT NULL",
    )
    .await;
    w.launch().await;
    let assign = format!("/v1/transfers/{}/assign", text(&announced["data"]["transfer_id"]));
    w.post(&assign, json!({ "address_id": announced["data"]["address_id"] })).await.ok();
    assert_eq!(w.get("/v1/events").await["events"][0]["event_id"], announced["event_id"]);
}

#[tokio::test]
async fn the_payer_of_an_open_payment_becomes_the_account_that_paid_most() {
    let w = SCHEMA_5.world().await;
    let stranger = lumenhook::sandbox::account("stranger");
    w.sql(&format!(
        "INSERT INTO transfers (merchant, position, id, epoch, status, intent, refunded, held, ordinal, account,
             direction, method, sender, recipient, asset, amount, closed_at)
         SELECT merchant, 1, id, 0, 'credited', id, '0.00', 0, 0, account, 'in', 'payment', '{stranger}', '', asset,
             '0.0000001', 1 FROM intents WHERE state = 'underpaid';
         UPDATE intents SET payer = '{stranger}' WHERE state = 'underpaid'"
    ))
    .await;
    let stored = Stored::load(&open_books(&w.settings()).await.unwrap().store).await;
    let underpaid = stored.intents.iter().find(|intent| intent.state.as_str() == "underpaid").unwrap();
    assert!(underpaid.payer.as_ref().is_some_and(|payer| *payer != stranger.address()));
}

#[tokio::test]
async fn an_erasure_takes_the_ids_that_schema_5_derived_from_a_customers() {
    let derived = ["abe793ba-e411-8146-baa4-6b0705655fca", "81d49ec0-efae-87f7-a801-fd2a820fc60f"];
    let mut w = SCHEMA_5.world().await;
    bring_to_the_present(&w).await;
    let now = Clock::default().now().millis();
    w.sql(&format!("UPDATE endpoints SET paused = 1; UPDATE events SET created_at = {now}")).await;
    w.launch().await;
    let traces = async || {
        let mut shown = w.get("/v1/events").await.to_string();
        for delivery in list(&w.get("/v1/deliveries?limit=100").await["deliveries"]) {
            shown += &w.get(&format!("/v1/deliveries/{}", id(delivery))).await.to_string();
        }
        derived.into_iter().filter(|id| shown.contains(id)).count()
    };
    assert_eq!(traces().await, 2);
    assert_eq!(w.post("/v1/customers/ada/redact", Value::Null).await.ok()["bindings"], 1);
    assert_eq!(traces().await, 0);
}

/// Each dump has queued deliveries, an open payment, an underpaid one and a refund that was sent.
async fn assert_goes_on(w: &mut World, stored: &Stored) {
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

    let of_xlm = |it: &&Value| it["asset"] == "XLM" && it["direction"] == "in";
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
    let is_ours = |event: &Value| event["address_id"] == address["id"];
    until("the deposit", async || w.webhooks("deposit.received", 1).await.into_iter().find(is_ours)).await;
}

#[tokio::test]
async fn a_kill_during_the_migration_loses_nothing() {
    for release in [SCHEMA_1, SCHEMA_5] {
        kill_at_each_step(&release).await;
    }
}

async fn kill_at_each_step(release: &Release) {
    let w = release.world().await;
    w.sql(
        "INSERT INTO transfers (merchant, position, id, epoch, status, reason, refunded, held, ordinal, account,
            direction, method, recipient, asset, amount, closed_at)
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5000)
         SELECT 'shop', n, CAST(n AS TEXT), 0, 'unmatched', 'no_reference', '0.00', 0, 0, id,
            'in', 'payment', id, 'XLM', '1.00', n FROM numbers, accounts WHERE merchant = 'shop'",
    )
    .await;
    release.keep_copies(&w).await;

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
    release.assert_whole(&w).await;
}

#[tokio::test]
async fn stored_links_can_be_found_and_their_money_is_counted() {
    let mut w = SCHEMA_5.world().await;
    bring_to_the_present(&w).await;
    w.sql(
        r#"UPDATE links SET terms = replace(replace(terms, 'A ticket', 'A \"ticket\" \\'),
               '"metadata":null', '"metadata":{"reference_id":"\u0000"}');
           UPDATE intents SET link = (SELECT id FROM links)"#,
    )
    .await;
    let stored = Stored::load(&open_books(&w.settings()).await.unwrap().store).await;
    stored.totals_add_up().unwrap();

    w.launch().await;
    let found = w.get("/v1/search?q=a+%22TICKET%22+%5C").await;
    assert!(!list(&found["links"][0]["totals"]).is_empty(), "{found}");
}

#[tokio::test]
async fn a_stored_refund_gets_the_customer_of_its_payment_or_its_deposit() {
    let of_a_payment = "UPDATE intents SET customer_id = 'found' WHERE id IN (SELECT about FROM payouts)";
    let of_a_deposit = "
        UPDATE addresses SET customer_id = 'found' WHERE id = (SELECT MIN(address) FROM transfers);
        UPDATE payouts SET intent = NULL, about = NULL,
            transfer = (SELECT MIN(id) FROM transfers WHERE address = (SELECT MIN(address) FROM transfers))";
    for change in [of_a_payment, of_a_deposit] {
        let mut w = SCHEMA_5.world().await;
        bring_to_the_present(&w).await;
        w.sql(change).await;
        w.launch().await;
        assert_eq!(w.get("/v1/payouts?customer_id=found&status=completed").await["payouts"][0]["kind"], "refund");
    }
}
