//! `/addresses`: a lasting place for each customer to deposit to.

use axum::{
    Json,
    extract::Path,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    ApiError, App, Caller, Managed, MayReadSales, MaySell, Result, State,
    body::{Body, Remark},
    creation::{Created, Creation, Made},
    export::{Format, Sheet},
    query::Query,
    totals::Total,
};
use crate::{
    books::{AddressOverrides, MerchantTx, OpenedAddress},
    domain::{
        Account, Address, AddressId, AddressRequest, AddressStatus, Asset, DepositAddress, Memo, MemoType, MerchantId,
        Permission, Time,
    },
    store::{self, AddressFilter, Db, Window},
};

#[derive(Serialize, ToSchema)]
#[schema(as = DepositAddress)]
pub(super) struct AddressView {
    id: AddressId,
    merchant_id: MerchantId,
    status: AddressStatus,
    customer_id: Option<String>,
    network: String,
    destination_address: Account,
    memo: String,
    memo_type: MemoType,
    /// The address and the memo in one. Null unless the memo is a number.
    muxed_address: Option<Address>,
    /// What it takes at present.
    assets: Vec<String>,
    /// The `sequence` of its latest `deposit.received`, or 0.
    sequence: u32,
    /// Where all the money that names it is, by asset.
    totals: Vec<Total>,
    checkout_url: String,
    /// The cut-over of a memo that was in use before. Earlier transfers are dismissed.
    since: Option<Time>,
    /// In the answer to its creation, if `since` lies before the account was watched. The operator's `rescan` reads
    /// the deposits of that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    watched_since: Option<Time>,
    description: Option<String>,
    #[schema(value_type = Option<Object>)]
    metadata: Option<Box<RawValue>>,
    created_at: Time,
    updated_at: Time,
}

impl AddressView {
    pub fn load(app: &App, db: &mut Db, address: DepositAddress) -> store::Result<Self> {
        let totals = Total::all_of(app, &db.money_of(address.id.as_str(), &app.bookkeeper.rules.assets)?);
        Ok(Self { totals, ..Self::without_totals(app, address) })
    }

    fn load_as_made(app: &App, db: &mut Db, address: DepositAddress) -> store::Result<Self> {
        let Some(since) = address.since else { return Self::load(app, db, address) };
        let watched_since = db.account(&address.account)?.map(|account| account.since).filter(|start| *start > since);
        Ok(Self { watched_since, ..Self::load(app, db, address)? })
    }

    fn without_totals(app: &App, address: DepositAddress) -> Self {
        let rules = &app.bookkeeper.rules;
        Self {
            totals: Vec::new(),
            status: address.status,
            network: rules.network.to_string(),
            memo: address.memo.value(),
            memo_type: address.memo.kind(),
            muxed_address: address.muxed_address(),
            assets: address.accepted_assets(&rules.assets).iter().map(|asset| rules.assets.label(asset)).collect(),
            sequence: address.sequence,
            since: address.since,
            watched_since: None,
            checkout_url: format!("{}/deposit/{}", app.public_url(), address.id),
            id: address.id,
            merchant_id: address.merchant,
            customer_id: address.customer_id,
            destination_address: address.account,
            description: address.description,
            metadata: address.metadata.and_then(|json| RawValue::from_string(json).ok()),
            created_at: address.created_at,
            updated_at: address.updated_at,
        }
    }
}

