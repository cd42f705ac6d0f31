//! Exchange rates: fixed in the settings, or fetched from markets when a price needs one.

mod agreement;
mod coinbase;
mod kraken;
mod market;
mod pair_cache;

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures_util::future::join_all;
use rust_decimal::Decimal;

pub(crate) use self::market::{Market, MarketName};
use self::{market::Connection, pair_cache::PairCache};
use crate::domain::{Asset, Currency, Network, Quote, Rate, RatesWanted, Refusal};

#[derive(Clone)]
pub(crate) struct RateSettings {
    pub fixed: HashMap<(Asset, Currency), Rate>,
    pub markets: Vec<Market>,
    pub max_age: Duration,
    pub max_spread_percent: Decimal,
}

named_enum! {
    /// The assets that markets know. Anyone can issue an asset with one of these codes, but it has no rate.
    Coin, "coin" {
        Xlm = "XLM",
        Usdc = "USDC",
        Eurc = "EURC",
    }
}

impl Coin {
    pub(crate) fn of(asset: &Asset, network: &Network) -> Option<Self> {
        let is_genuine = *asset == Asset::Native || network.circle_asset(asset.code()).as_ref() == Some(asset);
        if is_genuine { asset.code().parse().ok() } else { None }
    }

    fn is_pegged_to(self, currency: &Currency) -> bool {
        matches!((self, currency.as_str()), (Self::Usdc, "USD") | (Self::Eurc, "EUR"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pair {
    pub coin: Coin,
    pub currency: Currency,
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.coin, self.currency)
    }
}

/// Why there is no rate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum NoRate {
    /// Nothing could give one.
    NotTraded,
    /// There was no answer. An earlier rate serves until it is stale.
    Outage(String),
    /// There was an answer, and it casts doubt on any rate.
    Nonsense(String),
}

pub(crate) struct Rates {
    settings: RateSettings,
    network: Network,
    connection: Connection,
    /// At most one for each coin and currency, a few hundred in all.
    caches: Mutex<HashMap<Pair, Arc<PairCache>>>,
}

impl Rates {
    pub fn new(settings: RateSettings, network: Network) -> Self {
        Self { settings, network, connection: Connection::default(), caches: Mutex::default() }
    }

    /// A quote for each of the assets that has a rate. It may wait for a market, so no transaction should be open.
    pub async fn quote(&self, wanted: &RatesWanted) -> Result<Vec<Quote>, Refusal> {
        let RatesWanted { currency, assets } = wanted;
        let mut quotes = Vec::new();
        let mut failures = Vec::new();
        let outcomes = join_all(assets.iter().map(|asset| self.quote_one(asset, currency))).await;
        for (asset, outcome) in assets.iter().zip(outcomes) {
            match outcome {
                Ok(quote) => quotes.push(quote),
                Err(NoRate::NotTraded) => {}
                Err(NoRate::Outage(why) | NoRate::Nonsense(why)) => {
                    failures.push(format!("{}/{currency}: {why}", asset.code()));
                }
            }
        }

        if !quotes.is_empty() {
            return Ok(quotes);
        }
        if failures.is_empty() {
            let why = format!("no asset has a rate in {currency}; see [rates] in the settings, or give options");
            return Err(Refusal::invalid("unsupported_currency", why));
        }
        Err(Refusal::unavailable("rate_unavailable", format!("there is no rate just now ({})", failures.join("; "))))
    }

    async fn quote_one(&self, asset: &Asset, currency: &Currency) -> Result<Quote, NoRate> {
        let asset = asset.clone();
        if let Some(&rate) = self.settings.fixed.get(&(asset.clone(), currency.clone())) {
            return Ok(Quote { asset, rate, is_fetched: false });
        }
        let coin = Coin::of(&asset, &self.network).ok_or(NoRate::NotTraded)?;
        if coin.is_pegged_to(currency) {
            return Ok(Quote { asset, rate: Rate::ONE, is_fetched: false });
        }

        let pair = Pair { coin, currency: currency.clone() };
        let cache = self.caches.lock().unwrap_or_else(PoisonError::into_inner).entry(pair.clone()).or_default().clone();
        let rate = cache.get(self.settings.max_age, |earlier| self.fetch(&pair, earlier)).await?;
        Ok(Quote { asset, rate, is_fetched: true })
    }

    /// Asks every market at once.
    async fn fetch(&self, pair: &Pair, earlier: Option<Rate>) -> Result<Rate, NoRate> {
        let answers = join_all(self.settings.markets.iter().map(|market| self.ask(market, pair))).await;
        let outcome = agreement::agree(answers, self.settings.max_spread_percent, earlier);
        if let Err(NoRate::Nonsense(why)) = &outcome {
            tracing::warn!(%pair, why, "refusing a rate");
        }
        outcome
    }

    /// One market's word, past the cache.
    pub async fn ask(&self, market: &Market, pair: &Pair) -> Result<Rate, NoRate> {
        let name = market.name;
        match market.price_of(pair, &self.connection).await {
            Ok(price) => agreement::plausible(pair, price)
                .ok_or_else(|| NoRate::Nonsense(format!("{name} gives {price}, which cannot be right"))),
            Err(NoRate::NotTraded) => Err(NoRate::NotTraded),
            Err(NoRate::Nonsense(why)) => Err(NoRate::Nonsense(format!("{name} {why}"))),
            Err(NoRate::Outage(why)) => {
                tracing::warn!(%pair, source = %name, why, "a rate source failed");
                Err(NoRate::Outage(format!("{name} failed: {why}")))
            }
        }
    }
}
