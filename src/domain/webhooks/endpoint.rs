//! Endpoints: where a merchant's webhooks go, and how they are signed.

use crate::domain::{
    Delivery, Destination, EndpointId, EventFilter, ExtraHeaders, MerchantId, ProfileName, Secret, Time, origin_of,
    webhooks::event::EventType,
};

const MAX_EARLIER_SECRETS: usize = 8;

named_enum! {
    /// The hash of the `envelope` profile's signature.
    Algorithm, "algorithm" {
        Sha256 = "sha256",
        Sha512 = "sha512",
        None = "none",
    }
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub merchant: MerchantId,
    pub id: EndpointId,
    /// Only the default endpoint may lack one. It then serves just the intents that bring their own.
    pub url: Option<String>,
    pub profile: ProfileName,
    pub algorithm: Algorithm,
    pub filter: EventFilter,
    pub secret: Secret,
    /// The secret before the last rotation, which counts until `overlap_until`.
    pub old_secret: Option<Secret>,
    pub overlap_until: Time,
    /// Those before `old_secret`, newest first, each with the end of its overlap. A merchant whose reply to a
    /// rotation was lost rotates again, and its receiver then holds a secret two rotations old.
    pub earlier_secrets: Vec<(Secret, Time)>,
    /// Sent to its own URL only, and never to an intent's.
    pub headers: ExtraHeaders,
    /// The merchant has read or supplied the secret, and so could verify a ping.
    pub secret_seen: bool,
    pub paused: bool,
    /// When it was last paused.
    pub paused_at: Time,
    /// It was paused by a 410 from its URL, and not by the merchant.
    pub is_gone: bool,
    /// Counts the changes to how it is reached or spoken to.
    pub revision: u32,
    /// The revision after which all that it had missed was queued again.
    pub repaired_revision: u32,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Endpoint {
    pub fn new(merchant: MerchantId, id: EndpointId, profile: ProfileName, secret: Secret, now: Time) -> Self {
        Self {
            merchant,
            id,
            url: None,
            profile,
            algorithm: Algorithm::Sha256,
            filter: EventFilter::default(),
            secret,
            old_secret: None,
            overlap_until: Time::EPOCH,
            earlier_secrets: Vec::new(),
            headers: ExtraHeaders::default(),
            secret_seen: false,
            paused: false,
            paused_at: Time::EPOCH,
            is_gone: false,
            revision: 0,
            repaired_revision: 0,
            created_at: now,
            updated_at: now,
        }
    }

    /// A 410 spoke of the old URL only, so a new one ends the pause that it caused.
    pub(crate) fn move_to(&mut self, url: Option<String>) {
        if self.is_gone && url != self.url {
            self.paused = false;
            self.is_gone = false;
        }
        self.url = url;
    }

    /// Whether it takes the events of this name.
    pub(crate) fn wants(&self, name: &str) -> bool {
        let kind = name.parse::<EventType>().ok();
        if self.profile.is_for_people() && self.filter.entries().is_empty() {
            return kind.is_some_and(EventType::needs_a_person);
        }
        if !self.profile.is_for_people() && kind.is_some_and(EventType::must_be_named) {
            return self.filter.names(name);
        }
        self.filter.admits(name)
    }

    pub(crate) fn takes_alerts(&self) -> bool {
        let is_a_plugins = self.profile == ProfileName::BtcPay;
        self.url.is_some() && !self.paused && !is_a_plugins && self.wants(EventType::AlertRaised.as_str())
    }

    /// What may be shown of a URL that it has or had, or kept with a delivery.
    pub(crate) fn shown(&self, url: &str) -> String {
        if self.has_secret_url() { format!("{}/[secret]", origin_of(url)) } else { url.to_owned() }
    }

    pub(crate) fn shown_url(&self) -> Option<String> {
        self.url.as_deref().map(|url| self.shown(url))
    }

    /// For showing one of its deliveries, which has the whole of a chat's URL if that was first given another profile.
    pub(crate) fn hide_url_in(&self, delivery: &mut Delivery) {
        let earlier = delivery.history.iter_mut().filter_map(|attempt| attempt.url.as_mut());
        let mut was_whole = false;
        for url in earlier.chain([&mut delivery.url]) {
            let shown = self.shown(url);
            was_whole |= shown != *url;
            *url = shown;
        }
        if was_whole {
            delivery.forget_replies();
        }
    }

    /// Whoever knows a chat's URL can post there.
    pub(crate) fn has_secret_url(&self) -> bool {
        self.profile == ProfileName::Slack
    }

    /// Whether a pause keeps the destination from sending. Its own URL being gone says nothing of intents' URLs.
    pub fn holds(&self, destination: &Destination) -> bool {
        if self.is_gone && destination.is_intent_url() {
            return false;
        }
        self.paused
    }

    /// Nothing goes to it meanwhile, so that no webhook passes an earlier one that has yet to be queued again.
    pub(crate) fn is_being_repaired(&self) -> bool {
        self.repaired_revision < self.revision
    }

    /// Where an attempt at the delivery would go now.
    pub fn url_for<'a>(&'a self, delivery: &'a Delivery) -> Option<&'a str> {
        if delivery.has_own_url() { Some(&delivery.url) } else { self.url.as_deref() }
    }

    /// The old secret, while a rotation's overlap lasts.
    pub fn overlapping_secret(&self, now: Time) -> Option<&Secret> {
        if now < self.overlap_until { self.old_secret.as_ref() } else { None }
    }

    /// No overlap outlasts that of the latest rotation, so a rotation without one ends them all.
    pub(crate) fn earlier_secrets_at(&self, now: Time) -> impl Iterator<Item = &(Secret, Time)> {
        let is_in_overlap = self.overlapping_secret(now).is_some();
        self.earlier_secrets.iter().filter(move |(_, until)| is_in_overlap && now < *until)
    }

    pub(crate) fn without_secrets_expired_at(&self, now: Time) -> Self {
        let old_secret = self.overlapping_secret(now).cloned();
        let earlier_secrets = self.earlier_secrets_at(now).cloned().collect();
        Self { old_secret, earlier_secrets, ..self.clone() }
    }

    /// Whether another rotation with an overlap would have to cut one short.
    pub(crate) fn has_most_secrets(&self, now: Time) -> bool {
        self.earlier_secrets_at(now).count() >= MAX_EARLIER_SECRETS
    }

    /// What its earlier secrets are to be, once it has been rotated again.
    pub(crate) fn earlier_secrets_after_rotation(&self, now: Time) -> Vec<(Secret, Time)> {
        let old = self.overlapping_secret(now).map(|secret| (secret.clone(), self.overlap_until));
        old.into_iter().chain(self.earlier_secrets_at(now).cloned()).take(MAX_EARLIER_SECRETS).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::testing::merchant;

    #[test]
    fn programs_and_people_want_different_events() {
        let cases: &[(&str, &[&str], &str, bool)] = &[
            // The profile, its events, an event, and whether that is wanted.
            ("stellargate", &[], "payment.completed", true),
            ("stellargate", &[], "order.shipped", true),
            ("stellargate", &[], "transfer.sent", false),
            ("stellargate", &["*"], "transfer.sent", false),
            ("stellargate", &["transfer.*"], "transfer.sent", true),
            ("stellargate", &["transfer.sent"], "transfer.sent", true),
            ("stellargate", &["*"], "alert.raised", false),
            ("stellargate", &["alert.*"], "alert.cleared", true),
            ("email", &[], "alert.raised", true),
            ("email", &[], "transfer.sent", true),
            ("email", &[], "payout.claimed", true),
            ("email", &[], "payment.completed", false),
            ("email", &[], "order.shipped", false),
            ("slack", &["*"], "transfer.sent", true),
            ("slack", &["payment.*"], "payment.completed", true),
            ("slack", &["payment.*"], "transfer.sent", false),
        ];
        for &(profile, events, event, is_wanted) in cases {
            let id = EndpointId::unchecked("id");
            let mut endpoint = Endpoint::new(merchant(), id, profile.parse().unwrap(), Secret::new(""), Time::EPOCH);
            endpoint.filter = EventFilter(events.iter().map(ToString::to_string).collect());
            assert_eq!(endpoint.wants(event), is_wanted, "{profile} with {events:?}: {event}");
        }
    }
}
