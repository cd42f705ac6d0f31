//! Merchant actions: each loads what it touches, lets the domain decide, and saves.

use super::MerchantTx;
use crate::{
    domain::{
        Amount, Binding, Intent, IntentId, Payout, PayoutId, PayoutInstruction, Refusal, Transfer, TransferId,
        TransferStatus, actions, payout::Origin,
    },
    store::Result,
};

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
        let mut loose = self.db.transfers_of(&self.merchant.id, &[&intent.id])?;
        loose.retain(Transfer::is_uncredited);
        self.reconciler.accept(&mut intent, &mut loose)?;
        for transfer in loose.iter().filter(|transfer| transfer.status == TransferStatus::Credited) {
            self.count_if_credited(transfer);
            self.db.update_transfer(transfer)?;
        }
        self.settle_by_hand(&mut intent, force)?;
        Ok(intent)
    }

    /// The last step of both: an order must not ship twice, and its payer may have to be bound.
    fn settle_by_hand(&mut self, intent: &mut Intent, force: bool) -> Result<()> {
        if let Some(other) = self.db.settled_sibling(intent)?.filter(|_| !force) {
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

    pub fn refund_intent(
        &mut self,
        intent: &IntentId,
        amount: Option<Amount>,
        instruction: PayoutInstruction,
    ) -> Result<Payout> {
        let mut intent = self.db.intent(&self.merchant.id, intent)?;
        let payout = Payout::refund_intent(&mut intent, amount, instruction, &mut self.context)?;
        self.db.update_intent(&intent)?;
        self.db.save_payout(&payout)?;
        Ok(payout)
    }

    pub fn refund_transfer(
        &mut self,
        transfer: &TransferId,
        amount: Option<Amount>,
        instruction: PayoutInstruction,
    ) -> Result<Payout> {
        let mut transfer = self.released(transfer)?;
        let payout = Payout::refund_transfer(&mut transfer, amount, instruction, &mut self.context)?;
        self.db.update_transfer(&transfer)?;
        self.db.save_payout(&payout)?;
        Ok(payout)
    }

    pub fn cancel_payout(&mut self, payout: &PayoutId) -> Result<Payout> {
        let merchant = &self.merchant.id;
        let mut payout = self.db.payout(merchant, payout)?;
        let mut intent = payout.intent.as_ref().map(|id| self.db.intent(merchant, id)).transpose()?;
        let mut transfer = payout.transfer.as_ref().map(|id| self.db.transfer(merchant, id)).transpose()?;
        payout.cancel(Origin { intent: intent.as_mut(), transfer: transfer.as_mut() }, self.context.now)?;
        intent.iter().try_for_each(|intent| self.db.update_intent(intent))?;
        transfer.iter().try_for_each(|transfer| self.db.update_transfer(transfer))?;
        self.db.save_payout(&payout)?;
        Ok(payout)
    }

    /// Rebinds the customer, and gives their held money another pass through the reconciler.
    pub fn approve(&mut self, customer_id: &str) -> Result<Binding> {
        let mut binding = self.binding(customer_id)?;
        self.reconciler.approve(&mut binding)?;
        self.db.save_binding(&binding)?;
        self.release_all(customer_id, true)?;
        self.binding(customer_id)
    }

    pub fn revoke(&mut self, customer_id: &str) -> Result<Binding> {
        let mut binding = self.binding(customer_id)?;
        self.reconciler.revoke(&mut binding)?;
        self.db.save_binding(&binding)?;
        self.release_all(customer_id, false)?;
        Ok(binding)
    }

    fn binding(&mut self, customer_id: &str) -> Result<Binding> {
        Ok(self.db.binding(&self.merchant.id, customer_id)?.ok_or_else(|| Refusal::not_found("binding_not_found"))?)
    }

    fn release_all(&mut self, customer_id: &str, reconcile: bool) -> Result<()> {
        for mut transfer in self.db.held_transfers(&self.merchant.id, customer_id)? {
            self.release(&mut transfer, reconcile)?;
            self.db.update_transfer(&transfer)?;
        }
        Ok(())
    }

    /// Loads a transfer that the merchant is about to dispose of, which ends any hold on it.
    fn released(&mut self, id: &TransferId) -> Result<Transfer> {
        let mut transfer = self.db.transfer(&self.merchant.id, id)?;
        self.release(&mut transfer, false)?;
        Ok(transfer)
    }

    fn release(&mut self, transfer: &mut Transfer, reconcile: bool) -> Result<()> {
        let Some(named) = transfer.intent.as_ref().filter(|_| transfer.held) else { return Ok(()) };
        let mut intent = self.db.intent(&self.merchant.id, named)?;
        actions::release(transfer, &mut intent);
        if reconcile {
            self.reconcile(transfer, Some(&mut intent))?;
        }
        self.db.update_intent(&intent)
    }
}
