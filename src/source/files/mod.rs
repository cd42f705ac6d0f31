//! Saved replies of Horizon and RPC, in any order and with any overlap.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use serde_json::Value;

use super::{
    Target,
    horizon::{
        placeholder::Neighbour,
        record::{self, Supplement},
    },
    rpc::{
        events::{self, Event, EventId},
        transaction::Transaction,
    },
};
use crate::domain::{Account, Amount, Movement, Network, Position, Time, WatchScope};

#[derive(Default)]
pub struct Recording {
    records: BTreeMap<Position, SavedRecord>,
    transactions: HashMap<String, String>,
    credits: HashMap<Position, Amount>,
    events: BTreeMap<EventId, Event>,
    envelopes: HashMap<String, Option<Transaction>>,
}

/// One of Horizon's operations.
struct SavedRecord {
    json: String,
    tx_hash: Option<String>,
}

impl SavedRecord {
    /// Of two copies, the one with its transaction joined wins, whichever came first.
    fn is_fuller_than(&self, other: &Self) -> bool {
        (self.json.len(), &self.json) > (other.json.len(), &other.json)
    }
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
            Some('{' | '[') => self.add_json(text),
            Some(_) => self.add_stream(text),
        }
    }

    fn add_json(&mut self, text: &str) -> Result<(), String> {
        for value in serde_json::Deserializer::from_str(text).into_iter() {
            self.add_value(value.map_err(|error| format!("it is not valid JSON: {error}"))?)?;
        }
        Ok(())
    }

    fn add_stream(&mut self, text: &str) -> Result<(), String> {
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            let (field, value) = line.split_once(':').unwrap_or((line, ""));
            let value = value.trim();
            match field {
                "data" if value.starts_with('{') => {
                    let record = serde_json::from_str(value)
                        .map_err(|error| format!("the record on line {number} is not valid JSON: {error}"))?;
                    self.add_value(record).map_err(|why| format!("line {number}: {why}"))?;
                }
                "" | "data" | "event" | "id" | "retry" => {}
                _ => return Err(format!("line {number} is neither JSON nor part of an event stream")),
            }
        }
        Ok(())
    }

    /// A file does not say what it holds, so each value is known by its fields.
    fn add_value(&mut self, mut value: Value) -> Result<(), String> {
        for list in ["", "/_embedded/records", "/events", "/transactions"] {
            if let Some(Value::Array(items)) = value.pointer_mut(list) {
                for item in std::mem::take(items) {
                    self.add_value(item)?;
                }
                return Ok(());
            }
        }

        let text = |field: &str| value[field].as_str();
        let has = |field: &str| value.get(field).is_some();
        if has("jsonrpc") && has("result") {
            return self.add_value(value["result"].take());
        }
        if has("ledgerClosedAt") {
            let event: Event =
                serde_json::from_value(value).map_err(|error| format!("an RPC event cannot be read: {error}"))?;
            self.events.insert(event.id, event);
            return Ok(());
        }
        if let Some(hash) = text("txHash")
            && let Some(envelope) = text("envelopeXdr")
            && let Some(result) = text("resultXdr")
        {
            self.envelopes.insert(hash.to_owned(), Transaction::decode(envelope, result));
            return Ok(());
        }
        if has("memo_type")
            && let Some(hash) = text("hash")
        {
            // Horizon answers to either hash of a fee bump, and operations name the outer.
            let outer = value["fee_bump_transaction"]["hash"].as_str().unwrap_or(hash);
            self.transactions.insert(outer.to_owned(), value.to_string());
            return Ok(());
        }
        let is_effect = text("paging_token").is_some_and(|token| token.contains('-'));
        if is_effect {
            if let Some(credit) = record::credit_in(&value) {
                self.credits.insert(credit.operation, credit.amount);
            }
            return Ok(());
        }
        if has("transaction_hash") || (has("paging_token") && has("type")) {
            return self.add_operation(&value);
        }
        if let Some(problem) = problem_in(&value) {
            return Err(format!("it is an error reply ({problem:.100}), not payments"));
        }
        let tells_of_ledgers = has("prev_hash") || has("latestLedger");
        if tells_of_ledgers {
            return Ok(());
        }
        Err("it is not a Horizon or RPC reply with payments, transactions, effects or events".into())
    }

    fn add_operation(&mut self, record: &Value) -> Result<(), String> {
        let token = record["paging_token"].as_str().or(record["id"].as_str());
        let position = token.and_then(|token| token.parse().ok()).ok_or("an operation has no paging_token")?;
        let tx_hash = record["transaction_hash"].as_str().map(str::to_owned);

        if let Some(hash) = &tx_hash
            && record["transaction"].is_object()
        {
            self.transactions.entry(hash.clone()).or_insert_with(|| record["transaction"].to_string());
        }
        let copy = SavedRecord { json: record.to_string(), tx_hash };
        if self.records.get(&Position(position)).is_none_or(|kept| copy.is_fuller_than(kept)) {
            self.records.insert(Position(position), copy);
        }
        Ok(())
    }

    pub fn play(&self, account: &Account, network: &Network) -> Playback {
        // The files may hold anyone's records, so they are read as the whole network's are.
        let target = Target { scope: WatchScope::Network, accounts: Arc::new([account.clone()].into()) };
        let mut playback = Playback { movements: Vec::new(), ends_at: None, warnings: Vec::new() };
        self.play_records(&target, &mut playback);
        self.play_events(&target, network, &mut playback);
        playback.movements.sort_by_key(|movement| movement.position);
        playback
    }

    fn play_records(&self, target: &Target, playback: &mut Playback) {
        for (&position, saved) in &self.records {
            let transaction = saved.tx_hash.as_ref().and_then(|hash| self.transactions.get(hash)).cloned();
            let supplement = Supplement { transaction, merged: self.credits.get(&position).copied() };
            let neighbour = Neighbour { position, closed_at: playback.ends_at.unwrap_or_default() };
            let reading = record::read(&saved.json, target, &supplement, neighbour);
            if reading.lacks_amount {
                playback.warnings.push(format!(
                    "operation {position} is a merge, and neither its effects nor its transaction is in the files, \
                     so its amount is not known"
                ));
            } else if let Some(hash) = reading.lacks_transaction {
                let warning = format!("operation {position} lacks its transaction {hash}, so its memo is not known");
                playback.warnings.push(warning);
            }
            playback.ends_at = playback.ends_at.max(reading.closed_at);
            playback.movements.extend(reading.movements);
        }
    }

    /// An operation that Horizon's records have too is played from those.
    fn play_events(&self, target: &Target, network: &Network, playback: &mut Playback) {
        let is_only_here = |event: &&Event| !self.records.contains_key(&event.id.position());
        let events: Vec<_> = self.events.values().filter(is_only_here).cloned().collect();
        playback.ends_at = playback.ends_at.max(events.iter().map(|event| event.ledger_closed_at).max());

        for operation in events::operations(&events, &target.accounts, network) {
            let hash = operation.tx_hash();
            let movements = match self.envelopes.get(hash) {
                Some(transaction) => operation.movements(transaction.as_ref(), &target.accounts),
                None => {
                    playback.warnings.push(format!(
                        "transaction {hash:.64} is not in the files; \
                         RPC's events alone cannot tell a payment from a trade"
                    ));
                    operation.movements_from_events_alone(&target.accounts)
                }
            };
            playback.movements.extend(movements);
        }
    }
}

/// The words of Horizon's or RPC's error reply.
fn problem_in(reply: &Value) -> Option<&str> {
    match reply["title"].as_str() {
        Some(title) if reply.get("status").is_some() => Some(title),
        _ => reply["error"]["message"].as_str(),
    }
}
