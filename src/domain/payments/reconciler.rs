//! What an incoming transfer, or the passing of a deadline, does to an intent.

use std::time::Duration;

use crate::domain::{
    AnyTransfer, BindingStatus, CLOCK_SKEW, Event, Intent, Movement, OnChain, Payer, Proof, Reason, Rules, State, Time,
    Transfer, TransferStatus, payments::shares::Shares, webhooks::event::Trigger,
};

/// Applies the rules to what the caller has loaded, and collects the events that follow.
pub struct Reconciler<'a> {
    pub rules: &'a Rules,
    pub now: Time,
    pub events: Vec<Event>,
    pub(crate) shares: Shares,
}

impl<'a> Reconciler<'a> {
    pub fn new(rules: &'a Rules, now: Time) -> Self {
        Self { rules, now, events: Vec::new(), shares: Shares::default() }
    }

    /// Credits an incoming transfer to `intent`, the one that its reference names, or gives it
    /// the reason why not. `payer` is present when the intent's customer is subject to binding.
    ///
    /// A late transfer expires nothing: a punctual one before it may have been left out.
    pub fn receive(&mut self, transfer: &mut Transfer, intent: Option<&mut Intent>, payer: Option<&mut Payer>) {
        let movement = &transfer.movement;
        let intent = match intent {
            Some(intent) if !self.predates(movement, intent.created_at) => intent,
            _ => {
                let has_reference = movement.heading().reference().is_some();
                let reason = if has_reference { Reason::UnknownReference } else { Reason::NoReference };
                self.leave_unmatched(transfer, reason, None);
                return;
            }
        };

        transfer.intent = Some(intent.id.clone());
        if let Some(reason) = reason_against(intent, movement) {
            self.leave_unmatched(transfer, reason, Some(intent));
            return;
        }

        // Anyone can send dust to a memo, and it must not take the payer's choice of asset away, nor pile up to
        // be displaced.
        let would_choose = !intent.choices().is_empty();
        if would_choose && self.rules.is_dust(transfer) && !intent.would_settle(&movement.asset, movement.amount) {
            self.leave_unmatched(transfer, Reason::Dust, Some(intent));
            return;
        }
        match payer {
            Some(payer) if needs_review(payer, movement) => self.hold(transfer, intent, payer),
            _ => self.credit(transfer, intent, Trigger::Ordinary),
        }
    }

    /// Whether the money was sent before an intent or an address was made, and so cannot have been meant for it.
    pub(crate) fn predates(&self, record: &impl OnChain, created_at: Time) -> bool {
        // What exists was not made in the future, whatever a clock that has since been corrected said.
        record.heading().closed_at < created_at.min(self.now) - CLOCK_SKEW
    }

    /// Expires `intent` if `proof` shows that nothing came for it in time, and this machine's clock agrees.
    pub fn expire(&mut self, intent: &mut Intent, proof: impl Proof) {
        let Some(deadline) = intent.expiry_due() else {
            return;
        };
        if deadline <= self.latest_passed_deadline(proof) {
            self.transition(intent, State::Expired, "deadline", Trigger::Ordinary);
        }
    }

    /// Either clock may be wrong, and an expiry cannot be taken back, so the one that is behind decides.
    pub(crate) fn latest_passed_deadline(&self, proof: impl Proof) -> Time {
        let by_the_ledger = proof.read_through() - self.rules.margin();
        let by_this_machine = self.now - Duration::from_millis(1);
        by_the_ledger.min(by_this_machine)
    }

    /// Puts `intent` in `state`, and raises the event that says so. The event's id is derived from `cause`.
    pub(crate) fn transition(&mut self, intent: &mut Intent, state: State, cause: &str, trigger: Trigger) {
        intent.state = state;
        intent.sequence += 1;
        intent.updated_at = self.now;
        if let Some(event) = Event::payment(intent, cause, trigger, &self.rules.assets) {
            self.events.push(event);
        }
    }

    /// Adds the transfer to what `intent` has been paid, and leaves the intent's state as it is.
    pub(crate) fn add_money(&mut self, transfer: &mut Transfer, intent: &mut Intent) {
        transfer.status = TransferStatus::Credited;
        transfer.reason = None;
        transfer.intent = Some(intent.id.clone());
        transfer.address = None;

        if !transfer.movement.amount.is_zero() {
            intent.choose(&transfer.movement.asset);
            self.shares.add(intent, transfer.movement.payer(), transfer.movement.amount);
            intent.tx_hash.clone_from(&transfer.movement.tx_hash);
        }
        intent.paid += transfer.movement.amount;
        intent.updated_at = self.now;
    }

    /// Adds the money, and moves `intent` to the state that its new total amounts to.
    pub(crate) fn credit(&mut self, transfer: &mut Transfer, intent: &mut Intent, trigger: Trigger) {
        self.add_money(transfer, intent);
        let state = intent.state_by_money();

        // Money that leaves a closed intent short does not reopen it.
        if !intent.state.is_open() && !state.is_settled() {
            return;
        }

        let is_top_up = state == State::Underpaid && !self.rules.is_dust(transfer);
        if state != intent.state || is_top_up {
            self.transition(intent, state, transfer.id.as_str(), trigger);
        }
    }

