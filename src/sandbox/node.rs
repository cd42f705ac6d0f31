//! One server's view of a chain, and the ways in which it can misbehave.

use std::{
    convert::Infallible,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{
    body::Body,
    http::{HeaderMap, StatusCode, Uri, header},
    response::IntoResponse,
};
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream};
use url::Url;

use super::{Chain, Listening, chain::History, horizon, lock, rpc};
use crate::{
    domain::{Account, Network, Position},
    source::{self, Request, Response, Transport},
};

/// Horizon closes a stream after this long, or after `limit` records.
const STREAM_TIME: Duration = Duration::from_secs(55);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Streams {
    #[default]
    Normal,
    /// Open, and then never another byte.
    Silent,
    /// Open, and then an error frame.
    Failing,
}

#[derive(Clone, Debug, Default)]
pub struct Quirks {
    /// Answers everything with this status.
    pub down: Option<u16>,
    pub retry_after: Option<Duration>,
    /// Answers this many requests more, and then 429.
    pub allowance: Option<usize>,
    /// Has ingested nothing after this ledger.
    pub frozen_at: Option<u32>,
    /// Pages come from a server this many ledgers behind the one that answers the root.
    pub page_lag: u32,
    /// Holds nothing before this ledger.
    pub oldest: u32,
    /// Gives at most this many records or events at once, whatever is asked.
    pub page_cap: Option<usize>,
    /// Starts Horizon's pages this many records before the cursor.
    pub overlap: usize,
    pub streams: Streams,
    /// Claims to be on this network.
    pub network: Option<Network>,
    pub no_classic_events: bool,
    /// Shows garbled payments as the ordinary ones that they are.
    pub reads_everything: bool,
    /// Leaves out the joined transaction.
    pub no_join: bool,
    /// Makes the record of each contract call this many bytes longer; real ones average 16 KB.
    pub call_padding: usize,
    pub without_trustlines: Vec<Account>,
}

impl Quirks {
    pub(super) fn latest(&self, history: &History) -> u32 {
        self.frozen_at.unwrap_or(u32::MAX).min(history.latest())
    }

    pub(super) fn oldest(&self) -> u32 {
        self.oldest.max(2)
    }
}

/// Speaks Horizon to a GET, and RPC to a POST.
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
        let reply = match (quirks.down.or((quirks.allowance == Some(0)).then_some(429)), body) {
            (Some(status), _) => Err(status),
            (None, Some(body)) => Ok(rpc::answer(&self.chain, &quirks, body)),
            (None, None) => horizon::answer(&self.chain, &quirks, url),
        };
        let (status, body) = reply.map_or_else(|status| (status, horizon::problem(status)), |body| (200, body));
        Response { status, retry_after: quirks.retry_after.filter(|_| status != 200), body: body.into_bytes() }
    }

    pub async fn listen(self: &Arc<Self>) -> std::io::Result<Listening> {
        let node = self.clone();
        Listening::start(
            axum::Router::new()
                .fallback(async move |uri: Uri, headers: HeaderMap, body: String| node.handle(&uri, &headers, &body)),
        )
        .await
    }

    fn handle(self: Arc<Self>, uri: &Uri, headers: &HeaderMap, body: &str) -> axum::response::Response {
        let Ok(url) = Url::parse(&format!("http://node{uri}")) else { return StatusCode::BAD_REQUEST.into_response() };
        let wants_stream = headers.get(header::ACCEPT).is_some_and(|accept| accept == "text/event-stream");
        if let Some(query) = horizon::PaymentsQuery::of(&url).filter(|_| wants_stream && self.quirks().down.is_none()) {
            self.requests.fetch_add(1, Relaxed);
            return ([(header::CONTENT_TYPE, "text/event-stream; charset=utf-8")], self.stream(query)).into_response();
        }
        let Response { status, retry_after, body } = self.answer(&url, Some(body).filter(|body| !body.is_empty()));
        let retry_after = retry_after.map(|wait| [(header::RETRY_AFTER, wait.as_secs())]);
        (
            StatusCode::from_u16(status).unwrap_or_default(),
            [(header::CONTENT_TYPE, "application/json")],
            retry_after,
            body,
        )
            .into_response()
    }

    fn stream(self: Arc<Self>, query: horizon::PaymentsQuery) -> Body {
        let (changes, ends) = (self.chain.changed.subscribe(), tokio::time::Instant::now() + STREAM_TIME);
        let frames = stream::unfold(Some((self, query, changes)), move |state| async move {
            let (node, mut query, mut changes) = state?;
            loop {
                let quirks = Quirks { overlap: 0, ..node.quirks() };
                if quirks.down.is_some() || quirks.streams == Streams::Failing {
                    return Some(("event: error\ndata: Unexpected stream error\n\n".to_owned(), None));
                }
                let records =
                    if quirks.streams == Streams::Silent { Vec::new() } else { query.records(&node.chain, &quirks) };
                if let Some((last, _)) = records.last() {
                    (query.cursor, query.limit) = (*last, query.limit - records.len());
                    let frame = |(id, record): &(Position, String)| format!("id: {id}\ndata: {record}\n\n");
                    return Some((records.iter().map(frame).collect(), Some((node, query, changes))));
                }
                if query.limit == 0 || tokio::time::timeout_at(ends, changes.changed()).await.is_err() {
                    return Some(("retry: 10\nevent: close\ndata: \"byebye\"\n\n".to_owned(), None));
                }
            }
        });
        let opening = stream::iter(["retry: 1000\nevent: open\ndata: \"hello\"\n\n".to_owned()]);
        Body::from_stream(opening.chain(frames).map(Ok::<_, Infallible>))
    }
}

impl Transport for Node {
    fn fetch(&self, request: Request) -> BoxFuture<'_, source::Result<Response>> {
        std::future::ready(Ok(self.answer(&request.url, request.body.as_deref()))).boxed()
    }
}
