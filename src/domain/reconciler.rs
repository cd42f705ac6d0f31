//! What an incoming transfer, or the passing of a deadline, does to an intent.

use super::{
    BindingStatus, CLOCK_SKEW, Event, Intent, Movement, Payer, Reason, Rules, State, Time, Transfer, TransferStatus,
};

/// Applies the rules to what the caller has loaded, and collects the events that follow.
pub struct Reconciler<'a> {
    pub rules: &'a Rules,
    pub now: Time,
    pub events: Vec<Event>,
}

impl<'a> Reconciler<'a> {
    pub fn new(rules: &'a Rules, now: Time) -> Self {
        Self { rules, now, events: Vec::new() }
    }

    /// Credits an incoming transfer to `intent`, the one that its reference names, or gives it
    /// the reason why not. `payer` is present when the intent's customer is subject to binding.
    pub fn receive(&mut self, transfer: &mut Transfer, intent: Option<&mut Intent>, payer: Option<&mut Payer>) {
        let movement = &transfer.movement;
        let Some(intent) = intent.filter(|intent| movement.closed_at >= intent.created_at - CLOCK_SKEW) else {
            let reason = match movement.reference() {
                _ if !movement.is_readable() => Reason::Unreadable,
                None => Reason::NoReference,
                Some(_) => Reason::UnknownReference,
            };
            return self.leave_unmatched(transfer, reason, None);
        };
        // This transfer is itself proof of a ledger read, so the order of events does not depend
        // on whether the watcher happened to check deadlines just before it.
        self.expire(intent, movement.closed_at);
        let suspect = payer.as_ref().zip(movement.payer()).is_some_and(|(payer, sender)| payer.is_suspect(&sender));
        match (objection(intent, movement), payer) {
            (Some(reason), _) => self.leave_unmatched(transfer, reason, Some(intent)),
            (None, Some(payer)) if suspect => self.hold(transfer, intent, payer),
            (None, payer) => {
                self.credit(transfer, intent, false);
                self.bind(intent, payer, transfer.id.as_str());
            }
        }
    }

    /// Expires `intent` if reading through a ledger that closed at `read_through` proves it late.
    pub fn expire(&mut self, intent: &mut Intent, read_through: Time) {
        if intent.expiry_due().is_some_and(|deadline| deadline <= read_through - self.rules.margin()) {
            self.transition(intent, State::Expired, "deadline", false);
        }
    }

    pub(super) fn transition(&mut self, intent: &mut Intent, state: State, cause: &str, manual: bool) {
        intent.state = state;
        intent.sequence += 1;
        intent.updated_at = self.now;
        self.events.extend(Event::payment(intent, cause, manual, &self.rules.assets));
    }

    /// Adds the money and nothing else.
    pub(super) fn add(&self, transfer: &mut Transfer, intent: &mut Intent) {
        (transfer.status, transfer.reason, transfer.intent) = (TransferStatus::Credited, None, Some(intent.id.clone()));
        intent.paid += transfer.movement.amount;
        intent.updated_at = self.now;
        if !transfer.movement.amount.is_zero() {
            intent.tx_hash.clone_from(&transfer.movement.tx_hash);
            intent.payer = transfer.movement.payer();
        }
    }

    pub(super) fn credit(&mut self, transfer: &mut Transfer, intent: &mut Intent, manual: bool) {
        self.add(transfer, intent);
        let state = intent.state_at(intent.paid);
        let is_news = state != intent.state || (state == State::Underpaid && !self.rules.is_dust(&transfer.movement));
        // Money that leaves a closed intent short does not reopen it.
        if is_news && (intent.state.is_open() || state.is_settled()) {
            self.transition(intent, state, transfer.id.as_str(), manual);
        }
    }

    /// Binds a customer who has no binding in force to whoever settled the intent.
    pub(super) fn bind(&mut self, intent: &Intent, payer: Option<&mut Payer>, cause: &str) {
        let Some(payer) = payer else { return };
        if intent.state.is_settled()
            && !payer.sender_is_taken
            && matches!(payer.status(), None | Some(BindingStatus::Revoked))
        {
            let binding = payer.turn(BindingStatus::Active, cause, self.now);
            binding.account.clone_from(&intent.payer);
            self.events.push(Event::binding(binding));
        }
    }

    fn hold(&mut self, transfer: &mut Transfer, intent: &mut Intent, payer: &mut Payer) {
        transfer.held = intent.state_at(intent.paid + transfer.movement.amount).is_settled();
        intent.held += u32::from(transfer.held);
        self.leave_unmatched(transfer, Reason::PayerInReview, Some(intent));
        if transfer.held && payer.status() != Some(BindingStatus::PendingReview) {
            let binding = payer.turn(BindingStatus::PendingReview, transfer.id.as_str(), self.now);
            binding.candidate = transfer.movement.payer();
            self.events.push(Event::binding(binding));
        }
    }

    fn leave_unmatched(&mut self, transfer: &mut Transfer, reason: Reason, intent: Option<&Intent>) {
        let is_news = transfer.reason.replace(reason) != Some(reason);
        transfer.intent = intent.map(|intent| intent.id.clone());
        if self.rules.is_dust(&transfer.movement) && !transfer.held {
            transfer.status = TransferStatus::Dismissed;
        } else if is_news {
            self.events.push(Event::unmatched(transfer, reason, intent, &self.rules.assets, self.now));
        }
    }
}

/// Why `intent` cannot take a movement that names it.
fn objection(intent: &Intent, movement: &Movement) -> Option<Reason> {
    match intent.state {
        _ if movement.asset != intent.asset => Some(Reason::WrongAsset),
        State::Completed | State::Overpaid => Some(Reason::AlreadySettled),
        State::Cancelled => Some(Reason::Cancelled),
        _ if movement.closed_at > intent.expires_at => Some(Reason::AfterExpiry),
        State::Expired => Some(Reason::FoundLate),
        State::Pending | State::Underpaid => None,
    }
}
