//! Where a page of a list ends.

use std::{fmt, str::FromStr};

use crate::domain::Time;

/// A place in a list: the time and id of the last item seen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub(in crate::store) time: Time,
    pub(in crate::store) id: String,
}

impl Cursor {
    /// The place that sorts below every item of that time.
    pub(in crate::store) fn start_of(time: Time) -> Self {
        Self { time, id: String::new() }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.time.millis(), self.id)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const INVALID: &str = "is not a next_cursor that this list gave";
        let (millis, id) = text.trim().split_once('_').ok_or(INVALID)?;
        let millis = millis.parse().map_err(|_| INVALID)?;
        Ok(Self { time: Time::from_millis(millis), id: id.to_owned() })
    }
}
