//! Decides which checkpoint covers which account.
//!
//! A few accounts get a checkpoint each. Past that, one checkpoint follows the whole network, so that
//! requests do not grow with accounts. Its own watcher takes newcomers in without going back (`newcomers.rs`). The
//! planner merges only to found it, or for a bulk import. It then goes back to where the accounts stood, and reading
//! twice is harmless, so no change here can lose a transfer.

use std::time::Duration;

use crate::{
    books::Bookkeeper,
    domain::{Checkpoint, Fault, Rules, Time, WatchScope, WatchedAccount},
    source::Providers,
    store::{Db, Result, Signal},
};

/// How many accounts may each have a watcher of their own while they wait to join the network's checkpoint.
pub(super) const MOST_NEWCOMERS: usize = 32;

/// What the source and the settings mean for the checkpoints.
#[derive(Clone, Copy)]
pub struct Plan {
    /// Up to this many accounts have a checkpoint each.
    few: usize,
    rewind: Duration,
}

impl Plan {
    pub fn new(providers: &Providers, rules: &Rules) -> Self {
        Self { few: providers.most_own_checkpoints().unwrap_or_default(), rewind: rules.rewind() }
    }

    /// Fits the checkpoints to the accounts, if they do not fit already.
    pub async fn carry_out(self, bookkeeper: &Bookkeeper) -> Result<()> {
        // Nearly always there is nothing to do, which shows without a lock.
        let is_due = move |db: &mut Db| {
            let checkpoints = db.checkpoints()?;
            Ok(needed(db, checkpoints, self.few)?.is_some())
        };
        if !bookkeeper.store.read(is_due).await? {
            return Ok(());
        }
        let now = bookkeeper.clock.now();
        bookkeeper.store.write(move |db| self.apply(db, now)).await
    }

    fn apply(self, db: &mut Db, now: Time) -> Result<()> {
        db.lock_directory()?;
        let checkpoints = db.lock_checkpoints()?;
        // The clock may have been set back, and an outdated watcher must not meet its version again.
        let after_all = checkpoints.iter().map(|checkpoint| checkpoint.version + 1);
        let version = after_all.fold(Checkpoint::first_version(now), i64::max);
        match needed(db, checkpoints, self.few)? {
            None => return Ok(()),
            Some(Change::Split(network)) => split(db, &network, version)?,
            Some(Change::Merge { network: Some(mut network), joining }) => {
                merge(db, &mut network, &joining, self.rewind)?;
                db.advance_checkpoint(&mut network)?;
            }
            Some(Change::Merge { network: None, joining }) => {
                let mut network = Checkpoint { scope: WatchScope::Network, version, ..joining[0].clone() };
                merge(db, &mut network, &joining, self.rewind)?;
                db.insert(&network)?;
            }
        }
        db.signal(Signal::Checkpoints);
        Ok(())
    }
}

enum Change {
    /// Each of the network checkpoint's accounts gets its own again.
    Split(Checkpoint),
    Merge {
        network: Option<Checkpoint>,
        joining: Vec<Checkpoint>,
    },
}

fn needed(db: &mut Db, checkpoints: Vec<Checkpoint>, few: usize) -> Result<Option<Change>> {
    let network = checkpoints.iter().find(|checkpoint| checkpoint.scope == WatchScope::Network).cloned();
    if db.count_watched(few + 1)? <= few {
        return Ok(network.map(Change::Split));
    }
    let joining = ready_to_join(checkpoints, network.as_ref());
    if joining.is_empty() {
        return Ok(None);
    }
    Ok(Some(Change::Merge { network, joining }))
}

fn ready_to_join(mut checkpoints: Vec<Checkpoint>, network: Option<&Checkpoint>) -> Vec<Checkpoint> {
    if network.is_some_and(needs_an_operator) {
        return Vec::new();
    }
    checkpoints.retain(|own| matches!(own.scope, WatchScope::Account(_)) && !needs_an_operator(own));
    if !are_on_one_chain(checkpoints.iter().chain(network)) {
        return Vec::new();
    }
    let is_bulk = checkpoints.len() > MOST_NEWCOMERS;
    match network {
        // It goes back again only once it has caught up, so that a long import cannot keep it from ever doing so.
        Some(network) if is_bulk && network.complete_until().is_some() => checkpoints,
        Some(_) => Vec::new(),
        None if is_bulk => checkpoints,
        None => founders(checkpoints),
    }
}

/// Those that have read nothing yet lose nothing by starting over together. The others follow as newcomers.
fn founders(mut checkpoints: Vec<Checkpoint>) -> Vec<Checkpoint> {
    if checkpoints.iter().all(|own| own.through().is_some()) {
        checkpoints.truncate(1);
    } else {
        checkpoints.retain(|own| own.through().is_none());
    }
    checkpoints
}

/// How many accounts wait to join a working checkpoint of the network.
pub(super) fn count_newcomers(checkpoints: &[Checkpoint]) -> usize {
    let working = checkpoints.iter().filter(|checkpoint| !needs_an_operator(checkpoint));
    if !working.clone().any(|checkpoint| checkpoint.scope == WatchScope::Network) {
        return 0;
    }
    working.filter(|checkpoint| matches!(checkpoint.scope, WatchScope::Account(_))).count()
}

/// Such a checkpoint stays apart: it would stop the others, or they would hide its fault.
fn needs_an_operator(checkpoint: &Checkpoint) -> bool {
    matches!(checkpoint.fault, Some(Fault::Gap | Fault::Reset))
}

fn are_on_one_chain<'a>(checkpoints: impl Iterator<Item = &'a Checkpoint>) -> bool {
    let mut closes: Vec<_> = checkpoints.filter_map(Checkpoint::through).collect();
    closes.sort();
    !closes.windows(2).any(|pair| pair[0].contradicts(pair[1]))
}

fn split(db: &mut Db, network: &Checkpoint, version: i64) -> Result<()> {
    for account in db.accounts_of(&WatchScope::Network)? {
        let scope = WatchScope::Account(account.id.clone());
        db.insert(&Checkpoint { scope: scope.clone(), version, ..network.clone() })?;
        db.save(&WatchedAccount { checkpoint: Some(scope), ..account })?;
    }
    db.delete_checkpoint(&WatchScope::Network)
}

fn merge(db: &mut Db, network: &mut Checkpoint, joining: &[Checkpoint], rewind: Duration) -> Result<()> {
    for checkpoint in joining {
        *network = network.merge(checkpoint, rewind);
        db.move_accounts(&checkpoint.scope, &WatchScope::Network)?;
        db.delete_checkpoint(&checkpoint.scope)?;
    }
    Ok(())
}
