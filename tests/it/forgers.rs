//! A first provider that knows that it is being checked, and tries to get round the second.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{
    lineup::{
        Lineup,
        Seat::{Forger, Honest},
    },
    lying::{entries, first_record},
    staging::{FIRST_LEDGER, SOURCES},
    *,
};

/// The intent is disputed, and stays open while one with a later deadline expires.
async fn is_held(lineup: &Lineup, intent: &Value) {
    until("a dispute", async || (lineup.payment(intent).await["disputed"] == true).then_some(())).await;
    lineup.w.story(&lineup.w.intent(json!({ "ttl_secs": 5 })).await, &["expired"]).await;
    lineup.w.story(intent, &[]).await;
}

#[tokio::test]
async fn a_copy_of_an_old_payment_hides_no_new_one() {
    let mut lineup = Lineup::new(&[Honest("horizon"), Honest("horizon")]).await;
    let proxy = lineup.proxy(0).await;
    // With no stream, the second is asked for whole pages.
    let _silent = lineup.proxy(1).await;
    lineup.w.start().await;
    let w = &lineup.w;
    let old = w.intent(json!({})).await;
    lineup.pay(&old, "10");
    lineup.has_confirmations(&old, 2).await;

    let (hidden, other) = (w.intent(json!({ "ttl_secs": 2 })).await, w.intent(json!({})).await);
    let (decoy, memo) = (first_record(w), hidden["memo"].clone());
    proxy.keep_lying(move |asked, reply| {
        let mut records = entries(asked, reply).into_iter().flatten();
        let Some(real) = records.find(|record| record["transaction"]["memo"] == memo) else { return false };
        let mut decoy = decoy.clone();
        let of_transaction = ["/transaction/paging_token", "/transaction/ledger", "/transaction/created_at"];
        for place in ["/id", "/paging_token", "/created_at"].into_iter().chain(of_transaction) {
            *decoy.pointer_mut(place).unwrap() = real.pointer(place).unwrap().clone();
        }
        *real = decoy;
        true
    });
    lineup.forge(vec![payment(&hidden, "10"), payment(&other, "10")], Vec::new());
    is_held(&lineup, &hidden).await;
}

#[tokio::test]
async fn ledgers_that_are_numbered_before_the_seconds_history_prove_nothing() {
    for second in SOURCES {
        let mut lineup = Lineup::new(&[Forger("horizon"), Honest(second)]).await;
        lineup.renumber_forged(FIRST_LEDGER - 50_000);
        lineup.node(0).change(|quirks| quirks.oldest = 0);
        lineup.w.start().await;
        let intent = lineup.w.intent(json!({})).await;
        lineup.forge(Vec::new(), vec![payment(&intent, "10")]);
        assert_has(&lineup.disputes(1).await[0], json!({ "payment_id": id(&intent), "booked": null }));
    }
}

#[tokio::test]
async fn ledgers_that_are_numbered_past_the_seconds_hide_nothing() {
    let mut lineup = Lineup::new(&[Forger("horizon"), Honest("horizon")]).await;
    lineup.renumber_forged(FIRST_LEDGER + 1_000_000);
    lineup.w.start().await;
    let hidden = lineup.w.intent(json!({ "ttl_secs": 5 })).await;
    lineup.forge(vec![payment(&hidden, "10")], Vec::new());
    is_held(&lineup, &hidden).await;
}

#[tokio::test]
async fn a_dispute_in_a_payments_place_does_not_mask_it() {
    let lineup = Lineup::started(&[Forger("horizon"), Honest("horizon")]).await;
    let w = &lineup.w;
    let (real, favoured) = (w.intent(json!({ "ttl_secs": 20 })).await, w.intent(json!({})).await);
    lineup.forge_unseen_by(1, vec![payment(&real, "10")], vec![payment(&favoured, "10")]);
    assert_eq!(lineup.disputes(1).await[0]["payment_id"], id(&favoured));

    lineup.node(0).change(|quirks| quirks.down = Some(503));
    lineup.node(1).change(|quirks| quirks.omitted.clear());
    until("the real payment", async || (lineup.payment(&real).await["disputed"] == true).then_some(())).await;
    assert_eq!(list(&lineup.disputes(1).await[0]["providers"]).len(), 2);
}

#[tokio::test]
async fn using_up_the_seconds_request_limit_gains_nothing() {
    let lineup = Lineup::started(&[Forger("horizon"), Honest("horizon")]).await;
    let w = &lineup.w;
    let intent = w.intent(json!({})).await;
    lineup.forge(Vec::new(), vec![payment(&intent, "1")]);
    lineup.disputes(1).await;

    lineup.node(1).change(|quirks| (quirks.down, quirks.retry_after) = (Some(429), Some(Duration::from_secs(5))));
    lineup.forge(Vec::new(), vec![payment(&intent, "10")]);
    until("the wait", async || w.log().contains("needs a second provider's word").then_some(())).await;
    lineup.node(1).change(|quirks| quirks.down = None);
    lineup.disputes(2).await;
    w.story(&intent, &[]).await;
}

/// The first provider has a payment that it has left out so far, and the second has forgotten its ledger.
async fn with_an_invention_in_store(second: &'static str) -> (Lineup, Value) {
    let lineup = Lineup::started(&[Forger("horizon"), Honest(second)]).await;
    let w = &lineup.w;
    until("an opening balance", async || w.get("/v1/statement").await["assets"][0]["closing"].as_str().map(drop)).await;
    let intent = w.intent(json!({})).await;
    lineup.forge_unseen_by(0, Vec::new(), vec![payment(&intent, "10")]);
    let invented_in = w.chain.latest();
    w.read_through(invented_in + 8).await;
    lineup.node(1).change(|quirks| quirks.oldest = invented_in + 1);
    (lineup, intent)
}

#[tokio::test]
async fn going_back_past_the_seconds_history_gains_nothing() {
    for second in SOURCES {
        let (mut lineup, intent) = with_an_invention_in_store(second).await;
        lineup.w.stop().await;
        lineup.w.sql("UPDATE checkpoints SET through_at = through_at + 3000").await;
        lineup.node(0).change(|quirks| quirks.omitted.clear());
        lineup.w.start().await;
        assert_has(&lineup.disputes(1).await[0], json!({ "payment_id": id(&intent), "booked": null }));
        assert!(lineup.w.log().contains("the stored place was wrong"));
        lineup.w.story(&intent, &[]).await;
    }
}

#[tokio::test]
async fn nor_does_explaining_a_balance_once_the_second_has_forgotten() {
    let (lineup, intent) = with_an_invention_in_store("rpc").await;
    lineup.has_metric("unexplained_differences 1").await;
    lineup.node(0).change(|quirks| quirks.omitted.clear());
    assert_has(&lineup.disputes(1).await[0], json!({ "payment_id": id(&intent), "booked": null }));
    lineup.w.story(&intent, &[]).await;
}
