//! A record tells its place and its time more than once. All tellings must agree.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::domain::{Position, Time};

/// What a record repeats of its `paging_token` and `created_at`, as raw JSON.
/// A field that is absent or cannot be read says nothing.
#[derive(Default)]
pub(super) struct Repeats<'a> {
    /// Where the token names no place, and the id has stood in for it.
    pub token: Option<&'a RawValue>,
    pub id: Option<&'a RawValue>,
    pub ledger: Option<&'a RawValue>,
    pub transaction_token: Option<&'a RawValue>,
    pub transaction_time: Option<&'a RawValue>,
}

/// Only the fields that repeat, for a record whose others cannot be read.
#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    paging_token: Option<&'a RawValue>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    transaction: Option<TransactionOutline<'a>>,
}

#[derive(Default, Deserialize)]
struct TransactionOutline<'a> {
    #[serde(borrow)]
    ledger: Option<&'a RawValue>,
    #[serde(borrow)]
    paging_token: Option<&'a RawValue>,
    #[serde(borrow)]
    created_at: Option<&'a RawValue>,
}

impl<'a> Repeats<'a> {
    pub fn of_unreadable(json: &'a str) -> Self {
        let Ok(Outline { paging_token: token, id, transaction }) = serde_json::from_str(json) else {
            return Self::default();
        };
        let TransactionOutline { ledger, paging_token, created_at } = transaction.unwrap_or_default();
        Self { token, id, ledger, transaction_token: paging_token, transaction_time: created_at }
    }

    /// The field that disagrees with the record's own token or time, if one does.
    pub fn disagreement(&self, position: Position, closed_at: Time) -> Option<&'static str> {
        if differs(self.token, position.0) {
            return Some("paging_token");
        }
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
