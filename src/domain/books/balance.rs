//! Balances as the chain gave them, and the differences from the books that nothing has explained.
//!
//! One rule holds after every commit: an account's first balance, plus all entries and discrepancies
//! since, equals its latest balance. So whatever is entered for a ledger that was already compared
//! takes the same amount out of a discrepancy.

use crate::domain::{
    Account, Amount, Asset, Cut, DiscrepancyId, Entry, LedgerClose, MerchantId, Time, books::figures::start_of_hour,
    ids,
};

/// Every account is compared at least daily, and no day has more ledgers than this.
const LEDGERS_IN_A_DAY: u32 = 17_280;

/// The latest comparison of one account's balance in one asset, and where the first one was.
///
/// A provider tells the ledger of a balance, but not when it closed. The times here are the latest that are
/// known not to be after it: nothing happened to the account between such a time and its ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Balance {
    pub merchant: MerchantId,
    pub account: Account,
    pub asset: Asset,
    pub amount: Amount,
    pub epoch: u32,
    pub ledger: u32,
    pub at: Time,
    pub first_epoch: u32,
    pub first_ledger: u32,
    pub first_at: Time,
}

/// The ledgers after one, and through another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub after: u32,
    pub through: u32,
}

/// By how much a balance changed in a stretch of ledgers, beyond all that the books have for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Discrepancy {
    pub id: DiscrepancyId,
    pub merchant: MerchantId,
    pub account: Account,
    pub asset: Asset,
    pub epoch: u32,
    pub after_ledger: u32,
    pub ledger: u32,
    /// A statement counts it at this time, which is the end of its stretch.
    pub closed_at: Time,
    pub amount: Amount,
}

impl Balance {
    pub fn cut(&self) -> Cut {
        Cut { at: self.at, ledger: self.ledger }
    }

    pub fn first_cut(&self) -> Cut {
        Cut { at: self.first_at, ledger: self.first_ledger }
    }

    /// Whether the entry is found late, for a ledger that has been compared. The balance may learn from it
    /// that its own ledger closed later than was known.
    pub(crate) fn has_passed(&mut self, entry: &Entry) -> bool {
        let LedgerClose { ledger, at } = entry.close;
        if entry.epoch == self.first_epoch && ledger <= self.first_ledger {
            self.first_at = self.first_at.max(at);
        }
        if entry.epoch == self.epoch && ledger <= self.ledger {
            self.at = self.at.max(at);
        }
        self.first_cut() < entry.cut() && entry.cut() <= self.cut()
    }

    /// One account's assets are compared at the same ledger, and only one of them may have learned when that closed.
    pub(crate) fn learn_times_from(&mut self, other: &Self) {
        if (self.first_epoch, self.first_ledger) == (other.first_epoch, other.first_ledger) {
            self.first_at = self.first_at.max(other.first_at);
        }
        if (self.epoch, self.ledger) == (other.epoch, other.ledger) {
            self.at = self.at.max(other.at);
        }
    }

    /// For an entry that is found late in a stretch where the books agreed. Something else must have cancelled it
    /// out, between the same two comparisons.
    pub(crate) fn discrepancy_around(&self, entry: &Entry) -> Discrepancy {
        let LedgerClose { ledger, at } = entry.close;
        let mut after = ledger.saturating_sub(LEDGERS_IN_A_DAY);
        if entry.epoch == self.first_epoch {
            after = after.max(self.first_ledger);
        }
        let mut end = entry.cut();
        if entry.epoch == self.epoch {
            end.at = self.at.min(at + Time::DAY);
            end.ledger = self.ledger.min(ledger.saturating_add(LEDGERS_IN_A_DAY));
        }
        self.discrepancy(entry.epoch, after, end, -entry.figures.net())
    }

    pub(crate) fn discrepancy(&self, epoch: u32, after_ledger: u32, end: Cut, amount: Amount) -> Discrepancy {
        let place = format!("{epoch} {after_ledger} {}", end.ledger);
        Discrepancy {
            id: DiscrepancyId::unchecked(ids::derive(&[self.account.as_str(), &self.asset.to_string(), &place])),
            merchant: self.merchant.clone(),
            account: self.account.clone(),
            asset: self.asset.clone(),
            epoch,
            after_ledger,
            ledger: end.ledger,
            closed_at: end.at,
            amount,
        }
    }
}

impl Discrepancy {
    pub fn cut(&self) -> Cut {
        Cut { at: self.closed_at, ledger: self.ledger }
    }

    pub(crate) fn stretch(&self) -> Stretch {
        Stretch { after: self.after_ledger, through: self.ledger }
    }

