//! The service's settings: read from a file and the environment, and checked as a whole.

mod environment;
mod file;

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use url::Url;

use self::file::{File, Stellar};
use crate::{
    delivery::{Guard, Retries, profile},
    domain::{Amount, Asset, Assets, Network, Rules, Secret, relay::Contract},
    merchants::MerchantSpec,
    source::{ProviderUrl, SourceKind},
    store::Location,
};

const SHORT_SECRET_CHARS: usize = 32;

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

pub fn default_horizon(network: &Network) -> Option<ProviderUrl> {
    let url = match network.to_string().as_str() {
        "public" => "https://horizon.stellar.org",
        "testnet" => "https://horizon-testnet.stellar.org",
        _ => return None,
    };
    Url::parse(url).ok().map(ProviderUrl::from)
}

/// No error repeats the URL, which may hold a key.
pub fn web_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).map_err(|error| anyhow!("this is not a URL: {error}"))?;
    ensure!(matches!(url.scheme(), "http" | "https"), "the URL must start with https:// or http://");
    Ok(url)
}

fn seconds(key: &str, secs: u64, allowed: std::ops::RangeInclusive<u64>) -> Result<Duration> {
    ensure!(allowed.contains(&secs), "{key} must be from {} to {}", allowed.start(), allowed.end());
    Ok(Duration::from_secs(secs))
}

fn rules(file: &File) -> Result<Rules> {
    let Stellar { network, assets, dust_below, expiry_margin_secs, .. } = &file.stellar;
    let listed = match assets {
        Some(assets) => assets.iter().map(|text| Asset::on_network(text, network)).collect(),
        None => Ok([Asset::Native].into_iter().chain(network.circle_asset("USDC")).collect()),
    };
    let assets = listed.and_then(Assets::new).map_err(|why| anyhow!("stellar.assets: {why}"))?;
    let dust = |(name, amount): (&String, &toml::Value)| {
        let asset = assets.resolve(Some(name)).or_else(|_| Asset::on_network(name, network))?;
        let amount: Amount = amount
            .as_str()
            .map_or_else(|| amount.to_string().parse(), str::parse)
            .map_err(|why| format!("{name:.12} {why}"))?;
        Ok((asset, amount))
    };
    let dust_below = dust_below
        .iter()
        .map(dust)
        .collect::<Result<HashMap<_, _>, String>>()
        .map_err(|why| anyhow!("stellar.dust_below: {why}"))?;

    let mut contracts: Vec<Contract> = Vec::new();
    for entry in &file.contracts {
        ensure!(entry.id.is_contract(), "contracts: the id {} is not a contract address (C…)", entry.id);
        for other in &contracts {
            ensure!(other.id != entry.id, "contracts: {} is listed twice", entry.id);
            ensure!(
                (&other.merchant, other.kind) != (&entry.merchant, entry.kind),
                "contracts: the merchant {} has two of kind {}",
                entry.merchant,
                entry.kind
            );
        }
        contracts.push(Contract {
            id: entry.id.clone(),
            merchant: entry.merchant.clone(),
            kind: entry.kind,
            token: entry.token.trim().to_owned(),
        });
    }
    let expiry_margin = seconds("stellar.expiry_margin_secs", *expiry_margin_secs, 0..=86_400)?;
    Ok(Rules { network: network.clone(), assets, dust_below, expiry_margin, contracts })
}

/// Reads the values that may stand elsewhere than in the file.
struct Resolver<'a> {
    folder: &'a Path,
    environment: Environment<'a>,
    warnings: Vec<String>,
}

