//! Plays a script against the real components, and has the auditor judge the end.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use lumenhook::{
    clock::Clock,
    delivery::Queue,
    domain::{Account, Asset, Assets, Network, Rules, Time},
    internals::{books::Bookkeeper, domain::WatchScope, watch::Watcher},
    sandbox::{Chain, Node, Quirks},
    source::Providers,
    store::{self, Sqlite, Store},
};

use super::{
    chaos::{FaultyDatabase, Fuse, Internet},
    script::{Script, Step},
};
use crate::support::{
    auditor::{Facts, Stored},
    usdc,
};

pub const START: Time = Time::from_secs(1_800_000_000);
const EXPIRY_MARGIN: Duration = Duration::from_secs(10);
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

/// Out of ten attempts, how many the endpoints refuse. Stormy runs take these in turn.
const REFUSALS: [u8; 5] = [0, 3, 6, 8, 9];

/// The error says what went wrong, starting with the name of the check that found it.
pub type Finding<T = ()> = Result<T, String>;

pub struct Stage {
    /// `None` for a calm run.
    pub chaos: Option<Rng>,
    pub bookkeeper: Bookkeeper,
    pub queue: Queue,
    pub chain: Chain,
    pub internet: Arc<Internet>,
    pub database_fuse: Fuse,
    pub providers: Providers,
    pub watchers: BTreeMap<WatchScope, Watcher>,
    /// Watchers of an earlier life, which wake up with an outdated cursor as a frozen replica would.
    pub zombies: Vec<Watcher>,
    pub accounts: Vec<Account>,
    /// Out of ten attempts, how many the endpoints refuse.
    pub refusals: u8,
    pub facts: Facts,
}

/// A refusal and a simulated failure are both in the game, and give `None`. A broken constraint is not.
pub fn tolerate<T>(outcome: store::Result<T>) -> Finding<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(store::Error::Broken(why)) => Err(format!("constraint: {why}")),
        Err(_) => Ok(None),
    }
}

impl Stage {
    /// Gives the end state, once the auditor has passed it. Without a `chaos_seed`, the run is calm.
    pub async fn play(script: &Script, chaos_seed: Option<u64>) -> Finding<BTreeSet<String>> {
        let mut stage = Self::new(chaos_seed).await;
        for step in &script.steps {
            stage.prepare_for(step, script.actions_race).await?;
            stage.take(step).await?;
            if let Some(mut rng) = stage.chaos.take() {
                stage.storm(&mut rng).await?;
                stage.chaos = Some(rng);
            } else {
                stage.catch_up().await?;
            }
        }
        stage.finish().await
    }

    async fn new(chaos_seed: Option<u64>) -> Self {
        let clock = Clock::simulated(START, chaos_seed.unwrap_or_default());
        let network = Network::testnet();

        let database_fuse = Fuse::default();
        let database = FaultyDatabase { sqlite: Sqlite::in_memory().unwrap(), fuse: database_fuse.clone() };
        let store = Store::inline(Box::new(database), &network).await.unwrap();

        let chain = Chain::new(network.clone(), clock.clone());
        let internet = Internet { nodes: [Node::new(&chain), Node::new(&chain)], fuse: Fuse::default() };

        let assets = Assets::new(vec![Asset::Native, usdc()]).unwrap();
        let rules = Arc::new(Rules { expiry_margin: EXPIRY_MARGIN, ..Rules::new(network, assets) });
        let queue = Queue {
            store: store.clone(),
            clock: clock.clone(),
            retries: Arc::default(),
            timeout: DELIVERY_TIMEOUT,
            metrics: Arc::default(),
        };
        Self {
            chaos: chaos_seed.map(|seed| Rng::with_seed(!seed)),
            bookkeeper: Bookkeeper { store, clock, rules, metrics: queue.metrics.clone() },
            queue,
            chain,
            internet: Arc::new(internet),
            database_fuse,
            providers: Providers(Vec::new()),
            watchers: BTreeMap::new(),
            zombies: Vec::new(),
            accounts: Vec::new(),
            refusals: chaos_seed.map_or(0, |seed| REFUSALS[seed as usize % REFUSALS.len()]),
            facts: Facts::default(),
        }
    }

    /// A step that depends on the books either waits for the watchers, or races them amid faults.
    async fn prepare_for(&mut self, step: &Step, actions_race: bool) -> Finding {
        self.database_fuse.disarm();
        let depends_on_the_books = match step {
            Step::Act(..) => true,
            Step::Create(planned) => planned.customer.is_some(),
            Step::AddMerchant(_) | Step::Ledger(_) | Step::EmptyLedgers(_) => false,
        };
        if !depends_on_the_books {
            return Ok(());
        }

        if !actions_race {
            self.catch_up().await?;
        } else if let Some(rng) = &mut self.chaos {
            self.database_fuse.trip_after(rng.i64(0..60));
        }
        Ok(())
    }

    async fn take(&mut self, step: &Step) -> Finding {
        match step {
            Step::AddMerchant(merchant) => self.add_merchant(*merchant).await,
            Step::Create(planned) => self.create_intent(planned).await?,
            Step::Ledger(transactions) => self.close_ledger(transactions),
            Step::EmptyLedgers(count) => self.close_empty_ledgers(*count),
            Step::Act(planned, action) => self.act(planned.clone(), action.clone()).await?,
        }
        Ok(())
    }

    async fn finish(mut self) -> Finding<BTreeSet<String>> {
        self.close_empty_ledgers(20);
        self.catch_up().await?;
        self.facts.all_expired_before = (self.bookkeeper.clock.now() - EXPIRY_MARGIN).millis();

        // Counted before the rescan, so that it cannot cover for what the watchers missed.
        let stored = Stored::load(&self.bookkeeper.store).await.transfers.len();
        let moved = self.facts.chain.len();
        if stored != moved {
            return Err(format!("stored once: the watchers stored {stored} of {moved} transfers"));
        }
        self.rescan(&Quirks { reads_everything: true, ..Quirks::default() }, START).await?;
        self.drain_queue().await?;

        let stored = Stored::load(&self.bookkeeper.store).await;
        stored.audit(&self.facts)?;
        Ok(stored.end_state())
    }
}
