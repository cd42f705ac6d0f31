//! What is kept of a record that cannot be read.

use std::collections::BTreeSet;

use serde_json::Value;

use super::record::{Reading, position};
use crate::{
    domain::{Account, Movement, Position, Time, WatchScope},
    source::{Target, operation::tx_hash},
};

const ACCOUNT_CHARS: usize = 56;

/// The record before, which lends its place and its time to one that tells neither.
#[derive(Clone, Copy)]
pub struct Neighbour {
    pub position: Position,
    pub closed_at: Time,
}

/// Gives `reading` a placeholder for each watched account that the record concerns.
pub(super) fn keep(json: &str, target: &Target, neighbour: Neighbour, reading: &mut Reading) {
    let record: Value = serde_json::from_str(json).unwrap_or_default();
    reading.position = position_in(&record["paging_token"]).or_else(|| position_in(&record["id"]));
    reading.closed_at = record["created_at"].as_str().and_then(|time| time.parse().ok());
    if record["transaction_successful"] == false {
        return;
    }

    let hash = record["transaction_hash"].as_str().and_then(tx_hash);
    let place = reading.position.unwrap_or(neighbour.position);
    let closed_at = reading.closed_at.unwrap_or(neighbour.closed_at);
    // A record that borrows its neighbour's place is told apart by its text.
    let ordinal = if reading.position.is_some() { 0 } else { nonzero_checksum(json) };
    for account in concerned(json, target) {
        let placeholder = Movement::unreadable(account.clone(), place, hash.clone(), closed_at, json);
        reading.movements.push(Movement { ordinal, ..placeholder });
    }
}

fn position_in(id: &Value) -> Option<Position> {
    match id {
        Value::String(text) => position(text),
        number => position(&number.to_string()),
    }
}

/// The watched accounts that the text names anywhere, and the one whose list it came from.
fn concerned<'a>(json: &str, target: &'a Target) -> BTreeSet<&'a Account> {
    let strings = json.split('"').filter(|text| text.len() == ACCOUNT_CHARS);
    let mut accounts: BTreeSet<_> = strings.filter_map(|text| target.accounts.get(text)).collect();
    if let WatchScope::Account(account) = &target.scope {
        accounts.insert(account);
    }
    accounts
}

/// Stored ids are made from this, so it must never change.
fn nonzero_checksum(text: &str) -> u32 {
    text.bytes().fold(0_u32, |sum, byte| sum.wrapping_mul(31) ^ u32::from(byte)) | 1
}
