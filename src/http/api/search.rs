//! `/search`: one box for whatever a customer has quoted.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    ApiError, App, Caller, MayRead, Result, State, addresses::AddressView, links::LinkView, paging,
    payment_view::Payment, payouts::PayoutView, query::Query, sheets, transfer_view::TransferView,
};
use crate::{
    books,
    domain::{Moment, Time, Zone, bounded_text},
    store::{self, Db, Page, Window},
};

const MAX_CHARS: usize = 1000;
const DEFAULT_LIMIT: usize = 100;
const MOST_EXPORTED: usize = 5000;

named_enum! {
    Export, "export" {
        Payments = "payments",
        Transfers = "transfers",
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct SearchQuery {
    /// A whole id, order, customer, memo, muxed address, sender, transaction hash, page's URL or link's description, in
    /// any letter case.
    q: String,
    /// From this time on.
    #[param(value_type = Option<Time>)]
    since: Option<Moment>,
    /// Up to, but not including, this time.
    #[param(value_type = Option<Time>)]
    until: Option<Moment>,
    #[param(inline)]
    tz: Option<Zone>,
    /// Gives the matches of this kind as CSV. Past 5,000 matches, the answer is 400.
    #[param(inline)]
    export: Option<Export>,
    /// For each kind, from 1 to 100. The default is 100.
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct SearchResults {
    payments: Vec<Payment>,
    transfers: Vec<TransferView>,
    payouts: Vec<PayoutView>,
    addresses: Vec<AddressView>,
    links: Vec<LinkView>,
    /// Null once everything that matches has been given.
    next_cursor: Option<String>,
}

pub(super) fn search_text(q: &str) -> Result<String> {
    bounded_text("q", Some(q), MAX_CHARS)?.ok_or_else(|| ApiError::invalid("invalid_query", "q is blank"))
}

/// Search payments, transfers, payouts, addresses and links
///
/// A transfer that is found brings along the payment, address or payout that it names.
#[utoipa::path(
    get,
    path = "/search",
    params(SearchQuery),
    responses((status = 200, content((SearchResults = "application/json"), (String = "text/csv"))))
)]
pub async fn search(app: State, MayRead(caller): MayRead, Query(query): Query<SearchQuery>) -> Result<Response> {
    let text = search_text(&query.q)?;
    let period = paging::period(query.since, query.until, query.tz);
    if let Some(kind) = query.export {
        let window = Window { limit: MOST_EXPORTED, ..period };
        let sheet = app.read(move |app, db| export(app, db, &caller, &text, &window, kind)).await?;
        let why = format!("there are over {MOST_EXPORTED} matches; give a shorter period");
        return sheet.ok_or_else(|| ApiError::invalid("too_many_matches", why));
    }

    let limit = paging::limit(query.limit.or(Some(DEFAULT_LIMIT)))?;
    let window = Window { after: paging::cursor(query.cursor.as_deref())?, limit, ..period };
    let results = app.read(move |app, db| page_of_results(app, db, &caller, &text, window)).await?;
    Ok(Json(results).into_response())
}

/// `None` if the window does not hold them all.
fn export(
    app: &App,
    db: &mut Db,
    caller: &Caller,
    text: &str,
    window: &Window,
    kind: Export,
) -> store::Result<Option<Response>> {
    let matches = books::search::search(db, &caller.merchant, text, window)?;
    if matches.next.is_some() {
        return Ok(None);
    }
    Ok(Some(match kind {
        Export::Payments => {
            let rows = sheets::payment_rows(app, db, Page { items: matches.intents, next: None }, caller.role)?;
            sheets::PAYMENTS.for_caller(caller).whole(&rows.items)
        }
        Export::Transfers => {
            let rows = sheets::transfer_rows(app, db, Page { items: matches.transfers, next: None })?;
            sheets::TRANSFERS.for_caller(caller).whole(&rows.items)
        }
    }))
}

fn page_of_results(
    app: &App,
    db: &mut Db,
    caller: &Caller,
    text: &str,
    mut window: Window,
) -> store::Result<SearchResults> {
    let (matches, payments) = loop {
        let mut matches = books::search::search(db, &caller.merchant, text, &window)?;
        let found = matches.intents.len();
        let intents = std::mem::take(&mut matches.intents);
        // With one of each kind there is nothing left to cut.
        if window.limit == 1 {
            let payments = intents.into_iter().map(|intent| Payment::load(app, db, intent, caller.role));
            break (matches, payments.collect::<Result<_, _>>()?);
        }
        let payments = paging::views_that_fit(intents, |intent| Payment::load(app, db, intent, caller.role))?;
        if payments.len() == found {
            break (matches, payments);
        }
        // One cursor serves every kind, so all are cut shorter.
        window.limit = payments.len().min(window.limit / 2);
    };

    let mut results = SearchResults {
        payments,
        transfers: TransferView::load_all(app, db, matches.transfers)?,
        payouts: matches.payouts.into_iter().map(|payout| PayoutView::new(app, payout, caller.role)).collect(),
        addresses: Vec::new(),
        links: Vec::new(),
        next_cursor: matches.next.map(|cursor| cursor.to_string()),
    };
    for address in matches.addresses {
        results.addresses.push(AddressView::load(app, db, address)?);
    }
    for link in matches.links {
        results.links.push(LinkView::load(app, db, link, caller.role)?);
    }
    Ok(results)
}
