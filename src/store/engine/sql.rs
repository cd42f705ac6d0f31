//! The small interface that each database implements, and the helpers that queries are built on.

use std::{collections::HashSet, slice};

use crate::domain::{ApiKey, Merchant};
use crate::store::{
    Error, Result, Row, Signal, Value,
    engine::record::{Columns, FromRow, Keyed, Record},
    engine::value::{FromValue, ToValue},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

/// One connection. Statements number their parameters `?1`, `?2`, ….
pub trait Connection: Send {
    fn dialect(&self) -> Dialect;

    fn begin(&mut self, writes: bool) -> Result<()>;

    /// `signals` go to other processes, where the database can carry them.
    fn commit(&mut self, signals: &HashSet<Signal>) -> Result<()>;

    fn rollback(&mut self);

    /// May be put off until the next query or the commit, which then report its failure.
    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.change(sql, params)?;
        Ok(())
    }

    /// Runs at once, and gives the number of rows changed.
    fn change(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64>;

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()>;

    /// Several statements without parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// Starts one of several jobs that share a transaction.
    fn start_job(&mut self) -> Result<()> {
        self.execute(SAVEPOINT, &[])
    }

    /// Keeps what that job has written, or undoes it.
    fn end_job(&mut self, is_kept: bool) -> Result<()> {
        end_savepoint(self, is_kept)
    }

    /// Whether another process has committed since the last call, where no signal would tell.
    fn changed_elsewhere(&mut self) -> bool {
        false
    }
}

pub(super) const SAVEPOINT: &str = "SAVEPOINT job";

pub(super) fn end_savepoint(connection: &mut (impl Connection + ?Sized), is_kept: bool) -> Result<()> {
    if !is_kept {
        // At once, so that a failure among the statements held back is not rolled away unseen.
        let undoing = connection.change("ROLLBACK TO job", &[]);
        undoing.map_err(|_| Error::Unavailable("another write in the same commit failed".into()))?;
    }
    connection.execute("RELEASE job", &[])
}

/// A transaction in progress.
pub struct Db<'a> {
    pub(in crate::store) connection: &'a mut dyn Connection,
    pub(in crate::store) signals: &'a mut HashSet<Signal>,
    /// The merchant that was last locked, while its row is known to be unchanged. Jobs that share a commit are
    /// mostly one merchant's, and need not each ask for it.
    pub(in crate::store) locked_merchant: Option<Merchant>,
    /// The key that was last looked up. Requests that arrive together mostly have the same one.
    pub(in crate::store) last_key: Option<ApiKey>,
}

impl<'a> Db<'a> {
    pub(in crate::store) fn new(connection: &'a mut dyn Connection, signals: &'a mut HashSet<Signal>) -> Self {
        Self { connection, signals, locked_merchant: None, last_key: None }
    }
}

/// `?first, ?first+1, …`
pub(in crate::store) fn placeholders(first: usize, count: usize) -> String {
    let placeholders: Vec<_> = (first..first + count).map(|number| format!("?{number}")).collect();
    placeholders.join(", ")
}

fn select_sql<T: Record>(clauses: &str) -> String {
    format!("SELECT {} FROM {} {clauses}", T::SELECTED, T::TABLE)
}

fn insert_sql<T: Record>(row_count: usize, on_conflict: &str) -> String {
    let width = T::written_columns().count();
    let rows: Vec<_> = (0..row_count).map(|row| placeholders(row * width + 1, width)).collect();
    let values = rows.join("), (");
    format!("INSERT INTO {} ({}{}) VALUES ({values}) {on_conflict}", T::TABLE, T::COLUMNS, T::DERIVED)
}

