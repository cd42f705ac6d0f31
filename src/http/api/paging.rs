//! What all lists share: `limit`, `cursor`, and the shape of the answer.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::{ApiError, Result};
use crate::{
    domain::{Moment, Zone, webhooks::event::json},
    store::{self, Listed, Window},
};

const MAX_LIMIT: usize = 100;
const DEFAULT_LIMIT: usize = 50;
/// A page ends with the item that takes it past this.
const MAX_PAGE_BYTES: usize = 512 * 1024;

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
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(ApiError::invalid("invalid_query", format!("limit must be from 1 to {MAX_LIMIT}")));
    }
    Ok(limit)
}

pub(super) fn cursor<T: FromStr>(cursor: Option<&str>) -> Result<Option<T>> {
    let Some(cursor) = cursor else { return Ok(None) };
    match cursor.trim().parse() {
        Ok(place) => Ok(Some(place)),
        Err(_) => Err(ApiError::invalid("invalid_cursor", "cursor is not one that this list gave")),
    }
}

/// A window with no cursor or limit yet.
pub(super) fn period(since: Option<Moment>, until: Option<Moment>, zone: Option<Zone>) -> Window {
    let zone = zone.unwrap_or_default();
    let time = |moment: Moment| moment.in_zone(&zone);
    Window { since: since.map(time), until: until.map(time), ..Window::default() }
}

pub(super) struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// Keeps the first `limit` items. Fetch at least one more, which shows whether the list goes on.
    pub fn cut(mut items: Vec<T>, limit: usize, cursor_of: fn(&T) -> String) -> Self {
        let has_more = items.len() > limit;
        items.truncate(limit);
        let next_cursor = if has_more { items.last().map(cursor_of) } else { None };
        Self { items, next_cursor }
    }
}

/// The views of as many of `items` as fit a page, and at least of the first. No further one is loaded.
pub(super) fn views_that_fit<T, V: Serialize>(
    items: Vec<T>,
    mut view: impl FnMut(T) -> store::Result<V>,
) -> store::Result<Vec<V>> {
    let mut views = Vec::new();
    let mut bytes = 0;
    for item in items {
        let next = view(item)?;
        bytes += json(&next).get().len();
        views.push(next);
        if bytes > MAX_PAGE_BYTES {
            break;
        }
    }
    Ok(views)
}

/// For a list whose items may be large. The page ends early if it has to.
pub(super) fn fill<T: Listed, V: Serialize>(
    page: store::Page<T>,
    view: impl FnMut(T) -> store::Result<V>,
) -> store::Result<store::Page<V>> {
    let cursors: Vec<_> = page.items.iter().map(T::cursor).collect();
    let items = views_that_fit(page.items, view)?;
    let is_cut_short = items.len() < cursors.len();
    let next = if is_cut_short { cursors.into_iter().nth(items.len() - 1) } else { page.next };
    Ok(store::Page { items, next })
}

/// The query of a list: its own filters, and the paging and times that all lists share.
macro_rules! list_query {
    ($name:ident { $($(#[$meta:meta])* $field:ident: $kind:ty),* $(,)? }) => {
        #[derive(serde::Deserialize, utoipa::IntoParams)]
        #[serde(deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        pub(super) struct $name {
            $($(#[$meta])* $field: Option<$kind>,)*
            /// From this time on.
            #[param(value_type = Option<$crate::domain::Time>)]
            since: Option<$crate::domain::Moment>,
            /// Up to, but not including, this time.
            #[param(value_type = Option<$crate::domain::Time>)]
            until: Option<$crate::domain::Moment>,
            #[param(inline)]
            tz: Option<$crate::domain::Zone>,
            /// From 1 to 100. The default is 50. A page of large items ends sooner.
            limit: Option<usize>,
            /// The `next_cursor` of the page before.
            cursor: Option<String>,
        }

        impl $name {
            fn window(&self) -> $crate::http::Result<$crate::store::Window> {
                let after = $crate::http::api::paging::cursor(self.cursor.as_deref())?;
                let limit = $crate::http::api::paging::limit(self.limit)?;
                let period = $crate::http::api::paging::period(self.since, self.until, self.tz.clone());
                Ok($crate::store::Window { after, limit, ..period })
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
