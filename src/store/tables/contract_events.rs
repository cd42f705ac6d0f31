//! Queries on the contract events that have been seen.

use crate::domain::{Address, ContractEvent, ContractEventKind, Time};
use crate::store::{Db, Result};

impl Db<'_> {
    /// Records a contract's event. Gives `None` if it was seen before, and otherwise how many
    /// approvals its subject's previous event showed.
    pub(crate) fn record_contract_event(
        &mut self,
        contract: &Address,
        key: &str,
        subject: &str,
        contract_event: &ContractEvent,
    ) -> Result<Option<usize>> {
        let raw = match &contract_event.kind {
            ContractEventKind::Unreadable { raw } => Some(raw),
            _ => None,
        };
        // A reading that succeeds takes the place of one that did not.
        let changed = self.connection.change(
            "INSERT INTO contract_events (contract, id, subject, approvals, raw) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (contract, id)
             DO UPDATE SET subject = excluded.subject, approvals = excluded.approvals, raw = NULL
             WHERE contract_events.raw IS NOT NULL AND excluded.raw IS NULL",
            params![contract, key, subject, contract_event.approvals().len(), raw],
        )?;
        if changed == 0 {
            return Ok(None);
        }

        self.execute("UPDATE contract_events SET quiet_since = NULL WHERE subject = ?1", params![subject])?;
        let seen = self.all("SELECT id, approvals FROM contract_events WHERE subject = ?1", params![subject])?;
        Ok(Some(contract_event.approvals_before(&seen)))
    }

    /// Whether `record_contract_event` would have nothing to add.
    pub(crate) fn has_contract_event(&mut self, contract: &Address, key: &str, event: &ContractEvent) -> Result<bool> {
        let is_unreadable = matches!(event.kind, ContractEventKind::Unreadable { .. });
        let clauses = "WHERE contract = ?1 AND id = ?2 AND (raw IS NULL OR ?3 = CAST(1 AS BIGINT))";
        self.exists("contract_events", clauses, params![contract, key, is_unreadable])
    }

    /// Dates up to `limit` that are new, or whose subject has had a new one. Says how many.
    pub(crate) fn date_contract_events(&mut self, now: Time, limit: usize) -> Result<u64> {
        self.connection.change(
            "UPDATE contract_events SET quiet_since = ?1
             WHERE (contract, id) IN (SELECT contract, id FROM contract_events WHERE quiet_since IS NULL LIMIT ?2)",
            params![now, limit],
        )
    }

    /// Forgets up to `limit` whose subject has been quiet since before `cutoff`. Says how many.
    pub(crate) fn prune_contract_events(&mut self, cutoff: Time, limit: usize) -> Result<u64> {
        self.connection.change(
            "DELETE FROM contract_events
             WHERE (contract, id) IN (SELECT contract, id FROM contract_events WHERE quiet_since < ?1 LIMIT ?2)",
            params![cutoff, limit],
        )
    }
}
