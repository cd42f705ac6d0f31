//! The service's settings: read from a file and the environment, and checked as a whole.

mod email;
mod environment;
mod file;
pub(crate) mod merchants;
mod providers;
mod rates;
mod rules;
mod secrets;

use std::{
    collections::HashSet,
    env, fs,
    io::ErrorKind,
    net::{IpAddr, SocketAddr},
    num::NonZeroU32,
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use ipnet::IpNet;

pub use self::providers::{default_horizon, web_url};
use self::{
    environment::{Environment, Variables},
    file::{File, seconds},
    secrets::Resolver,
};
use crate::{
    clock::Clock,
    delivery::{Guard, Mailer, Retries},
    domain::{Confirm, Rules, Secret, Time, rules::RETENTION},
    merchants::MerchantSpec,
    rates::RateSettings,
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
    /// In order of preference.
    pub providers: Vec<(SourceKind, ProviderUrl)>,
    pub poll: Duration,
    pub guard: Guard,
    pub webhook_timeout: Duration,
    pub retries: Retries,
    /// How long a condition must last to raise an alert.
    pub(crate) alert_after: Duration,
    pub(crate) mailer: Option<Mailer>,
    pub(crate) retention: Duration,
    /// The longest that the queue sleeps.
    pub sweep_every: Duration,
    pub requests_per_sec: NonZeroU32,
    /// What requests with no key may ask of the providers.
    pub wallet_requests_per_hour: NonZeroU32,
    pub(crate) trusted_proxies: Vec<IpNet>,
    pub merchants: Vec<MerchantSpec>,
    pub(crate) rates: RateSettings,
    /// The system's, except in a sandbox.
    pub(crate) clock: Clock,
    /// What is allowed, but unwise.
    pub warnings: Vec<String>,
}

impl Settings {
    pub fn load(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                anyhow!("there is no {}; `lumenhook init` writes one, and --config names another", path.display())
            }
            _ => anyhow!("cannot read {}: {error}", path.display()),
        })?;
        let folder = path.parent().unwrap_or(Path::new(""));
        Self::parse(&text, folder, &|name| env::var(name).ok()).with_context(|| path.display().to_string())
    }

    /// Relative paths are taken from `folder`.
    pub fn parse(text: &str, folder: &Path, environment: Environment) -> Result<Self> {
        let mut file = File::parse(text)?;
        let variables = Variables(environment);
        variables.override_file(&mut file)?;
        let mut retries = variables.retries()?;
        let sweep_every = variables.sweep_every()?;
        if let Some(delays_ms) = &file.webhooks.retry_delays_ms {
            retries.delays = Some(retry_delays(delays_ms)?);
        }

        let mut resolver = Resolver { folder, environment, warnings: Vec::new() };
        let is_public_network = file.stellar.network.is_public();
        let guard = Guard { allow_private: file.webhooks.allow_private_targets, require_https: is_public_network };
        if guard.allow_private && is_public_network {
            let warning =
                "webhooks.allow_private_targets is on: any merchant can make lumenhook call into your network";
            resolver.warnings.push(warning.into());
        }

        let database = resolver.database(&file.database).context("database")?;
        let public_url = match &file.public_url {
            Some(text) => Some(public_url(text).context("public_url")?),
            None => None,
        };
        let admin_secret = match &file.admin_secret {
            Some(secret) => Some(resolver.secret("admin_secret", secret)?),
            None => None,
        };

        let listen = file.listen.trim().to_owned();
        let rules = rules::read(&file, public_url.clone().unwrap_or_else(|| own_url(&listen)))?;
        let rates = rates::read(&file.rates, &rules.assets, &resolver)?;

        let settings = Self {
            listen,
            database,
            public_url,
            admin_secret,
            rules: Arc::new(rules),
            rates,
            clock: Clock::default(),
            source: file.stellar.source,
            providers: providers::read(&file.stellar, &resolver)?,
            poll: seconds("stellar.poll_interval_secs", file.stellar.poll_interval_secs, 1..=3600)?,
            guard,
            webhook_timeout: seconds("webhooks.timeout_secs", file.webhooks.timeout_secs, 1..=300)?,
            retries,
            alert_after: seconds("alerts.after_secs", file.alerts.after_secs, 0..=86_400)?,
            mailer: file.email.as_ref().map(|email| email::read(email, &resolver)).transpose()?,
            retention: retention(file.webhooks.retention_days)?,
            sweep_every,
            requests_per_sec: file.limits.requests_per_sec,
            wallet_requests_per_hour: file.limits.wallet_requests_per_hour,
            trusted_proxies: file.limits.trusted_proxies.iter().map(|text| proxy_range(text)).collect::<Result<_>>()?,
            merchants: merchants::read(&file.merchants, guard, &mut resolver)?,
            warnings: resolver.warnings,
        };
        settings.check_providers()?;
        Ok(settings)
    }

    /// Without a `public_url`, links need the port that the system has chosen.
    pub(crate) fn note_address(&mut self, address: SocketAddr) {
        if self.public_url.is_none() {
            Arc::make_mut(&mut self.rules).public_url = own_url(&address.to_string());
        }
    }

    fn check_providers(&self) -> Result<()> {
        ensure!(
            self.count_of(self.source) > 0,
            "stellar.source is {0}, so stellar.{0}_urls needs at least one URL",
            self.source
        );
        self.check_providers_for(&self.rules)
    }

    /// A reload keeps the rules that the service has started with.
    pub(crate) fn check_providers_for(&self, rules: &Rules) -> Result<()> {
        let has_contracts = !rules.contracts.is_empty();
        let nodes = self.count_of(SourceKind::Rpc);
        ensure!(!has_contracts || nodes > 0, "[[contracts]] needs stellar.rpc_urls, whatever the source");
        if rules.confirm == Confirm::Always {
            ensure!(self.providers.len() > 1, "stellar.confirm is always, which needs two providers");
            ensure!(
                !has_contracts || nodes > 1,
                "stellar.confirm is always, so [[contracts]] needs two stellar.rpc_urls"
            );
        }
        Ok(())
    }

    fn count_of(&self, kind: SourceKind) -> usize {
        self.providers.iter().filter(|(listed, _)| *listed == kind).count()
    }

    /// Why one party's word could decide about real money, if so.
    pub(crate) fn lone_word(&self) -> Option<&'static str> {
        let hosts: HashSet<_> = self.providers.iter().map(|(_, place)| place.url.host()).collect();
        if !self.rules.network.is_public() {
            None
        } else if self.rules.confirm == Confirm::Never {
            Some("stellar.confirm is never, so one provider's word credits and expires payments")
        } else if self.providers.len() == 1 {
            Some("only one provider is listed, so its word alone credits and expires payments")
        } else if hosts.len() == 1 {
            Some("all providers are on one host, so one operator's word credits and expires payments")
        } else if !self.rules.contracts.is_empty() && self.count_of(SourceKind::Rpc) == 1 {
            Some("only one RPC node is listed, so its word alone relays the contracts' events")
        } else {
            None
        }
    }

    /// Why a payer of real money could not safely follow a checkout link, if so.
    pub(crate) fn public_url_fault(&self) -> Option<&'static str> {
        if !self.rules.network.is_public() {
            return None;
        }
        let Some(url) = &self.public_url else {
            return Some("public_url is not set, so checkout links point at this machine's own address");
        };
        let is_reached_safely = Guard { allow_private: false, require_https: true }.check(url).is_ok();
        (!is_reached_safely).then_some("public_url is not a public https address, so payers cannot safely open it")
    }
}

