//! Where paging starts, on a provider whose chain goes on from the checkpoint.

use crate::{
    domain::{CLOCK_SKEW, Checkpoint, Fault, Mark, Rules, Time, Why},
    source::{Provider, Result, Tip},
};

/// What a watcher has had to do with a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Acquaintance {
    /// The last round read from it, and succeeded.
    Current,
    /// It was the last to be read from, but something has failed since.
    LastUsed,
    /// Another provider was the last to be read from.
    Replacement,
    /// The checkpoint comes from the database, so who read it last is not known.
    Unknown,
}

pub(super) enum Continuation {
    /// Paging goes on from this checkpoint, which may have been placed, rewound or repaired.
    From(Checkpoint),
    /// The provider's chain has not reached the time at which reading starts.
    NotYet(Checkpoint),
    Blocked(Fault),
}

pub(super) async fn find(
    provider: &Provider,
    tip: &Tip,
    checkpoint: &Checkpoint,
    acquaintance: Acquaintance,
    rules: &Rules,
) -> Result<Continuation> {
    // With no proof to compare it with, a tip that stays wrong would be its own second witness.
    if checkpoint.through().is_none() {
        provider.source.confirm(tip).await?;
    }

    let mut next = checkpoint.clone();
    // Only a page can show that a node has classic events again.
    if next.fault != Some(Fault::NoClassicEvents) {
        next.fault = None;
    }

    let is_takeover = match acquaintance {
        Acquaintance::Current | Acquaintance::LastUsed => false,
        Acquaintance::Replacement => true,
        Acquaintance::Unknown => !provider.source.is_own_cursor(checkpoint),
    };
    if is_takeover && let Some(through) = checkpoint.through() {
        // Whoever read before may have lagged by the margin, so that much is read again.
        // Searching back from the proof takes a few requests, however long ago that is.
        let up_to_proof = if tip.holds(through.ledger) { Tip { latest: through, ..*tip } } else { *tip };
        let margin_start = provider.find_time(through.at - rules.rewind(), &up_to_proof).await?.place;
        let place = provider.source.takeover_point(next.cursor, margin_start);
        next = next.rewind(Mark::Place(place), Why::Takeover);
    }

    match checkpoint.start_at {
        None => Ok(Continuation::From(next)),
        Some(start_at) if start_at > tip.latest.at => wait_for_start(provider, tip, next, start_at).await,
        Some(start_at) => go_back_to(provider, tip, next, start_at).await,
    }
}

/// Either the provider is behind or this machine's clock is ahead. The cursor notes where the chain stood
/// when the account was added, which is how a corrected clock later finds the true time of that.
async fn wait_for_start(
    provider: &Provider,
    tip: &Tip,
    mut checkpoint: Checkpoint,
    start_at: Time,
) -> Result<Continuation> {
    let now = provider.clock().now();
    let added_at = start_at + CLOCK_SKEW;
    // A wrong clock still tells how long ago that was, unless it has been set back since.
    if checkpoint.place().is_none() && added_at <= now {
        let located = provider.find_time(tip.latest.at - now.since(added_at), tip).await?;
        checkpoint = checkpoint.rewind(Mark::Place(located.place), Why::Waiting);
    }
    Ok(Continuation::NotYet(checkpoint))
}

async fn go_back_to(provider: &Provider, tip: &Tip, checkpoint: Checkpoint, start_at: Time) -> Result<Continuation> {
    let located = provider.find_time(start_at, tip).await?;
    // `start_at` is a minute before the account was added. Only what is missing after that minute is a gap.
    if located.history_starts_at.is_some_and(|history| history > start_at + CLOCK_SKEW) {
        return Ok(Continuation::Blocked(Fault::Gap));
    }
    let place = located.place.min(checkpoint.cursor);
    Ok(Continuation::From(checkpoint.rewind(Mark::Place(place), Why::Start)))
}
