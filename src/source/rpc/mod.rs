//! Stellar RPC: asset events for payments, and a merchant's contracts' own events.

mod account;
mod activity;
mod contracts;
pub(super) mod events;
mod filters;
mod node_checks;
mod search;
pub(super) mod transaction;
mod window;
pub mod xdr;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::{
    events::{Event, EventId, OperationEvents},
    node_checks::NodeChecks,
    search::Stretch,
    transaction::{Effect, Transaction},
    window::Window,
};
use super::{
    AccountState, Activity, Cadence, ChainSource, Chase, ComparisonCost, Fee, Holdings, Page, Part, Reception, Result,
    SourceError, Target, Tip,
    client::{Client, PATIENT, QUICK},
    operation::Operation,
    plausibility::{NEAR_LEDGERS, check_one_chain, contradiction},
    sending,
};
use crate::domain::{
    Account, Amount, Asset, Checkpoint, Found, LedgerClose, Movement, Position, Rules, Seen, Time, WatchScope,
};

const TRANSACTIONS_AT_ONCE: usize = 8;
/// A round costs each watcher one search, and all of them one `getHealth`. At one request in this
/// time, that is 1,800 an hour.
const PER_REQUEST: Duration = Duration::from_secs(2);
/// A shorter `poll_interval_secs` than this is the operator's wish to spend more.
const DEFAULT_POLL: Duration = Duration::from_secs(10);

const OUT_OF_TIME: i64 = -32001;
const INVALID_PARAMETERS: i64 = -32602;

pub(super) struct Rpc {
    client: Arc<Client>,
    rules: Arc<Rules>,
    checks: NodeChecks,
    window: Window,
    /// The most events that the node gives at once, as far as is known.
    allowed_limit: AtomicUsize,
}

#[derive(Deserialize)]
struct Reply<T> {
    result: Option<T>,
    #[serde(default)]
    error: Value,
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
    /// `None` if it tells no close time.
    fn tip(&self) -> Option<Tip> {
        let latest = LedgerClose { ledger: self.latest_ledger, at: time_in(&self.latest_ledger_close_time)? };
        Some(Tip { latest, oldest: self.oldest_ledger, oldest_at: time_in(&self.oldest_ledger_close_time) })
    }
}

