//! Maps a struct to a table, naming each column once.

use std::any::type_name;

use crate::store::{Cursor, Error, Result, Row, Value, engine::value::FromValue};

/// Anything that can be read from a result row.
pub trait FromRow: Sized {
    fn from_row(columns: &mut Columns<'_>) -> Result<Self>;
}

pub trait Record: FromRow {
    const TABLE: &'static str;
    /// The columns that `from_row` reads, in its order.
    const COLUMNS: &'static str;
    /// The same, with an expression for each one that may be left empty.
    const SELECTED: &'static str;
    /// Columns that only exist to be indexed, each with a leading comma.
    const DERIVED: &'static str;

    /// `COLUMNS`, then `DERIVED`.
    fn written_columns() -> impl Iterator<Item = &'static str> {
        let names = Self::COLUMNS.split(',').chain(Self::DERIVED.split(','));
        names.map(str::trim_ascii_start).filter(|name| !name.is_empty())
    }

    /// A value for each of the written columns.
    fn values(&self) -> Vec<Value<'_>>;
}

pub trait Keyed: Record {
    const KEY: &'static str;
}

pub(crate) trait Listed: Record {
    /// The column that the list is ordered by.
    const TIME: &'static str;

    fn cursor(&self) -> Cursor;
}

/// A row's columns, taken from left to right.
pub struct Columns<'a> {
    row: &'a dyn Row,
    taken: usize,
}

impl<'a> Columns<'a> {
    pub fn new(row: &'a dyn Row) -> Self {
        Self { row, taken: 0 }
    }

    pub fn take<T: FromValue>(&mut self) -> Result<T> {
        let value = self.row.get(self.taken)?;
        self.taken += 1;
        T::from_value(value)
            .ok_or_else(|| Error::Broken(format!("column {} holds no {}", self.taken, type_name::<T>())))
    }
}

macro_rules! tuple_rows {
    ($(($($kind:ident),+)),+) => {$(
        impl<$($kind: FromValue),+> FromRow for ($($kind,)+) {
            fn from_row(columns: &mut Columns<'_>) -> Result<Self> {
                Ok(($(columns.take::<$kind>()?,)+))
            }
        }
    )+};
}

tuple_rows!((A), (A, B), (A, B, C), (A, B, C, D), (A, B, C, D, E));

/// Statement parameters, from any mix of column types.
macro_rules! params {
    ($($param:expr),* $(,)?) => {
        &[$($crate::store::engine::value::ToValue::to_value(&$param)),*]
    };
}

macro_rules! selected {
    ($field:ident) => {
        stringify!($field)
    };
    ($field:ident or $usual:ident) => {
        concat!("COALESCE(NULLIF(", stringify!($field), ", ''), ", stringify!($usual), ")")
    };
}

macro_rules! written {
    ($record:expr, $field:ident) => {
        $record.$field.to_value()
    };
    ($record:expr, $field:ident or $usual:ident) => {
        if $record.$field.as_str() == $record.$usual.as_str() { "".to_value() } else { $record.$field.to_value() }
    };
}

/// Implements [`Record`] for a struct whose fields are named as the table's columns.
///
/// - `by "columns"` names its key, and lets it be saved whole, over the row that has that key.
/// - `with field: Type { … }` keeps the fields of a nested struct as columns of the same table.
/// - `field or other` leaves the column empty where the field repeats the other one, as it usually does.
/// - `derived { column: function }` adds columns that are computed from the record, and never read back.
/// - `listed by column` lets it be read in pages, in the order of that time and its id.
macro_rules! record {
    (
        $name:ident in $table:literal $(by $key:literal)?
        { $first:ident $(, $field:ident $(or $usual:ident)?)* $(,)? }
        $(with $part:ident: $part_name:ident {
            $($part_field:ident),+ $(,)?
        })?
        $(derived { $($derived:ident: $derive:expr),+ $(,)? })?
        $(listed by $time:ident)?
    ) => {
        impl $crate::store::engine::record::FromRow for $name {
            fn from_row(columns: &mut $crate::store::engine::record::Columns<'_>) -> $crate::store::Result<Self> {
                Ok(Self {
                    $first: columns.take()?,
                    $($field: columns.take()?,)*
                    $($part: $part_name { $($part_field: columns.take()?),+ })?
                })
            }
        }

        impl $crate::store::engine::record::Record for $name {
            const TABLE: &'static str = $table;
            const COLUMNS: &'static str =
                concat!(stringify!($first) $(, ", ", stringify!($field))* $($(, ", ", stringify!($part_field))+)?);
            const SELECTED: &'static str = concat!(
                stringify!($first)
                $(, ", ", selected!($field $(or $usual)?))*
                $($(, ", ", stringify!($part_field))+)?
            );
            const DERIVED: &'static str = concat!("" $($(, ", ", stringify!($derived))+)?);

            fn values(&self) -> Vec<$crate::store::Value<'_>> {
                use $crate::store::engine::value::ToValue;
                vec![
                    self.$first.to_value(),
                    $(written!(self, $field $(or $usual)?),)*
                    $($(self.$part.$part_field.to_value(),)+)?
                    $($(($derive)(self).to_value().into_owned(),)+)?
                ]
            }
        }

        $(impl $crate::store::engine::record::Keyed for $name {
            const KEY: &'static str = $key;
        })?

        $(impl $crate::store::Listed for $name {
            const TIME: &'static str = stringify!($time);

            fn cursor(&self) -> $crate::store::Cursor {
                $crate::store::Cursor { time: self.$time, id: self.id.to_string() }
            }
        })?
    };
}
