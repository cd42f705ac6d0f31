//! `/endpoints`: where webhooks go.

use std::collections::BTreeMap;

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    ApiError, App, Caller, Managed, MayManageWebhooks, MayRead, Result, State,
    body::{self, Body, Nothing, Remark},
    creation::{Created, Creation, Made},
    paging::{self, Page, Paging},
    query::Query,
    to_the_end,
};
use crate::{
    books::MerchantTx,
    delivery::{Replayed, Selection, mail, profile, send_open_alerts},
    domain::{Algorithm, Endpoint, EndpointId, EventFilter, EventId, ExtraHeaders, Note, Role, Secret, Time},
    merchants::{self, EndpointChange},
};

#[derive(Serialize, ToSchema)]
#[schema(as = Endpoint)]
pub(super) struct EndpointView {
    id: EndpointId,
    /// In the `slack` profile, its path is never shown.
    url: Option<String>,
    profile: String,
    /// Null for the profile's default.
    events: Option<Vec<String>>,
    algorithm: Algorithm,
    /// Their values are secrets, and are never shown.
    header_names: Vec<String>,
    /// Its profile has room for two signatures, so the old and the new secret can both sign after a rotation.
    signs_with_both_secrets: bool,
    paused: bool,
    /// It was paused because its URL answered 410. A new URL ends that.
    gone: bool,
    created_at: Time,
    updated_at: Time,
}

pub(super) fn endpoints<'a, 'db>(tx: &'a mut MerchantTx<'_, 'db>) -> merchants::Endpoints<'a, 'db> {
    merchants::Endpoints::of(tx.db, &tx.merchant, &mut tx.context)
}

fn view(endpoint: Endpoint, role: Role) -> EndpointView {
    let url = endpoint.shown_url().map(|url| role.view_of_url(url));
    let Endpoint { id, profile, filter, algorithm, headers, paused, is_gone, created_at, updated_at, .. } = endpoint;
    let header_names = headers.iter().map(|(name, _)| name.to_owned()).collect();
    let entries = filter.entries();
    let events = if entries.is_empty() { None } else { Some(entries.to_vec()) };
    let signs_with_both_secrets = !profile::signs_with_one_secret(profile);
    let profile = profile.to_string();
    EndpointView {
        id,
        url,
        profile,
        events,
        algorithm,
        header_names,
        signs_with_both_secrets,
        paused,
        gone: is_gone,
        created_at,
        updated_at,
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EndpointRequest {
    /// Required for a new endpoint. `mailto:…` for the `email` profile.
    url: Option<String>,
    /// `stellargate` (the default), `standard`, `coinland`, `comebackhere` or `envelope`; for a shop's plugin,
    /// `btcpay`; for people, `email` or `slack`.
    profile: Option<String>,
    /// Names, or prefixes such as `payment.*`. Null or empty for the default: a program gets all events but
    /// `alert.*` and `transfer.sent`, and a person gets those that need one.
    #[serde(default, deserialize_with = "body::nullable")]
    events: Option<Option<Vec<String>>>,
    /// Generated if absent.
    #[schema(value_type = Option<String>)]
    secret: Option<Secret>,
    /// For the `envelope` profile.
    algorithm: Option<Algorithm>,
    /// Up to 20, sent with each webhook and kept as secrets. They replace those before; null removes all.
    #[serde(default, deserialize_with = "body::nullable")]
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    headers: Option<Option<Box<RawValue>>>,
    /// Headers to add or replace, while the others stay. A null value removes that one.
    #[schema(value_type = Option<BTreeMap<String, Option<String>>>)]
    header_changes: Option<Box<RawValue>>,
}

impl EndpointRequest {
    async fn check(self, app: &App) -> Result<EndpointChange> {
        let profile = self.profile.as_deref().map(profile::named).transpose()?;
        let filter = match self.events {
            Some(events) => Some(EventFilter::new(&events.unwrap_or_default())?),
            None => None,
        };
        let headers = match self.headers {
            Some(json) => Some(ExtraHeaders::new(by_name(json.as_deref())?)?),
            None => None,
        };
        let header_changes = by_name(self.header_changes.as_deref())?;
        let url = match self.url {
            Some(url) if mail::is_for_mail(&url) => Some(vet_mail(app, &url)?),
            url => app.vet(url).await?,
        };
        Ok(EndpointChange {
            url,
            profile,
            filter,
            secret: self.secret,
            algorithm: self.algorithm,
            headers,
            header_changes,
        })
    }
}

fn vet_mail(app: &App, url: &str) -> Result<String> {
    if !app.sender.can_mail() {
        let why = "lumenhook has no mail server; the operator names one under [email] in the settings";
        return Err(ApiError::invalid("no_mail_server", why));
    }
    Ok(mail::mailto(url)?)
}

/// serde's own error would quote what it could not read, and so perhaps a secret.
fn by_name<Value: DeserializeOwned>(json: Option<&RawValue>) -> Result<BTreeMap<String, Value>> {
    serde_json::from_str(json.map_or("{}", RawValue::get))
        .map_err(|_| ApiError::invalid("invalid_headers", "headers must be an object whose values are strings"))
}

/// Register an endpoint
#[utoipa::path(
    post,
    path = "/endpoints",
    request_body = EndpointRequest,
    responses((status = 201, body = EndpointView))
)]
pub async fn create_endpoint(
    app: State,
    MayManageWebhooks(caller): MayManageWebhooks,
    Creation(request, idempotency): Creation<EndpointRequest>,
) -> Result<Created<EndpointView>> {
    let change = request.check(&app).await?;
    let make = |app: &App, tx: &mut MerchantTx, caller: &Caller| {
        let endpoint = endpoints(tx).create(change)?;
        send_open_alerts(tx.db, &endpoint, &app.bookkeeper.rules, &mut tx.context)?;
        caller.record(tx, "endpoint.create", endpoint.id.as_str())?;
        Ok(Made { id: endpoint.id.to_string(), view: view(endpoint, caller.role), is_new: true })
    };
    app.create(caller, idempotency, make, show_again).await
}

