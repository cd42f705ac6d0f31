//! A second provider that is dead, slow or behind. Under `confirm = "auto"` it stops nothing.

use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::join_all;
use lumenhook::sandbox::{Op, Quirks, Tx};
use serde_json::json;

use crate::support::{
    lineup::{
        Lineup,
        Seat::{self, Forger, Honest},
        filler,
    },
    *,
};

const TWO: [Seat; 2] = [Honest("horizon"), Honest("horizon")];

/// One intent is paid and one expires without the second provider. That one confirms the payment once it is `back`.
async fn goes_on_alone(lineup: &Lineup, back: impl FnOnce()) {
    let w = &lineup.w;
    let (paid, unpaid) = (w.intent(json!({})).await, w.intent(json!({ "ttl_secs": 2 })).await);
    lineup.pay(&paid, "10");
    w.story(&paid, &["completed 10.00"]).await;
    w.story(&unpaid, &["expired"]).await;
    lineup.has_confirmations(&paid, 1).await;
    lineup.has_metric("unconfirmed_operations 1").await;
    w.ready(200).await;

    back();
    lineup.has_confirmations(&paid, 2).await;
    lineup.has_metric("unconfirmed_operations 0").await;
    assert!(!w.log().contains("disagree"), "{}", w.log());
}

#[tokio::test]
async fn a_second_provider_that_fails_or_lags_stops_nothing_and_confirms_later() {
    async fn case(kind: &'static str, trouble: fn(&mut Quirks, u32)) {
        let lineup = Lineup::started(&[Honest("horizon"), Honest(kind)]).await;
        let well = lineup.node(1).quirks();
        lineup.node(1).change(|quirks| trouble(quirks, lineup.w.chain.latest()));
        goes_on_alone(&lineup, || lineup.node(1).change(|quirks| *quirks = well)).await;
    }
    join_all([
        case("rpc", |quirks, _| quirks.down = Some(503)),
        case("horizon", |quirks, _| (quirks.down, quirks.retry_after) = (Some(429), Some(Duration::from_secs(4)))),
        case("horizon", |quirks, latest| quirks.frozen_at = Some(latest)),
        case("rpc", |quirks, latest| quirks.frozen_at = Some(latest)),
    ])
    .await;
}

#[tokio::test]
async fn so_does_one_that_hangs() {
    let mut lineup = Lineup::new(&TWO).await;
    let proxy = lineup.proxy(1).await;
    lineup.w.start().await;
    proxy.hang(|_| true);
    goes_on_alone(&lineup, || proxy.be_honest()).await;
}

#[tokio::test]
async fn so_does_one_that_fails_for_one_account_only() {
    let mut lineup = Lineup::new(&TWO).await;
    let proxy = lineup.proxy(1).await;
    lineup.w.add_merchants(3);
    lineup.w.start().await;
    proxy.refuse(|asked| asked.url.path().contains(shop().as_str()), StatusCode::INTERNAL_SERVER_ERROR);
    goes_on_alone(&lineup, || proxy.be_honest()).await;
}

#[tokio::test]
async fn one_whose_pages_never_catch_up_holds_no_expiry_back() {
    let mut lineup = Lineup::new(&TWO).await;
    let proxy = lineup.proxy(1).await;
    lineup.w.start().await;
    let paid = lineup.w.intent(json!({})).await;
    lineup.forge(vec![filler(), payment(&paid, "10")], Vec::new());
    lineup.has_confirmations(&paid, 2).await;
    let mut stranger = lineup.w.horizon_says("/payments?join=transactions")["_embedded"]["records"][0].take();
    stranger.as_object_mut().unwrap().remove("transaction");
    // Each page has one more record that concerns nobody.
    proxy.keep_lying(move |asked, reply| {
        if asked.is_page() {
            let token = json!((asked.cursor().0 + 1).to_string());
            (stranger["id"], stranger["paging_token"]) = (token.clone(), token);
            reply["_embedded"]["records"] = json!([stranger]);
        }
        asked.is_page()
    });
    lineup.w.story(&lineup.w.intent(json!({ "ttl_secs": 2 })).await, &["expired"]).await;
    assert!(proxy.spoiled() > 200, "{} pages", proxy.spoiled());
    assert!(!lineup.w.log().contains("no second opinion"));
}

#[tokio::test]
async fn a_denial_stands_though_the_provider_cannot_be_asked_for_one_operation() {
    let mut lineup = Lineup::new(&[Forger("horizon"), Honest("horizon")]).await;
    let proxy = lineup.proxy(1).await;
    lineup.w.start().await;
    proxy.refuse(|asked| asked.url.path().starts_with("/operations/"), StatusCode::FORBIDDEN);
    let intent = lineup.w.intent(json!({})).await;
    lineup.forge(Vec::new(), vec![payment(&intent, "10")]);
    assert_eq!(lineup.disputes(1).await[0]["booked"], json!(null));
    assert!(proxy.spoiled() > 0);
}

#[tokio::test]
async fn one_that_is_a_little_behind_is_waited_for() {
    let lineup = Lineup::started(&[Forger("horizon"), Honest("horizon")]).await;
    let w = &lineup.w;
    let (paid, invented) = (w.intent(json!({})).await, w.intent(json!({})).await);
    lineup.node(1).change(|quirks| quirks.frozen_at = Some(w.chain.latest()));
    lineup.forge(vec![payment(&paid, "10")], vec![payment(&paid, "10"), payment(&invented, "10")]);
    let asked = lineup.node(1).requests();
    until("a few questions", async || (lineup.node(1).requests() > asked + 5).then_some(())).await;
    lineup.disputes(0).await;
    w.story(&paid, &[]).await;

    lineup.node(1).change(|quirks| quirks.frozen_at = None);
    w.story(&paid, &["completed 10.00"]).await;
    assert_eq!(lineup.disputes(1).await[0]["payment_id"], id(&invented));
    w.story(&invented, &[]).await;
}

