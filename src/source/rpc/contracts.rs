//! Reads the events of invoice and treasury contracts.

use stellar_xdr::ScVal;

use super::{
    events::Event,
    xdr::{address_in, field, name_in},
};
use crate::domain::{
    Address, ContractEvent, ContractEventKind,
    relay::{Contract, ContractKind},
};

/// `None` for an event that is not `contract`'s own, or not one that lumenhook follows.
pub fn contract_event(event: &Event, contract: &Contract) -> Option<ContractEvent> {
    if event.contract_id != contract.id.as_str() || !event.succeeded() {
        return None;
    }
    let kind = match event.topic(0) {
        Some(name) => {
            let read = reader_of(contract.kind, name_in(&name)?)?;
            subject_and_data(event).and_then(|(id, data)| read(id, &data))
        }
        None => None,
    };
    let says = kind.unwrap_or_else(|| ContractEventKind::Unreadable { raw: event.raw() });
    Some(ContractEvent {
        position: event.id.position(),
        index: event.id.index,
        tx_hash: event.tx_hash.clone(),
        closed_at: event.ledger_closed_at,
        says,
    })
}

/// Reads an event from the id of its invoice or settlement, and its data.
type Read = fn(u64, &ScVal) -> Option<ContractEventKind>;

fn reader_of(kind: ContractKind, name: &str) -> Option<Read> {
    match (kind, name) {
        (ContractKind::Invoice, "invoice_paid") => Some(invoice_paid),
        (ContractKind::Treasury, "settlement_proposed") => Some(proposed),
        (ContractKind::Treasury, "settlement_approved") => Some(approved),
        (ContractKind::Treasury, "settlement_partial_approved") => Some(partly_approved),
        (ContractKind::Treasury, "settlement_executed") => Some(executed),
        _ => None,
    }
}

fn subject_and_data(event: &Event) -> Option<(u64, ScVal)> {
    let id = event.topic(1)?.try_into().ok()?;
    Some((id, event.value()?))
}

fn stroops(data: &ScVal, name: &str) -> Option<i128> {
    field(data, name)?.clone().try_into().ok()
}

fn list<'a>(data: &'a ScVal, name: &str) -> Option<&'a [ScVal]> {
    if let ScVal::Vec(Some(items)) = field(data, name)? { Some(items.as_slice()) } else { None }
}

fn approvals(data: &ScVal) -> Option<Vec<Address>> {
    list(data, "approvals")?.iter().map(address_in).collect()
}

fn invoice_paid(invoice: u64, data: &ScVal) -> Option<ContractEventKind> {
    // The payer is an enum: `[Some, address]` or `[None]`.
    let payer = list(data, "payer")?.get(1).and_then(address_in);
    Some(ContractEventKind::InvoicePaid { invoice, payer, stroops: stroops(data, "amount_usdc")? })
}

fn proposed(settlement: u64, data: &ScVal) -> Option<ContractEventKind> {
    let merchant = address_in(field(data, "merchant_address")?)?;
    Some(ContractEventKind::Proposed {
        settlement,
        merchant,
        stroops: stroops(data, "amount")?,
        approvals: approvals(data)?,
    })
}

fn approved(settlement: u64, data: &ScVal) -> Option<ContractEventKind> {
    let weight = u32::try_from(field(data, "approval_weight")?.clone()).ok()?.into();
    Some(ContractEventKind::Approved { settlement, weight, approvals: approvals(data)? })
}

fn partly_approved(settlement: u64, data: &ScVal) -> Option<ContractEventKind> {
    Some(ContractEventKind::PartlyApproved { settlement, approvals: approvals(data).unwrap_or_default() })
}

fn executed(settlement: u64, _: &ScVal) -> Option<ContractEventKind> {
    Some(ContractEventKind::Executed { settlement })
}
