//! `/events`: the feed, and a merchant's own events.

use axum::{Json, http::StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    ApiError, App, Caller, MayManage, MayRead, Result, Routes, State,
    creation::{Created, Creation, NewObject},
    paging::{self, Page},
    query::Query,
};
use crate::{
    books::MerchantTx,
    domain::{EventId, IntentId, Time, event::Flat},
    store::{self, StoredEvent},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_events, create_event))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Event)]
struct EventView {
    event_id: EventId,
    #[serde(rename = "type")]
    name: String,
    timestamp: Time,
    #[schema(value_type = Flat)]
    data: Box<RawValue>,
    /// Pass this as `cursor` to get the events after this one, now or later.
    cursor: String,
}

fn view(event: StoredEvent) -> EventView {
    let data = RawValue::from_string(event.data).unwrap_or_default();
    EventView { event_id: event.id, name: event.name, timestamp: event.created_at, data, cursor: event.seq.to_string() }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct EventQuery {
    /// Only the events that name this payment.
    payment_id: Option<IntentId>,
    /// From 1 to 100. The default is 50.
    limit: Option<usize>,
    /// A page's `next_cursor`, or an event's `cursor`.
    cursor: Option<String>,
}

list_of!(Events { events: EventView });

/// Follow the event feed, oldest first
///
/// An event never appears behind a cursor that has been given out.
#[utoipa::path(get, path = "/events", params(EventQuery), responses((status = 200, body = Events)))]
async fn list_events(app: State, MayRead(caller): MayRead, Query(query): Query<EventQuery>) -> Result<Json<Events>> {
    let limit = paging::limit(query.limit)?;
    let after = paging::cursor(query.cursor.as_deref())?.unwrap_or(0);

    let reading = app.read(move |_, db| match query.payment_id {
        Some(payment) => db.events_about(&caller.merchant, payment.as_str(), after, limit + 1),
        None => db.events_after(&caller.merchant, after, limit + 1),
    });
    let page = Page::cut(reading.await?, limit, |event| event.seq.to_string());
    Ok(Events::new(page.items.into_iter().map(view).collect(), page.next_cursor))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EventRequest {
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
async fn create_event(
    app: State,
    MayManage(caller): MayManage,
    creation: Result<Creation<EventRequest>>,
) -> Result<Created<EventView>> {
    let Creation(request, idempotency) = creation.map_err(oversized_as_invalid_data)?;
    let make = move |_: &App, tx: &mut MerchantTx, caller: &Caller| {
        let event = tx.raise_own_event(&request.name, request.data, caller.request_id.clone())?;
        let view = EventView {
            event_id: event.id,
            name: event.name,
            timestamp: event.at,
            data: event.data,
            cursor: event.seq.to_string(),
        };
        Ok(NewObject { id: event.seq.to_string(), view })
    };
    app.create(caller, idempotency, make, show_again).await
}

fn show_again(_: &App, tx: &mut MerchantTx, seq: &str) -> store::Result<EventView> {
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
