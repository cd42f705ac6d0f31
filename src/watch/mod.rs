//! Follows the chain, and hands what it finds to the books.
//!
//! A *checkpoint* is a stored place on the chain, and a [`Watcher`] is the task that moves it. The
//! [`planner`] decides which checkpoint covers which account, and the [`Supervisor`] keeps a watcher
//! running for each. Start with `watcher.rs`. Beside the watchers, [`balances`] checks their work against
//! what the accounts really hold.
//!
//! A checkpoint holds two places:
//!
//! - Its *cursor* is the last record that reading has passed. A quiet account's cursor is long ago.
//! - Its *through* is the last ledger that is proved to be wholly read. Expiry and `/ready` go by that.

pub mod balances;
mod by_account;
mod clock_repair;
pub mod continuity;
mod evidence;
mod failover;
mod health;
mod live_stream;
mod newcomers;
pub mod planner;
mod progress;
mod proof;
mod readiness;
mod round;
mod starting_point;
mod supervisor;
mod trustlines;
mod watcher;

pub use self::{
    health::Health,
    round::Trouble,
    supervisor::{Chores, Supervisor},
    trustlines::Trustlines,
    watcher::Watcher,
};
pub(crate) use self::{
    readiness::{Readiness, worst_lag},
    round::{FALSE_NOT_FOUND, has_history},
};
