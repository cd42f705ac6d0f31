//! The one rule that divides what has arrived into credited, not credited, being refunded and refunded. Every page and
//! answer shows its result, for a payment, a link, an address and a single transfer alike.

use std::collections::BTreeMap;

use super::tally::{Pile, Tally};
use crate::domain::{Amount, Asset, Reason};

/// All the piles of one subject.
#[derive(Clone, Debug, Default)]
pub struct Money(pub Vec<Pile>);

/// Of one asset. The four parts add up to `received`, unless a wallet has sent back more than it should.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Division {
    pub asset: Asset,
    pub received: Amount,
    pub credited: Amount,
    pub not_credited: BTreeMap<Reason, Amount>,
    pub refund_pending: Amount,
    pub refunded: Amount,
}

named_enum! {
    /// How far the money that a payment was credited has gone back.
    RefundStatus, "refund status" {
        /// The merchant keeps some of it.
        Partial = "partial",
        /// Refunds cover all of it, and one has yet to be sent.
        Pending = "pending",
        Full = "full",
    }
}

impl Money {
    /// In the order of the piles. An asset in which nothing has moved is left out.
    pub fn divisions(&self) -> Vec<Division> {
        let mut divisions: Vec<Division> = Vec::new();
        for Pile { asset, .. } in &self.0 {
            if divisions.iter().all(|division| division.asset != *asset) {
                divisions.push(self.division_of(asset));
            }
        }
        divisions.retain(|division| !division.received.is_zero());
        divisions
    }

    fn division_of(&self, asset: &Asset) -> Division {
        let mut whole = Tally::default();
        let mut by_fate: BTreeMap<Option<Reason>, Tally> = BTreeMap::new();
        for pile in self.0.iter().filter(|pile| pile.asset == *asset) {
            whole += pile.tally;
            *by_fate.entry(pile.reason).or_default() += pile.tally;
        }
        let uncredited = by_fate.iter().filter_map(|(reason, tally)| reason.zip(tally.kept().nonzero()));
        Division {
            asset: asset.clone(),
            received: whole.arrived,
            credited: by_fate.get(&None).map_or(Amount::ZERO, |tally| tally.kept()),
            not_credited: uncredited.collect(),
            refund_pending: whole.unsent,
            refunded: whole.refunded - whole.unsent,
        }
    }

    /// For a payment, which is credited one asset only.
    pub fn credited(&self) -> Tally {
        let mut credited = Tally::default();
        for pile in self.0.iter().filter(|pile| pile.reason.is_none()) {
            credited += pile.tally;
        }
        credited
    }

    /// For a payment. `None` unless its credited money has a refund.
    pub fn refund_status(&self) -> Option<RefundStatus> {
        let credited = self.credited();
        if credited.refunded.is_zero() {
            None
        } else if !credited.kept().is_zero() {
            Some(RefundStatus::Partial)
        } else if !credited.unsent.is_zero() {
            Some(RefundStatus::Pending)
        } else {
            Some(RefundStatus::Full)
        }
    }
}

impl Division {
    /// What the merchant holds of it and has not promised back, credited or not.
    pub fn kept(&self) -> Amount {
        self.credited + self.all_not_credited()
    }

    pub fn all_not_credited(&self) -> Amount {
        self.not_credited.values().copied().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::{RefundStatus::*, *};
    use crate::domain::testing::amount;

    const LATE: Option<Reason> = Some(Reason::AfterExpiry);

    /// What arrived, what its refunds count for, and how much of that is unsent.
    fn pile(reason: Option<Reason>, figures: [&str; 3]) -> Pile {
        let [arrived, refunded, unsent] = figures.map(amount);
        Pile { asset: Asset::Native, reason, tally: Tally { arrived, refunded, unsent } }
    }

    #[test]
    fn what_has_arrived_is_divided_into_four() {
        // Received, credited, not credited, being refunded and refunded.
        let cases = [
            ("paid", vec![pile(None, ["100", "0", "0"])], ["100", "100", "0", "0", "0"], None),
            ("a part promised", vec![pile(None, ["150", "10", "10"])], ["150", "140", "0", "10", "0"], Some(Partial)),
            ("all promised, some sent", vec![pile(None, ["9", "9", "5"])], ["9", "0", "0", "5", "4"], Some(Pending)),
            ("all sent", vec![pile(None, ["9", "9", "0"])], ["9", "0", "0", "0", "9"], Some(Full)),
            ("sent twice", vec![pile(None, ["9", "18", "0"])], ["9", "0", "0", "0", "18"], Some(Full)),
            (
                "a part of late money sent back",
                vec![pile(None, ["4", "0", "0"]), pile(LATE, ["6", "1", "0"])],
                ["10", "4", "5", "0", "1"],
                None,
            ),
            (
                "an intent's credits and its refunds are piles of their own",
                vec![pile(None, ["0", "3", "0"]), pile(None, ["10", "0", "0"])],
                ["10", "7", "0", "0", "3"],
                Some(Partial),
            ),
        ];
        for (name, piles, expected, refund_status) in cases {
            let money = Money(piles);
            let [it] = &money.divisions()[..] else { panic!("{name}: not one asset") };
            let not_credited = it.not_credited.values().copied().sum();
            let parts = [it.received, it.credited, not_credited, it.refund_pending, it.refunded];
            assert_eq!(parts, expected.map(amount), "{name}");
            assert_eq!(money.refund_status(), refund_status, "{name}");
        }
    }
}
