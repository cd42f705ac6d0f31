//! Kraken's ticker, which needs no key and covers the few currencies that Kraken trades.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::Deserialize;

use super::{
    NoRate, Pair,
    rate_source::{RateSource, body, decimal},
};
use crate::source::Response;

const UNKNOWN_PAIR: &str = "EQuery:Unknown asset pair";
/// Where buyers and sellers are further apart than this part of the price, there is no market to speak of.
const WIDEST_GAP: Decimal = Decimal::from_parts(1, 0, 0, false, 1);

pub(super) struct Kraken;

/// A failure is a 200 too. Its errors start with `E`, and mere warnings with `W`.
#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    error: Vec<String>,
    #[serde(default)]
    result: BTreeMap<String, Ticker>,
}

/// Each list starts with the price.
#[derive(Deserialize)]
struct Ticker {
    #[serde(rename = "a")]
    ask: Vec<String>,
    #[serde(rename = "b")]
    bid: Vec<String>,
}

impl RateSource for Kraken {
    fn default_url(&self) -> &'static str {
        "https://api.kraken.com"
    }

    fn path(&self, pair: &Pair) -> String {
        format!("0/public/Ticker?pair={}{}", pair.coin, pair.currency)
    }

    /// Halfway between the best offers. The last trade, in a thin market, may be hours old.
    fn read(&self, pair: &Pair, response: &Response) -> Result<Decimal, NoRate> {
        let reply: Reply = body(response)?;
        match reply.error.iter().find(|error| error.starts_with('E')) {
            Some(error) if error.starts_with(UNKNOWN_PAIR) => return Err(NoRate::NotTraded),
            Some(error) => return Err(NoRate::Unusable(format!("{:?}", format!("{error:.80}")))),
            None => {}
        }

        // It answers under its own name for the pair: XLMEUR is XXLMZEUR, while USDCEUR keeps its name.
        let Pair { coin, currency } = pair;
        let names = [format!("{coin}{currency}"), format!("X{coin}Z{currency}")];
        let ticker = names.iter().find_map(|name| reply.result.get(name));
        let ticker = ticker.ok_or_else(|| NoRate::Unusable("its reply does not have the pair".into()))?;

        let ask = decimal(ticker.ask.first().map_or("", String::as_str))?;
        let bid = decimal(ticker.bid.first().map_or("", String::as_str))?;
        if bid <= Decimal::ZERO || ask <= Decimal::ZERO || (ask - bid).abs() > bid * WIDEST_GAP {
            return Err(NoRate::Unusable(format!("it has buyers at {bid} and sellers at {ask}")));
        }
        Ok(bid + (ask - bid) / Decimal::TWO)
    }
}
