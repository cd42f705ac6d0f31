//! Sending deliveries again, and setting failed ones aside.

use std::sync::Arc;

use axum::{Json, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    ApiError, App, Caller, Managed, MayManageWebhooks, Result, State, body::Body, search::search_text, to_the_end,
    trial::DryRun,
};
use crate::{
    books::search,
    delivery::{ManualAttempt, ManualResult, Redelivered, Selection},
    domain::{DeliveryId, DeliveryStatus, EndpointId, IntentId, Note, Time},
    store::Window,
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RedeliverRequest {
    endpoint_id: Option<EndpointId>,
    /// Of the deliveries' creation.
    since: Option<Time>,
    until: Option<Time>,
    /// Only those that `GET /v1/deliveries` lists for this search.
    q: Option<String>,
    /// `failed` or `pending`, to take only those. Only failed ones can be dismissed.
    status: Option<DeliveryStatus>,
    note: Option<Note>,
}

impl RedeliverRequest {
    /// Of the failed ones.
    async fn selection(&self, app: &Arc<App>, caller: &Caller) -> Result<Selection> {
        let mut selection = Selection::all(&caller.merchant, DeliveryStatus::Failed);
        selection.endpoint.clone_from(&self.endpoint_id);
        selection.window = Window { since: self.since, until: self.until, ..Window::default() };
        if let Some(q) = &self.q {
            let text = search_text(q)?;
            let merchant = caller.merchant.clone();
            let found = app.read(move |_, db| search::deliveries(db, &merchant, &text)).await?;
            selection.ids = Some(Arc::new(found.into_iter().map(|delivery| delivery.id).collect()));
        }
        Ok(selection)
    }

    fn subject(&self) -> String {
        self.endpoint_id.as_ref().map_or("all", EndpointId::as_str).to_owned()
    }
}

/// Queue failed deliveries afresh, and retry waiting ones now
///
/// They go to the endpoint's current URL. An older state is never sent after a newer one.
#[utoipa::path(
    post,
    path = "/deliveries/redeliver",
    request_body = Option<RedeliverRequest>,
    responses((status = 200, body = Redelivered))
)]
pub async fn redeliver_failed(
    app: State,
    MayManageWebhooks(caller): MayManageWebhooks,
    body: Body<RedeliverRequest>,
) -> Result<Json<Redelivered>> {
    let request = body.fields;
    let status = request.status;
    if matches!(status, Some(DeliveryStatus::Delivered | DeliveryStatus::Dismissed)) {
        return Err(ApiError::invalid("invalid_field", "status: only failed and pending deliveries are sent again"));
    }

    let failed = request.selection(&app, &caller).await?;
    let pending = Selection { status: DeliveryStatus::Pending, ..failed.clone() };
    let subject = request.subject();
    app.act(caller.noting(request.note), "delivery.redeliver_failed", subject, move |_, tx| {
        if let Some(id) = request.endpoint_id {
            // Refuses an endpoint that does not exist.
            tx.db.endpoint(&tx.merchant.id, &id)?;
        }
        Ok(())
    })
    .await?;

    to_the_end(async move {
        let mut counts = Redelivered::default();
        if status != Some(DeliveryStatus::Pending) {
            counts = app.queue.redeliver(failed).await?;
        }
        if status != Some(DeliveryStatus::Failed) {
            counts.retried = app.queue.redeliver(pending).await?.retried;
        }
        Ok::<_, crate::Error>(Json(counts))
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub(super) struct Dismissed {
    dismissed: u64,
}

/// Set failed deliveries aside
///
/// They no longer need attention. Each can still be redelivered by itself. The endpoint may be a deleted one.
#[utoipa::path(
    post,
    path = "/deliveries/dismiss",
    params(DryRun),
    request_body = Option<RedeliverRequest>,
    responses((status = 200, body = Dismissed))
)]
pub async fn dismiss_failed(
    app: State,
    MayManageWebhooks(caller): MayManageWebhooks,
    dry_run: DryRun,
    body: Body<RedeliverRequest>,
) -> Result<Json<Dismissed>> {
    let request = body.fields;
    if request.status.is_some_and(|status| status != DeliveryStatus::Failed) {
        return Err(ApiError::invalid("invalid_field", "status: only failed deliveries are dismissed"));
    }
    let selection = request.selection(&app, &caller).await?;
    if dry_run.is_asked_for() {
        return Ok(Json(Dismissed { dismissed: app.queue.count(selection).await? }));
    }
    let subject = request.subject();
    app.act(caller.noting(request.note), "delivery.dismiss", subject, |_, _| Ok(())).await?;

    let dismissed = to_the_end(async move { app.queue.dismiss(selection).await }).await?;
    Ok(Json(Dismissed { dismissed }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AttemptRequest {
    /// Answer 409 `outdated`, and send nothing, if a newer state has gone to the endpoint.
    unless_outdated: Option<bool>,
    note: Option<Note>,
}

/// Attempt one of a payment's deliveries now
///
/// Answers 502 if the endpoint does not take it, and 409 if it is paused.
#[utoipa::path(
    post,
    path = "/payments/{id}/webhooks/{delivery_id}/redeliver",
    request_body = Option<AttemptRequest>,
    responses((status = 200))
)]
pub async fn redeliver_payment_webhook(ids: Managed<(IntentId, DeliveryId)>, body: Body<AttemptRequest>) -> Result<()> {
    let Managed { app, caller, id: (payment, id) } = ids;
    attempt_now(Managed { app, caller, id }, Some(payment), body.fields).await
}

/// Attempt a delivery now
///
/// Answers 502 if the endpoint does not take it, and 409 if it is paused.
#[utoipa::path(
    post,
    path = "/deliveries/{id}/redeliver",
    request_body = Option<AttemptRequest>,
    responses((status = 200))
)]
pub async fn redeliver(subject: Managed<DeliveryId>, body: Body<AttemptRequest>) -> Result<()> {
    attempt_now(subject, None, body.fields).await
}

async fn attempt_now(subject: Managed<DeliveryId>, payment: Option<IntentId>, request: AttemptRequest) -> Result<()> {
    let app = subject.app.clone();
    let Some(permit) = app.manual_limit.try_acquire(&subject.caller.merchant) else {
        let why = "too many redeliveries are in flight";
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", why));
    };
    let loading = subject.act("delivery.redeliver", request.note, move |app, tx, id| {
        let attempt = ManualAttempt::load(tx.db, &tx.merchant.id, id, payment.as_ref(), tx.reconciler.rules)?;
        if request.unless_outdated == Some(true) {
            attempt.require_current(tx.db)?;
        }
        attempt.begin(tx.db, &app.queue)?;
        Ok(attempt)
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
