//! Payouts and refunds. lumenhook holds no key: it describes the payment, and waits to see it.

use super::{
    Account, Address, Amount, Asset, Event, Intent, IntentId, Memo, MerchantId, Movement, PayoutId, PayoutInstruction,
    Reconciler, Reference, Refusal, Time, Transfer, TransferId, TransferStatus, TxContext, actions,
};
#[cfg(not(test))]
#[doc(hidden)]
pub use crate::compat::payout::*;

named_enum! {
    PayoutKind, "kind" {
        Payout = "payout",
        Refund = "refund",
    }
}

named_enum! {
    PayoutStatus, "status" {
        Pending = "pending",
        Completed = "completed",
        Cancelled = "cancelled",
    }
}

#[derive(Clone, Debug)]
pub struct Payout {
    pub id: PayoutId,
    pub merchant: MerchantId,
    /// The merchant's account that is expected to send it.
    pub account: Account,
    pub kind: PayoutKind,
    pub status: PayoutStatus,
    pub destination: Address,
    pub asset: Asset,
    pub amount: Amount,
    pub memo: Memo,
    pub reference_id: Option<String>,
    /// What a refund is made through: an intent or a transfer.
    pub intent: Option<IntentId>,
    pub transfer: Option<TransferId>,
    /// The outgoing transfer that completed it.
    pub sent_by: Option<TransferId>,
    pub tx_hash: Option<String>,
    pub request_id: Option<String>,
    /// A transfer that closed before this is not the payout.
    pub not_before: Time,
    pub created_at: Time,
    pub updated_at: Time,
}

/// What an outgoing transfer must have in common with a payout to complete it.
fn match_key(destination: &Address, reference: Option<Reference>, asset: &Asset, amount: Amount) -> Option<String> {
    let reference = reference?;
    Some(format!("{destination} {asset} {amount} {reference}"))
}

impl Payout {
    pub fn new(
        merchant: &MerchantId,
        account: &Account,
        asset: Asset,
        amount: Amount,
        instruction: PayoutInstruction,
        context: &mut TxContext,
    ) -> Result<Self, Refusal> {
        if instruction.destination.is_contract() {
            let why = "destination is a contract, and a payment to one cannot carry a memo";
            return Err(Refusal::invalid("invalid_destination", why));
        }
        let (recipient, muxed_id) = instruction.destination.unmux();
        if recipient == account.address() {
            return Err(Refusal::invalid("invalid_destination", "destination is the merchant's own account"));
        }

        // No earlier transfer can have a generated memo, so there the clocks may differ freely. A
        // merchant's own may well have been used just before. Ledger times are whole seconds.
        let has_generated_reference = instruction.memo.is_none() && muxed_id.is_none();
        let not_before = if has_generated_reference { Time::EPOCH } else { Time::from_secs(context.now.secs() - 1) };

        Ok(Self {
            id: PayoutId::unchecked(context.id()),
            merchant: merchant.clone(),
            account: account.clone(),
            kind: PayoutKind::Payout,
            status: PayoutStatus::Pending,
            destination: instruction.destination,
            asset,
            amount,
            memo: instruction.memo.unwrap_or_else(|| Memo::generate(context)),
            reference_id: instruction.reference_id,
            intent: None,
            transfer: None,
            sent_by: None,
            tx_hash: None,
            request_id: instruction.request_id,
            not_before,
            created_at: context.now,
            updated_at: context.now,
        })
    }

    /// Refunds credited money: by default what remains of the excess, or of everything if the
    /// intent did not settle.
    pub fn refund_intent(
        intent: &mut Intent,
        amount: Option<Amount>,
        mut instruction: PayoutInstruction,
        context: &mut TxContext,
    ) -> Result<Self, Refusal> {
        if intent.state.is_open() {
            return Err(Refusal::conflict("payment_open", "the payment is still open; cancel it first"));
        }

        let left = intent.paid - intent.refunded;
        let kept = if intent.state.is_settled() { intent.amount } else { Amount::ZERO };
        let amount = amount.unwrap_or(left - kept);
        require_refundable(amount, left)?;

        if instruction.reference_id.is_none() {
            instruction.reference_id.clone_from(&intent.reference_id);
        }
        let payout = Self::new(&intent.merchant, &intent.account, intent.asset.clone(), amount, instruction, context)?;

        intent.refunded += amount;
        intent.updated_at = context.now;
        Ok(Self { kind: PayoutKind::Refund, intent: Some(intent.id.clone()), ..payout })
    }

