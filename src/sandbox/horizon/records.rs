//! A chain's contents in the shapes of Horizon's records.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value, json};

use crate::{
    domain::{Address, Amount, Asset, Memo},
    sandbox::{
        Op, Pay, Quirks,
        applied::{Applied, ListedPayment, TransactionRecords},
        chain::LatestSent,
        script::{AssetChange, exchange},
    },
};

pub(super) const LINKS: &str = "https://horizon.example";

/// A record of `/payments`, as JSON text. With `joins`, it holds its transaction.
pub(super) fn payment(payment: &ListedPayment, joins: bool, quirks: &Quirks) -> String {
    let records = payment.applied.records.get_or_init(|| render(&payment.applied));
    let record = &records.operations[payment.op_index];

    let mut text = match payment.op() {
        Op::Garbled(_) if !quirks.reads_everything => record.replace(r#""amount":"#, r#""amount":{},"quantity":"#),
        Op::Call(..) if quirks.call_padding > 0 => {
            let padding = "A".repeat(quirks.call_padding);
            let parameters = format!(r#""parameters":[{{"type":"Bytes","value":"{padding}"}}]"#);
            record.replacen(r#""parameters":[]"#, &parameters, 1)
        }
        _ => record.clone(),
    };
    if joins {
        // The transaction goes in before the record's closing brace.
        text.pop();
        text.extend([r#","transaction":"#, &records.transaction, "}"]);
    }
    text
}

fn render(applied: &Applied) -> TransactionRecords {
    let ids = applied.position.0 + 1..;
    let operations = applied.tx.ops.iter().zip(ids).map(|(op, id)| operation(applied, op, id).to_string());
    TransactionRecords { operations: operations.collect(), transaction: transaction(applied).to_string() }
}

fn operation(applied: &Applied, op: &Op, id: i64) -> Value {
    let hash = &applied.signed.hash;
    let common = json!({
        "_links": {
            "self": link(&format!("operations/{id}")),
            "transaction": link(&format!("transactions/{hash}")),
            "effects": link(&format!("operations/{id}/effects")),
            "succeeds": link(&format!("effects?order=desc&cursor={id}")),
            "precedes": link(&format!("effects?order=asc&cursor={id}")),
        },
        "id": id.to_string(),
        "paging_token": id.to_string(),
        "transaction_successful": true,
        "created_at": applied.closed_at,
        "transaction_hash": hash,
    });
    merged([common, party_fields("source_account", &op.source()), operation_fields(op)])
}

/// The fields that depend on the operation's type.
fn operation_fields(op: &Op) -> Value {
    match op {
        Op::Trade(_) => json!({ "type": "manage_sell_offer", "type_i": 3 }),
        Op::Claim(pay) => json!({ "type": "claim_claimable_balance", "type_i": 15, "claimant": pay.to }),
        Op::Clawback(pay) => json!({ "type": "clawback", "type_i": 19, "from": pay.from }),
        Op::Payment(pay) | Op::Garbled(pay) => merged([json!({ "type": "payment", "type_i": 1 }), payment_fields(pay)]),
        Op::PathReceive(pay) => merged([
            json!({ "type": "path_payment_strict_receive", "type_i": 2, "source_max": "2.0000000" }),
            payment_fields(pay),
            path_fields(),
        ]),
        Op::Converted(pay, spent, cost) => merged([
            json!({ "type": "path_payment_strict_receive", "type_i": 2, "source_max": cost.to_fixed() }),
            payment_fields(pay),
            prefixed("source_", asset_fields(spent)),
            json!({ "source_amount": cost.to_fixed(), "path": [] }),
        ]),
        Op::PathSend(pay) => merged([
            json!({ "type": "path_payment_strict_send", "type_i": 13, "destination_min": "0.0000001" }),
            payment_fields(pay),
            path_fields(),
        ]),
        Op::Create(pay) => merged([
            json!({ "type": "create_account", "type_i": 0 }),
            party_fields("funder", &pay.from),
            json!({ "account": pay.to, "starting_balance": pay.amount.to_fixed() }),
        ]),
        Op::Merge(pay) => merged([
            json!({ "type": "account_merge", "type_i": 8 }),
            party_fields("account", &pay.from),
            party_fields("into", &pay.to),
        ]),
        Op::Call(moves, _) => {
            let changes: Vec<_> = moves.iter().map(balance_change).collect();
            json!({
                "type": "invoke_host_function",
                "type_i": 24,
                "function": "HostFunctionTypeHostFunctionTypeInvokeContract",
                "parameters": [],
                "address": "",
                "salt": "",
                "asset_balance_changes": changes,
            })
        }
    }
}

fn payment_fields(pay: &Pay) -> Value {
    merged([
        asset_fields(&pay.asset),
        party_fields("from", &pay.from),
        party_fields("to", &pay.to),
        json!({ "amount": pay.amount.to_fixed() }),
    ])
}

/// A scripted path payment spends 1 XLM.
fn path_fields() -> Value {
    json!({ "source_asset_type": "native", "source_amount": "1.0000000", "path": [] })
}

pub(super) fn asset_fields(asset: &Asset) -> Value {
    match asset {
        Asset::Native => json!({ "asset_type": "native" }),
        Asset::Issued { code, issuer } => {
            let kind = if code.len() <= 4 { "credit_alphanum4" } else { "credit_alphanum12" };
            json!({ "asset_type": kind, "asset_code": code, "asset_issuer": issuer })
        }
    }
}

pub(super) fn prefixed(prefix: &str, fields: Value) -> Value {
    let Value::Object(fields) = fields else { return fields };
    fields.into_iter().map(|(name, value)| (format!("{prefix}{name}"), value)).collect()
}

fn party_fields(name: &str, address: &Address) -> Value {
    let (plain, muxed_id) = address.unmux();
    let mut fields = json!({ name: plain });
    if let Some(id) = muxed_id {
        fields[format!("{name}_muxed")] = json!(address);
        // Horizon leaves out an id of zero.
        if id != 0 {
            fields[format!("{name}_muxed_id")] = json!(id.to_string());
        }
    }
    fields
}

fn balance_change(pay: &Pay) -> Value {
    let (to, muxed_id) = pay.to.unmux();
    let mut change = match AssetChange::of(&pay.asset, &pay.from, &to) {
        AssetChange::Mint => json!({ "type": "mint", "to": to }),
        AssetChange::Burn => json!({ "type": "burn", "from": pay.from }),
        AssetChange::Transfer => json!({ "type": "transfer", "from": pay.from, "to": to }),
    };
    change["amount"] = json!(pay.amount.to_fixed());
    if let Some(id) = muxed_id {
        change["destination_muxed_id"] = json!(id.to_string());
    }
    merged([asset_fields(&pay.asset), change])
}

pub(super) fn transaction(applied: &Applied) -> Value {
    let Applied { tx, signed, .. } = applied;
    let source = tx.ops.first().map(|op| op.source().unmux().0);
    let mut record = json!({
        "_links": { "self": link(&format!("transactions/{}", signed.hash)) },
        "id": signed.hash,
        "paging_token": applied.position.to_string(),
        "successful": !tx.failed,
        "hash": signed.hash,
        "ledger": applied.position.ledger(),
        "created_at": applied.closed_at,
        "source_account": source,
        "source_account_sequence": signed.sequence.to_string(),
        "fee_account": tx.fee_payer(),
        "fee_charged": "100",
        "max_fee": "100",
        "operation_count": tx.ops.len(),
        "envelope_xdr": signed.envelope,
        "result_xdr": signed.result,
        "fee_meta_xdr": "AAAAAA==",
        "memo_type": tx.memo.as_ref().map_or("none", |memo| memo.kind().as_str()),
        "signatures": [STANDARD.encode([0; 64])],
    });

    match &tx.memo {
        Some(Memo::Text(text)) => {
            record["memo"] = json!(text.replace('\0', ""));
            record["memo_bytes"] = json!(STANDARD.encode(text));
        }
        Some(memo) => record["memo"] = json!(memo.value()),
        None => {}
    }
    if let Some(inner_hash) = &signed.inner_hash {
        record["fee_bump_transaction"] = json!({ "hash": signed.hash, "signatures": [] });
        record["inner_transaction"] = json!({ "hash": inner_hash, "signatures": [], "max_fee": "100" });
    }
    record
}

pub(super) fn credit_effect(operation_id: &str, pay: &Pay) -> Value {
    let (recipient, _) = pay.to.unmux();
    json!({
        "paging_token": format!("{operation_id}-2"),
        "type": "account_credited",
        "type_i": 2,
        "account": recipient,
        "amount": pay.amount.to_fixed(),
    })
}

pub(super) fn account_details(
    id: &str,
    latest: LatestSent,
    trusted: &[Asset],
    balance: impl Fn(&Asset) -> Amount,
) -> Value {
    let mut balances = vec![json!({ "asset_type": "native", "balance": balance(&Asset::Native).to_fixed() })];
    for asset in trusted {
        let trustline =
            json!({ "balance": balance(asset).to_fixed(), "limit": "922337203685.4775807", "is_authorized": true });
        balances.push(merged([trustline, asset_fields(asset)]));
    }
    let data = if id == exchange().as_str() { json!({ "config.memo_required": "MQ==" }) } else { json!({}) };
    json!({
        "id": id,
        "account_id": id,
        "sequence": latest.sequence.to_string(),
        "sequence_ledger": latest.ledger,
        "subentry_count": trusted.len(),
        "balances": balances,
        "data": data,
    })
}

fn link(path: &str) -> Value {
    json!({ "href": format!("{LINKS}/{path}") })
}

/// One object with the fields of all.
pub(super) fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    let mut all = Map::new();
    for object in objects {
        if let Value::Object(fields) = object {
            all.extend(fields);
        }
    }
    Value::Object(all)
}
