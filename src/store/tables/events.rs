//! Queries on the event feed.

use std::{fmt, num::ParseIntError, ops::Range, str::FromStr};

use crate::domain::{Delivery, Event, EventId, Intent, MerchantId, Time, webhooks::event::EventType};
use crate::store::{Db, Result};

pub struct StoredEvent {
    /// Whose feed it is in.
    pub merchant: MerchantId,
    /// Of a copy in the platform's feed, the merchant whose event it is.
    pub origin: Option<MerchantId>,
    /// Its place in the merchant's feed. After a restore, numbers are used again.
    pub seq: i64,
    pub id: EventId,
    pub name: String,
    pub subject: String,
    /// JSON.
    pub data: String,
    pub created_at: Time,
}

impl StoredEvent {
    pub fn new(event: &Event, seq: i64) -> Self {
        Self {
            merchant: if event.is_forwarded { MerchantId::platform() } else { event.merchant.clone() },
            origin: event.forwarded_from().cloned(),
            seq,
            id: event.id.clone(),
            name: event.name.clone(),
            subject: event.subject.clone(),
            data: Box::<str>::from(event.data()).into(),
            created_at: event.at,
        }
    }

    pub(crate) fn cursor(&self) -> FeedCursor {
        FeedCursor { seq: self.seq, created_at: Some(self.created_at) }
    }

    /// lumenhook's events have their id in their data, and a merchant cannot know that id beforehand.
    pub(crate) fn is_merchants_own(&self) -> bool {
        !self.data.contains(self.id.as_str())
    }
}

/// The event that a reader of the feed has seen last.
#[derive(Clone, Copy, Default)]
pub(crate) struct FeedCursor {
    seq: i64,
    /// It tells the event from another that got the same number after a restore.
    created_at: Option<Time>,
}

impl fmt::Display for FeedCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.created_at {
            Some(time) => write!(f, "{}_{}", self.seq, time.millis()),
            None => self.seq.fmt(f),
        }
    }
}

impl FromStr for FeedCursor {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let Some((seq, millis)) = text.split_once('_') else {
            return Ok(Self { seq: text.parse()?, created_at: None });
        };
        Ok(Self { seq: seq.parse()?, created_at: Some(Time::from_millis(millis.parse()?)) })
    }
}

record!(StoredEvent in "events" { merchant, origin, seq, id, name, subject, data, created_at });

