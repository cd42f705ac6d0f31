//! Requests to one URL, which share one back-off.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use http::{HeaderValue, header::CONTENT_TYPE};
use url::Url;

use super::{ProviderUrl, Request, Response, Result, SourceError, Transport, backoff::Backoff};
use crate::clock::Clock;

/// For a small request, so that a hanging provider is soon passed over.
pub(super) const QUICK: Duration = Duration::from_secs(6);
pub(super) const PATIENT: Duration = Duration::from_secs(30);

pub(super) struct Client {
    pub place: ProviderUrl,
    pub clock: Clock,
    transport: Arc<dyn Transport>,
    backoff: Mutex<Backoff>,
}

impl Client {
    pub fn new(place: ProviderUrl, transport: Arc<dyn Transport>, clock: Clock) -> Self {
        Self { place, clock, transport, backoff: Mutex::default() }
    }

    pub fn backoff(&self) -> MutexGuard<'_, Backoff> {
        crate::lock(&self.backoff)
    }

    pub fn backoff_left(&self) -> Duration {
        self.backoff().left(self.clock.monotonic())
    }

    /// Whether it is left alone only because it has said when to ask again.
    pub fn is_resting_for_limit(&self) -> bool {
        self.backoff().was_asked_to_wait
    }

    /// Backs off, and gives the error in words that are safe to log.
    pub fn failed(&self, error: &SourceError) -> String {
        let mut backoff = self.backoff();
        if error.was_sent() {
            backoff.fail(self.clock.monotonic(), error.retry_after());
            backoff.has_timed_out = matches!(error, SourceError::TimedOut(_));
            backoff.note_limit(error.is_request_limit());
            backoff.why = self.describe(error);
        }
        backoff.why.clone()
    }

    pub fn succeeded(&self) {
        self.backoff().succeed(self.clock.monotonic());
    }

    pub fn describe(&self, error: &SourceError) -> String {
        let scrubbed = self.place.scrub(&error.to_string());
        format!("{}: {}", self.place.name(), scrubbed.replace(char::is_control, " "))
    }

    fn request(&self, url: Url, body: Option<String>, timeout: Duration) -> Result<Request> {
        if !self.backoff_left().is_zero() {
            return Err(SourceError::Resting(self.backoff().why.clone()));
        }
        Ok(Request { url, headers: self.place.headers.clone(), body, timeout })
    }

    /// The body of a 200. With a `body` the request is a POST.
    pub async fn fetch(&self, url: Url, body: Option<String>, timeout: Duration) -> Result<String> {
        let request = self.request(url, body, timeout)?;
        text_of(self.transport.fetch(request).await?)
    }

    /// The reply, whatever its status.
    pub async fn post_form(&self, url: Url, form: String) -> Result<Response> {
        let mut request = self.request(url, Some(form), QUICK)?;
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        self.transport.fetch(request).await
    }

    /// The body of a 200 to a GET of the present state, with the ledger that the reply says it is from.
    pub async fn fetch_state(&self, url: Url) -> Result<(Result<String>, Option<u32>)> {
        let state = self.transport.fetch_state(self.request(url, None, QUICK)?).await?;
        Ok((text_of(state.response), state.ledger))
    }

    /// The data of each record on an event stream.
    pub fn events(&self, url: Url) -> BoxStream<'static, Result<String>> {
        match self.request(url, None, PATIENT) {
            Ok(request) => self.transport.stream(request),
            Err(backing_off) => stream::iter([Err(backing_off)]).boxed(),
        }
    }
}

fn text_of(response: Response) -> Result<String> {
    let text = match String::from_utf8(response.body) {
        Ok(text) => text,
        // One damaged memo must not make its whole page unreadable.
        Err(damaged) => String::from_utf8_lossy(damaged.as_bytes()).into_owned(),
    };
    match response.status {
        200 => Ok(text),
        // Some send a JSON-RPC error with this status, and only its words tell what to do.
        400 if text.contains(r#""jsonrpc""#) => Ok(text),
        404 if text.contains("horizon-errors/not_found") => Err(SourceError::NotFound),
        status => Err(SourceError::Status { status, retry_after: response.retry_after }),
    }
}
