//! The one way to read payments: a range of the chain, as pages that are checked against all that is known.
//!
//! Rounds, the balance search, `rescan`, `audit` and `record` all read through a [`Reader`], so they doubt a
//! provider alike. Only a reader that has come to the end gives a [`Pass`], and two of those make the [`Proved`]
//! that lets an intent expire.

mod dates;
mod proof;

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

pub(super) use self::proof::{Pass, Proved};
use super::evidence;
use crate::{
    domain::{Account, Fault, Found, LedgerClose, Position, WatchScope},
    source::{
        Chase, Hole, Page, Provider, SourceError, Target, Thoroughness, Tip,
        plausibility::{self, NEAR_LEDGERS},
    },
    store::{self, Db, Store},
};

const FALSE_NOT_FOUND: &str = "it answers 404 for an account that has payments in its history";

/// How a command waits for a server that is a few ledgers behind.
const WAIT_FOR_LEDGER: Duration = Duration::from_secs(1);
const MOST_WAITS: u32 = 90;

/// Who failed while reading.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Provider(#[from] SourceError),
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// A provider, and the ledgers that it has just said it holds.
#[derive(Clone)]
pub struct Witness {
    pub provider: Arc<Provider>,
    pub tip: Tip,
}

impl Witness {
    /// For a command that is about to read this stretch.
    pub(crate) async fn hole_between(
        &self,
        after: Position,
        last: Position,
        thoroughness: Thoroughness,
    ) -> anyhow::Result<Option<Hole>> {
        let provider = &self.provider;
        let mut ledgers = after.next_ledger()..last.next_ledger();
        let mut tip = self.tip;
        loop {
            let hole = provider.with_retries(|| provider.first_hole(&tip, ledgers.clone(), thoroughness)).await?;
            let Some(Hole(missing)) = &hole else { return Ok(None) };
            // Ledgers that have just left the history's start are no hole.
            tip.oldest = provider.with_retries(|| provider.tip()).await?.oldest;
            if tip.oldest <= missing.start {
                return Ok(hole);
            }
            ledgers.start = tip.oldest.max(missing.end).saturating_add(NEAR_LEDGERS);
        }
    }

    /// Whether it gives a page at all.
    pub(crate) async fn try_page(&self, target: Target, after: Position) -> Result<(), SourceError> {
        match Reader::new(self, target, after, Known::default()).ask().await {
            Err(ReadError::Provider(error)) if error.is_a_little_late(&self.tip) => Ok(()),
            Err(ReadError::Provider(error)) => Err(error),
            // No store is asked.
            Ok(_) | Err(ReadError::Store(_)) => Ok(()),
        }
    }
}

/// What pages are checked against, besides the provider's own tip and the clock.
#[derive(Clone, Default)]
pub(crate) struct Known {
    /// Its transfers show that an account exists, and its intents which dates matter.
    pub store: Option<Store>,
    /// A ledger that has been read before.
    pub through: Option<LedgerClose>,
    is_second_opinion: bool,
}

impl Known {
    pub fn new(store: &Store, through: Option<LedgerClose>) -> Self {
        Self { store: Some(store.clone()), through, is_second_opinion: false }
    }

    /// Only what two providers have agreed on. Otherwise a liar could make an honest provider's replies look wrong,
    /// and so be left to speak alone.
    pub fn for_second_opinion(store: &Store) -> Self {
        Self { is_second_opinion: true, ..Self::new(store, None) }
    }
}

/// Doubts what a stream has brought as a page would be doubted.
pub(super) async fn check_streamed(
    provider: &Provider,
    store: &Store,
    through: Option<LedgerClose>,
    found: &Found,
) -> Result<(), ReadError> {
    plausibility::check_times(found, through, provider.clock().now())?;
    match dates::check(provider, store, &found.seen).await? {
        Some(_) => Err(SourceError::Failed("it has more late payments than a stream can have checked".into()).into()),
        None => Ok(()),
    }
}

/// A page that has passed every check.
pub(crate) struct Checked {
    pub found: Found,
    /// Nothing after the one place and up to the other is missing.
    pub after: Position,
    pub cursor: Position,
    /// Present if the provider has nothing more within its tip.
    pub(super) pass: Option<Pass>,
}

pub(crate) struct Reader<'a> {
    pub witness: &'a Witness,
    known: Known,
    target: Target,
    start: Position,
    cursor: Position,
    last: Position,
    /// The furthest place that it may skip to, if the provider drops ledgers before they are read.
    may_skip_to: Position,
    /// How many ledgers it has skipped, and to where.
    pub dropped: u32,
    pub skipped_to: Position,
    /// How many pages in a row have said that the cursor is the end.
    ends_seen: u32,
}

/// How far a reader has come, in ledgers.
#[derive(Clone, Copy)]
pub struct Headway {
    pub done: u32,
    pub all: u32,
}

impl<'a> Reader<'a> {
    /// For all that follows `after`.
    pub fn new(witness: &'a Witness, target: Target, after: Position, known: Known) -> Self {
        Self {
            witness,
            known,
            target,
            start: after,
            cursor: after,
            last: Position::MAX,
            may_skip_to: after,
            dropped: 0,
            skipped_to: Position::default(),
            ends_seen: 0,
        }
    }

    /// Leaves out the movements after `last`.
    pub fn through(self, last: Position) -> Self {
        Self { last, ..self }
    }

    /// Goes on from the new start of a history that is trimmed while it is read, if that is no later than `limit`.
    pub fn skipping_dropped(self, limit: Position) -> Self {
        Self { may_skip_to: limit, ..self }
    }

    /// Has the next page be this one again.
    pub fn ask_again(&mut self, page: &Checked) {
        self.cursor = page.after;
        self.ends_seen = 0;
    }

