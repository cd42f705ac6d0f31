//! Horizon: paging for proof, and an event stream for speed.

mod account;
mod payments;
pub(super) mod placeholder;
pub(super) mod record;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::Deserialize;
use tokio::sync::Mutex;
use url::Url;

use super::{
    AccountState, ChainSource, Page, PageStream, Result, SourceError, Target, Tip,
    client::{Client, QUICK},
};
use crate::domain::{Account, Checkpoint, Fault, LedgerClose, Position, Rules, Time};

pub(super) struct Horizon {
    client: Arc<Client>,
    rules: Arc<Rules>,
    /// Watchers share one reading of the root for this long.
    tip_lifetime: Duration,
    shared_tip: Mutex<Option<SharedTip>>,
}

struct SharedTip {
    tip: Tip,
    read_at: Time,
}

#[derive(Deserialize)]
struct Root {
    history_latest_ledger: u32,
    history_latest_ledger_closed_at: Time,
    history_elder_ledger: u32,
    network_passphrase: String,
}

#[derive(Deserialize)]
struct Ledger {
    closed_at: Time,
}

impl Horizon {
    pub fn new(client: Arc<Client>, rules: Arc<Rules>, tip_lifetime: Duration) -> Self {
        Self { client, rules, tip_lifetime, shared_tip: Mutex::default() }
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

    async fn read_root(&self) -> Result<Tip> {
        let json = self.client.fetch(self.client.place.url.clone(), None, QUICK).await?;
        let root: Root = parse(&json, "Horizon's root")?;
        if root.network_passphrase != self.rules.network.passphrase() {
            return Err(SourceError::Fault(Fault::WrongNetwork));
        }
        if root.history_latest_ledger == 0 {
            return Err(SourceError::Failed("it has not ingested any ledger yet".into()));
        }
        let latest = LedgerClose { ledger: root.history_latest_ledger, at: root.history_latest_ledger_closed_at };
        Ok(Tip { latest, oldest: root.history_elder_ledger, oldest_at: None })
    }
}

#[async_trait]
impl ChainSource for Horizon {
    async fn tip(&self) -> Result<Tip> {
        let mut shared = self.shared_tip.lock().await;
        let now = self.client.clock.now();
        if let Some(SharedTip { tip, read_at }) = *shared {
            let is_recent = read_at <= now && now < read_at + self.tip_lifetime;
            if is_recent && self.client.backoff_left().is_zero() {
                return Ok(tip);
            }
        }
        let tip = self.read_root().await?;
        *shared = Some(SharedTip { tip, read_at: now });
        Ok(tip)
    }

    async fn ledger_close(&self, ledger: u32) -> Result<Option<LedgerClose>> {
        let url = self.url(&["ledgers", &ledger.to_string()]);
        let Some(json) = self.get(url, QUICK).await? else { return Ok(None) };
        let found: Ledger = parse(&json, "a ledger")?;
        Ok(Some(LedgerClose { ledger, at: found.closed_at }))
    }

    async fn page(&self, target: &Target, after: Position, tip: &Tip) -> Result<Page> {
        self.page_of_payments(target, after, tip).await
    }

    async fn account(&self, account: &Account) -> Result<AccountState> {
        match self.get(self.url(&["accounts", account.as_str()]), QUICK).await? {
            Some(json) => account::read(&json),
            None => Ok(AccountState::default()),
        }
    }

    /// Horizon goes on from its last record, which is safe even on a server that lags.
    fn resume_point(&self, checkpoint: &Checkpoint, _: &Tip) -> Position {
        checkpoint.cursor
    }

    fn follow(self: Arc<Self>, target: &Target, after: Position) -> Option<PageStream> {
        Some(self.stream_of_payments(target.clone(), after))
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str, what: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| SourceError::unexpected(what, error))
}
