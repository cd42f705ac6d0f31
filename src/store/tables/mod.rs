//! The queries, a file for each table. Each is written once, for both databases.

mod accounts;
pub(crate) mod actions;
mod api_keys;
mod bindings;
mod checkpoints;
mod contract_events;
pub(crate) mod deliveries;
mod endpoints;
pub(crate) mod events;
pub(crate) mod idempotency;
pub(crate) mod intents;
mod leases;
mod merchants;
mod meta;
pub(crate) mod payouts;
pub(crate) mod transfers;
pub(crate) mod volumes;
