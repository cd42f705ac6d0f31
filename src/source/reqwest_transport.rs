//! The real way to a provider.

use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt, future::BoxFuture, stream::BoxStream};
use http::header;

use super::{
    Request, Response, Result, SourceError, StateResponse, Transport,
    bulk::Bulk,
    sse,
    transport::{MAX_REPLY_BYTES, failed},
};
use crate::{clock::Clock, retry_after::retry_after, tls};

/// Horizon sends nothing on a quiet stream until it closes it, after 55 s.
const MAX_SILENCE: Duration = Duration::from_secs(70);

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

    async fn exchange(&self, request: Request) -> Result<StateResponse> {
        let builder = match request.body {
            Some(json) => self.0.post(request.url).header(header::CONTENT_TYPE, "application/json").body(json),
            None => self.0.get(request.url),
        };
        let mut response = builder.headers(request.headers).timeout(request.timeout).send().await.map_err(failed)?;

        let announced = response.content_length().unwrap_or(0) as usize;
        let mut body = Vec::with_capacity(announced.min(MAX_REPLY_BYTES));
        let mut bulk = Bulk::default();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            bulk.add(&chunk);
            if bulk.bytes > MAX_REPLY_BYTES || bulk.has_too_many_parts() {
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
