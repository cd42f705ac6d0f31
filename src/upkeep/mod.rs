//! Work on what is already stored: reading the chain again, auditing and pruning.

pub mod audit;
pub mod housekeeping;
pub mod rescan;
pub(crate) mod scenario;
