//! Queries on customer bindings.

use crate::domain::{Address, Binding, BindingStatus, MerchantId};
use crate::store::{
    Db, Page, Result, Window,
    engine::paging::{Search, one_or_all},
};

record! {
    Binding in "bindings" by "merchant, customer_id" {
        id, merchant, customer_id, status, account, candidate, cause, created_at, updated_at,
    }
    listed by created_at
}

impl Db<'_> {
    pub fn binding(&mut self, merchant: &MerchantId, customer_id: &str) -> Result<Option<Binding>> {
        self.first("WHERE merchant = ?1 AND customer_id = ?2", params![merchant, customer_id])
    }

    pub fn is_bound_to_another(&mut self, merchant: &MerchantId, account: &Address, customer_id: &str) -> Result<bool> {
        let clauses = "WHERE merchant = ?1 AND account = ?2 AND customer_id <> ?3";
        self.exists("bindings", clauses, params![merchant, account, customer_id])
    }

    pub fn list_bindings(
        &mut self,
        merchant: &MerchantId,
        status: Option<BindingStatus>,
        window: &Window,
    ) -> Result<Page<Binding>> {
        let statuses = one_or_all(&status, BindingStatus::ALL);
        self.list(merchant, &Search::default().by_any("status", statuses), window)
    }

    pub fn count_reviews(&mut self, merchant: &MerchantId, most: usize) -> Result<i64> {
        self.count("bindings", "WHERE merchant = ?1 AND status = 'pending_review'", params![merchant], most)
    }
}
