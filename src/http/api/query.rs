//! Reads a query string, and says exactly what is wrong with it.

use axum::{
    extract::FromRequestParts,
    http::{Uri, request::Parts},
};
use serde::de::DeserializeOwned;

use super::{ApiError, Result};

/// Query parameters. A blank one counts as absent.
pub(super) struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let given: Vec<_> = parts
            .uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| pair.split_once('=').is_some_and(|(_, value)| !value.is_empty()))
            .collect();
        let uri = Uri::try_from(format!("/?{}", given.join("&"))).unwrap_or_default();
        let query = axum::extract::Query::try_from_uri(&uri).map_err(|rejection| {
            let text = rejection.body_text();
            ApiError::invalid(
                "invalid_query",
                format!("{:.500}", text.split_once(": ").map_or(text.as_str(), |(_, cause)| cause)),
            )
        })?;
        Ok(Self(query.0))
    }
}
