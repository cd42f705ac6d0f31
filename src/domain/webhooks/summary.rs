//! What a person is told in place of many messages.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Amount, EndpointId};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SummaryFields {
    /// No other endpoint is sent it.
    pub endpoint_id: EndpointId,
    pub lines: Vec<SummaryLine>,
}

/// The events of one name and asset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SummaryLine {
    /// Null for your own events.
    pub event: Option<String>,
    /// Null where nothing is added up: for short payments, mismatched payouts, and assets that are not listed.
    pub asset: Option<String>,
    pub count: u64,
    /// Zero if `asset` is null.
    pub amount: Amount,
}