impl Db<'_> {
    pub fn events_after(&mut self, merchant: &MerchantId, seq: i64, limit: usize) -> Result<Vec<StoredEvent>> {
        self.select("WHERE merchant = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3", params![merchant, seq, limit])
    }

    /// The platform's copies of a merchant's events.
    pub(crate) fn copies_after(&mut self, origin: &MerchantId, seq: i64, limit: usize) -> Result<Vec<StoredEvent>> {
        self.select("WHERE origin = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3", params![origin, seq, limit])
    }

    /// Fills the platform's empty feed with the latest `most` events of all merchants, and says how many there were.
    /// They go by time, but never against their merchant's own order, whatever its clock did.
    pub(crate) fn start_platforms_feed(&mut self, most: usize) -> Result<i64> {
        // A script may take as long as a migration's.
        let platform = MerchantId::platform();
        self.connection.script(&format!(
            "INSERT INTO events (merchant, origin, seq, id, name, subject, data, created_at)
             SELECT '{platform}', merchant, ROW_NUMBER() OVER (ORDER BY reached, merchant, seq),
                    id, name, subject, data, created_at
             FROM (SELECT merchant, seq, MAX(created_at) OVER (PARTITION BY merchant ORDER BY seq) AS reached
                   FROM (SELECT merchant, seq, created_at FROM events ORDER BY created_at DESC, seq DESC LIMIT {most})
                   AS latest) AS placed
             JOIN events USING (merchant, seq)"
        ))?;
        self.count("events", "WHERE merchant = ?1 AND seq > 0", params![platform], most)
    }

    pub(crate) fn event_numbered(&mut self, merchant: &MerchantId, seq: i64) -> Result<Option<StoredEvent>> {
        self.first("WHERE merchant = ?1 AND seq = ?2", params![merchant, seq])
    }

    /// The number after which the feed goes on for the holder of `cursor`.
    ///
    /// If its event is gone, it was pruned or lost in a restore, and all that was stored since is younger. A clock
    /// that is behind hides that, so a lost cursor also gets all that was stored in `running`, from the service's
    /// start until now. Where the times show a wrong clock, only the feed's start is sure to skip nothing.
    pub(crate) fn place_of(&mut self, merchant: &MerchantId, cursor: FeedCursor, running: Range<Time>) -> Result<i64> {
        let Some(created_at) = cursor.created_at else { return Ok(cursor.seq) };
        let is_lost = match self.event_numbered(merchant, cursor.seq)? {
            Some(event) if event.created_at == created_at => return Ok(cursor.seq),
            Some(_) => true,
            None => cursor.seq > self.merchant(merchant)?.event_count,
        };
        let unseen_from = if is_lost { created_at.min(running.start) } else { created_at };
        let by_time = self.last_event_before(merchant, unseen_from)?;
        let do_times_fit = created_at <= running.end && by_time < cursor.seq;
        Ok(if do_times_fit { by_time } else { 0 })
    }

    pub(crate) fn events_named(
        &mut self,
        merchant: &MerchantId,
        name: &str,
        seq: i64,
        limit: usize,
    ) -> Result<Vec<StoredEvent>> {
        let clauses = "WHERE merchant = ?1 AND name = ?2 AND seq > ?3 ORDER BY seq LIMIT ?4";
        self.select(clauses, params![merchant, name, seq, limit])
    }

    /// The place in the feed after which the events from `time` on begin. Times rise with the
    /// feed's numbers, so bisection finds it with no index on them.
    pub(crate) fn last_event_before(&mut self, merchant: &MerchantId, time: Time) -> Result<i64> {
        let mut low = 0;
        let mut high = self.merchant(merchant)?.event_count;
        while low < high {
            let middle = low.midpoint(high);
            match self.events_after(merchant, middle, 1)?.pop() {
                Some(next) if next.created_at < time => low = next.seq,
                _ => high = middle,
            }
        }
        Ok(low)
    }

    pub fn events_about(
        &mut self,
        merchant: &MerchantId,
        subject: &str,
        seq: i64,
        limit: usize,
    ) -> Result<Vec<StoredEvent>> {
        let clauses = "WHERE subject = ?1 AND seq > ?2 AND merchant = ?3 ORDER BY seq LIMIT ?4";
        self.select(clauses, params![subject, seq, merchant, limit])
    }

    /// The event that settled the intent, for as long as the feed keeps it.
    pub(crate) fn settlement_of(&mut self, intent: &Intent) -> Result<Option<StoredEvent>> {
        // No index covers this expression, so the planner cannot take the one on names.
        let clauses = "WHERE subject = ?1 AND merchant = ?2 AND (name || '') IN (?3, ?4) ORDER BY seq LIMIT 1";
        let [completed, overpaid] = [EventType::PaymentCompleted, EventType::PaymentOverpaid].map(EventType::as_str);
        self.first(clauses, params![intent.id, intent.merchant, completed, overpaid])
    }

    /// Deletes an event with its deliveries, unless one of them is outstanding.
    pub fn prune_event(&mut self, event: &StoredEvent) -> Result<()> {
        if self.lock_deliveries_of(&event.merchant, event.seq)?.iter().any(Delivery::is_outstanding) {
            return Ok(());
        }
        let params = params![event.merchant, event.seq];
        self.execute("DELETE FROM deliveries WHERE merchant = ?1 AND event_seq = ?2", params)?;
        self.execute("DELETE FROM events WHERE merchant = ?1 AND seq = ?2", params)
    }
}
