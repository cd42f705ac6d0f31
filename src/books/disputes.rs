//! A dispute as people meet it: what it is about, what to do, and the operator's decision.

use std::time::Duration;

use super::{
    MerchantTx,
    coverage::Owner,
    observe::{Observed, Share},
};
use crate::{
    Result,
    domain::{
        AddressId, Assets, ContractEvent, ContractEventKind, Direction, DisputeId, Doubt, DoubtStatus, Found, Intent,
        IntentId, Memo, Movement, OnChain, PayoutId, Seen, Spot, Time, WatchScope,
    },
    store::{self, Db},
};

/// A sentence names at most so many of one operation's transfers.
const MOST_DESCRIBED: usize = 3;
const MOST_OF_ONE_INTENT: usize = 100;

/// What of the merchant's a dispute concerns.
#[derive(Default)]
pub struct Concern {
    pub intent: Option<IntentId>,
    pub address: Option<AddressId>,
    pub payout: Option<PayoutId>,
}

impl Concern {
    pub fn of(db: &mut Db, dispute: &Doubt, now: Time) -> store::Result<Self> {
        let WatchScope::Account(account) = &dispute.subject else { return Ok(Self::default()) };
        // What is stored may have been assigned by hand, whatever its reference.
        if let Some(taken) = &dispute.taken {
            let stored = db.transfers_at(&dispute.merchant, &[dispute.position])?;
            if let Some(transfer) = stored.into_iter().find(|transfer| taken.seen.contains(&transfer.movement)) {
                return Ok(Self { intent: transfer.intent, address: transfer.address, payout: transfer.payout });
            }
        }

        let references = Vec::from_iter(dispute.references());
        let mut intents = db.intents_by_reference(account, &references)?;
        intents.retain(|intent| intent.merchant == dispute.merchant);
        let intent = intents.into_iter().min_by_key(|intent| !intent.state.is_open());
        let mut addresses = db.addresses_by_reference(account, &references)?;
        addresses.retain(|address| address.merchant == dispute.merchant);
        let mut payout = None;
        if let Some(sent) = outgoing(dispute) {
            payout = db.payout_awaiting(&dispute.merchant, sent, now, Duration::ZERO)?;
        }
        Ok(Self {
            intent: intent.map(|intent| intent.id),
            address: addresses.pop().map(|address| address.id),
            payout: payout.map(|payout| payout.id),
        })
    }
}

/// The first hundred that name the intent, and one over money that was assigned to it.
pub fn of_intent(db: &mut Db, intent: &Intent) -> store::Result<Vec<Doubt>> {
    let mut disputes = Vec::new();
    if let Some(reference) = intent.memo.reference() {
        disputes = db.disputes_naming(&intent.account, &reference, MOST_OF_ONE_INTENT)?;
    }
    if let Some(transfer) = db.disputed_transfer_of(&intent.merchant, &intent.id)? {
        let spot = Spot::of(&transfer.movement);
        disputes.extend(db.doubts_at(&spot.subject, transfer.epoch, &[spot.position])?);
    }
    disputes.retain(|dispute| dispute.status == DoubtStatus::Disputed);
    Ok(disputes)
}

/// Whether its state may be wrong: a provider denies money that it has, or has money that could settle it.
pub fn is_in_doubt(db: &mut Db, intent: &Intent) -> store::Result<bool> {
    if !intent.state.is_settled()
        && let Some(reference) = intent.memo.reference()
        && db.is_disputed(&intent.account, &reference)?
    {
        return Ok(true);
    }
    let denied = if intent.paid.is_zero() { None } else { db.disputed_transfer_of(&intent.merchant, &intent.id)? };
    Ok(denied.is_some())
}

fn outgoing(dispute: &Doubt) -> Option<&Movement> {
    let mut movements = dispute.versions().flat_map(|found| &found.seen).filter_map(Seen::readable);
    movements.find(|movement| movement.direction == Direction::Out)
}

