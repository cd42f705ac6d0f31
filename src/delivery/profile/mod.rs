//! The webhook protocols. Each is a body, a signature and a retry policy, in a file of its own.

pub mod coinland;
pub mod comebackhere;
pub mod envelope;
pub mod standard;
pub mod stellargate;

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde::Serialize;
use sha2::Sha256;

use crate::domain::{Delivery, Endpoint, Event, Refusal, Rules, Secret, Time, event::json};

/// The first is the default.
pub const PROFILES: &[&dyn Profile] = &[
    &stellargate::StellarGate,
    &standard::Standard,
    &coinland::Coinland,
    &comebackhere::ComeBackHere,
    &envelope::Envelope,
];

pub type Headers = Vec<(&'static str, String)>;

pub trait Profile: Sync {
    fn name(&self) -> &'static str;

    /// Called once, when the delivery is queued.
    fn message(&self, event: &Event, rules: &Rules) -> Message;

    /// The signature and its companions, made afresh for each attempt.
    fn headers(&self, delivery: &Delivery, endpoint: &Endpoint, now: Time) -> Headers;

    /// The wait after the `tries`-th failed attempt; `None` if that was the last.
    fn delay(&self, tries: u32, retries: &Retries) -> Option<Duration>;

    /// What an answer other than 2xx means.
    fn react(&self, _status: u16, _retry_after: Option<Duration>) -> Reaction {
        Reaction::Retry { at_least: Duration::ZERO }
    }

    /// Whether the attempt after the `tries`-th is limited by [`Retries::redrive_concurrency`].
    fn is_redrive(&self, _tries: u32, _retries: &Retries) -> bool {
        false
    }

    /// How long the old secret counts after a rotation, unless the merchant says otherwise.
    /// Zero for a profile with room for one signature only.
    fn default_overlap(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether it heeds an endpoint's `algorithm`.
    fn has_algorithms(&self) -> bool {
        false
    }

    /// Why the profile cannot sign with `secret`, if it cannot.
    fn objection_to(&self, _secret: &Secret) -> Option<&'static str> {
        None
    }
}

pub struct Message {
    /// The event's name in this profile.
    pub name: String,
    /// What its receivers deduplicate on.
    pub key: String,
    pub body: String,
}

impl Message {
    fn new(name: &str, key: impl ToString, body: &impl Serialize) -> Self {
        Self { name: name.to_owned(), key: key.to_string(), body: Box::<str>::from(json(body)).into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction {
    Retry { at_least: Duration },
    GiveUp,
    PauseEndpoint,
}

/// The operator's say in retries. All but `delays` is the `stellargate` profile's.
#[derive(Clone, Debug)]
pub struct Retries {
    /// Replaces every profile's delays.
    pub delays: Option<Vec<Duration>>,
    pub quick_attempts: u32,
    pub quick_delay: Duration,
    pub max_attempts: u32,
    pub first_later_delay: Duration,
    pub redrive_concurrency: usize,
}

impl Default for Retries {
    fn default() -> Self {
        Self {
            delays: None,
            quick_attempts: 3,
            quick_delay: Duration::from_secs(5),
            max_attempts: 8,
            first_later_delay: Duration::from_secs(60),
            redrive_concurrency: 4,
        }
    }
}

impl Retries {
    pub fn delay(&self, profile: &dyn Profile, tries: u32) -> Option<Duration> {
        match &self.delays {
            Some(delays) => delays.get(tries.checked_sub(1)? as usize).copied(),
            None => profile.delay(tries, self),
        }
    }
}

pub fn default() -> &'static dyn Profile {
    PROFILES[0]
}

pub fn named(name: &str) -> Result<&'static dyn Profile, Refusal> {
    PROFILES.iter().copied().find(|profile| profile.name().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
        let names: Vec<_> = PROFILES.iter().map(|profile| profile.name()).collect();
        Refusal::invalid("invalid_profile", format!("unknown profile {name:.40?}; use one of {}", names.join(", ")))
    })
}

/// Changes the endpoint's profile, if one is given. An overlap in which both secrets signed ends
/// where only one can, since the receiver may already have the new one alone.
pub fn switch(endpoint: &mut Endpoint, to: Option<&str>) -> Result<(), Refusal> {
    let (old, new) = (named(&endpoint.profile)?, named(to.unwrap_or(&endpoint.profile))?);
    endpoint.old_secret.take_if(|_| new.default_overlap().is_zero() && !old.default_overlap().is_zero());
    endpoint.profile = new.name().into();
    Ok(())
}

/// In the form that Standard Webhooks asks for, which suits every profile.
pub fn generate_secret() -> Secret {
    Secret::new(format!("whsec_{}", STANDARD.encode(crate::clock::random_bytes::<30>())))
}

pub fn check_secret(profile: &dyn Profile, secret: &Secret) -> Result<(), Refusal> {
    let text = secret.expose();
    let objection = match text.len() {
        0 => Some("is empty"),
        513.. => Some("is longer than 512 bytes"),
        _ if text.contains(char::is_control) => Some("holds a control character"),
        _ => profile.objection_to(secret),
    };
    objection.map_or(Ok(()), |why| Err(Refusal::invalid("invalid_secret", format!("the secret {why}"))))
}

fn hmac<M: Mac + KeyInit>(key: &[u8], parts: &[&str]) -> Vec<u8> {
    let mut mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part.as_bytes()));
    mac.finalize().into_bytes().to_vec()
}

/// HMAC-SHA256 of `parts` joined, in lower-case hex.
pub fn hex_signature(secret: &Secret, parts: &[&str]) -> String {
    hex::encode(hmac::<Hmac<Sha256>>(secret.expose().as_bytes(), parts))
}

/// For a header with room for several signatures: the new secret, then the old while it lasts.
fn both_secrets(endpoint: &Endpoint, now: Time) -> impl Iterator<Item = &Secret> {
    std::iter::once(&endpoint.secret).chain(endpoint.overlapping_secret(now))
}

/// For a header with room for one: the old secret until the overlap ends.
fn sole_secret(endpoint: &Endpoint, now: Time) -> &Secret {
    endpoint.overlapping_secret(now).unwrap_or(&endpoint.secret)
}

fn scheduled(secs: &[u64], tries: u32) -> Option<Duration> {
    secs.get(tries.checked_sub(1)? as usize).copied().map(Duration::from_secs)
}