#[tokio::test]
async fn after_an_outage_of_both_the_first_one_back_is_not_believed_alone() {
    let lineup = Lineup::started(&[Forger("horizon"), Honest("horizon")]).await;
    let intent = lineup.w.intent(json!({})).await;
    lineup.node(0).change(|quirks| quirks.down = Some(503));
    lineup.w.ready(200).await;
    lineup.node(1).change(|quirks| quirks.down = Some(503));
    lineup.forge(Vec::new(), vec![payment(&intent, "10")]);
    let asked = [0, 1].map(|seat| lineup.node(seat).requests());
    let have_failed = || [0, 1].into_iter().all(|seat| lineup.node(seat).requests() > asked[seat] + 4);
    until("both to be down", async || have_failed().then_some(())).await;

    for seat in [1, 0] {
        lineup.node(seat).change(|quirks| quirks.down = None);
    }
    assert_eq!(lineup.disputes(1).await[0]["booked"], json!(null));
}

#[tokio::test]
async fn an_outage_that_is_longer_than_the_seconds_history_is_read_on_one_word() {
    let mut lineup = Lineup::started(&[Honest("horizon"), Honest("rpc")]).await;
    let intent = lineup.w.intent(json!({})).await;
    lineup.w.stop().await;
    lineup.pay(&intent, "10");
    lineup.forge(Vec::new(), Vec::new());
    lineup.node(1).change(|quirks| quirks.oldest = lineup.w.chain.latest());

    lineup.w.start().await;
    lineup.w.story(&intent, &["completed 10.00"]).await;
    lineup.has_confirmations(&intent, 1).await;
}

#[tokio::test]
async fn two_that_never_answer_at_the_same_time_still_get_through_a_backlog() {
    let mut lineup = Lineup::started(&TWO).await;
    let intent = lineup.w.intent(json!({})).await;
    lineup.w.stop().await;
    let mut backlog = vec![Tx::new(Op::Payment(lumens("0.001")), None); 60];
    backlog.push(payment(&intent, "10"));
    lineup.forge(backlog, Vec::new());
    for seat in [0, 1] {
        lineup.node(seat).change(|quirks| {
            (quirks.page_cap, quirks.allowance, quirks.retry_after) = (Some(2), Some(0), Some(Duration::from_secs(3)));
        });
    }
    lineup.w.launch().await;

    // Neither is ever allowed enough requests for all of it.
    let mut turns = [0, 1].into_iter().cycle();
    until("the payment", async || {
        if [0, 1].into_iter().all(|seat| lineup.node(seat).quirks().allowance == Some(0)) {
            lineup.node(turns.next()?).change(|quirks| quirks.allowance = Some(22));
        }
        (lineup.payment(&intent).await["status"] == "completed").then_some(())
    })
    .await;
}

#[tokio::test]
async fn always_waits_for_a_second_word() {
    let mut lineup = Lineup::new(&TWO).await;
    lineup.w.config["stellar"]["confirm"] = "always".into();
    lineup.w.start().await;
    let w = &lineup.w;
    lineup.node(1).change(|quirks| quirks.down = Some(503));
    let (paid, unpaid) = (w.intent(json!({ "ttl_secs": 3 })).await, w.intent(json!({ "ttl_secs": 1 })).await);
    lineup.pay(&paid, "10");
    until("the warning", async || w.log().contains("gives no second opinion").then_some(())).await;
    tokio::time::sleep(Duration::from_secs(6)).await;
    for intent in [&paid, &unpaid] {
        assert_has(&lineup.payment(intent).await, json!({ "status": "pending", "transfers": [] }));
    }

    lineup.node(1).change(|quirks| quirks.down = None);
    w.story(&paid, &["completed 10.00"]).await;
    w.story(&unpaid, &["expired"]).await;
}

#[tokio::test]
async fn always_needs_two_providers() {
    let mut lineup = Lineup::new(&[Honest("horizon")]).await;
    lineup.w.config["stellar"]["confirm"] = " Always ".into();
    lineup.w.run(&["check"]).await.failed_with(&["stellar.confirm", "two"]);
}

#[tokio::test]
async fn never_keeps_the_second_as_a_spare() {
    let mut lineup = Lineup::new(&TWO).await;
    lineup.w.config["stellar"]["confirm"] = "never".into();
    lineup.w.start().await;
    let intent = lineup.w.intent(json!({})).await;
    lineup.pay(&intent, "4");
    lineup.has_confirmations(&intent, 1).await;
    assert_eq!(lineup.node(1).requests(), 0);

    lineup.node(0).change(|quirks| quirks.down = Some(503));
    lineup.pay(&intent, "6");
    lineup.w.story(&intent, &["underpaid 4.00", "completed 10.00"]).await;
}

#[tokio::test]
async fn the_second_provider_gets_no_more_requests_than_the_first() {
    async fn case(first: &'static str, second: &'static str) {
        let lineup = Lineup::started(&[Honest(first), Honest(second)]).await;
        for _ in 0..5 {
            let intent = lineup.w.intent(json!({})).await;
            lineup.pay(&intent, "10");
            lineup.has_confirmations(&intent, 2).await;
        }
        lineup.w.story(&lineup.w.intent(json!({ "ttl_secs": 3 })).await, &["expired"]).await;
        let requests = [0, 1].map(|seat| lineup.node(seat).requests());
        assert!(requests[1] <= requests[0], "{first} and {second} got {requests:?}");
    }
    join_all([case("horizon", "horizon"), case("horizon", "rpc"), case("rpc", "horizon"), case("rpc", "rpc")]).await;
}
