//! The queries, a file for each table. Each is written once, for both databases.

pub(crate) mod actions;
mod bindings;
mod checkpoints;
pub(crate) mod deliveries;
mod endpoints;
pub(crate) mod events;
pub(crate) mod idempotency;
pub(crate) mod intents;
mod merchants;
pub(crate) mod payouts;
pub(crate) mod transfers;
