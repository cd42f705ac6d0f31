//! Plays a script against the real components, which it drives in place of their timers.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use lumenhook::{
    clock::Clock,
    delivery::{Outcome, Queue, Reply},
    domain::{Account, Asset, Assets, IntentId, Memo, MerchantId, Network, Position, Rules, Secret, Time, Transfer},
    internals::{
        books::{Bookkeeper, IntentOverrides, MerchantTx},
        domain::PayoutInstruction,
        domain::WatchScope,
        merchants::{Directory, EndpointChange, Endpoints, MerchantSpec, generate_key},
        source::Transport,
        upkeep::rescan::{Rescan, Start},
        watch::{Trouble, Watcher, planner},
    },
    sandbox::{Chain, Node, Op, Quirks, Tx},
    source::{Providers, SourceKind},
    store::{self, Sqlite, Store, Window},
};

use super::{
    chaos::{FaultyDatabase, Fuse, Internet, misbehaviour},
    script::{Action, Planned, Refund, Script, Step, account_of},
};
use crate::support::{
    SECRET,
    auditor::{Accepted, Facts, Stored, Truth},
    usdc,
};

const START: Time = Time::from_secs(1_800_000_000);
const LEDGER_TIME: Duration = Duration::from_secs(5);
const MARGIN: Duration = Duration::from_secs(10);

type Finding<T = ()> = Result<T, String>;

pub struct Stage {
    /// `None` for a calm run.
    chaos: Option<Rng>,
    bookkeeper: Bookkeeper,
    queue: Queue,
    chain: Chain,
    internet: Arc<Internet>,
    database: Fuse,
    providers: Providers,
    watchers: BTreeMap<WatchScope, Watcher>,
    /// Watchers of an earlier life, which wake up with an outdated cursor as a frozen replica would.
    zombies: Vec<Watcher>,
    accounts: Vec<Account>,
    /// Out of ten attempts, how many the endpoints refuse.
    refusals: u8,
    facts: Facts,
}

fn merchant_id(merchant: usize) -> MerchantId {
    MerchantId::unchecked(format!("m{merchant}"))
}

/// A refusal and a simulated failure are both in the game. A broken constraint is not.
fn tolerate<T>(outcome: store::Result<T>) -> Finding<Option<T>> {
    match outcome {
        Err(store::Error::Broken(why)) => Err(format!("constraint: {why}")),
        other => Ok(other.ok()),
    }
}

impl Stage {
    /// Gives the end state, once the auditor has passed it.
    pub async fn play(script: &Script, chaos: Option<u64>) -> Finding<BTreeSet<String>> {
        let mut stage = Self::new(chaos).await;
        for step in &script.steps {
            stage.take(step, script.actions_race).await?;
            match stage.chaos.take() {
                Some(mut rng) => stage.chaos = Some(stage.storm(&mut rng).await.map(|()| rng)?),
                None => stage.catch_up().await?,
            }
        }
        stage.finish().await
    }

    async fn new(chaos: Option<u64>) -> Self {
        let (clock, database, network) =
            (Clock::simulated(START, chaos.unwrap_or_default()), Fuse::default(), Network::testnet());
        let store = Store::inline(Box::new(FaultyDatabase(Sqlite::in_memory().unwrap(), database.clone())), &network)
            .await
            .unwrap();
        let chain = Chain::new(network.clone(), clock.clone());
        let rules = Arc::new(Rules {
            expiry_margin: MARGIN,
            ..Rules::new(network, Assets::new(vec![Asset::Native, usdc()]).unwrap())
        });
        let queue = Queue {
            store: store.clone(),
            clock: clock.clone(),
            retries: Arc::default(),
            timeout: MARGIN,
            metrics: Arc::default(),
        };
        Self {
            chaos: chaos.map(|seed| Rng::with_seed(!seed)),
            bookkeeper: Bookkeeper { store, clock, rules, metrics: queue.metrics.clone() },
            queue,
            internet: Arc::new(Internet { nodes: [Node::new(&chain), Node::new(&chain)], fuse: Fuse::default() }),
            chain,
            database,
            providers: Providers(Vec::new()),
            watchers: BTreeMap::new(),
            zombies: Vec::new(),
            accounts: Vec::new(),
            refusals: chaos.map_or(0, |seed| [0, 3, 6, 8, 9][seed as usize % 5]),
            facts: Facts::default(),
        }
    }

