//! Which events an endpoint is sent.

use crate::domain::{
    Refusal,
    webhooks::event::{EventType, SESSION_EXPIRED, is_well_formed},
};

const MAX_FILTER_ENTRIES: usize = 100;

/// An unknown name that starts with one of these, or its plural, is a mistake and not a merchant's own event.
const RESERVED_FAMILIES: [&str; 5] = ["payment", "transfer", "payout", "binding", "settlement"];

/// The events that an endpoint wants: names, or prefixes that end in `*`. Empty means all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventFilter(pub(crate) Vec<String>);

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

    /// Whether it asks for the event by its name or a prefix of that, and not merely for all.
    pub(crate) fn names(&self, name: &str) -> bool {
        self.0.iter().any(|entry| entry != "*" && matches(entry, name))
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

#[cfg(test)]
mod tests {
    use super::EventFilter;
    use crate::domain::{
        Refusal,
        testing::{Case, check, code},
    };

    fn filter(entries: &[&str]) -> Result<EventFilter, Refusal> {
        let entries: Vec<_> = entries.iter().map(ToString::to_string).collect();
        EventFilter::new(&entries)
    }

    #[test]
    fn a_filter_admits_names_and_prefixes() {
        let cases: [Case<&[&str], _>; _] = [
            Case { name: "no entries admit all", given: &[], want: true },
            Case { name: "a star admits all", given: &["*"], want: true },
            Case { name: "any one entry will do", given: &["test.ping", "payment.expired"], want: true },
            Case { name: "another name", given: &["payment.completed"], want: false },
            Case { name: "case and spaces", given: &[" Payment.Expired "], want: true },
            Case { name: "a prefix", given: &["payment.*"], want: true },
            Case { name: "another prefix", given: &["payout.*"], want: false },
        ];
        check(cases, |entries| filter(entries).unwrap().admits("payment.expired"));
        assert!(filter(&["session.expired"]).unwrap().admits("session.expired"), "a profile's own name");
        assert!(filter(&["purchase.*"]).unwrap().admits("Purchase.Stored"), "a merchant's own events");
    }

    #[test]
    fn a_likely_mistake_is_refused() {
        struct Case {
            name: &'static str,
            entries: &'static [&'static str],
        }

        let cases = [
            Case { name: "a misspelled name", entries: &["payment.complete"] },
            Case { name: "a plural family", entries: &["payments.*"] },
            Case { name: "a bare word", entries: &["completed"] },
            Case { name: "a space within", entries: &["my shop.opened"] },
            Case { name: "a star within", entries: &["purchase.*.stored"] },
            Case { name: "too many entries", entries: &["test.ping"; 101] },
        ];

        for case in cases {
            assert_eq!(code(filter(case.entries)), Err("invalid_event_type"), "{}", case.name);
        }
    }
}
