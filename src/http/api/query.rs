//! Reads a query string, and says exactly what is wrong with it.

use std::error::Error;

use axum::{
    extract::{self, FromRequestParts, rejection::QueryRejection},
    http::{Uri, request::Parts},
};
use serde::de::DeserializeOwned;

use super::{ApiError, Result};

/// Query parameters. A blank one counts as absent.
pub(crate) struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let pairs = parts.uri.query().unwrap_or_default().split('&');
        let given: Vec<_> = pairs.filter(|pair| has_value(pair)).collect();
        let uri = Uri::try_from(format!("/?{}", given.join("&"))).unwrap_or_default();

        let extract::Query(query) = extract::Query::try_from_uri(&uri).map_err(invalid_query)?;
        Ok(Self(query))
    }
}

fn has_value(pair: &str) -> bool {
    pair.split_once('=').is_some_and(|(_, value)| !value.is_empty())
}

fn invalid_query(rejection: QueryRejection) -> ApiError {
    let cause = rejection.source().unwrap_or(&rejection).to_string();
    ApiError::invalid("invalid_query", format!("{cause:.500}"))
}
