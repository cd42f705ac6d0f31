//! What every request passes first: who is calling, how often, and for how long.

use std::{
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::{FromRequestParts, Request},
    http::{HeaderMap, HeaderValue, StatusCode, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use subtle::ConstantTimeEq;
use tokio::time::timeout;

use super::{
    ApiError, App, Result, State,
    caller::{Caller, MERCHANT_HEADER},
    limiter::Client,
    pages::{PayerPage, Reader},
};
use crate::domain::{ApiKey, MerchantId, Secret};

/// For a whole request, on top of one webhook attempt, which a redelivery waits for.
const REQUEST_TIME: Duration = Duration::from_secs(20);
const MAX_REQUEST_ID_BYTES: usize = 200;
const REQUEST_ID: &str = "x-request-id";

/// The address that a connection comes from.
#[derive(Clone, Copy)]
pub(super) struct Peer(pub IpAddr);

/// Whoever knows the admin secret.
pub(super) struct Admin;

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let Some(secret) = &app.admin_secret() else {
            return Err(ApiError::unauthorized("the admin routes are closed: admin_secret is not set"));
        };
        match parts.headers.get("x-admin-secret") {
            Some(given) if is_secret(given, secret) => Ok(Self),
            _ => Err(ApiError::unauthorized("missing or wrong X-Admin-Secret")),
        }
    }
}

/// Compares hashes in constant time, so that timing tells nothing of the secret or its length.
fn is_secret(given: &HeaderValue, secret: &Secret) -> bool {
    let given = Secret::new(String::from_utf8_lossy(given.as_bytes()));
    let given_hash = ApiKey::hash(&given);
    let secret_hash = ApiKey::hash(secret);
    given_hash.as_bytes().ct_eq(secret_hash.as_bytes()).into()
}

pub(super) async fn admit(app: State, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let method = request.method().clone();
    let uri = request.uri().clone();
    let request_id = request.headers().get(REQUEST_ID).cloned();
    let reader = Reader::of(&request);

    let response = match timeout(REQUEST_TIME + app.queue.timeout, handle(&app, request, next)).await {
        Ok(response) => response,
        Err(_) => {
            let why = "the request took too long, and may yet take effect";
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "timeout", why).into_response()
        }
    };
    let mut response = in_our_shape(response);
    if let Some(reader) = reader {
        response = reader.explain_outage(response);
    }

    let headers = response.headers_mut();
    if let Some(id) = request_id {
        headers.append(REQUEST_ID, id);
    }
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));

    let status = response.status().as_u16();
    tracing::debug!(%method, path = PayerPage::path_for_log(uri.path()), status, took = ?started.elapsed(), "request");
    response
}

async fn handle(app: &App, request: Request, next: Next) -> Response {
    match identify(app, request).await {
        Ok(request) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    }
}

/// The router's own errors, such as an unknown path or method, come as bare statuses or text.
fn in_our_shape(response: Response) -> Response {
    let content_type = response.headers().get(header::CONTENT_TYPE);
    let is_ours = content_type.is_some_and(|kind| !kind.as_bytes().starts_with(b"text/plain"));
    if is_ours || response.status() < StatusCode::BAD_REQUEST {
        return response;
    }

    let mut shaped = ApiError::plain(response.status()).into_response();
    if let Some(methods) = response.headers().get(header::ALLOW) {
        shaped.headers_mut().insert(header::ALLOW, methods.clone());
    }
    shaped
}

/// Counts the request against its rate limit, and only then attaches a [`Caller`] if its key is good.
async fn identify(app: &App, mut request: Request) -> Result<Request> {
    if is_never_refused(request.uri().path()) {
        return Ok(request);
    }
    let request_id = visible_header(request.headers(), "X-Request-Id", MAX_REQUEST_ID_BYTES, "invalid_request_id")?;
    let key_hash = presented_key(request.headers()).as_ref().map(ApiKey::hash);
    let known_key = key_hash.as_ref().and_then(|hash| app.limiter.client_with(hash));
    let unknown_hash = if known_key.is_some() { None } else { key_hash.as_deref() };

    let client = match (known_key, request.extensions().get::<Peer>()) {
        (Some(key), _) => key,
        (None, Some(Peer(address))) => app.limiter.client_at(*address, request.headers()),
        (None, None) => Client::Unknown,
    };
    let is_admitted = app.limiter.admits(&client)
        || admits_as_merchant(app, unknown_hash).await
        || admits_as_payer(app, PayerPage::at(request.uri().path())).await?;
    if !is_admitted {
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", "too many requests"));
    }

    request.extensions_mut().insert(client);
    if let Some(hash) = key_hash
        && let Some(key) = authenticate(app, hash).await?
    {
        let merchant = acting_as(app, &key, named_merchant(request.headers())?).await?;
        request.extensions_mut().insert(Caller::new(key, merchant, request_id));
    }
    Ok(request)
}

