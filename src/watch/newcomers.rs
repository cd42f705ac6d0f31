//! Takes accounts into the network's checkpoint without moving its cursor back.
//!
//! A newcomer is read by a watcher of its own at first. From some place on, the network's watcher also looks out for
//! it, and holds in memory what it finds. Once the newcomer's own checkpoint is proved past that place, the two
//! stretches meet: what was held is stored, and the account changes checkpoints. Nothing is stored out of order, and
//! if the memory is lost the overlap simply starts again.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    overlap::{Newcomers, Overlap},
    planner::MOST_NEWCOMERS,
    progress::Progress,
};
use crate::{
    domain::{Checkpoint, Found, WatchScope},
    source::Provider,
    store::{Db, Error, Result, Signal},
};

/// Call after a good round of the network's checkpoint.
pub(super) async fn take_in(progress: &mut Progress, provider: &Arc<Provider>) -> Result<()> {
    let (Some(cursor), Some(through)) = (progress.checkpoint.place(), progress.checkpoint.through()) else {
        return Ok(());
    };
    let mut overlaps = BTreeMap::new();
    let mut has_grown = false;
    for own in progress.bookkeeper.store.read(candidates).await? {
        let WatchScope::Account(account) = own.scope.clone() else { continue };
        let begun = progress.newcomers.0.remove(&account);
        let mut overlap = begun.unwrap_or(Overlap { after: cursor, closed_by: None, held: Vec::new() });
        if through.ledger >= overlap.after.ledger() {
            overlap.closed_by.get_or_insert(through.at);
        }

        let is_met = overlap.is_met_by(&own, &progress.checkpoint, progress.bookkeeper.rules.margin());
        if is_met && join(progress, &own, &overlap, provider).await? {
            has_grown = true;
        } else {
            overlaps.insert(account, overlap);
        }
    }
    if has_grown {
        progress.reload_accounts().await?;
    }
    progress.look_out_for(Newcomers(overlaps));
    Ok(())
}

fn candidates(db: &mut Db) -> Result<Vec<Checkpoint>> {
    let mut checkpoints = db.checkpoints()?;
    checkpoints.retain(|own| matches!(own.scope, WatchScope::Account(_)) && own.fault.is_none());
    checkpoints.truncate(MOST_NEWCOMERS);
    Ok(checkpoints)
}

/// False if the newcomer's own checkpoint has changed meanwhile, or a second provider is behind, and it is to be
/// looked at again.
async fn join(network: &mut Progress, seen: &Checkpoint, overlap: &Overlap, provider: &Arc<Provider>) -> Result<bool> {
    let loaded = Progress::load(&network.bookkeeper, &network.panel, &seen.scope).await?;
    let margin = network.bookkeeper.rules.margin();
    let Some(mut own) = loaded.filter(|own| overlap.is_met_by(&own.checkpoint, &network.checkpoint, margin)) else {
        return Ok(false);
    };
    own.read_from(provider);
    match own.commit_in_place(Found { seen: overlap.held.clone(), ..Found::default() }).await {
        Err(Error::Fenced) => return Ok(false),
        committed => committed?,
    }
    if own.waiting.first().is_some() {
        return Ok(false);
    }

    let mut own = own.checkpoint;
    let mut shared = network.checkpoint.clone().with_review_of(&own);
    let moving = network.bookkeeper.store.write(move |db| {
        db.lock_directory()?;
        db.advance_checkpoint(&mut shared)?;
        db.advance_checkpoint(&mut own)?;
        db.move_accounts(&own.scope, &shared.scope)?;
        db.delete_checkpoint(&own.scope)?;
        db.signal(Signal::Checkpoints);
        Ok(shared)
    });
    match moving.await {
        Ok(shared) => network.checkpoint = shared,
        // If it is the network's that has changed, its next commit finds that out.
        Err(Error::Fenced) => return Ok(false),
        Err(error) => return Err(error),
    }
    Ok(true)
}
