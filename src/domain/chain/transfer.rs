//! Transfers: what the chain says happened, and what lumenhook made of it.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use crate::domain::{
    Account, Address, AddressId, Amount, Asset, IntentId, Memo, MerchantId, PayoutId, Position, Reference, Time,
    TransferId,
};

/// How much of an unreadable record is kept. The largest real ones are about a tenth of this.
const MAX_RAW_BYTES: usize = 2 << 20;
/// How many placeholders one record may have for one account, and how much of it all but the first keep.
const MAX_PLACEHOLDERS: usize = 100;
const MAX_REPEATED_RAW_BYTES: usize = 1024;

named_enum! {
    Direction, "direction" {
        In = "in",
        Out = "out",
    }
}

named_enum! {
    /// The kind of operation that moved the money.
    Method, "method" {
        Payment = "payment",
        PathPayment = "path_payment",
        CreateAccount = "create_account",
        AccountMerge = "account_merge",
        Contract = "contract",
        /// The account claimed a claimable balance. That never credits an intent by itself.
        Claim = "claim",
        /// The record could not be read, so its amount and asset are not known.
        Unknown = "unknown",
    }
}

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
        /// Too little to choose the asset of an intent that has options. It raises no event.
        Dust = "dust",
    }
}

/// One movement of funds into or out of a watched account. Every source yields the same ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Movement {
    pub position: Position,
    /// Tells apart the movements of one contract call; see [`Movement::number_in_call`].
    pub ordinal: u32,
    /// The watched account.
    pub account: Account,
    pub direction: Direction,
    pub method: Method,
    /// Without any muxed id. A contract's mint and a claim have no sender.
    pub sender: Option<Address>,
    pub sender_muxed_id: Option<u64>,
    pub recipient: Address,
    pub muxed_id: Option<u64>,
    pub asset: Asset,
    pub amount: Amount,
    pub memo: Option<Memo>,
    /// Of a fee bump, the outer hash.
    pub tx_hash: Option<String>,
    pub inner_tx_hash: Option<String>,
    pub closed_at: Time,
    /// The record itself, kept when it could not be read.
    pub raw: Option<String>,
}

impl Movement {
    /// A placeholder for a record that concerns `account` and could not be read. It moves nothing.
    pub fn unreadable(
        account: Account,
        position: Position,
        tx_hash: Option<String>,
        closed_at: Time,
        raw: &str,
    ) -> Self {
        let kept = &raw[..raw.floor_char_boundary(MAX_RAW_BYTES)];
        Self {
            position,
            ordinal: 0,
            direction: Direction::In,
            method: Method::Unknown,
            sender: None,
            sender_muxed_id: None,
            recipient: account.address(),
            account,
            muxed_id: None,
            asset: Asset::Native,
            amount: Amount::ZERO,
            memo: None,
            tx_hash,
            inner_tx_hash: None,
            closed_at,
            raw: Some(kept.replace('\0', "")),
        }
    }

    /// This placeholder, once for each muxed id that its record shows, since one call can pay several intents.
    pub(crate) fn for_each_muxed_id(mut self, muxed_ids: impl IntoIterator<Item = u64>) -> Vec<Self> {
        let mut seen = HashSet::new();
        let mut distinct = muxed_ids.into_iter().filter(|id| seen.insert(*id)).take(MAX_PLACEHOLDERS);
        let raw = self.raw.take().unwrap_or_default();
        let start_of_raw = raw[..raw.floor_char_boundary(MAX_REPEATED_RAW_BYTES)].to_owned();

        let mut placeholders = vec![Self { muxed_id: distinct.next(), raw: Some(raw), ..self.clone() }];
        // Even steps leave `has_own_position` as it is.
        for (muxed_id, step) in distinct.zip((2..).step_by(2)) {
            let ordinal = self.ordinal.wrapping_add(step);
            placeholders.push(Self {
                ordinal,
                muxed_id: Some(muxed_id),
                raw: Some(start_of_raw.clone()),
                ..self.clone()
            });
        }
        placeholders
    }

    pub fn is_readable(&self) -> bool {
        self.method != Method::Unknown
    }

    /// A record whose position could not be read borrows its neighbour's, and has an odd ordinal to show it.
    pub(crate) fn has_own_position(&self) -> bool {
        self.is_readable() || self.ordinal.is_multiple_of(2)
    }

    /// What it adds to the account's balance.
    pub(crate) fn signed_amount(&self) -> Amount {
        match self.direction {
            Direction::In => self.amount,
            Direction::Out => -self.amount,
        }
    }

    /// Where there is a muxed id, the memo is ignored.
    pub fn reference(&self) -> Option<Reference> {
        match self.muxed_id {
            Some(id) => Some(Reference::number(id)),
            None => self.memo.as_ref()?.reference(),
        }
    }

    /// Whether its memo or its muxed id is what someone who searches for `text` may mean.
    pub(crate) fn is_labelled(&self, text: &str) -> bool {
        let own = [self.reference(), self.memo.as_ref().and_then(Memo::reference)];
        Memo::readings_of(text).iter().filter_map(Memo::reference).any(|wanted| own.contains(&Some(wanted)))
    }

    /// Who paid. Minted money comes from its issuer. A claim does not say who left the balance.
    pub fn payer(&self) -> Option<Address> {
        match &self.sender {
            Some(sender) => Some(sender.clone()),
            None if self.method == Method::Claim => None,
            None => self.asset.issuer().map(Account::address),
        }
    }

    /// Numbers the movements of one contract call, given in the order they happened. Horizon and
    /// RPC index a call's events differently, but agree on the order of those with one account,
    /// direction, recipient and asset.
    pub fn number_in_call(movements: &mut [Self]) {
        let mut counts = HashMap::new();
        for movement in movements {
            let count = counts.entry(movement.series()).or_insert(0);
            movement.ordinal = *count;
            *count += 1;
        }
    }

    /// The same for movements with one account, direction, recipient and asset.
    fn series(&self) -> String {
        let digest = Sha256::digest(format!("{} {} {} {}", self.account, self.direction, self.recipient, self.asset));
        hex::encode(&digest[..10])
    }

    pub fn id(&self, epoch: u32) -> TransferId {
        let key = match (self.method, self.direction) {
            (Method::Contract, _) => format!("{}-{}-{}", self.position, self.series(), self.ordinal),
            (Method::Unknown, _) => {
                // The ordinal tells apart the placeholders that share a position.
                let digest = Sha256::digest(format!("{} {}", self.account, self.ordinal));
                format!("{}-raw{}", self.position, hex::encode(&digest[..4]))
            }
            (_, Direction::In) => self.position.to_string(),
            (_, Direction::Out) => format!("{}-out", self.position),
        };
        TransferId::new(epoch, &key)
    }
}

/// A stored movement.
#[derive(Clone, Debug)]
pub struct Transfer {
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
    pub movement: Movement,
}

impl Transfer {
    /// Not yet accounted for: the reconciler gives an incoming one its status.
    pub fn new(merchant: MerchantId, epoch: u32, movement: Movement) -> Self {
        let status = match movement.direction {
            Direction::In => TransferStatus::Unmatched,
            Direction::Out => TransferStatus::Sent,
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
            movement,
        }
    }

    pub fn chain_order(&self) -> (u32, Position, u32) {
        (self.epoch, self.movement.position, self.movement.ordinal)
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
