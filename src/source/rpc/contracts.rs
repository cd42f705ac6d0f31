//! Reads the events of invoice and treasury contracts.

use stellar_xdr::ScVal;

use super::{
    events::Event,
    xdr::{address_in, asset_contract, field, name_in},
};
use crate::domain::{
    Address, Asset, ContractEvent, ContractEventKind, Rules,
    contracts::relay::{Contract, ContractKind},
};

const CIRCLE_CODES: [&str; 2] = ["USDC", "EURC"];

/// `None` for an event that is not `contract`'s own, or not one that lumenhook follows.
pub fn contract_event(event: &Event, contract: &Contract, rules: &Rules) -> Option<ContractEvent> {
    if event.contract_id != contract.id.as_str() || !event.succeeded() {
        return None;
    }
    let kind = match event.topic(0) {
        Some(name) => {
            let read = reader_of(contract.kind, name_in(&name)?)?;
            subject_and_data(event).and_then(|(id, data)| read(id, &data, rules))
        }
        None => None,
    };
    let kind = kind.unwrap_or_else(|| ContractEventKind::Unreadable { raw: event.raw() });
    Some(ContractEvent {
        position: event.id.position(),
        index: event.id.index,
        tx_hash: event.tx_hash.clone(),
        closed_at: event.ledger_closed_at,
        kind,
    })
}

/// Reads an event from the id of its invoice or settlement, and its data.
type Read = fn(u64, &ScVal, &Rules) -> Option<ContractEventKind>;

fn reader_of(kind: ContractKind, name: &str) -> Option<Read> {
    match (kind, name) {
        (ContractKind::Invoice, "invoice_paid") => Some(invoice_paid),
        (ContractKind::Treasury, "settlement_proposed") => Some(proposed),
        (ContractKind::Treasury, "settlement_approved") => Some(approved),
        (ContractKind::Treasury, "settlement_partial_approved") => Some(partly_approved),
        (ContractKind::Treasury, "settlement_approval_revoked") => Some(approval_revoked),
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

fn invoice_paid(invoice: u64, data: &ScVal, _: &Rules) -> Option<ContractEventKind> {
    // The payer is an enum: `[Some, address]` or `[None]`.
    let payer = list(data, "payer")?.get(1).and_then(address_in);
    Some(ContractEventKind::InvoicePaid { invoice, payer, stroops: stroops(data, "amount_usdc")? })
}

fn proposed(settlement: u64, data: &ScVal, rules: &Rules) -> Option<ContractEventKind> {
    let merchant = address_in(field(data, "merchant_address")?)?;
    let stroops = stroops(data, "amount")?;
    let approvals = approvals(data)?;

    // Only later revisions of the contract have the field.
    let token = match field(data, "token").and_then(present) {
        Some(token) => Some(token_name(&address_in(token)?, rules)),
        None => None,
    };
    Some(ContractEventKind::Proposed { settlement, merchant, stroops, approvals, token })
}

/// What an optional field holds, whether it is an enum (`[Some, value]` or `[None]`) or a plain `Option`.
fn present(optional: &ScVal) -> Option<&ScVal> {
    match optional {
        ScVal::Void => None,
        ScVal::Vec(Some(variant)) => variant.get(1),
        value => Some(value),
    }
}

/// The code of a listed or Circle asset, and the address of any other token, which so never reads as one of those.
fn token_name(token: &Address, rules: &Rules) -> String {
    let mut known = rules.assets.all().to_vec();
    for code in CIRCLE_CODES {
        // A listed asset owns its code, even if it is another issuer's.
        let is_taken = known.iter().any(|listed| listed.code().eq_ignore_ascii_case(code));
        if !is_taken {
            known.extend(Asset::of_circle(code, &rules.network));
        }
    }
    match known.iter().find(|asset| asset_contract(asset, &rules.network) == token.as_str()) {
        Some(asset) => asset.code().to_owned(),
        None => token.to_string(),
    }
}

fn approved(settlement: u64, data: &ScVal, _: &Rules) -> Option<ContractEventKind> {
    let weight = u32::try_from(field(data, "approval_weight")?.clone()).ok()?.into();
    Some(ContractEventKind::Approved { settlement, weight, approvals: approvals(data)? })
}

fn partly_approved(settlement: u64, data: &ScVal, _: &Rules) -> Option<ContractEventKind> {
    Some(ContractEventKind::ApprovalsChanged { settlement, approvals: approvals(data).unwrap_or_default() })
}

fn approval_revoked(settlement: u64, data: &ScVal, _: &Rules) -> Option<ContractEventKind> {
    // The data is a pair: who has revoked, and the settlement as that leaves it.
    let ScVal::Vec(Some(pair)) = data else { return None };
    Some(ContractEventKind::ApprovalsChanged { settlement, approvals: approvals(pair.get(1)?)? })
}

fn executed(settlement: u64, _: &ScVal, _: &Rules) -> Option<ContractEventKind> {
    Some(ContractEventKind::Executed { settlement })
}
