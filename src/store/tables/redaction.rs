//! Queries that erase what is known of a customer.

use crate::domain::{DepositAddress, Intent, MerchantId};
use crate::store::{Db, Result, StoredEvent};

impl Db<'_> {
    pub(crate) fn intents_of_customer(
        &mut self,
        merchant: &MerchantId,
        customer: &str,
        limit: usize,
    ) -> Result<Vec<Intent>> {
        self.select("WHERE merchant = ?1 AND customer_id = ?2 LIMIT ?3", params![merchant, customer, limit])
    }

    pub(crate) fn any_address_of_customer(
        &mut self,
        merchant: &MerchantId,
        customer: &str,
    ) -> Result<Option<DepositAddress>> {
        self.first("WHERE merchant = ?1 AND customer_id = ?2 LIMIT 1", params![merchant, customer])
    }

    pub(crate) fn redact_intent(&mut self, intent: &Intent) -> Result<()> {
        let sql = "UPDATE intents SET customer_id = NULL, description = NULL, metadata = NULL WHERE id = ?1";
        self.execute(sql, params![intent.id])
    }

    pub(crate) fn redact_address(&mut self, address: &DepositAddress) -> Result<()> {
        let sql = "UPDATE addresses SET customer_id = NULL, description = NULL, metadata = NULL WHERE id = ?1";
        self.execute(sql, params![address.id])
    }

    pub(crate) fn delete_binding(&mut self, merchant: &MerchantId, customer: &str) -> Result<()> {
        self.execute("DELETE FROM bindings WHERE merchant = ?1 AND customer_id = ?2", params![merchant, customer])
    }

    /// Clears the notes of the actions on `subject`, which they then call `renamed`.
    pub(crate) fn redact_actions(&mut self, merchant: &MerchantId, subject: &str, renamed: &str) -> Result<()> {
        let sql = "UPDATE actions SET subject = ?3, note = NULL WHERE merchant = ?1 AND subject = ?2";
        self.execute(sql, params![merchant, subject, renamed])
    }

    /// Sets `customer_id` to null in the event's data and in its deliveries' bodies. A receiver's
    /// refusal may quote the body, so what is kept of those goes too.
    pub(crate) fn redact_event(&mut self, event: &StoredEvent, customer: &str) -> Result<()> {
        let named = format!(r#""customer_id":{}"#, serde_json::Value::from(customer));
        let erase = |json: &str| json.replace(&named, r#""customer_id":null"#);

        let sql = "UPDATE events SET data = ?3 WHERE merchant = ?1 AND seq = ?2";
        self.execute(sql, params![event.merchant, event.seq, erase(&event.data)])?;

        for mut delivery in self.lock_deliveries_of(&event.merchant, event.seq)? {
            delivery.forget_replies();
            let sql = "UPDATE deliveries SET body = ?2, history = ?3 WHERE id = ?1";
            self.execute(sql, params![delivery.id, erase(&delivery.body), delivery.history])?;
        }
        Ok(())
    }
}
