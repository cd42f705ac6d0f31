//! Plays a script against the real components, and has the auditor judge the end.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Write},
    sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use lumenhook::{
    books::Bookkeeper,
    clock::Clock,
    delivery::Queue,
    domain::WatchScope,
    domain::{Account, Asset, Assets, Confirm, Intent, Network, Rules, Time},
    sandbox::{Chain, Node, Quirks},
    source::{Providers, SourceKind},
    store::{self, Store},
    watch::Watcher,
};

use super::{
    balances::Gains,
    chaos::{Fuse, Internet},
    databases::FaultyDatabase,
    dice::Dice,
    forger::Forger,
    lies::Liar,
    script::{Planned, Script, Step},
};
use crate::support::{
    auditor::{Facts, Stored},
    usdc,
};

/// Shortly before midnight, so that a script's volumes fall on two days.
pub const START: Time = Time::from_secs(1_800_057_500);
/// Low, since RPC finds no time on a chain without events, and then searches all of it.
pub const FIRST_LEDGER: u32 = 2000;
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

/// Out of ten attempts, how many the endpoints refuse. Stormy runs take these in turn.
const REFUSALS: [u8; 5] = [0, 3, 6, 8, 9];

/// The error says what went wrong, starting with the name of the check that found it.
pub type Finding<T = ()> = Result<T, String>;

/// What goes wrong, and by which seed.
#[derive(Clone, Copy)]
pub enum Weather {
    Calm,
    Stormy(u64),
    /// A storm in which one provider also forges payments.
    Forged(u64),
}

pub struct Stage {
    /// `None` for a calm run.
    pub chaos: Option<Rng>,
    pub bookkeeper: Bookkeeper,
    pub queue: Queue,
    /// The chain's. The service has its own, which may be wrong.
    pub true_clock: Clock,
    pub chain: Chain,
    pub internet: Arc<Internet>,
    pub database_fuse: Fuse,
    pub source: SourceKind,
    /// The kind of each provider after the first.
    pub other_kinds: [SourceKind; 2],
    pub providers: Providers,
    pub watchers: BTreeMap<WatchScope, Watcher>,
    /// Watchers of an earlier life, which wake up with an outdated cursor as a frozen replica would.
    pub zombies: Vec<Watcher>,
    pub accounts: Vec<Account>,
    /// The intents and addresses so far.
    pub planned: Vec<Planned>,
    /// Out of ten attempts, how many the endpoints refuse.
    pub refusals: u8,
    /// Intents whose deadline the true clock has yet to pass.
    pub not_yet_due: Vec<Intent>,
    /// A watcher has stopped, and says to run `rescan --accept-gap`.
    pub advice_is_shown: bool,
    pub was_reset: bool,
    /// The old chain's last ledger, after a reset that uses its ids again.
    pub ledger_to_outgrow: u32,
    /// The network was reset, and the watchers have not caught up since.
    pub awaits_operator: bool,
    pub facts: Facts,
    pub gains: Gains,
    /// As they stood after each ledger with transactions.
    pub past_gains: BTreeMap<u32, Gains>,
    diary: String,
}

/// The end of a run that the auditor has passed.
pub struct End {
    pub state: BTreeSet<String>,
    /// What happened, a line for each thing.
    pub diary: String,
}

/// A refusal and a simulated failure are both in the game, and give `None`. A broken constraint is not.
pub fn tolerate<T>(outcome: Result<T, impl Into<lumenhook::Error>>) -> Finding<Option<T>> {
    match outcome.map_err(Into::into) {
        Ok(value) => Ok(Some(value)),
        Err(lumenhook::Error::Store(store::Error::Broken(why))) => Err(format!("constraint: {why}")),
        Err(_) => Ok(None),
    }
}

/// The providers in the settings.
struct Listing {
    providers: usize,
    confirm: Confirm,
    forger: Option<Forger>,
}

impl Listing {
    fn new(weather: Weather, chaos: Option<&mut Rng>, true_clock: &Clock) -> Self {
        let Some(rng) = chaos else { return Self { providers: 1, confirm: Confirm::Auto, forger: None } };
        if !matches!(weather, Weather::Forged(_)) {
            let confirm = rng.pick(&[Confirm::Auto, Confirm::Auto, Confirm::Never]);
            return Self { providers: rng.pick(&[1, 1, 2, 2, 3]), confirm, forger: None };
        }
        let providers = rng.usize(2..=3);
        let confirm = rng.pick(&[Confirm::Auto, Confirm::Auto, Confirm::Always]);
        let liar = rng.pick(&[0, 0, 1, providers - 1]);
        let steady = (confirm == Confirm::Auto).then(|| (liar + rng.usize(1..providers)) % providers);
        Self { providers, confirm, forger: Some(Forger::new(liar, steady, true_clock)) }
    }
}

