//! Queries on the transactions that were written for a payout, or submitted for a payout or an invoice's intent.

use crate::domain::Time;
use crate::store::{Db, Result};

impl Db<'_> {
    /// Says whether it is new.
    pub(crate) fn note_envelope(&mut self, subject: &str, tx_hash: &str, valid_until: Time) -> Result<bool> {
        let sql = "INSERT INTO envelopes (subject, tx_hash, valid_until) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        Ok(self.connection.change(sql, params![subject, tx_hash, valid_until])? > 0)
    }

    pub(crate) fn has_envelope(&mut self, subject: &str, tx_hash: &str) -> Result<bool> {
        self.exists("envelopes", "WHERE subject = ?1 AND tx_hash = ?2", params![subject, tx_hash])
    }

    pub(crate) fn forget_envelope(&mut self, subject: &str, tx_hash: &str) -> Result<()> {
        self.execute("DELETE FROM envelopes WHERE subject = ?1 AND tx_hash = ?2", params![subject, tx_hash])
    }

    /// The latest time bound of the subject's, unless that is before `since`.
    pub fn last_time_bound(&mut self, subject: &str, since: Time) -> Result<Option<Time>> {
        let bounds: Vec<Time> =
            self.column("SELECT valid_until FROM envelopes WHERE subject = ?1", params![subject])?;
        Ok(bounds.into_iter().max().filter(|last| *last >= since))
    }

    pub(crate) fn prune_envelopes(&mut self, cutoff: Time, limit: usize) -> Result<u64> {
        self.connection.change(
            "DELETE FROM envelopes WHERE valid_until < ?1 AND subject IN
                 (SELECT subject FROM envelopes WHERE valid_until < ?1 LIMIT ?2)",
            params![cutoff, limit],
        )
    }
}
