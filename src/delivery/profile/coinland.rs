//! `coinland`: a hint with ids and a status, never an amount.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Headers, Message, Profile, Retries, hex_signature, scheduled, signing_secrets};
use crate::domain::{
    Delivery, Endpoint, EndpointId, Event, EventId, MerchantId, Rules, Time,
    webhooks::{
        event::{EventType, SESSION_EXPIRED, json},
        fields::Fields,
    },
};

pub struct Coinland;

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = CoinlandWebhook)]
pub struct Body<'a> {
    event_id: &'a EventId,
    #[serde(rename = "type")]
    name: &'a str,
    /// Only to the platform's endpoints.
    #[serde(skip_serializing_if = "Option::is_none")]
    merchant_id: Option<&'a MerchantId>,
    /// The subject's ids and status.
    #[serde(flatten)]
    #[schema(value_type = Object)]
    hint: Hint,
    /// A merchant's own event keeps its data here.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    data: Option<&'a RawValue>,
}

/// The names of the flat fields that a hint repeats.
fn hinted_names(fields: &Fields) -> &'static [&'static str] {
    match fields {
        Fields::Payment(_) => &["payment_id", "reference_id", "status"],
        Fields::Unmatched(_) => &["transfer_id", "payment_id", "address_id", "reason"],
        Fields::Sent(_) => &["transfer_id"],
        Fields::Deposit(_) => &["address_id", "customer_id", "transfer_id", "sequence"],
        Fields::Payout(_) => &["payout_id", "reference_id", "kind", "status"],
        Fields::Binding(_) => &["binding_id", "customer_id", "status"],
        Fields::Contract(_) => &["invoice_id", "settlement_id", "contract_id", "tx_hash"],
        Fields::Alert(_) => &["alert_id", "kind", "message"],
        Fields::Summary(_) => &["endpoint_id"],
        Fields::Ping(_) => &["source"],
        Fields::Own(_) => &[],
    }
}

/// The values stay unparsed, since a merchant's metadata may be JSON that no parser takes whole.
type Hint = BTreeMap<String, Box<RawValue>>;

fn hint(event_name: &str, fields: &Fields) -> Hint {
    let mut hint: Hint = serde_json::from_str(json(fields).get()).unwrap_or_default();
    let wanted = hinted_names(fields);
    hint.retain(|name, _| wanted.contains(&name.as_str()));

    // An intent is both the session and the payment, but an expired session has no payment.
    if let Some(intent) = hint.get("payment_id").cloned() {
        if event_name == SESSION_EXPIRED {
            hint.remove("payment_id");
        }
        hint.insert("session_id".to_owned(), intent);
    }
    hint
}

impl Profile for Coinland {
    fn message(&self, event: &Event, _: &EndpointId, _: &Rules) -> Message {
        let name = match event.kind() {
            Some(EventType::PaymentOverpaid) => EventType::PaymentCompleted.as_str(),
            Some(EventType::PaymentExpired) => SESSION_EXPIRED,
            _ => &event.name,
        };
        let hint = hint(name, &event.fields);
        let data = match &event.fields {
            Fields::Own(data) => Some(&**data),
            _ => None,
        };
        Message::new(
            name,
            &event.id,
            &Body { event_id: &event.id, name, merchant_id: event.forwarded_from(), hint, data },
        )
    }

    fn headers(&self, delivery: &Delivery, endpoint: &Endpoint, now: Time) -> Headers {
        let timestamp = now.secs().to_string();
        let mut parts = vec![format!("t={timestamp}")];
        for secret in signing_secrets(endpoint, now) {
            let signature = hex_signature(secret, &[&timestamp, ".", &delivery.body]);
            parts.push(format!("v1={signature}"));
        }
        vec![("x-pay-signature", parts.join(","))]
    }

    /// From 10 s, doubling: 13 waits that add up to 22.8 hours, and about 24 with jitter.
    fn delay(&self, tries: u32, _: &Retries) -> Option<Duration> {
        scheduled(&[10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10_240, 20_480, 40_960], tries)
    }

    fn default_overlap(&self) -> Duration {
        Time::DAY
    }
}
