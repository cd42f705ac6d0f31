//! Stellar RPC's methods, answered from a chain.

mod records;

use std::{ops::Range, sync::Arc};

use serde_json::{Value, json};

use super::{
    Chain, Quirks,
    applied::{Applied, RenderedEvent},
    chain::History,
    submission,
};
use crate::domain::{Network, Position};

/// How many ledgers one `getEvents` scans.
const SCAN_WINDOW: u32 = 10_000;
const DEFAULT_LIMIT: u64 = 100;

// JSON-RPC's error codes.
const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;
const TOOK_TOO_LONG: i32 = -32001;

struct Refusal {
    code: i32,
    message: String,
}

/// The members of a JSON object, without its braces. They are text because events are rendered only once.
struct Members(String);

impl Members {
    fn of(object: &Value) -> Self {
        let text = object.to_string();
        Self(text[1..text.len() - 1].to_owned())
    }
}

pub(super) fn answer(chain: &Chain, quirks: &Quirks, request: &str) -> String {
    let request: Value = serde_json::from_str(request).unwrap_or_default();
    let id = &request["id"];
    let method = request["method"].as_str().unwrap_or_default();
    let submitted = (method == "sendTransaction").then(|| send_transaction(chain, quirks, &request["params"]));
    let history = chain.history();

    match submitted.unwrap_or_else(|| call(chain, &history, quirks, method, &request["params"])) {
        Ok(Members(result)) => {
            let latest = match method {
                "getEvents" => quirks.latest_in_pages(&history),
                "getTransaction" => quirks.latest(&history).saturating_sub(quirks.lookup_lag),
                _ => quirks.latest(&history),
            };
            let Members(range) = ledger_range(&history, quirks, latest);
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{{result},{range}}}}}"#)
        }
        Err(Refusal { code, message }) => {
            let error = json!({ "code": code, "message": message });
            json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string()
        }
    }
}

fn call(chain: &Chain, history: &History, quirks: &Quirks, method: &str, params: &Value) -> Result<Members, Refusal> {
    let result = match method {
        "getEvents" => return get_events(history, &chain.network, quirks, params),
        "getTransaction" => get_transaction(history, quirks, &params["hash"]),
        "getTransactions" => get_transactions(history, quirks, params),
        "getLedgerEntries" => get_ledger_entries(history, quirks, params),
        "getFeeStats" => json!({ "inclusionFee": submission::fees(quirks) }),
        "getHealth" => json!({ "status": "healthy" }),
        "getNetwork" => json!({
            "passphrase": quirks.claimed_network(chain).passphrase(),
            "protocolVersion": quirks.protocol(),
        }),
        _ => return Err(Refusal { code: INVALID_REQUEST, message: "method not found".into() }),
    };
    Ok(Members::of(&result))
}

fn send_transaction(chain: &Chain, quirks: &Quirks, params: &Value) -> Result<Members, Refusal> {
    match submission::submit(chain, quirks, params["transaction"].as_str().unwrap_or_default()) {
        _ if quirks.times_out_submissions => Err(Refusal { code: TOOK_TOO_LONG, message: "timed out".into() }),
        Ok(hash) => Ok(Members::of(&json!({ "status": "PENDING", "hash": hash }))),
        Err(result) => Ok(Members::of(&json!({ "status": "ERROR", "errorResultXdr": result }))),
    }
}

