//! The books equal the balance: comparisons, adjustments, statements and their exports.

use std::time::Duration;

use lumenhook::{
    domain::{Account, Amount, Asset, Time},
    sandbox::{Node, Op, Pay, Tx, account, contract},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{staging::SOURCES, *};

fn from_shop(amount: &str) -> Pay {
    Pay { from: shop().address(), to: payer(), ..lumens(amount) }
}

fn in_usdc(pay: Pay) -> Pay {
    Pay { asset: usdc(), ..pay }
}

fn alone(op: Op) -> Tx {
    Tx::new(op, None)
}

/// The lines for XLM and USDC, once they close with what the chain holds for `account`.
async fn statement_of(w: &World, account: &Account) -> [Value; 2] {
    let balances = [Asset::Native, usdc()].map(|asset| json!(w.chain.balance(account, &asset)));
    until("a statement that closes with the balances", async || {
        let statement = w.get(&format!("/v1/statement?account={account}")).await;
        let lines = [0, 1].map(|place| statement["assets"][place].clone());
        lines.iter().map(|line| &line["closing"]).eq(&balances).then_some(lines)
    })
    .await
}

async fn statement(w: &World) -> [Value; 2] {
    statement_of(w, &shop()).await
}

async fn compared_once(source: &str) -> World {
    let mut w = World::of_one_account(source).await;
    w.start().await;
    statement(&w).await;
    w
}

/// Each as `kind amount asset`, sorted.
async fn adjustments(w: &World) -> Vec<String> {
    let page = w.get("/v1/adjustments").await;
    let words = |it: &Value| ["kind", "amount", "asset"].map(|field| text(&it[field])).join(" ");
    let mut all: Vec<_> = list(&page["adjustments"]).iter().map(words).collect();
    all.sort();
    all
}

async fn csv(w: &World, path: &str) -> Vec<Value> {
    let export = w.request(Method::GET, path).reply().await.text;
    let mut reader = csv::Reader::from_reader(export.as_bytes());
    let names = reader.headers().unwrap().clone();
    reader.records().map(|row| names.iter().zip(&row.unwrap()).collect()).collect()
}

async fn every_change_is_itemized(source: &str, other_source: &str) {
    let mut w = compared_once(source).await;
    let intent = w.intent(json!({})).await;
    let issuer = usdc().issuer().unwrap().address();
    let swap =
        vec![Pay { to: contract("pool"), ..from_shop("4") }, in_usdc(Pay { from: contract("pool"), ..lumens("1") })];
    w.chain.close(vec![
        payment(&intent, "10"),
        Tx { failed: true, ..alone(Op::Payment(from_shop("3"))) },
        Tx { fee_bump: true, ..alone(Op::Payment(from_shop("3"))) },
        alone(Op::Trade(in_usdc(lumens("7")))),
        alone(Op::PathSend(in_usdc(from_shop("5")))),
        alone(Op::PathSend(in_usdc(Pay { to: shop().address(), ..from_shop("0.5") }))),
        alone(Op::Clawback(in_usdc(Pay { to: issuer, ..from_shop("2") }))),
        alone(Op::Call(swap, Vec::new())),
        Tx::new(Op::Claim(in_usdc(lumens("8"))), memo(&w.intent(json!({ "asset": "USDC" })).await)),
    ]);

    let [lumens, dollars] = statement(&w).await;
    assert_has(
        &lumens,
        json!({ "received": "10.00", "sent": "7.00", "fees": "0.00004", "other": "-3.00", "unexplained": "0.00" }),
    );
    assert_has(&dollars, json!({ "received": "9.00", "sent": "5.00", "other": "10.50", "unexplained": "0.00" }));
    let mut expected = vec!["clawback -2.00 USDC"];
    expected.extend(["fee -0.00001 XLM"; 4]);
    expected.extend(["trade -1.00 XLM"; 3]);
    expected.extend(["trade 0.50 USDC", "trade 5.00 USDC", "trade 7.00 USDC"]);
    assert_eq!(adjustments(&w).await, expected);
    assert_eq!(w.transfers("unmatched").await, ["1.00 no_reference", "8.00 no_reference"]);
    assert!(w.run(&["audit"]).await.succeeded().contains("XLM: closing 999999.99996 = opening 1000000.00"));

    // A made-up discrepancy has the other source read the same ledgers again.
    w.stop().await;
    w.sql(
        "INSERT INTO discrepancies SELECT merchant, 'made up', account, asset, 0, first_ledger, ledger, at, '1.00'
         FROM balances WHERE asset = 'XLM'",
    )
    .await;
    w.config["stellar"]["source"] = other_source.into();
    w.start().await;
    w.chain.close(vec![alone(Op::Payment(from_shop("1")))]);
    statement(&w).await;
    expected.insert(1, "fee -0.00001 XLM");
    assert_eq!(adjustments(&w).await, expected);
    assert_eq!(w.transfers("unmatched").await.len(), 2);
}

#[tokio::test]
async fn every_change_is_itemized_on_horizon_and_not_again_on_rpc() {
    every_change_is_itemized("horizon", "rpc").await;
}

#[tokio::test]
async fn every_change_is_itemized_on_rpc_and_not_again_on_horizon() {
    every_change_is_itemized("rpc", "horizon").await;
}

#[tokio::test]
async fn fees_paid_for_others_count_and_a_contract_calls_refund_does_not() {
    for source in SOURCES {
        let mut w = World::of_one_account(source).await;
        w.config["merchants"][0]["account"] = json!(account("sponsor"));
        w.start().await;
        statement_of(&w, &account("sponsor")).await;
        let bumped = |op| Tx { fee_bump: true, ..alone(op) };
        w.chain.close(vec![bumped(Op::Payment(lumens("1"))), bumped(Op::Call(vec![lumens("1")], Vec::new()))]);
        statement_of(&w, &account("sponsor")).await;
        assert_eq!(adjustments(&w).await, ["fee -0.00001 XLM"; 2], "{source}");
    }
}

#[tokio::test]
async fn while_the_books_agree_one_request_is_the_whole_cost() {
    let mut w = World::of_one_account("horizon").await;
    let proxy = w.proxy().await;
    w.start().await;
    statement(&w).await;
    w.caught_up().await;
    statement(&w).await;
    let is_explanation = |path: &str| ["/effects", "/transactions", "/operations"].iter().any(|it| path.contains(it));
    assert!(!proxy.take_asked().iter().any(|asked| is_explanation(asked.url.path())));
}

#[tokio::test]
async fn an_omitted_payment_is_unexplained_until_it_is_found() {
    let w = compared_once("horizon").await;
    let intent = w.intent(json!({})).await;
    w.pay_unseen(&intent, "10");
    let [lumens, _] = statement(&w).await;
    assert_has(&lumens, json!({ "received": "0.00", "unexplained": "10.00" }));
    assert_eq!(w.get("/v1/overview").await["unexplained"], json!([{ "asset": "XLM", "amount": "10.00" }]));
    assert!(w.anonymous(Method::GET, "/metrics").reply().await.text.contains("lumenhook_unexplained_differences 1"));
    w.run(&["audit"]).await.failed_with(&["10.00 XLM is unexplained in ledgers"]);
    w.ready(200).await;

    w.node.change(|quirks| quirks.omitted.clear());
    w.story(&intent, &["completed 10.00"]).await;
    assert_has(&statement(&w).await[0], json!({ "received": "10.00", "unexplained": "0.00" }));
    assert_eq!(w.get("/v1/discrepancies").await["discrepancies"], json!([]));
}

#[tokio::test]
async fn a_spare_provider_has_what_the_first_left_out() {
    for source in SOURCES {
        let mut w = World::of_one_account(source).await;
        let honest = Node::new(&w.chain).listen().await.unwrap();
        w.use_providers(&[&w.source.url.clone(), &honest.url]);
        w.config["stellar"]["confirm"] = "never".into();
        w.start().await;
        statement(&w).await;
        let intent = w.intent(json!({})).await;
        w.pay_unseen(&intent, "10");
        w.story(&intent, &["completed 10.00"]).await;
    }
}

#[tokio::test]
async fn what_no_provider_can_explain_is_written_off() {
    let w = compared_once("horizon").await;
    w.pay_unseen(&w.intent(json!({})).await, "10");
    statement(&w).await;
    let route = format!("/v1/discrepancies/{}/write-off", id(&w.get("/v1/discrepancies").await["discrepancies"][0]));
    w.post(&route, json!({ "amount": "-10" })).await.refused(409, "changed");
    w.post(&route, json!({ "amount": "10" })).await.ok();
    assert_has(&statement(&w).await[0], json!({ "other": "10.00", "unexplained": "0.00" }));
    w.post(&route, Value::Null).await.refused(404, "discrepancy_not_found");
}

#[tokio::test]
async fn a_false_balance_is_taken_back_by_the_next() {
    let mut w = World::of_one_account("horizon").await;
    let proxy = w.proxy().await;
    w.config["stellar"]["assets"] = json!(["XLM"]);
    w.start().await;
    let line = async || w.get("/v1/statement").await["assets"][0].clone();
    until("the first comparison", async || line().await["closing"].as_str().map(drop)).await;
    proxy.keep_lying(|_, reply| reply.pointer_mut("/balances/0/balance").map(|held| *held = json!("999999")).is_some());
    until("the lie", async || (line().await["unexplained"] == "-1.00").then_some(())).await;
    proxy.be_honest();
    until("the truth", async || (line().await["unexplained"] == "0.00").then_some(())).await;
    assert_eq!(w.get("/v1/overview").await["discrepancies"], 0);
}

#[tokio::test]
async fn a_fee_with_a_false_date_is_moved_by_the_next_reading() {
    let mut w = World::of_one_account("horizon").await;
    let proxy = w.proxy().await;
    w.start().await;
    statement(&w).await;
    let long_ago = w.closed_at(w.chain.latest()) - Time::DAY * 40;
    proxy.lie(1, move |asked, reply| {
        if !asked.url.path().ends_with("/transactions") {
            return false;
        }
        let Some(date) = reply.pointer_mut("/_embedded/records/0/created_at") else { return false };
        *date = json!(long_ago);
        true
    });
    w.chain.close(vec![Tx { failed: true, ..alone(Op::Payment(from_shop("3"))) }]);
    proxy.has_spoiled(1).await;

    let lumens = until("the fee", async || {
        let [lumens, _] = statement(&w).await;
        (lumens["fees"] == "0.00001").then_some(lumens)
    })
    .await;
    assert_eq!(lumens["unexplained"], "0.00");
    assert_eq!(adjustments(&w).await, ["fee -0.00001 XLM"]);
}

#[tokio::test]
async fn an_issuer_has_no_balance_of_its_own_asset() {
    let mut w = World::of_one_account("horizon").await;
    let own = Asset::issued("OWN", shop()).unwrap();
    w.config["stellar"]["assets"] = json!(["XLM", own]);
    w.start().await;
    let line = async |place: usize| w.get("/v1/statement").await["assets"][place].clone();
    until("the first comparison", async || line(0).await["closing"].as_str().map(drop)).await;
    w.chain.close(vec![alone(Op::Payment(Pay { asset: own, ..from_shop("50") }))]);
    until("the fee", async || (line(0).await["fees"] == "0.00001").then_some(())).await;
    assert_has(&line(1).await, json!({ "opening": null, "sent": "50.00", "unexplained": "0.00", "closing": null }));
}

#[tokio::test]
async fn one_period_closes_as_the_next_opens_and_the_exports_add_up() {
    let w = compared_once("horizon").await;
    let intent = w.intent(json!({ "reference_id": "=order", "customer_id": "ada" })).await;
    w.chain.close(vec![payment(&intent, "12"), alone(Op::Trade(in_usdc(lumens("7"))))]);
    let border = w.closed_at(w.chain.latest()) + Duration::from_secs(1);
    w.story(&intent, &["overpaid 12.00"]).await;
    statement(&w).await;
    let refund = w.post(&format!("/payments/{}/refunds", id(&intent)), json!({ "destination": payer() })).await.ok();
    until("the border", async || (w.closed_at(w.chain.latest()) > border).then_some(())).await;
    w.chain.close(vec![Tx::new(Op::Payment(from_shop("2")), memo(&refund))]);
    statement(&w).await;

    let before = csv(&w, &format!("/v1/statement?format=csv&until={border}")).await;
    assert_has(&before[0], json!({ "opening": "1000000.00", "other": "-1.00", "closing": "1000011.00" }));
    let after = w.get(&format!("/v1/statement?since={border}")).await;
    assert_has(&after["assets"][0], json!({ "opening": "1000011.00", "received": "0.00", "sent": "2.00" }));
    let long_ago = w.get(&format!("/v1/statement?since={}", Time::EPOCH)).await;
    assert_has(&long_ago["assets"][0], json!({ "opening": null, "received": "12.00", "closing": "1000008.99999" }));
    assert_has(
        &w.get("/v1/statement?until=2020-01-01").await["assets"][0],
        json!({ "opening": null, "closing": null }),
    );

    let [sent] = &csv(&w, &format!("/v1/transfers?format=csv&since={border}&asset=xlm")).await[..] else { panic!() };
    assert_has(sent, json!({ "reference_id": "'=order", "customer_id": "ada", "payout_id": id(&refund) }));
    assert_has(
        &csv(&w, "/v1/payments?format=csv").await[0],
        json!({ "paid_amount": "12.00", "refunded_amount": "2.00" }),
    );
    assert_eq!(csv(&w, "/v1/adjustments?format=csv&kind=fee").await[0]["amount"], "-0.00001");
    let audit = w.run(&["audit", "--until", &border.to_string()]).await.succeeded();
    assert!(audit.contains("1 transfers") && audit.contains("XLM: closing 1000011.00"), "{audit}");
}

/// On its way, this payment of 0.50 crosses an offer of the shop's, which loses as much by it.
#[tokio::test]
async fn a_trade_that_cancels_out_its_transfer_is_itemized() {
    for source in SOURCES {
        let w = compared_once(source).await;
        w.chain.close(vec![alone(Op::PathSend(lumens("0.5")))]);
        until("the trade", async || (adjustments(&w).await == ["trade -0.50 XLM"]).then_some(())).await;
        assert_eq!(statement(&w).await[0]["unexplained"], "0.00");
    }
}

/// Waits until the merchant's whole statement closes with these accounts' lumens, and checks it against its rows.
async fn closes_with(w: &World, accounts: &[Account]) -> Vec<Value> {
    let held: Amount = accounts.iter().map(|account| w.chain.balance(account, &Asset::Native)).sum();
    let line = until("a statement that closes with the balances", async || {
        Some(w.get("/v1/statement").await["assets"][0].take()).filter(|line| line["closing"] == json!(held))
    })
    .await;
    let stroops = |amount: &Value| match text(amount).strip_prefix('-') {
        Some(digits) => -digits.parse::<Amount>().unwrap().stroops(),
        None => text(amount).parse::<Amount>().unwrap().stroops(),
    };
    let [opening, received, sent, fees, other] =
        ["opening", "received", "sent", "fees", "other"].map(|figure| stroops(&line[figure]));
    assert_eq!(opening + received - sent - fees + other, held.stroops(), "{line}");
    let rows = csv(w, "/v1/adjustments?asset=XLM&format=csv").await;
    assert_eq!(rows.iter().map(|row| stroops(&row["amount"])).sum::<i128>(), other - fees, "{rows:?}");
    rows
}

#[tokio::test]
async fn a_balance_that_comes_or_goes_with_an_account_is_an_adjustment() {
    let mut w = compared_once("horizon").await;
    w.stop().await;
    let newer = account("newer");
    let brought = w.chain.balance(&newer, &Asset::Native);
    w.chain.close(vec![
        alone(Op::Payment(Pay { to: newer.address(), ..lumens("7") })),
        alone(Op::Payment(from_shop("3"))),
    ]);
    w.config["merchants"][0]["account"] = json!(newer);
    w.start().await;
    let rows = closes_with(&w, &[shop(), newer.clone()]).await;
    let came = rows.iter().find(|row| row["kind"] == "other").unwrap();
    assert_has(came, json!({ "account": newer, "amount": brought, "tx_hash": "" }));

    w.stop().await;
    w.sql(&format!(
        "DELETE FROM checkpoints WHERE scope LIKE '%{0}'; UPDATE accounts SET checkpoint = NULL WHERE id = '{0}'",
        shop()
    ))
    .await;
    w.start().await;
    let rows = closes_with(&w, &[newer]).await;
    assert_has(
        &rows[0],
        json!({ "kind": "other", "account": shop(), "amount": -w.chain.balance(&shop(), &Asset::Native) }),
    );

    let mut paged = Vec::new();
    let mut cursor = String::new();
    loop {
        let page = w.get(&format!("/v1/adjustments?asset=XLM&limit=1{cursor}")).await;
        paged.push(page["adjustments"][0]["id"].clone());
        let Some(next) = page["next_cursor"].as_str() else { break };
        cursor = format!("&cursor={next}");
    }
    assert!(paged.iter().eq(rows.iter().map(|row| &row["id"])), "{paged:?}");
}

/// Offers of the shop's that others have filled, each for one lumen.
fn fills(count: usize) -> Vec<Tx> {
    vec![alone(Op::Trade(in_usdc(lumens("7")))); count]
}

#[tokio::test]
async fn many_trades_take_a_few_requests_and_are_not_counted_again_by_the_other_source() {
    async fn case(source: &str, other_source: &str, lists_hashes: bool) {
        let mut w = World::of_one_account(source).await;
        let proxy = w.proxy().await;
        if !lists_hashes {
            proxy.keep_lying(|asked, reply| {
                let is_list = asked.url.path().ends_with("/transactions");
                if is_list {
                    reply["_embedded"]["records"] = json!([]);
                }
                is_list
            });
        }
        w.start().await;
        statement(&w).await;
        w.chain.close(fills(450));
        assert_has(&statement(&w).await[1], json!({ "other": "3150.00", "unexplained": "0.00" }));
        assert!(proxy.take_asked().iter().filter(|asked| asked.url.path().starts_with("/operations")).count() <= 5);
        let trades = csv(&w, "/v1/adjustments?format=csv").await;
        let with_hash = trades.iter().filter(|trade| trade["tx_hash"] != "").count();
        assert_eq!((trades.len(), with_hash == 900), (900, lists_hashes));

        // A wrong amount, and a discrepancy that makes up for it, have the ledger read again.
        w.stop().await;
        w.sql(
            "UPDATE adjustments SET amount = '1.00'
             WHERE asset <> 'XLM' AND position = (SELECT MIN(position) FROM adjustments);
             INSERT INTO discrepancies
             SELECT merchant, 'made up', account, asset, 0, first_ledger, ledger, at, '6.00'
             FROM balances WHERE asset <> 'XLM'",
        )
        .await;
        w.config["stellar"]["source"] = other_source.into();
        w.start().await;
        until("the discrepancy to go", async || (w.get("/v1/overview").await["discrepancies"] == 0).then_some(()))
            .await;
        assert_eq!(csv(&w, "/v1/adjustments?format=csv").await.len(), 900);
    }
    tokio::join!(case("horizon", "rpc", true), case("horizon", "rpc", false), case("rpc", "horizon", true));
}

#[tokio::test]
async fn an_account_whose_search_hangs_delays_no_others_comparison() {
    let mut w = World::new().await;
    let proxy = w.proxy().await;
    w.start().await;
    statement(&w).await;
    let others_lumens = async || {
        w.anonymous(Method::GET, "/v1/statement").bearer_auth(OTHER_KEY).reply().await.ok()["assets"][0].clone()
    };
    // A fee from before the first balance is part of it, and is never searched for.
    let balance = json!(w.chain.balance(&account("other"), &Asset::Native));
    until("the other's first balance", async || (others_lumens().await["closing"] == balance).then_some(())).await;
    proxy.hang(|asked| asked.url.path().ends_with(&format!("{}/transactions", account("other"))));
    w.chain.close(vec![Tx {
        failed: true,
        ..alone(Op::Payment(Pay { from: account("other").address(), ..lumens("1") }))
    }]);
    proxy.has_spoiled(1).await;

    w.chain.close(fills(1));
    statement(&w).await;
    assert_has(&others_lumens().await, json!({ "fees": "0.00", "unexplained": "0.00" }));
}

#[tokio::test]
async fn a_running_statements_own_times_select_exactly_its_rows() {
    let w = compared_once("horizon").await;
    let mut periods = Vec::new();
    until("two periods with money", async || {
        w.chain.close(vec![alone(Op::Payment(lumens("1")))]);
        let statement = w.get("/v1/statement").await;
        if statement["assets"][0]["received"] != "0.00" && periods.last() != Some(&statement) {
            periods.push(statement);
        }
        (periods.len() == 2).then_some(())
    })
    .await;
    w.caught_up().await;

    for statement in periods {
        let period = format!("since={}&until={}", text(&statement["since"]), text(&statement["until"]));
        let sheet = w.request(Method::GET, &format!("/v1/transfers?format=csv&{period}")).reply().await.text;
        assert_eq!(statement["assets"][0]["received"], format!("{}.00", sheet.lines().count() - 1), "{period}");
        assert_eq!(w.get(&format!("/v1/statement?{period}")).await["assets"], statement["assets"]);
    }
    let march = w.get("/v1/statement?since=2025-03-01&until=2025-04-01&tz=Europe/Berlin").await;
    assert_has(&march, json!({ "since": "2025-02-28T23:00:00Z", "until": "2025-03-31T22:00:00Z" }));
    w.request(Method::GET, "/v1/transfers?tz=Berlin").reply().await.refused(400, "invalid_query");
}

#[tokio::test]
async fn the_overview_says_while_the_balance_cannot_be_read() {
    let w = compared_once("horizon").await;
    for down in [Some(503), None] {
        w.node.change(|quirks| quirks.down = down);
        let is_told = async || (w.get("/v1/overview").await["balance_unreadable"] == down.is_some()).then_some(());
        until("the overview", is_told).await;
    }
}