    async fn take(&mut self, step: &Step, actions_race: bool) -> Finding {
        let looks_at_the_books = matches!(step, Step::Act(..) | Step::Create(Planned { customer: Some(_), .. }));
        if looks_at_the_books && !actions_race {
            self.catch_up().await?;
        }
        let fails_at = self.chaos.as_mut().filter(|_| actions_race && looks_at_the_books).map(|rng| rng.i64(0..60));
        self.database.set(fails_at.unwrap_or(0));
        match step {
            Step::AddMerchant(merchant) => self.add_merchant(*merchant).await,
            Step::Create(planned) => {
                let (id, request) =
                    (IntentId::unchecked(&planned.id), serde_json::from_str(&planned.body.to_string()).unwrap());
                let job = move |tx: &mut MerchantTx| {
                    tx.create_intent(&request, IntentOverrides { id: Some(id), ..Default::default() })
                };
                tolerate(self.bookkeeper.transact(&merchant_id(planned.merchant), job).await)?;
            }
            Step::Ledger(transactions) => self.close(transactions),
            Step::EmptyLedgers(count) => (0..*count).for_each(|_| self.close(&[])),
            Step::Act(planned, action) => self.act(planned.clone(), action.clone()).await?,
        }
        Ok(())
    }

    async fn add_merchant(&mut self, merchant: usize) {
        let (id, account, url) =
            (merchant_id(merchant), account_of(merchant), Some("https://shop.example/".to_owned()));
        let (api_key, webhook_secret) = (generate_key(), Secret::new(SECRET));
        self.accounts.push(account.clone());
        let spec = MerchantSpec {
            id: id.clone(),
            account,
            api_key,
            webhook_secret,
            webhook_url: url.clone(),
            webhook_profile: "stellargate",
            bind_customers: merchant != 1,
        };
        Directory::edit(&self.bookkeeper.store, &self.bookkeeper.clock, move |directory| directory.create(&spec))
            .await
            .unwrap();
        if merchant == 0 {
            self.bookkeeper
                .transact(&id, |tx| {
                    Endpoints::of(tx.db, &tx.merchant, &mut tx.context)
                        .create(EndpointChange { url, ..Default::default() })
                })
                .await
                .unwrap();
        }
    }

    /// Closes a ledger, and notes what really moved.
    fn close(&mut self, transactions: &[(Tx, Option<String>)]) {
        self.bookkeeper.clock.advance(LEDGER_TIME);
        let hashes = self.chain.close(transactions.iter().map(|(tx, _)| tx.clone()).collect());
        for ((tx, intent), tx_hash) in transactions.iter().zip(hashes).filter(|((tx, _), _)| !tx.failed) {
            for (op, pay) in tx
                .ops
                .iter()
                .filter(|op| !matches!(op, Op::Trade(_)))
                .flat_map(|op| op.pays().iter().map(move |pay| (op, pay)))
            {
                let (from, to) = (pay.from.to_string(), pay.to.unmux().0.to_string());
                for account in self
                    .accounts
                    .iter()
                    .map(Account::to_string)
                    .filter(|account| (*account == from) != (*account == to))
                {
                    let (stroops, asset, was_garbled) =
                        (pay.amount.stroops(), pay.asset.to_string(), matches!(op, Op::Garbled(_)));
                    self.facts.chain.push(Truth {
                        is_incoming: account == to,
                        account,
                        tx_hash: tx_hash.clone(),
                        stroops,
                        asset,
                        intent: intent.clone(),
                        was_garbled,
                    });
                }
            }
        }
    }

