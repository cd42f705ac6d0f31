//! Exact amounts.

use std::{
    fmt,
    iter::Sum,
    ops::{self, Neg},
    str::FromStr,
};

use rust_decimal::Decimal;
use serde_json::value::RawValue;

use super::Refusal;

pub(super) const DECIMALS: u32 = 7;
const STROOPS_PER_UNIT: u128 = 10_u128.pow(DECIMALS);

/// A number of stroops. One transfer fits `i64`; the wider type leaves room for any sum of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, utoipa::ToSchema)]
#[schema(value_type = String, example = "10.00", description = "An exact amount, with two to seven decimals.")]
pub struct Amount(i128);

impl Amount {
    pub const ZERO: Self = Self(0);
    /// The most that one Stellar operation can move.
    pub const MAX_PRICE: Self = Self(i64::MAX as i128);

    pub(crate) const ONE: Self = Self::from_stroops(10_000_000);
    /// A hundred percent, for [`Amount::percent`].
    pub(crate) const ALL_PERCENT: Self = Self::from_stroops(1_000_000_000);

    pub const fn from_stroops(stroops: i64) -> Self {
        Self(stroops as i128)
    }

    pub const fn stroops(self) -> i128 {
        self.0
    }

    pub fn is_zero(self) -> bool {
        self.0 == 0
    }

    /// `None` for zero: the API shows "nothing paid" as null.
    pub fn nonzero(self) -> Option<Self> {
        if self.is_zero() { None } else { Some(self) }
    }

    /// Reads what `Display` wrote. A request's amount is never negative, but a stored one can be.
    pub(crate) fn parse_signed(text: &str) -> Result<Self, String> {
        match text.strip_prefix('-') {
            Some(digits) => digits.parse().map(Self::neg),
            None => text.parse(),
        }
    }

    /// Reads a JSON string, or a JSON number from its digits, so that no float is involved.
    pub fn from_json(json: &RawValue) -> Result<Self, String> {
        let json = json.get();
        if let Ok(text) = serde_json::from_str::<String>(json) {
            return text.parse();
        }

        let is_unsigned_number = json.starts_with(|c: char| c.is_ascii_digit());
        if is_unsigned_number && let Some((digits, exponent)) = json.split_once(['e', 'E']) {
            return Self::from_scientific(digits, exponent);
        }
        json.parse()
    }

    /// Reads a field that must be more than zero and fit one operation.
    pub fn price(field: &str, json: &RawValue) -> Result<Self, Refusal> {
        let refuse = |why: &str| Refusal::invalid("invalid_amount", format!("{field} {why}"));
        let amount = Self::from_json(json).map_err(|why| refuse(&why))?;
        if amount.is_zero() {
            return Err(refuse("must be more than zero"));
        }
        if amount > Self::MAX_PRICE {
            return Err(refuse(&format!("must be at most {}", Self::MAX_PRICE)));
        }
        Ok(amount)
    }

    /// With all seven decimals, as Horizon writes amounts.
    pub fn to_fixed(self) -> String {
        let sign = if self.0 < 0 { "-" } else { "" };
        let stroops = self.0.unsigned_abs();
        format!("{sign}{}.{:07}", stroops / STROOPS_PER_UNIT, stroops % STROOPS_PER_UNIT)
    }

    /// With at least so many decimals, and more only where they are not zero.
    pub(crate) fn with_decimals(self, least: u32) -> String {
        let fixed = self.to_fixed();
        let shortest = fixed.len() - DECIMALS.saturating_sub(least) as usize;
        let len_without_zeros = fixed.trim_end_matches('0').len();
        fixed[..len_without_zeros.max(shortest)].trim_end_matches('.').to_owned()
    }

    /// Cuts off whatever lies past so many decimals.
    pub(super) fn truncated(self, decimals: u32) -> Self {
        Self(self.0 - self.0 % 10_i128.pow(DECIMALS.saturating_sub(decimals)))
    }

    fn from_scientific(digits: &str, exponent: &str) -> Result<Self, String> {
        let out_of_range = |_| "is out of range";
        // `Decimal::from_scientific` alone would round digits that do not fit.
        let digits = Decimal::from_str_exact(digits).map_err(out_of_range)?;
        let decimal = Decimal::from_scientific(&format!("{digits}e{exponent}")).map_err(out_of_range)?;
        Self::from_decimal(decimal)
    }

    /// `None` for a sum too large for a decimal, which no single amount is.
    pub(super) fn to_decimal(self) -> Option<Decimal> {
        Decimal::try_from_i128_with_scale(self.0, DECIMALS).ok()
    }

    /// So many percent of it, rounded down to a stroop. Both are at most one operation's amount.
    pub(crate) fn percent(self, percent: Self) -> Self {
        Self(self.0 * percent.0 / (100 * STROOPS_PER_UNIT as i128))
    }

    /// Rounded down to a stroop. `None` if the product is too large for a decimal.
    pub(super) fn times(self, factor: Decimal) -> Option<Self> {
        Self::from_decimal(self.to_decimal()?.checked_mul(factor)?.trunc_with_scale(DECIMALS)).ok()
    }

