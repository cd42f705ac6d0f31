//! Queries on adjustments.

use crate::domain::{Adjustment, AdjustmentId, AdjustmentKind, Asset, MerchantId};
use crate::store::{
    Db, Page, Result, Window,
    engine::paging::{Search, one_or_all},
};

record! {
    Adjustment in "adjustments" by "id" {
        id, merchant, account, epoch, kind, asset, amount, tx_hash, ledger, closed_at,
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
