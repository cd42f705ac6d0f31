//! What each kind of event says. The flat profiles send these fields under their own names.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::summary::SummaryFields;
use crate::domain::{
    Account, Address, AddressId, AlertFields, Amount, BindingId, BindingStatus, EndpointId, IntentId, LinkId, PayoutId,
    PayoutKind, PayoutStatus, Price, Reason, Status, Time, TransferId, contracts::relay::ContractFields,
};

/// An event's flat fields.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Fields {
    Payment(PaymentFields),
    Unmatched(UnmatchedFields),
    Sent(SentFields),
    Deposit(DepositFields),
    Payout(PayoutFields),
    Binding(BindingFields),
    Contract(ContractFields),
    Alert(AlertFields),
    Summary(SummaryFields),
    Ping(PingFields),
    /// A merchant's own data, unaltered.
    #[schema(value_type = Object)]
    Own(Box<RawValue>),
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PaymentFields {
    pub payment_id: IntentId,
    /// Counts up from 1 for each payment.
    pub sequence: u32,
    pub reference_id: Option<String>,
    pub customer_id: Option<String>,
    /// As it was when the event was raised.
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Box<RawValue>>,
    pub tx_hash: Option<String>,
    pub amount: Amount,
    pub paid_amount: Option<Amount>,
    pub asset: String,
    pub asset_issuer: Option<Account>,
    pub status: Status,
    /// The shortfall of an underpaid payment, or the excess of an overpaid one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delta: Option<Amount>,
    /// Present when the merchant's own action caused the event.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub manual: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The link that the payment was made through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link_id: Option<LinkId>,
    /// Another payment for this order or invoice that had already settled. Do not ship again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicate_of: Option<IntentId>,
    #[serde(skip)]
    pub payer: Option<Address>,
    #[serde(skip)]
    pub numeric_reference: Option<u64>,
}

/// An unreadable record has no amount or asset.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UnmatchedFields {
    pub transfer_id: TransferId,
    pub reason: Reason,
    pub amount: Option<Amount>,
    pub asset: Option<String>,
    pub asset_issuer: Option<Account>,
    pub from: Option<Address>,
    pub memo: Option<String>,
    pub tx_hash: Option<String>,
    pub payment_id: Option<IntentId>,
    /// The id in the address that was paid. Where there is one, it is the reference, and the memo is not.
    pub muxed_id: Option<String>,
    /// Of the payment that the transfer names.
    pub reference_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The deposit address that the transfer names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address_id: Option<AddressId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SentFields {
    pub transfer_id: TransferId,
    pub amount: Amount,
    pub asset: String,
    pub asset_issuer: Option<Account>,
    pub to: Address,
    pub memo: Option<String>,
    pub tx_hash: Option<String>,
    pub closed_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DepositFields {
    pub address_id: AddressId,
    pub customer_id: Option<String>,
    /// Counts up from 1 for each address.
    pub sequence: u32,
    pub transfer_id: TransferId,
    pub amount: Amount,
    pub asset: String,
    pub asset_issuer: Option<Account>,
    /// Null for a contract's mint.
    pub from: Option<Address>,
    pub tx_hash: Option<String>,
    /// Present when the merchant assigned the transfer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub manual: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PayoutFields {
    pub payout_id: PayoutId,
    pub reference_id: Option<String>,
    pub customer_id: Option<String>,
    pub kind: PayoutKind,
    pub status: PayoutStatus,
    /// The payment whose credited money a refund returns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_id: Option<IntentId>,
    pub tx_hash: Option<String>,
    pub destination: Option<Address>,
    pub amount: Amount,
    #[serde(default)]
    #[schema(required)]
    pub asset: String,
    pub asset_issuer: Option<Account>,
    /// All that has been sent for it so far.
    pub sent_amount: Amount,
    /// `already_used` if you had cancelled the refund, and its money is credited or has been refunded again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<MismatchReason>,
}

named_enum! {
    /// What is wrong with a payout, other than its amount.
    MismatchReason, "reason" {
        AlreadyUsed = "already_used",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BindingFields {
    pub binding_id: BindingId,
    /// Null once the customer has been erased.
    #[schema(value_type = Option<String>, required)]
    pub customer_id: String,
    pub status: BindingStatus,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PingFields {
    pub source: &'static str,
    #[serde(skip)]
    pub endpoint: Option<EndpointId>,
}

impl PingFields {
    pub(super) fn new(endpoint: Option<EndpointId>) -> Self {
        Self { source: "console", endpoint }
    }
}
