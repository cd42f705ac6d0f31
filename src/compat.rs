//! The names that released programs use, each an alias or a forwarder to today's code.
//!
//! Nothing in the crate uses them. The unit tests are built without this file, which proves it.

use crate::{
    books::{Bookkeeper, MerchantTx},
    clock::Clock,
    delivery::Queue,
    domain::{
        Address, Checkpoint, ContractEvent, Delivery, Destination, LedgerClose, MerchantId, Movement, Payout, Position,
        Time, Transfer, TxContext, WatchScope, identity,
    },
    merchants::{Directory, MerchantSpec},
    source::{Provider, Tip},
    store::{Db, IdempotencyRecord, Result, Store, tables::deliveries::SubjectQueue},
    upkeep::housekeeping,
    watch::{continuity, planner},
};

pub mod api {
    pub use crate::http::{ApiError, App, api::openapi::document as openapi, router, serve};
}

pub mod domain {
    pub use crate::domain::{
        checkpoint::{Checkpoint as Reader, WatchScope as Scope},
        delivery::Destination as Lane,
        ids::TxContext as Moment,
        reconciler::Reconciler as Books,
    };
}

pub mod reconcile {
    pub use crate::domain::{
        reconciler::Reconciler as Books,
        rules::{CLOCK_SKEW, Rules},
    };
}

pub mod payout {
    pub use crate::domain::payout_instruction::PayoutInstruction as Order;
}

pub mod relay {
    pub use crate::domain::contract_event::{ContractEvent as Emission, ContractEventKind as Says};
}

pub mod source {
    pub use crate::{
        retry_after::retry_after,
        source::transport::{ReqwestTransport as HttpWire, Transport as Wire},
    };
}

pub mod store {
    pub use crate::store::tables::{deliveries::SubjectQueue as Chain, idempotency::IdempotencyRecord as Remembered};
}

/// Gives methods their released names.
macro_rules! renamed {
    ($($old:ident => $new:ident($($name:ident: $kind:ty),*) -> $result:ty;)+) => {$(
        #[doc(hidden)]
        pub fn $old(&mut self, $($name: $kind),*) -> $result {
            self.$new($($name),*)
        }
    )+};
}

