//! `/payments`: intents, and what a merchant can do to one.

use axum::{
    Json,
    extract::Path,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Caller, MayManage, MayReadSales, MaySell, Result, Routes, State,
    body::{Body, nullable},
    closing,
    creation::{Created, Creation, NewObject},
    deliveries,
    export::Format,
    paging,
    payment_view::Payment,
    payouts::{self, PayoutView, RefundRequest, Terms},
    query::Query,
    redelivery, sheets,
};
use crate::{
    books::{IntentOverrides, MerchantTx},
    domain::{self, IntentChange, IntentId, IntentRequest, LinkId, Memo, Note, Status, Time},
    store::{Db, IntentFilter, Window},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_payment, list_payments))
        .routes(routes!(get_payment, change_payment))
        .routes(routes!(refund_payment))
        .merge(closing::routes())
        .merge(deliveries::payment_routes())
        .merge(redelivery::payment_routes())
}

/// Create a payment
#[utoipa::path(post, path = "/payments", request_body = IntentRequest, responses((status = 201, body = Payment)))]
async fn create_payment(
    app: State,
    MaySell(caller): MaySell,
    Creation(mut request, idempotency): Creation<IntentRequest>,
) -> Result<Created<Payment>> {
    request.webhook_url = app.vet(request.webhook_url).await?;
    let quotes = app.quotes_for(&request).await;
    let make = move |app: &App, tx: &mut MerchantTx, caller: &Caller| {
        let quotes = app.offered(quotes?, &request, &tx.merchant.account);
        let overrides = IntentOverrides { request_id: caller.request_id.clone(), quotes, ..IntentOverrides::default() };
        let intent = tx.create_intent(&request, overrides)?;
        app.require_receivable(&intent)?;
        Ok(NewObject { id: intent.id.to_string(), view: Payment::new(app, intent) })
    };
    app.create(caller, idempotency, make, show_again).await
}

fn show_again(app: &App, tx: &mut MerchantTx, id: &str) -> crate::Result<Payment> {
    let intent = tx.db.intent(&tx.merchant.id, &IntentId::unchecked(id))?;
    Ok(Payment::load(app, tx.db, intent)?)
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
async fn list_payments(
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
        let rows = move |app: &App, db: &mut Db, window: &Window| {
            let page = db.list_intents(&caller.merchant, &filter, window)?;
            sheets::payment_rows(app, db, page)
        };
        return sheets::PAYMENTS.stream(app.0, window, rows).await;
    }
    app.read(move |app, db| {
        let page = db.list_intents(&caller.merchant, &filter, &window)?;
        let page = paging::fill(page, |intent| Payment::load(app, db, intent))?;
        Ok(Payments::new(page.items, page.next).into_response())
    })
    .await
}

/// Read a payment
#[utoipa::path(get, path = "/payments/{id}", responses((status = 200, body = Payment)))]
async fn get_payment(
    app: State,
    MayReadSales(caller): MayReadSales,
    Path(id): Path<IntentId>,
) -> Result<Json<Payment>> {
    app.read(move |app, db| {
        let intent = db.intent(&caller.merchant, &id)?;
        Ok(Json(Payment::load(app, db, intent)?))
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PaymentChange {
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
async fn change_payment(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<IntentId>,
    body: Body<PaymentChange>,
) -> Result<Json<Payment>> {
    let PaymentChange { expires_at, description, metadata, note } = body.fields;
    let change = IntentChange { expires_at, description, metadata };
    app.act(caller.noting(note), "payment.update", id.clone(), move |app, tx| {
        let intent = tx.change_intent(&id, &change)?;
        Ok(Json(Payment::load(app, tx.db, intent)?))
    })
    .await
}

/// Refund a closed payment
///
/// By default what remains of the excess, or of everything if the payment did not settle. Money that came
/// late or twice is refunded through its transfer. No money moves until you send the refund from your wallet.
#[utoipa::path(
    post,
    path = "/payments/{id}/refunds",
    request_body = RefundRequest,
    responses((status = 201, body = PayoutView))
)]
async fn refund_payment(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<IntentId>,
    Creation(request, idempotency): Creation<RefundRequest>,
) -> Result<Created<PayoutView>> {
    let Terms { amount, instruction, note } = request.check(&caller)?;
    payouts::create(&app, caller.noting(note), idempotency, move |tx| tx.refund_intent(&id, amount, instruction)).await
}
