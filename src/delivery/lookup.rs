//! Name lookups for webhook URLs, within a bound.
//!
//! The system's resolver cannot be cancelled, and holds a thread for as long as a dead name server
//! keeps it waiting. So callers share one lookup for each name, and only so many names are in flight.

use std::{
    collections::HashMap,
    net::{SocketAddr, ToSocketAddrs},
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::task::spawn_blocking;

type Found = Result<Vec<SocketAddr>, String>;
type SharedLookup = Shared<BoxFuture<'static, Found>>;
type InFlight = HashMap<String, SharedLookup>;

#[derive(Clone, Copy)]
pub(super) enum Urgency {
    CanBeSkipped,
    Needed,
}

impl Urgency {
    /// With this many names in flight, no new lookup starts.
    fn max_in_flight(self) -> usize {
        match self {
            Self::CanBeSkipped => 32,
            Self::Needed => 256,
        }
    }
}

fn in_flight() -> MutexGuard<'static, InFlight> {
    static NAMES: LazyLock<Mutex<InFlight>> = LazyLock::new(Mutex::default);
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) async fn lookup(name: &str, urgency: Urgency) -> Found {
    join_or_start(name, urgency)?.await
}

fn join_or_start(name: &str, urgency: Urgency) -> Result<SharedLookup, String> {
    let mut names = in_flight();
    if let Some(running) = names.get(name) {
        return Ok(running.clone());
    }
    if names.len() >= urgency.max_in_flight() {
        return Err("too many names are being looked up".into());
    }

    let started = start(name.to_owned());
    names.insert(name.to_owned(), started.clone());
    Ok(started)
}

fn start(name: String) -> SharedLookup {
    let thread = spawn_blocking(move || {
        let addresses = (name.as_str(), 0).to_socket_addrs();
        in_flight().remove(&name);
        addresses.map(Vec::from_iter).map_err(|error| error.to_string())
    });
    let found = async move { thread.await.unwrap_or_else(|error| Err(error.to_string())) };
    found.boxed().shared()
}
