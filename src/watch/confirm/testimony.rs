//! Asks one provider what it has at some spots, and tells "nothing" from "nothing yet".

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;

use super::{BySpot, Cases, Told, reads_by_account};
use crate::{
    books::{Bookkeeper, Coverage},
    domain::{Asset, CLOCK_SKEW, Found, Method, Movement, Position, Spot, Time, WatchScope},
    source::{self, Expected, Provider, Target, Thoroughness},
    watch::reader::{Known, ReadError, Reader, Witness},
};

/// Doubts may lie far apart. Those that so many pages do not reach are asked about next time.
const PAGES_FOR_DOUBTS: usize = 3;
/// Of the spots that its pages lack, a provider is asked for so many by themselves. A flood must not cost it more.
const MOST_LOOKED_UP: usize = 3;

/// After this, a question is answered with what has been read, so that a long one is not taken for a time-out.
const ENOUGH_TIME: Duration = Duration::from_secs(5);

pub(super) struct Question<'a> {
    bookkeeper: &'a Bookkeeper,
    target: Target,
    /// Each with the time at which it is said to have closed. There is at least one.
    spots: BTreeMap<Spot, Time>,
    expected: Arc<Recall>,
    /// All that one provider has after a place, if the answer is to show whether this one has more.
    whole: Option<(Position, &'a BySpot)>,
    most_pages: usize,
}

#[derive(Default)]
pub(super) struct Testimony {
    /// For each spot whose ledger it has read. One that it no longer holds is in neither list.
    pub words: BySpot,
    pub unreached: Vec<Spot>,
    pub has_only_the_told_until: Option<Position>,
}

/// How far a provider's pages have come.
#[derive(Default)]
struct Reach {
    start: Position,
    cursor: Position,
    /// When its latest ledger closed, if they have come to the end.
    end: Option<Time>,
    has_untold: bool,
}

impl<'a> Question<'a> {
    /// One for the whole checkpoint, or one for each account. Without `told`, the cases are stored doubts, on which
    /// every provider is heard.
    pub fn all(
        provider: &Provider,
        bookkeeper: &'a Bookkeeper,
        coverage: &Coverage,
        cases: &Cases,
        told: Option<&'a Told<'_>>,
    ) -> Vec<Self> {
        let wanting: Vec<_> = cases.iter().filter(|(_, case)| told.is_none() || case.wants_word_of(provider)).collect();
        let (Some((first, _)), Some((last, _))) = (wanting.first(), wanting.last()) else { return Vec::new() };
        let subjects: BTreeSet<_> = wanting.iter().map(|(spot, _)| &spot.subject).collect();
        let ledgers = last.position.ledger() - first.position.ledger();
        let by_account = told.is_none() || reads_by_account(provider, &coverage.target, subjects.len(), ledgers);

        let mut expected = Recall::new(bookkeeper, coverage, last.position);
        let mut by_scope: BTreeMap<&WatchScope, BTreeMap<Spot, Time>> = BTreeMap::new();
        for (spot, case) in wanting {
            let scope = if by_account { &spot.subject } else { &coverage.target.scope };
            by_scope.entry(scope).or_default().insert(spot.clone(), case.closed_at);
            expected.told.insert(spot.clone(), case.expected.clone());
        }

        let expected = Arc::new(expected);
        let whole = match told {
            Some(Told { whole_after: Some(after), spots, .. }) if !by_account => Some((*after, spots)),
            _ => None,
        };
        let most_pages = if told.is_some() { usize::MAX } else { PAGES_FOR_DOUBTS };
        let mut questions = Vec::new();
        for (scope, spots) in by_scope {
            let mut target = match scope {
                WatchScope::Account(account) => Target::account(account),
                _ => coverage.target.clone(),
            };
            target.expected = Some(expected.clone());
            questions.push(Self { bookkeeper, target, spots, expected: expected.clone(), whole, most_pages });
        }
        questions
    }

    pub fn spots(&self) -> impl DoubleEndedIterator<Item = &Spot> {
        self.spots.keys()
    }

    fn first(&self) -> Position {
        self.spots().next().map(|spot| spot.position).unwrap_or_default()
    }

    fn last(&self) -> Position {
        self.spots().next_back().map(|spot| spot.position).unwrap_or_default()
    }

