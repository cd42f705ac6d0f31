//! What a merchant's contract has emitted, and the event that it is relayed as.

use serde::{Deserialize, Serialize};

use crate::domain::{
    Address, Event, Position, Time,
    contracts::relay::{Contract, ContractFields},
    webhooks::{event::EventType, fields::Fields},
};

/// One event that a watched contract emitted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContractEvent {
    pub position: Position,
    /// Its place among the events of its operation.
    pub index: u32,
    pub tx_hash: String,
    pub closed_at: Time,
    pub kind: ContractEventKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ContractEventKind {
    InvoicePaid {
        invoice: u64,
        #[serde(deserialize_with = "Address::optional_as_stored")]
        payer: Option<Address>,
        stroops: i128,
    },
    Proposed {
        settlement: u64,
        #[serde(deserialize_with = "Address::one_as_stored")]
        merchant: Address,
        stroops: i128,
        #[serde(deserialize_with = "Address::list_as_stored")]
        approvals: Vec<Address>,
        /// What it pays in, if it says: an asset's code, or else the token's contract.
        token: Option<String>,
    },
    Approved {
        settlement: u64,
        weight: u64,
        #[serde(deserialize_with = "Address::list_as_stored")]
        approvals: Vec<Address>,
    },
    /// A part approval or a revocation. It is not relayed, but the next approval is compared with its list.
    ApprovalsChanged {
        settlement: u64,
        #[serde(deserialize_with = "Address::list_as_stored")]
        approvals: Vec<Address>,
    },
    Executed {
        settlement: u64,
    },
    Unreadable {
        raw: String,
    },
}

/// Where an event stands in chain order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    position: Position,
    index: u32,
}

impl Place {
    /// Reads a [`ContractEvent::key`]. Keys do not sort as text, since their numbers are not padded.
    fn of_key(key: &str) -> Option<Self> {
        let (_epoch, place) = key.split_once('-')?;
        let (position, index) = place.rsplit_once('-')?;
        Some(Self { position: Position(position.parse().ok()?), index: index.parse().ok()? })
    }
}

impl ContractEvent {
    /// Unique within its contract.
    pub fn key(&self, epoch: u32) -> String {
        format!("{epoch}-{}-{}", self.position, self.index)
    }

    /// The invoice or settlement that it is about.
    pub fn subject(&self, contract: &Contract, epoch: u32) -> String {
        match &self.kind {
            ContractEventKind::InvoicePaid { invoice: id, .. }
            | ContractEventKind::Proposed { settlement: id, .. }
            | ContractEventKind::Approved { settlement: id, .. }
            | ContractEventKind::ApprovalsChanged { settlement: id, .. }
            | ContractEventKind::Executed { settlement: id } => format!("{} {epoch} {id}", contract.id),
            ContractEventKind::Unreadable { .. } => format!("{} {}", contract.id, self.key(epoch)),
        }
    }

    pub fn approvals(&self) -> &[Address] {
        match &self.kind {
            ContractEventKind::Proposed { approvals, .. }
            | ContractEventKind::Approved { approvals, .. }
            | ContractEventKind::ApprovalsChanged { approvals, .. } => approvals,
            _ => &[],
        }
    }

    /// How many approvals the event before this one showed. `seen` has the key and the count of each stored event
    /// of the subject. A rescan may have stored them in any order, and some may be later than this one.
    pub(crate) fn approvals_before(&self, seen: &[(String, u32)]) -> usize {
        let own_place = Place { position: self.position, index: self.index };
        let placed = seen.iter().filter_map(|(key, approvals)| Some((Place::of_key(key)?, *approvals)));
        let previous = placed.filter(|(place, _)| *place < own_place).max_by_key(|(place, _)| *place);
        previous.map_or(0, |(_, approvals)| approvals as usize)
    }

    /// The event to relay. `approvals_before` is the length of the list in the settlement's previous event.
    pub fn relay(&self, contract: &Contract, epoch: u32, approvals_before: usize, now: Time) -> Option<Event> {
        let key = self.key(epoch);
        let fields = self.fields(contract, &key, approvals_before)?;
        let name = event_type(&fields).as_str();
        let subject = self.subject(contract, epoch);
        Some(Event::new(&contract.merchant, name, &subject, &key, now, Fields::Contract(fields)))
    }

    /// `None` for an event that is not relayed.
    fn fields(&self, contract: &Contract, key: &str, approvals_before: usize) -> Option<ContractFields> {
        let tx_hash = self.tx_hash.clone();
        let fields = match &self.kind {
            ContractEventKind::ApprovalsChanged { .. } => return None,
            ContractEventKind::InvoicePaid { invoice, payer, stroops } => ContractFields::InvoicePaid {
                invoice_id: invoice.to_string(),
                payer_address: payer.clone(),
                amount_usdc: stroops.to_string(),
                tx_hash: Some(tx_hash),
            },
            ContractEventKind::Proposed { settlement, merchant, stroops, token, .. } => ContractFields::Proposed {
                settlement_id: settlement.to_string(),
                merchant_address: merchant.clone(),
                amount: stroops.to_string(),
                token: token.as_ref().unwrap_or(&contract.token).clone(),
                tx_hash,
            },
            ContractEventKind::Approved { settlement, weight, approvals } => ContractFields::Approved {
                settlement_id: settlement.to_string(),
                signer: new_signer(approvals, approvals_before),
                approval_weight: *weight,
                tx_hash,
            },
            ContractEventKind::Executed { settlement } => {
                ContractFields::Executed { settlement_id: settlement.to_string(), tx_hash }
            }
            ContractEventKind::Unreadable { raw } => ContractFields::Unreadable {
                contract_id: contract.id.clone(),
                contract_event_id: key.to_owned(),
                raw: raw.clone(),
                tx_hash,
            },
        };
        Some(fields)
    }
}

fn event_type(fields: &ContractFields) -> EventType {
    match fields {
        ContractFields::InvoicePaid { .. } => EventType::InvoicePaid,
        ContractFields::Proposed { .. } => EventType::SettlementProposed,
        ContractFields::Approved { .. } => EventType::SettlementApproved,
        ContractFields::Executed { .. } => EventType::SettlementExecuted,
        ContractFields::Unreadable { .. } => EventType::ContractUnreadable,
    }
}

/// The event does not name its signer. A new one is last in the list; one who approves again leaves it as it was.
fn new_signer(approvals: &[Address], approvals_before: usize) -> Option<Address> {
    if approvals.len() > approvals_before { approvals.last().cloned() } else { None }
}

#[cfg(test)]
mod cases;
