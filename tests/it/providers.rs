//! The limits of real providers, and what the service asks of them.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use futures_util::future::join_all;
use lumenhook::{
    domain::Position,
    sandbox::{Node, Op, Pay, Quirks, Tx, account},
};
use serde_json::json;

use crate::support::{
    proxy::{Asked, Proxy},
    staging::{FIRST_LEDGER, SOURCES},
    *,
};

const HISTORY: u32 = 600;
const PAID_IN_HISTORY: [&str; 3] = ["10.00 no_reference", "450.00 no_reference", "550.00 no_reference"];
const LEDGERS_A_DAY: u32 = 17_280;

/// A stopped service, on a chain where strangers pay in every ledger and the shop was paid before it first ran.
async fn stopped_on_a_busy_chain(source: &str) -> World {
    let mut w = World::of_one_account(source).await;
    w.give_history(HISTORY, |ledger| {
        let pay = match ledger {
            10 | 450 | 550 => lumens(&ledger.to_string()),
            _ => Pay { to: account("stranger").address(), ..lumens("1") },
        };
        vec![Tx::new(Op::Payment(pay), None)]
    })
    .await;
    w.start().await;
    w.stop().await;
    w
}

/// The watcher catches up on the whole history, and `audit` and `rescan` get through it too.
async fn reads_the_history(w: &mut World) {
    w.backdate(FIRST_LEDGER).await;
    w.start().await;
    assert_eq!(w.transfers("unmatched").await, PAID_IN_HISTORY);

    w.sql("DELETE FROM transfers WHERE amount = '450.00'").await;
    w.run(&["audit"]).await.failed_with(&["on the chain but not in the store: 450.00 XLM"]);
    assert!(w.run(&["rescan", "--from", "2000000"]).await.succeeded().contains("1 were new"));
}

#[tokio::test]
async fn rpc_is_read_in_windows_that_fit_its_time_limit() {
    let mut w = stopped_on_a_busy_chain("rpc").await;
    w.node.change(|quirks| quirks.scan_limit = Some(50));
    reads_the_history(&mut w).await;
}

#[tokio::test]
async fn rpc_is_read_in_windows_that_fit_its_gateways_time_limit() {
    fn is_wide(asked: &Asked) -> bool {
        let params = &asked.call["params"];
        let Some(start) = params["startLedger"].as_u64() else { return false };
        asked.is_page() && params["endLedger"].as_u64().is_none_or(|end| end > start + 50)
    }
    let mut w = stopped_on_a_busy_chain("rpc").await;
    let proxy = w.proxy().await;
    proxy.refuse(is_wide, StatusCode::GATEWAY_TIMEOUT);
    reads_the_history(&mut w).await;
    assert!(proxy.spoiled() > 0);
}

/// The provider keeps the last 200 ledgers, and drops one just after each time that it has named its oldest.
async fn keep_a_moving_history(w: &mut World) -> Proxy {
    w.node.change(|quirks| quirks.retention = Some(200));
    let proxy = w.proxy().await;
    let chain = w.chain.clone();
    proxy.keep_lying(move |asked, _| {
        if asked.is_tip() {
            chain.close(Vec::new());
        }
        false
    });
    proxy
}

#[tokio::test]
async fn the_audit_compares_what_a_moving_history_still_holds() {
    for source in SOURCES {
        let mut w = stopped_on_a_busy_chain(source).await;
        w.backdate(FIRST_LEDGER).await;
        w.start().await;
        w.stop().await;
        let _proxy = keep_a_moving_history(&mut w).await;

        let report = w.run(&["audit"]).await.succeeded();
        assert!(report.contains("nothing earlier was compared"), "{report}");
        assert!(report.contains("received 1000.00 ="), "{report}");
    }
}

#[tokio::test]
async fn commands_go_on_from_the_new_start_of_a_history_that_is_trimmed_while_they_read() {
    let mut w = stopped_on_a_busy_chain("rpc").await;
    w.backdate(FIRST_LEDGER).await;
    w.start().await;
    w.stop().await;
    let proxy = w.proxy().await;
    let node = w.node.clone();
    proxy.keep_lying(move |asked, _| {
        if asked.is_tip() {
            node.change(|quirks| quirks.oldest += 8);
        }
        false
    });

    let run = async |command: &[&str]| {
        w.node.change(|quirks| quirks.oldest = FIRST_LEDGER + 5);
        w.run(command).await.succeeded()
    };
    let report = run(&["audit"]).await;
    assert!(report.contains("while it was read") && report.contains("received 1000.00 ="), "{report}");
    let from = (FIRST_LEDGER + 30).to_string();
    assert!(run(&["rescan", "--from", &from]).await.contains("read 2 transfers"));
    let recording = run(&["record", "--source", "rpc", "--url", &proxy.url, "--account", shop().as_str()]).await;
    assert_eq!(recording.matches("envelopeXdr").count(), 2);
}

