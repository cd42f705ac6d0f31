//! Horizon: paging for proof, and an event stream for speed.

mod account;
mod activity;
mod cadence;
mod consistency;
mod effects;
mod envelope;
mod paths;
mod payments;
pub(super) mod placeholder;
pub(super) mod record;

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::{
    AccountState, Activity, Cadence, ChainSource, ComparisonCost, Conversion, Fee, Holdings, Page, PageStream, Part,
    Reception, Response, Result, SourceError, Target, Tip,
    client::{Client, PATIENT, QUICK},
    plausibility::{NEAR_LEDGERS, check_one_chain, contradiction},
};
use crate::domain::{
    Account, Amount, Asset, Checkpoint, Fault, LedgerClose, Movement, Position, Rules, Seen, Time, WatchScope,
};

/// Horizon's most.
const PAGE_LIMIT: usize = 200;

pub(super) struct Horizon {
    client: Arc<Client>,
    rules: Arc<Rules>,
    /// As the root last gave it.
    latest_ledger: AtomicU32,
    /// The accounts whose list of payments has failed from a cursor far back.
    slow_to_search: Mutex<HashSet<WatchScope>>,
}

#[derive(Deserialize)]
struct Root {
    history_latest_ledger: u32,
    history_latest_ledger_closed_at: Time,
    history_elder_ledger: u32,
    network_passphrase: String,
    current_protocol_version: Option<u32>,
}

#[derive(Deserialize)]
struct Ledger {
    sequence: Option<u32>,
    closed_at: Time,
}

#[derive(Deserialize)]
struct ListedLedger {
    sequence: u32,
    closed_at: Time,
}

#[derive(Deserialize)]
struct Applied {
    result_xdr: String,
}

#[derive(Deserialize)]
struct Collection<T> {
    #[serde(rename = "_embedded")]
    embedded: Embedded<T>,
}

#[derive(Deserialize)]
struct Embedded<T> {
    records: Vec<T>,
}

impl Horizon {
    pub fn new(client: Arc<Client>, rules: Arc<Rules>) -> Self {
        Self { client, rules, latest_ledger: AtomicU32::new(0), slow_to_search: Mutex::default() }
    }

