//! Running sums of the money that names a payment, a link or an address. Anyone can send one any number of transfers,
//! so these are stored, and follow each change to a transfer or a refund.

use std::{collections::BTreeMap, ops};

use crate::domain::{Amount, Asset, Intent, Payout, Reason, Transfer, TransferStatus};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub arrived: Amount,
    /// What its refunds count for; see [`Payout::committed`].
    pub refunded: Amount,
    /// The part of `refunded` that has yet to be sent.
    pub unsent: Amount,
}

impl Tally {
    /// What the merchant holds and has not promised back. A wallet can send back more than arrived.
    pub fn kept(self) -> Amount {
        (self.arrived - self.refunded).max(Amount::ZERO)
    }
}

impl ops::AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.arrived += more.arrived;
        self.refunded += more.refunded;
        self.unsent += more.unsent;
    }
}

/// The money in one asset that has met one fate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pile {
    pub asset: Asset,
    /// Why it was not credited; `None` if it was.
    pub reason: Option<Reason>,
    pub tally: Tally,
}

impl Pile {
    /// `None` for an outgoing one. What its refunds have yet to send is counted with them.
    pub fn of_transfer(transfer: &Transfer) -> Option<Self> {
        let tally = Tally { arrived: transfer.movement.amount, refunded: transfer.refunded, unsent: Amount::ZERO };
        let pile = Self { asset: transfer.movement.asset.clone(), reason: transfer.reason, tally };
        (transfer.status != TransferStatus::Sent).then_some(pile)
    }

    /// `through` is the transfer that it is made through, which has its own sum of what is refunded.
    pub fn of_refund(refund: &Payout, through: Option<&Transfer>) -> Self {
        let refunded = if through.is_some() { Amount::ZERO } else { refund.committed() };
        let tally = Tally { arrived: Amount::ZERO, refunded, unsent: refund.outstanding() };
        Self { asset: refund.asset.clone(), reason: through.and_then(|transfer| transfer.reason), tally }
    }

    /// An intent has its own sum of what it was credited, so most payments need no stored pile.
    pub fn of_credits(intent: &Intent) -> Self {
        Self { asset: intent.asset.clone(), reason: None, tally: Tally { arrived: intent.paid, ..Tally::default() } }
    }

    pub fn without_credits(mut self) -> Self {
        if self.reason.is_none() {
            self.tally.arrived = Amount::ZERO;
        }
        self
    }

    /// The pile that takes this one back.
    pub fn reversed(self) -> Self {
        let Tally { arrived, refunded, unsent } = self.tally;
        Self { tally: Tally { arrived: -arrived, refunded: -refunded, unsent: -unsent }, ..self }
    }
}

/// What is yet to be added to the stored piles, by the id of their payment, link or address.
#[derive(Default)]
pub struct Tallies(BTreeMap<(String, Asset, Option<Reason>), Tally>);

impl Tallies {
    pub fn add(&mut self, subject: &str, Pile { asset, reason, tally }: Pile) {
        if tally != Tally::default() {
            *self.0.entry((subject.to_owned(), asset, reason)).or_default() += tally;
        }
    }

    pub fn into_changes(self) -> impl Iterator<Item = (String, Pile)> {
        let changed = self.0.into_iter().filter(|(_, tally)| *tally != Tally::default());
        changed.map(|((subject, asset, reason), tally)| (subject, Pile { asset, reason, tally }))
    }
}
