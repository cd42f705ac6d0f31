//! Decides which checkpoint covers which account.
//!
//! A few accounts get a checkpoint each. Past that, one checkpoint follows the whole network, so that
//! requests do not grow with accounts. A checkpoint only ever takes on accounts by going back to
//! where they stood, and reading twice is harmless, so no change here can lose a transfer.

use std::time::Duration;

use crate::{
    clock::Clock,
    domain::{Checkpoint, Fault, Time, WatchScope, WatchedAccount},
    store::{Db, Result, Signal, Store},
};

/// About as many streams as a public Horizon's request limit carries.
const FEW: usize = 3;
/// A newcomer first catches up alone, and joins when this close, so it sets nobody far back.
const CLOSE_ENOUGH: Duration = Duration::from_secs(30);

enum Change {
    Split(Checkpoint),
    Merge { network: Option<Checkpoint>, joining: Vec<Checkpoint> },
}

fn needed(db: &mut Db, checkpoints: Vec<Checkpoint>) -> Result<Option<Change>> {
    let network = checkpoints.iter().find(|checkpoint| checkpoint.scope == WatchScope::Network).cloned();
    if db.count_watched(FEW + 1)? <= FEW {
        return Ok(network.map(Change::Split));
    }
    // A checkpoint that needs an operator stays apart: it would stop the others, or they would hide its fault.
    let is_stuck = |checkpoint: &Checkpoint| matches!(checkpoint.fault, Some(Fault::Gap | Fault::Reset));
    let mut joining: Vec<_> = checkpoints
        .into_iter()
        .filter(|checkpoint| matches!(checkpoint.scope, WatchScope::Account(_)) && !is_stuck(checkpoint))
        .collect();
    let mut closes: Vec<_> = joining.iter().chain(&network).filter_map(Checkpoint::through).collect();
    closes.sort();
    if network.as_ref().is_some_and(is_stuck) || closes.windows(2).any(|pair| pair[0].contradicts(pair[1])) {
        return Ok(None);
    }
    if joining.len() <= FEW {
        let reached = network.as_ref().and_then(Checkpoint::complete_until);
        let is_close = |(own, all): (Time, Time)| own.since(all).max(all.since(own)) <= CLOSE_ENOUGH;
        joining.retain(|checkpoint| checkpoint.complete_until().zip(reached).is_some_and(is_close));
    }
    Ok((!joining.is_empty()).then_some(Change::Merge { network, joining }))
}

/// Fits the checkpoints to the accounts, if they do not fit already.
pub async fn replan(store: &Store, clock: &Clock) -> Result<()> {
    if !store.read(is_due).await? {
        return Ok(());
    }
    let now = clock.now();
    store
        .write(move |db| {
            db.lock_directory()?;
            plan(db, now)
        })
        .await
}

/// Whether [`plan`] has anything to do; it needs no lock.
fn is_due(db: &mut Db) -> Result<bool> {
    let checkpoints = db.checkpoints()?;
    Ok(needed(db, checkpoints)?.is_some())
}

/// The caller holds the directory's lock.
pub fn plan(db: &mut Db, now: Time) -> Result<()> {
    let checkpoints = db.lock_checkpoints()?;
    let version = Checkpoint::first_version(now);
    match needed(db, checkpoints)? {
        None => return Ok(()),
        Some(Change::Split(network)) => {
            for account in db.accounts_of(&WatchScope::Network)? {
                let scope = WatchScope::Account(account.id.clone());
                db.insert_checkpoint(&Checkpoint { scope: scope.clone(), version, ..network.clone() })?;
                db.save_account(&WatchedAccount { reader: Some(scope), ..account })?;
            }
            db.delete_checkpoint(&WatchScope::Network)?;
        }
        Some(Change::Merge { network, joining }) => {
            let is_new = network.is_none();
            let mut network =
                network.unwrap_or_else(|| Checkpoint { scope: WatchScope::Network, version, ..joining[0].clone() });
            for checkpoint in &joining {
                network.absorb(checkpoint);
                db.move_accounts(&checkpoint.scope, &WatchScope::Network)?;
                db.delete_checkpoint(&checkpoint.scope)?;
            }
            if is_new { db.insert_checkpoint(&network)? } else { db.advance_checkpoint(&mut network)? }
        }
    }
    db.signal(Signal::Readers);
    Ok(())
}
