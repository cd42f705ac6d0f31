//! When a watcher's reviews and rechecks run, and how far they have come.
//!
//! They run beside the watcher, so that a slow second provider delays no round.

use std::{future, mem, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use super::{
    ASK_AGAIN, Panel,
    failing::Failing,
    recheck::Rechecked,
    review::{Review, Reviewed, Sweep},
};
use crate::{
    books::{Coverage, has_room_again},
    domain::{Checkpoint, LedgerClose, Position, Spot, Time, trailing},
    source::Provider,
    store::Result,
};

/// While no deadline waits for one. So a second provider gets half as many requests as the first.
const ROUNDS_PER_REVIEW: usize = 2;

#[derive(Default)]
pub(in crate::watch) struct SecondReading {
    /// Up to here, what a second provider has is in the books, in doubt, or left out.
    place: Option<Position>,
    /// The first dispute that has found no room. The stored place stays before it, and it is read again.
    left_out: Option<Spot>,
    /// A deadline may pass if it is the margin before this.
    time: Option<Time>,
    /// Where an earlier review ended. Pages may lag by the margin, so `place` moves there only when that has passed.
    mark: Option<LedgerClose>,
    /// The present first provider reads all after this itself.
    first_has_read_from: Option<Position>,
    unfinished: Option<Sweep>,
    rechecked: Rechecked,
    failing: Failing,
    schedule: Schedule,
    running: Option<AbortOnDropHandle<Result<Report>>>,
}

#[derive(Default)]
struct Schedule {
    /// Since the last review began. `None` before the first.
    rounds: Option<usize>,
    /// The requests of the last one.
    cost: usize,
    is_awaited: bool,
    /// By the monotonic clock, for one that has more to do.
    again_at: Option<Duration>,
}

impl Schedule {
    fn is_due(&self, now: Duration) -> bool {
        let least = if self.is_awaited { 1 } else { ROUNDS_PER_REVIEW };
        self.rounds.is_none_or(|rounds| rounds >= least.max(self.cost)) || self.again_at.is_some_and(|at| at <= now)
    }
}

pub(in crate::watch) struct Report {
    /// `None` unless providers are compared.
    reviewed: Option<Reviewed>,
    proved: LedgerClose,
    /// Every other provider is down or has stayed behind.
    is_alone: bool,
    has_room_again: bool,
    rechecked: Rechecked,
}

/// Where a watcher stands after a good round.
pub(in crate::watch) struct Standpoint<'a> {
    pub panel: &'a Panel,
    pub coverage: &'a Coverage,
    pub checkpoint: &'a Checkpoint,
    pub first: &'a Arc<Provider>,
    pub first_tip: Time,
}

impl SecondReading {
    pub fn of(checkpoint: &Checkpoint) -> Self {
        Self { place: checkpoint.reviewed, ..Self::default() }
    }

    pub fn place(&self) -> Option<Position> {
        self.place
    }

    /// For [`Checkpoint::reviewed`].
    pub fn place_to_store(&self) -> Option<Position> {
        self.place.map(|place| self.left_out.as_ref().map_or(place, |spot| place.min(spot.position.previous())))
    }

    /// Call before each pass. Gives where a provider that has just become the first has to go back to.
    pub fn begin_pass(&mut self, panel: &Panel, checkpoint: &Checkpoint) -> Option<Position> {
        if !panel.compares() {
            self.place = None;
            return None;
        }
        let place = *self.place.get_or_insert(Position::before(checkpoint.first_unread()));
        if self.first_has_read_from.is_some() {
            return None;
        }
        // The one before it may have hidden something. Further back than this, only a review looks.
        let start = place.max(checkpoint.through().map(trailing).unwrap_or_default());
        self.first_has_read_from = Some(start.min(checkpoint.cursor));
        Some(start)
    }

    /// A review that is under way may be reading the very provider that is now the first.
    pub fn change_first(&mut self) {
        *self = Self { place: self.place, left_out: self.left_out.take(), ..Self::default() };
    }

    pub fn pass_through(&mut self, reviewed: Position) {
        self.place = self.place.map(|place| place.max(reviewed));
    }

    pub fn leave_out(&mut self, spot: Option<Spot>) {
        self.left_out = self.left_out.take().into_iter().chain(spot).min();
    }

    /// The latest time that may count as read, however far the first provider has come.
    pub fn allows_expiry_until(&self, panel: &Panel, first: &Arc<Provider>) -> Time {
        let is_alone = panel.others_than(first).iter().all(|other| other.is_down());
        if !panel.compares() || (is_alone && panel.may_take_one_word()) {
            return Time::NEVER;
        }
        self.time.unwrap_or(Time::EPOCH)
    }

    pub fn count_round(&mut self) {
        self.schedule.rounds = self.schedule.rounds.map(|rounds| rounds + 1);
    }

    /// A deadline waits for it.
    pub fn hurry(&mut self) {
        self.schedule.is_awaited = true;
    }

