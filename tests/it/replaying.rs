//! `replay`, `record` and `export`, on files as testers really have them.

use std::{fs, path::Path};

use lumenhook::{
    domain::Memo,
    sandbox::{Op, Pay, Tx, contract},
};
use serde_json::{Value, json};
use stellar_xdr::{
    ContractEvent, ContractEventBody, ContractEventType, ContractEventV0, ExtensionPoint, Limits, ReadXdr, ScVal,
    TransactionEnvelope, TransactionResult, WriteXdr,
};

use crate::support::*;

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn write(w: &World, name: &str, json: &Value) {
    fs::write(w.folder().join(name), json.to_string()).unwrap();
}

async fn replay(w: &World, args: &[&str]) -> Ran {
    w.run(&[&["replay", "--account", shop().as_str()], args].concat()).await
}

/// Each as `event amount`.
fn told(ran: Ran) -> Vec<String> {
    let events = lines(&ran.succeeded());
    events.iter().map(|event| format!("{} {}", text(&event["event"]), text(&event["amount"]))).collect()
}

fn in_json<T: ReadXdr + serde::Serialize>(base64: &Value) -> Value {
    json!(T::from_xdr_base64(text(base64), Limits::none()).unwrap())
}

/// An event of `getEvents`, as `getTransaction` has it.
fn contract_event(event: &Value) -> ContractEvent {
    let value = |base64: &Value| ScVal::from_xdr_base64(text(base64), Limits::none()).unwrap();
    let topics: Vec<_> = list(&event["topic"]).iter().map(value).collect();
    ContractEvent {
        ext: ExtensionPoint::V0,
        contract_id: Some(text(&event["contractId"]).parse().unwrap()),
        type_: ContractEventType::Contract,
        body: ContractEventBody::V0(ContractEventV0 {
            topics: topics.try_into().unwrap(),
            data: value(&event["value"]),
        }),
    }
}

