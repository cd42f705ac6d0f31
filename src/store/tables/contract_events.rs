//! Queries on the contract events that have been seen, which are kept in the `emissions` table.

use crate::domain::{Address, ContractEvent, ContractEventKind};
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
        let raw = match &contract_event.says {
            ContractEventKind::Unreadable { raw } => Some(raw),
            _ => None,
        };
        // A reading that succeeds takes the place of one that did not.
        let changed = self.connection.change(
            "INSERT INTO emissions VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (contract, id)
             DO UPDATE SET subject = excluded.subject, approvals = excluded.approvals, raw = NULL
             WHERE emissions.raw IS NOT NULL AND excluded.raw IS NULL",
            params![contract, key, subject, contract_event.approvals().len(), raw],
        )?;
        if changed == 0 {
            return Ok(None);
        }

        let seen = self.all("SELECT id, approvals FROM emissions WHERE subject = ?1", params![subject])?;
        Ok(Some(contract_event.approvals_before(&seen)))
    }
}
