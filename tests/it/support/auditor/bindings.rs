//! The checks of customers' bindings, and of the money that waits for a review.

use std::collections::{HashMap, HashSet};

use lumenhook::domain::{Binding, Intent};

use super::{Facts, Stored};

impl Stored {
    fn binding_of(&self, intent: &Intent) -> Option<&Binding> {
        let customer = intent.customer_id.as_ref()?;
        self.bindings.iter().find(|binding| binding.merchant == intent.merchant && binding.customer_id == *customer)
    }

    /// Whether its money could be kept out for coming from the wrong account.
    pub(super) fn may_have_been_reviewed(&self, intent: &Intent) -> bool {
        intent.customer_id.is_some() && self.binding_merchants.contains(intent.merchant.as_str())
    }

    pub(super) fn bindings_hold(&self, facts: &Facts) -> Result<(), String> {
        self.held_money_awaits_a_review()?;
        for intent in self.intents.iter().filter(|intent| self.may_have_been_reviewed(intent)) {
            let is_settled = ["completed", "overpaid"].contains(&intent.state.as_str());
            if is_settled && !facts.touched_by_hand.contains(intent.id.as_str()) {
                check!(self.binding_of(intent).is_some(), "bindings: {} settled, and bound nobody", intent.id);
            }
        }

        let mut bound_accounts = HashSet::new();
        for binding in &self.bindings {
            let Binding { merchant, customer_id, account, candidate, .. } = binding;
            let is_sound = match binding.status.as_str() {
                "active" => account.is_some() && candidate.is_none(),
                "pending_review" => candidate.is_some() && candidate != account,
                _ => account.is_none() && candidate.is_none(),
            };
            check!(is_sound && self.binding_merchants.contains(merchant.as_str()), "bindings: there is {binding:?}");

            let intents: Vec<_> = self.intents.iter().filter(|it| self.binding_of(it) == Some(binding)).collect();
            if intents.iter().any(|intent| facts.touched_by_hand.contains(intent.id.as_str())) {
                continue;
            }
            for address in [account, candidate].into_iter().flatten() {
                let has_paid = facts.chain.iter().any(|truth| {
                    let is_for_them = intents.iter().any(|intent| truth.intent.as_deref() == Some(intent.id.as_str()));
                    is_for_them && truth.sender == address.as_str()
                });
                check!(has_paid, "bindings: {address} never paid for {customer_id} of {merchant}");
            }

            if facts.reviewed.contains(&(merchant.to_string(), customer_id.clone())) {
                continue;
            }
            for intent in intents {
                let is_settled = ["completed", "overpaid"].contains(&intent.state.as_str());
                // A customer who is in review for using another's account is bound to none.
                let is_by_their_account = account.is_none() || intent.payer == *account;
                check!(!is_settled || is_by_their_account, "bindings: another account settled {}", intent.id);
            }
            if let Some(account) = account {
                let is_first = bound_accounts.insert((merchant.as_str(), account.as_str()));
                check!(is_first, "bindings: {account} is bound to two customers of {merchant}");
            }
        }
        Ok(())
    }

    fn held_money_awaits_a_review(&self) -> Result<(), String> {
        let mut held: HashMap<_, u32> = HashMap::new();
        let mut in_review = HashSet::new();
        let transfers = self.with_placeholders();
        for transfer in transfers.iter().filter(|transfer| transfer.held) {
            // A record that cannot be read is held too, but for a rescan.
            if transfer.reason.is_none_or(|reason| reason.as_str() != "unreadable") {
                in_review.insert(transfer.intent.as_ref());
            }
            *held.entry(transfer.intent.as_ref()).or_default() += 1;
        }
        for intent in &self.intents {
            let count = held.remove(&Some(&intent.id)).unwrap_or_default();
            check!(intent.held == count, "bindings: {} counts {} of {count} held transfers", intent.id, intent.held);
            let is_in_review = self.binding_of(intent).is_some_and(|it| it.status.as_str() == "pending_review");
            let needs_review = in_review.contains(&Some(&intent.id));
            check!(is_in_review || !needs_review, "bindings: {} has held money, and no review", intent.id);
        }
        check!(held.is_empty(), "bindings: money is held for no known intent: {:?}", held.keys());
        Ok(())
    }
}
