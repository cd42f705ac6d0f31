//! Keeps one watcher running for each checkpoint, on one replica at a time.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::{sync::watch, task::JoinSet, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{
    Health, Watcher,
    planner::{self, Plan},
    watcher::checkpoints_may_have_changed,
};
use crate::{
    books::Bookkeeper,
    domain::{Checkpoint, WatchScope},
    source::Providers,
    store::Result,
};

/// The lease only spares the providers duplicate requests. Should two replicas watch at once,
/// the checkpoint's version lets just one of them commit.
const LEASE: &str = "watchers";
const LEASE_TERM: Duration = Duration::from_secs(3);
const LEASE_RENEWAL: Duration = Duration::from_millis(700);
const REPLAN: Duration = Duration::from_secs(5);

pub type Chores = Box<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>;

pub struct Supervisor {
    pub bookkeeper: Bookkeeper,
    pub payments: Providers,
    /// Those of them that are RPC nodes.
    pub contracts: Providers,
    pub poll: Duration,
    pub health: Arc<Health>,
    /// Starts what else only one replica should do at a time.
    pub chores: Chores,
}

/// What only the lease's holder runs. Dropping it stops all of it.
#[derive(Default)]
struct Duties {
    watched: HashSet<WatchScope>,
    tasks: JoinSet<Ended>,
}

enum Ended {
    Watcher(WatchScope),
    Chores,
}

impl Duties {
    /// Waits for a task to end, and passes on its panic if it had one.
    async fn one_has_ended(&mut self) {
        let Some(ended) = self.tasks.join_next().await else { return std::future::pending().await };
        if let Ended::Watcher(scope) = ended.unwrap_or_else(crate::rethrow) {
            self.watched.remove(&scope);
        }
    }

    fn have_begun(&self) -> bool {
        !self.tasks.is_empty()
    }
}

impl Supervisor {
    pub async fn run(self, stop: CancellationToken) {
        let store = &self.bookkeeper.store;
        let holder = self.bookkeeper.clock.context().id();
        let lease = watch::Sender::new(!store.is_shared());
        // Side by side, so that a renewal never waits for the planner's turn at the database.
        let both = async { tokio::join!(self.keep_lease(&holder, &lease), self.look_after(lease.subscribe())) };
        stop.run_until_cancelled(both).await;

        if store.is_shared() && *lease.borrow() {
            // If this fails, the lease runs out by itself.
            store.write(move |db| db.release_lease(LEASE, &holder)).await.ok();
        }
    }

    /// Tells `lease` whether this replica holds it.
    async fn keep_lease(&self, holder: &str, lease: &watch::Sender<bool>) {
        let store = &self.bookkeeper.store;
        while store.is_shared() {
            match store.hold_lease(LEASE, holder.to_owned(), LEASE_TERM).await {
                // Also when nothing has changed, which makes the planner look as often.
                Ok(is_held) => lease.send_modify(|known| *known = is_held),
                Err(error) => tracing::debug!(%error, "cannot renew the watchers' lease"),
            }
            sleep(LEASE_RENEWAL).await;
        }
    }

    /// Never returns.
    async fn look_after(&self, mut lease: watch::Receiver<bool>) {
        let mut signals = self.bookkeeper.store.subscribe();
        let mut duties = Duties::default();
        let mut last_error = None;
        loop {
            let holds_lease = *lease.borrow_and_update();
            let error = self.supervise(holds_lease, &mut duties).await.err().map(|error| error.to_string());
            if error.is_some() && error != last_error {
                tracing::warn!(error, "cannot look after the watchers");
            }
            last_error = error;
            tokio::select! {
                () = sleep(REPLAN) => {}
                _ = lease.changed() => {}
                () = checkpoints_may_have_changed(&mut signals) => {}
                () = duties.one_has_ended() => {}
            }
        }
    }

    async fn supervise(&self, holds_lease: bool, duties: &mut Duties) -> Result<()> {
        if !holds_lease {
            if duties.have_begun() {
                tracing::warn!("another replica has taken over watching");
                *duties = Duties::default();
            }
            return Ok(());
        }
        if !duties.have_begun() {
            tracing::info!("this process is watching the chain");
            let chores = (self.chores)();
            duties.tasks.spawn(async move {
                chores.await;
                Ended::Chores
            });
        }

        let store = &self.bookkeeper.store;
        let plan = Plan::new(&self.payments, &self.bookkeeper.rules);
        plan.carry_out(&self.bookkeeper).await?;
        let checkpoints = store.read(|db| db.checkpoints()).await?;
        let newcomers = planner::count_newcomers(&checkpoints);
        self.divide_request_limits(&checkpoints, newcomers);
        for checkpoint in checkpoints {
            let is_account = matches!(checkpoint.scope, WatchScope::Account(_));
            let awaits_merge = is_account && checkpoint.fault.is_none() && newcomers > planner::MOST_NEWCOMERS;
            if !awaits_merge && !duties.watched.contains(&checkpoint.scope) {
                self.start_watcher(checkpoint.scope, duties);
            }
        }
        Ok(())
    }

    /// An RPC node may serve both payments and contracts.
    fn divide_request_limits(&self, checkpoints: &[Checkpoint], newcomers: usize) {
        let used: Vec<_> = checkpoints.iter().filter_map(|checkpoint| self.providers_for(&checkpoint.scope)).collect();
        for provider in &self.payments.0 {
            let is_among = |providers: &&&Providers| providers.0.iter().any(|other| Arc::ptr_eq(other, provider));
            let watchers = used.iter().filter(is_among).count();
            provider.share_among(watchers - newcomers, newcomers.min(planner::MOST_NEWCOMERS));
        }
    }

    fn start_watcher(&self, scope: WatchScope, duties: &mut Duties) {
        let Some(providers) = self.providers_for(&scope) else { return };
        let watcher = Watcher::new(self.bookkeeper.clone(), providers.clone(), scope.clone(), self.poll);
        let running = watcher.run(self.health.clone());
        duties.watched.insert(scope.clone());
        duties.tasks.spawn(async move {
            running.await;
            Ended::Watcher(scope)
        });
    }

    /// `None` for a contract that a replica with other settings has added, and this one cannot read.
    fn providers_for(&self, scope: &WatchScope) -> Option<&Providers> {
        match scope {
            WatchScope::Contract(_) => self.bookkeeper.rules.watches(scope).then_some(&self.contracts),
            _ => Some(&self.payments),
        }
    }
}
