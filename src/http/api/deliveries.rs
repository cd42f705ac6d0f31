//! The records of deliveries.

use axum::{Json, extract::Path};
use serde::Serialize;
use utoipa::ToSchema;

use super::{MayRead, Result, State, paging, query::Query, search::search_text};
use crate::{
    books::search,
    delivery::is_outdated,
    domain::{
        AddressId, Attempt, Delivery, DeliveryId, DeliveryStatus, Endpoint, EndpointId, EventId, IntentId, MerchantId,
        Role, Time,
    },
    store::{self, Db, DeliveryFilter},
};

/// How many of its deliveries a payment shows.
const MAX_PER_PAYMENT: usize = 1000;

named_enum! {
    /// Why a pending delivery is not being attempted.
    Hold, "hold" {
        Paused = "endpoint_paused",
        EarlierEvent = "earlier_event",
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Delivery)]
pub(super) struct DeliveryView {
    id: DeliveryId,
    /// Whose event it carries.
    merchant_id: MerchantId,
    endpoint_id: EndpointId,
    event_id: EventId,
    event: String,
    /// The payment that the event is about.
    payment_id: Option<IntentId>,
    /// That payment's.
    reference_id: Option<String>,
    /// The address that a deposit came to.
    address_id: Option<AddressId>,
    profile: String,
    idempotency_key: String,
    request_id: Option<String>,
    url: String,
    /// The same as `url`.
    endpoint: String,
    status: DeliveryStatus,
    held_by: Option<Hold>,
    /// A newer state of its subject has reached its endpoint, or is on its way.
    outdated: bool,
    attempts: u32,
    last_attempt_at: Option<Time>,
    /// The same as `last_attempt_at`.
    last_attempt: Option<Time>,
    last_status_code: Option<u16>,
    last_error: Option<String>,
    /// Null also while it waits behind an earlier event.
    next_attempt_at: Option<Time>,
    created_at: Time,
    /// The latest 100 attempts, oldest first.
    history: Vec<Attempt>,
    /// What is sent. Only when one delivery is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    body: Option<String>,
}

fn hold_on(delivery: &Delivery, endpoints: &[Endpoint]) -> Option<Hold> {
    if delivery.status != DeliveryStatus::Pending {
        return None;
    }
    if endpoints.iter().any(|endpoint| endpoint.id == delivery.endpoint && endpoint.holds(&delivery.destination)) {
        return Some(Hold::Paused);
    }
    delivery.due_at.is_none().then_some(Hold::EarlierEvent)
}

fn view(db: &mut Db, delivery: Delivery, endpoints: &[Endpoint], role: Role) -> store::Result<DeliveryView> {
    let mut delivery = delivery.shown_to(role);
    if let Some(endpoint) = endpoints.iter().find(|endpoint| endpoint.id == delivery.endpoint) {
        endpoint.hide_url_in(&mut delivery);
    }
    let intent = db.any_intent(&IntentId::unchecked(delivery.subject.as_str()))?;
    let mut merchant_id = delivery.merchant.clone();
    if merchant_id.is_platform() {
        let event = db.event_numbered(&merchant_id, delivery.event_seq)?;
        merchant_id = event.and_then(|event| event.origin).unwrap_or(merchant_id);
    }
    let last = delivery.history.last();
    Ok(DeliveryView {
        payment_id: intent.as_ref().map(|intent| intent.id.clone()),
        reference_id: intent.and_then(|intent| intent.reference_id),
        address_id: delivery.is_deposit().then(|| AddressId::unchecked(delivery.subject.as_str())),
        held_by: hold_on(&delivery, endpoints),
        outdated: is_outdated(db, &delivery)?,
        last_attempt_at: last.map(|attempt| attempt.at),
        last_attempt: last.map(|attempt| attempt.at),
        last_status_code: last.and_then(|attempt| attempt.status_code),
        last_error: delivery.last_error().map(str::to_owned),
        id: delivery.id,
        merchant_id,
        endpoint_id: delivery.endpoint,
        event_id: delivery.event_id,
        event: delivery.event,
        profile: delivery.profile.to_string(),
        idempotency_key: delivery.idempotency_key,
        request_id: delivery.request_id,
        endpoint: delivery.url.clone(),
        url: delivery.url,
        status: delivery.status,
        attempts: delivery.attempts,
        next_attempt_at: delivery.due_at,
        created_at: delivery.created_at,
        history: delivery.history,
        body: None,
    })
}

list_query!(DeliveryQuery {
    status: DeliveryStatus,
    endpoint_id: EndpointId,
    /// Only those about what this search finds: up to 1,000, about the latest 20 of each kind.
    q: String,
});
list_of!(Deliveries { deliveries: DeliveryView });

/// List deliveries, newest first
#[utoipa::path(get, path = "/deliveries", params(DeliveryQuery), responses((status = 200, body = Deliveries)))]
pub async fn list_deliveries(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<DeliveryQuery>,
) -> Result<Json<Deliveries>> {
    let window = query.window()?;
    let filter = DeliveryFilter { status: query.status, endpoint: query.endpoint_id };
    let text = query.q.as_deref().map(search_text).transpose()?;
    app.read(move |_, db| {
        let page = match text {
            Some(text) => {
                let found = search::deliveries(db, &caller.merchant, &text)?;
                window.page_of(found.into_iter().filter(|delivery| filter.allows(delivery)).collect())
            }
            None => db.list_deliveries(&caller.merchant, &filter, &window)?,
        };
        let endpoints = db.endpoints(&caller.merchant)?;
        let page = paging::fill(page, |delivery| view(db, delivery, &endpoints, caller.role))?;
        Ok(Deliveries::new(page.items, page.next))
    })
    .await
}

/// Read a delivery, with its body and each attempt
#[utoipa::path(get, path = "/deliveries/{id}", responses((status = 200, body = DeliveryView)))]
pub async fn get_delivery(
    app: State,
    MayRead(caller): MayRead,
    Path(id): Path<DeliveryId>,
) -> Result<Json<DeliveryView>> {
    app.read(move |_, db| {
        let delivery = db.delivery(&caller.merchant, &id)?;
        let endpoints = db.endpoints(&caller.merchant)?;
        Ok(Json(DeliveryView { body: Some(delivery.body.clone()), ..view(db, delivery, &endpoints, caller.role)? }))
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub(super) struct PaymentWebhooks {
    payment_id: IntentId,
    /// The latest 1,000, oldest first.
    deliveries: Vec<DeliveryView>,
}

/// List a payment's deliveries
#[utoipa::path(get, path = "/payments/{id}/webhooks", responses((status = 200, body = PaymentWebhooks)))]
pub async fn list_payment_webhooks(
    app: State,
    MayRead(caller): MayRead,
    Path(id): Path<IntentId>,
) -> Result<Json<PaymentWebhooks>> {
    app.read(move |_, db| {
        let payment_id = db.intent(&caller.merchant, &id)?.id;
        let deliveries = db.deliveries_about(&caller.merchant, payment_id.as_str(), MAX_PER_PAYMENT)?;
        let endpoints = db.endpoints(&caller.merchant)?;
        let views = deliveries.into_iter().map(|delivery| view(db, delivery, &endpoints, caller.role));
        Ok(Json(PaymentWebhooks { payment_id, deliveries: views.collect::<store::Result<_>>()? }))
    })
    .await
}
