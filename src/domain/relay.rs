//! Events of a merchant's invoice and treasury contracts. They are relayed, and credit nothing.

use serde::Serialize;

use super::{
    Address, Event, MerchantId, Position, Time,
    event::{EventType, Fields},
};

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
    /// What a treasury pays in. Its events do not say.
    pub token: String,
}

/// One event that a watched contract emitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Emission {
    pub position: Position,
    /// Its place among the events of its operation.
    pub index: u32,
    pub tx_hash: String,
    pub closed_at: Time,
    pub says: Says,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Says {
    InvoicePaid {
        invoice: u64,
        payer: Option<Address>,
        stroops: i128,
    },
    Proposed {
        settlement: u64,
        merchant: Address,
        stroops: i128,
        approvals: Vec<Address>,
    },
    Approved {
        settlement: u64,
        weight: u64,
        approvals: Vec<Address>,
    },
    /// Not relayed, but it lengthens the list of approvals.
    PartlyApproved {
        settlement: u64,
        approvals: Vec<Address>,
    },
    Executed {
        settlement: u64,
    },
    Unreadable {
        raw: String,
    },
}

/// Amounts are in stroops, as the `comebackhere` protocol has them.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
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

impl Emission {
    /// Unique within its contract.
    pub fn key(&self, epoch: u32) -> String {
        format!("{epoch}-{}-{}", self.position, self.index)
    }

    /// The invoice or settlement that it is about.
    pub fn subject(&self, contract: &Contract, epoch: u32) -> String {
        match &self.says {
            Says::InvoicePaid { invoice: id, .. }
            | Says::Proposed { settlement: id, .. }
            | Says::Approved { settlement: id, .. }
            | Says::PartlyApproved { settlement: id, .. }
            | Says::Executed { settlement: id } => format!("{} {epoch} {id}", contract.id),
            Says::Unreadable { .. } => format!("{} {}", contract.id, self.key(epoch)),
        }
    }

    pub fn approvals(&self) -> &[Address] {
        match &self.says {
            Says::Proposed { approvals, .. }
            | Says::Approved { approvals, .. }
            | Says::PartlyApproved { approvals, .. } => approvals,
            _ => &[],
        }
    }

    /// The event to relay. `approvals_before` is the longest list that the settlement has shown.
    pub fn relay(&self, contract: &Contract, epoch: u32, approvals_before: usize, now: Time) -> Option<Event> {
        let (tx_hash, key) = (self.tx_hash.clone(), self.key(epoch));
        let (name, fields) = match &self.says {
            Says::PartlyApproved { .. } => return None,
            Says::InvoicePaid { invoice, payer, stroops } => {
                let (invoice_id, amount_usdc) = (invoice.to_string(), stroops.to_string());
                (
                    EventType::InvoicePaid,
                    ContractFields::InvoicePaid {
                        invoice_id,
                        payer_address: payer.clone(),
                        amount_usdc,
                        tx_hash: Some(tx_hash),
                    },
                )
            }
            Says::Proposed { settlement, merchant, stroops, .. } => {
                let (settlement_id, amount, token) =
                    (settlement.to_string(), stroops.to_string(), contract.token.clone());
                (
                    EventType::SettlementProposed,
                    ContractFields::Proposed {
                        settlement_id,
                        merchant_address: merchant.clone(),
                        amount,
                        token,
                        tx_hash,
                    },
                )
            }
            Says::Approved { settlement, weight, approvals } => {
                let signer = approvals.last().filter(|_| approvals.len() > approvals_before).cloned();
                (
                    EventType::SettlementApproved,
                    ContractFields::Approved {
                        settlement_id: settlement.to_string(),
                        signer,
                        approval_weight: *weight,
                        tx_hash,
                    },
                )
            }
            Says::Executed { settlement } => (
                EventType::SettlementExecuted,
                ContractFields::Executed { settlement_id: settlement.to_string(), tx_hash },
            ),
            Says::Unreadable { raw } => {
                let (contract_id, contract_event_id) = (contract.id.clone(), key.clone());
                (
                    EventType::ContractUnreadable,
                    ContractFields::Unreadable { contract_id, contract_event_id, raw: raw.clone(), tx_hash },
                )
            }
        };
        Some(Event::new(
            &contract.merchant,
            name.as_str(),
            &self.subject(contract, epoch),
            &key,
            now,
            Fields::Contract(fields),
        ))
    }
}
