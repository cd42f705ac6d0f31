//! HTTP to providers, behind a trait so that a simulation can stand in for it.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use eventsource_client::{Client as _, ClientBuilder, ReconnectOptions, SSE};
use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, ready},
    stream::{self, BoxStream},
};
use http::{HeaderMap, header};
use launchdarkly_sdk_transport::{ByteStream, HttpTransport, ResponseFuture, TransportError};
use url::Url;

use super::{Result, SourceError};
use crate::{retry_after::retry_after, tls};

/// A page of 200 contract calls averages 3 MiB. A larger reply than this is asked for in parts.
pub(super) const MAX_REPLY_BYTES: usize = 32 << 20;
/// The largest real record is about 200 KiB. Past this, paging takes over from the stream.
const MAX_EVENT_BYTES: usize = 4 << 20;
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

pub trait Transport: Send + Sync {
    fn fetch(&self, request: Request) -> BoxFuture<'_, Result<Response>>;

    /// The data of each record on an event stream, until it closes or fails.
    fn stream(&self, _request: Request) -> BoxStream<'static, Result<String>> {
        stream::pending().boxed()
    }
}

/// A URL may hold a provider's key, so errors lose theirs.
fn failed(error: reqwest::Error) -> SourceError {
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

impl Transport for ReqwestTransport {
    fn fetch(&self, request: Request) -> BoxFuture<'_, Result<Response>> {
        let builder = match request.body {
            Some(json) => self.0.post(request.url).header(header::CONTENT_TYPE, "application/json").body(json),
            None => self.0.get(request.url),
        };
        async move {
            let mut response =
                builder.headers(request.headers).timeout(request.timeout).send().await.map_err(failed)?;
            let mut body = Vec::with_capacity((response.content_length().unwrap_or(0) as usize).min(MAX_REPLY_BYTES));
            while let Some(chunk) = response.chunk().await.map_err(failed)? {
                if body.len() + chunk.len() > MAX_REPLY_BYTES {
                    return Err(SourceError::TooLarge);
                }
                body.extend_from_slice(&chunk);
            }
            let retry_after = retry_after(response.headers(), crate::clock::Clock::default().now());
            Ok(Response { status: response.status().as_u16(), retry_after, body })
        }
        .boxed()
    }

    /// The client's own reconnecting is off: it would forget its place at Horizon's first frame,
    /// and ignore `Retry-After`. Each connection starts from the stored cursor instead.
    fn stream(&self, request: Request) -> BoxStream<'static, Result<String>> {
        let unparsed = Arc::new(AtomicUsize::new(0));
        let transport =
            StreamTransport { client: self.0.clone(), request: Arc::new(request), unparsed: unparsed.clone() };
        // The transport knows the real URL. The client only logs the one that it is given.
        let events = match ClientBuilder::for_url("http://provider/") {
            Ok(builder) => builder
                .reconnect(ReconnectOptions::reconnect(false).build())
                .redirect_limit(0)
                .build_with_transport(transport)
                .stream(),
            Err(error) => return stream::iter([Err(SourceError::Failed(error.to_string()))]).boxed(),
        };
        events
            .take_while(|item| ready(!matches!(item, Err(eventsource_client::Error::Eof))))
            .filter_map(move |item| {
                if matches!(item, Ok(SSE::Event(_))) {
                    unparsed.store(0, Relaxed);
                }
                ready(record_in(item))
            })
            .boxed()
    }
}

fn record_in(item: Result<SSE, eventsource_client::Error>) -> Option<Result<String>> {
    match item {
        Ok(SSE::Event(event)) if event.event_type == "message" => Some(Ok(event.data)),
        Ok(SSE::Event(event)) if event.event_type == "error" => {
            Some(Err(match event.data.contains("rate_limit_exceeded") {
                true => SourceError::Status { status: 429, retry_after: None },
                false => SourceError::Failed(format!("an error frame: {:.200}", event.data)),
            }))
        }
        Ok(_) => None,
        Err(eventsource_client::Error::UnexpectedResponse(response, _)) => {
            let wait =
                response.get_header_value("retry-after").ok().flatten().and_then(|secs| secs.trim().parse().ok());
            Some(Err(SourceError::Status { status: response.status(), retry_after: wait.map(Duration::from_secs) }))
        }
        Err(error) => Some(Err(SourceError::Failed(error.to_string()))),
    }
}

#[derive(Clone)]
struct StreamTransport {
    client: reqwest::Client,
    request: Arc<Request>,
    /// Bytes since the last whole event. The parser would buffer them without limit.
    unparsed: Arc<AtomicUsize>,
}

impl HttpTransport for StreamTransport {
    fn request(&self, _: http::Request<Option<Bytes>>) -> ResponseFuture {
        let Request { url, headers, timeout, .. } = &*self.request;
        let sending =
            self.client.get(url.clone()).headers(headers.clone()).header(header::ACCEPT, "text/event-stream").send();
        let (sending, unparsed) = (tokio::time::timeout(*timeout, sending), self.unparsed.clone());
        Box::pin(async move {
            let response =
                sending.await.map_err(TransportError::new)?.map_err(|error| TransportError::new(failed(error)))?;
            let mut head = http::Response::new(());
            (*head.status_mut(), *head.headers_mut()) = (response.status(), response.headers().clone());
            let body = response.bytes_stream().map(move |chunk| {
                let chunk = chunk.map_err(|error| TransportError::new(failed(error)))?;
                match unparsed.fetch_add(chunk.len(), Relaxed) > MAX_EVENT_BYTES {
                    true => Err(TransportError::new(io::Error::other("an event is too large"))),
                    false => Ok(chunk),
                }
            });
            Ok(head.map(|()| Box::pin(body) as ByteStream))
        })
    }
}
