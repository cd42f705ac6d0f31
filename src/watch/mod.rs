//! Follows the chain, and hands what it finds to the books.

pub mod planner;
mod readiness;
mod supervisor;
mod trustlines;
mod watcher;

pub(crate) use self::readiness::{Readiness, worst_lag};
pub use self::{
    supervisor::{Health, Supervisor},
    trustlines::Trustlines,
    watcher::{Trouble, Watcher},
};
