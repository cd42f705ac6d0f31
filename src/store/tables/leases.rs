//! Queries on leases, which give a task to one replica at a time.

use std::time::Duration;

use crate::store::{Db, Dialect, Result};

impl Db<'_> {
    /// Takes or renews the lease `name`, if it is free, has run out or is already `holder`'s.
    /// Only the database's clock is compared, so replicas need not agree on the time.
    pub fn hold_lease(&mut self, name: &str, holder: &str, term: Duration) -> Result<bool> {
        let now = match self.connection.dialect() {
            Dialect::Postgres => "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
            Dialect::Sqlite => "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
        };
        let sql = format!(
            "INSERT INTO leases VALUES (?1, ?2, {now} + ?3) ON CONFLICT (name)
             DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
             WHERE leases.holder = excluded.holder OR leases.expires_at < {now}"
        );
        let changed = self.connection.change(&sql, params![name, holder, term])?;
        Ok(changed == 1)
    }

    pub fn release_lease(&mut self, name: &str, holder: &str) -> Result<()> {
        self.execute("DELETE FROM leases WHERE name = ?1 AND holder = ?2", params![name, holder])
    }
}
