//! Deliveries: their records, and sending them again.

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    ApiError, Caller, MayManage, MayRead, Result, Routes, State,
    body::{Body, Remark},
    query::Query,
    to_the_end,
};
use crate::{
    delivery::{ManualAttempt, ManualResult, Redelivered},
    domain::{Attempt, Delivery, DeliveryId, DeliveryStatus, EndpointId, EventId, IntentId, Time},
    store::{DeliveryFilter, Window},
};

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
async fn list_deliveries(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<DeliveryQuery>,
) -> Result<Json<Deliveries>> {
    let window = query.window()?;
    let filter = DeliveryFilter { status: query.status, endpoint: query.endpoint_id };
    let page = app.read(move |_, db| db.list_deliveries(&caller.merchant, &filter, &window)).await?;
    Ok(Deliveries::new(page.items.into_iter().map(view).collect(), page.next))
}

/// Read a delivery, with its body and each attempt
#[utoipa::path(get, path = "/deliveries/{id}", responses((status = 200, body = DeliveryView)))]
async fn get_delivery(app: State, MayRead(caller): MayRead, Path(id): Path<DeliveryId>) -> Result<Json<DeliveryView>> {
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
#[utoipa::path(
    post,
    path = "/deliveries/redeliver",
    request_body = Option<RedeliverRequest>,
    responses((status = 200, body = Redelivered))
)]
async fn redeliver_failed(
    app: State,
    MayManage(caller): MayManage,
    body: Body<RedeliverRequest>,
) -> Result<Json<Redelivered>> {
    let RedeliverRequest { endpoint_id, since, until, status } = body.fields;
    if status.is_some_and(|status| status != DeliveryStatus::Failed) {
        return Err(ApiError::invalid("invalid_field", "status: only failed deliveries are queued afresh"));
    }

    let merchant = caller.merchant.clone();
    let subject = endpoint_id.as_ref().map_or("all", EndpointId::as_str).to_owned();
    let named_endpoint = endpoint_id.clone();
    app.act(caller, "delivery.redeliver_failed", subject, move |_, tx| {
        if let Some(id) = named_endpoint {
            // Refuses an endpoint that does not exist.
            tx.db.endpoint(&tx.merchant.id, &id)?;
        }
        Ok(())
    })
    .await?;

    let window = Window { since, until, ..Window::default() };
    let redelivered = to_the_end(async move { app.queue.redeliver(&merchant, endpoint_id, window).await }).await?;
    Ok(Json(redelivered))
}

#[derive(Serialize, ToSchema)]
struct PaymentWebhooks {
    payment_id: IntentId,
    /// The latest 1,000, oldest first.
    deliveries: Vec<DeliveryView>,
}

/// List a payment's deliveries
#[utoipa::path(get, path = "/payments/{id}/webhooks", responses((status = 200, body = PaymentWebhooks)))]
async fn list_payment_webhooks(
    app: State,
    MayRead(caller): MayRead,
    Path(id): Path<IntentId>,
) -> Result<Json<PaymentWebhooks>> {
    app.read(move |_, db| {
        let payment_id = db.intent(&caller.merchant, &id)?.id;
        let deliveries = db.deliveries_about(&caller.merchant, payment_id.as_str(), MAX_PER_PAYMENT)?;
        let deliveries = deliveries.into_iter().map(view).collect();
        Ok(Json(PaymentWebhooks { payment_id, deliveries }))
    })
    .await
}

/// Attempt one of a payment's deliveries now
///
/// Answers 502 if the endpoint does not take it.
#[utoipa::path(
    post,
    path = "/payments/{id}/webhooks/{delivery_id}/redeliver",
    request_body = Option<Remark>,
    responses((status = 200))
)]
async fn redeliver_payment_webhook(
    app: State,
    MayManage(caller): MayManage,
    Path((payment, id)): Path<(IntentId, DeliveryId)>,
    body: Body<Remark>,
) -> Result<()> {
    attempt_now(app, caller.noting(body.fields.note), id, Some(payment)).await
}

/// Attempt a delivery now
///
/// Answers 502 if the endpoint does not take it.
#[utoipa::path(post, path = "/deliveries/{id}/redeliver", request_body = Option<Remark>, responses((status = 200)))]
async fn redeliver(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<DeliveryId>,
    body: Body<Remark>,
) -> Result<()> {
    attempt_now(app, caller.noting(body.fields.note), id, None).await
}

async fn attempt_now(app: State, caller: Caller, id: DeliveryId, payment: Option<IntentId>) -> Result<()> {
    let Some(permit) = app.manual_limit.try_acquire(&caller.merchant) else {
        let why = "too many redeliveries are in flight";
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", why));
    };
    let loading = app.act(caller, "delivery.redeliver", id.clone(), move |_, tx| {
        ManualAttempt::load(tx.db, &tx.merchant.id, &id, payment.as_ref())
    });
    let attempt = loading.await?;

    let result = to_the_end(async move { attempt.run(&app.sender, &app.queue, permit).await }).await?;
    match result {
        ManualResult::Delivered => Ok(()),
        ManualResult::Failed => {
            Err(ApiError::new(StatusCode::BAD_GATEWAY, "webhook_delivery_failed", "webhook delivery failed"))
        }
    }
}
