//! Reads the events of invoice and treasury contracts.

use stellar_xdr::ScVal;

use super::{
    events::Event,
    xdr::{address_in, field, name_in},
};
use crate::domain::{
    ContractEvent, ContractEventKind,
    relay::{Contract, ContractKind},
};

/// `None` for an event that is not `contract`'s own, or not one that lumenhook follows.
pub fn contract_event(event: &Event, contract: &Contract) -> Option<ContractEvent> {
    if event.contract_id != contract.id.as_str() || !event.succeeded() {
        return None;
    }
    let name = event.topic(0);
    let read: fn(u64, &ScVal) -> Option<ContractEventKind> = match (contract.kind, name.as_ref().map(name_in)) {
        (ContractKind::Invoice, Some(Some("invoice_paid"))) => invoice_paid,
        (ContractKind::Treasury, Some(Some("settlement_proposed"))) => proposed,
        (ContractKind::Treasury, Some(Some("settlement_approved"))) => approved,
        (ContractKind::Treasury, Some(Some("settlement_partial_approved"))) => partly_approved,
        (ContractKind::Treasury, Some(Some("settlement_executed"))) => {
            |settlement, _| Some(ContractEventKind::Executed { settlement })
        }
        (_, None) => |_, _| None,
        (_, Some(_)) => return None,
    };
    let says = event.topic(1).and_then(|id| read(id.try_into().ok()?, &event.value()?));
    let says = says.unwrap_or_else(|| ContractEventKind::Unreadable { raw: event.raw() });
    Some(ContractEvent {
        position: event.id.position(),
        index: event.id.index,
        tx_hash: event.tx_hash.clone(),
        closed_at: event.ledger_closed_at,
        says,
    })
}

fn stroops(data: &ScVal, name: &str) -> Option<i128> {
    field(data, name)?.clone().try_into().ok()
}

fn list<'a>(data: &'a ScVal, name: &str) -> Option<&'a [ScVal]> {
    if let ScVal::Vec(Some(items)) = field(data, name)? { Some(items.as_slice()) } else { None }
}

fn approvals(data: &ScVal) -> Option<Vec<crate::domain::Address>> {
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
