//! Credits money to intents, and keeps in step what depends on that: shares, bindings and earlier money.

use std::collections::btree_map::Entry::Vacant;

use super::MerchantTx;
use crate::{
    domain::{Intent, Reason, Transfer, TransferId, TransferStatus},
    store::{self, Result, Walk},
};

impl MerchantTx<'_, '_> {
    /// Passes an incoming transfer through the reconciler. The caller saves it and the intent.
    pub(super) fn reconcile(&mut self, transfer: &mut Transfer, intent: Option<&mut Intent>) -> Result<()> {
        let Some(intent) = intent else {
            self.reconciler.receive(transfer, None, None);
            return Ok(());
        };
        self.crediting(transfer, intent, |tx, transfer, intent| {
            tx.with_payer(intent, transfer.movement.payer(), |reconciler, intent, payer| {
                reconciler.receive(transfer, Some(intent), payer)
            })
        })?;

        if transfer.status == TransferStatus::Unmatched && transfer.reason == Some(Reason::PayerInReview) {
            self.review_if_parts_add_up(transfer, intent)?;
        }
        if transfer.status == TransferStatus::Credited && intent.state.is_settled() {
            self.bind_payer_of(intent, Some(&transfer.id))?;
        }
        Ok(())
    }

    /// Every credit to an intent passes here. `decide` may credit the transfer, which the caller then saves.
    pub(super) fn crediting<E: From<store::Error>>(
        &mut self,
        transfer: &mut Transfer,
        intent: &mut Intent,
        decide: impl FnOnce(&mut Self, &mut Transfer, &mut Intent) -> Result<(), E>,
    ) -> Result<(), E> {
        let asset_paid_in = intent.paid.nonzero().map(|_| intent.asset.clone());
        if asset_paid_in.is_some() && !intent.state.is_settled() {
            self.load_shares(intent, transfer)?;
        }
        decide(self, transfer, intent)?;
        if asset_paid_in.is_some_and(|asset| asset != intent.asset) {
            self.displace_earlier_money(intent)?;
        }
        Ok(())
    }

    /// Another option has taken over, so what was credited before is in the wrong asset.
    fn displace_earlier_money(&mut self, intent: &Intent) -> Result<()> {
        self.db.delete_shares(&intent.id)?;
        self.store_new_transfers()?;
        let mut credited = Walk::new(intent, TransferStatus::Credited, None);
        loop {
            let earlier = credited.next_few(self.db)?;
            if earlier.is_empty() {
                return Ok(());
            }
            for mut transfer in earlier {
                self.reconciler.displace(&mut transfer, intent);
                self.save_transfer(&transfer)?;
            }
        }
    }

    fn load_shares(&mut self, intent: &Intent, transfer: &Transfer) -> Result<()> {
        let shares = self.reconciler.shares.of(&intent.id);
        for payer in [intent.payer.clone(), transfer.movement.payer()] {
            if let Vacant(unknown) = shares.entry(payer) {
                let amount = self.db.share(&intent.id, unknown.key())?;
                unknown.insert(amount);
            }
        }
        Ok(())
    }

    /// `settled_by` is absent where the merchant or an invoice has settled the intent.
    pub(super) fn bind_payer_of(&mut self, intent: &mut Intent, settled_by: Option<&TransferId>) -> Result<()> {
        if !self.merchant.bind_customers || intent.customer_id.is_none() {
            return Ok(());
        }
        let account = match self.db.invoice_of(intent)? {
            Some(invoice) => invoice.main_payer(intent),
            None => intent.payer.clone(),
        };
        self.with_payer(intent, account, |reconciler, intent, payer| {
            reconciler.bind(intent, payer, settled_by.map_or(intent.id.as_str(), TransferId::as_str))
        })
    }
}
