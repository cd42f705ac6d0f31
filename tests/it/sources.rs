//! RPC, contract events, several providers, and many accounts.

use lumenhook::{
    domain::{Address, Asset, Network},
    sandbox::{Emit, Node, Op, Pay, Tx, account, contract},
    source::rpc::xdr::{address_value, asset_contract, asset_topic, symbol},
};
use reqwest::Method;
use serde_json::json;
use stellar_xdr::{ScMap, ScVal};

use crate::support::*;

fn fields<const N: usize>(fields: [(&str, ScVal); N]) -> ScVal {
    ScVal::Map(Some(ScMap::sorted_from(fields.map(|(name, value)| (symbol(name), value))).unwrap()))
}

fn emitting(contract: &Address, topics: Vec<ScVal>, data: ScVal) -> Tx {
    Tx::new(Op::Call(Vec::new(), vec![Emit { contract: contract.clone(), topics, data }]), None)
}

async fn on_rpc() -> World {
    let mut w = World::new().await;
    w.config["stellar"]["source"] = "rpc".into();
    w
}

#[test]
fn an_assets_contract_is_derived_as_the_network_does() {
    assert_eq!(
        asset_contract(&Asset::Native, &Network::testnet()),
        "CDLZFC3SYJYDZT7K67VZ75HPJVIEUVNIXF47ZG2FB2RMQQVU2HHGCYSC"
    );
    let public = Network::public();
    assert_eq!(
        asset_contract(&Asset::of_circle("USDC", &public).unwrap(), &public),
        "CCW67TSZV3SSS2HXMBQ5JFGCKJNXKZM7UQUWUZPUTHXSTZLEO7SJMI75"
    );
}

#[tokio::test]
async fn rpc_counts_mints_but_no_forgery_or_trade_however_its_pages_fall() {
    let mut w = on_rpc().await;
    w.node.change(|quirks| quirks.page_cap = Some(2));
    w.start().await;
    let intent = w.intent(json!({ "amount": "5", "asset": "USDC" })).await;
    let data = fields([
        ("amount", 50_000_000_i128.into()),
        ("to_muxed_id", ScVal::U64(text(&intent["memo"]).parse().unwrap())),
    ]);
    let topics =
        vec![symbol("transfer"), address_value(payer().as_str()), address_value(shop().as_str()), asset_topic(&usdc())];
    let from_wallet =
        Pay { from: contract("wallet"), to: text(&intent["muxed_address"]).parse().unwrap(), ..towards(&intent, "1") };
    w.chain.close(vec![
        emitting(&contract("forger"), topics, data),
        Tx::new(Op::Trade(towards(&intent, "5")), memo(&intent)),
        Tx::new(Op::Payment(Pay { from: usdc().issuer().unwrap().address(), ..towards(&intent, "1") }), memo(&intent)),
        Tx::new(Op::PathSend(towards(&intent, "1")), memo(&intent)),
        Tx::new(Op::Call(vec![from_wallet; 3], Vec::new()), None),
    ]);
    w.story(&intent, &["underpaid 1.00", "underpaid 2.00", "underpaid 3.00", "underpaid 4.00", "completed 5.00"]).await;
    assert_eq!(list(&w.get("/v1/transfers").await["transfers"]).len(), 5);

    w.config["stellar"]["source"] = "horizon".into();
    assert!(w.run(&["audit"]).await.succeeded().contains("USDC: received 5.00 = credited 5.00"));
    assert!(!w.run(&["rescan", "--from", "2000000"]).await.succeeded().contains("1 were new"));
}

#[tokio::test]
async fn a_node_without_classic_events_is_not_ready_and_loses_nothing() {
    let mut w = on_rpc().await;
    w.node.change(|quirks| quirks.no_classic_events = true);
    w.start().await;
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "10");
    until("the reason", async || w.ready(503).await.contains("classic events").then_some(())).await;
    w.run(&["check"]).await.failed_with(&["EMIT_CLASSIC_EVENTS"]);
    w.node.change(|quirks| quirks.no_classic_events = false);
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn a_contracts_events_are_relayed_once_and_in_order() {
    let mut w = World::new().await;
    let treasury = contract("treasury");
    let invoices = contract("invoices");
    w.config["contracts"] = json!([
        { "merchant": "shop", "id": treasury, "kind": "treasury" },
        { "merchant": "shop", "id": invoices, "kind": "invoice" },
    ]);
    w.start().await;
    let signers = ["ada", "bo"].map(account);
    let settlement = |emitter: &Address, name: &str, approvals: usize| {
        let listed = ScVal::Vec(Some(
            signers[..approvals]
                .iter()
                .map(|signer| address_value(signer.as_str()))
                .collect::<Vec<_>>()
                .try_into()
                .unwrap(),
        ));
        let data = [
            ("amount", 5_i128.into()),
            ("approval_weight", ScVal::U32(approvals as u32)),
            ("approvals", listed),
            ("merchant_address", address_value(shop().as_str())),
        ];
        emitting(emitter, vec![symbol(name), ScVal::U64(15)], fields(data))
    };
    let payer_field = ScVal::Vec(Some(vec![symbol("Some"), address_value(payer().as_str())].try_into().unwrap()));
    w.chain.close(vec![
        settlement(&contract("forger"), "settlement_executed", 2),
        settlement(&treasury, "settlement_proposed", 1),
        emitting(&treasury, vec![symbol("settlement_approved")], ScVal::Void),
        settlement(&treasury, "settlement_approved", 2),
        settlement(&treasury, "settlement_approved", 2),
        settlement(&treasury, "settlement_executed", 2),
        emitting(
            &invoices,
            vec![symbol("invoice_paid"), ScVal::U64(42)],
            fields([("amount_usdc", 7_i128.into()), ("payer", payer_field)]),
        ),
    ]);
    w.receiver.nth(5).await;
    assert_has(
        &w.webhook("invoice_paid").await,
        json!({ "invoice_id": "42", "amount_usdc": "7", "payer_address": payer() }),
    );
    assert_eq!(w.webhook("contract.unreadable").await["contract_id"], json!(treasury));
    let relayed: Vec<_> =
        accepted(&w.receiver).iter().map(|hook| hook.json()).filter(|body| body["settlement_id"] == "15").collect();
    let told: Vec<_> = relayed.iter().map(|body| (&text(&body["event"])[11..], text(&body["signer"]))).collect();
    assert_eq!(told, [("proposed", ""), ("approved", signers[1].as_str()), ("approved", ""), ("executed", "")]);
    w.run(&["rescan", "--from", "2000000"]).await.succeeded();
    assert_eq!(list(&w.get("/v1/events").await["events"]).len(), 6);
}

