//! Stellar RPC: asset events for payments, and a merchant's contracts' own events.

mod contracts;
pub(super) mod events;
pub(super) mod transaction;
pub mod xdr;

use std::{
    collections::HashMap,
    sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed},
    time::Duration,
};

use futures_util::{StreamExt, stream};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use stellar_xdr::{
    LedgerEntryData, LedgerKey, LedgerKeyAccount, LedgerKeyData, LedgerKeyTrustLine, ScVal, TrustLineAsset,
};

use self::{
    events::{Event, EventId},
    transaction::Transaction,
    xdr::{address_value, asset_topic, encode, symbol},
};
use super::{
    AccountState, Found, Page, Provider, Result, SourceError, Target, Tip, Trustline,
    provider::{PATIENT, QUICK},
};
use crate::domain::{Account, Asset, Fault, LedgerClose, Position, Rules, Time, WatchScope};

/// Events in one request. A reply that is too large is asked for again with a tenth as many.
const PAGE_LIMIT: usize = 1000;
/// A transaction's events are limited to a few dozen KiB, which is a few hundred of them.
const MAX_OPERATION_EVENTS: usize = 20_000;
const TRANSACTIONS_AT_ONCE: usize = 8;
const RECHECK_NETWORK: Duration = Duration::from_secs(30);
/// How many ledgers back to look for a fee event.
const PROBE_LEDGERS: u32 = 2000;

/// What a node has already shown about itself.
#[derive(Default)]
pub(super) struct NodeChecks {
    network_until: AtomicI64,
    classic_events: AtomicBool,
}

impl NodeChecks {
    /// After a failure, the same URL may be another node, or the same one set up anew.
    pub fn invalidate(&self) {
        self.network_until.store(0, Relaxed);
        self.classic_events.store(false, Relaxed);
    }
}

async fn call<T: DeserializeOwned>(provider: &Provider, method: &str, params: Value, timeout: Duration) -> Result<T> {
    #[derive(Deserialize)]
    struct Reply<T> {
        result: Option<T>,
        #[serde(default)]
        error: Value,
    }
    let mut request = json!({ "jsonrpc": "2.0", "id": 1, "method": method });
    if !params.is_null() {
        request["params"] = params;
    }
    let json = provider.fetch(provider.place.url.clone(), Some(request.to_string()), timeout).await?;
    let reply: Reply<T> =
        serde_json::from_str(&json).map_err(|error| SourceError::unexpected(&format!("one of {method}"), error))?;
    // No error proves a gap, not even "out of range". The next round compares with `getHealth`.
    reply.result.ok_or_else(|| {
        SourceError::Failed(format!("{method}: {:.300}", reply.error["message"].as_str().unwrap_or("no result")))
    })
}

/// The ledgers that a node holds, which most replies mention.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Range {
    latest_ledger: u32,
    oldest_ledger: u32,
    latest_ledger_close_time: Option<String>,
    oldest_ledger_close_time: Option<String>,
}

impl Range {
    fn tip(&self) -> Option<Tip> {
        let time = |secs: &Option<String>| secs.as_ref()?.parse().ok().map(Time::from_secs);
        let latest = LedgerClose { ledger: self.latest_ledger, at: time(&self.latest_ledger_close_time)? };
        Some(Tip { latest, oldest: self.oldest_ledger, oldest_at: time(&self.oldest_ledger_close_time) })
    }
}

#[derive(Deserialize)]
struct Events {
    events: Option<Vec<Event>>,
    cursor: EventId,
}

fn first_event_from(ledger: u32, filters: &Value) -> Value {
    json!({ "startLedger": ledger, "filters": filters, "pagination": { "limit": 1 } })
}

pub(super) async fn tip(provider: &Provider) -> Result<Tip> {
    let now = provider.clock.now();
    if provider.checks.network_until.load(Relaxed) <= now.millis() {
        let network: Value = call(provider, "getNetwork", Value::Null, QUICK).await?;
        match network["passphrase"].as_str() {
            Some(passphrase) if passphrase == provider.rules.network.passphrase() => {}
            _ => return Err(SourceError::Fault(Fault::WrongNetwork)),
        }
        provider.checks.invalidate();
        provider.checks.network_until.store((now + RECHECK_NETWORK).millis(), Relaxed);
    }
    let mut range: Range = call(provider, "getHealth", Value::Null, QUICK).await?;
    if range.tip().is_none() {
        // Before version 27.1, only other methods tell close times.
        range = call(provider, "getEvents", first_event_from(range.latest_ledger, &json!([])), QUICK).await?;
    }
    range.tip().ok_or_else(|| SourceError::Failed("it tells no close times; RPC 23 or later is needed".into()))
}

