//! Merchant actions: each loads what it touches, lets the domain decide, and saves.

use super::MerchantTx;
use crate::{
    Result,
    domain::{AnyTransfer, Intent, IntentId, Refusal, Transfer, TransferId, payments::actions},
};

impl MerchantTx<'_, '_> {
    pub fn assign(&mut self, transfer: &TransferId, intent: &IntentId, force: bool) -> Result<Transfer> {
        let mut transfer = self.released(transfer)?.require_readable("unreadable")?;
        transfer.require_undisputed()?;
        let mut intent = self.db.intent(&self.merchant.id, intent)?;
        self.crediting(&mut transfer, &mut intent, |tx, transfer, intent| -> Result<()> {
            Ok(tx.reconciler.assign(transfer, intent)?)
        })?;
        if !force
            && intent.state.is_settled()
            && self.db.invoice_of(&intent)?.is_some_and(|invoice| invoice.is_left_short_by(&intent))
        {
            let why = "the payment asks for less than its invoice now lacks; send force to close the invoice with it";
            return Err(Refusal::conflict("invoice_short", why).into());
        }

        self.save_transfer(&transfer)?;
        self.settle_by_hand(&mut intent, force)?;
        Ok(transfer)
    }

    /// The last step of `assign` and `accept`: an order must not ship twice, and its payer may have to be bound.
    pub(super) fn settle_by_hand(&mut self, intent: &mut Intent, force: bool) -> Result<()> {
        if !force && let Some(other) = self.settled_in_place_of(intent)? {
            let why =
                format!("payment {other} is for the same order or invoice, and has settled; send force to go ahead");
            return Err(Refusal::conflict("reference_already_settled", why).into());
        }
        self.bind_payer_of(intent, None)?;
        Ok(self.save_intent(intent)?)
    }

    pub fn dismiss(&mut self, transfer: &TransferId) -> Result<AnyTransfer> {
        let mut transfer = self.released(transfer)?;
        actions::dismiss(&mut transfer)?;
        self.save_transfer(&transfer)?;
        Ok(transfer)
    }

    pub(crate) fn restore(&mut self, transfer: &TransferId) -> Result<AnyTransfer> {
        let mut transfer = self.db.transfer(&self.merchant.id, transfer)?;
        actions::restore(&mut transfer)?;
        self.save_transfer(&transfer)?;
        Ok(transfer)
    }

    pub fn cancel(&mut self, intent: &IntentId) -> Result<Intent> {
        let mut intent = self.db.intent(&self.merchant.id, intent)?;
        self.reconciler.cancel(&mut intent)?;
        self.save_intent(&intent)?;
        Ok(intent)
    }

    /// Loads a transfer that the merchant is about to dispose of, which ends any hold on it.
    pub(super) fn released(&mut self, id: &TransferId) -> Result<AnyTransfer> {
        let mut transfer = self.db.transfer(&self.merchant.id, id)?;
        self.end_hold(&mut transfer)?;
        Ok(transfer)
    }
}
