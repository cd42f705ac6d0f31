//! Deliveries: their records, and sending them again.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    ApiError, Caller, Result, Routes, State,
    body::{Body, Nothing},
    query::Query,
};
use crate::{
    delivery::{Outcome, Redelivered},
    domain::{Attempt, Delivery, DeliveryId, DeliveryStatus, EndpointId, EventId, IntentId, MerchantId, Refusal, Time},
    store::{DeliveryFilter, Window},
};

/// Redeliveries by hand that one merchant may have in flight.
const MAX_MANUAL_ATTEMPTS: usize = 16;
/// How many of its deliveries a payment shows.
const MAX_PER_PAYMENT: usize = 1000;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_deliveries))
        .routes(routes!(redeliver_failed))
        .routes(routes!(get_delivery))
        .routes(routes!(redeliver))
}

pub(super) fn payment_routes() -> Routes {
    Routes::new().routes(routes!(list_payment_webhooks)).routes(routes!(redeliver_payment_webhook))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Delivery)]
struct DeliveryView {
    id: DeliveryId,
    endpoint_id: EndpointId,
    event_id: EventId,
    event: String,
    profile: String,
    idempotency_key: String,
    request_id: Option<String>,
    url: String,
    /// The same as `url`.
    endpoint: String,
    status: DeliveryStatus,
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
    body: Option<String>,
}

fn view(delivery: Delivery) -> DeliveryView {
    let last = delivery.history.0.last();
    DeliveryView {
        last_attempt_at: last.map(|attempt| attempt.at),
        last_attempt: last.map(|attempt| attempt.at),
        last_status_code: last.and_then(|attempt| attempt.status_code),
        last_error: delivery.last_error().map(str::to_owned),
        id: delivery.id,
        endpoint_id: delivery.endpoint,
        event_id: delivery.event_id,
        event: delivery.event,
        profile: delivery.profile,
        idempotency_key: delivery.idempotency_key,
        request_id: delivery.request_id,
        endpoint: delivery.url.clone(),
        url: delivery.url,
        status: delivery.status,
        attempts: delivery.attempts,
        next_attempt_at: delivery.due_at,
        created_at: delivery.created_at,
        history: delivery.history.0,
        body: None,
    }
}

list_query!(DeliveryQuery { status: DeliveryStatus, endpoint_id: EndpointId });
list_of!(Deliveries { deliveries: DeliveryView });

/// List deliveries, newest first
#[utoipa::path(get, path = "/deliveries", params(DeliveryQuery), responses((status = 200, body = Deliveries)))]
async fn list_deliveries(app: State, caller: Caller, Query(query): Query<DeliveryQuery>) -> Result<Json<Deliveries>> {
    let (window, filter) = (query.window()?, DeliveryFilter { status: query.status, endpoint: query.endpoint_id });
    let page = app.read(move |_, db| db.list_deliveries(&caller.merchant, &filter, &window)).await?;
    Ok(Deliveries::new(page.items.into_iter().map(view).collect(), page.next))
}

