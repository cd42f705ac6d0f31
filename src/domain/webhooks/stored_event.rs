//! Reads an event's fields back from the data that the feed keeps.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::domain::{
    EventId,
    webhooks::{
        event::EventType,
        fields::{Fields, PingFields},
    },
};

impl Fields {
    /// `None` for the binding of a customer who has been erased. A ping is no longer for any endpoint.
    pub(crate) fn from_stored(id: &EventId, name: &str, data: &str) -> Option<Self> {
        // A merchant's own data cannot hold the id that its event was yet to get.
        let holds_its_id = data.contains(id.as_str());
        let kind = match name.parse() {
            Ok(kind) if holds_its_id => kind,
            _ => return RawValue::from_string(data.to_owned()).ok().map(Self::Own),
        };

        let fields = match kind {
            EventType::PaymentCompleted
            | EventType::PaymentOverpaid
            | EventType::PaymentUnderpaid
            | EventType::PaymentExpired
            | EventType::PaymentCancelled => Self::Payment(read(data)?),
            EventType::TransferUnmatched => Self::Unmatched(read(data)?),
            EventType::TransferSent => Self::Sent(read(data)?),
            EventType::DepositReceived => Self::Deposit(read(data)?),
            EventType::PayoutClaimed | EventType::PayoutCompleted | EventType::PayoutMismatched => {
                Self::Payout(read(data)?)
            }
            EventType::BindingCompleted | EventType::BindingReview | EventType::BindingRevoked => {
                Self::Binding(read(data)?)
            }
            EventType::InvoicePaid
            | EventType::SettlementProposed
            | EventType::SettlementApproved
            | EventType::SettlementExecuted
            | EventType::ContractUnreadable => Self::Contract(read(data)?),
            EventType::AlertRaised | EventType::AlertCleared => Self::Alert(read(data)?),
            EventType::Summary => Self::Summary(read(data)?),
            EventType::Ping => Self::Ping(PingFields::new(None)),
        };
        Some(fields)
    }
}

fn read<T: DeserializeOwned>(data: &str) -> Option<T> {
    serde_json::from_str(data).ok()
}
