//! What each market's file provides, and what they share in reading a reply.

use std::str::FromStr;

use rust_decimal::Decimal;
use serde::de::DeserializeOwned;

use super::{NoRate, Pair};
use crate::source::Response;

/// What differs from one market to another.
pub(super) trait RateSource: Sync {
    fn default_url(&self) -> &'static str;

    /// What follows the market's URL, with its query.
    fn path(&self, pair: &Pair) -> String;

    /// The price of one unit of the pair's coin.
    fn read(&self, pair: &Pair, response: &Response) -> Result<Decimal, NoRate>;

    /// Where it lists its tokens, as `{"data": [{"code": …}]}`, if it mixes their codes with those of currencies.
    fn token_list_path(&self) -> Option<&'static str> {
        None
    }
}

/// The body of a 200.
pub(super) fn body<T: DeserializeOwned>(response: &Response) -> Result<T, NoRate> {
    if response.status != 200 {
        return Err(NoRate::Unusable(format!("HTTP {}", response.status)));
    }
    serde_json::from_slice(&response.body).map_err(|_| NoRate::Unusable("its reply is not of the usual shape".into()))
}

/// Markets write prices as text.
pub(super) fn decimal(text: &str) -> Result<Decimal, NoRate> {
    Decimal::from_str(text)
        .map_err(|_| NoRate::Unusable(format!("it gives {:?}, which is no price", format!("{text:.24}"))))
}
