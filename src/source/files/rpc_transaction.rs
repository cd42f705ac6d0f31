//! A saved answer of `getTransaction`, or an entry of `getTransactions`, in RPC's XDR or JSON format.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use stellar_xdr::{
    ContractEvent, ContractEventBody, ReadXdr, ScVal, TransactionEnvelope, TransactionMeta, TransactionResult, WriteXdr,
};

use crate::{
    domain::{Asset, Network, Position, Seen, Time},
    source::{
        Watchlist,
        operation::{Operation, tx_hash},
        rpc::{
            events::{self, Event, EventId},
            transaction::{Effect, Transaction},
            xdr::{decode, encode, name_in, network_id},
        },
    },
};

pub(super) struct SavedTransaction {
    identity: Identity,
    /// `None` if it has failed, or cannot be decoded.
    pub transaction: Option<Transaction>,
    has_failed: bool,
    /// Where and when it closed, if the reply says.
    pub close: Option<(Position, Time)>,
    /// Those of its contract call. `None` if the reply was saved without them.
    call_events: Option<Vec<CallEvent>>,
}

enum Identity {
    Hash(String),
    /// Older servers do not repeat the hash that was asked for. It follows from the envelope, given the network.
    Envelope(Box<TransactionEnvelope>),
}

struct CallEvent {
    contract: String,
    topics: Vec<ScVal>,
    data: ScVal,
}

/// RPC writes some numbers as text.
fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

fn from_json<T: DeserializeOwned>(field: &str, json: &Value) -> Result<T, String> {
    // Through text, because some of XDR's types can only be read from a borrowed string.
    let text = json.to_string();
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))
        .map_err(|error| format!("{field}.{}: {}", error.path(), error.inner()))
}

/// A part of the reply as base64, from whichever format it is in. `None` if it is absent or was emptied.
fn part<T: DeserializeOwned + WriteXdr>(reply: &Value, name: &str) -> Result<Option<String>, String> {
    if let Some(base64) = reply[format!("{name}Xdr")].as_str() {
        return Ok(Some(base64.to_owned()));
    }
    let field = format!("{name}Json");
    match &reply[&field] {
        Value::Object(fields) if !fields.is_empty() => Ok(Some(encode(&from_json::<T>(&field, &reply[&field])?))),
        _ => Ok(None),
    }
}

/// Rewrites an event of `getEvents` from the JSON format into the usual one.
pub(super) fn event_as_xdr(event: &mut Value) -> Result<(), String> {
    if let Some(topics) = event.get("topicJson") {
        let topics: Vec<ScVal> = from_json("topicJson", topics)?;
        event["topic"] = topics.iter().map(encode).collect();
    }
    if let Some(value) = event.get("valueJson") {
        event["value"] = encode(&from_json::<ScVal>("valueJson", value)?).into();
    }
    Ok(())
}

impl SavedTransaction {
    pub fn read(reply: &Value) -> Result<Self, String> {
        let envelope = part::<TransactionEnvelope>(reply, "envelope")?.ok_or("the envelope is empty")?;
        let identity = match reply["txHash"].as_str() {
            Some(hash) => Identity::Hash(hash.to_owned()),
            None => Identity::Envelope(Box::new(decode(&envelope).ok_or(
                "txHash: it is missing, and the envelope cannot be decoded; add the hash that was asked for",
            )?)),
        };
        let has_failed = reply["status"] == "FAILED";
        let transaction = match part::<TransactionResult>(reply, "result")? {
            _ if has_failed => None,
            Some(result) => Transaction::decode(&envelope, &result),
            None => Transaction::without_result(&envelope),
        };
        Ok(Self { identity, transaction, has_failed, close: close_of(reply), call_events: call_events(reply)? })
    }

    pub fn states_its_hash(&self) -> bool {
        matches!(self.identity, Identity::Hash(_))
    }

    pub fn hash(&self, network: &Network) -> String {
        match &self.identity {
            Identity::Hash(hash) => hash.clone(),
            Identity::Envelope(envelope) => envelope.hash(network_id(network).0).map(hex::encode).unwrap_or_default(),
        }
    }

    /// Whether one of the accounts claims a claimable balance in it.
    pub fn has_claim_by(&self, accounts: &Watchlist) -> bool {
        let mut claimants = self.transaction.iter().flat_map(Transaction::claimants);
        claimants.any(|claimant| accounts.contains(claimant.unmux().0.as_str()))
    }

