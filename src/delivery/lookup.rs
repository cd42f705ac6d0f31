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

type Found = Result<Vec<SocketAddr>, String>;
type InFlight = HashMap<String, Shared<BoxFuture<'static, Found>>>;

/// The number is how many names may be in flight for a new lookup to start.
#[derive(Clone, Copy)]
pub(super) enum Urgency {
    CanBeSkipped = 32,
    Needed = 256,
}

fn in_flight() -> MutexGuard<'static, InFlight> {
    static NAMES: LazyLock<Mutex<InFlight>> = LazyLock::new(Mutex::default);
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) async fn lookup(name: &str, urgency: Urgency) -> Found {
    let start = |name: String| {
        let resolving = tokio::task::spawn_blocking(move || {
            let found = (name.as_str(), 0).to_socket_addrs().map(Vec::from_iter).map_err(|error| error.to_string());
            in_flight().remove(&name);
            found
        });
        resolving.map(|outcome| outcome.map_err(|error| error.to_string())?).boxed().shared()
    };
    let shared = {
        let mut names = in_flight();
        if names.len() >= urgency as usize && !names.contains_key(name) {
            return Err("too many names are being looked up".into());
        }
        names.entry(name.to_owned()).or_insert_with_key(|name| start(name.clone())).clone()
    };
    shared.await
}
