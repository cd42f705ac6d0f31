//! The `getEvents` filters that find what a checkpoint covers.

use serde_json::{Value, json};

use super::xdr::{address_value, asset_topic, encode, symbol};
use crate::domain::{Account, Rules, WatchScope};

const PATTERNS_PER_FILTER: usize = 5;

pub(super) fn for_scope(scope: &WatchScope, rules: &Rules) -> Value {
    let patterns = match scope {
        WatchScope::Contract(contract) => return json!([{ "type": "contract", "contractIds": [contract] }]),
        WatchScope::Network => ["transfer", "mint", "burn"].map(|name| json!([topic(name), "**"])).into(),
        WatchScope::Account(account) => [as_party(account), as_issuer(account, rules)].concat(),
    };
    patterns.chunks(PATTERNS_PER_FILTER).map(|topics| json!({ "type": "contract", "topics": topics })).collect()
}

fn topic(name: &str) -> String {
    encode(&symbol(name))
}

fn as_party(account: &Account) -> Vec<Value> {
    let own = encode(&address_value(account.as_str()));
    vec![
        json!([topic("transfer"), "*", own, "**"]),
        json!([topic("transfer"), own, "**"]),
        json!([topic("mint"), own, "**"]),
        json!([topic("burn"), own, "**"]),
    ]
}

/// An issuer that pays or is paid is in no topic but the asset's.
fn as_issuer(account: &Account, rules: &Rules) -> Vec<Value> {
    let issued: Vec<_> = rules.assets.all().iter().filter(|asset| asset.issuer() == Some(account)).collect();
    match issued.as_slice() {
        [] => Vec::new(),
        [only] => ["mint", "burn"].map(|name| json!([topic(name), "*", encode(&asset_topic(only))])).into(),
        _ => ["mint", "burn"].map(|name| json!([topic(name), "**"])).into(),
    }
}
