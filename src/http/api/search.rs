//! `/search`: one box for whatever a customer has quoted.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    ApiError, MayRead, Result, State, addresses::AddressView, paging, payment_view::Payment, payouts::PayoutView,
    query::Query, transfer_view::TransferView,
};
use crate::{books, domain::bounded_text, store::Window};

const MAX_CHARS: usize = 1000;
const DEFAULT_LIMIT: usize = 100;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct SearchQuery {
    /// A whole id, order, customer, memo, muxed address, sender or transaction hash, in any letter case.
    q: String,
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
    /// Null once everything that matches has been given.
    next_cursor: Option<String>,
}

/// Search payments, transfers, payouts and addresses
///
/// A transfer that is found brings along the payment, address or payout that it names.
#[utoipa::path(get, path = "/search", params(SearchQuery), responses((status = 200, body = SearchResults)))]
pub async fn search(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<SearchQuery>,
) -> Result<Json<SearchResults>> {
    let text = bounded_text("q", Some(&query.q), MAX_CHARS)?;
    let text = text.ok_or_else(|| ApiError::invalid("invalid_query", "q is blank"))?;
    let limit = paging::limit(query.limit.or(Some(DEFAULT_LIMIT)))?;
    let mut window = Window { after: paging::cursor(query.cursor.as_deref())?, ..Window::first(limit) };

    app.read(move |app, db| {
        let (matches, payments) = loop {
            let mut matches = books::search::search(db, &caller.merchant, &text, &window)?;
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
        Ok(Json(SearchResults {
            payments,
            transfers: TransferView::load_all(app, db, matches.transfers)?,
            payouts: matches.payouts.into_iter().map(|payout| PayoutView::new(app, payout)).collect(),
            addresses: matches
                .addresses
                .into_iter()
                .map(|address| AddressView::load(app, db, address))
                .collect::<Result<_, _>>()?,
            next_cursor: matches.next.map(|cursor| cursor.to_string()),
        }))
    })
    .await
}
