//! One account's part in its merchant's statement.
//!
//! Balances are worked out from the latest comparison. Whole hours come from the stored totals, so only the entries
//! of the two hours at a period's ends are read.

use std::{ops::Range, time::Duration};

use crate::{
    domain::{
        Adjustment, AdjustmentKind, Amount, Asset, Assets, Balance, Cause, Cut, Discrepancy, Figures, LedgerClose,
        MerchantId, Time, WatchedAccount,
        books::figures::{HOUR, start_of_hour},
    },
    store::{Db, Result},
};

/// One account, with what is known of its balances.
pub(super) struct Book {
    pub account: WatchedAccount,
    pub balances: Vec<Balance>,
    discrepancies: Vec<Discrepancy>,
}

/// The first comparison of any of them in `asset`.
pub(super) fn first_cut<'a>(books: impl IntoIterator<Item = &'a Book>, asset: &Asset) -> Option<Cut> {
    books.into_iter().filter_map(|book| book.balance(asset)).map(Balance::first_cut).min()
}

impl Book {
    /// One for each account that the merchant has had.
    pub fn all_of(db: &mut Db, merchant: &MerchantId, assets: &Assets) -> Result<Vec<Self>> {
        let unexplained = db.discrepancies(merchant)?;
        let mut books = Vec::new();
        for account in db.accounts_of_merchant(merchant)? {
            let mut balances = db.balances(&account.id)?;
            balances.retain(|balance| assets.all().contains(&balance.asset));
            for other in balances.clone() {
                for balance in &mut balances {
                    balance.learn_times_from(&other);
                }
            }
            let discrepancies = unexplained.iter().filter(|it| it.account == account.id).cloned().collect();
            books.push(Self { account, balances, discrepancies });
        }
        Ok(books)
    }

    fn balance(&self, asset: &Asset) -> Option<&Balance> {
        self.balances.iter().find(|balance| balance.asset == *asset)
    }

    pub fn is_watched(&self) -> bool {
        self.account.checkpoint.is_some()
    }

    /// Where its comparisons begin and end, between two seconds.
    pub fn compared(&self, db: &mut Db) -> Result<Option<Range<Cut>>> {
        let first = self.balances.iter().map(Balance::first_cut).min();
        let latest = self.balances.iter().map(Balance::cut).max();
        let Some((first, latest)) = first.zip(latest) else { return Ok(None) };
        Ok(Some(self.between_seconds(db, first)?..self.between_seconds(db, latest)?))
    }

    /// The end of the cut's second, or its start if a later ledger of that second has changed the account.
    fn between_seconds(&self, db: &mut Db, cut: Cut) -> Result<Cut> {
        let end = cut.next_second();
        let mut is_shared = self.discrepancies.iter().any(|it| cut < it.cut() && it.cut() < end);
        for balance in &self.balances {
            db.for_each_entry(&self.account, &balance.asset, cut.at..end.at, |_, close, _| {
                is_shared |= Cut::after(close) > cut;
            })?;
        }
        Ok(if is_shared { Cut::before(cut.at) } else { end })
    }

    /// What the account brought when it was first compared, and what it took along when it was no longer watched.
    /// `opened` is the merchant's first comparison, whose account brought nothing: its balance is the first opening.
    ///
    /// They are worked out and not stored, because each entry that is found late changes them.
    pub fn coming_and_going(&self, db: &mut Db, asset: &Asset, opened: Cut) -> Result<Vec<Adjustment>> {
        let adjustment = |cause, Cut { at, ledger }, amount| {
            let close = LedgerClose { ledger, at };
            Adjustment::new(&self.account, &cause, close, AdjustmentKind::Other, asset.clone(), amount)
        };
        let mut adjustments = Vec::new();
        if let Some(first) = self.balance(asset).map(Balance::first_cut).filter(|first| *first > opened) {
            let brought = self.share_at(db, asset, opened, first)? - self.change(db, asset, opened, first)?;
            adjustments.push(adjustment(Cause::AccountCame, first, brought));
        }
        if let Some(gone) = self.gone_at(db, asset, opened)? {
            adjustments.push(adjustment(Cause::AccountWent, gone, -self.share_at(db, asset, opened, gone)?));
        }
        adjustments.retain(|adjustment| !adjustment.amount.is_zero());
        Ok(adjustments)
    }

