//! Faults: a database that fails when told to, and providers that misbehave.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use fastrand::Rng;
use futures_util::future::BoxFuture;
use lumenhook::{
    internals::source::Transport,
    sandbox::{Node, Quirks},
    source::{self, Request, Response, SourceError},
    store::{Connection, Dialect, Error, Result, Row, Signal, Sqlite, Value},
};

/// Counts steps down, and trips once, at zero.
#[derive(Clone, Default)]
pub struct Fuse(Arc<AtomicI64>);

impl Fuse {
    /// Zero never trips.
    pub fn set(&self, steps: i64) {
        self.0.store(steps, Relaxed);
    }

    fn trips(&self) -> bool {
        self.0.fetch_sub(1, Relaxed) == 1
    }
}

/// Fails at any statement, before a commit, or just after one, as a crash before the answer would.
pub struct FaultyDatabase(pub Sqlite, pub Fuse);

impl FaultyDatabase {
    fn step(&mut self) -> Result<&mut Sqlite> {
        if self.1.trips() { Err(Error::Unavailable("a simulated failure".into())) } else { Ok(&mut self.0) }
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
        self.step().map(drop)
    }

    fn rollback(&mut self) {
        self.0.rollback();
    }

    fn change(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.step()?.change(sql, params)
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.step()?.query(sql, params, each)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.0.script(sql)
    }
}

/// Two providers, `http://first/` and `http://second/`, and a connection that can break.
pub struct Internet {
    pub nodes: [Arc<Node>; 2],
    pub fuse: Fuse,
}

impl Transport for Internet {
    fn fetch(&self, request: Request) -> BoxFuture<'_, source::Result<Response>> {
        match self.fuse.trips() {
            true => Box::pin(std::future::ready(Err(SourceError::Failed("a simulated reset".into())))),
            false => self.nodes[usize::from(request.url.host_str() == Some("second"))].fetch(request),
        }
    }
}

pub fn misbehaviour(rng: &mut Rng, latest: u32) -> Quirks {
    let mut sometimes = |one_in: u8| rng.u8(0..one_in) == 0;
    Quirks {
        down: sometimes(4).then_some(503).or(sometimes(12).then_some(429)),
        frozen_at: sometimes(4).then_some(latest),
        // One ledger is five seconds, which the expiry margin of ten covers.
        page_lag: sometimes(3).into(),
        no_join: sometimes(6),
        overlap: if sometimes(3) { 2 } else { 0 },
        page_cap: sometimes(2).then(|| rng.usize(1..4)),
        ..Quirks::default()
    }
}
