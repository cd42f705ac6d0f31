//! Queries that erase what is known of a person.

use crate::domain::{AddressId, IntentId, Link, LinkId, MerchantId, PayoutId, payments::traces::Traces};
use crate::store::{Action, Db, IdempotencyRecord, Result, StoredEvent, Window};

const LINKS_AT_A_TIME: usize = 200;

impl Db<'_> {
    /// A link's customer is inside its terms, so all are read.
    pub(crate) fn links_of_customer(&mut self, merchant: &MerchantId, customer: &str) -> Result<Vec<LinkId>> {
        let is_theirs = |link: &Link| link.terms.customer_id.as_deref().map(str::trim) == Some(customer);
        let mut links = Vec::new();
        let mut window = Window::first(LINKS_AT_A_TIME);
        loop {
            let page = self.list_links(merchant, &window)?;
            links.extend(page.items.into_iter().filter(is_theirs).map(|link| link.id));
            if page.next.is_none() {
                return Ok(links);
            }
            window.after = page.next;
        }
    }

    pub(crate) fn intents_of_customer(&mut self, merchant: &MerchantId, customer: &str) -> Result<Vec<IntentId>> {
        self.column("SELECT id FROM intents WHERE merchant = ?1 AND customer_id = ?2", params![merchant, customer])
    }

    pub(crate) fn intents_of_link(&mut self, merchant: &MerchantId, link: &LinkId) -> Result<Vec<IntentId>> {
        self.column("SELECT id FROM intents WHERE merchant = ?1 AND link = ?2", params![merchant, link])
    }

    pub(crate) fn addresses_of_customer(&mut self, merchant: &MerchantId, customer: &str) -> Result<Vec<AddressId>> {
        self.column("SELECT id FROM addresses WHERE merchant = ?1 AND customer_id = ?2", params![merchant, customer])
    }

    pub(crate) fn payouts_of_customer(&mut self, merchant: &MerchantId, customer: &str) -> Result<Vec<PayoutId>> {
        let sql = "SELECT id FROM payouts WHERE merchant = ?1 AND lower(customer_id) = ?2 AND customer_id = ?3";
        self.column(sql, params![merchant, customer.to_ascii_lowercase(), customer])
    }

    pub(crate) fn redact_payout(&mut self, id: &PayoutId) -> Result<()> {
        self.execute("UPDATE payouts SET customer_id = NULL WHERE id = ?1", params![id])
    }

    pub(crate) fn redact_link(&mut self, id: &LinkId, traces: &Traces) -> Result<()> {
        let Some(mut link) = self.any_link(id)? else { return Ok(()) };
        link.terms.customer_id = None;
        link.terms.description = None;
        link.terms.metadata = None;
        link.terms.return_url = None;
        link.terms.webhook_url = link.terms.webhook_url.map(|url| traces.taken_from_url(&url));
        self.save(&link)
    }

    pub(crate) fn redact_intent(&mut self, id: &IntentId, traces: &Traces) -> Result<()> {
        let webhook_url = self.any_intent(id)?.and_then(|intent| intent.webhook_url);
        self.execute(
            "UPDATE intents SET customer_id = NULL, description = NULL, metadata = NULL, return_url = NULL,
             payer_email = NULL, payer_name = NULL, payer_note = NULL, webhook_url = ?2 WHERE id = ?1",
            params![id, webhook_url.map(|url| traces.taken_from_url(&url))],
        )
    }

    /// It is closed too, since its deposits would be credited to nobody.
    pub(crate) fn redact_address(&mut self, id: &AddressId) -> Result<()> {
        self.execute(
            "UPDATE addresses SET status = 'closed', customer_id = NULL, description = NULL, metadata = NULL
             WHERE id = ?1",
            params![id],
        )
    }

    /// Forgets the hash of the request that made `object`, which would confirm a guess of its text. The request's
    /// key stays, so that a repeat makes nothing new, unless the key itself names the customer.
    pub(crate) fn redact_request(&mut self, merchant: &MerchantId, object: &str, traces: &Traces) -> Result<()> {
        let records: Vec<IdempotencyRecord> = self.select("WHERE object = ?1", params![object])?;
        for record in records.iter().filter(|record| record.merchant == *merchant) {
            let change = if traces.is_customer_part_of(&record.key) {
                "DELETE FROM idempotency"
            } else {
                "UPDATE idempotency SET fingerprint = ''"
            };
            let sql = format!("{change} WHERE merchant = ?1 AND route = ?2 AND key = ?3");
            self.execute(&sql, params![merchant, record.route, record.key])?;
        }
        Ok(())
    }

    pub(crate) fn delete_binding(&mut self, merchant: &MerchantId, customer: &str) -> Result<()> {
        self.execute("DELETE FROM bindings WHERE merchant = ?1 AND customer_id = ?2", params![merchant, customer])
    }

    /// Clears its note, and has it call its subject `subject`.
    pub(crate) fn redact_action(&mut self, action: &Action, subject: &str) -> Result<()> {
        let sql = "UPDATE actions SET subject = ?4, note = NULL WHERE merchant = ?1 AND created_at = ?2 AND id = ?3";
        self.execute(sql, params![action.merchant, action.created_at, action.id, subject])
    }

    /// Passes the ids and the data of an event and of its deliveries through `rewrite`, and takes the customer out of
    /// their URLs. A receiver's refusal may quote what it knows, so what is kept of those goes.
    pub(crate) fn rewrite_event(
        &mut self,
        event: &StoredEvent,
        traces: &Traces,
        rewrite: impl Fn(&str) -> String,
    ) -> Result<()> {
        let id = rewrite(event.id.as_str());
        let subject = rewrite(&event.subject);
        let sql = "UPDATE events SET id = ?3, subject = ?4, data = ?5 WHERE merchant = ?1 AND seq = ?2";
        self.execute(sql, params![event.merchant, event.seq, id, subject, rewrite(&event.data)])?;

        for mut delivery in self.lock_deliveries_of(&event.merchant, event.seq)? {
            delivery.forget_replies();
            for url in delivery.history.iter_mut().filter_map(|attempt| attempt.url.as_mut()) {
                *url = traces.taken_from_url(url);
            }
            let url = traces.taken_from_url(&delivery.url);
            let key = rewrite(&delivery.idempotency_key);
            self.execute(
                "UPDATE deliveries SET event_id = ?2, subject = ?3, idempotency_key = ?4, body = ?5, history = ?6,
                 url = ?7 WHERE id = ?1",
                params![delivery.id, id, subject, key, rewrite(&delivery.body), delivery.history, url],
            )?;
        }
        Ok(())
    }
}