impl Db<'_> {
    renamed! {
        readers => checkpoints() -> Result<Vec<Checkpoint>>;
        lock_readers => lock_checkpoints() -> Result<Vec<Checkpoint>>;
        reader => checkpoint(scope: &WatchScope) -> Result<Option<Checkpoint>>;
        insert_reader => insert_checkpoint(reader: &Checkpoint) -> Result<()>;
        advance_reader => advance_checkpoint(reader: &mut Checkpoint) -> Result<()>;
        delete_reader => delete_checkpoint(scope: &WatchScope) -> Result<()>;
        lane_after => destination_after(lane: Option<&Destination>) -> Result<Option<(Destination, Time)>>;
        chain_head => earliest_pending(chain: SubjectQueue<'_>) -> Result<Option<Delivery>>;
        chain_holder => turn_holder(chain: SubjectQueue<'_>) -> Result<Option<Delivery>>;
        chain_follower => ready_follower(chain: SubjectQueue<'_>, seq: i64, now: Time) -> Result<Option<Delivery>>;
        chain_states_before => pending_states_before(chain: SubjectQueue<'_>, seq: i64) -> Result<Vec<Delivery>>;
        chain_retry_at => earliest_retry_at(chain: SubjectQueue<'_>) -> Result<Option<Time>>;
        chain_has_newer_state => has_newer_state(chain: SubjectQueue<'_>, seq: i64) -> Result<bool>;
        remember => insert_idempotency_record(creation: &IdempotencyRecord) -> Result<()>;
        record_emission => record_contract_event(contract: &Address, key: &str, subject: &str, event: &ContractEvent)
            -> Result<Option<usize>>;
    }

    #[doc(hidden)]
    pub fn payout_awaiting(&mut self, merchant: &MerchantId, sent: &Movement) -> Result<Option<Payout>> {
        self.payout_awaiting_at(merchant, sent, Time::NEVER)
    }

    #[doc(hidden)]
    pub fn recall(&mut self, like: &IdempotencyRecord) -> Result<Option<IdempotencyRecord>> {
        self.idempotency_record(&like.merchant, &like.route, &like.key)
    }
}

#[doc(hidden)]
impl Store {
    pub async fn glance<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_inline(job).await
    }
}

#[doc(hidden)]
impl Checkpoint {
    pub fn resume(&self) -> Position {
        self.cursor
    }

    pub fn absorb(&mut self, other: &Self) {
        self.merge(other, planner::Plan::default().rewind);
    }
}

#[doc(hidden)]
impl Clock {
    pub fn moment(&self) -> TxContext {
        self.context()
    }
}

#[doc(hidden)]
impl Transfer {
    pub fn is_loose(&self) -> bool {
        self.is_uncredited()
    }

    pub fn stands_in_for(&self, other: &Self) -> bool {
        let sifted = identity::sift(vec![other.clone()], std::slice::from_ref(self), identity::Provenance::Chain);
        !sifted.replaced.is_empty()
    }
}

#[doc(hidden)]
impl crate::domain::Reconciler<'_> {
    pub fn complete_payout(&mut self, payout: &mut Payout, sent: &Transfer, origin: crate::domain::payout::Origin<'_>) {
        self.send_payout(payout, &mut sent.clone(), origin);
    }
}

#[doc(hidden)]
impl Queue {
    pub async fn lanes(&self, after: Option<Destination>, most: usize) -> Result<Vec<(Destination, Time)>> {
        self.destinations(after, most).await
    }
}

#[doc(hidden)]
impl Provider {
    pub fn resting_for(&self) -> std::time::Duration {
        self.backoff_left()
    }

    pub async fn witness(&self, ledger: u32) -> crate::source::Result<Option<LedgerClose>> {
        self.ledger_close(ledger).await
    }

    pub async fn locate(&self, time: Time, tip: &Tip) -> crate::source::Result<(Position, Option<Time>)> {
        self.find_time(time, tip).await.map(|located| (located.place, located.history_starts_at))
    }

    pub async fn check(&self, reader: &Checkpoint, tip: &Tip, is_continuous: bool) -> crate::source::Result<()> {
        continuity::check_by_ledgers(self, reader, tip, is_continuous).await
    }

    pub async fn persist<T, F>(&self, ask: impl Fn() -> F) -> Result<T, String>
    where
        F: Future<Output = crate::source::Result<T>>,
    {
        self.with_retries(ask).await
    }
}

#[doc(hidden)]
impl Bookkeeper {
    pub async fn work<T: Send + 'static>(
        &self,
        merchant: &crate::domain::MerchantId,
        job: impl FnOnce(&mut ingest::Work) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact(merchant, |tx| ingest::Work::around(tx, job)).await
    }

    pub async fn direct<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut ingest::directory::Directory) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        Directory::edit(&self.store, &self.clock, |directory| ingest::directory::Directory::around(directory, job))
            .await
    }

    pub async fn commit(&self, batch: ingest::Batch) -> Result<(Option<Checkpoint>, usize)> {
        self.commit_batch(batch).await.map(|committed| (committed.checkpoint, committed.new))
    }

    pub async fn replan(&self) -> Result<()> {
        planner::replan(&self.store, &self.clock).await
    }

    pub async fn adopt_settings(&self, specs: Vec<MerchantSpec>) -> Result<()> {
        let rules = self.rules.clone();
        Directory::edit(&self.store, &self.clock, move |directory| directory.adopt_settings(&specs, &rules.contracts))
            .await?;
        self.replan().await
    }

    pub async fn tidy(&self) -> Result<()> {
        housekeeping::tidy(self, housekeeping::RETENTION).await
    }
}

/// A field cannot have an alias, so a struct whose public fields were renamed has a twin here.
pub mod ingest {
    use std::{sync::Arc, time::Duration};

    use futures_util::FutureExt;

    use super::{Bookkeeper as Keeper, Clock, Db, MerchantTx, Result, TxContext};
    use crate::{
        books::Volumes,
        domain::{
            Amount, Asset, Binding, Endpoint, EndpointId, EventId, Intent, IntentId, IntentRequest, Merchant,
            MerchantId, Payout, PayoutId, PayoutInstruction as Order, Reconciler, Rules, Transfer, TransferId,
        },
        merchants::{EndpointChange, Endpoints},
        source::Providers,
    };
    pub use crate::{
        books::{Batch, Bookkeeper, Owners},
        watch::{Health, Trouble, Trustlines, Watcher},
    };

