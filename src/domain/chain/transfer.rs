//! Transfers: what was seen on the chain, and what lumenhook made of it.

use crate::domain::{
    AddressId, Amount, Direction, Heading, IntentId, MerchantId, Movement, OnChain, PayoutId, Position, Refusal, Seen,
    TransferId,
};

named_enum! {
    TransferStatus, "status" {
        Credited = "credited",
        Unmatched = "unmatched",
        Dismissed = "dismissed",
        Refunded = "refunded",
        Sent = "sent",
    }
}

named_enum! {
    /// Why a transfer was not credited.
    Reason, "reason" {
        NoReference = "no_reference",
        UnknownReference = "unknown_reference",
        WrongAsset = "wrong_asset",
        AfterExpiry = "after_expiry",
        FoundLate = "found_late",
        AlreadySettled = "already_settled",
        Cancelled = "cancelled",
        PayerInReview = "payer_in_review",
        Unreadable = "unreadable",
        AddressClosed = "address_closed",
        /// It closed before its address's `since`, and is another system's business. It raises no event.
        BeforeAddress = "before_address",
        /// Too little to be a deposit, or to choose the asset of an intent that has options. It raises no event.
        Dust = "dust",
    }
}

impl Reason {
    /// Of money for an intent that had expired, or was about to. Accepting that intent credits it.
    pub(crate) const LATE: [Self; 2] = [Self::AfterExpiry, Self::FoundLate];

    pub(crate) fn is_late(self) -> bool {
        Self::LATE.contains(&self)
    }
}

/// A stored movement. The rules for money take this type, so no unreadable record reaches them.
#[derive(Clone, Debug)]
pub struct Transfer<R = Movement> {
    pub id: TransferId,
    pub merchant: MerchantId,
    /// How many network resets came before it.
    pub epoch: u32,
    pub status: TransferStatus,
    /// Absent once credited.
    pub reason: Option<Reason>,
    /// The intent that it was credited to, that its reference names, or whose money it sends back.
    pub intent: Option<IntentId>,
    /// The same for a deposit address. A transfer has one or the other.
    pub address: Option<AddressId>,
    /// The payout that an outgoing one was sent for.
    pub payout: Option<PayoutId>,
    /// What its refunds count for; see [`crate::domain::Payout::committed`].
    pub refunded: Amount,
    /// Keeps its intent from expiring, while it waits for a binding's review or to be read.
    pub held: bool,
    /// How many providers have had it just so.
    pub confirmations: u32,
    /// It was stored on one provider's word, and another denies it.
    pub disputed: bool,
    pub movement: R,
}

/// A transfer as it is stored and listed, which may be the placeholder of an unreadable record.
pub type AnyTransfer = Transfer<Seen>;

impl From<Transfer> for AnyTransfer {
    fn from(transfer: Transfer) -> Self {
        let (accounting, movement) = transfer.exchange_record(());
        accounting.exchange_record(Seen::Movement(movement)).0
    }
}

impl<R> Transfer<R> {
    /// The same accounting of another record, and the record that it had.
    fn exchange_record<Other>(self, movement: Other) -> (Transfer<Other>, R) {
        let Self { id, merchant, epoch, status, reason, intent, address, payout, .. } = self;
        let Self { refunded, held, confirmations, disputed, .. } = self;
        let transfer = Transfer {
            id,
            merchant,
            epoch,
            status,
            reason,
            intent,
            address,
            payout,
            refunded,
            held,
            confirmations,
            disputed,
            movement,
        };
        (transfer, self.movement)
    }

    /// Money that may not exist is neither credited by hand nor sent back.
    pub(crate) fn require_undisputed(&self) -> Result<(), Refusal> {
        if !self.disputed {
            return Ok(());
        }
        let why = format!("a provider denies the transfer {}, so its money may not exist", self.id);
        Err(Refusal::conflict("transfer_disputed", why))
    }
}

impl AnyTransfer {
    pub fn into_readable(self) -> Option<Transfer> {
        let (accounting, Seen::Movement(movement)) = self.exchange_record(()) else { return None };
        Some(accounting.exchange_record(movement).0)
    }

    /// For an action that needs an amount. `code` is that action's refusal.
    pub(crate) fn require_readable(self, code: &'static str) -> Result<Transfer, Refusal> {
        let why = "the transfer's amount is not known; a rescan may read it";
        self.into_readable().ok_or_else(|| Refusal::conflict(code, why))
    }
}

impl<R: OnChain> Transfer<R> {
    /// Not yet accounted for: the reconciler gives an incoming one its status.
    pub fn new(merchant: MerchantId, epoch: u32, movement: R) -> Self {
        let status = match movement.readable().map(|movement| movement.direction) {
            Some(Direction::In) | None => TransferStatus::Unmatched,
            Some(Direction::Out) => TransferStatus::Sent,
        };
        Self {
            id: movement.id(epoch),
            merchant,
            epoch,
            status,
            reason: None,
            intent: None,
            address: None,
            payout: None,
            refunded: Amount::ZERO,
            held: false,
            confirmations: 1,
            disputed: false,
            movement,
        }
    }

    pub fn heading(&self) -> Heading<'_> {
        self.movement.heading()
    }

    pub fn chain_order(&self) -> (u32, Position, u32) {
        (self.epoch, self.heading().position, self.heading().ordinal)
    }

    /// Credited to a deposit address.
    pub(crate) fn is_deposit(&self) -> bool {
        self.status == TransferStatus::Credited && self.address.is_some()
    }

    /// Received, and credited to nothing.
    pub fn is_uncredited(&self) -> bool {
        matches!(self.status, TransferStatus::Unmatched | TransferStatus::Dismissed)
    }
}
