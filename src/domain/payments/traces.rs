//! How an erasure knows that a text is about the person who asked for it.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// What stands for a customer afterwards.
pub(crate) const REDACTED: &str = "redacted";
/// `https:/`, `/` and `host/`.
const PARTS_OF_AN_ORIGIN: usize = 3;
/// A shorter id, such as `7` or `bo`, is too likely to stand in a text by chance.
const MIN_TELLING_CHARS: usize = 4;
const MIN_TELLING_DIGITS: usize = 6;

/// A customer, or the payer of one payment.
#[derive(Default)]
pub(crate) struct Traces {
    pub customer: Option<String>,
    /// Of their payments, addresses, links and payouts.
    pub ids: HashSet<String>,
}

impl Traces {
    /// Whether the customer's id stands in `text`, and not as a part of a longer id. Only an email address may
    /// differ in case.
    pub fn is_customer_in(&self, text: &str) -> bool {
        let Some(customer) = self.telling_id() else { return false };
        let fold = |text: &str| if customer.contains('@') { text.to_lowercase() } else { text.to_owned() };
        let text = fold(text);
        text.match_indices(&fold(customer)).any(|(start, found)| {
            !goes_on(text[..start].chars().rev()) && !goes_on(text[start + found.len()..].chars())
        })
    }

    /// For a text that is made by joining ids, such as an idempotency key.
    pub fn is_customer_part_of(&self, key: &str) -> bool {
        self.telling_id().is_some_and(|customer| key.contains(customer))
    }

    /// The URL, with a word in place of each part of its path or query that names the customer.
    pub fn taken_from_url(&self, url: &str) -> String {
        const SEPARATORS: [char; 5] = ['/', '?', '&', '=', '#'];
        let mut parts = url.split_inclusive(SEPARATORS);
        let mut rest: String = parts.by_ref().take(PARTS_OF_AN_ORIGIN).collect();
        for part in parts {
            let text = part.trim_end_matches(SEPARATORS);
            let names_them = self.is_customer_in(&percent_decode_str(text).decode_utf8_lossy());
            rest.push_str(if names_them { REDACTED } else { text });
            rest.push_str(&part[text.len()..]);
        }
        rest
    }

    fn telling_id(&self) -> Option<&str> {
        self.customer.as_deref().filter(|customer| is_telling(customer))
    }

    /// Whether `text` names the customer, or anything of theirs.
    pub fn are_in(&self, text: &str) -> bool {
        let mut words = text.split(|letter: char| !letter.is_ascii_hexdigit() && letter != '-');
        self.is_customer_in(text) || words.any(|word| self.ids.contains(word))
    }

    /// The same for a merchant's own data, where even a short id counts under a name such as `customer_id`.
    pub fn are_in_json(&self, data: &Value) -> bool {
        match data {
            Value::String(text) => self.are_in(text),
            Value::Number(number) => self.is_customer_in(&number.to_string()),
            Value::Array(items) => items.iter().any(|item| self.are_in_json(item)),
            Value::Object(fields) => fields.iter().any(|(name, value)| {
                // A plain word is a field's name, whoever has it as their id.
                let is_id = !name.chars().all(char::is_alphabetic);
                (is_id && self.are_in(name)) || self.is_customer_field(name, value) || self.are_in_json(value)
            }),
            Value::Null | Value::Bool(_) => false,
        }
    }

    fn is_customer_field(&self, name: &str, value: &Value) -> bool {
        let name = name.to_ascii_lowercase().replace(['_', '-'], "");
        if !["customer", "customerid", "user", "userid"].contains(&name.as_str()) {
            return false;
        }
        let id = value.get("id").unwrap_or(value);
        let id = id.as_str().map_or_else(|| id.to_string(), |id| id.trim().to_owned());
        self.customer == Some(id)
    }
}

/// Whether the letters beside a word make it a part of a longer one, as `-b` does for `user-7`.
fn goes_on(mut beside: impl Iterator<Item = char>) -> bool {
    match beside.next() {
        Some('.' | '-' | '_' | '@' | '+') => beside.next().is_some_and(char::is_alphanumeric),
        next => next.is_some_and(char::is_alphanumeric),
    }
}

fn is_telling(id: &str) -> bool {
    let is_number = id.bytes().all(|byte| byte.is_ascii_digit());
    id.chars().count() >= if is_number { MIN_TELLING_DIGITS } else { MIN_TELLING_CHARS }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Traces;
    use crate::domain::testing::{Case, check};

    const PAYMENT: &str = "393a9b37-18c1-85db-9661-b7afbad6c791";

    #[test]
    fn data_is_a_customers_if_it_names_them_or_their_payment() {
        let cases = [
            Case { name: "the id", given: ("user-7", json!({ "who": "user-7" })), want: true },
            Case { name: "in a sentence", given: ("user-7", json!({ "a": ["Call user-7."] })), want: true },
            Case { name: "as a name", given: ("user-7", json!({ "user-7": true })), want: true },
            Case { name: "another's id", given: ("user-7", json!({ "customer_id": "user-71" })), want: false },
            Case { name: "a longer id", given: ("user-7", json!({ "a": "user-7-b", "b": "USER-7" })), want: false },
            Case { name: "a longer address", given: ("al@x.org", json!({ "to": "b.al@x.org" })), want: false },
            Case { name: "an address in any case", given: ("al@x.org", json!({ "to": "<Al@X.org>" })), want: true },
            Case { name: "a field's name", given: ("order", json!({ "order": 1, "order_id": 1 })), want: false },
            Case { name: "their payment", given: ("7", json!({ "see": format!("/pay/{PAYMENT}") })), want: true },
            Case { name: "a short id by chance", given: ("7", json!({ "count": 7, "size": "7" })), want: false },
            Case { name: "a short id by name", given: ("7", json!({ "customerId": 7 })), want: true },
            Case { name: "a short id within", given: ("bo", json!({ "user": { "id": "bo" } })), want: true },
            Case { name: "a price by chance", given: ("1500", json!({ "price": 1500 })), want: false },
            Case { name: "a long number", given: ("8812345", json!({ "buyer": 8_812_345 })), want: true },
        ];
        check(cases, |(customer, data)| {
            Traces { customer: Some(customer.to_string()), ids: [PAYMENT.to_owned()].into() }.are_in_json(&data)
        });
    }

    #[test]
    fn a_url_loses_the_parts_that_name_the_customer() {
        let cases = [
            Case { name: "encoded", given: "https://x.org/?u=al%40x.org&t=1", want: "https://x.org/?u=redacted&t=1" },
            Case { name: "in the path", given: "https://x.org/al@x.org/hook", want: "https://x.org/redacted/hook" },
            Case { name: "another's", given: "https://x.org/?u=sal@x.org", want: "https://x.org/?u=sal@x.org" },
            Case { name: "the host stays", given: "https://al@x.org/", want: "https://al@x.org/" },
        ];
        check(cases, |url| Traces { customer: Some("al@x.org".into()), ..Traces::default() }.taken_from_url(url));
    }
}
