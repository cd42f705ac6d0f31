//! `/statement`: what became of each balance in a period.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use super::{
    ApiError, App, MayRead, Result, State,
    export::{Format, Sheet},
    paging,
    query::Query,
};
use crate::{
    books::statement::{Line, Statement, statement},
    domain::{Account, Amount, Moment, Time, Zone},
    store::Window,
};

const SHEET: Sheet = Sheet::new(
    "statement",
    &[
        "asset",
        "asset_issuer",
        "opening",
        "received",
        "sent",
        "fees",
        "other",
        "unexplained",
        "closing",
        "since",
        "until",
    ],
);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct StatementQuery {
    /// From this time on. The default is the first comparison with the chain.
    #[param(value_type = Option<Time>)]
    since: Option<Moment>,
    /// Up to, but not including, this time.
    #[param(value_type = Option<Time>)]
    until: Option<Moment>,
    #[param(inline)]
    tz: Option<Zone>,
    /// One of your accounts. The default is all of them together.
    account: Option<Account>,
    #[param(inline)]
    format: Option<Format>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Statement)]
struct StatementView {
    /// Given to an export with `until`, it selects exactly the statement's rows.
    since: Option<Time>,
    /// Where it really ends, which is never after `through`.
    until: Option<Time>,
    /// The books have been compared with the chain up to this time. Null before the first comparison.
    through: Option<Time>,
    assets: Vec<LineView>,
}

/// `closing` = `opening` + `received` − `sent` − `fees` + `other` + `unexplained`.
#[derive(Serialize, ToSchema)]
#[schema(as = StatementLine)]
struct LineView {
    asset: String,
    asset_issuer: Option<Account>,
    /// Null, like `closing`, for a time before the first comparison, and for an asset that you issue.
    opening: Option<Amount>,
    received: Amount,
    sent: Amount,
    fees: Amount,
    /// Trades, pools, clawbacks and the rest. It can be negative.
    other: Amount,
    unexplained: Amount,
    closing: Option<Amount>,
}

impl LineView {
    fn new(app: &App, Line { asset, opening, closing, figures, unexplained }: Line) -> Self {
        Self {
            asset: app.bookkeeper.rules.assets.label(&asset),
            asset_issuer: asset.issuer().cloned(),
            opening,
            received: figures.received,
            sent: figures.sent,
            fees: figures.fees,
            other: figures.other,
            unexplained,
            closing,
        }
    }
}

/// Read or export the statement of a period
///
/// One period's `closing` is the next one's `opening`, and is what the chain held at that time.
#[utoipa::path(
    get,
    path = "/statement",
    params(StatementQuery),
    responses((status = 200, content((StatementView = "application/json"), (String = "text/csv"))))
)]
pub async fn get_statement(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<StatementQuery>,
) -> Result<Response> {
    caller.require_merchant()?;
    let StatementQuery { since, until, tz, account, format } = query;
    let Window { since, until, .. } = paging::period(since, until, tz);
    if since.zip(until).is_some_and(|(since, until)| since > until) {
        return Err(ApiError::invalid("invalid_query", "since is after until"));
    }
    let reading = app.read(move |app, db| {
        statement(db, &caller.merchant, account.as_ref(), &app.bookkeeper.rules.assets, since, until)
    });
    let Statement { since, until, through, lines } = reading.await?;
    let assets: Vec<_> = lines.into_iter().map(|line| LineView::new(&app, line)).collect();
    if format != Some(Format::Csv) {
        return Ok(Json(StatementView { since, until, through, assets }).into_response());
    }

    let mut rows: Vec<_> = assets.iter().map(|line| json!(line)).collect();
    for row in &mut rows {
        row["since"] = json!(since);
        row["until"] = json!(until);
    }
    Ok(SHEET.whole(&rows))
}
