//! The error codes of `errors.toml`, and which of them each route can give.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::json_of;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Code {
    status: u16,
    means: String,
    /// Operation ids, and the groups that [`groups_of`] names.
    from: String,
}

pub(super) struct Codes(BTreeMap<String, Code>);

impl Codes {
    pub fn load() -> Self {
        Self(toml::from_str(include_str!("errors.toml")).expect("a test builds the description"))
    }

    /// Every code, for the description's `x-error-codes`.
    pub fn all(&self) -> Value {
        let entry = |(name, code): (&String, &Code)| json!({ "code": spelling(name), "status": code.status, "description": code.means });
        self.0.iter().map(entry).collect()
    }

    /// Gives the operation a response for each status of its errors.
    pub fn add_to(&self, operation: &mut Value, segments: &[&str]) {
        let groups = groups_of(operation, segments);
        let mut by_status: BTreeMap<u16, Vec<String>> = BTreeMap::new();
        for (name, code) in &self.0 {
            if code.from.split_whitespace().any(|origin| groups.iter().any(|group| group == origin)) {
                by_status.entry(code.status).or_default().push(spelling(name).to_owned());
            }
        }
        for (status, codes) in by_status {
            let description = format!("`{}`", codes.join("`, `"));
            operation["responses"][status.to_string()] =
                json!({ "description": description, "x-codes": codes, "content": json_of("Error") });
        }
    }
}

/// A code that has two statuses has a second entry, whose name ends in the status.
fn spelling(name: &str) -> &str {
    name.split('/').next().unwrap_or(name)
}

/// The operation's id, and each group that it belongs to.
fn groups_of(operation: &Value, segments: &[&str]) -> Vec<String> {
    let has_parameter =
        |test: fn(&Value) -> bool| operation["parameters"].as_array().is_some_and(|all| all.iter().any(test));
    let is_probe = matches!(segments, ["health" | "ready" | "metrics"]);
    let facts = [
        ("any", !is_probe),
        ("secured", operation["security"].get(0).is_some()),
        ("keyed", operation["security"][0].get("apiKey").is_some()),
        ("body", operation.get("requestBody").is_some()),
        ("query", has_parameter(|parameter| parameter["in"] == "query")),
        ("list", has_parameter(|parameter| parameter["name"] == "cursor")),
        ("trial", has_parameter(|parameter| parameter["name"] == "expect")),
        ("creation", has_parameter(|parameter| parameter["name"] == "Idempotency-Key")),
    ];
    let mut groups: Vec<_> = facts.iter().filter(|(_, holds)| *holds).map(|(name, _)| format!("@{name}")).collect();
    if let ["v1", resource, "{id}", ..] = segments {
        groups.push(format!("@{resource}/id"));
    }
    if let [.., step @ ("transaction" | "conversions" | "submit")] = segments {
        groups.extend(["@wallet".to_owned(), format!("@{step}"), format!("@{}", segments[0])]);
    }
    groups.push(operation["operationId"].as_str().unwrap_or_default().to_owned());
    groups
}
