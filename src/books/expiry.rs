//! Expires intents by the ledger's clock and this machine's, a small batch at a time.

use super::Bookkeeper;
use crate::{
    domain::{Account, MerchantId, Time, WatchScope},
    store::Result,
};

const BATCH: usize = 200;

impl Bookkeeper {
    /// Expires some of the intents that a checkpoint's progress has proved late. Says whether more
    /// may remain, so that the caller can read new payments in between.
    pub async fn expire_overdue(&self, scope: &WatchScope) -> Result<bool> {
        let scope = scope.clone();
        let margin = self.rules.margin();
        let accounts = self.store.read(move |db| db.accounts_with_overdue(&scope, margin)).await?;

        let mut more_may_remain = false;
        for (account, merchant, through) in accounts {
            let batch_was_full = self.expire_through(&merchant, &account, through).await?;
            if batch_was_full {
                more_may_remain = true;
            }
        }
        Ok(more_may_remain)
    }

    /// One batch for one account, all of whose transfers up to `through` are stored. Says whether it was full.
    pub async fn expire_through(&self, merchant: &MerchantId, account: &Account, through: Time) -> Result<bool> {
        let account = account.clone();
        self.transact(merchant, move |tx| {
            let cutoff = tx.reconciler.latest_passed_deadline(through);
            let mut overdue = tx.db.overdue_intents(&account, cutoff, BATCH)?;
            for intent in &mut overdue {
                tx.reconciler.expire(intent, through);
                tx.db.update_intent(intent)?;
            }
            Ok(overdue.len() == BATCH)
        })
        .await
    }
}
