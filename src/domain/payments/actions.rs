//! What a merchant may do by hand: assign, dismiss, accept, cancel, and end a review.

use crate::domain::{
    Asset, Binding, BindingStatus, Event, Intent, Reason, Reconciler, Refusal, State, Transfer, TransferStatus,
    webhooks::event::Trigger,
};

impl Reconciler<'_> {
    /// Credits unmatched or dismissed money to an unsettled intent.
    pub fn assign(&mut self, transfer: &mut Transfer, intent: &mut Intent) -> Result<(), Refusal> {
        self.require_fit(transfer, intent)?;
        self.credit(transfer, intent, Trigger::Manual);
        Ok(())
    }

    /// Refuses unless `transfer` could be credited to `intent` by hand.
    pub(crate) fn require_fit(&self, transfer: &Transfer, intent: &Intent) -> Result<(), Refusal> {
        require_assignable(transfer)?;
        require_unsettled(intent)?;
        if !intent.takes(&transfer.movement) {
            let sent = self.rules.assets.label(&transfer.movement.asset);
            let asked = self.rules.assets.label(&intent.asset);
            return Err(Refusal::conflict("wrong_asset", format!("the transfer is in {sent}, the payment in {asked}")));
        }
        Ok(())
    }

    /// Credits a transfer that names the intent and that the merchant has picked, late or not.
    pub(crate) fn accept_picked(&mut self, transfer: &mut Transfer, intent: &mut Intent) -> Result<(), Refusal> {
        self.require_fit(transfer, intent)?;
        release(transfer, intent);
        self.add_money(transfer, intent);
        Ok(())
    }

    /// Tries late money on a copy of an intent, to learn which of its options that money would choose.
    pub(crate) fn try_choosing(&self, transfer: &Transfer, trial: &mut Intent) {
        if self.is_acceptable(transfer) && !self.rules.is_dust(transfer) && trial.takes(&transfer.movement) {
            trial.choose(&transfer.movement.asset);
            trial.paid += transfer.movement.amount;
        }
    }

    pub(crate) fn accept_if_late(&mut self, transfer: &mut Transfer, intent: &mut Intent, asset: &Asset) {
        if self.is_acceptable(transfer) && transfer.movement.asset == *asset {
            self.add_money(transfer, intent);
        }
    }

    pub(crate) fn settle_as_accepted(&mut self, intent: &mut Intent) -> Result<(), Refusal> {
        if intent.paid.is_zero() {
            return Err(Refusal::conflict("nothing_received", "the payment has received nothing to accept"));
        }
        self.settle_with_what_it_has(intent);
        Ok(())
    }

    pub(crate) fn settle_with_what_it_has(&mut self, intent: &mut Intent) {
        let state = if intent.kept() > intent.amount { State::Overpaid } else { State::Completed };
        self.transition(intent, state, "accept", Trigger::Manual);
    }

    /// Late money that the merchant has neither dismissed nor refunded.
    pub(crate) fn is_acceptable(&self, transfer: &Transfer) -> bool {
        let is_late = transfer.reason.is_some_and(Reason::is_late);
        let is_wanted = match transfer.status {
            TransferStatus::Unmatched => true,
            // Dust was dismissed by the rules, not by the merchant.
            TransferStatus::Dismissed => self.rules.is_dust(transfer),
            TransferStatus::Credited | TransferStatus::Refunded | TransferStatus::Sent => false,
        };
        is_late && is_wanted && transfer.refunded.is_zero()
    }

    pub fn cancel(&mut self, intent: &mut Intent) -> Result<(), Refusal> {
        intent.require_open()?;
        self.transition(intent, State::Cancelled, "cancel", Trigger::Ordinary);
        Ok(())
    }

    /// Binds the account under review. The caller then releases the held transfers and passes
    /// each through [`Reconciler::receive`] again.
    pub fn approve(&mut self, binding: &mut Binding) -> Result<(), Refusal> {
        if binding.status != BindingStatus::PendingReview {
            let why = format!("the binding is {}, not in review", binding.status);
            return Err(Refusal::conflict("not_in_review", why));
        }
        binding.account = binding.candidate.take();
        self.end_review(binding, BindingStatus::Active);
        Ok(())
    }

    /// Unbinds the customer. The caller then releases the held transfers, which stay unmatched.
    pub fn revoke(&mut self, binding: &mut Binding) -> Result<(), Refusal> {
        if binding.status == BindingStatus::Revoked {
            return Err(Refusal::conflict("binding_revoked", "the binding is already revoked"));
        }
        binding.account = None;
        binding.candidate = None;
        self.end_review(binding, BindingStatus::Revoked);
        Ok(())
    }

    fn end_review(&mut self, binding: &mut Binding, status: BindingStatus) {
        binding.status = status;
        binding.updated_at = self.now;
        self.events.push(Event::binding(binding));
    }
}

pub fn dismiss<R>(transfer: &mut Transfer<R>) -> Result<(), Refusal> {
    if transfer.status != TransferStatus::Unmatched {
        return Err(not_unmatched(transfer));
    }
    transfer.status = TransferStatus::Dismissed;
    Ok(())
}

/// Undoes a dismissal. A hold that the dismissal ended stays ended.
pub(crate) fn restore<R>(transfer: &mut Transfer<R>) -> Result<(), Refusal> {
    if transfer.status != TransferStatus::Dismissed {
        let why = format!("the transfer is {}, not dismissed", transfer.status);
        return Err(Refusal::conflict("transfer_not_dismissed", why));
    }
    transfer.status = TransferStatus::Unmatched;
    Ok(())
}

/// Ends a transfer's hold, so that `intent`, the one it names, can expire again.
pub fn release<R>(transfer: &mut Transfer<R>, intent: &mut Intent) {
    if transfer.held {
        transfer.held = false;
        intent.held -= 1;
    }
}

pub(crate) fn require_assignable(transfer: &Transfer) -> Result<(), Refusal> {
    require_uncredited(transfer)?;
    if !transfer.refunded.is_zero() {
        return Err(Refusal::conflict("has_refund", "the transfer has a refund"));
    }
    Ok(())
}

pub(crate) fn require_uncredited(transfer: &Transfer) -> Result<(), Refusal> {
    if transfer.is_uncredited() { Ok(()) } else { Err(not_unmatched(transfer)) }
}

fn not_unmatched<R>(transfer: &Transfer<R>) -> Refusal {
    Refusal::conflict("transfer_not_unmatched", format!("the transfer is {}, not unmatched", transfer.status))
}

pub(crate) fn require_unsettled(intent: &Intent) -> Result<(), Refusal> {
    if intent.state.is_settled() {
        return Err(Refusal::conflict("already_settled", format!("the payment is already {}", intent.state)));
    }
    if !intent.refunded.is_zero() {
        return Err(Refusal::conflict("has_refund", "the payment has a refund"));
    }
    Ok(())
}

#[cfg(test)]
mod cases;
