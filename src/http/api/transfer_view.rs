//! A transfer as the API shows it.

use serde::Serialize;
use utoipa::ToSchema;

use super::{App, totals::Total};
use crate::{
    domain::{
        Account, Address, AddressId, Amount, AnyTransfer, Direction, IntentId, Memo, MemoType, MerchantId, Method,
        OnChain, PayoutId, Reason, Seen, Time, TransferId, TransferStatus, Unreadable,
    },
    store::{self, Db},
};

/// How much of an unreadable record a list shows. Reading the one transfer shows all that is kept.
const RAW_IN_LISTS: usize = 8192;

#[derive(Serialize, ToSchema)]
#[schema(as = Transfer)]
pub(super) struct TransferView {
    id: TransferId,
    merchant_id: MerchantId,
    status: TransferStatus,
    reason: Option<Reason>,
    /// The payment that it was credited to, that its reference names, or whose money it sends back.
    payment_id: Option<IntentId>,
    /// The same, for a deposit address.
    address_id: Option<AddressId>,
    /// The payout that an outgoing transfer was sent for.
    payout_id: Option<PayoutId>,
    direction: Direction,
    method: Method,
    /// Null, like `asset`, for a record that could not be read.
    amount: Option<Amount>,
    /// Refunds that are pending, and all that has been sent for any.
    refunded_amount: Amount,
    /// The part of `refunded_amount` that has yet to be sent.
    refund_pending_amount: Amount,
    /// Where its money is. Null if it is credited to a payment, whose `totals` say, and if no known amount came in.
    total: Option<Total>,
    asset: Option<String>,
    asset_issuer: Option<Account>,
    /// Null for a contract's mint, and for a claim.
    from: Option<Address>,
    from_muxed_id: Option<String>,
    to: Address,
    muxed_id: Option<String>,
    memo: Option<String>,
    memo_type: Option<MemoType>,
    /// Of a fee bump, the outer hash.
    tx_hash: Option<String>,
    inner_tx_hash: Option<String>,
    operation_id: String,
    ledger: u32,
    closed_at: Time,
    /// Keeps its payment from expiring, while it waits for the review of a customer's binding or to be read.
    held: bool,
    /// How many providers have had it just so.
    confirmations: u32,
    /// It was booked on one provider's word, and another denies it. It cannot be assigned or refunded.
    disputed: bool,
    /// The record, if it could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    raw: Option<String>,
}

impl TransferView {
    pub fn load(app: &App, db: &mut Db, transfer: AnyTransfer) -> store::Result<Self> {
        let Some(readable) = transfer.clone().into_readable() else { return Ok(Self::new(app, transfer)) };
        let money = db.money_of_transfer(&readable)?;
        let refund_pending_amount = money.divisions().first().map_or(Amount::ZERO, |only| only.refund_pending);
        let is_part_of_payment = readable.status == TransferStatus::Credited && !readable.is_deposit();
        let total = if is_part_of_payment { None } else { Total::all_of(app, &money).pop() };
        Ok(Self { refund_pending_amount, total, ..Self::new(app, transfer) })
    }

    /// With all that is kept of an unreadable record.
    pub fn load_in_full(app: &App, db: &mut Db, transfer: AnyTransfer) -> store::Result<Self> {
        let raw = raw_of(&transfer.movement, usize::MAX);
        Ok(Self { raw, ..Self::load(app, db, transfer)? })
    }

    pub fn load_all(app: &App, db: &mut Db, transfers: Vec<AnyTransfer>) -> store::Result<Vec<Self>> {
        transfers.into_iter().map(|transfer| Self::load(app, db, transfer)).collect()
    }

    /// Without `total`, or a look at its refunds.
    pub fn new(app: &App, transfer: AnyTransfer) -> Self {
        let heading = transfer.movement.heading();
        let movement = transfer.movement.readable();
        Self {
            id: transfer.id,
            merchant_id: transfer.merchant,
            status: transfer.status,
            reason: transfer.reason,
            payment_id: transfer.intent,
            address_id: transfer.address,
            payout_id: transfer.payout,
            direction: movement.map_or(Direction::In, |movement| movement.direction),
            method: movement.map_or(Method::Unknown, |movement| movement.method),
            amount: movement.map(|movement| movement.amount),
            refunded_amount: transfer.refunded,
            refund_pending_amount: Amount::ZERO,
            total: None,
            asset: movement.map(|movement| app.bookkeeper.rules.assets.label(&movement.asset)),
            asset_issuer: movement.and_then(|movement| movement.asset.issuer().cloned()),
            from: movement.and_then(|movement| movement.sender.clone()),
            from_muxed_id: movement.and_then(|movement| movement.sender_muxed_id).map(|id| id.to_string()),
            to: movement.map_or_else(|| heading.account.address(), |movement| movement.recipient.clone()),
            muxed_id: heading.muxed_id.map(|id| id.to_string()),
            memo: heading.memo.map(Memo::value),
            memo_type: heading.memo.map(Memo::kind),
            tx_hash: heading.tx_hash.map(str::to_owned),
            inner_tx_hash: movement.and_then(|movement| movement.inner_tx_hash.clone()),
            operation_id: heading.position.to_string(),
            ledger: heading.position.ledger(),
            closed_at: heading.closed_at,
            held: transfer.held,
            confirmations: transfer.confirmations,
            disputed: transfer.disputed,
            raw: raw_of(&transfer.movement, RAW_IN_LISTS),
        }
    }
}

fn raw_of(seen: &Seen, most_bytes: usize) -> Option<String> {
    let Seen::Unreadable(Unreadable { raw, .. }) = seen else { return None };
    Some(raw[..raw.floor_char_boundary(most_bytes)].to_owned())
}
