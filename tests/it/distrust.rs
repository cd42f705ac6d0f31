//! Providers that lie, once or for a while. No lie may expire a payment, hide one, or count one twice.

use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::join_all;
use lumenhook::{
    domain::{Memo, Time},
    sandbox::{Node, Op, Tx, account},
};
use serde_json::{Value, json};

use crate::support::{
    lying::{behind_a_proxy, completes_all_the_same, entries, first_record},
    proxy::{Asked, Proxy},
    staging::{FIRST_LEDGER, SOURCES},
    *,
};

/// A million ledgers, as a distance between positions.
const FAR: i64 = 1_000_000 << 32;

fn tip_closed_later(by: Duration) -> impl FnMut(&Asked, &mut Value) -> bool {
    move |asked, reply| {
        if !asked.is_tip() {
            return false;
        }
        if let Some(health) = reply.get_mut("result") {
            let secs: u64 = text(&health["latestLedgerCloseTime"]).parse().unwrap();
            health["latestLedgerCloseTime"] = (secs + by.as_secs()).to_string().into();
        } else {
            let closed_at: Time = text(&reply["history_latest_ledger_closed_at"]).parse().unwrap();
            reply["history_latest_ledger_closed_at"] = json!(closed_at + by);
        }
        true
    }
}

/// Adds to the position in a Horizon token, or in an RPC id such as `0008589934592004096-0000000000`.
fn shift(token: &mut Value, by: i64) {
    let shifted = |position: &str| position.parse::<i64>().unwrap() + by;
    *token = match text(token).split_once('-') {
        Some((position, index)) => format!("{:019}-{index}", shifted(position)).into(),
        None => shifted(text(token)).to_string().into(),
    };
}

/// Moves a Horizon record to a distant ledger, with no field left to disagree.
fn move_far(record: &mut Value) {
    shift(&mut record["id"], FAR);
    shift(&mut record["paging_token"], FAR);
    let transaction = &mut record["transaction"];
    shift(&mut transaction["paging_token"], FAR);
    transaction["ledger"] = (transaction["ledger"].as_i64().unwrap() + (FAR >> 32)).into();
}

/// The lie goes on until after the intent's deadline and margin.
async fn outlast_the_lie(w: &World, proxy: &Proxy, intent: &Value) {
    w.outlast(intent).await;
    proxy.has_spoiled(proxy.spoiled() + 1).await;
    proxy.be_honest();
}

#[tokio::test]
async fn a_late_close_time_is_no_reset_and_the_advice_for_one_counts_nothing_twice() {
    async fn case(source: &str, times: usize) {
        let (w, proxy) = behind_a_proxy(source).await;
        let intent = w.intent(json!({})).await;
        w.pay(&intent, "5");
        w.story(&intent, &["underpaid 5.00"]).await;

        proxy.lie(times, tip_closed_later(Duration::from_secs(3)));
        proxy.has_spoiled(times).await;
        proxy.rounds(4).await;
        w.ready(200).await;
        w.run(&["rescan", "--accept-gap"]).await.failed_with(&["nothing is missing"]);
        w.run(&["rescan", "--from", "2000000"]).await.succeeded();

        w.story(&intent, &["underpaid 5.00"]).await;
        assert_eq!(w.transfers("credited").await, ["5.00"], "{source}");
        assert!(!w.log().contains("has been reset"), "{source}");
    }
    tokio::join!(case("horizon", 1), case("horizon", 3), case("rpc", 1), case("rpc", 3));
}

#[tokio::test]
async fn a_close_time_from_the_future_expires_nothing() {
    async fn case(source: &str, ahead: Duration) {
        let (w, proxy) = behind_a_proxy(source).await;
        let intent = w.intent(json!({ "ttl_secs": 55 })).await;
        proxy.lie(3, tip_closed_later(ahead));
        proxy.has_spoiled(3).await;
        proxy.rounds(1).await;

        w.pay(&intent, "10");
        w.story(&intent, &["completed 10.00"]).await;
        w.ready(200).await;
    }
    // Near enough to pass for a skewed clock, and still past the deadline.
    let plausible = Duration::from_secs(58);
    let absurd = Time::DAY * 40;
    tokio::join!(case("horizon", absurd), case("horizon", plausible), case("rpc", absurd), case("rpc", plausible));
}

#[tokio::test]
async fn a_record_in_a_false_place_hides_no_later_payment_and_is_counted_once() {
    async fn case(source: &str, misplace: fn(&mut Value)) {
        let (w, proxy) = behind_a_proxy(source).await;
        let intent = w.intent(json!({})).await;
        proxy.lie(1, move |asked, reply| {
            let Some(entries) = entries(asked, reply) else { return false };
            misplace(&mut entries[0]);
            true
        });
        w.pay(&intent, "4");
        proxy.has_spoiled(1).await;
        completes_all_the_same(&w, &intent).await;
    }
    tokio::join!(
        case("horizon", move_far),
        case("horizon", |record| shift(&mut record["paging_token"], FAR)),
        case("horizon", |record| shift(&mut record["paging_token"], 1 << 12)),
        case("rpc", |event| shift(&mut event["id"], FAR)),
        case("rpc", |event| shift(&mut event["id"], 1 << 12)),
    );
}

