//! Mends accounts that were added while this machine's clock was ahead.
//!
//! Such an account is watched from a time that is still to come, and its payments until then would be dropped.

use std::time::Duration;

use super::{
    continuity,
    progress::Progress,
    reader::{ReadError, Witness},
};
use crate::{
    domain::{CLOCK_SKEW, Mark, Time, WatchedAccount, Why},
    source::{Provider, Tip},
    store::{Db, Signal},
};

/// How far to go back when nothing tells when the account was really added.
const BLIND_REWIND: Duration = Duration::from_hours(1);

/// Says whether anything was changed, in which case `progress` is out of date.
pub(super) async fn repair(progress: &Progress, Witness { provider, tip }: &Witness) -> Result<bool, ReadError> {
    let now = progress.bookkeeper.clock.now();
    let starts_in_future = progress.latest_start().is_some_and(|start| start > now);
    // If the chain does not bear the clock out, it is the clock that has gone wrong now.
    if !starts_in_future || !continuity::is_fresh(tip, now) {
        return Ok(false);
    }

    let added_at = match really_added_at(progress, provider, tip).await? {
        Some(added_at) => added_at,
        None => guess_added_at(provider, tip, now).await?,
    };
    let since = added_at.min(now) - CLOCK_SKEW;
    let mut checkpoint = progress.checkpoint.rewind(Mark::Time(since), Why::WrongClock);
    tracing::warn!(checkpoint = %checkpoint.scope, %since, "its start lay in the future; reading from this time");

    let job = move |db: &mut Db| {
        db.lock_directory()?;
        for account in db.accounts_of(&checkpoint.scope)? {
            if account.since > now {
                db.save(&WatchedAccount { since, ..account })?;
            }
        }
        db.advance_checkpoint(&mut checkpoint)?;
        db.signal(Signal::Checkpoints);
        Ok(())
    };
    progress.bookkeeper.store.write(job).await?;
    Ok(true)
}

/// A checkpoint that waits for its start has noted where the chain stood when it was made.
async fn really_added_at(progress: &Progress, provider: &Provider, tip: &Tip) -> Result<Option<Time>, ReadError> {
    let checkpoint = &progress.checkpoint;
    let Some(cursor) = checkpoint.place() else { return Ok(None) };
    // One that has been merged with others since has their cursor.
    let is_waiting = checkpoint.start_at.is_some_and(|start| start > tip.latest.at);
    if !is_waiting || !tip.holds(cursor.ledger()) {
        return Ok(None);
    }
    let close = provider.ledger_close(cursor.ledger()).await?;
    // RPC may tell only of a later ledger, which says too little.
    Ok(close.filter(|close| close.ledger == cursor.ledger()).map(|close| close.at))
}

/// A guess stays within the provider's history, because nothing is known to be missing before that.
async fn guess_added_at(provider: &Provider, tip: &Tip, now: Time) -> Result<Time, ReadError> {
    let guess = now - BLIND_REWIND;
    let located = provider.find_time(guess - CLOCK_SKEW, tip).await?;
    Ok(located.history_starts_at.map_or(guess, |history| guess.max(history + CLOCK_SKEW)))
}
