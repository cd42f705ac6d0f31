//! Which events an endpoint is sent.

use std::{fmt, str::FromStr};

use super::{
    Refusal,
    event::{EventType, SESSION_EXPIRED, is_well_formed},
};

const MAX_FILTER_ENTRIES: usize = 100;

/// The events that an endpoint wants: names, or prefixes that end in `*`. Empty means all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventFilter(Vec<String>);

impl EventFilter {
    /// A name outside lumenhook's own families is taken for a merchant's own event if it has a
    /// dot or an underscore. Any other unknown name is refused, since it would silently filter out everything.
    pub fn new(entries: &[String]) -> Result<Self, Refusal> {
        if entries.len() > MAX_FILTER_ENTRIES {
            return Err(Refusal::invalid(
                "invalid_event_type",
                format!("events has more than {MAX_FILTER_ENTRIES} entries"),
            ));
        }
        let known: Vec<_> = EventType::ALL.iter().map(|name| name.as_str()).chain([SESSION_EXPIRED]).collect();
        let check = |entry: &String| {
            let entry = entry.trim().to_ascii_lowercase();
            let family = entry.split_once(['.', '_']).map(|(family, _)| family.trim_end_matches('s'));
            let is_own = is_well_formed(entry.strip_suffix('*').unwrap_or(&entry))
                && family.is_some_and(|family| {
                    !["payment", "transfer", "payout", "binding", "settlement"].contains(&family)
                });
            if is_own || known.iter().any(|name| matches(&entry, name)) {
                return Ok(entry);
            }
            let why = format!("unknown event {entry:.80?}; use {}, or a dotted name of your own", known.join(", "));
            Err(Refusal::invalid("invalid_event_type", why))
        };
        entries.iter().map(check).collect::<Result<_, _>>().map(Self)
    }

    pub fn entries(&self) -> &[String] {
        &self.0
    }

    pub fn admits(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|entry| matches(entry, name))
    }
}

fn matches(entry: &str, name: &str) -> bool {
    match entry.strip_suffix('*') {
        Some(prefix) => name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)),
        None => entry.eq_ignore_ascii_case(name),
    }
}

impl fmt::Display for EventFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

impl FromStr for EventFilter {
    type Err = std::convert::Infallible;

    fn from_str(stored: &str) -> Result<Self, Self::Err> {
        Ok(Self(stored.split_whitespace().map(str::to_owned).collect()))
    }
}
