//! What the handlers share, and their ways into the store and the books.

use std::sync::{Arc, Mutex};

use axum::Router;

use super::{
    Result,
    caller::Caller,
    limiter::{Limiter, Visitor},
    visitors::Visitors,
};
use crate::{
    books::{Bookkeeper, MerchantTx},
    delivery::{Guard, ManualLimit, Queue, Sender},
    domain::{Asset, IntentId, Payout, Secret, Time},
    lock,
    merchants::Directory,
    rates::Rates,
    settings::Settings,
    source::Providers,
    store::{self, Db},
    wallets::{Asker, Inquiry, Outreach},
    watch::{Health, Readiness, Trustlines},
};

/// How many of the latest intents a start looks through for rates.
const INTENTS_RECALLED: usize = 500;

/// What handlers share.
pub struct App {
    pub bookkeeper: Bookkeeper,
    pub health: Arc<Health>,
    pub trustlines: Trustlines,
    pub limiter: Limiter,
    pub(crate) outreach: Outreach,
    pub(crate) sandbox: Option<SandboxExtension>,
    pub(super) queue: Queue,
    pub(super) sender: Sender,
    pub(super) guard: Guard,
    pub(super) manual_limit: ManualLimit,
    pub(crate) readiness: Readiness,
    pub(super) visitors: Visitors,
    pub(super) started_at: Time,
    admin_secret: Mutex<Option<Secret>>,
    rates: Mutex<Arc<Rates>>,
}

/// What `lumenhook sandbox` adds to the service.
pub struct SandboxExtension {
    pub routes: Router<Arc<App>>,
    /// The description of the API with those routes.
    pub openapi: String,
    pub is_horizon_down: Box<dyn Fn() -> bool + Send + Sync>,
}

impl App {
    pub fn new(
        settings: &Settings,
        bookkeeper: Bookkeeper,
        providers: Providers,
        queue: Queue,
        sender: Sender,
        sandbox: Option<SandboxExtension>,
    ) -> Self {
        Self {
            started_at: bookkeeper.clock.now(),
            bookkeeper,
            health: Arc::default(),
            trustlines: Trustlines::default(),
            limiter: Limiter::new(
                settings.requests_per_sec,
                settings.wallet_requests_per_hour,
                settings.trusted_proxies.clone(),
            ),
            outreach: Outreach::new(providers),
            sandbox,
            queue,
            sender,
            guard: settings.guard,
            manual_limit: ManualLimit::default(),
            admin_secret: Mutex::new(settings.admin_secret.clone()),
            readiness: Readiness::new(settings.poll),
            visitors: Visitors::new(),
            rates: Mutex::new(Arc::new(Rates::new(settings.rates.clone(), settings.rules.network.clone()))),
        }
    }

    pub(crate) fn rates(&self) -> Arc<Rates> {
        lock(&self.rates).clone()
    }

    pub(super) fn admin_secret(&self) -> Option<Secret> {
        lock(&self.admin_secret).clone()
    }

    pub(crate) async fn recall_rates(&self) -> store::Result<()> {
        let latest = self.bookkeeper.store.read(|db| db.latest_intents(INTENTS_RECALLED)).await?;
        self.rates().recall(&latest, self.now()).await;
        Ok(())
    }

    /// Takes the rates and the admin secret of reloaded settings.
    pub(crate) fn reload(&self, settings: &Settings) {
        *lock(&self.admin_secret) = settings.admin_secret.clone();
        let mut rates = lock(&self.rates);
        *rates = Arc::new(rates.with_settings(settings.rates.clone()));
    }

    pub(super) fn public_url(&self) -> &str {
        &self.bookkeeper.rules.public_url
    }

    pub(super) fn checkout_url(&self, payment: &IntentId) -> String {
        format!("{}/pay/{payment}", self.public_url())
    }

    /// `None` unless it was made to be claimed.
    pub(super) fn claim_url(&self, payout: &Payout) -> Option<String> {
        payout.claim_token.as_ref().map(|token| format!("{}/claim/{}", self.public_url(), token.expose()))
    }

    pub(super) fn now(&self) -> Time {
        self.bookkeeper.clock.now()
    }

    /// For a filter, which may also name an asset that is not listed.
    pub(crate) fn asset_named(&self, name: &str) -> Result<Asset> {
        match self.bookkeeper.rules.assets.resolve(Some(name)) {
            Ok(listed) => Ok(listed),
            Err(refusal) => Ok(name.parse().map_err(|_| refusal)?),
        }
    }

    pub(super) fn inquiry_of_merchant(&self) -> Inquiry<'_> {
        self.outreach.inquiry(Asker::Merchant)
    }

    pub(super) fn inquiry_of_visitor(&self, visitor: Visitor) -> Inquiry<'_> {
        self.outreach.inquiry(Asker::Visitor(Box::new(move || self.limiter.admits_question(&visitor))))
    }

    /// Passes a webhook URL through the guard. Blank counts as absent.
    pub(super) async fn vet(&self, url: Option<String>) -> Result<Option<String>> {
        match url {
            Some(url) if !url.trim().is_empty() => Ok(Some(self.guard.vet(&url).await?)),
            _ => Ok(None),
        }
    }

    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&App, &mut Db) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        Ok(self.bookkeeper.store.read(move |db| job(&app, db)).await?)
    }

    /// A read for a request with no key. Render the answer in `job` too: drawing a QR code would hold up
    /// webhooks if it were done on the async workers.
    pub(super) async fn visit<T: Send + 'static>(
        self: &Arc<Self>,
        page: impl ToString,
        job: impl FnOnce(&App, &mut Db) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        let turn = self.visitors.turn(&page.to_string()).await;
        let reading = self.bookkeeper.store.read_for_visitor(turn.queue, move |db| {
            let _turn = turn;
            job(&app, db)
        });
        Ok(reading.await?)
    }

    /// A change to the caller's books, recorded as `action` on `subject` under the caller's key.
    pub(super) async fn act<T: Send + 'static>(
        self: &Arc<Self>,
        caller: Caller,
        action: &'static str,
        subject: impl ToString,
        job: impl FnOnce(&App, &mut MerchantTx) -> crate::Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        let merchant = caller.merchant.clone();
        let subject = subject.to_string();
        let recorded = move |tx: &mut MerchantTx| -> crate::Result<T> {
            let outcome = job(&app, tx)?;
            caller.record(tx, action, &subject)?;
            Ok(outcome)
        };
        Ok(self.bookkeeper.transact(&merchant, recorded).await?)
    }

    /// The admin's change to merchants or their keys, in one commit.
    pub(super) async fn edit_directory<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&App, &mut Directory) -> crate::Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        let Bookkeeper { store, clock, .. } = &self.bookkeeper;
        Ok(Directory::edit(store, clock, move |directory| job(&app, directory)).await?)
    }
}
