//! A *review* reads a second provider behind the watcher. What that has, and the books lack, is put to the others.
//!
//! It is how a payment that the first provider hides comes to light, and so an expiry waits for it.

use std::{sync::Arc, time::Duration};

use super::{Panel, Told, note_failure, reads_by_account, testimony::Recall};
use crate::{
    books::Coverage,
    domain::{Found, LedgerClose, Position, Spot, Time},
    source::{Hole, Provider, Target, Thoroughness, plausibility::NEAR_LEDGERS},
    store,
    watch::reader::{Known, ReadError, Reader, Witness},
};

/// A review stops at either, so that what it has done is saved, and goes on in a moment.
const PAGES_AT_ONCE: usize = 50;
const TIME_AT_ONCE: Duration = Duration::from_secs(3);
/// How far back a review starts whose place is not on the second provider's chain.
const MISPLACED_FOR: Duration = Duration::from_hours(1);

pub(super) struct Review {
    pub panel: Panel,
    pub coverage: Coverage,
    /// The one that the watcher reads from.
    pub first: Arc<Provider>,
    pub after: Position,
    /// Another provider was first for some of what follows, so this one is read too.
    pub reads_first_too: bool,
    /// What the watcher has read through, and the furthest place that it has passed.
    pub proved: LedgerClose,
    pub last: Position,
    /// When the first provider's latest ledger closed.
    pub first_tip: Time,
}

/// How far one review has come. It outlasts a failure, or a request limit could keep it from ever ending.
pub(super) struct Sweep {
    /// What is left to read, last first.
    readings: Vec<Reading>,
    start: Position,
    /// Of the last of `readings`.
    cursor: Position,
    /// The least that any finished reading has reached.
    place: Position,
    close: Option<LedgerClose>,
}

struct Reading {
    target: Target,
    is_of_first: bool,
}

#[derive(Default)]
pub(super) struct Reviewed {
    /// Nothing up to here needs reading again.
    pub place: Option<Position>,
    pub has_gone_back_to: Option<Position>,
    /// All that a second provider has through this is in the books or in doubt.
    pub close: Option<LedgerClose>,
    pub unfinished: Option<Sweep>,
    pub left_out: Option<Spot>,
    /// How many accounts were read one by one.
    pub readings: usize,
    /// The second provider has failed to give a page, or has more than one review can read.
    pub has_fallen_short: bool,
    time_for_its_pages: Duration,
}

impl Review {
    pub async fn run(&self, begun: Option<Sweep>) -> store::Result<Reviewed> {
        let mut reviewed = Reviewed::default();
        let Some((second, start)) = self.choose().await? else {
            reviewed.unfinished = begun;
            return Ok(reviewed);
        };
        let mut sweep = begun.filter(|sweep| sweep.start <= start).unwrap_or_else(|| self.begin(&second, start));
        sweep.start = start;
        sweep.cursor = sweep.cursor.max(start);
        reviewed.has_gone_back_to = Some(start).filter(|start| *start < self.after);
        reviewed.readings = sweep.readings.len();

        for pages in 0.. {
            let Some(reading) = sweep.readings.last() else { break };
            let is_of_first = reading.is_of_first;
            if pages == PAGES_AT_ONCE || reviewed.time_for_its_pages >= TIME_AT_ONCE {
                reviewed.has_fallen_short = !is_of_first;
                break;
            }
            let provider = if is_of_first { &self.first } else { &second.provider };
            match self.read_page(&second, &mut sweep, &mut reviewed).await {
                Ok(()) => {}
                Err(ReadError::Provider(error)) if error.is_a_little_late(&second.tip) => break,
                Err(ReadError::Provider(error)) => {
                    note_failure(provider, &error);
                    reviewed.has_fallen_short = !is_of_first;
                    break;
                }
                Err(ReadError::Store(error)) => return Err(error),
            }
        }

        match sweep.readings.len() {
            0 => {
                reviewed.place = Some(sweep.place);
                reviewed.close = sweep.close;
            }
            1 => {
                reviewed.place = Some(sweep.place.min(sweep.cursor));
                reviewed.unfinished = Some(sweep);
            }
            _ => reviewed.unfinished = Some(sweep),
        }
        Ok(reviewed)
    }

    /// The first provider that is up to date and has all that is to be reviewed; failing that, the best there is.
    /// It comes with the place that it can start from.
    async fn choose(&self) -> store::Result<Option<(Witness, Position)>> {
        let mut others = self.panel.others_than(&self.first);
        // One that is down may take long to fail again, so it is tried only when no other can be.
        let working = others.iter().filter(|other| !other.is_down()).count();
        others.truncate(working.max(1));

        let mut best: Option<(Witness, Position)> = None;
        let rank = |(witness, start): &(Witness, Position)| (witness.provider.is_behind(), *start);
        for provider in others {
            match self.examine(&provider).await {
                Ok(fit) if rank(&fit) == (false, self.after) => return Ok(Some(fit)),
                Ok(fit) => best = best.into_iter().chain([fit]).min_by_key(rank),
                Err(ReadError::Provider(error)) => note_failure(&provider, &error),
                Err(ReadError::Store(error)) => return Err(error),
            }
        }
        Ok(best)
    }