#[tokio::test]
async fn a_streamed_record_far_past_the_tip_hides_no_later_payment_and_is_counted_once() {
    let (w, proxy) = behind_a_proxy("horizon").await;
    let intent = w.intent(json!({})).await;
    // Pages stay behind, so that the stream is the first to tell.
    w.node.change(|quirks| quirks.page_lag = 1000);
    w.pay(&intent, "4");
    let mut record = first_record(&w);
    move_far(&mut record);
    proxy.stream(&record).await;
    proxy.rounds(2).await;
    w.node.change(|quirks| quirks.page_lag = 0);
    completes_all_the_same(&w, &intent).await;
}

#[tokio::test]
async fn an_rpc_cursor_far_past_the_tip_hides_no_later_payment() {
    let (w, proxy) = behind_a_proxy("rpc").await;
    let intent = w.intent(json!({})).await;
    proxy.lie(1, |asked, reply| {
        if entries(asked, reply).is_none() {
            return false;
        }
        shift(&mut reply["result"]["cursor"], FAR);
        true
    });
    w.pay(&intent, "4");
    proxy.has_spoiled(1).await;
    completes_all_the_same(&w, &intent).await;
}

#[tokio::test]
async fn a_404_for_an_account_with_history_is_retried_and_expires_nothing() {
    let (w, proxy) = behind_a_proxy("horizon").await;
    w.caught_up().await;
    proxy.refuse(Asked::is_page, StatusCode::NOT_FOUND);
    let intent = w.intent(json!({ "ttl_secs": 3 })).await;
    w.pay(&intent, "10");
    outlast_the_lie(&w, &proxy, &intent).await;
    w.story(&intent, &["completed 10.00"]).await;
}

/// Leaves the first entry out of one page. It also spoils the shop's balance, which would show the payment too.
fn leave_out_one_payment() -> impl FnMut(&Asked, &mut Value) -> bool {
    let mut is_done = false;
    move |asked, reply| {
        if asked.call["method"] == "getLedgerEntries" || asked.url.path().ends_with(shop().as_str()) {
            *reply = Value::Null;
        }
        let Some(entries) = entries(asked, reply).filter(|_| !is_done) else { return false };
        entries.remove(0);
        is_done = true;
        true
    }
}

#[tokio::test]
async fn one_page_that_leaves_a_payment_out_expires_nothing() {
    // With 13 accounts, either source downloads the whole network's payments.
    let cases = [("horizon", 0), ("horizon", 12), ("rpc", 0), ("rpc", 12)];
    let play = async |(source, other_accounts)| {
        let mut w = World::of_one_account(source).await;
        w.add_merchants(other_accounts);
        let proxy = w.proxy().await;
        w.start().await;
        w.caught_up().await;
        let intent = w.intent(json!({ "ttl_secs": 3 })).await;
        proxy.keep_lying(leave_out_one_payment());
        w.chain.close(vec![payment(&intent, "10"), Tx::new(Op::Payment(lumens("1")), None)]);
        proxy.has_spoiled(1).await;
        w.story(&intent, &["completed 10.00"]).await;
    };
    join_all(cases.map(play)).await;
}

#[tokio::test]
async fn one_page_that_leaves_a_payment_out_of_a_catch_up_by_account_loses_nothing() {
    let mut w = World::of_one_account("horizon").await;
    w.add_merchants(12);
    let paid = || Tx::new(Op::Payment(lumens("10")), Some(Memo::Text("order-7".into())));
    let stray = || Tx::new(Op::Payment(lumens("1")), None);
    w.give_history(200, |ledger| if ledger == 20 { vec![paid(), stray()] } else { Vec::new() }).await;
    w.start().await;
    w.caught_up().await;
    let intent = w.intent(json!({ "memo": "order-7" })).await;
    w.stop().await;
    w.backdate(FIRST_LEDGER).await;
    w.sql(&format!("UPDATE intents SET created_at = {}", w.closed_at(FIRST_LEDGER).millis())).await;

    let proxy = w.proxy().await;
    proxy.keep_lying(leave_out_one_payment());
    w.start().await;
    w.story(&intent, &["completed 10.00"]).await;
    w.read_for_good().await;
    assert_eq!(proxy.spoiled(), 1);

    let asked = proxy.take_asked();
    let earliest = asked.iter().filter(|asked| asked.url.path() == "/payments").map(Asked::cursor).min().unwrap();
    assert!(earliest.ledger() > FIRST_LEDGER + 150, "the network is read from {earliest}");
}

