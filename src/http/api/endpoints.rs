//! `/endpoints`: where webhooks go.

use std::time::Duration;

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Caller, Result, Routes, State,
    body::{self, Body, Nothing},
    creation::{Created, Creation},
    paging::{self, Paging},
    query::Query,
};
use crate::{
    books::MerchantTx,
    delivery::profile,
    domain::{Algorithm, Endpoint, EndpointId, EventFilter, EventId, Secret, Time},
    merchants::{self, EndpointChange},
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
    let events = Some(filter.entries().to_vec()).filter(|entries| !entries.is_empty());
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
        Ok(EndpointChange {
            profile: self.profile.as_deref().map(profile::named).transpose()?.map(|profile| profile.name()),
            filter: self.events.map(|events| EventFilter::new(&events.unwrap_or_default())).transpose()?,
            secret: self.secret,
            algorithm: self.algorithm,
            url: app.vet(self.url).await?,
        })
    }
}

/// Register an endpoint
#[utoipa::path(post, path = "/endpoints", request_body = EndpointRequest, responses((status = 201, body = EndpointView)))]
async fn create_endpoint(
    app: State,
    caller: Caller,
    Creation(request, idempotency): Creation<EndpointRequest>,
) -> Result<Created<EndpointView>> {
    let change = request.check(&app).await?;
    app.create(
        caller,
        idempotency,
        |_, tx, caller| {
            let endpoint = endpoints(tx).create(change)?;
            caller.record(tx, "endpoint.create", endpoint.id.as_str())?;
            Ok((endpoint.id.to_string(), view(endpoint)))
        },
        |_, tx, id| tx.db.endpoint(&tx.merchant.id, &EndpointId::unchecked(id)).map(view),
    )
    .await
}

list_of!(Endpoints { endpoints: EndpointView });

/// List endpoints
///
/// The endpoint `default` is listed if the merchant has a `webhook_url`, or if it is paused.
#[utoipa::path(get, path = "/endpoints", params(Paging), responses((status = 200, body = Endpoints)))]
async fn list_endpoints(app: State, caller: Caller, Query(query): Query<Paging>) -> Result<Json<Endpoints>> {
    let limit = paging::limit(query.limit)?;
    let mut endpoints = app.read(move |_, db| db.endpoints(&caller.merchant)).await?;
    let place = |id: &EndpointId| (!id.is_default(), id.clone());
    let after = query.cursor.map(|id| place(&EndpointId::unchecked(id)));
    endpoints.retain(|endpoint| (endpoint.url.is_some() || endpoint.paused) && Some(place(&endpoint.id)) > after);
    let next = endpoints.get(limit).and(endpoints.get(limit - 1)).map(|last| last.id.clone());
    Ok(Endpoints::new(endpoints.into_iter().take(limit).map(view).collect(), next))
}

/// Read an endpoint
#[utoipa::path(get, path = "/endpoints/{id}", responses((status = 200, body = EndpointView)))]
async fn get_endpoint(app: State, caller: Caller, Path(id): Path<EndpointId>) -> Result<Json<EndpointView>> {
    app.read(move |_, db| db.endpoint(&caller.merchant, &id).map(view).map(Json)).await
}

/// Change an endpoint
///
/// Deliveries already queued keep their bodies, and go to the new URL.
#[utoipa::path(patch, path = "/endpoints/{id}", request_body = EndpointRequest, responses((status = 200, body = EndpointView)))]
async fn update_endpoint(
    app: State,
    caller: Caller,
    Path(id): Path<EndpointId>,
    body: Body<EndpointRequest>,
) -> Result<Json<EndpointView>> {
    let change = body.fields.check(&app).await?;
    app.act(caller, "endpoint.update", id.clone(), move |_, tx| endpoints(tx).change(&id, change).map(view).map(Json))
        .await
}

/// Delete an endpoint
///
/// Its pending deliveries fail.
#[utoipa::path(delete, path = "/endpoints/{id}", responses((status = 204)))]
async fn delete_endpoint(app: State, caller: Caller, Path(id): Path<EndpointId>) -> Result<StatusCode> {
    let (queue, merchant, deleted) = (app.queue.clone(), caller.merchant.clone(), id.clone());
    app.act(caller, "endpoint.delete", id.clone(), move |_, tx| endpoints(tx).delete(&id)).await?;
    super::to_the_end(async move { queue.abandon(&merchant, &deleted).await }).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
struct EndpointSecret {
    secret: String,
    /// Until when the secret before it still signs.
    previous_secret_expires_at: Option<Time>,
}

fn secret_of(endpoint: &Endpoint, now: Time) -> Json<EndpointSecret> {
    let previous_secret_expires_at = endpoint.overlapping_secret(now).map(|_| endpoint.overlap_until);
    Json(EndpointSecret { secret: endpoint.secret.expose().to_owned(), previous_secret_expires_at })
}

/// Read an endpoint's secret
#[utoipa::path(get, path = "/endpoints/{id}/secret", responses((status = 200, body = EndpointSecret)))]
async fn get_secret(app: State, caller: Caller, Path(id): Path<EndpointId>) -> Result<Json<EndpointSecret>> {
    app.act(caller, "endpoint.read_secret", id.clone(), move |_, tx| {
        Ok(secret_of(&endpoints(tx).reveal_secret(&id)?, tx.context.now))
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RotateRequest {
    /// How long the old secret still signs. The default is a day for `standard` and `coinland`, and 0 for the others.
    overlap_secs: Option<u64>,
}

/// Replace an endpoint's secret
#[utoipa::path(post, path = "/endpoints/{id}/rotate-secret", request_body = Option<RotateRequest>, responses((status = 200, body = EndpointSecret)))]
async fn rotate_secret(
    app: State,
    caller: Caller,
    Path(id): Path<EndpointId>,
    body: Body<RotateRequest>,
) -> Result<Json<EndpointSecret>> {
    let overlap = body.fields.overlap_secs.map(Duration::from_secs);
    app.act(caller, "endpoint.rotate_secret", id.clone(), move |_, tx| {
        Ok(secret_of(&endpoints(tx).rotate_secret(&id, overlap)?, tx.context.now))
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
    caller: Caller,
    Path(id): Path<EndpointId>,
    _: Body<Nothing>,
) -> Result<Json<Pinged>> {
    let request_id = caller.request_id.clone();
    app.act(caller, "endpoint.ping", id.clone(), move |_, tx| Ok(Json(Pinged { event_id: tx.ping(&id, request_id)? })))
        .await
}

/// Hold an endpoint's deliveries
#[utoipa::path(post, path = "/endpoints/{id}/pause", responses((status = 200, body = EndpointView)))]
async fn pause_endpoint(
    app: State,
    caller: Caller,
    Path(id): Path<EndpointId>,
    _: Body<Nothing>,
) -> Result<Json<EndpointView>> {
    app.act(caller, "endpoint.pause", id.clone(), move |_, tx| endpoints(tx).set_paused(&id, true).map(view).map(Json))
        .await
}

/// Send what was held, and go on
#[utoipa::path(post, path = "/endpoints/{id}/resume", responses((status = 200, body = EndpointView)))]
async fn resume_endpoint(
    app: State,
    caller: Caller,
    Path(id): Path<EndpointId>,
    _: Body<Nothing>,
) -> Result<Json<EndpointView>> {
    app.act(caller, "endpoint.resume", id.clone(), move |_, tx| {
        endpoints(tx).set_paused(&id, false).map(view).map(Json)
    })
    .await
}
