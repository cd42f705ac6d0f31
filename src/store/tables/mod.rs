//! The queries, a file for each table. Each is written once, for both databases.
//!
//! Each query is written for one index, which its conditions and its `ORDER BY` single out. The `query_plans`
//! tests check that each database chooses it.
//!
//! A condition on `substr(sender, …)` is there for an index on the end of an address.
//!
//! In `IN (…)`, the `…` is filled in with placeholders for a list of keys.

mod accounts;
pub(crate) mod actions;
pub(crate) mod addresses;
pub(crate) mod adjustments;
mod alerts;
mod api_keys;
mod balances;
mod bindings;
mod brands;
mod checkpoints;
mod contract_events;
pub(crate) mod deliveries;
pub(crate) mod doubts;
mod endpoints;
mod envelopes;
pub(crate) mod events;
pub(crate) mod idempotency;
pub(crate) mod intents;
mod leases;
mod links;
mod merchants;
mod meta;
pub(crate) mod missing_rates;
pub(crate) mod payouts;
mod quotas;
mod redaction;
mod search;
mod shares;
mod tallies;
pub(crate) mod totals;
mod transfer_row;
pub(crate) mod transfers;
pub(crate) mod walks;
