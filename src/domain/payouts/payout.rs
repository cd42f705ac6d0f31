//! Payouts and refunds. lumenhook holds no key: it describes the payment, and waits to see it.

mod claim;
mod sending;

pub use self::claim::{Claim, Unclaimable};

use crate::domain::{
    Account, Address, Amount, Asset, Intent, IntentId, Memo, MerchantId, PayoutId, Refusal, Secret, Time, Transfer,
    TransferId, TransferStatus, TxContext, payments::actions,
};

const CLAIM_TOKEN_BYTES: usize = 20;

named_enum! {
    PayoutKind, "kind" {
        Payout = "payout",
        Refund = "refund",
    }
}

named_enum! {
    PayoutStatus, "status" {
        /// Its recipient has yet to say where it should go.
        Unclaimed = "unclaimed",
        Pending = "pending",
        Completed = "completed",
        Cancelled = "cancelled",
    }
}

impl PayoutStatus {
    /// Whether money is still to leave for it.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Unclaimed | Self::Pending)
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
    /// `None` until it is claimed.
    pub destination: Option<Address>,
    pub asset: Asset,
    pub amount: Amount,
    /// The sum of the outgoing transfers that are linked to it.
    pub sent: Amount,
    /// A payment to a contract cannot carry it.
    pub memo: Memo,
    /// Nothing else has such a memo, so it links a transfer of any amount.
    pub has_generated_memo: bool,
    pub reference_id: Option<String>,
    /// A refund's is that of the intent or address that its money names.
    pub customer_id: Option<String>,
    /// What a refund is made through: an intent or a transfer.
    pub intent: Option<IntentId>,
    pub transfer: Option<TransferId>,
    /// The intent that a refund concerns: `intent`, or the one that `transfer` names.
    pub about: Option<IntentId>,
    /// The outgoing transfer that completed it.
    pub sent_by: Option<TransferId>,
    /// Of the latest transfer that was linked to it.
    pub tx_hash: Option<String>,
    pub request_id: Option<String>,
    /// A transfer that closed before this is not the payout.
    pub not_before: Time,
    /// Whoever knows it can give the destination, once.
    pub claim_token: Option<Secret>,
    pub claimed_at: Option<Time>,
    pub created_at: Time,
    pub updated_at: Time,
}

/// Where a merchant wants a payout or a refund sent.
#[derive(Clone, Debug, Default)]
pub struct PayoutInstruction {
    /// `None` leaves it to the recipient, and the memo with it.
    pub destination: Option<Address>,
    pub memo: Option<Memo>,
    pub reference_id: Option<String>,
    pub customer_id: Option<String>,
    pub request_id: Option<String>,
}

