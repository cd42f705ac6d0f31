//! What follows when intents settle, however they came to: a second payment for one order is flagged, and an
//! invoice closes.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use super::{MerchantTx, open_intent_of};
use crate::{
    domain::{
        Amount, Event, Intent, IntentId, Invoice, LinkStatus, MerchantId, Status,
        webhooks::fields::{Fields, PaymentFields},
    },
    store::{Db, Result},
};

impl MerchantTx<'_, '_> {
    /// Runs when the transaction's intents are saved, and before its events are.
    pub(super) fn follow_up_settlements(&mut self) -> Result<()> {
        let mut invoices = Vec::new();
        for link in mem::take(&mut self.links_to_review) {
            invoices.extend(self.db.invoice_by_id(&link)?);
        }
        for last_part in invoices.iter_mut().filter_map(Invoice::last_part) {
            self.reconciler.settle_with_what_it_has(last_part);
            self.bind_payer_of(last_part, None)?;
            self.update_intent(last_part)?;
        }

        let mut settlements: Vec<_> = self.reconciler.events.iter_mut().filter_map(settlement).collect();
        flag_duplicates(self.db, &self.merchant.id, &mut settlements)?;
        for invoice in invoices {
            self.review(invoice)?;
        }
        Ok(())
    }

    /// See [`Invoice::counts_on`].
    pub(super) fn counted_by_invoice(&mut self, intent: &Intent) -> Result<Amount> {
        Ok(self.db.invoice_of(intent)?.and_then(|invoice| invoice.counts_on(intent)).unwrap_or_default())
    }

    /// Another intent for the same invoice or order that has settled.
    pub(super) fn settled_in_place_of(&mut self, intent: &Intent) -> Result<Option<IntentId>> {
        if let Some(invoice) = self.db.invoice_of(intent)?
            && let Some(other) = invoice.settled_by(Some(&intent.id))
        {
            return Ok(Some(other.clone()));
        }
        self.db.settled_sibling(intent)
    }

    /// Sees to it that the invoice is paid once, and that nobody is asked for the wrong rest of it.
    fn review(&mut self, mut invoice: Invoice) -> Result<()> {
        for payment in self.reconciler.events.iter_mut().filter_map(settlement) {
            if payment.link_id.as_ref() == Some(&invoice.link.id) && payment.duplicate_of.is_none() {
                payment.duplicate_of = invoice.settled_by(Some(&payment.payment_id)).cloned();
            }
        }
        if let Some(mut open) = open_intent_of(self.db, &invoice.link)?
            && invoice.has_outdated(&open)
            && self.reconciler.cancel(&mut open).is_ok()
        {
            self.update_intent(&open)?;
        }
        if let Some(effects) = &mut self.effects {
            effects.note_excesses(&invoice);
        }
        if invoice.settled_by(None).is_some() && invoice.link.status == LinkStatus::Active {
            invoice.link.close(self.context.now);
            self.db.save(&invoice.link)?;
            if let Some(effects) = &mut self.effects {
                effects.closed_link = Some(invoice.link.id);
            }
        }
        Ok(())
    }
}

fn settlement(event: &mut Event) -> Option<&mut PaymentFields> {
    match &mut event.fields {
        Fields::Payment(payment) if payment.status == Status::Completed => Some(payment),
        _ => None,
    }
}

/// `settlements` are in the order in which they happened.
fn flag_duplicates(db: &mut Db, merchant: &MerchantId, settlements: &mut [&mut PaymentFields]) -> Result<()> {
    let of_orders = settlements.iter().filter(|payment| payment.reference_id.is_some());
    let settled_now: Vec<IntentId> = of_orders.map(|payment| payment.payment_id.clone()).collect();
    // Nearly every order has one intent, which one query shows for all of them.
    let with_siblings: HashSet<_> =
        db.intents_with_siblings(&settled_now.iter().collect::<Vec<_>>())?.into_iter().collect();

    let mut first_of_order: HashMap<String, IntentId> = HashMap::new();
    for payment in settlements {
        let Some(order) = &payment.reference_id else { continue };
        if !with_siblings.contains(&payment.payment_id) {
            continue;
        }
        if !first_of_order.contains_key(order) {
            let settled = db.settled_for_order(merchant, order, with_siblings.len() + 1)?;
            let settled_before = settled.into_iter().find(|id| !with_siblings.contains(id));
            first_of_order.insert(order.clone(), settled_before.unwrap_or_else(|| payment.payment_id.clone()));
        }
        payment.duplicate_of = first_of_order.get(order).filter(|first| **first != payment.payment_id).cloned();
    }
    Ok(())
}
