//! `/payments`: intents, and what a merchant can do to one.

use axum::{
    Json,
    extract::Path,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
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
    payouts::{self, PayoutView, RefundRequest, Terms},
    query::Query,
    redelivery, sheets,
    transfers::TransferView,
};
use crate::{
    books::{IntentOverrides, MerchantTx},
    domain::{
        self, Account, Address, Amount, Direction, Intent, IntentChange, IntentId, IntentRequest, LinkId, Memo,
        MemoType, MerchantId, Note, PaymentOption, Price, Rate, Rules, Status, Time, Transfer, chain::sep7,
    },
    store::{self, Db, IntentFilter, TransferFilter, Window},
};

/// How many of its transfers a payment shows. `GET /transfers` has the rest.
const MAX_TRANSFERS_SHOWN: usize = 200;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_payment, list_payments))
        .routes(routes!(get_payment, change_payment))
        .routes(routes!(refund_payment))
        .merge(closing::routes())
        .merge(deliveries::payment_routes())
        .merge(redelivery::payment_routes())
}

#[derive(Serialize, ToSchema)]
pub(super) struct Payment {
    id: IntentId,
    merchant_id: MerchantId,
    state: domain::State,
    status: Status,
    amount: Amount,
    price: Option<Price>,
    /// The ways to pay. `asset` and `amount` are the first one's, until money chooses another.
    options: Vec<OptionView>,
    /// The link that it was made through.
    link_id: Option<LinkId>,
    /// Null until something has been paid.
    paid_amount: Option<Amount>,
    /// Refunds that are pending, and all that has been sent for any.
    refunded_amount: Amount,
    /// The part of `refunded_amount` that has yet to be sent.
    refund_pending_amount: Amount,
    tolerance: Amount,
    asset: String,
    asset_issuer: Option<Account>,
    network: String,
    destination_address: Account,
    memo: String,
    memo_type: MemoType,
    /// The address and the memo in one. Null unless the memo is a number.
    muxed_address: Option<Address>,
    /// SEP-7, for what is still due. Null once the payment is closed.
    payment_uri: Option<String>,
    checkout_url: String,
    /// Of the latest credited transfer.
    tx_hash: Option<String>,
    reference_id: Option<String>,
    customer_id: Option<String>,
    description: Option<String>,
    return_url: Option<String>,
    webhook_url: Option<String>,
    #[schema(value_type = Option<Object>)]
    metadata: Option<Box<RawValue>>,
    created_at: Time,
    updated_at: Time,
    expires_at: Time,
    ttl_secs: u64,
    /// The latest 200 incoming ones that name it, unmatched ones too, in chain order.
    transfers: Vec<TransferView>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PaymentOption)]
struct OptionView {
    asset: String,
    asset_issuer: Option<Account>,
    amount: Amount,
    /// Null if the merchant gave the amount.
    rate: Option<Rate>,
    /// Null once the payment is closed, or money has chosen another asset.
    payment_uri: Option<String>,
}

impl OptionView {
    fn all_of(intent: &Intent, rules: &Rules) -> Vec<Self> {
        let options = intent.options.clone().map_or_else(|| vec![intent.current_terms()], |options| options.0);
        let view = |option: PaymentOption| Self {
            asset: rules.assets.label(&option.asset),
            asset_issuer: option.asset.issuer().cloned(),
            amount: option.amount,
            rate: option.rate,
            payment_uri: sep7::for_option(intent, &option.asset, &rules.network),
        };
        options.into_iter().map(view).collect()
    }
}

impl Payment {
    pub fn load(app: &App, db: &mut Db, intent: Intent) -> store::Result<Self> {
        let direction = Some(Direction::In);
        let filter = TransferFilter { intent: Some(intent.id.clone()), direction, ..TransferFilter::default() };
        let mut transfers = db.list_transfers(&intent.merchant, &filter, &Window::first(MAX_TRANSFERS_SHOWN))?.items;
        transfers.sort_by_key(Transfer::chain_order);

        let transfers = TransferView::load_all(app, db, transfers)?;

        Ok(Self { transfers, ..Self::without_transfers(app, db, intent)? })
    }

    pub fn without_transfers(app: &App, db: &mut Db, intent: Intent) -> store::Result<Self> {
        let mut refund_pending_amount = Amount::ZERO;
        if !intent.refunded.is_zero() {
            refund_pending_amount = db.unsent_refunds_of_intent(&intent.merchant, &intent.id)?;
        }
        Ok(Self { refund_pending_amount, ..Self::new(app, intent) })
    }

    fn new(app: &App, intent: Intent) -> Self {
        let rules = &app.bookkeeper.rules;
        Self {
            state: intent.state,
            status: intent.state.status(),
            amount: intent.amount,
            options: OptionView::all_of(&intent, rules),
            paid_amount: intent.paid.nonzero(),
            refunded_amount: intent.refunded,
            refund_pending_amount: Amount::ZERO,
            tolerance: intent.tolerance,
            asset: rules.assets.label(&intent.asset),
            asset_issuer: intent.asset.issuer().cloned(),
            network: rules.network.to_string(),
            memo: intent.memo.value(),
            memo_type: intent.memo.kind(),
            muxed_address: intent.muxed_address(),
            payment_uri: sep7::for_intent(&intent, &rules.network),
            checkout_url: format!("{}/pay/{}", app.public_url, intent.id),
            id: intent.id,
            price: intent.price,
            link_id: intent.link,
            merchant_id: intent.merchant,
            destination_address: intent.account,
            tx_hash: intent.tx_hash,
            reference_id: intent.reference_id,
            customer_id: intent.customer_id,
            description: intent.description,
            return_url: intent.return_url,
            webhook_url: intent.webhook_url,
            metadata: intent.metadata.and_then(|json| RawValue::from_string(json).ok()),
            created_at: intent.created_at,
            updated_at: intent.updated_at,
            expires_at: intent.expires_at,
            ttl_secs: intent.expires_at.since(intent.created_at).as_secs(),
            transfers: Vec::new(),
        }
    }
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
