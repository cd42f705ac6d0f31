//! Reads the asset events of `getEvents`.

use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stellar_xdr::ScVal;

use super::{
    transaction::{Effect, Transaction},
    xdr::{address_in, asset_contract, decode, field, name_in},
};
use crate::{
    domain::{
        Account, Address, Amount, Asset, LedgerClose, Memo, Method, Movement, Network, OnChain, Position, Seen, Spot,
        Time, Unreadable, WatchScope,
    },
    source::{
        Watchlist,
        operation::{Leg, Operation, tx_hash},
    },
};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub id: EventId,
    #[serde(default)]
    pub contract_id: String,
    pub tx_hash: String,
    pub ledger_closed_at: Time,
    in_successful_contract_call: Option<bool>,
    /// These three repeat the id.
    #[serde(skip_serializing)]
    ledger: Option<u32>,
    #[serde(skip_serializing)]
    transaction_index: Option<u32>,
    #[serde(skip_serializing)]
    operation_index: Option<u32>,
    /// Left loose, so that one strange event cannot make its whole page unreadable.
    #[serde(default)]
    topic: Value,
    #[serde(default)]
    value: Value,
}

/// An event's id, which is also a cursor: `TOID-index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventId {
    pub toid: i64,
    pub index: u32,
}

impl EventId {
    /// RPC counts a transaction's operations from 0, and Horizon from 1.
    pub fn position(self) -> Position {
        Position(self.toid.saturating_add(1))
    }

    pub fn ledger(self) -> u32 {
        Position(self.toid).ledger()
    }

    /// A reply's cursor is of this form when its page was not full.
    pub fn ends_a_ledger(self) -> bool {
        self.index == u32::MAX
    }

    /// Past the last event that the operation at `position` can have. RPC adds one to a cursor's
    /// index, so this stops short of the largest.
    pub fn after(position: Position) -> Self {
        Self { toid: position.0.saturating_sub(1), index: u32::MAX - 1 }
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:019}-{:010}", self.toid, self.index)
    }
}

impl FromStr for EventId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const MALFORMED: &str = "an event id is two numbers with a dash between";
        let (toid, index) = text.split_once('-').ok_or(MALFORMED)?;
        Ok(Self { toid: toid.parse().map_err(|_| MALFORMED)?, index: index.parse().map_err(|_| MALFORMED)? })
    }
}

serde_as_text!(EventId);

impl Event {
    pub fn close(&self) -> LedgerClose {
        LedgerClose { ledger: self.id.ledger(), at: self.ledger_closed_at }
    }

    pub fn agrees_with_its_id(&self) -> bool {
        let toid = Position(self.id.toid);
        let operation = toid.0 - toid.of_transaction().0;
        self.ledger.is_none_or(|ledger| ledger == toid.ledger())
            && self.transaction_index.is_none_or(|index| index == toid.transaction_index())
            && self.operation_index.is_none_or(|index| i64::from(index) == operation)
    }

    pub fn succeeded(&self) -> bool {
        self.in_successful_contract_call != Some(false)
    }

    pub fn topic(&self, place: usize) -> Option<ScVal> {
        decode(self.topic[place].as_str()?)
    }

    pub fn value(&self) -> Option<ScVal> {
        decode(self.value.as_str()?)
    }

    pub fn raw(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// A genuine transfer, mint or burn that concerns a watched account.
struct AssetEvent<'a> {
    event: &'a Event,
    sender: Option<Address>,
    recipient: Option<Address>,
    asset: Asset,
}

/// What an event's data says.
struct EventData {
    amount: Amount,
    /// A classic operation's id memo looks just the same.
    muxed_id: Option<u64>,
    memo: Option<Memo>,
}

impl<'a> AssetEvent<'a> {
    fn read(event: &'a Event, accounts: &Watchlist, network: &Network) -> Option<Self> {
        if !event.succeeded() {
            return None;
        }
        let party = |place| address_in(&event.topic(place)?);
        let mut sender = None;
        let mut recipient = None;
        let asset_topic = match name_in(&event.topic(0)?)? {
            "transfer" => {
                let parties = [party(1)?, party(2)?];
                // Most of a network's events end here, before their asset is decoded.
                if !parties.iter().any(|party| accounts.contains(party.as_str())) {
                    return None;
                }
                [sender, recipient] = parties.map(Some);
                event.topic(3)?
            }
            "mint" => {
                recipient = Some(party(1)?);
                event.topic(2)?
            }
            "burn" => {
                sender = Some(party(1)?);
                event.topic(2)?
            }
            _ => return None,
        };

        let ScVal::String(asset) = asset_topic else { return None };
        let asset = asset.to_utf8_string().ok()?.parse().ok()?;
        let read = Self { event, sender, recipient, asset };
        if read.concerned(accounts).is_empty() {
            return None;
        }
        let is_genuine = event.contract_id == asset_contract(&read.asset, network);
        is_genuine.then_some(read)
    }

