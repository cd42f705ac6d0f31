//! Stores what a merchant's contract has emitted, and raises the events that relay it.

use super::MerchantTx;
use crate::{
    domain::{ContractEvent, ContractEventKind, contracts::relay::Contract},
    store::Result,
};

impl MerchantTx<'_, '_> {
    /// Gives how many of the contract's events were new.
    pub(super) fn relay(
        &mut self,
        contract: &Contract,
        epoch: u32,
        contract_events: &[ContractEvent],
    ) -> Result<usize> {
        let mut new = 0;
        for contract_event in contract_events {
            let key = contract_event.key(epoch);
            let subject = contract_event.subject(contract, epoch);
            let Some(approvals) = self.db.record_contract_event(&contract.id, &key, &subject, contract_event)? else {
                // It was stored before.
                continue;
            };
            if matches!(contract_event.kind, ContractEventKind::Unreadable { .. }) {
                tracing::warn!(contract = %contract.id, event = key, "keeping a contract event that cannot be decoded");
            }
            self.reconciler.events.extend(contract_event.relay(contract, epoch, approvals, self.context.now));
            new += 1;
        }
        Ok(new)
    }
}
