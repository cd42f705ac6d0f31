//! Work beside the watchers: reading the chain again, auditing, pruning and replaying saved replies.

pub mod audit;
pub mod export;
pub mod housekeeping;
pub(crate) mod memo_file;
pub(crate) mod replay;
pub mod rescan;
mod skip;
mod start;

pub use self::{skip::Skipped, start::Start};
