//! Whether what the markets say can be believed.

use rust_decimal::Decimal;

use super::{Coin, NoRate, Pair};
use crate::domain::Rate;

/// Each is worth between a third of a dollar and three dollars.
const NEAR_THE_DOLLAR: [&str; 8] = ["AUD", "CAD", "CHF", "EUR", "GBP", "NZD", "SGD", "USD"];
/// A rate is not believed if it is this many times, or this small a part of, the one from a few minutes ago.
const LARGEST_JUMP: Decimal = Decimal::from_parts(5, 0, 0, false, 0);
const SIGNIFICANT_DIGITS: u32 = 12;

/// The bounds are wide. They catch a price that is upside down or in the wrong unit, not a bad day's trading.
pub(super) fn plausible(pair: &Pair, price: Decimal) -> Option<Rate> {
    let (lowest, highest_in_dollars) = match pair.coin {
        Coin::Xlm => (Decimal::new(1, 3), Decimal::ONE_HUNDRED),
        Coin::Usdc | Coin::Eurc => (Decimal::new(1, 1), Decimal::TEN),
    };
    // A dollar buys about a million of the least valuable currency.
    let most_per_dollar = if NEAR_THE_DOLLAR.contains(&pair.currency.as_str()) { 1 } else { 1_000_000 };
    let highest = highest_in_dollars * Decimal::from(most_per_dollar);
    if !(lowest..=highest).contains(&price) {
        return None;
    }
    Rate::new(price).ok()
}

/// The mean of the markets that answered, if they agree with each other and with the `earlier` rate.
pub(super) fn agree(
    answers: Vec<Result<Rate, NoRate>>,
    max_spread_percent: Decimal,
    earlier: Option<Rate>,
) -> Result<Rate, NoRate> {
    let mut prices = Vec::new();
    let mut outages = Vec::new();
    for answer in answers {
        match answer {
            Ok(rate) => prices.push(rate.decimal()),
            Err(NoRate::NotTraded) => {}
            Err(NoRate::Outage(why)) => outages.push(why),
            Err(nonsense @ NoRate::Nonsense(_)) => return Err(nonsense),
        }
    }
    let (Some(&low), Some(&high)) = (prices.iter().min(), prices.iter().max()) else {
        return Err(if outages.is_empty() { NoRate::NotTraded } else { NoRate::Outage(outages.join(", ")) });
    };
    if (high - low) * Decimal::ONE_HUNDRED > low * max_spread_percent {
        let why = format!("the sources give {low} and {high}, which differ by more than {max_spread_percent}%");
        return Err(NoRate::Nonsense(why));
    }

    let mean = prices.iter().sum::<Decimal>() / Decimal::from(prices.len());
    if let Some(earlier) = earlier.map(Rate::decimal)
        && mean.max(earlier) >= mean.min(earlier) * LARGEST_JUMP
    {
        return Err(NoRate::Nonsense(format!("the rate has jumped from {earlier} to {mean}")));
    }
    Rate::new(mean.round_sf(SIGNIFICANT_DIGITS).unwrap_or(mean)).map_err(NoRate::Nonsense)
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

    #[test]
    fn markets_agree_within_two_percent() {
        let cases = [
            // (name, what each market says, the earlier rate, the outcome)
            ("one market", &["0.25"][..], None, "0.25"),
            ("two that are close", &["0.25", "0.255"], None, "0.2525"),
            ("two that are not", &["0.25", "0.2551"], None, "nonsense"),
            ("one is down", &["outage", "0.25"], None, "0.25"),
            ("one lacks the pair", &["0.25", "not traded"], None, "0.25"),
            ("one talks nonsense", &["0.25", "nonsense"], None, "nonsense"),
            ("the one with the pair is down", &["outage", "not traded"], None, "outage"),
            ("none has the pair", &["not traded", "not traded"], None, "not traded"),
            ("there is no market", &[], None, "not traded"),
            ("it has halved", &["0.125"], Some("0.25"), "0.125"),
            ("it is upside down", &["4"], Some("0.25"), "nonsense"),
        ];
        let answer = |word: &&str| match *word {
            "outage" => Err(NoRate::Outage(String::new())),
            "nonsense" => Err(NoRate::Nonsense(String::new())),
            "not traded" => Err(NoRate::NotTraded),
            rate => Ok(rate.parse().unwrap()),
        };
        for (name, says, earlier, expected) in cases {
            let earlier = earlier.map(|rate| rate.parse().unwrap());
            let outcome = match agree(says.iter().map(answer).collect(), Decimal::TWO, earlier) {
                Ok(rate) => rate.to_string(),
                Err(NoRate::Outage(_)) => "outage".into(),
                Err(NoRate::Nonsense(_)) => "nonsense".into(),
                Err(NoRate::NotTraded) => "not traded".into(),
            };
            assert_eq!(outcome, expected, "{name}");
        }
    }
}
