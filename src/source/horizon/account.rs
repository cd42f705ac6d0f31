//! Reads Horizon's `/accounts/{id}`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{parse, record};
use crate::{
    domain::{Account, Amount, Asset},
    source::{AccountState, Result, SourceError, Trustline, plausibility::contradiction},
};

/// `1` in base64, as Horizon shows an account's data entries.
const MEMO_IS_REQUIRED: &str = "MQ==";

pub(super) fn read(json: &str) -> Result<AccountState> {
    let account: Value = parse(json, "an account")?;
    let Some(balances) = account["balances"].as_array() else {
        return Err(SourceError::unexpected("an account", "it has no balances"));
    };
    Ok(AccountState {
        exists: true,
        trustlines: balances.iter().filter_map(trustline).collect(),
        requires_memo: account["data"]["config.memo_required"] == MEMO_IS_REQUIRED,
    })
}

/// `None` for lumens and pool shares.
fn trustline(line: &Value) -> Option<Trustline> {
    let text = |field: &str| line[field].as_str();
    let amount = |field: &str| text(field)?.parse::<Amount>().ok();
    let asset = record::asset(text("asset_type"), text("asset_code"), text("asset_issuer"))?;
    let taken = amount("balance")? + amount("buying_liabilities").unwrap_or_default();
    Some(Trustline { asset, is_authorized: line["is_authorized"] != false, is_full: taken >= amount("limit")? })
}

/// A balance that cannot be read fails the whole reply: it must never pass for zero.
pub(super) fn amounts(json: &str, id: &Account) -> Result<BTreeMap<Asset, Amount>> {
    let account: Value = parse(json, "an account")?;
    if account["account_id"].as_str().is_some_and(|given| given != id.as_str()) {
        return Err(contradiction("it is about another account"));
    }
    let mut amounts = BTreeMap::new();
    for line in account["balances"].as_array().into_iter().flatten() {
        let text = |field: &str| line[field].as_str();
        if text("asset_type") == Some("liquidity_pool_shares") {
            continue;
        }
        let asset = record::asset(text("asset_type"), text("asset_code"), text("asset_issuer"));
        let amount = text("balance").and_then(|balance| balance.parse().ok());
        let (asset, amount) =
            asset.zip(amount).ok_or_else(|| SourceError::unexpected("an account", "a balance cannot be read"))?;
        amounts.insert(asset, amount);
    }
    if !amounts.contains_key(&Asset::Native) {
        return Err(SourceError::unexpected("an account", "it has no lumens"));
    }
    Ok(amounts)
}
