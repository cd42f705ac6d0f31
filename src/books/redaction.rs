//! Erases a customer's id, descriptions and metadata. Amounts and hashes stay, so the books still add up.
//!
//! It works in small transactions. What leads to a row is erased after the row, so a redaction that was cut
//! short is finished by asking again.

use serde::Serialize;

use super::{Bookkeeper, MerchantTx};
use crate::{
    domain::{BindingStatus, MerchantId},
    store::{Cursor, Result, Window},
};

const BATCH: usize = 200;
/// What the record of actions calls a customer afterwards.
pub(crate) const REDACTED: &str = "redacted";

/// How many of each were the customer's.
#[derive(Default, Serialize, utoipa::ToSchema)]
pub(crate) struct Redacted {
    links: u64,
    bindings: u64,
    payments: u64,
    addresses: u64,
}

/// Links come first, since they would make more payments for the customer.
enum Stage {
    Links { after: Option<Cursor> },
    Binding { after_event: i64 },
    Intents,
    Addresses { after_event: i64 },
    Done,
}

struct Redaction {
    customer: String,
    stage: Stage,
    counts: Redacted,
}

impl Bookkeeper {
    pub(crate) async fn redact(&self, merchant: &MerchantId, customer: String) -> Result<Redacted> {
        let mut redaction = Redaction { customer, stage: Stage::Links { after: None }, counts: Redacted::default() };
        while !matches!(redaction.stage, Stage::Done) {
            redaction = self.transact(merchant, move |tx| redaction.step(tx)).await?;
        }
        Ok(redaction.counts)
    }
}

impl Redaction {
    fn step(mut self, tx: &mut MerchantTx) -> Result<Self> {
        self.stage = match &self.stage {
            Stage::Links { after } => self.links(tx, after.clone())?,
            Stage::Binding { after_event } => self.binding(tx, *after_event)?,
            Stage::Intents => self.intents(tx)?,
            Stage::Addresses { after_event } => self.address(tx, *after_event)?,
            Stage::Done => Stage::Done,
        };
        Ok(self)
    }

    fn links(&mut self, tx: &mut MerchantTx, after: Option<Cursor>) -> Result<Stage> {
        let page = tx.db.list_links(&tx.merchant.id, &Window { after, ..Window::first(BATCH) })?;
        for mut link in page.items {
            if link.terms.customer_id.as_deref().map(str::trim) == Some(&self.customer) {
                link.terms.customer_id = None;
                link.terms.description = None;
                link.terms.metadata = None;
                tx.db.save(&link)?;
                erase_notes(tx, link.id.as_str())?;
                self.counts.links += 1;
            }
        }
        Ok(if page.next.is_some() { Stage::Links { after: page.next } } else { Stage::Binding { after_event: 0 } })
    }

    fn binding(&mut self, tx: &mut MerchantTx, after_event: i64) -> Result<Stage> {
        let Some(binding) = tx.db.binding(&tx.merchant.id, &self.customer)? else { return Ok(Stage::Intents) };
        if let Some(after_event) = self.events(tx, binding.id.as_str(), after_event)? {
            return Ok(Stage::Binding { after_event });
        }
        if binding.status == BindingStatus::PendingReview {
            tx.leave_held_money_unmatched(&self.customer)?;
        }
        tx.db.delete_binding(&tx.merchant.id, &self.customer)?;
        self.counts.bindings += 1;
        Ok(Stage::Intents)
    }

    fn intents(&mut self, tx: &mut MerchantTx) -> Result<Stage> {
        let intents = tx.db.intents_of_customer(&tx.merchant.id, &self.customer, BATCH)?;
        for intent in &intents {
            tx.db.redact_intent(intent)?;
            erase_notes(tx, intent.id.as_str())?;
            self.counts.payments += 1;
        }
        Ok(if intents.is_empty() { Stage::Addresses { after_event: 0 } } else { Stage::Intents })
    }

    fn address(&mut self, tx: &mut MerchantTx, after_event: i64) -> Result<Stage> {
        let Some(address) = tx.db.any_address_of_customer(&tx.merchant.id, &self.customer)? else {
            return self.finish(tx);
        };
        if let Some(after_event) = self.events(tx, address.id.as_str(), after_event)? {
            return Ok(Stage::Addresses { after_event });
        }
        tx.db.redact_address(&address)?;
        erase_notes(tx, address.id.as_str())?;
        self.counts.addresses += 1;
        Ok(Stage::Addresses { after_event: 0 })
    }

    fn finish(&self, tx: &mut MerchantTx) -> Result<Stage> {
        // A payment that settled meanwhile may have bound the customer again.
        if tx.db.binding(&tx.merchant.id, &self.customer)?.is_some() {
            return Ok(Stage::Binding { after_event: 0 });
        }
        tx.db.redact_actions(&tx.merchant.id, &self.customer, REDACTED)?;
        Ok(Stage::Done)
    }

    /// Redacts a batch of a subject's events, and gives the last of them if more may follow.
    fn events(&self, tx: &mut MerchantTx, subject: &str, after: i64) -> Result<Option<i64>> {
        let events = tx.db.events_about(&tx.merchant.id, subject, after, BATCH)?;
        for event in &events {
            tx.db.redact_event(event, &self.customer)?;
        }
        Ok(events.get(BATCH - 1).map(|last| last.seq))
    }
}

fn erase_notes(tx: &mut MerchantTx, subject: &str) -> Result<()> {
    tx.db.redact_actions(&tx.merchant.id, subject, subject)
}
