//! The webhook protocols. Each is a body, a signature and a retry policy, in a file of its own.

pub mod btcpay;
pub mod coinland;
pub mod comebackhere;
mod email;
pub mod envelope;
mod notice;
mod slack;
pub mod standard;
pub mod stellargate;

use std::{iter, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde::Serialize;
use sha2::Sha256;

use crate::{
    clock::random_bytes,
    domain::{Delivery, Endpoint, EndpointId, Event, ProfileName, Refusal, Rules, Secret, Time, webhooks::event::json},
};

const MAX_SECRET_BYTES: usize = 512;

pub type Headers = Vec<(&'static str, String)>;

pub trait Profile: Sync {
    /// Whether it has words for the event. If not, no delivery is queued.
    fn tells(&self, _event: &Event) -> bool {
        true
    }

    /// Called once, when the delivery is queued.
    fn message(&self, event: &Event, to: &EndpointId, rules: &Rules) -> Message;

    /// The signature and its companions, made afresh for each attempt.
    fn headers(&self, _delivery: &Delivery, _endpoint: &Endpoint, _now: Time) -> Headers {
        Headers::new()
    }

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

/// The operator's say in retries. All but `delays` is for the `stellargate` and `btcpay` profiles.
#[derive(Clone, Debug)]
pub struct Retries {
    /// Replaces every profile's delays.
    pub delays: Option<Vec<Duration>>,
    pub quick_attempts: u32,
    pub quick_delay: Duration,
    /// `None` to go on for three days.
    pub max_attempts: Option<u32>,
    pub first_later_delay: Duration,
    pub redrive_concurrency: usize,
}

impl Default for Retries {
    fn default() -> Self {
        Self {
            delays: None,
            quick_attempts: 3,
            quick_delay: Duration::from_secs(5),
            max_attempts: None,
            first_later_delay: Duration::from_secs(60),
            redrive_concurrency: 4,
        }
    }
}

impl Retries {
    pub fn delay(&self, profile: &dyn Profile, tries: u32) -> Option<Duration> {
        match &self.delays {
            Some(delays) => delay_after(delays, tries),
            None => profile.delay(tries, self),
        }
    }
}

pub fn of(name: ProfileName) -> &'static dyn Profile {
    match name {
        ProfileName::StellarGate => &stellargate::StellarGate,
        ProfileName::Standard => &standard::Standard,
        ProfileName::Coinland => &coinland::Coinland,
        ProfileName::ComeBackHere => &comebackhere::ComeBackHere,
        ProfileName::Envelope => &envelope::Envelope,
        ProfileName::BtcPay => &btcpay::BtcPay,
        ProfileName::Email => &email::Email,
        ProfileName::Slack => &slack::Slack,
    }
}

/// Reads a name that a person has given.
pub fn named(text: &str) -> Result<ProfileName, Refusal> {
    text.parse().map_err(|why: String| Refusal::invalid("invalid_profile", why))
}

/// The same, for where a program receives. A merchant's default profile also serves its payments' own URLs.
pub fn named_for_programs(text: &str) -> Result<ProfileName, Refusal> {
    let name = named(text)?;
    require_for_programs(name)?;
    Ok(name)
}

pub(crate) fn require_for_programs(name: ProfileName) -> Result<(), Refusal> {
    if !name.is_for_people() {
        return Ok(());
    }
    let why =
        format!("the {name} profile needs an endpoint of its own; add one in the console or by POST /v1/endpoints");
    Err(Refusal::invalid("invalid_profile", why))
}

/// Whether the profile's header has room for only one signature.
pub(crate) fn signs_with_one_secret(name: ProfileName) -> bool {
    of(name).default_overlap().is_zero()
}

/// Changes the endpoint's profile, if one is given. An overlap in which both secrets signed ends
/// where only one can, since the receiver may already have the new one alone.
pub fn switch(endpoint: &mut Endpoint, to: Option<ProfileName>) {
    let Some(new) = to else { return };
    if signs_with_one_secret(new) && !signs_with_one_secret(endpoint.profile) {
        endpoint.old_secret = None;
    }
    endpoint.profile = new;
}

/// Gives the endpoint a new secret. The one that its receiver holds goes on signing for `overlap`.
pub(crate) fn rotate(endpoint: &mut Endpoint, secret: Secret, overlap: Duration, now: Time) {
    let has_room_for_one = signs_with_one_secret(endpoint.profile);
    // With room for one signature, the secret that receivers hold may still be the one before.
    let in_use = if has_room_for_one { sole_secret(endpoint, now) } else { &endpoint.secret };
    let old_secret = if overlap.is_zero() { None } else { Some(in_use.clone()) };

    endpoint.earlier_secrets =
        if overlap.is_zero() || has_room_for_one { Vec::new() } else { endpoint.earlier_secrets_after_rotation(now) };
    endpoint.old_secret = old_secret;
    endpoint.overlap_until = now + overlap;
    endpoint.secret = secret;
    endpoint.secret_seen = true;
}

/// In the form that Standard Webhooks asks for, which suits every profile.
pub fn generate_secret() -> Secret {
    Secret::new(format!("whsec_{}", STANDARD.encode(random_bytes::<30>())))
}

pub fn check_secret(name: ProfileName, secret: &Secret) -> Result<(), Refusal> {
    let refuse = |why: &str| Err(Refusal::invalid("invalid_secret", format!("the secret {why}")));
    let text = secret.expose();
    if text.is_empty() {
        return refuse("is empty");
    }
    if text.len() > MAX_SECRET_BYTES {
        return refuse(&format!("is longer than {MAX_SECRET_BYTES} bytes"));
    }
    if text.contains(char::is_control) {
        return refuse("holds a control character");
    }
    match of(name).objection_to(secret) {
        Some(why) => refuse(why),
        None => Ok(()),
    }
}

fn hmac<M: Mac + KeyInit>(key: &[u8], parts: &[&str]) -> Vec<u8> {
    let mut mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
    for part in parts {
        mac.update(part.as_bytes());
    }
    mac.finalize().into_bytes().to_vec()
}

/// HMAC-SHA256 of `parts` joined, in lower-case hex.
pub fn hex_signature(secret: &Secret, parts: &[&str]) -> String {
    hex::encode(hmac::<Hmac<Sha256>>(secret.expose().as_bytes(), parts))
}

/// For a header with room for several signatures: the new secret, then the old ones while they last.
fn signing_secrets(endpoint: &Endpoint, now: Time) -> impl Iterator<Item = &Secret> {
    let earlier = endpoint.earlier_secrets_at(now).map(|(secret, _)| secret);
    iter::once(&endpoint.secret).chain(endpoint.overlapping_secret(now)).chain(earlier)
}

/// For a header with room for one: the old secret until the overlap ends.
pub(crate) fn sole_secret(endpoint: &Endpoint, now: Time) -> &Secret {
    endpoint.overlapping_secret(now).unwrap_or(&endpoint.secret)
}

/// The wait after the `tries`-th attempt, from a schedule in seconds.
fn scheduled(secs: &[u64], tries: u32) -> Option<Duration> {
    delay_after(secs, tries).map(Duration::from_secs)
}

/// Tries count from one.
fn delay_after<T: Copy>(delays: &[T], tries: u32) -> Option<T> {
    let index = tries.checked_sub(1)?;
    delays.get(index as usize).copied()
}

#[cfg(test)]
mod tests {
    use super::{Reaction::*, *};

    const MINUTE: u64 = 60;
    const HOUR: u64 = 60 * MINUTE;

    /// Every wait between two attempts, in seconds and before jitter.
    fn schedule(profile: &dyn Profile, retries: &Retries) -> Vec<u64> {
        (1..).map_while(|tries| retries.delay(profile, tries)).map(|delay| delay.as_secs()).collect()
    }

    fn retry_in(secs: u64) -> Reaction {
        Retry { at_least: Duration::from_secs(secs) }
    }

    #[test]
    fn each_profile_has_its_published_schedule() {
        let doubling = [MINUTE, 2 * MINUTE, 4 * MINUTE, 8 * MINUTE, 16 * MINUTE, 32 * MINUTE];
        let three_days = [&[5, 5], &doubling[..], &[HOUR; 71]].concat();
        let cases: [(&str, &[u64]); ProfileName::ALL.len()] = [
            ("stellargate", &three_days),
            ("standard", &[5, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR]),
            ("coinland", &[10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10_240, 20_480, 40_960]),
            ("comebackhere", &[1, 2, 4, 8]),
            ("envelope", &[MINUTE, 5 * MINUTE, 15 * MINUTE, 15 * MINUTE]),
            ("btcpay", &three_days),
            ("email", &three_days),
            ("slack", &three_days),
        ];
        for (name, expected) in cases {
            assert_eq!(schedule(of(named(name).unwrap()), &Retries::default()), expected, "{name}");
        }
    }

    #[test]
    fn the_operators_delays_replace_every_schedule() {
        let delays = vec![Duration::from_secs(1), Duration::from_secs(7)];
        let retries = Retries { delays: Some(delays), ..Retries::default() };
        for &name in ProfileName::ALL {
            let profile = of(name);
            assert_eq!(schedule(profile, &retries), [1, 7], "{name}");
            assert!(!profile.is_redrive(5, &retries), "{name}");
        }
    }

    #[test]
    fn the_operator_shapes_the_stellargate_schedule() {
        let usual = Retries::default;
        let at_most = |attempts| Retries { max_attempts: Some(attempts), ..usual() };
        let cases: [(&str, Retries, &[u64]); 4] = [
            ("one attempt in all", at_most(1), &[]),
            ("one quick attempt", Retries { quick_attempts: 1, ..at_most(4) }, &[60, 120, 240]),
            ("no wait at first", Retries { first_later_delay: Duration::ZERO, ..at_most(6) }, &[5, 5, 0, 2, 4]),
            (
                "a first wait of over an hour does not double",
                Retries { first_later_delay: Time::DAY, ..usual() },
                &[5, 5, 24 * HOUR, 24 * HOUR, 24 * HOUR],
            ),
        ];
        for (name, retries, expected) in cases {
            assert_eq!(schedule(&stellargate::StellarGate, &retries), expected, "{name}");
        }
    }

    #[test]
    fn only_the_default_schedule_limits_its_slow_retries_apart() {
        for &name in ProfileName::ALL {
            let profile = of(name);
            let first_redrive = (1..20).find(|&tries| profile.is_redrive(tries, &Retries::default()));
            let expected = if matches!(name, ProfileName::StellarGate | ProfileName::BtcPay) { Some(3) } else { None };
            assert_eq!(first_redrive, expected, "{name}");
        }
    }

    #[test]
    fn each_profile_reacts_to_a_failure_in_its_own_way() {
        let cases = [
            // The profile, the status, Retry-After in seconds, and the reaction.
            ("stellargate", 400, None, retry_in(0)),
            ("stellargate", 410, None, retry_in(0)),
            ("stellargate", 429, Some(90), retry_in(0)),
            ("standard", 400, None, retry_in(0)),
            ("standard", 410, None, PauseEndpoint),
            ("standard", 429, Some(90), retry_in(90)),
            ("standard", 503, Some(100 * HOUR), retry_in(24 * HOUR)),
            ("coinland", 400, None, retry_in(0)),
            ("coinland", 410, None, retry_in(0)),
            ("coinland", 429, Some(90), retry_in(0)),
            ("comebackhere", 400, None, retry_in(0)),
            ("comebackhere", 410, None, retry_in(0)),
            ("comebackhere", 429, Some(90), retry_in(0)),
            ("envelope", 302, None, retry_in(0)),
            ("envelope", 400, None, GiveUp),
            ("envelope", 429, Some(90), GiveUp),
            ("envelope", 499, None, GiveUp),
            ("envelope", 500, Some(90), retry_in(0)),
            ("btcpay", 410, None, retry_in(0)),
            ("email", 451, None, retry_in(0)),
            ("email", 550, None, GiveUp),
            ("slack", 429, Some(90), retry_in(90)),
            ("slack", 410, None, PauseEndpoint),
        ];
        for (name, status, retry_after, expected) in cases {
            let reaction = of(named(name).unwrap()).react(status, retry_after.map(Duration::from_secs));
            assert_eq!(reaction, expected, "{name}, {status}");
        }
    }
}
