//! `/links`: lasting URLs that make a payment for whoever opens them.

use axum::{Json, extract::Path};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    App, Caller, Managed, MayReadSales, MaySell, Result, State,
    body::{Body, Remark},
    creation::{Created, Creation, Made},
    query::Query,
    totals::Total,
};
use crate::{
    books::{LinkRequest, MerchantTx},
    domain::{
        Amount, Currency, Detail, Link, LinkId, LinkStatus, LinkTerms, MerchantId, Price, Refusal, Role, Time,
        payments::intent_request::{OptionRequest, PriceRequest},
        selling::link::FixedOption,
    },
    store::{self, Db},
};

/// What a payment takes, but for a memo. With no `amount`, `price` or `options`, the payer chooses the amount.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = LinkRequest)]
pub(super) struct LinkBody {
    #[schema(value_type = Option<Amount>)]
    amount: Option<Box<RawValue>>,
    asset: Option<String>,
    /// It is converted afresh for each payment.
    price: Option<PriceRequest>,
    assets: Option<Vec<String>>,
    options: Option<Vec<OptionRequest>>,
    /// The payer chooses an amount of this currency, and not of `asset`.
    #[schema(value_type = Option<Currency>)]
    currency: Option<String>,
    #[schema(value_type = Option<Amount>)]
    min_amount: Option<Box<RawValue>>,
    #[schema(value_type = Option<Amount>)]
    max_amount: Option<Box<RawValue>>,
    /// It has one open payment at a time, which asks for what is left to pay, and closes when one settles.
    single_use: Option<bool>,
    /// What to ask the payer for. The answers are each payment's `payer`, and only the note may be left blank.
    collect: Option<Vec<Detail>>,
    /// When the link closes.
    expires_at: Option<Time>,
    /// How long each of its payments stays open.
    ttl_secs: Option<u64>,
    #[schema(value_type = Option<Amount>)]
    tolerance: Option<Box<RawValue>>,
    #[schema(value_type = Option<String>)]
    tolerance_percent: Option<Box<RawValue>>,
    webhook_url: Option<String>,
    /// If given, it must be the key's merchant.
    merchant_id: Option<String>,
    reference_id: Option<String>,
    customer_id: Option<String>,
    description: Option<String>,
    return_url: Option<String>,
    #[schema(value_type = Option<Object>)]
    metadata: Option<Box<RawValue>>,
}

impl LinkBody {
    fn into_request(self, caller: &Caller) -> Result<LinkRequest, Refusal> {
        caller.merchant.require_named_by(self.merchant_id.as_deref())?;
        let bound = |field, json: Option<Box<RawValue>>| json.map(|json| Amount::price(field, &json)).transpose();
        let terms = LinkTerms {
            amount: self.amount,
            asset: self.asset,
            price: self.price,
            assets: self.assets,
            options: self.options,
            currency: self.currency,
            min_amount: bound("min_amount", self.min_amount)?,
            max_amount: bound("max_amount", self.max_amount)?,
            tolerance: self.tolerance,
            tolerance_percent: self.tolerance_percent,
            ttl_secs: self.ttl_secs,
            webhook_url: self.webhook_url,
            reference_id: self.reference_id,
            customer_id: self.customer_id,
            description: self.description,
            return_url: self.return_url,
            metadata: self.metadata,
            collect: self.collect.unwrap_or_default(),
        };
        let single_use = self.single_use.unwrap_or(false);
        Ok(LinkRequest { terms, single_use, expires_at: self.expires_at, request_id: caller.request_id.clone() })
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Link)]
pub(super) struct LinkView {
    id: LinkId,
    merchant_id: MerchantId,
    url: String,
    status: LinkStatus,
    single_use: bool,
    collect: Vec<Detail>,
    /// Of a single-use link: what its payments were credited and have not refunded, each at its own rate. It is in
    /// the link's currency, or else in its asset or its first option's.
    paid_amount: Option<Amount>,
    /// Where the money of all its payments is, by asset.
    totals: Vec<Total>,
    amount: Option<Amount>,
    asset: Option<String>,
    price: Option<Price>,
    assets: Option<Vec<String>>,
    /// The amounts that the merchant gave, if any.
    options: Vec<FixedOption>,
    currency: Option<String>,
    min_amount: Option<Amount>,
    max_amount: Option<Amount>,
    ttl_secs: Option<u64>,
    reference_id: Option<String>,
    customer_id: Option<String>,
    description: Option<String>,
    return_url: Option<String>,
    webhook_url: Option<String>,
    #[schema(value_type = Option<Object>)]
    metadata: Option<Box<RawValue>>,
    created_at: Time,
    updated_at: Time,
    expires_at: Option<Time>,
}

