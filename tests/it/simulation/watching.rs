//! Drives the watchers, in place of the supervisor and its timers.

use std::{mem, sync::Arc, time::Duration};

use lumenhook::{
    domain::{Doubt, Fault, WatchScope},
    sandbox::Quirks,
    source::Transport,
    source::{Providers, SourceKind},
    store::{Db, Window},
    watch::{Trouble, Watcher, planner},
};
use url::Url;

use super::{
    chaos::PROVIDER_URLS,
    dice::Dice,
    executor::run_until_it_waits,
    merchants::merchant_id,
    stage::{Finding, Stage, tolerate},
};
use crate::support::auditor::Stored;

const POLL_INTERVAL: Duration = Duration::from_secs(10);
const MAX_ZOMBIES: usize = 3;
/// With nothing wrong any more, every watcher must have recovered after this many rounds.
const ROUNDS_TO_RECOVER: usize = 60;
const ROUNDS_TO_REVIEW: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Round {
    Completed,
    Interrupted,
}

/// Expires what is overdue and reads the stream. The next round never comes by itself.
fn between_rounds(watcher: &mut Watcher) {
    run_until_it_waits(watcher.between_rounds(POLL_INTERVAL));
}

impl Stage {
    pub fn new_providers(&self) -> Providers {
        let kinds = [self.source].into_iter().chain(self.other_kinds).take(self.internet.nodes.len());
        let listed: Vec<_> =
            kinds.zip(PROVIDER_URLS).map(|(kind, url)| (kind, Url::parse(url).unwrap().into())).collect();
        let transport: Arc<dyn Transport> = self.internet.clone();
        Providers::new(&listed, &transport, &self.bookkeeper.rules, &self.bookkeeper.clock, POLL_INTERVAL)
    }

    /// A new process, which remembers nothing but the database.
    pub fn restart_on(&mut self, source: SourceKind) {
        if let Some(rng) = &mut self.chaos {
            self.other_kinds = [(); 2].map(|()| rng.pick(SourceKind::ALL));
        }
        let others = self.other_kinds;
        self.note(format_args!("restart on {source}, before {others:?}"));
        self.source = source;
        self.providers = self.new_providers();

        self.zombies.extend(mem::take(&mut self.watchers).into_values());
        let surplus = self.zombies.len().saturating_sub(MAX_ZOMBIES);
        self.zombies.drain(..surplus);
    }

    /// Plans as the supervisor would, and gives what is to be watched.
    pub async fn plan(&mut self) -> Finding<Vec<WatchScope>> {
        let plan = planner::Plan::new(&self.providers, &self.bookkeeper.rules);
        tolerate(plan.carry_out(&self.bookkeeper).await)?;
        let checkpoints = tolerate(self.bookkeeper.store.read(|db| db.checkpoints()).await)?.unwrap_or_default();
        Ok(checkpoints.into_iter().map(|checkpoint| checkpoint.scope).collect())
    }

    /// Lets back-offs and caches run out. The script fixes the time of day, so only the monotonic clock moves.
    pub fn wait_for_next_round(&self) {
        let clock = &self.bookkeeper.clock;
        let time_of_day = clock.now();
        clock.advance(POLL_INTERVAL);
        clock.set_wall_clock(time_of_day);
    }

    /// One round of a watcher, and then what it does until it has to wait.
    pub async fn watch(&mut self, scope: &WatchScope) -> Finding<Round> {
        let new_watcher =
            || Watcher::new(self.bookkeeper.clone(), self.providers.clone(), scope.clone(), POLL_INTERVAL);
        let outcome = self.watchers.entry(scope.clone()).or_insert_with(new_watcher).round().await;
        let round = self.take_outcome(&scope.abbreviated(), outcome)?;
        between_rounds(self.watchers.get_mut(scope).unwrap());
        Ok(round)
    }

    /// Each watcher takes what its stream has brought.
    pub fn follow_streams(&mut self) {
        self.note(format_args!("the streams are read"));
        for watcher in self.watchers.values_mut() {
            between_rounds(watcher);
        }
    }

    pub async fn wake_zombie(&mut self, which: usize) -> Finding {
        let outcome = self.zombies[which].round().await;
        self.take_outcome("a zombie", outcome)?;
        Ok(())
    }

    fn take_outcome(&mut self, watcher: &str, outcome: Result<(), Trouble>) -> Finding<Round> {
        let Err(trouble) = outcome else {
            self.note(format_args!("{watcher}: a round"));
            return Ok(Round::Completed);
        };
        self.note(format_args!("{watcher}: {trouble}"));
        match trouble {
            Trouble::Stopped(Fault::Gap | Fault::Reset) => self.advice_is_shown = true,
            Trouble::Store(error) => {
                tolerate::<()>(Err(error))?;
            }
            _ => {}
        }
        Ok(Round::Interrupted)
    }

    /// Ends every fault, and watches until all is read. Only a true reset may need the operator.
    pub async fn catch_up(&mut self) -> Finding {
        self.catch_up_with(&[Quirks::default()]).await
    }

