//! `coinland`: a hint with ids and a status, never an amount.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value, value::RawValue};

use super::{Headers, Message, Profile, Retries, both_secrets, hex_signature};
use crate::domain::{
    Delivery, Endpoint, Event, EventId, Rules, Time,
    event::{EventType, Fields, SESSION_EXPIRED},
};

pub struct Coinland;

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = CoinlandWebhook)]
pub struct Body<'a> {
    event_id: &'a EventId,
    #[serde(rename = "type")]
    name: &'a str,
    /// The subject's ids and status.
    #[serde(flatten)]
    #[schema(value_type = Object)]
    hint: Map<String, Value>,
    /// A merchant's own event keeps its data here.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    data: Option<&'a RawValue>,
}

/// Those of the event's flat fields that are `wanted`.
fn hint(fields: &Fields, wanted: &[&str]) -> Map<String, Value> {
    let Ok(Value::Object(mut all)) = serde_json::to_value(fields) else { return Map::new() };
    all.retain(|name, _| wanted.contains(&name.as_str()));
    all
}

impl Profile for Coinland {
    fn name(&self) -> &'static str {
        "coinland"
    }

    fn message(&self, event: &Event, _: &Rules) -> Message {
        let name = match event.kind() {
            Some(EventType::PaymentOverpaid) => EventType::PaymentCompleted.as_str(),
            Some(EventType::PaymentExpired) => SESSION_EXPIRED,
            _ => &event.name,
        };
        let (wanted, data): (&[&str], _) = match &event.fields {
            Fields::Payment(_) => (&["payment_id", "reference_id", "status"], None),
            Fields::Unmatched(_) => (&["transfer_id", "payment_id", "reason"], None),
            Fields::Payout(_) => (&["payout_id", "reference_id", "kind", "status"], None),
            Fields::Binding(_) => (&["binding_id", "customer_id", "status"], None),
            Fields::Contract(_) => (&["invoice_id", "settlement_id", "contract_id", "tx_hash"], None),
            Fields::Ping(_) => (&["source"], None),
            Fields::Own(data) => (&[], Some(&**data)),
        };
        let mut hint = hint(&event.fields, wanted);
        // An intent is both the session and the payment, but an expired session has no payment.
        let intent = if name == SESSION_EXPIRED { hint.remove("payment_id") } else { hint.get("payment_id").cloned() };
        hint.extend(intent.map(|id| ("session_id".to_owned(), id)));
        Message::new(name, &event.id, &Body { event_id: &event.id, name, hint, data })
    }

    fn headers(&self, delivery: &Delivery, endpoint: &Endpoint, now: Time) -> Headers {
        let timestamp = now.secs().to_string();
        let signatures =
            both_secrets(endpoint, now).map(|secret| hex_signature(secret, &[&timestamp, ".", &delivery.body]));
        vec![(
            "x-pay-signature",
            signatures.fold(format!("t={timestamp}"), |header, signature| format!("{header},v1={signature}")),
        )]
    }

    /// From 10 s, doubling: 13 waits that add up to 22.8 hours, and about 24 with jitter.
    fn delay(&self, tries: u32, _: &Retries) -> Option<Duration> {
        (1..=13).contains(&tries).then(|| Duration::from_secs(5 << tries))
    }

    fn default_overlap(&self) -> Duration {
        Time::DAY
    }
}
