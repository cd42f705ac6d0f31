//! Pages through `getEvents`, a window of ledgers at a time, and checks each reply against its request.

use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Rpc,
    events::{Event, EventId},
    filters, time_in,
};
use crate::{
    domain::{LedgerClose, Position},
    source::{
        Result, SourceError, Target, Tip,
        client::PATIENT,
        plausibility::{check_one_chain, contradiction},
    },
};

/// Events in one request. A reply that is too large is asked for again with a tenth as many.
const PAGE_LIMIT: usize = 1000;
/// Far from the tip, a full page is followed by a search from the start of its last ledger, because
/// a request with a cursor can have no end. Larger pages repeat less.
const FAR_PAGE_LIMIT: usize = 10_000;
/// What is tried next when a node refuses a limit.
const LOWER_LIMITS: [usize; 6] = [1000, 500, 200, 100, 10, 1];
/// A transaction's events are limited to a few dozen KiB, which is a few hundred of them.
const MAX_OPERATION_EVENTS: usize = 20_000;
/// How many ledgers a search for just one event covers at most.
const GLIMPSE_LEDGERS: u32 = 256;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EventsReply {
    events: Option<Vec<Event>>,
    cursor: EventId,
    latest_ledger: Option<u32>,
    latest_ledger_close_time: Option<String>,
}

/// The events of whole operations, up to a place before which there are no others.
pub(super) struct Stretch {
    pub events: Vec<Event>,
    pub end: Position,
    /// The latest ledger of the node that answered, if the stretch ends with that.
    pub node_ends_with: Option<LedgerClose>,
}

impl Stretch {
    /// See [`crate::source::Page::through`].
    pub fn through(&self, tip: &Tip) -> Option<LedgerClose> {
        if self.end >= tip.end() { Some(tip.latest) } else { self.node_ends_with }
    }
}

#[derive(Clone, Copy)]
enum Span {
    Ledgers {
        first: u32,
        count: u32,
    },
    /// From there to the node's latest ledger, or 10,000 ledgers on.
    After(EventId),
}

/// A reply that fits its request.
struct Searched {
    events: Vec<Event>,
    cursor: EventId,
    latest: Option<LedgerClose>,
}

impl Span {
    fn params(self, filters: &Value, limit: usize) -> Value {
        let mut params = json!({ "filters": filters, "pagination": { "limit": limit } });
        match self {
            Self::Ledgers { first, count } => {
                params["startLedger"] = json!(first);
                params["endLedger"] = json!(first.saturating_add(count));
            }
            Self::After(cursor) => params["pagination"]["cursor"] = json!(cursor),
        }
        params
    }

    fn contains(self, id: EventId) -> bool {
        match self {
            Self::Ledgers { first, count } => (first..first.saturating_add(count)).contains(&id.ledger()),
            Self::After(cursor) => id > cursor,
        }
    }

    fn check(self, reply: EventsReply, limit: usize) -> Result<Searched> {
        let EventsReply { events, cursor, latest_ledger, latest_ledger_close_time } = reply;
        let events = events.unwrap_or_default();
        if events.len() > limit {
            return Err(contradiction(format_args!("it has {} events, more than were asked for", events.len())));
        }
        if !self.contains(cursor) || latest_ledger.is_some_and(|latest| cursor.ledger() > latest) {
            return Err(contradiction(format_args!("its cursor {cursor} is outside the ledgers searched")));
        }

        let mut previous: Option<&Event> = None;
        for event in &events {
            let is_in_order = previous.is_none_or(|previous| previous.id < event.id);
            if !is_in_order || !self.contains(event.id) || event.id > cursor {
                return Err(contradiction(format_args!("event {} is out of place", event.id)));
            }
            if !event.agrees_with_its_id() {
                return Err(contradiction(format_args!("event {} disagrees with its id", event.id)));
            }
            check_one_chain(event.close(), previous.map(Event::close))?;
            previous = Some(event);
        }

        // A cursor is the end of what was searched, or else the last event of a page that was full.
        let is_last_event = previous.is_some_and(|last| last.id == cursor);
        let is_end = cursor.ends_a_ledger() && events.len() < limit;
        if !is_last_event && !is_end {
            return Err(contradiction(format_args!("its cursor {cursor} skips ahead of its events")));
        }
        let latest =
            latest_ledger.zip(time_in(&latest_ledger_close_time)).map(|(ledger, at)| LedgerClose { ledger, at });
        Ok(Searched { events, cursor, latest })
    }
}

/// The node's own, or that of a proxy before it.
fn is_timeout(error: &SourceError) -> bool {
    matches!(error, SourceError::OutOfTime | SourceError::Status { status: 504, .. })
}

impl Rpc {
    /// The first event at or soon after `ledger`.
    pub(super) async fn first_event(&self, ledger: u32, filters: &Value) -> Result<Option<Event>> {
        self.first_event_within(ledger, GLIMPSE_LEDGERS, filters).await
    }

    pub(super) async fn first_event_within(&self, first: u32, count: u32, filters: &Value) -> Result<Option<Event>> {
        Ok(self.request(Span::Ledgers { first, count }, filters, 1).await?.events.pop())
    }

