//! Decides which reader covers which account.
//!
//! A few accounts get a reader each. Past that, one reader follows the whole network, so that
//! requests do not grow with accounts. A reader only ever takes on accounts by going back to
//! where they stood, and reading twice is harmless, so no change here can lose a transfer.

use std::time::Duration;

use crate::{
    clock::Clock,
    domain::{Fault, Reader, Scope, Time, WatchedAccount},
    store::{Db, Result, Signal, Store},
};

/// About as many streams as a public Horizon's request limit carries.
const FEW: usize = 3;
/// A newcomer first catches up alone, and joins when this close, so it sets nobody far back.
const CLOSE_ENOUGH: Duration = Duration::from_secs(30);

enum Change {
    Split(Reader),
    Merge { network: Option<Reader>, joining: Vec<Reader> },
}

fn needed(db: &mut Db, readers: Vec<Reader>) -> Result<Option<Change>> {
    let network = readers.iter().find(|reader| reader.scope == Scope::Network).cloned();
    if db.count_watched(FEW + 1)? <= FEW {
        return Ok(network.map(Change::Split));
    }
    // A reader that needs an operator stays apart: it would stop the others, or they would hide its fault.
    let is_stuck = |reader: &Reader| matches!(reader.fault, Some(Fault::Gap | Fault::Reset));
    let mut joining: Vec<_> =
        readers.into_iter().filter(|reader| matches!(reader.scope, Scope::Account(_)) && !is_stuck(reader)).collect();
    let mut closes: Vec<_> = joining.iter().chain(&network).filter_map(Reader::through).collect();
    closes.sort();
    if network.as_ref().is_some_and(is_stuck) || closes.windows(2).any(|pair| pair[0].contradicts(pair[1])) {
        return Ok(None);
    }
    if joining.len() <= FEW {
        let reached = network.as_ref().and_then(Reader::complete_until);
        let is_close = |(own, all): (Time, Time)| own.since(all).max(all.since(own)) <= CLOSE_ENOUGH;
        joining.retain(|reader| reader.complete_until().zip(reached).is_some_and(is_close));
    }
    Ok((!joining.is_empty()).then_some(Change::Merge { network, joining }))
}

/// Fits the readers to the accounts, if they do not fit already.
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
    let readers = db.readers()?;
    Ok(needed(db, readers)?.is_some())
}

/// The caller holds the directory's lock.
pub fn plan(db: &mut Db, now: Time) -> Result<()> {
    let readers = db.lock_readers()?;
    let version = Reader::first_version(now);
    match needed(db, readers)? {
        None => return Ok(()),
        Some(Change::Split(network)) => {
            for account in db.accounts_of(&Scope::Network)? {
                let scope = Scope::Account(account.id.clone());
                db.insert_reader(&Reader { scope: scope.clone(), version, ..network.clone() })?;
                db.save_account(&WatchedAccount { reader: Some(scope), ..account })?;
            }
            db.delete_reader(&Scope::Network)?;
        }
        Some(Change::Merge { network, joining }) => {
            let is_new = network.is_none();
            let mut network =
                network.unwrap_or_else(|| Reader { scope: Scope::Network, version, ..joining[0].clone() });
            for reader in &joining {
                network.absorb(reader);
                db.move_accounts(&reader.scope, &Scope::Network)?;
                db.delete_reader(&reader.scope)?;
            }
            if is_new { db.insert_reader(&network)? } else { db.advance_reader(&mut network)? }
        }
    }
    db.signal(Signal::Readers);
    Ok(())
}
