//! `/api/v1`: the part of BTCPay Server's Greenfield API that shop plugins call.
//!
//! It is a translation. A store is a merchant, an invoice an intent, a pull payment an unclaimed payout, and a webhook
//! an endpoint in the `btcpay` profile. Greenfield's clients take only 200 for success, and send fields that mean
//! nothing here, which are ignored.

mod approval;
mod asking;
mod errors;
mod invoice_list;
mod invoice_view;
mod invoices;
mod permissions;
mod refunds;
mod stores;
mod webhooks;

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    extract::{FromRequestParts, Path},
    http::{StatusCode, request::Parts},
    routing::{get, post},
};

pub(in crate::http) use self::errors::translate_errors;
use super::{ApiError, App, Caller, Result};
use crate::http::caller::MayRunShop;

const ROOT: &str = "/api/v1";

pub(super) fn routes() -> Router<Arc<App>> {
    let of_a_store = Router::new()
        .route("/", get(stores::get_store))
        .route("/payment-methods", get(stores::list_methods))
        .route("/webhooks", get(webhooks::list).post(webhooks::create))
        .route("/webhooks/{id}", get(webhooks::get).put(webhooks::update).delete(webhooks::delete))
        .route("/invoices", get(invoice_list::list).post(invoices::create))
        .route("/invoices/{id}", get(invoices::get))
        .route("/invoices/{id}/payment-methods", get(invoices::list_methods))
        .route("/invoices/{id}/status", post(invoices::mark))
        .route("/invoices/{id}/refund", post(refunds::refund_invoice))
        .route("/pull-payments", post(refunds::create_pull_payment));
    let api = Router::new()
        .route("/api-keys/current", get(stores::get_key))
        .route("/server/info", get(stores::get_server))
        .route("/stores", get(stores::list_stores))
        .nest("/stores/{store}", of_a_store);
    Router::new()
        .nest(ROOT, api)
        .route("/api-keys/authorize", get(approval::ask).post(approval::approve))
        .route("/i/{id}", get(invoices::lead_to_checkout))
        .route("/invoices/{id}", get(invoices::lead_to_console))
        .route("/modal/btcpay.js", get(errors::refuse_pop_up))
}

/// A plugin that is calling about its own store.
struct InStore(Caller);

impl<S: Send + Sync> FromRequestParts<S> for InStore {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let MayRunShop(caller) = MayRunShop::from_request_parts(parts, state).await?;
        let path = Path::<HashMap<String, String>>::from_request_parts(parts, state).await;
        let Path(names) = path.map_err(|_| ApiError::plain(StatusCode::BAD_REQUEST))?;
        if names.get("store").is_none_or(|store| store.trim() != caller.merchant.as_str()) {
            let why = format!("this key is for another store; give the plugin {} as its store id", caller.merchant);
            return Err(ApiError::forbidden(why));
        }
        Ok(Self(caller))
    }
}
