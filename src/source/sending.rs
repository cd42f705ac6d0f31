//! What providers say about sending a transaction.

use serde_json::Value;

use super::{Result, SourceError};
use crate::domain::{Amount, Asset};

/// What a provider makes of a transaction at once. None of these says that it is in a ledger.
pub(crate) enum Reception {
    Queued,
    /// Its queue is full, or holds another transaction of that account.
    Busy,
    /// With the result as XDR, which is empty if the provider gives none.
    Refused(String),
}

impl Reception {
    /// Horizon and RPC both pass on the words of Stellar Core.
    pub(super) fn read(status: &Value, result: Option<&str>) -> Option<Self> {
        match status.as_str()? {
            "PENDING" | "DUPLICATE" => Some(Self::Queued),
            "TRY_AGAIN_LATER" => Some(Self::Busy),
            "ERROR" => Some(Self::Refused(result.unwrap_or_default().to_owned())),
            _ => None,
        }
    }
}

/// One way to buy an amount of an asset with another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Conversion {
    pub asset: Asset,
    pub cost: Amount,
    /// The assets in between.
    pub path: Vec<Asset>,
}

/// The fee for one operation that 19 of 20 recent transactions got in for, from a provider's spread of fees.
pub(super) fn going_fee(spread: &Value) -> Result<Amount> {
    let stroops = spread["p95"].as_str().and_then(|stroops| stroops.parse().ok());
    stroops.map(Amount::from_stroops).ok_or_else(|| SourceError::unexpected("a spread of fees", "it has no p95"))
}
