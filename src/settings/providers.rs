//! The Horizon and RPC servers to read from.

use anyhow::{Context, Result, anyhow, ensure};
use http::{HeaderName, HeaderValue};
use url::Url;

use super::{
    file::{Provider, Stellar},
    secrets::Resolver,
};
use crate::{
    domain::Network,
    source::{ProviderUrl, SourceKind},
};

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

/// Those of the source's kind come first. The default Horizon serves only as the source, and a URL that is listed
/// twice is one provider.
pub fn read(stellar: &Stellar, resolver: &Resolver) -> Result<Vec<(SourceKind, ProviderUrl)>> {
    let horizons = match &stellar.horizon_urls {
        Some(entries) => read_list("stellar.horizon_urls", entries, resolver)?,
        None if stellar.source == SourceKind::Horizon => Vec::from_iter(default_horizon(&stellar.network)),
        None => Vec::new(),
    };
    let nodes = read_list("stellar.rpc_urls", &stellar.rpc_urls, resolver)?;

    let mut listed: Vec<(SourceKind, ProviderUrl)> = Vec::new();
    for (kind, places) in [(SourceKind::Horizon, horizons), (SourceKind::Rpc, nodes)] {
        for entry in places.into_iter().map(|place| (kind, place)) {
            if !listed.contains(&entry) {
                listed.push(entry);
            }
        }
    }
    listed.sort_by_key(|(kind, _)| *kind != stellar.source);
    Ok(listed)
}

fn read_list(key: &str, entries: &[Provider], resolver: &Resolver) -> Result<Vec<ProviderUrl>> {
    let mut providers = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let provider = read_entry(entry, resolver).with_context(|| format!("{key}, entry {}", index + 1))?;
        providers.push(provider);
    }
    Ok(providers)
}

fn read_entry(entry: &Provider, resolver: &Resolver) -> Result<ProviderUrl> {
    let url = resolver.text(&entry.url)?;
    let mut provider = ProviderUrl::from(web_url(&url)?);
    for (name, value) in &entry.headers {
        let text = resolver.text(value)?;
        let mut value = HeaderValue::try_from(text).with_context(|| format!("the header {name}"))?;
        value.set_sensitive(true);
        provider.headers.insert(HeaderName::try_from(name)?, value);
    }
    Ok(provider)
}
