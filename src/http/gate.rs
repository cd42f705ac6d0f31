//! What every request passes first: who is calling, how often, and for how long.

use std::{
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::{FromRequestParts, Request},
    http::{HeaderMap, HeaderValue, StatusCode, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use governor::{DefaultKeyedRateLimiter, Quota};
use subtle::ConstantTimeEq;

use super::{ApiError, App, Result, State};
use crate::domain::{ApiKey, KeyId, MerchantId, Secret};

/// For a whole request, on top of one webhook attempt, which a redelivery waits for.
const REQUEST_TIME: Duration = Duration::from_secs(20);
const MAX_REQUEST_ID_BYTES: usize = 200;
const REQUEST_ID: &str = "x-request-id";

/// The address that a connection comes from.
#[derive(Clone, Copy)]
pub(super) struct Peer(pub IpAddr);

/// A merchant, known by one of its keys.
#[derive(Clone)]
pub(super) struct Caller {
    pub merchant: MerchantId,
    pub key: KeyId,
    pub request_id: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let refusal = || {
            ApiError::new(
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                "missing or wrong API key; send Authorization: Bearer KEY",
            )
        };
        parts.extensions.remove().ok_or_else(refusal)
    }
}

/// Whoever knows the admin secret.
pub(super) struct Admin;

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let refusal = |why| ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", why);
        let secret =
            app.admin_secret.as_ref().ok_or_else(|| refusal("the admin routes are closed: admin_secret is not set"))?;
        let given =
            parts.headers.get("x-admin-secret").map(|value| Secret::new(String::from_utf8_lossy(value.as_bytes())));
        let matches =
            given.is_some_and(|given| ApiKey::hash(&given).as_bytes().ct_eq(ApiKey::hash(secret).as_bytes()).into());
        matches.then_some(Self).ok_or_else(|| refusal("missing or wrong X-Admin-Secret"))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Who {
    Key(KeyId),
    Address(IpAddr),
}

pub struct Limiter(DefaultKeyedRateLimiter<Who>);

impl Limiter {
    pub(super) fn new(per_second: NonZeroU32) -> Self {
        Self(DefaultKeyedRateLimiter::keyed(Quota::per_second(per_second)))
    }

    /// Never returns.
    pub async fn forget_idle_callers(&self) {
        loop {
            tokio::time::sleep(Duration::from_secs(10)).await;
            self.0.retain_recent();
            self.0.shrink_to_fit();
        }
    }
}

pub(super) async fn admit(app: State, request: Request, next: Next) -> Response {
    let (started, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let request_id = request.headers().get(REQUEST_ID).cloned();
    let handling = async { Ok(next.run(identify(&app, request).await?).await) };
    let too_slow = |_| {
        Err(ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "timeout",
            "the request took too long, and may yet take effect",
        ))
    };
    let outcome: Result<Response> =
        tokio::time::timeout(REQUEST_TIME + app.queue.timeout, handling).await.unwrap_or_else(too_slow);
    let mut response = in_our_shape(outcome.into_response());

    let headers = response.headers_mut();
    headers.extend(request_id.map(|id| (header::HeaderName::from_static(REQUEST_ID), id)));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    tracing::debug!(%method, path = uri.path(), status = response.status().as_u16(), took = ?started.elapsed(), "request");
    response
}

/// The router's own errors, such as an unknown path or method, come as bare statuses or text.
fn in_our_shape(response: Response) -> Response {
    let is_ours =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| !kind.as_bytes().starts_with(b"text/plain"));
    if is_ours || response.status().as_u16() < 400 {
        return response;
    }
    let mut shaped = ApiError::plain(response.status()).into_response();
    shaped.headers_mut().extend(response.headers().get(header::ALLOW).map(|methods| (header::ALLOW, methods.clone())));
    shaped
}

/// A key is looked up for every request, so revoking it takes effect at once on every replica.
async fn identify(app: &Arc<App>, mut request: Request) -> Result<Request> {
    // A balancer's probes are never refused.
    if matches!(request.uri().path(), "/health" | "/ready") {
        return Ok(request);
    }
    let request_id = visible_header(request.headers(), "X-Request-Id", MAX_REQUEST_ID_BYTES, "invalid_request_id")?;
    let key = match bearer(request.headers()).map(|key| ApiKey::hash(&key)) {
        Some(hash) => app
            .bookkeeper
            .store
            .read_inline(move |db| db.key_by_hash(&hash))
            .await?
            .filter(|key| key.revoked_at.is_none()),
        None => None,
    };
    let who = match (&key, request.extensions().get::<Peer>().map(|peer| peer.0.to_canonical())) {
        (Some(key), _) => Who::Key(key.id.clone()),
        // One machine commands a whole /64.
        (None, Some(IpAddr::V6(address))) => Who::Address(Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into()),
        (None, address) => Who::Address(address.unwrap_or(Ipv6Addr::UNSPECIFIED.into())),
    };
    if app.limiter.0.check_key(&who).is_err() {
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", "too many requests"));
    }
    if let Some(key) = key {
        request.extensions_mut().insert(Caller { merchant: key.merchant, key: key.id, request_id });
    }
    Ok(request)
}

fn bearer(headers: &HeaderMap) -> Option<Secret> {
    let (scheme, key) =
        std::str::from_utf8(headers.get(header::AUTHORIZATION)?.as_bytes()).ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| Secret::new(key.trim()))
}

/// A header whose value is stored or sent on, and so must be plain. Blank counts as absent.
pub(super) fn visible_header(headers: &HeaderMap, name: &str, max_bytes: usize, code: &str) -> Result<Option<String>> {
    let Some(value) = headers.get(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let plain = value.to_str().ok().filter(|text| text.len() <= max_bytes && !text.contains(char::is_control));
    let refusal = || {
        ApiError::invalid(
            code,
            format!("{name} must be at most {max_bytes} printable ASCII characters, without line breaks"),
        )
    };
    Ok(Some(plain.ok_or_else(refusal)?.to_owned()))
}