#[tokio::test]
async fn a_gap_accepted_at_the_edge_of_a_moving_history_stays_closed() {
    for source in SOURCES {
        let mut w = stopped_on_a_busy_chain(source).await;
        w.backdate(FIRST_LEDGER).await;
        let _proxy = keep_a_moving_history(&mut w).await;
        w.run(&["rescan"]).await.failed_with(&["gap", "--accept-gap"]);
        assert!(w.run(&["rescan", "--accept-gap"]).await.succeeded().contains("skipping a gap"));

        w.close_empty(100);
        w.start().await;
        w.caught_up().await;
        assert_eq!(w.transfers("unmatched").await, PAID_IN_HISTORY[1..], "{source}");
    }
}

#[tokio::test]
async fn a_first_start_on_a_network_without_events_is_no_gap() {
    let mut w = World::of_one_account("rpc").await;
    let _proxy = keep_a_moving_history(&mut w).await;
    w.node.change(|quirks| *quirks = Quirks { retention: Some(5000), ..Quirks::default() });
    w.start().await;
    w.caught_up().await;
}

#[tokio::test]
async fn ten_accounts_are_read_one_by_one_and_compressed() {
    let mut w = World::of_one_account("horizon").await;
    w.add_merchants(9);
    let proxy = w.proxy().await;
    proxy.gzip();
    w.start().await;
    w.caught_up().await;

    let mut paths = BTreeSet::new();
    for asked in proxy.take_asked() {
        assert!(asked.accepts_gzip() && !asked.is_stream(), "{asked:?}");
        if asked.is_page() {
            paths.insert(asked.url.path().to_owned());
        }
    }
    assert!(paths.len() == 10 && !paths.contains("/payments"), "{paths:?}");
}

#[tokio::test]
async fn accounts_on_rpc_share_one_search() {
    let mut w = World::of_one_account("rpc").await;
    w.add_merchants(2);
    let proxy = w.proxy().await;
    proxy.gzip();
    w.start().await;
    w.caught_up().await;
    proxy.take_asked();
    proxy.rounds(3).await;

    let asked = proxy.take_asked();
    let searches: Vec<_> = asked.iter().filter(|asked| asked.is_page()).map(|asked| &asked.call["params"]).collect();
    let filters: BTreeSet<_> = searches.iter().map(|params| params["filters"].to_string()).collect();
    assert_eq!(filters.len(), 1, "{filters:?}");
    let rounds = asked.iter().filter(|asked| asked.is_tip()).count();
    assert!(searches.len() <= rounds + 1, "{} searches in {rounds} rounds", searches.len());
}

#[tokio::test]
async fn a_dozen_accounts_that_are_a_day_behind_catch_up_one_by_one() {
    let mut w = World::of_one_account("horizon").await;
    w.add_merchants(11);
    w.node.change(|quirks| quirks.oldest = 0);
    let proxy = w.proxy().await;
    w.start().await;
    let intent = w.intent(json!({})).await;
    w.stop().await;
    assert!(proxy.take_asked().iter().any(|asked| asked.url.path() == "/payments"), "they share a checkpoint");

    w.backdate(FIRST_LEDGER - LEDGERS_A_DAY).await;
    w.pay(&intent, "10");
    w.start().await;
    w.story(&intent, &["completed 10.00"]).await;

    let hours_ago = Position::before(FIRST_LEDGER - LEDGERS_A_DAY / 2);
    let mut read_from_far_back = BTreeSet::new();
    for asked in proxy.take_asked().iter().filter(|asked| asked.is_page()) {
        if asked.cursor() < hours_ago {
            read_from_far_back.insert(asked.url.path().to_owned());
        }
    }
    assert!(read_from_far_back.len() == 12 && !read_from_far_back.contains("/payments"), "{read_from_far_back:?}");
}

#[tokio::test]
async fn a_provider_whose_pages_fail_is_tried_beside_the_spare_and_not_in_its_place() {
    async fn case(source: &str) {
        let mut w = World::of_one_account(source).await;
        let first = Proxy::before(&w.node).await;
        let spare = Proxy::before(&Node::new(&w.chain)).await;
        w.use_providers(&[&first.url, &spare.url]);
        w.start().await;
        first.refuse(Asked::is_page, StatusCode::INTERNAL_SERVER_ERROR);
        w.caught_up().await;

        // A round that went back to the first would stay there until its page timed out, and so would the next.
        first.hang(Asked::is_page);
        for _ in 0..4 {
            w.caught_up().await;
        }
        assert!(first.spoiled() <= 1, "{source}: {} pages were left hanging", first.spoiled());
    }
    join_all(SOURCES.map(case)).await;
}

#[tokio::test]
async fn check_warns_of_a_protocol_newer_than_the_build() {
    async fn case(source: &str) {
        let w = World::of_one_account(source).await;
        assert!(!w.run(&["check"]).await.succeeded().contains("protocol"), "{source}");
        w.node.change(|quirks| quirks.protocol = Some(99));
        let report = w.run(&["check"]).await.succeeded();
        assert!(report.contains("protocol 99"), "{report}");
    }
    join_all(SOURCES.map(case)).await;
}
