//! How often each caller may ask, and who the caller is behind a proxy.

use std::{
    collections::HashSet,
    hash::Hash,
    net::{IpAddr, Ipv6Addr, SocketAddr},
    num::NonZeroU32,
    sync::Mutex,
    time::Duration,
};

use axum::http::HeaderMap;
use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota};
use ipnet::IpNet;
use tokio::time::sleep;

use crate::{
    books::Crowd,
    domain::{LinkId, MerchantId, Refusal},
    lock,
};

/// Anyone can post a link's form, and each post stores an intent. Each [`Crowd`] of a link has this allowance.
const LINK_POSTS: Quota = Quota::per_second(NonZeroU32::new(5).unwrap()).allow_burst(NonZeroU32::new(100).unwrap());
/// The posts of one client to one link that count as a newcomer's. In the longest life of an intent, they come to
/// fewer than the open intents that are kept for newcomers.
const FIRST_POSTS: NonZeroU32 = NonZeroU32::new(10).unwrap();
const ONE_MORE_EVERY: Duration = Duration::from_hours(2);
/// Of each kind of allowance that strangers can multiply. While so many are remembered, nobody gets one.
const MAX_REMEMBERED: usize = 100_000;
/// What clients past their limit may cost the database, all together: a look for the page that one names, and a
/// reading of all the keys in force.
const PAGE_LOOKUPS: Quota = Quota::per_second(NonZeroU32::new(2000).unwrap());
const KEY_LISTINGS: Quota = Quota::per_second(NonZeroU32::MIN);
const MEASUREMENTS: Quota = Quota::per_second(NonZeroU32::new(20).unwrap());
/// What one client may have asked of the providers through one page: enough for several tries at paying.
const PAGE_QUESTIONS: NonZeroU32 = NonZeroU32::new(30).unwrap();
const ONE_MORE_PAGE_QUESTION_EVERY: Duration = Duration::from_secs(20);
/// Those of its questions, through all pages, that count as a newcomer's.
const FIRST_QUESTIONS: NonZeroU32 = NonZeroU32::new(20).unwrap();
const ONE_MORE_FIRST_QUESTION_EVERY: Duration = Duration::from_mins(2);
/// An eighth of the hour's questions can come at once. By default that is 60, and a public Horizon allows 100.
const BURSTS_IN_AN_HOUR: NonZeroU32 = NonZeroU32::new(8).unwrap();
/// A quarter of the questions is kept for when the crowds have used theirs. Each [`Errand`] of a merchant may take a
/// few of those, so that a flood of one shop's checkout shuts out neither another shop nor a claim.
const KEPT_ONE_IN: NonZeroU32 = NonZeroU32::new(4).unwrap();
const KEPT_FOR_AN_ERRAND: NonZeroU32 = NonZeroU32::new(4).unwrap();
const ONE_MORE_KEPT_EVERY: Duration = Duration::from_mins(4);
/// The first 64 bits of an IPv6 address.
const IPV6_NETWORK: Ipv6Addr = Ipv6Addr::new(0xffff, 0xffff, 0xffff, 0xffff, 0, 0, 0, 0);

/// Whose allowance a request is counted against.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Client {
    /// The hash of an API key that has been seen to be in force.
    Key(String),
    Address(IpAddr),
    /// The id in a payer's page, which only those who were given the page know.
    Page(String),
    Unknown,
}

/// What a visitor's questions to a provider are for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Errand {
    Writing,
    Submitting,
    Claiming,
}

/// Someone with no key who has the providers asked.
pub(super) struct Visitor {
    pub client: Client,
    /// The id of what they pay or claim.
    pub page: String,
    pub merchant: MerchantId,
    pub errand: Errand,
}

