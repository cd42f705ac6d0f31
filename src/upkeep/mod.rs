//! Work beside the watchers: reading the chain again, auditing, pruning and replaying saved replies.

pub mod audit;
pub mod housekeeping;
pub(crate) mod replay;
pub mod rescan;
pub(crate) mod scenario;
mod skip;
mod start;
