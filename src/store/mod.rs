//! All SQL, for SQLite and PostgreSQL alike.
//!
//! A caller hands [`Store::write`] or [`Store::read`] a closure over a [`Db`], whose methods are
//! the queries, one file for each table. The closure runs in a transaction on a worker thread,
//! and a write answers only once it is synced to disk.
//!
//! `handle.rs` is the way in, `tables/` holds the queries, and `engine/` is what they are built on.
//!
//! # Why it is hand-written
//!
//! Two things depend on owning this layer, and no crate gives both:
//!
//! - **Group commit.** SQLite's one writer takes every job that is waiting and runs each under a
//!   savepoint of one transaction, so that they share one sync. On PostgreSQL, one merchant's
//!   jobs do the same.
//! - **Fault injection.** Every statement passes through the small [`Connection`] trait, which
//!   the simulator wraps to fail at any statement or commit that its seed picks.
//!
//! # PostgreSQL statements are pipelined
//!
//! A statement whose answer nobody needs is held back, and sent together with the next query or
//! the commit. Many writes then cost one round trip. In return, a write that fails may be reported
//! by a later call in the same job. The whole job is rolled back either way.

#[macro_use]
mod engine;
mod handle;
pub(crate) mod tables;
mod wiping;

use std::{ffi::OsStr, fmt, path::PathBuf};

pub(crate) use self::engine::{
    lines::Line,
    maintenance::Exposure,
    record::Listed,
    sqlite::{LongWrite, backup, compact, lock_for_serving},
};
pub(crate) use self::tables::{
    doubts::Load,
    events::FeedCursor,
    idempotency::IdempotencyRecord,
    missing_rates::MissingRate,
    transfers::Side,
    walks::{LateTransfers, Walk},
};
pub use self::{
    engine::{
        copy::{TableCopied, copy_to_postgres},
        cursor::Cursor,
        paging::{Page, Window},
        postgres::PostgresUrl,
        sql::{Connection, Db, Dialect},
        sqlite::Sqlite,
        value::{Row, Value},
    },
    handle::Store,
    tables::{
        actions::Action,
        addresses::AddressFilter,
        adjustments::AdjustmentFilter,
        deliveries::{DeliveryFilter, SubjectQueue},
        events::StoredEvent,
        intents::IntentFilter,
        payouts::PayoutFilter,
        totals::Volume,
        transfers::TransferFilter,
    },
};
use crate::domain::Destination;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// No row has the id that was asked for. It holds the API's code, such as `payment_not_found`.
    #[error("{}", .0.replace('_', " "))]
    NotFound(&'static str),
    /// Locked, full, overloaded or out of reach. Trying again later may work.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    /// A broken constraint, or stored data that makes no sense.
    #[error("database error: {0}")]
    Broken(String),
    /// A checkpoint's row changed after it was loaded, so work based on it was rolled back.
    #[error("the cursor was moved by someone else")]
    Fenced,
}

/// What a job may fail with: the store's own error, or one that also has other causes.
pub trait JobError: From<Error> + Send + 'static {
    /// Whether a statement failed, as opposed to the job giving up over what it read.
    fn is_from_database(&self) -> bool;
}

impl JobError for Error {
    fn is_from_database(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Broken(_))
    }
}

/// Told after a commit, to shorten a wait. The rows are the truth: a lost signal only costs time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    /// A delivery to this destination is due sooner than its worker may think.
    Due(Destination),
    /// The checkpoints, or their accounts, have changed.
    Checkpoints,
    /// Anything may have changed.
    Anything,
}

#[derive(Clone, Debug)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<PostgresUrl>),
}

impl Location {
    /// With any password, so it is only for comparing.
    pub(crate) fn as_written(&self) -> &OsStr {
        match self {
            Self::Sqlite(path) => path.as_os_str(),
            Self::Postgres(url) => url.written.expose().as_ref(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            Self::Postgres(url) => url.fmt(f),
        }
    }
}
