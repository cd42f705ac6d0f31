//! Reads an amount as a payer types it. `1.500` is one and a half to some, and fifteen hundred to others.

use crate::domain::{Amount, Asset, Rules, amount::DECIMALS};

const MARKS: [char; 2] = ['.', ','];
/// These only ever group thousands: a space, the two that do not break, and Swiss apostrophes.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mistyped {
    NotAnAmount,
    Ambiguous { as_thousands: Amount, as_decimals: Amount },
    TooManyDecimals { most: u32 },
    TooSmall { least: Amount },
    TooLarge { most: Amount },
}

/// An amount to deposit. Dust would not be credited.
pub(crate) fn read_deposit(typed: &str, decimal_mark: char, asset: &Asset, rules: &Rules) -> Result<Amount, Mistyped> {
    let least = rules.least_that_counts(asset);
    match read(typed, decimal_mark, DECIMALS)? {
        amount if amount < least => Err(Mistyped::TooSmall { least }),
        amount if amount > Amount::MAX_PRICE => Err(Mistyped::TooLarge { most: Amount::MAX_PRICE }),
        amount => Ok(amount),
    }
}

/// `decimal_mark` is that of the page's language, and `decimals` how many the unit has.
pub(super) fn read(typed: &str, decimal_mark: char, decimals: u32) -> Result<Amount, Mistyped> {
    let typed = typed.trim();
    let own_reading = with_mark(typed, decimal_mark);
    let other_reading = with_mark(typed, if decimal_mark == '.' { ',' } else { '.' });
    let fits = |amount: Amount| amount.truncated(decimals) == amount;

    let amount = match (own_reading, other_reading) {
        (Some(own), Some(other)) if own != other => {
            // Decimals are taken at the language's word. Thousands ask for far more, so they must be the only sense.
            let is_clear = if own < other { decimals >= 3 } else { decimals < 3 };
            if !is_clear {
                return Err(Mistyped::Ambiguous { as_thousands: own.max(other), as_decimals: own.min(other) });
            }
            own
        }
        (own, other) => own.or(other).ok_or(Mistyped::NotAnAmount)?,
    };
    if !fits(amount) {
        return Err(Mistyped::TooManyDecimals { most: decimals });
    }
    Ok(amount)
}

/// What the text means if this is its decimal mark, and any other sign groups thousands.
fn with_mark(typed: &str, decimal_mark: char) -> Option<Amount> {
    let (whole, fraction) = typed.split_once(decimal_mark).unwrap_or((typed, ""));
    let groups: Vec<_> = whole.split(|sign| MARKS.contains(&sign) || SPACERS.contains(&sign)).collect();
    if let [first, thousands @ ..] = &groups[..]
        && !thousands.is_empty()
    {
        let starts_well = (1..=3).contains(&first.len()) && !first.starts_with('0');
        if !starts_well || thousands.iter().any(|group| group.len() != 3) {
            return None;
        }
    }
    format!("{}.{fraction}", groups.concat()).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::{Mistyped::*, *};
    use crate::domain::testing::amount;

    const ENGLISH: char = '.';
    const GERMAN: char = ',';
    const YEN: u32 = 0;
    const EUROS: u32 = 2;
    const LUMENS: u32 = 7;

    #[test]
    fn an_amount_is_read_as_the_language_writes_it_or_not_at_all() {
        let either = Err(Ambiguous { as_thousands: amount("1500"), as_decimals: amount("1.5") });
        let cases = [
            ("1.500", GERMAN, EUROS, Ok("1500")),
            ("1,500", ENGLISH, EUROS, Ok("1500")),
            ("1,500", GERMAN, EUROS, either),
            ("1.500", ENGLISH, EUROS, either),
            ("1.500", ENGLISH, YEN, either),
            ("1.500", GERMAN, LUMENS, either),
            ("1,500", ENGLISH, LUMENS, either),
            ("1,500", GERMAN, LUMENS, Ok("1.5")),
            ("1.500", ENGLISH, LUMENS, Ok("1.5")),
            ("0.500", GERMAN, LUMENS, Ok("0.5")),
            (" 3,50 ", ENGLISH, EUROS, Ok("3.5")),
            ("3.50", GERMAN, EUROS, Ok("3.5")),
            (",5", GERMAN, EUROS, Ok("0.5")),
            ("1.500,25", GERMAN, EUROS, Ok("1500.25")),
            ("1,500.25", GERMAN, EUROS, Ok("1500.25")),
            ("1.500.000", ENGLISH, EUROS, Ok("1500000")),
            ("1\u{202f}500,25", GERMAN, EUROS, Ok("1500.25")),
            ("1'500", GERMAN, LUMENS, Ok("1500")),
            ("100.00", ENGLISH, YEN, Ok("100")),
            ("100.5", ENGLISH, YEN, Err(TooManyDecimals { most: 0 })),
            ("0.005", ENGLISH, EUROS, Err(TooManyDecimals { most: 2 })),
            ("1 50", GERMAN, EUROS, Err(NotAnAmount)),
            ("1.5.0", GERMAN, EUROS, Err(NotAnAmount)),
            ("1e3", ENGLISH, EUROS, Err(NotAnAmount)),
            ("-5", ENGLISH, EUROS, Err(NotAnAmount)),
            ("", ENGLISH, EUROS, Err(NotAnAmount)),
        ];
        for (typed, mark, decimals, expected) in cases {
            assert_eq!(read(typed, mark, decimals), expected.map(amount), "{typed:?}, {mark:?}, {decimals} decimals");
        }
    }
}
