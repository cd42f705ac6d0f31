//! `/transfers`: every movement of money, and what to do with the unmatched ones.

use axum::{
    Json,
    extract::Path,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, MayManage, MayRead, Result, Routes, State,
    body::{Body, Remark},
    closing::require_paid,
    creation::{Created, Creation},
    export::Format,
    payments::Payment,
    payouts::{self, PayoutView, RefundRequest, Terms},
    query::Query,
    sheets,
};
use crate::{
    books::{
        MerchantTx,
        suggest::{Likeness, suggest},
    },
    domain::{
        Account, Address, AddressId, Amount, Direction, IntentId, Memo, MemoType, Method, Note, PayoutId, Reason,
        Refusal, Time, Transfer, TransferId, TransferStatus,
    },
    store::{self, Db, TransferFilter, Window},
};

/// How much of an unreadable record a list shows. Reading the one transfer shows all that is kept.
const RAW_IN_LISTS: usize = 8192;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_transfers))
        .routes(routes!(get_transfer))
        .routes(routes!(suggest_payments))
        .routes(routes!(assign_transfer))
        .routes(routes!(dismiss_transfer))
        .routes(routes!(restore_transfer))
        .routes(routes!(refund_transfer))
}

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

list_query!(TransferQuery {
    status: TransferStatus,
    reason: Reason,
    payment_id: IntentId,
    address_id: AddressId,
    from: Address,
    amount: Amount,
    direction: Direction,
    /// A listed asset's code, or `CODE:ISSUER`.
    asset: String,
    /// A memo of any type or a muxed id, compared as a payer's would be.
    memo: String,
    /// Either hash of a fee bump.
    #[serde(alias = "hash", alias = "inner_tx_hash")]
    tx_hash: String,
    /// `csv` streams every match, whatever the `limit`.
    #[param(inline)]
    format: Format,
});
list_of!(Transfers { transfers: TransferView });

/// List or export transfers, newest first
#[utoipa::path(
    get,
    path = "/transfers",
    params(TransferQuery),
    responses((status = 200, content((Transfers = "application/json"), (String = "text/csv"))))
)]
async fn list_transfers(app: State, MayRead(caller): MayRead, Query(query): Query<TransferQuery>) -> Result<Response> {
    let window = query.window()?;
    let filter = TransferFilter {
        status: query.status,
        reason: query.reason,
        intent: query.payment_id,
        address: query.address_id,
        sender: query.from.map(without_muxed_id),
        amount: query.amount,
        direction: query.direction,
        asset: query.asset.map(|name| app.asset_named(&name)).transpose()?,
        memo: query.memo,
        tx_hash: query.tx_hash.map(|hash| hash.trim().to_ascii_lowercase()),
    };
    if query.format == Some(Format::Csv) {
        let rows = move |app: &App, db: &mut Db, window: &Window| {
            let page = db.list_transfers(&caller.merchant, &filter, window)?;
            sheets::transfer_rows(app, db, &caller.merchant, page)
        };
        return sheets::TRANSFERS.stream(app.0, window, rows).await;
    }
    app.read(move |app, db| {
        let page = db.list_transfers(&caller.merchant, &filter, &window)?;
        let transfers = TransferView::load_all(app, db, page.items)?;
        Ok(Transfers::new(transfers, page.next).into_response())
    })
    .await
}

fn without_muxed_id(address: Address) -> Address {
    let (plain, _muxed_id) = address.unmux();
    plain
}

/// Read a transfer
#[utoipa::path(get, path = "/transfers/{id}", responses((status = 200, body = TransferView)))]
async fn get_transfer(app: State, MayRead(caller): MayRead, Path(id): Path<TransferId>) -> Result<Json<TransferView>> {
    app.read(move |app, db| {
        let transfer = db.transfer(&caller.merchant, &id)?;
        let raw = transfer.movement.raw.clone();
        Ok(Json(TransferView { raw, ..TransferView::load(app, db, transfer)? }))
    })
    .await
}

#[derive(Serialize, ToSchema)]
struct Suggestion {
    why: Likeness,
    payment: Payment,
}

