//! No one provider's word: what one has told is put to the others before the books take it.
//!
//! | File | Job |
//! | --- | --- |
//! | `mod.rs` | The [`Panel`] of providers hears what one has told, and rules on each spot |
//! | `testimony.rs` | Asks one provider what it has at some spots |
//! | `waiting.rs` | What a watcher holds until a second provider has reached it |
//! | `review.rs` | Reads a second provider behind the watcher, for what the first has left out |
//! | `recheck.rs` | Asks again about what is in doubt |
//! | `second_reading.rs` | When a watcher's reviews run, and how far they have come |
//! | `failing.rs` | When to stop waiting for a provider that fails only this watcher |

mod failing;
mod recheck;
mod review;
pub(super) mod second_reading;
mod testimony;
pub(super) mod waiting;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::ensure;
use tokio::time::sleep;

use self::testimony::Question;
use super::{choose, reader::ReadError};
use crate::{
    books::{Bookkeeper, Coverage, News, Observed},
    domain::{Confirm, Found, Movement, OnChain, Position, Ruling, Seen, Spot, Time, Verdict, WatchScope, Word},
    source::{LONGEST_LAG, Provider, Providers, SourceError, Target},
    store,
};

/// How soon a provider that had yet to reach something is asked again.
const ASK_AGAIN: Duration = Duration::from_secs(1);
/// Where no word is taken alone, nothing is gained by giving up on a slow provider.
const PATIENCE_WITHOUT_CHOICE: Duration = Duration::from_mins(5);
/// How often a command asks about one page.
const MOST_HEARINGS: u32 = 60;

type BySpot = BTreeMap<Spot, Found>;

/// The providers of one checkpoint.
#[derive(Clone)]
pub(crate) struct Panel {
    bookkeeper: Bookkeeper,
    providers: Providers,
}

/// What one provider has told.
struct Told<'a> {
    by: &'a Arc<Provider>,
    spots: BySpot,
    /// It is the one that is being read from, whose word is taken if no other can be had.
    leads: bool,
    /// What closed before this has been read before, and was not there then.
    passed_until: Time,
    /// It has nothing else from here to the last of these spots.
    whole_after: Option<Position>,
    /// Another provider, and what that has streamed.
    echo: Option<(&'a Arc<Provider>, &'a BySpot)>,
    /// A provider that fails to answer is not waited for, though it is not down.
    is_out_of_patience: bool,
}

impl<'a> Told<'a> {
    fn new(by: &'a Arc<Provider>, spots: BySpot) -> Self {
        Self {
            by,
            spots,
            leads: true,
            passed_until: Time::EPOCH,
            whole_after: None,
            echo: None,
            is_out_of_patience: false,
        }
    }
}

#[derive(Default)]
struct Heard {
    news: News,
    /// No second provider has reached these yet.
    waiting: BySpot,
    consulted: Consulted,
}

/// What asking the other providers has shown besides their words.
#[derive(Default)]
struct Consulted {
    /// From `whole_after` to here, a second provider has nothing that was not told.
    reviewed: Option<Position>,
    has_failed: bool,
    has_answered: bool,
    /// One was down or behind when it was wanted, though it may be back by now.
    was_absent: bool,
}

impl Consulted {
    fn add(&mut self, other: Self) {
        self.reviewed = self.reviewed.max(other.reviewed);
        self.has_failed |= other.has_failed;
        self.has_answered |= other.has_answered;
        self.was_absent |= other.was_absent;
    }
}

/// The words on one spot so far.
struct Case {
    closed_at: Time,
    /// The first version that was told.
    expected: Vec<Movement>,
    words: Vec<Word>,
    /// A provider that works has yet to reach it.
    is_awaited: bool,
}

type Cases = BTreeMap<Spot, Case>;

impl Case {
    fn new(closed_at: Time, told: &Found) -> Self {
        let expected = told.seen.iter().filter_map(Seen::readable).cloned().collect();
        Self { closed_at, expected, words: Vec::new(), is_awaited: false }
    }

    fn add(&mut self, provider: &Provider, found: Found) {
        self.words.push(Word { provider: provider.name.clone(), found });
    }

    /// Two that are unopposed need no third.
    fn wants_word_of(&self, provider: &Provider) -> bool {
        let is_unanimous = matches!(self.words.as_slice(), [one, other] if one.found == other.found);
        !is_unanimous && self.words.iter().all(|word| word.provider != provider.name)
    }
}

impl Panel {
    pub fn new(bookkeeper: Bookkeeper, providers: Providers) -> Self {
        Self { bookkeeper, providers }
    }

