//! Closing a payment by hand: cancelling it, or accepting what it has.

use axum::{Json, extract::Path};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Managed, MayRead, Result, State, body::Body, payment_view::Payment, transfer_view::TransferView};
use crate::{
    books::AcceptancePreview,
    domain::{Amount, Intent, IntentId, Note, Reconciler, Refusal, TransferId},
};

/// A refusal here rolls the whole action back.
pub(super) fn require_paid(intent: &Intent, expected: Option<Amount>) -> Result<(), Refusal> {
    match expected {
        Some(expected) if expected != intent.paid => {
            Err(Refusal::changed(format!("the payment now has {}, and not {expected}", intent.paid)))
        }
        _ => Ok(()),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CancelRequest {
    /// Answer 409 `changed` unless this is what has been paid.
    expected_paid_amount: Option<Amount>,
    note: Option<Note>,
}

/// Cancel an open payment
#[utoipa::path(
    post,
    path = "/payments/{id}/cancel",
    request_body = Option<CancelRequest>,
    responses((status = 200, body = Payment))
)]
pub async fn cancel_payment(subject: Managed<IntentId>, body: Body<CancelRequest>) -> Result<Json<Payment>> {
    let CancelRequest { expected_paid_amount, note } = body.fields;
    let role = subject.caller.role;
    let cancelling = subject.act("payment.cancel", note, move |app, tx, id| {
        let intent = tx.cancel(id)?;
        require_paid(&intent, expected_paid_amount)?;
        Ok(Json(Payment::load(app, tx.db, intent, role)?))
    });
    cancelling.await
}

#[derive(Serialize, ToSchema)]
pub(super) struct Acceptance {
    /// What the payment would settle with, its late transfers included.
    paid_amount: Amount,
    asset: String,
    /// Up to 200 other transfers that name the payment, and that `transfer_ids` could add.
    offered: Vec<TransferView>,
}

/// See what accepting a payment would settle it with
#[utoipa::path(get, path = "/payments/{id}/accept", responses((status = 200, body = Acceptance)))]
pub async fn preview_acceptance(
    app: State,
    MayRead(caller): MayRead,
    Path(id): Path<IntentId>,
) -> Result<Json<Acceptance>> {
    app.try_read(move |app, db| {
        let rules = &app.bookkeeper.rules;
        let intent = db.intent(&caller.merchant, &id)?;
        let AcceptancePreview { intent, offered } =
            AcceptancePreview::of(db, &mut Reconciler::new(rules, app.now()), intent)?;
        let offered = TransferView::load_all(app, db, offered.into_iter().map(Into::into).collect())?;
        Ok(Json(Acceptance { paid_amount: intent.paid, asset: rules.assets.label(&intent.asset), offered }))
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AcceptRequest {
    /// Go ahead although another payment for the same order or invoice has settled.
    force: Option<bool>,
    /// Uncredited transfers that name the payment, to credit as well, such as those sent after it was cancelled.
    transfer_ids: Option<Vec<TransferId>>,
    /// Answer 409 `changed` unless the payment would settle with exactly this.
    expected_paid_amount: Option<Amount>,
    note: Option<Note>,
}

/// Settle a payment with what it has
///
/// Its late transfers are credited first.
#[utoipa::path(
    post,
    path = "/payments/{id}/accept",
    request_body = Option<AcceptRequest>,
    responses((status = 200, body = Payment))
)]
pub async fn accept_payment(subject: Managed<IntentId>, body: Body<AcceptRequest>) -> Result<Json<Payment>> {
    let AcceptRequest { force, transfer_ids, expected_paid_amount, note } = body.fields;
    let role = subject.caller.role;
    let accepting = subject.act("payment.accept", note, move |app, tx, id| {
        let intent = tx.accept(id, &transfer_ids.unwrap_or_default(), force.unwrap_or(false))?;
        require_paid(&intent, expected_paid_amount)?;
        Ok(Json(Payment::load(app, tx.db, intent, role)?))
    });
    accepting.await
}
