//! Intents, and what a transfer, a deadline or a merchant does to one.

pub mod actions;
pub(super) mod binding;
pub(super) mod intent;
pub(crate) mod intent_request;
pub(crate) mod reconciler;
pub(crate) mod shares;
pub(crate) mod traces;
