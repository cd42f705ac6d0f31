//! What takes minutes or months, on a virtual clock: superseding, pruning and letting go of an account.

use std::{sync::Arc, time::Duration};

use lumenhook::{
    clock::Clock,
    delivery::{Outcome, Queue, Reply},
    domain::{Asset, Assets, Intent, IntentRequest, MerchantId, Network, Rules, Secret, Time},
    internals::{
        books::{Bookkeeper, MerchantTx},
        domain::WatchScope,
        merchants::{Directory, MerchantChange, MerchantSpec},
        upkeep::housekeeping,
        watch::Watcher,
    },
    sandbox::{Chain, Node, Op, Tx, account},
    source::{Providers, SourceKind},
    store::{Connection, Sqlite, Store},
};

use crate::support::{auditor::Stored, *};

/// The real parts, with no timers and no sockets.
pub struct Clockwork {
    pub bookkeeper: Bookkeeper,
    pub queue: Queue,
    pub merchant: MerchantId,
    node: Arc<Node>,
}

impl Clockwork {
    pub async fn on(connection: Box<dyn Connection>) -> Self {
        let (clock, network, merchant) =
            (Clock::simulated(Time::from_secs(1_800_000_000), 1), Network::testnet(), MerchantId::unchecked("shop"));
        let (store, node) = (
            Store::inline(connection, &network).await.unwrap(),
            Node::new(&Chain::new(network.clone(), clock.clone())),
        );
        let queue = Queue {
            store: store.clone(),
            clock: clock.clone(),
            retries: Arc::default(),
            timeout: Duration::ZERO,
            metrics: Arc::default(),
        };
        let bookkeeper = Bookkeeper {
            store,
            clock,
            rules: Arc::new(Rules::new(network, Assets::new(vec![Asset::Native]).unwrap())),
            metrics: Arc::default(),
        };
        let (api_key, webhook_secret, webhook_url) =
            (Secret::new(KEY), Secret::new(SECRET), Some("https://shop.example/".into()));
        let spec = MerchantSpec {
            id: merchant.clone(),
            account: shop(),
            api_key,
            webhook_secret,
            webhook_url,
            webhook_profile: "standard",
            bind_customers: true,
        };
        Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| directory.create(&spec)).await.unwrap();
        Self { bookkeeper, queue, merchant, node }
    }

    pub async fn intent(&self, body: &str) -> Intent {
        let request: IntentRequest = serde_json::from_str(body).unwrap();
        let job = move |tx: &mut MerchantTx| tx.create_intent(&request, Default::default());
        self.bookkeeper.transact(&self.merchant, job).await.unwrap()
    }

    /// Lets time pass, closes a ledger with these payments, and reads it.
    pub async fn after(&self, time: Duration, payments: &[(&Intent, &str)]) {
        self.close(time, payments);
        self.read().await;
        self.expire().await;
    }

    fn close(&self, time: Duration, payments: &[(&Intent, &str)]) {
        self.bookkeeper.clock.advance(time);
        self.node.chain.close(
            payments
                .iter()
                .map(|(intent, amount)| Tx::new(Op::Payment(lumens(amount)), Some(intent.memo.clone())))
                .collect(),
        );
    }

    async fn read(&self) {
        let (place, transport) = (url::Url::parse("http://node/").unwrap().into(), self.node.clone() as _);
        let providers = Providers::new(
            SourceKind::Horizon,
            &[place],
            &transport,
            &self.bookkeeper.rules,
            &self.bookkeeper.clock,
            Duration::ZERO,
        );
        for scope in self.scopes().await {
            Watcher::new(self.bookkeeper.clone(), providers.clone(), scope).round().await.unwrap();
        }
    }

    async fn expire(&self) {
        for scope in self.scopes().await {
            while self.bookkeeper.expire_overdue(&scope).await.unwrap() {}
        }
    }

    async fn scopes(&self) -> Vec<WatchScope> {
        self.bookkeeper
            .store
            .read(|db| db.checkpoints())
            .await
            .unwrap()
            .into_iter()
            .map(|checkpoint| checkpoint.scope)
            .collect()
    }

    /// Attempts all that is due, refusing events of one name, and gives the names in order.
    pub async fn deliver(&self, refused: &str) -> Vec<String> {
        let (now, mut attempted) = (self.bookkeeper.clock.now(), Vec::new());
        while let Some((destination, _)) =
            self.queue.destinations(None, 9).await.unwrap().into_iter().find(|(_, due)| *due <= now)
        {
            let delivery = self.queue.claim(&destination, 1, false, Arc::default()).await.unwrap().deliveries.remove(0);
            let reply = Reply { error: (delivery.event == refused).then(|| "refused".into()), ..Reply::default() };
            let outcome = Outcome {
                delivery: delivery.id,
                lease: Some(delivery.leased_until),
                url: delivery.url,
                started: now,
                took: Duration::ZERO,
                reply,
            };
            self.queue.record(&self.merchant, Arc::new([outcome])).await.unwrap();
            attempted.push(delivery.event);
        }
        attempted
    }
}

