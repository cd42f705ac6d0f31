//! A record tells its place and its time more than once. All tellings must agree.

use serde_json::value::RawValue;

use crate::domain::{Position, Time};

/// What a record repeats of its `paging_token` and `created_at`, as raw JSON.
/// A field that is absent or cannot be read says nothing.
#[derive(Default)]
pub(super) struct Repeats<'a> {
    pub id: Option<&'a RawValue>,
    pub ledger: Option<&'a RawValue>,
    pub transaction_token: Option<&'a RawValue>,
    pub transaction_time: Option<&'a RawValue>,
}

impl Repeats<'_> {
    /// The field that disagrees with the record's own token or time, if one does.
    pub fn disagreement(&self, position: Position, closed_at: Time) -> Option<&'static str> {
        if differs(self.id, position.0) {
            return Some("id");
        }
        if differs(self.ledger, position.ledger()) {
            return Some("transaction's ledger");
        }
        if differs(self.transaction_token, position.of_transaction().0) {
            return Some("transaction's paging_token");
        }
        if differs(self.transaction_time, closed_at) {
            return Some("transaction's created_at");
        }
        None
    }
}

fn differs<T: std::str::FromStr + PartialEq>(json: Option<&RawValue>, expected: T) -> bool {
    let given = json.and_then(|json| json.get().trim_matches('"').parse::<T>().ok());
    given.is_some_and(|given| given != expected)
}
