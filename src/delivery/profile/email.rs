//! `email`: a notice as a mail. The body's first line is its subject.

use std::time::Duration;

use super::{Message, Profile, Reaction, Retries, notice::Notice, stellargate::StellarGate};
use crate::domain::{EndpointId, Event, Rules};

pub struct Email;

impl Profile for Email {
    fn message(&self, event: &Event, _: &EndpointId, rules: &Rules) -> Message {
        let Notice { headline, advice, link } = Notice::of(event, rules);
        Message {
            name: event.name.clone(),
            key: event.id.to_string(),
            body: format!("{headline}\n\n{advice}\n\n{link}"),
        }
    }

    fn delay(&self, tries: u32, _: &Retries) -> Option<Duration> {
        StellarGate.delay(tries, &Retries::default())
    }

    /// In SMTP, 4xx means "not now", and 5xx means "never".
    fn react(&self, status: u16, _: Option<Duration>) -> Reaction {
        if status >= 500 { Reaction::GiveUp } else { Reaction::Retry { at_least: Duration::ZERO } }
    }
}