    pub fn cursor(&self) -> Position {
        self.cursor
    }

    /// An empty page may be one wrong reply, so the end counts only when it has been told twice.
    pub fn is_done(&self) -> bool {
        self.ends_seen >= 2 || self.cursor >= self.last
    }

    pub fn headway(&self) -> Headway {
        let ledgers_until = |place: Position| place.ledger().saturating_sub(self.start.ledger());
        let end = self.last.min(self.witness.tip.end());
        Headway { done: ledgers_until(self.cursor.min(end)), all: ledgers_until(end) }
    }

    /// `None` after the end. After an error it can be called again.
    pub async fn next(&mut self) -> Result<Option<Checked>, ReadError> {
        if self.is_done() {
            return Ok(None);
        }
        let mut page = self.page().await?;
        self.ends_seen = match page.pass {
            None => 0,
            Some(pass) if !pass.reaches(&self.witness.tip) => 0,
            Some(_) if page.cursor > page.after => 1,
            Some(_) => self.ends_seen + 1,
        };
        if self.ends_seen == 2 {
            // It only repeats what is newer than the tip.
            page.found = Found::default();
        }
        Ok(Some(page))
    }

    /// The same for a command, which sits out a few failures itself.
    pub async fn next_with_retries(&mut self) -> anyhow::Result<Option<Checked>> {
        let Witness { provider, tip } = self.witness;
        let mut tries = 0;
        let mut waits = 0;
        loop {
            match self.next().await {
                Ok(page) => {
                    provider.succeeded();
                    return Ok(page);
                }
                Err(ReadError::Provider(error)) if error.is_a_little_late(tip) && waits < MOST_WAITS => {
                    waits += 1;
                    sleep(WAIT_FOR_LEDGER).await;
                }
                Err(ReadError::Provider(error)) => {
                    tries += 1;
                    provider.wait_to_retry(&error, tries).await?;
                }
                Err(ReadError::Store(error)) => return Err(error.into()),
            }
        }
    }

    /// One page, for a round. It needs the end only once, since its next pass tells it again.
    pub(super) async fn page(&mut self) -> Result<Checked, ReadError> {
        let mut chase = Chase::default();
        loop {
            let oldest = match self.ask().await {
                Err(ReadError::Provider(SourceError::Trimmed { oldest })) => oldest,
                outcome => return outcome,
            };
            // All before it will be skipped, so one answer is not enough.
            let confirmed = oldest.min(self.witness.provider.tip().await?.oldest);
            let place = match chase.next_start(confirmed) {
                Some(start) if confirmed > self.cursor.next_ledger() => Position::before(start),
                _ => return Err(SourceError::Trimmed { oldest }.into()),
            };
            if place > self.may_skip_to {
                return Err(SourceError::Fault(Fault::Gap).into());
            }
            self.dropped += place.next_ledger() - self.cursor.next_ledger();
            self.skipped_to = place;
            self.cursor = place;
        }
    }

    async fn ask(&mut self) -> Result<Checked, ReadError> {
        let Witness { provider, tip } = self.witness;
        let after = self.cursor;
        let page = match (provider.source.page(&self.target, after, tip).await, &self.target.scope) {
            (Err(SourceError::NotFound), WatchScope::Account(account)) => {
                if self.must_be_listed(account).await? {
                    return Err(SourceError::Failed(FALSE_NOT_FOUND.into()).into());
                }
                // An account that has never been paid is a 404, and simply has no payments.
                Page { found: Found::default(), cursor: after, through: Some(tip.latest) }
            }
            (Ok(page), WatchScope::Account(account)) => {
                provider.listings.note(account, tip, provider.clock().monotonic());
                page
            }
            (page, _) => page?,
        };

        let Page { mut found, mut cursor, through } = page;
        // One that is far behind is asked on, and fails there.
        let mut through = through.filter(|through| tip.is_just_after(through.ledger));
        plausibility::check_closes(through.into_iter(), Some(tip.latest), provider.clock().now())?;
        for known in [Some(tip.latest), self.known.through] {
            plausibility::check_times(&found, known, provider.clock().now())?;
        }
        found.keep_through(self.last);
        if !self.known.is_second_opinion
            && let Some(store) = &self.known.store
            && let Some(unchecked) = dates::check(provider, store, &found.seen).await?
        {
            found.keep_through(unchecked.previous());
            cursor = cursor.min(unchecked.previous());
            through = None;
        }
        self.cursor = cursor;
        Ok(Checked { found, after, cursor, pass: through.map(|through| Pass::through(through.min(tip.latest))) })
    }

    /// Whether this provider has just listed it, or holds a ledger from which we have stored a transfer of it.
    async fn must_be_listed(&self, account: &Account) -> Result<bool, ReadError> {
        let Witness { provider, tip } = self.witness;
        if provider.listings.has(account, tip, provider.clock().monotonic()) {
            return Ok(true);
        }
        let Some(store) = &self.known.store else { return Ok(false) };
        let account = account.clone();
        let start = self.start;
        let job = move |db: &mut Db| {
            let Some(account) = db.account(&account)? else { return Ok(Vec::new()) };
            // A merchant's latest transfers may all be those of its next account.
            Ok([evidence::latest_transfers(db, &account)?, evidence::first_transfers(db, &account, start)?].concat())
        };
        let mut stored = store.read(job).await?;
        stored.retain(|transfer| transfer.confirmations > 1 || !self.known.is_second_opinion);
        let ledgers = stored.iter().map(|transfer| transfer.heading().position.ledger());
        let Some(ledger) = ledgers.filter(|ledger| tip.holds(*ledger)).max() else { return Ok(false) };
        Ok(provider.first_hole(tip, ledger..ledger + 1, Thoroughness::EveryLedger).await?.is_none())
    }
}
