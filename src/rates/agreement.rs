//! Whether what the markets say of a pair can be believed, by each other and by what they have said before.

use std::time::{Duration, Instant};

use rust_decimal::Decimal;

use super::NoRate;
use crate::domain::Rate;

/// A rate has *moved* if it differs by more than this part from one that was believed lately.
const LARGE_MOVE: Decimal = Decimal::from_parts(2, 0, 0, false, 1);
/// How long a move that only one market reports must last. Rates of this long ago count as recent.
const LONE_MOVE_MUST_LAST: Duration = Duration::from_mins(10);
/// In a quiet shop, the latest rate is compared with for this long.
const LATEST_COMPARES_FOR: Duration = Duration::from_hours(24);
const SIGNIFICANT_DIGITS: u32 = 12;

#[derive(Clone, Copy)]
pub(super) struct Dated<T> {
    pub value: T,
    pub at: Instant,
}

#[derive(Default)]
pub(super) struct History {
    /// Oldest first. With only the latest, a source could move a long way in small steps.
    believed: Vec<Dated<Decimal>>,
    /// As it was first reported.
    lone_move: Option<Dated<Decimal>>,
}

impl History {
    /// The mean of the markets that can be believed. One without a usable rate is set aside.
    pub fn agree(
        &mut self,
        answers: Vec<Result<Rate, NoRate>>,
        max_spread_percent: Decimal,
        now: Instant,
    ) -> Result<Rate, NoRate> {
        let mut prices = Vec::new();
        let mut failures = Vec::new();
        for answer in answers {
            match answer {
                Ok(rate) => prices.push(rate.decimal()),
                Err(NoRate::NotTraded) => {}
                Err(NoRate::Unusable(why) | NoRate::Disputed(why)) => failures.push(why),
            }
        }
        self.forget_old_rates(now);
        if let Some(doubted) = self.doubted_among(&prices, now) {
            prices.retain(|price| *price != doubted);
            failures.push(format!("only one source says that the rate has moved to {doubted}"));
        }
        if prices.is_empty() {
            return Err(if failures.is_empty() { NoRate::NotTraded } else { NoRate::Unusable(failures.join(", ")) });
        }

        let mean = mean_of_majority(prices, max_spread_percent)?;
        self.believe(Dated { value: mean, at: now });
        Rate::new(mean.round_sf(SIGNIFICANT_DIGITS).unwrap_or(mean)).map_err(NoRate::Unusable)
    }

    /// Once a move is believed, the rates from before it no longer count.
    pub fn believe(&mut self, rate: Dated<Decimal>) {
        if self.has_moved(rate.value) {
            *self = Self::default();
        }
        self.believed.push(rate);
    }

    fn forget_old_rates(&mut self, now: Instant) {
        let latest = self.believed.pop().filter(|latest| now - latest.at < LATEST_COMPARES_FOR);
        self.believed.retain(|rate| now - rate.at < LONE_MOVE_MUST_LAST);
        self.believed.extend(latest);
    }

    fn has_moved(&self, price: Decimal) -> bool {
        self.believed.iter().any(|earlier| is_far_from(price, earlier.value))
    }

    /// The one price that has moved, until that move has lasted.
    fn doubted_among(&mut self, prices: &[Decimal], now: Instant) -> Option<Decimal> {
        if prices.is_empty() {
            return None;
        }
        let moved: Vec<_> = prices.iter().copied().filter(|price| self.has_moved(*price)).collect();
        let [price] = moved[..] else {
            self.lone_move = None;
            return None;
        };
        self.lone_move.take_if(|first| is_far_from(price, first.value));
        let since = self.lone_move.get_or_insert(Dated { value: price, at: now }).at;
        (now - since < LONE_MOVE_MUST_LAST).then_some(price)
    }
}

fn is_far_from(price: Decimal, earlier: Decimal) -> bool {
    (price - earlier).abs() > earlier * LARGE_MOVE
}

