//! Queries on the facts that hold for a whole database.

use crate::store::{Db, Error, Result};

impl Db<'_> {
    /// Held by every change to merchants, accounts and the set of checkpoints. Locks are taken in
    /// the order: this one, merchants by id, the platform, checkpoints.
    pub fn lock_directory(&mut self) -> Result<()> {
        let sql = format!("SELECT value FROM meta WHERE name = 'network' {}", self.locking("FOR UPDATE"));
        self.scalar::<String>(&sql, &[])?;
        Ok(())
    }

    /// How many network resets the operator has accepted.
    pub fn epoch(&mut self) -> Result<u32> {
        self.meta_number("epoch")
    }

    pub fn set_epoch(&mut self, epoch: u32) -> Result<()> {
        self.set_meta("epoch", &epoch.to_string())
    }

    /// A digest of what the settings last said of merchants and contracts.
    pub(crate) fn adopted_settings(&mut self) -> Result<Option<String>> {
        self.meta("adopted_settings")
    }

    pub(crate) fn set_adopted_settings(&mut self, digest: &str) -> Result<()> {
        self.set_meta("adopted_settings", digest)
    }

    pub(in crate::store) fn meta(&mut self, name: &str) -> Result<Option<String>> {
        self.scalar("SELECT value FROM meta WHERE name = ?1", params![name])
    }

    /// Zero if it has never been set.
    pub(in crate::store) fn meta_number(&mut self, name: &str) -> Result<u32> {
        let Some(text) = self.meta(name)? else {
            return Ok(0);
        };
        text.parse().map_err(|_| Error::Broken(format!("its {name} is not a number")))
    }

    pub(in crate::store) fn set_meta(&mut self, name: &str, value: &str) -> Result<()> {
        self.execute(
            "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            params![name, value],
        )
    }
}