    pub fn again_at(&self) -> Option<Duration> {
        self.schedule.again_at
    }

    /// Gives the report of one that has ended without waiting for anything.
    pub fn start_if_due(&mut self, standpoint: Standpoint) -> Option<Result<Report>> {
        let Standpoint { panel, coverage, checkpoint, first, first_tip } = standpoint;
        if self.running.is_some() || !self.schedule.is_due(first.clock().monotonic()) {
            return None;
        }
        self.schedule = Schedule { rounds: Some(0), ..Schedule::default() };
        let proved = checkpoint.through()?;
        let after = self.place.unwrap_or(Position::MAX);
        let review = Review {
            panel: panel.clone(),
            coverage: coverage.clone(),
            first: first.clone(),
            after,
            reads_first_too: self.first_has_read_from.is_none_or(|start| after < start),
            proved,
            last: checkpoint.cursor.max(Position::end_of(proved.ledger)),
            first_tip,
        };
        let chores = Chores {
            begun: self.unfinished.take(),
            rechecked: mem::take(&mut self.rechecked),
            left_out: self.left_out.clone(),
            stored_place: self.place_to_store().unwrap_or(Position::MAX),
        };

        let mut job = chores.run(review).boxed();
        let report = (&mut job).now_or_never();
        if report.is_none() {
            self.running = Some(AbortOnDropHandle::new(tokio::spawn(job)));
        }
        report
    }

    /// Waits for ever if none is running. Nothing is lost if the wait is dropped.
    pub async fn report(&mut self) -> Result<Report> {
        let Some(running) = &mut self.running else { return future::pending().await };
        let report = running.await.unwrap_or_else(crate::rethrow);
        self.running = None;
        report
    }

    pub fn take(&mut self, report: Report, panel: &Panel) {
        let Report { reviewed, proved, mut is_alone, has_room_again, rechecked } = report;
        let now = panel.bookkeeper.clock.monotonic();
        let mut has_more = rechecked.has_changed_any;
        self.rechecked = rechecked;
        if let Some(reviewed) = reviewed {
            if reviewed.has_fallen_short || reviewed.close.is_some() {
                self.failing.note(reviewed.has_fallen_short, now);
            }
            is_alone |= self.failing.has_lasted(now);
            has_more |= reviewed.close.is_none() && !is_alone;
            self.take_review(reviewed, proved, panel.bookkeeper.rules.margin());
        }
        if is_alone && panel.may_take_one_word() {
            self.time = self.time.max(Some(proved.at));
        }
        if has_room_again && let Some(spot) = self.left_out.take() {
            self.first_has_read_from = self.first_has_read_from.max(self.place);
            self.place = self.place.min(Some(spot.position.previous()));
            self.unfinished = None;
            self.mark = None;
            has_more = true;
        }
        self.schedule.again_at = has_more.then_some(now + ASK_AGAIN);
    }

    fn take_review(&mut self, reviewed: Reviewed, proved: LedgerClose, margin: Duration) {
        self.leave_out(reviewed.left_out);
        self.unfinished = reviewed.unfinished;
        if let Some(start) = reviewed.has_gone_back_to {
            self.place = Some(start);
            self.mark = None;
        }
        self.schedule.cost = reviewed.readings;
        self.pass_through(reviewed.place.unwrap_or_default());

        let Some(close) = reviewed.close else { return };
        self.time = Some(close.at);
        if let Some(mark) = self.mark.take_if(|mark| mark.at + margin <= close.at) {
            self.pass_through(Position::end_of(mark.ledger));
        }
        self.mark.get_or_insert(LedgerClose { ledger: close.ledger.min(proved.ledger), at: close.at });
    }
}

/// What one job takes over from the one before.
struct Chores {
    begun: Option<Sweep>,
    rechecked: Rechecked,
    left_out: Option<Spot>,
    stored_place: Position,
}

impl Chores {
    async fn run(self, review: Review) -> Result<Report> {
        let Review { panel, coverage, first, proved, .. } = &review;
        let reviewed = if panel.compares() { Some(review.run(self.begun).await?) } else { None };
        let is_alone = panel.second_to(first).is_none();
        let rechecked = panel.recheck(coverage, first, self.rechecked).await?;

        let store = &panel.bookkeeper.store;
        let mut has_room = false;
        if let Some(spot) = self.left_out {
            has_room = has_room_again(store.read(move |db| db.load_of_disputes(&spot.subject)).await?);
        }
        let (scope, place) = (coverage.target.scope.clone(), self.stored_place);
        let wanted = scope.clone();
        if store.read(move |db| db.has_outdated_holds(&wanted, place)).await? {
            store.write(move |db| db.release_outdated_holds(&scope, place)).await?;
        }
        Ok(Report { reviewed, proved: *proved, is_alone, has_room_again: has_room, rechecked })
    }
}
