//! The watcher, when Horizon or the service itself fails.

use std::time::Duration;

use lumenhook::{
    domain::Network,
    sandbox::{Op, Streams, Tx},
};
use serde_json::{Value, json};

use crate::support::*;

/// One ledger pays an intent in `parts` of 1 each, while no round is due.
async fn completes_between_rounds(parts: usize) {
    let mut w = World::new().await;
    w.config["stellar"]["poll_interval_secs"] = 3600.into();
    w.start().await;
    let total = format!("{parts}.00");
    let intent = w.intent(json!({ "amount": total })).await;
    w.chain.close(vec![payment(&intent, "1"); parts]);
    assert_has(&w.webhook("payment.completed").await, json!({ "paid_amount": total, "sequence": parts }));
}

#[tokio::test]
async fn the_stream_alone_brings_payments_and_is_reopened_when_it_closes() {
    completes_between_rounds(350).await;
}

#[tokio::test]
async fn each_payment_counts_once_when_paging_takes_over_from_the_stream() {
    completes_between_rounds(450).await;
}

#[tokio::test]
async fn a_backlog_is_paged_twice_without_waiting_for_the_next_round() {
    let mut w = World::of_one_account("horizon").await;
    w.config["stellar"]["poll_interval_secs"] = 3600.into();
    let proxy = w.proxy().await;
    w.start().await;
    let intent = w.intent(json!({})).await;
    let reference = intent["memo"].clone();
    proxy.lie(1, move |_, reply| {
        let Some(records) = reply.pointer_mut("/_embedded/records").and_then(Value::as_array_mut) else { return false };
        records.extract_if(.., |record| record["transaction"]["memo"] == reference).count() > 0
    });

    let mut ledger = vec![Tx::new(Op::Payment(lumens("0.0000001")), None); 2000];
    ledger.push(payment(&intent, "10"));
    w.chain.close(ledger);

    // The stream brings the first two pages, and no more.
    let mut cursor = "0".to_owned();
    for _ in 0..2 {
        let page = w.horizon_says(&format!("/payments?join=transactions&limit=200&cursor={cursor}"));
        for record in list(&page["_embedded"]["records"]) {
            proxy.stream(record).await;
            cursor = text(&record["paging_token"]).to_owned();
        }
    }
    proxy.has_spoiled(1).await;
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn paging_finds_what_a_silent_or_failing_stream_misses() {
    for streams in [Streams::Silent, Streams::Failing] {
        let mut w = World::new().await;
        w.node.change(|quirks| (quirks.streams, quirks.page_cap, quirks.no_join) = (streams, Some(1), true));
        w.start().await;
        let intent = w.intent(json!({})).await;
        w.chain.close(vec![payment(&intent, "4"), payment(&intent, "6")]);
        w.story(&intent, &["underpaid 4.00", "completed 10.00"]).await;
    }
}

#[tokio::test]
async fn nothing_expires_while_the_source_is_down_or_frozen_or_the_service_is() {
    async fn paid_in_time_during(outage: &str) {
        let mut w = World::started().await;
        let paid = w.intent(json!({ "ttl_secs": 5 })).await;
        let unpaid = w.intent(json!({ "ttl_secs": 5 })).await;
        match outage {
            "down" => w.node.change(|quirks| quirks.down = Some(504)),
            "frozen" => w.node.change(|quirks| quirks.frozen_at = Some(w.chain.latest())),
            _ => w.process = None,
        }
        let before = w.node.requests();
        w.pay(&paid, "10");
        w.outlast(&unpaid).await;
        match w.process {
            Some(_) => {
                w.story(&unpaid, &[]).await;
            }
            None => w.launch().await,
        }
        assert!(outage != "down" || w.node.requests() - before < 60, "it spins");
        w.node.change(|quirks| (quirks.down, quirks.frozen_at) = (None, None));
        w.story(&paid, &["completed 10.00"]).await;
        w.story(&unpaid, &["expired"]).await;
    }
    tokio::join!(paid_in_time_during("down"), paid_in_time_during("frozen"), paid_in_time_during("killed"));
}

#[tokio::test]
async fn retry_after_stops_every_request() {
    let mut w = World::started().await;
    w.node.change(|quirks| (quirks.down, quirks.retry_after) = (Some(429), Some(Duration::from_secs(600))));
    until("the refusal", async || w.log().contains("HTTP 429").then_some(())).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    let before = w.node.requests();
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(w.node.requests(), before);
    w.stop().await;
}

#[tokio::test]
async fn a_first_start_skips_old_history_but_not_what_came_before_first_contact() {
    let mut w = World::new().await;
    let clock =
        lumenhook::clock::Clock::simulated(lumenhook::clock::Clock::default().now() - Duration::from_secs(600), 0);
    w.chain = lumenhook::sandbox::Chain::new(Network::testnet(), clock.clone());
    w.node = lumenhook::sandbox::Node::new(&w.chain);
    w.source = w.node.listen().await.unwrap();
    w.config["stellar"]["horizon_urls"] = json!([w.source.url]);
    for _ in 0..120 {
        clock.advance(Duration::from_secs(5));
        w.chain.close(vec![Tx::new(Op::Payment(lumens("1")), None)]);
    }
    w.node.change(|quirks| quirks.down = Some(503));
    w.launch().await;
    assert!(w.ready(503).await.contains("has not read"));
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "10");
    w.node.change(|quirks| quirks.down = None);
    w.story(&intent, &["completed 10.00"]).await;
    assert!((1..=13).contains(&w.transfers("unmatched").await.len()), "only the last minute counts");
}

