//! Real requests and answers by operation id, which `tests/sandbox/tour.test.mjs` records.
//!
//! Each kind of object is written out once. Any other has `"$like"`, a JSON pointer to an earlier object, and only
//! the fields that differ from it.

use serde_json::{Value, json};

use super::members;

pub(super) struct Examples(Value);

impl Examples {
    pub fn load() -> Self {
        Self(serde_json::from_str(include_str!("examples.json")).expect("a test builds the description"))
    }

    pub fn add_to(&self, operation: &mut Value) {
        let example = self.in_full(&self.0[operation["operationId"].as_str().unwrap_or_default()]);
        let places = [("request", "/requestBody"), ("response", "/responses/200"), ("response", "/responses/201")];
        for (part, place) in places {
            let Some(given) = example.get(part) else { continue };
            let Some(content) = operation.pointer_mut(&format!("{place}/content")) else { continue };
            // JSON sorts before CSV.
            if let Some(media) = members(content).into_iter().next() {
                media["example"] = given.clone();
            }
        }
        if let Some(url) = example.get("url") {
            operation["x-example-url"] = url.clone();
        }
    }

    fn in_full(&self, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.in_full(item)).collect(),
            Value::Object(fields) => {
                let mut whole = match value["$like"].as_str() {
                    Some(pointer) => self.in_full(self.0.pointer(pointer).expect("a test builds the description")),
                    None => json!({}),
                };
                for (name, field) in fields {
                    if name != "$like" {
                        whole[name] = self.in_full(field);
                    }
                }
                whole
            }
            other => other.clone(),
        }
    }
}
