//! Databases that version 0.1.0 left damaged heal with no command, and only a true reset stops a watcher.

use std::time::Duration;

use futures_util::future::join_all;
use lumenhook::{
    clock::Clock,
    domain::{Network, Position, Time},
    sandbox::{Chain, Node, Op, Tx},
};
use serde_json::{Value, json};

use crate::support::{
    staging::{FIRST_LEDGER, SOURCES},
    *,
};

/// A million ledgers, as a distance between positions.
const FAR: i64 = 1_000_000 << 32;

/// A service that has credited 4 of an intent's 10, and has then been stopped.
async fn stopped_after_a_part_payment(source: &str) -> (World, Value) {
    let mut w = World::of_one_account(source).await;
    w.start().await;
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "4");
    w.story(&intent, &["underpaid 4.00"]).await;
    w.read_through(w.chain.latest()).await;
    w.stop().await;
    (w, intent)
}

/// Says that everything up to now has been read, whatever the cursor has passed over.
async fn prove_the_latest_ledger(w: &World) {
    let ledger = w.chain.latest();
    w.sql(&format!("UPDATE checkpoints SET through_ledger = {ledger}, through_at = {}", w.closed_at(ledger).millis()))
        .await;
}

/// Both parts are credited once, and reading everything again changes nothing.
async fn heals(w: &mut World, intent: &Value) {
    w.start().await;
    w.story(intent, &["underpaid 4.00", "completed 10.00"]).await;
    w.run(&["rescan", "--from", "2000000"]).await.succeeded();
    assert_eq!(list(&w.get("/v1/transfers").await["transfers"]).len(), 2);
    w.caught_up().await;
    w.ready(200).await;
}

#[tokio::test]
async fn a_cursor_far_past_the_tip_goes_back_for_what_it_missed() {
    async fn case(source: &str) {
        let (mut w, intent) = stopped_after_a_part_payment(source).await;
        w.pay(&intent, "6");
        w.close_empty(100);
        w.sql(&format!("UPDATE checkpoints SET cursor = cursor + {FAR}")).await;
        prove_the_latest_ledger(&w).await;
        heals(&mut w, &intent).await;
        w.run(&["audit"]).await.succeeded();
    }
    join_all(SOURCES.map(case)).await;
}

#[tokio::test]
async fn a_transfer_stored_far_past_the_tip_is_not_counted_again_in_its_true_place() {
    async fn case(source: &str) {
        let (mut w, intent) = stopped_after_a_part_payment(source).await;
        w.pay(&intent, "6");
        w.close_empty(100);
        w.sql(&format!(
            "UPDATE transfers SET position = position + {FAR}, id = CAST(position + {FAR} AS TEXT);
             UPDATE checkpoints SET cursor = (SELECT MAX(position) FROM transfers)"
        ))
        .await;
        prove_the_latest_ledger(&w).await;
        heals(&mut w, &intent).await;
    }
    join_all(SOURCES.map(case)).await;
}

#[tokio::test]
async fn a_cursor_that_has_been_past_the_tip_for_an_hour_goes_back_all_the_way() {
    async fn case(source: &str) {
        let mut w = World::of_one_account(source).await;
        w.give_history(720, |ledger| match ledger {
            5 | 400 => vec![Tx::new(Op::Payment(lumens(&ledger.to_string())), None)],
            _ => Vec::new(),
        })
        .await;
        w.start().await;
        w.stop().await;
        w.backdate(FIRST_LEDGER).await;
        w.sql(&format!("UPDATE checkpoints SET cursor = cursor + {FAR}")).await;
        prove_the_latest_ledger(&w).await;

        w.start().await;
        w.caught_up().await;
        assert_eq!(w.transfers("unmatched").await, ["5.00 no_reference", "400.00 no_reference"], "{source}");
    }
    join_all(SOURCES.map(case)).await;
}

#[tokio::test]
async fn a_stored_reset_that_never_happened_is_lifted() {
    async fn case(source: &str, error: Duration) {
        let (mut w, intent) = stopped_after_a_part_payment(source).await;
        w.sql(&format!("UPDATE checkpoints SET fault = 'reset', through_at = through_at + {}", error.as_millis()))
            .await;
        w.pay(&intent, "6");
        heals(&mut w, &intent).await;
        w.run(&["audit"]).await.succeeded();
    }
    let late = Duration::from_secs(3);
    let absurd = Time::DAY * 40;
    tokio::join!(case("horizon", late), case("horizon", absurd), case("rpc", late), case("rpc", absurd));
}

