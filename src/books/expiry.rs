//! Expires intents by the ledger's clock, a small batch at a time.

use super::Bookkeeper;
use crate::{
    domain::{Account, MerchantId, Time, WatchScope},
    store::Result,
};

const BATCH: usize = 200;

impl Bookkeeper {
    /// Expires some of the intents that a checkpoint's progress has proved late. Says whether more
    /// may remain, so that the caller can read new payments in between.
    pub async fn expire_overdue(&self, checkpoint: &WatchScope) -> Result<bool> {
        let (checkpoint, margin) = (checkpoint.clone(), self.rules.margin());
        let mut more = false;
        for (account, merchant, through) in
            self.store.read(move |db| db.accounts_with_overdue(&checkpoint, margin)).await?
        {
            more |= self.expire_through(&merchant, &account, through).await?;
        }
        Ok(more)
    }

    /// One batch for one account, all of whose transfers up to `through` are stored.
    pub async fn expire_through(&self, merchant: &MerchantId, account: &Account, through: Time) -> Result<bool> {
        let account = account.clone();
        self.transact(merchant, move |tx| {
            let mut overdue = tx.db.overdue_intents(&account, through - tx.reconciler.rules.margin(), BATCH)?;
            for intent in &mut overdue {
                tx.reconciler.expire(intent, through);
                tx.db.update_intent(intent)?;
            }
            Ok(overdue.len() == BATCH)
        })
        .await
    }
}
