//! The HTTP API: a file for each resource, and no rules of its own.

#[macro_use]
mod paging;

mod actions;
mod addresses;
mod adjustments;
mod bindings;
pub(crate) mod body;
mod closing;
mod coinland;
mod creation;
mod deliveries;
mod endpoints;
mod events;
mod export;
mod field_names;
mod keys;
mod links;
mod merchants;
pub mod openapi;
mod operations;
mod overview;
mod payment_view;
mod payments;
mod payouts;
pub(crate) mod query;
mod redelivery;
mod search;
mod secrets;
mod sheets;
mod statement;
mod transfer_view;
mod transfers;

use std::sync::Arc;

use axum::Router;
use utoipa_axum::router::OpenApiRouter;

use super::{
    ApiError, App, Result, State,
    caller::{Caller, MayManage, MayRead, MayReadSales, MaySell},
    gate,
};

type Routes = OpenApiRouter<Arc<App>>;

/// Runs work that takes several steps to its end, even if the caller hangs up.
async fn to_the_end<T: Send + 'static, E: Into<crate::Error> + Send + 'static>(
    work: impl Future<Output = Result<T, E>> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::spawn(work).await.unwrap_or_else(crate::rethrow);
    Ok(outcome.map_err(E::into)?)
}

fn documented_routes() -> Routes {
    let resources = [
        payments::routes,
        addresses::routes,
        links::routes,
        transfers::routes,
        payouts::routes,
        statement::routes,
        adjustments::routes,
        bindings::routes,
        endpoints::routes,
        secrets::routes,
        deliveries::routes,
        redelivery::routes,
        events::routes,
        overview::routes,
        search::routes,
        actions::routes,
        merchants::routes,
        keys::routes,
    ];
    let mut v1 = Routes::new();
    for routes in resources {
        v1 = v1.merge(routes());
    }
    Routes::new().nest("/v1", v1).merge(coinland::routes()).merge(operations::routes())
}

pub(super) fn routes() -> Router<Arc<App>> {
    // The `/payments` routes also answer without `/v1`.
    Router::from(documented_routes()).merge(Router::from(payments::routes()))
}
