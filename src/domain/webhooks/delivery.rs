//! Deliveries: one event on its way to one endpoint.

use std::{fmt, str::FromStr};

use serde::Serialize;

use crate::domain::{
    DeliveryId, EndpointId, EventId, MerchantId, ProfileName, Role, Time,
    webhooks::event::{EventType, STRAY_SUBJECT},
};

/// How many attempts a delivery remembers. Its count goes on past this.
const MAX_HISTORY: usize = 100;

named_enum! {
    DeliveryStatus, "status" {
        Pending = "pending",
        Delivered = "delivered",
        Failed = "failed",
        /// It failed, and the merchant has set it aside.
        Dismissed = "dismissed",
    }
}

/// Deliveries that share a fate, and so a limit on requests in flight.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Destination {
    pub merchant: MerchantId,
    pub endpoint: EndpointId,
    /// For the slow retries of a profile that limits those apart.
    pub redrive: bool,
    /// The origin of an intent's own URL; empty for the endpoint's.
    pub origin: String,
}

impl Destination {
    /// Whether it is for intents' own URLs, not the endpoint's.
    pub(crate) fn is_intent_url(&self) -> bool {
        !self.origin.is_empty()
    }
}

/// The stored form.
impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let redrive = if self.redrive { "1" } else { "0" };
        write!(f, "{} {} {redrive} {}", self.merchant, self.endpoint, self.origin)
    }
}

impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts: Vec<_> = text.splitn(4, ' ').collect();
        let [merchant, endpoint, redrive, origin] = parts[..] else {
            return Err("not a destination");
        };
        Ok(Self {
            merchant: MerchantId::unchecked(merchant),
            endpoint: EndpointId::unchecked(endpoint),
            redrive: redrive == "1",
            origin: origin.to_owned(),
        })
    }
}

/// The pending deliveries of one subject and endpoint form a queue, in the order of `event_seq`.
/// Exactly one of them has the turn, which `due_at` marks; the others wait behind it.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub id: DeliveryId,
    pub merchant: MerchantId,
    pub endpoint: EndpointId,
    pub destination: Destination,
    pub subject: String,
    pub event_seq: i64,
    pub event_id: EventId,
    /// The event's name as the body spells it.
    pub event: String,
    /// A later state of the same subject makes it out of date.
    pub is_state: bool,
    /// What a receiver deduplicates on.
    pub idempotency_key: String,
    pub request_id: Option<String>,
    /// The profile that shaped `body`, which also signs it.
    pub profile: ProfileName,
    pub body: String,
    /// Where it last went, or would go.
    pub url: String,
    pub status: DeliveryStatus,
    /// When it is next attempted, if it has the turn.
    pub due_at: Option<Time>,
    /// When its own schedule next allows an attempt. One before this is outside its budget.
    pub retry_at: Time,
    /// Until when a replica has claimed it.
    pub leased_until: Time,
    /// The attempts that counted against the retry budget.
    pub tries: u32,
    /// All attempts, extra ones and those by hand included.
    pub attempts: u32,
    /// Its latest attempts, oldest first.
    pub history: Vec<Attempt>,
    /// Why it failed, when no attempt of its own is the reason.
    pub verdict: Option<String>,
    /// It failed because a later state of its subject got through first.
    pub is_superseded: bool,
    pub created_at: Time,
}

impl Delivery {
    /// The `leased_until` of a delivery that no replica has claimed.
    pub(crate) const NOT_LEASED: Time = Time::EPOCH;

    /// Goes to an intent's own URL, not the endpoint's.
    pub fn has_own_url(&self) -> bool {
        self.destination.is_intent_url()
    }

    /// Each deposit adds to a balance, so none is ever out of date.
    pub(crate) fn is_deposit(&self) -> bool {
        self.event == EventType::DepositReceived.as_str()
    }

    /// Anyone can send a flood of stray money, so news of it goes only when nothing else is due.
    pub(crate) fn can_wait(&self) -> bool {
        self.subject.starts_with(STRAY_SUBJECT)
    }

    /// Whether it is still on its way, or has failed and the merchant may yet want it sent.
    pub(crate) fn is_outstanding(&self) -> bool {
        match self.status {
            DeliveryStatus::Pending => true,
            DeliveryStatus::Failed => !self.is_superseded,
            DeliveryStatus::Delivered | DeliveryStatus::Dismissed => false,
        }
    }

    /// Also forgets why it had failed.
    pub(crate) fn revive_as(&mut self, status: DeliveryStatus) {
        self.status = status;
        self.verdict = None;
        self.is_superseded = false;
    }

    pub fn last_error(&self) -> Option<&str> {
        if let Some(verdict) = &self.verdict {
            return Some(verdict);
        }
        let last_attempt = self.history.last()?;
        last_attempt.error.as_deref()
    }

    /// Its creation stands in for an attempt that it no longer remembers.
    pub(crate) fn first_attempt_at(&self) -> Time {
        match self.history.first() {
            Some(first) if self.history.len() < MAX_HISTORY => first.at,
            _ => self.created_at,
        }
    }

    /// The attempts so far keep the URL that they went to.
    pub(crate) fn move_to(&mut self, url: &str) {
        if self.url == url {
            return;
        }
        for attempt in &mut self.history {
            attempt.url.get_or_insert_with(|| self.url.clone());
        }
        url.clone_into(&mut self.url);
    }

    /// Keeps only the status of each refusal, whose words may quote the request.
    pub(crate) fn forget_replies(&mut self) {
        let protocol = if self.profile == ProfileName::Email { "SMTP" } else { "HTTP" };
        for attempt in &mut self.history {
            if let (Some(status), Some(error)) = (attempt.status_code, &mut attempt.error) {
                *error = format!("{protocol} {status}");
            }
        }
    }

    /// As a key of this role may see it. The result is not to be saved.
    pub(crate) fn shown_to(mut self, role: Role) -> Self {
        if !role.sees_secrets() {
            self.forget_replies();
        }
        for attempt in &mut self.history {
            attempt.url = attempt.url.take().map(|url| role.view_of_url(url));
        }
        Self { url: role.view_of_url(self.url), ..self }
    }

    pub fn note(&mut self, attempt: Attempt) {
        self.attempts += 1;
        if self.history.len() == MAX_HISTORY {
            self.history.remove(0);
        }
        self.history.push(attempt);
    }
}

#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Attempt {
    pub at: Time,
    /// Null if the endpoint never answered.
    pub status_code: Option<u16>,
    pub duration_ms: u64,
    /// Null if it succeeded.
    pub error: Option<String>,
    /// Where it went, if the delivery has moved to another URL since.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub url: Option<String>,
}
