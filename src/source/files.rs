//! Saved replies of Horizon and RPC, in any order and with any overlap.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use serde_json::Value;

use super::{
    Target,
    horizon::record::{self, Supplement},
    rpc::{
        events::{self, Event, EventId},
        transaction::Transaction,
    },
};
use crate::domain::{Account, Amount, Movement, Network, Position, Time, WatchScope};

#[derive(Default)]
pub struct Recording {
    /// Horizon's operations, each with its transaction's hash.
    records: BTreeMap<Position, (String, Option<String>)>,
    transactions: HashMap<String, String>,
    credits: HashMap<Position, Amount>,
    events: BTreeMap<EventId, Event>,
    envelopes: HashMap<String, Option<Transaction>>,
}

pub struct Playback {
    pub movements: Vec<Movement>,
    /// When the last record closed, whoever's it is.
    pub ends_at: Option<Time>,
    pub warnings: Vec<String>,
}

impl Recording {
    /// Adds a page, one record, JSON Lines or a saved stream.
    pub fn add(&mut self, text: &str) -> Result<(), String> {
        let text = text.trim_start_matches('\u{feff}');
        match text.trim_start().chars().next() {
            None => Ok(()),
            Some('{' | '[') => {
                let values = serde_json::Deserializer::from_str(text).into_iter();
                values.into_iter().try_for_each(|value| {
                    self.add_value(value.map_err(|error| format!("it is not valid JSON: {error}"))?)
                })
            }
            Some(_) => self.add_stream(text),
        }
    }

    fn add_stream(&mut self, text: &str) -> Result<(), String> {
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            match line.split_once(':').map_or((line, ""), |(field, value)| (field, value.trim())) {
                ("data", json) if json.starts_with('{') => {
                    let value = serde_json::from_str(json)
                        .map_err(|error| format!("the record on line {number} is not valid JSON: {error}"))?;
                    self.add_value(value).map_err(|why| format!("line {number}: {why}"))?;
                }
                ("" | "data" | "event" | "id" | "retry", _) => {}
                _ => return Err(format!("line {number} is neither JSON nor part of an event stream")),
            }
        }
        Ok(())
    }

    fn add_value(&mut self, mut value: Value) -> Result<(), String> {
        for wrapper in ["", "/_embedded/records", "/events", "/transactions"] {
            if let Some(Value::Array(items)) = value.pointer_mut(wrapper) {
                return std::mem::take(items).into_iter().try_for_each(|item| self.add_value(item));
            }
        }
        let text = |field: &str| value[field].as_str().map(str::to_owned);
        let has = |field: &str| value.get(field).is_some();
        if has("jsonrpc") && has("result") {
            return self.add_value(value["result"].take());
        } else if has("ledgerClosedAt") {
            let event: Event =
                serde_json::from_value(value).map_err(|error| format!("an RPC event cannot be read: {error}"))?;
            self.events.insert(event.id, event);
        } else if let (Some(hash), Some(envelope), Some(result)) =
            (text("txHash"), text("envelopeXdr"), text("resultXdr"))
        {
            self.envelopes.insert(hash, Transaction::decode(&envelope, &result));
        } else if let Some(hash) = text("hash").filter(|_| has("memo_type")) {
            // Horizon answers to either hash of a fee bump, and operations name the outer.
            let outer = value["fee_bump_transaction"]["hash"].as_str().map_or(hash, str::to_owned);
            self.transactions.insert(outer, value.to_string());
        } else if text("paging_token").is_some_and(|token| token.contains('-')) {
            self.credits.extend(record::credit_in(&value));
        } else if has("transaction_hash") || (has("paging_token") && has("type")) {
            let token = text("paging_token").or_else(|| text("id")).and_then(|token| token.parse().ok());
            let position = Position(token.ok_or("an operation has no paging_token")?);
            // Of two copies, the one with its transaction joined wins, whichever came first.
            let copy = (value.to_string(), text("transaction_hash"));
            if self.records.get(&position).is_none_or(|kept| (kept.0.len(), &kept.0) < (copy.0.len(), &copy.0)) {
                self.records.insert(position, copy);
            }
            if let Some(hash) = text("transaction_hash").filter(|_| value["transaction"].is_object()) {
                self.transactions.entry(hash).or_insert_with(|| value["transaction"].to_string());
            }
        } else if let Some(problem) =
            text("title").filter(|_| has("status")).or_else(|| value["error"]["message"].as_str().map(str::to_owned))
        {
            return Err(format!("it is an error reply ({problem:.100}), not payments"));
        } else if !(has("prev_hash") || has("latestLedger")) {
            return Err("it is not a Horizon or RPC reply with payments, transactions, effects or events".into());
        }
        Ok(())
    }

    pub fn play(&self, account: &Account, network: &Network) -> Playback {
        // The files may hold anyone's records, so they are read as the whole network's are.
        let target = Target { scope: WatchScope::Network, accounts: Arc::new([account.clone()].into()) };
        let mut playback = Playback { movements: Vec::new(), ends_at: None, warnings: Vec::new() };
        for (position, (json, hash)) in &self.records {
            let transaction = hash.as_ref().and_then(|hash| self.transactions.get(hash)).cloned();
            let supplement = Supplement { transaction, merged: self.credits.get(position).copied() };
            let reading = record::read(json, &target, &supplement, (*position, playback.ends_at.unwrap_or_default()));
            if reading.lacks_amount {
                playback.warnings.push(format!("operation {position} is a merge, and neither its effects nor its transaction is in the files, so its amount is not known"));
            } else if let Some(hash) = reading.lacks_transaction {
                playback
                    .warnings
                    .push(format!("operation {position} lacks its transaction {hash}, so its memo is not known"));
            }
            playback.ends_at = playback.ends_at.max(reading.closed_at);
            playback.movements.extend(reading.movements);
        }

        let events: Vec<_> =
            self.events.values().filter(|event| !self.records.contains_key(&event.id.position())).cloned().collect();
        playback.ends_at = playback.ends_at.max(events.iter().map(|event| event.ledger_closed_at).max());
        for operation in events::operations(&events, &target.accounts, network) {
            playback.movements.extend(match self.envelopes.get(operation.tx_hash()) {
                Some(transaction) => operation.movements(transaction.as_ref(), &target.accounts),
                None => {
                    let hash = operation.tx_hash();
                    playback.warnings.push(format!("transaction {hash:.64} is not in the files; RPC's events alone cannot tell a payment from a trade"));
                    operation.movements_from_events_alone(&target.accounts)
                }
            });
        }
        playback.movements.sort_by_key(|movement| movement.position);
        playback
    }
}
