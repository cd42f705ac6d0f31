//! One connection to Horizon's event stream: `eventsource-client` parses what reqwest brings.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use eventsource_client::{Client as _, ClientBuilder, Error as SseError, ReconnectOptions, SSE};
use futures_util::{
    StreamExt,
    future::ready,
    stream::{self, BoxStream},
};
use http::header;
use launchdarkly_sdk_transport::{ByteStream, HttpTransport, ResponseFuture, TransportError};

use super::{Request, Result, SourceError, bulk::Bulk, transport::failed};
use crate::lock;

/// The largest real record is about 200 KiB. Past this, paging takes over from the stream.
const MAX_EVENT_BYTES: usize = 4 << 20;

/// The data of each record, until the stream closes or fails.
///
/// The client's own reconnecting is off: it would forget its place at Horizon's first frame,
/// and ignore `Retry-After`. Each connection starts from the stored cursor instead.
pub(super) fn records(client: reqwest::Client, request: Request) -> BoxStream<'static, Result<String>> {
    let unparsed = Arc::<Mutex<Bulk>>::default();
    let connection = Connection { client, request: Arc::new(request), unparsed: unparsed.clone() };

    // The connection knows the real URL. The client only logs the one that it is given.
    let builder = match ClientBuilder::for_url("http://provider/") {
        Ok(builder) => builder,
        Err(error) => return stream::iter([Err(SourceError::Failed(error.to_string()))]).boxed(),
    };
    let no_reconnecting = ReconnectOptions::reconnect(false).build();
    let frames = builder.reconnect(no_reconnecting).redirect_limit(0).build_with_transport(connection).stream();

    frames
        .take_while(|frame| ready(!matches!(frame, Err(SseError::Eof))))
        .filter_map(move |frame| {
            if matches!(frame, Ok(SSE::Event(_))) {
                *lock(&unparsed) = Bulk::default();
            }
            ready(record_in(frame).transpose())
        })
        .boxed()
}

/// `None` for a frame that is no record, such as Horizon's greeting.
fn record_in(frame: Result<SSE, SseError>) -> Result<Option<String>> {
    match frame {
        Ok(SSE::Event(event)) if event.event_type == "message" => Ok(Some(event.data)),
        Ok(SSE::Event(event)) if event.event_type == "error" => Err(error_frame(&event.data)),
        Ok(_) => Ok(None),
        Err(SseError::UnexpectedResponse(response, _)) => {
            let header = response.get_header_value("retry-after").ok().flatten();
            let secs = header.and_then(|secs| secs.trim().parse().ok());
            Err(SourceError::Status { status: response.status(), retry_after: secs.map(Duration::from_secs) })
        }
        Err(error) => Err(SourceError::Failed(error.to_string())),
    }
}

fn error_frame(text: &str) -> SourceError {
    if text.contains("rate_limit_exceeded") {
        return SourceError::Status { status: 429, retry_after: None };
    }
    SourceError::Failed(format!("an error frame: {text:.200}"))
}

#[derive(Clone)]
struct Connection {
    client: reqwest::Client,
    request: Arc<Request>,
    /// What has come since the last whole event. The parser would buffer it without limit.
    unparsed: Arc<Mutex<Bulk>>,
}

impl Connection {
    async fn open(self) -> Result<http::Response<ByteStream>, TransportError> {
        let Request { url, headers, timeout, .. } = &*self.request;
        let builder = self.client.get(url.clone()).headers(headers.clone());
        // A proxy that compresses a stream holds its events back.
        let builder = builder.header(header::ACCEPT_ENCODING, "identity");
        let sending = builder.header(header::ACCEPT, "text/event-stream").send();
        let sent = tokio::time::timeout(*timeout, sending).await.map_err(TransportError::new)?;
        let response = sent.map_err(|error| TransportError::new(failed(error)))?;

        let mut head = http::Response::new(());
        *head.status_mut() = response.status();
        *head.headers_mut() = response.headers().clone();
        let body = response.bytes_stream().map(move |chunk| self.within_bound(chunk));
        Ok(head.map(|()| Box::pin(body) as ByteStream))
    }

    fn within_bound(&self, chunk: reqwest::Result<Bytes>) -> Result<Bytes, TransportError> {
        let chunk = chunk.map_err(|error| TransportError::new(failed(error)))?;
        let mut unparsed = lock(&self.unparsed);
        unparsed.add(&chunk);
        if unparsed.bytes > MAX_EVENT_BYTES || unparsed.has_too_many_parts() {
            return Err(TransportError::new(io::Error::other("an event is too large")));
        }
        Ok(chunk)
    }
}

impl HttpTransport for Connection {
    fn request(&self, _: http::Request<Option<Bytes>>) -> ResponseFuture {
        Box::pin(self.clone().open())
    }
}
