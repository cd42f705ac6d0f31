//! Ways to ask for money: prices, links and deposit addresses.

pub(crate) mod currency;
pub(crate) mod deposit;
pub(crate) mod invoice;
pub(crate) mod link;
pub(super) mod payer_details;
pub(crate) mod price;
pub(super) mod pricing;
pub(crate) mod typed_amount;
