//! Making, reading and marking one invoice.

use axum::{Json, extract::Path, response::Redirect};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    ApiError, App, Caller, InStore, Result,
    asking::{Asking, Figure},
    invoice_view::{Invoice, InvoiceMethod, InvoiceStatus},
};
use crate::{
    books::{IntentOverrides, MerchantTx},
    domain::{Amount, IntentId, IntentRequest, Refusal},
    http::{
        State,
        api::{
            body::Body,
            creation::{Creation, Made},
        },
    },
};

#[derive(Deserialize)]
pub(super) struct InvoiceRequest {
    amount: Option<Figure>,
    currency: Option<String>,
    metadata: Option<Box<RawValue>>,
    checkout: Option<Checkout>,
}

/// PHP writes an empty object as `[]`, which `default` lets pass.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Checkout {
    #[serde(rename = "redirectURL", alias = "redirectUrl")]
    redirect_url: Option<String>,
    payment_methods: Option<Vec<String>>,
    expiration_minutes: Option<Box<RawValue>>,
    payment_tolerance: Option<Figure>,
}

/// The part that lumenhook reads. The whole is stored.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    order_id: Option<Figure>,
    item_desc: Option<String>,
}

impl Metadata {
    fn read(json: Option<&RawValue>) -> Result<Self, Refusal> {
        let why = "metadata must be an object, with one orderId and with text for itemDesc";
        let read = match json.map(RawValue::get) {
            None | Some("[]") => Some(Self::default()),
            Some(object) if object.starts_with('{') => serde_json::from_str(object).ok(),
            Some(_) => None,
        };
        read.ok_or_else(|| Refusal::invalid("invalid_field", why))
    }
}

fn ttl_secs(minutes: &RawValue) -> Result<u64, Refusal> {
    let refuse = |why: String| Refusal::invalid("invalid_ttl", format!("checkout.expirationMinutes {why}"));
    let minutes = Amount::from_json(minutes).map_err(refuse)?;
    let secs = minutes.stroops().saturating_mul(60) / Amount::ONE.stroops();
    Ok(u64::try_from(secs).unwrap_or(u64::MAX))
}

/// Greenfield fills in these two names.
fn return_url(template: &str, invoice: &IntentId, order: Option<&str>) -> String {
    let order = utf8_percent_encode(order.unwrap_or_default(), NON_ALPHANUMERIC).to_string();
    template.replace("{InvoiceId}", invoice.as_str()).replace("{OrderId}", &order)
}

pub(super) async fn create(
    app: State,
    InStore(caller): InStore,
    Creation(given, idempotency): Creation<InvoiceRequest>,
) -> Result<Json<Invoice>> {
    let checkout = given.checkout.unwrap_or_default();
    let methods = checkout.payment_methods.unwrap_or_default();
    let asking =
        Asking::read(given.amount.as_ref(), given.currency.as_deref(), &methods, &app.bookkeeper.rules.assets)?;
    let Metadata { order_id, item_desc } = Metadata::read(given.metadata.as_deref())?;
    let mut request = IntentRequest {
        reference_id: order_id.as_ref().map(Figure::text),
        description: item_desc,
        metadata: given.metadata,
        ttl_secs: checkout.expiration_minutes.as_deref().map(ttl_secs).transpose()?,
        tolerance_percent: checkout.payment_tolerance.map(Figure::into_json),
        ..asking.request()
    };

    let quotes = asking.quotes(&app, &caller.merchant).await;
    let make = move |app: &App, tx: &mut MerchantTx, caller: &Caller| {
        let id = IntentId::unchecked(tx.context.id());
        request.return_url = checkout.redirect_url.map(|url| return_url(&url, &id, request.reference_id.as_deref()));
        // WooCommerce names every method that it knows, so one that cannot be received is only left out.
        let quotes = app.receivable(quotes?, &tx.merchant.account);
        let request_id = caller.request_id.clone();
        let overrides = IntentOverrides { id: Some(id), request_id, quotes, ..IntentOverrides::default() };
        let intent = tx.create_intent(&request, overrides)?;
        app.require_receivable(&intent)?;
        Ok(Made { id: intent.id.to_string(), view: Invoice::load(app, tx.db, intent)?, is_new: true })
    };
    let (_, invoice) = app.create(caller, idempotency, make, show_again).await?;
    Ok(invoice)
}

fn show_again(app: &App, tx: &mut MerchantTx, _: &Caller, id: &str) -> crate::Result<Invoice> {
    let intent = tx.db.intent(&tx.merchant.id, &IntentId::unchecked(id))?;
    Ok(Invoice::load(app, tx.db, intent)?)
}

pub(super) async fn get(
    app: State,
    InStore(caller): InStore,
    Path((_, id)): Path<(String, IntentId)>,
) -> Result<Json<Invoice>> {
    app.read(move |app, db| {
        let intent = db.intent(&caller.merchant, &id)?;
        Ok(Json(Invoice::load(app, db, intent)?))
    })
    .await
}

pub(super) async fn list_methods(
    app: State,
    InStore(caller): InStore,
    Path((_, id)): Path<(String, IntentId)>,
) -> Result<Json<Vec<InvoiceMethod>>> {
    app.read(move |app, db| {
        let intent = db.intent(&caller.merchant, &id)?;
        Ok(Json(InvoiceMethod::load_all(app, db, &intent)?))
    })
    .await
}

#[derive(Deserialize)]
pub(super) struct Mark {
    status: InvoiceStatus,
}

pub(super) async fn mark(
    app: State,
    InStore(caller): InStore,
    Path((_, id)): Path<(String, IntentId)>,
    body: Body<Mark>,
) -> Result<Json<Invoice>> {
    let status = body.fields.status;
    let action = match status {
        InvoiceStatus::Settled => "payment.accept",
        InvoiceStatus::Invalid => "payment.cancel",
        _ => return Err(ApiError::invalid("invalid_field", "status must be Settled or Invalid")),
    };
    app.act(caller, action, id.clone(), move |app, tx| {
        let intent = if status == InvoiceStatus::Settled { tx.accept(&id, &[], false)? } else { tx.cancel(&id)? };
        Ok(Json(Invoice::load(app, tx.db, intent)?))
    })
    .await
}

/// Whatever it is, it has to fit into a header.
fn as_in_a_url(id: &IntentId) -> IntentId {
    IntentId::unchecked(String::from_iter(url::form_urlencoded::byte_serialize(id.as_str().as_bytes())))
}

/// For a buyer who comes back to an open invoice.
pub(super) async fn lead_to_checkout(app: State, Path(id): Path<IntentId>) -> Redirect {
    Redirect::to(&app.checkout_url(&as_in_a_url(&id)))
}

/// For the link in PrestaShop's page of an order.
pub(super) async fn lead_to_console(Path(id): Path<IntentId>) -> Redirect {
    Redirect::to(&format!("../console#/payments/{}", as_in_a_url(&id)))
}
