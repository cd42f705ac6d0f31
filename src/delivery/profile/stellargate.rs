//! `stellargate`: a flat body, signed together with a timestamp.

use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Headers, Message, Profile, Retries, hex_signature, sole_secret};
use crate::domain::{
    Delivery, Endpoint, EndpointId, Event, EventId, MerchantId, Rules, Time, webhooks::fields::Fields,
};

/// Long enough for a server that goes down on Friday evening.
const TRIES_FOR: Duration = Duration::from_hours(72);
const LONGEST_WAIT: Duration = Duration::from_hours(1);

pub struct StellarGate;

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = StellarGateWebhook)]
pub struct Body<'a> {
    event: &'a str,
    event_id: &'a EventId,
    merchant_id: &'a MerchantId,
    #[serde(flatten)]
    fields: Option<&'a Fields>,
    /// A merchant's own event keeps its data here, where no name in it can clash.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    data: Option<&'a RawValue>,
}

impl Profile for StellarGate {
    fn message(&self, event: &Event, _: &EndpointId, _: &Rules) -> Message {
        let mut body =
            Body { event: &event.name, event_id: &event.id, merchant_id: &event.merchant, fields: None, data: None };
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

    fn delay(&self, tries: u32, retries: &Retries) -> Option<Duration> {
        let has_tried_enough = match retries.max_attempts {
            Some(most) => tries >= most,
            None => (1..tries).map(|earlier| wait_after(earlier, retries)).sum::<Duration>() >= TRIES_FOR,
        };
        if has_tried_enough { None } else { Some(wait_after(tries, retries)) }
    }

    fn is_redrive(&self, tries: u32, retries: &Retries) -> bool {
        retries.delays.is_none() && tries >= retries.quick_attempts
    }
}

/// A few quick attempts, then later ones whose wait doubles.
fn wait_after(tries: u32, retries: &Retries) -> Duration {
    let Some(doublings) = tries.checked_sub(retries.quick_attempts) else { return retries.quick_delay };
    if doublings == 0 {
        return retries.first_later_delay;
    }
    // A wait of nothing would never double.
    let first = retries.first_later_delay.max(Duration::from_secs(1));
    first.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_WAIT.max(first))
}
