//! `/events`: the feed, and a merchant's own events.

use std::collections::BTreeSet;

use axum::{Json, http::StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::{
    ApiError, App, Caller, MayManage, MayRead, Result, State,
    creation::{Created, Creation, Made},
    paging::{self, Page},
    query::Query,
};
use crate::{
    books::MerchantTx,
    domain::{
        EventFilter, EventId, IntentId, MerchantId, Time,
        webhooks::event::{EventType, Flat},
    },
    store::{self, Db, FeedCursor, StoredEvent},
};

#[derive(Serialize, ToSchema)]
#[schema(as = Event)]
pub(super) struct EventView {
    event_id: EventId,
    /// `*` for the platform's own pings, summaries and alerts.
    merchant_id: MerchantId,
    #[serde(rename = "type")]
    name: String,
    timestamp: Time,
    #[schema(value_type = Flat)]
    data: Box<RawValue>,
    /// Pass this as `cursor` to get the events after this one, now or later.
    cursor: String,
}

fn view(event: StoredEvent) -> EventView {
    let cursor = event.cursor().to_string();
    let data = RawValue::from_string(event.data).unwrap_or_default();
    EventView {
        event_id: event.id,
        merchant_id: event.origin.unwrap_or(event.merchant),
        name: event.name,
        timestamp: event.created_at,
        data,
        cursor,
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct EventQuery {
    /// Only the events that name this payment.
    payment_id: Option<IntentId>,
    /// Only events of this name, or lumenhook's own with a prefix such as `payment.*`.
    #[serde(rename = "type")]
    name: Option<String>,
    /// From this time on.
    since: Option<Time>,
    /// From 1 to 100. The default is 50.
    limit: Option<usize>,
    /// A page's `next_cursor`, or an event's `cursor`.
    cursor: Option<String>,
}

list_of!(Events { events: EventView });

/// Follow the event feed, oldest first
///
/// An event never appears behind a cursor that has been given out, even after a restore.
#[utoipa::path(get, path = "/events", params(EventQuery), responses((status = 200, body = Events)))]
pub async fn list_events(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<EventQuery>,
) -> Result<Json<Events>> {
    let limit = paging::limit(query.limit)?;
    let cursor: FeedCursor = paging::cursor(query.cursor.as_deref())?.unwrap_or_default();

    let reading = app.read(move |app, db| {
        let after = db.place_of(&caller.merchant, cursor, app.started_at..app.now())?;
        query.read(db, &caller.merchant, after, limit)
    });
    let page = reading.await?;
    let found = page.items.len();
    let events = paging::views_that_fit(page.items, |event| Ok(view(event)))?;
    let next = if events.len() < found { events.last().map(|last| last.cursor.clone()) } else { page.next_cursor };
    Ok(Events::new(events, next))
}

impl EventQuery {
    fn read(
        &self,
        db: &mut Db,
        merchant: &MerchantId,
        mut after: i64,
        limit: usize,
    ) -> store::Result<Page<StoredEvent>> {
        if let Some(since) = self.since {
            after = after.max(db.last_event_before(merchant, since)?);
        }
        let names = self.name.as_deref().map(names_meant_by);
        let mut events = Vec::new();
        match (&self.payment_id, &names) {
            (Some(payment), _) => events = db.events_about(merchant, payment.as_str(), after, limit + 1)?,
            (None, None) => events = db.events_after(merchant, after, limit + 1)?,
            (None, Some(names)) => {
                for name in names {
                    events.extend(db.events_named(merchant, name, after, limit + 1)?);
                }
                events.sort_by_key(|event| event.seq);
            }
        }

        let mut page = Page::cut(events, limit, |event| event.cursor().to_string());
        page.items.retain(|event| names.as_ref().is_none_or(|names| names.contains(&event.name)));
        Ok(page)
    }
}

fn names_meant_by(text: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::from([text.trim().to_owned()]);
    if let Ok(filter) = EventFilter::new(&[text.to_ascii_lowercase()]) {
        let known = EventType::ALL.iter().map(|kind| kind.as_str());
        names.extend(known.filter(|name| filter.admits(name)).map(str::to_owned));
    }
    names
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EventRequest {
    /// Any name that lumenhook does not send itself.
    #[serde(rename = "type")]
    #[schema(example = "purchase.invoice.stored")]
    name: String,
    /// An object of up to 32 KiB, sent unaltered.
    #[schema(value_type = Object)]
    data: Box<RawValue>,
}

/// Send an event of your own through the queue
#[utoipa::path(post, path = "/events", request_body = EventRequest, responses((status = 201, body = EventView)))]
pub async fn create_event(
    app: State,
    MayManage(caller): MayManage,
    creation: Result<Creation<EventRequest>>,
) -> Result<Created<EventView>> {
    let Creation(request, idempotency) = creation.map_err(oversized_as_invalid_data)?;
    let make = move |_: &App, tx: &mut MerchantTx, caller: &Caller| {
        let event = tx.raise_own_event(&request.name, request.data, caller.request_id.clone())?;
        Ok(Made { id: event.seq.to_string(), view: view(event), is_new: true })
    };
    app.create(caller, idempotency, make, show_again).await
}

fn show_again(_: &App, tx: &mut MerchantTx, _: &Caller, seq: &str) -> crate::Result<EventView> {
    let event = tx.event_numbered(seq.parse().unwrap_or_default())?;
    Ok(view(event))
}

/// An oversized event is the same mistake, whichever limit it passes.
fn oversized_as_invalid_data(error: ApiError) -> ApiError {
    if error.status != StatusCode::PAYLOAD_TOO_LARGE {
        return error;
    }
    ApiError::invalid("invalid_event_data", format!("the event's data is too large: {}", error.error))
}
