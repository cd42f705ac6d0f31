//! The `getEvents` filters that find what a checkpoint covers.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::xdr::{address_value, asset_contract, asset_topic, encode, symbol};
use crate::{
    domain::{Account, Asset, Network, Rules, WatchScope},
    source::{Target, Watchlist},
};

const PATTERNS_PER_FILTER: usize = 5;
/// In five filters, which is the most that a request may have.
const MOST_PATTERNS: usize = 25;

pub(super) fn for_target(target: &Target, rules: &Rules) -> Value {
    if let WatchScope::Contract(contract) = &target.scope {
        return json!([{ "type": "contract", "contractIds": [contract] }]);
    }
    let mut assets: BTreeSet<_> = rules.assets.all().iter().cloned().collect();
    assets.extend(target.expected.iter().flat_map(|expected| expected.assets()));
    let patterns = naming(&target.accounts, &assets).unwrap_or_else(of_everyone);
    patterns.chunks(PATTERNS_PER_FILTER).map(|topics| json!({ "type": "contract", "topics": topics })).collect()
}

/// Every event that changes one of the account's balances, but for fees.
pub(super) fn for_activity(account: &Account) -> Value {
    let mut patterns = as_party_by_event(account);
    patterns.push(json!([topic("clawback"), encode(&address_value(account.as_str())), "**"]));
    json!([{ "type": "contract", "topics": patterns }])
}

pub(super) fn for_fees(account: &Account, network: &Network) -> Value {
    let pattern = [topic("fee"), encode(&address_value(account.as_str()))];
    json!([{ "type": "contract", "contractIds": [asset_contract(&Asset::Native, network)], "topics": [pattern] }])
}

/// Patterns that find these accounts' money and nobody else's. `None` if they do not fit a request.
fn naming(accounts: &Watchlist, assets: &BTreeSet<Asset>) -> Option<Vec<Value>> {
    if accounts.is_empty() || accounts.len() > MOST_PATTERNS {
        return None;
    }
    let mut accounts: Vec<_> = accounts.iter().collect();
    accounts.sort();
    for as_party in [as_party_by_event, as_party_in_any_event] {
        let of_account = |account: &&Account| [as_party(account), as_issuer(account, assets)].concat();
        let patterns: Vec<_> = accounts.iter().flat_map(of_account).collect();
        if patterns.len() <= MOST_PATTERNS {
            return Some(patterns);
        }
    }
    None
}

fn of_everyone() -> Vec<Value> {
    ["transfer", "mint", "burn"].map(|name| json!([topic(name), "**"])).into()
}

fn topic(name: &str) -> String {
    encode(&symbol(name))
}

fn as_party_by_event(account: &Account) -> Vec<Value> {
    let own = encode(&address_value(account.as_str()));
    vec![
        json!([topic("transfer"), "*", own, "**"]),
        json!([topic("transfer"), own, "**"]),
        json!([topic("mint"), own, "**"]),
        json!([topic("burn"), own, "**"]),
    ]
}

/// Half as many patterns, but more work for the node, whose index is on the first topic.
fn as_party_in_any_event(account: &Account) -> Vec<Value> {
    let own = encode(&address_value(account.as_str()));
    vec![json!([topic("transfer"), "*", own, "**"]), json!(["*", own, "**"])]
}

/// An issuer that pays or is paid is in no topic but the asset's.
fn as_issuer(account: &Account, assets: &BTreeSet<Asset>) -> Vec<Value> {
    let issued: Vec<_> = assets.iter().filter(|asset| asset.issuer() == Some(account)).collect();
    match issued.as_slice() {
        [] => Vec::new(),
        [only] => ["mint", "burn"].map(|name| json!([topic(name), "*", encode(&asset_topic(only))])).into(),
        _ => ["mint", "burn"].map(|name| json!([topic(name), "**"])).into(),
    }
}
