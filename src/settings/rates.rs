//! `[rates]`: fixed rates, and the markets to fetch the others from.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use rust_decimal::Decimal;
use serde::Deserialize;

use super::{
    file::{self, Sourced, number_text, seconds},
    secrets::Resolver,
    web_url,
};
use crate::{
    domain::{Asset, Assets, Currency, Rate},
    rates::{Market, MarketName, RateSettings},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceTable {
    name: MarketName,
    url: Option<Sourced>,
}

pub fn read(rates: &file::Rates, listed: &Assets, resolver: &Resolver) -> Result<RateSettings> {
    let mut fixed = HashMap::new();
    for (name, value) in &rates.fixed {
        let pair = pair(name, listed).with_context(|| format!("rates.fixed: {name:.90}"))?;
        let rate: Rate = number_text(value).parse().map_err(|why| anyhow!("rates.fixed: {name:.90} {why}"))?;
        let earlier = fixed.insert(pair, rate);
        ensure!(earlier.is_none(), "rates.fixed: {name:.90} is given twice");
    }

    let mut markets: Vec<Market> = Vec::new();
    for (entry, number) in rates.sources.iter().zip(1..) {
        let market = market(entry, resolver).with_context(|| format!("rates.sources, entry {number}"))?;
        markets.push(market);
    }

    let spread = number_text(&rates.max_spread_percent).trim().parse::<Decimal>().ok();
    let max_spread_percent = spread
        .filter(|percent| (Decimal::ZERO..=Decimal::ONE_HUNDRED).contains(percent))
        .context("rates.max_spread_percent must be a number from 0 to 100")?;
    let max_age = seconds("rates.max_age_secs", rates.max_age_secs, 1..=86_400)?;
    Ok(RateSettings { fixed, markets, max_age, max_spread_percent })
}

fn pair(name: &str, listed: &Assets) -> Result<(Asset, Currency)> {
    let halves = name.split_once('/').filter(|(asset, _)| !asset.trim().is_empty());
    let (asset, currency) = halves.context("write an asset and a currency, such as \"XLM/EUR\"")?;
    let asset = listed.resolve(Some(asset))?;
    let currency = currency.parse().map_err(anyhow::Error::msg)?;
    Ok((asset, currency))
}

fn market(entry: &toml::Value, resolver: &Resolver) -> Result<Market> {
    let SourceTable { name, url } = match entry.as_str() {
        Some(name) => SourceTable { name: name.parse().map_err(anyhow::Error::msg)?, url: None },
        None => entry.clone().try_into().map_err(|error: toml::de::Error| anyhow!("{}", error.message()))?,
    };
    let url = match &url {
        Some(url) => web_url(&resolver.text(url)?)?,
        None => web_url(name.default_url())?,
    };
    ensure!(url.query().is_none() && url.fragment().is_none(), "give the server's URL alone, without a query");
    Ok(Market::new(name, url))
}
