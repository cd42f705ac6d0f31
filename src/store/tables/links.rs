//! Queries on payment links.

use crate::domain::{Link, LinkId, LinkStatus, MerchantId};
use crate::store::{Db, Error, Page, Result, Window, engine::paging::Search};

record! {
    Link in "links" by "id" { id, merchant, status, single_use, terms, expires_at, request_id, created_at, updated_at }
    listed by created_at
}

impl Db<'_> {
    /// Whoever's it is: the id is all that a payer has.
    pub(crate) fn any_link(&mut self, id: &LinkId) -> Result<Option<Link>> {
        self.first("WHERE id = ?1", params![id])
    }

    pub fn link(&mut self, merchant: &MerchantId, id: &LinkId) -> Result<Link> {
        let own = self.any_link(id)?.filter(|link| link.merchant == *merchant);
        own.ok_or(Error::NotFound("link_not_found"))
    }

    pub fn list_links(&mut self, merchant: &MerchantId, window: &Window) -> Result<Page<Link>> {
        self.list(merchant, &Search::default().by_any("status", LinkStatus::ALL), window)
    }
}
