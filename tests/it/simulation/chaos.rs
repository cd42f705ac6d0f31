//! Honest faults: connections that break, and providers that are down, frozen or behind.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::Relaxed},
};

use fastrand::Rng;
use futures_util::future::{self, BoxFuture};
use lumenhook::{
    sandbox::{Node, Quirks},
    source::{self, Request, Response, SourceError},
    source::{StateResponse, Transport},
};

use super::{dice::Dice, lies::Liar};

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

pub const PROVIDER_URLS: [&str; 2] = ["http://first/", "http://second/"];

/// The providers at the first of [`PROVIDER_URLS`] or at both, and a connection that can break.
pub struct Internet {
    pub nodes: Vec<Arc<Node>>,
    pub fuse: Fuse,
    pub liar: Liar,
}

impl Internet {
    fn answer(&self, request: &Request) -> source::Result<StateResponse> {
        if self.fuse.trips() {
            return Err(SourceError::Failed("a simulated reset".into()));
        }
        let provider = match request.url.host_str() {
            Some("second") => 1,
            _ => 0,
        };
        let node = &self.nodes[provider];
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
