//! Lists, newest first, whose cost does not depend on how much is stored.

use std::{cmp::Reverse, slice};

use crate::domain::{MerchantId, Time};
use crate::store::{
    Cursor, Db, Result, Value,
    engine::{record::Listed, sql::placeholders, value::ToValue},
};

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

    /// An open end is given as the furthest time, so that one statement serves every window.
    pub(in crate::store) fn start(&self) -> Time {
        self.since.unwrap_or(Time::EPOCH)
    }

    pub(in crate::store) fn end(&self) -> Time {
        self.until.unwrap_or(Time::NEVER)
    }

    /// Every item in the window sorts below this.
    fn ceiling(&self) -> Cursor {
        self.after.iter().cloned().fold(Cursor::start_of(self.end()), Cursor::min)
    }

    /// Its page of the items, which may be in any order and may lie outside it.
    pub(crate) fn page_of<T: Listed>(&self, mut items: Vec<T>) -> Page<T> {
        let within = Cursor::start_of(self.start())..self.ceiling();
        items.retain(|item| within.contains(&item.cursor()));
        items.sort_by_cached_key(|item| Reverse(item.cursor()));
        items.dedup_by_key(|item| item.cursor());

        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        let next = if has_more { items.last().map(T::cursor) } else { None };
        Page { items, next }
    }
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

impl<T> Page<T> {
    pub(crate) fn map<U>(self, view: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(view).collect(), next: self.next }
    }
}

/// Equality filters on a merchant's rows. The first one given picks the index; later ones only
/// sift what that index finds.
#[derive(Default)]
pub(in crate::store) struct Search {
    /// Alternatives, each a prefix of some index. Their results are merged.
    paths: Vec<Vec<Equals>>,
    sieves: Vec<OneOf>,
    is_for_own_rows: bool,
}

struct Equals {
    column: &'static str,
    value: Value<'static>,
}

struct OneOf {
    column: &'static str,
    values: Vec<Value<'static>>,
}

impl Search {
    /// All of the merchant's rows.
    pub fn unfiltered() -> Self {
        Self::default().or_through(&[])
    }

    /// The platform then gets its own rows, as a merchant does.
    pub fn in_own_rows(self) -> Self {
        Self { is_for_own_rows: true, ..self }
    }

    /// Does nothing if there is no value.
    pub fn by(self, column: &'static str, value: &Option<impl ToValue>) -> Self {
        match value {
            Some(value) => self.by_any(column, &[value]),
            None => self,
        }
    }

    pub fn by_any(mut self, column: &'static str, values: &[impl ToValue]) -> Self {
        let values = values.iter().map(|value| value.to_value().into_owned());
        if self.paths.is_empty() {
            self.paths = values.map(|value| vec![Equals { column, value }]).collect();
        } else {
            self.sieves.push(OneOf { column, values: values.collect() });
        }
        self
    }

    /// Adds an alternative way in, through an index on several columns or on another one.
    pub fn or_through(mut self, columns: &[(&'static str, &dyn ToValue)]) -> Self {
        let mut path = Vec::new();
        for &(column, value) in columns {
            path.push(Equals { column, value: value.to_value().into_owned() });
        }
        self.paths.push(path);
        self
    }
}

/// The status that a filter asks for, or else all of them. A list's index has the status before the
/// time, so a list of every status is a merge of one list for each.
pub(in crate::store) fn one_or_all<'a, T>(wanted: &'a Option<T>, all: &'a [T]) -> &'a [T] {
    match wanted {
        Some(one) => slice::from_ref(one),
        None => all,
    }
}

/// Holds for every row. Only the indexes across merchants have this condition, so no other query can take them.
pub(in crate::store) const OF_ANY_MERCHANT: &str = "length(merchant) > 0";

/// Columns that hold an id, and the table of that id. Their indexes start with the merchant, which the id tells.
const LEAD_TO_A_MERCHANT: [(&str, &str); 3] = [("intent", "intents"), ("address", "addresses"), ("link", "links")];

impl Db<'_> {
    /// For the platform, it covers every merchant.
    pub(in crate::store) fn list<T: Listed>(
        &mut self,
        merchant: &MerchantId,
        search: &Search,
        window: &Window,
    ) -> Result<Page<T>> {
        let only = if merchant.is_platform() && !search.is_for_own_rows { None } else { Some(merchant) };
        let mut items: Vec<T> = Vec::new();
        for path in &search.paths {
            items.extend(self.list_through(only, path, &search.sieves, window)?);
        }
        Ok(window.page_of(items))
    }

    /// Reads one row more than the window's limit, which shows whether another page follows.
    fn list_through<T: Listed>(
        &mut self,
        merchant: Option<&MerchantId>,
        path: &[Equals],
        sieves: &[OneOf],
        window: &Window,
    ) -> Result<Vec<T>> {
        let start = window.start();
        let before = window.ceiling();
        let limit = window.limit + 1;

        let time = T::TIME;
        let mut clauses = format!("WHERE {time} >= ?1 AND ({time}, id) < (?2, ?3)");
        let mut params = vec![start.to_value(), before.time.to_value(), before.id.to_value(), limit.to_value()];
        let mut whose = OF_ANY_MERCHANT.to_owned();
        for Equals { column, value } in path {
            params.push(value.to_value());
            clauses += &format!(" AND {column} = ?{}", params.len());
            if let Some((_, table)) = LEAD_TO_A_MERCHANT.iter().find(|(leading, _)| leading == column) {
                whose = format!("merchant = (SELECT merchant FROM {table} WHERE id = ?{})", params.len());
            }
        }
        if let Some(merchant) = merchant {
            params.push(merchant.to_value());
            whose = format!("merchant = ?{}", params.len());
        }
        for OneOf { column, values } in sieves {
            let allowed = placeholders(params.len() + 1, values.len());
            // No index covers this expression, so the planner cannot leave the path for an index on a sieve.
            clauses += &format!(" AND ({column} || '') IN ({allowed})");
            params.extend(values.iter().map(Value::to_value));
        }
        self.select(&format!("{clauses} AND {whose} ORDER BY {time} DESC, id DESC LIMIT ?4"), &params)
    }
}