fn retry_delays(delays_ms: &[u32]) -> Result<Vec<Duration>> {
    ensure!(delays_ms.len() <= 1000, "webhooks.retry_delays_ms has more than 1000 entries");
    Ok(delays_ms.iter().map(|&millis| Duration::from_millis(millis.into())).collect())
}

fn retention(days: Option<u32>) -> Result<Duration> {
    let Some(days) = days else { return Ok(RETENTION) };
    ensure!((1..=3650).contains(&days), "webhooks.retention_days must be from 1 to 3650");
    Ok(Time::DAY * days)
}

fn proxy_range(text: &str) -> Result<IpNet> {
    let text = text.trim();
    if let Ok(address) = text.parse::<IpAddr>() {
        return Ok(address.to_canonical().into());
    }
    text.parse().map_err(|_| anyhow!("limits.trusted_proxies: {text:?} is not an address, or a range like 10.0.0.0/8"))
}

fn public_url(text: &str) -> Result<String> {
    let url = web_url(text)?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

/// Where this machine itself reaches a service that listens on `listen`.
fn own_url(listen: &str) -> String {
    match listen.parse::<SocketAddr>() {
        Ok(address) if address.ip().is_unspecified() => format!("http://127.0.0.1:{}", address.port()),
        _ => format!("http://{listen}"),
    }
}