async fn first_event(provider: &Provider, ledger: u32, filters: &Value) -> Result<Option<Event>> {
    let reply: Events = call(provider, "getEvents", first_event_from(ledger, filters), PATIENT).await?;
    Ok(reply.events.unwrap_or_default().pop())
}

pub(super) async fn ledger_close(provider: &Provider, ledger: u32) -> Result<Option<LedgerClose>> {
    let event = first_event(provider, ledger, &json!([])).await?;
    Ok(event.map(|event| LedgerClose { ledger: Position(event.id.toid).ledger(), at: event.ledger_closed_at }))
}

/// No method tells whether classic events are on, and without them payments are silently
/// missing. Fee events hang on the same switch, and every transaction has one.
async fn require_classic_events(provider: &Provider, tip: &Tip) -> Result<()> {
    let from = tip.latest.ledger.saturating_sub(PROBE_LEDGERS).max(tip.oldest);
    let native = xdr::asset_contract(&Asset::Native, &provider.rules.network);
    let fees = json!([{ "type": "contract", "contractIds": [native], "topics": [[encode(&symbol("fee")), "*"]] }]);
    let has_fee = async || Ok::<_, SourceError>(first_event(provider, from, &fees).await?.is_some());
    if has_fee().await? {
        provider.checks.classic_events.store(true, Relaxed);
        return Ok(());
    }
    // A miss counts only if there was a transaction to have a fee, and it came before the miss.
    let listed = call::<Value>(
        provider,
        "getTransactions",
        json!({ "startLedger": from, "pagination": { "limit": 1 } }),
        PATIENT,
    )
    .await;
    let has_transaction = listed.is_ok_and(|listed| listed["transactions"][0].is_object())
        || ledger_close(provider, from).await?.is_some();
    if has_transaction && !has_fee().await? { Err(SourceError::Fault(Fault::NoClassicEvents)) } else { Ok(()) }
}

fn filters(scope: &WatchScope, rules: &Rules) -> Value {
    let [transfer, mint, burn] = ["transfer", "mint", "burn"].map(|name| encode(&symbol(name)));
    let patterns = match scope {
        WatchScope::Contract(contract) => return json!([{ "type": "contract", "contractIds": [contract] }]),
        WatchScope::Network => [transfer, mint, burn].map(|name| json!([name, "**"])).into(),
        WatchScope::Account(account) => {
            let own = encode(&address_value(account.as_str()));
            let mut patterns = vec![
                json!([transfer, "*", own, "**"]),
                json!([transfer, own, "**"]),
                json!([mint, own, "**"]),
                json!([burn, own, "**"]),
            ];
            let issued: Vec<ScVal> =
                rules.assets.all().iter().filter(|asset| asset.issuer() == Some(account)).map(asset_topic).collect();
            match issued.as_slice() {
                [] => {}
                [only] => patterns.extend([&mint, &burn].map(|name| json!([name, "*", encode(only)]))),
                _ => patterns.extend([&mint, &burn].map(|name| json!([name, "**"]))),
            }
            patterns
        }
    };
    patterns.chunks(5).map(|topics| json!({ "type": "contract", "topics": topics })).collect()
}

/// The events of whole operations after `after`, and the place up to which there are no others.
async fn events_after(provider: &Provider, scope: &WatchScope, after: Position) -> Result<(Vec<Event>, Position)> {
    // A cursor must be in a ledger that the node holds, which the end of the last one read need not be.
    let mut cursor = (after != Position::end_of(after.ledger())).then(|| EventId::after(after));
    let (mut events, mut limit, filters) = (Vec::<Event>::new(), PAGE_LIMIT, filters(scope, &provider.rules));
    while events.len() < MAX_OPERATION_EVENTS {
        let params = match cursor {
            Some(cursor) => json!({ "filters": filters, "pagination": { "cursor": cursor, "limit": limit } }),
            None => json!({ "filters": filters, "startLedger": after.next_ledger(), "pagination": { "limit": limit } }),
        };
        let reply: Events = match call(provider, "getEvents", params, PATIENT).await {
            Err(SourceError::TooLarge) if limit > 1 => {
                limit /= 10;
                continue;
            }
            reply => reply?,
        };
        if cursor.replace(reply.cursor) >= Some(reply.cursor) {
            return Err(SourceError::Failed("getEvents gave a cursor that does not move on".into()));
        }
        events.extend(reply.events.unwrap_or_default().into_iter().filter(|event| event.id.position() > after));
        if reply.cursor.index == u32::MAX {
            return Ok((events, Position(reply.cursor.toid)));
        }
        // A full page may end inside an operation, which then waits for the next.
        let whole = events.partition_point(|event| event.id.toid < reply.cursor.toid);
        if let Some(last) = events[..whole].last().map(|event| event.id.position()) {
            events.truncate(whole);
            return Ok((events, last));
        }
    }
    Err(SourceError::Failed(format!("one operation has more than {MAX_OPERATION_EVENTS} events")))
}

