//! Queries on intents.

use std::{collections::HashMap, ops::RangeInclusive};

use super::doubts::IS_UNDISPUTED;
use crate::domain::{Account, Intent, IntentId, LinkId, MerchantId, PayerDetails, Reference, State, Status, Time};
use crate::store::{Db, Error, Page, Result, Window, engine::paging::Search};

record! {
    Intent in "intents" {
        id, merchant, account, asset, amount, tolerance, memo, state, paid, refunded, sequence, held, tx_hash, payer,
        reference_id, customer_id, description, return_url, metadata, webhook_url, request_id, created_at, updated_at,
        expires_at, price, options, link,
    }
    with payer_details: PayerDetails { payer_email, payer_name, payer_note }
    derived { reference: |intent: &Intent| intent.memo.reference(), expiry_due: Intent::expiry_due }
    listed by created_at
}

/// The `reference_id` of a reusable link names what it sells, and no order: each of its buyers has their own.
const IS_FOR_AN_ORDER: &str = "(link IS NULL OR (SELECT single_use FROM links WHERE links.id = link) = 1)";

#[derive(Default)]
pub struct IntentFilter {
    pub status: Option<Status>,
    pub state: Option<State>,
    pub reference_id: Option<String>,
    pub customer_id: Option<String>,
    pub reference: Option<Reference>,
    pub link: Option<LinkId>,
}

impl IntentFilter {
    fn allows(&self, state: State) -> bool {
        let state_fits = self.state.is_none_or(|wanted| wanted == state);
        let status_fits = self.status.is_none_or(|wanted| wanted == state.status());
        state_fits && status_fits
    }
}

