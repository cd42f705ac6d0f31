//! `stellargate`: a flat body, signed together with a timestamp.

use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Headers, Message, Profile, Retries, hex_signature, sole_secret};
use crate::domain::{Delivery, Endpoint, Event, EventId, Rules, Time, webhooks::event::Fields};

pub struct StellarGate;

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = StellarGateWebhook)]
pub struct Body<'a> {
    event: &'a str,
    event_id: &'a EventId,
    #[serde(flatten)]
    fields: Option<&'a Fields>,
    /// A merchant's own event keeps its data here, where no name in it can clash.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    data: Option<&'a RawValue>,
}

impl Profile for StellarGate {
    fn message(&self, event: &Event, _: &Rules) -> Message {
        let mut body = Body { event: &event.name, event_id: &event.id, fields: None, data: None };
        match &event.fields {
            Fields::Own(data) => body.data = Some(data),
            fields => body.fields = Some(fields),
        }
        Message::new(&event.name, &event.id, &body)
    }

    fn headers(&self, delivery: &Delivery, endpoint: &Endpoint, now: Time) -> Headers {
        let timestamp = now.secs().to_string();
        vec![
            ("x-stellargate-signature", hex_signature(sole_secret(endpoint, now), &[&timestamp, ".", &delivery.body])),
            ("x-stellargate-timestamp", timestamp),
            ("x-stellargate-event", delivery.event.clone()),
        ]
    }

    /// A few quick attempts, then later ones whose delay doubles up to a day.
    fn delay(&self, tries: u32, retries: &Retries) -> Option<Duration> {
        if tries >= retries.max_attempts {
            return None;
        }
        if tries < retries.quick_attempts {
            return Some(retries.quick_delay);
        }
        let doublings = tries - retries.quick_attempts;
        let delay = retries.first_later_delay.saturating_mul(2_u32.saturating_pow(doublings));
        Some(delay.min(Time::DAY))
    }

    fn is_redrive(&self, tries: u32, retries: &Retries) -> bool {
        retries.delays.is_none() && tries >= retries.quick_attempts
    }
}
