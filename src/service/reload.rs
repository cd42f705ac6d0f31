//! Brings settings into force: the merchants at a start, and what can safely change while the service runs.

use std::{collections::BTreeSet, mem, sync::Arc};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use super::Sources;
use crate::{Error, books::Bookkeeper, http::App, merchants::Directory, settings::Settings, store};

/// Takes the merchants out of the settings, whose secrets need not stay in memory.
pub(super) async fn adopt_settings(bookkeeper: &Bookkeeper, settings: &mut Settings) -> crate::Result<()> {
    let merchants = mem::take(&mut settings.merchants);
    let rules = bookkeeper.rules.clone();
    let secrets: Vec<_> = merchants.iter().map(|spec| [spec.api_key.expose(), spec.webhook_secret.expose()]).collect();
    let digest = hex::encode(Sha256::digest(format!("{:?}", (&merchants, secrets, &rules.contracts))));
    let was_adopted = bookkeeper.store.read(|db| db.adopted_settings()).await?.as_ref() == Some(&digest);

    let adopting = Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
        directory.adopt_settings(&merchants, &rules.contracts)?;
        Ok(directory.db.set_adopted_settings(&digest)?)
    });
    match adopting.await {
        // As on a full disk. With other settings, a key that they have withdrawn would go on working.
        Err(Error::Store(store::Error::Unavailable(error))) if was_adopted => {
            tracing::warn!(error, "the database cannot be written; going on with the merchants that it holds");
            Ok(())
        }
        outcome => outcome,
    }
}

pub(crate) struct Reloader {
    pub(super) app: Arc<App>,
    /// Those in force, without their merchants.
    pub(super) settings: Settings,
    /// The watchers start again with each new value.
    pub(super) sources: watch::Sender<Arc<Sources>>,
}

impl Reloader {
    /// Takes the merchants, the admin secret, the providers and the rates, or on an error nothing. Gives the names of
    /// the other settings that have changed, and that need a restart.
    pub async fn reload(&mut self, mut new: Settings) -> Result<Vec<&'static str>> {
        let old = &mut self.settings;
        // The merchants and providers in such a file are meant for other books.
        ensure!(new.rules.network == old.rules.network, "stellar.network has changed, which needs a restart");
        ensure!(new.database.to_string() == old.database.to_string(), "database has changed, which needs a restart");
        new.check_providers_for(&old.rules).context("by the settings that hold until a restart")?;
        let changed = fixed_at_start(old).into_iter().zip(fixed_at_start(&new)).filter(|(old, new)| old != new);
        let needing_restart = changed.map(|((name, _), _)| name).collect();

        new.rules = old.rules.clone();
        new.poll = old.poll;
        let sources = Sources::new(&new)?;
        adopt_settings(&self.app.bookkeeper, &mut new).await.context("cannot store the settings' merchants")?;

        self.app.reload(&new);
        if new.providers != old.providers {
            old.source = new.source;
            old.providers = new.providers;
            self.app.outreach.replace_providers(sources.payments.clone());
            self.sources.send_replace(Arc::new(sources));
        }
        Ok(needing_restart)
    }
}

/// Each with a text that differs whenever the setting does. The texts may be secret.
fn fixed_at_start(settings: &Settings) -> [(&'static str, String); 18] {
    let rules = &settings.rules;
    let dust: BTreeSet<_> = rules.dust_below.iter().collect();
    let mail = settings.mailer.as_ref().map(|mailer| {
        let password = mailer.server().and_then(|server| Some(server.login.as_ref()?.password.expose()));
        (mailer.from(), mailer.server(), password)
    });
    [
        ("listen", settings.listen.clone()),
        ("database", settings.database.as_written().display().to_string()),
        ("public_url", format!("{:?}", settings.public_url)),
        ("stellar.confirm", rules.confirm.to_string()),
        ("stellar.assets", format!("{:?}", rules.assets.all())),
        ("stellar.poll_interval_secs", format!("{:?}", settings.poll)),
        ("stellar.expiry_margin_secs", format!("{:?}", rules.expiry_margin)),
        ("stellar.dust_below", format!("{dust:?}")),
        ("webhooks.allow_private_targets", format!("{:?}", settings.guard)),
        ("webhooks.timeout_secs", format!("{:?}", settings.webhook_timeout)),
        ("webhooks.retry_delays_ms", format!("{:?}", settings.retries)),
        ("webhooks.retention_days", format!("{:?}", settings.retention)),
        ("limits.requests_per_sec", settings.requests_per_sec.to_string()),
        ("limits.wallet_requests_per_hour", settings.wallet_requests_per_hour.to_string()),
        ("limits.trusted_proxies", format!("{:?}", settings.trusted_proxies)),
        ("alerts.after_secs", format!("{:?}", settings.alert_after)),
        ("email", format!("{mail:?}")),
        ("contracts", format!("{:?}", rules.contracts)),
    ]
}
