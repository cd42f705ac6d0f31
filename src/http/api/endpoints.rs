//! `/endpoints`: where webhooks go.

use std::time::Duration;

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Caller, MayManage, MayRead, Result, Routes, State,
    body::{self, Body, Nothing, Remark},
    creation::{Created, Creation, NewObject},
    paging::{self, Page, Paging},
    query::Query,
    to_the_end,
};
use crate::{
    books::MerchantTx,
    delivery::profile,
    domain::{Algorithm, Endpoint, EndpointId, EventFilter, EventId, Note, Secret, Time},
    merchants::{self, EndpointChange},
    store,
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_endpoint, list_endpoints))
        .routes(routes!(get_endpoint, update_endpoint, delete_endpoint))
        .routes(routes!(get_secret))
        .routes(routes!(rotate_secret))
        .routes(routes!(ping_endpoint))
        .routes(routes!(pause_endpoint))
        .routes(routes!(resume_endpoint))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Endpoint)]
struct EndpointView {
    id: EndpointId,
    url: Option<String>,
    profile: String,
    /// Null for all events.
    events: Option<Vec<String>>,
    algorithm: Algorithm,
    paused: bool,
    created_at: Time,
    updated_at: Time,
}

fn endpoints<'a, 'db>(tx: &'a mut MerchantTx<'_, 'db>) -> merchants::Endpoints<'a, 'db> {
    merchants::Endpoints::of(tx.db, &tx.merchant, &mut tx.context)
}

fn view(endpoint: Endpoint) -> EndpointView {
    let Endpoint { id, url, profile, filter, algorithm, paused, created_at, updated_at, .. } = endpoint;
    let entries = filter.entries();
    let events = if entries.is_empty() { None } else { Some(entries.to_vec()) };
    EndpointView { id, url, profile, events, algorithm, paused, created_at, updated_at }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EndpointRequest {
    /// Required for a new endpoint.
    url: Option<String>,
    /// `stellargate` (the default), `standard`, `coinland`, `comebackhere` or `envelope`.
    profile: Option<String>,
    /// Names, or prefixes such as `payment.*`. Null or empty for all events.
    #[serde(default, deserialize_with = "body::nullable")]
    events: Option<Option<Vec<String>>>,
    /// Generated if absent.
    #[schema(value_type = Option<String>)]
    secret: Option<Secret>,
    /// For the `envelope` profile.
    algorithm: Option<Algorithm>,
}

impl EndpointRequest {
    async fn check(self, app: &App) -> Result<EndpointChange> {
        let profile = profile_name(self.profile.as_deref())?;
        let filter = match self.events {
            Some(events) => Some(EventFilter::new(&events.unwrap_or_default())?),
            None => None,
        };
        let url = app.vet(self.url).await?;
        Ok(EndpointChange { url, profile, filter, secret: self.secret, algorithm: self.algorithm })
    }
}

/// Refuses a profile that does not exist.
pub(super) fn profile_name(given: Option<&str>) -> Result<Option<&'static str>> {
    match given {
        Some(name) => Ok(Some(profile::named(name)?.name())),
        None => Ok(None),
    }
}

/// Register an endpoint
#[utoipa::path(
    post,
    path = "/endpoints",
    request_body = EndpointRequest,
    responses((status = 201, body = EndpointView))
)]
async fn create_endpoint(
    app: State,
    MayManage(caller): MayManage,
    Creation(request, idempotency): Creation<EndpointRequest>,
) -> Result<Created<EndpointView>> {
    let change = request.check(&app).await?;
    let make = |_: &App, tx: &mut MerchantTx, caller: &Caller| {
        let endpoint = endpoints(tx).create(change)?;
        caller.record(tx, "endpoint.create", endpoint.id.as_str())?;
        Ok(NewObject { id: endpoint.id.to_string(), view: view(endpoint) })
    };
    app.create(caller, idempotency, make, show_again).await
}

fn show_again(_: &App, tx: &mut MerchantTx, id: &str) -> store::Result<EndpointView> {
    let endpoint = tx.db.endpoint(&tx.merchant.id, &EndpointId::unchecked(id))?;
    Ok(view(endpoint))
}

list_of!(Endpoints { endpoints: EndpointView });

/// List endpoints
///
/// The endpoint `default` is listed if the merchant has a `webhook_url`, or if it is paused.
#[utoipa::path(get, path = "/endpoints", params(Paging), responses((status = 200, body = Endpoints)))]
async fn list_endpoints(app: State, MayRead(caller): MayRead, Query(query): Query<Paging>) -> Result<Json<Endpoints>> {
    let limit = paging::limit(query.limit)?;
    let mut endpoints = app.read(move |_, db| db.endpoints(&caller.merchant)).await?;
    endpoints.retain(|endpoint| endpoint.url.is_some() || endpoint.paused);
    if let Some(cursor) = query.cursor {
        let last_seen = EndpointId::unchecked(cursor);
        endpoints.retain(|endpoint| is_listed_after(&endpoint.id, &last_seen));
    }

    let page = Page::cut(endpoints, limit, |endpoint| endpoint.id.to_string());
    Ok(Endpoints::new(page.items.into_iter().map(view).collect(), page.next_cursor))
}

/// `default` comes first, and the others follow by id.
fn is_listed_after(id: &EndpointId, other: &EndpointId) -> bool {
    if id.is_default() {
        return false;
    }
    other.is_default() || id > other
}

