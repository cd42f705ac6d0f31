//! Events that a merchant raises itself, to send them through the queue.

use serde_json::value::RawValue;

use super::MerchantTx;
use crate::{
    Result,
    domain::{Event, Refusal},
    store::StoredEvent,
};

impl MerchantTx<'_, '_> {
    /// It must be the transaction's first event, which is how its number is known before it is stored.
    pub(crate) fn raise_own_event(
        &mut self,
        name: &str,
        data: Box<RawValue>,
        request_id: Option<String>,
    ) -> Result<StoredEvent> {
        let mut event = Event::own(&self.merchant.id, name, data, &mut self.context)?;
        event.request_id = request_id;

        let raised = StoredEvent::new(&event, self.merchant.event_count + 1);
        self.reconciler.events.push(event);
        Ok(raised)
    }

    pub(crate) fn event_numbered(&mut self, seq: i64) -> Result<StoredEvent> {
        let event = self.db.event_numbered(&self.merchant.id, seq)?;
        event.ok_or_else(|| Refusal::not_found("event_not_found").into())
    }
}
