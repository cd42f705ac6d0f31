//! Expires intents by the ledger's clock and this machine's, a small batch at a time.

use super::Bookkeeper;
use crate::{
    domain::{Account, MerchantId, Proof, WatchScope},
    store::Result,
};

const BATCH: usize = 200;

impl Bookkeeper {
    /// Expires some of the intents of a checkpoint's accounts that `proof` shows to be late. Says whether more
    /// may remain, so that the caller can read new payments in between.
    pub(crate) async fn expire_overdue(&self, scope: &WatchScope, proof: impl Proof) -> Result<bool> {
        let mut more_may_remain = false;
        for (account, merchant) in self.accounts_with_overdue(scope, proof).await? {
            more_may_remain |= self.expire_batch(&merchant, &account, proof).await?;
        }
        Ok(more_may_remain)
    }

    pub(crate) async fn has_overdue(&self, scope: &WatchScope, proof: impl Proof) -> Result<bool> {
        Ok(!self.accounts_with_overdue(scope, proof).await?.is_empty())
    }

    async fn accounts_with_overdue(&self, scope: &WatchScope, proof: impl Proof) -> Result<Vec<(Account, MerchantId)>> {
        let scope = scope.clone();
        let margin = self.rules.margin();
        self.store.read(move |db| db.accounts_with_overdue(&scope, proof.read_through(), margin)).await
    }

    /// Says whether the batch was full.
    pub(crate) async fn expire_batch(
        &self,
        merchant: &MerchantId,
        account: &Account,
        proof: impl Proof,
    ) -> Result<bool> {
        let account = account.clone();
        self.transact(merchant, move |tx| {
            let cutoff = tx.reconciler.latest_passed_deadline(proof);
            let mut overdue = tx.db.overdue_intents(&account, cutoff, BATCH)?;
            for intent in &mut overdue {
                tx.reconciler.expire(intent, proof);
                tx.save_intent(intent)?;
            }
            Ok(overdue.len() == BATCH)
        })
        .await
    }
}
