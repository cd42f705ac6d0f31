//! `standard`: Standard Webhooks 1.0.

use std::time::Duration;

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use hmac::Hmac;
use serde::Serialize;
use serde_json::value::RawValue;
use sha2::Sha256;

use super::{Headers, Message, Profile, Reaction, Retries, hmac, scheduled, signing_secrets};
use crate::domain::{Delivery, Endpoint, EndpointId, Event, MerchantId, Rules, Secret, Time, webhooks::event::Flat};

const HOUR: u64 = 3600;
const MIN_KEY_BYTES: usize = 24;

pub struct Standard;

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = StandardWebhook)]
pub struct Body<'a> {
    #[serde(rename = "type")]
    name: &'a str,
    timestamp: Time,
    /// Only to the platform's endpoints.
    #[serde(skip_serializing_if = "Option::is_none")]
    merchant_id: Option<&'a MerchantId>,
    #[schema(value_type = Flat)]
    data: &'a RawValue,
}

fn key(secret: &Secret) -> Option<Vec<u8>> {
    let encoded = secret.expose().strip_prefix("whsec_")?;
    STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok()
}

impl Profile for Standard {
    fn message(&self, event: &Event, _: &EndpointId, _: &Rules) -> Message {
        let body =
            Body { name: &event.name, timestamp: event.at, merchant_id: event.forwarded_from(), data: &event.data() };
        Message::new(&event.name, &event.id, &body)
    }

    fn headers(&self, delivery: &Delivery, endpoint: &Endpoint, now: Time) -> Headers {
        let id = delivery.event_id.to_string();
        let timestamp = now.secs().to_string();

        let mut signatures = Vec::new();
        for key in signing_secrets(endpoint, now).filter_map(key) {
            let mac = hmac::<Hmac<Sha256>>(&key, &[&id, ".", &timestamp, ".", &delivery.body]);
            signatures.push(format!("v1,{}", STANDARD.encode(mac)));
        }
        vec![("webhook-signature", signatures.join(" ")), ("webhook-id", id), ("webhook-timestamp", timestamp)]
    }

    fn delay(&self, tries: u32, _: &Retries) -> Option<Duration> {
        scheduled(&[5, 300, 1800, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR], tries)
    }

    fn react(&self, status: u16, retry_after: Option<Duration>) -> Reaction {
        match status {
            410 => Reaction::PauseEndpoint,
            _ => Reaction::Retry { at_least: retry_after.unwrap_or_default().min(Time::DAY) },
        }
    }

    fn default_overlap(&self) -> Duration {
        Time::DAY
    }

    fn objection_to(&self, secret: &Secret) -> Option<&'static str> {
        match key(secret) {
            Some(key) if key.len() >= MIN_KEY_BYTES => None,
            _ => Some("of the standard profile must be whsec_ and then at least 24 bytes in base64"),
        }
    }
}
