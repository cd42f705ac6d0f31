//! The service's parts on a virtual clock, for tests of what takes minutes or months.

use std::{sync::Arc, time::Duration};

use lumenhook::{
    books::{Bookkeeper, MerchantTx},
    clock::Clock,
    delivery::{Outcome, Queue, Reply},
    domain::WatchScope,
    domain::{Asset, Assets, Delivery, Intent, IntentRequest, MerchantId, Network, ProfileName, Rules, Secret, Time},
    merchants::{Directory, MerchantSpec},
    sandbox::{Chain, Node, Op, Tx},
    source::Transport,
    source::{Providers, SourceKind},
    store::{Connection, Sqlite, Store},
    watch::Watcher,
};
use tokio::sync::Mutex;
use url::Url;

use super::{KEY, SECRET, lumens, postgres::InlinePostgres, postgres_if_asked, shop};

/// The real parts, with no timers and no sockets.
pub struct Clockwork {
    pub bookkeeper: Bookkeeper,
    pub queue: Queue,
    pub merchant: MerchantId,
    node: Arc<Node>,
    /// Another provider, from the next reading on.
    pub second: Option<Arc<Node>>,
    /// Those of the last reading.
    pub watchers: Mutex<Vec<Watcher>>,
}

impl Clockwork {
    /// On PostgreSQL if the tests were given a server.
    pub async fn new() -> Self {
        match postgres_if_asked().await {
            Some(url) => Self::on(Box::new(InlinePostgres::connect(&url))).await,
            None => Self::on(Box::new(Sqlite::in_memory().unwrap())).await,
        }
    }

    pub async fn on(connection: Box<dyn Connection>) -> Self {
        let clock = Clock::simulated(Time::from_secs(1_800_000_000), 1);
        let network = Network::testnet();
        let node = Node::new(&Chain::new(network.clone(), clock.clone()));
        let store = Store::inline(connection, &network).await.unwrap();
        let bookkeeper = Bookkeeper {
            store,
            clock,
            rules: Arc::new(Rules::new(network, Assets::new(vec![Asset::Native]).unwrap())),
            metrics: Arc::default(),
        };
        let queue = Queue {
            store: bookkeeper.store.clone(),
            clock: bookkeeper.clock.clone(),
            rules: bookkeeper.rules.clone(),
            retries: Arc::default(),
            timeout: Duration::ZERO,
            metrics: Arc::default(),
        };

        let merchant = MerchantId::unchecked("shop");
        let spec = MerchantSpec {
            id: merchant.clone(),
            account: shop(),
            api_key: Secret::new(KEY),
            webhook_secret: Secret::new(SECRET),
            webhook_url: Some("https://shop.example/".into()),
            webhook_profile: ProfileName::Standard,
            bind_customers: true,
            storefront: Default::default(),
        };
        Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| directory.create(&spec)).await.unwrap();
        Self { bookkeeper, queue, merchant, node, second: None, watchers: Mutex::default() }
    }

    pub async fn intent(&self, body: &str) -> Intent {
        let request: IntentRequest = serde_json::from_str(body).unwrap();
        let job = move |tx: &mut MerchantTx| tx.create_intent(&request, Default::default());
        self.bookkeeper.transact(&self.merchant, job).await.unwrap()
    }

    pub fn chain(&self) -> &Chain {
        &self.node.chain
    }

    /// Lets time pass, closes a ledger with these payments, and reads it.
    pub async fn after(&self, time: Duration, payments: &[(&Intent, &str)]) {
        self.close(time, payments);
        self.read().await;
        self.expire().await;
    }

    pub fn close(&self, time: Duration, payments: &[(&Intent, &str)]) {
        self.bookkeeper.clock.advance(time);
        let mut transactions = Vec::new();
        for (intent, amount) in payments {
            transactions.push(Tx::new(Op::Payment(lumens(amount)), Some(intent.memo.clone())));
        }
        self.node.chain.close(transactions);
    }

    fn providers(&self) -> Providers {
        let Bookkeeper { rules, clock, .. } = &self.bookkeeper;
        let mut providers = Vec::new();
        for (node, name) in [&self.node].into_iter().chain(&self.second).zip(["first", "second"]) {
            let listed = (SourceKind::Horizon, Url::parse(&format!("http://{name}/")).unwrap().into());
            let transport: Arc<dyn Transport> = node.clone();
            providers.extend(Providers::new(&[listed], &transport, rules, clock, Duration::ZERO).0);
        }
        Providers(providers)
    }

    pub async fn read(&self) {
        let providers = self.providers();
        let mut watchers = self.watchers.lock().await;
        watchers.clear();
        for scope in self.scopes().await {
            let mut watcher = Watcher::new(self.bookkeeper.clone(), providers.clone(), scope, Duration::ZERO);
            watcher.round().await.unwrap();
            watchers.push(watcher);
        }
    }

    pub async fn expire(&self) {
        for watcher in self.watchers.lock().await.iter_mut() {
            while watcher.expire_overdue().await.unwrap() {}
        }
    }

    pub async fn scopes(&self) -> Vec<WatchScope> {
        let checkpoints = self.bookkeeper.store.read(|db| db.checkpoints()).await.unwrap();
        checkpoints.into_iter().map(|checkpoint| checkpoint.scope).collect()
    }

    /// Attempts all that is due, refusing events of one name, and gives the names in order.
    pub async fn deliver(&self, refused: &str) -> Vec<String> {
        let attempted = self.attempt_all(|delivery| delivery.event == refused).await;
        attempted.into_iter().map(|delivery| delivery.event).collect()
    }

    pub async fn attempt_all(&self, is_refused: impl Fn(&Delivery) -> bool) -> Vec<Delivery> {
        let mut attempted = Vec::new();
        while let Some((delivery, mut outcome)) = self.begin_attempt().await {
            outcome.reply.error = is_refused(&delivery).then(|| "refused".into());
            self.queue.record(&self.merchant, Arc::new([outcome])).await.unwrap();
            attempted.push(delivery);
        }
        attempted
    }

    /// Claims a delivery that is due, and gives it with a success that is yet to be recorded.
    pub async fn begin_attempt(&self) -> Option<(Delivery, Outcome)> {
        let now = self.bookkeeper.clock.now();
        let (delivery, endpoint) = loop {
            let destinations = self.queue.destinations(None, 9).await.unwrap();
            let (destination, _) = destinations.into_iter().find(|(_, due)| *due <= now)?;
            let mut claim = self.queue.claim(&destination, 1, false, Arc::default()).await.unwrap();
            match claim.deliveries.pop() {
                Some(delivery) => break (delivery, claim.endpoint),
                None => assert!(claim.next_due.is_some(), "a due delivery was neither claimed nor held back"),
            }
        };
        let outcome = Outcome {
            delivery: delivery.id.clone(),
            lease: Some(delivery.leased_until),
            url: delivery.url.clone(),
            revision: endpoint.map_or(0, |endpoint| endpoint.revision),
            started: now,
            took: Duration::ZERO,
            reply: Reply::default(),
        };
        Some((delivery, outcome))
    }
}