#[tokio::test]
async fn a_stored_close_time_from_the_future_expires_nothing_and_is_no_reset() {
    async fn case(source: &str) {
        let (mut w, intent) = stopped_after_a_part_payment(source).await;
        w.sql(&format!("UPDATE checkpoints SET through_at = through_at + {}", (Time::DAY * 40).as_millis())).await;
        w.pay(&intent, "6");
        heals(&mut w, &intent).await;
        assert!(!w.log().contains("has been reset"), "{source}");
    }
    join_all(SOURCES.map(case)).await;
}

/// A stopped service whose account counts from tomorrow, and an intent that has been paid in full unseen.
async fn added_tomorrow(source: &str) -> (World, Value) {
    let mut w = World::of_one_account(source).await;
    w.start().await;
    let intent = w.intent(json!({})).await;
    w.stop().await;
    w.pay(&intent, "4");
    w.pay(&intent, "6");
    w.close_empty(10);

    let tomorrow = (Clock::default().now() + Time::DAY).millis();
    let unplaced = Position::MAX;
    w.sql(&format!(
        "UPDATE accounts SET since = {tomorrow};
         UPDATE checkpoints SET start_at = {tomorrow}, cursor = {unplaced}, through_ledger = NULL, through_at = NULL"
    ))
    .await;
    (w, intent)
}

#[tokio::test]
async fn an_account_that_is_to_start_tomorrow_is_read_today() {
    async fn case(source: &str, has_been_placed: bool) {
        let (mut w, intent) = added_tomorrow(source).await;
        w.node.change(|quirks| quirks.oldest = FIRST_LEDGER - 1000);
        if has_been_placed {
            // Its watcher began at the tip, and has dropped both payments as too early.
            let tip = Position::end_of(w.chain.latest());
            w.sql(&format!("UPDATE checkpoints SET start_at = NULL, cursor = {tip}")).await;
            prove_the_latest_ledger(&w).await;
        }
        w.start().await;
        w.story(&intent, &["underpaid 4.00", "completed 10.00"]).await;
    }
    tokio::join!(case("horizon", false), case("horizon", true), case("rpc", false), case("rpc", true));
}

#[tokio::test]
async fn mending_a_start_in_the_future_makes_no_gap_of_a_short_history() {
    let (mut w, intent) = added_tomorrow("horizon").await;
    heals(&mut w, &intent).await;
}

#[tokio::test]
async fn a_reset_is_declared_only_when_no_provider_has_our_chain() {
    async fn case(source: &str) {
        let (mut w, intent) = stopped_after_a_part_payment(source).await;
        let new_chain = Chain::new(Network::testnet(), Clock::default());
        new_chain.reset(1000);
        let after_reset = Node::new(&new_chain).listen().await.unwrap();
        let faithful = w.proxy().await;

        w.use_providers(&[&after_reset.url, &faithful.url]);
        w.start().await;
        faithful.rounds(4).await;
        w.run(&["rescan", "--accept-gap"]).await.failed_with(&["nothing is missing"]);
        w.caught_up().await;
        assert!(!w.stop().await.contains("has been reset"), "{source}");

        // Its latest ledger has been the older of the two, and is now the newer.
        let _ticker = new_chain.keep_closing(Duration::from_millis(500));
        w.use_providers(&[&after_reset.url]);
        w.launch().await;
        until("the reason", async || w.ready(503).await.contains("has been reset").then_some(())).await;
        w.run(&["rescan"]).await.failed_with(&["reset", "--accept-gap"]);
        w.story(&intent, &["underpaid 4.00"]).await;
    }
    join_all(SOURCES.map(case)).await;
}

#[tokio::test]
async fn accepting_a_gap_is_refused_when_nothing_is_missing() {
    async fn case(source: &str, damage: &str) {
        let (mut w, intent) = stopped_after_a_part_payment(source).await;
        w.sql(damage).await;
        w.run(&["rescan", "--accept-gap"]).await.failed_with(&["nothing is missing"]);
        w.pay(&intent, "6");
        heals(&mut w, &intent).await;
    }
    let false_gap = "UPDATE checkpoints SET fault = 'gap'";
    let false_reset = "UPDATE checkpoints SET fault = 'reset', through_at = through_at + 3000";
    tokio::join!(case("horizon", false_gap), case("horizon", false_reset), case("rpc", false_reset));
}
