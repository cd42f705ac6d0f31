//! The Horizon and RPC servers to read from.

use anyhow::{Context, Result, anyhow, ensure};
use url::Url;

use super::{file, secrets::Resolver};
use crate::{domain::Network, source::ProviderUrl};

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

impl Resolver<'_> {
    pub fn providers(&self, key: &str, entries: &[file::Provider]) -> Result<Vec<ProviderUrl>> {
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
}
