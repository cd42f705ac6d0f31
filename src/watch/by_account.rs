//! Catches a shared checkpoint up one account at a time, where that costs less than reading the network.

use super::{
    progress::Progress,
    round::{ReadError, fetch_page},
};
use crate::{
    domain::{Account, Position, WatchScope},
    source::{Found, Provider, Target, Tip},
};

/// How far such a catch-up has come. It outlasts a failed round, but not a restart, which begins it again.
pub(super) struct CatchUp {
    /// Where the checkpoint will stand when every account has been read.
    goal: Position,
    accounts: Vec<Account>,
    /// Of the last of `accounts`.
    cursor: Position,
}

pub(super) async fn catch_up(progress: &mut Progress, provider: &Provider, tip: &Tip) -> Result<(), ReadError> {
    let mut catch_up = match progress.catch_up.take() {
        Some(begun) if begun.goal <= tip.end() => begun,
        _ => match begin(progress, provider, tip).await? {
            Some(new) => new,
            None => return Ok(()),
        },
    };
    progress.newcomers.forget();

    let outcome = read_accounts(&mut catch_up, progress, provider, tip).await;
    if outcome.is_err() {
        progress.catch_up = Some(catch_up);
        return outcome;
    }

    let next = progress.checkpoint.advance(catch_up.goal, None);
    progress.commit(Found::default(), next).await?;
    Ok(())
}

async fn begin(progress: &Progress, provider: &Provider, tip: &Tip) -> Result<Option<CatchUp>, ReadError> {
    let Progress { checkpoint, target, .. } = progress;
    let behind = tip.latest.ledger.saturating_sub(checkpoint.first_unread());
    if target.scope != WatchScope::Network || !provider.source.is_cheaper_by_account(target.accounts.len(), behind) {
        return Ok(None);
    }
    // The last stretch is left to the network's own pages, which are safe on a server that lags.
    provider.source.confirm(tip).await?;
    let goal = provider.find_time(tip.latest.at - progress.bookkeeper.rules.rewind(), tip).await?.place;
    if goal <= checkpoint.cursor {
        return Ok(None);
    }
    let mut accounts: Vec<_> = target.accounts.iter().cloned().collect();
    accounts.sort();
    Ok(Some(CatchUp { goal, accounts, cursor: checkpoint.cursor }))
}

async fn read_accounts(
    catch_up: &mut CatchUp,
    progress: &mut Progress,
    provider: &Provider,
    tip: &Tip,
) -> Result<(), ReadError> {
    while let Some(account) = catch_up.accounts.last() {
        let target = Target::account(account);
        // Nothing will read this stretch again, so its end needs two witnesses.
        let mut ends_seen = 0;
        while ends_seen < 2 {
            let page = fetch_page(&progress.known(), provider, &target, catch_up.cursor, tip).await?;
            if !page.found.is_empty() {
                progress.commit_in_place(page.found).await?;
            }
            catch_up.cursor = page.cursor;
            ends_seen = if page.is_last { ends_seen + 1 } else { 0 };
        }
        catch_up.accounts.pop();
        catch_up.cursor = progress.checkpoint.cursor;
    }
    Ok(())
}