    /// Built from tokens, never from a reply's links, which name the host that the server thinks it has.
    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.client.place.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }

    /// `None` if Horizon has no such thing.
    async fn get(&self, url: Url, timeout: Duration) -> Result<Option<String>> {
        match self.client.fetch(url, None, timeout).await {
            Ok(json) => Ok(Some(json)),
            Err(SourceError::NotFound) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn list_ledgers(&self, first: u32, limit: usize) -> Result<Vec<ListedLedger>> {
        let mut url = self.url(&["ledgers"]);
        url.query_pairs_mut()
            .append_pair("cursor", &Position::before(first).to_string())
            .append_pair("limit", &limit.to_string())
            .append_pair("order", "asc");
        let json = self.client.fetch(url, None, PATIENT).await?;
        records_in(&json, "ledgers")
    }

    async fn root(&self) -> Result<Root> {
        let json = self.client.fetch(self.client.place.url.clone(), None, QUICK).await?;
        parse(&json, "Horizon's root")
    }

    /// Refuses a record from far past the latest ledger. The network may simply have moved on, so
    /// the root is asked once more before that.
    async fn require_near_tip(&self, record: Position) -> Result<()> {
        let is_near = |latest: u32| record.ledger() <= latest.saturating_add(NEAR_LEDGERS);
        if is_near(self.latest_ledger.load(Relaxed)) {
            return Ok(());
        }
        let latest = self.tip().await?.latest.ledger;
        if is_near(latest) {
            return Ok(());
        }
        Err(contradiction(format_args!("it has a record in ledger {}, but its latest is {latest}", record.ledger())))
    }
}

#[async_trait]
impl ChainSource for Horizon {
    async fn tip(&self) -> Result<Tip> {
        let root = self.root().await?;
        if root.network_passphrase != self.rules.network.passphrase() {
            return Err(SourceError::Fault(Fault::WrongNetwork));
        }
        if root.history_latest_ledger == 0 {
            return Err(SourceError::Failed("it has not ingested any ledger yet".into()));
        }
        self.latest_ledger.store(root.history_latest_ledger, Relaxed);
        let latest = LedgerClose { ledger: root.history_latest_ledger, at: root.history_latest_ledger_closed_at };
        Ok(Tip { latest, oldest: root.history_elder_ledger, oldest_at: None })
    }

    async fn ledger_close(&self, ledger: u32) -> Result<Option<LedgerClose>> {
        let url = self.url(&["ledgers", &ledger.to_string()]);
        let Some(json) = self.get(url, QUICK).await? else {
            // It is still to come, or it lies in a hole.
            let next = self.list_ledgers(ledger, 1).await?.pop().filter(|next| next.sequence >= ledger);
            return Ok(next.map(|next| LedgerClose { ledger: next.sequence, at: next.closed_at }));
        };
        let found: Ledger = parse(&json, "a ledger")?;
        if found.sequence.is_some_and(|sequence| sequence != ledger) {
            return Err(contradiction(format_args!("it is not about ledger {ledger}")));
        }
        Ok(Some(LedgerClose { ledger, at: found.closed_at }))
    }

    async fn ledgers_from(&self, first: u32) -> Result<Option<Vec<u32>>> {
        let ledgers = self.list_ledgers(first, PAGE_LIMIT).await?;
        Ok(Some(ledgers.iter().map(|ledger| ledger.sequence).collect()))
    }

    async fn confirm(&self, tip: &Tip) -> Result<()> {
        // The server that answers may be a little behind the one that gave the root.
        let a_little_earlier = tip.latest.ledger.saturating_sub(NEAR_LEDGERS).max(tip.oldest);
        for ledger in [tip.latest.ledger, a_little_earlier] {
            if let Some(close) = self.ledger_close(ledger).await? {
                return check_one_chain(close, Some(tip.latest));
            }
        }
        Err(contradiction(format_args!("it does not have ledger {}, which it calls its latest", tip.latest.ledger)))
    }

    async fn page(&self, target: &Target, after: Position, tip: &Tip) -> Result<Page> {
        self.page_of_payments(target, after, tip).await
    }

    async fn look_up(&self, told: &Movement) -> Result<Vec<Seen>> {
        let Some(json) = self.get(self.operation_url(told.position), PATIENT).await? else { return Ok(Vec::new()) };
        self.read_operation(&told.account, &json, told.position, told.closed_at).await
    }

    async fn account(&self, account: &Account, _wanted: Option<&Asset>) -> Result<AccountState> {
        match self.get(self.url(&["accounts", account.as_str()]), QUICK).await? {
            Some(json) => account::read(&json, account),
            None => Ok(AccountState::default()),
        }
    }

    async fn holdings(&self, accounts: &[Account]) -> Result<Vec<Holdings>> {
        let mut holdings = Vec::new();
        for account in accounts {
            holdings.push(self.holdings_of(account).await?);
        }
        Ok(holdings)
    }

    fn comparison_cost(&self, watched_accounts: usize, poll: Duration) -> ComparisonCost {
        cadence::of_comparisons(watched_accounts, poll)
    }

    async fn fees(&self, account: &Account, after: Position, last: u32) -> Result<Part<Fee>> {
        self.page_of_fees(account, after, last).await
    }

    async fn activity<'a>(&'a self, account: &'a Account, after: Position, last: u32) -> Result<Part<Activity<'a>>> {
        self.page_of_activity(account, after, last).await
    }

    async fn result_of(&self, hash: &str) -> Result<Option<String>> {
        let Some(json) = self.get(self.url(&["transactions", hash]), QUICK).await? else { return Ok(None) };
        Ok(Some(parse::<Applied>(&json, "a transaction")?.result_xdr))
    }

    async fn going_fee(&self) -> Result<Amount> {
        let json = self.client.fetch(self.url(&["fee_stats"]), None, QUICK).await?;
        super::sending::going_fee(&parse::<Value>(&json, "fee statistics")?["fee_charged"])
    }

    async fn conversions(&self, held: &[Asset], asset: &Asset, amount: Amount) -> Result<Vec<Conversion>> {
        self.find_paths(held, asset, amount).await
    }

    async fn submit(&self, envelope: &str) -> Result<Reception> {
        let form = form_urlencoded::Serializer::new(String::new()).append_pair("tx", envelope).finish();
        let response = self.client.post_form(self.url(&["transactions_async"]), form).await?;
        let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        // Older versions spell it as RPC does.
        let result = reply["error_result_xdr"].as_str().or(reply["errorResultXdr"].as_str());
        let Response { status, retry_after, .. } = response;
        Reception::read(&reply["tx_status"], result).ok_or(SourceError::Status { status, retry_after })
    }

    async fn protocol(&self) -> Result<Option<u32>> {
        Ok(self.root().await?.current_protocol_version)
    }

    fn follow(self: Arc<Self>, target: &Target, after: Position) -> Option<PageStream> {
        Some(self.stream_of_payments(target.clone(), after))
    }

    /// Horizon goes on from its last record, which is safe even on a server that lags.
    fn is_own_cursor(&self, checkpoint: &Checkpoint) -> bool {
        !checkpoint.cursor.ends_a_ledger()
    }

    /// A quiet account's cursor is kept, since it costs no request more.
    fn takeover_point(&self, cursor: Position, margin_start: Position) -> Position {
        cursor.min(margin_start)
    }

    fn most_own_checkpoints(&self) -> usize {
        cadence::MOST_OWN_CHECKPOINTS
    }

    fn is_cheaper_by_account(&self, accounts: usize, ledgers: u32) -> bool {
        cadence::is_cheaper_by_account(accounts, ledgers)
    }

    fn cadence(&self, scope: &WatchScope, watchers: usize, poll: Duration) -> Cadence {
        cadence::of(scope, watchers, poll)
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str, what: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| SourceError::unexpected(what, error))
}

/// No list is asked for more than [`PAGE_LIMIT`].
fn records_in<'a, T: Deserialize<'a>>(json: &'a str, list: &str) -> Result<Vec<T>> {
    let records = parse::<Collection<T>>(json, &format!("a page of {list}"))?.embedded.records;
    if records.len() > PAGE_LIMIT {
        return Err(contradiction(format_args!("it has {} {list}, more than were asked for", records.len())));
    }
    Ok(records)
}
