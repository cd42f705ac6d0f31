//! Which intents an unreadable record may have been meant for.
//!
//! Its shape is not known, so this reads loosely. A wrong guess credits nothing, and only delays an expiry.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value};

use crate::domain::{Account, Address, Memo, MemoType};

/// How the names of the fields that tell of a sender start. `account` is a merge's sender.
const SENDER_PREFIXES: [&str; 6] = ["from", "source", "funder", "account_muxed", "sender", "fee_account"];
const RECIPIENT_FIELDS: [&str; 2] = ["to", "into"];

/// The muxed ids with which anything in the record pays `account`.
pub(super) fn muxed_ids(record: &Value, account: &Account) -> Vec<u64> {
    let mut ids = Vec::new();
    add_muxed_ids(record, account, &mut ids);
    ids
}

/// The JSON parser has bounded the depth.
fn add_muxed_ids(value: &Value, account: &Account, ids: &mut Vec<u64>) {
    match value {
        Value::String(_) => ids.extend(id_in_address(value, account)),
        Value::Array(items) => {
            for item in items {
                add_muxed_ids(item, account, ids);
            }
        }
        Value::Object(fields) => {
            // An address has a checksum, so it is believed over a bare id beside it.
            let has_address = not_of_sender(fields).any(|(_, field)| id_in_address(field, account).is_some());
            let takes_bare_id = !has_address && !pays_another(value, account);
            for (name, field) in not_of_sender(fields) {
                if takes_bare_id && name.ends_with("muxed_id") {
                    ids.extend(text_of(field).and_then(|text| text.parse::<u64>().ok()));
                }
                add_muxed_ids(field, account, ids);
            }
        }
        _ => {}
    }
}

fn not_of_sender(fields: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    fields.iter().filter(|(name, _)| !SENDER_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

fn id_in_address(value: &Value, account: &Account) -> Option<u64> {
    let (plain, muxed_id) = address_in(value)?.unmux();
    if plain.as_str() == account.as_str() { muxed_id } else { None }
}

fn address_in(value: &Value) -> Option<Address> {
    value.as_str()?.parse().ok()
}

/// Whether the record, or one balance change, clearly names someone else as its recipient.
fn pays_another(object: &Value, account: &Account) -> bool {
    let recipient = RECIPIENT_FIELDS.iter().find_map(|name| address_in(&object[name]));
    recipient.is_some_and(|recipient| recipient.unmux().0.as_str() != account.as_str())
}

/// The memo of the joined transaction, or one in the record itself. One of an unknown type is taken for text.
pub(super) fn memo(record: &Value, account: &Account) -> Option<Memo> {
    if pays_another(record, account) {
        return None;
    }
    memo_in(&record["transaction"]).or_else(|| memo_in(record))
}

fn memo_in(object: &Value) -> Option<Memo> {
    if let Some(bytes) = object["memo_bytes"].as_str().and_then(|text| STANDARD.decode(text).ok()) {
        return Some(Memo::from_bytes(&bytes));
    }
    let text = text_of(&object["memo"])?;
    let kind = object["memo_type"].as_str().and_then(|kind| kind.parse().ok());
    Memo::parse(kind.unwrap_or(MemoType::Text), &text).ok()
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shop() -> Account {
        Account::from_key([1; 32])
    }

    fn stranger() -> Account {
        Account::from_key([2; 32])
    }

    #[test]
    fn a_muxed_id_counts_wherever_it_may_be_the_accounts() {
        let changes = json!([
            { "to": shop(), "destination_muxed_id": "7" },
            { "to": stranger(), "destination_muxed_id": "8" },
            { "to": shop(), "destination_muxed_id": 9 },
        ]);
        let cases: [(&str, Value, &[u64]); 8] = [
            ("an address", json!({ "to_muxed": shop().muxed(7) }), &[7]),
            ("an address in a new field", json!({ "payees": [{ "who": shop().muxed(7) }] }), &[7]),
            ("a bare id", json!({ "to": {}, "to_muxed_id": "7" }), &[7]),
            ("an address and another id", json!({ "to_muxed": shop().muxed(7), "to_muxed_id": "8" }), &[7]),
            ("balance changes", json!({ "asset_balance_changes": changes }), &[7, 9]),
            ("a stranger's address", json!({ "to_muxed": stranger().muxed(7) }), &[]),
            ("the sender's", json!({ "from_muxed": shop().muxed(7), "source_account_muxed_id": "7" }), &[]),
            ("no object", json!(7), &[]),
        ];
        for (name, record, expected) in cases {
            assert_eq!(muxed_ids(&record, &shop()), expected, "{name}");
        }
    }

    #[test]
    fn a_memo_counts_unless_the_money_is_anothers() {
        let joined = |transaction: Value| json!({ "transaction": transaction });
        let text = |text: &str| Some(Memo::Text(text.into()));
        let cases = [
            ("an id", joined(json!({ "memo_type": "id", "memo": "7" })), Some(Memo::Id(7))),
            ("an id as a number", joined(json!({ "memo_type": "id", "memo": 7 })), Some(Memo::Id(7))),
            ("bytes", joined(json!({ "memo_type": "text", "memo_bytes": "aGk=" })), text("hi")),
            ("an unknown type", joined(json!({ "memo_type": "newer", "memo": "hi" })), text("hi")),
            ("in the record", json!({ "memo": "hi" }), text("hi")),
            ("none", joined(json!({ "memo_type": "none" })), None),
            ("paid to a stranger", json!({ "to": stranger(), "memo": "hi" }), None),
        ];
        for (name, record, expected) in cases {
            assert_eq!(memo(&record, &shop()), expected, "{name}");
        }
    }
}
