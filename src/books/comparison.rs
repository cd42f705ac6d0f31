//! Compares the balances that a provider gave with the books at the same ledger.

use std::collections::BTreeMap;

use super::MerchantTx;
use crate::{
    domain::{
        Adjustment, AdjustmentKind, Amount, Asset, Balance, Cause, Cut, LedgerClose, Stretch, Time, WatchedAccount,
    },
    store::{Db, Result},
};

/// An account's balances at the end of one ledger.
#[derive(Clone, Debug)]
pub struct Reading {
    pub account: WatchedAccount,
    pub ledger: u32,
    /// That ledger did not close before this.
    pub not_before: Time,
    /// For each listed asset that the account can hold. Without a trustline or an account, it is zero.
    pub amounts: BTreeMap<Asset, Amount>,
    pub account_exists: bool,
    /// The listed assets that it cannot receive, and why.
    pub obstacles: Option<String>,
}

/// One asset of a reading, beside the books.
struct Line {
    asset: Asset,
    amount: Amount,
    /// `None` at the first comparison.
    before: Option<Balance>,
    /// What the chain has beyond the books.
    difference: Amount,
}

struct Comparison {
    end: Cut,
    lines: Vec<Line>,
}

impl Reading {
    /// The ledgers that hold the cause, if the books differ. The watcher must have read through this ledger.
    pub(crate) fn stretch_in_doubt(&self, db: &mut Db) -> Result<Option<Stretch>> {
        let mut differing = self.compare(db)?.lines;
        differing.retain(|line| !line.difference.is_zero());
        let earlier = differing.into_iter().filter_map(|line| line.before);
        let after = earlier.filter(|before| before.epoch == self.account.epoch).map(|before| before.ledger).min();
        Ok(after.map(|after| Stretch { after, through: self.ledger }))
    }

    fn compare(&self, db: &mut Db) -> Result<Comparison> {
        let stored = db.balances(&self.account.id)?;
        let mut comparison = Comparison { end: Cut { at: self.not_before, ledger: self.ledger }, lines: Vec::new() };
        for (asset, &amount) in &self.amounts {
            let before = stored.iter().find(|balance| balance.asset == *asset).cloned();
            let is_outdated = before
                .as_ref()
                .is_some_and(|before| (before.epoch, before.ledger) >= (self.account.epoch, self.ledger));
            if is_outdated {
                continue;
            }

            let start = before.as_ref().map_or(Cut::before(self.not_before), Balance::cut);
            let end = &mut comparison.end;
            end.at = end.at.max(start.at);
            let mut entered = Amount::ZERO;
            db.for_each_entry(&self.account, asset, start.at..Time::NEVER, |epoch, close, figures| {
                if Cut::after(close) > start && (epoch, close.ledger) <= (self.account.epoch, self.ledger) {
                    entered += figures.net();
                    end.at = end.at.max(close.at);
                }
            })?;

            let difference = before.as_ref().map_or(Amount::ZERO, |before| amount - before.amount - entered);
            comparison.lines.push(Line { asset: asset.clone(), amount, before, difference });
        }
        Ok(comparison)
    }
}

impl MerchantTx<'_, '_> {
    /// Makes the reading the account's latest comparison. Whatever the books lack becomes a discrepancy.
    pub(crate) fn record_comparison(&mut self, reading: &Reading) -> Result<()> {
        let Reading { account, ledger, .. } = reading;
        self.db.set_balance_unreadable(&account.id, false)?;
        self.db.set_obstacles(&account.id, reading.obstacles.as_deref())?;
        let Comparison { end, lines } = reading.compare(self.db)?;
        for Line { asset, amount, before, difference } in lines {
            let first = Balance {
                merchant: account.merchant.clone(),
                account: account.id.clone(),
                asset: asset.clone(),
                amount,
                epoch: account.epoch,
                ledger: *ledger,
                at: end.at,
                first_epoch: account.epoch,
                first_ledger: *ledger,
                first_at: end.at,
            };
            let Some(before) = before else {
                self.db.save(&first)?;
                continue;
            };

            if before.epoch == account.epoch {
                self.add_discrepancy(before.discrepancy(account.epoch, before.ledger, end, difference))?;
            } else if !difference.is_zero() {
                // A reset erases what the account held, and no transaction says so.
                let close = LedgerClose { ledger: *ledger, at: end.at };
                self.adjust(&[Adjustment::new(
                    account,
                    &Cause::Reset { epoch: account.epoch },
                    close,
                    AdjustmentKind::Other,
                    asset,
                    difference,
                )])?;
            }
            let Balance { first_epoch, first_ledger, first_at, .. } = before;
            self.db.save(&Balance { first_epoch, first_ledger, first_at, ..first })?;
        }
        Ok(())
    }
}
