//! The queue on a virtual clock.

use std::{sync::Arc, time::Duration};

use lumenhook::{
    books::{Bookkeeper, MerchantTx},
    clock::Clock,
    delivery::{Dispatcher, Outcome, Queue, Reply, Selection, Sender},
    domain::{
        ContractEvent, ContractEventKind, Delivery, DeliveryStatus, EndpointId, MerchantId, Position, Time,
        contracts::relay::{Contract, ContractKind},
    },
    merchants::{Directory, Endpoints},
    sandbox::contract,
    service::open_books,
    store::Window,
};
use tokio_util::sync::CancellationToken;

use crate::support::*;

const START: Time = Time::from_secs(1_800_000_000);
/// Less than the longest `Retry-After`, so that the two must be told apart.
const AHEAD: Duration = Duration::from_hours(12);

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
            rules: bookkeeper.rules.clone(),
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
        let kind = ContractEventKind::Approved { settlement, weight: index.into(), approvals: Vec::new() };
        let emitted = ContractEvent { position: Position(1), index, tx_hash: "hash".into(), closed_at: START, kind };
        let job = move |tx: &mut MerchantTx| -> lumenhook::Result<()> {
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
            revision: 0,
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

    fn set_clock_ahead(&self) {
        self.clock.set_wall_clock(self.clock.now() + AHEAD);
    }

    /// Gives how many deliveries that brings forward.
    async fn correct_clock(&self) -> usize {
        self.clock.set_wall_clock(self.clock.now() - AHEAD);
        self.queue.retime().await.unwrap()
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
    let mut rig = Rig::new().await;
    Arc::make_mut(&mut rig.queue.retries).delays = Some(vec![Duration::from_mins(20); 2]);
    rig.raise(1, 1).await;
    rig.raise(1, 2).await;

    assert_eq!(rig.attempt(refused()).await, [1]);
    rig.pass_secs(1400);
    assert_eq!(rig.attempt(refused()).await, [1]);
    assert_eq!(rig.attempt(ok()).await, [2]);
    assert_eq!(rig.statuses().await, [DeliveryStatus::Pending, DeliveryStatus::Delivered]);

    rig.pass_secs(1400);
    assert_eq!(rig.attempt(refused()).await, [1]);
    assert_eq!(rig.queue.redeliver(Selection::all(&rig.shop, DeliveryStatus::Failed)).await.unwrap().queued, 1);
    assert_eq!(rig.attempt(ok()).await, [1]);
}

#[tokio::test]
async fn after_the_clock_is_corrected_a_retry_a_lease_and_a_fresh_delivery_wait_only_their_own_time() {
    let rig = Rig::new().await;
    rig.set_clock_ahead();
    rig.raise(1, 1).await;
    rig.attempt(refused()).await;
    rig.raise(2, 1).await;
    assert_eq!(rig.claim().await.len(), 1, "an attempt that a crash cuts off");
    rig.raise(3, 1).await;

    assert_eq!(rig.correct_clock().await, 3);
    assert_eq!(rig.queue.retime().await.unwrap(), 0);
    let has_leases = rig.queue.store.is_shared();
    assert_eq!(rig.attempt(ok()).await, if has_leases { vec![3] } else { vec![2, 3] });
    rig.pass_secs(6);
    assert_eq!(rig.attempt(ok()).await, [1]);
    rig.pass_secs(8);
    rig.attempt(ok()).await;
    assert_eq!(rig.statuses().await, [DeliveryStatus::Delivered; 3]);
}

#[tokio::test]
async fn after_the_clock_is_corrected_a_follower_waits_ten_minutes() {
    let mut rig = Rig::new().await;
    Arc::make_mut(&mut rig.queue.retries).delays = Some(vec![Duration::from_hours(1); 9]);
    rig.set_clock_ahead();
    rig.raise(1, 1).await;
    rig.raise(1, 2).await;
    rig.attempt(refused()).await;

    rig.correct_clock().await;
    rig.pass_secs(599);
    assert!(rig.claim().await.is_empty());
    rig.pass_secs(1);
    assert_eq!(rig.attempt(refused()).await, [1]);
    assert_eq!(rig.attempt(ok()).await, [2]);
}

#[tokio::test]
async fn a_redelivery_is_not_left_waiting_for_a_clock_that_was_ahead() {
    let mut rig = Rig::new().await;
    Arc::make_mut(&mut rig.queue.retries).delays = Some(Vec::new());
    rig.raise(1, 1).await;
    rig.attempt(refused()).await;
    rig.set_clock_ahead();
    rig.queue.redeliver(Selection::all(&rig.shop, DeliveryStatus::Failed)).await.unwrap();

    rig.correct_clock().await;
    assert_eq!(rig.attempt(ok()).await, [1]);
}

#[tokio::test]
async fn a_retry_after_is_not_taken_for_a_wrong_clock() {
    // With no retries, the wait falls to the next delivery of the subject.
    for delays in [None, Some(Vec::new())] {
        let mut rig = Rig::new().await;
        Arc::make_mut(&mut rig.queue.retries).delays = delays;
        rig.raise(1, 1).await;
        rig.raise(1, 2).await;
        rig.attempt(Reply { retry_after: Some(AHEAD), ..refused() }).await;

        assert_eq!(rig.queue.retime().await.unwrap(), 0);
        rig.pass_secs(3600);
        assert!(rig.claim().await.is_empty());
    }
}

#[tokio::test]
async fn after_the_clock_is_corrected_a_rotations_overlap_lasts_its_own_time() {
    let rig = Rig::new().await;
    rig.world.sql("UPDATE merchants SET from_settings = 0").await;
    rig.set_clock_ahead();
    let rotate = |tx: &mut MerchantTx| {
        let mut endpoints = Endpoints::of(tx.db, &tx.merchant, &mut tx.context);
        endpoints.rotate_secret(&EndpointId::default_endpoint(), Some(Duration::from_hours(1)))
    };
    let rotated = rig.bookkeeper.transact(&rig.shop, rotate).await.unwrap();

    rig.correct_clock().await;
    let endpoint = rig.queue.store.read(move |db| db.endpoint(&rotated.merchant, &rotated.id)).await.unwrap();
    assert_eq!(endpoint.overlap_until, START + Duration::from_hours(1));
}

#[tokio::test]
async fn the_dispatcher_recovers_from_a_clock_corrected_before_its_start_and_while_it_runs() {
    let mut rig = Rig::new().await;
    Arc::make_mut(&mut rig.queue.retries).delays = Some(vec![Duration::from_millis(100); 9]);
    rig.set_clock_ahead();
    rig.raise(1, 1).await;
    rig.clock.set_wall_clock(START);

    let sender = Sender::new(rig.world.settings().guard, rig.queue.timeout, rig.clock.clone(), Arc::default()).unwrap();
    let stop = CancellationToken::new();
    let running = tokio::spawn(Dispatcher::new(rig.queue.clone(), sender, Time::DAY, stop.clone()).run());
    let receiver = &rig.world.receiver;
    until("the first webhook", async || accepted(receiver).pop()).await;

    receiver.script(|_| answer(500));
    rig.set_clock_ahead();
    rig.raise(2, 1).await;
    until("the retry to be scheduled", async || {
        let destinations = rig.queue.destinations(None, 9).await.unwrap();
        let wait = destinations.first()?.1.since(rig.clock.now());
        (!wait.is_zero() && wait < Duration::from_secs(1)).then_some(())
    })
    .await;

    receiver.script(|_| answer(200));
    rig.clock.set_wall_clock(START);
    until("the retry", async || {
        rig.clock.advance(Duration::from_millis(100));
        accepted(receiver).get(1).cloned()
    })
    .await;
    stop.cancel();
    running.await.unwrap();
}