#[tokio::test]
async fn the_audit_doubts_a_404_for_an_account_with_history() {
    let (mut w, proxy) = behind_a_proxy("horizon").await;
    w.chain.close(vec![Tx::new(Op::Payment(lumens("3")), None)]);
    w.read_through(w.chain.latest()).await;
    w.stop().await;
    proxy.refuse(Asked::is_page, StatusCode::NOT_FOUND);

    let audit = w.run(&["audit"]).await;
    assert!(!audit.out.contains("DIFFERENCE"), "{audit:?}");
    audit.failed_with(&["404"]);
}

#[tokio::test]
async fn a_late_stroop_on_a_stream_that_left_out_the_payment_expires_nothing() {
    let (w, proxy) = behind_a_proxy("horizon").await;
    w.caught_up().await;
    // Neither the tip nor the pages move on, so only the stream tells.
    let root = w.horizon_says("/");
    proxy.keep_lying(move |asked, reply| {
        if asked.is_tip() {
            *reply = root.clone();
        } else if asked.is_page() {
            reply["_embedded"]["records"] = json!([]);
        }
        true
    });
    let intent = w.intent(json!({ "ttl_secs": 3 })).await;
    w.pay(&intent, "10");
    w.outlast(&intent).await;
    w.pay(&intent, "0.0000001");
    let honest = Node::new(&w.chain);
    let url = format!("http://node/accounts/{}/payments?join=transactions", shop());
    let page: Value = serde_json::from_slice(&honest.answer(&url.parse().unwrap(), None).body).unwrap();
    let records = list(&page["_embedded"]["records"]);
    proxy.stream(records.iter().find(|record| record["amount"] == "0.0000001").unwrap()).await;
    until("the stroop", async || (w.transfers("dismissed").await.len() == 1).then_some(())).await;

    proxy.be_honest();
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn a_page_from_before_the_cursor_is_retried_and_expires_nothing() {
    let (w, proxy) = behind_a_proxy("horizon").await;
    w.chain.close(vec![Tx::new(Op::Payment(lumens("1")), None)]);
    w.caught_up().await;
    w.read_through(w.chain.latest()).await;
    let stale = first_record(&w);
    proxy.keep_lying(move |asked, reply| {
        if !asked.is_page() {
            return false;
        }
        reply["_embedded"]["records"] = json!([stale]);
        true
    });
    let intent = w.intent(json!({ "ttl_secs": 3 })).await;
    w.pay(&intent, "10");
    outlast_the_lie(&w, &proxy, &intent).await;
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn a_page_out_of_order_is_retried_and_credited_in_order() {
    async fn case(source: &str) {
        let (w, proxy) = behind_a_proxy(source).await;
        let intent = w.intent(json!({})).await;
        proxy.lie(2, |asked, reply| {
            let Some(entries) = entries(asked, reply) else { return false };
            entries.reverse();
            true
        });
        w.chain.close(vec![payment(&intent, "4"), payment(&intent, "6")]);
        proxy.has_spoiled(1).await;
        w.story(&intent, &["underpaid 4.00", "completed 10.00"]).await;
    }
    join_all(SOURCES.map(case)).await;
}

/// A service with a margin of 30 s has proved ledgers well past a payment that its lagging pages never showed.
async fn pay_behind_the_pages(w: &mut World) -> Value {
    w.config["stellar"]["expiry_margin_secs"] = 30.into();
    w.start().await;
    w.caught_up().await;
    w.node.change(|quirks| quirks.page_lag = 40);
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "10");
    w.close_empty(10);
    w.read_through(w.chain.latest()).await;
    intent
}

#[tokio::test]
async fn a_change_of_source_goes_back_by_the_margin() {
    let mut w = World::of_one_account("horizon").await;
    let intent = pay_behind_the_pages(&mut w).await;
    w.stop().await;
    w.node.change(|quirks| quirks.page_lag = 0);
    w.config["stellar"]["source"] = "rpc".into();
    w.start().await;
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn a_merge_of_checkpoints_goes_back_by_the_margin() {
    let mut w = World::of_one_account("horizon").await;
    w.add_merchants(10);
    let intent = pay_behind_the_pages(&mut w).await;
    w.run(&["merchant", "add", "late", "--account", account("late").as_str()]).await.succeeded();
    w.checkpoints_are("merged", |checkpoints| checkpoints.len() == 1).await;
    w.node.change(|quirks| quirks.page_lag = 0);
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn a_change_of_provider_goes_back_by_the_margin() {
    let mut w = World::of_one_account("horizon").await;
    let spare = Node::new(&w.chain).listen().await.unwrap();
    w.use_providers(&[&w.source.url.clone(), &spare.url]);
    let intent = pay_behind_the_pages(&mut w).await;
    w.node.change(|quirks| quirks.down = Some(503));
    w.story(&intent, &["completed 10.00"]).await;
}