#[tokio::test]
async fn a_spare_provider_takes_over_and_hands_back_and_no_key_reaches_the_log() {
    let mut w = World::new().await;
    let spare = Node::new(&w.chain);
    let listening = spare.listen().await.unwrap();
    let first = json!({
        "url": format!("{}/key-in-the-path/?key=key-in-the-query", w.source.url),
        "headers": { "X-Key": { "env": "PROVIDER_KEY" } },
    });
    w.config["stellar"]["horizon_urls"] = json!([first, listening.url]);
    w.env = vec![("PROVIDER_KEY", "key-in-a-header".into()), ("LUMENHOOK_LOG_LEVEL", "trace".into())];
    w.start().await;
    w.node.change(|quirks| quirks.frozen_at = Some(w.chain.latest()));
    w.caught_up().await;
    w.node.change(|quirks| (quirks.frozen_at, quirks.down) = (None, Some(429)));
    w.caught_up().await;
    w.node.change(|quirks| quirks.down = None);
    spare.change(|quirks| quirks.down = Some(500));
    w.caught_up().await;
    assert!(!w.stop().await.contains("key-in-"));
}

#[tokio::test]
async fn many_accounts_share_one_reader_and_a_newcomer_loses_nothing() {
    let mut w = World::started().await;
    let early = w.intent(json!({})).await;
    w.stop().await;
    w.pay(&early, "10");
    w.add_merchants(300);
    let before = w.node.requests();
    w.start().await;
    w.story(&early, &["completed 10.00"]).await;
    assert!(w.node.requests() - before < 200);

    let added = w
        .run(&["merchant", "add", "late", "--account", account("late").as_str(), "--webhook-url", &w.receiver.url])
        .await
        .succeeded();
    let key = serde_json::from_str::<serde_json::Value>(&added).unwrap()["api_key"].clone();
    let intent = w
        .anonymous(Method::POST, "/payments")
        .bearer_auth(text(&key))
        .json(&json!({ "amount": "10" }))
        .reply()
        .await
        .ok();
    w.pay(&intent, "4");
    w.receiver.nth(1).await;
    let store = lumenhook::service::open_books(&w.settings()).await.unwrap().store;
    until("the newcomer to join", async || (store.read(|db| db.checkpoints()).await.unwrap().len() == 1).then_some(()))
        .await;
    w.pay(&intent, "6");
    assert_has(&w.receiver.nth(2).await.unwrap().json(), json!({ "payment_id": id(&intent), "paid_amount": "10.00" }));
}

#[tokio::test]
async fn a_request_limit_slows_a_backlog_but_never_stalls_it() {
    for source in ["rpc", "horizon"] {
        let mut w = World::new().await;
        w.config["stellar"]["source"] = source.into();
        w.start().await;
        let intent = w.intent(json!({})).await;
        w.node.change(|quirks| {
            quirks.allowance = Some(0);
            quirks.no_join = true;
            quirks.streams = lumenhook::sandbox::Streams::Silent;
        });
        w.chain.close(
            vec![Tx::new(Op::Payment(lumens("0.0000001")), None); 70]
                .into_iter()
                .chain([payment(&intent, "10")])
                .collect(),
        );
        until("the payment", async || {
            w.node.change(|quirks| quirks.allowance = quirks.allowance.filter(|left| *left > 0).or(Some(40)));
            accepted(&w.receiver).pop()
        })
        .await;
    }
}

#[tokio::test]
async fn newcomers_do_not_hide_a_reset_from_the_network_reader() {
    let mut w = World::new().await;
    w.add_merchants(9);
    w.start().await;
    w.chain.reset(1000);
    until("the reason", async || w.ready(503).await.contains("reset").then_some(())).await;
    // Enough of them to share a checkpoint.
    let newcomers = 11;
    for number in 0..newcomers {
        let name = format!("late{number}");
        w.run(&["merchant", "add", &name, "--account", account(&name).as_str()]).await.succeeded();
    }
    w.checkpoints_are("read for each newcomer", |checkpoints| {
        checkpoints.iter().filter(|checkpoint| checkpoint.complete_until().is_some()).count() == newcomers
    })
    .await;
    assert!(w.ready(503).await.contains("reset"));
}
