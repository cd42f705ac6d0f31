//! Reads Horizon's `/accounts/{id}`.

use serde_json::Value;

use super::{parse, record};
use crate::{
    domain::Amount,
    source::{AccountState, Result, SourceError, Trustline},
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