#[tokio::test]
async fn a_gap_stops_the_watcher_until_it_is_accepted() {
    let mut w = World::started().await;
    let intent = w.intent(json!({ "ttl_secs": 2 })).await;
    w.stop().await;
    w.pay(&intent, "10");
    w.outlast(&intent).await;
    w.node.change(|quirks| quirks.oldest = w.chain.latest());
    w.launch().await;
    until("the reason", async || w.ready(503).await.contains("gap").then_some(())).await;
    w.story(&intent, &[]).await;

    w.run(&["rescan"]).await.failed_with(&["gap", "--accept-gap"]);
    assert!(w.run(&["rescan", "--accept-gap"]).await.succeeded().contains(id(&intent)));
    w.story(&intent, &["expired"]).await;

    w.node.change(|quirks| quirks.oldest = 0);
    w.run(&["rescan", "--from", "2000000"]).await.succeeded();
    assert_eq!(w.transfers("unmatched").await, ["10.00 found_late"]);
}

#[tokio::test]
async fn after_an_accepted_reset_a_reused_operation_id_is_a_new_transfer() {
    let mut w = World::started().await;
    w.ticker = None;
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "4");
    let ledger = w.chain.latest();
    w.story(&intent, &["underpaid 4.00"]).await;
    for _ in 0..3 {
        w.chain.close(Vec::new());
    }
    w.stop().await;

    tokio::time::sleep(Duration::from_millis(1100)).await;
    w.chain.reset(ledger - 1);
    w.pay(&intent, "6");
    for _ in 0..50 {
        w.chain.close(Vec::new());
    }
    w.node.change(|quirks| quirks.oldest = ledger - 30);
    w.ticker = Some(w.chain.keep_closing(Duration::from_millis(500)));
    w.launch().await;
    until("the reason", async || w.ready(503).await.contains("reset").then_some(())).await;

    w.run(&["rescan", "--accept-gap"]).await.succeeded();
    w.story(&intent, &["underpaid 4.00", "completed 10.00"]).await;
    let transfers = w.get("/v1/transfers").await["transfers"].clone();
    assert_eq!(transfers[0]["operation_id"], transfers[1]["operation_id"]);
    w.ready(200).await;
}

#[tokio::test]
async fn another_networks_source_stops_the_watcher() {
    let w = World::started().await;
    w.node.change(|quirks| quirks.network = Some(Network::public()));
    assert!(w.ready(503).await.contains("passphrase"));
    w.node.change(|quirks| quirks.network = None);
    w.ready(200).await;
}

#[tokio::test]
async fn an_unreadable_record_is_kept_until_a_rescan_can_read_it() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    let to_itself = lumenhook::sandbox::Pay { from: shop().address(), ..lumens("1") };
    w.chain.close(vec![Tx::new(Op::Garbled(lumens("10")), memo(&intent)), Tx::new(Op::Garbled(to_itself), None)]);
    assert_has(&w.webhook("transfer.unmatched").await, json!({ "reason": "unreadable", "amount": null }));
    w.caught_up().await;
    assert!(text(&w.get("/v1/transfers?reason=unreadable").await["transfers"][0]["raw"]).contains("quantity"));

    w.read_for_good().await;
    w.node.change(|quirks| quirks.reads_everything = true);
    assert!(w.run(&["rescan", "--from", "2000000"]).await.succeeded().contains("1 were new"));
    w.story(&intent, &["completed 10.00"]).await;
    assert!(w.transfers("unmatched").await.is_empty());
    w.node.change(|quirks| quirks.reads_everything = false);
    w.run(&["rescan", "--from", "2000000"]).await.succeeded();
    assert_eq!(w.transfers("unmatched").await, ["unreadable"], "only the record that moved nothing is unknown again");
}

#[tokio::test]
async fn a_page_or_an_event_past_its_bound_is_read_in_smaller_parts() {
    let mut w = World::new().await;
    w.node.change(|quirks| quirks.call_padding = 5 << 20);
    w.start().await;
    let intent = w.intent(json!({ "amount": "7" })).await;
    let call = Op::Call(
        vec![lumenhook::sandbox::Pay { to: text(&intent["muxed_address"]).parse().unwrap(), ..lumens("1") }],
        Vec::new(),
    );
    w.chain.close(vec![Tx::new(call, None); 7]);
    assert_has(&w.webhook("payment.completed").await, json!({ "sequence": 7 }));
}
