//! Endpoints: where a merchant's webhooks go, and how they are signed.

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, de};

use crate::domain::{Destination, EarlierSecrets, EndpointId, EventFilter, ExtraHeaders, MerchantId, Time};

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
        let text: String = text.into();
        Self(SecretString::from(text))
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// Unlike a derived implementation, this one never quotes the value in an error.
impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text =
            String::deserialize(deserializer).map_err(|_| de::Error::custom("a secret must be a quoted string"))?;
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
    pub earlier_secrets: EarlierSecrets,
    /// Sent to its own URL only, and never to an intent's.
    pub headers: ExtraHeaders,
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
            earlier_secrets: EarlierSecrets::default(),
            headers: ExtraHeaders::default(),
            secret_seen: false,
            paused: false,
            is_gone: false,
            created_at: now,
            updated_at: now,
        }
    }

    /// A 410 spoke of the old URL only, so a new one ends the pause that it caused.
    pub(crate) fn move_to(&mut self, url: Option<String>) {
        if self.is_gone && url != self.url {
            self.paused = false;
            self.is_gone = false;
        }
        self.url = url;
    }

    /// Whether a pause keeps the destination from sending. Its own URL being gone says nothing of intents' URLs.
    pub fn holds(&self, destination: &Destination) -> bool {
        if self.is_gone && destination.is_intent_url() {
            return false;
        }
        self.paused
    }

    /// The old secret, while a rotation's overlap lasts.
    pub fn overlapping_secret(&self, now: Time) -> Option<&Secret> {
        if now < self.overlap_until { self.old_secret.as_ref() } else { None }
    }
}
