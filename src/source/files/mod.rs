//! Saved replies of Horizon and RPC, in any order and with any overlap.

mod edits;
mod play;
mod rpc_transaction;

use std::{
    collections::{BTreeMap, HashMap},
    mem,
};

use serde_json::Value;

pub use self::play::Playback;
use self::{edits::Slip, rpc_transaction::SavedTransaction};
use super::{
    horizon::record,
    rpc::events::{Event, EventId},
};
use crate::domain::{Amount, Network, Position};

#[derive(Default)]
pub struct Recording {
    /// Horizon's operations, its transactions by hash, and what its effects say that merges delivered.
    records: BTreeMap<Position, Saved>,
    transactions: HashMap<String, Saved>,
    credits: HashMap<Position, Amount>,
    /// RPC's events, and its transactions, each with its place.
    events: BTreeMap<EventId, (Event, Saved)>,
    envelopes: Vec<(SavedTransaction, String)>,
    network: Option<Network>,
    /// Copies of one record that differ.
    conflicts: Vec<String>,
    /// The file that is being added, and how many of its records have been.
    file: String,
    count: usize,
}

struct Saved {
    json: String,
    /// Its file and its number there.
    place: String,
}

impl Saved {
    fn value(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    fn fault(&self, slip: &Slip) -> String {
        format!("{}: {}: {}", self.place, slip.field, slip.why)
    }

    /// Of two copies, the one with its transaction joined wins, whichever came first.
    fn is_fuller_than(&self, other: &Self) -> bool {
        (self.json.len(), &self.json) > (other.json.len(), &other.json)
    }

    /// `key` is the field that makes it a copy of `kept`.
    fn conflict_with(&self, kept: &Self, key: &str) -> Option<String> {
        let slip = edits::difference(&self.value(), &kept.value())?;
        Some(format!("{} in {}, which has the same {key}; give a copy its own", self.fault(&slip), kept.place))
    }
}

impl Recording {
    /// The same as [`Recording::add`], with a name for what is said of its records.
    pub(crate) fn add_file(&mut self, name: String, text: &str) -> Result<(), String> {
        self.file = name;
        self.count = 0;
        self.add(text)
    }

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
                    self.add_value(record)?;
                }
                "" | "data" | "event" | "id" | "retry" => {}
                _ => return Err(format!("line {number} is neither JSON nor part of an event stream")),
            }
        }
        Ok(())
    }

    fn add_value(&mut self, mut value: Value) -> Result<(), String> {
        for list in ["", "/_embedded/records", "/records", "/events", "/transactions"] {
            if let Some(Value::Array(items)) = value.pointer_mut(list) {
                for item in mem::take(items) {
                    self.add_value(item)?;
                }
                return Ok(());
            }
        }
        if value.get("jsonrpc").is_some() && value.get("result").is_some() {
            return self.add_value(value["result"].take());
        }
        self.count += 1;
        restore_sdk_names(&mut value);
        self.add_record(value).map_err(|why| format!("record {}: {why}", self.count))
    }

    fn saved(&self, value: &Value) -> Saved {
        Saved { json: value.to_string(), place: self.place() }
    }

    fn place(&self) -> String {
        format!("{}: record {}", self.file, self.count)
    }

    /// A file does not say what it holds, so each record is known by its fields.
    fn add_record(&mut self, value: Value) -> Result<(), String> {
        let text = |field: &str| value[field].as_str();
        let has = |field: &str| value.get(field).is_some();
        let is_effect = text("paging_token").is_some_and(|token| token.contains('-'));

        if has("ledgerClosedAt") {
            self.add_event(value)?;
        } else if has("envelopeXdr") || has("envelopeJson") {
            self.envelopes.push((SavedTransaction::read(&value)?, self.place()));
        } else if has("memo_type")
            && let Some(hash) = text("hash")
        {
            // Horizon answers to either hash of a fee bump, and operations name the outer.
            let outer = value["fee_bump_transaction"]["hash"].as_str().unwrap_or(hash);
            let copy = self.saved(&value);
            self.transactions.insert(outer.to_owned(), copy);
        } else if is_effect {
            if let Some(credit) = record::credit_in(&value) {
                self.credits.insert(credit.operation, credit.amount);
            }
        } else if has("transaction_hash") || (has("paging_token") && has("type")) {
            self.add_operation(&value)?;
        } else if let Some(passphrase) = text("network_passphrase").or(text("passphrase")) {
            self.set_network(passphrase.parse()?)?;
        } else if let Some(problem) = problem_in(&value) {
            return Err(format!("it is an error reply ({problem:.100}), not payments"));
        } else if !has("prev_hash") && !has("latestLedger") {
            return Err("it is not a Horizon or RPC reply with payments, transactions, effects or events".into());
        }
        Ok(())
    }

    fn set_network(&mut self, network: Network) -> Result<(), String> {
        match self.network.replace(network.clone()) {
            Some(earlier) if earlier != network => {
                Err(format!("it is of the network {network}, and an earlier file of {earlier}"))
            }
            _ => Ok(()),
        }
    }

    fn add_event(&mut self, mut value: Value) -> Result<(), String> {
        rpc_transaction::event_as_xdr(&mut value)?;
        let copy = self.saved(&value);
        let event: Event = serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
        if let Some((_, kept)) = self.events.get(&event.id) {
            self.conflicts.extend(copy.conflict_with(kept, "id"));
        }
        self.events.insert(event.id, (event, copy));
        Ok(())
    }

    fn add_operation(&mut self, record: &Value) -> Result<(), String> {
        let token = record["paging_token"].as_str().or(record["id"].as_str());
        let position = token.and_then(|token| token.parse().ok()).map(Position);
        let position = position.ok_or("paging_token: an operation needs one, a number in quotes")?;
        if let Some(hash) = record["transaction_hash"].as_str()
            && record["transaction"].is_object()
        {
            let joined = self.saved(&record["transaction"]);
            self.transactions.entry(hash.to_owned()).or_insert(joined);
        }

        let copy = self.saved(record);
        if let Some(kept) = self.records.get(&position) {
            self.conflicts.extend(copy.conflict_with(kept, "paging_token"));
            if !copy.is_fuller_than(kept) {
                return Ok(());
            }
        }
        self.records.insert(position, copy);
        Ok(())
    }
}

/// Stellar's JavaScript SDK puts a function in the place of each field that has a link, and keeps the field's value
/// as `transaction_attr`, for example. Saving drops the functions.
fn restore_sdk_names(record: &mut Value) {
    let Value::Object(fields) = record else { return };
    let moved: Vec<_> = fields.keys().filter_map(|name| name.strip_suffix("_attr")).map(str::to_owned).collect();
    for name in moved {
        let mut value = fields.remove(&format!("{name}_attr")).unwrap_or_default();
        restore_sdk_names(&mut value);
        fields.insert(name, value);
    }
}

/// The words of Horizon's or RPC's error reply.
fn problem_in(reply: &Value) -> Option<&str> {
    match reply["title"].as_str() {
        Some(title) if reply.get("status").is_some() => Some(title),
        _ => reply["error"]["message"].as_str(),
    }
}
