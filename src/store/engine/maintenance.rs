//! Statements about the database itself, and none of its tables.

use std::fmt;

use super::copy::TABLES;
use crate::store::{Db, Error, Result};

/// The tables are in PostgreSQL's default schema.
pub(crate) struct Exposure {
    /// The roles other than the owner that may read the webhook secrets.
    pub readers: Vec<String>,
}

impl fmt::Display for Exposure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the tables are in the schema public, which some hosts expose through an API, secrets and all")?;
        if !self.readers.is_empty() {
            write!(f, "; {} can read them", self.readers.join(", "))?;
        }
        f.write_str(". docs/deployment.md shows how to give them a schema of their own")
    }
}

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

    /// Supabase and PostgREST serve tables to anyone on the web, as these roles, and grant them each new table.
    pub(super) fn withhold_from_web_roles(&mut self) -> Result<()> {
        if !self.is_postgres() {
            return Ok(());
        }
        let revocations: Vec<String> = self.column(
            &format!(
                "SELECT DISTINCT format('REVOKE ALL ON %I FROM %I', relname, rolname)
                 FROM pg_class, aclexplode(relacl), pg_roles
                 WHERE pg_class.oid IN (SELECT to_regclass(name) FROM unnest('{{leases,{}}}'::text[]) AS name)
                   AND pg_has_role(relowner, 'USAGE') AND grantee = pg_roles.oid AND grantee <> relowner
                   AND rolname IN ('anon', 'anonymous', 'web_anon', 'authenticated')",
                TABLES.join(",")
            ),
            &[],
        )?;
        for revocation in revocations {
            self.connection.script(&revocation)?;
        }
        Ok(())
    }

    /// Other roles may still have been granted the tables, which hold webhook secrets.
    pub(crate) fn exposure(&mut self) -> Result<Option<Exposure>> {
        if !self.is_postgres() || self.scalar::<String>("SELECT current_schema()", &[])?.as_deref() != Some("public") {
            return Ok(None);
        }
        let readers = self.column(
            "SELECT COALESCE((SELECT rolname FROM pg_roles WHERE oid = grantee), 'PUBLIC')
             FROM pg_class, aclexplode(relacl)
             WHERE pg_class.oid = to_regclass('endpoints') AND privilege_type = 'SELECT' AND grantee <> relowner",
            &[],
        )?;
        Ok(Some(Exposure { readers }))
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