    /// For money that `intent` was credited before another option took over.
    pub(crate) fn displace(&mut self, transfer: &mut Transfer, intent: &Intent) {
        transfer.reason = Some(Reason::WrongAsset);
        if self.rules.is_dust(transfer) {
            transfer.status = TransferStatus::Dismissed;
            return;
        }
        transfer.status = TransferStatus::Unmatched;
        // It may have been in the wrong asset before, and assigned since.
        let event = Event::unmatched(transfer, Reason::WrongAsset, Some(intent), &self.rules.assets, self.now);
        self.events.push(event.again(&format!("{} {}", intent.id, intent.sequence)));
    }

    /// If the intent has settled, binds a customer with no binding in force to `payer`, the sender who has paid most.
    pub fn bind(&mut self, intent: &Intent, payer: Option<&mut Payer>, cause: &str) {
        let Some(payer) = payer else {
            return;
        };
        let is_unbound = matches!(payer.status(), None | Some(BindingStatus::Revoked));
        if intent.state.is_settled() && is_unbound && !payer.sender_is_taken {
            let account = Some(payer.sender.clone());
            let binding = payer.set_status(BindingStatus::Active, cause, self.now);
            binding.account = account;
            self.events.push(Event::binding(binding));
        }
    }

    /// Keeps money from a suspect account out of `intent`. Only money that would settle the intent
    /// waits for a review, so that a stranger's small payment cannot lock a customer out.
    fn hold(&mut self, transfer: &mut Transfer, intent: &mut Intent, payer: &mut Payer) {
        transfer.held =
            intent.can_hold_more() && intent.would_settle(&transfer.movement.asset, transfer.movement.amount);
        if transfer.held {
            intent.held += 1;
        }
        self.leave_unmatched(transfer, Reason::PayerInReview, Some(intent));

        if transfer.held {
            self.start_review(transfer, payer);
        }
    }

    /// Holds a transfer that would settle `intent` together with its sender's earlier ones.
    pub(crate) fn hold_with_parts(&mut self, transfer: &mut Transfer, intent: &mut Intent, payer: &mut Payer) {
        transfer.held = true;
        intent.held += 1;
        self.start_review(transfer, payer);
    }

    fn start_review(&mut self, transfer: &Transfer, payer: &mut Payer) {
        if payer.status() == Some(BindingStatus::PendingReview) {
            return;
        }
        let binding = payer.set_status(BindingStatus::PendingReview, transfer.id.as_str(), self.now);
        binding.candidate = transfer.movement.payer();
        self.events.push(Event::binding(binding));
    }

    /// A record that names `intent` and came in time may be its money, so `intent` waits until it has been read.
    pub(crate) fn keep_unreadable(&mut self, placeholder: &mut AnyTransfer, intent: Option<&mut Intent>) {
        let mut intent = intent.filter(|intent| !self.predates(&placeholder.movement, intent.created_at));
        if let Some(intent) = &mut intent
            && intent.state.is_open()
            && placeholder.heading().closed_at <= intent.expires_at
        {
            placeholder.held = true;
            intent.held += 1;
        }
        self.leave_unmatched(placeholder, Reason::Unreadable, intent.as_deref());
    }

    pub(crate) fn leave_unmatched(
        &mut self,
        transfer: &mut Transfer<impl OnChain>,
        reason: Reason,
        intent: Option<&Intent>,
    ) {
        // A held transfer is received a second time when its review ends.
        let is_new_reason = transfer.reason != Some(reason);
        transfer.reason = Some(reason);
        transfer.intent = intent.map(|intent| intent.id.clone());

        if self.rules.is_dust(transfer) && !transfer.held {
            transfer.status = TransferStatus::Dismissed;
        } else if is_new_reason {
            self.events.push(Event::unmatched(transfer, reason, intent, &self.rules.assets, self.now));
        }
    }
}

/// Why `intent` cannot take a movement that names it.
fn reason_against(intent: &Intent, movement: &Movement) -> Option<Reason> {
    if !intent.takes(movement) {
        return Some(Reason::WrongAsset);
    }
    let is_late = movement.closed_at > intent.expires_at;
    match intent.state {
        State::Completed | State::Overpaid => Some(Reason::AlreadySettled),
        State::Cancelled => Some(Reason::Cancelled),
        State::Pending | State::Underpaid | State::Expired if is_late => Some(Reason::AfterExpiry),
        State::Expired => Some(Reason::FoundLate),
        State::Pending | State::Underpaid => None,
    }
}

fn needs_review(payer: &Payer, movement: &Movement) -> bool {
    movement.payer().is_some_and(|sender| payer.is_suspect(&sender))
}

#[cfg(test)]
mod cases;