    /// An issuer that pays or is paid is in no topic but the asset's.
    fn concerned<'w>(&self, accounts: &'w Watchlist) -> Vec<&'w Account> {
        let watched = |party: &Option<Address>| match party {
            Some(party) => accounts.get(party.as_str()),
            None => accounts.get(self.asset.issuer()?),
        };
        [&self.sender, &self.recipient].into_iter().filter_map(watched).collect()
    }

    fn data(&self) -> Option<EventData> {
        let value = self.event.value()?;
        let stroops = i128::try_from(field(&value, "amount").unwrap_or(&value).clone()).ok()?;
        if stroops < 0 {
            return None;
        }
        let mut data = EventData { amount: Amount::from_stroops(stroops.try_into().ok()?), muxed_id: None, memo: None };
        match field(&value, "to_muxed_id") {
            Some(ScVal::U64(id)) => data.muxed_id = Some(*id),
            Some(ScVal::String(text)) => data.memo = Some(Memo::from_bytes(text.as_slice())),
            Some(ScVal::Bytes(hash)) => data.memo = Some(Memo::Hash(hash.as_slice().try_into().ok()?)),
            _ => {}
        }
        Some(data)
    }

    /// The muxed id or the memo with which it pays `account`, which may be clear even if the amount is not.
    fn reference_for(&self, account: &Account) -> Option<Memo> {
        if self.recipient.as_ref()?.as_str() != account.as_str() {
            return None;
        }
        match field(&self.event.value()?, "to_muxed_id")? {
            ScVal::U64(id) => Some(Memo::Id(*id)),
            ScVal::String(text) => Some(Memo::from_bytes(text.as_slice())),
            ScVal::Bytes(hash) => Some(Memo::Hash(hash.as_slice().try_into().ok()?)),
            _ => None,
        }
    }

    fn is_sent_by(&self, account: &Account) -> bool {
        self.sender.as_ref().is_some_and(|sender| sender.as_str() == account.as_str())
    }

    fn leg(&self) -> Option<Leg> {
        let EventData { amount, muxed_id, .. } = self.data()?;
        let asset = self.asset.clone();
        Some(Leg { sender: self.sender.clone(), recipient: self.recipient.clone(), muxed_id, asset, amount })
    }
}

/// The events of one operation that concern watched accounts. Never empty.
pub struct OperationEvents<'a>(Vec<AssetEvent<'a>>);

/// `events` are in chain order, and hold whole operations.
pub fn operations<'a>(events: &'a [Event], accounts: &Watchlist, network: &Network) -> Vec<OperationEvents<'a>> {
    let mut operations = Vec::new();
    for of_one in events.chunk_by(|a, b| a.id.toid == b.id.toid) {
        let wanted: Vec<_> = of_one.iter().filter_map(|event| AssetEvent::read(event, accounts, network)).collect();
        if !wanted.is_empty() {
            operations.push(OperationEvents(wanted));
        }
    }
    operations
}

