//! Name lookups for webhook URLs, within bounds.
//!
//! The system's resolver cannot be cancelled, and holds a thread for as long as a dead name server
//! keeps it waiting. So callers share one lookup for each name, and each asker has only a few names in flight.
//! Past that it waits for its own, and nobody else's attempt fails for it.

use std::{
    collections::HashMap,
    io,
    net::{SocketAddr, ToSocketAddrs},
    sync::{Arc, LazyLock, Mutex, Weak},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::spawn_blocking,
};

use crate::{
    domain::{Delivery, MerchantId},
    lock,
};

const NAMES_FOR_EACH_ASKER: usize = 8;
/// Tokio has 512 threads for such work.
const NAMES_IN_ALL: usize = 448;

type Found = Result<Vec<SocketAddr>, String>;
type SharedLookup = Shared<BoxFuture<'static, Found>>;
type Resolver = fn(&str) -> io::Result<Vec<SocketAddr>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Asker {
    Endpoints(MerchantId),
    IntentUrls(MerchantId),
    /// The check of a URL that is being saved, which does not wait its turn.
    Saving,
    /// A command, or a connection that the client finishes in the background.
    Anyone,
}

impl Asker {
    pub fn of(delivery: &Delivery) -> Self {
        let merchant = delivery.merchant.clone();
        if delivery.has_own_url() { Self::IntentUrls(merchant) } else { Self::Endpoints(merchant) }
    }
}

tokio::task_local! {
    /// The HTTP client calls its resolver with the name alone, so whoever sends a request sets this around it.
    pub(super) static ASKER: Asker;
}

pub(super) async fn lookup(name: &str) -> Found {
    static LOOKUPS: LazyLock<Arc<Lookups>> =
        LazyLock::new(|| Lookups::new(|name| (name, 0).to_socket_addrs().map(Vec::from_iter)));

    let asker = ASKER.try_with(Asker::clone).unwrap_or(Asker::Anyone);
    LOOKUPS.find(name, asker).await
}

struct Lookups {
    resolver: Resolver,
    threads: Arc<Semaphore>,
    /// Only of those who have a lookup in flight or waiting.
    shares: Mutex<HashMap<Asker, Weak<Semaphore>>>,
    in_flight: Mutex<HashMap<String, SharedLookup>>,
}

impl Lookups {
    fn new(resolver: Resolver) -> Arc<Self> {
        let threads = Arc::new(Semaphore::new(NAMES_IN_ALL));
        Arc::new(Self { resolver, threads, shares: Mutex::default(), in_flight: Mutex::default() })
    }

    async fn find(self: &Arc<Self>, name: &str, asker: Asker) -> Found {
        let running = lock(&self.in_flight).get(name).cloned();
        if let Some(running) = running {
            return running.await;
        }
        let can_do_without = asker == Asker::Saving;
        let share = self.share_of(asker);
        if can_do_without && share.available_permits() == 0 {
            return Err("too many names are being looked up".into());
        }
        let of_asker = share.acquire_owned().await.map_err(|error| error.to_string())?;
        let of_all = self.threads.clone().acquire_owned().await.map_err(|error| error.to_string())?;
        let start = || self.clone().start(name.to_owned(), [of_asker, of_all]);
        let running = lock(&self.in_flight).entry(name.to_owned()).or_insert_with(start).clone();
        running.await
    }

    fn share_of(&self, asker: Asker) -> Arc<Semaphore> {
        let mut shares = lock(&self.shares);
        if let Some(share) = shares.get(&asker).and_then(Weak::upgrade) {
            return share;
        }
        shares.retain(|_, share| share.strong_count() > 0);
        let share = Arc::new(Semaphore::new(NAMES_FOR_EACH_ASKER));
        shares.insert(asker, Arc::downgrade(&share));
        share
    }

    fn start(self: Arc<Self>, name: String, permits: [OwnedSemaphorePermit; 2]) -> SharedLookup {
        let thread = spawn_blocking(move || {
            let addresses = (self.resolver)(&name);
            lock(&self.in_flight).remove(&name);
            drop(permits);
            addresses.map_err(|error| error.to_string())
        });
        let found = async move { thread.await.unwrap_or_else(|error| Err(error.to_string())) };
        found.boxed().shared()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::RwLock;

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    #[allow(clippy::await_holding_lock, reason = "the held lock is the dead name server")]
    async fn names_that_hang_hold_up_only_their_own_asker() {
        static NAME_SERVER: RwLock<()> = RwLock::new(());
        let lookups = Lookups::new(|name| {
            if name.starts_with("slow") {
                drop(NAME_SERVER.read());
            }
            Ok(Vec::new())
        });
        let [shop, other] = ["shop", "other"].map(MerchantId::unchecked);

        let outage = NAME_SERVER.write();
        let names: Vec<_> = (0..1000).map(|number| format!("slow-{number}")).collect();
        let mut slow = join_all(names.iter().map(|name| lookups.find(name, Asker::IntentUrls(shop.clone()))));
        assert!((&mut slow).now_or_never().is_none());
        assert!(lookups.find("endpoint", Asker::Endpoints(shop.clone())).await.is_ok());
        assert!(lookups.find("neighbour", Asker::IntentUrls(other)).await.is_ok());
        assert_eq!(lock(&lookups.in_flight).len(), NAMES_FOR_EACH_ASKER);

        drop(outage);
        assert!(slow.await.iter().all(Result::is_ok));
    }
}
