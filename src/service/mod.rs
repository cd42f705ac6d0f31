//! Puts the parts together: the API, the watchers and the queue, which live and die as one.

mod reload;

use std::{fs::File, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use futures_util::{FutureExt, future};
use tokio::{sync::watch, task::JoinSet, time::timeout};
use tokio_util::sync::CancellationToken;

pub(crate) use self::reload::Reloader;
use self::reload::adopt_settings;
use crate::{
    alerts::{Comparison, missing_rates},
    books::Bookkeeper,
    delivery::{Dispatcher, Queue, Sender},
    domain::Account,
    http::{self, App, SandboxExtension},
    settings::Settings,
    source::{Providers, ReqwestTransport, SourceKind, Transport},
    store::{self, Location, Store},
    upkeep::housekeeping,
    watch::{Supervisor, balances},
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
        let payments = Providers::new(&settings.providers, &transport, &settings.rules, &settings.clock, settings.poll);
        Ok(Self { contracts: payments.of_kind(SourceKind::Rpc), payments })
    }
}

pub async fn open_books(settings: &Settings) -> Result<Bookkeeper> {
    let store = Store::open(&settings.database, &settings.rules.network)
        .await
        .with_context(|| format!("cannot open {}", settings.database))?;
    Ok(Bookkeeper { store, clock: settings.clock.clone(), rules: settings.rules.clone(), metrics: Arc::default() })
}

/// A running service. Dropping it stops everything at once, as a crash would.
pub struct Service {
    pub address: SocketAddr,
    /// Each gives its name when it ends.
    tasks: JoinSet<&'static str>,
    stop: CancellationToken,
    _lock: Option<File>,
}

impl Service {
    pub(crate) async fn start(mut settings: Settings, sandbox: Option<SandboxExtension>) -> Result<(Self, Reloader)> {
        let lock = lock_database(&settings.database)?;
        let listener =
            http::bind(&settings.listen).await.with_context(|| format!("cannot listen on {}", settings.listen))?;
        let address = listener.local_addr()?;
        settings.note_address(address);
        let bookkeeper = open_books(&settings).await?;
        if let Some(exposure) = bookkeeper.store.read(|db| db.exposure()).await?
            && !exposure.readers.is_empty()
        {
            tracing::warn!("{exposure}");
        }
        let sources = watch::Sender::new(Arc::new(Sources::new(&settings)?));

        let accounts = settings.merchants.iter().map(|merchant| merchant.account.clone()).collect();
        adopt_settings(&bookkeeper, &mut settings).await.context("cannot store the settings' merchants")?;

        let sender = Sender::new(
            settings.guard,
            settings.webhook_timeout,
            bookkeeper.clock.clone(),
            bookkeeper.metrics.clone(),
        )?
        .with_mailer(settings.mailer.clone());
        let queue = Queue {
            store: bookkeeper.store.clone(),
            clock: bookkeeper.clock.clone(),
            rules: bookkeeper.rules.clone(),
            retries: Arc::new(settings.retries.clone()),
            timeout: settings.webhook_timeout,
            metrics: bookkeeper.metrics.clone(),
        };
        let providers = sources.borrow().payments.clone();
        let app = Arc::new(App::new(&settings, bookkeeper.clone(), providers, queue.clone(), sender.clone(), sandbox));
        app.recall_rates().await?;
        let stop = CancellationToken::new();
        let dispatcher = Dispatcher::new(queue, sender, settings.sweep_every, stop.clone());
        let router = http::router(app.clone());
        let chores = background_chores(app.clone(), settings.database.clone(), sources.subscribe(), accounts);
        let Settings { poll, retention, alert_after, .. } = settings;
        let leaders_chores = LeadersChores { app: app.clone(), poll, retention, alert_after };
        let watchers = watch_chain(leaders_chores, sources.subscribe(), stop.clone());

        let mut service = Self { address, tasks: JoinSet::new(), stop: stop.clone(), _lock: lock };
        service.spawn("watchers", watchers);
        service.spawn("delivery queue", dispatcher.run());
        service.spawn("HTTP server", http::serve(listener, router, stop.clone()));
        service.spawn("background chores", stop.run_until_cancelled_owned(chores));
        Ok((service, Reloader { app, settings, sources }))
    }

