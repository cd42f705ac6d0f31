//! `envelope`: the event inside a wrapper, with a choice of hash.

use std::time::Duration;

use hmac::Hmac;
use serde::Serialize;
use serde_json::value::RawValue;
use sha2::Sha512;
use utoipa::ToSchema;

use super::{Headers, Message, Profile, Reaction, Retries, hex_signature, hmac, scheduled, sole_secret};
use crate::domain::{
    Algorithm, Delivery, Endpoint, EndpointId, Event, EventId, MerchantId, Rules, Time, webhooks::event::Flat,
};

pub struct Envelope;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = EnvelopeWebhook)]
pub struct Body<'a> {
    event_id: &'a EventId,
    #[schema(inline)]
    data: Inner<'a>,
}

#[derive(Serialize, ToSchema)]
struct Inner<'a> {
    id: &'a EventId,
    #[serde(rename = "type")]
    name: &'a str,
    timestamp: String,
    #[schema(value_type = Flat)]
    data: &'a RawValue,
    #[schema(inline)]
    metadata: Metadata<'a>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    request_id: Option<&'a str>,
    /// Only to the platform's endpoints.
    #[serde(skip_serializing_if = "Option::is_none")]
    merchant_id: Option<&'a MerchantId>,
}

impl Profile for Envelope {
    fn message(&self, event: &Event, _: &EndpointId, _: &Rules) -> Message {
        let metadata = Metadata { request_id: event.request_id.as_deref(), merchant_id: event.forwarded_from() };
        let data = Inner {
            id: &event.id,
            name: &event.name,
            timestamp: event.at.with_millis(),
            data: &event.data(),
            metadata,
        };
        Message::new(&event.name, &event.id, &Body { event_id: &event.id, data })
    }

    fn headers(&self, delivery: &Delivery, endpoint: &Endpoint, now: Time) -> Headers {
        let secret = sole_secret(endpoint, now);
        let signature = match endpoint.algorithm {
            Algorithm::Sha256 => hex_signature(secret, &[&delivery.body]),
            Algorithm::Sha512 => hex::encode(hmac::<Hmac<Sha512>>(secret.expose().as_bytes(), &[&delivery.body])),
            Algorithm::None => return Vec::new(),
        };
        vec![("x-webhook-signature", signature)]
    }

    fn delay(&self, tries: u32, _: &Retries) -> Option<Duration> {
        scheduled(&[60, 300, 900, 900], tries)
    }

    fn has_algorithms(&self) -> bool {
        true
    }

    fn react(&self, status: u16, _: Option<Duration>) -> Reaction {
        match status {
            400..500 => Reaction::GiveUp,
            _ => Reaction::Retry { at_least: Duration::ZERO },
        }
    }
}