impl Stage {
    pub async fn new(script: &Script, weather: Weather, database: FaultyDatabase) -> Self {
        let chaos_seed = match weather {
            Weather::Calm => None,
            Weather::Stormy(seed) | Weather::Forged(seed) => Some(seed),
        };
        let seed = chaos_seed.unwrap_or_default();
        let mut chaos = chaos_seed.map(|seed| Rng::with_seed(!seed));
        let clock = Clock::simulated(START, seed);
        let true_clock = Clock::simulated(START, seed);
        let network = Network::testnet();

        let database_fuse = database.fuse.clone();
        let store = Store::inline(Box::new(database), &network).await.unwrap();

        let chain = Chain::new(network.clone(), true_clock.clone());
        chain.reset(FIRST_LEDGER);
        let listing = Listing::new(weather, chaos.as_mut(), &true_clock);
        let nodes = (0..listing.providers).map(|_| Node::new(&chain)).collect();
        let liar = Liar::new(seed);
        let internet =
            Internet { nodes, fuse: Fuse::default(), omission: Fuse::default(), liar, forger: listing.forger };

        let assets = Assets::new(vec![Asset::Native, usdc()]).unwrap();
        let rules = Arc::new(Rules {
            expiry_margin: script.expiry_margin,
            confirm: listing.confirm,
            ..Rules::new(network, assets)
        });
        let queue = Queue {
            store: store.clone(),
            clock: clock.clone(),
            rules: rules.clone(),
            retries: Arc::default(),
            timeout: DELIVERY_TIMEOUT,
            metrics: Arc::default(),
        };
        let mut stage = Self {
            chaos,
            bookkeeper: Bookkeeper { store, clock, rules, metrics: queue.metrics.clone() },
            queue,
            true_clock,
            chain,
            internet: Arc::new(internet),
            database_fuse,
            source: SourceKind::Horizon,
            other_kinds: [SourceKind::Horizon; 2],
            providers: Providers(Vec::new()),
            watchers: BTreeMap::new(),
            zombies: Vec::new(),
            accounts: Vec::new(),
            planned: Vec::new(),
            refusals: chaos_seed.map_or(0, |seed| REFUSALS[seed as usize % REFUSALS.len()]),
            not_yet_due: Vec::new(),
            advice_is_shown: false,
            was_reset: false,
            ledger_to_outgrow: 0,
            awaits_operator: false,
            facts: Facts::default(),
            gains: Gains::default(),
            past_gains: BTreeMap::new(),
            diary: String::new(),
        };
        stage.providers = stage.new_providers();
        stage
    }

    pub async fn play(mut self, script: &Script) -> Finding<End> {
        match self.play_to_the_end(script).await {
            Ok(state) => Ok(End { state, diary: self.diary }),
            Err(finding) => Err(finding + &self.diary),
        }
    }

    /// Adds a line to the diary, which follows a finding.
    pub fn note(&mut self, what: fmt::Arguments) {
        let secs = self.true_clock.now().since(START).as_secs();
        write!(self.diary, "\n{secs:>5} s, ledger {}: {what}", self.chain.latest()).unwrap();
    }

    async fn play_to_the_end(&mut self, script: &Script) -> Finding<BTreeSet<String>> {
        let (providers, confirm) = (self.internet.nodes.len(), self.bookkeeper.rules.confirm);
        let forger = self.internet.forger.as_ref().map(|forger| forger.provider);
        self.note(format_args!(
            "{providers} providers, {confirm}, forger {forger:?}, margin {:?}",
            script.expiry_margin
        ));
        let mut weather = self.chaos.as_mut().map(Rng::fork);
        for step in &script.steps {
            self.prepare_for(step, script.actions_race).await?;
            self.take(step).await?;
            match &mut weather {
                Some(rng) => self.storm(rng, script).await?,
                // An action can end a hold, after which the intent expires.
                None if matches!(step, Step::Ledger(_) | Step::EmptyLedgers(_) | Step::Act(..)) => {
                    self.catch_up().await?
                }
                None => {}
            }
        }
        self.finish().await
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

        // A calm run catches up after every ledger and action.
        let Some(rng) = &mut self.chaos else { return Ok(()) };
        if actions_race {
            self.database_fuse.trip_after(rng.i64(0..60));
        } else {
            self.catch_up().await?;
        }
        Ok(())
    }

    async fn take(&mut self, step: &Step) -> Finding {
        match step {
            Step::AddMerchant(merchant) => self.add_merchant(*merchant).await,
            Step::Create(planned) => {
                self.planned.push(planned.clone());
                self.create_intent(planned).await?;
            }
            Step::Ledger(transactions) => drop(self.close_ledger(transactions).await?),
            Step::EmptyLedgers(count) => self.close_empty_ledgers(*count).await?,
            Step::Act(planned, action) => self.act(planned.clone(), action.clone()).await?,
        }
        Ok(())
    }

    async fn finish(&mut self) -> Finding<BTreeSet<String>> {
        self.close_empty_ledgers(20).await?;
        self.outlast_the_forger().await?;
        self.catch_up().await?;

        // Before the rescan, so that it cannot cover for what the watchers missed.
        self.review_until_all_is_stored().await?;
        let reads_everything = Quirks { reads_everything: true, ..Quirks::default() };
        self.rescan_calmly(&reads_everything, START).await?;
        // What was unreadable may have held an expiry back.
        self.catch_up_with(&[reads_everything]).await?;
        self.facts.all_expired_before = (self.true_clock.now() - self.bookkeeper.rules.expiry_margin).millis();
        self.check_none_expired_early(Time::NEVER).await?;
        self.drain_queue().await?;

        let stored = Stored::load(&self.bookkeeper.store).await;
        stored.audit(&self.facts)?;
        self.check_balances().await?;
        Ok(stored.end_state())
    }
}