/// Read a delivery, with its body and each attempt
#[utoipa::path(get, path = "/deliveries/{id}", responses((status = 200, body = DeliveryView)))]
async fn get_delivery(app: State, caller: Caller, Path(id): Path<DeliveryId>) -> Result<Json<DeliveryView>> {
    let delivery = app.read(move |_, db| db.delivery(&caller.merchant, &id)).await?;
    Ok(Json(DeliveryView { body: Some(delivery.body.clone()), ..view(delivery) }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RedeliverRequest {
    endpoint_id: Option<EndpointId>,
    /// Of the deliveries' creation.
    since: Option<Time>,
    until: Option<Time>,
    /// If given, it must be `failed`.
    status: Option<DeliveryStatus>,
}

/// Queue failed deliveries afresh
///
/// They go to the endpoint's current URL. An older state is never sent after a newer one.
#[utoipa::path(post, path = "/deliveries/redeliver", request_body = Option<RedeliverRequest>, responses((status = 200, body = Redelivered)))]
async fn redeliver_failed(app: State, caller: Caller, body: Body<RedeliverRequest>) -> Result<Json<Redelivered>> {
    let RedeliverRequest { endpoint_id, since, until, status } = body.fields;
    if status.is_some_and(|status| status != DeliveryStatus::Failed) {
        return Err(ApiError::invalid("invalid_field", "status: only failed deliveries are queued afresh"));
    }
    let (queue, merchant, only) = (app.queue.clone(), caller.merchant.clone(), endpoint_id.clone());
    let subject = endpoint_id.as_ref().map_or("all", EndpointId::as_str).to_owned();
    app.act(caller, "delivery.redeliver_failed", subject, move |_, tx| {
        only.map(|id| tx.db.endpoint(&tx.merchant.id, &id)).transpose()
    })
    .await?;
    let window = Window { since, until, ..Window::default() };
    super::to_the_end(async move { queue.redeliver(&merchant, endpoint_id, window).await }).await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct PaymentWebhooks {
    payment_id: IntentId,
    /// The latest 1,000, oldest first.
    deliveries: Vec<DeliveryView>,
}

/// List a payment's deliveries
#[utoipa::path(get, path = "/payments/{id}/webhooks", responses((status = 200, body = PaymentWebhooks)))]
async fn list_payment_webhooks(app: State, caller: Caller, Path(id): Path<IntentId>) -> Result<Json<PaymentWebhooks>> {
    app.read(move |_, db| {
        let payment_id = db.intent(&caller.merchant, &id)?.id;
        let deliveries = db
            .deliveries_about(&caller.merchant, payment_id.as_str(), MAX_PER_PAYMENT)?
            .into_iter()
            .map(view)
            .collect();
        Ok(Json(PaymentWebhooks { payment_id, deliveries }))
    })
    .await
}

/// Attempt one of a payment's deliveries now
///
/// Answers 502 if the endpoint does not take it.
#[utoipa::path(post, path = "/payments/{id}/webhooks/{delivery_id}/redeliver", responses((status = 200)))]
async fn redeliver_payment_webhook(
    app: State,
    caller: Caller,
    Path((payment, id)): Path<(IntentId, DeliveryId)>,
    _: Body<Nothing>,
) -> Result<()> {
    attempt_now(app, caller, id, Some(payment)).await
}

/// Attempt a delivery now
///
/// Answers 502 if the endpoint does not take it.
#[utoipa::path(post, path = "/deliveries/{id}/redeliver", responses((status = 200)))]
async fn redeliver(app: State, caller: Caller, Path(id): Path<DeliveryId>, _: Body<Nothing>) -> Result<()> {
    attempt_now(app, caller, id, None).await
}

/// Each merchant's attempts by hand that are in flight, counted by the holders of its token.
#[derive(Default)]
pub struct ManualAttempts(Mutex<HashMap<MerchantId, Arc<()>>>);

impl ManualAttempts {
    fn admit(&self, merchant: &MerchantId) -> Option<Arc<()>> {
        let mut tokens = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        tokens.retain(|_, token| Arc::strong_count(token) > 1);
        let token = tokens.entry(merchant.clone()).or_default();
        (Arc::strong_count(token) <= MAX_MANUAL_ATTEMPTS).then(|| token.clone())
    }
}

async fn attempt_now(app: State, caller: Caller, id: DeliveryId, payment: Option<IntentId>) -> Result<()> {
    let busy = || ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", "too many redeliveries are in flight");
    let permit = app.manual_attempts.admit(&caller.merchant).ok_or_else(busy)?;
    let (delivery, endpoint) = app
        .act(caller, "delivery.redeliver", id.clone(), move |_, tx| {
            let payment = payment.map(|payment| tx.db.intent(&tx.merchant.id, &payment)).transpose()?;
            let delivery = tx.db.delivery(&tx.merchant.id, &id)?;
            if payment.is_some_and(|payment| payment.id.as_str() != delivery.subject) {
                return Err(Refusal::not_found("delivery_not_found").into());
            }
            tx.db.find_endpoint(&delivery.merchant, &delivery.endpoint).map(|endpoint| (delivery, endpoint))
        })
        .await?;
    let attempt = async move {
        let (_permit, merchant) = (permit, delivery.merchant.clone());
        let outcome = Outcome { lease: None, ..app.sender.attempt(delivery, endpoint.as_ref()).await };
        let succeeded = outcome.reply.error.is_none();
        app.queue.record(&merchant, Arc::new([outcome])).await.map(|()| succeeded)
    };
    let failed = || ApiError::new(StatusCode::BAD_GATEWAY, "webhook_delivery_failed", "webhook delivery failed");
    super::to_the_end(attempt).await?.then_some(()).ok_or_else(failed)
}
