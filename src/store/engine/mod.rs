//! What every query is built on: the pool, transactions, the two databases, values and migrations.

#[macro_use]
pub(super) mod record;

pub(super) mod copy;
pub(super) mod cursor;
pub(super) mod lines;
pub(super) mod maintenance;
mod migrate;
pub(super) mod paging;
pub(super) mod pool;
pub(super) mod postgres;
pub(super) mod sql;
pub(super) mod sqlite;
pub(super) mod transaction;
pub(super) mod value;
