//! Where the money of a payment, a link or an address is.

pub(super) mod division;
pub(super) mod tally;
