//! The part payments of an account that needs a review, which start one once they add up to the price.

use std::collections::{HashMap, VecDeque};

use crate::{
    domain::{Address, Amount, Asset, Intent, IntentId, Transfer},
    store::{self, Db, Side},
};

/// How many of one account's earlier part payments to one intent are added up.
const MAX_PARTS: usize = 200;

/// By intent, sender and asset. A transaction's own transfers are not stored yet, so it keeps count here.
#[derive(Default)]
pub(super) struct PartsTurnedAway(pub HashMap<(IntentId, Option<Address>, Asset), Parts>);

#[derive(Default)]
pub(super) struct Parts {
    /// The latest first.
    amounts: VecDeque<Amount>,
    /// Those that are stored already, where an earlier one has been found late.
    later: Amount,
    /// A review already has enough of this sender's money before it, so no more is held.
    pub is_held: bool,
}

impl Parts {
    pub fn beside(db: &mut Db, transfer: &Transfer, intent: &Intent) -> store::Result<Self> {
        let Transfer { id, movement, .. } = transfer;
        let is_alike = |other: &Transfer| {
            other.id != *id && other.movement.payer() == movement.payer() && other.movement.asset == movement.asset
        };
        if intent.held > 0 && db.held_for_review(&intent.merchant, &intent.id)?.iter().any(is_alike) {
            return Ok(Self { is_held: true, ..Self::default() });
        }
        let amounts =
            db.parts_beside(transfer, Side::Before, MAX_PARTS)?.iter().map(|part| part.movement.amount).collect();
        let later = db.parts_beside(transfer, Side::After, MAX_PARTS)?.iter().map(|part| part.movement.amount).sum();
        Ok(Self { amounts, later, is_held: false })
    }

    /// Counts one more, and gives their sum.
    pub fn add(&mut self, amount: Amount) -> Amount {
        self.amounts.truncate(MAX_PARTS);
        self.amounts.push_front(amount);
        self.later + self.amounts.iter().copied().sum()
    }
}

/// What approving a held transfer would credit with it, if it is too little by itself: the parts before it, and as
/// many of those after it as the price needs.
pub(super) fn parts_of(db: &mut Db, held: &Transfer, intent: &Intent) -> store::Result<Vec<Transfer>> {
    let mut parts = db.parts_beside(held, Side::Before, MAX_PARTS)?;
    let mut sum = held.movement.amount + parts.iter().map(|part| part.movement.amount).sum();
    for later in db.parts_beside(held, Side::After, MAX_PARTS)? {
        if intent.would_settle(&held.movement.asset, sum) {
            break;
        }
        sum += later.movement.amount;
        parts.push(later);
    }
    Ok(parts)
}