    pub struct Work<'a, 'db> {
        pub db: &'a mut Db<'db>,
        pub merchant: Merchant,
        pub books: Reconciler<'a>,
        pub moment: TxContext,
        volumes: &'a mut Volumes,
    }

    macro_rules! of_the_books {
        ($($method:ident($($name:ident: $kind:ty),*) -> $result:ty;)+) => {$(
            pub fn $method(&mut self, $($name: $kind),*) -> Result<$result> {
                self.as_tx(|tx| tx.$method($($name),*))
            }
        )+};
    }

    macro_rules! of_the_endpoints {
        ($($old:ident => $new:ident($($name:ident: $kind:ty),*) -> $result:ty;)+) => {$(
            pub fn $old(&mut self, $($name: $kind),*) -> Result<$result> {
                Endpoints::of(self.db, &self.merchant, &mut self.moment).$new($($name),*)
            }
        )+};
    }

    impl<'a, 'db> Work<'a, 'db> {
        pub fn run<T>(
            db: &'a mut Db<'db>,
            merchant: &MerchantId,
            rules: &'a Rules,
            clock: &Clock,
            job: impl FnOnce(&mut Work) -> Result<T>,
        ) -> Result<T> {
            MerchantTx::run(db, merchant, rules, clock, |tx| Work::around(tx, job))
        }

        pub(super) fn around<T>(tx: &mut MerchantTx, job: impl FnOnce(&mut Work) -> T) -> T {
            let mut work = Work {
                db: tx.db,
                merchant: tx.merchant.clone(),
                books: Reconciler::new(tx.reconciler.rules, tx.reconciler.now),
                moment: tx.context.clone(),
                volumes: &mut tx.volumes,
            };
            let outcome = job(&mut work);
            tx.reconciler.events.append(&mut work.books.events);
            tx.merchant = work.merchant;
            tx.context = work.moment;
            outcome
        }

        fn as_tx<T>(&mut self, job: impl FnOnce(&mut MerchantTx) -> T) -> T {
            let mut tx = MerchantTx {
                db: self.db,
                merchant: self.merchant.clone(),
                reconciler: Reconciler::new(self.books.rules, self.books.now),
                context: self.moment.clone(),
                volumes: std::mem::take(self.volumes),
                parts_turned_away: Default::default(),
            };
            let outcome = job(&mut tx);
            self.books.events.append(&mut tx.reconciler.events);
            self.moment = tx.context;
            *self.volumes = tx.volumes;
            outcome
        }

        pub fn draft_intent(&mut self, request: &IntentRequest) -> Result<Intent> {
            self.as_tx(|tx| tx.draft_intent(request, &[]))
        }

        of_the_books! {
            create_payout(asset: Asset, amount: Amount, order: Order) -> Payout;
            assign(transfer: &TransferId, intent: &IntentId, force: bool) -> Transfer;
            accept(intent: &IntentId, force: bool) -> Intent;
            dismiss(transfer: &TransferId) -> Transfer;
            cancel(intent: &IntentId) -> Intent;
            refund_intent(intent: &IntentId, amount: Option<Amount>, order: Order) -> Payout;
            refund_transfer(transfer: &TransferId, amount: Option<Amount>, order: Order) -> Payout;
            cancel_payout(payout: &PayoutId) -> Payout;
            approve(customer_id: &str) -> Binding;
            revoke(customer_id: &str) -> Binding;
            ping(id: &EndpointId, request_id: Option<String>) -> EventId;
        }

        of_the_endpoints! {
            create_endpoint => create(change: EndpointChange) -> Endpoint;
            change_endpoint => change(id: &EndpointId, change: EndpointChange) -> Endpoint;
            delete_endpoint => delete(id: &EndpointId) -> ();
            reveal_secret => reveal_secret(id: &EndpointId) -> Endpoint;
            rotate_secret => rotate_secret(id: &EndpointId, overlap: Option<Duration>) -> Endpoint;
            set_paused => set_paused(id: &EndpointId, paused: bool) -> Endpoint;
        }
    }

    pub struct Supervisor {
        pub keeper: Keeper,
        pub payments: Providers,
        pub contracts: Providers,
        pub poll: Duration,
        pub health: Arc<Health>,
    }