pub struct Limiter {
    clients: DefaultKeyedRateLimiter<Client>,
    links: DefaultKeyedRateLimiter<(LinkId, Crowd)>,
    posters: DefaultKeyedRateLimiter<(LinkId, Client)>,
    page_questions: DefaultKeyedRateLimiter<(String, Client)>,
    first_questions: DefaultKeyedRateLimiter<Client>,
    questions: DefaultKeyedRateLimiter<Crowd>,
    errands: DefaultKeyedRateLimiter<(MerchantId, Errand)>,
    kept_questions: DefaultDirectRateLimiter,
    measurements: DefaultDirectRateLimiter,
    page_lookups: DefaultDirectRateLimiter,
    key_listings: DefaultDirectRateLimiter,
    /// Hashes. They only pick the allowance: the database says whether a key is in force.
    known_keys: Mutex<HashSet<String>>,
    trusted_proxies: Vec<IpNet>,
}

impl Limiter {
    pub(super) fn new(per_second: NonZeroU32, questions_per_hour: NonZeroU32, trusted_proxies: Vec<IpNet>) -> Self {
        let slowly =
            |burst, one_more_every| Quota::with_period(one_more_every).expect("it is not zero").allow_burst(burst);
        let hourly = |count: NonZeroU32| Quota::per_hour(count).allow_burst(count.div_ceil(BURSTS_IN_AN_HOUR));
        let kept = questions_per_hour.div_ceil(KEPT_ONE_IN);
        let of_each_crowd = NonZeroU32::new((questions_per_hour.get() - kept.get()) / 2).unwrap_or(NonZeroU32::MIN);
        Self {
            clients: DefaultKeyedRateLimiter::keyed(Quota::per_second(per_second)),
            links: DefaultKeyedRateLimiter::keyed(LINK_POSTS),
            posters: DefaultKeyedRateLimiter::keyed(slowly(FIRST_POSTS, ONE_MORE_EVERY)),
            page_questions: DefaultKeyedRateLimiter::keyed(slowly(PAGE_QUESTIONS, ONE_MORE_PAGE_QUESTION_EVERY)),
            first_questions: DefaultKeyedRateLimiter::keyed(slowly(FIRST_QUESTIONS, ONE_MORE_FIRST_QUESTION_EVERY)),
            questions: DefaultKeyedRateLimiter::keyed(hourly(of_each_crowd)),
            errands: DefaultKeyedRateLimiter::keyed(slowly(KEPT_FOR_AN_ERRAND, ONE_MORE_KEPT_EVERY)),
            kept_questions: DefaultDirectRateLimiter::direct(hourly(kept)),
            measurements: DefaultDirectRateLimiter::direct(MEASUREMENTS),
            page_lookups: DefaultDirectRateLimiter::direct(PAGE_LOOKUPS),
            key_listings: DefaultDirectRateLimiter::direct(KEY_LISTINGS),
            known_keys: Mutex::default(),
            trusted_proxies,
        }
    }

    pub(super) fn client_at(&self, peer: IpAddr, headers: &HeaderMap) -> Client {
        match origin(peer, headers, &self.trusted_proxies) {
            // One machine commands a whole /64.
            IpAddr::V6(address) => Client::Address(IpAddr::V6(address & IPV6_NETWORK)),
            address => Client::Address(address),
        }
    }

    pub(super) fn admits(&self, client: &Client) -> bool {
        self.clients.check_key(client).is_ok()
    }

    /// `None` for a key that may be a guess, which is counted against its address.
    pub(super) fn client_with(&self, key_hash: &str) -> Option<Client> {
        lock(&self.known_keys).get(key_hash).cloned().map(Client::Key)
    }

    pub(super) fn learn_keys(&self, hashes: impl IntoIterator<Item = String>) {
        lock(&self.known_keys).extend(hashes);
    }

    pub(super) fn forget_key(&self, hash: &str) {
        lock(&self.known_keys).remove(hash);
    }

    pub(super) fn admits_key_listing(&self) -> bool {
        self.key_listings.check().is_ok()
    }

    pub(super) fn admits_page_lookup(&self) -> bool {
        self.page_lookups.check().is_ok()
    }

    /// Whether `/metrics` may read the database now. It is never refused, so strangers cannot blind a monitor.
    pub(super) fn admits_measurement(&self) -> bool {
        self.measurements.check().is_ok()
    }

