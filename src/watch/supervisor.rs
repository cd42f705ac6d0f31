//! Keeps one watcher running for each checkpoint, on one replica at a time.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{task::JoinSet, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{Watcher, planner};
use crate::{
    books::Bookkeeper,
    domain::WatchScope,
    source::{Providers, SourceKind},
    store::{Result, Signal},
};

/// The lease only spares the providers duplicate requests. Should two replicas watch at once,
/// the checkpoint's version lets just one of them commit.
const LEASE: &str = "watchers";
const LEASE_TERM: Duration = Duration::from_secs(3);
const LEASE_RENEWAL: Duration = Duration::from_millis(700);
const REPLAN: Duration = Duration::from_secs(5);
/// RPC has no stream, so it is polled at least this often.
const RPC_POLL: Duration = Duration::from_secs(2);

/// Each watcher's present trouble, for `/ready` to tell.
#[derive(Default)]
pub struct Health(Mutex<HashMap<WatchScope, String>>);

impl Health {
    /// Logs changes only, so that a long outage is not a long log.
    pub(super) fn note(&self, scope: &WatchScope, trouble: Option<String>) {
        let mut troubles = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match trouble {
            Some(error) if troubles.get(scope) != Some(&error) => {
                tracing::warn!(checkpoint = %scope, error, "cannot read on");
                troubles.insert(scope.clone(), error);
            }
            None if troubles.remove(scope).is_some() => tracing::info!(checkpoint = %scope, "reading again"),
            _ => {}
        }
    }

    pub fn trouble(&self, scope: &WatchScope) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(scope).cloned()
    }
}

pub struct Supervisor {
    pub bookkeeper: Bookkeeper,
    pub payments: Providers,
    pub contracts: Providers,
    pub poll: Duration,
    pub health: Arc<Health>,
    /// Starts what else only one replica should do at a time.
    pub chores: Box<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>,
}

/// What only the lease's holder runs. Dropping it stops all of it.
struct Duties {
    watched: HashSet<WatchScope>,
    tasks: JoinSet<Option<WatchScope>>,
}

impl Supervisor {
    pub async fn run(self, stop: CancellationToken) {
        let (store, holder) = (&self.bookkeeper.store, self.bookkeeper.clock.context().id());
        let (mut signals, mut duties) = (store.subscribe(), None);
        let tick = if store.is_shared() { LEASE_RENEWAL } else { REPLAN };
        while !stop.is_cancelled() {
            if let Some(Err(error)) = stop.run_until_cancelled(self.supervise(&holder, &mut duties)).await {
                tracing::debug!(%error, "cannot look after the watchers");
            }
            let changed = async { while matches!(signals.recv().await, Ok(Signal::Lane(_))) {} };
            let ended = async { duties.as_mut()?.tasks.join_next().await };
            tokio::select! {
                () = stop.cancelled() => {}
                () = sleep(tick) => {}
                () = changed => {}
                Some(ended) = ended => {
                    let scope = ended.unwrap_or_else(crate::rethrow);
                    duties.iter_mut().for_each(|duties| duties.watched.retain(|other| Some(other) != scope.as_ref()));
                }
            }
        }
        if duties.take().is_some() && store.is_shared() {
            store.write(move |db| db.release_lease(LEASE, &holder)).await.ok();
        }
    }

    async fn supervise(&self, holder: &str, duties: &mut Option<Duties>) -> Result<()> {
        let (store, holder) = (&self.bookkeeper.store, holder.to_owned());
        if store.is_shared() && !store.write(move |db| db.hold_lease(LEASE, &holder, LEASE_TERM)).await? {
            if duties.take().is_some() {
                tracing::warn!("another replica has taken over watching");
            }
            return Ok(());
        }
        let duties = duties.get_or_insert_with(|| {
            tracing::info!("this process is watching the chain");
            let mut tasks = JoinSet::new();
            tasks.spawn((self.chores)().map(|()| None));
            Duties { watched: HashSet::new(), tasks }
        });
        planner::replan(store, &self.bookkeeper.clock).await?;
        for checkpoint in store.read(|db| db.checkpoints()).await? {
            let providers = match &checkpoint.scope {
                // A replica with other settings may have added a contract that this one cannot read.
                WatchScope::Contract(id)
                    if !self.bookkeeper.rules.contracts.iter().any(|contract| contract.id == *id) =>
                {
                    continue;
                }
                WatchScope::Contract(_) => &self.contracts,
                _ => &self.payments,
            };
            if duties.watched.insert(checkpoint.scope.clone()) {
                let is_rpc = providers.0.iter().any(|provider| provider.kind == SourceKind::Rpc);
                let poll = if is_rpc { self.poll.min(RPC_POLL) } else { self.poll };
                let running = Watcher::new(self.bookkeeper.clone(), providers.clone(), checkpoint.scope.clone())
                    .run(poll, self.health.clone());
                duties.tasks.spawn(async move {
                    running.await;
                    Some(checkpoint.scope)
                });
            }
        }
        Ok(())
    }
}
