//! Reads an account's ledger entries.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use stellar_xdr::{
    AccountEntry, AccountEntryExt, AccountEntryExtensionV1Ext, AccountEntryExtensionV2Ext, Asset as XdrAsset,
    LedgerEntryData, LedgerKey, LedgerKeyAccount, LedgerKeyData, LedgerKeyTrustLine, Liabilities, String64,
    ThresholdIndexes, TrustLineAsset, TrustLineEntry, TrustLineEntryExt, TrustLineFlags,
};

use super::{Rpc, xdr};
use crate::{
    domain::{Account, Amount, Asset},
    source::{
        AccountState, Holdings, Result, SourceError, Trustline, client::QUICK, plausibility::contradiction, reserve,
    },
};

/// The most that one `getLedgerEntries` takes.
const MOST_KEYS: usize = 200;

struct Entries {
    found: Vec<LedgerEntryData>,
    /// The ledger that they are all from.
    ledger: Option<u32>,
}

impl Rpc {
    /// Only the trustlines of listed assets and of `wanted` are looked up.
    pub(super) async fn account_state(&self, account: &Account, wanted: Option<&Asset>) -> Result<AccountState> {
        let account_id = xdr::account_id(account);
        let data_name = String64("config.memo_required".try_into().unwrap_or_default());
        let mut keys = vec![
            LedgerKey::Account(LedgerKeyAccount { account_id: account_id.clone() }),
            LedgerKey::Data(LedgerKeyData { account_id: account_id.clone(), data_name }),
        ];
        let assets = self.rules.assets.all().iter().chain(wanted);
        let issued: BTreeMap<_, _> = assets.filter_map(|asset| Some((trustline_asset(asset)?, asset))).collect();
        for asset in issued.keys().cloned() {
            keys.push(LedgerKey::Trustline(LedgerKeyTrustLine { account_id: account_id.clone(), asset }));
        }

        let mut state = AccountState::default();
        for entry in self.ledger_entries(&keys).await?.found {
            match entry {
                LedgerEntryData::Account(entry) if entry.account_id != account_id => {
                    return Err(contradiction("it is about another account"));
                }
                LedgerEntryData::Account(entry) => note_account(&mut state, entry),
                LedgerEntryData::Data(data) => state.requires_memo = data.data_value.as_slice() == b"1",
                LedgerEntryData::Trustline(line) => {
                    let Some(&asset) = issued.get(&line.asset) else { continue };
                    state.trustlines.push(trustline(asset, &line));
                }
                _ => {}
            }
        }
        Ok(state)
    }

    /// Each needs a key for itself, and one for each trustline.
    pub(super) fn accounts_per_request(&self) -> usize {
        (MOST_KEYS / (self.rules.assets.all().len() + 1)).max(1)
    }

    pub(super) async fn holdings_of(&self, accounts: &[Account]) -> Result<Vec<Holdings>> {
        let listed = self.rules.assets.all().iter();
        let issued: HashMap<_, _> = listed.filter_map(|asset| Some((trustline_asset(asset)?, asset))).collect();
        let mut keys = Vec::new();
        for account_id in accounts.iter().map(xdr::account_id) {
            for asset in issued.keys().cloned() {
                keys.push(LedgerKey::Trustline(LedgerKeyTrustLine { account_id: account_id.clone(), asset }));
            }
            keys.push(LedgerKey::Account(LedgerKeyAccount { account_id }));
        }

        let Entries { found, ledger } = self.ledger_entries(&keys).await?;
        let ledger = ledger.ok_or_else(|| SourceError::unexpected("ledger entries", "it names no ledger"))?;
        let mut held: HashMap<_, Holdings> = HashMap::new();
        for entry in found {
            match entry {
                LedgerEntryData::Account(account) => {
                    let holdings = held.entry(account.account_id).or_default();
                    holdings.amounts.insert(Asset::Native, Amount::from_stroops(account.balance));
                }
                LedgerEntryData::Trustline(line) if let Some(&asset) = issued.get(&line.asset) => {
                    let holdings = held.entry(line.account_id.clone()).or_default();
                    holdings.amounts.insert(asset.clone(), Amount::from_stroops(line.balance));
                    holdings.trustlines.push(trustline(asset, &line));
                }
                _ => {}
            }
        }
        let of = |account| Holdings { ledger, ..held.remove(&xdr::account_id(account)).unwrap_or_default() };
        Ok(accounts.iter().map(of).collect())
    }

    async fn ledger_entries(&self, keys: &[LedgerKey]) -> Result<Entries> {
        let keys: Vec<_> = keys.iter().map(xdr::encode).collect();
        let reply: Value = self.call("getLedgerEntries", json!({ "keys": keys }), QUICK).await?;
        let entries = reply["entries"].as_array().into_iter().flatten();
        let decoded: Option<Vec<_>> = entries.map(|entry| xdr::decode(entry["xdr"].as_str()?)).collect();
        let found = decoded.ok_or_else(|| SourceError::unexpected("a ledger entry", "it cannot be decoded"))?;
        Ok(Entries { found, ledger: reply["latestLedger"].as_u64().and_then(|ledger| ledger.try_into().ok()) })
    }
}

fn trustline(asset: &Asset, line: &TrustLineEntry) -> Trustline {
    let offered = match &line.ext {
        TrustLineEntryExt::V0 => Liabilities::default(),
        TrustLineEntryExt::V1(ext) => ext.liabilities.clone(),
    };
    let balance = Amount::from_stroops(line.balance);
    Trustline {
        asset: asset.clone(),
        is_authorized: line.flags & TrustLineFlags::AuthorizedFlag as u32 != 0,
        room: Amount::from_stroops(line.limit) - balance - Amount::from_stroops(offered.buying),
        spendable: balance - Amount::from_stroops(offered.selling),
    }
}

/// Each version of the protocol has added its fields to the entry in an extension of the last.
fn note_account(state: &mut AccountState, entry: AccountEntry) {
    let first = match entry.ext {
        AccountEntryExt::V0 => Default::default(),
        AccountEntryExt::V1(first) => first,
    };
    let second = match first.ext {
        AccountEntryExtensionV1Ext::V0 => Default::default(),
        AccountEntryExtensionV1Ext::V2(second) => second,
    };
    if let AccountEntryExtensionV2Ext::V3(third) = second.ext {
        state.sequence_ledger = third.seq_ledger;
    }

    let reserve = reserve(entry.num_sub_entries, second.num_sponsoring, second.num_sponsored);
    let weight = |index: ThresholdIndexes| entry.thresholds.0[index as usize];
    state.exists = true;
    state.sequence = entry.seq_num.0;
    state.spendable_lumens =
        Amount::from_stroops(entry.balance) - Amount::from_stroops(first.liabilities.selling) - reserve;
    state.needs_other_signers = weight(ThresholdIndexes::MasterWeight) < weight(ThresholdIndexes::Med).max(1);
}

/// `None` for lumens, which need no trustline.
fn trustline_asset(asset: &Asset) -> Option<TrustLineAsset> {
    match xdr::asset_to_xdr(asset) {
        XdrAsset::Native => None,
        XdrAsset::CreditAlphanum4(asset) => Some(TrustLineAsset::CreditAlphanum4(asset)),
        XdrAsset::CreditAlphanum12(asset) => Some(TrustLineAsset::CreditAlphanum12(asset)),
    }
}
