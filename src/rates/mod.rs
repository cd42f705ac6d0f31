//! Exchange rates: fixed in the settings, or fetched from markets when a price needs one.

mod agreement;
mod coinbase;
mod kraken;
mod market;
mod pair;
mod pair_cache;
mod rate_source;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::future::join_all;
use rust_decimal::Decimal;

use self::{market::Connection, pair_cache::PairCache};
pub(crate) use self::{
    market::{Market, MarketName},
    pair::{Coin, NoRate, Pair},
};
use crate::domain::{Asset, Currency, Network, Quote, Rate, RatesWanted, Refusal};

#[derive(Clone)]
pub(crate) struct RateSettings {
    pub fixed: HashMap<(Asset, Currency), Rate>,
    pub markets: Vec<Market>,
    pub max_age: Duration,
    pub max_spread_percent: Decimal,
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
        let cache = crate::lock(&self.caches).entry(pair.clone()).or_default().clone();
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