    /// Rounded down to a stroop. `None` if the quotient is too large for a decimal.
    pub(super) fn divided_by(self, divisor: Decimal) -> Option<Self> {
        Self::from_decimal(self.to_decimal()?.checked_div(divisor)?.trunc_with_scale(DECIMALS)).ok()
    }

    /// To the nearest of so many decimals.
    pub(crate) fn rounded(self, decimals: u32) -> Self {
        Self(self.0 + 10_i128.pow(DECIMALS.saturating_sub(decimals)) / 2).truncated(decimals)
    }

    /// What it is in another unit, of which `to` is worth as much as `from` of its own. Rounded down to a stroop.
    pub(crate) fn converted(self, from: Self, to: Self) -> Option<Self> {
        Some(Self(self.0.checked_mul(to.0)?.checked_div(from.0)?))
    }

    pub(super) fn from_decimal(decimal: Decimal) -> Result<Self, String> {
        let decimal = decimal.normalize();
        let missing_decimals = DECIMALS.checked_sub(decimal.scale()).ok_or("has more than seven decimals")?;
        Ok(Self(decimal.mantissa() * 10_i128.pow(missing_decimals)))
    }
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.starts_with('-') {
            return Err("must not be negative".into());
        }
        if text.contains(',') {
            return Err("has a comma, which could mean decimals or thousands; write it like 1234.50".into());
        }
        let digits = text.replacen('.', "", 1);
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err("must be a decimal number such as \"10.50\"".into());
        }

        let decimal = Decimal::from_str_exact(text).map_err(|_| "has too many digits")?;
        Self::from_decimal(decimal)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.with_decimals(2))
    }
}

serde_as_text!(Amount);

impl ops::Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl ops::Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Neg for Amount {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl ops::AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl ops::SubAssign for Amount {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, ops::Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::Amount;
    use crate::domain::testing::{Case, check, json};

    #[test]
    fn a_price_is_read_exactly() {
        let cases = [
            Case { name: "a string", given: r#""10.50""#, want: 105_000_000 },
            Case { name: "spaces around it", given: r#"" 1 ""#, want: 10_000_000 },
            Case { name: "one stroop", given: r#""0.0000001""#, want: 1 },
            Case { name: "zeros past the seventh decimal", given: r#""1.000000000""#, want: 10_000_000 },
            Case {
                name: "a number that no float holds",
                given: "922337203685.4775807",
                want: 9_223_372_036_854_775_807,
            },
            Case { name: "a number with an exponent", given: "1.5e-6", want: 15 },
        ];
        check(cases, |text| Amount::price("amount", &json(text)).unwrap().stroops());
    }

    #[test]
    fn a_price_is_refused_with_the_reason() {
        let cases = [
            Case {
                name: "too much",
                given: "922337203685.4775808",
                want: "amount must be at most 922337203685.4775807",
            },
            Case { name: "a huge exponent", given: "1e99", want: "amount is out of range" },
            Case { name: "less than a stroop", given: "0.00000001", want: "amount has more than seven decimals" },
            Case { name: "zero", given: "0", want: "amount must be more than zero" },
            Case { name: "a negative number", given: "-1", want: "amount must not be negative" },
            Case {
                name: "a comma",
                given: r#""1,50""#,
                want: "amount has a comma, which could mean decimals or thousands; write it like 1234.50",
            },
            Case { name: "not a number", given: "true", want: r#"amount must be a decimal number such as "10.50""# },
        ];
        check(cases, |text| Amount::price("amount", &json(text)).unwrap_err().message);
    }

    #[test]
    fn an_amount_is_written_with_two_to_seven_decimals() {
        struct Case {
            name: &'static str,
            stroops: i64,
            shown: &'static str,
            fixed: &'static str,
        }

        let cases = [
            Case { name: "zero", stroops: 0, shown: "0.00", fixed: "0.0000000" },
            Case { name: "whole units", stroops: 100_000_000, shown: "10.00", fixed: "10.0000000" },
            Case { name: "one decimal", stroops: 125_000_000, shown: "12.50", fixed: "12.5000000" },
            Case { name: "three decimals", stroops: 1_230_000, shown: "0.123", fixed: "0.1230000" },
            Case { name: "one stroop", stroops: 1, shown: "0.0000001", fixed: "0.0000001" },
            Case { name: "less than zero", stroops: -5_000_000, shown: "-0.50", fixed: "-0.5000000" },
        ];

        for case in cases {
            let amount = Amount::from_stroops(case.stroops);
            assert_eq!(amount.to_string(), case.shown, "{}", case.name);
            assert_eq!(amount.to_fixed(), case.fixed, "{}", case.name);
        }
    }

    #[test]
    fn a_sum_may_pass_the_largest_price() {
        assert_eq!((Amount::MAX_PRICE + Amount::MAX_PRICE).to_string(), "1844674407370.9551614");
    }
}
