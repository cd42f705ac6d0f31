//! When balances are read, and when a discrepancy is looked into again.
//!
//! A *cycle* lasts six poll intervals, or as long as its requests need at the pace that the provider allows.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use tokio::{
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

use super::{Comparer, Outcome};
use crate::{
    books::{Bookkeeper, Reading},
    domain::{Account, DiscrepancyId, Time},
    source::Providers,
    store::Result,
};

const POLLS_PER_CYCLE: u32 = 6;
/// With no more accounts than this, all count as in use, and the first cycle reads them without a pause.
const FEW_ACCOUNTS: usize = 10;
/// Each cycle has at least this many requests for accounts that are not in use.
const IDLE_REQUESTS: usize = 8;
/// A reading is given up if its watcher has not reached its ledger after this many polls.
const POLLS_TO_WAIT: u32 = 30;

/// A discrepancy is looked into in each of this many cycles, and then ever more rarely, down to daily.
const EAGER_TRIES: u32 = 10;
const MOST_CYCLES_BETWEEN_TRIES: u64 = 1440;
const TRIES_PER_CYCLE: usize = 4;
const MOST_DISCREPANCIES: usize = 1000;

struct Candidate {
    account: Account,
    compared_at: Option<Time>,
    is_in_use: bool,
}

/// All that are in use, and some of the others that have waited for a day, the longest waiting first.
fn due(mut candidates: Vec<Candidate>, least_idle: usize, now: Time) -> Vec<Account> {
    let are_few = candidates.len() <= FEW_ACCOUNTS;
    candidates.sort_by_key(|candidate| candidate.compared_at);
    let (in_use, mut idle): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|it| are_few || it.is_in_use);
    idle.retain(|candidate| candidate.compared_at.is_none_or(|at| now.since(at) >= Time::DAY));
    idle.truncate(least_idle.max(in_use.len()));
    in_use.into_iter().chain(idle).map(|candidate| candidate.account).collect()
}

fn cycles_until_next_try(tries: u32) -> u64 {
    2_u64.saturating_pow(tries.saturating_sub(EAGER_TRIES)).min(MOST_CYCLES_BETWEEN_TRIES)
}

#[derive(Default)]
struct Tries {
    count: u32,
    next_cycle: u64,
}

/// Each runs by itself, so an account with much to explain holds up no other.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Job {
    Settle(Account),
    Explain(DiscrepancyId),
}

struct Schedule {
    comparer: Arc<Comparer>,
    poll: Duration,
    cycle: u64,
    running: HashSet<Job>,
    tasks: JoinSet<Job>,
    /// By discrepancy and the end of its stretch, so one that has grown starts afresh.
    tries: HashMap<(DiscrepancyId, u32), Tries>,
}

/// Never returns.
pub(crate) async fn compare_forever(bookkeeper: Bookkeeper, providers: Providers, poll: Duration) {
    let comparer = Arc::new(Comparer::new(bookkeeper, providers, poll / 2));
    let mut schedule =
        Schedule { comparer, poll, cycle: 0, running: HashSet::new(), tasks: JoinSet::new(), tries: HashMap::new() };
    loop {
        let ends_at = Instant::now() + poll * POLLS_PER_CYCLE;
        if let Err(error) = schedule.run_cycle().await {
            tracing::warn!(%error, "cannot compare balances");
        }
        sleep_until(ends_at).await;
        schedule.cycle += 1;
    }
}

/// Waits for the account's watcher to get to the reading's ledger.
async fn settle_once_read(comparer: Arc<Comparer>, reading: Reading, poll: Duration) -> Result<()> {
    let until = Instant::now() + poll * POLLS_TO_WAIT;
    while Instant::now() < until {
        sleep(poll / 2).await;
        match comparer.settle(&reading).await? {
            Outcome::Compared => return Ok(()),
            Outcome::Dropped => break,
            Outcome::TooEarly => {}
        }
    }
    note_unreadable(&comparer, vec![reading.account.id]).await
}

/// Every replica's overview then says so, until the next comparison.
async fn note_unreadable(comparer: &Comparer, accounts: Vec<Account>) -> Result<()> {
    for account in accounts {
        comparer.bookkeeper.store.write(move |db| db.set_balance_unreadable(&account, true)).await?;
    }
    Ok(())
}

