//! A provider in front of a sandbox node, that records what it is asked and can lie, refuse or hang.

use std::{
    convert::Infallible,
    future,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, HeaderName, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use lumenhook::{
    domain::Position,
    sandbox::{Listening, Node},
};
use serde_json::{Value, json};
use tokio::sync::broadcast;
use url::Url;

use super::until;

/// One request, to Horizon or to RPC.
#[derive(Clone, Debug)]
pub struct Asked {
    pub url: Url,
    pub headers: HeaderMap,
    /// The JSON-RPC call. Null for Horizon.
    pub call: Value,
}

impl Asked {
    /// It asks for the latest ledger.
    pub fn is_tip(&self) -> bool {
        match self.call["method"].as_str() {
            Some(method) => method == "getHealth",
            None => self.url.path() == "/",
        }
    }

    /// It asks for payments. A search for a single event only asks about the node or a ledger.
    pub fn is_page(&self) -> bool {
        match self.call["method"].as_str() {
            Some(method) => method == "getEvents" && self.call["params"]["pagination"]["limit"] != 1,
            None => self.url.path().ends_with("/payments") && !self.is_stream(),
        }
    }

    /// Where a request to Horizon goes on from.
    pub fn cursor(&self) -> Position {
        let (_, cursor) = self.url.query_pairs().find(|(name, _)| name == "cursor").unwrap();
        Position(cursor.parse().unwrap())
    }

    pub fn is_stream(&self) -> bool {
        self.header_has(header::ACCEPT, "text/event-stream")
    }

    pub fn accepts_gzip(&self) -> bool {
        self.header_has(header::ACCEPT_ENCODING, "gzip")
    }

    fn header_has(&self, name: HeaderName, word: &str) -> bool {
        self.headers.get(name).is_some_and(|value| value.to_str().unwrap().contains(word))
    }
}

/// Says whether it changed the reply.
type Lie = Box<dyn FnMut(&Asked, &mut Value) -> bool + Send>;

#[derive(Default)]
enum Conduct {
    #[default]
    Honest,
    Lying {
        lie: Lie,
        times: usize,
    },
    Refusing {
        which: fn(&Asked) -> bool,
        status: StatusCode,
    },
    Hanging {
        which: fn(&Asked) -> bool,
    },
}

#[derive(Default)]
struct State {
    asked: Vec<Asked>,
    conduct: Conduct,
    /// How many requests the present conduct has spoiled.
    spoiled: usize,
    gzips: bool,
}

impl State {
    /// `None` if the request is to hang.
    fn answer(&mut self, node: &Node, asked: &Asked) -> Option<Response> {
        let call = asked.call.is_object().then(|| asked.call.to_string());
        let honest = node.answer(&asked.url, call.as_deref());
        let mut status = StatusCode::from_u16(honest.status).unwrap();
        let mut reply: Value = serde_json::from_slice(&honest.body).unwrap();

        match &mut self.conduct {
            Conduct::Lying { lie, times } if self.spoiled < *times && status.is_success() => {
                let has_lied = lie(asked, &mut reply);
                if has_lied {
                    self.spoiled += 1;
                }
            }
            Conduct::Refusing { which, status: refusal } if which(asked) => {
                self.spoiled += 1;
                status = *refusal;
                reply = problem(status);
            }
            Conduct::Hanging { which } if which(asked) => {
                self.spoiled += 1;
                return None;
            }
            _ => {}
        }

        let body = reply.to_string();
        if self.gzips && asked.accepts_gzip() {
            return Some((status, [(header::CONTENT_ENCODING, "gzip")], gzip(body.as_bytes())).into_response());
        }
        Some((status, body).into_response())
    }
}

/// It misbehaves in one way at a time. Its event streams carry only what [`Proxy::stream`] sends,
/// so a payment has to come through a page.
pub struct Proxy {
    pub url: String,
    state: Arc<Mutex<State>>,
    frames: broadcast::Sender<String>,
    _listening: Listening,
}

impl Proxy {
    pub async fn before(node: &Arc<Node>) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let frames = broadcast::Sender::new(512);
        let handler = {
            let node = node.clone();
            let state = state.clone();
            let frames = frames.clone();
            async move |uri: Uri, headers: HeaderMap, body: String| {
                let url = Url::parse(&format!("http://proxy{uri}")).unwrap();
                let asked = Asked { url, headers, call: serde_json::from_str(&body).unwrap_or_default() };
                state.lock().unwrap().asked.push(asked.clone());
                if asked.is_stream() {
                    return event_stream(frames.subscribe());
                }
                let answer = state.lock().unwrap().answer(&node, &asked);
                match answer {
                    Some(response) => response,
                    None => future::pending().await,
                }
            }
        };
        let listening = Listening::start(Router::new().fallback(handler)).await.unwrap();
        Self { url: listening.url.clone(), state, frames, _listening: listening }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn adopt(&self, conduct: Conduct) {
        let mut state = self.state();
        state.conduct = conduct;
        state.spoiled = 0;
    }

    /// Shows `lie` each successful reply, until it has said `times` times that it changed one.
    pub fn lie(&self, times: usize, lie: impl FnMut(&Asked, &mut Value) -> bool + Send + 'static) {
        self.adopt(Conduct::Lying { lie: Box::new(lie), times });
    }

    pub fn keep_lying(&self, lie: impl FnMut(&Asked, &mut Value) -> bool + Send + 'static) {
        self.lie(usize::MAX, lie);
    }

    pub fn refuse(&self, which: fn(&Asked) -> bool, status: StatusCode) {
        self.adopt(Conduct::Refusing { which, status });
    }

    pub fn hang(&self, which: fn(&Asked) -> bool) {
        self.adopt(Conduct::Hanging { which });
    }

    pub fn be_honest(&self) {
        self.adopt(Conduct::Honest);
    }

    /// From now on it compresses its replies to those who accept that.
    pub fn gzip(&self) {
        self.state().gzips = true;
    }

    /// Sends a record on every open stream, once there is one.
    pub async fn stream(&self, record: &Value) {
        let frame = format!("id: {}\ndata: {record}\n\n", super::text(&record["paging_token"]));
        until("an open stream", async || self.frames.send(frame.clone()).ok()).await;
    }

    /// How many requests it has lied to, refused or left hanging since it was last told to.
    pub fn spoiled(&self) -> usize {
        self.state().spoiled
    }

    pub async fn has_spoiled(&self, count: usize) {
        until("a request to spoil", async || (self.spoiled() >= count).then_some(())).await;
    }

    /// The requests since the last call.
    pub fn take_asked(&self) -> Vec<Asked> {
        std::mem::take(&mut self.state().asked)
    }

    /// Waits until it has been asked for its latest ledger this many times more, as each round does.
    pub async fn rounds(&self, count: usize) {
        let tips = || self.state().asked.iter().filter(|asked| asked.is_tip()).count();
        let wanted = tips() + count;
        until("more rounds", async || (tips() >= wanted).then_some(())).await;
    }
}

fn event_stream(frames: broadcast::Receiver<String>) -> Response {
    let opening = stream::iter(["event: open\ndata: \"hello\"\n\n".to_owned()]);
    let sent = stream::unfold(frames, async |mut frames| Some((frames.recv().await.ok()?, frames)));
    let body = Body::from_stream(opening.chain(sent).map(Ok::<_, Infallible>));
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}

/// An error as Horizon words it.
fn problem(status: StatusCode) -> Value {
    let title = status.canonical_reason().unwrap();
    let kind = format!("https://stellar.org/horizon-errors/{}", title.to_lowercase().replace(' ', "_"));
    json!({ "type": kind, "title": title, "status": status.as_u16() })
}

/// Gzip (RFC 1952) whose blocks are stored as they are, which only a decoder can read all the same.
fn gzip(bytes: &[u8]) -> Vec<u8> {
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
    const LAST_EMPTY_BLOCK: [u8; 5] = [1, 0, 0, 0xff, 0xff];

    let mut packed = HEADER.to_vec();
    for block in bytes.chunks(u16::MAX.into()) {
        let length = block.len() as u16;
        packed.push(0);
        packed.extend(length.to_le_bytes());
        packed.extend((!length).to_le_bytes());
        packed.extend(block);
    }
    packed.extend(LAST_EMPTY_BLOCK);
    packed.extend(crc32(bytes).to_le_bytes());
    packed.extend((bytes.len() as u32).to_le_bytes());
    packed
}

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = u32::MAX;
    for byte in bytes {
        crc ^= u32::from(*byte);
        for _ in 0..8 {
            crc = if crc & 1 == 1 { (crc >> 1) ^ 0xEDB8_8320 } else { crc >> 1 };
        }
    }
    !crc
}
