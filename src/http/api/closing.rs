//! Closing a payment by hand: cancelling it, or accepting what it has.

use axum::{Json, extract::Path};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Managed, MayRead, Result, State,
    body::Body,
    payment_view::Payment,
    transfer_view::TransferView,
    trial::{Answered, Trial},
};
use crate::domain::{Amount, Intent, IntentId, Note, Refusal, TransferId, payments::actions};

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
    params(Trial),
    request_body = Option<CancelRequest>,
    responses((status = 200, body = Payment))
)]
pub async fn cancel_payment(
    subject: Managed<IntentId>,
    trial: Trial,
    body: Body<CancelRequest>,
) -> Result<Answered<Payment>> {
    let CancelRequest { expected_paid_amount, note } = body.fields;
    let role = subject.caller.role;
    let cancelling = subject.act_or_try(trial, "payment.cancel", note, move |app, tx, id| {
        let intent = tx.cancel(id)?;
        require_paid(&intent, expected_paid_amount)?;
        Ok(Payment::load(app, tx.db, intent, role)?)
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
    caller.require_merchant()?;
    let shared = app.0.clone();
    let rehearsing = app.bookkeeper.rehearse(&caller.merchant, move |tx| {
        let mut intent = tx.db.intent(&tx.merchant.id, &id)?;
        actions::require_unsettled(&intent)?;
        tx.credit_late_money(&mut intent)?;

        let offered = tx.offered_for(&intent)?.into_iter().map(Into::into).collect();
        let offered = TransferView::load_all(&shared, tx.db, offered)?;
        Ok(Acceptance { paid_amount: intent.paid, asset: tx.reconciler.rules.assets.label(&intent.asset), offered })
    });
    Ok(Json(rehearsing.await?))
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
    params(Trial),
    request_body = Option<AcceptRequest>,
    responses((status = 200, body = Payment))
)]
pub async fn accept_payment(
    subject: Managed<IntentId>,
    trial: Trial,
    body: Body<AcceptRequest>,
) -> Result<Answered<Payment>> {
    let AcceptRequest { force, transfer_ids, expected_paid_amount, note } = body.fields;
    let role = subject.caller.role;
    let accepting = subject.act_or_try(trial, "payment.accept", note, move |app, tx, id| {
        let intent = tx.accept(id, &transfer_ids.unwrap_or_default(), force.unwrap_or(false))?;
        require_paid(&intent, expected_paid_amount)?;
        Ok(Payment::load(app, tx.db, intent, role)?)
    });
    accepting.await
}