    async fn act(&mut self, planned: Planned, action: Action) -> Finding {
        if matches!(action, Action::Assign(_) | Action::Accept) {
            self.facts.touched_by_hand.insert(planned.id.clone());
        }
        let (merchant, cancelled) = (merchant_id(planned.merchant), std::sync::mpsc::channel());
        let job = move |tx: &mut MerchantTx| {
            let (intent, customer) = (IntentId::unchecked(planned.id), planned.customer.unwrap_or("ada".into()));
            let mut loose = tx.db.transfers_between(&tx.merchant.id, Position(0), Position::MAX, 1000)?;
            loose.retain(Transfer::is_uncredited);
            let mut payouts = tx.db.list_payouts(&tx.merchant.id, &Default::default(), &Window::first(1000))?.items;
            payouts.sort_by_key(|payout| payout.memo.value());
            let transfer = |number: usize| {
                loose.get(number % loose.len().max(1)).map(|transfer| &transfer.id).ok_or(store::Error::Fenced)
            };
            let instruction = |refund: &Refund| PayoutInstruction {
                destination: refund.to.clone(),
                memo: Some(Memo::Id(refund.memo)),
                reference_id: None,
                request_id: None,
            };
            match action {
                Action::Assign(number) => tx.assign(transfer(number)?, &intent, false).map(drop),
                Action::Dismiss(number) => tx.dismiss(transfer(number)?).map(drop),
                Action::RefundTransfer(number, refund) => {
                    tx.refund_transfer(transfer(number)?, Some(refund.amount), instruction(&refund)).map(drop)
                }
                Action::RefundIntent(refund) => {
                    tx.refund_intent(&intent, Some(refund.amount), instruction(&refund)).map(drop)
                }
                Action::CancelPayout(number) => {
                    let payout =
                        tx.cancel_payout(&payouts.get(number % payouts.len().max(1)).ok_or(store::Error::Fenced)?.id)?;
                    cancelled
                        .0
                        .send(payout.intent.map(|id| id.to_string()).or(payout.transfer.map(|id| id.to_string())))
                        .unwrap();
                    Ok(())
                }
                Action::Accept => tx.accept(&intent, false).map(drop),
                Action::Cancel => tx.cancel(&intent).map(drop),
                Action::Approve => tx.approve(&customer).map(drop),
                Action::Revoke => tx.revoke(&customer).map(drop),
            }
        };
        tolerate(self.bookkeeper.transact(&merchant, job).await)?;
        self.facts.with_cancelled_refund.extend(cancelled.1.try_iter().flatten());
        Ok(())
    }

    /// A new process, which remembers nothing but the database, perhaps on the other source.
    fn restart(&mut self) {
        let kind = self.chaos.as_mut().map_or(SourceKind::Horizon, |rng| SourceKind::ALL[rng.usize(..2)]);
        self.restart_on(kind);
    }

    fn restart_on(&mut self, kind: SourceKind) {
        let places = ["http://first/", "http://second/"].map(|url| url::Url::parse(url).unwrap().into());
        let transport: Arc<dyn Transport> = self.internet.clone();
        self.providers = Providers::new(
            kind,
            &places,
            &transport,
            &self.bookkeeper.rules,
            &self.bookkeeper.clock,
            Duration::from_secs(10),
        );
        self.zombies.extend(std::mem::take(&mut self.watchers).into_values());
        self.zombies.drain(..self.zombies.len().saturating_sub(3));
    }

    /// One round of each watcher that `wanted` picks. Says whether they all got through.
    async fn watch(&mut self, mut wanted: impl FnMut() -> bool) -> Finding<bool> {
        tolerate(planner::replan(&self.bookkeeper.store, &self.bookkeeper.clock).await)?;
        let mut all_read = true;
        for scope in tolerate(self.bookkeeper.store.read(|db| db.checkpoints()).await)?
            .into_iter()
            .flatten()
            .map(|checkpoint| checkpoint.scope)
            .filter(|_| wanted())
        {
            let watcher = self
                .watchers
                .entry(scope.clone())
                .or_insert_with(|| Watcher::new(self.bookkeeper.clone(), self.providers.clone(), scope.clone()));
            all_read &= judge(watcher.round().await)?;
            while tolerate(self.bookkeeper.expire_overdue(&scope).await)? == Some(true) {}
        }
        Ok(all_read)
    }

    fn heal(&mut self, quirks: &Quirks) {
        self.database.set(0);
        self.internet.fuse.set(0);
        self.internet.nodes.iter().for_each(|node| node.change(|old| *old = quirks.clone()));
        self.restart();
    }

    async fn catch_up(&mut self) -> Finding {
        self.heal(&Quirks::default());
        self.watch(|| true).await?.then_some(()).ok_or("liveness: a round failed with nothing wrong".into())
    }

    async fn storm(&mut self, rng: &mut Rng) -> Finding {
        for _ in 0..rng.u8(0..5) {
            self.database.set(if rng.u8(0..3) == 0 { rng.i64(1..50) } else { 0 });
            self.internet.fuse.set(if rng.u8(0..4) == 0 { rng.i64(1..10) } else { 0 });
            match rng.u8(0..20) {
                0..3 => self.restart_on(SourceKind::ALL[rng.usize(..2)]),
                3..6 => self.internet.nodes[rng.usize(..2)]
                    .change(|quirks| *quirks = misbehaviour(rng, self.chain.latest())),
                6 if !self.zombies.is_empty() => {
                    let which = rng.usize(..self.zombies.len());
                    judge(self.zombies[which].round().await)?;
                }
                7 if rng.u8(0..3) == 0 => self.rescan(&Quirks::default(), START + LEDGER_TIME * rng.u32(0..30)).await?,
                8 => tolerate(self.queue.redeliver(&merchant_id(0), None, Window::default()).await).map(drop)?,
                9..15 => drop(self.watch(|| rng.u8(0..4) > 0).await?),
                _ => drop(self.deliver(rng, self.refusals).await?),
            }
        }
        Ok(())
    }

