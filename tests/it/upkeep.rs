//! What takes minutes or months, on a virtual clock: superseding, pruning and letting go of an account.

use std::time::Duration;

use lumenhook::{
    delivery::Selection,
    domain::WatchScope,
    domain::{DeliveryStatus, ProfileName, Time},
    merchants::{Directory, MerchantChange},
    sandbox::account,
    service::open_books,
    upkeep::housekeeping,
};

use crate::support::{World, auditor::Stored, clockwork::Clockwork, shop};

#[tokio::test(flavor = "multi_thread")]
async fn after_ten_minutes_a_later_state_goes_right_behind_a_stuck_one_and_supersedes_it() {
    let c = Clockwork::new().await;
    let intent = c.intent(r#"{"amount": 10}"#).await;
    c.after(Duration::ZERO, &[(&intent, "4"), (&intent, "6")]).await;
    for minutes in [0, 1, 8] {
        c.after(Duration::from_mins(minutes), &[]).await;
        assert_eq!(c.deliver("payment.underpaid").await, ["payment.underpaid"]);
    }
    c.after(Duration::from_mins(1), &[]).await;
    assert_eq!(c.deliver("payment.underpaid").await, ["payment.underpaid", "payment.completed"]);
    let stuck = Stored::load(&c.bookkeeper.store).await.deliveries.pop().unwrap();
    assert_eq!(
        (stuck.status.as_str(), stuck.last_error(), stuck.tries, stuck.attempts),
        ("failed", Some("superseded by payment.completed"), 3, 4)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn news_of_unmatched_money_never_supersedes_a_completion() {
    let c = Clockwork::new().await;
    let intent = c.intent(r#"{"amount": 10}"#).await;
    c.after(Duration::ZERO, &[(&intent, "10"), (&intent, "1")]).await;
    c.after(Duration::from_mins(10), &[]).await;
    assert_eq!(c.deliver("payment.completed").await, ["payment.completed", "transfer.unmatched"]);
    c.after(Duration::from_mins(1), &[]).await;
    assert_eq!(c.deliver("").await, ["payment.completed"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_delivered_events_are_pruned_and_only_after_ninety_days() {
    let c = Clockwork::new().await;
    let mut intents = Vec::new();
    for _ in 0..450 {
        intents.push(c.intent(r#"{"amount": 10, "ttl_secs": 5}"#).await);
    }
    c.after(Duration::ZERO, &[(&intents[0], "10")]).await;
    c.after(Duration::from_mins(1), &[]).await;
    assert_eq!(c.deliver("payment.completed").await.len(), 450);
    for (days, events) in [(89, 450), (2, 1)] {
        c.after(Time::DAY * days, &[]).await;
        housekeeping::tidy(&c.bookkeeper, housekeeping::RETENTION).await.unwrap();
        let stored = Stored::load(&c.bookkeeper.store).await;
        assert_eq!(
            (stored.events.len(), stored.deliveries.len(), stored.intents.len(), stored.transfers.len()),
            (events, events, 450, 1)
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replaced_account_is_watched_until_thirty_days_after_its_last_open_intent() {
    let c = Clockwork::new().await;
    c.intent(r#"{"amount": 10, "ttl_secs": 1728000}"#).await;
    let merchant = c.merchant.clone();
    let change = MerchantChange { account: Some(account("newer")), ..Default::default() };
    Directory::edit(&c.bookkeeper.store, &c.bookkeeper.clock, move |directory| directory.change(&merchant, change))
        .await
        .unwrap();
    for day in 1..=52 {
        c.after(Time::DAY, &[]).await;
        housekeeping::tidy(&c.bookkeeper, housekeeping::RETENTION).await.unwrap();
        assert_eq!(c.scopes().await.contains(&WatchScope::Account(shop())), day <= 50, "day {day}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_requeued_completion_goes_ahead_of_later_news_that_is_waiting() {
    let c = Clockwork::new().await;
    let intent = c.intent(r#"{"amount": 10}"#).await;
    c.after(Duration::ZERO, &[(&intent, "10")]).await;
    while !c.deliver("payment.completed").await.is_empty() {
        c.after(Time::DAY * 2, &[]).await;
    }
    c.after(Duration::ZERO, &[(&intent, "1")]).await;
    c.deliver("transfer.unmatched").await;
    c.queue.redeliver(Selection::all(&c.merchant, DeliveryStatus::Failed)).await.unwrap();
    assert_eq!(c.deliver("").await, ["payment.completed", "transfer.unmatched"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_intent_waits_for_the_ledger_while_an_older_one_expires() {
    let c = Clockwork::new().await;
    c.intent(r#"{"amount": 10, "ttl_secs": 5}"#).await;
    let newer = c.intent(r#"{"amount": 10, "ttl_secs": 600}"#).await;
    c.close(Duration::from_mins(5), &[]);
    c.read().await;
    c.close(Duration::from_mins(1), &[(&newer, "10")]);
    c.close(Time::DAY, &[]);
    c.expire().await;
    assert_eq!(c.deliver("").await, ["payment.expired"]);
    c.read().await;
    assert_eq!(c.deliver("").await, ["payment.completed"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_default_profile_outlasts_a_weekend() {
    let c = Clockwork::new().await;
    let merchant = c.merchant.clone();
    let change = MerchantChange { webhook_profile: Some(ProfileName::DEFAULT), ..Default::default() };
    Directory::edit(&c.bookkeeper.store, &c.bookkeeper.clock, move |directory| directory.change(&merchant, change))
        .await
        .unwrap();
    c.queue.repair_all().await.unwrap();
    let intent = c.intent(r#"{"amount": 10}"#).await;
    c.after(Duration::ZERO, &[(&intent, "10")]).await;
    for _ in 0..71 * 6 {
        c.deliver("payment.completed").await;
        c.bookkeeper.clock.advance(Duration::from_mins(10));
    }
    c.bookkeeper.clock.advance(Duration::from_hours(1));
    assert_eq!(c.deliver("").await, ["payment.completed"]);
}

#[tokio::test]
async fn a_file_that_an_erasure_could_not_write_anew_is_wiped_at_most_once_a_day() {
    let w = World::on_sqlite().await;
    let bookkeeper = open_books(&w.settings()).await.unwrap();
    let is_left_after_erasure = async |number: u32| {
        let counted = format!("INSERT OR REPLACE INTO meta VALUES ('erasures', '{number}')");
        let left_behind = "UPDATE meta SET value = replace(hex(zeroblob(9000)), '00', 'zebra') WHERE name = 'erasures'";
        w.sql(&format!("PRAGMA secure_delete = OFF; {counted}; {left_behind}")).await;
        w.sql(&format!("PRAGMA secure_delete = OFF; {counted}")).await;
        housekeeping::tidy(&bookkeeper, housekeeping::RETENTION).await.unwrap();
        !w.in_database_files(&["zebra"]).is_empty()
    };
    assert!(!is_left_after_erasure(1).await);
    assert!(is_left_after_erasure(2).await);
}
