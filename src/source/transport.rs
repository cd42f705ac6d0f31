//! HTTP to providers, behind a trait so that a simulation can stand in for it.

use std::time::Duration;

use futures_util::{
    FutureExt, StreamExt, TryFutureExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use http::HeaderMap;
use url::Url;

use super::{Result, SourceError};

/// A page of 200 contract calls averages 3 MiB. A larger reply than this is asked for in parts.
pub(super) const MAX_REPLY_BYTES: usize = 32 << 20;

pub struct Request {
    pub url: Url,
    pub headers: HeaderMap,
    /// What to post, which is JSON unless `headers` say otherwise. Without it the request is a GET.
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
    let kind = if error.is_timeout() { SourceError::TimedOut } else { SourceError::Failed };
    kind(crate::causes(&error.without_url()))
}
