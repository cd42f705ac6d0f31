//! Enters transfers and adjustments in their accounts' totals, and keeps the books equal to the balances.

use std::collections::BTreeMap;

use super::MerchantTx;
use crate::{
    domain::{
        Account, Adjustment, AdjustmentKind, Amount, Asset, Balance, Cause, Discrepancy, DiscrepancyId, Entry,
        LedgerClose, Refusal, WatchedAccount,
    },
    store::Result,
};

impl MerchantTx<'_, '_> {
    /// Call once for whatever has just been stored.
    pub(super) fn post(&mut self, entries: impl Iterator<Item = Entry>) -> Result<()> {
        let mut by_account: BTreeMap<Account, Vec<Entry>> = BTreeMap::new();
        for entry in entries {
            self.totals.enter(&entry);
            by_account.entry(entry.account.clone()).or_default().push(entry);
        }
        for (account, entries) in &by_account {
            self.explain_with(account, entries)?;
        }
        Ok(())
    }

    /// An entry for a ledger that has been compared is money that was unexplained until now.
    fn explain_with(&mut self, account: &Account, entries: &[Entry]) -> Result<()> {
        for stored in self.db.balances(account)? {
            let mut balance = stored.clone();
            for entry in entries.iter().filter(|entry| entry.asset == stored.asset) {
                if balance.has_passed(entry) {
                    self.enter_late(&balance, entry)?;
                }
            }
            if balance != stored {
                self.db.save(&balance)?;
            }
        }
        Ok(())
    }

    /// Takes the entry's amount out of whatever has stood in for it.
    fn enter_late(&mut self, balance: &Balance, entry: &Entry) -> Result<()> {
        let amount = entry.figures.net();
        let reset = self.db.adjustment(&Cause::Reset { epoch: entry.epoch }.id(&entry.account, &entry.asset))?;
        if let Some(reset) = reset.filter(|reset| entry.close.ledger <= reset.ledger) {
            let correction = Adjustment { amount: -amount, ..reset.clone() };
            self.totals.enter(&Entry::of_adjustment(&correction));
            return self.db.save(&Adjustment { amount: reset.amount - amount, ..reset });
        }
        let covering = self.discrepancies_of(&entry.account, &entry.asset)?.into_iter().filter(|it| it.covers(entry));
        match covering.min_by_key(|known| known.ledger - known.after_ledger) {
            Some(known) => {
                // Its ledger closed no earlier than the entry's.
                let closed_at = known.closed_at.max(entry.close.at);
                self.db.save_discrepancy(&Discrepancy { amount: known.amount - amount, closed_at, ..known })
            }
            None => self.add_discrepancy(balance.discrepancy_around(entry)),
        }
    }

    fn discrepancies_of(&mut self, account: &Account, asset: &Asset) -> Result<Vec<Discrepancy>> {
        let mut known = self.db.discrepancies(&self.merchant.id)?;
        known.retain(|known| known.account == *account && known.asset == *asset);
        Ok(known)
    }

    pub(super) fn add_discrepancy(&mut self, new: Discrepancy) -> Result<()> {
        if new.amount.is_zero() {
            return Ok(());
        }
        for mut known in self.discrepancies_of(&new.account, &new.asset)? {
            if known.absorb(&new) {
                return self.db.save_discrepancy(&known);
            }
        }
        self.db.save_discrepancy(&new)
    }

    /// Stores those that are new. A second reading replaces the first, so a provider's wrong amount or date heals.
    pub(crate) fn adjust(&mut self, adjustments: &[Adjustment]) -> Result<()> {
        let mut entries = Vec::new();
        for adjustment in adjustments {
            match self.db.adjustment(&adjustment.id)? {
                Some(stored) if stored.is_read_as(adjustment) => continue,
                Some(stored) => entries.push(Entry::of_adjustment(&stored).reversed()),
                None => {}
            }
            self.db.save(adjustment)?;
            entries.push(Entry::of_adjustment(adjustment));
        }
        self.post(entries.into_iter())
    }

    /// Gives up on explaining it: it becomes an adjustment of the kind `other`.
    /// `expected` is the amount that the merchant has seen, if they say.
    pub(crate) fn write_off(&mut self, id: &DiscrepancyId, expected: Option<Amount>) -> crate::Result<Adjustment> {
        let discrepancy = self.db.discrepancy(&self.merchant.id, id)?;
        let Discrepancy { account, asset, epoch, ledger, closed_at, amount, .. } = discrepancy.clone();
        if expected.is_some_and(|expected| expected != amount) {
            return Err(Refusal::changed(format!("the unexplained amount is now {amount}")).into());
        }
        let account = self.db.account(&account)?.ok_or_else(|| Refusal::not_found("account_not_found"))?;

        let occasion = self.context.id();
        let cause = Cause::WriteOff { id: &occasion };
        let close = LedgerClose { ledger, at: closed_at };
        let account = WatchedAccount { epoch, ..account };
        let adjustment = Adjustment::new(&account, &cause, close, AdjustmentKind::Other, asset, amount);
        self.db.save(&adjustment)?;
        self.totals.enter(&Entry::of_adjustment(&adjustment));
        self.db.save_discrepancy(&Discrepancy { amount: Amount::ZERO, ..discrepancy })?;
        Ok(adjustment)
    }
}
