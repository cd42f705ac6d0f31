//! Headers that a merchant adds to an endpoint's webhooks, such as a gateway's token.

use std::collections::BTreeMap;

use crate::domain::{Refusal, Secret};

const MAX_HEADERS: usize = 20;
const MAX_NAME_BYTES: usize = 100;
const MAX_VALUE_BYTES: usize = 4096;
/// These frame the request, or belong to a profile.
const RESERVED: [&str; 16] = [
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "proxy-connection",
    "x-idempotency-key",
    "x-pay-signature",
    "x-request-id",
    "x-webhook-signature",
];
const RESERVED_PREFIXES: [&str; 4] = ["btcpay-", "webhook-", "x-comebackhere-", "x-stellargate-"];

/// By name, in lower case.
#[derive(Clone, Debug, Default)]
pub struct ExtraHeaders(pub(crate) BTreeMap<String, Secret>);

impl ExtraHeaders {
    /// No refusal quotes a value.
    pub fn new(given: BTreeMap<String, Secret>) -> Result<Self, Refusal> {
        let refuse = |why: String| Refusal::invalid("invalid_headers", why);
        if given.len() > MAX_HEADERS {
            return Err(refuse(format!("an endpoint has at most {MAX_HEADERS} headers")));
        }
        let mut headers = BTreeMap::new();
        for (name, value) in given {
            let name = name.trim().to_ascii_lowercase();
            if let Some(why) = objection_to(&name, value.expose()) {
                return Err(refuse(format!("the header {name:.40?} {why}")));
            }
            if headers.insert(name.clone(), value).is_some() {
                return Err(refuse(format!("the header {name:?} is given twice")));
            }
        }
        Ok(Self(headers))
    }

    /// A header with no value is removed.
    pub(crate) fn changed_by(mut self, changes: BTreeMap<String, Option<Secret>>) -> Result<Self, Refusal> {
        for name in changes.keys() {
            self.0.remove(&name.trim().to_ascii_lowercase());
        }
        let added = Self::new(changes.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())?;
        Self::new(self.0.into_iter().chain(added.0).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Secret)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}

fn objection_to(name: &str, value: &str) -> Option<&'static str> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_name_byte) {
        return Some("must have a name of 1 to 100 letters, digits, dashes, dots and underscores");
    }
    if RESERVED.contains(&name) || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return Some("is one that lumenhook sets itself");
    }
    if value.len() > MAX_VALUE_BYTES || !value.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return Some("must have a value of at most 4,096 printable ASCII characters");
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_can_neither_break_the_request_nor_forge_its_signature() {
        let cases = [
            ("authorization", "Bearer abc", true),
            ("x-team", "", true),
            ("x-team", "a\r\nhost: b", false),
            ("x-team", "é", false),
            ("x team", "a", false),
            ("", "a", false),
            ("content-length", "0", false),
            ("webhook-signature", "v1,a", false),
        ];
        for (name, value, is_taken) in cases {
            assert_eq!(objection_to(name, value).is_none(), is_taken, "{name}: {value}");
        }
    }
}
