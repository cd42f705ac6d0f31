//! `/transfers`: every movement of money, and what to do with the unmatched ones.

use axum::{
    Json,
    extract::Path,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    App, Managed, MayRead, Result, State,
    addresses::AddressView,
    body::{Body, Remark},
    closing::require_paid,
    export::Format,
    payment_view::Payment,
    query::Query,
    sheets,
    transfer_view::TransferView,
    trial::{Answered, Trial},
};
use crate::{
    books::suggest::{Likeness, suggest, suggest_addresses},
    domain::{Address, AddressId, Amount, Direction, IntentId, Note, Reason, Refusal, TransferId, TransferStatus},
    store::{Db, TransferFilter, Window},
};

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
pub async fn list_transfers(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<TransferQuery>,
) -> Result<Response> {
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
        let sheet = sheets::TRANSFERS.for_caller(&caller);
        let rows = move |app: &App, db: &mut Db, window: &Window| {
            let page = db.list_transfers(&caller.merchant, &filter, window)?;
            sheets::transfer_rows(app, db, page)
        };
        return sheet.stream(app.0, window, rows).await;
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
pub async fn get_transfer(
    app: State,
    MayRead(caller): MayRead,
    Path(id): Path<TransferId>,
) -> Result<Json<TransferView>> {
    app.read(move |app, db| {
        let transfer = db.transfer(&caller.merchant, &id)?;
        Ok(Json(TransferView::load_in_full(app, db, transfer)?))
    })
    .await
}

#[derive(Serialize, ToSchema)]
struct Suggestion {
    why: Likeness,
    payment: Payment,
}

#[derive(Serialize, ToSchema)]
struct AddressSuggestion {
    why: Likeness,
    address: AddressView,
}

/// Up to ten of each, the likeliest first.
#[derive(Default, Serialize, ToSchema)]
pub(super) struct Suggestions {
    suggestions: Vec<Suggestion>,
    addresses: Vec<AddressSuggestion>,
}

/// Suggest payments and deposit addresses that an unmatched transfer was meant for
#[utoipa::path(get, path = "/transfers/{id}/suggestions", responses((status = 200, body = Suggestions)))]
pub async fn suggest_payments(
    app: State,
    MayRead(caller): MayRead,
    Path(id): Path<TransferId>,
) -> Result<Json<Suggestions>> {
    app.read(move |app, db| {
        let mut found = Suggestions::default();
        let Some(transfer) = db.transfer(&caller.merchant, &id)?.into_readable() else { return Ok(Json(found)) };
        for (why, intent) in suggest(db, &transfer)? {
            found.suggestions.push(Suggestion { why, payment: Payment::load(app, db, intent, caller.role)? });
        }
        for (why, address) in suggest_addresses(db, &transfer, &app.bookkeeper.rules.assets)? {
            found.addresses.push(AddressSuggestion { why, address: AddressView::load(app, db, address)? });
        }
        Ok(Json(found))
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AssignRequest {
    /// Give this or `address_id`.
    payment_id: Option<IntentId>,
    address_id: Option<AddressId>,
    /// Go ahead although another payment for the same order or invoice has settled.
    force: Option<bool>,
    /// Answer 409 `changed` unless this is what the payment has been paid so far.
    expected_paid_amount: Option<Amount>,
    note: Option<Note>,
}

/// Credit an unmatched or dismissed transfer to a payment or a deposit address
#[utoipa::path(
    post,
    path = "/transfers/{id}/assign",
    params(Trial),
    request_body = AssignRequest,
    responses((status = 200, body = TransferView))
)]
pub async fn assign_transfer(
    subject: Managed<TransferId>,
    trial: Trial,
    body: Body<AssignRequest>,
) -> Result<Answered<TransferView>> {
    let AssignRequest { payment_id, address_id, force, expected_paid_amount, note } = body.fields;
    let assigning = subject.act_or_try(trial, "transfer.assign", note, move |app, tx, id| {
        let transfer = match (payment_id, address_id) {
            (Some(payment), None) => {
                require_paid(&tx.db.intent(&tx.merchant.id, &payment)?, expected_paid_amount)?;
                tx.assign(id, &payment, force.unwrap_or(false))
            }
            (None, Some(address)) => tx.assign_to_address(id, &address),
            _ => Err(Refusal::invalid("invalid_field", "give either payment_id or address_id").into()),
        };
        Ok(TransferView::load(app, tx.db, transfer?.into())?)
    });
    assigning.await
}

/// Set an unmatched transfer aside
#[utoipa::path(
    post,
    path = "/transfers/{id}/dismiss",
    request_body = Option<Remark>,
    responses((status = 200, body = TransferView))
)]
pub async fn dismiss_transfer(subject: Managed<TransferId>, body: Body<Remark>) -> Result<Json<TransferView>> {
    let dismissing = subject.act("transfer.dismiss", body.fields.note, |app, tx, id| {
        let transfer = tx.dismiss(id)?;
        Ok(Json(TransferView::load(app, tx.db, transfer)?))
    });
    dismissing.await
}

/// Make a dismissed transfer unmatched again
#[utoipa::path(
    post,
    path = "/transfers/{id}/restore",
    request_body = Option<Remark>,
    responses((status = 200, body = TransferView))
)]
pub async fn restore_transfer(subject: Managed<TransferId>, body: Body<Remark>) -> Result<Json<TransferView>> {
    let restoring = subject.act("transfer.restore", body.fields.note, |app, tx, id| {
        let transfer = tx.restore(id)?;
        Ok(Json(TransferView::load(app, tx.db, transfer)?))
    });
    restoring.await
}
