//! What the handlers share, and their ways into the store and the books.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use super::{
    Result,
    api::ManualAttempts,
    gate::{Caller, Limiter},
};
use crate::{
    books::{Bookkeeper, MerchantTx},
    delivery::{Guard, Queue, Sender},
    domain::{Secret, Time},
    settings::Settings,
    store::{self, Db},
    watch::{Health, Trustlines},
};

/// What handlers share.
pub struct App {
    pub(crate) bookkeeper: Bookkeeper,
    /// The same, under its released name.
    #[doc(hidden)]
    pub keeper: Bookkeeper,
    pub health: Arc<Health>,
    pub trustlines: Trustlines,
    pub limiter: Limiter,
    pub is_sandbox: bool,
    pub(super) queue: Queue,
    pub(super) sender: Sender,
    pub(super) guard: Guard,
    pub(super) manual_attempts: ManualAttempts,
    pub(super) public_url: String,
    pub(super) admin_secret: Option<Secret>,
    /// How old the last ledger read may be for the service to count as ready.
    pub(super) max_lag: Duration,
}

impl App {
    pub fn new(
        settings: &Settings,
        mut address: SocketAddr,
        bookkeeper: Bookkeeper,
        queue: Queue,
        sender: Sender,
        is_sandbox: bool,
    ) -> Self {
        if address.ip().is_unspecified() {
            address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        Self {
            keeper: bookkeeper.clone(),
            bookkeeper,
            health: Arc::default(),
            trustlines: Trustlines::default(),
            limiter: Limiter::new(settings.requests_per_sec),
            is_sandbox,
            queue,
            sender,
            guard: settings.guard,
            manual_attempts: ManualAttempts::default(),
            public_url: settings.public_url.clone().unwrap_or_else(|| format!("http://{address}")),
            admin_secret: settings.admin_secret.clone(),
            max_lag: settings.poll * 3 + Duration::from_secs(10),
        }
    }

    pub(super) fn now(&self) -> Time {
        self.bookkeeper.clock.now()
    }

    /// Passes a webhook URL through the guard. Blank counts as absent.
    pub(super) async fn vet(&self, url: Option<String>) -> Result<Option<String>> {
        match url.filter(|url| !url.trim().is_empty()) {
            Some(url) => Ok(Some(self.guard.vet(&url).await?)),
            None => Ok(None),
        }
    }

    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&App, &mut Db) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        Ok(self.bookkeeper.store.read(move |db| job(&app, db)).await?)
    }

    /// A change to the caller's books, recorded as `action` on `subject` under the caller's key.
    pub(super) async fn act<T: Send + 'static>(
        self: &Arc<Self>,
        caller: Caller,
        action: &'static str,
        subject: impl ToString,
        job: impl FnOnce(&App, &mut MerchantTx) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (app, merchant, subject) = (self.clone(), caller.merchant.clone(), subject.to_string());
        let recorded = move |tx: &mut MerchantTx| {
            let outcome = job(&app, tx)?;
            caller.record(tx, action, &subject).map(|()| outcome)
        };
        Ok(self.bookkeeper.transact(&merchant, recorded).await?)
    }
}

impl Caller {
    pub(super) fn record(&self, tx: &mut MerchantTx, action: &str, subject: &str) -> store::Result<()> {
        tx.db.record_action(&self.merchant, &self.key, action, subject, &mut tx.context)
    }
}
