//! Tells a person when something needs one.
//!
//! [`Standing`] is what is wrong with a merchant now, and the overview shows it. The [`Comparison`] holds its
//! conditions against the merchant's alerts, and raises and clears those. `/v1/alerts` and `/metrics` read the alerts,
//! and their events go through the delivery queue like any other.
//!
//! Every condition is read from the database, so a restart or another replica comes to the same result.

mod comparison;
pub(crate) mod missing_rates;
mod standing;

pub use self::comparison::Comparison;
pub(crate) use self::standing::{MAX_COUNT, Standing};