    pub fn compares(&self) -> bool {
        self.providers.0.len() > 1 && self.bookkeeper.rules.confirm != Confirm::Never
    }

    fn may_take_one_word(&self) -> bool {
        let is_any_silenced = self.providers.0.iter().any(|provider| provider.may_have_been_silenced());
        self.bookkeeper.rules.confirm != Confirm::Always && !is_any_silenced
    }

    /// The likeliest to answer come first.
    pub fn others_than(&self, provider: &Arc<Provider>) -> Vec<Arc<Provider>> {
        let mut others = choose::best_first(&self.providers);
        others.retain(|other| self.compares() && !Arc::ptr_eq(other, provider));
        others.sort_by_cached_key(|other| (other.is_down(), other.is_behind()));
        others
    }

    /// The one whose word is likeliest to come at once.
    pub(super) fn second_to(&self, first: &Arc<Provider>) -> Option<Arc<Provider>> {
        self.others_than(first).into_iter().find(|other| !other.is_down() && !other.is_behind())
    }

    /// Stores what a provider has found outside a watcher's rounds. Gives back what has to wait for a second one.
    ///
    /// `passed_until` is as in [`Told`].
    pub(super) async fn store(
        &self,
        coverage: &Coverage,
        by: &Arc<Provider>,
        found: Found,
        passed_until: Time,
    ) -> store::Result<(Observed, Found)> {
        let mut heard = Heard::default();
        if self.compares() {
            let spots = found.by_spot(&coverage.target.scope);
            heard = self.hear(coverage, Told { passed_until, ..Told::new(by, spots) }).await?;
        } else {
            heard.news = found.into();
        }
        let observed = self.bookkeeper.observe(coverage, heard.news, None).await?;
        Ok((observed, heard.waiting.into_values().collect()))
    }

    /// The same for a command, which waits. Gives how many were new, and how many are left in doubt.
    pub async fn store_all(&self, coverage: &Coverage, by: &Arc<Provider>, mut found: Found) -> anyhow::Result<Stored> {
        let mut stored = Stored::default();
        for hearing in 1.. {
            // The operator asks for ledgers that were missed, which is often because only one provider has them.
            let (observed, waiting) = self.store(coverage, by, found, Time::EPOCH).await?;
            stored.new += observed.new;
            stored.disputed += observed.disputed;
            if waiting.is_empty() {
                break;
            }
            ensure!(hearing < MOST_HEARINGS, "no second provider confirms what {} has; try again later", by.name);
            found = waiting;
            sleep(ASK_AGAIN).await;
        }
        Ok(stored)
    }

    /// Whether the other providers that can be asked agree with `by` that a placeholder's record moves no money.
    pub async fn finds_no_money_in(
        &self,
        coverage: &Coverage,
        by: &Arc<Provider>,
        record: &Seen,
    ) -> store::Result<bool> {
        let mut cases = Cases::from([(Spot::of(record), Case::new(record.heading().closed_at, &Found::default()))]);
        for other in self.others_than(by) {
            self.consult(&other, coverage, &mut cases, None).await?;
        }
        let has_enough_words = |case: &Case| !case.is_awaited && (self.may_take_one_word() || !case.words.is_empty());
        Ok(cases.values().all(|case| has_enough_words(case) && case.words.iter().all(|word| word.found.is_empty())))
    }

    /// Rules on those of the told spots that are new to the books. It stores nothing.
    async fn hear(&self, coverage: &Coverage, mut told: Told<'_>) -> store::Result<Heard> {
        let others = self.others_than(told.by);
        let mut heard = Heard::default();
        let unplaced = take_unplaced(&mut told.spots);
        if told.leads && self.may_take_one_word() && others.iter().all(|other| other.is_down()) {
            heard.news.unopposed = unplaced;
        }

        let mut cases = Cases::new();
        for spot in self.bookkeeper.unheard(coverage, &told.spots).await? {
            let Some((found, close)) = told.spots.get(&spot).and_then(|found| Some((found, found.close()?))) else {
                continue;
            };
            let mut case = Case::new(close.at, found);
            case.add(told.by, found.clone());
            if let Some((provider, streamed)) = told.echo
                && streamed.get(&spot) == Some(found)
            {
                case.add(provider, found.clone());
            }
            cases.insert(spot, case);
        }
        for other in &others {
            heard.consulted.add(self.consult(other, coverage, &mut cases, Some(&told)).await?);
        }

        let is_any_absent = heard.consulted.was_absent;
        for (spot, case) in cases {
            let may_take = self.may_take_one_word() && (told.leads || case.words.len() > 1);
            // Otherwise a provider could date an invention where no other can look.
            let is_backdated = case.closed_at < told.passed_until && case.words.len() == 1 && !is_any_absent;
            let verdict = match Verdict::of(&case.words) {
                Verdict::OneWord(_) if case.is_awaited || (is_any_absent && !may_take) => {
                    heard.waiting.extend(told.spots.remove_entry(&spot));
                    continue;
                }
                // Nobody else has that ledger any more, so only the operator can tell.
                Verdict::OneWord(_) if !may_take || is_backdated => Verdict::Disputed,
                verdict => verdict,
            };
            if verdict == Verdict::Disputed {
                for provider in &self.providers.0 {
                    provider.enter_dispute();
                }
            }
            heard.news.rulings.push(self.rule(spot, case, verdict));
        }
        Ok(heard)
    }

