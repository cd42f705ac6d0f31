//! The end of a binding's review, and of the holds on its money.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use super::{
    MerchantTx,
    parts::{Parts, parts_of},
};
use crate::{
    Result,
    domain::{Amount, Binding, Intent, Refusal, Transfer, payments::actions},
    store::{self, Db},
};

/// A transfer that waits for a review.
pub(crate) struct HeldMoney {
    pub transfer: Transfer,
    pub intent: Intent,
    /// Approval would credit it: it is from the account under review, and its intent can still take it.
    pub is_creditable: bool,
}

impl HeldMoney {
    /// The held transfers, in chain order, each with the part payments that it needs to reach the price.
    pub fn of(db: &mut Db, binding: &Binding) -> store::Result<Vec<Self>> {
        let mut all: Vec<Self> = Vec::new();
        let mut with_parts = HashSet::new();
        for held in db.held_transfers(&binding.merchant, &binding.customer_id)? {
            let Some(id) = &held.intent else { continue };
            let intent = db.intent(&binding.merchant, id)?;
            let is_from_candidate = held.movement.payer() == binding.candidate;
            let is_creditable = is_from_candidate && intent.state.is_open();
            let is_a_part = is_from_candidate && !intent.would_settle(&held.movement.asset, held.movement.amount);
            let mut parts = Vec::new();
            if is_a_part && with_parts.insert((id.clone(), held.movement.asset.clone())) {
                parts = parts_of(db, &held, &intent)?;
            }
            for transfer in parts.into_iter().chain([held]) {
                all.push(Self { transfer, intent: intent.clone(), is_creditable });
            }
        }
        all.sort_by_key(|money| money.transfer.chain_order());

        // Once one has settled an intent, those after it come too late.
        let mut paid = HashMap::new();
        for money in all.iter_mut().filter(|money| money.is_creditable) {
            let so_far = paid.entry(money.intent.id.clone()).or_insert(Amount::ZERO);
            money.is_creditable =
                so_far.is_zero() || !money.intent.would_settle(&money.transfer.movement.asset, *so_far);
            *so_far += money.transfer.movement.amount;
        }
        Ok(all)
    }
}

impl MerchantTx<'_, '_> {
    /// Rebinds the customer, and gives their held money another pass through the reconciler.
    pub fn approve(&mut self, customer_id: &str) -> Result<Binding> {
        let mut binding = self.binding(customer_id)?;
        let held = HeldMoney::of(self.db, &binding)?;
        self.reconciler.approve(&mut binding)?;
        self.db.save(&binding)?;

        for HeldMoney { mut transfer, intent, .. } in held {
            // The transfer before may have changed it.
            let mut intent = self.db.intent(&self.merchant.id, &intent.id)?;
            actions::release(&mut transfer, &mut intent);
            self.reconcile(&mut transfer, Some(&mut intent))?;
            self.save_intent(&intent)?;
            self.save_transfer(&transfer)?;
        }
        self.binding(customer_id)
    }

    pub fn revoke(&mut self, customer_id: &str) -> Result<Binding> {
        let mut binding = self.binding(customer_id)?;
        self.reconciler.revoke(&mut binding)?;
        self.db.save(&binding)?;
        self.leave_held_money_unmatched(customer_id)?;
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
