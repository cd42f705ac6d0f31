//! A source of rates, and the request that asks it for one.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use rust_decimal::Decimal;
use serde::Deserialize;
use tokio::sync::OnceCell;
use url::Url;

use super::{
    NoRate, Pair,
    bounds::is_near_the_dollar,
    coinbase::Coinbase,
    kraken::Kraken,
    rate_source::{RateSource, body},
};
use crate::{
    domain::Currency,
    lock,
    source::{Request, ReqwestTransport, Response, SourceError, Transport},
};

/// A payer is waiting.
const TIMEOUT: Duration = Duration::from_secs(4);
/// How long a market is left alone after a 429: as long as it asks, within these bounds.
const SHORTEST_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_mins(5);
/// Less than the time for which a lone move is doubted, so a new token is known before its price is believed.
const TOKEN_LIST_LASTS: Duration = Duration::from_mins(5);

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
    tokens: Arc<Mutex<Option<Tokens>>>,
}

#[derive(Deserialize)]
struct Tokens {
    data: Vec<Token>,
    #[serde(skip, default = "Instant::now")]
    read_at: Instant,
}

#[derive(Deserialize)]
struct Token {
    code: String,
}

impl PartialEq for Market {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.url == other.url
    }
}

impl Market {
    pub fn new(name: MarketName, url: Url) -> Self {
        Self { name, url, rests_until: Arc::default(), tokens: Arc::default() }
    }

    pub(super) async fn price_of(&self, pair: &Pair, connection: &Connection) -> Result<Decimal, NoRate> {
        let source = self.name.source();
        let path = source.path(pair);
        let (response, is_token) = tokio::join!(self.get(&path, connection), self.is_token(&pair.currency, connection));
        match is_token {
            // The entry under that code is the token's price, such as Ronin's for the Romanian leu.
            Some(true) => Err(NoRate::NotTraded),
            None if !is_near_the_dollar(&pair.currency) => {
                Err(NoRate::Unusable(format!("it does not say whether {} is one of its tokens", pair.currency)))
            }
            _ => source.read(pair, &response?),
        }
    }

    /// `None` if its list of tokens has never been read.
    async fn is_token(&self, currency: &Currency, connection: &Connection) -> Option<bool> {
        let Some(path) = self.name.source().token_list_path() else { return Some(false) };
        let is_fresh = lock(&self.tokens).as_ref().is_some_and(|tokens| tokens.read_at.elapsed() < TOKEN_LIST_LASTS);
        if !is_fresh
            && let Ok(tokens) = self.get(path, connection).await.and_then(|response| body::<Tokens>(&response))
            && !tokens.data.is_empty()
        {
            *lock(&self.tokens) = Some(tokens);
        }
        let tokens = lock(&self.tokens);
        Some(tokens.as_ref()?.data.iter().any(|token| token.code.eq_ignore_ascii_case(currency.as_str())))
    }

    async fn get(&self, path: &str, connection: &Connection) -> Result<Response, NoRate> {
        if lock(&self.rests_until).is_some_and(|until| Instant::now() < until) {
            return Err(NoRate::Unusable("it has asked for fewer requests".into()));
        }
        let url = format!("{}/{path}", self.url.as_str().trim_end_matches('/'));
        let url = Url::parse(&url).map_err(|error| NoRate::Unusable(error.to_string()))?;

        let response = connection.get(url).await.map_err(NoRate::Unusable)?;
        if response.status == 429 {
            let rest = response.retry_after.unwrap_or_default().clamp(SHORTEST_REST, LONGEST_REST);
            *lock(&self.rests_until) = Some(Instant::now() + rest);
        }
        Ok(response)
    }
}
