//! The HTTP API: the table of routes, and a file of handlers for each resource. It has no rules of its own.

#[macro_use]
mod paging;

mod actions;
mod addresses;
mod adjustments;
mod alerts;
mod batches;
mod bindings;
pub(crate) mod body;
mod closing;
mod coinland;
mod creation;
mod deliveries;
mod disputes;
mod effects;
mod endpoints;
mod erasure;
mod events;
mod export;
mod field_names;
mod greenfield;
mod keys;
mod links;
mod managed;
mod merchants;
pub mod openapi;
mod operations;
mod overview;
mod payment_view;
mod payments;
mod payouts;
mod platform;
mod plugin_keys;
pub(crate) mod query;
mod redelivery;
mod search;
mod secrets;
mod sheets;
mod statement;
mod totals;
mod transfer_view;
mod transfers;
mod trial;
mod wallets;

use std::sync::Arc;

use axum::{Router, middleware::from_fn};
use utoipa_axum::{router::OpenApiRouter, routes};

pub(super) use self::greenfield::translate_errors;
use self::managed::Managed;
use super::{
    ApiError, App, Result, State,
    caller::{Caller, MayManage, MayManageWebhooks, MayRead, MayReadSales, MaySell},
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

/// These also answer without `/v1`.
fn payment_routes() -> Routes {
    Routes::new()
        .routes(routes!(payments::create_payment, payments::list_payments))
        .routes(routes!(payments::get_payment, payments::change_payment))
        .routes(routes!(deliveries::list_payment_webhooks))
        .routes(routes!(redelivery::redeliver_payment_webhook))
        .route_layer(from_fn(trial::refuse_dry_run))
        .routes(routes!(closing::cancel_payment))
        .routes(routes!(closing::preview_acceptance, closing::accept_payment))
        .routes(routes!(payouts::refund_payment))
}

fn routes_with_dry_run() -> Routes {
    Routes::new()
        .routes(routes!(transfers::assign_transfer))
        .routes(routes!(payouts::refund_transfer))
        .routes(routes!(payouts::create_payout, payouts::list_payouts))
        .routes(routes!(payouts::cancel_payout))
        .routes(routes!(batches::write_batch))
        .routes(routes!(payouts::complete_payout))
        .routes(routes!(bindings::approve_binding))
        .routes(routes!(bindings::revoke_binding))
        .routes(routes!(redelivery::dismiss_failed))
}

fn other_v1_routes() -> Routes {
    Routes::new()
        .routes(routes!(addresses::create_address, addresses::list_addresses))
        .routes(routes!(addresses::get_address))
        .routes(routes!(addresses::close_address))
        .routes(routes!(links::create_link, links::list_links))
        .routes(routes!(links::get_link))
        .routes(routes!(links::close_link))
        .routes(routes!(transfers::list_transfers))
        .routes(routes!(transfers::get_transfer))
        .routes(routes!(transfers::suggest_payments))
        .routes(routes!(transfers::dismiss_transfer))
        .routes(routes!(transfers::restore_transfer))
        .routes(routes!(payouts::get_payout))
        .routes(routes!(wallets::write_payout))
        .routes(routes!(wallets::submit_payout))
        .routes(routes!(batches::submit_batch))
        .routes(routes!(statement::get_statement))
        .routes(routes!(adjustments::list_adjustments))
        .routes(routes!(adjustments::list_discrepancies))
        .routes(routes!(adjustments::write_off))
        .routes(routes!(disputes::list_disputes))
        .routes(routes!(bindings::list_bindings))
        .routes(routes!(bindings::get_binding))
        .routes(routes!(erasure::redact_customer))
        .routes(routes!(erasure::redact_payment))
        .routes(routes!(endpoints::create_endpoint, endpoints::list_endpoints))
        .routes(routes!(endpoints::get_endpoint, endpoints::update_endpoint, endpoints::delete_endpoint))
        .routes(routes!(endpoints::replay_events))
        .routes(routes!(endpoints::ping_endpoint))
        .routes(routes!(endpoints::pause_endpoint))
        .routes(routes!(endpoints::resume_endpoint))
        .routes(routes!(secrets::get_secret))
        .routes(routes!(secrets::rotate_secret))
        .routes(routes!(deliveries::list_deliveries))
        .routes(routes!(deliveries::get_delivery))
        .routes(routes!(redelivery::redeliver_failed))
        .routes(routes!(redelivery::redeliver))
        .routes(routes!(events::list_events, events::create_event))
        .routes(routes!(overview::get_overview))
        .routes(routes!(alerts::list_alerts))
        .routes(routes!(search::search))
        .routes(routes!(actions::list_actions))
        .routes(routes!(merchants::create_merchant, merchants::list_merchants))
        .routes(routes!(merchants::get_merchant, merchants::update_merchant))
        .routes(routes!(keys::create_key))
        .routes(routes!(keys::revoke_key))
        .routes(routes!(keys::create_platform_key, keys::list_platform_keys))
        .routes(routes!(keys::revoke_platform_key))
        .routes(routes!(plugin_keys::create_plugin_key, plugin_keys::list_plugin_keys))
        .routes(routes!(plugin_keys::revoke_plugin_key))
        .routes(routes!(platform::get_platform))
        .routes(routes!(platform::list_platforms_merchants))
        .route_layer(from_fn(trial::refuse_dry_run))
}

fn payers_routes() -> Routes {
    Routes::new()
        .routes(routes!(wallets::write_payment))
        .routes(routes!(wallets::convert_payment))
        .routes(routes!(wallets::submit_payment))
        .routes(routes!(wallets::write_deposit))
        .routes(routes!(wallets::convert_deposit))
        .routes(routes!(wallets::submit_deposit))
        .route_layer(from_fn(trial::refuse_dry_run))
}

fn documented_routes() -> Routes {
    Routes::new()
        .nest("/v1", payment_routes().merge(routes_with_dry_run()).merge(other_v1_routes()))
        .merge(payers_routes())
        .routes(routes!(coinland::coinland_payment))
        .routes(routes!(coinland::coinland_session))
        .routes(routes!(coinland::coinland_binding))
        .routes(routes!(operations::health))
        .routes(routes!(operations::ready))
        .routes(routes!(operations::metrics))
        .routes(routes!(operations::openapi))
}

pub(super) fn routes() -> Router<Arc<App>> {
    Router::from(documented_routes()).merge(Router::from(payment_routes())).merge(greenfield::routes())
}