    impl Supervisor {
        pub async fn run(self, stop: tokio_util::sync::CancellationToken) {
            let Self { keeper, payments, contracts, poll, health } = self;
            let bookkeeper = keeper.clone();
            let chores =
                Box::new(move || super::housekeeping::tidy_forever(keeper.clone(), housekeeping::RETENTION).boxed());
            crate::watch::Supervisor { bookkeeper, payments, contracts, poll, health, chores }.run(stop).await;
        }
    }

    pub mod directory {
        pub use crate::merchants::{MerchantChange, MerchantSpec, generate_key};
        use crate::{
            domain::{ApiKey, KeyId, Merchant, MerchantId, Secret, TxContext},
            merchants,
            store::{Db, Result},
            watch::planner,
        };

        pub struct Directory<'a, 'db> {
            pub db: &'a mut Db<'db>,
            pub moment: TxContext,
        }

        macro_rules! of_the_directory {
            ($($method:ident($($name:ident: $kind:ty),*) -> $result:ty;)+) => {$(
                pub fn $method(&mut self, $($name: $kind),*) -> Result<$result> {
                    let mut directory = merchants::Directory { db: self.db, context: self.moment.clone() };
                    let outcome = directory.$method($($name),*);
                    self.moment = directory.context;
                    outcome
                }
            )+};
        }

        impl Directory<'_, '_> {
            pub(crate) fn around<T>(
                directory: &mut merchants::Directory,
                job: impl FnOnce(&mut Directory) -> Result<T>,
            ) -> Result<T> {
                let outcome = job(&mut Directory { db: directory.db, moment: directory.context.clone() })?;
                planner::Plan::default().apply(directory.db, directory.context.now)?;
                Ok(outcome)
            }

            of_the_directory! {
                create(spec: &MerchantSpec) -> (Merchant, ApiKey);
                change(id: &MerchantId, change: MerchantChange) -> Merchant;
                add_key(merchant: &MerchantId, key: &Secret) -> ApiKey;
                revoke_key(merchant: &MerchantId, id: &KeyId) -> ();
            }
        }
    }

    pub mod endpoints {
        pub use crate::merchants::EndpointChange;
    }

    pub mod housekeeping {
        pub use crate::upkeep::housekeeping::RETENTION;
    }

    pub mod suggest {
        pub use crate::books::suggest::{Likeness, suggest};
    }

    pub mod audit {
        pub use crate::upkeep::audit::{Audit, Totals};
        use crate::{
            domain::WatchedAccount,
            source::{Provider, Tip},
            upkeep::{audit, rescan::Start},
        };

        pub struct Auditor<'a> {
            pub keeper: &'a super::Keeper,
            pub account: &'a WatchedAccount,
            pub report: &'a dyn Fn(String),
            pub progress: &'a dyn Fn(u32, u32),
        }

        impl Auditor<'_> {
            pub async fn run(&self, provider: &Provider, tip: &Tip, from: Option<Start>) -> anyhow::Result<Audit> {
                let Self { keeper, account, report, progress } = *self;
                audit::Auditor { bookkeeper: keeper, account, report, progress }.run(provider, tip, from).await
            }
        }
    }

    pub mod rescan {
        pub use crate::upkeep::rescan::{Rescanned, Skipped, Start};
        use crate::{
            domain::{Account, Checkpoint},
            source::Providers,
            upkeep::rescan,
        };

        pub struct Rescan<'a> {
            pub keeper: &'a super::Keeper,
            pub from: Option<Start>,
            pub only: Option<Account>,
            pub accept_gap: bool,
        }

        impl Rescan<'_> {
            pub async fn run(
                &self,
                reader: Checkpoint,
                providers: &Providers,
                announce: &dyn Fn(&Skipped) -> std::io::Result<()>,
                progress: &dyn Fn(u32, u32),
            ) -> anyhow::Result<Rescanned> {
                let Self { keeper, from, accept_gap, .. } = *self;
                let rescan = rescan::Rescan { bookkeeper: keeper, from, only: self.only.clone(), accept_gap };
                rescan.run(reader, providers, announce, progress).await
            }
        }
    }
}

impl crate::store::Db<'_> {
    pub fn record_action(
        &mut self,
        merchant: &crate::domain::MerchantId,
        key: &crate::domain::KeyId,
        action: &str,
        subject: &str,
        context: &mut crate::domain::TxContext,
    ) -> crate::store::Result<()> {
        let actor = crate::domain::Actor { key_id: key.clone(), key_name: None, note: None };
        self.record_action_by(merchant, &actor, action, subject, context)
    }
}
