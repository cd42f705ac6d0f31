//! `slack`: a notice for an incoming webhook of Slack, Mattermost or Discord.

use std::time::Duration;

use serde_json::json;

use super::{Message, Profile, Reaction, Retries, email::Email, notice::Notice, standard::Standard};
use crate::domain::{EndpointId, Event, Rules};

pub struct Slack;

impl Profile for Slack {
    fn message(&self, event: &Event, _: &EndpointId, rules: &Rules) -> Message {
        let Notice { headline, advice, link } = Notice::of(event, rules);
        Message::new(&event.name, &event.id, &json!({ "text": format!("{headline}\n{advice}\n{link}") }))
    }

    fn delay(&self, tries: u32, retries: &Retries) -> Option<Duration> {
        Email.delay(tries, retries)
    }

    /// Slack sends `Retry-After` when it limits the rate, and 410 for an archived channel.
    fn react(&self, status: u16, retry_after: Option<Duration>) -> Reaction {
        Standard.react(status, retry_after)
    }
}
