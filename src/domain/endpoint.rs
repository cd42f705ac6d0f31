//! Endpoints: where a merchant's webhooks go, and how they are signed.

use std::{fmt, str::FromStr};

use secrecy::{ExposeSecret, SecretString};

use super::{
    Destination, EndpointId, MerchantId, Refusal, Time,
    event::{EventType, SESSION_EXPIRED, is_well_formed},
};

const MAX_FILTER_ENTRIES: usize = 100;

named_enum! {
    /// The hash of the `envelope` profile's signature.
    Algorithm, "algorithm" {
        Sha256 = "sha256",
        Sha512 = "sha512",
        None = "none",
    }
}

/// Text that never shows in `Debug` output, and so never in a log.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into().into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// Unlike a derived implementation, this one never quotes the value in an error.
impl<'de> serde::Deserialize<'de> for Secret {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)
            .map_err(|_| serde::de::Error::custom("a secret must be a quoted string"))?;
        Ok(Self::new(text.trim()))
    }
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub merchant: MerchantId,
    pub id: EndpointId,
    /// Only the default endpoint may lack one. It then serves just the intents that bring their own.
    pub url: Option<String>,
    pub profile: String,
    pub algorithm: Algorithm,
    pub filter: EventFilter,
    pub secret: Secret,
    /// The secret before the last rotation, which counts until `overlap_until`.
    pub old_secret: Option<Secret>,
    pub overlap_until: Time,
    /// The merchant has read or supplied the secret, and so could verify a ping.
    pub secret_seen: bool,
    pub paused: bool,
    /// It was paused by a 410 from its URL, and not by the merchant.
    pub is_gone: bool,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Endpoint {
    pub fn new(merchant: MerchantId, id: EndpointId, profile: &str, secret: Secret, now: Time) -> Self {
        Self {
            merchant,
            id,
            url: None,
            profile: profile.to_owned(),
            algorithm: Algorithm::Sha256,
            filter: EventFilter::default(),
            secret,
            old_secret: None,
            overlap_until: Time::EPOCH,
            secret_seen: false,
            paused: false,
            is_gone: false,
            created_at: now,
            updated_at: now,
        }
    }

    /// Whether a pause keeps the destination from sending. Its own URL being gone says nothing of intents' URLs.
    pub fn holds(&self, destination: &Destination) -> bool {
        self.paused && (!self.is_gone || destination.origin.is_empty())
    }

    /// The old secret, while a rotation's overlap lasts.
    pub fn overlapping_secret(&self, now: Time) -> Option<&Secret> {
        self.old_secret.as_ref().filter(|_| now < self.overlap_until)
    }
}

/// The events that an endpoint wants: names, or prefixes that end in `*`. Empty means all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventFilter(Vec<String>);

impl EventFilter {
    /// A name outside lumenhook's own families is taken for a merchant's own event if it has a
    /// dot or an underscore. Any other unknown name is refused, since it would silently filter out everything.
    pub fn new(entries: &[String]) -> Result<Self, Refusal> {
        if entries.len() > MAX_FILTER_ENTRIES {
            return Err(Refusal::invalid(
                "invalid_event_type",
                format!("events has more than {MAX_FILTER_ENTRIES} entries"),
            ));
        }
        let known: Vec<_> = EventType::ALL.iter().map(|name| name.as_str()).chain([SESSION_EXPIRED]).collect();
        let check = |entry: &String| {
            let entry = entry.trim().to_ascii_lowercase();
            let family = entry.split_once(['.', '_']).map(|(family, _)| family.trim_end_matches('s'));
            let is_own = is_well_formed(entry.strip_suffix('*').unwrap_or(&entry))
                && family.is_some_and(|family| {
                    !["payment", "transfer", "payout", "binding", "settlement"].contains(&family)
                });
            if is_own || known.iter().any(|name| matches(&entry, name)) {
                return Ok(entry);
            }
            let why = format!("unknown event {entry:.80?}; use {}, or a dotted name of your own", known.join(", "));
            Err(Refusal::invalid("invalid_event_type", why))
        };
        entries.iter().map(check).collect::<Result<_, _>>().map(Self)
    }

    pub fn entries(&self) -> &[String] {
        &self.0
    }

    pub fn admits(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|entry| matches(entry, name))
    }
}

fn matches(entry: &str, name: &str) -> bool {
    match entry.strip_suffix('*') {
        Some(prefix) => name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)),
        None => entry.eq_ignore_ascii_case(name),
    }
}

impl fmt::Display for EventFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

impl FromStr for EventFilter {
    type Err = std::convert::Infallible;

    fn from_str(stored: &str) -> Result<Self, Self::Err> {
        Ok(Self(stored.split_whitespace().map(str::to_owned).collect()))
    }
}
