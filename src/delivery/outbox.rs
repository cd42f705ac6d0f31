//! Stores events and their deliveries, in the transaction that raised them.

use std::collections::{BTreeMap, HashSet, btree_map::Entry};

use url::Url;

use super::{
    order,
    paid_orders::message_for,
    profile::{self, Message},
};
use crate::{
    domain::{
        CLOCK_SKEW, Delivery, DeliveryId, DeliveryStatus, Destination, Endpoint, EndpointId, Event, Merchant,
        MerchantId, Rules, Time, TxContext,
        webhooks::{
            fields::Fields,
            quota::{MESSAGES_PER_HOUR, Quota},
        },
    },
    store::{Db, Result, StoredEvent},
};

/// Adds `events` to the feed of `merchant`, whose lock the caller holds, and queues a delivery
/// for each endpoint that wants them. If there is a platform, it does the same there.
pub fn publish(
    db: &mut Db,
    merchant: &mut Merchant,
    events: &[Event],
    rules: &Rules,
    context: &mut TxContext,
) -> Result<()> {
    if events.is_empty() {
        return Ok(());
    }
    add_to_feed(db, merchant, events, rules, context)?;
    if !merchant.id.is_platform()
        && let Some(mut platform) = db.try_lock_merchant(&MerchantId::platform())?
    {
        let copies = copies_for(db, &platform, events)?;
        add_to_feed(db, &mut platform, &copies, rules, context)?;
    }
    Ok(())
}

/// Another merchant's event may have got ahead while these waited for the platform's lock. They then take its time,
/// since a feed is searched by times that rise with its numbers.
fn copies_for(db: &mut Db, platform: &Merchant, events: &[Event]) -> Result<Vec<Event>> {
    let latest = db.event_numbered(&platform.id, platform.event_count)?.map_or(Time::EPOCH, |last| last.created_at);
    let copy = |event: &Event| {
        let was_overtaken = (event.at..event.at + CLOCK_SKEW).contains(&latest);
        Event { is_forwarded: true, at: if was_overtaken { latest } else { event.at }, ..event.clone() }
    };
    Ok(events.iter().map(copy).collect())
}

fn add_to_feed(
    db: &mut Db,
    merchant: &mut Merchant,
    events: &[Event],
    rules: &Rules,
    context: &mut TxContext,
) -> Result<()> {
    let endpoints = db.endpoints(&merchant.id)?;
    let mut stored = Vec::with_capacity(events.len());
    let mut deliveries = Vec::with_capacity(events.len());
    let mut quotas = Quotas::default();
    for event in events {
        merchant.event_count += 1;
        for endpoint in &endpoints {
            if let Some(delivery) = delivery(db, event, merchant.event_count, endpoint, rules, context)?
                && quotas.admit(db, event, endpoint, rules, context.now)?
            {
                deliveries.push(delivery);
            }
        }
        stored.push(StoredEvent::new(event, merchant.event_count));
    }

    quotas.save(db)?;
    place_in_subject_queues(db, &mut deliveries, &endpoints, context.now)?;
    db.insert_all(&stored)?;
    db.insert_all(&deliveries)?;
    db.set_event_count(merchant)
}

/// The quotas that a transaction draws on. Each is loaded once and saved once.
#[derive(Default)]
pub(super) struct Quotas(BTreeMap<EndpointId, Quota>);

impl Quotas {
    /// Whether the endpoint gets a delivery of the event. If not, the event goes into its next summary.
    pub fn admit(&mut self, db: &mut Db, event: &Event, to: &Endpoint, rules: &Rules, now: Time) -> Result<bool> {
        if !to.profile.is_for_people() {
            return Ok(true);
        }
        let quota = match self.0.entry(to.id.clone()) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(place) => place.insert(db.quota(&to.merchant, &to.id)?),
        };
        if quota.hour_is_over(now) {
            quota.begin_hour(db.count_pending_for(to, MESSAGES_PER_HOUR)?, now);
        }
        Ok(quota.admits(event, &rules.assets, now))
    }

    pub fn save(self, db: &mut Db) -> Result<()> {
        for quota in self.0.values() {
            db.save(quota)?;
        }
        Ok(())
    }
}

/// Decides which of the new deliveries have the turn, and which wait behind an earlier one.
fn place_in_subject_queues(db: &mut Db, deliveries: &mut [Delivery], endpoints: &[Endpoint], now: Time) -> Result<()> {
    let subjects: Vec<_> = deliveries.iter().map(|delivery| delivery.subject.as_str()).collect();
    let waiting = db.maybe_waiting(&subjects)?;

    // The database cannot see these deliveries yet, so the order among them is kept here.
    let mut joined = HashSet::new();
    for delivery in deliveries {
        let is_first_of_its_queue = joined.insert((delivery.subject.clone(), delivery.endpoint.clone()));
        if !is_first_of_its_queue {
            order::follow(delivery, now);
        } else if waiting.contains(&delivery.subject)
            && let Some(endpoint) = endpoints.iter().find(|endpoint| endpoint.id == delivery.endpoint)
        {
            order::join(db, delivery, endpoint, now)?;
        } else {
            order::lead(db, delivery, now);
        }
    }
    Ok(())
}

/// `None` if the endpoint does not want the event, or has nowhere to send it.
pub(super) fn delivery(
    db: &mut Db,
    event: &Event,
    seq: i64,
    endpoint: &Endpoint,
    rules: &Rules,
    context: &mut TxContext,
) -> Result<Option<Delivery>> {
    let has_url = endpoint.url.is_some() || event.webhook_url.is_some();
    if !has_url || !profile::of(endpoint.profile).tells(event) {
        return Ok(None);
    }
    let message = message_for(db, event, endpoint, rules)?;
    Ok(addressed(message, event, seq, endpoint, context))
}

pub(super) fn addressed(
    message: Message,
    event: &Event,
    seq: i64,
    endpoint: &Endpoint,
    context: &mut TxContext,
) -> Option<Delivery> {
    let own_url = if endpoint.id.is_default() { event.webhook_url.as_ref() } else { None };
    let url = own_url.or(endpoint.url.as_ref())?;
    let wanted = match &event.fields {
        Fields::Ping(ping) => ping.endpoint.as_ref() == Some(&endpoint.id),
        Fields::Summary(summary) => summary.endpoint_id == endpoint.id,
        Fields::Alert(alert) if alert.endpoint_id.as_ref() == Some(&endpoint.id) => false,
        _ => endpoint.wants(&event.name) || endpoint.wants(&message.name),
    };
    if !wanted {
        return None;
    }

    let own_url = own_url.and_then(|url| Url::parse(url).ok());
    let origin = own_url.map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    Some(Delivery {
        id: DeliveryId::unchecked(context.id()),
        merchant: endpoint.merchant.clone(),
        endpoint: endpoint.id.clone(),
        destination: Destination {
            merchant: endpoint.merchant.clone(),
            endpoint: endpoint.id.clone(),
            redrive: false,
            origin,
        },
        subject: event.subject.clone(),
        event_seq: seq,
        event_id: event.id.clone(),
        event: message.name,
        is_state: event.is_state(),
        idempotency_key: message.key,
        request_id: event.request_id.clone(),
        profile: endpoint.profile,
        body: message.body,
        url: endpoint.shown(url),
        status: DeliveryStatus::Pending,
        due_at: None,
        retry_at: context.now,
        leased_until: Delivery::NOT_LEASED,
        tries: 0,
        attempts: 0,
        history: Vec::new(),
        verdict: None,
        is_superseded: false,
        created_at: context.now,
    })
}
