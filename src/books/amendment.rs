//! Changes an intent. A later deadline counts the money that it makes punctual.

use super::MerchantTx;
use crate::{
    Result,
    domain::{Intent, IntentChange, IntentId, Reason, TransferStatus},
    store::{self, LateTransfers, TransferFilter, Window},
};

/// Of the late records that cannot be read. Any one of them keeps the intent from expiring.
const MAX_HELD: usize = 200;

impl MerchantTx<'_, '_> {
    pub fn change_intent(&mut self, id: &IntentId, change: &IntentChange) -> Result<Intent> {
        let mut intent = self.db.intent(&self.merchant.id, id)?;
        let old_deadline = intent.expires_at;
        change.apply(&mut intent, self.context.now)?;
        self.db.amend_intent(&intent)?;

        if intent.expires_at > old_deadline {
            self.receive_late_money_again(&mut intent)?;
            self.hold_for_unreadable_records(&mut intent)?;
            self.save_intent(&intent)?;
        }
        Ok(intent)
    }

    /// In chain order and by the usual rules, so it may also turn out to be too much, or to need a review.
    fn receive_late_money_again(&mut self, intent: &mut Intent) -> store::Result<()> {
        let mut late = LateTransfers::of(self.db, intent)?;
        while let Some(transfers) = late.next_few(self.db)? {
            for mut transfer in transfers {
                if self.reconciler.is_acceptable(&transfer) {
                    transfer.status = TransferStatus::Unmatched;
                    self.reconcile(&mut transfer, Some(intent))?;
                    self.save_transfer(&transfer)?;
                }
            }
        }
        Ok(())
    }

    fn hold_for_unreadable_records(&mut self, intent: &mut Intent) -> store::Result<()> {
        let filter = TransferFilter {
            intent: Some(intent.id.clone()),
            reason: Some(Reason::Unreadable),
            status: Some(TransferStatus::Unmatched),
            ..TransferFilter::default()
        };
        for mut placeholder in self.db.list_transfers(&self.merchant.id, &filter, &Window::first(MAX_HELD))?.items {
            if !placeholder.held {
                self.reconciler.keep_unreadable(&mut placeholder, Some(intent));
                self.save_transfer(&placeholder)?;
            }
        }
        Ok(())
    }
}
