//! `/adjustments` and `/discrepancies`: what changed a balance and was no transfer, explained or not.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    ApiError, App, Managed, MayRead, Result, State,
    body::Body,
    export::{Format, Sheet},
    query::Query,
};
use crate::{
    books::statement,
    domain::{
        Account, Adjustment, AdjustmentId, AdjustmentKind, Amount, Discrepancy, DiscrepancyId, MerchantId, Note, Time,
    },
    store::{AdjustmentFilter, Db, Window},
};

static DISCREPANCIES: Sheet = Sheet::new(
    "discrepancies",
    &["id", "closed_at", "amount", "asset", "asset_issuer", "account", "first_ledger", "last_ledger"],
);

static ADJUSTMENTS: Sheet = Sheet::new(
    "adjustments",
    &["id", "closed_at", "kind", "amount", "asset", "asset_issuer", "account", "tx_hash", "ledger"],
);

#[derive(Serialize, ToSchema)]
#[schema(as = Adjustment)]
pub(super) struct AdjustmentView {
    id: AdjustmentId,
    merchant_id: MerchantId,
    kind: AdjustmentKind,
    /// Negative where the balance fell, as for every fee.
    amount: Amount,
    asset: String,
    asset_issuer: Option<Account>,
    account: Account,
    /// Null for a write-off, for what a network reset erased, for the balance of an account that came or went, and
    /// for one of many trades whose transaction Horizon does not list.
    tx_hash: Option<String>,
    ledger: u32,
    closed_at: Time,
}

impl AdjustmentView {
    fn new(app: &App, adjustment: Adjustment) -> Self {
        let Adjustment { id, merchant, kind, amount, asset, account, tx_hash, ledger, closed_at, .. } = adjustment;
        let asset_issuer = asset.issuer().cloned();
        let asset = app.bookkeeper.rules.assets.label(&asset);
        Self { id, merchant_id: merchant, kind, amount, asset, asset_issuer, account, tx_hash, ledger, closed_at }
    }
}

list_query!(AdjustmentQuery {
    #[param(inline)]
    kind: AdjustmentKind,
    asset: String,
    /// `csv` streams every match, whatever the `limit`.
    #[param(inline)]
    format: Format,
});
list_of!(Adjustments { adjustments: AdjustmentView });

/// List or export fees, trades and other adjustments, newest first
#[utoipa::path(
    get,
    path = "/adjustments",
    params(AdjustmentQuery),
    responses((status = 200, content((Adjustments = "application/json"), (String = "text/csv"))))
)]
pub async fn list_adjustments(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<AdjustmentQuery>,
) -> Result<Response> {
    let window = query.window()?;
    let filter =
        AdjustmentFilter { kind: query.kind, asset: query.asset.map(|name| app.asset_named(&name)).transpose()? };
    let sheet = ADJUSTMENTS.for_caller(&caller);
    let read = move |app: &App, db: &mut Db, window: &Window| {
        let page = statement::adjustments(db, &caller.merchant, &app.bookkeeper.rules.assets, &filter, window)?;
        Ok(page.map(|adjustment| AdjustmentView::new(app, adjustment)))
    };
    if query.format == Some(Format::Csv) {
        return sheet.stream(app.0, window, read).await;
    }
    let page = app.read(move |app, db| read(app, db, &window)).await?;
    Ok(Adjustments::new(page.items, page.next).into_response())
}

#[derive(Serialize, ToSchema)]
#[schema(as = Discrepancy)]
struct DiscrepancyView {
    id: DiscrepancyId,
    merchant_id: MerchantId,
    /// What the account holds beyond the books. It is negative if it holds less.
    amount: Amount,
    asset: String,
    asset_issuer: Option<Account>,
    account: Account,
    /// The cause lies in these ledgers, both included.
    first_ledger: u32,
    last_ledger: u32,
    closed_at: Time,
}

impl DiscrepancyView {
    fn new(app: &App, discrepancy: Discrepancy) -> Self {
        let Discrepancy { id, merchant, amount, asset, account, after_ledger, ledger, closed_at, .. } = discrepancy;
        let asset_issuer = asset.issuer().cloned();
        let asset = app.bookkeeper.rules.assets.label(&asset);
        Self {
            id,
            merchant_id: merchant,
            amount,
            asset,
            asset_issuer,
            account,
            first_ledger: after_ledger + 1,
            last_ledger: ledger,
            closed_at,
        }
    }
}

list_query!(DiscrepancyQuery {
    /// `csv` streams every match, whatever the `limit`.
    #[param(inline)]
    format: Format,
});
list_of!(Discrepancies { discrepancies: DiscrepancyView });

/// List or export unexplained differences from the chain's balance, newest first
///
/// Each goes by itself once its cause is found.
#[utoipa::path(
    get,
    path = "/discrepancies",
    params(DiscrepancyQuery),
    responses((status = 200, content((Discrepancies = "application/json"), (String = "text/csv"))))
)]
pub async fn list_discrepancies(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<DiscrepancyQuery>,
) -> Result<Response> {
    let window = query.window()?;
    let sheet = DISCREPANCIES.for_caller(&caller);
    let read = move |app: &App, db: &mut Db, window: &Window| {
        let page = db.list_discrepancies(&caller.merchant, window)?;
        Ok(page.map(|discrepancy| DiscrepancyView::new(app, discrepancy)))
    };
    if query.format == Some(Format::Csv) {
        return sheet.stream(app.0, window, read).await;
    }
    let page = app.read(move |app, db| read(app, db, &window)).await?;
    Ok(Discrepancies::new(page.items, page.next).into_response())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteOffRequest {
    /// The amount that you have seen. If it has changed since, the answer is 409.
    amount: Option<String>,
    note: Option<Note>,
}

/// Write a discrepancy off
///
/// It becomes an adjustment of the kind `other`. This is for one whose ledgers no provider holds any more.
#[utoipa::path(
    post,
    path = "/discrepancies/{id}/write-off",
    request_body = Option<WriteOffRequest>,
    responses((status = 200, body = AdjustmentView))
)]
pub async fn write_off(subject: Managed<DiscrepancyId>, body: Body<WriteOffRequest>) -> Result<Json<AdjustmentView>> {
    let WriteOffRequest { amount, note } = body.fields;
    let seen = amount.map(|amount| Amount::parse_signed(amount.trim())).transpose();
    let seen = seen.map_err(|why| ApiError::invalid("invalid_amount", format!("amount {why}")))?;
    let adjustment = subject.act("discrepancy.write_off", note, move |_, tx, id| tx.write_off(id, seen)).await?;
    Ok(Json(AdjustmentView::new(&subject.app, adjustment)))
}