impl PayoutInstruction {
    /// The account that would be sent a generated memo, with nothing else to say whom the money is for.
    pub(crate) fn unlabelled_account(&self) -> Option<Account> {
        if self.memo.is_some() {
            return None;
        }
        self.destination.as_ref()?.as_str().parse().ok()
    }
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
        let id = PayoutId::unchecked(context.id());
        let is_memo_given = instruction.memo.is_some();
        let mut payout = Self {
            id,
            merchant: merchant.clone(),
            account: account.clone(),
            kind: PayoutKind::Payout,
            status: PayoutStatus::Unclaimed,
            destination: None,
            asset,
            amount,
            sent: Amount::ZERO,
            memo: instruction.memo.unwrap_or_else(|| Memo::generate(context)),
            has_generated_memo: !is_memo_given,
            reference_id: instruction.reference_id,
            customer_id: instruction.customer_id,
            intent: None,
            transfer: None,
            about: None,
            sent_by: None,
            tx_hash: None,
            request_id: instruction.request_id,
            not_before: Time::EPOCH,
            claim_token: None,
            claimed_at: None,
            created_at: context.now,
            updated_at: context.now,
        };
        match instruction.destination {
            Some(destination) => payout.address_to(destination, context.now)?,
            None => payout.claim_token = Some(Secret::new(hex::encode(&context.draw()[..CLAIM_TOKEN_BYTES]))),
        }
        Ok(payout)
    }

    /// Makes it pending, with the memo that it has.
    fn address_to(&mut self, destination: Address, now: Time) -> Result<(), Refusal> {
        if destination.is_contract() && !self.has_generated_memo {
            let why = "destination is a contract, and a payment to one cannot carry a memo; leave the memo out";
            return Err(Refusal::invalid("invalid_memo", why));
        }
        let (recipient, muxed_id) = destination.unmux();
        if recipient == self.account.address() {
            return Err(Refusal::invalid("invalid_destination", "destination is the merchant's own account"));
        }

        // No earlier transfer can have a generated memo, so there the clocks may differ freely. Any
        // other may well have been used just before. Ledger times are whole seconds.
        self.has_generated_memo &= !destination.is_contract();
        if !self.has_generated_memo || muxed_id.is_some() {
            self.not_before = Time::from_secs(now.secs() - 1);
        }
        self.destination = Some(destination);
        self.status = PayoutStatus::Pending;
        Ok(())
    }

    /// `None` if it has a generated one.
    pub(crate) fn given_memo(&self) -> Option<Memo> {
        (!self.has_generated_memo).then(|| self.memo.clone())
    }

    /// The memo of a transaction that sends them all. Generated ones are left out, since their payouts are then known
    /// by destination, asset and amount. Any other is its recipient's, and can stand for nobody else.
    pub(crate) fn shared_memo<'a>(payouts: impl IntoIterator<Item = &'a Self>) -> Result<Option<Memo>, Refusal> {
        let mut payouts = payouts.into_iter();
        let Some(first) = payouts.next() else { return Ok(None) };
        let Some(other) = payouts.find(|other| other.given_memo() != first.given_memo()) else {
            return Ok(first.given_memo());
        };
        let (one, other) = if first.has_generated_memo { (other, first) } else { (first, other) };
        let why = format!(
            "a transaction has one memo, and the payout {} needs {:?} while {} does not; send them apart",
            one.id,
            one.memo.value(),
            other.id
        );
        Err(Refusal::invalid("memos_differ", why))
    }

    /// What its transaction has to carry. `None` until it is claimed, and for a contract.
    pub fn memo_to_send(&self) -> Option<&Memo> {
        self.destination.as_ref().is_some_and(|destination| !destination.is_contract()).then_some(&self.memo)
    }

    /// Refunds credited money.
    pub fn refund_intent(
        intent: &mut Intent,
        amount: Amount,
        mut instruction: PayoutInstruction,
        context: &mut TxContext,
    ) -> Result<Self, Refusal> {
        if intent.state.is_open() {
            return Err(Refusal::conflict("payment_open", "the payment is still open; cancel it first"));
        }

        require_refundable(amount, intent.kept(), &intent.asset)?;

        if instruction.reference_id.is_none() {
            instruction.reference_id.clone_from(&intent.reference_id);
        }
        instruction.customer_id.clone_from(&intent.customer_id);
        let payout = Self::new(&intent.merchant, &intent.account, intent.asset.clone(), amount, instruction, context)?;

        intent.refunded += amount;
        intent.updated_at = context.now;
        let id = Some(intent.id.clone());
        Ok(Self { kind: PayoutKind::Refund, intent: id.clone(), about: id, ..payout })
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
        require_refundable(amount, left, &movement.asset)?;

        let payout =
            Self::new(&transfer.merchant, &movement.account, movement.asset.clone(), amount, instruction, context)?;
        set_refunded(transfer, transfer.refunded + amount);
        Ok(Self {
            kind: PayoutKind::Refund,
            transfer: Some(transfer.id.clone()),
            about: transfer.intent.clone(),
            ..payout
        })
    }

    /// What it counts for against the money that it refunds: all that has left, and all that is still to leave.
    pub fn committed(&self) -> Amount {
        if self.status.is_open() { self.amount.max(self.sent) } else { self.sent }
    }

    /// What the merchant has yet to send. Zero once it is completed or cancelled.
    pub fn outstanding(&self) -> Amount {
        self.committed() - self.sent
    }

    /// Gives its destination.
    pub(crate) fn require_pending(&self) -> Result<&Address, Refusal> {
        match (self.status, &self.destination) {
            (PayoutStatus::Pending, Some(destination)) => Ok(destination),
            _ => Err(self.not_pending()),
        }
    }

    fn not_pending(&self) -> Refusal {
        Refusal::conflict("payout_not_pending", format!("the payout is {}", self.status))
    }

    /// Frees what has not been sent, to be refunded again.
    pub fn cancel(&mut self, mut origin: Origin<'_>, now: Time) -> Result<(), Refusal> {
        if !self.status.is_open() {
            return Err(self.not_pending());
        }
        let unsent = self.outstanding();
        self.status = PayoutStatus::Cancelled;
        self.updated_at = now;
        origin.add_refunded(-unsent, now);
        Ok(())
    }
}

/// What a refund was made through, loaded so that its refunded total can follow the refund.
#[derive(Default)]
pub struct Origin<'a> {
    pub intent: Option<&'a mut Intent>,
    pub transfer: Option<&'a mut Transfer>,
    /// What a settled invoice counts on, of the intent's money.
    pub invoiced: Amount,
}

impl Origin<'_> {
    fn add_refunded(&mut self, change: Amount, now: Time) {
        if let Some(intent) = &mut self.intent {
            intent.refunded += change;
            intent.updated_at = now;
        }
        if let Some(transfer) = &mut self.transfer {
            set_refunded(transfer, transfer.refunded + change);
        }
    }

    /// Whether its refunds have taken money that is credited and counted on, or more than there was.
    fn is_overdrawn(&self) -> bool {
        match (&self.transfer, &self.intent) {
            (Some(transfer), _) => {
                transfer.status == TransferStatus::Credited || transfer.refunded > transfer.movement.amount
            }
            (None, Some(intent)) => intent.spare() < self.invoiced,
            (None, None) => false,
        }
    }
}

/// Whether one refund can be of `amount`, when `left` has been received and not yet refunded.
fn require_refundable(amount: Amount, left: Amount, asset: &Asset) -> Result<(), Refusal> {
    if amount > left {
        let left = left.max(Amount::ZERO);
        return Err(Refusal::conflict(
            "refund_exceeds_received",
            format!("only {left} {} is left to refund", asset.code()),
        ));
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