    async fn examine(&self, provider: &Arc<Provider>) -> Result<(Witness, Position), ReadError> {
        let tip = provider.shared_tip(None).await?.tip;
        provider.note_lag(&tip, tip.latest.at < self.first_tip);

        let mut start = self.after;
        // The first provider has placed the first review, perhaps by ledger numbers of its own.
        if start > tip.end() && tip.latest.contradicts(self.proved) {
            provider.source.confirm(&tip).await?;
            start = provider.find_time(self.proved.at - MISPLACED_FOR, &tip).await?.place;
        }
        start = start.max(Position::before(tip.oldest));
        while tip.latest.ledger.saturating_sub(start.ledger()) > NEAR_LEDGERS {
            let ledgers = start.next_ledger()..u32::MAX;
            let Some(Hole(missing)) = provider.first_hole(&tip, ledgers, Thoroughness::Sampled).await? else { break };
            start = Position::before(missing.end);
        }
        Ok((Witness { provider: provider.clone(), tip }, start))
    }

    fn begin(&self, second: &Witness, start: Position) -> Sweep {
        if start > self.after {
            let (provider, ledger) = (&second.provider.name, start.next_ledger());
            tracing::warn!(
                provider,
                ledger,
                "no second provider has the ledgers before this one, so they stay unconfirmed"
            );
        }
        let whole = &self.coverage.target;
        let ledgers = second.tip.latest.ledger.saturating_sub(start.ledger());
        let mut readings = Vec::new();
        for (provider, is_of_first) in [(&second.provider, false), (&self.first, true)] {
            if is_of_first && !self.reads_first_too {
                continue;
            }
            let by_account = reads_by_account(provider, whole, whole.accounts.len(), ledgers);
            let targets = if by_account { whole.for_each_account() } else { vec![whole.clone()] };
            readings.extend(targets.into_iter().map(|target| Reading { target, is_of_first }));
        }
        Sweep { readings, start, cursor: start, place: self.last, close: None }
    }

    /// Reads one page of the sweep's last reading, and takes that reading off once it has come to its end.
    async fn read_page(&self, second: &Witness, sweep: &mut Sweep, reviewed: &mut Reviewed) -> Result<(), ReadError> {
        let Some(Reading { target, is_of_first }) = sweep.readings.last() else { return Ok(()) };
        let mut witness = second.clone();
        if *is_of_first {
            witness = Witness { provider: self.first.clone(), tip: self.first.shared_tip(None).await?.tip };
        }
        let bookkeeper = &self.panel.bookkeeper;
        let expected = Recall::new(bookkeeper, &self.coverage, Position::MAX);
        let target = Target { expected: Some(Arc::new(expected)), ..target.clone() };
        let after = sweep.cursor.max(Position::before(witness.tip.oldest));
        let known = Known::for_second_opinion(&bookkeeper.store);
        let mut reader = Reader::new(&witness, target, after, known).skipping_dropped(Position::MAX);
        let asked_at = bookkeeper.clock.monotonic();
        let page = self.panel.within_patience(reader.page()).await?;
        witness.provider.answered();
        if !is_of_first {
            reviewed.time_for_its_pages += bookkeeper.clock.monotonic().saturating_sub(asked_at);
        }

        // What the watcher has yet to come to is not left out.
        let mut spots = page.found.by_spot(&self.coverage.target.scope);
        let first_ahead = spots.iter().find(|(spot, found)| self.is_ahead(spot, found)).map(|(spot, _)| spot.clone());
        let ahead = first_ahead.map(|first| spots.split_off(&first)).unwrap_or_default();
        let told = Told { leads: *is_of_first, ..Told::new(&witness.provider, spots) };
        let mut heard = self.panel.hear(&self.coverage, told).await?;
        if !heard.news.is_empty() {
            let left_out = bookkeeper.observe(&self.coverage, heard.news, None).await?.left_out;
            reviewed.left_out = reviewed.left_out.take().into_iter().chain(left_out).min();
        }

        heard.waiting.extend(ahead);
        sweep.cursor = page.cursor;
        match heard.waiting.first_key_value().and_then(|(spot, found)| Some((spot, found.close()?))) {
            Some((spot, close)) => {
                sweep.cursor = sweep.cursor.min(spot.position.previous());
                sweep.end_reading(LedgerClose { ledger: close.ledger.saturating_sub(1), at: close.at.just_before() });
            }
            None if let Some(pass) = page.pass => sweep.end_reading(pass.latest()),
            None => {}
        }
        Ok(())
    }

    /// A provider may lie about its ledgers' numbers, so their times count too.
    fn is_ahead(&self, spot: &Spot, found: &Found) -> bool {
        let margin = self.panel.bookkeeper.rules.margin();
        spot.position > self.last && found.close().is_some_and(|close| close.at + margin > self.proved.at)
    }
}

impl Sweep {
    fn end_reading(&mut self, reached: LedgerClose) {
        let before = self.close.unwrap_or(reached);
        self.close = Some(LedgerClose { ledger: before.ledger.min(reached.ledger), at: before.at.min(reached.at) });
        self.place = self.place.min(self.cursor);
        self.cursor = self.start;
        self.readings.pop();
    }
}