/// RPC gives a time as seconds, in text.
fn time_in(secs: &Option<String>) -> Option<Time> {
    secs.as_ref()?.parse().ok().map(Time::from_secs)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TransactionReply {
    envelope_xdr: Option<String>,
    result_xdr: Option<String>,
    ledger: Option<u32>,
    application_order: Option<u32>,
    oldest_ledger: Option<u32>,
    latest_ledger: Option<u32>,
    latest_ledger_close_time: Option<String>,
    /// Seconds, as text.
    #[serde(default)]
    created_at: Value,
}

impl TransactionReply {
    /// Whether it puts the transaction where and when its event did.
    fn agrees_with(&self, event: &Pointer) -> bool {
        let closed_at = self.created_at.as_str().and_then(|secs| secs.parse().ok()).map(Time::from_secs);
        self.ledger.is_none_or(|ledger| ledger == event.position.ledger())
            && self.application_order.is_none_or(|order| order == event.position.transaction_index())
            && closed_at.is_none_or(|closed_at| closed_at == event.closed_at)
    }
}

/// What an event says of its transaction.
struct Pointer {
    hash: String,
    position: Position,
    closed_at: Time,
}

impl Rpc {
    pub fn new(client: Arc<Client>, rules: Arc<Rules>) -> Self {
        Self {
            client,
            rules,
            checks: NodeChecks::default(),
            window: Window::default(),
            allowed_limit: AtomicUsize::new(usize::MAX),
        }
    }

    async fn call<T: DeserializeOwned>(&self, method: &str, params: Value, timeout: Duration) -> Result<T> {
        let start_ledger = start_ledger_of(&params);
        let mut request = json!({ "jsonrpc": "2.0", "id": 1, "method": method });
        if !params.is_null() {
            request["params"] = params;
        }
        let json = self.client.fetch(self.client.place.url.clone(), Some(request.to_string()), timeout).await?;
        let reply: Reply<T> =
            serde_json::from_str(&json).map_err(|error| SourceError::unexpected(&format!("one of {method}"), error))?;

        reply.result.ok_or_else(|| refusal(method, start_ledger, &reply.error))
    }

    /// `None` if it cannot be decoded.
    async fn transaction(&self, event: Pointer) -> Result<Option<Transaction>> {
        let hash = &event.hash;
        let reply: TransactionReply = self.call("getTransaction", json!({ "hash": hash }), PATIENT).await?;
        let (Some(envelope), Some(result)) = (&reply.envelope_xdr, &reply.result_xdr) else {
            let ledger = event.position.ledger();
            return Err(match (reply.oldest_ledger, reply.latest_ledger) {
                (Some(oldest), _) if ledger < oldest => SourceError::Trimmed { oldest },
                (_, Some(latest)) if ledger > latest => {
                    SourceError::NotYet { latest, closed_at: time_in(&reply.latest_ledger_close_time) }
                }
                _ => SourceError::Failed(format!("it does not have transaction {hash:.64}")),
            });
        };
        if !reply.agrees_with(&event) {
            return Err(contradiction(format_args!("transaction {hash:.64} is not where its event is")));
        }
        self.decode(hash, envelope, result)
    }

    /// `None` if it failed, or cannot be decoded.
    fn decode(&self, hash: &str, envelope: &str, result: &str) -> Result<Option<Transaction>> {
        let transaction = Transaction::decode(envelope, result);
        if let Some(transaction) = &transaction
            && let Some(hashes) = transaction.hashes(&self.rules.network)
            && !(hashes.outer.eq_ignore_ascii_case(hash) && hashes.inner == transaction.inner_hash)
        {
            return Err(contradiction(format_args!("the envelope of transaction {hash:.64} has another hash")));
        }
        Ok(transaction)
    }

    /// The range that comes with a search, which tells close times in every version.
    async fn range_of_search(&self, ledger: u32) -> Result<Tip> {
        let params = json!({
            "startLedger": ledger,
            "endLedger": ledger.saturating_add(1),
            "filters": [],
            "pagination": { "limit": 1 },
        });
        let range: Range = self.call("getEvents", params, QUICK).await?;
        range.tip().ok_or_else(|| SourceError::Failed("it tells no close times; RPC 23 or later is needed".into()))
    }

    /// Events only point at their transactions, and the money is read from those.
    async fn page_of_payments(&self, target: &Target, after: Position, stretch: Stretch, tip: &Tip) -> Result<Page> {
        let operations = events::operations(&stretch.events, &target.accounts, &self.rules.network);
        let by_transaction: Vec<_> =
            operations.chunk_by(|a, b| a.position().of_transaction() == b.position().of_transaction()).collect();
        let pointers = pointers_of(&by_transaction, &stretch.events)?;
        let mut borne_out = borne_out(target, &by_transaction).await;
        let to_fetch: Vec<_> =
            pointers.into_iter().filter(|event| !borne_out.contains_key(&event.position.of_transaction())).collect();
        let mut transactions =
            stream::iter(to_fetch).map(|event| self.transaction(event)).buffered(TRANSACTIONS_AT_ONCE);

        let mut found = Found::default();
        let mut reached = after;
        for operations in by_transaction {
            if let Some(movements) = borne_out.remove(&operations[0].position().of_transaction()) {
                found.seen.extend(Seen::all(movements));
                reached = operations.last().map_or(reached, OperationEvents::position);
                continue;
            }
            let transaction = match transactions.next().await {
                Some(Ok(transaction)) => transaction,
                // Every operation through that node's latest ledger came before this one.
                Some(Err(SourceError::NotYet { latest, closed_at: Some(at) })) if tip.is_just_after(latest) => {
                    return Ok(Page { found, cursor: reached, through: Some(LedgerClose { ledger: latest, at }) });
                }
                Some(Err(error)) if reached == after => return Err(error),
                // Under a request limit, a page that had to succeed as a whole might never.
                Some(Err(error)) => {
                    if error.is_failure() {
                        self.client.failed(&error);
                        self.invalidate();
                    }
                    return Ok(Page { found, cursor: reached, through: None });
                }
                None => break,
            };
            for operation in operations {
                found.seen.extend(operation.seen(transaction.as_ref(), &target.accounts));
                reached = operation.position();
            }
        }
        Ok(Page { found, cursor: stretch.end, through: stretch.through(tip) })
    }
}

#[async_trait]
impl ChainSource for Rpc {
    async fn tip(&self) -> Result<Tip> {
        self.require_our_network().await?;
        let health: Range = self.call("getHealth", Value::Null, QUICK).await?;
        if let Some(tip) = health.tip() {
            return Ok(tip);
        }
        // Before version 27.1, only other methods tell close times.
        match self.range_of_search(health.latest_ledger).await {
            Err(SourceError::NotYet { latest, .. }) => self.range_of_search(latest).await,
            tip => tip,
        }
    }

    async fn ledger_close(&self, ledger: u32) -> Result<Option<LedgerClose>> {
        self.first_close_from(ledger).await
    }

    async fn confirm(&self, tip: &Tip) -> Result<()> {
        // The server that answers may be a little behind the one that gave the tip.
        let a_little_earlier = tip.latest.ledger.saturating_sub(NEAR_LEDGERS).max(tip.oldest);
        let again = within_history(a_little_earlier, |ledger| self.range_of_search(ledger)).await?;
        if again.latest.ledger.abs_diff(tip.latest.ledger) > NEAR_LEDGERS {
            return Err(contradiction("it names two latest ledgers that are far apart"));
        }
        check_one_chain(again.latest, Some(tip.latest))
    }

    async fn page(&self, target: &Target, after: Position, tip: &Tip) -> Result<Page> {
        let stretch = self.events_after(target, after, tip).await?;
        let Some(contract) = self.rules.contract_of(&target.scope) else {
            self.require_classic_events(tip).await?;
            return self.page_of_payments(target, after, stretch, tip).await;
        };
        let contract_events =
            stretch.events.iter().filter_map(|event| contracts::contract_event(event, contract, &self.rules)).collect();
        let found = Found { seen: Vec::new(), contract_events };
        Ok(Page { found, cursor: stretch.end, through: stretch.through(tip) })
    }

    /// What a contract call has moved shows only in its events, so only a classic operation is found.
    async fn look_up(&self, told: &Movement) -> Result<Vec<Seen>> {
        let Movement { position, closed_at, .. } = *told;
        let hash = told.tx_hash.clone().unwrap_or_default();
        let reply: TransactionReply = self.call("getTransaction", json!({ "hash": hash }), PATIENT).await?;
        let is_there =
            reply.ledger.is_some() && reply.agrees_with(&Pointer { hash: hash.clone(), position, closed_at });
        let (Some(envelope), Some(result), true) = (&reply.envelope_xdr, &reply.result_xdr, is_there) else {
            return Ok(Vec::new());
        };
        // It answers to a fee bump's inner hash too, which is then the asker's mistake and not its own.
        let Ok(Some(transaction)) = self.decode(&hash, envelope, result) else { return Ok(Vec::new()) };
        let Some(Effect::Pays(method, leg)) = position.operation_index().and_then(|index| transaction.effect(index))
        else {
            return Ok(Vec::new());
        };
        let Transaction { memo, inner_hash, .. } = transaction;
        let operation = Operation { position, closed_at, method, tx_hash: hash, inner_tx_hash: inner_hash, memo };
        Ok(Seen::all(operation.movements(vec![*leg], &Target::account(&told.account).accounts)))
    }

    async fn account(&self, account: &Account, wanted: Option<&Asset>) -> Result<AccountState> {
        self.account_state(account, wanted).await
    }

    async fn holdings(&self, accounts: &[Account]) -> Result<Vec<Holdings>> {
        self.holdings_of(accounts).await
    }

    /// At the default poll, that is 120 requests an hour beside the watchers' 1,800.
    fn comparison_cost(&self, _: usize, poll: Duration) -> ComparisonCost {
        ComparisonCost { accounts_per_request: self.accounts_per_request(), between_requests: poll * 3 }
    }

    async fn fees(&self, account: &Account, after: Position, last: u32) -> Result<Part<Fee>> {
        within_history(0, |oldest| self.page_of_fees(account, after.max(Position::before(oldest)), last)).await
    }

    async fn activity<'a>(&'a self, account: &'a Account, after: Position, last: u32) -> Result<Part<Activity<'a>>> {
        within_history(0, |oldest| self.page_of_activity(account, after.max(Position::before(oldest)), last)).await
    }

    async fn result_of(&self, hash: &str) -> Result<Option<String>> {
        let reply: TransactionReply = self.call("getTransaction", json!({ "hash": hash }), PATIENT).await?;
        Ok(reply.result_xdr)
    }

    async fn going_fee(&self) -> Result<Amount> {
        let stats: Value = self.call("getFeeStats", Value::Null, QUICK).await?;
        sending::going_fee(&stats["inclusionFee"])
    }

    async fn submit(&self, envelope: &str) -> Result<Reception> {
        let reply: Value = self.call("sendTransaction", json!({ "transaction": envelope }), QUICK).await?;
        let reception = Reception::read(&reply["status"], reply["errorResultXdr"].as_str());
        reception.ok_or_else(|| SourceError::unexpected("one of sendTransaction", "it has no known status"))
    }

    async fn protocol(&self) -> Result<Option<u32>> {
        let network: Value = self.call("getNetwork", Value::Null, QUICK).await?;
        Ok(network["protocolVersion"].as_u64().and_then(|version| version.try_into().ok()))
    }

    /// A search moves the cursor through every ledger that it covers, with events or without.
    fn is_own_cursor(&self, checkpoint: &Checkpoint) -> bool {
        checkpoint.cursor.ends_a_ledger() && checkpoint.through_ledger <= Some(checkpoint.cursor.ledger())
    }

    /// A quiet account's cursor from Horizon is some way back, and every ledger since would have to be searched.
    fn takeover_point(&self, _: Position, margin_start: Position) -> Position {
        margin_start
    }

    /// One search serves any number of accounts.
    fn most_own_checkpoints(&self) -> usize {
        1
    }

    fn cadence(&self, _: &WatchScope, watchers: usize, poll: Duration) -> Cadence {
        let requests = u32::try_from(watchers + 1).unwrap_or(u32::MAX);
        // `/ready` allows three polls of lag, and proof takes two rounds.
        let longest = if poll < DEFAULT_POLL { poll } else { poll * 3 / 2 };
        Cadence { between_rounds: (PER_REQUEST * requests).min(longest), streams: false }
    }

    fn invalidate(&self) {
        self.checks.invalidate();
        self.allowed_limit.store(usize::MAX, Relaxed);
    }
}

/// By its position, the movements of each transaction whose events are just as expected.
async fn borne_out(target: &Target, by_transaction: &[&[OperationEvents<'_>]]) -> HashMap<Position, Vec<Movement>> {
    let mut borne_out = HashMap::new();
    let Some(expected) = &target.expected else { return borne_out };
    if by_transaction.is_empty() {
        return borne_out;
    }
    let operations = by_transaction.iter().copied().flatten();
    let spots: Vec<_> = operations.flat_map(|operation| operation.spots(&target.accounts)).collect();
    let movements = expected.movements_at(&spots).await;
    let mut by_position: HashMap<Position, Vec<&Movement>> = HashMap::new();
    for movement in movements.iter().filter(|movement| target.accounts.contains(&movement.account)) {
        by_position.entry(movement.position).or_default().push(movement);
    }

    let expected_of =
        |operation: &OperationEvents| by_position.get(&operation.position()).map_or(&[][..], Vec::as_slice);
    for operations in by_transaction {
        if operations.iter().all(|operation| operation.bears_out(expected_of(operation), &target.accounts)) {
            let movements = operations.iter().flat_map(expected_of).copied().cloned().collect();
            borne_out.insert(operations[0].position().of_transaction(), movements);
        }
    }
    borne_out
}

/// For each transaction, what its first event says of it.
fn pointers_of(by_transaction: &[&[OperationEvents]], events: &[Event]) -> Result<Vec<Pointer>> {
    let mut pointers = Vec::new();
    for operations in by_transaction {
        let position = operations[0].position();
        let hash = operations[0].tx_hash().to_owned();
        if operations.iter().any(|operation| operation.tx_hash() != hash) {
            return Err(contradiction(format_args!("the events of transaction {hash:.64} name several hashes")));
        }
        let first = &events[events.partition_point(|event| event.id.position() < position)];
        pointers.push(Pointer { hash, position, closed_at: first.ledger_closed_at });
    }
    Ok(pointers)
}

/// None of these proves a gap: the next round compares with `getHealth`.
fn refusal(method: &str, start_ledger: Option<u32>, error: &Value) -> SourceError {
    let message = error["message"].as_str().unwrap_or("no result");
    match (error["code"].as_i64(), start_ledger.zip(range_named_in(message))) {
        (Some(OUT_OF_TIME), _) => SourceError::OutOfTime,
        (Some(INVALID_PARAMETERS), _) if message.contains("limit") => SourceError::LimitTooHigh,
        (_, Some((start, (oldest, _)))) if start < oldest => SourceError::Trimmed { oldest },
        (_, Some((start, (_, latest)))) if start > latest => SourceError::NotYet { latest, closed_at: None },
        _ => SourceError::Failed(format!("{method}: {message:.300}")),
    }
}

/// The first ledger that a request asks about.
fn start_ledger_of(params: &Value) -> Option<u32> {
    match EventId::deserialize(&params["pagination"]["cursor"]) {
        Ok(cursor) => Some(cursor.ledger()),
        Err(_) => u32::deserialize(&params["startLedger"]).ok(),
    }
}

/// Asks from `ledger`, or from the start of the node's history if that has passed it meanwhile.
async fn within_history<T, F>(mut ledger: u32, ask: impl Fn(u32) -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let mut chase = Chase::default();
    loop {
        match ask(ledger).await {
            Err(SourceError::Trimmed { oldest }) if let Some(start) = chase.next_start(oldest) => ledger = start,
            outcome => return outcome,
        }
    }
}

/// One code stands for a ledger too old, one too new and a failed read. Only the words tell them apart.
fn range_named_in(message: &str) -> Option<(u32, u32)> {
    let (_, range) = message.split_once("ledger range: ")?;
    let mut ledgers = range.split(|letter: char| !letter.is_ascii_digit()).filter_map(|word| word.parse().ok());
    ledgers.next().zip(ledgers.next())
}
