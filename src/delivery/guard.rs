//! Keeps webhooks away from private networks.
//!
//! A URL is checked when it is saved, and again for every attempt: an IP literal by
//! [`Guard::check`], and a name by the resolver, on the very addresses that are then connected to.

use std::{
    fmt::Display,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::LazyLock,
    time::Duration,
};

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::time::timeout;
use url::{Host, Url};

use super::lookup::{ASKER, Asker, lookup};
use crate::domain::Refusal;

const MAX_URL_BYTES: usize = 2048;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

/// IANA's special-purpose ranges.
const SPECIAL_RANGES: &[&str] = &[
    "0.0.0.0/8",       // "this network"
    "10.0.0.0/8",      // private
    "100.64.0.0/10",   // carrier-grade NAT
    "127.0.0.0/8",     // loopback
    "169.254.0.0/16",  // link-local
    "172.16.0.0/12",   // private
    "192.0.0.0/24",    // protocol assignments
    "192.0.2.0/24",    // documentation
    "192.88.99.0/24",  // 6to4 relays
    "192.168.0.0/16",  // private
    "198.18.0.0/15",   // benchmarking
    "198.51.100.0/24", // documentation
    "203.0.113.0/24",  // documentation
    "224.0.0.0/3",     // multicast, reserved and broadcast
    "::/3",            // with the next two, all IPv6 outside 2000::/3
    "4000::/2",        // unassigned
    "8000::/1",        // unique local, link-local and multicast, among others
    "2001::/23",       // protocol assignments
    "2001:db8::/32",   // documentation
    "2002::/16",       // 6to4
    "3fff::/20",       // documentation
];

static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    SPECIAL_RANGES.iter().map(|range| range.parse().expect("the ranges above are well formed")).collect()
});

/// `64:ff9b::/96`, whose addresses carry an IPv4 address in their last four bytes.
const NAT64_PREFIX: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

pub fn is_public(address: IpAddr) -> bool {
    let address = address.to_canonical();
    if let IpAddr::V6(v6) = address
        && v6.segments().starts_with(&NAT64_PREFIX)
    {
        let [.., a, b, c, d] = v6.octets();
        return is_public(Ipv4Addr::new(a, b, c, d).into());
    }
    !SPECIAL.iter().any(|range| range.contains(&address))
}

/// `localhost`, or any name under it.
fn is_localhost(name: &str) -> bool {
    let last_label = name.trim_end_matches('.').rsplit('.').next();
    last_label == Some("localhost")
}

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub allow_private: bool,
    pub require_https: bool,
}

fn refuse(why: impl Display) -> Refusal {
    Refusal::invalid("invalid_webhook_url", format!("the webhook URL {why}"))
}

fn private(what: impl Display) -> Refusal {
    refuse(format_args!("points at {what}, which is not a public address"))
}

impl Guard {
    /// All that can be told without DNS. The URL parser has already turned any spelling of an
    /// IP literal, such as `0x7f.1`, into the address that would be connected to.
    pub fn check(&self, text: &str) -> Result<Url, Refusal> {
        let url = Url::parse(text.trim()).map_err(|error| refuse(format_args!("is not valid: {error}")))?;
        if url.as_str().len() > MAX_URL_BYTES {
            return Err(refuse(format_args!("is longer than {MAX_URL_BYTES} bytes")));
        }

        match url.scheme() {
            "https" => {}
            "http" if !self.require_https => {}
            "http" => return Err(refuse("must be https on the public network")),
            _ => return Err(refuse("must start with https:// or http://")),
        }

        match url.host() {
            Some(Host::Ipv4(address)) => self.admit(address.into())?,
            Some(Host::Ipv6(address)) => self.admit(address.into())?,
            Some(Host::Domain(name)) if !self.allow_private && is_localhost(name) => {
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
        if !self.allow_private
            && let Some(name) = url.domain()
            && let Ok(Ok(addresses)) = timeout(LOOKUP_TIMEOUT, ASKER.scope(Asker::Saving, lookup(name))).await
        {
            self.admit_all(&addresses)?;
        }
        Ok(url.into())
    }

    pub fn admit(&self, address: IpAddr) -> Result<(), Refusal> {
        if self.allow_private || is_public(address) { Ok(()) } else { Err(private(address)) }
    }

    fn admit_all(&self, addresses: &[SocketAddr]) -> Result<(), Refusal> {
        for address in addresses {
            self.admit(address.ip())?;
        }
        Ok(())
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = *self;
        Box::pin(async move {
            let addresses = lookup(name.as_str()).await?;
            guard.admit_all(&addresses)?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::is_public;

    fn public(address: &str) -> bool {
        is_public(address.parse().unwrap())
    }

    #[test]
    fn a_special_ipv4_range_is_refused_to_its_edges_and_no_further() {
        let cases = [
            // The public address before it, its first and its last address, and the public one after it.
            ("9.255.255.255", "10.0.0.0", "10.255.255.255", "11.0.0.0"),
            ("100.63.255.255", "100.64.0.0", "100.127.255.255", "100.128.0.0"),
            ("126.255.255.255", "127.0.0.0", "127.255.255.255", "128.0.0.0"),
            ("169.253.255.255", "169.254.0.0", "169.254.255.255", "169.255.0.0"),
            ("172.15.255.255", "172.16.0.0", "172.31.255.255", "172.32.0.0"),
            ("191.255.255.255", "192.0.0.0", "192.0.0.255", "192.0.1.0"),
            ("192.0.1.255", "192.0.2.0", "192.0.2.255", "192.0.3.0"),
            ("192.88.98.255", "192.88.99.0", "192.88.99.255", "192.88.100.0"),
            ("192.167.255.255", "192.168.0.0", "192.168.255.255", "192.169.0.0"),
            ("198.17.255.255", "198.18.0.0", "198.19.255.255", "198.20.0.0"),
            ("198.51.99.255", "198.51.100.0", "198.51.100.255", "198.51.101.0"),
            ("203.0.112.255", "203.0.113.0", "203.0.113.255", "203.0.114.0"),
        ];
        for (before, first, last, after) in cases {
            assert!(public(before), "{before}");
            assert!(!public(first), "{first}");
            assert!(!public(last), "{last}");
            assert!(public(after), "{after}");
        }
    }

    #[test]
    fn other_addresses_are_judged_by_where_they_lead() {
        let cases = [
            ("the end of this network", "0.255.255.255", false),
            ("the first public IPv4", "1.0.0.0", true),
            ("the last public IPv4", "223.255.255.255", true),
            ("multicast", "224.0.0.0", false),
            ("broadcast", "255.255.255.255", false),
            ("unspecified", "::", false),
            ("loopback", "::1", false),
            ("below global unicast", "1fff:ffff::", false),
            ("global unicast", "2000::", true),
            ("above global unicast", "4000::", false),
            ("unique local", "fc00::", false),
            ("link-local", "fe80::", false),
            ("IPv6 multicast", "ff00::", false),
            ("protocol assignments", "2001:1ff::", false),
            ("just past them", "2001:200::", true),
            ("documentation", "2001:db8::", false),
            ("newer documentation", "3fff:fff::", false),
            ("6to4", "2002::", false),
            ("mapped, private", "::ffff:10.0.0.0", false),
            ("mapped, public", "::ffff:11.0.0.0", true),
            ("NAT64, private", "64:ff9b::10.0.0.0", false),
            ("NAT64, public", "64:ff9b::11.0.0.0", true),
            ("a site's own NAT64", "64:ff9b:1::11.0.0.0", false),
        ];
        for (name, address, expected) in cases {
            assert_eq!(public(address), expected, "{name}: {address}");
        }
    }
}
