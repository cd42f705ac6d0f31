//! A checkpoint in a watcher's hands, and the commits that move it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use super::{
    clock_lead::ClockLead,
    confirm::{
        Panel,
        second_reading::{Report, SecondReading, Standpoint},
        waiting::{Ruled, Waiting},
    },
    overlap::Newcomers,
    reader::{Checked, Known, Pass, Proved, Witness},
};
use crate::{
    books::{Bookkeeper, Coverage, News},
    domain::{Checkpoint, Found, LedgerClose, OnChain, Position, Proof, Seen, Time, WatchScope, trailing},
    source::{Provider, Target, Watchlist},
    store::Result,
};

/// So many new transfers take several pages, which cost less than the stream does.
const BACKLOG: usize = 400;

/// A checkpoint and its accounts, from one view of the database. The checkpoint's version guards
/// both: if anyone else has changed either, the next commit is refused, and all of this is dropped.
pub(super) struct Progress {
    pub bookkeeper: Bookkeeper,
    pub checkpoint: Checkpoint,
    pub target: Target,
    pub last_pass: Option<LastPass>,
    /// What the last two passes have proved, if the checkpoint has not moved since.
    pub proved: Option<Proved>,
    /// Up to here, a second pass has read everything again.
    pub read_twice: Position,
    /// It has just gone back for damage, perhaps to the very start of a history that is being trimmed.
    pub was_repaired: bool,
    /// How many transfers and contract events were found for the first time since the last pass began.
    pub newly_found: usize,
    /// The last pass has stopped short of the end, at something that waits for a second provider.
    pub was_held_up: bool,
    pub catch_up: Option<CatchUp>,
    pub newcomers: Newcomers,
    pub waiting: Waiting,
    pub second_reading: SecondReading,
    pub panel: Panel,
    /// The provider that is being read from.
    first: Option<Arc<Provider>>,
    coverage: Coverage,
    clock_lead: ClockLead,
    /// By the name of each provider that has failed since a pass last came to its end.
    bookmarks: HashMap<String, Bookmark>,
}

/// How far a provider had come when it failed. Each change of provider goes back, so two that take turns under
/// request limits would otherwise never get through a long backlog.
struct Bookmark {
    cursor: Position,
    read_twice: Position,
    catch_up: Option<CatchUp>,
}

#[derive(Clone, Copy)]
pub(super) struct LastPass {
    pub pass: Pass,
    /// By the monotonic clock.
    pub started_at: Duration,
}

/// How far a catch-up by account has come. It outlasts a failed round, but not a restart, which begins it again.
#[derive(Clone)]
pub(super) struct CatchUp {
    pub start: Position,
    /// Where the checkpoint will stand when every account has been read.
    pub goal: Position,
    /// An account with a deadline is here twice.
    pub targets: Vec<Target>,
    /// Of the last of `targets`.
    pub cursor: Position,
}

impl CatchUp {
    /// Whether it cannot go on until a second provider has confirmed what it has found.
    pub fn is_held_up(&self, progress: &Progress) -> bool {
        progress.waiting.is_full() || progress.waiting.first().is_some_and(|waiting| waiting <= self.goal)
    }
}

impl Progress {
    /// `None` if the checkpoint no longer exists.
    pub async fn load(bookkeeper: &Bookkeeper, panel: &Panel, scope: &WatchScope) -> Result<Option<Self>> {
        let wanted = scope.clone();
        let loading = bookkeeper.store.read(move |db| Ok((db.checkpoint(&wanted)?, db.accounts_of(&wanted)?)));
        let (Some(checkpoint), accounts) = loading.await? else { return Ok(None) };
        let coverage = Coverage::new(scope.clone(), checkpoint.epoch, accounts);
        Ok(Some(Self {
            bookkeeper: bookkeeper.clone(),
            read_twice: checkpoint.proved_place(),
            second_reading: SecondReading::of(&checkpoint),
            checkpoint,
            target: coverage.target.clone(),
            last_pass: None,
            proved: None,
            was_repaired: false,
            newly_found: 0,
            was_held_up: false,
            catch_up: None,
            newcomers: Newcomers::default(),
            waiting: Waiting::default(),
            panel: panel.clone(),
            first: None,
            coverage,
            clock_lead: ClockLead::default(),
            bookmarks: HashMap::new(),
        }))
    }

    /// For accounts that this watcher has itself taken in.
    pub async fn reload_accounts(&mut self) -> Result<()> {
        let scope = self.checkpoint.scope.clone();
        let accounts = self.bookkeeper.store.read(move |db| db.accounts_of(&scope)).await?;
        self.coverage = Coverage::new(self.checkpoint.scope.clone(), self.checkpoint.epoch, accounts);
        self.target = self.coverage.target.clone();
        self.second_reading = SecondReading::of(&self.checkpoint);
        Ok(())
    }

