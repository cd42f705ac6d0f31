//! Follows the chain, and hands what it finds to the books.
//!
//! A *checkpoint* is a stored place on the chain, and a [`Watcher`] is the task that moves it. The
//! [`planner`] decides which checkpoint covers which account, and the [`Supervisor`] keeps a watcher
//! running for each. Start with `watcher.rs`. Beside the watchers, [`balances`] checks their work against
//! what the accounts really hold.
//!
//! A checkpoint holds two places:
//!
//! - Its *cursor* is the last record that reading has passed. A quiet account's is at most 600 ledgers back.
//! - Its *through* is the last ledger that is proved to be wholly read. `/ready` goes by that.

pub mod balances;
pub(crate) mod choose;
mod clock_lead;
mod clock_repair;
pub(crate) mod confirm;
pub(crate) mod continuity;
mod evidence;
mod health;
mod live_stream;
mod newcomers;
mod overlap;
pub mod planner;
mod progress;
pub(crate) mod reader;
mod readiness;
mod round;
mod starting_point;
mod supervisor;
mod trustlines;
mod watcher;

pub(crate) use self::readiness::worst_lag;
pub use self::{
    health::Health,
    reader::Headway,
    readiness::Readiness,
    supervisor::{Chores, Supervisor},
    trustlines::Trustlines,
    watcher::{Trouble, Watcher},
};
