//! A merchant's invoice and treasury contracts, whose events are relayed.

pub(crate) mod contract_event;
pub mod relay;
