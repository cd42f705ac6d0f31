//! A walk through the uncredited transfers that name one intent, in chain order and in bounded memory.

use crate::domain::{AnyTransfer, Intent, IntentId, MerchantId, Position, Time, Transfer};
use crate::store::{Db, Result};

const STEP: usize = 200;
const UNCREDITED: &str = "FROM transfers
    WHERE merchant = ?1 AND intent = ?2 AND status IN ('unmatched', 'dismissed') AND closed_at > ?3";

pub(crate) struct UncreditedTransfers {
    merchant: MerchantId,
    intent: IntentId,
    /// All that closed up to this time has been listed.
    listed_through: Time,
    /// Listed and yet to be read, the next last.
    positions: Vec<Position>,
}

impl UncreditedTransfers {
    pub fn of(intent: &Intent) -> Self {
        let listed_through = Time::from_millis(-1);
        Self { merchant: intent.merchant.clone(), intent: intent.id.clone(), listed_through, positions: Vec::new() }
    }

    /// `None` at the end.
    pub fn next_few(&mut self, db: &mut Db) -> Result<Option<Vec<Transfer>>> {
        if self.positions.is_empty() {
            self.list_next_ledgers(db)?;
        }
        if self.positions.is_empty() {
            return Ok(None);
        }
        let positions = self.positions.split_off(self.positions.len().saturating_sub(STEP));
        let stored = db.transfers_at(&self.merchant, &positions)?;
        let mut transfers: Vec<_> = stored.into_iter().filter_map(AnyTransfer::into_readable).collect();
        transfers.retain(|transfer| transfer.is_uncredited() && transfer.intent.as_ref() == Some(&self.intent));
        transfers.sort_by_key(Transfer::chain_order);
        Ok(Some(transfers))
    }

    /// The index has no order within a ledger, so a step ends with a whole one.
    fn list_next_ledgers(&mut self, db: &mut Db) -> Result<()> {
        let Self { merchant, intent, listed_through: after, .. } = &*self;
        let sql = format!("SELECT closed_at {UNCREDITED} ORDER BY closed_at LIMIT {STEP}");
        let Some(through) = db.column::<Time>(&sql, params![merchant, intent, after])?.pop() else { return Ok(()) };

        let sql = format!("SELECT position {UNCREDITED} AND closed_at <= ?4 ORDER BY closed_at");
        self.positions = db.column(&sql, params![merchant, intent, after, through])?;
        self.positions.sort_unstable_by(|a, b| b.cmp(a));
        self.positions.dedup();
        self.listed_through = through;
        Ok(())
    }
}
