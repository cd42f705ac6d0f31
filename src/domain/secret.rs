//! Secrets, such as API keys and the keys that sign webhooks.

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, de};
use url::Url;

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

/// A webhook's URL without a user name, a password or a query, which may all be secret.
pub fn url_without_secrets(url: &str) -> String {
    match Url::parse(url) {
        Ok(parsed) if parsed.has_host() => format!("{}{}", origin_of(url), parsed.path()),
        _ => origin_of(url),
    }
}

/// A URL's scheme, host and port. Of a `mailto:` URL, that is all of it.
pub(crate) fn origin_of(url: &str) -> String {
    match Url::parse(url) {
        Ok(url) if url.has_host() => url.origin().ascii_serialization(),
        Ok(url) => format!("{}:{}", url.scheme(), url.path()),
        Err(_) => "(not a URL)".into(),
    }
}