/// Of the largest group that lies within the spread and is more than half of them. `prices` is not empty.
fn mean_of_majority(mut prices: Vec<Decimal>, max_spread_percent: Decimal) -> Result<Decimal, NoRate> {
    prices.sort();
    let agrees = |group: &&[Decimal]| {
        (group[group.len() - 1] - group[0]) * Decimal::ONE_HUNDRED <= group[0] * max_spread_percent
    };
    let sizes = (prices.len() / 2 + 1..=prices.len()).rev();
    match sizes.flat_map(|size| prices.windows(size)).find(agrees) {
        Some(group) => Ok(group.iter().sum::<Decimal>() / Decimal::from(group.len())),
        None => Err(NoRate::Disputed(format!(
            "the sources give {prices:?}, which differ by more than {max_spread_percent}%"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is a minute, what the markets then say, and the outcome.
    type Steps = &'static [(u64, &'static str, &'static str)];

    #[test]
    fn no_one_market_sets_a_price_or_stops_a_sale() {
        let cases: &[(&str, Steps)] = &[
            ("one market", &[(0, "0.25", "0.25")]),
            ("two that are close", &[(0, "0.25 0.255", "0.2525")]),
            ("two that are not", &[(0, "0.25 0.2551", "disputed")]),
            ("one of three is off", &[(0, "0.25 0.28 0.252", "0.251")]),
            ("one has no usable rate", &[(0, "unusable 0.25", "0.25")]),
            ("one lacks the pair", &[(0, "0.25 untraded", "0.25")]),
            ("the one with the pair is down", &[(0, "unusable untraded", "unusable")]),
            ("none has the pair", &[(0, "untraded untraded", "untraded"), (0, "", "untraded")]),
            ("a fifth is no move", &[(0, "0.25", "0.25"), (1, "0.3", "0.3")]),
            (
                "a lone move",
                &[(0, "0.25", "0.25"), (1, "0.5", "unusable"), (10, "0.5", "unusable"), (11, "0.51", "0.51")],
            ),
            (
                "a lone fall",
                &[(0, "0.25", "0.25"), (1, "0.19", "unusable"), (11, "0.19", "0.19"), (12, "0.19", "0.19")],
            ),
            (
                "it goes back",
                &[(0, "0.25", "0.25"), (1, "0.5", "unusable"), (2, "0.25", "0.25"), (11, "0.5", "unusable")],
            ),
            ("it moves on", &[(0, "0.25", "0.25"), (1, "0.5", "unusable"), (11, "2", "unusable")]),
            ("in small steps", &[(0, "0.25", "0.25"), (1, "0.29", "0.29"), (2, "0.33", "unusable")]),
            ("slowly", &[(0, "0.25", "0.25"), (10, "0.29", "0.29"), (20, "0.33", "0.33")]),
            ("hours later", &[(0, "0.25", "0.25"), (600, "0.5", "unusable"), (1440, "1", "1")]),
            ("both move", &[(0, "0.25 0.25", "0.25"), (1, "0.5 0.5", "0.5"), (2, "0.5 unusable", "0.5")]),
            ("one of two moves", &[(0, "0.25 0.25", "0.25"), (1, "0.5 0.25", "0.25"), (11, "0.5 0.25", "disputed")]),
        ];
        let answer = |word| match word {
            "unusable" => Err(NoRate::Unusable(String::new())),
            "untraded" => Err(NoRate::NotTraded),
            rate => Ok(str::parse(rate).unwrap()),
        };
        // Only differences matter, so any instant will do for the start.
        let start = Instant::now();
        for (name, steps) in cases {
            let mut history = History::default();
            for (minute, says, expected) in *steps {
                let answers = says.split_whitespace().map(answer).collect();
                let outcome = match history.agree(answers, Decimal::TWO, start + Duration::from_mins(*minute)) {
                    Ok(rate) => rate.to_string(),
                    Err(NoRate::Unusable(_)) => "unusable".into(),
                    Err(NoRate::Disputed(_)) => "disputed".into(),
                    Err(NoRate::NotTraded) => "untraded".into(),
                };
                assert_eq!(outcome, *expected, "{name}, at minute {minute}");
            }
        }
    }
}
