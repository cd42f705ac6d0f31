//! What a merchant's contract has emitted, and the event that it is relayed as.

use super::{
    Address, Event, Position, Time,
    event::{EventType, Fields},
    relay::{Contract, ContractFields},
};

/// One event that a watched contract emitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContractEvent {
    pub position: Position,
    /// Its place among the events of its operation.
    pub index: u32,
    pub tx_hash: String,
    pub closed_at: Time,
    pub says: ContractEventKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ContractEventKind {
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

impl ContractEvent {
    /// Unique within its contract.
    pub fn key(&self, epoch: u32) -> String {
        format!("{epoch}-{}-{}", self.position, self.index)
    }

    /// The invoice or settlement that it is about.
    pub fn subject(&self, contract: &Contract, epoch: u32) -> String {
        match &self.says {
            ContractEventKind::InvoicePaid { invoice: id, .. }
            | ContractEventKind::Proposed { settlement: id, .. }
            | ContractEventKind::Approved { settlement: id, .. }
            | ContractEventKind::PartlyApproved { settlement: id, .. }
            | ContractEventKind::Executed { settlement: id } => format!("{} {epoch} {id}", contract.id),
            ContractEventKind::Unreadable { .. } => format!("{} {}", contract.id, self.key(epoch)),
        }
    }

    pub fn approvals(&self) -> &[Address] {
        match &self.says {
            ContractEventKind::Proposed { approvals, .. }
            | ContractEventKind::Approved { approvals, .. }
            | ContractEventKind::PartlyApproved { approvals, .. } => approvals,
            _ => &[],
        }
    }

    /// The event to relay. `approvals_before` is the longest list that the settlement has shown.
    pub fn relay(&self, contract: &Contract, epoch: u32, approvals_before: usize, now: Time) -> Option<Event> {
        let (tx_hash, key) = (self.tx_hash.clone(), self.key(epoch));
        let (name, fields) = match &self.says {
            ContractEventKind::PartlyApproved { .. } => return None,
            ContractEventKind::InvoicePaid { invoice, payer, stroops } => {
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
            ContractEventKind::Proposed { settlement, merchant, stroops, .. } => {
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
            ContractEventKind::Approved { settlement, weight, approvals } => {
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
            ContractEventKind::Executed { settlement } => (
                EventType::SettlementExecuted,
                ContractFields::Executed { settlement_id: settlement.to_string(), tx_hash },
            ),
            ContractEventKind::Unreadable { raw } => {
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