    /// Refunds unmatched money: by default all that remains.
    pub fn refund_transfer(
        transfer: &mut Transfer,
        amount: Option<Amount>,
        instruction: PayoutInstruction,
        context: &mut TxContext,
    ) -> Result<Self, Refusal> {
        if transfer.status != TransferStatus::Refunded && !transfer.is_deposit() {
            actions::require_uncredited(transfer)?;
        }

        let movement = &transfer.movement;
        let left = movement.amount - transfer.refunded;
        let amount = amount.unwrap_or(left);
        require_refundable(amount, left)?;

        let payout =
            Self::new(&transfer.merchant, &movement.account, movement.asset.clone(), amount, instruction, context)?;
        set_refunded(transfer, transfer.refunded + amount);
        Ok(Self { kind: PayoutKind::Refund, transfer: Some(transfer.id.clone()), ..payout })
    }

    /// `None` once completed. As for incoming money, the memo is ignored where there is a muxed id.
    pub fn match_key(&self) -> Option<String> {
        if self.status == PayoutStatus::Completed {
            return None;
        }
        let (destination, muxed_id) = self.destination.unmux();
        let reference = match muxed_id {
            Some(id) => Some(Reference::number(id)),
            None => self.memo.reference(),
        };
        match_key(&destination, reference, &self.asset, self.amount)
    }

    pub fn match_key_of(movement: &Movement) -> Option<String> {
        match_key(&movement.recipient, movement.reference(), &movement.asset, movement.amount)
    }

    /// Cancels a pending payout, and frees its amount to be refunded again.
    pub fn cancel(&mut self, origin: Origin<'_>, now: Time) -> Result<(), Refusal> {
        if self.status != PayoutStatus::Pending {
            return Err(Refusal::conflict("payout_not_pending", format!("the payout is already {}", self.status)));
        }
        self.status = PayoutStatus::Cancelled;
        self.updated_at = now;
        origin.add_refunded(Amount::ZERO - self.amount, now);
        Ok(())
    }
}

/// What a refund was made through, loaded so that its refunded total can follow the refund.
pub struct Origin<'a> {
    pub intent: Option<&'a mut Intent>,
    pub transfer: Option<&'a mut Transfer>,
}

impl Origin<'_> {
    fn add_refunded(self, change: Amount, now: Time) {
        if let Some(intent) = self.intent {
            intent.refunded += change;
            intent.updated_at = now;
        }
        if let Some(transfer) = self.transfer {
            set_refunded(transfer, transfer.refunded + change);
        }
    }
}

impl Reconciler<'_> {
    /// Completes `payout` with the outgoing transfer `sent`. A cancelled one counts as refunded
    /// again, even past what was received: the money has left, and the books say so.
    pub fn complete_payout(&mut self, payout: &mut Payout, sent: &Transfer, origin: Origin<'_>) {
        let was_cancelled = payout.status == PayoutStatus::Cancelled;

        payout.status = PayoutStatus::Completed;
        payout.updated_at = self.now;
        payout.sent_by = Some(sent.id.clone());
        payout.tx_hash.clone_from(&sent.movement.tx_hash);
        self.events.push(Event::payout(payout, origin.intent.as_deref()));

        if was_cancelled {
            origin.add_refunded(payout.amount, self.now);
        }
    }
}

/// Whether one refund can be of `amount`, when `left` has been received and not yet refunded.
fn require_refundable(amount: Amount, left: Amount) -> Result<(), Refusal> {
    if amount > left {
        let left = left.max(Amount::ZERO);
        return Err(Refusal::conflict("refund_exceeds_received", format!("only {left} is left to refund")));
    }
    if amount <= Amount::ZERO {
        let why = if left > Amount::ZERO {
            "there is no excess to refund; give an amount"
        } else {
            "nothing is left to refund"
        };
        return Err(Refusal::conflict("nothing_to_refund", why));
    }
    if amount > Amount::MAX_PRICE {
        let why = format!("one refund is at most {}; give an amount", Amount::MAX_PRICE);
        return Err(Refusal::invalid("invalid_amount", why));
    }
    Ok(())
}

/// A transfer is `refunded` for as long as its refunds cover all of it.
fn set_refunded(transfer: &mut Transfer, refunded: Amount) {
    transfer.refunded = refunded;
    let is_covered = refunded >= transfer.movement.amount;
    if transfer.is_uncredited() && is_covered {
        transfer.status = TransferStatus::Refunded;
    } else if transfer.status == TransferStatus::Refunded && !is_covered {
        transfer.status = TransferStatus::Unmatched;
    }
}

#[cfg(test)]
mod cases;
