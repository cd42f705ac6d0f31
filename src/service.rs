//! Puts the parts together: the API, the watchers and the queue, which live and die as one.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use axum::Router;
use futures_util::FutureExt;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{
    books::Bookkeeper,
    clock::Clock,
    delivery::{Dispatcher, Queue, Sender},
    http::{self, App},
    merchants::Directory,
    settings::Settings,
    source::{Providers, ReqwestTransport, SourceKind, Transport},
    store::{self, Location, Store},
    upkeep::housekeeping,
    watch::Supervisor,
};

/// How long a clean stop waits for requests and webhooks in flight. Any that are cut off are
/// still due in the queue.
const DRAIN: Duration = Duration::from_secs(20);

/// The providers for payments, and those for contracts' events.
pub struct Sources {
    pub payments: Providers,
    pub contracts: Providers,
}

impl Sources {
    pub fn new(settings: &Settings) -> Result<Self> {
        let transport: Arc<dyn Transport> = Arc::new(ReqwestTransport::new()?);
        let providers =
            |kind, urls| Providers::new(kind, urls, &transport, &settings.rules, &Clock::default(), settings.poll);
        let contracts = providers(SourceKind::Rpc, &settings.rpc_urls);
        let payments = match settings.source {
            SourceKind::Horizon => providers(SourceKind::Horizon, &settings.horizon_urls),
            SourceKind::Rpc => contracts.clone(),
        };
        Ok(Self { payments, contracts })
    }
}

pub async fn open_books(settings: &Settings) -> Result<Bookkeeper> {
    let store = Store::open(&settings.database, &settings.rules.network)
        .await
        .with_context(|| format!("cannot open {}", settings.database))?;
    Ok(Bookkeeper { store, clock: Clock::default(), rules: settings.rules.clone(), metrics: Arc::default() })
}

/// A running service. Dropping it stops everything at once, as a crash would.
pub struct Service {
    pub address: SocketAddr,
    /// Each gives its name when it ends.
    tasks: JoinSet<&'static str>,
    stop: CancellationToken,
    _lock: Option<std::fs::File>,
}

impl Service {
    /// `sandbox` adds the routes that only `lumenhook sandbox` has.
    pub async fn start(mut settings: Settings, sandbox: Option<Router<Arc<App>>>) -> Result<Self> {
        let _lock = match &settings.database {
            Location::Sqlite(path) => {
                Some(store::lock_for_serving(path).with_context(|| format!("cannot open {}", path.display()))?)
            }
            Location::Postgres(_) => None,
        };
        let listener =
            http::bind(&settings.listen).await.with_context(|| format!("cannot listen on {}", settings.listen))?;
        let address = listener.local_addr()?;
        let (bookkeeper, Sources { payments, contracts }) = (open_books(&settings).await?, Sources::new(&settings)?);
        let accounts: Vec<_> = settings.merchants.iter().map(|merchant| merchant.account.clone()).collect();
        let specs = std::mem::take(&mut settings.merchants);
        let rules = settings.rules.clone();
        Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
            directory.adopt_settings(&specs, &rules.contracts)
        })
        .await
        .context("cannot store the settings' merchants")?;

        let Bookkeeper { store, clock, metrics, .. } = bookkeeper.clone();
        let sender = Sender::new(settings.guard, settings.webhook_timeout, clock.clone(), metrics.clone())?;
        let queue = Queue {
            store: store.clone(),
            clock,
            retries: Arc::new(settings.retries.clone()),
            timeout: settings.webhook_timeout,
            metrics,
        };
        let app = Arc::new(App::new(
            &settings,
            address,
            bookkeeper.clone(),
            queue.clone(),
            sender.clone(),
            sandbox.is_some(),
        ));
        let supervisor = Supervisor {
            bookkeeper: bookkeeper.clone(),
            chores: Box::new(move || housekeeping::tidy_forever(bookkeeper.clone()).boxed()),
            payments: payments.clone(),
            contracts,
            poll: settings.poll,
            health: app.health.clone(),
        };

        let (mut tasks, stop) = (JoinSet::new(), CancellationToken::new());
        tasks.spawn(supervisor.run(stop.clone()).map(|()| "watchers"));
        tasks
            .spawn(Dispatcher::new(queue, sender, settings.sweep_every, stop.clone()).run().map(|()| "delivery queue"));
        tasks.spawn(http::serve(listener, http::router(app.clone(), sandbox), stop.clone()).map(|()| "HTTP server"));
        let chores = async move {
            let listening = async {
                if let Location::Postgres(url) = &settings.database {
                    store.listen(url).await;
                }
            };
            tokio::join!(
                listening,
                app.trustlines.run(&payments, &settings.rules, &accounts),
                app.limiter.forget_idle_callers()
            );
        };
        tasks.spawn(stop.clone().run_until_cancelled_owned(chores).map(|_| "background chores"));
        Ok(Self { address, tasks, stop, _lock })
    }

    /// Runs until `told_to_stop`, then drains. If any part ends by itself, so does the whole, with
    /// an error: a service must never look healthy while it sees nothing.
    pub async fn run_until(mut self, told_to_stop: impl Future<Output = ()>) -> Result<()> {
        let outcome = tokio::select! {
            () = told_to_stop => Ok(()),
            Some(ended) = self.tasks.join_next() => Err(match ended {
                Ok(name) => anyhow!("the {name} ended unexpectedly"),
                Err(error) => anyhow!("a background task died: {error}"),
            }),
        };
        self.stop.cancel();
        if tokio::time::timeout(DRAIN, async { while self.tasks.join_next().await.is_some() {} }).await.is_err() {
            tracing::warn!("stopping with webhooks still in flight; they will be sent again");
        }
        self.tasks.shutdown().await;
        outcome
    }
}
