//! Pages through `getEvents`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Rpc,
    events::{Event, EventId},
    filters,
};
use crate::{
    domain::{Position, WatchScope},
    source::{Result, SourceError, Tip, client::PATIENT},
};

/// Events in one request. A reply that is too large is asked for again with a tenth as many.
const PAGE_LIMIT: usize = 1000;
/// A transaction's events are limited to a few dozen KiB, which is a few hundred of them.
const MAX_OPERATION_EVENTS: usize = 20_000;

#[derive(Deserialize)]
struct EventsReply {
    events: Option<Vec<Event>>,
    cursor: EventId,
}

/// The events of whole operations, up to a place before which there are no others.
pub(super) struct Stretch {
    pub events: Vec<Event>,
    pub end: Position,
}

pub(super) fn first_event_params(ledger: u32, filters: &Value) -> Value {
    json!({ "startLedger": ledger, "filters": filters, "pagination": { "limit": 1 } })
}

impl Rpc {
    pub(super) async fn first_event(&self, ledger: u32, filters: &Value) -> Result<Option<Event>> {
        let reply: EventsReply = self.call("getEvents", first_event_params(ledger, filters), PATIENT).await?;
        Ok(reply.events.unwrap_or_default().pop())
    }

    pub(super) async fn events_after(&self, scope: &WatchScope, after: Position, tip: &Tip) -> Result<Stretch> {
        if after >= tip.end() {
            return Ok(Stretch { events: Vec::new(), end: after });
        }
        let stretch = self.search(&filters::for_scope(scope, &self.rules), after).await?;
        if stretch.end <= after {
            return Err(SourceError::Failed("getEvents is behind getHealth".into()));
        }
        Ok(stretch)
    }

    async fn search(&self, filters: &Value, after: Position) -> Result<Stretch> {
        // A cursor must be in a ledger that the node holds, which the end of the last one read need not be.
        let is_between_ledgers = after == Position::end_of(after.ledger());
        let mut cursor = if is_between_ledgers { None } else { Some(EventId::after(after)) };
        let mut events: Vec<Event> = Vec::new();
        let mut limit = PAGE_LIMIT;

        while events.len() < MAX_OPERATION_EVENTS {
            let mut params = json!({ "filters": filters, "pagination": { "limit": limit } });
            match cursor {
                Some(cursor) => params["pagination"]["cursor"] = json!(cursor),
                None => params["startLedger"] = json!(after.next_ledger()),
            }
            let reply: EventsReply = match self.call("getEvents", params, PATIENT).await {
                Err(SourceError::TooLarge) if limit > 1 => {
                    limit /= 10;
                    continue;
                }
                reply => reply?,
            };
            if cursor.is_some_and(|asked| reply.cursor <= asked) {
                return Err(SourceError::Failed("getEvents gave a cursor that does not move on".into()));
            }
            cursor = Some(reply.cursor);
            events.extend(reply.events.unwrap_or_default().into_iter().filter(|event| event.id.position() > after));

            if reply.cursor.ends_a_ledger() {
                return Ok(Stretch { events, end: Position(reply.cursor.toid) });
            }
            // A full page may end inside an operation, which then waits for the next.
            let whole = events.partition_point(|event| event.id.toid < reply.cursor.toid);
            if let Some(last) = events[..whole].last() {
                let end = last.id.position();
                events.truncate(whole);
                return Ok(Stretch { events, end });
            }
        }
        Err(SourceError::Failed(format!("one operation has more than {MAX_OPERATION_EVENTS} events")))
    }
}