#[derive(Serialize, ToSchema)]
struct Suggestions {
    suggestions: Vec<Suggestion>,
}

/// Suggest payments that an unmatched transfer was meant for
#[utoipa::path(get, path = "/transfers/{id}/suggestions", responses((status = 200, body = Suggestions)))]
async fn suggest_payments(
    app: State,
    MayRead(caller): MayRead,
    Path(id): Path<TransferId>,
) -> Result<Json<Suggestions>> {
    app.read(move |app, db| {
        let transfer = db.transfer(&caller.merchant, &id)?;
        let mut suggestions = Vec::new();
        for (why, intent) in suggest(db, &transfer)? {
            suggestions.push(Suggestion { why, payment: Payment::load(app, db, intent)? });
        }
        Ok(Json(Suggestions { suggestions }))
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AssignRequest {
    /// Give this or `address_id`.
    payment_id: Option<IntentId>,
    address_id: Option<AddressId>,
    /// Go ahead although another payment with the same `reference_id` has settled.
    force: Option<bool>,
    /// Answer 409 `changed` unless this is what the payment has been paid so far.
    expected_paid_amount: Option<Amount>,
    note: Option<Note>,
}

/// Credit an unmatched or dismissed transfer to a payment or a deposit address
#[utoipa::path(
    post,
    path = "/transfers/{id}/assign",
    request_body = AssignRequest,
    responses((status = 200, body = TransferView))
)]
async fn assign_transfer(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<TransferId>,
    body: Body<AssignRequest>,
) -> Result<Json<TransferView>> {
    let AssignRequest { payment_id, address_id, force, expected_paid_amount, note } = body.fields;
    let subject = id.clone();
    let assign = move |_: &App, tx: &mut MerchantTx| match (payment_id, address_id) {
        (Some(payment), None) => {
            require_paid(&tx.db.intent(&tx.merchant.id, &payment)?, expected_paid_amount)?;
            tx.assign(&id, &payment, force.unwrap_or(false))
        }
        (None, Some(address)) => tx.assign_to_address(&id, &address),
        _ => Err(Refusal::invalid("invalid_field", "give either payment_id or address_id").into()),
    };
    let transfer = app.act(caller.noting(note), "transfer.assign", subject, assign).await?;
    Ok(Json(TransferView::new(&app, transfer)))
}

/// Set an unmatched transfer aside
#[utoipa::path(
    post,
    path = "/transfers/{id}/dismiss",
    request_body = Option<Remark>,
    responses((status = 200, body = TransferView))
)]
async fn dismiss_transfer(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<TransferId>,
    body: Body<Remark>,
) -> Result<Json<TransferView>> {
    app.act(caller.noting(body.fields.note), "transfer.dismiss", id.clone(), move |app, tx| {
        let transfer = tx.dismiss(&id)?;
        Ok(Json(TransferView::load(app, tx.db, transfer)?))
    })
    .await
}

/// Make a dismissed transfer unmatched again
#[utoipa::path(
    post,
    path = "/transfers/{id}/restore",
    request_body = Option<Remark>,
    responses((status = 200, body = TransferView))
)]
async fn restore_transfer(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<TransferId>,
    body: Body<Remark>,
) -> Result<Json<TransferView>> {
    app.act(caller.noting(body.fields.note), "transfer.restore", id.clone(), move |app, tx| {
        let transfer = tx.restore(&id)?;
        Ok(Json(TransferView::load(app, tx.db, transfer)?))
    })
    .await
}

/// Refund a deposit, or an unmatched or dismissed transfer
#[utoipa::path(
    post,
    path = "/transfers/{id}/refunds",
    request_body = RefundRequest,
    responses((status = 201, body = PayoutView))
)]
async fn refund_transfer(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<TransferId>,
    Creation(request, idempotency): Creation<RefundRequest>,
) -> Result<Created<PayoutView>> {
    let Terms { amount, instruction, note } = request.check(&caller)?;
    payouts::create(&app, caller.noting(note), idempotency, move |tx| tx.refund_transfer(&id, amount, instruction))
        .await
}