/// Elsewhere a blank header counts as absent. Here that would turn a request for one merchant into one for all.
fn named_merchant(headers: &HeaderMap) -> Result<Option<MerchantId>> {
    let refuse = |why: String| ApiError::invalid("invalid_merchant", format!("{MERCHANT_HEADER}: {why}"));
    match Vec::from_iter(headers.get_all(MERCHANT_HEADER))[..] {
        [] => Ok(None),
        [value] => Ok(Some(String::from_utf8_lossy(value.as_bytes()).parse().map_err(refuse)?)),
        _ => Err(refuse("it is given more than once".into())),
    }
}

async fn acting_as(app: &App, key: &ApiKey, named: Option<MerchantId>) -> Result<MerchantId> {
    match named {
        Some(named) if key.merchant.is_platform() => {
            Ok(app.bookkeeper.store.read_inline(move |db| db.merchant(&named)).await?.id)
        }
        Some(named) if named != key.merchant => {
            let why = format!("only a platform's key can name another merchant in {MERCHANT_HEADER}");
            Err(ApiError::forbidden(why))
        }
        _ => Ok(key.merchant.clone()),
    }
}

/// `None` for a key that is unknown or revoked. It is read after the request has come, so revoking a key takes
/// effect at once on every replica.
pub(super) async fn authenticate(app: &App, hash: String) -> Result<Option<ApiKey>> {
    let wanted = hash.clone();
    let stored = app.bookkeeper.store.read_inline(move |db| db.key_of_caller(&wanted)).await?;
    let in_force = stored.filter(|key| key.revoked_at.is_none());
    match in_force {
        Some(_) => app.limiter.learn_keys([hash]),
        None => app.limiter.forget_key(&hash),
    }
    Ok(in_force)
}

/// Strangers may share a merchant's address, and spend its allowance before its key has been seen.
async fn admits_as_merchant(app: &App, unknown_hash: Option<&str>) -> bool {
    let Some(hash) = unknown_hash else { return false };
    if app.limiter.admits_key_listing()
        && let Ok(hashes) = app.bookkeeper.store.read(|db| db.hashes_of_keys_in_force()).await
    {
        app.limiter.learn_keys(hashes);
    }
    app.limiter.client_with(hash).is_some_and(|client| app.limiter.admits(&client))
}

/// A balancer's probes, a monitor's figures, and files that cost no more to send than to refuse.
fn is_never_refused(path: &str) -> bool {
    matches!(path, "/health" | "/ready" | "/metrics") || path.starts_with("/assets/") || path.starts_with("/colors/")
}

/// Strangers may share a payer's address, and spend its allowance. So a page that exists has one of its own.
async fn admits_as_payer(app: &App, page: Option<PayerPage>) -> Result<bool> {
    let Some(page) = page else { return Ok(false) };
    if !app.limiter.admits_page_lookup() {
        return Ok(false);
    }
    let client = Client::Page(page.id().to_owned());
    let exists = app.bookkeeper.store.read_inline(move |db| page.exists(db)).await?;
    Ok(exists && app.limiter.admits(&client))
}

/// Shop plugins write `token` for `Bearer`.
pub(super) fn presented_key(headers: &HeaderMap) -> Option<Secret> {
    let value = headers.get(header::AUTHORIZATION)?;
    let text = str::from_utf8(value.as_bytes()).ok()?;
    let (scheme, key) = text.trim().split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("bearer") && !scheme.eq_ignore_ascii_case("token") {
        return None;
    }
    Some(Secret::new(key.trim()))
}

/// A header whose value is stored or sent on, and so must be plain. Blank counts as absent.
pub(super) fn visible_header(headers: &HeaderMap, name: &str, max_bytes: usize, code: &str) -> Result<Option<String>> {
    let Some(value) = headers.get(name) else { return Ok(None) };
    match value.to_str() {
        Ok("") => Ok(None),
        Ok(text) if text.len() <= max_bytes && !text.contains(char::is_control) => Ok(Some(text.to_owned())),
        _ => {
            let why = format!("{name} must be at most {max_bytes} printable ASCII characters, without line breaks");
            Err(ApiError::invalid(code, why))
        }
    }
}
