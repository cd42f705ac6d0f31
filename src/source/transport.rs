//! HTTP to providers, behind a trait so that a simulation can stand in for it.

use std::time::Duration;

use futures_util::{
    FutureExt, StreamExt, TryFutureExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use http::{HeaderMap, header};
use url::Url;

use super::{Result, SourceError, sse};
use crate::{clock::Clock, retry_after::retry_after, tls};

/// A page of 200 contract calls averages 3 MiB. A larger reply than this is asked for in parts.
pub(super) const MAX_REPLY_BYTES: usize = 32 << 20;
/// Horizon sends nothing on a quiet stream until it closes it, after 55 s.
const MAX_SILENCE: Duration = Duration::from_secs(70);

pub struct Request {
    pub url: Url,
    pub headers: HeaderMap,
    /// JSON to post; without it the request is a GET.
    pub body: Option<String>,
    pub timeout: Duration,
}

pub struct Response {
    pub status: u16,
    pub retry_after: Option<Duration>,
    pub body: Vec<u8>,
}

/// A reply about an account as it is now.
pub struct StateResponse {
    pub response: Response,
    /// Horizon's `Latest-Ledger` header, which names the ledger that the body is from.
    pub ledger: Option<u32>,
}

pub trait Transport: Send + Sync {
    fn fetch(&self, request: Request) -> BoxFuture<'_, Result<Response>>;

    fn fetch_state(&self, request: Request) -> BoxFuture<'_, Result<StateResponse>> {
        let without_ledger = |response| StateResponse { response, ledger: None };
        self.fetch(request).map_ok(without_ledger).boxed()
    }

    /// The data of each record on an event stream, until it closes or fails.
    fn stream(&self, _request: Request) -> BoxStream<'static, Result<String>> {
        stream::pending().boxed()
    }
}

/// A URL may hold a provider's key, so errors lose theirs.
pub(super) fn failed(error: reqwest::Error) -> SourceError {
    SourceError::Failed(crate::causes(&error.without_url()))
}

pub struct ReqwestTransport(reqwest::Client);

impl ReqwestTransport {
    pub fn new() -> reqwest::Result<Self> {
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls::trusting_system())
            .user_agent(crate::USER_AGENT)
            .connect_timeout(Duration::from_secs(5))
            .read_timeout(MAX_SILENCE)
            // A redirect would carry the provider's key to wherever it points.
            .redirect(reqwest::redirect::Policy::none());
        builder.build().map(Self)
    }
}

impl ReqwestTransport {
    async fn exchange(&self, request: Request) -> Result<StateResponse> {
        let builder = match request.body {
            Some(json) => self.0.post(request.url).header(header::CONTENT_TYPE, "application/json").body(json),
            None => self.0.get(request.url),
        };
        let mut response = builder.headers(request.headers).timeout(request.timeout).send().await.map_err(failed)?;

        let announced = response.content_length().unwrap_or(0) as usize;
        let mut body = Vec::with_capacity(announced.min(MAX_REPLY_BYTES));
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(SourceError::TooLarge);
            }
            body.extend_from_slice(&chunk);
        }

        let retry_after = retry_after(response.headers(), Clock::default().now());
        let ledger = response.headers().get("latest-ledger").and_then(|ledger| ledger.to_str().ok()?.parse().ok());
        Ok(StateResponse { response: Response { status: response.status().as_u16(), retry_after, body }, ledger })
    }
}

impl Transport for ReqwestTransport {
    fn fetch(&self, request: Request) -> BoxFuture<'_, Result<Response>> {
        self.exchange(request).map_ok(|state| state.response).boxed()
    }

    fn fetch_state(&self, request: Request) -> BoxFuture<'_, Result<StateResponse>> {
        self.exchange(request).boxed()
    }

    fn stream(&self, request: Request) -> BoxStream<'static, Result<String>> {
        sse::records(self.0.clone(), request)
    }
}
