//! Providers as they really are: being filled, slow on old cursors, late, and set up to their operators' taste.

use std::time::Duration;

use lumenhook::sandbox::{Node, Op, Pay, Quirks, Tx};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use crate::support::{
    proxy::{Asked, Proxy},
    staging::{FIRST_LEDGER, SOURCES},
    *,
};

/// A service that was down while a punctual payment was made, and whose provider lacks that stretch.
async fn paid_in_a_hole(ledgers: u32) -> (World, Value) {
    let mut w = World::of_one_account("horizon").await;
    w.start().await;
    let intent = w.intent(json!({ "ttl_secs": 3 })).await;
    w.stop().await;
    w.pay(&intent, "10");
    let paid_in = w.chain.latest();
    w.close_empty(ledgers);
    w.outlast(&intent).await;
    w.node.change(|quirks| quirks.hole = paid_in - 1..paid_in + ledgers);
    (w, intent)
}

async fn stops_at_the_gap(w: &mut World) {
    w.launch().await;
    until("the gap", async || w.ready(503).await.contains("has a hole").then_some(())).await;
}

#[tokio::test]
async fn nothing_expires_until_a_hole_is_filled() {
    async fn case(ledgers: u32) {
        let (mut w, intent) = paid_in_a_hole(ledgers).await;
        stops_at_the_gap(&mut w).await;
        w.run(&["check"]).await.failed_with(&["has a hole"]);
        w.run(&["rescan"]).await.failed_with(&["has a hole"]);
        w.node.change(|quirks| quirks.hole = 0..0);
        w.story(&intent, &["completed 10.00"]).await;
    }
    tokio::join!(case(2), case(700));
}

