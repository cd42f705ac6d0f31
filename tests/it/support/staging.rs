//! Sets a world's stage: its accounts, its providers, and a past that no test could wait for.

use std::time::Duration;

use lumenhook::{
    clock::Clock,
    domain::Checkpoint,
    domain::{Network, Position, Time},
    sandbox::{Chain, Node, Tx, account},
    service::open_books,
};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::{SECRET, World, proxy::Proxy, text, until};

pub const SOURCES: [&str; 2] = ["horizon", "rpc"];
/// Where a sandbox chain begins. Earlier ledgers are empty, and five seconds apart.
pub const FIRST_LEDGER: u32 = 2_000_000;
/// RPC can date only a ledger that has events, so a first start reads all the empty ones that a node holds.
pub const OLDEST_LEDGER: u32 = FIRST_LEDGER - 100;
const LEDGER_TIME: Duration = Duration::from_secs(5);

impl World {
    /// Only the shop is watched, so there is one watcher on either source.
    pub async fn of_one_account(source: &str) -> Self {
        let mut world = Self::new().await;
        world.config["stellar"]["source"] = source.into();
        world.config["merchants"].as_array_mut().unwrap().truncate(1);
        world.node.change(|quirks| quirks.oldest = OLDEST_LEDGER);
        world
    }

    pub fn add_merchants(&mut self, count: usize) {
        let merchants = self.config["merchants"].as_array_mut().unwrap();
        for number in 0..count {
            let id = format!("m{number}");
            let key = format!("{number:040}");
            merchants.push(json!({ "id": id, "account": account(&id), "api_key": key, "webhook_secret": SECRET }));
        }
    }

    pub fn use_providers(&mut self, urls: &[&str]) {
        self.config["stellar"]["horizon_urls"] = json!(urls);
        self.config["stellar"]["rpc_urls"] = json!(urls);
    }

    /// Puts a proxy before the node, as the only provider.
    pub async fn proxy(&mut self) -> Proxy {
        let proxy = Proxy::before(&self.node).await;
        self.use_providers(&[&proxy.url]);
        proxy
    }

    /// Replaces the chain and its node. The new chain has already closed this many ledgers, at the
    /// real pace. `transactions` is given each one's number, from 1.
    pub async fn give_history(&mut self, ledgers: u32, transactions: impl Fn(u32) -> Vec<Tx>) {
        let clock = Clock::simulated(Clock::default().now() - LEDGER_TIME * ledgers, 0);
        let chain = Chain::new(Network::testnet(), clock.clone());
        for ledger in 1..=ledgers {
            clock.advance(LEDGER_TIME);
            chain.close(transactions(ledger));
        }

        self.chain = chain.clone();
        self.node = Node::new(&chain);
        self.node.change(|quirks| quirks.oldest = OLDEST_LEDGER);
        self.source = self.node.listen().await.unwrap();
        self.use_providers(&[&self.source.url.clone()]);
        self.ticker = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                clock.set_wall_clock(Clock::default().now());
                chain.close(Vec::new());
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        })));
    }

    /// Leaves a stopped service as if it had got its accounts at this ledger, and had been down ever since.
    pub async fn backdate(&self, ledger: u32) {
        let cursor = Position::end_of(ledger);
        let at = self.closed_at(ledger).millis();
        self.sql(&format!(
            "UPDATE accounts SET since = {at};
             UPDATE checkpoints SET cursor = {cursor}, through_ledger = {ledger}, through_at = {at}"
        ))
        .await;
    }

    /// The reply of a Horizon that has no quirks.
    pub fn horizon_says(&self, path: &str) -> Value {
        let url = Url::parse(&format!("http://node{path}")).unwrap();
        serde_json::from_slice(&Node::new(&self.chain).answer(&url, None).body).unwrap()
    }

    pub fn closed_at(&self, ledger: u32) -> Time {
        text(&self.horizon_says(&format!("/ledgers/{ledger}"))["closed_at"]).parse().unwrap()
    }

    /// Pays in a ledger that the node then leaves out of its lists.
    pub fn pay_unseen(&self, intent: &Value, amount: &str) {
        let latest = self.chain.latest();
        self.node.change(|quirks| quirks.frozen_at = Some(latest));
        let hash = self.pay(intent, amount);
        self.node.change(|quirks| {
            quirks.omitted.push(hash);
            quirks.frozen_at = None;
        });
    }

    pub fn close_empty(&self, ledgers: u32) {
        for _ in 0..ledgers {
            self.chain.close(Vec::new());
        }
    }

    /// Waits until the chain has a ledger that closed well past the intent's deadline and margin.
    pub async fn outlast(&self, intent: &Value) {
        let deadline: Time = text(&intent["expires_at"]).parse().unwrap();
        tokio::time::sleep((deadline + Duration::from_secs(3)).since(Clock::default().now())).await;
        self.close_empty(1);
    }

    /// Waits until the stored checkpoints meet a condition.
    pub async fn checkpoints_are(&self, what: &str, condition: impl Fn(&[Checkpoint]) -> bool) {
        let store = open_books(&self.settings()).await.unwrap().store;
        until(&format!("checkpoints that are {what}"), async || {
            let checkpoints = store.read(|db| db.checkpoints()).await.unwrap();
            condition(&checkpoints).then_some(())
        })
        .await;
    }

    /// Waits until every checkpoint has proved this ledger read.
    pub async fn read_through(&self, ledger: u32) {
        let is_past = |checkpoint: &Checkpoint| checkpoint.through_ledger >= Some(ledger);
        self.checkpoints_are("past a ledger", |checkpoints| checkpoints.iter().all(is_past)).await;
    }
}
