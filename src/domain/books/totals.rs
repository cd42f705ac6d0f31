//! Running totals: what each account's entries and credits add up to, by the hour and the asset.

use std::{collections::BTreeMap, ops};

use super::figures::start_of_hour;
use crate::domain::{Account, Amount, Asset, Entry, Figures, Movement, Time};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TotalKey {
    pub account: Account,
    pub hour: Time,
    pub asset: Asset,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Total {
    pub figures: Figures,
    /// The part of what was received that has been credited to a payment or a deposit address.
    pub credited: Amount,
    /// How many transfers that is.
    pub credits: i64,
}

impl ops::AddAssign for Total {
    fn add_assign(&mut self, more: Self) {
        self.figures += more.figures;
        self.credited += more.credited;
        self.credits += more.credits;
    }
}

/// What is yet to be added to the stored totals.
#[derive(Default)]
pub(crate) struct Totals(pub BTreeMap<TotalKey, Total>);

impl Totals {
    pub fn enter(&mut self, entry: &Entry) {
        self.of(&entry.account, entry.close.at, &entry.asset).figures += entry.figures;
    }

    /// Money counts in the hour in which it arrived, however much later it is credited.
    pub fn credit(&mut self, movement: &Movement) {
        let total = self.of(&movement.account, movement.closed_at, &movement.asset);
        total.credited += movement.amount;
        total.credits += 1;
    }

    pub fn take_back(&mut self, movement: &Movement) {
        let total = self.of(&movement.account, movement.closed_at, &movement.asset);
        total.credited += -movement.amount;
        total.credits -= 1;
    }

    fn of(&mut self, account: &Account, at: Time, asset: &Asset) -> &mut Total {
        let key = TotalKey { account: account.clone(), hour: start_of_hour(at), asset: asset.clone() };
        self.0.entry(key).or_default()
    }
}
