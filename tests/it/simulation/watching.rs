//! Drives the watchers and the rescan, in place of the supervisor and its timers.

use std::{mem, sync::Arc, time::Duration};

use lumenhook::{
    domain::Time,
    internals::{
        domain::WatchScope,
        source::Transport,
        upkeep::rescan::{Rescan, Start},
        watch::{Trouble, Watcher, planner},
    },
    sandbox::Quirks,
    source::{Providers, SourceKind},
};
use url::Url;

use super::{
    chaos::PROVIDER_URLS,
    dice::Dice,
    stage::{Finding, Stage, tolerate},
};

const POLL_INTERVAL: Duration = Duration::from_secs(10);
const MAX_ZOMBIES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Round {
    Completed,
    Interrupted,
}

/// No provider here has a gap or another chain, so none may stop a watcher.
pub async fn run_round(watcher: &mut Watcher) -> Finding<Round> {
    match watcher.round().await {
        Ok(()) => Ok(Round::Completed),
        Err(Trouble::Stopped(fault)) => Err(format!("liveness: a watcher stopped for a {fault}")),
        Err(Trouble::Store(error)) => {
            tolerate::<()>(Err(error))?;
            Ok(Round::Interrupted)
        }
        Err(_) => Ok(Round::Interrupted),
    }
}

impl Stage {
    /// A new process, which remembers nothing but the database.
    pub fn restart_on(&mut self, kind: SourceKind) {
        let urls = PROVIDER_URLS.map(|url| Url::parse(url).unwrap().into());
        let transport: Arc<dyn Transport> = self.internet.clone();
        self.providers =
            Providers::new(kind, &urls, &transport, &self.bookkeeper.rules, &self.bookkeeper.clock, POLL_INTERVAL);

        self.zombies.extend(mem::take(&mut self.watchers).into_values());
        let surplus = self.zombies.len().saturating_sub(MAX_ZOMBIES);
        self.zombies.drain(..surplus);
    }

    /// Plans as the supervisor would, and gives what is to be watched.
    pub async fn plan(&mut self) -> Finding<Vec<WatchScope>> {
        tolerate(planner::replan(&self.bookkeeper.store, &self.bookkeeper.clock).await)?;
        let checkpoints = tolerate(self.bookkeeper.store.read(|db| db.checkpoints()).await)?.unwrap_or_default();
        Ok(checkpoints.into_iter().map(|checkpoint| checkpoint.scope).collect())
    }

    /// One round of a watcher, and then the expiries that it allows.
    pub async fn watch(&mut self, scope: &WatchScope) -> Finding<Round> {
        let new_watcher = || Watcher::new(self.bookkeeper.clone(), self.providers.clone(), scope.clone());
        let watcher = self.watchers.entry(scope.clone()).or_insert_with(new_watcher);
        let round = run_round(watcher).await?;

        let mut has_more = true;
        while has_more {
            has_more = tolerate(self.bookkeeper.expire_overdue(scope).await)?.unwrap_or(false);
        }
        Ok(round)
    }

    pub async fn catch_up(&mut self) -> Finding {
        self.heal(&Quirks::default());
        for scope in self.plan().await? {
            if self.watch(&scope).await? == Round::Interrupted {
                return Err("liveness: a round failed with nothing wrong".into());
            }
        }
        Ok(())
    }

    pub async fn rescan(&mut self, quirks: &Quirks, from: Time) -> Finding {
        self.heal(quirks);
        let rescan =
            Rescan { bookkeeper: &self.bookkeeper, from: Some(Start::Time(from)), only: None, accept_gap: false };
        for checkpoint in self.bookkeeper.store.read(|db| db.checkpoints()).await.unwrap() {
            let outcome = rescan.run(checkpoint, &self.providers, &|_| Ok(()), &|_, _| {}).await;
            outcome.map_err(|error| format!("liveness: rescan: {error:#}"))?;
        }
        Ok(())
    }

    /// Ends every fault, gives both providers these quirks, and restarts, perhaps on the other source.
    fn heal(&mut self, quirks: &Quirks) {
        self.database_fuse.disarm();
        self.internet.fuse.disarm();
        for node in &self.internet.nodes {
            node.change(|old| *old = quirks.clone());
        }

        let kind = match &mut self.chaos {
            Some(rng) => rng.pick(SourceKind::ALL),
            None => SourceKind::Horizon,
        };
        self.restart_on(kind);
    }
}
