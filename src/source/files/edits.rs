//! Finds the slips of someone who edits Horizon's records by hand. Each is a field, and what is wrong with it.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use crate::{
    domain::{Account, Address, Amount, Memo, Time},
    source::operation::tx_hash,
};

/// What decides where a record's money goes. Two copies of one record may differ in anything else.
const DECISIVE: &[&str] = &[
    "id",
    "type",
    "created_at",
    "transaction_hash",
    "transaction_successful",
    "from",
    "from_muxed",
    "to",
    "to_muxed",
    "funder",
    "account",
    "into",
    "amount",
    "starting_balance",
    "asset_type",
    "asset_code",
    "asset_issuer",
    "transaction/memo_type",
    "transaction/memo",
    "memo_type",
    "memo",
    "topic",
    "value",
];

type Check = fn(&str) -> bool;

/// The fields that are read as text, what each must be, and its test.
const TEXTS: &[(&[&str], &str, Check)] = &[
    (&["paging_token"], "a number", |text| text.parse::<i64>().is_ok_and(|token| token > 0)),
    (&["created_at"], "a time", |text| text.parse::<Time>().is_ok()),
    (&["transaction_hash"], "64 hex digits", |text| tx_hash(text).is_some()),
    (&["amount", "starting_balance"], "an amount like \"3.0000000\"", |text| text.parse::<Amount>().is_ok()),
    (&["asset_issuer"], "an account", |text| text.parse::<Account>().is_ok()),
    (&["from", "to", "funder", "account", "into", "from_muxed", "to_muxed"], "an address", |text| {
        text.parse::<Address>().is_ok()
    }),
    (&["type", "asset_type", "asset_code", "destination_muxed_id"], "text", |_| true),
];

pub(super) struct Slip {
    pub field: String,
    pub why: String,
}

impl Slip {
    fn new(field: impl ToString, why: impl ToString) -> Self {
        Self { field: field.to_string(), why: why.to_string() }
    }

    fn within(self, outer: &str) -> Self {
        Self { field: format!("{outer}.{}", self.field), ..self }
    }
}

/// The first decisive field that both have, and that differs.
pub(super) fn difference(one: &Value, other: &Value) -> Option<Slip> {
    for field in DECISIVE {
        let pointer = format!("/{field}");
        if let (Some(here), Some(there)) = (one.pointer(&pointer), other.pointer(&pointer))
            && here != there
        {
            return Some(Slip::new(
                field.replace('/', "."),
                format!("it is {:.80} here, and {:.80}", here.to_string(), there.to_string()),
            ));
        }
    }
    None
}

/// Two fields of a readable record that say different things, so that one of them would be ignored.
pub(super) fn contradiction(record: &Value) -> Option<Slip> {
    for party in ["from", "to"] {
        let Some(muxed) = record[format!("{party}_muxed")].as_str() else { continue };
        let (plain, id) = muxed.parse::<Address>().ok()?.unmux();
        let advice = format!("it does not match {party}_muxed; change both, or remove {party}_muxed");
        if record[party] != plain.as_str() {
            return Some(Slip::new(party, advice));
        }
        let id_field = format!("{party}_muxed_id");
        if record[&id_field].as_str().is_some_and(|given| given.parse().ok() != id) {
            return Some(Slip::new(id_field, advice));
        }
    }
    if record["asset_type"] == "native"
        && record["asset_code"].as_str().is_some_and(|code| !["", "XLM"].contains(&code))
    {
        return Some(Slip::new("asset_type", "it is \"native\", beside an asset_code"));
    }
    None
}

/// The same, for a transaction.
pub(super) fn memo_contradiction(transaction: &Value) -> Option<Slip> {
    let memo = transaction["memo"].as_str()?;
    if transaction["memo_type"] == "none" && !memo.is_empty() {
        return Some(Slip::new("memo_type", "it is \"none\", beside a memo"));
    }
    let bytes = STANDARD.decode(transaction["memo_bytes"].as_str()?).ok()?;
    // Horizon's text has lost NULs and invalid bytes, so nothing can be told where there are any.
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'))?;
    if transaction["memo_type"] != "text" || text == memo {
        return None;
    }
    Some(Slip::new("memo", format!("it is {memo:?}, but memo_bytes says {text:?}; change both, or remove memo_bytes")))
}

