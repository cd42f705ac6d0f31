//! An older backup is put in place, and the merchant's receiver is none the worse for it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

async fn backed_up() -> World {
    let mut w = World::on_sqlite().await;
    w.start().await;
    note(&w, "kept").await;
    w.run(&["backup", "copy.db"]).await.succeeded();
    w
}

async fn restore(w: &mut World) {
    w.stop().await;
    for name in ["lumenhook.db-wal", "lumenhook.db-shm"] {
        std::fs::remove_file(w.folder().join(name)).ok();
    }
    std::fs::copy(w.folder().join("copy.db"), w.folder().join("lumenhook.db")).unwrap();
    w.start().await;
}

/// Raises an event of this name, and gives its cursor.
async fn note(w: &World, name: &str) -> String {
    text(&w.post("/v1/events", json!({ "type": name, "data": {} })).await.ok()["cursor"]).to_owned()
}

async fn feed_after(w: &World, cursor: &str) -> Vec<String> {
    let page = w.get(&format!("/v1/events?cursor={cursor}")).await;
    list(&page["events"]).iter().map(|event| text(&event["type"]).to_owned()).collect()
}

#[tokio::test]
async fn a_cursor_from_before_a_restore_skips_nothing_however_many_events_follow() {
    let mut w = backed_up().await;
    note(&w, "lost").await;
    let cursor = note(&w, "lost").await;
    restore(&mut w).await;

    let mut expected = Vec::new();
    for name in ["one", "two", "three"] {
        assert_eq!(feed_after(&w, &cursor).await, expected);
        let latest = note(&w, name).await;
        assert_eq!(feed_after(&w, &latest).await, [""; 0]);
        expected.push(name);
    }
    assert_eq!(feed_after(&w, &cursor).await, expected);
}

#[tokio::test]
async fn a_cursor_from_a_clock_that_was_ahead_skips_nothing_either() {
    let mut w = backed_up().await;
    note(&w, "lost").await;
    w.sql("UPDATE events SET created_at = created_at + 31536000000 WHERE name = 'lost'").await;
    let cursor = text(&w.get("/v1/events?type=lost").await["events"][0]["cursor"]).to_owned();
    restore(&mut w).await;
    note(&w, "new").await;
    assert_eq!(feed_after(&w, &cursor).await, ["kept", "new"]);
}

#[tokio::test]
async fn a_cursor_skips_nothing_once_a_clock_that_was_behind_has_passed_its_time() {
    let mut w = backed_up().await;
    note(&w, "lost").await;
    note(&w, "lost").await;
    let lost = note(&w, "lost").await;
    restore(&mut w).await;
    note(&w, "one").await;
    tokio::time::sleep(Duration::from_millis(5)).await;
    let reached = note(&w, "two").await;

    // The lost event bears a time that this clock has only just reached.
    let (number, _) = lost.split_once('_').unwrap();
    let (_, time) = reached.split_once('_').unwrap();
    assert_eq!(feed_after(&w, &format!("{number}_{time}")).await, ["one", "two"]);
}

#[tokio::test]
async fn a_cursor_whose_event_was_pruned_repeats_no_older_one() {
    let w = backed_up().await;
    tokio::time::sleep(Duration::from_millis(5)).await;
    let cursor = note(&w, "pruned").await;
    w.sql("DELETE FROM deliveries; DELETE FROM events WHERE name = 'pruned'").await;
    note(&w, "new").await;
    assert_eq!(feed_after(&w, &cursor).await, ["new"]);
}

#[tokio::test]
async fn a_deposit_has_one_id_whichever_address_it_is_credited_to() {
    // Her first address is from before an upgrade, and is active again after the restore.
    let mut w = World::on_sqlite().await;
    w.start().await;
    let old = w.post("/v1/addresses", json!({ "customer_id": "ada" })).await.ok();
    w.sql("UPDATE addresses SET in_event_ids_until = 1").await;
    w.run(&["backup", "copy.db"]).await.succeeded();
    w.post(&format!("/v1/addresses/{}/close", id(&old)), Value::Null).await.ok();
    let lost = w.post("/v1/addresses", json!({ "customer_id": "ada" })).await.ok();
    w.chain.close(vec![payment_in(usdc(), &lost, "10")]);
    let first = w.webhook("deposit.received").await;

    restore(&mut w).await;
    w.webhook("transfer.unmatched").await;
    let address = w.post("/v1/addresses", json!({ "customer_id": "ada" })).await.ok();
    let assign = format!("/v1/transfers/{}/assign", text(&first["transfer_id"]));
    w.post(&assign, json!({ "address_id": id(&address) })).await.ok();
    let ids: Vec<Value> = w.webhooks("deposit.received", 2).await.iter().map(|it| it["event_id"].clone()).collect();
    assert_eq!(ids, [first["event_id"].clone(), first["event_id"].clone()]);
}

#[tokio::test]
async fn since_brings_back_a_lost_address_with_its_deposits_ids() {
    let mut w = backed_up().await;
    let lost = w.post("/v1/addresses", json!({ "customer_id": "ada" })).await.ok();
    w.chain.close(vec![payment_in(usdc(), &lost, "10")]);
    let first = w.webhook("deposit.received").await;

    restore(&mut w).await;
    w.webhook("transfer.unmatched").await;
    w.post("/v1/addresses", json!({ "customer_id": "ada", "memo": lost["memo"], "since": "2020-01-01" })).await.ok();
    let again = w.webhooks("deposit.received", 2).await.remove(1);
    assert_has(&again, json!({ "event_id": first["event_id"], "customer_id": "ada", "amount": "10.00" }));
}
