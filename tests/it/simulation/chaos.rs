//! Faults: a database that fails when told to, and providers that misbehave.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use fastrand::Rng;
use futures_util::future::{self, BoxFuture};
use lumenhook::{
    internals::source::Transport,
    sandbox::{Node, Quirks},
    source::{self, Request, Response, SourceError},
    store::{Connection, Dialect, Error, Result, Row, Signal, Sqlite, Value},
};

use super::dice::Dice;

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

    fn trips(&self) -> bool {
        self.0.fetch_sub(1, Relaxed) == 1
    }
}

/// Fails at any statement, before a commit, or just after one, as a crash before the answer would.
pub struct FaultyDatabase {
    pub sqlite: Sqlite,
    pub fuse: Fuse,
}

impl FaultyDatabase {
    fn step(&mut self) -> Result<&mut Sqlite> {
        if self.fuse.trips() {
            return Err(Error::Unavailable("a simulated failure".into()));
        }
        Ok(&mut self.sqlite)
    }
}

impl Connection for FaultyDatabase {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn begin(&mut self, writes: bool) -> Result<()> {
        self.step()?.begin(writes)
    }

    fn commit(&mut self, signals: &HashSet<Signal>) -> Result<()> {
        self.step()?.commit(signals)?;
        self.step()?;
        Ok(())
    }

    fn rollback(&mut self) {
        self.sqlite.rollback();
    }

    fn change(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.step()?.change(sql, params)
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.step()?.query(sql, params, each)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.sqlite.script(sql)
    }
}

pub const PROVIDER_URLS: [&str; 2] = ["http://first/", "http://second/"];

/// The providers at [`PROVIDER_URLS`], and a connection that can break.
pub struct Internet {
    pub nodes: [Arc<Node>; 2],
    pub fuse: Fuse,
}

impl Transport for Internet {
    fn fetch(&self, request: Request) -> BoxFuture<'_, source::Result<Response>> {
        if self.fuse.trips() {
            return Box::pin(future::ready(Err(SourceError::Failed("a simulated reset".into()))));
        }
        let [first, second] = &self.nodes;
        match request.url.host_str() {
            Some("second") => second.fetch(request),
            _ => first.fetch(request),
        }
    }
}

/// How a provider behaves from now on. `latest` is the chain's last ledger.
pub fn misbehaviour(rng: &mut Rng, latest: u32) -> Quirks {
    let mut quirks = Quirks::default();
    let is_unavailable = rng.one_in(4);
    let is_throttling = rng.one_in(12);
    if is_unavailable {
        quirks.down = Some(503);
    } else if is_throttling {
        quirks.down = Some(429);
    }
    if rng.one_in(4) {
        quirks.frozen_at = Some(latest);
    }
    if rng.one_in(3) {
        // One ledger is five seconds, which the expiry margin of ten covers.
        quirks.page_lag = 1;
    }
    quirks.no_join = rng.one_in(6);
    if rng.one_in(3) {
        quirks.overlap = 2;
    }
    if rng.one_in(2) {
        quirks.page_cap = Some(rng.usize(1..4));
    }
    quirks
}
