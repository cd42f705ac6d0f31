//! A chain's contents in the shapes of Horizon's records.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value, json};

use crate::{
    domain::{Address, Asset, Memo, Position},
    sandbox::{Op, Pay, Quirks, account, chain::Applied},
};

pub(super) const LINKS: &str = "https://horizon.example";

pub(super) fn joined(parts: impl IntoIterator<Item = Value>) -> Value {
    parts
        .into_iter()
        .flat_map(|part| if let Value::Object(fields) = part { fields } else { Map::new() })
        .collect::<Map<_, _>>()
        .into()
}

pub(super) fn asset_fields(asset: &Asset, prefix: &str) -> Value {
    let name = |field: &str| format!("{prefix}asset_{field}");
    match asset {
        Asset::Native => json!({ name("type"): "native" }),
        Asset::Issued { code, issuer } => {
            json!({ name("type"): if code.len() <= 4 { "credit_alphanum4" } else { "credit_alphanum12" }, name("code"): code, name("issuer"): issuer })
        }
    }
}

fn party(name: &str, address: &Address) -> Value {
    match address.unmux() {
        (plain, None) => json!({ name: plain }),
        (plain, Some(0)) => json!({ name: plain, format!("{name}_muxed"): address }),
        (plain, Some(id)) => {
            json!({ name: plain, format!("{name}_muxed"): address, format!("{name}_muxed_id"): id.to_string() })
        }
    }
}

fn balance_change(pay: &Pay) -> Value {
    let is_issuer = |party: &Address| pay.asset.issuer().is_some_and(|issuer| issuer.address() == *party);
    let (to, muxed_id) = pay.to.unmux();
    let parties = match (is_issuer(&pay.from), is_issuer(&to)) {
        (true, false) => json!({ "type": "mint", "to": to }),
        (false, true) => json!({ "type": "burn", "from": pay.from }),
        _ => json!({ "type": "transfer", "from": pay.from, "to": to }),
    };
    let muxed = muxed_id.map(|id| json!({ "destination_muxed_id": id.to_string() }));
    joined([
        asset_fields(&pay.asset, ""),
        parties,
        json!({ "amount": pay.amount.to_fixed() }),
        muxed.unwrap_or_default(),
    ])
}

fn details(op: &Op) -> (&'static str, u32, Value) {
    let paid = |pay: &Pay, more: Value| {
        joined([
            asset_fields(&pay.asset, ""),
            party("from", &pay.from),
            party("to", &pay.to),
            json!({ "amount": pay.amount.to_fixed() }),
            more,
        ])
    };
    let path = |bound: &str, amount: &str| {
        joined([
            asset_fields(&Asset::Native, "source_"),
            json!({ "path": [], "source_amount": "1.0000000", bound: amount }),
        ])
    };
    match op {
        Op::Payment(pay) | Op::Garbled(pay) | Op::Trade(pay) => ("payment", 1, paid(pay, Value::Null)),
        Op::PathReceive(pay) => ("path_payment_strict_receive", 2, paid(pay, path("source_max", "2.0000000"))),
        Op::PathSend(pay) => ("path_payment_strict_send", 13, paid(pay, path("destination_min", "0.0000001"))),
        Op::Create(pay) => (
            "create_account",
            0,
            joined([
                party("funder", &pay.from),
                json!({ "account": pay.to, "starting_balance": pay.amount.to_fixed() }),
            ]),
        ),
        Op::Merge(pay) => ("account_merge", 8, joined([party("account", &pay.from), party("into", &pay.to)])),
        Op::Call(moves, _) => {
            let changes: Vec<_> = moves.iter().map(balance_change).collect();
            let function = "HostFunctionTypeHostFunctionTypeInvokeContract";
            (
                "invoke_host_function",
                24,
                json!({ "function": function, "parameters": [], "address": "", "salt": "", "asset_balance_changes": changes }),
            )
        }
    }
}

fn record(applied: &Applied, op: &Op, id: i64) -> Value {
    let (kind, type_i, details) = details(op);
    let (hash, link) = (&applied.signed.hash, |path: String| json!({ "href": format!("{LINKS}/{path}") }));
    let common = json!({
        "_links": {
            "self": link(format!("operations/{id}")),
            "transaction": link(format!("transactions/{hash}")),
            "effects": link(format!("operations/{id}/effects")),
            "succeeds": link(format!("effects?order=desc&cursor={id}")),
            "precedes": link(format!("effects?order=asc&cursor={id}")),
        },
        "id": id.to_string(),
        "paging_token": id.to_string(),
        "transaction_successful": true,
        "type": kind,
        "type_i": type_i,
        "created_at": applied.closed_at,
        "transaction_hash": hash,
    });
    joined([common, party("source_account", &op.source()), details])
}

pub(super) fn transaction(applied: &Applied) -> Value {
    let (tx, signed) = (&applied.tx, &applied.signed);
    let source = tx.ops.first().map(|op| op.source().unmux().0);
    let common = json!({
        "_links": { "self": { "href": format!("{LINKS}/transactions/{}", signed.hash) } },
        "id": signed.hash,
        "paging_token": applied.position.to_string(),
        "successful": !tx.failed,
        "hash": signed.hash,
        "ledger": applied.position.ledger(),
        "created_at": applied.closed_at,
        "source_account": source,
        "source_account_sequence": (applied.position.0 ^ applied.closed_at.secs()).to_string(),
        "fee_account": if tx.fee_bump { Some(account("sponsor").address()) } else { source },
        "fee_charged": "100",
        "max_fee": "100",
        "operation_count": tx.ops.len(),
        "envelope_xdr": signed.envelope,
        "result_xdr": signed.result,
        "fee_meta_xdr": "AAAAAA==",
        "memo_type": tx.memo.as_ref().map_or("none", |memo| memo.kind().as_str()),
        "signatures": [STANDARD.encode([0; 64])],
    });
    let memo = match &tx.memo {
        Some(Memo::Text(text)) => json!({ "memo": text.replace('\0', ""), "memo_bytes": STANDARD.encode(text) }),
        memo => memo.as_ref().map(|memo| json!({ "memo": memo.value() })).unwrap_or_default(),
    };
    let bump = signed.inner_hash.as_ref().map(|inner| {
        json!({ "fee_bump_transaction": { "hash": signed.hash, "signatures": [] }, "inner_transaction": { "hash": inner, "signatures": [], "max_fee": "100" } })
    });
    joined([common, memo, bump.unwrap_or_default()])
}

pub(super) fn record_text(applied: &Applied, position: Position, joins: bool, quirks: &Quirks) -> String {
    // The operations' records, and last of all their transaction.
    let texts = applied.records.get_or_init(|| {
        let records = applied.tx.ops.iter().zip(applied.position.0 + 1..).map(|(op, id)| record(applied, op, id));
        records.chain([transaction(applied)]).map(|json| json.to_string()).collect()
    });
    let place = position.operation_index().unwrap_or_default();
    let mut text = match &applied.tx.ops[place] {
        Op::Garbled(_) if !quirks.reads_everything => {
            texts[place].replace(r#""amount":"#, r#""amount":{},"quantity":"#)
        }
        Op::Call(..) if quirks.call_padding > 0 => texts[place].replacen(
            r#""parameters":[]"#,
            &format!(r#""parameters":[{{"type":"Bytes","value":"{}"}}]"#, "A".repeat(quirks.call_padding)),
            1,
        ),
        _ => texts[place].clone(),
    };
    if joins {
        text.pop();
        text.extend([r#","transaction":"#, &texts[texts.len() - 1], "}"]);
    }
    text
}