    fn told_at(&self, spot: &Spot) -> Option<&Movement> {
        self.expected.told.get(spot)?.first()
    }

    /// A page may come from a server that lags behind the one that named the tip.
    fn page_lag(&self) -> Duration {
        self.bookkeeper.rules.margin()
    }

    pub async fn put(&self, provider: &Arc<Provider>) -> Result<Testimony, ReadError> {
        let enough_at = provider.clock().monotonic() + ENOUGH_TIME;
        let has_time = || provider.clock().monotonic() < enough_at;
        let tip = provider.tip_for(self.last().ledger()).await?;
        let witness = Witness { provider: provider.clone(), tip };
        let mut testimony = Testimony::default();
        let reach = self.read(&witness, &mut testimony.words, enough_at).await?;

        // No list of payments has a claim.
        for spot in self.spots().filter(|spot| tip.holds(spot.position.ledger())) {
            if let Some(claim) = self.told_at(spot).filter(|told| told.method == Method::Claim)
                && let Some(found) = look_up_claim(provider, claim).await?
            {
                testimony.words.insert(spot.clone(), found);
            }
        }

        let mut lacking: Vec<_> = self.spots.iter().filter(|(spot, _)| !testimony.words.contains_key(spot)).collect();
        let mut denied = Vec::new();
        let too_old: Vec<_> = lacking.extract_if(.., |(spot, _)| spot.position.ledger() < tip.oldest).collect();
        lacking.retain(|(spot, _)| spot.position > reach.start);
        if !too_old.is_empty()
            && let Some(oldest_at) = start_of_history(&witness).await
        {
            // No true record from before a provider's history is dated well within it.
            let misdated = too_old.into_iter().filter(|(_, closed_at)| **closed_at > oldest_at + CLOCK_SKEW);
            denied.extend(misdated.map(|(spot, _)| spot));
        }
        let is_short = |(spot, closed_at): &(&Spot, &Time)| !reach.covers(spot, **closed_at + self.page_lag());
        provider.note_lag(&tip, reach.end.is_some() && lacking.iter().any(is_short));
        for entry @ (spot, _) in lacking {
            let ledger = spot.position.ledger();
            // One that has stopped will not move on, and it has said that it has this ledger.
            let has_stopped_past_it = provider.is_behind() && reach.end.is_some() && tip.holds(ledger);
            if is_short(&entry) && !has_stopped_past_it {
                testimony.unreached.push(spot.clone());
                continue;
            }
            let hole = provider.first_hole(&tip, ledger..ledger + 1, Thoroughness::EveryLedger).await;
            if or_nothing(provider, hole).is_none() {
                denied.push(spot);
            }
        }
        // To deny a ledger that it says is still to come, its tip must hold up under another question.
        if denied.iter().any(|spot| spot.position.ledger() > tip.latest.ledger) {
            provider.source.confirm(&tip).await?;
        }
        for (number, spot) in denied.into_iter().enumerate() {
            let mut found = Found::default();
            let may_look_up = number < MOST_LOOKED_UP && has_time() && tip.holds(spot.position.ledger());
            if may_look_up && let Some(told) = self.told_at(spot) {
                found.seen = or_nothing(provider, provider.source.look_up(told).await);
            }
            testimony.words.insert(spot.clone(), found);
        }
        if self.whole.is_some_and(|(after, _)| after >= reach.start) && !reach.has_untold {
            testimony.has_only_the_told_until = Some(reach.cursor.min(self.last()));
        }
        Ok(testimony)
    }

