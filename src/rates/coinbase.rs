//! Coinbase's exchange rates, which need no key and cover nearly every currency.

use std::collections::HashMap;

use rust_decimal::Decimal;
use serde::Deserialize;

use super::{
    NoRate, Pair,
    rate_source::{RateSource, body, decimal},
};
use crate::source::Response;

pub(super) struct Coinbase;

#[derive(Deserialize)]
struct Reply {
    data: Table,
}

/// What one unit of `currency` is worth in each of the others.
#[derive(Deserialize)]
struct Table {
    currency: String,
    rates: HashMap<String, Option<String>>,
}

impl RateSource for Coinbase {
    fn default_url(&self) -> &'static str {
        "https://api.coinbase.com"
    }

    fn path(&self, pair: &Pair) -> String {
        format!("v2/exchange-rates?currency={}", pair.coin)
    }

    fn token_list_path(&self) -> Option<&'static str> {
        Some("v2/currencies/crypto")
    }

    fn read(&self, pair: &Pair, response: &Response) -> Result<Decimal, NoRate> {
        let Reply { data } = body(response)?;
        // Without the query, which a proxy may drop, the table is the dollar's.
        if data.currency != pair.coin.as_str() {
            return Err(NoRate::Unusable(format!("it answers about something other than {}", pair.coin)));
        }
        match data.rates.get(pair.currency.as_str()) {
            Some(Some(price)) => decimal(price),
            Some(None) => Err(NoRate::Unusable("it has no price at present".into())),
            None if data.rates.is_empty() => Err(NoRate::Unusable("its table is empty".into())),
            None => Err(NoRate::NotTraded),
        }
    }
}
