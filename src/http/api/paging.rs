//! What all lists share: `limit`, `cursor`, and the shape of the answer.

use serde::Deserialize;
use utoipa::IntoParams;

use super::{ApiError, Result};
use crate::{domain::Time, store::Window};

const MAX_LIMIT: usize = 100;
const DEFAULT_LIMIT: usize = 50;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// From 1 to 100. The default is 50.
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

pub(super) fn limit(limit: Option<usize>) -> Result<usize> {
    let allowed = Some(limit.unwrap_or(DEFAULT_LIMIT)).filter(|limit| (1..=MAX_LIMIT).contains(limit));
    allowed.ok_or_else(|| ApiError::invalid("invalid_query", format!("limit must be from 1 to {MAX_LIMIT}")))
}

pub(super) fn bad_cursor() -> ApiError {
    ApiError::invalid("invalid_cursor", "cursor is not one that this list gave")
}

pub(super) fn window(
    size: Option<usize>,
    cursor: Option<&str>,
    since: Option<Time>,
    until: Option<Time>,
) -> Result<Window> {
    Ok(Window {
        since,
        until,
        after: cursor.map(str::parse).transpose().map_err(|_| bad_cursor())?,
        limit: limit(size)?,
    })
}

/// The query of a list: its own filters, and the paging and times that all lists share.
macro_rules! list_query {
    ($name:ident { $($(#[$meta:meta])* $field:ident: $kind:ty),* $(,)? }) => {
        #[derive(serde::Deserialize, utoipa::IntoParams)]
        #[serde(deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        struct $name {
            $($(#[$meta])* $field: Option<$kind>,)*
            /// From this time on.
            since: Option<$crate::domain::Time>,
            /// Up to, but not including, this time.
            until: Option<$crate::domain::Time>,
            /// From 1 to 100. The default is 50.
            limit: Option<usize>,
            /// The `next_cursor` of the page before.
            cursor: Option<String>,
        }

        impl $name {
            fn window(&self) -> $crate::http::Result<$crate::store::Window> {
                $crate::http::api::paging::window(self.limit, self.cursor.as_deref(), self.since, self.until)
            }
        }
    };
}

/// The answer of a list: `{"<plural>": […], "next_cursor": …}`.
macro_rules! list_of {
    ($name:ident { $plural:ident: $item:ident }) => {
        #[derive(serde::Serialize, utoipa::ToSchema)]
        pub(super) struct $name {
            $plural: Vec<$item>,
            /// Null at the end.
            next_cursor: Option<String>,
        }

        impl $name {
            fn new($plural: Vec<$item>, next: Option<impl ToString>) -> axum::Json<Self> {
                axum::Json(Self { $plural, next_cursor: next.map(|next| next.to_string()) })
            }
        }
    };
}
