//! How an erasure knows that a text is about the person who asked for it.

use std::collections::HashSet;

use serde_json::Value;

/// A shorter id, such as `7` or `bo`, is too likely to stand in a text by chance.
const MIN_TELLING_CHARS: usize = 4;
const MIN_TELLING_DIGITS: usize = 6;

/// A customer, or the payer of one payment.
#[derive(Default)]
pub(crate) struct Traces {
    pub customer: Option<String>,
    /// Of their payments, addresses and links.
    pub ids: HashSet<String>,
}

impl Traces {
    /// Whether the customer's id stands in `text` as a whole word.
    pub fn is_customer_in(&self, text: &str) -> bool {
        let Some(customer) = self.customer.as_deref().filter(|customer| is_telling(customer)) else { return false };
        let text = text.to_lowercase();
        text.match_indices(&customer.to_lowercase()).any(|(start, found)| {
            let before = text[..start].chars().next_back();
            let after = text[start + found.len()..].chars().next();
            ![before, after].into_iter().flatten().any(char::is_alphanumeric)
        })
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
                self.are_in(name) || self.is_customer_field(name, value) || self.are_in_json(value)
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
            Case { name: "in a sentence", given: ("user-7", json!({ "a": ["User-7 phoned."] })), want: true },
            Case { name: "as a name", given: ("user-7", json!({ "user-7": true })), want: true },
            Case { name: "another's id", given: ("user-7", json!({ "customer_id": "user-71" })), want: false },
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
}