/// What every result ends with.
fn ledger_range(history: &History, quirks: &Quirks, latest: u32) -> Members {
    let oldest = quirks.oldest(history);
    let ledgers = format!(r#""latestLedger":{latest},"oldestLedger":{oldest}"#);

    let latest_at = history.closed_at(latest).secs();
    let oldest_at = history.closed_at(oldest).secs();
    Members(format!(r#"{ledgers},"latestLedgerCloseTime":"{latest_at}","oldestLedgerCloseTime":"{oldest_at}""#))
}

fn get_transaction(history: &History, quirks: &Quirks, hash: &Value) -> Value {
    match hash.as_str().and_then(|hash| quirks.find_transaction(history, hash)) {
        Some(applied) => records::transaction(applied, quirks),
        None => json!({ "status": "NOT_FOUND", "txHash": hash }),
    }
}

/// Gives one transaction at most, whatever the limit.
fn get_transactions(history: &History, quirks: &Quirks, params: &Value) -> Value {
    let start = Position::before(params["startLedger"].as_u64().unwrap_or_default() as u32);
    let first = history
        .transactions
        .iter()
        .find(|applied| applied.position > start && applied.position.ledger() <= quirks.latest_in_pages(history));
    json!({ "transactions": Vec::from_iter(first.map(|applied| records::transaction(applied, quirks))) })
}

fn get_ledger_entries(history: &History, quirks: &Quirks, params: &Value) -> Value {
    let keys = items(&params["keys"]);
    let entries: Vec<_> = keys.iter().filter_map(|key| records::ledger_entry(key, history, quirks)).collect();
    json!({ "entries": entries })
}

fn get_events(history: &History, network: &Network, quirks: &Quirks, params: &Value) -> Result<Members, Refusal> {
    let cursor = params["pagination"]["cursor"].as_str();
    let filters = items(&params["filters"]);
    let ledgers = ledgers_to_scan(history, quirks, cursor, params)?;
    let is_indexed = !filters.is_empty() && filters.iter().all(|filter| !items(&filter["contractIds"]).is_empty());
    if !is_indexed && quirks.scan_limit.is_some_and(|limit| ledgers.len() > limit as usize) {
        return Err(Refusal { code: TOOK_TOO_LONG, message: "request exceeded processing limit threshold".into() });
    }
    let end = Position::end_of(ledgers.end.saturating_sub(1));

    let mut limit = params["pagination"]["limit"].as_u64().unwrap_or(DEFAULT_LIMIT) as usize;
    if let Some(most) = quirks.max_events_limit.filter(|most| limit > *most) {
        return Err(Refusal { code: INVALID_PARAMS, message: format!("limit must not exceed {most}") });
    }
    if let Some(cap) = quirks.page_cap {
        limit = limit.min(cap);
    }

    let scanned = history.transactions_between(Position::before(ledgers.start), end);
    let found: Vec<_> = events_in_order(scanned, network, quirks)
        .filter(|event| cursor.is_none_or(|cursor| event.id.as_str() > cursor))
        .filter(|event| !(event.is_classic && quirks.no_classic_events))
        .filter(|event| filters.is_empty() || filters.iter().any(|filter| fits_filter(event, filter)))
        .take(limit)
        .collect();

    let next_cursor = match found.last() {
        Some(last) if found.len() == limit => last.id.clone(),
        _ => format!("{:019}-{}", end.0, u32::MAX),
    };
    let events: Vec<_> = found.iter().map(|event| event.json.as_str()).collect();
    Ok(Members(format!(r#""events":[{}],"cursor":"{next_cursor}""#, events.join(","))))
}

/// Empty if `endLedger` is not after the start.
fn ledgers_to_scan(
    history: &History,
    quirks: &Quirks,
    cursor: Option<&str>,
    params: &Value,
) -> Result<Range<u32>, Refusal> {
    let asked_end = params["endLedger"].as_u64().and_then(|end| u32::try_from(end).ok());
    if cursor.is_some() && asked_end.is_some() {
        return Err(Refusal { code: INVALID_PARAMS, message: "ledger ranges and cursor cannot both be set".into() });
    }

    let oldest = quirks.oldest(history);
    let latest = quirks.latest_in_pages(history);
    let Some(start) = start_ledger(cursor, params).filter(|start| (oldest..=latest).contains(start)) else {
        let message = format!("startLedger must be within the ledger range: {oldest} - {latest}");
        return Err(Refusal { code: INVALID_REQUEST, message });
    };
    let furthest_end = (latest + 1).min(start + SCAN_WINDOW);
    Ok(start..asked_end.unwrap_or(furthest_end).min(furthest_end))
}

fn start_ledger(cursor: Option<&str>, params: &Value) -> Option<u32> {
    if let Some(toid) = cursor.and_then(|cursor| cursor.split('-').next()?.parse().ok()) {
        return Some(Position(toid).ledger());
    }
    params["startLedger"].as_u64()?.try_into().ok()
}

/// Within a ledger, all the fees come before the first operation's events, and their refunds after the last.
fn events_in_order<'a>(
    transactions: &'a [Arc<Applied>],
    network: &'a Network,
    quirks: &'a Quirks,
) -> impl Iterator<Item = &'a RenderedEvent> {
    let ledgers = transactions.chunk_by(|a, b| a.position.ledger() == b.position.ledger());
    ledgers.flat_map(move |ledger| {
        let listed = ledger.iter().filter(|applied| !quirks.omits(applied));
        let events = listed.map(move |applied| records::events(applied, network));
        let fees = events.clone().map(|events| &events.fee);
        let operations = events.clone().flat_map(|events| &events.operations);
        fees.chain(operations).chain(events.filter_map(|events| events.refund.as_ref()))
    })
}

/// A field that the filter leaves out fits every event.
fn fits_filter(event: &RenderedEvent, filter: &Value) -> bool {
    if let Some(ids) = filter["contractIds"].as_array()
        && !ids.iter().any(|id| *id == event.contract)
    {
        return false;
    }
    match filter["topics"].as_array() {
        Some(patterns) => patterns.iter().any(|pattern| fits_pattern(&event.topics, items(pattern))),
        None => true,
    }
}

/// `*` stands for any one topic, and a last `**` for any number of them.
fn fits_pattern(topics: &[String], pattern: &[Value]) -> bool {
    match pattern {
        [fixed @ .., last] if last == "**" => starts_with(topics, fixed),
        _ => topics.len() == pattern.len() && starts_with(topics, pattern),
    }
}

fn starts_with(topics: &[String], pattern: &[Value]) -> bool {
    topics.len() >= pattern.len() && pattern.iter().zip(topics).all(|(wanted, topic)| wanted == "*" || wanted == topic)
}

/// Empty for anything but an array.
fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}
