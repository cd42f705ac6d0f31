//! Statements about the database itself, and none of its tables.

use crate::store::{Db, Error, Result};

impl Db<'_> {
    /// Shortens a SQLite file by up to `limit` pages that hold nothing, and says how many. PostgreSQL vacuums itself.
    pub(crate) fn return_free_pages(&mut self, limit: usize) -> Result<u64> {
        if self.is_postgres() {
            return Ok(0);
        }
        // It gives an empty row for each page.
        let mut returned = 0;
        self.connection.query(&format!("PRAGMA incremental_vacuum({limit})"), &[], &mut |_| {
            returned += 1;
            Ok(())
        })?;
        Ok(returned)
    }

    /// Reads every page of a SQLite file, and compares each index with its table.
    pub(crate) fn require_intact(&mut self) -> Result<()> {
        if self.is_postgres() {
            return Ok(());
        }
        match self.scalar::<String>("PRAGMA integrity_check(1)", &[])? {
            Some(verdict) if verdict != "ok" => {
                Err(Error::Broken(format!("it is damaged: {}", verdict.replace('\n', " "))))
            }
            _ => Ok(()),
        }
    }
}