    pub(crate) fn covers(&self, entry: &Entry) -> bool {
        self.epoch == entry.epoch && self.after_ledger < entry.close.ledger && entry.close.ledger <= self.ledger
    }

    /// Takes in `new` if the two are best seen as one, and says whether it did. This bounds how many
    /// there can be, and lets a true reading of a balance withdraw a false one.
    pub(crate) fn absorb(&mut self, new: &Self) -> bool {
        let overlaps = new.after_ledger < self.ledger && self.after_ledger < new.ledger;
        let shares_the_hour = start_of_hour(new.closed_at) == start_of_hour(self.closed_at);
        let takes_it_back = new.after_ledger == self.ledger && new.amount == -self.amount;
        if new.epoch != self.epoch || !(overlaps || shares_the_hour || takes_it_back) {
            return false;
        }
        self.after_ledger = self.after_ledger.min(new.after_ledger);
        self.ledger = self.ledger.max(new.ledger);
        self.closed_at = self.closed_at.max(new.closed_at);
        self.amount += new.amount;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{
        Figures,
        testing::{account, merchant, signed, time, usdc},
    };

    /// First compared at ledger 100, and last at ledger 200. A ledger closes each second.
    fn balance() -> Balance {
        Balance {
            merchant: merchant(),
            account: account("shop"),
            asset: usdc(),
            amount: signed("50"),
            epoch: 0,
            ledger: 200,
            at: time(195),
            first_epoch: 0,
            first_ledger: 100,
            first_at: time(95),
        }
    }

    #[test]
    fn an_entry_is_late_between_the_first_comparison_and_the_last() {
        let cases = [(90, false), (100, false), (101, true), (198, true), (200, true), (201, false)];
        for (ledger, is_late) in cases {
            let close = LedgerClose { ledger, at: time(ledger.into()) };
            let entry = Entry { account: account("shop"), asset: usdc(), epoch: 0, close, figures: Figures::default() };
            assert_eq!(balance().has_passed(&entry), is_late, "ledger {ledger}");
        }
    }

    #[test]
    fn what_cancelled_a_late_entry_is_within_a_day_of_it() {
        let cases = [
            // (the last comparison, the entry's ledger, the stretch to search)
            (200, 150, Stretch { after: 100, through: 200 }),
            (900_000, 150, Stretch { after: 100, through: 17_430 }),
            (900_000, 500_000, Stretch { after: 482_720, through: 517_280 }),
        ];
        for (last, ledger, stretch) in cases {
            let balance = Balance { ledger: last, at: time(last.into()), ..balance() };
            let close = LedgerClose { ledger, at: time(ledger.into()) };
            let entry = Entry { account: account("shop"), asset: usdc(), epoch: 0, close, figures: Figures::default() };
            assert_eq!(balance.discrepancy_around(&entry).stretch(), stretch, "ledger {ledger} of {last}");
        }
    }

    #[test]
    fn a_discrepancy_of_five_takes_in_what_belongs_to_it() {
        let of = |after, ledger: u32, amount| {
            balance().discrepancy(0, after, Cut { at: time(ledger.into()), ledger }, signed(amount))
        };
        let cases = [
            ("its payment is found", of(149, 150, "-5"), Some("0")),
            ("a fee in it is found", of(199, 200, "0.1"), Some("5.1")),
            ("more goes missing within the hour", of(300, 400, "2"), Some("7")),
            ("more goes missing the next day", of(200, 90_000, "2"), None),
            ("the next day's reading takes it back", of(200, 90_000, "-5"), Some("0")),
            ("as much goes the other way, much later", of(80_000, 90_000, "-5"), None),
            ("the same ledgers of a new chain", Discrepancy { epoch: 1, ..of(149, 150, "-5") }, None),
        ];
        for (name, new, sum) in cases {
            let mut known = of(100, 200, "5");
            assert_eq!(known.absorb(&new).then_some(known.amount), sum.map(signed), "{name}");
        }
    }

    #[test]
    fn a_ledger_has_one_time_for_all_assets() {
        let cases = [
            (Balance { first_at: time(103), ..balance() }, (103, 195)),
            (Balance { at: time(204), ..balance() }, (95, 204)),
            (Balance { first_at: time(90), at: time(190), ..balance() }, (95, 195)),
            (Balance { first_ledger: 150, first_at: time(150), ..balance() }, (95, 195)),
            (Balance { epoch: 1, at: time(300), ..balance() }, (95, 195)),
        ];
        for (other, (first, latest)) in cases {
            let mut balance = balance();
            balance.learn_times_from(&other);
            assert_eq!((balance.first_at, balance.at), (time(first), time(latest)), "{other:?}");
        }
    }
}
