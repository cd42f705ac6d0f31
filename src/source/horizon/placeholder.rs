//! What is kept of a record that cannot be read.

mod references;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    domain::{Account, Address, Position, Seen, Time, Unreadable, WatchScope},
    source::{Target, operation::tx_hash},
};

const ACCOUNT_CHARS: usize = 56;
const MUXED_ACCOUNT_CHARS: usize = 69;

/// The record before, which lends its place and its time to one that tells neither.
#[derive(Clone, Copy)]
pub struct Neighbour {
    pub position: Position,
    pub closed_at: Time,
}

/// As much as could be made out.
pub(super) struct Kept {
    pub position: Option<Position>,
    pub closed_at: Option<Time>,
    /// One for each watched account that the record concerns.
    pub seen: Vec<Seen>,
}

pub(super) fn keep(json: &str, target: &Target, neighbour: Neighbour) -> Kept {
    let record: Value = serde_json::from_str(json).unwrap_or_default();
    let position = position_in(&record["paging_token"]).or_else(|| position_in(&record["id"]));
    let closed_at = record["created_at"].as_str().and_then(|time| time.parse().ok());
    let mut kept = Kept { position, closed_at, seen: Vec::new() };
    if record["transaction_successful"] == false {
        return kept;
    }

    let hash = record["transaction_hash"].as_str().and_then(tx_hash);
    let place = position.unwrap_or(neighbour.position);
    let time_of_transaction = || record["transaction"]["created_at"].as_str()?.parse().ok();
    let closed_at = closed_at.or_else(time_of_transaction).unwrap_or(neighbour.closed_at);
    // A record that borrows its neighbour's place is told apart by its text.
    let ordinal = if position.is_some() { 0 } else { odd_checksum(json) };
    for account in concerned(json, target) {
        let placeholder = Unreadable::new(account.clone(), place, hash.clone(), closed_at, json);
        let memo = references::memo(&record, account);
        let muxed_ids = references::muxed_ids(&record, account);
        kept.seen.extend(Unreadable { ordinal, memo, ..placeholder }.for_each_muxed_id(muxed_ids));
    }
    kept
}

fn position_in(id: &Value) -> Option<Position> {
    match id {
        Value::String(text) => Position::from_token(text),
        number => Position::from_token(&number.to_string()),
    }
}

/// The watched accounts that the text names anywhere, and the one whose list it came from.
fn concerned<'a>(json: &str, target: &'a Target) -> BTreeSet<&'a Account> {
    let watched = |text: &str| match text.len() {
        ACCOUNT_CHARS => target.accounts.get(text),
        MUXED_ACCOUNT_CHARS => {
            let (plain, _) = text.parse::<Address>().ok()?.unmux();
            target.accounts.get(plain.as_str())
        }
        _ => None,
    };
    let mut accounts: BTreeSet<_> = json.split('"').filter_map(watched).collect();
    if let WatchScope::Account(account) = &target.scope {
        accounts.insert(account);
    }
    accounts
}

/// Stored ids are made from this, so it must never change.
fn odd_checksum(text: &str) -> u32 {
    text.bytes().fold(0_u32, |sum, byte| sum.wrapping_mul(31) ^ u32::from(byte)) | 1
}
