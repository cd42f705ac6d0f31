//! The part payments of an account that needs a review, which start one once they add up to the price.

use std::collections::{HashMap, VecDeque};

use crate::{
    domain::{Address, Amount, Asset, Intent, IntentId, Transfer},
    store::{self, Db},
};

/// How many of one account's earlier part payments to one intent are added up.
pub(super) const MAX_PARTS: usize = 200;

/// By intent, sender and asset. A transaction's own transfers are not stored yet, so it keeps count here.
#[derive(Default)]
pub(super) struct PartsTurnedAway(pub HashMap<(IntentId, Option<Address>, Asset), Parts>);

#[derive(Default)]
pub(super) struct Parts {
    /// The latest first.
    pub amounts: VecDeque<Amount>,
    /// A review already has enough of this sender's money before it, so no more is held.
    pub is_held: bool,
}

impl Parts {
    pub fn before(db: &mut Db, transfer: &Transfer, intent: &Intent) -> store::Result<Self> {
        let Transfer { id, movement, .. } = transfer;
        let is_alike = |other: &Transfer| {
            other.id != *id && other.movement.payer() == movement.payer() && other.movement.asset == movement.asset
        };
        if intent.held > 0 && db.held_for_review(&intent.merchant, &intent.id)?.iter().any(is_alike) {
            return Ok(Self { is_held: true, ..Self::default() });
        }
        let amounts = db.parts_before(transfer, MAX_PARTS)?.iter().map(|part| part.movement.amount).collect();
        Ok(Self { amounts, is_held: false })
    }
}
