//! Merchant actions: each loads what it touches, lets the domain decide, and saves.

use super::MerchantTx;
use crate::{
    domain::{Binding, Intent, IntentId, Refusal, Transfer, TransferId, TransferStatus, actions},
    store::Result,
};

/// What becomes of a transfer that was held for a binding's review, once the hold ends.
#[derive(Clone, Copy, PartialEq)]
enum AfterHold {
    Reconcile,
    LeaveUncredited,
}

impl MerchantTx<'_, '_> {
    pub fn assign(&mut self, transfer: &TransferId, intent: &IntentId, force: bool) -> Result<Transfer> {
        let mut transfer = self.released(transfer)?;
        let mut intent = self.db.intent(&self.merchant.id, intent)?;
        self.reconciler.assign(&mut transfer, &mut intent)?;
        self.count_if_credited(&transfer);
        self.db.update_transfer(&transfer)?;
        self.settle_by_hand(&mut intent, force)?;
        Ok(transfer)
    }

    pub fn accept(&mut self, intent: &IntentId, force: bool) -> Result<Intent> {
        let mut intent = self.db.intent(&self.merchant.id, intent)?;
        let mut transfers = self.db.transfers_of(&self.merchant.id, &[&intent.id])?;
        transfers.retain(Transfer::is_uncredited);

        self.reconciler.accept(&mut intent, &mut transfers)?;

        for transfer in &transfers {
            if transfer.status == TransferStatus::Credited {
                self.count_if_credited(transfer);
                self.db.update_transfer(transfer)?;
            }
        }
        self.settle_by_hand(&mut intent, force)?;
        Ok(intent)
    }

    /// The last step of `assign` and `accept`: an order must not ship twice, and its payer may have to be bound.
    fn settle_by_hand(&mut self, intent: &mut Intent, force: bool) -> Result<()> {
        if !force && let Some(other) = self.db.settled_sibling(intent)? {
            let why = format!("payment {other} has the same reference_id and has settled; send force to go ahead");
            return Err(Refusal::conflict("reference_already_settled", why).into());
        }
        self.with_payer(intent, intent.payer.clone(), |reconciler, intent, payer| {
            reconciler.bind_by_hand(intent, payer)
        })?;
        self.db.update_intent(intent)
    }

    pub fn dismiss(&mut self, transfer: &TransferId) -> Result<Transfer> {
        let mut transfer = self.released(transfer)?;
        actions::dismiss(&mut transfer)?;
        self.db.update_transfer(&transfer)?;
        Ok(transfer)
    }

    pub fn cancel(&mut self, intent: &IntentId) -> Result<Intent> {
        let mut intent = self.db.intent(&self.merchant.id, intent)?;
        self.reconciler.cancel(&mut intent)?;
        self.db.update_intent(&intent)?;
        Ok(intent)
    }

    /// Rebinds the customer, and gives their held money another pass through the reconciler.
    pub fn approve(&mut self, customer_id: &str) -> Result<Binding> {
        let mut binding = self.binding(customer_id)?;
        self.reconciler.approve(&mut binding)?;
        self.db.save_binding(&binding)?;
        self.release_all(customer_id, AfterHold::Reconcile)?;
        self.binding(customer_id)
    }

    pub fn revoke(&mut self, customer_id: &str) -> Result<Binding> {
        let mut binding = self.binding(customer_id)?;
        self.reconciler.revoke(&mut binding)?;
        self.db.save_binding(&binding)?;
        self.release_all(customer_id, AfterHold::LeaveUncredited)?;
        Ok(binding)
    }

    fn binding(&mut self, customer_id: &str) -> Result<Binding> {
        let binding = self.db.binding(&self.merchant.id, customer_id)?;
        binding.ok_or_else(|| Refusal::not_found("binding_not_found").into())
    }

    fn release_all(&mut self, customer_id: &str, after: AfterHold) -> Result<()> {
        for mut transfer in self.db.held_transfers(&self.merchant.id, customer_id)? {
            self.release(&mut transfer, after)?;
            self.db.update_transfer(&transfer)?;
        }
        Ok(())
    }

    /// Loads a transfer that the merchant is about to dispose of, which ends any hold on it.
    pub(super) fn released(&mut self, id: &TransferId) -> Result<Transfer> {
        let mut transfer = self.db.transfer(&self.merchant.id, id)?;
        self.end_hold(&mut transfer)?;
        Ok(transfer)
    }

    /// Lets the intent that `transfer` holds, if any, expire again. The caller saves or deletes the transfer.
    pub(super) fn end_hold(&mut self, transfer: &mut Transfer) -> Result<()> {
        self.release(transfer, AfterHold::LeaveUncredited)
    }

    fn release(&mut self, transfer: &mut Transfer, after: AfterHold) -> Result<()> {
        if !transfer.held {
            return Ok(());
        }
        let Some(named) = &transfer.intent else { return Ok(()) };
        let mut intent = self.db.intent(&self.merchant.id, named)?;
        actions::release(transfer, &mut intent);
        if after == AfterHold::Reconcile {
            self.reconcile(transfer, Some(&mut intent))?;
        }
        self.db.update_intent(&intent)
    }
}
