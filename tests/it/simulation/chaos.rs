//! Honest faults: connections that break, and providers that are down, frozen or behind.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    task::Poll,
};

use fastrand::Rng;
use futures_util::{
    StreamExt,
    future::{self, BoxFuture},
    stream::{self, BoxStream},
};
use lumenhook::{
    sandbox::{Node, Quirks},
    source::{self, Request, Response, SourceError},
    source::{StateResponse, Transport},
};
use serde_json::Value;

use super::{dice::Dice, forger::Forger, lies::Liar};
use crate::support::{list, text};

/// Counts steps down, and trips once, at zero.
#[derive(Clone, Default)]
pub struct Fuse(Arc<AtomicI64>);

impl Fuse {
    pub fn trip_after(&self, steps: i64) {
        self.0.store(steps, Relaxed);
    }

    pub fn disarm(&self) {
        self.0.store(0, Relaxed);
    }

    pub fn trips(&self) -> bool {
        self.0.fetch_sub(1, Relaxed) == 1
    }
}

pub const PROVIDER_URLS: [&str; 3] = ["http://first/", "http://second/", "http://third/"];

/// The providers at the first few of [`PROVIDER_URLS`], and a connection that can break.
#[derive(Clone)]
pub struct Internet {
    pub nodes: Vec<Arc<Node>>,
    pub fuse: Fuse,
    /// Counts the records on all streams, and has the one at which it trips left out.
    pub omission: Fuse,
    pub liar: Liar,
    pub forger: Option<Forger>,
}

impl Internet {
    fn answer(&self, request: &Request) -> source::Result<StateResponse> {
        let provider = PROVIDER_URLS.iter().position(|url| request.url.as_str().starts_with(url)).unwrap();
        if self.fuse.trips() && self.forger.as_ref().is_none_or(|forger| forger.allows_reset_of(provider)) {
            return Err(SourceError::Failed("a simulated reset".into()));
        }
        let mut node = &self.nodes[provider];
        match &self.forger {
            Some(forger) if forger.provider == provider && forger.is_lying() => {
                forger.node.change(|quirks| *quirks = node.quirks());
                node = &forger.node;
            }
            // One liar at a time.
            Some(forger) if forger.provider != provider => {
                let response = node.answer(&request.url, request.body.as_deref());
                return Ok(StateResponse { response, ledger: Some(node.state_ledger()) });
            }
            _ => {}
        }
        Ok(StateResponse { response: self.liar.answer(provider, node, request), ledger: Some(node.state_ledger()) })
    }
}

impl Transport for Internet {
    fn fetch(&self, request: Request) -> BoxFuture<'_, source::Result<Response>> {
        Box::pin(future::ready(self.answer(&request).map(|state| state.response)))
    }

    fn fetch_state(&self, request: Request) -> BoxFuture<'_, source::Result<StateResponse>> {
        Box::pin(future::ready(self.answer(&request)))
    }

    fn stream(&self, request: Request) -> BoxStream<'static, source::Result<String>> {
        let mut open = OpenStream { internet: self.clone(), request, ready: VecDeque::new(), has_ended: false };
        stream::poll_fn(move |_| open.poll()).boxed()
    }
}

/// Sends the records of one page after another, so it meets the same faults and lies. Nothing wakes its reader,
/// who looks again when the simulation next lets it.
struct OpenStream {
    internet: Internet,
    request: Request,
    ready: VecDeque<source::Result<String>>,
    has_ended: bool,
}

impl OpenStream {
    fn poll(&mut self) -> Poll<Option<source::Result<String>>> {
        if self.ready.is_empty()
            && !self.has_ended
            && let Err(error) = self.fetch_more()
        {
            self.ready.push_back(Err(error));
            self.has_ended = true;
        }
        match self.ready.pop_front() {
            None if !self.has_ended => Poll::Pending,
            next => Poll::Ready(next),
        }
    }

    fn fetch_more(&mut self) -> source::Result<()> {
        let Response { status, body, .. } = self.internet.answer(&self.request)?.response;
        if status != 200 {
            return Err(SourceError::Status { status, retry_after: None });
        }
        let page: Value = serde_json::from_slice(&body).unwrap();
        for record in list(&page["_embedded"]["records"]) {
            if !self.internet.omission.trips() {
                self.ready.push_back(Ok(record.to_string()));
            }
        }
        let Some(last) = list(&page["_embedded"]["records"]).last() else { return Ok(()) };

        let before = self.request.url.clone();
        let others = before.query_pairs().filter(|(name, _)| name != "cursor");
        let cursor = text(&last["paging_token"]);
        self.request.url.query_pairs_mut().clear().append_pair("cursor", cursor).extend_pairs(others);
        self.has_ended = self.request.url == before;
        Ok(())
    }
}

/// How a provider behaves from now on. `latest` is the chain's last ledger, and the margin covers `most_lag` ledgers.
pub fn misbehaviour(rng: &mut Rng, latest: u32, most_lag: u32) -> Quirks {
    let mut quirks = Quirks::default();
    let is_unavailable = rng.one_in(6);
    let is_throttling = rng.one_in(16);
    if is_unavailable {
        quirks.down = Some(503);
    } else if is_throttling {
        quirks.down = Some(429);
    }
    if rng.one_in(5) {
        quirks.frozen_at = Some(latest);
    }
    if rng.one_in(2) {
        quirks.page_lag = rng.pick(&[1, most_lag - 1, most_lag]);
    }
    quirks.no_join = rng.one_in(6);
    if rng.one_in(10) {
        quirks.overlap = 2;
    }
    if rng.one_in(2) {
        quirks.page_cap = Some(rng.usize(1..4));
    }
    if rng.one_in(4) {
        quirks.scan_limit = Some(rng.pick(&[20, 100]));
    }
    quirks
}
