//! Removes the placeholders of records that have since been read.

use std::collections::{BTreeMap, HashSet};

use super::{Bookkeeper, MerchantTx};
use crate::{
    domain::{AnyTransfer, MerchantId, Seen},
    store::Result,
};

impl Bookkeeper {
    /// For records that turned out to move no money, so that no transfer has come to replace them.
    pub async fn delete_placeholders(&self, placeholders: Vec<AnyTransfer>) -> Result<()> {
        let mut by_merchant: BTreeMap<MerchantId, Vec<AnyTransfer>> = BTreeMap::new();
        for placeholder in placeholders {
            by_merchant.entry(placeholder.merchant.clone()).or_default().push(placeholder);
        }
        for (merchant, placeholders) in by_merchant {
            self.transact(&merchant, move |tx| tx.delete_if_still_stored(&placeholders)).await?;
        }
        Ok(())
    }
}

impl MerchantTx<'_, '_> {
    /// Each is loaded again: it may have been replaced or dismissed meanwhile, and a hold must end only once.
    fn delete_if_still_stored(&mut self, placeholders: &[AnyTransfer]) -> Result<()> {
        let mut ids: HashSet<_> = placeholders.iter().map(|placeholder| &placeholder.id).collect();
        let positions: Vec<_> = placeholders.iter().map(|placeholder| placeholder.heading().position).collect();
        for stored in self.db.transfers_at(&self.merchant.id, &positions)? {
            let is_listed = ids.remove(&stored.id);
            if is_listed && matches!(stored.movement, Seen::Unreadable(_)) {
                self.delete_placeholder(stored)?;
            }
        }
        Ok(())
    }

    /// `placeholder` must have been loaded in this transaction.
    pub(super) fn delete_placeholder(&mut self, mut placeholder: AnyTransfer) -> Result<()> {
        self.end_hold(&mut placeholder)?;
        self.db.delete_unreadable(&placeholder)
    }
}
