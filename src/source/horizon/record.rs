//! Reads one record of Horizon's `/payments`.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    domain::{Account, Address, Amount, Asset, Memo, Method, Movement, Position, Time, WatchScope},
    source::{
        Target,
        operation::{Leg, Operation, tx_hash},
        rpc::transaction::merged_amount,
    },
};

/// Operation types up to this are known, and those not read below move no money that counts.
const LAST_KNOWN_TYPE: u32 = 26;

#[derive(Deserialize)]
struct Record<'a> {
    paging_token: &'a str,
    transaction_successful: Option<bool>,
    #[serde(rename = "type")]
    kind: &'a str,
    type_i: Option<u32>,
    created_at: &'a str,
    transaction_hash: &'a str,
    #[serde(borrow)]
    transaction: Option<Transaction<'a>>,
    #[serde(alias = "funder")]
    from: Option<&'a str>,
    #[serde(alias = "funder_muxed")]
    from_muxed: Option<&'a str>,
    #[serde(alias = "into")]
    to: Option<&'a str>,
    #[serde(alias = "into_muxed")]
    to_muxed: Option<&'a str>,
    /// The recipient of a creation, but the sender of a merge.
    account: Option<&'a str>,
    account_muxed: Option<&'a str>,
    #[serde(alias = "starting_balance")]
    amount: Option<&'a str>,
    asset_type: Option<&'a str>,
    asset_code: Option<&'a str>,
    asset_issuer: Option<&'a str>,
    #[serde(borrow)]
    asset_balance_changes: Option<Vec<Change<'a>>>,
}

#[derive(Deserialize)]
struct Change<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    from: Option<&'a str>,
    to: Option<&'a str>,
    amount: &'a str,
    asset_type: Option<&'a str>,
    asset_code: Option<&'a str>,
    asset_issuer: Option<&'a str>,
    destination_muxed_id: Option<&'a str>,
}

#[derive(Deserialize)]
struct Transaction<'a> {
    successful: Option<bool>,
    memo_type: &'a str,
    /// Text has lost its invalid bytes here; `memo_bytes` has them all.
    memo: Option<String>,
    memo_bytes: Option<String>,
    #[serde(borrow)]
    result_xdr: Option<Base64<'a>>,
    inner_transaction: Option<Inner<'a>>,
}

/// Borrowed unless some tool has escaped its slashes.
#[derive(Deserialize)]
struct Base64<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Inner<'a> {
    hash: &'a str,
}

/// What a record does not say itself, fetched or found elsewhere.
#[derive(Default)]
pub struct Supplement {
    /// JSON, for a record without its transaction joined.
    pub transaction: Option<String>,
    pub merged: Option<Amount>,
}

pub struct Reading {
    /// `None` if not even that could be read.
    pub position: Option<Position>,
    pub closed_at: Option<Time>,
    pub movements: Vec<Movement>,
    /// The hash of a transaction that was not there, so the movements lack its memo.
    pub lacks_transaction: Option<String>,
    /// A merge whose amount was not there, so the record stands as unreadable.
    pub lacks_amount: bool,
}

/// Never fails: a record that cannot be read becomes a stand-in for each account that it
/// concerns. `fallback` places and dates one that does not say where or when it is.
pub fn read(json: &str, target: &Target, supplement: &Supplement, fallback: (Position, Time)) -> Reading {
    let mut reading = Reading {
        position: None,
        closed_at: None,
        movements: Vec::new(),
        lacks_transaction: None,
        lacks_amount: false,
    };
    match decode(json, target, supplement, &mut reading) {
        Some(movements) => reading.movements = movements,
        None => placeholder(json, target, fallback, &mut reading),
    }
    reading
}

fn decode(json: &str, target: &Target, supplement: &Supplement, reading: &mut Reading) -> Option<Vec<Movement>> {
    let mut record: Record = serde_json::from_str(json).ok()?;
    let (position, closed_at) = (position(record.paging_token)?, record.created_at.parse().ok()?);
    (reading.position, reading.closed_at) = (Some(position), Some(closed_at));
    if let Some(json) = &supplement.transaction {
        record.transaction = Some(serde_json::from_str(json).ok()?);
    }
    let transaction = record.transaction.as_ref();
    if record.transaction_successful == Some(false)
        || transaction.is_some_and(|transaction| transaction.successful == Some(false))
    {
        return Some(Vec::new());
    }
    let method = match record.kind {
        "payment" => Method::Payment,
        "path_payment" | "path_payment_strict_receive" | "path_payment_strict_send" => Method::PathPayment,
        "create_account" => Method::CreateAccount,
        "account_merge" => Method::AccountMerge,
        "invoke_host_function" => Method::Contract,
        _ if record.type_i.is_some_and(|number| (3..=LAST_KNOWN_TYPE).contains(&number)) => return Some(Vec::new()),
        _ => return None,
    };
    let is_watched = |party: Option<&str>| party.is_some_and(|party| target.accounts.contains(party));
    let legs = if method == Method::Contract {
        let changes = record.asset_balance_changes.iter().flatten().filter(|change| change.kind != "clawback");
        changes
            .filter(|change| is_watched(change.from) || is_watched(change.to))
            .map(Change::leg)
            .collect::<Option<_>>()?
    } else {
        let ((from, from_muxed), (to, to_muxed)) = record.parties(method)?;
        if !is_watched(Some(from)) && !is_watched(Some(to)) {
            return Some(Vec::new());
        }
        let (asset, amount) = match method {
            Method::AccountMerge => {
                let in_result = || merged_amount(&transaction?.result_xdr.as_ref()?.0, position.operation_index()?);
                let amount = supplement.merged.or_else(in_result);
                reading.lacks_amount = amount.is_none();
                (Asset::Native, amount?)
            }
            Method::CreateAccount => (Asset::Native, record.amount?.parse().ok()?),
            _ => (asset(record.asset_type, record.asset_code, record.asset_issuer)?, record.amount?.parse().ok()?),
        };
        // The muxed address is read, not the id beside it, which Horizon leaves out when it is 0.
        let (sender, recipient) = (from_muxed.unwrap_or(from).parse().ok()?, to_muxed.unwrap_or(to).parse().ok()?);
        vec![Leg { sender: Some(sender), recipient: Some(recipient), muxed_id: None, asset, amount }]
    };
    if legs.is_empty() {
        return Some(Vec::new());
    }
    let operation = Operation {
        position,
        closed_at,
        method,
        tx_hash: tx_hash(record.transaction_hash)?,
        inner_tx_hash: transaction.and_then(|transaction| tx_hash(transaction.inner_transaction.as_ref()?.hash)),
        memo: transaction.map_or(Some(None), Transaction::memo)?,
    };
    let movements = operation.movements(legs, &target.accounts);
    reading.lacks_transaction = (transaction.is_none() && !movements.is_empty()).then_some(operation.tx_hash);
    Some(movements)
}

