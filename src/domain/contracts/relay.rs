//! Events of a merchant's invoice and treasury contracts. They are relayed, and credit nothing.

use serde::{Deserialize, Serialize};

use crate::domain::{Address, MerchantId};

named_enum! {
    ContractKind, "contract kind" {
        Invoice = "invoice",
        Treasury = "treasury",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contract {
    pub id: Address,
    pub merchant: MerchantId,
    pub kind: ContractKind,
    /// What a treasury pays in, where a settlement does not say.
    pub token: String,
}

/// Amounts are in stroops, as the `comebackhere` protocol has them.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(untagged)]
pub enum ContractFields {
    InvoicePaid {
        invoice_id: String,
        payer_address: Option<Address>,
        amount_usdc: String,
        tx_hash: Option<String>,
    },
    Proposed {
        settlement_id: String,
        merchant_address: Address,
        amount: String,
        token: String,
        tx_hash: String,
    },
    /// `signer` is null when someone approves again: the event does not say who.
    Approved {
        settlement_id: String,
        signer: Option<Address>,
        approval_weight: u64,
        tx_hash: String,
    },
    Executed {
        settlement_id: String,
        tx_hash: String,
    },
    Unreadable {
        contract_id: Address,
        contract_event_id: String,
        raw: String,
        tx_hash: String,
    },
}
