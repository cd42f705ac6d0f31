//! `/api/pay/v1`: the authoritative reads that a `coinland` receiver makes after each hint.

use axum::{Json, extract::Path};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    App, MayRead, MayReadSales, Result, State,
    bindings::{self, BindingView},
};
use crate::domain::{Amount, Intent, IntentId, Status, Time};

/// An intent is both the session and the payment.
#[derive(Serialize, ToSchema)]
pub(super) struct CoinlandRecord {
    id: IntentId,
    session_id: IntentId,
    /// Of a session, null until something has been paid.
    payment_id: Option<IntentId>,
    reference_id: Option<String>,
    customer_id: Option<String>,
    status: Status,
    /// Of a payment, what was received; of a session, the price.
    amount: Amount,
    currency: String,
    tx_hash: Option<String>,
    created_at: Time,
    expires_at: Time,
}

impl CoinlandRecord {
    fn payment(app: &App, intent: Intent) -> Self {
        Self {
            session_id: intent.id.clone(),
            payment_id: Some(intent.id.clone()),
            id: intent.id,
            reference_id: intent.reference_id,
            customer_id: intent.customer_id,
            status: intent.state.status(),
            amount: intent.paid,
            currency: app.bookkeeper.rules.assets.label(&intent.asset),
            tx_hash: intent.tx_hash,
            created_at: intent.created_at,
            expires_at: intent.expires_at,
        }
    }

    fn session(app: &App, intent: Intent) -> Self {
        let payment_id = if intent.paid.is_zero() { None } else { Some(intent.id.clone()) };
        Self { payment_id, amount: intent.amount, ..Self::payment(app, intent) }
    }
}

/// Read what a payment has received
#[utoipa::path(get, path = "/api/pay/v1/payments/{id}", responses((status = 200, body = CoinlandRecord)))]
pub async fn coinland_payment(
    app: State,
    MayReadSales(caller): MayReadSales,
    Path(id): Path<IntentId>,
) -> Result<Json<CoinlandRecord>> {
    let intent = app.read(move |_, db| db.intent(&caller.merchant, &id)).await?;
    Ok(Json(CoinlandRecord::payment(&app, intent)))
}

/// Read a session
#[utoipa::path(get, path = "/api/pay/v1/sessions/{id}", responses((status = 200, body = CoinlandRecord)))]
pub async fn coinland_session(
    app: State,
    MayReadSales(caller): MayReadSales,
    Path(id): Path<IntentId>,
) -> Result<Json<CoinlandRecord>> {
    let intent = app.read(move |_, db| db.intent(&caller.merchant, &id)).await?;
    Ok(Json(CoinlandRecord::session(&app, intent)))
}

/// Read a customer's binding
#[utoipa::path(get, path = "/api/pay/v1/customers/{id}/binding", responses((status = 200, body = BindingView)))]
pub async fn coinland_binding(app: State, caller: MayRead, id: Path<String>) -> Result<Json<BindingView>> {
    bindings::get_binding(app, caller, id).await
}
