//! `comebackhere`: an envelope around invoices and settlements, with amounts in stroops.

use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Headers, Message, Profile, Retries, hex_signature, scheduled, sole_secret};
use crate::domain::{
    Delivery, Endpoint, EndpointId, Event, MerchantId, Rules, Status, Time,
    contracts::relay::ContractFields,
    webhooks::{
        event::{EventType, json},
        fields::Fields,
    },
};

pub struct ComeBackHere;

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = ComeBackHereWebhook)]
pub struct Body<'a> {
    event_type: &'a str,
    idempotency_key: &'a str,
    timestamp: String,
    /// Only to the platform's endpoints.
    #[serde(skip_serializing_if = "Option::is_none")]
    merchant_id: Option<&'a MerchantId>,
    invoice_id: Option<&'a str>,
    settlement_id: Option<&'a str>,
    #[schema(value_type = Object)]
    data: &'a RawValue,
}

/// A settled USDC intent with a numeric reference is a paid invoice, unless the merchant's own
/// contract speaks for invoices.
fn as_invoice(event: &Event, rules: &Rules) -> Option<ContractFields> {
    let Fields::Payment(payment) = &event.fields else { return None };
    if payment.status != Status::Completed || payment.asset != "USDC" || rules.has_invoice_contract(&event.merchant) {
        return None;
    }
    Some(ContractFields::InvoicePaid {
        invoice_id: payment.numeric_reference?.to_string(),
        payer_address: payment.payer.clone(),
        amount_usdc: payment.paid_amount?.stroops().to_string(),
        tx_hash: payment.tx_hash.clone(),
    })
}

fn invoice_id(fields: &ContractFields) -> Option<&str> {
    match fields {
        ContractFields::InvoicePaid { invoice_id, .. } => Some(invoice_id),
        _ => None,
    }
}

fn settlement_id(fields: &ContractFields) -> Option<&str> {
    match fields {
        ContractFields::Proposed { settlement_id, .. }
        | ContractFields::Approved { settlement_id, .. }
        | ContractFields::Executed { settlement_id, .. } => Some(settlement_id),
        ContractFields::InvoicePaid { .. } | ContractFields::Unreadable { .. } => None,
    }
}

impl Profile for ComeBackHere {
    fn message(&self, event: &Event, _: &EndpointId, rules: &Rules) -> Message {
        let invoice = as_invoice(event, rules);
        let name = if invoice.is_some() { EventType::InvoicePaid.as_str() } else { event.name.as_str() };
        let contract_fields = match &event.fields {
            Fields::Contract(fields) => Some(fields),
            _ => invoice.as_ref(),
        };
        let data = match contract_fields {
            Some(fields) => json(fields),
            None => event.data(),
        };

        let invoice_id = contract_fields.and_then(invoice_id);
        let settlement_id = contract_fields.and_then(settlement_id);
        let subject = invoice_id.or(settlement_id).unwrap_or(event.id.as_str());
        let merchant_id = event.forwarded_from();
        // Each merchant numbers its own invoices.
        let key = match merchant_id {
            Some(merchant) => format!("{name}:{merchant}:{subject}"),
            None => format!("{name}:{subject}"),
        };

        let timestamp = event.at.with_millis();
        let body = Body {
            event_type: name,
            idempotency_key: &key,
            timestamp,
            merchant_id,
            invoice_id,
            settlement_id,
            data: &data,
        };
        Message::new(name, &key, &body)
    }

    fn headers(&self, delivery: &Delivery, endpoint: &Endpoint, now: Time) -> Headers {
        let mut headers = vec![
            ("x-comebackhere-signature", hex_signature(sole_secret(endpoint, now), &[&delivery.body])),
            ("x-idempotency-key", delivery.idempotency_key.clone()),
        ];
        if let Some(request_id) = &delivery.request_id {
            headers.push(("x-request-id", request_id.clone()));
        }
        headers
    }

    fn delay(&self, tries: u32, _: &Retries) -> Option<Duration> {
        scheduled(&[1, 2, 4, 8], tries)
    }
}
