//! Follows the chain, and hands what it finds to the books.
//!
//! A *checkpoint* is a stored place on the chain, and a [`Watcher`] is the task that moves it. The
//! [`planner`] decides which checkpoint covers which account, and the [`Supervisor`] keeps a watcher
//! running for each. Start with `watcher.rs`.

pub mod continuity;
mod failover;
mod health;
mod live_stream;
pub mod planner;
mod progress;
mod readiness;
mod round;
mod supervisor;
mod trustlines;
mod watcher;

pub(crate) use self::readiness::{Readiness, worst_lag};
pub use self::{health::Health, round::Trouble, supervisor::Supervisor, trustlines::Trustlines, watcher::Watcher};
