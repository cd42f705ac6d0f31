//! The queue on a virtual clock, and with rows that another build has written.

use std::{sync::Arc, time::Duration};

use lumenhook::{
    clock::Clock,
    delivery::{Outcome, Queue, Reply},
    domain::{
        Delivery, DeliveryStatus, MerchantId, Position, Time,
        relay::{Contract, ContractKind},
    },
    internals::{
        books::{Bookkeeper, MerchantTx},
        domain::{ContractEvent, ContractEventKind},
        merchants::{Directory, MerchantChange},
    },
    sandbox::contract,
    service::open_books,
    store::Window,
};

use crate::support::*;

const START: Time = Time::from_secs(1_800_000_000);

/// The shop's books and queue. Its profile is `standard`, whose first retry is after 5 s.
struct Rig {
    world: World,
    bookkeeper: Bookkeeper,
    queue: Queue,
    clock: Clock,
    shop: MerchantId,
}

impl Rig {
    async fn new() -> Self {
        let mut world = World::new().await;
        world.config["merchants"][0]["webhook_profile"] = "standard".into();
        let settings = world.settings();
        let clock = Clock::simulated(START, 1);
        let bookkeeper = Bookkeeper { clock: clock.clone(), ..open_books(&settings).await.unwrap() };
        let adopt = move |directory: &mut Directory| directory.adopt_settings(&settings.merchants, &[]);
        Directory::edit(&bookkeeper.store, &clock, adopt).await.unwrap();
        let queue = Queue {
            store: bookkeeper.store.clone(),
            clock: clock.clone(),
            retries: Arc::default(),
            timeout: Duration::from_secs(10),
            metrics: Arc::default(),
        };
        Self { world, bookkeeper, queue, clock, shop: MerchantId::unchecked("shop") }
    }

    /// Raises an event about one settlement. `index` tells it from that settlement's others.
    async fn raise(&self, settlement: u64, index: u32) {
        let treasury = Contract {
            id: contract("treasury"),
            merchant: self.shop.clone(),
            kind: ContractKind::Treasury,
            token: "USDC".into(),
        };
        let says = ContractEventKind::Approved { settlement, weight: index.into(), approvals: Vec::new() };
        let emitted = ContractEvent { position: Position(1), index, tx_hash: "hash".into(), closed_at: START, says };
        let job = move |tx: &mut MerchantTx| {
            tx.reconciler.events.extend(emitted.relay(&treasury, 0, 0, tx.context.now));
            Ok(())
        };
        self.bookkeeper.transact(&self.shop, job).await.unwrap();
    }

    async fn claim(&self) -> Vec<Delivery> {
        let mut claimed = Vec::new();
        for (destination, _) in self.queue.destinations(None, 9).await.unwrap() {
            claimed.extend(self.queue.claim(&destination, 64, false, Arc::default()).await.unwrap().deliveries);
        }
        claimed
    }

    /// Attempts what is due, in one batch, and gives each delivery's number in the feed.
    async fn attempt(&self, reply: Reply) -> Vec<i64> {
        let claimed = self.claim().await;
        let mut numbers: Vec<_> = claimed.iter().map(|delivery| delivery.event_seq).collect();
        numbers.sort();
        let outcome = |delivery: Delivery| Outcome {
            delivery: delivery.id,
            lease: Some(delivery.leased_until),
            url: delivery.url,
            started: self.clock.now(),
            took: Duration::ZERO,
            reply: reply.clone(),
        };
        self.queue.record(&self.shop, claimed.into_iter().map(outcome).collect()).await.unwrap();
        numbers
    }

    /// In the order of the feed.
    async fn statuses(&self) -> Vec<DeliveryStatus> {
        let shop = self.shop.clone();
        let listing =
            self.queue.store.read(move |db| db.list_deliveries(&shop, &Default::default(), &Window::first(9)));
        let mut deliveries = listing.await.unwrap().items;
        deliveries.sort_by_key(|delivery| delivery.event_seq);
        deliveries.iter().map(|delivery| delivery.status).collect()
    }

    /// Changes what no query of the store can.
    async fn run_sql(&self, sql: &str) {
        let database = text(&self.world.config["database"]);
        if self.queue.store.is_shared() {
            let (client, connection) = tokio_postgres::connect(database, tokio_postgres::NoTls).await.unwrap();
            tokio::spawn(connection);
            client.batch_execute(sql).await.unwrap();
        } else {
            rusqlite::Connection::open(self.world.folder().join(database)).unwrap().execute_batch(sql).unwrap();
        }
    }

    fn pass_secs(&self, secs: u64) {
        self.clock.advance(Duration::from_secs(secs));
    }
}

fn ok() -> Reply {
    Reply { status: Some(200), ..Reply::default() }
}

fn refused() -> Reply {
    Reply { status: Some(500), retry_after: None, error: Some("HTTP 500".into()) }
}

#[tokio::test]
async fn no_contract_event_supersedes_another_or_is_skipped_by_redelivery() {
    for is_stored_as_state in [false, true] {
        let mut rig = Rig::new().await;
        Arc::make_mut(&mut rig.queue.retries).delays = Some(vec![Duration::from_mins(20); 2]);
        rig.raise(1, 1).await;
        rig.raise(1, 2).await;
        if is_stored_as_state {
            rig.run_sql("UPDATE deliveries SET is_state = 1").await;
        }

        assert_eq!(rig.attempt(refused()).await, [1]);
        rig.pass_secs(1400);
        assert_eq!(rig.attempt(refused()).await, [1]);
        assert_eq!(rig.attempt(ok()).await, [2]);
        assert_eq!(rig.statuses().await, [DeliveryStatus::Pending, DeliveryStatus::Delivered]);

        rig.pass_secs(1400);
        assert_eq!(rig.attempt(refused()).await, [1]);
        assert_eq!(rig.queue.redeliver(&rig.shop, None, Window::default()).await.unwrap().queued, 1);
        assert_eq!(rig.attempt(ok()).await, [1]);
    }
}

#[tokio::test]
async fn a_profile_that_this_build_lacks_fails_only_its_own_delivery() {
    let rig = Rig::new().await;
    rig.raise(1, 1).await;
    rig.run_sql("UPDATE deliveries SET profile = 'newer'").await;
    rig.raise(1, 2).await;
    rig.raise(2, 1).await;

    assert_eq!(rig.attempt(refused()).await, [1, 3]);
    assert_eq!(rig.attempt(ok()).await, [2]);
    assert_eq!(rig.statuses().await, [DeliveryStatus::Failed, DeliveryStatus::Delivered, DeliveryStatus::Pending]);
}

#[tokio::test]
async fn an_endpoint_whose_profile_this_build_lacks_holds_up_no_commit_and_can_be_changed() {
    let rig = Rig::new().await;
    rig.run_sql("UPDATE endpoints SET profile = 'newer'; UPDATE merchants SET from_settings = 0").await;
    rig.raise(1, 1).await;
    assert_eq!(rig.attempt(refused()).await, [1]);
    assert_eq!(rig.statuses().await, [DeliveryStatus::Failed]);

    let shop = rig.shop.clone();
    let change = MerchantChange { webhook_profile: Some("standard"), ..MerchantChange::default() };
    Directory::edit(&rig.queue.store, &rig.clock, move |directory| directory.change(&shop, change)).await.unwrap();
}