/// Read an endpoint
#[utoipa::path(get, path = "/endpoints/{id}", responses((status = 200, body = EndpointView)))]
async fn get_endpoint(app: State, MayRead(caller): MayRead, Path(id): Path<EndpointId>) -> Result<Json<EndpointView>> {
    let endpoint = app.read(move |_, db| db.endpoint(&caller.merchant, &id)).await?;
    Ok(Json(view(endpoint)))
}

/// Change an endpoint
///
/// Deliveries already queued keep their bodies, and go to the new URL.
#[utoipa::path(
    patch,
    path = "/endpoints/{id}",
    request_body = EndpointRequest,
    responses((status = 200, body = EndpointView))
)]
async fn update_endpoint(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<EndpointId>,
    body: Body<EndpointRequest>,
) -> Result<Json<EndpointView>> {
    let change = body.fields.check(&app).await?;
    let updating = app.act(caller, "endpoint.update", id.clone(), move |_, tx| endpoints(tx).change(&id, change));
    Ok(Json(view(updating.await?)))
}

/// Delete an endpoint
///
/// Its pending deliveries fail.
#[utoipa::path(delete, path = "/endpoints/{id}", responses((status = 204)))]
async fn delete_endpoint(app: State, MayManage(caller): MayManage, Path(id): Path<EndpointId>) -> Result<StatusCode> {
    let merchant = caller.merchant.clone();
    let deleted = id.clone();
    app.act(caller, "endpoint.delete", id.clone(), move |_, tx| endpoints(tx).delete(&id)).await?;
    to_the_end(async move { app.queue.abandon(&merchant, &deleted).await }).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
struct EndpointSecret {
    secret: String,
    /// Until when the secret before it still signs.
    previous_secret_expires_at: Option<Time>,
}

fn secret_of(endpoint: &Endpoint, now: Time) -> Json<EndpointSecret> {
    let previous_still_signs = endpoint.overlapping_secret(now).is_some();
    let previous_secret_expires_at = previous_still_signs.then_some(endpoint.overlap_until);
    Json(EndpointSecret { secret: endpoint.secret.expose().to_owned(), previous_secret_expires_at })
}

/// Read an endpoint's secret
#[utoipa::path(get, path = "/endpoints/{id}/secret", responses((status = 200, body = EndpointSecret)))]
async fn get_secret(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<EndpointId>,
) -> Result<Json<EndpointSecret>> {
    app.act(caller, "endpoint.read_secret", id.clone(), move |_, tx| {
        let endpoint = endpoints(tx).reveal_secret(&id)?;
        Ok(secret_of(&endpoint, tx.context.now))
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RotateRequest {
    /// How long the old secret still signs. The default is a day for `standard` and `coinland`, and 0 for the others.
    overlap_secs: Option<u64>,
    note: Option<Note>,
}

/// Replace an endpoint's secret
#[utoipa::path(
    post,
    path = "/endpoints/{id}/rotate-secret",
    request_body = Option<RotateRequest>,
    responses((status = 200, body = EndpointSecret))
)]
async fn rotate_secret(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<EndpointId>,
    body: Body<RotateRequest>,
) -> Result<Json<EndpointSecret>> {
    let overlap = body.fields.overlap_secs.map(Duration::from_secs);
    app.act(caller.noting(body.fields.note), "endpoint.rotate_secret", id.clone(), move |_, tx| {
        let endpoint = endpoints(tx).rotate_secret(&id, overlap)?;
        Ok(secret_of(&endpoint, tx.context.now))
    })
    .await
}

#[derive(Serialize, ToSchema)]
struct Pinged {
    event_id: EventId,
}

/// Send a `test.ping` through the queue
#[utoipa::path(post, path = "/endpoints/{id}/ping", responses((status = 200, body = Pinged)))]
async fn ping_endpoint(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<EndpointId>,
    _: Body<Nothing>,
) -> Result<Json<Pinged>> {
    let request_id = caller.request_id.clone();
    let event_id = app.act(caller, "endpoint.ping", id.clone(), move |_, tx| tx.ping(&id, request_id)).await?;
    Ok(Json(Pinged { event_id }))
}

/// Hold an endpoint's deliveries
#[utoipa::path(
    post,
    path = "/endpoints/{id}/pause",
    request_body = Option<Remark>,
    responses((status = 200, body = EndpointView))
)]
async fn pause_endpoint(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<EndpointId>,
    body: Body<Remark>,
) -> Result<Json<EndpointView>> {
    let pausing = app.act(caller.noting(body.fields.note), "endpoint.pause", id.clone(), move |_, tx| {
        endpoints(tx).set_paused(&id, true)
    });
    Ok(Json(view(pausing.await?)))
}

/// Send what was held, and go on
#[utoipa::path(
    post,
    path = "/endpoints/{id}/resume",
    request_body = Option<Remark>,
    responses((status = 200, body = EndpointView))
)]
async fn resume_endpoint(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<EndpointId>,
    body: Body<Remark>,
) -> Result<Json<EndpointView>> {
    let resuming = app.act(caller.noting(body.fields.note), "endpoint.resume", id.clone(), move |_, tx| {
        endpoints(tx).set_paused(&id, false)
    });
    Ok(Json(view(resuming.await?)))
}
