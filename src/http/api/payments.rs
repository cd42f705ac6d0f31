//! `/payments`: intents, and what a merchant can do to one.

use axum::{
    Json,
    extract::Path,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    App, Caller, Managed, MayReadSales, MaySell, Result, State,
    body::{Body, nullable},
    creation::{Created, Creation, Made},
    export::Format,
    paging,
    payment_view::Payment,
    query::Query,
    sheets,
};
use crate::{
    books::{IntentOverrides, MerchantTx},
    domain::{self, IntentChange, IntentId, IntentRequest, LinkId, Memo, Note, Status, Time},
    store::{Db, IntentFilter, Window},
};

/// Create a payment
#[utoipa::path(post, path = "/payments", request_body = IntentRequest, responses((status = 201, body = Payment)))]
pub async fn create_payment(
    app: State,
    MaySell(caller): MaySell,
    Creation(mut request, idempotency): Creation<IntentRequest>,
) -> Result<Created<Payment>> {
    request.webhook_url = app.vet(request.webhook_url).await?;
    let quotes = app.quotes_for(&caller.merchant, &request).await;
    let make = move |app: &App, tx: &mut MerchantTx, caller: &Caller| {
        let quotes = app.offered(quotes?, &request, &tx.merchant.account);
        let overrides = IntentOverrides { request_id: caller.request_id.clone(), quotes, ..IntentOverrides::default() };
        let intent = tx.create_intent(&request, overrides)?;
        app.require_receivable(&intent)?;
        Ok(Made { id: intent.id.to_string(), view: Payment::new(app, intent, caller.role), is_new: true })
    };
    app.create(caller, idempotency, make, show_again).await
}

fn show_again(app: &App, tx: &mut MerchantTx, caller: &Caller, id: &str) -> crate::Result<Payment> {
    let intent = tx.db.intent(&tx.merchant.id, &IntentId::unchecked(id))?;
    Ok(Payment::load(app, tx.db, intent, caller.role)?)
}

list_query!(PaymentQuery {
    status: Status,
    state: domain::State,
    reference_id: String,
    customer_id: String,
    link_id: LinkId,
    /// A text or id memo, compared as a payer's would be.
    memo: String,
    /// `csv` streams every match, whatever the `limit`.
    #[param(inline)]
    format: Format,
});
list_of!(Payments { payments: Payment });

/// List or export payments, newest first
#[utoipa::path(
    get,
    path = "/payments",
    params(PaymentQuery),
    responses((status = 200, content((Payments = "application/json"), (String = "text/csv"))))
)]
pub async fn list_payments(
    app: State,
    MayReadSales(caller): MayReadSales,
    Query(query): Query<PaymentQuery>,
) -> Result<Response> {
    let window = query.window()?;
    let filter = IntentFilter {
        status: query.status,
        state: query.state,
        reference_id: query.reference_id.map(|id| id.trim().to_owned()),
        customer_id: query.customer_id.map(|id| id.trim().to_owned()),
        link: query.link_id,
        reference: query.memo.and_then(|memo| Memo::Text(memo).reference()),
    };
    if query.format == Some(Format::Csv) {
        let sheet = sheets::PAYMENTS.for_caller(&caller);
        let rows = move |app: &App, db: &mut Db, window: &Window| {
            let page = db.list_intents(&caller.merchant, &filter, window)?;
            sheets::payment_rows(app, db, page, caller.role)
        };
        return sheet.stream(app.0, window, rows).await;
    }
    app.read(move |app, db| {
        let page = db.list_intents(&caller.merchant, &filter, &window)?;
        let page = paging::fill(page, |intent| Payment::load(app, db, intent, caller.role))?;
        Ok(Payments::new(page.items, page.next).into_response())
    })
    .await
}

/// Read a payment
#[utoipa::path(get, path = "/payments/{id}", responses((status = 200, body = Payment)))]
pub async fn get_payment(
    app: State,
    MayReadSales(caller): MayReadSales,
    Path(id): Path<IntentId>,
) -> Result<Json<Payment>> {
    app.read(move |app, db| {
        let intent = db.intent(&caller.merchant, &id)?;
        Ok(Json(Payment::load(app, db, intent, caller.role)?))
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PaymentChange {
    /// A later deadline, for an open payment whose rate was not fetched.
    expires_at: Option<Time>,
    /// Null clears it.
    #[serde(default, deserialize_with = "nullable")]
    description: Option<Option<String>>,
    /// It replaces the whole. Null clears it.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<Object>)]
    metadata: Option<Option<Box<RawValue>>>,
    note: Option<Note>,
}

/// Extend a payment's deadline, or change its description or metadata
#[utoipa::path(patch, path = "/payments/{id}", request_body = PaymentChange, responses((status = 200, body = Payment)))]
pub async fn change_payment(subject: Managed<IntentId>, body: Body<PaymentChange>) -> Result<Json<Payment>> {
    let PaymentChange { expires_at, description, metadata, note } = body.fields;
    let role = subject.caller.role;
    let changing = subject.act("payment.update", note, move |app, tx, id| {
        let intent = tx.change_intent(id, &IntentChange { expires_at, description, metadata })?;
        Ok(Json(Payment::load(app, tx.db, intent, role)?))
    });
    changing.await
}
