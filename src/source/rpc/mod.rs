//! Stellar RPC: asset events for payments, and a merchant's contracts' own events.

mod account;
mod contracts;
pub(super) mod events;
mod filters;
mod node_checks;
mod search;
pub(super) mod transaction;
pub mod xdr;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::{node_checks::NodeChecks, search::Stretch, transaction::Transaction};
use super::{
    AccountState, ChainSource, Found, Page, Result, SourceError, Target, Tip,
    client::{Client, PATIENT, QUICK},
};
use crate::domain::{Account, Checkpoint, LedgerClose, Position, Rules, Time, WatchScope, relay::Contract};

const TRANSACTIONS_AT_ONCE: usize = 8;
/// RPC has no stream, so it is polled at least this often.
const LONGEST_POLL: Duration = Duration::from_secs(2);

pub(super) struct Rpc {
    client: Arc<Client>,
    rules: Arc<Rules>,
    checks: NodeChecks,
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
        let time = |secs: &Option<String>| secs.as_ref()?.parse().ok().map(Time::from_secs);
        let latest = LedgerClose { ledger: self.latest_ledger, at: time(&self.latest_ledger_close_time)? };
        Some(Tip { latest, oldest: self.oldest_ledger, oldest_at: time(&self.oldest_ledger_close_time) })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TransactionReply {
    envelope_xdr: Option<String>,
    result_xdr: Option<String>,
}

impl Rpc {
    pub fn new(client: Arc<Client>, rules: Arc<Rules>) -> Self {
        Self { client, rules, checks: NodeChecks::default() }
    }

    async fn call<T: DeserializeOwned>(&self, method: &str, params: Value, timeout: Duration) -> Result<T> {
        let mut request = json!({ "jsonrpc": "2.0", "id": 1, "method": method });
        if !params.is_null() {
            request["params"] = params;
        }
        let json = self.client.fetch(self.client.place.url.clone(), Some(request.to_string()), timeout).await?;
        let reply: Reply<T> =
            serde_json::from_str(&json).map_err(|error| SourceError::unexpected(&format!("one of {method}"), error))?;

        // No error proves a gap, not even "out of range". The next round compares with `getHealth`.
        let message = reply.error["message"].as_str().unwrap_or("no result");
        reply.result.ok_or_else(|| SourceError::Failed(format!("{method}: {message:.300}")))
    }

    /// `None` if it cannot be decoded.
    async fn transaction(&self, hash: String) -> Result<Option<Transaction>> {
        let reply: TransactionReply = self.call("getTransaction", json!({ "hash": hash }), PATIENT).await?;
        match (reply.envelope_xdr, reply.result_xdr) {
            (Some(envelope), Some(result)) => Ok(Transaction::decode(&envelope, &result)),
            _ => Err(SourceError::Failed(format!("it does not have transaction {hash:.64} yet"))),
        }
    }

    fn contract_of(&self, scope: &WatchScope) -> Option<&Contract> {
        let WatchScope::Contract(id) = scope else { return None };
        self.rules.contracts.iter().find(|contract| contract.id == *id)
    }

    /// Events only point at their transactions, and the money is read from those.
    async fn page_of_payments(&self, target: &Target, after: Position, stretch: Stretch, tip: &Tip) -> Result<Page> {
        let operations = events::operations(&stretch.events, &target.accounts, &self.rules.network);
        let by_transaction: Vec<_> = operations.chunk_by(|a, b| a.tx_hash() == b.tx_hash()).collect();
        let hashes: Vec<_> = by_transaction.iter().map(|operations| operations[0].tx_hash().to_owned()).collect();
        let mut transactions = stream::iter(hashes).map(|hash| self.transaction(hash)).buffered(TRANSACTIONS_AT_ONCE);

        let mut found = Found::default();
        let mut reached = after;
        for operations in by_transaction {
            let transaction = match transactions.next().await {
                Some(Ok(transaction)) => transaction,
                Some(Err(error)) if reached == after => return Err(error),
                // Under a request limit, a page that had to succeed as a whole might never.
                Some(Err(error)) => {
                    self.client.failed(&error);
                    self.invalidate();
                    return Ok(Page { found, cursor: reached, is_last: false });
                }
                None => break,
            };
            for operation in operations {
                found.movements.extend(operation.movements(transaction.as_ref(), &target.accounts));
                reached = operation.position();
            }
        }
        Ok(Page { found, cursor: stretch.end, is_last: stretch.end >= tip.end() })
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
        let params = search::first_event_params(health.latest_ledger, &json!([]));
        let range: Range = self.call("getEvents", params, QUICK).await?;
        range.tip().ok_or_else(|| SourceError::Failed("it tells no close times; RPC 23 or later is needed".into()))
    }

    async fn ledger_close(&self, ledger: u32) -> Result<Option<LedgerClose>> {
        let event = self.first_event(ledger, &json!([])).await?;
        Ok(event.map(|event| LedgerClose { ledger: Position(event.id.toid).ledger(), at: event.ledger_closed_at }))
    }

    async fn page(&self, target: &Target, after: Position, tip: &Tip) -> Result<Page> {
        let stretch = self.events_after(&target.scope, after, tip).await?;
        let Some(contract) = self.contract_of(&target.scope) else {
            self.require_classic_events(tip).await?;
            return self.page_of_payments(target, after, stretch, tip).await;
        };
        let emissions = stretch.events.iter().filter_map(|event| contracts::contract_event(event, contract)).collect();
        let found = Found { movements: Vec::new(), emissions };
        Ok(Page { found, cursor: stretch.end, is_last: stretch.end >= tip.end() })
    }

    async fn account(&self, account: &Account) -> Result<AccountState> {
        self.account_state(account).await
    }

    /// A cursor must lie in a ledger that the node holds.
    fn resume_point(&self, checkpoint: &Checkpoint, tip: &Tip) -> Position {
        checkpoint.resume().max(Position::before(tip.oldest))
    }

    fn poll_interval(&self, poll: Duration) -> Duration {
        poll.min(LONGEST_POLL)
    }

    fn invalidate(&self) {
        self.checks.invalidate();
    }
}
