//! The lists beside that of payments: ledgers, and what explains an account's balance.

use std::sync::Arc;

use axum::http::StatusCode;
use serde_json::{Value, json};
use url::Url;

use super::{
    DEFAULT_LIMIT, parameter,
    records::{self, asset_fields, merged},
};
use crate::{
    domain::{Amount, Asset, Position},
    sandbox::{
        Quirks,
        applied::{Applied, ListedPayment},
        balances::Effect,
        chain::History,
    },
};

/// The cursor's operation or transaction, and for effects the number in it.
fn cursor(url: &Url) -> (Position, u32) {
    let text = parameter(url, "cursor").unwrap_or_default();
    let (position, number) = text.split_once('-').unwrap_or((&text, ""));
    (Position(position.parse().unwrap_or(0)), number.parse().unwrap_or(u32::MAX))
}

/// Those that a list can show, from the one that holds `from`.
fn listed<'a>(history: &'a History, quirks: &'a Quirks, from: Position) -> impl Iterator<Item = &'a Arc<Applied>> {
    let after = Position(from.of_transaction().0 - 1).max(Position::before(quirks.oldest(history)));
    let held = history.transactions_between(after, Position::end_of(quirks.latest_in_pages(history)));
    held.iter().filter(|applied| !quirks.omits(applied))
}

fn page(records: impl Iterator<Item = Value>, quirks: &Quirks, url: &Url) -> Value {
    let asked = parameter(url, "limit").and_then(|limit| limit.parse().ok()).unwrap_or(DEFAULT_LIMIT);
    let records: Vec<_> = records.take(asked.min(quirks.page_cap.unwrap_or(asked))).collect();
    json!({ "_embedded": { "records": records } })
}

pub(super) fn ledgers(history: &History, quirks: &Quirks, url: &Url) -> Value {
    let (after, _) = cursor(url);
    let held = (after.ledger() + 1).max(quirks.oldest(history))..=quirks.latest(history);
    let ledgers = held.filter(|ledger| !quirks.hole.contains(ledger));
    let records = ledgers.map(|ledger| json!({ "sequence": ledger, "closed_at": history.closed_at(ledger) }));
    page(records, &Quirks::default(), url)
}

pub(super) fn transactions(history: &History, quirks: &Quirks, account: &str, url: &Url) -> Value {
    let (after, _) = cursor(url);
    let includes_failed = parameter(url, "include_failed").is_some();
    let concerns_it = |applied: &&Arc<Applied>| {
        let pays_the_fee = applied.tx.fee_payer().is_some_and(|payer| payer.as_str() == account);
        let takes_part = pays_the_fee || applied.tx.ops.iter().any(|op| op.parties().contains(account));
        applied.position > after && takes_part && (includes_failed || !applied.tx.failed)
    };
    page(listed(history, quirks, after).filter(concerns_it).map(|applied| records::transaction(applied)), quirks, url)
}

pub(super) fn operations(history: &History, quirks: &Quirks, account: &str, url: &Url) -> Value {
    let (after, _) = cursor(url);
    let mut found = Vec::new();
    for applied in listed(history, quirks, after).filter(|applied| !applied.tx.failed) {
        for (op_index, op) in applied.tx.ops.iter().enumerate() {
            let position = Position(applied.position.0 + 1 + op_index as i64);
            if position > after && op.parties().contains(account) {
                found.push(ListedPayment { position, applied: applied.clone(), op_index });
            }
        }
    }
    let record = |operation| serde_json::from_str(&records::payment(operation, !quirks.no_join, quirks)).ok();
    page(found.iter().filter_map(record), quirks, url)
}

pub(super) fn effects(history: &History, quirks: &Quirks, account: &str, url: &Url) -> Value {
    let after = cursor(url);
    let successful = listed(history, quirks, after.0).filter(|applied| !applied.tx.failed);
    page(successful.flat_map(|applied| effects_on(account, applied, after)), quirks, url)
}

fn effects_on(account: &str, applied: &Applied, after: (Position, u32)) -> Vec<Value> {
    let mut records = Vec::new();
    for (op, id) in applied.tx.ops.iter().zip(applied.position.0 + 1..) {
        for ((holder, effect), number) in op.effects().into_iter().zip(1..) {
            if holder.as_str() == account && (Position(id), number) > after {
                let common = json!({
                    "id": format!("{id:019}-{number:010}"),
                    "paging_token": format!("{id}-{number}"),
                    "account": account,
                    "created_at": applied.closed_at,
                });
                records.push(merged([common, effect_fields(effect)]));
            }
        }
    }
    records
}

fn effect_fields(effect: Effect) -> Value {
    match effect {
        Effect::Credited(asset, amount) => merged([json!({ "type": "account_credited" }), money("", (asset, amount))]),
        Effect::Debited(asset, amount) => merged([json!({ "type": "account_debited" }), money("", (asset, amount))]),
        Effect::Traded { bought, sold } => {
            merged([json!({ "type": "trade" }), money("bought_", bought), money("sold_", sold)])
        }
    }
}

fn money(prefix: &str, (asset, amount): (Asset, Amount)) -> Value {
    let fields = merged([asset_fields(&asset), json!({ "amount": amount.to_fixed() })]);
    let fields = fields.as_object().into_iter().flatten();
    Value::Object(fields.map(|(name, value)| (format!("{prefix}{name}"), value.clone())).collect())
}

pub(super) fn operation(history: &History, quirks: &Quirks, id: &str) -> Result<String, StatusCode> {
    let position = Position(id.parse().map_err(|_| StatusCode::BAD_REQUEST)?);
    let applied = listed(history, quirks, position).next().filter(|it| it.position == position.of_transaction());
    let applied = applied.ok_or(StatusCode::NOT_FOUND)?.clone();
    let op_index = position.operation_index().filter(|index| *index < applied.tx.ops.len());
    let operation = ListedPayment { position, applied, op_index: op_index.ok_or(StatusCode::NOT_FOUND)? };
    Ok(records::payment(&operation, !quirks.no_join, quirks))
}