    async fn rescan(&mut self, quirks: &Quirks, from: Time) -> Finding {
        self.heal(quirks);
        let rescan =
            Rescan { bookkeeper: &self.bookkeeper, from: Some(Start::Time(from)), only: None, accept_gap: false };
        for checkpoint in self.bookkeeper.store.read(|db| db.checkpoints()).await.unwrap() {
            rescan
                .run(checkpoint, &self.providers, &|_| Ok(()), &|_, _| {})
                .await
                .map_err(|error| format!("liveness: rescan: {error:#}"))?;
        }
        Ok(())
    }

    /// Attempts what is due, and gives the time when more is.
    async fn deliver(&mut self, rng: &mut Rng, refusals: u8) -> Finding<Option<Time>> {
        let (now, destinations) =
            (self.bookkeeper.clock.now(), tolerate(self.queue.destinations(None, 100).await)?.unwrap_or_default());
        for (destination, _) in destinations.iter().filter(|(_, due)| *due <= now) {
            let Some(mut claim) = tolerate(self.queue.claim(destination, 64, false, Arc::default()).await)? else {
                continue;
            };
            // Requests that are in flight together arrive in any order.
            rng.shuffle(&mut claim.deliveries);
            let (mut outcomes, mut accepted) = (Vec::new(), Vec::new());
            for delivery in claim.deliveries {
                let is_refused = rng.u8(0..10) < refusals;
                accepted.extend(
                    (!is_refused)
                        .then(|| (delivery.endpoint.to_string(), serde_json::from_str(&delivery.body).unwrap())),
                );
                let reply = Reply {
                    status: Some(if is_refused { 500 } else { 200 }),
                    retry_after: None,
                    error: is_refused.then(|| "HTTP 500".into()),
                };
                outcomes.push(Outcome {
                    delivery: delivery.id,
                    lease: Some(delivery.leased_until),
                    url: delivery.url,
                    started: now,
                    took: Duration::ZERO,
                    reply,
                });
            }
            let was_recorded = tolerate(self.queue.record(&destination.merchant, outcomes.into()).await)?.is_some();
            self.facts.accepted.extend(accepted.into_iter().map(|(endpoint, body)| Accepted {
                endpoint,
                body,
                was_recorded,
            }));
        }
        Ok(destinations.iter().map(|(_, due)| *due).min())
    }

    async fn finish(mut self) -> Finding<BTreeSet<String>> {
        (0..20).for_each(|_| self.close(&[]));
        self.catch_up().await?;
        self.facts.all_expired_before = (self.bookkeeper.clock.now() - MARGIN).millis();
        // Only now, so that a rescan cannot cover for what the watchers missed.
        let stored = Stored::load(&self.bookkeeper.store).await.transfers.len();
        if stored != self.facts.chain.len() {
            return Err(format!("stored once: the watchers stored {stored} of {} transfers", self.facts.chain.len()));
        }
        self.rescan(&Quirks { reads_everything: true, ..Quirks::default() }, START).await?;

        let (mut rng, mut rounds) = (self.chaos.take().unwrap_or_else(|| Rng::with_seed(0)), 0..5000);
        while let Some(due) = self.deliver(&mut rng, self.refusals).await? {
            rounds.next().ok_or("liveness: the queue never drains")?;
            self.bookkeeper.clock.advance(due.since(self.bookkeeper.clock.now()) * 2);
        }
        let stored = Stored::load(&self.bookkeeper.store).await;
        stored.audit(&self.facts).map(|()| stored.end_state())
    }
}

/// Whether a round got through. No provider here has a gap or another chain, so none may stop it.
fn judge(round: Result<(), Trouble>) -> Finding<bool> {
    match round {
        Err(Trouble::Stopped(fault)) => Err(format!("liveness: a watcher stopped for a {fault}")),
        Err(Trouble::Store(error)) => tolerate::<()>(Err(error)).map(|_| false),
        other => Ok(other.is_ok()),
    }
}
