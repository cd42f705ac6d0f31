//! The sums that a statement is made of, and the entries that go into them.

use std::{ops, time::Duration};

use crate::domain::{
    Account, Adjustment, AdjustmentKind, Amount, Asset, Direction, LedgerClose, OnChain, Time, Transfer,
};

/// Totals are kept for each hour, since most zones' days begin with one.
pub(crate) const HOUR: Duration = Duration::from_hours(1);

pub(crate) fn start_of_hour(time: Time) -> Time {
    let into_hour = time.since(time.start_of_day()).as_millis() % HOUR.as_millis();
    time - Duration::from_millis(into_hour as u64)
}

/// A point in an account's history. It orders times and ledgers together, since two ledgers can share a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cut {
    pub at: Time,
    pub ledger: u32,
}

impl Cut {
    /// Before every ledger that closed at `time` or later.
    pub fn before(time: Time) -> Self {
        Self { at: time, ledger: 0 }
    }

    /// After every ledger that closed in the same second.
    pub fn next_second(self) -> Self {
        Self::before(Time::from_secs(self.at.secs() + 1))
    }

    /// After all of that ledger.
    pub fn after(close: LedgerClose) -> Self {
        Self { at: close.at, ledger: close.ledger }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    pub received: Amount,
    pub sent: Amount,
    pub fees: Amount,
    /// Every adjustment but fees. It can be negative.
    pub other: Amount,
}

impl Figures {
    pub fn of_transfer(direction: Direction, amount: Amount) -> Self {
        match direction {
            Direction::In => Self { received: amount, ..Self::default() },
            Direction::Out => Self { sent: amount, ..Self::default() },
        }
    }

    pub fn of_adjustment(kind: AdjustmentKind, amount: Amount) -> Self {
        match kind {
            AdjustmentKind::Fee => Self { fees: -amount, ..Self::default() },
            _ => Self { other: amount, ..Self::default() },
        }
    }

    /// What they add to the balance.
    pub fn net(self) -> Amount {
        self.received - self.sent - self.fees + self.other
    }
}

impl ops::AddAssign for Figures {
    fn add_assign(&mut self, more: Self) {
        self.received += more.received;
        self.sent += more.sent;
        self.fees += more.fees;
        self.other += more.other;
    }
}

impl ops::Neg for Figures {
    type Output = Self;

    fn neg(self) -> Self {
        Self { received: -self.received, sent: -self.sent, fees: -self.fees, other: -self.other }
    }
}

/// A transfer or an adjustment, as far as a balance is concerned.
#[derive(Clone, Debug)]
pub struct Entry {
    pub account: Account,
    pub asset: Asset,
    pub epoch: u32,
    pub close: LedgerClose,
    pub figures: Figures,
}

impl Entry {
    /// `None` for a placeholder, which moves nothing.
    pub fn of_transfer(transfer: &Transfer<impl OnChain>) -> Option<Self> {
        let movement = transfer.movement.readable()?;
        Some(Self {
            account: movement.account.clone(),
            asset: movement.asset.clone(),
            epoch: transfer.epoch,
            close: movement.heading().close(),
            figures: Figures::of_transfer(movement.direction, movement.amount),
        })
    }

    pub fn of_adjustment(adjustment: &Adjustment) -> Self {
        Self {
            account: adjustment.account.clone(),
            asset: adjustment.asset.clone(),
            epoch: adjustment.epoch,
            close: adjustment.close(),
            figures: Figures::of_adjustment(adjustment.kind, adjustment.amount),
        }
    }

    /// The entry that takes this one back.
    pub fn reversed(self) -> Self {
        Self { figures: -self.figures, ..self }
    }

    pub fn cut(&self) -> Cut {
        Cut::after(self.close)
    }
}