    /// Adds what it has at the spots to `words`.
    async fn read(&self, witness: &Witness, words: &mut BySpot, enough_at: Duration) -> Result<Reach, ReadError> {
        let Witness { provider, tip } = witness;
        let after = self.whole.map_or(Position::MAX, |(after, _)| after).min(self.first().previous());
        let start = after.max(Position::before(tip.oldest));
        let mut reach = Reach { start, cursor: start, ..Reach::default() };
        if tip.latest.ledger < self.first().ledger() {
            return Ok(Reach { end: Some(tip.latest.at), ..reach });
        }

        let known = Known::for_second_opinion(&self.bookkeeper.store);
        let mut reader = Reader::new(witness, self.target.clone(), start, known)
            .through(self.last())
            .skipping_dropped(Position::MAX);
        for _ in 0..self.most_pages {
            if reader.is_done() {
                break;
            }
            let page = match reader.page().await {
                Err(ReadError::Provider(error)) if error.is_a_little_late(tip) => break,
                page => page?,
            };
            provider.answered();
            for (spot, found) in page.found.by_spot(&self.target.scope) {
                reach.has_untold |= self.whole.is_some_and(|(_, told)| told.get(&spot) != Some(&found));
                if self.spots.contains_key(&spot) {
                    words.insert(spot, found);
                }
            }

            let was_at_end = reach.end.is_some();
            reach.start = reach.start.max(reader.skipped_to);
            reach.cursor = page.cursor;
            reach.end = page.pass.map(|pass| pass.latest().at);
            // An empty page may be one wrong reply, so it denies nothing until it has come twice.
            let denies = |(spot, closed_at): (&Spot, &Time)| {
                spot.position > reach.cursor
                    && !words.contains_key(spot)
                    && reach.covers(spot, *closed_at + self.page_lag())
            };
            if reach.end.is_some() && (was_at_end || !self.spots.iter().any(denies)) {
                break;
            }
            // The next question starts at the first spot that is left.
            let is_of_use = self.whole.is_some() || reach.cursor >= self.first();
            if reach.end.is_none() && is_of_use && provider.clock().monotonic() >= enough_at {
                break;
            }
        }
        Ok(reach)
    }
}

impl Reach {
    /// `due_at` is when the spot must have shown in the pages of a provider that has it.
    fn covers(&self, spot: &Spot, due_at: Time) -> bool {
        spot.position <= self.cursor || self.end.is_some_and(|end| due_at <= end)
    }
}

async fn start_of_history(Witness { provider, tip }: &Witness) -> Option<Time> {
    if tip.oldest_at.is_some() {
        return tip.oldest_at;
    }
    or_nothing(provider, provider.ledger_close(tip.oldest).await).map(|close| close.at)
}

/// For a request that only refines what the pages have said. If its failure counted, a provider would be down just
/// when it denies a payment.
fn or_nothing<T: Default>(provider: &Provider, answer: source::Result<T>) -> T {
    answer.inspect_err(|error| drop(provider.failed_aside(error))).unwrap_or_default()
}

async fn look_up_claim(provider: &Provider, told: &Movement) -> source::Result<Option<Found>> {
    let Movement { account, position, .. } = told;
    let part = provider.source.activity(account, position.previous(), position.ledger()).await?;
    let Some(activity) = part.items.into_iter().find(|activity| activity.position == *position) else {
        return Ok(None);
    };
    Ok(Some(Found { seen: activity.details.await?.seen, ..Found::default() }))
}

/// What a provider has just told, and otherwise what the books have.
pub(super) struct Recall {
    bookkeeper: Bookkeeper,
    coverage: Coverage,
    told: BTreeMap<Spot, Vec<Movement>>,
    last: Position,
}

impl Recall {
    pub fn new(bookkeeper: &Bookkeeper, coverage: &Coverage, last: Position) -> Self {
        Self { bookkeeper: bookkeeper.clone(), coverage: coverage.clone(), told: BTreeMap::new(), last }
    }
}

#[async_trait]
impl Expected for Recall {
    async fn movements_at(&self, spots: &[Spot]) -> Vec<Movement> {
        let untold: Vec<_> = spots.iter().filter(|spot| !self.told.contains_key(spot)).cloned().collect();
        // Without them, each transaction is simply fetched.
        let mut movements = self.bookkeeper.movements_at(&self.coverage, &untold).await.unwrap_or_default();
        movements.retain(|movement| !self.told.contains_key(&Spot::of(movement)));
        movements.extend(spots.iter().filter_map(|spot| self.told.get(spot)).flatten().cloned());
        movements
    }

    fn last(&self) -> Position {
        self.last
    }

    fn assets(&self) -> Vec<Asset> {
        let own = self.told.values().flatten().filter(|movement| movement.asset.issuer() == Some(&movement.account));
        own.map(|movement| movement.asset.clone()).collect()
    }
}
