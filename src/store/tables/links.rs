//! Queries on payment links.

use crate::domain::{Intent, Invoice, Link, LinkId, LinkStatus, MerchantId};
use crate::store::{Db, Error, Page, Result, Window, engine::paging::Search};

record! {
    Link in "links" by "id" { id, merchant, status, single_use, terms, expires_at, request_id, created_at, updated_at }
    derived {
        reference_id: |link: &Link| link.terms.reference_id.clone(),
        customer_id: |link: &Link| link.terms.customer_id.clone(),
        description: |link: &Link| link.terms.description.as_deref().map(indexed_part),
    }
    listed by created_at
}

/// A whole description can be too long for an index.
pub(super) fn indexed_part(description: &str) -> String {
    description.chars().take(200).collect()
}

impl Db<'_> {
    /// Whoever's it is: the id is all that a payer has.
    pub(crate) fn any_link(&mut self, id: &LinkId) -> Result<Option<Link>> {
        self.first("WHERE id = ?1", params![id])
    }

    pub fn link(&mut self, merchant: &MerchantId, id: &LinkId) -> Result<Link> {
        let own = self.any_link(id)?.filter(|link| merchant.covers(&link.merchant));
        own.ok_or(Error::NotFound("link_not_found"))
    }

    /// `None` unless the link is for a single use.
    pub(crate) fn invoice(&mut self, link: &Link) -> Result<Option<Invoice>> {
        if !link.single_use {
            return Ok(None);
        }
        let mut intents: Vec<Intent> = self.select("WHERE link = ?1 AND paid <> '0.00'", params![link.id])?;
        intents.sort_by_key(|intent| (intent.created_at, intent.id.clone()));
        Ok(Some(Invoice { link: link.clone(), intents }))
    }

    /// `None` also in a replay, which has the link's id and not the link.
    pub(crate) fn invoice_by_id(&mut self, id: &LinkId) -> Result<Option<Invoice>> {
        match self.any_link(id)? {
            Some(link) => self.invoice(&link),
            None => Ok(None),
        }
    }

    /// The invoice that `intent` is a payment of.
    pub(crate) fn invoice_of(&mut self, intent: &Intent) -> Result<Option<Invoice>> {
        match &intent.link {
            Some(link) => self.invoice_by_id(link),
            None => Ok(None),
        }
    }

    pub fn list_links(&mut self, merchant: &MerchantId, window: &Window) -> Result<Page<Link>> {
        self.list(merchant, &Search::default().by_any("status", LinkStatus::ALL), window)
    }
}
