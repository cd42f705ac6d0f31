//! Reads an account's ledger entries.

use std::collections::HashMap;

use serde_json::{Value, json};
use stellar_xdr::{
    Asset as XdrAsset, LedgerEntryData, LedgerKey, LedgerKeyAccount, LedgerKeyData, LedgerKeyTrustLine, String64,
    TrustLineAsset, TrustLineFlags,
};

use super::{Rpc, xdr};
use crate::{
    domain::{Account, Asset},
    source::{AccountState, Result, SourceError, Trustline, client::QUICK},
};

impl Rpc {
    /// Only the trustlines of listed assets are looked up.
    pub(super) async fn account_state(&self, account: &Account) -> Result<AccountState> {
        let account_id = xdr::account_id(account);
        let data_name = String64("config.memo_required".try_into().unwrap_or_default());
        let mut keys = vec![
            LedgerKey::Account(LedgerKeyAccount { account_id: account_id.clone() }),
            LedgerKey::Data(LedgerKeyData { account_id: account_id.clone(), data_name }),
        ];
        let mut listed_assets = HashMap::new();
        for listed in self.rules.assets.all() {
            let Some(asset) = trustline_asset(listed) else { continue };
            listed_assets.insert(asset.clone(), listed);
            keys.push(LedgerKey::Trustline(LedgerKeyTrustLine { account_id: account_id.clone(), asset }));
        }

        let mut state = AccountState::default();
        for entry in self.ledger_entries(&keys).await? {
            match entry {
                LedgerEntryData::Account(_) => state.exists = true,
                LedgerEntryData::Data(data) => state.requires_memo = data.data_value.as_slice() == b"1",
                LedgerEntryData::Trustline(line) => {
                    let Some(&asset) = listed_assets.get(&line.asset) else { continue };
                    state.trustlines.push(Trustline {
                        asset: asset.clone(),
                        is_authorized: line.flags & TrustLineFlags::AuthorizedFlag as u32 != 0,
                        is_full: line.balance >= line.limit,
                    });
                }
                _ => {}
            }
        }
        Ok(state)
    }

    async fn ledger_entries(&self, keys: &[LedgerKey]) -> Result<Vec<LedgerEntryData>> {
        let keys: Vec<_> = keys.iter().map(xdr::encode).collect();
        let reply: Value = self.call("getLedgerEntries", json!({ "keys": keys }), QUICK).await?;
        let Some(entries) = reply["entries"].as_array() else { return Ok(Vec::new()) };
        let decoded: Option<Vec<_>> = entries.iter().map(|entry| xdr::decode(entry["xdr"].as_str()?)).collect();
        decoded.ok_or_else(|| SourceError::unexpected("a ledger entry", "it cannot be decoded"))
    }
}

/// `None` for lumens, which need no trustline.
fn trustline_asset(asset: &Asset) -> Option<TrustLineAsset> {
    match xdr::asset_to_xdr(asset) {
        XdrAsset::Native => None,
        XdrAsset::CreditAlphanum4(asset) => Some(TrustLineAsset::CreditAlphanum4(asset)),
        XdrAsset::CreditAlphanum12(asset) => Some(TrustLineAsset::CreditAlphanum12(asset)),
    }
}
