//! Reads one record of Horizon's `/payments`.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    consistency::Repeats,
    envelope::{Envelopes, Told},
    placeholder::{self, Kept, Neighbour},
};
use crate::{
    domain::{Address, Amount, Asset, Memo, Method, Movement, Position, Seen, Time},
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
    #[serde(borrow)]
    id: Option<&'a RawValue>,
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
    #[serde(borrow)]
    ledger: Option<&'a RawValue>,
    #[serde(borrow)]
    paging_token: Option<&'a RawValue>,
    #[serde(borrow)]
    created_at: Option<&'a RawValue>,
    successful: Option<bool>,
    memo_type: &'a str,
    /// Text has lost its invalid bytes here; `memo_bytes` has them all.
    memo: Option<String>,
    memo_bytes: Option<String>,
    #[serde(borrow)]
    envelope_xdr: Option<Base64<'a>>,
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

#[derive(Default)]
pub struct Reading {
    /// `None` if not even that could be read.
    pub position: Option<Position>,
    pub closed_at: Option<Time>,
    pub seen: Vec<Seen>,
    /// The hash of a transaction that was not there, so the movements lack its memo.
    pub lacks_transaction: Option<String>,
    /// A merge whose amount was not there, so the record stands as unreadable.
    pub lacks_amount: bool,
    /// What the record disagrees with, of its own fields or of its transaction.
    pub disagreement: Option<&'static str>,
}

/// Never fails: a record that cannot be read becomes a placeholder for each account that it concerns.
///
/// A replay gives no `envelopes`, since its records may be edited by hand.
pub fn read(
    json: &str,
    target: &Target,
    supplement: &Supplement,
    neighbour: Neighbour,
    envelopes: Option<&mut Envelopes>,
) -> Reading {
    let mut reading = Reading::default();
    match decode(json, target, supplement, envelopes, &mut reading) {
        Some(movements) => reading.seen = Seen::all(movements),
        None => {
            let Kept { position, closed_at, seen } = placeholder::keep(json, target, neighbour);
            reading = Reading { position, closed_at, seen, ..reading };
            // Its token moves the cursor like any other.
            if reading.disagreement.is_none()
                && let (Some(position), Some(closed_at)) = (reading.position, reading.closed_at)
            {
                reading.disagreement = Repeats::of_unreadable(json).disagreement(position, closed_at);
            }
        }
    }
    reading
}

/// Here and below, `None` means that the record cannot be read.
fn decode(
    json: &str,
    target: &Target,
    supplement: &Supplement,
    envelopes: Option<&mut Envelopes>,
    reading: &mut Reading,
) -> Option<Vec<Movement>> {
    let mut record: Record = serde_json::from_str(json).ok()?;
    let position = Position::from_token(record.paging_token)?;
    let closed_at = record.created_at.parse().ok()?;
    reading.position = Some(position);
    reading.closed_at = Some(closed_at);
    if let Some(json) = &supplement.transaction {
        record.transaction = Some(serde_json::from_str(json).ok()?);
    }

    reading.disagreement = record.repeats().disagreement(position, closed_at);
    let movements = movements_in(&record, position, closed_at, target, supplement, reading)?;

    let Some(envelopes) = envelopes else { return Some(movements) };
    let Some(Transaction { envelope_xdr: Some(envelope), result_xdr: Some(result), .. }) = &record.transaction else {
        return Some(movements);
    };
    let told = Told { position, closed_at, envelope_xdr: &envelope.0, result_xdr: &result.0, movements: &movements };
    match envelopes.check(&told, &target.accounts) {
        Ok(signed) => Some(signed.unwrap_or(movements)),
        Err(mismatch) => {
            reading.disagreement.get_or_insert(mismatch);
            Some(movements)
        }
    }
}

/// By the record's own fields.
fn movements_in(
    record: &Record,
    position: Position,
    closed_at: Time,
    target: &Target,
    supplement: &Supplement,
    reading: &mut Reading,
) -> Option<Vec<Movement>> {
    if record.has_failed() {
        return Some(Vec::new());
    }
    let Some(method) = record.method() else {
        return record.is_of_known_type().then(Vec::new);
    };
    let legs = if method == Method::Contract {
        record.contract_legs(target)?
    } else {
        let parties = record.parties(method)?;
        if !parties.include_any_of(target) {
            return Some(Vec::new());
        }
        let moved = if method == Method::AccountMerge {
            let merged = supplement.merged.or_else(|| record.merged_amount(position));
            reading.lacks_amount = merged.is_none();
            merged?
        } else {
            amount(record.amount?)?
        };
        vec![parties.leg(record.asset(method)?, moved)?]
    };
    if legs.is_empty() {
        return Some(Vec::new());
    }

    let mut operation = Operation {
        position,
        closed_at,
        method,
        tx_hash: tx_hash(record.transaction_hash)?,
        inner_tx_hash: None,
        memo: None,
    };
    if let Some(transaction) = &record.transaction {
        operation.inner_tx_hash = transaction.inner_transaction.as_ref().and_then(|inner| tx_hash(inner.hash));
        if transaction.memo_type != "none" {
            operation.memo = Some(transaction.memo()?);
        }
    }
    let movements = operation.movements(legs, &target.accounts);
    if record.transaction.is_none() && !movements.is_empty() {
        reading.lacks_transaction = Some(operation.tx_hash);
    }
    Some(movements)
}

struct Party<'a> {
    plain: &'a str,
    muxed: Option<&'a str>,
}