async fn clockwork() -> Clockwork {
    Clockwork::on(Box::new(Sqlite::in_memory().unwrap())).await
}

#[tokio::test]
async fn after_ten_minutes_a_later_state_goes_right_behind_a_stuck_one_and_supersedes_it() {
    let c = clockwork().await;
    let intent = c.intent(r#"{"amount": 10}"#).await;
    c.after(Duration::ZERO, &[(&intent, "4"), (&intent, "6")]).await;
    for minutes in [0, 1, 8] {
        c.after(Duration::from_mins(minutes), &[]).await;
        assert_eq!(c.deliver("payment.underpaid").await, ["payment.underpaid"]);
    }
    c.after(Duration::from_mins(1), &[]).await;
    assert_eq!(c.deliver("payment.underpaid").await, ["payment.underpaid", "payment.completed"]);
    let stuck = Stored::load(&c.bookkeeper.store).await.deliveries.pop().unwrap();
    assert_eq!(
        (stuck.status.as_str(), stuck.last_error(), stuck.tries, stuck.attempts),
        ("failed", Some("superseded by payment.completed"), 3, 4)
    );
}

#[tokio::test]
async fn news_of_unmatched_money_never_supersedes_a_completion() {
    let c = clockwork().await;
    let intent = c.intent(r#"{"amount": 10}"#).await;
    c.after(Duration::ZERO, &[(&intent, "10"), (&intent, "1")]).await;
    c.after(Duration::from_mins(10), &[]).await;
    assert_eq!(c.deliver("payment.completed").await, ["payment.completed", "transfer.unmatched"]);
    c.after(Duration::from_mins(1), &[]).await;
    assert_eq!(c.deliver("").await, ["payment.completed"]);
}

#[tokio::test]
async fn only_delivered_events_are_pruned_and_only_after_ninety_days() {
    let c = clockwork().await;
    let mut intents = Vec::new();
    for _ in 0..450 {
        intents.push(c.intent(r#"{"amount": 10, "ttl_secs": 5}"#).await);
    }
    c.after(Duration::ZERO, &[(&intents[0], "10")]).await;
    c.after(Duration::from_mins(1), &[]).await;
    assert_eq!(c.deliver("payment.completed").await.len(), 450);
    for (days, events) in [(89, 450), (2, 1)] {
        c.after(Time::DAY * days, &[]).await;
        housekeeping::tidy(&c.bookkeeper).await.unwrap();
        let stored = Stored::load(&c.bookkeeper.store).await;
        assert_eq!(
            (stored.events.len(), stored.deliveries.len(), stored.intents.len(), stored.transfers.len()),
            (events, events, 450, 1)
        );
    }
}

#[tokio::test]
async fn a_replaced_account_is_watched_until_thirty_days_after_its_last_open_intent() {
    let c = clockwork().await;
    c.intent(r#"{"amount": 10, "ttl_secs": 1728000}"#).await;
    let (merchant, change) =
        (c.merchant.clone(), MerchantChange { account: Some(account("newer")), ..Default::default() });
    Directory::edit(&c.bookkeeper.store, &c.bookkeeper.clock, move |directory| directory.change(&merchant, change))
        .await
        .unwrap();
    for day in 1..=52 {
        c.after(Time::DAY, &[]).await;
        housekeeping::tidy(&c.bookkeeper).await.unwrap();
        assert_eq!(c.scopes().await.contains(&WatchScope::Account(shop())), day <= 50, "day {day}");
    }
}

#[tokio::test]
async fn a_requeued_completion_goes_ahead_of_later_news_that_is_waiting() {
    let c = clockwork().await;
    let intent = c.intent(r#"{"amount": 10}"#).await;
    c.after(Duration::ZERO, &[(&intent, "10")]).await;
    while !c.deliver("payment.completed").await.is_empty() {
        c.after(Time::DAY * 2, &[]).await;
    }
    c.after(Duration::ZERO, &[(&intent, "1")]).await;
    c.deliver("transfer.unmatched").await;
    c.queue.redeliver(&c.merchant, None, Default::default()).await.unwrap();
    assert_eq!(c.deliver("").await, ["payment.completed", "transfer.unmatched"]);
}

#[tokio::test]
async fn an_intent_waits_for_the_ledger_while_an_older_one_expires() {
    let c = clockwork().await;
    c.intent(r#"{"amount": 10, "ttl_secs": 5}"#).await;
    let newer = c.intent(r#"{"amount": 10, "ttl_secs": 600}"#).await;
    c.close(Duration::from_mins(5), &[]);
    c.read().await;
    c.close(Duration::from_mins(1), &[(&newer, "10")]);
    c.close(Time::DAY, &[]);
    c.expire().await;
    assert_eq!(c.deliver("").await, ["payment.expired"]);
    c.read().await;
    assert_eq!(c.deliver("").await, ["payment.completed"]);
}
