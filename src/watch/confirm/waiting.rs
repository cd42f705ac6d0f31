//! What a watcher's provider has told, and no second one has reached yet. The cursor stays before it, so a crash
//! loses nothing.

use std::{mem, sync::Arc, time::Duration};

use super::{ASK_AGAIN, BySpot, Heard, Panel, Told, failing::Failing};
use crate::{
    books::{Coverage, News},
    domain::{Checkpoint, Found, Position, Time, WatchScope},
    source::Provider,
    store::Result,
};

/// Past so many spots, the watcher reads no more until they are confirmed.
const MOST_SPOTS: usize = 400;
/// A second stream usually brings the same payment within a moment, and for no request.
const WAIT_FOR_ECHO: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(in crate::watch) struct Waiting {
    spots: BySpot,
    /// The second provider, if it streams too.
    echoing: Option<Arc<Provider>>,
    echoed: BySpot,
    /// By the monotonic clock.
    ask_at: Option<Duration>,
    failing: Failing,
}

/// What a hearing has left for the books.
#[derive(Default)]
pub(in crate::watch) struct Ruled {
    pub news: News,
    /// Up to here, the hearing has done a review's work too.
    pub reviewed: Option<Position>,
}

impl Waiting {
    pub fn first(&self) -> Option<Position> {
        self.spots.keys().next().map(|spot| spot.position)
    }

    pub fn is_full(&self) -> bool {
        self.spots.len() >= MOST_SPOTS
    }

    pub fn ask_at(&self) -> Option<Duration> {
        self.ask_at
    }

    /// Says whether it is another provider than before.
    pub fn listen_to(&mut self, second: Option<&Arc<Provider>>) -> bool {
        let is_another = self.echoing.as_ref().map(Arc::as_ptr) != second.map(Arc::as_ptr);
        if is_another {
            self.echoing = second.cloned();
            self.echoed.clear();
        }
        is_another
    }

    pub fn add(&mut self, found: Found, scope: &WatchScope) {
        self.spots.extend(found.by_spot(scope));
    }

    pub fn add_echo(&mut self, found: Found, scope: &WatchScope) {
        if self.echoed.len() >= MOST_SPOTS {
            self.echoed.clear();
        }
        self.echoed.extend(found.by_spot(scope));
    }

    /// Hears what both streams have brought. What lies past the second's is given a moment to come there too.
    pub async fn hear_echoed(
        &mut self,
        panel: &Panel,
        coverage: &Coverage,
        checkpoint: &Checkpoint,
        by: &Arc<Provider>,
    ) -> Result<Ruled> {
        let is_ahead = |position| self.echoed.keys().next_back().is_none_or(|last| position > last.position);
        let first_ahead = self.spots.keys().find(|spot| self.echoing.is_some() && is_ahead(spot.position)).cloned();
        let mut ahead = first_ahead.map(|first| self.spots.split_off(&first)).unwrap_or_default();
        let echo_due_at = self.ask_at.unwrap_or(by.clock().monotonic() + WAIT_FOR_ECHO);

        let ruled = self.hear(panel, coverage, checkpoint, by, None).await?;
        if !ahead.is_empty() {
            self.spots.append(&mut ahead);
            self.ask_at = Some(self.ask_at.map_or(echo_due_at, |ask_at| ask_at.min(echo_due_at)));
        }
        Ok(ruled)
    }

    /// Hears all. `whole_after` is a place after which they are all that `by` has.
    pub async fn hear(
        &mut self,
        panel: &Panel,
        coverage: &Coverage,
        checkpoint: &Checkpoint,
        by: &Arc<Provider>,
        whole_after: Option<Position>,
    ) -> Result<Ruled> {
        let echo = self.echoing.as_ref().map(|provider| (provider, &self.echoed));
        let is_out_of_patience = self.failing.has_lasted(by.clock().monotonic());
        let margin = panel.bookkeeper.rules.margin();
        let passed_until = checkpoint.furthest_at.map_or(Time::EPOCH, |furthest_at| furthest_at - margin);
        let spots = mem::take(&mut self.spots);
        let told = Told { passed_until, whole_after, echo, is_out_of_patience, ..Told::new(by, spots) };
        let Heard { news, waiting, consulted } = panel.hear(coverage, told).await?;
        if consulted.has_failed || consulted.has_answered || !news.rulings.is_empty() {
            self.failing.note(consulted.has_failed, by.clock().monotonic());
        }
        self.spots = waiting;
        self.ask_at = self.first().map(|_| by.clock().monotonic() + ASK_AGAIN);
        Ok(Ruled { news, reviewed: consulted.reviewed })
    }
}