fn show_again(_: &App, tx: &mut MerchantTx, caller: &Caller, id: &str) -> crate::Result<EndpointView> {
    let endpoint = tx.db.endpoint(&tx.merchant.id, &EndpointId::unchecked(id))?;
    Ok(view(endpoint, caller.role))
}

list_of!(Endpoints { endpoints: EndpointView });

/// List endpoints
///
/// The endpoint `default` is listed if the merchant has a `webhook_url`, or if it is paused.
#[utoipa::path(get, path = "/endpoints", params(Paging), responses((status = 200, body = Endpoints)))]
pub async fn list_endpoints(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<Paging>,
) -> Result<Json<Endpoints>> {
    let limit = paging::limit(query.limit)?;
    let role = caller.role;
    let mut endpoints = app.read(move |_, db| db.endpoints(&caller.merchant)).await?;
    endpoints.retain(|endpoint| endpoint.url.is_some() || endpoint.paused);
    if let Some(cursor) = query.cursor {
        let last_seen = EndpointId::unchecked(cursor);
        endpoints.retain(|endpoint| is_listed_after(&endpoint.id, &last_seen));
    }

    let page = Page::cut(endpoints, limit, |endpoint| endpoint.id.to_string());
    Ok(Endpoints::new(page.items.into_iter().map(|endpoint| view(endpoint, role)).collect(), page.next_cursor))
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
pub async fn get_endpoint(
    app: State,
    MayRead(caller): MayRead,
    Path(id): Path<EndpointId>,
) -> Result<Json<EndpointView>> {
    app.read(move |_, db| Ok(Json(view(db.endpoint(&caller.merchant, &id)?, caller.role)))).await
}

/// Change an endpoint
///
/// Unless only `events` is given, its failed and waiting deliveries then go at once and in order, as it now is.
#[utoipa::path(
    patch,
    path = "/endpoints/{id}",
    request_body = EndpointRequest,
    responses((status = 200, body = EndpointView))
)]
pub async fn update_endpoint(subject: Managed<EndpointId>, body: Body<EndpointRequest>) -> Result<Json<EndpointView>> {
    let change = body.fields.check(&subject.app).await?;
    let updating = subject.act("endpoint.update", None, |app, tx, id| {
        let endpoint = endpoints(tx).change(id, change)?;
        send_open_alerts(tx.db, &endpoint, &app.bookkeeper.rules, &mut tx.context)?;
        Ok(endpoint)
    });
    let endpoint = updating.await?;
    let changed = endpoint.clone();
    to_the_end(async move { subject.app.queue.repair(changed).await }).await?;
    Ok(Json(view(endpoint, subject.caller.role)))
}

