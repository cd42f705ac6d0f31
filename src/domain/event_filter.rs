//! Which events an endpoint is sent.

use std::{convert::Infallible, fmt, str::FromStr};

use super::{
    Refusal,
    event::{EventType, SESSION_EXPIRED, is_well_formed},
};

const MAX_FILTER_ENTRIES: usize = 100;

/// An unknown name that starts with one of these, or its plural, is a mistake and not a merchant's own event.
const RESERVED_FAMILIES: [&str; 5] = ["payment", "transfer", "payout", "binding", "settlement"];

/// The events that an endpoint wants: names, or prefixes that end in `*`. Empty means all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventFilter(Vec<String>);

impl EventFilter {
    /// A name outside lumenhook's own families is taken for a merchant's own event if it has a
    /// dot or an underscore. Any other unknown name is refused, since it would silently filter out everything.
    pub fn new(entries: &[String]) -> Result<Self, Refusal> {
        if entries.len() > MAX_FILTER_ENTRIES {
            let why = format!("events has more than {MAX_FILTER_ENTRIES} entries");
            return Err(Refusal::invalid("invalid_event_type", why));
        }

        let mut known: Vec<_> = EventType::ALL.iter().map(|name| name.as_str()).collect();
        known.push(SESSION_EXPIRED);

        let mut checked = Vec::new();
        for entry in entries {
            let entry = entry.trim().to_ascii_lowercase();
            let is_known = known.iter().any(|name| matches(&entry, name));
            if !is_known && !is_merchants_own(&entry) {
                let why = format!("unknown event {entry:.80?}; use {}, or a dotted name of your own", known.join(", "));
                return Err(Refusal::invalid("invalid_event_type", why));
            }
            checked.push(entry);
        }
        Ok(Self(checked))
    }

    pub fn entries(&self) -> &[String] {
        &self.0
    }

    pub fn admits(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|entry| matches(entry, name))
    }
}

fn is_merchants_own(entry: &str) -> bool {
    let Some((family, _)) = entry.split_once(['.', '_']) else {
        return false;
    };
    let is_reserved = RESERVED_FAMILIES.contains(&family.trim_end_matches('s'));
    let name = entry.strip_suffix('*').unwrap_or(entry);
    !is_reserved && is_well_formed(name)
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
    type Err = Infallible;

    fn from_str(stored: &str) -> Result<Self, Self::Err> {
        Ok(Self(stored.split_whitespace().map(str::to_owned).collect()))
    }
}
