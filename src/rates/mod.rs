//! Exchange rates: fixed in the settings, or fetched from markets when a price needs one.

mod agreement;
mod bounds;
mod coinbase;
mod kraken;
mod market;
mod pair;
mod pair_cache;
mod rate_source;

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use rust_decimal::Decimal;

use self::{agreement::Dated, market::Connection, pair_cache::PairCache};
pub(crate) use self::{
    market::{Market, MarketName},
    pair::{Coin, NoRate, Pair},
};
use crate::{
    domain::{Asset, Currency, Intent, Network, Quote, Rate, RatesWanted, Refusal, Time},
    lock,
};

#[derive(Clone)]
pub(crate) struct RateSettings {
    pub fixed: HashMap<(Asset, Currency), Rate>,
    pub markets: Vec<Market>,
    pub max_age: Duration,
    pub max_spread_percent: Decimal,
}

/// What could be had of some assets' rates in one currency.
pub(crate) struct Quoted {
    pub currency: Currency,
    quotes: Vec<Quote>,
    /// The assets that should have a rate and have none just now, each with the reason.
    pub failures: Vec<(Asset, String)>,
}

impl Quoted {
    /// Refuses if no asset has a rate.
    pub fn into_quotes(self) -> Result<Vec<Quote>, Refusal> {
        let Self { currency, quotes, failures } = self;
        if !quotes.is_empty() {
            return Ok(quotes);
        }
        if failures.is_empty() {
            let why = format!("no asset has a rate in {currency}; see [rates] in the settings, or give options");
            return Err(Refusal::invalid("unsupported_currency", why));
        }
        let reasons: Vec<_> =
            failures.iter().map(|(asset, why)| format!("{}/{currency}: {why}", asset.code())).collect();
        Err(Refusal::unavailable("rate_unavailable", format!("there is no rate just now ({})", reasons.join("; "))))
    }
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

    /// What the markets have said is kept, unless they are other markets.
    pub fn with_settings(&self, settings: RateSettings) -> Self {
        let caches =
            if settings.markets == self.settings.markets { lock(&self.caches).clone() } else { HashMap::new() };
        Self { caches: Mutex::new(caches), ..Self::new(settings, self.network.clone()) }
    }

    /// Takes up the fetched rates of stored intents, oldest first, so that a start forgets no move.
    pub async fn recall(&self, intents: &[Intent], now: Time) {
        for intent in intents {
            let Some(price) = &intent.price else { continue };
            let Some(at) = Instant::now().checked_sub(now.since(intent.created_at)) else { continue };
            for option in intent.options.iter().flatten().filter(|option| option.is_rate_fetched) {
                if let (Some(coin), Some(rate)) = (Coin::of(&option.asset, &self.network), option.rate) {
                    let pair = Pair { coin, currency: price.currency.clone() };
                    self.cache_of(&pair).recall(Dated { value: rate.decimal(), at }).await;
                }
            }
        }
    }

    /// Those in which any of the assets has a rate. `None` if markets are asked, which know nearly all.
    pub fn only_currencies(&self, assets: &[Asset]) -> Option<BTreeSet<Currency>> {
        let fixed = self.settings.fixed.keys().map(|(_, currency)| currency.clone());
        let pegs = assets.iter().filter_map(|asset| Coin::of(asset, &self.network)?.peg());
        self.settings.markets.is_empty().then(|| fixed.chain(pegs).collect())
    }

    fn cache_of(&self, pair: &Pair) -> Arc<PairCache> {
        lock(&self.caches).entry(pair.clone()).or_default().clone()
    }

    /// It may wait for a market, so no transaction should be open.
    pub async fn quote(&self, wanted: &RatesWanted) -> Quoted {
        let RatesWanted { currency, assets } = wanted;
        let mut quoted = Quoted { currency: currency.clone(), quotes: Vec::new(), failures: Vec::new() };
        let outcomes = join_all(assets.iter().map(|asset| self.quote_one(asset, currency))).await;
        for (asset, outcome) in assets.iter().zip(outcomes) {
            match outcome {
                Ok(quote) => quoted.quotes.push(quote),
                Err(NoRate::NotTraded) => {}
                Err(NoRate::Unusable(why) | NoRate::Disputed(why)) => quoted.failures.push((asset.clone(), why)),
            }
        }
        quoted
    }

    async fn quote_one(&self, asset: &Asset, currency: &Currency) -> Result<Quote, NoRate> {
        let asset = asset.clone();
        if let Some(&rate) = self.settings.fixed.get(&(asset.clone(), currency.clone())) {
            return Ok(Quote { asset, rate, is_fetched: false });
        }
        let coin = Coin::of(&asset, &self.network).ok_or(NoRate::NotTraded)?;
        if coin.peg().as_ref() == Some(currency) {
            return Ok(Quote { asset, rate: Rate::ONE, is_fetched: false });
        }

        let pair = Pair { coin, currency: currency.clone() };
        let RateSettings { markets, max_age, max_spread_percent, .. } = &self.settings;
        let answers = async { join_all(markets.iter().map(|market| self.ask(market, &pair))).await };
        let rate = self.cache_of(&pair).get(&pair, *max_age, *max_spread_percent, answers).await?;
        Ok(Quote { asset, rate, is_fetched: true })
    }

    /// One market's word, past the cache.
    pub async fn ask(&self, market: &Market, pair: &Pair) -> Result<Rate, NoRate> {
        let implausible = |price| NoRate::Unusable(format!("it gives {price}, which cannot be right"));
        let price = market.price_of(pair, &self.connection).await;
        match price.and_then(|price| bounds::plausible(pair, price).ok_or_else(|| implausible(price))) {
            Err(NoRate::Unusable(why)) => {
                tracing::warn!(%pair, source = %market.name, why, "a rate source failed");
                Err(NoRate::Unusable(format!("{} failed: {why}", market.name)))
            }
            answer => answer,
        }
    }
}
