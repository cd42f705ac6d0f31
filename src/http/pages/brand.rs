//! A merchant's logo and colour. Each URL names its content, so both can be cached for good.

use axum::{
    extract::Path,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};

use crate::{
    domain::{Brand, Color, MerchantId},
    http::{ApiError, Result, State},
};

const FOR_GOOD: &str = "public, max-age=31536000, immutable";

/// From the service's root.
pub(in crate::http) fn logo_path(brand: &Brand) -> Option<String> {
    Some(format!("logos/{}/{}", brand.merchant, brand.logo.as_ref()?))
}

pub(super) async fn logo(app: State, Path((merchant, digest)): Path<(String, String)>) -> Result<Response> {
    let stored = app.visit(merchant.clone(), move |_, db| db.logo(&MerchantId::unchecked(merchant))).await?;
    let logo = stored.filter(|logo| logo.digest() == digest).ok_or_else(|| ApiError::plain(StatusCode::NOT_FOUND))?;
    Ok(([(header::CONTENT_TYPE, logo.media_type), (header::CACHE_CONTROL, FOR_GOOD)], logo.bytes).into_response())
}

/// The pages allow no inline style, so a colour comes as a style sheet.
pub(super) async fn color(Path(digits): Path<String>) -> Result<Response, StatusCode> {
    let color: Color = digits.parse().map_err(|_| StatusCode::NOT_FOUND)?;
    let text = if color.is_light() { "#000" } else { "#fff" };
    let sheet = format!(":root {{ --brand: {color}; --on-brand: {text}; }}\n");
    Ok(([(header::CONTENT_TYPE, "text/css; charset=utf-8"), (header::CACHE_CONTROL, FOR_GOOD)], sheet).into_response())
}
