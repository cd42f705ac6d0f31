//! The HTTP API: a file for each resource, and no rules of its own.

#[macro_use]
mod extract;

mod bindings;
mod coinland;
mod creation;
mod deliveries;
mod endpoints;
mod error;
mod events;
mod export;
mod gate;
mod merchants;
mod openapi;
mod operations;
mod overview;
mod payments;
mod payouts;
mod server;
mod transfers;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::{Router, middleware};
use utoipa_axum::router::OpenApiRouter;

use self::gate::{Caller, Limiter};
pub use self::{error::ApiError, openapi::document as openapi, server::serve};
use crate::{
    delivery::{Guard, Queue, Sender},
    domain::{Secret, Time},
    ingest::{Bookkeeper, Health, Trustlines, Work},
    settings::Settings,
    store::{self, Db},
};

type Routes = OpenApiRouter<Arc<App>>;
type State = axum::extract::State<Arc<App>>;
type Result<T, E = ApiError> = std::result::Result<T, E>;

/// What handlers share.
pub struct App {
    pub keeper: Bookkeeper,
    pub health: Arc<Health>,
    pub trustlines: Trustlines,
    pub limiter: Limiter,
    pub is_sandbox: bool,
    queue: Queue,
    sender: Sender,
    guard: Guard,
    manual_attempts: deliveries::ManualAttempts,
    public_url: String,
    admin_secret: Option<Secret>,
    /// How old the last ledger read may be for the service to count as ready.
    max_lag: Duration,
}

impl App {
    pub fn new(
        settings: &Settings,
        mut address: SocketAddr,
        keeper: Bookkeeper,
        queue: Queue,
        sender: Sender,
        is_sandbox: bool,
    ) -> Self {
        if address.ip().is_unspecified() {
            address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        Self {
            keeper,
            health: Arc::default(),
            trustlines: Trustlines::default(),
            limiter: Limiter::new(settings.requests_per_sec),
            is_sandbox,
            queue,
            sender,
            guard: settings.guard,
            manual_attempts: deliveries::ManualAttempts::default(),
            public_url: settings.public_url.clone().unwrap_or_else(|| format!("http://{address}")),
            admin_secret: settings.admin_secret.clone(),
            max_lag: settings.poll * 3 + Duration::from_secs(10),
        }
    }

    fn now(&self) -> Time {
        self.keeper.clock.now()
    }

    /// Passes a webhook URL through the guard. Blank counts as absent.
    async fn vet(&self, url: Option<String>) -> Result<Option<String>> {
        match url.filter(|url| !url.trim().is_empty()) {
            Some(url) => Ok(Some(self.guard.vet(&url).await?)),
            None => Ok(None),
        }
    }

    async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&App, &mut Db) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        Ok(self.keeper.store.read(move |db| job(&app, db)).await?)
    }

    /// A change to the caller's books, recorded as `action` on `subject` under the caller's key.
    async fn act<T: Send + 'static>(
        self: &Arc<Self>,
        caller: Caller,
        action: &'static str,
        subject: impl ToString,
        job: impl FnOnce(&App, &mut Work) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (app, merchant, subject) = (self.clone(), caller.merchant.clone(), subject.to_string());
        let recorded = move |work: &mut Work| {
            let outcome = job(&app, work)?;
            caller.record(work, action, &subject).map(|()| outcome)
        };
        Ok(self.keeper.work(&merchant, recorded).await?)
    }
}

impl Caller {
    fn record(&self, work: &mut Work, action: &str, subject: &str) -> store::Result<()> {
        work.db.record_action(&self.merchant, &self.key, action, subject, &mut work.moment)
    }
}

/// Runs work that takes several steps to its end, even if the caller hangs up.
async fn to_the_end<T: Send + 'static>(work: impl Future<Output = store::Result<T>> + Send + 'static) -> Result<T> {
    Ok(tokio::spawn(work).await.unwrap_or_else(crate::rethrow)?)
}

fn documented_routes() -> Routes {
    let resources = [
        payments::routes,
        transfers::routes,
        payouts::routes,
        bindings::routes,
        endpoints::routes,
        deliveries::routes,
        events::routes,
        overview::routes,
        merchants::routes,
    ];
    let v1 = resources.into_iter().fold(Routes::new(), |all, routes| all.merge(routes()));
    Routes::new().nest("/v1", v1).merge(coinland::routes()).merge(operations::routes())
}

pub fn router(app: Arc<App>, sandbox: Option<Router<Arc<App>>>) -> Router {
    Router::from(documented_routes())
        .merge(Router::from(payments::routes()))
        .merge(crate::web::routes())
        .merge(sandbox.unwrap_or_default())
        .layer(middleware::from_fn_with_state(app.clone(), gate::admit))
        .with_state(app)
}