/// What the merchant is to do meanwhile.
pub fn advice(dispute: &Doubt) -> String {
    let is_contract = matches!(dispute.subject, WatchScope::Contract(_));
    let is_taken = dispute.taken.is_some();
    let situation = match (is_contract, outgoing(dispute).is_some(), is_taken) {
        (true, _, false) => "No webhook has been sent for this contract event. Do not act on it yet.",
        (true, _, true) => {
            "This contract event was relayed on one provider's word, and is now denied. Hold whatever you did for it."
        }
        (false, true, false) => "This money may have left your account. Do not send it again yet.",
        (false, true, true) => {
            "This money was booked as sent on one provider's word, and is now denied. Its recipient may not have it."
        }
        (false, false, false) => {
            "Nothing has been credited, and a payment that it names will not expire. Do not ship, and ask the payer not to pay again."
        }
        (false, false, true) => {
            "This money was booked on one provider's word, and is now denied. Do not ship or refund, and hold an order that has not left."
        }
    };
    format!(
        "{situation} The dispute ends by itself if the providers come to agree on it. If it stays, look the \
         transaction up in a block explorer, and tell your operator what you find."
    )
}

/// What a provider has, to follow its name in a sentence.
pub fn describe(found: &Found, assets: &Assets) -> String {
    let transfers = found.seen.iter().map(|seen| describe_transfer(seen, assets));
    let all = transfers.chain(found.contract_events.iter().map(describe_event));
    let mut parts: Vec<_> = all.take(MOST_DESCRIBED).collect();
    if found.len() > MOST_DESCRIBED {
        parts.push(format!("{} more", found.len() - MOST_DESCRIBED));
    }
    match found.close() {
        Some(close) => format!("has {}, at {}", parts.join(", and "), close.at),
        None => "has no such transaction".into(),
    }
}

fn describe_transfer(seen: &Seen, assets: &Assets) -> String {
    let Seen::Movement(movement) = seen else { return "a record that cannot be read".into() };
    let party = match (movement.direction, movement.payer()) {
        (Direction::Out, _) => format!("to {}", movement.recipient),
        (Direction::In, Some(payer)) => format!("from {payer}"),
        (Direction::In, None) => "from a claimable balance".into(),
    };
    let reference = match (movement.muxed_id, movement.memo.as_ref().map(Memo::value)) {
        (Some(id), _) => format!("the muxed id {id}"),
        (None, Some(memo)) => format!("the memo {memo:?}"),
        (None, None) => "no memo".into(),
    };
    format!("{} {} {party} with {reference}", movement.amount, assets.label(&movement.asset))
}

fn describe_event(event: &ContractEvent) -> String {
    match &event.kind {
        ContractEventKind::InvoicePaid { invoice, stroops, .. } => {
            format!("invoice {invoice} paid, for {stroops} stroops")
        }
        ContractEventKind::Proposed { settlement, merchant, stroops, .. } => {
            format!("settlement {settlement} proposed, of {stroops} stroops to {merchant}")
        }
        ContractEventKind::Approved { settlement, weight, .. } => {
            format!("settlement {settlement} approved, to a weight of {weight}")
        }
        ContractEventKind::ApprovalsChanged { settlement, approvals } => {
            format!("settlement {settlement} left with {} approvals", approvals.len())
        }
        ContractEventKind::Executed { settlement } => format!("settlement {settlement} executed"),
        ContractEventKind::Unreadable { .. } => "an event that cannot be read".into(),
    }
}

/// What an operator's decision has done.
pub struct Decision {
    /// How many transfers and contract events it has added to the books.
    pub stored: usize,
    /// The books had taken something else on one word, which cannot be undone.
    pub denies_the_books: bool,
}

impl MerchantTx<'_, '_> {
    /// Ends a dispute as if all providers had said what this one has.
    pub fn decide_dispute(&mut self, id: &DisputeId, provider: &str) -> Result<Decision> {
        let dispute = self.db.dispute(id)?;
        let consequence = dispute.decide(provider)?;
        let denies_the_books = consequence.vouched.as_ref().is_some_and(|vouched| dispute.is_denied_by(&vouched.found));
        let Doubt { subject, merchant, epoch, .. } = dispute.clone();
        self.follow_up(dispute, None, &consequence)?;

        let owner = Owner { subject, merchant, epoch, since: Time::EPOCH };
        let share = Share { owner, vouched: Vec::from_iter(consequence.vouched), rulings: Vec::new() };
        let mut observed = Observed::default();
        self.take_in(vec![share], &mut observed)?;
        Ok(Decision { stored: observed.new, denies_the_books })
    }

    pub(super) fn require_undisputed(&mut self, intent: &Intent) -> Result<()> {
        match self.db.disputed_transfer_of(&self.merchant.id, &intent.id)? {
            Some(transfer) => Ok(transfer.require_undisputed()?),
            None => Ok(()),
        }
    }
}
