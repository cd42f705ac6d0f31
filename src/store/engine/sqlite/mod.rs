//! SQLite: a write-ahead log, synced at every commit.

mod files;
mod room;

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use rusqlite::{CachedStatement, ErrorCode, config::DbConfig, types::ValueRef};

pub(crate) use self::files::{LongWrite, backup, compact, empty_log, lock_for_serving};
use self::room::Sizes;
use crate::store::{Connection, Dialect, Error, Result, Row, Signal, Value};

const WRITER_SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;";

/// A reader's cache is emptied by every commit, so a large one would be wasted.
const READER_SETTINGS: &str = "PRAGMA query_only = ON; PRAGMA cache_size = -500;";

/// No turn at writing is tried again after this long. A request's own time is up soon afterwards.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub struct Sqlite {
    connection: rusqlite::Connection,
    /// As it was at the last look for commits by other processes.
    data_version: Option<i64>,
    /// Only a writer of a file has one.
    file: Option<PathBuf>,
    /// As they were last set.
    sizes: Option<Sizes>,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            None
            | Some(
                ErrorCode::ConstraintViolation
                | ErrorCode::Unknown
                | ErrorCode::NotADatabase
                | ErrorCode::DatabaseCorrupt,
            ) => Self::Broken(error.to_string()),
            Some(ErrorCode::DatabaseBusy) => Self::Unavailable("it is locked by another process".into()),
            Some(ErrorCode::SystemIoFailure) => Self::Unavailable(format!("{error}; is the disk full?")),
            Some(_) => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl Sqlite {
    pub fn writer(path: &Path) -> Result<Self> {
        let connection = files::open_or_create(path)?;
        Ok(Self { file: Some(path.to_owned()), ..Self::configured(connection, WRITER_SETTINGS)? })
    }

    pub fn reader(path: &Path) -> Result<Self> {
        Self::configured(files::open_existing(path)?, READER_SETTINGS)
    }

    pub fn in_memory() -> Result<Self> {
        Self::configured(rusqlite::Connection::open_in_memory()?, WRITER_SETTINGS)
    }

    fn configured(connection: rusqlite::Connection, settings: &str) -> Result<Self> {
        connection.execute_batch(settings)?;
        // Without this, SQLite prepares a statement anew whenever a bound value might suit a
        // partial index or a LIMIT differently.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(128);
        Ok(Self { connection, data_version: None, file: None, sizes: None })
    }

    fn fit_sizes_to_file(&mut self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let sizes = Sizes::for_database(file);
        if self.sizes != Some(sizes) {
            self.connection.execute_batch(&sizes.settings())?;
            self.sizes = Some(sizes);
        }
        Ok(())
    }

    /// Each try waits for the lock by itself.
    fn begin_writing(&self) -> Result<()> {
        let deadline = Instant::now() + LONGEST_WAIT;
        loop {
            let Err(error) = self.bound("BEGIN IMMEDIATE", &[])?.raw_execute() else { return Ok(()) };
            let is_locked = error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
            let will_pass = is_locked && self.file.as_deref().is_some_and(LongWrite::is_under_way);
            if !will_pass || Instant::now() > deadline {
                return Err(error.into());
            }
        }
    }

    fn bound(&self, sql: &str, params: &[Value<'_>]) -> Result<CachedStatement<'_>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for (place, value) in params.iter().enumerate() {
            let value = match value {
                Value::Null => ValueRef::Null,
                Value::Int(number) => ValueRef::Integer(*number),
                Value::Text(text) => ValueRef::Text(text.as_bytes()),
            };
            statement.raw_bind_parameter(place + 1, value)?;
        }
        Ok(statement)
    }
}

impl Row for rusqlite::Row<'_> {
    fn get(&self, column: usize) -> Result<Value<'_>> {
        match self.get_ref(column)? {
            ValueRef::Null => Ok(Value::Null),
            ValueRef::Integer(number) => Ok(Value::Int(number)),
            other => {
                let text = other.as_str().map_err(|error| Error::Broken(error.to_string()))?;
                Ok(Value::Text(text.into()))
            }
        }
    }
}

impl Connection for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn begin(&mut self, writes: bool) -> Result<()> {
        self.fit_sizes_to_file()?;
        if writes { self.begin_writing() } else { self.execute("BEGIN", &[]) }
    }

    fn commit(&mut self, _: &HashSet<Signal>) -> Result<()> {
        self.execute("COMMIT", &[])
    }

    fn rollback(&mut self) {
        // It fails if SQLite has already rolled back by itself, as on a full disk.
        self.execute("ROLLBACK", &[]).ok();
        // A write that failed for lack of room may fit once the log is empty.
        if self.sizes.is_some_and(Sizes::is_short_of_room) {
            self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)").ok();
        }
    }

    fn change(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        let changed = self.bound(sql, params)?.raw_execute()?;
        Ok(changed as u64)
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        let mut statement = self.bound(sql, params)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            each(row)?;
        }
        Ok(())
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.connection.execute_batch(sql)?)
    }

    fn changed_elsewhere(&mut self) -> bool {
        let version = self.connection.pragma_query_value(None, "data_version", |row| row.get(0)).ok();
        let has_changed = self.data_version.is_some() && self.data_version != version;
        self.data_version = version;
        has_changed
    }
}
