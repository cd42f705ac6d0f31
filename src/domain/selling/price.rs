//! Prices in a currency, the rates that turn them into amounts, and the ways to pay one intent.

use std::{fmt, str::FromStr};

use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

use crate::domain::{Amount, Asset, Currency};

/// No rate of a real asset in a real currency lies outside these powers of ten.
const SMALLEST_RATE: Decimal = Decimal::from_parts(1, 0, 0, false, 12);
const LARGEST_RATE: u64 = 1_000_000_000_000;
/// An amount has two decimals, unless rounding up to them would add more than this part of it.
const MOST_ROUNDING: Decimal = Decimal::from_parts(1, 0, 0, false, 2);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct Price {
    pub amount: Amount,
    pub currency: Currency,
}

impl Price {
    /// What it comes to at `rate`, rounded up by less than 0.01. `None` if no payment could carry that much.
    pub fn at_rate(&self, rate: Rate) -> Option<Amount> {
        rounded_up(self.amount.to_decimal()?.checked_div(rate.0)?)
    }
}

/// An amount to ask for, less than 0.01 above `exact`. `None` if no payment could carry it.
pub(super) fn rounded_up(exact: Decimal) -> Option<Amount> {
    let to = |decimals| exact.round_dp_with_strategy(decimals, RoundingStrategy::AwayFromZero);
    let is_close = |rounded: &Decimal| *rounded - exact <= exact * MOST_ROUNDING;
    let rounded = (2..7).map(to).find(is_close).unwrap_or_else(|| to(7));

    let amount = Amount::from_decimal(rounded).ok()?;
    (amount > Amount::ZERO && amount <= Amount::MAX_PRICE).then_some(amount)
}

/// `19.99 EUR`, which is also the stored form.
impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.amount, self.currency)
    }
}

impl FromStr for Price {
    type Err = String;

    /// A stored price stays readable when its currency is withdrawn.
    fn from_str(stored: &str) -> Result<Self, String> {
        let (amount, currency) = stored.split_once(' ').ok_or("a price without its currency")?;
        Ok(Self { amount: amount.parse()?, currency: Currency::unchecked(currency) })
    }
}

/// The price of one unit of an asset, in a currency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, utoipa::ToSchema)]
#[schema(value_type = String, example = "0.25", description = "The price of one unit of the asset, in the currency.")]
pub struct Rate(Decimal);

impl Rate {
    pub const ONE: Self = Self(Decimal::ONE);

    pub fn new(decimal: Decimal) -> Result<Self, String> {
        if decimal <= Decimal::ZERO {
            return Err("must be more than zero".into());
        }
        if decimal < SMALLEST_RATE || decimal > Decimal::from(LARGEST_RATE) {
            return Err("is too small or too large to be a rate".into());
        }
        Ok(Self(decimal.normalize()))
    }

    pub fn decimal(self) -> Decimal {
        self.0
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The parser would skip underscores, and read 1_5 as 15.
        let text = text.trim();
        match Decimal::from_str(text) {
            Ok(decimal) if !text.contains('_') => Self::new(decimal),
            _ => Err("must be a decimal number such as \"0.25\"".into()),
        }
    }
}

serde_as_text!(Rate);

/// An asset's rate, at the moment that an intent is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    pub asset: Asset,
    pub rate: Rate,
    /// It came from a market, and not from the settings, so it holds for a short time only.
    pub is_fetched: bool,
}

/// The rates that a request needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RatesWanted {
    pub currency: Currency,
    pub assets: Vec<Asset>,
}

/// One way to pay an intent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PaymentOption {
    pub asset: Asset,
    pub amount: Amount,
    pub tolerance: Amount,
    /// `None` if the merchant gave the amount.
    pub rate: Option<Rate>,
    pub is_rate_fetched: bool,
}

impl PaymentOption {
    /// What so much of its asset is worth, where the whole option stands for `total` of another unit.
    pub(crate) fn value_of(&self, amount: Amount, total: Amount) -> Option<Amount> {
        match self.rate {
            Some(rate) => amount.times(rate.0),
            None => amount.converted(self.amount, total),
        }
    }

    /// How much of its asset is worth `value` of `total`, rounded down so that parts never add up to more than the
    /// whole. The whole was rounded up when it was quoted, and comes back as it was.
    pub(crate) fn amount_worth(&self, value: Amount, total: Amount) -> Option<Amount> {
        match self.rate {
            Some(rate) if value != total => value.divided_by(rate.0),
            _ => value.converted(total, self.amount),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_rounded_up_by_less_than_a_cent() {
        let cases = [
            // (name, price, rate, amount)
            ("it comes out even", "19.99", "0.25", Some("79.96")),
            ("it is rounded up, never down", "19.99", "0.8", Some("24.99")),
            ("a third", "10", "3", Some("3.34")),
            ("a cent would be over a hundredth of it", "10", "60000", Some("0.000167")),
            ("less than a stroop", "0.01", "1000000", Some("0.0000001")),
            ("more than one payment can carry", "900000000000", "0.5", None),
        ];
        for (name, price, rate, expected) in cases {
            let price: Price = format!("{price} EUR").parse().unwrap();
            let amount = price.at_rate(rate.parse().unwrap()).map(|amount| amount.to_string());
            assert_eq!(amount.as_deref(), expected, "{name}");
        }
    }

    #[test]
    fn a_rate_is_a_positive_decimal_of_a_sane_size() {
        for text in ["0", "-0.25", "", "NaN", "0,25", "1_5", "0.0000000000001", "1000000000001"] {
            assert!(text.parse::<Rate>().is_err(), "{text:?}");
        }
        assert_eq!(" 0.2500 ".parse::<Rate>().unwrap().to_string(), "0.25");
    }

    #[test]
    fn a_part_of_a_price_is_an_amount_at_the_options_own_rate() {
        // The option's amount and rate, the part of a price of 19.99, and what that comes to.
        let cases = [
            ("24.99", Some("0.8"), "5", "6.25"),
            ("24.99", Some("0.8"), "19.99", "24.99"),
            ("66.64", Some("0.3"), "5", "16.6666666"),
            ("39.98", None, "5", "10"),
        ];
        let amount = |text: &str| text.parse::<Amount>().unwrap();
        for (whole, rate, part, expected) in cases {
            let rate = rate.map(|rate| rate.parse().unwrap());
            let option = PaymentOption {
                asset: Asset::Native,
                amount: amount(whole),
                tolerance: Amount::ZERO,
                rate,
                is_rate_fetched: false,
            };
            assert_eq!(option.amount_worth(amount(part), amount("19.99")), Some(amount(expected)), "{part} of {whole}");
        }
    }
}
