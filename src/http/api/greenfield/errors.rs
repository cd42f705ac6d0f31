//! Errors in Greenfield's shape, and in words for a shop's owner. A plugin shows or logs the whole body.

use axum::{
    body::Body,
    extract::Request,
    http::{StatusCode, header},
    middleware::Next,
    response::Response,
};
use serde_json::json;

use super::{ApiError, ROOT};

/// What our messages call a field, and what the plugin has sent in its place.
const FIELD_NAMES: [(&str, &str); 5] = [
    ("price.amount", "amount"),
    ("reference_id", "metadata.orderId"),
    ("return_url", "checkout.redirectURL"),
    ("tolerance_percent", "checkout.paymentTolerance"),
    ("ttl_secs", "checkout.expirationMinutes, in seconds,"),
];

/// It stands outside the gate, whose refusals need the same shape.
pub(in crate::http) async fn translate_errors(request: Request, next: Next) -> Response {
    let path = request.uri().path();
    if !path.strip_prefix(ROOT).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')) {
        return next.run(request).await;
    }
    let route = format!("{} {path:.200}", request.method());

    let mut response = next.run(request).await;
    if let Some(error) = response.extensions_mut().remove::<ApiError>() {
        let (code, message) = translate(&error, &route);
        response.headers_mut().remove(header::CONTENT_LENGTH);
        *response.body_mut() = Body::from(json!({ "code": code, "message": message }).to_string());
    }
    response
}

fn translate(error: &ApiError, route: &str) -> (String, String) {
    let ours = in_plugins_names(&error.error);
    let (code, message) = match error.code.as_str() {
        "not_found" | "method_not_allowed" => (
            "route-not-served",
            format!("lumenhook does not serve {route}; it answers only the routes that shop plugins need"),
        ),
        "unauthorized" => (
            "unauthenticated",
            "the API key is missing, wrong or revoked; make one in lumenhook's console, under Shop plugin".into(),
        ),
        "forbidden" => ("missing-permission", ours),
        "payment_not_found" => ("invoice-not-found", "the store has no such invoice".into()),
        "endpoint_not_found" => ("webhook-not-found", "the store has no such webhook".into()),
        "too_many_endpoints" => ("too-many-webhooks", format!("{ours}; delete one in lumenhook's console")),
        "reference_already_settled" => ("reference-already-settled", ours.replace("send force", "use the console")),
        code => (code, ours),
    };
    (code.replace('_', "-"), message)
}

fn in_plugins_names(message: &str) -> String {
    FIELD_NAMES.iter().fold(message.to_owned(), |message, (ours, theirs)| message.replace(ours, theirs))
}

pub(super) async fn refuse_pop_up() -> ApiError {
    let why = "lumenhook does not serve the pop-up checkout; turn off the modal checkout in the plugin's settings";
    ApiError::new(StatusCode::NOT_FOUND, "not_found", why)
}
