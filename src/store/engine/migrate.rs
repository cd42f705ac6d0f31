//! Brings the schema up to date, and ties the database to one network.

use std::borrow::Cow;

use crate::domain::Network;
use crate::store::{Db, Dialect, Error, Result};

/// A released migration is never edited; a change is a new file at the end of this list.
const MIGRATIONS: &[&str] = &[include_str!("../migrations/0001_initial.sql")];

/// An arbitrary number that names the migration lock among PostgreSQL's advisory locks.
const MIGRATION_LOCK: i64 = 0x6c75_6d65_6e68_6f6b;

/// These tables have several indexes that start with the merchant. Among many small merchants,
/// PostgreSQL would take any of them for good enough, and read all of a large merchant's rows.
const PLAN_FOR_THE_LARGEST_MERCHANT: &str = "
    ALTER TABLE intents ALTER merchant SET (n_distinct = 1);
    ALTER TABLE transfers ALTER merchant SET (n_distinct = 1);
    ALTER TABLE payouts ALTER merchant SET (n_distinct = 1);
    ALTER TABLE bindings ALTER merchant SET (n_distinct = 1);
    ALTER TABLE deliveries ALTER merchant SET (n_distinct = 1)";

impl Db<'_> {
    pub(in crate::store) fn migrate(&mut self, network: &Network) -> Result<()> {
        if self.is_postgres() {
            self.connection.script(&format!("SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"))?;
        }
        self.upgrade_schema()?;
        self.claim_for_network(network)
    }

    fn upgrade_schema(&mut self) -> Result<()> {
        let create_meta = "CREATE TABLE IF NOT EXISTS meta (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL)";
        self.connection.script(create_meta)?;

        let version = self.meta_number("schema_version")? as usize;
        let known = MIGRATIONS.len();
        if version > known {
            return Err(Error::Broken(format!(
                "its schema version is {version}, newer than the {known} that this lumenhook knows; upgrade lumenhook"
            )));
        }

        for migration in &MIGRATIONS[version..] {
            let sql = in_dialect(migration, self.connection.dialect());
            self.connection.script(&sql)?;
            self.set_meta("schema_version", &known.to_string())?;
        }
        if self.is_postgres() && version == 0 {
            self.connection.script(PLAN_FOR_THE_LARGEST_MERCHANT)?;
        }
        Ok(())
    }

    /// A new database becomes `network`'s, and any other must be so already.
    fn claim_for_network(&mut self, network: &Network) -> Result<()> {
        match self.meta("network")? {
            None => self.set_meta("network", network.passphrase()),
            Some(stored) if stored == network.passphrase() => Ok(()),
            Some(stored) => Err(Error::Broken(format!(
                "it belongs to the network {stored:?}, but the settings name {:?}; each network needs its own database",
                network.passphrase()
            ))),
        }
    }
}

fn in_dialect(migration: &str, dialect: Dialect) -> Cow<'_, str> {
    match dialect {
        Dialect::Sqlite => migration.into(),
        // Text sorts by its bytes, as in SQLite, so that pages come in the same order.
        Dialect::Postgres => migration.replace(" WITHOUT ROWID", "").replace(" TEXT", " TEXT COLLATE \"C\"").into(),
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    /// A database that has run a migration never runs it again, so it would miss an edit.
    #[test]
    fn released_migrations_are_unchanged() {
        let released = ["3d13b68abe5a48e8f54cc344eb657683c372e50ae71d093e118dc3a5369fb402"];
        let digests: Vec<_> = super::MIGRATIONS.iter().map(|sql| hex::encode(Sha256::digest(sql))).collect();
        assert_eq!(digests, released);
    }
}
