//! The service's settings: read from a file and the environment, and checked as a whole.

mod environment;
mod file;
mod merchants;
mod providers;
mod rules;
mod secrets;

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};

pub use self::providers::{default_horizon, web_url};
use self::{file::File, rules::rules, secrets::Resolver};
use crate::{
    delivery::{Guard, Retries},
    domain::{Rules, Secret},
    merchants::MerchantSpec,
    source::{ProviderUrl, SourceKind},
    store::Location,
};

pub struct Settings {
    pub listen: String,
    pub database: Location,
    /// Without a closing slash.
    pub public_url: Option<String>,
    pub admin_secret: Option<Secret>,
    pub rules: Arc<Rules>,
    pub source: SourceKind,
    pub horizon_urls: Vec<ProviderUrl>,
    pub rpc_urls: Vec<ProviderUrl>,
    pub poll: Duration,
    pub guard: Guard,
    pub webhook_timeout: Duration,
    pub retries: Retries,
    /// The longest that the queue sleeps.
    pub sweep_every: Duration,
    pub requests_per_sec: std::num::NonZeroU32,
    pub merchants: Vec<MerchantSpec>,
    /// What is allowed, but unwise.
    pub warnings: Vec<String>,
}

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Settings {
    pub fn load(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => {
                anyhow!("there is no {}; `lumenhook init` writes one, and --config names another", path.display())
            }
            _ => anyhow!("cannot read {}: {error}", path.display()),
        })?;
        let folder = path.parent().unwrap_or(Path::new(""));
        Self::parse(&text, folder, &|name| std::env::var(name).ok()).with_context(|| path.display().to_string())
    }

    /// Relative paths are taken from `folder`.
    pub fn parse(text: &str, folder: &Path, environment: Environment) -> Result<Self> {
        let mut file = File::parse(text)?;
        let mut retries = Retries::default();
        let sweep_every = environment::apply(&mut file, &mut retries, environment)?;
        if let Some(delays) = &file.webhooks.retry_delays_ms {
            ensure!(delays.len() <= 1000, "webhooks.retry_delays_ms has more than 1000 entries");
            retries.delays = Some(delays.iter().map(|millis| Duration::from_millis((*millis).into())).collect());
        }
        let mut resolver = Resolver { folder, environment, warnings: Vec::new() };
        let (stellar, network) = (&file.stellar, &file.stellar.network);
        let guard = Guard { allow_private: file.webhooks.allow_private_targets, require_https: network.is_public() };
        if guard.allow_private && network.is_public() {
            resolver.warnings.push(
                "webhooks.allow_private_targets is on: any merchant can make lumenhook call into your network".into(),
            );
        }
        let settings = Self {
            listen: file.listen.trim().to_owned(),
            database: resolver.database(&file.database).context("database")?,
            public_url: file
                .public_url
                .as_deref()
                .map(web_url)
                .transpose()
                .context("public_url")?
                .map(|url| url.as_str().trim_end_matches('/').to_owned()),
            admin_secret: file
                .admin_secret
                .as_ref()
                .map(|secret| resolver.secret("admin_secret", secret))
                .transpose()?,
            rules: Arc::new(rules(&file)?),
            source: stellar.source,
            horizon_urls: match &stellar.horizon_urls {
                Some(urls) => resolver.providers("stellar.horizon_urls", urls)?,
                None => default_horizon(network).into_iter().collect(),
            },
            rpc_urls: resolver.providers("stellar.rpc_urls", &stellar.rpc_urls)?,
            poll: seconds("stellar.poll_interval_secs", stellar.poll_interval_secs, 1..=3600)?,
            guard,
            webhook_timeout: seconds("webhooks.timeout_secs", file.webhooks.timeout_secs, 1..=300)?,
            retries,
            sweep_every,
            requests_per_sec: file.limits.requests_per_sec,
            merchants: resolver.merchants(&file.merchants, guard)?,
            warnings: resolver.warnings,
        };
        ensure!(
            !settings.payment_urls().is_empty(),
            "stellar.source is {0}, so stellar.{0}_urls needs at least one URL",
            settings.source
        );
        ensure!(
            settings.rules.contracts.is_empty() || !settings.rpc_urls.is_empty(),
            "[[contracts]] needs stellar.rpc_urls, whatever the source"
        );
        Ok(settings)
    }

    /// The providers that payments are read from.
    pub fn payment_urls(&self) -> &[ProviderUrl] {
        match self.source {
            SourceKind::Horizon => &self.horizon_urls,
            SourceKind::Rpc => &self.rpc_urls,
        }
    }
}

fn seconds(key: &str, secs: u64, allowed: std::ops::RangeInclusive<u64>) -> Result<Duration> {
    ensure!(allowed.contains(&secs), "{key} must be from {} to {}", allowed.start(), allowed.end());
    Ok(Duration::from_secs(secs))
}