    /// Narrows the search for as long as the node runs out of time, and the page while it is too large.
    async fn request(&self, mut span: Span, filters: &Value, wanted: usize) -> Result<Searched> {
        let mut allowed = self.allowed_limit.load(Relaxed);
        let mut limit = wanted.min(allowed);
        loop {
            let error = match self.call("getEvents", span.params(filters, limit), PATIENT).await {
                Ok(reply) => {
                    self.allowed_limit.fetch_min(allowed, Relaxed);
                    return span.check(reply, limit);
                }
                Err(error) => error,
            };
            match (&error, &mut span) {
                (SourceError::TooLarge, _) if limit > 1 => limit = limit.div_ceil(10),
                // Its operator may have set a lower limit than the usual.
                (SourceError::LimitTooHigh | SourceError::Status { status: 400, .. }, _) => {
                    allowed = LOWER_LIMITS.into_iter().find(|lower| *lower < limit).ok_or(error)?;
                    limit = allowed;
                }
                (error, Span::Ledgers { count, .. }) if is_timeout(error) && *count > 1 => {
                    self.window.timed_out(*count);
                    *count = self.window.ledgers().min(*count - 1);
                }
                _ => return Err(error),
            }
        }
    }

    pub(super) async fn events_after(&self, target: &Target, after: Position, tip: &Tip) -> Result<Stretch> {
        let mut stretch =
            self.events_matching(&filters::for_target(target, &self.rules), after, tip.latest.ledger).await?;
        // Each event that is not expected would cost a request.
        if let Some(last) = target.expected.as_ref().map(|expected| expected.last()).filter(|last| *last < stretch.end)
        {
            stretch.events.retain(|event| event.id.position() <= last);
            stretch = Stretch { events: stretch.events, end: last, node_ends_with: None };
        }
        Ok(stretch)
    }

    /// The first stretch after `after`. It ends no later than the ledger `last`, which the node must have.
    pub(super) async fn events_matching(&self, filters: &Value, after: Position, last: u32) -> Result<Stretch> {
        // Ledger 1 is the genesis. It has no events, and a node refuses a search that starts there.
        let after = after.max(Position::end_of(1));
        if after >= Position::end_of(last) {
            return Ok(Stretch { events: Vec::new(), end: after, node_ends_with: None });
        }
        let mut stretch = self.search(filters, after, last).await?;
        // Only the tip vouches for a cursor. What lies past it is the next round's.
        stretch.end = stretch.end.min(Position::end_of(last));
        stretch.events.retain(|event| event.id.position() <= stretch.end);
        Ok(stretch)
    }

    async fn search(&self, filters: &Value, after: Position, last: u32) -> Result<Stretch> {
        let first = after.next_ledger();
        let to_tip = last - first + 1;
        let count = to_tip.min(self.window.ledgers());
        let is_far = to_tip > count;
        let limit = if is_far { FAR_PAGE_LIMIT } else { PAGE_LIMIT };
        let mut span = if is_far || after.ends_a_ledger() {
            Span::Ledgers { first, count }
        } else {
            Span::After(EventId::after(after))
        };

        let mut events: Vec<Event> = Vec::new();
        while events.len() < MAX_OPERATION_EVENTS {
            let searched = self.request(span, filters, limit).await;
            let Searched { events: more, cursor, latest } = self.adapt_window(searched, span, first, to_tip)?;
            events.extend(more.into_iter().filter(|event| event.id.position() > after));
            if cursor.ends_a_ledger() {
                let node_ends_with = latest.filter(|latest| latest.ledger == cursor.ledger());
                return Ok(Stretch { events, end: Position::end_of(cursor.ledger()), node_ends_with });
            }
            // A full page may end inside an operation, which then waits for the next.
            let whole = events.partition_point(|event| event.id.toid < cursor.toid);
            if let Some(last) = events[..whole].last() {
                let end = last.id.position();
                events.truncate(whole);
                return Ok(Stretch { events, end, node_ends_with: None });
            }
            span = Span::After(cursor);
        }
        Err(SourceError::Failed(format!("one operation has more than {MAX_OPERATION_EVENTS} events")))
    }

    fn adapt_window(&self, searched: Result<Searched>, span: Span, first: u32, to_tip: u32) -> Result<Searched> {
        match (&searched, span) {
            (Ok(Searched { cursor, .. }), Span::Ledgers { .. }) if cursor.ends_a_ledger() => {
                self.window.succeeded(cursor.ledger() - first + 1);
            }
            // A search from a cursor cannot be narrowed. With a smaller window, the next one has an end.
            (Err(error), Span::After(_)) if is_timeout(error) => self.window.timed_out(to_tip),
            _ => {}
        }
        searched
    }

    pub(super) async fn first_close_from(&self, ledger: u32) -> Result<Option<LedgerClose>> {
        match self.first_event(ledger, &json!([])).await {
            Err(SourceError::NotYet { .. }) => Ok(None),
            event => Ok(event?.as_ref().map(Event::close)),
        }
    }
}