    fn rule(&self, spot: Spot, Case { closed_at, words, .. }: Case, verdict: Verdict) -> Ruling {
        for word in words.iter().filter(|word| verdict.outvotes(word)) {
            if let Some(provider) = self.providers.0.iter().find(|provider| provider.name == word.provider) {
                provider.outvote();
            }
        }
        Ruling { spot, closed_at, words, verdict }
    }

    /// Adds one provider's word to the cases that want it.
    async fn consult(
        &self,
        provider: &Arc<Provider>,
        coverage: &Coverage,
        cases: &mut Cases,
        told: Option<&Told<'_>>,
    ) -> store::Result<Consulted> {
        let mut consulted = Consulted::default();
        for question in Question::all(provider, &self.bookkeeper, coverage, cases, told) {
            // A payment that can be had without it does not wait for it, and nothing waits for one that hangs.
            let is_dispensable = told.is_some() && self.may_take_one_word();
            if provider.has_timed_out() || (provider.is_down() && is_dispensable) {
                consulted.was_absent = true;
                break;
            }
            let mut awaited: Vec<_> = question.spots().cloned().collect();
            match self.within_patience(question.put(provider)).await {
                Ok(testimony) => {
                    for (spot, found) in testimony.words {
                        cases.entry(spot).and_modify(|case| case.add(provider, found));
                    }
                    awaited = if provider.is_behind() { Vec::new() } else { testimony.unreached };
                    consulted.reviewed = testimony.has_only_the_told_until;
                    consulted.has_answered = true;
                }
                Err(ReadError::Provider(error)) => {
                    note_failure(provider, &error);
                    consulted.has_failed = true;
                    if is_dispensable && told.is_some_and(|told| told.is_out_of_patience) {
                        consulted.was_absent = true;
                        awaited.clear();
                    }
                }
                Err(ReadError::Store(error)) => return Err(error),
            }
            let is_down = provider.is_down();
            consulted.was_absent |= is_down || provider.is_behind();
            if is_down && !provider.may_have_been_silenced() {
                continue;
            }
            for spot in awaited {
                cases.entry(spot).and_modify(|case| case.is_awaited = true);
            }
        }
        Ok(consulted)
    }

    /// A provider that takes longer has failed, so that a slow one stops nothing.
    async fn within_patience<T>(&self, asking: impl Future<Output = Result<T, ReadError>>) -> Result<T, ReadError> {
        let patience = if self.may_take_one_word() { LONGEST_LAG } else { PATIENCE_WITHOUT_CHOICE };
        let too_slow = || SourceError::TimedOut(format!("no second opinion within {} s", patience.as_secs()));
        tokio::time::timeout(patience, asking).await.map_err(|_| too_slow())?
    }
}

#[derive(Default)]
pub(crate) struct Stored {
    pub new: usize,
    pub disputed: usize,
}

fn note_failure(provider: &Provider, error: &SourceError) {
    let was_down = provider.is_down();
    let why = provider.failed(error);
    if provider.is_down() && !was_down {
        tracing::warn!(error = why, "a provider gives no second opinion");
    }
}

/// A record whose place cannot be read cannot be compared. If it is real, a review meets it in its true place.
fn take_unplaced(spots: &mut BySpot) -> Found {
    let mut unplaced = Found::default();
    for found in spots.values_mut() {
        unplaced.seen.extend(found.seen.extract_if(.., |seen| !seen.has_own_position()));
    }
    spots.retain(|_, found| !found.is_empty());
    unplaced
}

/// Whether a provider is to read these accounts one by one, though they share a checkpoint.
fn reads_by_account(provider: &Provider, whole: &Target, accounts: usize, ledgers: u32) -> bool {
    let are_few = whole.accounts.len() <= provider.source.most_own_checkpoints();
    whole.scope == WatchScope::Network && (are_few || provider.source.is_cheaper_by_account(accounts, ledgers))
}
