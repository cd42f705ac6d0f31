//! Reads the asset events of `getEvents`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stellar_xdr::ScVal;

use super::{
    transaction::{Effect, Transaction},
    xdr::{address_in, asset_contract, decode, field, name_in},
};
use crate::{
    domain::{Account, Address, Amount, Asset, Memo, Method, Movement, Network, Position, Time},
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

    /// Past the last event that the operation at `position` can have. RPC adds one to a cursor's
    /// index, so this stops short of the largest.
    pub fn after(position: Position) -> Self {
        Self { toid: position.0.saturating_sub(1), index: u32::MAX - 1 }
    }
}

impl std::fmt::Display for EventId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:019}-{:010}", self.toid, self.index)
    }
}

impl std::str::FromStr for EventId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text
            .split_once('-')
            .and_then(|(toid, index)| Some(Self { toid: toid.parse().ok()?, index: index.parse().ok()? }));
        parts.ok_or("an event id is two numbers with a dash between")
    }
}

serde_as_text!(EventId);

impl Event {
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

impl<'a> AssetEvent<'a> {
    fn read(event: &'a Event, accounts: &Watchlist, network: &Network) -> Option<Self> {
        let party = |place| address_in(&event.topic(place)?);
        let (sender, recipient, last) = match name_in(&event.topic(0)?)? {
            "transfer" => (Some(party(1)?), Some(party(2)?), 3),
            "mint" => (None, Some(party(1)?), 2),
            "burn" => (Some(party(1)?), None, 2),
            _ => return None,
        };
        let is_watched =
            |party: &Option<Address>| party.as_ref().is_some_and(|party| accounts.contains(party.as_str()));
        if !event.succeeded() || (last == 3 && !is_watched(&sender) && !is_watched(&recipient)) {
            return None;
        }
        let ScVal::String(asset) = event.topic(last)? else { return None };
        let read = Self { event, sender, recipient, asset: asset.to_utf8_string().ok()?.parse().ok()? };
        let is_wanted = read.concerned(accounts).next().is_some();
        (is_wanted && event.contract_id == asset_contract(&read.asset, network)).then_some(read)
    }

    /// An issuer that pays or is paid is in no topic but the asset's.
    fn concerned<'w>(&self, accounts: &'w Watchlist) -> impl Iterator<Item = &'w Account> {
        let issuer = self.asset.issuer().map_or("", Account::as_str);
        [&self.sender, &self.recipient]
            .into_iter()
            .filter_map(move |party| accounts.get(party.as_ref().map_or(issuer, Address::as_str)))
    }

    /// Also gives the memo of a classic operation, unless that was a number.
    fn leg(&self) -> Option<(Leg, Option<Memo>)> {
        let value = self.event.value()?;
        let stroops = i128::try_from(field(&value, "amount").unwrap_or(&value).clone()).ok()?;
        let amount = Amount::from_stroops(stroops.try_into().ok().filter(|stroops| *stroops >= 0)?);
        let (muxed_id, memo) = match field(&value, "to_muxed_id") {
            Some(ScVal::U64(id)) => (Some(*id), None),
            Some(ScVal::String(text)) => (None, Some(Memo::from_bytes(text.as_slice()))),
            Some(ScVal::Bytes(hash)) => (None, Some(Memo::Hash(hash.as_slice().try_into().ok()?))),
            _ => (None, None),
        };
        Some((
            Leg {
                sender: self.sender.clone(),
                recipient: self.recipient.clone(),
                muxed_id,
                asset: self.asset.clone(),
                amount,
            },
            memo,
        ))
    }
}

/// The events of one operation that concern watched accounts. Never empty.
pub struct OperationEvents<'a>(Vec<AssetEvent<'a>>);

/// `events` are in chain order, and hold whole operations.
pub fn operations<'a>(events: &'a [Event], accounts: &Watchlist, network: &Network) -> Vec<OperationEvents<'a>> {
    let operation = |events: &'a [Event]| {
        OperationEvents(events.iter().filter_map(|event| AssetEvent::read(event, accounts, network)).collect())
    };
    events.chunk_by(|a, b| a.id.toid == b.id.toid).map(operation).filter(|operation| !operation.0.is_empty()).collect()
}

impl OperationEvents<'_> {
    pub fn tx_hash(&self) -> &str {
        &self.0[0].event.tx_hash
    }

    pub fn position(&self) -> Position {
        self.0[0].event.id.position()
    }

    /// `transaction` is `None` if it could not be decoded.
    pub fn movements(&self, transaction: Option<&Transaction>, accounts: &Watchlist) -> Vec<Movement> {
        let read = || {
            let transaction = transaction?;
            let (method, legs) = match transaction.effect(self.position().operation_index()?)? {
                Effect::Pays(method, leg) => (method, vec![*leg]),
                Effect::CallsContract => {
                    (Method::Contract, self.0.iter().map(|event| Some(event.leg()?.0)).collect::<Option<_>>()?)
                }
                Effect::Other => return Some(Vec::new()),
            };
            Some(
                self.operation(method, transaction.memo.clone(), transaction.inner_hash.clone())?
                    .movements(legs, accounts),
            )
        };
        read().unwrap_or_else(|| self.placeholders(accounts))
    }

    /// For a recording that lacks the transaction. Every event is then taken for a payment.
    pub fn movements_from_events_alone(&self, accounts: &Watchlist) -> Vec<Movement> {
        let read = || {
            let (legs, memos): (Vec<_>, Vec<_>) = self.0.iter().map(AssetEvent::leg).collect::<Option<_>>()?;
            Some(self.operation(Method::Contract, memos.into_iter().flatten().last(), None)?.movements(legs, accounts))
        };
        read().unwrap_or_else(|| self.placeholders(accounts))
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

    fn placeholders(&self, accounts: &Watchlist) -> Vec<Movement> {
        let (event, raw) = (self.0[0].event, self.0.iter().map(|read| read.event.raw()).collect::<Vec<_>>().join("\n"));
        let concerned: std::collections::BTreeSet<_> =
            self.0.iter().flat_map(|event| event.concerned(accounts)).collect();
        let placeholder = |account: &Account| {
            Movement::unreadable(
                account.clone(),
                event.id.position(),
                tx_hash(&event.tx_hash),
                event.ledger_closed_at,
                &raw,
            )
        };
        concerned.into_iter().map(placeholder).collect()
    }
}