    /// What is held in memory is one provider's word, which another cannot take over.
    pub fn read_from(&mut self, provider: &Arc<Provider>) {
        let is_another = self.first.replace(provider.clone()).is_some_and(|before| !Arc::ptr_eq(&before, provider));
        if is_another && self.panel.compares() {
            self.waiting = Waiting::default();
            self.catch_up = None;
            self.newcomers.forget();
            self.second_reading.change_first();
        }
    }

    /// A new first provider goes back to what no second one has read. The cursor goes with it, since its pages may lag.
    pub fn begin_pass(&mut self, Witness { provider, tip }: &Witness) {
        self.read_from(provider);
        self.clock_lead.note(tip.latest, self.bookkeeper.clock.now());
        if let Some(unread) = self.second_reading.begin_pass(&self.panel, &self.checkpoint) {
            self.checkpoint.cursor = self.checkpoint.cursor.min(unread.max(Position::before(tip.oldest)));
            self.read_twice = self.read_twice.min(self.checkpoint.cursor);
        }
        if let Some(bookmark) = self.bookmarks.remove(&provider.name).filter(|bookmark| bookmark.cursor <= tip.end()) {
            self.checkpoint.cursor = self.checkpoint.cursor.max(bookmark.cursor);
            self.read_twice = self.read_twice.max(bookmark.read_twice);
            self.catch_up = bookmark.catch_up;
        }
    }

    pub fn end_pass(&mut self, provider: &Provider, has_failed: bool) {
        if has_failed {
            let bookmark = Bookmark {
                cursor: self.checkpoint.cursor,
                read_twice: self.read_twice,
                catch_up: self.catch_up.clone(),
            };
            self.bookmarks.insert(provider.name.clone(), bookmark);
        } else if !self.was_held_up {
            self.bookmarks.clear();
        }
    }

    /// From the next page on.
    pub fn look_out_for(&mut self, newcomers: Newcomers) {
        if newcomers.accounts().any(|account| !self.target.accounts.contains(account)) {
            let mut watchlist = Watchlist::clone(&self.coverage.target.accounts);
            watchlist.extend(newcomers.accounts().cloned());
            self.target.accounts = Arc::new(watchlist);
        }
        self.newcomers = newcomers;
    }

    /// The latest time from which anything of it is to be read.
    pub fn latest_start(&self) -> Option<Time> {
        self.coverage.accounts().map(|account| account.since).chain(self.checkpoint.start_at).max()
    }

    pub fn known(&self) -> Known {
        Known::new(&self.bookkeeper.store, self.checkpoint.through())
    }

    /// Stores the checkpoint as a choice of provider or a fault has left it, if that differs.
    pub async fn move_to(&mut self, next: Checkpoint) -> Result<()> {
        if next == self.checkpoint {
            return Ok(());
        }
        if next.cursor != self.checkpoint.cursor {
            self.read_twice = next.proved_place();
            self.catch_up = None;
            self.newcomers.forget();
        }
        let is_takeover = next == Checkpoint { cursor: next.cursor, ..self.checkpoint.clone() };
        if !is_takeover {
            self.bookmarks.clear();
        }
        let has_gone_back = self.checkpoint.start_at.is_none() && next.cursor < self.checkpoint.cursor;
        self.was_repaired = has_gone_back && next.through().is_none();
        self.proved = None;
        // Passes that were made before the proof was given up cannot stand for it.
        if next.through().is_none() {
            self.last_pass = None;
        }
        if next.reviewed != self.checkpoint.reviewed {
            self.second_reading = SecondReading::of(&next);
        }
        self.commit(News::default(), next).await
    }

    /// Stores a page, and moves the cursor past it or up to what has to wait for a second provider.
    pub async fn advance(&mut self, page: Checked, mut proved: Option<Proved>) -> Result<()> {
        let mut closes = Vec::new();
        if self.panel.compares() {
            closes.extend(page.found.seen.iter().filter_map(Seen::readable).map(|movement| movement.heading().close()));
        }
        let whole_after = self.second_reading.place().filter(|place| (page.after..page.cursor).contains(place));
        let Ruled { news, reviewed } = self.hear(page.found, whole_after).await?;
        self.second_reading.pass_through(reviewed.unwrap_or_default().min(page.cursor));

        let mut place = page.cursor;
        if let Some(waiting) = self.waiting.first() {
            place = place.min(waiting.previous());
            proved = proved.and_then(|proved| short_of(waiting, proved, &closes));
        }
        self.commit_through(news, place, proved).await
    }