impl Db<'_> {
    /// Sent once the transaction has committed.
    pub fn signal(&mut self, signal: Signal) {
        self.signals.insert(signal);
    }

    /// Runs `job`, undoes what it has written, and goes on with the transaction. After an error nothing is undone yet,
    /// so the caller must fail too.
    pub(crate) fn run_and_undo<T, E: From<Error>>(
        &mut self,
        job: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        self.connection.script("SAVEPOINT aside")?;
        let outcome = job(self)?;
        self.locked_merchant = None;
        self.connection.script("ROLLBACK TO aside; RELEASE aside")?;
        Ok(outcome)
    }

    pub(in crate::store) fn is_postgres(&self) -> bool {
        self.connection.dialect() == Dialect::Postgres
    }

    /// SQLite has one writer at a time, so a write transaction there already holds every lock.
    pub(in crate::store) fn locking(&self, clause: &'static str) -> &'static str {
        if self.is_postgres() { clause } else { "" }
    }

    /// How many rows one statement handles. A statement costs PostgreSQL a message each way,
    /// while SQLite is fastest with the simplest one.
    fn rows_at_once(&self, rows: usize) -> usize {
        match rows {
            64.. if self.is_postgres() => 64,
            8.. if self.is_postgres() => 8,
            _ => 1,
        }
    }

    pub(in crate::store) fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.connection.execute(sql, params)
    }

    pub(in crate::store) fn all<T: FromRow>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.for_each(sql, params, |row| rows.push(row))?;
        Ok(rows)
    }

    /// For more rows than should be held at once.
    pub(in crate::store) fn for_each<T: FromRow>(
        &mut self,
        sql: &str,
        params: &[Value<'_>],
        mut each: impl FnMut(T),
    ) -> Result<()> {
        self.connection.query(sql, params, &mut |row| {
            each(T::from_row(&mut Columns::new(row))?);
            Ok(())
        })
    }

    pub(in crate::store) fn column<T: FromValue>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        let rows: Vec<(T,)> = self.all(sql, params)?;
        Ok(rows.into_iter().map(|(value,)| value).collect())
    }

    /// The first column of the first row; `None` if there is no row, or it is null.
    pub(in crate::store) fn scalar<T: FromValue>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Option<T>> {
        let values: Vec<Option<T>> = self.column(sql, params)?;
        Ok(values.into_iter().next().flatten())
    }

    /// The records that `clauses`, everything from `WHERE` on, selects.
    pub(in crate::store) fn select<T: Record>(&mut self, clauses: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        self.all(&select_sql::<T>(clauses), params)
    }

    pub(in crate::store) fn first<T: Record>(&mut self, clauses: &str, params: &[Value<'_>]) -> Result<Option<T>> {
        Ok(self.select(clauses, params)?.into_iter().next())
    }

    /// Calls `run` with `sql`, whose `(…)` is filled with a few of `keys` at a time.
    /// The keys are bound after `params`.
    pub(in crate::store) fn for_keys<K: ToValue>(
        &mut self,
        sql: &str,
        params: &[Value<'_>],
        mut keys: &[K],
        mut run: impl FnMut(&mut Self, &str, &[Value<'_>]) -> Result<()>,
    ) -> Result<()> {
        while !keys.is_empty() {
            let size = self.rows_at_once(keys.len());
            let sql = sql.replace('…', &placeholders(params.len() + 1, size));
            while let Some((chunk, rest)) = keys.split_at_checked(size) {
                let shared = params.iter().map(Value::to_value);
                let params: Vec<_> = shared.chain(chunk.iter().map(K::to_value)).collect();
                run(self, &sql, &params)?;
                keys = rest;
            }
        }
        Ok(())
    }

    pub(in crate::store) fn all_in<T: FromRow, K: ToValue>(
        &mut self,
        sql: &str,
        params: &[Value<'_>],
        keys: &[K],
    ) -> Result<Vec<T>> {
        let mut rows = Vec::with_capacity(keys.len());
        self.for_keys(sql, params, keys, |db, sql, params| {
            rows.extend(db.all(sql, params)?);
            Ok(())
        })?;
        Ok(rows)
    }

    pub(in crate::store) fn select_in<T: Record, K: ToValue>(
        &mut self,
        clauses: &str,
        params: &[Value<'_>],
        keys: &[K],
    ) -> Result<Vec<T>> {
        self.all_in(&select_sql::<T>(clauses), params, keys)
    }

    pub fn insert<T: Record>(&mut self, record: &T) -> Result<()> {
        self.insert_all(slice::from_ref(record))
    }

    pub fn insert_all<T: Record>(&mut self, records: &[T]) -> Result<()> {
        self.insert_rows(records, "")
    }

    /// Whether it is new or not.
    pub fn save<T: Keyed>(&mut self, record: &T) -> Result<()> {
        self.upsert(T::KEY, record)
    }

    fn insert_rows<T: Record>(&mut self, mut records: &[T], on_conflict: &str) -> Result<()> {
        while !records.is_empty() {
            let size = self.rows_at_once(records.len());
            let sql = insert_sql::<T>(size, on_conflict);
            while let Some((chunk, rest)) = records.split_at_checked(size) {
                let values = match chunk {
                    [one] => one.values(),
                    _ => chunk.iter().flat_map(T::values).collect(),
                };
                self.execute(&sql, &values)?;
                records = rest;
            }
        }
        Ok(())
    }

    /// Inserts the record, or overwrites the one with the same `key` columns.
    pub(in crate::store) fn upsert<T: Record>(&mut self, key: &str, record: &T) -> Result<()> {
        let mut changes = Vec::new();
        for column in T::written_columns() {
            let is_key = key.split(", ").any(|key_column| key_column == column);
            if !is_key {
                changes.push(format!("{column} = excluded.{column}"));
            }
        }
        let on_conflict = format!("ON CONFLICT ({key}) DO UPDATE SET {}", changes.join(", "));
        self.insert_rows(slice::from_ref(record), &on_conflict)
    }

    /// How many rows `clauses` selects from `table`, counting no further than `most`.
    pub(in crate::store) fn count(
        &mut self,
        table: &str,
        clauses: &str,
        params: &[Value<'_>],
        most: usize,
    ) -> Result<i64> {
        let sql = format!("SELECT COUNT(*) FROM (SELECT 1 FROM {table} {clauses} LIMIT {most}) AS counted");
        Ok(self.scalar(&sql, params)?.unwrap_or(0))
    }

    /// Whether `clauses` selects any row from `table`.
    pub(in crate::store) fn exists(&mut self, table: &str, clauses: &str, params: &[Value<'_>]) -> Result<bool> {
        Ok(self.count(table, clauses, params, 1)? > 0)
    }
}
