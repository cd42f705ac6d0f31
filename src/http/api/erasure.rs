//! Erasing a customer, or a payment that has none.

use axum::Json;

use super::{
    ApiError, Managed, Result,
    body::{Body, Remark},
    to_the_end,
};
use crate::{
    books::{Belongings, Redacted},
    domain::{IntentId, bounded_text, payments::traces::REDACTED},
};

/// Erase a customer
///
/// Their id, details, descriptions and metadata go from payments, addresses, links, payouts, events and webhook bodies, with the notes
/// and your own events that concern them. Their binding is deleted. Amounts and hashes stay. It cannot be undone,
/// and is safe to repeat.
#[utoipa::path(
    post,
    path = "/customers/{id}/redact",
    request_body = Option<Remark>,
    responses((status = 200, body = Redacted))
)]
pub async fn redact_customer(subject: Managed<String>, body: Body<Remark>) -> Result<Json<Redacted>> {
    let Managed { app, caller, id } = subject;
    let customer = bounded_text("the customer's id", Some(&id), usize::MAX)?;
    let customer = customer.ok_or_else(|| ApiError::invalid("invalid_field", "the customer's id is blank"))?;
    let merchant = caller.merchant.clone();
    app.act(caller.noting(body.fields.note), "customer.redact", REDACTED, |_, _| Ok(())).await?;
    Ok(Json(to_the_end(async move { app.bookkeeper.redact_customer(&merchant, customer).await }).await?))
}

/// Erase a payment that has no customer
///
/// Its payer, description and metadata go, with the notes and your own events that concern it. A single-use link is erased
/// together with all its payments. Amounts and hashes stay. It cannot be undone, and is safe to repeat.
#[utoipa::path(
    post,
    path = "/payments/{id}/redact",
    request_body = Option<Remark>,
    responses((status = 200, body = Redacted))
)]
pub async fn redact_payment(subject: Managed<IntentId>, body: Body<Remark>) -> Result<Json<Redacted>> {
    let finding =
        subject.act("payment.redact", body.fields.note, |_, tx, id| Belongings::of_payment(tx.db, &tx.merchant.id, id));
    let belongings = finding.await?;
    let Managed { app, caller, .. } = subject;
    Ok(Json(to_the_end(async move { app.bookkeeper.redact_payment(&caller.merchant, belongings).await }).await?))
}
