//! What follows when intents settle, however they came to: a second payment for one order is
//! flagged, and a link for one use closes.

use std::collections::{HashMap, HashSet};

use super::MerchantTx;
use crate::{
    domain::{
        Event, IntentId, LinkStatus, MerchantId, Status,
        webhooks::event::{Fields, PaymentFields},
    },
    store::{Db, Result},
};

impl MerchantTx<'_, '_> {
    /// Runs when the transaction's intents are saved, and before its events are.
    pub(super) fn follow_up_settlements(&mut self) -> Result<()> {
        let mut settlements: Vec<_> = self.reconciler.events.iter_mut().filter_map(settlement).collect();
        flag_duplicates(self.db, &self.merchant.id, &mut settlements)?;

        let links: HashSet<_> = settlements.iter().filter_map(|payment| payment.link_id.as_ref()).collect();
        for id in links {
            // A replay has the link's id, and not the link.
            let Some(mut link) = self.db.any_link(id)? else { continue };
            if link.single_use && link.status == LinkStatus::Active {
                link.close(self.context.now);
                self.db.save(&link)?;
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