impl Db<'_> {
    pub fn update_intent(&mut self, intent: &Intent) -> Result<()> {
        let Intent { id, state, paid, refunded, sequence, held, tx_hash, payer, updated_at, .. } = intent;
        self.execute(
            "UPDATE intents SET state = ?2, paid = ?3, refunded = ?4, sequence = ?5, held = ?6, tx_hash = ?7,
             payer = ?8, updated_at = ?9, expiry_due = ?10 WHERE id = ?1",
            params![id, state, paid, refunded, sequence, held, tx_hash, payer, updated_at, intent.expiry_due()],
        )?;
        // Only money's choice among options changes these.
        if intent.options.is_some() {
            let sql = "UPDATE intents SET asset = ?2, amount = ?3, tolerance = ?4 WHERE id = ?1";
            self.execute(sql, params![id, intent.asset, intent.amount, intent.tolerance])?;
        }
        Ok(())
    }

    /// Saves what a merchant can change.
    pub(crate) fn amend_intent(&mut self, intent: &Intent) -> Result<()> {
        let Intent { id, description, metadata, expires_at, updated_at, .. } = intent;
        self.execute(
            "UPDATE intents SET description = ?2, metadata = ?3, expires_at = ?4, expiry_due = ?5, updated_at = ?6
             WHERE id = ?1",
            params![id, description, metadata, expires_at, intent.expiry_due(), updated_at],
        )
    }

    pub(crate) fn intents(&mut self, ids: &[&IntentId]) -> Result<Vec<Intent>> {
        self.select_in("WHERE id IN (…)", &[], ids)
    }

    /// The link of each of these intents that was made through one.
    pub(crate) fn links_of_intents(&mut self, ids: &[&IntentId]) -> Result<HashMap<IntentId, LinkId>> {
        let rows: Vec<(IntentId, Option<LinkId>)> =
            self.all_in("SELECT id, link FROM intents WHERE id IN (…)", &[], ids)?;
        Ok(rows.into_iter().filter_map(|(id, link)| Some((id, link?))).collect())
    }

    /// Those of the intents that are for an order, and whose `reference_id` another intent has too.
    pub(crate) fn intents_with_siblings(&mut self, ids: &[&IntentId]) -> Result<Vec<IntentId>> {
        // PostgreSQL would turn an EXISTS into a join over every order.
        let sql = format!(
            "SELECT id FROM intents AS own WHERE id IN (…) AND {IS_FOR_AN_ORDER} AND (SELECT 1 FROM intents
             WHERE merchant = own.merchant AND reference_id = own.reference_id AND id <> own.id LIMIT 1) = 1"
        );
        let rows: Vec<(IntentId,)> = self.all_in(&sql, &[], ids)?;
        Ok(rows.into_iter().map(|(id,)| id).collect())
    }

    /// The first `limit` settled intents for an order, oldest first.
    pub(crate) fn settled_for_order(
        &mut self,
        merchant: &MerchantId,
        reference_id: &str,
        limit: usize,
    ) -> Result<Vec<IntentId>> {
        let sql = format!(
            "SELECT id FROM intents WHERE merchant = ?1 AND reference_id = ?2
             AND state IN ('completed', 'overpaid') AND {IS_FOR_AN_ORDER} ORDER BY created_at LIMIT ?3"
        );
        self.column(&sql, params![merchant, reference_id, limit])
    }

    pub(crate) fn count_open_of_link(&mut self, merchant: &MerchantId, link: &LinkId, most: usize) -> Result<i64> {
        let clauses = "WHERE merchant = ?1 AND link = ?2 AND state IN ('pending', 'underpaid')";
        self.count("intents", clauses, params![merchant, link], most)
    }

    /// For the sandbox, where paying late should not take an hour.
    pub fn bring_deadline_forward(&mut self, id: &IntentId, deadline: Time) -> Result<()> {
        self.execute(
            "UPDATE intents SET expires_at = ?2, expiry_due = ?2 WHERE id = ?1 AND expiry_due > ?2",
            params![id, deadline],
        )
    }

    /// Whoever's it is: the id is all that a payer has.
    pub fn any_intent(&mut self, id: &IntentId) -> Result<Option<Intent>> {
        self.first("WHERE id = ?1", params![id])
    }

    /// Whoever's they are, oldest first. An id starts with its time.
    pub(crate) fn latest_intents(&mut self, limit: usize) -> Result<Vec<Intent>> {
        let mut latest = self.select("ORDER BY id DESC LIMIT ?1", params![limit])?;
        latest.reverse();
        Ok(latest)
    }

    pub fn intent(&mut self, merchant: &MerchantId, id: &IntentId) -> Result<Intent> {
        let own = self.any_intent(id)?.filter(|intent| merchant.covers(&intent.merchant));
        own.ok_or(Error::NotFound("payment_not_found"))
    }

    pub fn intents_by_reference(&mut self, account: &Account, references: &[Reference]) -> Result<Vec<Intent>> {
        self.select_in("WHERE account = ?1 AND reference IN (…)", params![account], references)
    }

    /// From its creation to its deadline, for each of these intents that is open or has expired.
    pub(crate) fn lifetimes_of_unpaid(
        &mut self,
        account: &Account,
        references: &[Reference],
    ) -> Result<HashMap<Reference, RangeInclusive<Time>>> {
        let sql =
            "SELECT reference, state, created_at, expires_at FROM intents WHERE account = ?1 AND reference IN (…)";
        let rows: Vec<(Reference, State, Time, Time)> = self.all_in(sql, params![account], references)?;
        let unpaid = rows.into_iter().filter(|(_, state, ..)| state.is_open() || *state == State::Expired);
        Ok(unpaid.map(|(reference, _, created_at, expires_at)| (reference, created_at..=expires_at)).collect())
    }

    /// Those whose deadline is at or before `horizon` and that may expire, earliest first.
    pub fn overdue_intents(&mut self, account: &Account, horizon: Time, limit: usize) -> Result<Vec<Intent>> {
        let clauses =
            format!("WHERE account = ?1 AND expiry_due <= ?2 AND {IS_UNDISPUTED} ORDER BY expiry_due LIMIT ?3");
        self.select(&clauses, params![account, horizon, limit])
    }

    pub fn has_open_intent(&mut self, merchant: &MerchantId, account: &Account) -> Result<bool> {
        let clauses = "WHERE merchant = ?1 AND state IN ('pending', 'underpaid') AND account = ?2";
        self.exists("intents", clauses, params![merchant, account])
    }

    /// Another intent for the same order that has settled.
    pub fn settled_sibling(&mut self, intent: &Intent) -> Result<Option<IntentId>> {
        let Some(order) = &intent.reference_id else { return Ok(None) };
        if self.intents_with_siblings(&[&intent.id])?.is_empty() {
            return Ok(None);
        }
        let settled = self.settled_for_order(&intent.merchant, order, 2)?;
        Ok(settled.into_iter().find(|id| *id != intent.id))
    }

    pub fn list_intents(
        &mut self,
        merchant: &MerchantId,
        filter: &IntentFilter,
        window: &Window,
    ) -> Result<Page<Intent>> {
        let states: Vec<_> = State::ALL.iter().copied().filter(|state| filter.allows(*state)).collect();
        if states.is_empty() {
            return Ok(Page { items: Vec::new(), next: None });
        }
        let mut search = Search::default()
            .by("reference", &filter.reference)
            .by("reference_id", &filter.reference_id)
            .by("customer_id", &filter.customer_id);
        let has_narrower_filter =
            filter.reference.is_some() || filter.reference_id.is_some() || filter.customer_id.is_some();
        match &filter.link {
            Some(link) if !has_narrower_filter => {
                for state in &states {
                    search = search.or_through(&[("link", link), ("state", state)]);
                }
            }
            link => search = search.by("link", link).by_any("state", &states),
        }
        self.list(merchant, &search, window)
    }
}
