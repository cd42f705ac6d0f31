//! Lists, newest first, whose cost does not depend on how much is stored.

use std::{fmt, str::FromStr};

use crate::domain::{MerchantId, Time};
use crate::store::{Db, Result, Value, engine::record::Record, engine::value::ToValue};

/// A place in a list: the time and id of the last item seen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor(pub(in crate::store) Time, pub(in crate::store) String);

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.0.millis(), self.1)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.trim().split_once('_').and_then(|(millis, id)| Some((millis.parse().ok()?, id)));
        parts
            .map(|(millis, id)| Self(Time::from_millis(millis), id.to_owned()))
            .ok_or("is not a next_cursor that this list gave")
    }
}

/// Which part of a list to read: from `since` up to, but not including, `until`.
#[derive(Clone, Debug, Default)]
pub struct Window {
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub after: Option<Cursor>,
    pub limit: usize,
}

impl Window {
    pub fn first(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

pub(in crate::store) trait Listed: Record {
    const TIME: &'static str = "created_at";

    fn cursor(&self) -> Cursor;
}

/// Equality filters on a merchant's rows. The first one given picks the index; later ones only
/// sift what that index finds.
#[derive(Default)]
pub(in crate::store) struct Search {
    /// Alternatives, each a prefix of some index. Their results are merged.
    paths: Vec<Vec<(&'static str, Value<'static>)>>,
    sieves: Vec<(&'static str, Vec<Value<'static>>)>,
}

impl Search {
    pub fn by(self, column: &'static str, value: &Option<impl ToValue>) -> Self {
        if value.is_some() { self.by_any(column, value.as_slice()) } else { self }
    }

    pub fn by_any(mut self, column: &'static str, values: &[impl ToValue]) -> Self {
        let values = values.iter().map(|value| value.to_value().into_owned());
        match self.paths.is_empty() {
            true => self.paths = values.map(|value| vec![(column, value)]).collect(),
            false => self.sieves.push((column, values.collect())),
        }
        self
    }

    /// Adds an alternative way in, through an index on several columns or on another one.
    pub fn or_through(mut self, path: &[(&'static str, &dyn ToValue)]) -> Self {
        self.paths.push(path.iter().map(|(column, value)| (*column, value.to_value().into_owned())).collect());
        self
    }
}

impl Db<'_> {
    pub(in crate::store) fn list<T: Listed>(
        &mut self,
        merchant: &MerchantId,
        search: &Search,
        window: &Window,
    ) -> Result<Page<T>> {
        let until = Cursor(window.until.unwrap_or(Time::NEVER), String::new());
        let Cursor(before_time, before_id) = window.after.clone().map_or(until.clone(), |after| after.min(until));
        let (since, time, fetched) = (window.since.unwrap_or(Time::EPOCH), T::TIME, window.limit + 1);
        let mut items = Vec::new();
        for path in &search.paths {
            let mut params = vec![
                merchant.to_value(),
                since.to_value(),
                before_time.to_value(),
                before_id.to_value(),
                fetched.to_value(),
            ];
            let mut clauses = format!("WHERE merchant = ?1 AND {time} >= ?2 AND ({time}, id) < (?3, ?4)");
            for (column, value) in path {
                params.push(value.to_value());
                clauses += &format!(" AND {column} = ?{}", params.len());
            }
            for (column, values) in &search.sieves {
                // As an expression, the column cannot lure the planner to another index.
                clauses +=
                    &format!(" AND ({column} || '') IN ({})", super::sql::placeholders(params.len() + 1, values.len()));
                params.extend(values.iter().map(Value::to_value));
            }
            items.extend(self.select::<T>(&format!("{clauses} ORDER BY {time} DESC, id DESC LIMIT ?5"), &params)?);
        }
        items.sort_by_cached_key(|item| std::cmp::Reverse(item.cursor()));
        let has_more = items.len() > window.limit;
        items.truncate(window.limit);
        Ok(Page { next: items.last().filter(|_| has_more).map(T::cursor), items })
    }
}
