//! The settings file, as written.

use std::{collections::BTreeMap, num::NonZeroU32, ops::RangeInclusive, time::Duration};

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Deserializer, de::Error};

use crate::{
    domain::{Account, Address, Confirm, MerchantId, Network, contracts::relay::ContractKind},
    source::SourceKind,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(default = "default_listen")]
    pub listen: String,
    #[serde(default = "default_database")]
    pub database: Sourced,
    pub public_url: Option<String>,
    pub admin_secret: Option<Sourced>,
    #[serde(default)]
    pub stellar: Stellar,
    #[serde(default)]
    pub webhooks: Webhooks,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub rates: Rates,
    #[serde(default)]
    pub alerts: Alerts,
    pub email: Option<Email>,
    #[serde(default)]
    pub merchants: Vec<Merchant>,
    #[serde(default)]
    pub contracts: Vec<Contract>,
}

fn default_listen() -> String {
    "127.0.0.1:3000".into()
}

fn default_database() -> Sourced {
    Sourced::Here("lumenhook.db".into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Stellar {
    pub network: Network,
    pub source: SourceKind,
    pub horizon_urls: Option<Vec<Provider>>,
    pub rpc_urls: Vec<Provider>,
    pub confirm: Confirm,
    pub assets: Option<Vec<String>>,
    pub poll_interval_secs: u64,
    pub expiry_margin_secs: u64,
    pub dust_below: BTreeMap<String, toml::Value>,
}

impl Default for Stellar {
    fn default() -> Self {
        Self {
            network: Network::testnet(),
            source: SourceKind::Horizon,
            horizon_urls: None,
            rpc_urls: Vec::new(),
            confirm: Confirm::Auto,
            assets: None,
            poll_interval_secs: 10,
            expiry_margin_secs: 10,
            dust_below: BTreeMap::new(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Webhooks {
    pub allow_private_targets: bool,
    pub timeout_secs: u64,
    pub retry_delays_ms: Option<Vec<u32>>,
    pub retention_days: Option<u32>,
}

impl Default for Webhooks {
    fn default() -> Self {
        Self { allow_private_targets: false, timeout_secs: 10, retry_delays_ms: None, retention_days: None }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    pub requests_per_sec: NonZeroU32,
    pub wallet_requests_per_hour: NonZeroU32,
    pub trusted_proxies: Vec<String>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            requests_per_sec: const { NonZeroU32::new(500).unwrap() },
            wallet_requests_per_hour: const { NonZeroU32::new(480).unwrap() },
            trusted_proxies: Vec::new(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Rates {
    pub fixed: BTreeMap<String, toml::Value>,
    /// Each is a name, or `{ name = …, url = … }`.
    pub sources: Vec<toml::Value>,
    pub max_age_secs: u64,
    pub max_spread_percent: toml::Value,
}

impl Default for Rates {
    fn default() -> Self {
        Self { fixed: BTreeMap::new(), sources: Vec::new(), max_age_secs: 120, max_spread_percent: 2.into() }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Alerts {
    pub after_secs: u64,
}

impl Default for Alerts {
    fn default() -> Self {
        Self { after_secs: 300 }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Email {
    pub smtp_url: Sourced,
    pub password: Option<Sourced>,
    pub from: String,
}

pub fn seconds(key: &str, secs: u64, allowed: RangeInclusive<u64>) -> Result<Duration> {
    ensure!(allowed.contains(&secs), "{key} must be from {} to {}", allowed.start(), allowed.end());
    Ok(Duration::from_secs(secs))
}

/// A number may be written as text or bare.
pub fn number_text(value: &toml::Value) -> String {
    match value {
        toml::Value::String(text) => text.clone(),
        number => number.to_string(),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Merchant {
    pub id: MerchantId,
    pub account: Account,
    pub api_key: Sourced,
    pub webhook_secret: Option<Sourced>,
    pub webhook_url: Option<String>,
    pub webhook_profile: Option<String>,
    #[serde(default)]
    pub bind_customers: bool,
    pub name: Option<String>,
    pub support_url: Option<String>,
    pub brand_color: Option<String>,
    /// A file's path, or a `data:` URL.
    pub logo: Option<String>,
    #[serde(default)]
    pub disabled: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    pub merchant: MerchantId,
    pub id: Address,
    pub kind: ContractKind,
    #[serde(default = "default_token")]
    pub token: String,
}

fn default_token() -> String {
    "USDC".into()
}

/// A value that may be secret: `"text"`, `{ env = "NAME" }` or `{ file = "path" }`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase", expecting = r#"write "text", { env = "NAME" } or { file = "path" }"#)]
pub enum Sourced {
    Env(String),
    File(String),
    #[serde(untagged)]
    Here(String),
}

/// A URL, or `{ url = …, headers = { Name = … } }`.
pub struct Provider {
    pub url: Sourced,
    pub headers: BTreeMap<String, Sourced>,
}

impl<'de> Deserialize<'de> for Provider {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            url: Sourced,
            #[serde(default)]
            headers: BTreeMap<String, Sourced>,
        }

        let reworded = |error: toml::de::Error| D::Error::custom(error.message());
        let value = toml::Value::deserialize(deserializer)?;
        if value.get("url").is_none() {
            let url = value.try_into().map_err(reworded)?;
            return Ok(Self { url, headers: BTreeMap::new() });
        }
        let Table { url, headers } = value.try_into().map_err(reworded)?;
        Ok(Self { url, headers })
    }
}

impl File {
    /// An error names the line and the key, but never shows the line: it may hold a secret.
    pub fn parse(text: &str) -> Result<Self> {
        let document = toml::Deserializer::parse(text)
            .map_err(|error| anyhow!("line {}: {}", line_of(&error, text), describe(&error)))?;
        serde_path_to_error::deserialize(document).map_err(|error| {
            let key = error.path();
            let cause = error.inner();
            anyhow!("line {}: {key}: {}", line_of(cause, text), describe(cause))
        })
    }
}

fn line_of(error: &toml::de::Error, text: &str) -> usize {
    let offset = error.span().map_or(0, |span| span.start);
    let lines_before = text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    lines_before + 1
}

/// serde quotes a string that stands where something else should, such as a lone URL. That string
/// may be a secret, and the error offers nothing but its prose, so the quote is cut out of that.
fn describe(error: &toml::de::Error) -> String {
    let message = error.message();
    let quotes_a_string = message.contains("string \"");
    let description = match message.rsplit_once(", expected") {
        Some((_, wanted)) if quotes_a_string => format!("found a string, expected{wanted}"),
        _ => message.replace("unknown field", "unknown setting"),
    };
    description.trim().to_owned()
}
