//! A store's invoices, newest first.

use std::{str::FromStr, time::Duration};

use axum::{Json, http::Uri};

use super::{
    ApiError, InStore, Result,
    invoice_view::{Invoice, InvoiceStatus},
};
use crate::{
    domain::{self, Time},
    http::{State, pages::Form},
    store::{IntentFilter, Window},
};

const DEFAULT_TAKE: usize = 100;
/// Skipped invoices are read too.
const MOST_READ: usize = 500;
const MOST_ORDERS: usize = 20;

fn refuse(why: impl Into<String>) -> ApiError {
    ApiError::invalid("invalid_query", why)
}

fn number<T: FromStr>(query: &Form, name: &str) -> Result<Option<T>> {
    let given = query.all(name).pop();
    given.map(|text| text.parse().map_err(|_| refuse(format!("{name} must be a whole number")))).transpose()
}

/// One for each order and state. Either may be named several times, or not at all.
fn filters(query: &Form) -> Result<Vec<IntentFilter>> {
    if !query.all("textSearch").is_empty() {
        return Err(refuse("textSearch is not served; filter by orderId or status"));
    }
    let mut orders: Vec<_> = query.all("orderId").into_iter().map(Some).collect();
    if orders.len() > MOST_ORDERS {
        return Err(refuse(format!("give at most {MOST_ORDERS} orderId")));
    }
    if orders.is_empty() {
        orders.push(None);
    }
    let statuses: Result<Vec<InvoiceStatus>, String> = query.all("status").iter().map(|name| name.parse()).collect();
    let statuses = statuses.map_err(refuse)?;

    let mut filters = Vec::new();
    for &state in domain::State::ALL {
        if statuses.is_empty() || statuses.contains(&InvoiceStatus::of(state)) {
            let of_order = |order| IntentFilter { state: Some(state), reference_id: order, ..IntentFilter::default() };
            filters.extend(orders.iter().cloned().map(of_order));
        }
    }
    Ok(filters)
}

pub(super) async fn list(app: State, InStore(caller): InStore, uri: Uri) -> Result<Json<Vec<Invoice>>> {
    let query = Form::in_query(&uri);
    let filters = filters(&query)?;
    let skip: usize = number(&query, "skip")?.unwrap_or(0);
    let limit = skip.saturating_add(number(&query, "take")?.unwrap_or(DEFAULT_TAKE));
    if limit > MOST_READ {
        return Err(refuse(format!("skip and take add up to more than {MOST_READ}; give endDate for older invoices")));
    }
    let date = |name| Ok::<_, ApiError>(number::<u32>(&query, name)?.map(|secs| Time::from_secs(secs.into())));
    let until = date("endDate")?.map(|last_second| last_second + Duration::from_secs(1));
    let window = Window { since: date("startDate")?, until, ..Window::first(limit) };

    app.read(move |app, db| {
        let mut newest = Vec::new();
        for filter in &filters {
            newest.extend(db.list_intents(&caller.merchant, filter, &window)?.items);
            newest = window.page_of(newest).items;
        }
        let mut invoices = Vec::new();
        for intent in newest.into_iter().skip(skip) {
            invoices.push(Invoice::load(app, db, intent)?);
        }
        Ok(Json(invoices))
    })
    .await
}
