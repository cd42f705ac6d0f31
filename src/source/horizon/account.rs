//! Reads Horizon's `/accounts/{id}`.

use serde::Deserialize;
use serde_json::Value;

use super::{parse, record};
use crate::{
    domain::{Account, Amount, Asset},
    source::{AccountState, Holdings, Result, SourceError, Trustline, plausibility::contradiction, reserve},
};

/// `1` in base64, as Horizon shows an account's data entries.
const MEMO_IS_REQUIRED: &str = "MQ==";

pub(super) fn read(json: &str, id: &Account) -> Result<AccountState> {
    let account = parse_account(json, id)?;
    let Some(balances) = account["balances"].as_array() else {
        return Err(SourceError::unexpected("an account", "it has no balances"));
    };
    let Some(sequence) = account["sequence"].as_str().and_then(|number| number.parse().ok()) else {
        return Err(SourceError::unexpected("an account", "it has no sequence number"));
    };
    let count = |field: &str| u32::deserialize(&account[field]).unwrap_or_default();
    let lumens = balances.iter().find(|line| line["asset_type"] == "native").and_then(not_on_offer);
    let reserve = reserve(count("subentry_count"), count("num_sponsoring"), count("num_sponsored"));
    Ok(AccountState {
        exists: true,
        trustlines: balances.iter().filter_map(trustline).collect(),
        requires_memo: account["data"]["config.memo_required"] == MEMO_IS_REQUIRED,
        sequence,
        sequence_ledger: count("sequence_ledger"),
        spendable_lumens: lumens.unwrap_or_default() - reserve,
        needs_other_signers: needs_other_signers(&account, id),
    })
}

fn parse_account(json: &str, id: &Account) -> Result<Value> {
    let account: Value = parse(json, "an account")?;
    if account["account_id"].as_str().is_some_and(|given| given != id.as_str()) {
        return Err(contradiction("it is about another account"));
    }
    Ok(account)
}

fn needs_other_signers(account: &Value, id: &Account) -> bool {
    let needed = account["thresholds"]["med_threshold"].as_u64().unwrap_or_default().max(1);
    let mut signers = account["signers"].as_array().into_iter().flatten();
    signers.any(|signer| signer["key"] == id.as_str() && signer["weight"].as_u64() < Some(needed))
}

fn amount_in(line: &Value, field: &str) -> Option<Amount> {
    line[field].as_str()?.parse().ok()
}

fn not_on_offer(line: &Value) -> Option<Amount> {
    Some(amount_in(line, "balance")? - amount_in(line, "selling_liabilities").unwrap_or_default())
}

/// `None` for lumens and pool shares.
fn trustline(line: &Value) -> Option<Trustline> {
    let text = |field: &str| line[field].as_str();
    let taken = amount_in(line, "balance")? + amount_in(line, "buying_liabilities").unwrap_or_default();
    Some(Trustline {
        asset: record::asset(text("asset_type"), text("asset_code"), text("asset_issuer"))?,
        is_authorized: line["is_authorized"] != false,
        room: amount_in(line, "limit")? - taken,
        spendable: not_on_offer(line)?,
    })
}

/// Without their ledger. A balance that cannot be read fails the whole reply: it must never pass for zero.
pub(super) fn holdings(json: &str, id: &Account) -> Result<Holdings> {
    let account = parse_account(json, id)?;
    let mut holdings = Holdings::default();
    for line in account["balances"].as_array().into_iter().flatten() {
        let text = |field: &str| line[field].as_str();
        if text("asset_type") == Some("liquidity_pool_shares") {
            continue;
        }
        let asset = record::asset(text("asset_type"), text("asset_code"), text("asset_issuer"));
        let amount = text("balance").and_then(|balance| balance.parse().ok());
        let (asset, amount) =
            asset.zip(amount).ok_or_else(|| SourceError::unexpected("an account", "a balance cannot be read"))?;
        holdings.amounts.insert(asset, amount);
        holdings.trustlines.extend(trustline(line));
    }
    if !holdings.amounts.contains_key(&Asset::Native) {
        return Err(SourceError::unexpected("an account", "it has no lumens"));
    }
    Ok(holdings)
}
