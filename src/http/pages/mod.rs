//! The pages: checkouts, receipts, deposit addresses, links and claims for payers, the console for merchants, and the
//! API reference.
//!
//! Everything is in the binary, and every link is relative, so the pages also work behind a
//! proxy that adds a path.

mod brand;
mod checkout;
mod claim;
mod deposit;
mod form;
mod instructions;
mod language;
mod link;
mod money;
mod parts;
mod payer_page;
mod progress;
mod receipt;
mod typed_amount;

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::Path,
    http::{StatusCode, header},
    response::{Html, IntoResponse, Redirect, Response},
    routing::get,
};

pub(super) use self::{
    brand::logo_path,
    form::Form,
    parts::is_delayed,
    payer_page::{PayerPage, Reader},
};
use super::App;

/// No inline script or style, nothing from another host, and no other site's frame around it.
pub(super) const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// For pages whose scripts build them: the browser itself refuses to take text for markup.
const NO_MARKUP_FROM_TEXT: &str = "require-trusted-types-for 'script'";

macro_rules! assets {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("assets/", $name)))),+]
    };
}

const ASSETS: &[(&str, &str)] = assets![
    "icon.svg",
    "base.css",
    "checkout.css",
    "console.css",
    "docs.css",
    "receipt.css",
    "approval.js",
    "checkout.js",
    "docs.js",
    "dom.js",
    "receipt.js",
    "console/addresses.js",
    "console/amounts.js",
    "console/api.js",
    "console/assign.js",
    "console/batches.js",
    "console/bindings.js",
    "console/deliveries.js",
    "console/destination.js",
    "console/dialogs.css",
    "console/dialogs.js",
    "console/disputes.js",
    "console/doubts.js",
    "console/dry-run.js",
    "console/endpoints.js",
    "console/errors.js",
    "console/focus.js",
    "console/history.js",
    "console/links.js",
    "console/lists.js",
    "console/main.js",
    "console/merchants.js",
    "console/narrow.css",
    "console/new-payment.js",
    "console/new-payout.js",
    "console/new-refund.js",
    "console/overview.js",
    "console/payment-columns.js",
    "console/payment.js",
    "console/payments.js",
    "console/periods.js",
    "console/plugins.js",
    "console/recipients.js",
    "console/refunds.js",
    "console/search.js",
    "console/secrets.js",
    "console/sending.js",
    "console/signing.js",
    "console/statement.js",
    "console/totals.js",
    "console/unmatched.js",
    "console/widgets.js",
    "wallets/albedo.js",
    "wallets/dispatch.js",
    "wallets/extensions.js",
    "wallets/failure.js",
    "wallets/panel.js",
    "wallets/payer.js",
    "wallets/sandbox.js",
];

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/pay/{id}", get(checkout::show))
        .route("/pay/{id}/status", get(checkout::status))
        .route("/pay/{id}/receipt", get(receipt::show))
        .route("/deposit/{id}", get(deposit::show))
        .route("/deposit/{id}/status", get(deposit::status))
        .route("/l/{id}", get(link::show).post(link::pay))
        .route("/l/{id}/status", get(link::status))
        .route("/claim/{token}", get(claim::show).post(claim::claim))
        .route("/claim/{token}/status", get(claim::status))
        .route("/logos/{merchant}/{digest}", get(brand::logo))
        .route("/colors/{digits}", get(brand::color))
        .route("/console", get(async || scripted_page(include_str!("console.html"))))
        .route("/console/", get(async || Redirect::permanent("../console")))
        .route("/docs", get(async || scripted_page(include_str!("docs.html"))))
        .route("/assets/{*name}", get(asset))
        .route("/", get(async || Redirect::temporary("console")))
}

fn scripted_page(html: &'static str) -> Response {
    page(html, &format!("{POLICY}; {NO_MARKUP_FROM_TEXT}"))
}

pub(super) fn page(html: impl Into<Body>, policy: &str) -> Response {
    // A checkout page's address is all that guards it, so it goes to no other site.
    let headers = [(header::CONTENT_SECURITY_POLICY, policy), (header::REFERRER_POLICY, "no-referrer")];
    (headers, Html(html.into())).into_response()
}

async fn asset(Path(name): Path<String>) -> Result<Response, StatusCode> {
    let (_, content) = ASSETS.iter().find(|(known, _)| *known == name).ok_or(StatusCode::NOT_FOUND)?;
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "no-cache")], *content).into_response())
}
