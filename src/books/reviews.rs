//! The end of a binding's review, and of the holds on its money.

use std::collections::{HashSet, hash_map::Entry};

use super::{
    MerchantTx,
    parts::{Parts, parts_of},
};
use crate::{
    Result,
    domain::{Binding, Intent, Refusal, Transfer, payments::actions},
    store,
};

impl MerchantTx<'_, '_> {
    /// The held transfers, in chain order, each with the part payments that it needs to reach the price.
    fn money_in_review(&mut self, binding: &Binding) -> store::Result<Vec<Transfer>> {
        let mut all = Vec::new();
        let mut with_parts = HashSet::new();
        for held in self.db.held_transfers(&binding.merchant, &binding.customer_id)? {
            let Some(id) = &held.intent else { continue };
            let intent = self.db.intent(&binding.merchant, id)?;
            let is_from_candidate = held.movement.payer() == binding.candidate;
            let is_a_part = is_from_candidate && !intent.would_settle(&held.movement.asset, held.movement.amount);
            if is_a_part && with_parts.insert((id.clone(), held.movement.asset.clone())) {
                all.extend(parts_of(self.db, &held, &intent)?);
            }
            all.push(held);
        }
        all.sort_by_key(Transfer::chain_order);
        Ok(all)
    }

    /// Rebinds the customer, and gives their held money another pass through the reconciler. Gives that money as it
    /// was before.
    pub fn approve(&mut self, customer_id: &str) -> Result<Vec<Transfer>> {
        let mut binding = self.binding_to_decide(customer_id)?;
        let held = self.money_in_review(&binding)?;
        self.reconciler.approve(&mut binding)?;
        self.db.save(&binding)?;

        for mut transfer in held.iter().cloned() {
            let Some(named) = &transfer.intent else { continue };
            // The transfer before may have changed it.
            let mut intent = self.db.intent(&self.merchant.id, named)?;
            actions::release(&mut transfer, &mut intent);
            self.reconcile(&mut transfer, Some(&mut intent))?;
            self.save_intent(&intent)?;
            self.save_transfer(&transfer)?;
        }
        Ok(held)
    }

    pub fn revoke(&mut self, customer_id: &str) -> Result<Binding> {
        let mut binding = self.binding_to_decide(customer_id)?;
        self.reconciler.revoke(&mut binding)?;
        self.db.save(&binding)?;
        self.leave_held_money_unmatched(customer_id)?;
        Ok(binding)
    }

    fn binding_to_decide(&mut self, customer_id: &str) -> Result<Binding> {
        let binding = self.binding(customer_id)?;
        if let Some(effects) = &mut self.effects {
            effects.decided = Some(binding.clone());
        }
        Ok(binding)
    }

    pub(crate) fn binding(&mut self, customer_id: &str) -> Result<Binding> {
        let binding = self.db.binding(&self.merchant.id, customer_id)?;
        binding.ok_or_else(|| Refusal::not_found("binding_not_found").into())
    }

    pub(super) fn leave_held_money_unmatched(&mut self, customer_id: &str) -> store::Result<()> {
        for mut transfer in self.db.held_transfers(&self.merchant.id, customer_id)? {
            self.end_hold(&mut transfer)?;
            self.save_transfer(&transfer)?;
        }
        Ok(())
    }

    /// Lets the intent that `transfer` holds, if any, expire again. The caller saves or deletes the transfer.
    pub(super) fn end_hold<R>(&mut self, transfer: &mut Transfer<R>) -> store::Result<()> {
        if !transfer.held {
            return Ok(());
        }
        let Some(named) = &transfer.intent else { return Ok(()) };
        let mut intent = self.db.intent(&self.merchant.id, named)?;
        actions::release(transfer, &mut intent);
        self.save_intent(&intent)
    }

    /// Call this for a transfer that the reconciler has just turned away for its sender. If it was too small for a
    /// review, but its sender's parts add up to the price, it is held all the same.
    pub(super) fn review_if_parts_add_up(&mut self, transfer: &mut Transfer, intent: &mut Intent) -> store::Result<()> {
        let key = (intent.id.clone(), transfer.movement.payer(), transfer.movement.asset.clone());
        if transfer.held {
            self.parts_turned_away.0.entry(key).or_default().is_held = true;
            return Ok(());
        }
        if !intent.can_hold_more() {
            return Ok(());
        }
        let parts = match self.parts_turned_away.0.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(Parts::beside(self.db, transfer, intent)?),
        };
        if parts.is_held {
            return Ok(());
        }

        if !intent.would_settle(&transfer.movement.asset, parts.add(transfer.movement.amount)) {
            return Ok(());
        }
        parts.is_held = true;
        self.with_payer(intent, transfer.movement.payer(), |reconciler, intent, payer| {
            if let Some(payer) = payer {
                reconciler.hold_with_parts(transfer, intent, payer);
            }
        })
    }
}
