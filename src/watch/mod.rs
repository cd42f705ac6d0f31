//! Follows the chain, and hands what it finds to the books.

pub mod planner;
mod supervisor;
mod trustlines;
mod watcher;

pub use self::{
    supervisor::{Health, Supervisor},
    trustlines::Trustlines,
    watcher::{Trouble, Watcher},
};
