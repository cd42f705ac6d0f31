//! Money that a merchant sends: payouts and refunds.

pub mod payout;
