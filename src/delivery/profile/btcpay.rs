//! `btcpay`: what a shop's plugin for BTCPay Server is told of its invoices, and nothing else.

use std::time::Duration;

use serde::Serialize;
use serde_json::{json, value::RawValue};
use utoipa::ToSchema;

use super::{Headers, Message, Profile, Retries, hex_signature, sole_secret, stellargate::StellarGate};
use crate::domain::{
    Delivery, Endpoint, EndpointId, Event, EventId, MerchantId, Rules, Time,
    webhooks::{
        event::{EventType, json},
        fields::Fields,
    },
};

pub struct BtcPay;

named_enum! {
    /// Greenfield has more, on some of which a plugin would ship an order that was paid late.
    InvoiceEvent, "event" {
        ReceivedPayment = "InvoiceReceivedPayment",
        Settled = "InvoiceSettled",
        Expired = "InvoiceExpired",
        Invalid = "InvoiceInvalid",
    }
}

impl InvoiceEvent {
    /// The events that go by this name.
    pub(crate) fn stands_for(self) -> &'static [EventType] {
        match self {
            Self::ReceivedPayment => &[EventType::PaymentUnderpaid, EventType::TransferUnmatched],
            Self::Settled => &[EventType::PaymentCompleted, EventType::PaymentOverpaid],
            Self::Expired => &[EventType::PaymentExpired],
            Self::Invalid => &[EventType::PaymentCancelled],
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = BtcPayWebhook)]
#[serde(rename_all = "camelCase")]
pub struct Body<'a> {
    #[serde(rename = "type")]
    name: &'a str,
    /// A body is the same at every attempt, so both ids are the event's, and it is never called a redelivery.
    delivery_id: &'a EventId,
    original_delivery_id: &'a EventId,
    is_redelivery: bool,
    webhook_id: &'a EndpointId,
    timestamp: i64,
    store_id: &'a MerchantId,
    invoice_id: &'a str,
    #[schema(value_type = Option<Object>)]
    metadata: Box<RawValue>,
    /// `afterExpiration`, `overPaid`, `partiallyPaid` or `manuallyMarked`, by its type.
    #[serde(flatten)]
    #[schema(value_type = Object)]
    news: Option<News>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum News {
    ReceivedPayment { after_expiration: bool },
    Settled { over_paid: bool, manually_marked: bool },
    Expired { partially_paid: bool },
    Invalid { manually_marked: bool },
}

impl News {
    /// `None` for an event that a plugin is not told.
    fn of(event: &Event) -> Option<Self> {
        let payment = match &event.fields {
            Fields::Payment(payment) => payment,
            Fields::Unmatched(transfer) if transfer.reason.is_late() && transfer.payment_id.is_some() => {
                return Some(Self::ReceivedPayment { after_expiration: true });
            }
            _ => return None,
        };
        match event.kind()? {
            EventType::PaymentUnderpaid => Some(Self::ReceivedPayment { after_expiration: false }),
            EventType::PaymentCompleted => Some(Self::Settled { over_paid: false, manually_marked: payment.manual }),
            EventType::PaymentOverpaid => Some(Self::Settled { over_paid: true, manually_marked: payment.manual }),
            EventType::PaymentExpired => Some(Self::Expired { partially_paid: payment.paid_amount.is_some() }),
            EventType::PaymentCancelled => Some(Self::Invalid { manually_marked: true }),
            _ => None,
        }
    }

    fn name(self) -> InvoiceEvent {
        match self {
            Self::ReceivedPayment { .. } => InvoiceEvent::ReceivedPayment,
            Self::Settled { .. } => InvoiceEvent::Settled,
            Self::Expired { .. } => InvoiceEvent::Expired,
            Self::Invalid { .. } => InvoiceEvent::Invalid,
        }
    }
}

/// Plugins need an object. A payment's own is passed on as it is spelled, which is how an erasure finds it.
pub(crate) fn metadata(own: Option<&str>, order: Option<&str>) -> Box<RawValue> {
    let object = own.filter(|text| text.starts_with('{')).and_then(|text| RawValue::from_string(text.to_owned()).ok());
    object.unwrap_or_else(|| json(&json!({ "orderId": order })))
}

fn metadata_of(fields: &Fields) -> Box<RawValue> {
    match fields {
        Fields::Payment(payment) => {
            metadata(payment.metadata.as_deref().map(RawValue::get), payment.reference_id.as_deref())
        }
        Fields::Unmatched(transfer) => metadata(None, transfer.reference_id.as_deref()),
        _ => metadata(None, None),
    }
}

impl Profile for BtcPay {
    fn tells(&self, event: &Event) -> bool {
        News::of(event).is_some()
    }

    fn message(&self, event: &Event, to: &EndpointId, _: &Rules) -> Message {
        let news = News::of(event);
        let name = news.map_or(event.name.as_str(), |news| news.name().as_str());
        let body = Body {
            name,
            delivery_id: &event.id,
            original_delivery_id: &event.id,
            is_redelivery: false,
            webhook_id: to,
            timestamp: event.at.secs(),
            store_id: &event.merchant,
            invoice_id: &event.subject,
            metadata: metadata_of(&event.fields),
            news,
        };
        Message::new(name, &event.id, &body)
    }

    fn headers(&self, delivery: &Delivery, endpoint: &Endpoint, now: Time) -> Headers {
        let signature = hex_signature(sole_secret(endpoint, now), &[&delivery.body]);
        vec![("btcpay-sig", format!("sha256={signature}"))]
    }

    fn delay(&self, tries: u32, retries: &Retries) -> Option<Duration> {
        StellarGate.delay(tries, retries)
    }

    fn is_redrive(&self, tries: u32, retries: &Retries) -> bool {
        StellarGate.is_redrive(tries, retries)
    }
}
