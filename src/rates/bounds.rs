//! The prices that no market can rightly give.

use rust_decimal::Decimal;

use super::{Coin, Pair};
use crate::domain::{Currency, Rate};

/// Each is worth between a third of a dollar and three dollars, and is too well known for a token to take its code.
pub(super) fn is_near_the_dollar(currency: &Currency) -> bool {
    ["AUD", "CAD", "CHF", "EUR", "GBP", "NZD", "SGD", "USD"].contains(&currency.as_str())
}

/// The bounds are wide. They catch a price that is upside down or in the wrong unit, not a bad day's trading.
pub(super) fn plausible(pair: &Pair, price: Decimal) -> Option<Rate> {
    let (lowest, highest_in_dollars) = match pair.coin {
        Coin::Xlm => (Decimal::new(1, 3), Decimal::ONE_HUNDRED),
        Coin::Usdc | Coin::Eurc => (Decimal::new(1, 1), Decimal::TEN),
    };
    // A dollar buys about a million of the least valuable currency.
    let most_per_dollar = if is_near_the_dollar(&pair.currency) { 1 } else { 1_000_000 };
    let highest = highest_in_dollars * Decimal::from(most_per_dollar);
    if !(lowest..=highest).contains(&price) {
        return None;
    }
    Rate::new(price).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_is_plausible_or_not() {
        let cases = [
            (Coin::Xlm, "EUR", "0.25", true),
            (Coin::Xlm, "EUR", "0", false),
            (Coin::Xlm, "EUR", "-0.25", false),
            (Coin::Xlm, "EUR", "0.000001", false),
            (Coin::Xlm, "EUR", "60000", false),
            (Coin::Xlm, "VND", "6500", true),
            (Coin::Usdc, "KWD", "0.3", true),
            (Coin::Usdc, "IRR", "1100000", true),
            (Coin::Usdc, "GBP", "75", false),
        ];
        for (coin, currency, price, expected) in cases {
            let pair = Pair { coin, currency: currency.parse().unwrap() };
            assert_eq!(plausible(&pair, price.parse().unwrap()).is_some(), expected, "{pair} at {price}");
        }
    }
}