    /// The providers take these quirks in turn.
    pub async fn catch_up_with(&mut self, quirks: &[Quirks]) -> Finding {
        self.heal(&Quirks::default());
        for (node, quirks) in self.internet.nodes.iter().zip(quirks.iter().cycle()) {
            node.change(|old| *old = quirks.clone());
        }
        self.watch_until_done(quirks.iter().any(|quirks| !quirks.omitted.is_empty())).await
    }

    /// One round of each watcher. Says whether all got through.
    async fn watch_all(&mut self) -> Finding<bool> {
        self.wait_for_next_round();
        let mut all_completed = true;
        for scope in self.plan().await? {
            all_completed &= self.watch(&scope).await? == Round::Completed;
        }
        Ok(all_completed)
    }

    /// With the forger still at it. Two honest providers must get past it, and one must at least not be misled.
    pub async fn outlast_the_forger(&mut self) -> Finding {
        let Some(forger) = self.internet.forger.clone() else { return Ok(()) };
        self.heal(&Quirks::default());
        forger.set_lying(true);
        // It invents no more.
        self.planned.clear();
        if self.internet.nodes.len() == 2 {
            for _ in 0..ROUNDS_TO_REVIEW {
                self.watch_all().await?;
            }
            return Ok(());
        }
        self.watch_until_done(false).await?;
        self.review_until_all_is_stored().await
    }

    /// What one provider has hidden comes in only with a review, which not every round has.
    pub async fn review_until_all_is_stored(&mut self) -> Finding {
        let mut rounds = 0;
        loop {
            let outcome = Stored::load_transfers(&self.bookkeeper.store).await.has_all_that_was_read(&self.facts);
            if outcome.is_ok() || self.internet.forger.is_none() || rounds == ROUNDS_TO_RECOVER {
                return outcome;
            }
            self.watch_all().await?;
            rounds += 1;
        }
    }

    async fn watch_until_done(&mut self, may_stay_disputed: bool) -> Finding {
        for round in 0..ROUNDS_TO_RECOVER {
            self.advice_is_shown = false;
            // A provider is taken to lack an invention only once it has read some way past it.
            if self.internet.forger.is_some() && round % ROUNDS_TO_REVIEW == ROUNDS_TO_REVIEW - 1 {
                self.close_empty_ledgers(1).await?;
                self.watch_all().await?;
            }
            let all_completed = self.watch_all().await?;
            if all_completed && self.has_read_everything().await && (may_stay_disputed || self.is_settled().await) {
                self.internet.liar.forgive();
                self.awaits_operator = false;
                return Ok(());
            }
            if self.awaits_operator && self.advice_is_shown {
                self.accept_gap().await;
            }
        }
        let checkpoints = self.bookkeeper.store.read(|db| db.checkpoints()).await.unwrap();
        let disputes = self.open_disputes().await;
        Err(format!("liveness: with nothing wrong, the watchers do not recover\n{checkpoints:?}\n{disputes:?}"))
    }

    async fn has_read_everything(&self) -> bool {
        let checkpoints = self.bookkeeper.store.read(|db| db.checkpoints()).await.unwrap();
        checkpoints.iter().all(|checkpoint| {
            checkpoint.through_ledger == Some(self.chain.latest())
                && checkpoint.complete_until() == Some(self.true_clock.now())
        })
    }

    /// Whether no dispute is open, and nothing waits for a review to expire.
    async fn is_settled(&self) -> bool {
        let (now, margin) = (self.true_clock.now(), self.bookkeeper.rules.margin());
        let job = move |db: &mut Db| {
            let mut overdue = Vec::new();
            for checkpoint in db.checkpoints()? {
                overdue.extend(db.accounts_with_overdue(&checkpoint.scope, now, margin)?);
            }
            Ok(overdue)
        };
        self.bookkeeper.store.read(job).await.unwrap().is_empty() && self.open_disputes().await.is_empty()
    }

    async fn open_disputes(&self) -> Vec<Doubt> {
        let mut disputes = Vec::new();
        for merchant in 0..self.accounts.len() {
            let job = move |db: &mut Db| db.list_disputes(&merchant_id(merchant), &Window::first(3));
            disputes.extend(self.bookkeeper.store.read(job).await.unwrap().items);
        }
        disputes
    }

    /// Ends every fault, and gives the providers these quirks. The service may restart, on either source.
    pub fn heal(&mut self, quirks: &Quirks) {
        self.note(format_args!("all is well"));
        self.database_fuse.disarm();
        self.internet.fuse.disarm();
        self.internet.omission.disarm();
        self.internet.liar.stop();
        if let Some(forger) = &self.internet.forger {
            forger.set_lying(false);
        }
        self.correct_clock();
        for node in &self.internet.nodes {
            node.change(|old| *old = quirks.clone());
        }

        if let Some(rng) = &mut self.chaos
            && rng.bool()
        {
            let source = rng.pick(SourceKind::ALL);
            self.restart_on(source);
        }
    }
}