    fn spawn(&mut self, name: &'static str, task: impl Future + Send + 'static) {
        self.tasks.spawn(async move {
            task.await;
            name
        });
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
        let all_ended = async { while self.tasks.join_next().await.is_some() {} };
        let drained = timeout(DRAIN, all_ended).await;
        if drained.is_err() {
            tracing::warn!("stopping with webhooks still in flight; they will be sent again");
        }
        self.tasks.shutdown().await;
        outcome
    }
}

/// Only one process may serve a SQLite file. Replicas share a PostgreSQL database.
fn lock_database(database: &Location) -> Result<Option<File>> {
    let Location::Sqlite(path) = database else { return Ok(None) };
    let lock = store::lock_for_serving(path).with_context(|| format!("cannot open {}", path.display()))?;
    Ok(Some(lock))
}

type LatestSources = watch::Receiver<Arc<Sources>>;

/// Waits for ever if nothing can reload them.
async fn replaced(sources: &mut LatestSources) {
    if sources.changed().await.is_err() {
        future::pending().await
    }
}

/// Returns once told to stop.
async fn watch_chain(chores: LeadersChores, mut sources: LatestSources, stop: CancellationToken) {
    let app = &chores.app;
    while !stop.is_cancelled() {
        let current = sources.borrow_and_update().clone();
        let chores_to_start = chores.clone();
        let providers = current.payments.clone();
        let supervisor = Supervisor {
            bookkeeper: app.bookkeeper.clone(),
            chores: Box::new(move || chores_to_start.clone().run(providers.clone()).boxed()),
            payments: current.payments.clone(),
            contracts: current.contracts.clone(),
            poll: chores.poll,
            health: app.health.clone(),
        };
        let outdated = stop.child_token();
        let end_when_replaced = async {
            outdated.run_until_cancelled(replaced(&mut sources)).await;
            outdated.cancel();
        };
        tokio::join!(supervisor.run(outdated.clone()), end_when_replaced);
    }
}

/// What only the watching replica does on the side.
#[derive(Clone)]
struct LeadersChores {
    app: Arc<App>,
    poll: Duration,
    retention: Duration,
    alert_after: Duration,
}

impl LeadersChores {
    /// Never returns.
    async fn run(self, providers: Providers) {
        let Self { app, poll, retention, alert_after } = self;
        let bookkeeper = &app.bookkeeper;
        let alerts = Comparison { bookkeeper: bookkeeper.clone(), readiness: app.readiness, after: alert_after };
        tokio::join!(
            housekeeping::tidy_forever(bookkeeper.clone(), retention),
            balances::compare_forever(bookkeeper.clone(), providers, poll),
            alerts.run_forever(),
            missing_rates::ask_forever(&bookkeeper.store, || app.rates(), alerts.period()),
        );
    }
}

/// What every replica does on the side. Never returns.
async fn background_chores(app: Arc<App>, database: Location, mut sources: LatestSources, accounts: Vec<Account>) {
    let hear_other_replicas = async {
        if let Location::Postgres(url) = &database {
            app.bookkeeper.store.listen(url).await;
        }
    };
    let check_trustlines = async {
        loop {
            let current = sources.borrow_and_update().clone();
            tokio::select! {
                () = app.trustlines.run(app.bookkeeper.clone(), current.payments.clone(), &accounts) => {}
                () = replaced(&mut sources) => {}
            }
        }
    };
    tokio::join!(hear_other_replicas, check_trustlines, app.limiter.forget_idle_callers());
}