impl Resolver<'_> {
    fn text(&self, value: &file::Sourced) -> Result<String> {
        let text = match value {
            file::Sourced::Here(text) => text.clone(),
            file::Sourced::Env(name) => {
                (self.environment)(name).with_context(|| format!("the environment variable {name} is not set"))?
            }
            file::Sourced::File(path) => {
                std::fs::read_to_string(self.folder.join(path)).with_context(|| format!("cannot read {path}"))?
            }
        };
        Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
    }

    fn secret(&mut self, key: &str, value: &file::Sourced) -> Result<Secret> {
        let text = self.text(value).context(key.to_owned())?;
        let letters = text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let is_placeholder = text.contains('…')
            || (text.starts_with('<') && text.ends_with('>'))
            || ["changeme", "replaceme", "placeholder"].iter().any(|word| letters.contains(word));
        if letters.is_empty()
            || is_placeholder
            || ["yoursecret", "yourkey", "yourapikey", "yourwebhooksecret"].iter().any(|word| letters.starts_with(word))
        {
            bail!("{key} is empty or still a placeholder; `openssl rand -hex 32` makes a good one");
        }
        if text.chars().count() < SHORT_SECRET_CHARS {
            self.warnings.push(format!("{key} is shorter than {SHORT_SECRET_CHARS} characters"));
        }
        Ok(Secret::new(text))
    }

    fn database(&self, value: &file::Sourced) -> Result<Location> {
        let text = self.text(value)?;
        match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => {
                Ok(Location::Postgres(Box::new(text.parse().map_err(|why: String| anyhow!(why))?)))
            }
            Some(_) => bail!("this must be a file's path or a postgres:// URL"),
            None if text.is_empty() || text == ":memory:" => {
                bail!("this must name a file: payments have to outlast the process")
            }
            None => Ok(Location::Sqlite(self.folder.join(text))),
        }
    }

    fn providers(&self, key: &str, entries: &[file::Provider]) -> Result<Vec<ProviderUrl>> {
        let provider = |entry: &file::Provider| {
            let mut place = ProviderUrl::from(web_url(&self.text(&entry.url)?)?);
            for (name, value) in &entry.headers {
                let mut value =
                    http::HeaderValue::try_from(self.text(value)?).with_context(|| format!("the header {name}"))?;
                value.set_sensitive(true);
                place.headers.insert(http::HeaderName::try_from(name)?, value);
            }
            anyhow::Ok(place)
        };
        entries
            .iter()
            .zip(1..)
            .map(|(entry, number)| provider(entry).with_context(|| format!("{key}, entry {number}")))
            .collect()
    }

    fn merchants(&mut self, entries: &[file::Merchant], guard: Guard) -> Result<Vec<MerchantSpec>> {
        let (mut ids, mut accounts, mut keys) = (HashSet::new(), HashSet::new(), HashSet::new());
        let mut specs = Vec::new();
        for entry in entries {
            let key = |name: &str| format!("the merchant {}: {name}", entry.id);
            let secret = entry.webhook_secret.as_ref().with_context(|| key("webhook_secret is missing"))?;
            let (api_key, webhook_secret) =
                (self.secret(&key("api_key"), &entry.api_key)?, self.secret(&key("webhook_secret"), secret)?);
            let profile = entry
                .webhook_profile
                .as_deref()
                .map_or(Ok(profile::default()), profile::named)
                .with_context(|| key("webhook_profile"))?;
            profile::check_secret(profile, &webhook_secret).with_context(|| key("webhook_secret"))?;
            let url = entry.webhook_url.as_deref().filter(|url| !url.trim().is_empty());
            let webhook_url =
                url.map(|url| guard.check(url).map(String::from)).transpose().with_context(|| key("webhook_url"))?;
            ensure!(ids.insert(&entry.id), key("the id is used twice"));
            ensure!(accounts.insert(&entry.account), key("the account is another merchant's too"));
            ensure!(keys.insert(api_key.expose().to_owned()), key("the api_key is another merchant's too"));
            let (id, account, bind_customers) = (entry.id.clone(), entry.account.clone(), entry.bind_customers);
            specs.push(MerchantSpec {
                id,
                account,
                api_key,
                webhook_secret,
                webhook_url,
                webhook_profile: profile.name(),
                bind_customers,
            });
        }
        Ok(specs)
    }
}
