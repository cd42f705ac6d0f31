//! The books, when this machine's clock and the ledger's disagree.

use std::time::Duration;

use lumenhook::{
    books::Bookkeeper,
    clock::Clock,
    domain::{Asset, IntentRequest, Memo, PayoutInstruction, PayoutStatus, Time},
    sandbox::{Op, Pay, Tx},
    service::open_books,
    store::Sqlite,
    upkeep::housekeeping,
};
use serde_json::json;

use crate::support::{clockwork::Clockwork, *};

#[tokio::test]
async fn a_ledger_that_is_ahead_expires_nothing_and_leaves_no_work_to_repeat() {
    const MORE_THAN_A_BATCH: usize = 210;
    let c = Clockwork::on(Box::new(Sqlite::in_memory().unwrap())).await;
    let clock = &c.bookkeeper.clock;
    let start = clock.now();
    for _ in 0..MORE_THAN_A_BATCH {
        c.intent(r#"{"amount": 10, "ttl_secs": 5}"#).await;
    }
    c.close(Duration::from_secs(30), &[]);
    c.read().await;

    clock.set_wall_clock(start);
    for watcher in c.watchers.lock().await.iter_mut() {
        assert!(!watcher.expire_overdue().await.unwrap());
    }
    assert!(c.deliver("").await.is_empty());

    clock.advance(Duration::from_secs(6));
    c.expire().await;
    assert_eq!(c.deliver("").await.len(), MORE_THAN_A_BATCH);
}

#[tokio::test]
async fn what_was_made_while_the_clock_was_ahead_matches_once_it_is_right() {
    let w = World::started().await;
    let tomorrow = Clock::simulated(Clock::default().now() + Time::DAY, 1);
    let books = Bookkeeper { clock: tomorrow, ..open_books(&w.settings()).await.unwrap() };
    let request: IntentRequest = serde_json::from_str(r#"{"amount": 10}"#).unwrap();
    let wages = Some(Memo::Text("wages".into()));
    let instruction = PayoutInstruction { destination: Some(payer()), memo: wages.clone(), ..Default::default() };
    let merchant = "shop".parse().unwrap();
    let making = books.transact(&merchant, move |tx| {
        tx.create_payout(Asset::Native, "3".parse().unwrap(), instruction)?;
        tx.create_intent(&request, Default::default())
    });
    let intent = w.get(&format!("/v1/payments/{}", making.await.unwrap().id)).await;

    let sent = Pay { from: shop().address(), to: payer(), ..lumens("3") };
    w.chain.close(vec![payment(&intent, "10"), Tx::new(Op::Payment(sent), wages)]);
    w.story(&intent, &["completed 10.00"]).await;
    assert_has(&w.webhook("payout.completed").await, json!({ "status": "completed" }));
}

#[tokio::test]
async fn nothing_is_pruned_by_a_clock_that_is_a_year_ahead() {
    let mut w = World::started().await;
    let pay_out = async |w: &World| {
        let request = w.request(reqwest::Method::POST, "/v1/payouts").header("Idempotency-Key", "wages");
        request.json(&json!({ "amount": "5", "destination": payer() })).reply().await.ok()
    };
    let first = pay_out(&w).await;
    w.caught_up().await;
    w.webhook("payment.completed").await;
    w.delivery("delivered").await;
    w.stop().await;

    let clock = Clock::simulated(Clock::default().now() + Time::DAY * 365, 0);
    let ahead = Bookkeeper { clock, ..open_books(&w.settings()).await.unwrap() };
    housekeeping::tidy(&ahead, housekeeping::RETENTION).await.unwrap();

    w.start().await;
    assert_eq!(pay_out(&w).await["id"], first["id"]);
    assert_eq!(list(&w.get("/v1/events").await["events"]).len(), 1);
    assert_eq!(list(&w.get("/v1/actions").await["actions"]).len(), 1);
}

#[tokio::test]
async fn an_event_that_a_slow_clock_has_dated_long_ago_is_kept_with_those_before_it() {
    let c = Clockwork::on(Box::new(Sqlite::in_memory().unwrap())).await;
    let clock = &c.bookkeeper.clock;
    let start = clock.now();
    c.after(Duration::ZERO, &[]).await;
    for now in [start, start - Time::DAY * 365] {
        clock.set_wall_clock(now);
        let intent = c.intent(r#"{"amount": 10}"#).await;
        c.bookkeeper.transact(&c.merchant, move |tx| tx.cancel(&intent.id)).await.unwrap();
    }
    clock.set_wall_clock(start);
    assert_eq!(c.deliver("").await.len(), 2);
    housekeeping::tidy(&c.bookkeeper, housekeeping::RETENTION).await.unwrap();
    assert_eq!(auditor::Stored::load(&c.bookkeeper.store).await.events.len(), 2);
}

#[tokio::test]
async fn a_clock_that_is_some_seconds_fast_leaves_no_sent_payout_pending() {
    const FAST: Duration = Duration::from_secs(20);
    let c = Clockwork::on(Box::new(Sqlite::in_memory().unwrap())).await;
    let clock = &c.bookkeeper.clock;
    let close_by_the_right_time = |transactions| {
        clock.advance(Duration::from_secs(5));
        let shown = clock.now();
        clock.set_wall_clock(shown - FAST);
        c.chain().close(transactions);
        clock.set_wall_clock(shown);
    };
    clock.advance(FAST);
    close_by_the_right_time(Vec::new());
    c.read().await;

    let wages = Some(Memo::Text("wages".into()));
    let mut payouts = Vec::new();
    for memo in [None, wages.clone()] {
        let instruction = PayoutInstruction { destination: Some(payer()), memo, ..Default::default() };
        let making =
            c.bookkeeper.transact(&c.merchant, |tx| tx.create_payout(Asset::Native, lumens("3").amount, instruction));
        payouts.push(making.await.unwrap().id);
    }
    let sent = |memo| Tx::new(Op::Payment(Pay { from: shop().address(), to: payer(), ..lumens("3") }), memo);
    close_by_the_right_time(vec![sent(None), sent(wages)]);
    for watcher in c.watchers.lock().await.iter_mut() {
        watcher.round().await.unwrap();
    }

    for id in payouts {
        let merchant = c.merchant.clone();
        let payout = c.bookkeeper.store.read(move |db| db.payout(&merchant, &id)).await.unwrap();
        assert_eq!(payout.status, PayoutStatus::Completed, "{:?}", payout.memo);
    }
}
