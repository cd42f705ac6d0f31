//! What an operator does and meets over months: a reload, pruning, a small disk and a damaged file.

use std::{fs, process::Command};

use futures_util::future::join_all;
use lumenhook::sandbox::{Node, Received, account};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

/// Writes the settings, sends SIGHUP, and gives what was logged up to `outcome`.
async fn reload(w: &World, outcome: &str) -> String {
    let before = w.log().len();
    w.write_settings();
    w.process.as_ref().unwrap().signal("HUP");
    until(outcome, async || Some(w.log().split_off(before)).filter(|log| log.contains(outcome))).await
}

#[tokio::test]
async fn a_hangup_reloads_merchants_providers_and_rates() {
    let mut w = World::started().await;
    let intent = w.intent(json!({})).await;
    let other_node = Node::new(&w.chain).listen().await.unwrap();
    w.node.change(|quirks| quirks.down = Some(503));
    w.use_providers(&[&other_node.url]);
    w.config["merchants"][1] =
        json!({ "id": "new", "account": account("new"), "api_key": ADMIN, "webhook_secret": SECRET });
    w.config["rates"] = json!({ "fixed": { "XLM/EUR": "0.5" } });
    w.config["webhooks"]["timeout_secs"] = 3.into();

    let log = reload(&w, "reloaded").await;
    assert_eq!(log.matches("needs a restart").count(), 1, "{log}");
    assert!(log.contains("webhooks.timeout_secs has changed"));
    let status_for = async |key| w.anonymous(Method::GET, "/v1/payments").bearer_auth(key).reply().await.status;
    assert_eq!([status_for(ADMIN).await, status_for(OTHER_KEY).await], [200, 401]);
    let priced = w.post("/v1/payments", json!({ "price": { "amount": "1", "currency": "EUR" } })).await.ok();
    assert_eq!(priced["amount"], "2.00");
    w.pay(&intent, "10");
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn a_reload_ends_the_old_admin_secret_and_rotates_a_webhook_secret_with_its_overlap() {
    let mut w = World::new().await;
    w.config["merchants"][0]["webhook_profile"] = "standard".into();
    w.start().await;
    let signatures = async |w: &World| {
        let event = w.post("/v1/endpoints/default/ping", json!(null)).await.ok();
        let is_it = |hook: &Received| hook.header("webhook-id") == event["event_id"];
        let hook = until("the ping", async || accepted(&w.receiver).into_iter().find(is_it)).await;
        hook.header("webhook-signature").split(' ').count()
    };
    assert_eq!(signatures(&w).await, 1);

    w.config["admin_secret"] = OTHER_KEY.into();
    w.config["merchants"][0]["webhook_secret"] = SECRET.replace("whsec_b", "whsec_c").into();
    assert!(!reload(&w, "reloaded").await.contains("needs a restart"));
    w.admin(Method::GET, "/v1/merchants", json!(null)).await.refused(401, "unauthorized");
    w.anonymous(Method::GET, "/v1/merchants").header("X-Admin-Secret", OTHER_KEY).reply().await.ok();
    assert_eq!(signatures(&w).await, 2);

    w.start().await;
    assert_eq!(signatures(&w).await, 2, "the overlap outlasts a restart");
}

#[tokio::test]
async fn wrong_settings_are_not_reloaded_in_part() {
    let mut w = World::started().await;
    let good = w.config.clone();
    let faults = [
        ("/merchants/1/account", json!("nonsense"), "merchants[1].account"),
        ("/merchants/1/account", json!(shop()), "account"),
        ("/database", json!("another.db"), "needs a restart"),
    ];
    for (setting, value, words) in faults {
        w.config = good.clone();
        w.config["merchants"][0]["api_key"] = ADMIN.into();
        *w.config.pointer_mut(setting).unwrap() = value;
        assert!(reload(&w, "keeping the old settings").await.contains(words), "{setting}");
        w.intent(json!({})).await;
    }
}

#[tokio::test]
async fn retention_prunes_what_is_done_with_and_the_file_shrinks() {
    let mut w = World::on_sqlite().await;
    w.config["webhooks"]["retention_days"] = 1.into();
    w.start().await;
    let large = json!({ "type": "large", "data": { "text": "a".repeat(30_000) } });
    join_all((0..100).map(async |_| w.post("/v1/events", large.clone()).await.ok())).await;
    w.post(&format!("/v1/payments/{}/cancel", id(&w.intent(json!({})).await)), Value::Null).await.ok();
    w.webhook("payment.cancelled").await;
    w.webhooks("large", 100).await;
    w.stop().await;
    w.sql(
        "UPDATE events SET created_at = created_at - 90000000; UPDATE actions SET created_at = created_at - 90000000;
         UPDATE deliveries SET status = 'dismissed' WHERE event_seq = 1;
         UPDATE deliveries SET status = 'failed', is_superseded = 1 WHERE event_seq = 2;
         UPDATE deliveries SET status = 'failed' WHERE event_seq = 3;
         INSERT INTO contract_events VALUES ('C', 'old', 'a', 0, NULL, 1), ('C', 'new', 'b', 0, NULL, NULL)",
    )
    .await;

    w.start().await;
    let database = w.folder().join("lumenhook.db");
    let reader = rusqlite::Connection::open(&database).unwrap();
    let number = |sql| reader.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    until("the pages to be returned", async || (number("PRAGMA page_count") < 250).then_some(())).await;
    until("the last event", async || (number("SELECT COUNT(*) FROM events") == 1).then_some(())).await;
    assert_eq!(number("SELECT seq FROM events"), 3);
    assert_eq!(w.get("/v1/actions").await["actions"], json!([]));
    assert_eq!(number("SELECT COUNT(*) FROM contract_events"), 1);
    assert!(w.run(&["compact"]).await.succeeded().contains("now takes"));
    assert!(fs::metadata(&database).unwrap().len() < 1 << 20);
    w.caught_up().await;
}

/// `serve` under a limit on the size of each file, which needs no root.
async fn serve_within(w: &mut World, kib: usize) {
    w.write_settings();
    let mut command = Command::new("bash");
    let script = format!("ulimit -S -f {kib}; exec \"$0\" serve \"$@\"");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_lumenhook")]).current_dir(w.folder());
    w.process = Some(Process::start(command).await);
}

#[tokio::test]
async fn a_small_disk_fills_with_data_and_the_service_starts_on_it() {
    let mut w = World::on_sqlite().await;
    serve_within(&mut w, 2048).await;
    let body = json!({ "amount": "1", "metadata": { "text": "a".repeat(3000) } });
    let mut stored = 0;
    while w.post("/v1/payments", body.clone()).await.status == 201 {
        stored += 1;
    }
    assert!(stored > 300, "only {stored} were stored");

    w.process = None;
    serve_within(&mut w, 40).await;
    assert!(w.log().contains("cannot be written"), "{}", w.log());
    assert_eq!(list(&w.get("/v1/payments").await["payments"]).len(), 50);
    w.post("/v1/payments", body).await.refused(503, "database_unavailable");
}

#[tokio::test]
async fn a_destroyed_page_and_a_wiped_file_are_named() {
    let mut w = World::on_sqlite().await;
    w.start().await;
    w.caught_up().await;
    w.stop().await;
    let database = w.folder().join("lumenhook.db");
    let root = "SELECT rootpage FROM sqlite_schema WHERE name = 'transfers'";
    let page: u32 = rusqlite::Connection::open(&database).unwrap().query_row(root, [], |row| row.get(0)).unwrap();
    let mut bytes = fs::read(&database).unwrap();
    bytes[(page as usize - 1) * 4096..][..4096].fill(0xff);
    fs::write(&database, bytes).unwrap();
    w.run(&["check"]).await.failed_with(&["FAULT database", "restore a backup"]);

    fs::write(&database, "").unwrap();
    w.run(&["check"]).await.failed_with(&["is empty"]);
    w.run(&["serve"]).await.failed_with(&["is empty", "Restore a backup"]);
    fs::remove_file(&database).unwrap();
    w.start().await;
    assert!(w.log().contains("making a new database"));
}

#[tokio::test]
async fn the_files_that_hold_secrets_are_their_owners_alone() {
    use std::{fs, os::unix::fs::PermissionsExt};

    let mut w = World::on_sqlite().await;
    let prepared = w.folder().join("lumenhook.db");
    fs::write(&prepared, "").unwrap();
    fs::set_permissions(&prepared, fs::Permissions::from_mode(0o644)).unwrap();
    w.start().await;
    w.run(&["backup", "copy.db"]).await.succeeded();
    w.run(&["init", "--config", "new.toml"]).await.succeeded();
    for name in ["lumenhook.db", "lumenhook.db-wal", "copy.db", "new.toml"] {
        assert_eq!(fs::metadata(w.folder().join(name)).unwrap().permissions().mode() & 0o777, 0o600, "{name}");
    }
}
