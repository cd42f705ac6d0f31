//! The fields of lumenhook's own events that an erasure clears.

use serde::Deserialize;
use serde_json::value::RawValue;

/// As they are spelled in the event's data, and so in each body that was made from it.
#[derive(Default, Deserialize)]
pub(crate) struct PersonalFields<'a> {
    #[serde(borrow)]
    customer_id: Option<&'a RawValue>,
    #[serde(borrow)]
    metadata: Option<&'a RawValue>,
}

impl<'a> PersonalFields<'a> {
    pub fn of(data: &'a str) -> Self {
        serde_json::from_str(data).unwrap_or_default()
    }

    pub fn customer(&self) -> Option<String> {
        serde_json::from_str(self.customer_id?.get()).ok()
    }

    /// `text` is the event's data, or a body in any profile.
    pub fn taken_from(&self, text: &str) -> String {
        let mut rest = text.to_owned();
        // The metadata may hold the customer's field too, and would not be found once that had changed.
        for (name, value) in [("metadata", self.metadata), ("customer_id", self.customer_id)] {
            if let Some(value) = value {
                rest = without_field(&rest, name, value.get());
            }
        }
        rest
    }
}

/// Only the first, since the `envelope` profile has a `metadata` of its own further on.
fn without_field(text: &str, name: &str, value: &str) -> String {
    text.replacen(&format!(r#""{name}":{value}"#), &format!(r#""{name}":null"#), 1)
}

#[cfg(test)]
mod tests {
    use super::PersonalFields;

    #[test]
    fn a_customer_and_their_metadata_become_null() {
        const ERASED: &str = r#"{"customer_id":null,"metadata":null,"n":1}"#;
        let cases = [
            (r#"{"customer_id":"bo","metadata":{"a": [1e999]},"n":1}"#, ERASED),
            (r#"{"customer_id":"bo","metadata":{"customer_id":"bo"},"n":1}"#, ERASED),
            (r#"{"customer_id":"b\"o","metadata":1,"n":1}"#, ERASED),
            (r#"{"customer_id":null,"metadata":"Bo","n":1}"#, ERASED),
            (r#"{"reference_id":"bo"}"#, r#"{"reference_id":"bo"}"#),
        ];
        for (data, erased) in cases {
            assert_eq!(PersonalFields::of(data).taken_from(data), erased);
        }
    }
}
