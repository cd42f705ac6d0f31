//! A treasury contract's settlements, and contracts that leave the settings.

use lumenhook::{
    domain::{Address, Asset, Network, Time},
    domain::{Checkpoint, Fault, WatchScope},
    sandbox::{Emit, Op, Tx, account, contract},
    service::open_books,
    source::rpc::xdr::{address_value, asset_contract, symbol},
};
use reqwest::Method;
use serde_json::{Value, json};
use stellar_xdr::{ScMap, ScVal};

use crate::support::*;

fn treasury() -> Address {
    contract("treasury")
}

fn list_treasury(w: &mut World) {
    w.config["contracts"] = json!([{ "merchant": "shop", "id": treasury(), "kind": "treasury", "token": "USUAL" }]);
}

async fn with_treasury() -> World {
    let mut w = World::new().await;
    list_treasury(&mut w);
    w.start().await;
    w
}

fn vector(items: Vec<ScVal>) -> ScVal {
    ScVal::Vec(Some(items.try_into().unwrap()))
}

fn signer(name: &str) -> ScVal {
    address_value(account(name).as_str())
}

fn settlement(signers: &[&str], token: Option<ScVal>) -> ScVal {
    let mut fields = vec![
        (symbol("amount"), 5_i128.into()),
        (symbol("approval_weight"), ScVal::U32(signers.len() as u32)),
        (symbol("approvals"), vector(signers.iter().copied().map(signer).collect())),
        (symbol("merchant_address"), address_value(shop().as_str())),
    ];
    if let Some(token) = token {
        fields.push((symbol("token"), token));
    }
    ScVal::Map(Some(ScMap::sorted_from(fields).unwrap()))
}

fn emitting(name: &str, id: u64, data: ScVal) -> Tx {
    let emit = Emit { contract: treasury(), topics: vec![symbol(name), ScVal::U64(id)], data };
    Tx::new(Op::Call(Vec::new(), vec![emit]), None)
}

fn approved(signers: &[&str]) -> Tx {
    emitting("settlement_approved", 1, settlement(signers, None))
}

fn revoked(by: &str, remaining: &[&str]) -> Tx {
    emitting("settlement_approval_revoked", 1, vector(vec![signer(by), settlement(remaining, None)]))
}

/// One field of each event in the feed, once there are `count` of them.
async fn told(w: &World, count: usize, field: &str) -> Vec<Value> {
    until("the events", async || {
        let feed = w.get("/v1/events").await;
        let values: Vec<_> = list(&feed["events"]).iter().map(|event| event["data"][field].clone()).collect();
        (values.len() >= count).then_some(values)
    })
    .await
}

#[tokio::test]
async fn a_proposal_tells_its_own_token_or_else_the_configured_one() {
    let w = with_treasury().await;
    let network = Network::testnet();
    let some = |token: &str| Some(vector(vec![symbol("Some"), address_value(token)]));
    let eurc = asset_contract(&Asset::of_circle("EURC", &network).unwrap(), &network);
    let counterfeit = asset_contract(&Asset::issued("EURC", account("forger")).unwrap(), &network);
    let cases = [
        (None, json!("USUAL")),
        (Some(vector(vec![symbol("None")])), json!("USUAL")),
        (some(&asset_contract(&Asset::Native, &network)), json!("XLM")),
        (some(&eurc), json!("EURC")),
        (Some(address_value(&eurc)), json!("EURC")),
        (some(&counterfeit), json!(counterfeit)),
        // This one is `contract.unreadable`, which has no token.
        (Some(ScVal::U32(7)), json!(null)),
    ];

    let mut proposals = Vec::new();
    let mut expected = Vec::new();
    for (id, (token, name)) in (1..).zip(cases) {
        proposals.push(emitting("settlement_proposed", id, settlement(&["ada"], token)));
        expected.push(name);
    }
    w.chain.close(proposals);
    assert_eq!(told(&w, expected.len(), "token").await, expected);
}

#[tokio::test]
async fn the_approver_after_a_revocation_is_named_even_across_a_rescan() {
    let w = with_treasury().await;
    w.chain.close(vec![
        approved(&["ada", "bo"]),
        revoked("bo", &["ada"]),
        approved(&["ada", "cy"]),
        revoked("ada", &["cy"]),
        approved(&["cy"]),
        revoked("cy", &[]),
    ]);
    told(&w, 3, "signer").await;
    w.run(&["rescan", "--from", "2000000"]).await.succeeded();
    w.chain.close(vec![approved(&["bo"])]);

    let expected = [json!(account("bo")), json!(account("cy")), json!(null), json!(account("bo"))];
    assert_eq!(told(&w, 4, "signer").await, expected);
}

/// Stops the service, and takes the contract out of the settings.
async fn unlist(w: &mut World) {
    w.stop().await;
    w.config["contracts"] = json!([]);
}

async fn treasury_checkpoint(w: &World) -> Option<Checkpoint> {
    let store = open_books(&w.settings()).await.unwrap().store;
    store.read(|db| db.checkpoint(&WatchScope::Contract(treasury()))).await.unwrap()
}

#[tokio::test]
async fn a_contract_that_is_listed_again_goes_on_where_it_stood() {
    let mut w = with_treasury().await;
    unlist(&mut w).await;
    let stood = treasury_checkpoint(&w).await.unwrap();

    w.chain.close(vec![approved(&["ada", "bo"])]);
    w.start().await;
    w.stop().await;
    assert_eq!(treasury_checkpoint(&w).await.map(|kept| kept.cursor), Some(stood.cursor));

    list_treasury(&mut w);
    w.start().await;
    assert_eq!(told(&w, 1, "signer").await, [json!(account("bo"))]);
}

#[tokio::test]
async fn an_unlisted_contract_troubles_no_probe_and_no_command() {
    let mut w = with_treasury().await;
    unlist(&mut w).await;
    w.config["stellar"]["rpc_urls"] = json!([]);
    let mut stale = treasury_checkpoint(&w).await.unwrap();
    stale.through_at = Some(Time::from_secs(1_000_000_000));
    stale.fault = Some(Fault::Gap);
    let store = open_books(&w.settings()).await.unwrap().store;
    store.write(move |db| db.advance_checkpoint(&mut stale)).await.unwrap();

    w.start().await;
    let metrics = w.anonymous(Method::GET, "/metrics").reply().await.text;
    let gauge = |name: &str| -> f64 {
        let line = metrics.lines().find(|line| !line.starts_with('#') && line.contains(name)).expect(name);
        line.rsplit(' ').next().unwrap().parse().unwrap()
    };
    assert_eq!(gauge("watchers_stopped"), 0.0);
    assert!(gauge("watcher_lag") < Time::DAY.as_secs_f64());
    for command in ["rescan", "check", "audit"] {
        w.run(&[command]).await.succeeded();
    }
}
