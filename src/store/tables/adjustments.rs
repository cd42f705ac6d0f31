//! Queries on adjustments.

use std::ops::RangeInclusive;

use crate::domain::{Adjustment, AdjustmentId, AdjustmentKind, Asset, MerchantId, Position, Time, WatchedAccount};
use crate::store::{
    Db, Page, Result, Window,
    engine::paging::{Search, one_or_all},
};

record! {
    Adjustment in "adjustments" by "id" {
        id, merchant, account, epoch, kind, asset, amount, tx_hash, ledger, closed_at, position,
    }
    listed by closed_at
}

#[derive(Clone, Default)]
pub struct AdjustmentFilter {
    pub kind: Option<AdjustmentKind>,
    pub asset: Option<Asset>,
}

impl Db<'_> {
    pub(crate) fn adjustment(&mut self, id: &AdjustmentId) -> Result<Option<Adjustment>> {
        self.first("WHERE id = ?1", params![id])
    }

    pub(crate) fn adjustments_at(
        &mut self,
        account: &WatchedAccount,
        positions: &[Position],
    ) -> Result<Vec<Adjustment>> {
        self.select_in(
            "WHERE position IN (…) AND account = ?1 AND epoch = ?2",
            params![account.id, account.epoch],
            positions,
        )
    }

    /// Whether a trade of that time is stored that only its hash can tell from the others.
    pub(crate) fn has_unplaced_trade(&mut self, merchant: &MerchantId, times: RangeInclusive<Time>) -> Result<bool> {
        let clauses = "WHERE merchant = ?1 AND kind = 'trade' AND closed_at BETWEEN ?2 AND ?3 AND position IS NULL";
        self.exists("adjustments", clauses, params![merchant, *times.start(), *times.end()])
    }

    pub fn list_adjustments(
        &mut self,
        merchant: &MerchantId,
        filter: &AdjustmentFilter,
        window: &Window,
    ) -> Result<Page<Adjustment>> {
        let kinds = one_or_all(&filter.kind, AdjustmentKind::ALL);
        self.list(merchant, &Search::default().by_any("kind", kinds).by("asset", &filter.asset), window)
    }
}