    /// Of the operations that `is_wanted`. An error says why some of its money cannot be known.
    pub fn seen(
        &self,
        accounts: &Watchlist,
        network: &Network,
        is_wanted: impl Fn(Position) -> bool,
    ) -> Result<Vec<Seen>, &'static str> {
        if self.has_failed {
            return Ok(Vec::new());
        }
        let (place, closed_at) = self.close.ok_or("it lacks ledger, applicationOrder or createdAt")?;
        let transaction = self.transaction.as_ref().ok_or("its envelope or its result cannot be decoded")?;
        let hash = self.hash(network);
        let mut seen = Vec::new();
        for (index, position) in (0..transaction.operation_count()).zip(place.0 + 1..) {
            let position = Position(position);
            if !is_wanted(position) {
                continue;
            }
            match transaction.effect(index).ok_or("it lacks the result that says what an operation delivered")? {
                Effect::Pays(method, leg) => {
                    let operation = Operation {
                        position,
                        closed_at,
                        method,
                        tx_hash: tx_hash(&hash).ok_or("its txHash is not 64 hex digits")?,
                        inner_tx_hash: transaction.inner_hash.clone(),
                        memo: transaction.memo.clone(),
                    };
                    seen.extend(Seen::all(operation.movements(vec![*leg], accounts)));
                }
                Effect::CallsContract => {
                    for operation in events::operations(&self.events_at(&hash, place, closed_at)?, accounts, network) {
                        seen.extend(operation.seen(Some(transaction), accounts));
                    }
                }
                Effect::Other => {}
            }
        }
        Ok(seen)
    }

    /// Whether it pays in an asset that has an issuer, or has an event of that asset's contract.
    pub fn names(&self, asset: &Asset, contract: &str) -> bool {
        let is_in_events = self.call_events.iter().flatten().any(|event| event.contract == contract);
        if asset.issuer().is_none() {
            return is_in_events;
        }
        let Some(transaction) = &self.transaction else { return is_in_events };
        let mut effects = (0..transaction.operation_count()).filter_map(|index| transaction.effect(index));
        is_in_events || effects.any(|effect| matches!(effect, Effect::Pays(_, leg) if leg.asset == *asset))
    }

    /// As `getEvents` would give them. A contract call is its transaction's only operation.
    fn events_at(&self, hash: &str, place: Position, closed_at: Time) -> Result<Vec<Event>, &'static str> {
        let call_events =
            self.call_events.as_ref().ok_or("it calls a contract, and has neither events nor resultMeta")?;
        let mut events = Vec::new();
        for (CallEvent { contract, topics, data }, index) in call_events.iter().zip(0..) {
            let event = json!({
                "id": EventId { toid: place.0, index },
                "contractId": contract,
                "txHash": hash,
                "ledgerClosedAt": closed_at,
                "topic": topics.iter().map(encode).collect::<Vec<_>>(),
                "value": encode(data),
            });
            events.push(serde_json::from_value(event).map_err(|_| "one of its events cannot be read")?);
        }
        Ok(events)
    }
}

fn close_of(reply: &Value) -> Option<(Position, Time)> {
    let ledger = i32::try_from(number(&reply["ledger"])?).ok()?;
    let order = number(&reply["applicationOrder"]).filter(|order| (1..1 << 20).contains(order))?;
    let secs = u32::try_from(number(&reply["createdAt"])?).ok()?;
    Some((Position(i64::from(ledger) << 32 | order << 12), Time::from_secs(secs.into())))
}

/// From `events`, or else from the meta, which has them under `operations` since protocol 23.
fn call_events(reply: &Value) -> Result<Option<Vec<CallEvent>>, String> {
    let in_json = [
        "/events/contractEventsJson/0",
        "/resultMetaJson/v4/operations/0/events",
        "/resultMetaJson/v3/soroban_meta/events",
    ];
    if let Some(events) = in_json.iter().find_map(|place| reply.pointer(place)?.as_array()) {
        return events.iter().map(CallEvent::from_json).collect::<Result<_, _>>().map(Some);
    }
    let events = match reply.pointer("/events/contractEventsXdr/0").and_then(Value::as_array) {
        Some(events) => events.iter().map(decoded).collect(),
        None => events_in_meta(&reply["resultMetaXdr"]),
    };
    Ok(events.map(|events: Vec<_>| events.into_iter().map(CallEvent::from_xdr).collect()))
}

fn decoded<T: ReadXdr>(base64: &Value) -> Option<T> {
    decode(base64.as_str()?)
}

fn events_in_meta(meta: &Value) -> Option<Vec<ContractEvent>> {
    match decoded(meta)? {
        TransactionMeta::V3(meta) => Some(meta.soroban_meta?.events.into()),
        TransactionMeta::V4(meta) => Some(meta.operations.first()?.events.to_vec()),
        _ => None,
    }
}

impl CallEvent {
    fn new(contract: String, mut topics: Vec<ScVal>, data: ScVal) -> Self {
        // Before protocol 23, a mint also named the asset's administrator.
        if topics.len() == 4 && name_in(&topics[0]) == Some("mint") {
            topics.remove(1);
        }
        Self { contract, topics, data }
    }

    fn from_xdr(event: ContractEvent) -> Self {
        let ContractEventBody::V0(body) = event.body;
        Self::new(event.contract_id.map(|id| id.to_string()).unwrap_or_default(), body.topics.into(), body.data)
    }

    /// Field by field, since versions of RPC spell the event's `type` differently.
    fn from_json(event: &Value) -> Result<Self, String> {
        let body = &event["body"]["v0"];
        let contract = event["contract_id"].as_str().unwrap_or_default().to_owned();
        Ok(Self::new(
            contract,
            from_json("an event's topics", &body["topics"])?,
            from_json("an event's data", &body["data"])?,
        ))
    }
}