type Party<'a> = (&'a str, Option<&'a str>);

impl<'a> Record<'a> {
    /// The sender and the recipient, each plain and, if so given, muxed.
    fn parties(&self, method: Method) -> Option<(Party<'a>, Party<'a>)> {
        let (from, to, account) =
            ((self.from, self.from_muxed), (self.to, self.to_muxed), (self.account, self.account_muxed));
        let (sender, recipient) = match method {
            Method::CreateAccount => (from, account),
            Method::AccountMerge => (account, to),
            _ => (from, to),
        };
        Some(((sender.0?, sender.1), (recipient.0?, recipient.1)))
    }
}

impl Change<'_> {
    fn leg(&self) -> Option<Leg> {
        let address = |party: Option<&str>| party?.parse::<Address>().ok();
        let (sender, recipient) = match self.kind {
            "transfer" => (Some(address(self.from)?), Some(address(self.to)?)),
            "mint" => (None, Some(address(self.to)?)),
            "burn" => (Some(address(self.from)?), None),
            _ => return None,
        };
        let muxed_id = self.destination_muxed_id.map(str::parse).transpose().ok()?;
        Some(Leg {
            sender,
            recipient,
            muxed_id,
            asset: asset(self.asset_type, self.asset_code, self.asset_issuer)?,
            amount: self.amount.parse().ok()?,
        })
    }
}

impl Transaction<'_> {
    /// The outer `None` is a memo that cannot be read; the inner one is no memo.
    fn memo(&self) -> Option<Option<Memo>> {
        match (self.memo_type, &self.memo_bytes) {
            ("none", _) => Some(None),
            ("text", Some(bytes)) => Some(Some(Memo::from_bytes(&STANDARD.decode(bytes).ok()?))),
            (kind, _) => Memo::parse(kind.parse().ok()?, self.memo.as_deref().unwrap_or_default()).ok().map(Some),
        }
    }
}

pub fn asset(kind: Option<&str>, code: Option<&str>, issuer: Option<&str>) -> Option<Asset> {
    match kind? {
        "native" => Some(Asset::Native),
        _ => Asset::issued(code?, issuer?.parse().ok()?).ok(),
    }
}

fn position(token: &str) -> Option<Position> {
    token.parse().ok().filter(|id| *id > 0).map(Position)
}

fn placeholder(json: &str, target: &Target, fallback: (Position, Time), reading: &mut Reading) {
    let loose: Value = serde_json::from_str(json).unwrap_or_default();
    let id = |field: &str| loose[field].as_str().map_or_else(|| position(&loose[field].to_string()), position);
    reading.position = id("paging_token").or_else(|| id("id"));
    reading.closed_at = loose["created_at"].as_str().and_then(|time| time.parse().ok());
    if loose["transaction_successful"] == false {
        return;
    }
    let mut concerned: Vec<&Account> =
        json.split('"').filter(|text| text.len() == 56).filter_map(|text| target.accounts.get(text)).collect();
    if let WatchScope::Account(account) = &target.scope {
        concerned.push(account);
    }
    concerned.sort();
    concerned.dedup();
    let hash = loose["transaction_hash"].as_str().and_then(tx_hash);
    let (position, closed_at) = (reading.position.unwrap_or(fallback.0), reading.closed_at.unwrap_or(fallback.1));
    // A record without a place borrows its neighbour's, so its text is what tells it apart.
    let ordinal = if reading.position.is_some() {
        0
    } else {
        json.bytes().fold(0_u32, |sum, byte| sum.wrapping_mul(31) ^ u32::from(byte)) | 1
    };
    let placeholder = |account: &Account| Movement {
        ordinal,
        ..Movement::unreadable(account.clone(), position, hash.clone(), closed_at, json)
    };
    reading.movements = concerned.into_iter().map(placeholder).collect();
}

/// The operation and the amount of an `account_credited` effect.
pub fn credit_in(effect: &Value) -> Option<(Position, Amount)> {
    let operation = effect["paging_token"].as_str()?.split('-').next()?;
    (effect["type"] == "account_credited").then_some((position(operation)?, effect["amount"].as_str()?.parse().ok()?))
}
