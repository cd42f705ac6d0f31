//! Where a provider is, and how its key is kept out of logs.

use http::HeaderMap;
use url::Url;

/// A shorter piece of a URL or a header is taken for a word, not for a key.
const SHORTEST_KEY: usize = 12;

/// Where a provider is. Its key may be anywhere but the origin, so only that is ever shown.
#[derive(Clone, PartialEq, Eq)]
pub struct ProviderUrl {
    pub url: Url,
    pub headers: HeaderMap,
}

impl From<Url> for ProviderUrl {
    fn from(url: Url) -> Self {
        Self { url, headers: HeaderMap::new() }
    }
}

impl ProviderUrl {
    pub fn name(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// Removes anything that may be the key from text that the provider may have echoed.
    pub fn scrub(&self, text: &str) -> String {
        let mut places = vec![
            self.url.path(),
            self.url.query().unwrap_or_default(),
            self.url.username(),
            self.url.password().unwrap_or_default(),
        ];
        places.extend(self.headers.values().filter_map(|value| value.to_str().ok()));

        let mut scrubbed = text.to_owned();
        for piece in places.into_iter().flat_map(|place| place.split(['/', '&', '=', ' '])) {
            if piece.len() >= SHORTEST_KEY {
                scrubbed = scrubbed.replace(piece, "…");
            }
        }
        scrubbed
    }
}
