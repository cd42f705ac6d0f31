//! The small interface that each database implements, and the helpers that queries are built on.

use std::collections::HashSet;

use crate::store::{
    Result, Signal, Value,
    engine::record::{Columns, FromRow, Record},
    engine::value::{FromValue, ToValue},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

pub trait Row {
    fn get(&self, column: usize) -> Result<Value<'_>>;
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
        self.change(sql, params).map(drop)
    }

    /// Runs at once, and gives the number of rows changed.
    fn change(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64>;

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()>;

    /// Several statements without parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// Whether another process has committed since the last call, where no signal would tell.
    fn changed_elsewhere(&mut self) -> bool {
        false
    }
}

/// A transaction in progress.
pub struct Db<'a> {
    pub(in crate::store) connection: &'a mut dyn Connection,
    pub(in crate::store) signals: &'a mut HashSet<Signal>,
}

/// `?first, ?first+1, …`
pub(in crate::store) fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("?{number}")).collect::<Vec<_>>().join(", ")
}

impl Db<'_> {
    /// Sent once the transaction has committed.
    pub fn signal(&mut self, signal: Signal) {
        self.signals.insert(signal);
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
        self.connection.query(sql, params, &mut |row| T::from_row(&mut Columns::new(row)).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    pub(in crate::store) fn column<T: FromValue>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        Ok(self.all::<(T,)>(sql, params)?.into_iter().map(|(value,)| value).collect())
    }

    /// The first column of the first row; `None` if there is no row, or it is null.
    pub(in crate::store) fn scalar<T: FromValue>(&mut self, sql: &str, params: &[Value<'_>]) -> Result<Option<T>> {
        Ok(self.column::<Option<T>>(sql, params)?.into_iter().next().flatten())
    }

    /// The records that `clauses`, everything from `WHERE` on, selects.
    pub(in crate::store) fn select<T: Record>(&mut self, clauses: &str, params: &[Value<'_>]) -> Result<Vec<T>> {
        self.all(&format!("SELECT {} FROM {} {clauses}", T::COLUMNS, T::TABLE), params)
    }

    pub(in crate::store) fn first<T: Record>(&mut self, clauses: &str, params: &[Value<'_>]) -> Result<Option<T>> {
        Ok(self.select(clauses, params)?.into_iter().next())
    }

    /// Calls `run` with `sql`, whose `(…)` is filled with a few of `keys` at a time.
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
            while let Some((some, rest)) = keys.split_at_checked(size) {
                let params: Vec<_> = params.iter().map(Value::to_value).chain(some.iter().map(K::to_value)).collect();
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
        self.for_keys(sql, params, keys, |db, sql, params| db.all(sql, params).map(|some| rows.extend(some)))?;
        Ok(rows)
    }

    pub(in crate::store) fn select_in<T: Record, K: ToValue>(
        &mut self,
        clauses: &str,
        params: &[Value<'_>],
        keys: &[K],
    ) -> Result<Vec<T>> {
        self.all_in(&format!("SELECT {} FROM {} {clauses}", T::COLUMNS, T::TABLE), params, keys)
    }

    pub(in crate::store) fn insert<T: Record>(&mut self, record: &T) -> Result<()> {
        self.insert_all(std::slice::from_ref(record), "")
    }

    pub(in crate::store) fn insert_all<T: Record>(&mut self, mut records: &[T], on_conflict: &str) -> Result<()> {
        let width = T::COLUMNS.matches(',').count() + 1 + T::DERIVED.matches(',').count();
        while !records.is_empty() {
            let size = self.rows_at_once(records.len());
            let rows: Vec<_> = (0..size).map(|row| placeholders(row * width + 1, width)).collect();
            let sql = format!(
                "INSERT INTO {} ({}{}) VALUES ({}) {on_conflict}",
                T::TABLE,
                T::COLUMNS,
                T::DERIVED,
                rows.join("), (")
            );
            while let Some((some, rest)) = records.split_at_checked(size) {
                match some {
                    [one] => self.execute(&sql, &one.values())?,
                    _ => self.execute(&sql, &some.iter().flat_map(T::values).collect::<Vec<_>>())?,
                }
                records = rest;
            }
        }
        Ok(())
    }

    /// Inserts the record, or overwrites the one with the same `key` columns.
    pub(in crate::store) fn upsert<T: Record>(&mut self, key: &str, record: &T) -> Result<()> {
        let columns = T::COLUMNS.split(", ").chain(T::DERIVED.split(", ").skip(1));
        let changes: Vec<_> = columns
            .filter(|name| !key.split(", ").any(|key| key == *name))
            .map(|name| format!("{name} = excluded.{name}"))
            .collect();
        self.insert_all(
            std::slice::from_ref(record),
            &format!("ON CONFLICT ({key}) DO UPDATE SET {}", changes.join(", ")),
        )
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
}