/// Create a deposit address
///
/// A `customer_id` that has an active address gets that one, with 200. Another `memo` makes another address.
#[utoipa::path(
    post,
    path = "/addresses",
    request_body = AddressRequest,
    responses((status = 201, body = AddressView))
)]
pub async fn create_address(
    app: State,
    MaySell(caller): MaySell,
    Creation(request, idempotency): Creation<AddressRequest>,
) -> Result<Created<AddressView>> {
    if request.since.is_some() && caller.role.objection_to(Permission::Manage).is_some() {
        return Err(ApiError::forbidden("since credits unmatched money, which only a full key may do"));
    }
    DepositAddress::require_near_cut_over(request.since, app.now())?;
    app.trustlines.prepare_for_sale(&caller.merchant).await;
    let make = move |app: &App, tx: &mut MerchantTx, caller: &Caller| {
        let overrides = AddressOverrides { request_id: caller.request_id.clone(), id: None };
        let (address, is_new) = match tx.open_address(&request, overrides)? {
            OpenedAddress::Existing(address) => (address, false),
            OpenedAddress::New(address) => (address, true),
        };
        if request.since.is_some() {
            caller.record(tx, "address.cut_over", address.id.as_str())?;
        }
        if is_new {
            // One that takes whatever is listed only needs its account to exist.
            for asset in address.assets.as_deref().unwrap_or(&[Asset::Native]) {
                app.trustlines.require(&address.account, asset)?;
            }
        }
        Ok(Made { id: address.id.to_string(), view: AddressView::load_as_made(app, tx.db, address)?, is_new })
    };
    app.create(caller, idempotency, make, show_again).await
}

fn show_again(app: &App, tx: &mut MerchantTx, _: &Caller, id: &str) -> crate::Result<AddressView> {
    let address = tx.db.address(&tx.merchant.id, &AddressId::unchecked(id))?;
    Ok(AddressView::load_as_made(app, tx.db, address)?)
}

/// `lumenhook import` reads the rows that have a customer, and makes each an active address.
static SHEET: Sheet = Sheet::new(
    "addresses",
    &[
        "id",
        "created_at",
        "status",
        "customer_id",
        "memo",
        "memo_type",
        "description",
        "destination_address",
        "muxed_address",
        "since",
        "sequence",
    ],
);

list_query!(AddressQuery {
    status: AddressStatus,
    customer_id: String,
    /// A text or id memo, compared as a payer's would be.
    memo: String,
    /// `csv` streams every match, whatever the `limit`.
    #[param(inline)]
    format: Format,
});
list_of!(Addresses { addresses: AddressView });

/// List or export deposit addresses, newest first
#[utoipa::path(
    get,
    path = "/addresses",
    params(AddressQuery),
    responses((status = 200, content((Addresses = "application/json"), (String = "text/csv"))))
)]
pub async fn list_addresses(
    app: State,
    MayReadSales(caller): MayReadSales,
    Query(query): Query<AddressQuery>,
) -> Result<Response> {
    let window = query.window()?;
    let filter = AddressFilter {
        status: query.status,
        customer_id: query.customer_id.map(|id| id.trim().to_owned()),
        reference: query.memo.and_then(|memo| Memo::Text(memo).reference()),
    };
    if query.format == Some(Format::Csv) {
        let sheet = SHEET.for_caller(&caller);
        let rows = move |app: &App, db: &mut Db, window: &Window| {
            let page = db.list_addresses(&caller.merchant, &filter, window)?;
            Ok(page.map(|address| AddressView::without_totals(app, address)))
        };
        return sheet.stream(app.0, window, rows).await;
    }
    app.read(move |app, db| {
        let page = db.list_addresses(&caller.merchant, &filter, &window)?;
        let page = super::paging::fill(page, |address| AddressView::load(app, db, address))?;
        Ok(Addresses::new(page.items, page.next).into_response())
    })
    .await
}

/// Read a deposit address
#[utoipa::path(get, path = "/addresses/{id}", responses((status = 200, body = AddressView)))]
pub async fn get_address(
    app: State,
    MayReadSales(caller): MayReadSales,
    Path(id): Path<AddressId>,
) -> Result<Json<AddressView>> {
    app.read(move |app, db| {
        let address = db.address(&caller.merchant, &id)?;
        Ok(Json(AddressView::load(app, db, address)?))
    })
    .await
}

/// Close a deposit address
///
/// Money that is sent to it afterwards is unmatched, as `address_closed`.
#[utoipa::path(
    post,
    path = "/addresses/{id}/close",
    request_body = Option<Remark>,
    responses((status = 200, body = AddressView))
)]
pub async fn close_address(subject: Managed<AddressId>, body: Body<Remark>) -> Result<Json<AddressView>> {
    let closing = subject.act("address.close", body.fields.note, |app, tx, id| {
        let address = tx.close_address(id)?;
        Ok(Json(AddressView::load(app, tx.db, address)?))
    });
    closing.await
}