    /// Its part of the merchant's balance. `None` for an issuer, which has no balance of its own asset, and for a
    /// time that its comparisons have yet to reach.
    pub fn held_at(&self, db: &mut Db, asset: &Asset, opened: Cut, cut: Cut) -> Result<Option<Amount>> {
        let is_ahead = self.is_watched() && self.balance(asset).is_some_and(|latest| cut > latest.cut().next_second());
        if is_ahead || asset.issuer() == Some(&self.account.id) {
            return Ok(None);
        }
        if self.gone_at(db, asset, opened)?.is_some_and(|gone| gone <= cut) {
            return Ok(Some(Amount::ZERO));
        }
        self.share_at(db, asset, opened, cut).map(Some)
    }

    /// Its balance, or before its first comparison only what has been entered for it since `opened`.
    fn share_at(&self, db: &mut Db, asset: &Asset, opened: Cut, cut: Cut) -> Result<Amount> {
        match self.balance(asset) {
            Some(latest) if cut > latest.cut() => Ok(latest.amount + self.change(db, asset, latest.cut(), cut)?),
            Some(latest) if cut >= latest.first_cut() || latest.first_cut() == opened => {
                Ok(latest.amount - self.change(db, asset, cut, latest.cut())?)
            }
            _ if cut < opened => Ok(-self.change(db, asset, cut, opened)?),
            _ => self.change(db, asset, opened, cut),
        }
    }

    /// Just after the last that is known of it. `None` while it is watched.
    fn gone_at(&self, db: &mut Db, asset: &Asset, opened: Cut) -> Result<Option<Cut>> {
        if self.is_watched() {
            return Ok(None);
        }
        let mut last = self.balance(asset).map_or(opened, Balance::cut);
        let since = last.at;
        db.for_each_entry(&self.account, asset, since..Time::NEVER, |_, close, _| last = last.max(Cut::after(close)))?;
        Ok(Some(Cut { at: last.at + Duration::from_secs(1), ..last }))
    }

    fn change(&self, db: &mut Db, asset: &Asset, start: Cut, end: Cut) -> Result<Amount> {
        Ok(self.figures(db, asset, start, end)?.net() + self.unexplained(asset, start, end))
    }

    /// Of the entries after `start`, through `end`.
    pub fn figures(&self, db: &mut Db, asset: &Asset, start: Cut, end: Cut) -> Result<Figures> {
        if start >= end {
            return Ok(Figures::default());
        }
        let first_hour = start_of_hour(start.at);
        let ends_on_the_hour = end == Cut::before(start_of_hour(end.at));
        let after_last_hour = if ends_on_the_hour { end.at } else { start_of_hour(end.at) + HOUR };
        let mut sum = db.total(&self.account.id, asset, first_hour..after_last_hour)?;

        let just_after_start = Time::from_millis(start.at.millis() + 1);
        db.for_each_entry(&self.account, asset, first_hour..just_after_start, |_, close, figures| {
            if Cut::after(close) <= start {
                sum += -figures;
            }
        })?;
        db.for_each_entry(&self.account, asset, end.at..after_last_hour, |_, close, figures| {
            if Cut::after(close) > end {
                sum += -figures;
            }
        })?;
        Ok(sum)
    }

    pub fn unexplained(&self, asset: &Asset, start: Cut, end: Cut) -> Amount {
        let is_within = |it: &&Discrepancy| it.asset == *asset && start < it.cut() && it.cut() <= end;
        self.discrepancies.iter().filter(is_within).map(|discrepancy| discrepancy.amount).sum()
    }
}