#[tokio::test]
async fn a_provider_without_the_hole_is_used_in_its_place() {
    let (mut w, intent) = paid_in_a_hole(300).await;
    let whole = Node::new(&w.chain).listen().await.unwrap();
    w.use_providers(&[&w.source.url.clone(), &whole.url]);
    w.start().await;
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn a_hole_that_stays_can_be_accepted_and_is_no_gap_once_it_is_behind() {
    let (mut w, intent) = paid_in_a_hole(300).await;
    stops_at_the_gap(&mut w).await;
    assert!(w.run(&["rescan", "--accept-gap"]).await.succeeded().contains(id(&intent)));
    w.story(&intent, &["expired"]).await;
    w.run(&["rescan", "--from", "2000000"]).await.failed_with(&["the source lacks ledgers"]);
    w.start().await;
    w.caught_up().await;
}

#[tokio::test]
async fn a_long_rescan_passes_over_no_hole_however_small() {
    let mut w = World::of_one_account("horizon").await;
    w.give_history(25_000, |_| Vec::new()).await;
    w.start().await;
    w.caught_up().await;
    // It lies between the first two stretches that a sample would take.
    w.node.change(|quirks| quirks.hole = FIRST_LEDGER + 220..FIRST_LEDGER + 222);

    let from = FIRST_LEDGER.to_string();
    w.run(&["rescan", "--from", &from]).await.failed_with(&["lacks ledgers 2000220 to 2000221"]);
    w.run(&["rescan", "--from", &from, "--accept-gap"]).await.succeeded();
}

#[tokio::test]
async fn a_quiet_account_is_read_from_near_the_last_ledger_read() {
    let mut w = World::of_one_account("horizon").await;
    let proxy = w.proxy().await;
    w.start().await;
    w.caught_up().await;
    let open = w.intent(json!({})).await;
    w.close_empty(3000);
    w.read_through(w.chain.latest()).await;
    proxy.rounds(1).await;

    proxy.take_asked();
    w.pay(&open, "10");
    w.story(&open, &["completed 10.00"]).await;
    let earliest = proxy.take_asked().iter().filter(|asked| asked.is_page()).map(Asked::cursor).min().unwrap();
    assert!(earliest.ledger() > w.chain.latest() - 1000, "{earliest}");
}

#[tokio::test]
async fn an_outage_whose_payments_take_too_long_to_search_is_read_among_the_offers() {
    let mut w = World::of_one_account("horizon").await;
    let proxy = w.proxy().await;
    w.start().await;
    let intent = w.intent(json!({})).await;
    w.stop().await;
    w.chain.close(vec![Tx::new(Op::Trade(Pay { asset: usdc(), ..lumens("7") }), None); 250]);
    w.pay(&intent, "4");
    w.close_empty(3000);
    w.pay(&intent, "6");

    proxy.refuse(|asked| asked.is_page() && asked.cursor().ledger() < FIRST_LEDGER + 1000, StatusCode::GATEWAY_TIMEOUT);
    w.start().await;
    w.story(&intent, &["underpaid 4.00", "completed 10.00"]).await;
    assert_eq!(list(&w.get("/v1/transfers").await["transfers"]).len(), 2);
    assert!(w.run(&["audit"]).await.succeeded().contains("2 transfers"));
}

#[tokio::test]
async fn a_spare_with_a_short_history_may_not_know_an_account_that_the_first_has_listed() {
    let mut w = World::of_one_account("horizon").await;
    w.chain.close(vec![Tx::new(Op::Payment(lumens("1")), None)]);
    w.close_empty(5);
    let short = Node::new(&w.chain);
    short.change(|quirks| quirks.oldest = FIRST_LEDGER + 3);
    let spare = Proxy::before(&short).await;
    spare.refuse(Asked::is_page, StatusCode::NOT_FOUND);
    w.use_providers(&[&w.source.url.clone(), &spare.url]);
    w.start().await;
    w.read_through(w.chain.latest()).await;

    w.node.change(|quirks| quirks.down = Some(503));
    w.close_empty(5);
    w.read_through(w.chain.latest()).await;
}

#[tokio::test]
async fn a_node_that_is_a_few_ledgers_late_has_not_failed_and_expires_nothing_early() {
    async fn case(source: &str, be_late: fn(&mut Quirks)) {
        let mut w = World::of_one_account(source).await;
        w.node.change(be_late);
        w.close_empty(12);
        w.start().await;
        let (paid, unpaid) = (w.intent(json!({ "ttl_secs": 1 })).await, w.intent(json!({ "ttl_secs": 1 })).await);
        w.pay(&paid, "10");
        w.story(&paid, &["completed 10.00"]).await;
        w.story(&unpaid, &["expired"]).await;
        for command in ["check", "audit", "rescan"] {
            assert!(!w.run(&[command]).await.err.contains("trying again"));
        }
        assert!(w.run(&["check"]).await.out.contains("the right network"));
        assert!(w.anonymous(Method::GET, "/metrics").reply().await.text.contains("source_errors_total 0"));
    }
    tokio::join!(
        case("rpc", |quirks| quirks.page_lag = 1),
        case("rpc", |quirks| quirks.page_lag = 8),
        case("rpc", |quirks| quirks.lookup_lag = 8),
        case("horizon", |quirks| *quirks = Quirks { no_join: true, lookup_lag: 8, ..quirks.clone() }),
    );
}

#[tokio::test]
async fn a_node_with_a_low_limit_on_events_is_asked_for_fewer_from_then_on() {
    async fn case(most: usize, is_refused_by_status: bool) {
        let mut w = World::of_one_account("rpc").await;
        let proxy = w.proxy().await;
        let is_too_many = |asked: &Asked| asked.call["params"]["pagination"]["limit"].as_u64() > Some(500);
        if is_refused_by_status {
            proxy.refuse(is_too_many, StatusCode::BAD_REQUEST);
        } else {
            w.node.change(|quirks| quirks.max_events_limit = Some(most));
        }
        w.start().await;
        assert!(w.run(&["check"]).await.out.contains("the right network"));
        proxy.take_asked();
        w.chain.close(vec![Tx::new(Op::Payment(lumens("1")), None); 25]);
        w.caught_up().await;
        assert_eq!(w.transfers("unmatched").await.len(), 25);
        assert!(!proxy.take_asked().iter().any(is_too_many));
    }
    tokio::join!(case(500, false), case(500, true), case(20, false));
}

#[tokio::test]
async fn a_page_of_more_records_than_were_asked_for_stores_nothing() {
    async fn case(source: &str, list: &'static str, count: usize) -> String {
        let mut w = World::of_one_account(source).await;
        let proxy = w.proxy().await;
        w.start().await;
        w.caught_up().await;
        proxy.lie(1, move |asked, reply| {
            if asked.is_page() {
                *reply.pointer_mut(list).unwrap() = json!(vec![0; count]);
            }
            asked.is_page()
        });
        proxy.has_spoiled(1).await;
        w.caught_up().await;
        assert_eq!(w.transfers("unmatched").await, [""; 0]);
        w.log()
    }
    let (log_of_one_too_many, ..) = tokio::join!(
        case("horizon", "/_embedded/records", 201),
        case("horizon", "/_embedded/records", 500_000),
        case("rpc", "/result/events", 500_000),
    );
    assert!(log_of_one_too_many.contains("201 payments, more than were asked for"), "{log_of_one_too_many}");
}

#[tokio::test]
async fn an_audit_compares_from_where_it_is_told_or_fails() {
    for source in SOURCES {
        let mut w = World::of_one_account(source).await;
        let old_payment =
            |ledger| if ledger == 20 { vec![Tx::new(Op::Payment(lumens("7")), None)] } else { Vec::new() };
        w.give_history(300, old_payment).await;
        w.start().await;
        w.caught_up().await;
        assert!(w.run(&["audit"]).await.succeeded().contains("No differences."));

        for from in [FIRST_LEDGER.to_string(), w.closed_at(FIRST_LEDGER).to_string()] {
            w.run(&["audit", "--from", &from]).await.failed_with(&["on the chain but not in the store: 7.00 XLM"]);
        }
        w.run(&["rescan", "--from", &FIRST_LEDGER.to_string()]).await.succeeded();
        w.run(&["audit", "--from", &FIRST_LEDGER.to_string()]).await.succeeded();

        w.run(&["audit", "--from", "1000"]).await.failed_with(&["nothing earlier was compared"]);
        w.run(&["audit", "--from", "3000000"]).await.failed_with(&["nothing was compared"]);
        if source == "horizon" {
            w.node.change(|quirks| quirks.hole = FIRST_LEDGER + 50..FIRST_LEDGER + 60);
            w.run(&["audit", "--from", &FIRST_LEDGER.to_string()])
                .await
                .failed_with(&["lacks ledgers 2000050 to 2000059"]);
        }
    }
}

#[tokio::test]
async fn what_a_failing_server_has_shown_says_nothing_of_the_one_that_takes_its_url() {
    let mut w = World::of_one_account("horizon").await;
    let proxy = w.proxy().await;
    w.start().await;
    let intent = w.intent(json!({ "ttl_secs": 3 })).await;
    proxy.refuse(Asked::is_page, StatusCode::SERVICE_UNAVAILABLE);
    w.pay(&intent, "10");
    let paid_in = w.chain.latest();
    w.close_empty(300);
    w.outlast(&intent).await;
    proxy.has_spoiled(proxy.spoiled() + 1).await;

    w.node.change(|quirks| quirks.hole = paid_in..paid_in + 200);
    proxy.be_honest();
    until("the gap", async || w.ready(503).await.contains("has a hole").then_some(())).await;
    w.node.change(|quirks| quirks.hole = 0..0);
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn a_provider_may_not_know_an_account_whose_payments_lie_in_an_old_hole() {
    let mut w = World::of_one_account("horizon").await;
    let proxy = w.proxy().await;
    w.start().await;
    w.caught_up().await;
    let paid_by = w.chain.latest();
    w.close_empty(50);
    w.read_through(w.chain.latest()).await;
    w.stop().await;

    w.node.change(|quirks| quirks.hole = FIRST_LEDGER..paid_by + 1);
    proxy.refuse(Asked::is_page, StatusCode::NOT_FOUND);
    w.start().await;
    w.read_through(w.chain.latest() + 1).await;
}

#[tokio::test]
async fn an_outage_is_listed_once_through_a_request_limit() {
    let mut w = World::of_one_account("horizon").await;
    w.start().await;
    let intent = w.intent(json!({})).await;
    w.stop().await;
    w.pay(&intent, "10");
    w.close_empty(4000);

    let before = w.node.requests();
    w.node.change(|quirks| {
        *quirks = Quirks { allowance: Some(12), retry_after: Some(Duration::from_secs(1)), ..quirks.clone() }
    });
    w.launch().await;
    let refill = async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            w.node.change(|quirks| quirks.allowance = Some(8));
        }
    };
    tokio::select! {
        _ = w.story(&intent, &["completed 10.00"]) => {}
        () = refill => {}
    }
    assert!(w.node.requests() - before < 150);
}