    /// Moves the cursor to a place before which all is stored.
    pub async fn commit_through(&mut self, news: News, place: Position, proved: Option<Proved>) -> Result<()> {
        self.commit(news, self.checkpoint.advance(place, proved.map(Proved::close))).await?;
        if let Some(proved) = proved {
            self.read_twice = self.read_twice.max(trailing(proved.close()));
        }
        self.proved = proved;
        self.was_repaired = false;
        Ok(())
    }

    /// Stores what was found, and all that no longer has to wait. It leaves the cursor where it is.
    pub async fn commit_in_place(&mut self, found: Found) -> Result<()> {
        let news = self.hear(found, None).await?.news;
        self.commit_news(news).await
    }

    /// The same for what the first provider's stream has brought, or a second one's.
    pub async fn commit_streamed(&mut self, found: Found, echo: Found) -> Result<()> {
        let first = match &self.first {
            Some(first) if self.panel.compares() => first,
            _ => return self.commit_in_place(found).await,
        };
        self.waiting.add(found, &self.target.scope);
        self.waiting.add_echo(echo, &self.target.scope);
        let news = self.waiting.hear_echoed(&self.panel, &self.coverage, &self.checkpoint, first).await?.news;
        self.commit_news(news).await
    }

    async fn hear(&mut self, mut found: Found, whole_after: Option<Position>) -> Result<Ruled> {
        self.newcomers.hold(&mut found);
        let first = match &self.first {
            Some(first) if self.panel.compares() => first,
            _ => return Ok(Ruled { news: found.into(), reviewed: None }),
        };
        self.waiting.add(found, &self.target.scope);
        self.waiting.hear(&self.panel, &self.coverage, &self.checkpoint, first, whole_after).await
    }

    async fn commit_news(&mut self, news: News) -> Result<()> {
        if news.is_empty() {
            return Ok(());
        }
        self.commit(news, self.checkpoint.clone()).await
    }

    /// Stores the news together with `next`, the checkpoint after it.
    async fn commit(&mut self, news: News, next: Checkpoint) -> Result<()> {
        let next = Checkpoint { reviewed: self.second_reading.place_to_store(), ..next };
        let news = News { clock_lead: self.clock_lead.at_most(), ..news };
        let observed = self.bookkeeper.observe(&self.coverage, news, Some(next)).await?;
        self.newly_found += observed.new + observed.disputed;
        self.second_reading.leave_out(observed.left_out);
        if let Some(saved) = observed.checkpoint {
            self.checkpoint = saved;
        }
        Ok(())
    }

    /// Expires a batch of what has been proved late, and says whether more may remain.
    pub async fn expire_overdue(&mut self) -> Result<bool> {
        let (Some(proved), Some(first)) = (self.proved, &self.first) else { return Ok(false) };
        let scope = &self.checkpoint.scope;
        let seconded = proved.counting_until(self.second_reading.allows_expiry_until(&self.panel, first));
        if self.bookkeeper.expire_overdue(scope, seconded).await? {
            return Ok(true);
        }
        if seconded.read_through() < proved.read_through() && self.bookkeeper.has_overdue(scope, proved).await? {
            self.second_reading.hurry();
        }
        Ok(false)
    }

    /// Gives the report of a review that has ended without waiting for anything.
    pub fn start_review_if_due(&mut self) -> Option<Result<Report>> {
        self.second_reading.start_if_due(Standpoint {
            panel: &self.panel,
            coverage: &self.coverage,
            checkpoint: &self.checkpoint,
            first: self.first.as_ref()?,
            first_tip: self.last_pass.map(|last| last.pass.latest().at).unwrap_or_default(),
        })
    }

    /// For a wait that may last.
    pub fn why_held_up(&self) -> Option<&'static str> {
        let is_alone = self.panel.second_to(self.first.as_ref()?).is_none();
        let why = "a transfer needs a second provider's word, and every other provider is failing or behind";
        (is_alone && self.waiting.first().is_some()).then_some(why)
    }

    /// Whether so much has come that the next pass should not wait for its round.
    pub fn has_backlog(&self) -> bool {
        self.newly_found >= BACKLOG || (self.was_held_up && self.waiting.first().is_none())
    }

    /// Whether someone else has changed the checkpoint: the planner, `rescan`, or another replica.
    pub async fn is_outdated(&self) -> Result<bool> {
        let scope = self.checkpoint.scope.clone();
        let stored = self.bookkeeper.store.read(move |db| db.checkpoint(&scope)).await?;
        Ok(stored.is_none_or(|stored| stored.version != self.checkpoint.version))
    }
}

/// The proof, as far as it holds while the record at `waiting` is not stored. `closes` are those of the same page.
fn short_of(waiting: Position, proved: Proved, closes: &[LedgerClose]) -> Option<Proved> {
    let earlier = closes.iter().copied().chain([proved.close()]).filter(|close| close.ledger < waiting.ledger());
    earlier.max().map(|close| proved.cut_to(close))
}
