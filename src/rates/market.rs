//! A source of rates, and the request that asks it for one.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use rust_decimal::Decimal;
use tokio::sync::OnceCell;
use url::Url;

use super::{NoRate, Pair, coinbase::Coinbase, kraken::Kraken, rate_source::RateSource};
use crate::source::{Request, ReqwestTransport, Response, SourceError, Transport};

/// A payer is waiting.
const TIMEOUT: Duration = Duration::from_secs(4);
/// How long a market is left alone after a 429: as long as it asks, within these bounds.
const SHORTEST_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_mins(5);

named_enum! {
    MarketName, "rate source" {
        Coinbase = "coinbase",
        Kraken = "kraken",
    }
}

impl MarketName {
    fn source(self) -> &'static dyn RateSource {
        match self {
            Self::Coinbase => &Coinbase,
            Self::Kraken => &Kraken,
        }
    }

    pub(crate) fn default_url(self) -> &'static str {
        self.source().default_url()
    }
}

/// Made at the first request, so that a service without markets has none.
#[derive(Default)]
pub(super) struct Connection(OnceCell<ReqwestTransport>);

impl Connection {
    async fn get(&self, url: Url) -> Result<Response, String> {
        let transport = self.0.get_or_try_init(async || ReqwestTransport::new()).await;
        let transport = transport.map_err(|error| crate::causes(&error))?;
        let request = Request { url, headers: http::HeaderMap::new(), body: None, timeout: TIMEOUT };
        transport.fetch(request).await.map_err(|error: SourceError| error.to_string())
    }
}

#[derive(Clone)]
pub(crate) struct Market {
    pub name: MarketName,
    url: Url,
    rests_until: Arc<Mutex<Option<Instant>>>,
}

impl Market {
    pub fn new(name: MarketName, url: Url) -> Self {
        Self { name, url, rests_until: Arc::default() }
    }

    fn rests_until(&self) -> MutexGuard<'_, Option<Instant>> {
        crate::lock(&self.rests_until)
    }

    pub(super) async fn price_of(&self, pair: &Pair, connection: &Connection) -> Result<Decimal, NoRate> {
        if self.rests_until().is_some_and(|until| Instant::now() < until) {
            return Err(NoRate::Outage("it has asked for fewer requests".into()));
        }
        let source = self.name.source();
        let url = format!("{}/{}", self.url.as_str().trim_end_matches('/'), source.path(pair));
        let url = Url::parse(&url).map_err(|error| NoRate::Outage(error.to_string()))?;

        let response = connection.get(url).await.map_err(NoRate::Outage)?;
        if response.status == 429 {
            let rest = response.retry_after.unwrap_or_default().clamp(SHORTEST_REST, LONGEST_REST);
            *self.rests_until() = Some(Instant::now() + rest);
        }
        source.read(pair, &response)
    }
}
