//! The books, when this machine's clock and the ledger's disagree.

use std::time::Duration;

use lumenhook::{
    books::Bookkeeper,
    clock::Clock,
    domain::PayoutInstruction,
    domain::{Asset, IntentRequest, Memo, Time},
    sandbox::{Op, Pay, Tx},
    service::open_books,
    store::Sqlite,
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
    let instruction =
        PayoutInstruction { destination: payer(), memo: wages.clone(), reference_id: None, request_id: None };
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
