//! Queries on deposit addresses.

use crate::domain::{Account, AddressId, AddressStatus, DepositAddress, MerchantId, Reference};
use crate::store::{
    Db, Error, Page, Result, Window,
    engine::paging::{Search, one_or_all},
};

record! {
    DepositAddress in "addresses" {
        id, merchant, account, memo, status, sequence, customer_id, assets, description, metadata, request_id,
        created_at, updated_at, in_event_ids_until, since,
    }
    derived { reference: |address: &DepositAddress| address.memo.reference() }
    listed by created_at
}

#[derive(Default)]
pub struct AddressFilter {
    pub status: Option<AddressStatus>,
    pub customer_id: Option<String>,
    pub reference: Option<Reference>,
}

impl Db<'_> {
    pub(crate) fn update_address(&mut self, address: &DepositAddress) -> Result<()> {
        let DepositAddress { id, status, sequence, updated_at, since, .. } = address;
        let sql = "UPDATE addresses SET status = ?2, sequence = ?3, updated_at = ?4, since = ?5 WHERE id = ?1";
        self.execute(sql, params![id, status, sequence, updated_at, since])
    }

    /// Whoever's it is: the id is all that a payer has.
    pub(crate) fn any_address(&mut self, id: &AddressId) -> Result<Option<DepositAddress>> {
        self.first("WHERE id = ?1", params![id])
    }

    pub(crate) fn address(&mut self, merchant: &MerchantId, id: &AddressId) -> Result<DepositAddress> {
        let own = self.any_address(id)?.filter(|address| merchant.covers(&address.merchant));
        own.ok_or(Error::NotFound("address_not_found"))
    }

    /// The oldest, so that the answer stays the same when they get another.
    pub(crate) fn active_address_of(
        &mut self,
        merchant: &MerchantId,
        customer_id: &str,
    ) -> Result<Option<DepositAddress>> {
        let clauses = "WHERE merchant = ?1 AND customer_id = ?2 AND status <> 'closed' ORDER BY created_at, id LIMIT 1";
        self.first(clauses, params![merchant, customer_id])
    }

    pub(crate) fn addresses_by_reference(
        &mut self,
        account: &Account,
        references: &[Reference],
    ) -> Result<Vec<DepositAddress>> {
        self.select_in("WHERE account = ?1 AND reference IN (…)", params![account], references)
    }

    /// Intents and addresses draw their references from one space.
    pub(crate) fn is_reference_taken(&mut self, account: &Account, reference: &Reference) -> Result<bool> {
        let sql = "SELECT id FROM intents WHERE reference = ?1 AND account = ?2
            UNION ALL SELECT id FROM addresses WHERE reference = ?1 AND account = ?2";
        Ok(self.scalar::<String>(sql, params![reference, account])?.is_some())
    }

    pub(crate) fn has_active_address(&mut self, merchant: &MerchantId, account: &Account) -> Result<bool> {
        self.exists(
            "addresses",
            "WHERE merchant = ?1 AND status = 'active' AND account = ?2 ORDER BY created_at",
            params![merchant, account],
        )
    }

    pub fn list_addresses(
        &mut self,
        merchant: &MerchantId,
        filter: &AddressFilter,
        window: &Window,
    ) -> Result<Page<DepositAddress>> {
        let search = Search::default()
            .by("reference", &filter.reference)
            .by("customer_id", &filter.customer_id)
            .by_any("status", one_or_all(&filter.status, AddressStatus::ALL));
        self.list(merchant, &search, window)
    }
}