#[tokio::test]
async fn rpc_transactions_alone_give_their_payments_in_either_format() {
    let w = World::on_sqlite().await;
    let by_wallet = Pay { from: contract("wallet"), to: shop().muxed(7), asset: usdc(), ..lumens("4") };
    w.chain.close(vec![
        Tx { ops: vec![Op::Trade(lumens("9")), Op::Payment(lumens("1")), Op::PathSend(lumens("2"))], ..Tx::default() },
        Tx { fee_bump: true, ..Tx::new(Op::Merge(lumens("3")), Some(Memo::Text("é".into()))) },
        Tx::new(Op::Call(vec![by_wallet], Vec::new()), None),
    ]);
    let whole = recorded_by_rpc(&w).await;
    write(&w, "whole.json", &json!(whole));
    let expected = replay(&w, &["whole.json"]).await.succeeded();
    assert_eq!(lines(&expected).len(), 4);
    assert!(expected.contains(r#""asset":"USDC""#), "it is replayed on its own network: {expected}");

    let (mut in_xdr, mut as_json) = (Vec::new(), Vec::new());
    for saved in whole.iter().filter(|record| record.get("envelopeXdr").is_some()) {
        let is_its_event = |record: &&Value| record.get("topic").is_some() && record["txHash"] == saved["txHash"];
        let events: Vec<_> = whole.iter().filter(is_its_event).map(contract_event).collect();
        let mut transaction = saved.clone();
        let encoded: Vec<_> = events.iter().map(|event| event.to_xdr_base64(Limits::none()).unwrap()).collect();
        transaction["events"] = json!({ "contractEventsXdr": [encoded] });
        in_xdr.push(transaction.clone());

        transaction["events"] = json!({ "contractEventsJson": [events] });
        transaction["envelopeJson"] = in_json::<TransactionEnvelope>(&saved["envelopeXdr"]);
        transaction["resultJson"] = in_json::<TransactionResult>(&saved["resultXdr"]);
        transaction.as_object_mut().unwrap().retain(|name, _| !name.ends_with("Xdr"));
        as_json.push(transaction);
    }
    for transactions in [in_xdr, as_json] {
        write(&w, "alone.json", &json!({ "jsonrpc": "2.0", "result": { "transactions": transactions } }));
        let ran = replay(&w, &["alone.json"]).await;
        assert_eq!(ran.err, "");
        assert_eq!(ran.succeeded(), expected);
    }
}

/// A world whose chain has one payment of 10 with the memo `order-1`, and that payment's record.
async fn one_record() -> (World, Value) {
    let w = World::on_sqlite().await;
    w.chain.close(vec![Tx::new(Op::Payment(lumens("10")), Some(Memo::Text("order-1".into())))]);
    let record =
        w.horizon_says(&format!("/accounts/{}/payments?join=transactions", shop()))["_embedded"]["records"][0].take();
    write(&w, "intents.json", &json!([{ "amount": "10", "memo": "order-1" }, { "amount": "20", "memo": "order-2" }]));
    (w, record)
}

#[tokio::test]
async fn a_page_of_the_javascript_sdk_keeps_its_memo() {
    let (w, mut record) = one_record().await;
    record["transaction_attr"] = record.as_object_mut().unwrap().remove("transaction").unwrap();
    write(&w, "page.json", &json!({ "records": [record] }));
    assert_eq!(told(replay(&w, &["--intents", "intents.json", "page.json"]).await), ["payment.completed 10.00"]);
}

#[tokio::test]
async fn what_is_left_out_or_not_there_is_named() {
    let (w, record) = one_record().await;
    write(&w, "page.json", &record);
    let cut_short = replay(&w, &["--until", "2020-01-01", "page.json"]).await;
    assert!(cut_short.err.contains("is left out"), "{}", cut_short.err);
    w.run(&["replay", "no-such-folder"]).await.failed_with(&["cannot read no-such-folder"]);
}

/// What `record` saves of the chain through RPC.
async fn recorded_by_rpc(w: &World) -> Vec<Value> {
    let account = shop();
    let record = ["record", "--account", account.as_str(), "--source", "rpc", "--url", &w.source.url];
    lines(&w.run(&[&record[..], &["--from", "2000000"]].concat()).await.succeeded())
}

#[tokio::test]
async fn a_reply_that_lacks_its_hash_gives_the_same_events() {
    let w = World::on_sqlite().await;
    w.chain.close(vec![
        Tx::new(Op::Payment(lumens("1")), None),
        Tx { fee_bump: true, ..Tx::new(Op::Payment(lumens("2")), None) },
    ]);
    let mut records = recorded_by_rpc(&w).await;
    write(&w, "whole.json", &json!(records));
    let expected = replay(&w, &["whole.json"]).await.succeeded();
    assert_eq!(lines(&expected).len(), 2);

    records.retain(|record| record.get("topic").is_none());
    for record in &mut records {
        record.as_object_mut().unwrap().remove("txHash");
    }
    write(&w, "older.json", &json!(records));
    let older = replay(&w, &["older.json"]).await;
    assert!(older.err.contains("txHash is missing"), "{}", older.err);
    assert_eq!(older.succeeded(), expected);
    assert_eq!(replay(&w, &["older.json", "whole.json"]).await.succeeded(), expected);
}

#[tokio::test]
async fn a_claim_is_named_with_what_its_record_lacks() {
    let w = World::on_sqlite().await;
    w.chain.close(vec![Tx::new(Op::Claim(lumens("8")), None)]);
    let mut of_rpc = recorded_by_rpc(&w).await;
    of_rpc.retain(|record| record.get("topic").is_none());
    let of_horizon = json!({ "paging_token": "8589938689", "type": "claim_claimable_balance", "claimant": shop() });

    for saved in [json!(of_rpc), of_horizon] {
        write(&w, "claim.json", &saved);
        let said = replay(&w, &["claim.json"]).await.err;
        assert!(said.contains("neither its asset nor its amount"), "{said}");
        assert!(!said.contains("no transfer"), "{said}");
    }
}

#[tokio::test]
async fn an_edit_by_hand_takes_effect_or_is_named() {
    let (w, record) = one_record().await;
    let next_token = json!((text(&record["paging_token"]).parse::<i64>().unwrap() + 1).to_string());
    let edited = async |edits: &[(&str, Value)]| {
        let mut copy = record.clone();
        for (field, value) in edits {
            *copy.pointer_mut(field).unwrap() = value.clone();
        }
        write(&w, "edited.json", &json!([record, copy]));
        replay(&w, &["--intents", "intents.json", "edited.json"]).await
    };
    let token = ("/paging_token", next_token);
    let memo = ("/transaction/memo", json!("order-2"));

    edited(&[("/amount", json!("20"))]).await.failed_with(&[
        "edited.json: record 2: amount",
        "record 1",
        "paging_token",
    ]);
    edited(&[token.clone(), ("/amount", json!(3))]).await.failed_with(&["edited.json: record 2: amount", "quotes"]);
    edited(&[token.clone(), memo.clone()]).await.failed_with(&["edited.json: record 2: memo", "memo_bytes"]);
    let whole_edit = edited(&[token, memo, ("/transaction/memo_bytes", Value::Null)]).await;
    assert_eq!(told(whole_edit), ["payment.completed 10.00", "payment.underpaid 20.00"]);
}

#[tokio::test]
async fn a_recording_and_the_apis_own_payments_tell_what_the_service_did() {
    let mut w = World::new().await;
    w.config["rates"] = json!({ "fixed": { "XLM/EUR": "0.5", "USDC/EUR": "1" } });
    w.start().await;
    let plain = w.intent(json!({ "asset": "USDC", "tolerance": "0.5", "metadata": { "a": 1 } })).await;
    let price = json!({ "price": { "amount": "10", "currency": "EUR" }, "tolerance_percent": "5" });
    let priced = w.post("/v1/payments", price).await.ok();
    w.chain.close(vec![payment(&plain, "9.6"), payment_in(usdc(), &priced, "9.7")]);
    let mut sent = w.webhooks("payment.completed", 2).await;
    let until = (w.chain.latest() + 1).to_string();
    w.pay(&plain, "1");

    let record =
        ["record", "--account", shop().as_str(), "--url", &w.source.url, "--until", &until, "-o", "chain.jsonl"]
            .map(str::to_owned);
    w.run(&record.each_ref().map(String::as_str)).await.succeeded();
    assert_eq!(
        fs::read_to_string(w.folder().join("chain.jsonl")).unwrap().lines().count(),
        3,
        "the network, and two records"
    );
    write(&w, "payments.json", &w.get("/v1/payments").await);
    let mut replayed = lines(&w.run(&["replay", "--intents", "payments.json", "chain.jsonl"]).await.succeeded());
    for events in [&mut sent, &mut replayed] {
        events.sort_by_key(|event| text(&event["payment_id"]).to_owned());
    }
    assert_eq!(replayed, sent);
}

/// Exports it, and gives the names of the replay's events, which are those that the service stored.
async fn exported(w: &World, intent: &Value) -> Vec<String> {
    let folder = id(intent);
    let ran = w.run(&["export", "--payment", &folder.to_uppercase(), folder]).await;
    assert_eq!((ran.code, ran.err.as_str()), (Some(0), ""));
    w.run(&["replay", "--check", folder]).await.succeeded();
    let read = |name| fs::read_to_string(w.folder().join(folder).join(name)).unwrap();
    assert!(!read("scenario.json").contains("private"));
    lines(&read("expected.jsonl")).iter().map(|event| text(&event["event"]).to_owned()).collect()
}

#[tokio::test]
async fn an_incident_with_an_assignment_and_a_refund_becomes_a_fixture() {
    let w = World::started().await;
    let private = json!({ "customer_id": "private", "description": "private", "metadata": { "private": 1 }, "reference_id": "order" });
    let intent = w.intent(private).await;
    w.pay(&intent, "4");
    w.chain.close(vec![Tx::new(Op::Payment(lumens("8")), None)]);
    let stray = w.webhook("transfer.unmatched").await;
    let assignment = json!({ "payment_id": id(&intent), "note": "private" });
    w.post(&format!("/v1/transfers/{}/assign", text(&stray["transfer_id"])), assignment).await.ok();
    let refund = w.post(&format!("/v1/payments/{}/refunds", id(&intent)), json!({ "destination": payer() })).await.ok();
    w.chain
        .close(vec![Tx::new(Op::Payment(Pay { from: shop().address(), to: payer(), ..lumens("2") }), memo(&refund))]);
    w.webhook("payout.completed").await;
    assert_eq!(
        exported(&w, &intent).await,
        ["payment.underpaid", "transfer.unmatched", "payment.overpaid", "payout.completed"]
    );

    let expected = w.folder().join(id(&intent)).join("expected.jsonl");
    fs::write(&expected, fs::read_to_string(&expected).unwrap().replace("\"4.00\"", "\"5.00\"").replace('\n', "\r\n"))
        .unwrap();
    let ran = w.run(&["replay", "--check", id(&intent)]).await.failed_with(&["differ"]);
    assert_eq!(
        ran.out.lines().filter(|line| line.starts_with("-{") || line.starts_with("+{")).count(),
        2,
        "{}",
        ran.out
    );
    w.run(&["export", "--payment", id(&intent), id(&intent)]).await.failed_with(&["not empty"]);
    w.run(&["export", "--payment", "none", "elsewhere"]).await.failed_with(&["not found"]);
}

#[tokio::test]
async fn an_export_keeps_the_order_of_a_race_with_the_watcher() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    w.node.change(|quirks| quirks.frozen_at = Some(w.chain.latest()));
    w.pay(&intent, "10");
    w.post(&format!("/v1/payments/{}/cancel", id(&intent)), Value::Null).await.ok();
    w.node.change(|quirks| quirks.frozen_at = None);
    let late = w.webhook("transfer.unmatched").await;
    w.post(&format!("/v1/payments/{}/accept", id(&intent)), json!({ "transfer_ids": [late["transfer_id"]] }))
        .await
        .ok();
    assert_eq!(exported(&w, &intent).await, ["payment.cancelled", "transfer.unmatched", "payment.completed"]);
}

#[tokio::test]
async fn every_fixture_passes_its_check() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    for folder in fs::read_dir(&fixtures).unwrap() {
        let name = folder.unwrap().file_name().into_string().unwrap();
        for replies in ["horizon.json", "rpc/replies.jsonl"] {
            let ran = run(command(&fixtures, &["replay", "--check", &name, &format!("{name}/{replies}")])).await;
            assert!(!ran.err.contains("record "), "{name}: {}", ran.err);
            ran.succeeded();
        }
    }
}
