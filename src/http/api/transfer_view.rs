//! A transfer as the API shows it.

use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use crate::{
    domain::{
        Account, Address, AddressId, Amount, Direction, IntentId, Memo, MemoType, Method, PayoutId, Reason, Time,
        Transfer, TransferId, TransferStatus,
    },
    store::{self, Db},
};

/// How much of an unreadable record a list shows. Reading the one transfer shows all that is kept.
const RAW_IN_LISTS: usize = 8192;

#[derive(Serialize, ToSchema)]
#[schema(as = Transfer)]
pub(super) struct TransferView {
    id: TransferId,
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
    /// The record, if it could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    raw: Option<String>,
}

impl TransferView {
    pub fn load(app: &App, db: &mut Db, transfer: Transfer) -> store::Result<Self> {
        let mut refund_pending_amount = Amount::ZERO;
        if !transfer.refunded.is_zero() {
            refund_pending_amount = db.unsent_refunds_of_transfer(&transfer.merchant, &transfer.id)?;
        }
        Ok(Self { refund_pending_amount, ..Self::new(app, transfer) })
    }

    /// With all that is kept of an unreadable record.
    pub fn load_in_full(app: &App, db: &mut Db, transfer: Transfer) -> store::Result<Self> {
        let raw = transfer.movement.raw.clone();
        Ok(Self { raw, ..Self::load(app, db, transfer)? })
    }

    pub fn load_all(app: &App, db: &mut Db, transfers: Vec<Transfer>) -> store::Result<Vec<Self>> {
        transfers.into_iter().map(|transfer| Self::load(app, db, transfer)).collect()
    }

    /// Without a look at its refunds.
    pub fn new(app: &App, transfer: Transfer) -> Self {
        let movement = transfer.movement;
        let is_readable = movement.is_readable();
        Self {
            id: transfer.id,
            status: transfer.status,
            reason: transfer.reason,
            payment_id: transfer.intent,
            address_id: transfer.address,
            payout_id: transfer.payout,
            direction: movement.direction,
            method: movement.method,
            amount: is_readable.then_some(movement.amount),
            refunded_amount: transfer.refunded,
            refund_pending_amount: Amount::ZERO,
            asset: is_readable.then(|| app.bookkeeper.rules.assets.label(&movement.asset)),
            asset_issuer: movement.asset.issuer().cloned(),
            from: movement.sender,
            from_muxed_id: movement.sender_muxed_id.map(|id| id.to_string()),
            to: movement.recipient,
            muxed_id: movement.muxed_id.map(|id| id.to_string()),
            memo: movement.memo.as_ref().map(Memo::value),
            memo_type: movement.memo.as_ref().map(Memo::kind),
            tx_hash: movement.tx_hash,
            inner_tx_hash: movement.inner_tx_hash,
            operation_id: movement.position.to_string(),
            ledger: movement.position.ledger(),
            closed_at: movement.closed_at,
            held: transfer.held,
            raw: movement.raw.map(|raw| raw[..raw.floor_char_boundary(RAW_IN_LISTS)].to_owned()),
        }
    }
}
