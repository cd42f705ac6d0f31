//! Settles an intent with what it has. Anyone can send it any number of transfers, so they are read a few at a time.

use super::MerchantTx;
use crate::{
    Result,
    domain::{
        Asset, Intent, IntentId, Reason, Reconciler, Refusal, Transfer, TransferId, TransferStatus, payments::actions,
    },
    store::{Db, LateTransfers, Walk},
};

const MAX_OFFERED: usize = 200;

fn asset_to_accept(db: &mut Db, reconciler: &Reconciler, intent: &Intent) -> Result<Asset> {
    let mut trial = intent.clone();
    let mut late = LateTransfers::of(db, intent)?;
    while !trial.choices().is_empty()
        && let Some(transfers) = late.next_few(db)?
    {
        for transfer in &transfers {
            reconciler.try_choosing(transfer, &mut trial);
        }
    }
    Ok(trial.asset)
}

impl MerchantTx<'_, '_> {
    /// Credits the late transfers, and also the `picked` ones, which name the intent but were not late.
    pub fn accept(&mut self, intent: &IntentId, picked: &[TransferId], force: bool) -> Result<Intent> {
        let mut intent = self.db.intent(&self.merchant.id, intent)?;
        actions::require_unsettled(&intent)?;
        self.require_undisputed(&intent)?;
        for id in picked {
            let mut transfer = self.uncredited_of(&intent, id)?;
            self.crediting(&mut transfer, &mut intent, |tx, transfer, intent| -> Result<()> {
                Ok(tx.reconciler.accept_picked(transfer, intent)?)
            })?;
            self.save_if_credited(&transfer)?;
        }

        self.credit_late_money(&mut intent)?;
        self.reconciler.settle_as_accepted(&mut intent)?;
        self.settle_by_hand(&mut intent, force)?;
        Ok(intent)
    }

    /// Only a rehearsal may stop here, since the intent is not saved.
    pub(crate) fn credit_late_money(&mut self, intent: &mut Intent) -> Result<()> {
        let asset = asset_to_accept(self.db, &self.reconciler, intent)?;
        let mut late = LateTransfers::of(self.db, intent)?;
        while let Some(transfers) = late.next_few(self.db)? {
            for mut transfer in transfers {
                self.crediting(&mut transfer, intent, |tx, transfer, intent| -> Result<()> {
                    tx.reconciler.accept_if_late(transfer, intent, &asset);
                    Ok(())
                })?;
                self.save_if_credited(&transfer)?;
            }
        }
        Ok(())
    }

    /// The uncredited transfers that name the intent, and that the merchant could pick.
    pub(crate) fn offered_for(&mut self, intent: &Intent) -> Result<Vec<Transfer>> {
        let mut offered = Vec::new();
        for status in [TransferStatus::Unmatched, TransferStatus::Dismissed] {
            for reason in Reason::ALL {
                offered.extend(Walk::new(intent, status, Some(*reason)).next_few(self.db)?);
            }
        }
        let reconciler = &self.reconciler;
        offered
            .retain(|transfer| reconciler.require_fit(transfer, intent).is_ok() && !reconciler.rules.is_dust(transfer));
        offered.sort_by_key(Transfer::chain_order);
        offered.truncate(MAX_OFFERED);
        Ok(offered)
    }

    fn uncredited_of(&mut self, intent: &Intent, id: &TransferId) -> Result<Transfer> {
        match self.db.find_transfer(&self.merchant.id, id)? {
            Some(transfer) if transfer.is_uncredited() && transfer.intent.as_ref() == Some(&intent.id) => {
                Ok(transfer.require_readable("unreadable")?)
            }
            _ => {
                let why = format!("the transfer {id:.80} is not uncredited money that names this payment");
                Err(Refusal::conflict("transfer_not_unmatched", why).into())
            }
        }
    }

    fn save_if_credited(&mut self, transfer: &Transfer) -> Result<()> {
        if transfer.status != TransferStatus::Credited {
            return Ok(());
        }

        Ok(self.save_transfer(transfer)?)
    }
}
