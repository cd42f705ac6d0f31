//! Passes an unused account to another merchant, so that a mistyped address does not keep its owner out.

use super::Directory;
use crate::{
    Result,
    domain::{MerchantId, Refusal, WatchedAccount},
    store::Signal,
};

impl Directory<'_, '_> {
    /// Gives the account as it is afterwards.
    pub(super) fn hand_over(&mut self, account: WatchedAccount, to: &MerchantId) -> Result<WatchedAccount> {
        if let Some(reason) = self.reason_to_keep(&account)? {
            let why =
                format!("the account {} belongs to the merchant {}, which {reason}", account.id, account.merchant);
            return Err(Refusal::conflict("account_in_use", why).into());
        }

        // This fences a watcher that has read a page for the old owner, and has yet to store it.
        if let Some(scope) = &account.checkpoint
            && let Some(mut checkpoint) = self.db.checkpoint(scope)?
        {
            self.db.advance_checkpoint(&mut checkpoint)?;
            self.db.signal(Signal::Checkpoints);
        }

        self.db.move_balances(&account, to)?;
        let account = WatchedAccount { merchant: to.clone(), ..account };
        self.db.save(&account)?;
        Ok(account)
    }

    fn reason_to_keep(&mut self, account: &WatchedAccount) -> Result<Option<&'static str>> {
        let owner = self.db.lock_merchant(&account.merchant)?;
        let reason = if self.db.has_transfer(&owner.id, &account.id)? {
            Some("has transfers on it")
        } else if self.db.has_open_intent(&owner.id, &account.id)? {
            Some("has an open payment on it")
        } else if self.db.has_active_address(&owner.id, &account.id)? {
            Some("has an active deposit address on it")
        } else if self.db.has_open_payout(&owner.id, &account.id)? {
            Some("has an unclaimed or pending payout from it")
        } else if account.retired_at.is_none() && !owner.disabled {
            Some("still uses it; give that merchant another account, or disable it")
        } else {
            None
        };
        Ok(reason)
    }
}