impl Schedule {
    async fn run_cycle(&mut self) -> Result<()> {
        while let Some(ended) = self.tasks.try_join_next() {
            self.running.remove(&ended.unwrap_or_else(crate::rethrow));
        }
        let Comparer { bookkeeper, providers, .. } = &*self.comparer;
        let now = bookkeeper.clock.now();
        let rows = bookkeeper.store.read(move |db| db.accounts_to_compare(now - Time::DAY)).await?;
        let Some(provider) = providers.0.first() else { return std::future::pending().await };
        let cost = provider.source.comparison_cost(rows.len(), self.poll);

        let candidates =
            rows.into_iter().map(|(account, compared_at, is_in_use)| Candidate { account, compared_at, is_in_use });
        let mut accounts = due(candidates.collect(), IDLE_REQUESTS * cost.accounts_per_request, now);
        accounts.retain(|account| !self.running.contains(&Job::Settle(account.clone())));

        for (number, accounts) in accounts.chunks(cost.accounts_per_request).enumerate() {
            let readings = self.comparer.read(accounts).await?;
            let mut unread = accounts.to_vec();
            unread.retain(|account| readings.iter().all(|reading| reading.account.id != *account));
            note_unreadable(&self.comparer, unread).await?;
            for reading in readings {
                let job = Job::Settle(reading.account.id.clone());
                self.start(job, settle_once_read(self.comparer.clone(), reading, self.poll));
            }
            if self.cycle > 0 || number >= FEW_ACCOUNTS {
                sleep(cost.between_requests).await;
            }
        }
        self.look_into_discrepancies().await
    }

    fn start(&mut self, job: Job, work: impl Future<Output = Result<()>> + Send + 'static) {
        self.running.insert(job.clone());
        self.tasks.spawn(async move {
            if let Err(error) = work.await {
                tracing::warn!(%error, "cannot compare balances");
            }
            job
        });
    }

    async fn look_into_discrepancies(&mut self) -> Result<()> {
        let open = self.comparer.bookkeeper.store.read(|db| db.latest_discrepancies(MOST_DISCREPANCIES)).await?;
        let mut earlier = std::mem::take(&mut self.tries);
        let mut looked_into = 0;
        for discrepancy in open {
            let key = (discrepancy.id.clone(), discrepancy.ledger);
            let mut tries = earlier.remove(&key).unwrap_or_default();
            let job = Job::Explain(discrepancy.id.clone());
            if tries.next_cycle <= self.cycle && looked_into < TRIES_PER_CYCLE && !self.running.contains(&job) {
                looked_into += 1;
                tries.count += 1;
                tries.next_cycle = self.cycle + cycles_until_next_try(tries.count);
                let comparer = self.comparer.clone();
                self.start(job, async move { comparer.explain(&discrepancy).await });
            }
            self.tries.insert(key, tries);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Time = Time::from_secs(1_000_000);

    fn candidate(number: u8, hours_ago: Option<u64>, is_in_use: bool) -> Candidate {
        let compared_at = hours_ago.map(|hours| NOW - Duration::from_hours(hours));
        Candidate { account: Account::from_key([number; 32]), compared_at, is_in_use }
    }

    #[test]
    fn accounts_in_use_are_always_due_and_the_others_daily() {
        let some = || {
            [(1, Some(0), true), (2, Some(23), false), (3, Some(25), false), (4, None, false), (5, Some(30), false)]
                .map(|(number, hours_ago, is_in_use)| candidate(number, hours_ago, is_in_use))
        };
        let quiet = |count| (100..).take(count).map(|number| candidate(number, Some(1), false));
        let cases = [
            // (name, more accounts that are quiet, room for idle ones, those due)
            ("few accounts", 0, 2, &[4, 5, 3, 2, 1][..]),
            ("many accounts", 20, 8, &[1, 4, 5, 3]),
            ("more waiting than there is room for", 20, 2, &[1, 4, 5]),
        ];
        for (name, more, room, expected) in cases {
            let due = due(some().into_iter().chain(quiet(more)).collect(), room, NOW);
            assert_eq!(due.iter().map(|account| account.key()[0]).collect::<Vec<_>>(), expected, "{name}");
        }
    }

    #[test]
    fn a_discrepancy_is_looked_into_ever_more_rarely() {
        for (tries, cycles) in [(1, 1), (10, 1), (11, 2), (15, 32), (21, 1440), (u32::MAX, 1440)] {
            assert_eq!(cycles_until_next_try(tries), cycles, "after {tries} tries");
        }
    }
}
