//! Balances, and the entries that explain them.

pub(crate) mod adjustment;
pub(crate) mod balance;
pub(crate) mod figures;
pub(crate) mod totals;