/// Why a record could not be read. `None` if it is only of a kind that this build does not know.
pub(super) fn malformation(record: &Value) -> Option<Slip> {
    let needed: &[&str] = match record["type"].as_str() {
        Some("payment" | "path_payment" | "path_payment_strict_receive" | "path_payment_strict_send") => {
            &["from", "to", "amount", "asset_type"]
        }
        Some("create_account") => &["funder", "account", "starting_balance"],
        Some("account_merge") => &["account", "into"],
        Some("invoke_host_function") => &[],
        Some(_) => return None,
        None => &["type"],
    };
    let always = ["paging_token", "created_at", "transaction_hash"];
    if let Some(slip) = missing(record, &always).or_else(|| missing(record, needed)).or_else(|| wrong_text(record)) {
        return Some(slip);
    }
    if let Some(flag) = record.get("transaction_successful").filter(|flag| !flag.is_boolean()) {
        return Some(Slip::new("transaction_successful", format!("{flag:.80} is not true or false")));
    }
    let changes = record["asset_balance_changes"].as_array().into_iter().flatten();
    for (place, change) in changes.enumerate() {
        if let Some(slip) = missing(change, &["type", "amount", "asset_type"]).or_else(|| wrong_text(change)) {
            return Some(slip.within(&format!("asset_balance_changes[{place}]")));
        }
    }
    Some(wrong_memo(record.get("transaction")?)?.within("transaction"))
}

fn missing(object: &Value, fields: &[&str]) -> Option<Slip> {
    let field = fields.iter().find(|field| object[**field].is_null())?;
    Some(Slip::new(field, "it is missing"))
}

fn wrong_text(object: &Value) -> Option<Slip> {
    for (fields, wanted, is_right) in TEXTS {
        for field in *fields {
            match &object[*field] {
                Value::Null => {}
                Value::String(text) if is_right(text) => {}
                Value::String(text) => return Some(Slip::new(field, format!("{text:.80?} is not {wanted}"))),
                other => {
                    return Some(Slip::new(field, format!("{:.80} must be in quotes: {wanted}", other.to_string())));
                }
            }
        }
    }
    let is_issued = object["asset_type"].as_str().is_some_and(|kind| kind != "native");
    if is_issued { missing(object, &["asset_code", "asset_issuer"]) } else { None }
}

fn wrong_memo(transaction: &Value) -> Option<Slip> {
    let kind = match transaction["memo_type"].as_str().map(str::parse) {
        _ if transaction["memo_type"] == "none" => return None,
        Some(Ok(kind)) => kind,
        Some(Err(why)) => return Some(Slip::new("memo_type", why)),
        None => return Some(Slip::new("memo_type", "it is missing")),
    };
    if transaction["memo_bytes"].as_str().is_some_and(|bytes| STANDARD.decode(bytes).is_err()) {
        return Some(Slip::new("memo_bytes", "it is not base64"));
    }
    let Some(memo) = transaction["memo"].as_str() else {
        return missing(transaction, &["memo"]).or(Some(Slip::new("memo", "it must be in quotes")));
    };
    Memo::parse(kind, memo).err().map(|why| Slip::new("memo", why))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::testing::account;

    #[test]
    fn a_slip_is_named_by_its_field() {
        let (shop, payer) = (account("shop"), account("payer"));
        let cases = [
            (json!({}), None),
            (json!({ "type": "teleport", "amount": 3 }), None),
            (json!({ "amount": 3 }), Some("amount")),
            (json!({ "amount": "3,50" }), Some("amount")),
            (json!({ "from": null }), Some("from")),
            (json!({ "created_at": "noon" }), Some("created_at")),
            (json!({ "asset_type": "credit_alphanum4", "asset_code": "USDC" }), Some("asset_issuer")),
            (json!({ "asset_code": "USDC", "asset_issuer": payer }), Some("asset_type")),
            (json!({ "asset_code": "USDC" }), Some("asset_type")),
            (json!({ "to_muxed": payer.muxed(7) }), Some("to")),
            (json!({ "to_muxed": shop.muxed(7), "to_muxed_id": "8" }), Some("to_muxed_id")),
            (json!({ "to_muxed": shop.muxed(7), "to_muxed_id": "7" }), None),
            (json!({ "transaction": { "memo_type": "id", "memo": 7 } }), Some("transaction.memo")),
            (json!({ "transaction": { "memo_type": "text", "memo": "b", "memo_bytes": "YQ==" } }), Some("memo")),
            (json!({ "transaction": { "memo_type": "text", "memo": "\u{fffd}", "memo_bytes": "/w==" } }), None),
            (json!({ "transaction": { "memo_type": "none", "memo": "a" } }), Some("memo_type")),
        ];
        for (edit, field) in cases {
            let mut record = json!({
                "paging_token": "4097", "type": "payment", "created_at": "2026-03-02T09:00:00Z",
                "transaction_hash": "ab".repeat(32), "from": payer, "to": shop, "amount": "1", "asset_type": "native",
            });
            record.as_object_mut().unwrap().extend(edit.as_object().unwrap().clone());
            let slip = malformation(&record).or(contradiction(&record)).or(memo_contradiction(&record["transaction"]));
            assert_eq!(slip.map(|slip| slip.field).as_deref(), field, "{edit}");
        }
    }
}