/// Delete an endpoint
///
/// Its pending deliveries fail.
#[utoipa::path(delete, path = "/endpoints/{id}", responses((status = 204)))]
pub async fn delete_endpoint(subject: Managed<EndpointId>) -> Result<StatusCode> {
    subject.act("endpoint.delete", None, |_, tx, id| endpoints(tx).delete(id)).await?;
    let waiting = Selection::pending_for(&subject.caller.merchant, &subject.id);
    to_the_end(async move { subject.app.queue.abandon(waiting).await }).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
pub(super) struct Pinged {
    event_id: EventId,
}

/// Send a `test.ping` through the queue
#[utoipa::path(post, path = "/endpoints/{id}/ping", responses((status = 200, body = Pinged)))]
pub async fn ping_endpoint(subject: Managed<EndpointId>, _: Body<Nothing>) -> Result<Json<Pinged>> {
    let request_id = subject.caller.request_id.clone();
    let event_id = subject.act("endpoint.ping", None, |_, tx, id| tx.ping(id, request_id)).await?;
    Ok(Json(Pinged { event_id }))
}

/// Hold an endpoint's deliveries
#[utoipa::path(
    post,
    path = "/endpoints/{id}/pause",
    request_body = Option<Remark>,
    responses((status = 200, body = EndpointView))
)]
pub async fn pause_endpoint(subject: Managed<EndpointId>, body: Body<Remark>) -> Result<Json<EndpointView>> {
    let pausing = subject.act("endpoint.pause", body.fields.note, |_, tx, id| endpoints(tx).set_paused(id, true));
    Ok(Json(view(pausing.await?, subject.caller.role)))
}

/// Send what was held, and go on
#[utoipa::path(
    post,
    path = "/endpoints/{id}/resume",
    request_body = Option<Remark>,
    responses((status = 200, body = EndpointView))
)]
pub async fn resume_endpoint(subject: Managed<EndpointId>, body: Body<Remark>) -> Result<Json<EndpointView>> {
    let resuming = subject.act("endpoint.resume", body.fields.note, |_, tx, id| endpoints(tx).set_paused(id, false));
    Ok(Json(view(resuming.await?, subject.caller.role)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReplayRequest {
    since: Time,
    note: Option<Note>,
}

/// Send an endpoint the stored events from a time on
///
/// They keep their ids, and the order of each subject. The endpoint's profile and filter apply. A delivery that has
/// failed is queued again, and not a second one beside it.
#[utoipa::path(
    post,
    path = "/endpoints/{id}/replay",
    request_body = ReplayRequest,
    responses((status = 200, body = Replayed))
)]
pub async fn replay_events(subject: Managed<EndpointId>, body: Body<ReplayRequest>) -> Result<Json<Replayed>> {
    let ReplayRequest { since, note } = body.fields;
    // Refuses an endpoint that does not exist.
    subject.act("endpoint.replay", note, |_, tx, id| Ok(tx.db.endpoint(&tx.merchant.id, id)?)).await?;

    let Managed { app, caller, id } = subject;
    Ok(Json(to_the_end(async move { app.queue.replay(caller.merchant, id, since).await }).await?))
}
