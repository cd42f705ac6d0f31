//! One server's view of a chain.

use std::{
    convert::Infallible,
    future, io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response as HttpResponse},
};
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream};
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};
use url::Url;

use super::{
    Chain, Listening, Quirks, Streams,
    horizon::{self, PaymentsQuery},
    lock, rpc,
};
use crate::source::{self, Request, Response, Transport, transport::StateResponse};

/// Horizon closes a stream after this long, or after `limit` records.
const STREAM_TIME: Duration = Duration::from_secs(55);

const OPEN_FRAME: &str = "retry: 1000\nevent: open\ndata: \"hello\"\n\n";
const CLOSE_FRAME: &str = "retry: 10\nevent: close\ndata: \"byebye\"\n\n";
const ERROR_FRAME: &str = "event: error\ndata: Unexpected stream error\n\n";

/// Speaks Horizon to a GET and to a submission, and RPC to any other POST.
pub struct Node {
    pub chain: Chain,
    quirks: Mutex<Quirks>,
    requests: AtomicUsize,
}

impl Node {
    pub fn new(chain: &Chain) -> Arc<Self> {
        Arc::new(Self { chain: chain.clone(), quirks: Mutex::default(), requests: AtomicUsize::new(0) })
    }

    /// Open streams notice at once.
    pub fn change(&self, change: impl FnOnce(&mut Quirks)) {
        change(&mut lock(&self.quirks));
        self.chain.changed.send_replace(());
    }

    pub fn quirks(&self) -> Quirks {
        lock(&self.quirks).clone()
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Relaxed)
    }

    pub fn answer(&self, url: &Url, body: Option<&str>) -> Response {
        self.requests.fetch_add(1, Relaxed);
        let quirks = self.quirks();
        lock(&self.quirks).allowance = quirks.allowance.map(|left| left.saturating_sub(1));

        if let Some(status) = quirks.refusal() {
            return failure(status, &quirks);
        }
        let reply = match body {
            Some(form) if url.path().ends_with("/transactions_async") => {
                let (status, body) = horizon::post_transaction(&self.chain, &quirks, form);
                return Response { status: status.as_u16(), retry_after: None, body: body.into_bytes() };
            }
            Some(body) => Ok(rpc::answer(&self.chain, &quirks, body)),
            None => horizon::answer(&self.chain, &quirks, url),
        };
        match reply {
            Ok(body) => Response { status: 200, retry_after: None, body: body.into_bytes() },
            Err(status) => failure(status.as_u16(), &quirks),
        }
    }

    /// The ledger that an answer about an account is from.
    pub fn state_ledger(&self) -> u32 {
        self.quirks().latest(&self.chain.history())
    }

    /// Asks again if a ledger closes meanwhile, so that the answer is from the ledger that it names.
    fn answer_with_ledger(&self, url: &Url, body: Option<&str>) -> StateResponse {
        let is_state = url.path_segments().and_then(|mut path| path.nth_back(1)) == Some("accounts");
        loop {
            let ledger = is_state.then(|| self.state_ledger());
            let response = self.answer(url, body);
            if ledger.is_none_or(|ledger| ledger == self.state_ledger()) {
                return StateResponse { response, ledger };
            }
        }
    }

    pub async fn listen(self: &Arc<Self>) -> io::Result<Listening> {
        let node = self.clone();
        let handler = async move |uri: Uri, headers: HeaderMap, body: String| node.handle(&uri, &headers, &body);
        Listening::start(Router::new().fallback(handler)).await
    }

    fn handle(self: Arc<Self>, uri: &Uri, headers: &HeaderMap, body: &str) -> HttpResponse {
        let Ok(url) = Url::parse(&format!("http://node{uri}")) else { return StatusCode::BAD_REQUEST.into_response() };

        let wants_stream = headers.get(header::ACCEPT).is_some_and(|accept| accept == "text/event-stream");
        if wants_stream
            && self.quirks().down.is_none()
            && let Some(query) = PaymentsQuery::of(&url)
        {
            self.requests.fetch_add(1, Relaxed);
            return ([(header::CONTENT_TYPE, "text/event-stream; charset=utf-8")], self.stream(query)).into_response();
        }

        let body = if body.is_empty() { None } else { Some(body) };
        let StateResponse { response, ledger } = self.answer_with_ledger(&url, body);
        let ledger = ledger.map(|ledger| [("latest-ledger", ledger.to_string())]);
        let status = StatusCode::from_u16(response.status).unwrap_or_default();
        let retry_after = response.retry_after.map(|wait| [(header::RETRY_AFTER, wait.as_secs())]);
        (status, [(header::CONTENT_TYPE, "application/json")], retry_after, ledger, response.body).into_response()
    }

    fn stream(self: Arc<Self>, query: PaymentsQuery) -> Body {
        let changes = self.chain.changed.subscribe();
        let open = OpenStream { node: self, query, changes, ends_at: Instant::now() + STREAM_TIME, has_ended: false };
        let frames = stream::unfold(open, |mut open| async move {
            let frames = open.next_frames().await?;
            Some((frames, open))
        });

        let opening = stream::iter([OPEN_FRAME.to_owned()]);
        Body::from_stream(opening.chain(frames).map(Ok::<_, Infallible>))
    }
}

fn failure(status: u16, quirks: &Quirks) -> Response {
    // A node can be down with 200, as behind a proxy that answers for it.
    let retry_after = if status == 200 { None } else { quirks.retry_after };
    Response { status, retry_after, body: horizon::problem(status).into_bytes() }
}

/// One client's stream of payments.
struct OpenStream {
    node: Arc<Node>,
    /// What is left to send: the cursor goes up and the limit down.
    query: PaymentsQuery,
    changes: watch::Receiver<()>,
    ends_at: Instant,
    has_ended: bool,
}

impl OpenStream {
    /// Waits until there is something to send. `None` after the last frame.
    async fn next_frames(&mut self) -> Option<String> {
        if self.has_ended {
            return None;
        }
        loop {
            let quirks = Quirks { overlap: 0, ..self.node.quirks() };
            if quirks.down.is_some() || quirks.streams == Streams::Failing {
                return self.end_with(ERROR_FRAME);
            }
            if let Some(frames) = self.take_new_records(&quirks) {
                return Some(frames);
            }
            if self.query.limit == 0 {
                return self.end_with(CLOSE_FRAME);
            }

            let waited = timeout_at(self.ends_at, self.changes.changed()).await;
            if waited.is_err() {
                return self.end_with(CLOSE_FRAME);
            }
        }
    }

    fn take_new_records(&mut self, quirks: &Quirks) -> Option<String> {
        if quirks.streams == Streams::Silent {
            return None;
        }
        let records = self.query.records(&self.node.chain, quirks);
        let last = records.last()?;
        self.query.cursor = last.position;
        self.query.limit -= records.len();

        let frames = records.iter().map(|record| format!("id: {}\ndata: {}\n\n", record.position, record.json));
        Some(frames.collect())
    }

    fn end_with(&mut self, frame: &str) -> Option<String> {
        self.has_ended = true;
        Some(frame.to_owned())
    }
}

impl Transport for Node {
    fn fetch(&self, request: Request) -> BoxFuture<'_, source::Result<Response>> {
        future::ready(Ok(self.answer(&request.url, request.body.as_deref()))).boxed()
    }

    fn fetch_state(&self, request: Request) -> BoxFuture<'_, source::Result<StateResponse>> {
        future::ready(Ok(self.answer_with_ledger(&request.url, None))).boxed()
    }
}
