//! A world with several providers, of which any may be a forger.
//!
//! A forger serves a chain of its own. Its records agree with their envelopes and its ledgers' times with the true
//! ones, so only another provider can show that it lies.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use lumenhook::{
    clock::Clock,
    domain::Network,
    sandbox::{Chain, Listening, Node, Op, Pay, Tx, account},
};
use reqwest::Method;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{Ask, World, id, list, lumens, payment, proxy::Proxy, staging::OLDEST_LEDGER, until};

/// A provider, with the protocol that it speaks.
#[derive(Clone, Copy)]
pub enum Seat {
    Honest(&'static str),
    Forger(&'static str),
}

/// Two chains whose ledgers close together.
struct Chains {
    clock: Clock,
    truth: Chain,
    forged: Chain,
}

impl Chains {
    fn close(&self, truth: Vec<Tx>, forged: Vec<Tx>) -> Closed {
        self.clock.set_wall_clock(Clock::default().now());
        Closed { forged: self.forged.close(forged), truth: self.truth.close(truth) }
    }
}

/// The hashes of one ledger's transactions.
pub struct Closed {
    pub truth: Vec<String>,
    pub forged: Vec<String>,
}

pub struct Seated {
    pub node: Arc<Node>,
    pub server: Listening,
}

/// Close ledgers through this, and not through the world's chain.
pub struct Lineup {
    pub w: World,
    pub providers: Vec<Seated>,
    chains: Arc<Mutex<Chains>>,
}

impl Lineup {
    /// The first seat's is the provider that is read from.
    pub async fn new(seats: &[Seat]) -> Self {
        let (Seat::Honest(source) | Seat::Forger(source)) = seats[0];
        let mut w = World::of_one_account(source).await;
        w.config["stellar"].as_object_mut().unwrap().retain(|name, _| !name.ends_with("_urls"));

        let clock = Clock::simulated(Clock::default().now(), 0);
        let [truth, forged] = [(); 2].map(|()| Chain::new(Network::testnet(), clock.clone()));
        w.chain = truth.clone();
        let chains = Arc::new(Mutex::new(Chains { clock, truth, forged }));
        let ticking = chains.clone();
        w.ticker = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                ticking.lock().unwrap().close(Vec::new(), Vec::new());
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        })));

        let mut lineup = Self { w, providers: Vec::new(), chains };
        for seat in seats {
            lineup.add(*seat).await;
        }
        lineup
    }

    pub async fn started(seats: &[Seat]) -> Self {
        let mut lineup = Self::new(seats).await;
        lineup.w.start().await;
        lineup
    }

    /// It is listed from the next start on.
    pub async fn add(&mut self, seat: Seat) {
        let (kind, node) = match seat {
            Seat::Honest(kind) => (kind, Node::new(&self.w.chain)),
            Seat::Forger(kind) => (kind, Node::new(&self.chains.lock().unwrap().forged)),
        };
        node.change(|quirks| quirks.oldest = OLDEST_LEDGER);
        let server = node.listen().await.unwrap();
        let stellar = self.w.config["stellar"].as_object_mut().unwrap();
        let urls = stellar.entry(format!("{kind}_urls")).or_insert(json!([]));
        urls.as_array_mut().unwrap().push(server.url.clone().into());
        self.providers.push(Seated { node, server });
    }

    /// Puts a proxy in a Horizon's place. The seats before it must be Horizons too.
    pub async fn proxy(&mut self, seat: usize) -> Proxy {
        let proxy = Proxy::before(&self.providers[seat].node).await;
        self.w.config["stellar"]["horizon_urls"][seat] = proxy.url.clone().into();
        proxy
    }

    /// Forgers number their ledgers from here on. Call it before the start.
    pub fn renumber_forged(&self, ledger: u32) {
        self.chains.lock().unwrap().forged.reset(ledger);
    }

    pub fn node(&self, seat: usize) -> &Node {
        &self.providers[seat].node
    }

    /// As disputes give it.
    pub fn name(&self, seat: usize) -> &str {
        &self.providers[seat].server.url
    }

    /// Closes a ledger that forgers tell differently.
    pub fn forge(&self, truth: Vec<Tx>, forged: Vec<Tx>) -> Closed {
        self.chains.lock().unwrap().close(truth, forged)
    }

    /// The same, but one provider leaves the ledger's transactions out of its lists.
    pub fn forge_unseen_by(&self, seat: usize, truth: Vec<Tx>, forged: Vec<Tx>) {
        self.node(seat).change(|quirks| quirks.frozen_at = Some(self.w.chain.latest()));
        let Closed { truth, forged } = self.forge(truth, forged);
        self.node(seat).change(|quirks| {
            quirks.omitted = [truth, forged].concat();
            quirks.frozen_at = None;
        });
    }

    /// Closes a ledger with one payment that all agree on.
    pub fn pay(&self, intent: &Value, amount: &str) {
        self.forge(vec![payment(intent, amount)], vec![payment(intent, amount)]);
    }

    /// The open disputes, once there are exactly `count`.
    pub async fn disputes(&self, count: usize) -> Vec<Value> {
        until(&format!("{count} disputes"), async || {
            let page = self.w.get("/v1/disputes?limit=100").await;
            Some(list(&page["disputes"]).to_vec()).filter(|disputes| disputes.len() == count)
        })
        .await
    }

    pub async fn payment(&self, intent: &Value) -> Value {
        self.w.get(&format!("/v1/payments/{}", id(intent))).await
    }

    /// Waits until the intent's first transfer has this many.
    pub async fn has_confirmations(&self, intent: &Value, count: u8) {
        until(&format!("{count} confirmations"), async || {
            (self.payment(intent).await["transfers"][0]["confirmations"] == count).then_some(())
        })
        .await;
    }

    /// Waits until `/metrics` has this line, less its prefix.
    pub async fn has_metric(&self, line: &str) {
        until(line, async || {
            let metrics = self.w.anonymous(Method::GET, "/metrics").reply().await.text;
            metrics.contains(&format!("\nlumenhook_{line}\n")).then_some(())
        })
        .await;
    }
}

/// Takes the place of a transaction that one chain lacks, so that those after it keep theirs.
pub fn filler() -> Tx {
    Tx::new(Op::Payment(Pay { to: account("nobody").address(), ..lumens("1") }), None)
}