impl<'a> Party<'a> {
    fn new(plain: Option<&'a str>, muxed: Option<&'a str>) -> Option<Self> {
        Some(Self { plain: plain?, muxed })
    }

    /// The muxed address is read, not the id beside it, which Horizon leaves out when it is 0.
    fn address(&self) -> Option<Address> {
        self.muxed.unwrap_or(self.plain).parse().ok()
    }
}

struct Parties<'a> {
    sender: Party<'a>,
    recipient: Party<'a>,
}

impl Parties<'_> {
    fn include_any_of(&self, target: &Target) -> bool {
        target.accounts.contains(self.sender.plain) || target.accounts.contains(self.recipient.plain)
    }

    fn leg(&self, asset: Asset, amount: Amount) -> Option<Leg> {
        let sender = self.sender.address()?;
        let recipient = self.recipient.address()?;
        Some(Leg { sender: Some(sender), recipient: Some(recipient), muxed_id: None, asset, amount })
    }
}

impl<'a> Record<'a> {
    fn repeats(&self) -> Repeats<'a> {
        let Some(transaction) = &self.transaction else { return Repeats { id: self.id, ..Repeats::default() } };
        Repeats {
            token: None,
            id: self.id,
            ledger: transaction.ledger,
            transaction_token: transaction.paging_token,
            transaction_time: transaction.created_at,
        }
    }

    fn has_failed(&self) -> bool {
        let joined = self.transaction.as_ref().and_then(|transaction| transaction.successful);
        self.transaction_successful == Some(false) || joined == Some(false)
    }

    /// `None` for any operation that is no way to pay.
    fn method(&self) -> Option<Method> {
        match self.kind {
            "payment" => Some(Method::Payment),
            "path_payment" | "path_payment_strict_receive" | "path_payment_strict_send" => Some(Method::PathPayment),
            "create_account" => Some(Method::CreateAccount),
            "account_merge" => Some(Method::AccountMerge),
            "invoke_host_function" => Some(Method::Contract),
            _ => None,
        }
    }

    fn is_of_known_type(&self) -> bool {
        self.type_i.is_some_and(|number| (3..=LAST_KNOWN_TYPE).contains(&number))
    }

    fn parties(&self, method: Method) -> Option<Parties<'a>> {
        let from = Party::new(self.from, self.from_muxed);
        let to = Party::new(self.to, self.to_muxed);
        let account = Party::new(self.account, self.account_muxed);
        Some(match method {
            Method::CreateAccount => Parties { sender: from?, recipient: account? },
            Method::AccountMerge => Parties { sender: account?, recipient: to? },
            _ => Parties { sender: from?, recipient: to? },
        })
    }

    fn asset(&self, method: Method) -> Option<Asset> {
        match method {
            Method::CreateAccount | Method::AccountMerge => Some(Asset::Native),
            _ => asset(self.asset_type, self.asset_code, self.asset_issuer),
        }
    }

    /// A merge's record has no amount, but its transaction's result has.
    fn merged_amount(&self, position: Position) -> Option<Amount> {
        let result = self.transaction.as_ref()?.result_xdr.as_ref()?;
        merged_amount(&result.0, position.operation_index()?)
    }

    fn contract_legs(&self, target: &Target) -> Option<Vec<Leg>> {
        let is_watched = |party: Option<&str>| party.is_some_and(|party| target.accounts.contains(party));
        let mut legs = Vec::new();
        for change in self.asset_balance_changes.as_deref().unwrap_or_default() {
            if change.kind != "clawback" && (is_watched(change.from) || is_watched(change.to)) {
                legs.push(change.leg()?);
            }
        }
        Some(legs)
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
            amount: amount(self.amount)?,
        })
    }
}

impl Transaction<'_> {
    fn memo(&self) -> Option<Memo> {
        if self.memo_type == "text"
            && let Some(bytes) = &self.memo_bytes
        {
            return Some(Memo::from_bytes(&STANDARD.decode(bytes).ok()?));
        }
        Memo::parse(self.memo_type.parse().ok()?, self.memo.as_deref().unwrap_or_default()).ok()
    }
}

/// No account can be paid more at once, and sums of larger ones could overflow.
fn amount(text: &str) -> Option<Amount> {
    text.parse().ok().filter(|amount| *amount <= Amount::MAX_PRICE)
}

pub fn asset(kind: Option<&str>, code: Option<&str>, issuer: Option<&str>) -> Option<Asset> {
    match kind? {
        "native" => Some(Asset::Native),
        _ => Asset::issued(code?, issuer?.parse().ok()?).ok(),
    }
}

/// An `account_credited` effect.
pub struct Credit {
    pub operation: Position,
    pub amount: Amount,
}

pub fn credit_in(effect: &Value) -> Option<Credit> {
    if effect["type"] != "account_credited" {
        return None;
    }
    let operation = effect["paging_token"].as_str()?.split('-').next()?;
    Some(Credit { operation: Position::from_token(operation)?, amount: effect["amount"].as_str()?.parse().ok()? })
}
