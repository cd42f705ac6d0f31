//! Expires intents by the ledger's clock, a small batch at a time.

use super::Bookkeeper;
use crate::{
    domain::{Account, MerchantId, Scope, Time},
    store::Result,
};

const BATCH: usize = 200;

impl Bookkeeper {
    /// Expires some of the intents that a reader's progress has proved late. Says whether more
    /// may remain, so that the caller can read new payments in between.
    pub async fn expire_overdue(&self, reader: &Scope) -> Result<bool> {
        let (reader, margin) = (reader.clone(), self.rules.margin());
        let mut more = false;
        for (account, merchant, through) in self.store.read(move |db| db.accounts_with_overdue(&reader, margin)).await?
        {
            more |= self.expire_through(&merchant, &account, through).await?;
        }
        Ok(more)
    }

    /// One batch for one account, all of whose transfers up to `through` are stored.
    pub async fn expire_through(&self, merchant: &MerchantId, account: &Account, through: Time) -> Result<bool> {
        let account = account.clone();
        self.work(merchant, move |work| {
            let mut overdue = work.db.overdue_intents(&account, through - work.books.rules.margin(), BATCH)?;
            for intent in &mut overdue {
                work.books.expire(intent, through);
                work.db.update_intent(intent)?;
            }
            Ok(overdue.len() == BATCH)
        })
        .await
    }
}
