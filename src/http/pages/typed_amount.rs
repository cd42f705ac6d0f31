//! What to tell a payer whose amount cannot be taken.

use super::language::{Language, Phrase};
use crate::domain::{Amount, selling::typed_amount::Mistyped};

/// `money` spells an amount of `unit`.
pub(super) fn advice_on(
    mistyped: Mistyped,
    unit: &str,
    money: impl Fn(Amount) -> String,
    language: Language,
) -> Phrase {
    match mistyped {
        Mistyped::NotAnAmount => language.say("bad_amount"),
        Mistyped::Ambiguous { as_thousands, as_decimals } => {
            let thousands = as_thousands.with_decimals(0);
            language.say("ambiguous_amount").with("thousands", thousands).with("decimals", language.number(as_decimals))
        }
        Mistyped::TooManyDecimals { most } => language.say("too_many_decimals").with("unit", unit).with("most", most),
        Mistyped::TooSmall { least } => language.say("at_least").with("money", money(least)),
        Mistyped::TooLarge { most } => language.say("at_most").with("money", money(most)),
    }
}