/// `None` if it cannot be decoded.
async fn transaction(provider: &Provider, hash: &str) -> Result<Option<Transaction>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        envelope_xdr: Option<String>,
        result_xdr: Option<String>,
    }
    let reply: Reply = call(provider, "getTransaction", json!({ "hash": hash }), PATIENT).await?;
    let lagging = || SourceError::Failed(format!("it does not have transaction {hash:.64} yet"));
    let (envelope, result) = reply.envelope_xdr.zip(reply.result_xdr).ok_or_else(lagging)?;
    Ok(Transaction::decode(&envelope, &result))
}

pub(super) async fn page(provider: &Provider, target: &Target, after: Position, tip: &Tip) -> Result<Page> {
    let (end, mut found) = (Position::end_of(tip.latest.ledger), Found::default());
    let (events, cursor) =
        if after >= end { (Vec::new(), after) } else { events_after(provider, &target.scope, after).await? };
    if after < end && cursor <= after {
        return Err(SourceError::Failed("getEvents is behind getHealth".into()));
    }
    if let Some(contract) =
        provider.rules.contracts.iter().find(|contract| target.scope == WatchScope::Contract(contract.id.clone()))
    {
        found.emissions = events.iter().filter_map(|event| contracts::contract_event(event, contract)).collect();
    } else {
        if !provider.checks.classic_events.load(Relaxed) {
            require_classic_events(provider, tip).await?;
        }
        let operations = events::operations(&events, &target.accounts, &provider.rules.network);
        let by_transaction: Vec<_> = operations.chunk_by(|a, b| a.tx_hash() == b.tx_hash()).collect();
        let hashes: Vec<_> = by_transaction.iter().map(|operations| operations[0].tx_hash().to_owned()).collect();
        let fetch = |hash: String| async move { transaction(provider, &hash).await };
        let mut transactions = stream::iter(hashes).map(fetch).buffered(TRANSACTIONS_AT_ONCE);
        let mut reached = after;
        for operations in by_transaction {
            let transaction = match transactions.next().await.transpose() {
                Ok(transaction) => transaction.flatten(),
                Err(error) if reached == after => return Err(error),
                // Under a request limit, a page that had to succeed as a whole might never.
                Err(error) => {
                    provider.failed(&error);
                    return Ok(Page { found, cursor: reached, is_last: false });
                }
            };
            for operation in operations {
                found.movements.extend(operation.movements(transaction.as_ref(), &target.accounts));
                reached = operation.position();
            }
        }
    }
    Ok(Page { found, cursor, is_last: cursor >= end })
}

/// Only the trustlines of listed assets are looked up.
pub(super) async fn account(provider: &Provider, account: &Account) -> Result<AccountState> {
    let account_id = xdr::account_id(account);
    let data_name = stellar_xdr::String64("config.memo_required".try_into().unwrap_or_default());
    let mut keys = vec![
        LedgerKey::Account(LedgerKeyAccount { account_id: account_id.clone() }),
        LedgerKey::Data(LedgerKeyData { account_id: account_id.clone(), data_name }),
    ];
    let mut lines = HashMap::new();
    for listed in provider.rules.assets.all() {
        let asset = match xdr::asset_to_xdr(listed) {
            stellar_xdr::Asset::Native => continue,
            stellar_xdr::Asset::CreditAlphanum4(asset) => TrustLineAsset::CreditAlphanum4(asset),
            stellar_xdr::Asset::CreditAlphanum12(asset) => TrustLineAsset::CreditAlphanum12(asset),
        };
        lines.insert(asset.clone(), listed);
        keys.push(LedgerKey::Trustline(LedgerKeyTrustLine { account_id: account_id.clone(), asset }));
    }
    let reply: Value =
        call(provider, "getLedgerEntries", json!({ "keys": keys.iter().map(encode).collect::<Vec<_>>() }), QUICK)
            .await?;
    let mut state = AccountState::default();
    for entry in reply["entries"].as_array().into_iter().flatten() {
        match entry["xdr"]
            .as_str()
            .and_then(xdr::decode)
            .ok_or_else(|| SourceError::unexpected("a ledger entry", "it cannot be decoded"))?
        {
            LedgerEntryData::Account(_) => state.exists = true,
            LedgerEntryData::Data(data) => state.requires_memo = data.data_value.as_slice() == b"1",
            LedgerEntryData::Trustline(line) => {
                state.trustlines.extend(lines.get(&line.asset).map(|asset| Trustline {
                    asset: (*asset).clone(),
                    is_authorized: line.flags & stellar_xdr::TrustLineFlags::AuthorizedFlag as u32 != 0,
                    is_full: line.balance >= line.limit,
                }))
            }
            _ => {}
        }
    }
    Ok(state)
}
