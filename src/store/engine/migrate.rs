//! Brings the schema up to date, and ties the database to one network.

use std::borrow::Cow;

use crate::domain::Network;
use crate::store::{Db, Dialect, Error, Result};

/// One text for both databases, with the differences made by [`first_in_dialect`].
const FIRST: &str = include_str!("../migrations/0001_initial.sql");

/// A released migration is never edited; a change is a new entry at the end of this list.
const LATER: &[Migration] = &[
    Migration {
        sqlite: include_str!("../migrations/0002_selling.sqlite.sql"),
        postgres: include_str!("../migrations/0002_selling.postgres.sql"),
    },
    Migration {
        sqlite: include_str!("../migrations/0003_balances.sqlite.sql"),
        postgres: include_str!("../migrations/0003_balances.postgres.sql"),
    },
    Migration {
        sqlite: include_str!("../migrations/0004_people.sqlite.sql"),
        postgres: include_str!("../migrations/0004_people.postgres.sql"),
    },
    Migration::for_both(include_str!("../migrations/0005_load.sql")),
    Migration::for_both(include_str!("../migrations/0006_names.sql")),
    Migration {
        sqlite: include_str!("../migrations/0007_plain.sqlite.sql"),
        postgres: include_str!("../migrations/0007_plain.postgres.sql"),
    },
    Migration::for_both(include_str!("../migrations/0008_defaults.sql")),
    Migration {
        sqlite: include_str!("../migrations/0009_recovery.sqlite.sql"),
        postgres: include_str!("../migrations/0009_recovery.postgres.sql"),
    },
    Migration {
        sqlite: include_str!("../migrations/0010_proof.sqlite.sql"),
        postgres: include_str!("../migrations/0010_proof.postgres.sql"),
    },
    Migration {
        sqlite: include_str!("../migrations/0011_stories.sqlite.sql"),
        postgres: include_str!("../migrations/0011_stories.postgres.sql"),
    },
    Migration {
        sqlite: include_str!("../migrations/0012_wallets.sqlite.sql"),
        postgres: include_str!("../migrations/0012_wallets.postgres.sql"),
    },
    Migration {
        sqlite: include_str!("../migrations/0013_envelopes.sqlite.sql"),
        postgres: include_str!("../migrations/0013_envelopes.postgres.sql"),
    },
    Migration {
        sqlite: include_str!("../migrations/0014_alerts.sqlite.sql"),
        postgres: include_str!("../migrations/0014_alerts.postgres.sql"),
    },
    Migration {
        sqlite: include_str!("../migrations/0015_platforms.sqlite.sql"),
        postgres: include_str!("../migrations/0015_platforms.postgres.sql"),
    },
];

struct Migration {
    sqlite: &'static str,
    postgres: &'static str,
}

impl Migration {
    const fn for_both(sql: &'static str) -> Self {
        Self { sqlite: sql, postgres: sql }
    }
}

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
        self.withhold_from_web_roles()?;
        self.claim_for_network(network)
    }

    fn upgrade_schema(&mut self) -> Result<()> {
        let create_meta = "CREATE TABLE IF NOT EXISTS meta (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL)";
        self.connection.script(create_meta)?;

        let version = self.meta_number("schema_version")? as usize;
        let known = 1 + LATER.len();
        if version > known {
            return Err(Error::Broken(format!(
                "its schema version is {version}, newer than the {known} that this lumenhook knows; upgrade lumenhook"
            )));
        }

        if version == known {
            return Ok(());
        }

        let is_new = version == 0;
        if is_new {
            tracing::info!("there is no stored data; making a new database");
            self.connection.script(&first_in_dialect(self.connection.dialect()))?;
            if self.is_postgres() {
                self.connection.script(PLAN_FOR_THE_LARGEST_MERCHANT)?;
            }
        }
        for (migration, number) in LATER.iter().zip(2..) {
            if number > version {
                self.run_steps(migration, number, is_new)?;
            }
        }
        self.set_meta("schema_version", &known.to_string())
    }

    /// All of it is one transaction, so a kill at any step leaves the database as it was.
    fn run_steps(&mut self, migration: &Migration, number: usize, is_new: bool) -> Result<()> {
        let sql = if self.is_postgres() { migration.postgres } else { migration.sqlite };
        let steps: Vec<_> = sql.split("\n\n").filter(|step| step.contains(';')).collect();
        for (step, place) in steps.iter().zip(1..) {
            if !is_new {
                tracing::warn!("upgrading the database to schema {number}: step {place} of {}", steps.len());
            }
            self.connection.script(step)?;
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

fn first_in_dialect(dialect: Dialect) -> Cow<'static, str> {
    match dialect {
        Dialect::Sqlite => FIRST.into(),
        // Text sorts by its bytes, as in SQLite, so that pages come in the same order.
        Dialect::Postgres => FIRST.replace(" WITHOUT ROWID", "").replace(" TEXT", " TEXT COLLATE \"C\"").into(),
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    /// A database that has run a migration never runs it again, so it would miss an edit.
    #[test]
    fn released_migrations_are_unchanged() {
        let released = [
            "3d13b68abe5a48e8f54cc344eb657683c372e50ae71d093e118dc3a5369fb402",
            "e0ad4c5b2c5770ce21e27b872b3774867ed173d986651a4b27a722546e0ef8e0",
            "ab413f52875f025e758dc7edebafa231cb1ccc3628dfaff38f9b31739071eb65",
            "5ffc0e984a80d48de7b40b1806a248c9e2b801a1302d2e53c67ed4b3b641e737",
            "e0fdf13bf9e0e16f43fb4ce75ac52530d148d2fede5cf4eb5cfa08a722ac7d88",
            "ef519e71da734183e2ee5da7aecc6c3afce6fe2f8e035ab4c16ea1e06c8e0539",
            "5cf8f8fea715b54d0f09563c3725423c9ae698849fe6652afe8ad0a72041e6c2",
            "9bcafdd9e7e6989eb2eac1ae29474e3dd50a8ab14ceefb65cad28065a12d2b4f",
            "9bcafdd9e7e6989eb2eac1ae29474e3dd50a8ab14ceefb65cad28065a12d2b4f",
        ];
        let later = super::LATER.iter().flat_map(|migration| [migration.sqlite, migration.postgres]);
        let texts = [super::FIRST].into_iter().chain(later);
        let digests: Vec<_> = texts.map(|sql| hex::encode(Sha256::digest(sql))).collect();
        assert_eq!(digests[..released.len()], released);
    }
}
