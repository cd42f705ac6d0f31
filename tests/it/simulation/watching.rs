//! Drives the watchers, in place of the supervisor and its timers.

use std::{mem, sync::Arc, time::Duration};

use lumenhook::{
    domain::Fault,
    domain::WatchScope,
    sandbox::Quirks,
    source::Transport,
    source::{Providers, SourceKind},
    watch::{Trouble, Watcher, planner},
};
use url::Url;

use super::{
    chaos::PROVIDER_URLS,
    dice::Dice,
    executor::run_until_it_waits,
    stage::{Finding, Stage, tolerate},
};

const POLL_INTERVAL: Duration = Duration::from_secs(10);
const MAX_ZOMBIES: usize = 3;
/// With nothing wrong any more, every watcher must have recovered after this many rounds.
const ROUNDS_TO_RECOVER: usize = 20;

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
        let listed = &PROVIDER_URLS[..self.internet.nodes.len()];
        let urls: Vec<_> = listed.iter().map(|url| Url::parse(url).unwrap().into()).collect();
        let transport: Arc<dyn Transport> = self.internet.clone();
        Providers::new(self.source, &urls, &transport, &self.bookkeeper.rules, &self.bookkeeper.clock, POLL_INTERVAL)
    }

    /// A new process, which remembers nothing but the database.
    pub fn restart_on(&mut self, source: SourceKind) {
        self.note(format_args!("restart on {source}"));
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
        for _ in 0..ROUNDS_TO_RECOVER {
            self.advice_is_shown = false;
            self.wait_for_next_round();
            let mut all_completed = true;
            for scope in self.plan().await? {
                if self.watch(&scope).await? == Round::Interrupted {
                    all_completed = false;
                }
            }

            if all_completed && self.has_read_everything().await {
                self.internet.liar.forgive();
                self.awaits_operator = false;
                return Ok(());
            }
            if self.awaits_operator && self.advice_is_shown {
                self.accept_gap().await;
            }
        }
        let checkpoints = self.bookkeeper.store.read(|db| db.checkpoints()).await.unwrap();
        Err(format!("liveness: with nothing wrong, the watchers do not recover: {checkpoints:?}"))
    }

    async fn has_read_everything(&self) -> bool {
        let checkpoints = self.bookkeeper.store.read(|db| db.checkpoints()).await.unwrap();
        checkpoints.iter().all(|checkpoint| {
            checkpoint.through_ledger == Some(self.chain.latest())
                && checkpoint.complete_until() == Some(self.true_clock.now())
        })
    }

    /// Ends every fault, and gives the providers these quirks. The service may restart, on either source.
    pub fn heal(&mut self, quirks: &Quirks) {
        self.note(format_args!("all is well"));
        self.database_fuse.disarm();
        self.internet.fuse.disarm();
        self.internet.omission.disarm();
        self.internet.liar.stop();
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