    /// Many buyers may share an address, so one that has posted often is not refused. It only gives way.
    pub(super) fn count_post(&self, link: &LinkId, client: Client) -> Result<Crowd, Refusal> {
        let is_newcomer = has_room(&self.posters, &(link.clone(), client));
        let crowd = if is_newcomer { Crowd::Newcomers } else { Crowd::Frequent };
        if self.links.check_key(&(link.clone(), crowd)).is_err() {
            let why = "too many payments are being started through this link; try again in a moment";
            return Err(Refusal::limited("rate_limited", why));
        }
        Ok(crowd)
    }

    /// Whether a request with no key may put one more question to a provider. The rest of the provider's limit is the
    /// watchers'.
    pub(super) fn admits_question(&self, visitor: &Visitor) -> bool {
        let Visitor { client, page, merchant, errand } = visitor;
        if !has_room(&self.page_questions, &(page.clone(), client.clone())) {
            return false;
        }
        let admits = |crowd| self.questions.check_key(&crowd).is_ok();
        if (has_room(&self.first_questions, client) && admits(Crowd::Newcomers)) || admits(Crowd::Frequent) {
            return true;
        }
        has_room(&self.errands, &(merchant.clone(), *errand)) && self.kept_questions.check().is_ok()
    }

    /// Never returns.
    pub async fn forget_idle_callers(&self) {
        loop {
            sleep(Duration::from_secs(10)).await;
            forget_idle(&self.clients);
            forget_idle(&self.links);
            forget_idle(&self.posters);
            forget_idle(&self.page_questions);
            forget_idle(&self.first_questions);
            forget_idle(&self.errands);
        }
    }
}

fn has_room<K: Clone + Eq + Hash>(allowances: &DefaultKeyedRateLimiter<K>, key: &K) -> bool {
    allowances.len() < MAX_REMEMBERED && allowances.check_key(key).is_ok()
}

fn forget_idle<K: Clone + Eq + Hash>(allowances: &DefaultKeyedRateLimiter<K>) {
    allowances.retain_recent();
    allowances.shrink_to_fit();
}

/// Each proxy adds its own client at the end of `X-Forwarded-For`. Whatever stands before the last one that is not
/// a trusted proxy may be made up.
fn origin(peer: IpAddr, headers: &HeaderMap, trusted_proxies: &[IpNet]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut client = peer.to_canonical();
    while trusted_proxies.iter().any(|range| range.contains(&client)) {
        let Some(earlier) = hops.next().and_then(parse_hop) else { break };
        client = earlier.to_canonical();
    }
    client
}

/// Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(hop).ok()?.trim();
    match text.parse::<SocketAddr>() {
        Ok(socket) => Some(socket.ip()),
        Err(_) => text.trim_matches(['[', ']']).parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_trusted_proxy_names_the_client() {
        let trusted = ["10.0.0.0/8".parse().unwrap()];
        let cases: &[(&str, &str, &[&str], &str)] = &[
            ("a stranger's header", "203.0.113.1", &["198.51.100.7"], "203.0.113.1"),
            ("a proxy's", "10.0.0.1", &["198.51.100.7"], "198.51.100.7"),
            ("no header", "10.0.0.1", &[], "10.0.0.1"),
            ("a made-up start", "10.0.0.1", &["192.0.2.9, 198.51.100.7"], "198.51.100.7"),
            ("two proxies, two lines", "10.0.0.1", &["192.0.2.9", "198.51.100.7 ,10.0.0.2"], "198.51.100.7"),
            ("with a port", "10.0.0.1", &["198.51.100.7:5000"], "198.51.100.7"),
            ("IPv6, through a mapped peer", "::ffff:10.0.0.1", &["[2001:db8::1]"], "2001:db8::1"),
            ("nothing is read past nonsense", "10.0.0.1", &["192.0.2.9, unknown"], "10.0.0.1"),
        ];
        for (name, peer, lines, client) in cases {
            let mut headers = HeaderMap::new();
            for line in *lines {
                headers.append("x-forwarded-for", line.parse().unwrap());
            }
            assert_eq!(origin(peer.parse().unwrap(), &headers, &trusted).to_string(), *client, "{name}");
        }
    }
}
