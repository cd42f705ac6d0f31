//! Keeps webhooks away from private networks.
//!
//! A URL is checked when it is saved, and again for every attempt: an IP literal by
//! [`Guard::check`], and a name by the resolver, on the very addresses that are then connected to.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
    time::Duration,
};

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use super::lookup::{Urgency, lookup};
use crate::domain::Refusal;

const MAX_URL_BYTES: usize = 2048;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

/// IANA's special-purpose ranges. IPv6 outside `2000::/3` is refused as a whole.
static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
     192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
     ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20"
        .split_whitespace()
        .map(|range| range.parse().expect("the ranges above are well formed"))
        .collect()
});

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        // NAT64 carries an IPv4 address in its last four bytes.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
        }
        address => !SPECIAL.iter().any(|range| range.contains(&address)),
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub allow_private: bool,
    pub require_https: bool,
}

fn refuse(why: impl std::fmt::Display) -> Refusal {
    Refusal::invalid("invalid_webhook_url", format!("the webhook URL {why}"))
}

fn private(what: impl std::fmt::Display) -> Refusal {
    refuse(format_args!("points at {what}, which is not a public address"))
}

impl Guard {
    /// All that can be told without DNS. The URL parser has already turned any spelling of an
    /// IP literal, such as `0x7f.1`, into the address that would be connected to.
    pub fn check(&self, text: &str) -> Result<Url, Refusal> {
        let url = Url::parse(text.trim()).map_err(|error| refuse(format_args!("is not valid: {error}")))?;
        match url.scheme() {
            _ if url.as_str().len() > MAX_URL_BYTES => {
                return Err(refuse(format_args!("is longer than {MAX_URL_BYTES} bytes")));
            }
            "https" => {}
            "http" if !self.require_https => {}
            "http" => return Err(refuse("must be https on the public network")),
            _ => return Err(refuse("must start with https:// or http://")),
        }
        match url.host() {
            Some(Host::Ipv4(address)) => self.admit(address.into())?,
            Some(Host::Ipv6(address)) => self.admit(address.into())?,
            Some(Host::Domain(name))
                if !self.allow_private && name.trim_end_matches('.').rsplit('.').next() == Some("localhost") =>
            {
                return Err(private(name));
            }
            _ => {}
        }
        Ok(url)
    }

    /// For a URL that is about to be saved. A name that does not resolve just now is let through,
    /// so that a DNS outage fails no checkout; each attempt checks again.
    pub async fn vet(&self, text: &str) -> Result<String, Refusal> {
        let url = self.check(text)?;
        if let Some(name) = url.domain().filter(|_| !self.allow_private)
            && let Ok(Ok(addresses)) = tokio::time::timeout(LOOKUP_TIMEOUT, lookup(name, Urgency::CanBeSkipped)).await
        {
            addresses.iter().try_for_each(|address| self.admit(address.ip()))?;
        }
        Ok(url.into())
    }

    pub fn admit(&self, address: IpAddr) -> Result<(), Refusal> {
        if self.allow_private || is_public(address) { Ok(()) } else { Err(private(address)) }
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = *self;
        Box::pin(async move {
            let addresses = lookup(name.as_str(), Urgency::Needed).await?;
            addresses.iter().try_for_each(|address| guard.admit(address.ip()))?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

/// A URL fit for a log: without a user name, a password or a query, which may all be secret.
pub fn loggable(url: &str) -> String {
    Url::parse(url)
        .map_or_else(|_| "(not a URL)".into(), |url| format!("{}{}", url.origin().ascii_serialization(), url.path()))
}