impl LinkView {
    pub fn load(app: &App, db: &mut Db, link: Link, role: Role) -> store::Result<Self> {
        let paid_amount = db.invoice(&link)?.map(|invoice| invoice.paid());
        let status = link.status_at(app.now());
        let terms = link.terms;
        Ok(Self {
            paid_amount,
            totals: Total::all_of(app, &db.money_of(link.id.as_str(), &app.bookkeeper.rules.assets)?),
            url: format!("{}/l/{}", app.public_url(), link.id),
            id: link.id,
            merchant_id: link.merchant,
            status,
            single_use: link.single_use,
            amount: terms.fixed_amount(),
            asset: terms.asset_code(),
            price: terms.fixed_price(),
            options: terms.fixed_options(),
            collect: terms.collect,
            assets: terms.assets,
            currency: terms.currency,
            min_amount: terms.min_amount,
            max_amount: terms.max_amount,
            ttl_secs: terms.ttl_secs,
            reference_id: terms.reference_id,
            customer_id: terms.customer_id,
            description: terms.description,
            return_url: terms.return_url,
            webhook_url: terms.webhook_url.map(|url| role.view_of_url(url)),
            metadata: terms.metadata,
            created_at: link.created_at,
            updated_at: link.updated_at,
            expires_at: link.expires_at,
        })
    }
}

/// Create a payment link
#[utoipa::path(post, path = "/links", request_body = LinkBody, responses((status = 201, body = LinkView)))]
pub async fn create_link(
    app: State,
    MaySell(caller): MaySell,
    Creation(mut body, idempotency): Creation<LinkBody>,
) -> Result<Created<LinkView>> {
    body.webhook_url = app.vet(body.webhook_url).await?;
    let request = body.into_request(&caller)?;
    let trial = request.terms.trial_request()?;
    let quotes = app.trial_quotes_for(&trial).await;
    let make = move |app: &App, tx: &mut MerchantTx, caller: &Caller| {
        let link = tx.create_link(request, &quotes?)?;
        Ok(Made { id: link.id.to_string(), view: LinkView::load(app, tx.db, link, caller.role)?, is_new: true })
    };
    app.create(caller, idempotency, make, show_again).await
}

fn show_again(app: &App, tx: &mut MerchantTx, caller: &Caller, id: &str) -> crate::Result<LinkView> {
    let link = tx.db.link(&tx.merchant.id, &LinkId::unchecked(id))?;
    Ok(LinkView::load(app, tx.db, link, caller.role)?)
}

list_query!(LinkQuery {});
list_of!(Links { links: LinkView });

/// List payment links, newest first
#[utoipa::path(get, path = "/links", params(LinkQuery), responses((status = 200, body = Links)))]
pub async fn list_links(
    app: State,
    MayReadSales(caller): MayReadSales,
    Query(query): Query<LinkQuery>,
) -> Result<Json<Links>> {
    let window = query.window()?;
    app.read(move |app, db| {
        let page = db.list_links(&caller.merchant, &window)?;
        let page = super::paging::fill(page, |link| LinkView::load(app, db, link, caller.role))?;
        Ok(Links::new(page.items, page.next))
    })
    .await
}

/// Read a payment link
#[utoipa::path(get, path = "/links/{id}", responses((status = 200, body = LinkView)))]
pub async fn get_link(
    app: State,
    MayReadSales(caller): MayReadSales,
    Path(id): Path<LinkId>,
) -> Result<Json<LinkView>> {
    app.read(move |app, db| {
        let link = db.link(&caller.merchant, &id)?;
        Ok(Json(LinkView::load(app, db, link, caller.role)?))
    })
    .await
}

/// Close a payment link
///
/// Payments that it has already made stay open.
#[utoipa::path(
    post,
    path = "/links/{id}/close",
    request_body = Option<Remark>,
    responses((status = 200, body = LinkView))
)]
pub async fn close_link(subject: Managed<LinkId>, body: Body<Remark>) -> Result<Json<LinkView>> {
    let role = subject.caller.role;
    let closing = subject.act("link.close", body.fields.note, move |app, tx, id| {
        let link = tx.close_link(id)?;
        Ok(Json(LinkView::load(app, tx.db, link, role)?))
    });
    closing.await
}