impl OperationEvents<'_> {
    pub fn tx_hash(&self) -> &str {
        &self.0[0].event.tx_hash
    }

    pub fn position(&self) -> Position {
        self.0[0].event.id.position()
    }

    /// `transaction` is `None` if it could not be decoded.
    pub fn seen(&self, transaction: Option<&Transaction>, accounts: &Watchlist) -> Vec<Seen> {
        let read = transaction.and_then(|transaction| self.read_with(transaction, accounts));
        let memo = || transaction.and_then(|transaction| transaction.memo.clone());
        read.map_or_else(|| self.placeholders(memo(), accounts), Seen::all)
    }

    /// One for each watched account that it concerns.
    pub fn spots(&self, accounts: &Watchlist) -> BTreeSet<Spot> {
        let concerned = self.0.iter().flat_map(|event| event.concerned(accounts));
        concerned
            .map(|account| Spot { position: self.position(), subject: WatchScope::Account(account.clone()) })
            .collect()
    }

    /// Whether its one event shows all that decides where the money of `expected` goes.
    pub fn bears_out(&self, expected: &[&Movement], accounts: &Watchlist) -> bool {
        if self.0.len() != 1 {
            return false;
        }
        let Some(shown) = self.read_alone(accounts) else { return false };
        let is_expected = |shown: &Movement| expected.iter().any(|expected| is_shown_by(expected, shown));
        !shown.is_empty() && shown.len() == expected.len() && shown.iter().all(is_expected)
    }

    /// For a recording that lacks the transaction. Every event is then taken for a payment.
    pub fn seen_in_events_alone(&self, accounts: &Watchlist) -> Vec<Seen> {
        self.read_alone(accounts).map_or_else(|| self.placeholders(None, accounts), Seen::all)
    }

    fn read_with(&self, transaction: &Transaction, accounts: &Watchlist) -> Option<Vec<Movement>> {
        let (method, legs) = match transaction.effect(self.position().operation_index()?)? {
            Effect::Pays(method, leg) => (method, vec![*leg]),
            Effect::CallsContract => (Method::Contract, self.legs()?),
            Effect::Other => return Some(Vec::new()),
        };
        let operation = self.operation(method, transaction.memo.clone(), transaction.inner_hash.clone())?;
        Some(operation.movements(legs, accounts))
    }

    fn read_alone(&self, accounts: &Watchlist) -> Option<Vec<Movement>> {
        let memo = self.0.iter().rev().find_map(|event| event.data()?.memo);
        let operation = self.operation(Method::Contract, memo, None)?;
        Some(operation.movements(self.legs()?, accounts))
    }

    fn legs(&self) -> Option<Vec<Leg>> {
        self.0.iter().map(AssetEvent::leg).collect()
    }

    fn operation(&self, method: Method, memo: Option<Memo>, inner_tx_hash: Option<String>) -> Option<Operation> {
        let event = self.0[0].event;
        Some(Operation {
            position: event.id.position(),
            closed_at: event.ledger_closed_at,
            method,
            tx_hash: tx_hash(&event.tx_hash)?,
            inner_tx_hash,
            memo,
        })
    }

    /// `memo` is the transaction's, where that could be decoded.
    fn placeholders(&self, memo: Option<Memo>, accounts: &Watchlist) -> Vec<Seen> {
        let first = self.0[0].event;
        let raw: Vec<_> = self.0.iter().map(|read| read.event.raw()).collect();
        let raw = raw.join("\n");
        let concerned: BTreeSet<_> = self.0.iter().flat_map(|event| event.concerned(accounts)).collect();

        let mut placeholders = Vec::new();
        for account in concerned {
            let only_sends = self.0.iter().all(|event| event.is_sent_by(account));
            let mut memo = if only_sends { None } else { memo.clone() };
            let mut muxed_ids = Vec::new();
            for reference in self.0.iter().filter_map(|event| event.reference_for(account)) {
                match reference {
                    Memo::Id(id) => muxed_ids.push(id),
                    other => memo = Some(other),
                }
            }

            let hash = tx_hash(&first.tx_hash);
            let placeholder = Unreadable::new(account.clone(), self.position(), hash, first.ledger_closed_at, &raw);
            placeholders.extend(Unreadable { memo, ..placeholder }.for_each_muxed_id(muxed_ids));
        }
        placeholders
    }
}

/// An event has no room for a sender's muxed id, nor for a memo beside the recipient's.
fn is_shown_by(expected: &Movement, event: &Movement) -> bool {
    let has_more = expected.sender_muxed_id.is_some() || (expected.muxed_id.is_some() && expected.memo.is_some());
    !has_more
        && expected.method != Method::Claim
        && (expected.ordinal, &expected.account, expected.direction) == (event.ordinal, &event.account, event.direction)
        && (expected.payer(), &expected.recipient) == (event.payer(), &event.recipient)
        && (&expected.asset, expected.amount) == (&event.asset, event.amount)
        && (&expected.tx_hash, expected.closed_at) == (&event.tx_hash, event.closed_at)
        && expected.heading().reference() == event.heading().reference()
}
