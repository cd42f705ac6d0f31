//! An empty database for each run, which fails when told to.

use std::{
    collections::HashSet,
    env,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use lumenhook::store::{Connection, Dialect, Error, PostgresUrl, Result, Row, Signal, Sqlite, Value};
use tokio::runtime::Runtime;

use super::chaos::Fuse;
use crate::support::new_postgres_database;

type Shared = Arc<Mutex<Box<dyn Connection>>>;

pub fn postgres_server() -> Option<String> {
    env::var("LUMENHOOK_TEST_POSTGRES").ok()
}

pub struct Databases<'a> {
    runtime: &'a Runtime,
    /// Emptied for each run, since making the tables and preparing the statements takes longer than most scripts.
    sqlite: Shared,
}

impl<'a> Databases<'a> {
    pub fn new(runtime: &'a Runtime) -> Self {
        Self { runtime, sqlite: Arc::new(Mutex::new(Box::new(Sqlite::in_memory().unwrap()))) }
    }

    pub fn empty(&self) -> FaultyDatabase {
        if let Some(server) = postgres_server() {
            let url: PostgresUrl = self.runtime.block_on(new_postgres_database(&server)).parse().unwrap();
            return FaultyDatabase { connection: Arc::new(Mutex::new(url.connection())), fuse: Fuse::default() };
        }
        let database = FaultyDatabase { connection: self.sqlite.clone(), fuse: Fuse::default() };
        delete_all_rows(database.connection().as_mut()).unwrap();
        database
    }
}

fn delete_all_rows(sqlite: &mut dyn Connection) -> Result<()> {
    let mut script = String::from("BEGIN; PRAGMA defer_foreign_keys = ON;");
    sqlite.query("SELECT name FROM sqlite_schema WHERE type = 'table'", &[], &mut |row| {
        let Value::Text(table) = row.get(0)? else { panic!("a table has no name") };
        if table == "meta" {
            script += "DELETE FROM meta WHERE name <> 'schema_version';";
        } else {
            script += &format!("DELETE FROM {table};");
        }
        Ok(())
    })?;
    sqlite.script(&(script + "COMMIT;"))
}

/// Fails at any statement, before a commit, or just after one, as a crash before the answer would.
pub struct FaultyDatabase {
    connection: Shared,
    pub fuse: Fuse,
}

impl FaultyDatabase {
    fn connection(&self) -> MutexGuard<'_, Box<dyn Connection>> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn step(&self) -> Result<()> {
        if self.fuse.trips() {
            return Err(Error::Unavailable("a simulated failure".into()));
        }
        Ok(())
    }
}

impl Connection for FaultyDatabase {
    fn dialect(&self) -> Dialect {
        self.connection().dialect()
    }

    fn begin(&mut self, writes: bool) -> Result<()> {
        self.step()?;
        self.connection().begin(writes)
    }

    fn commit(&mut self, signals: &HashSet<Signal>) -> Result<()> {
        self.step()?;
        self.connection().commit(signals)?;
        self.step()
    }

    fn rollback(&mut self) {
        self.connection().rollback();
    }

    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.step()?;
        self.connection().execute(sql, params)
    }

    fn change(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.step()?;
        self.connection().change(sql, params)
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.step()?;
        self.connection().query(sql, params, each)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.connection().script(sql)
    }
}
