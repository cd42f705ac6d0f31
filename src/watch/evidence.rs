//! What the books already hold of a checkpoint's accounts, to check a provider's word against.

use crate::{
    domain::{AnyTransfer, Method, OnChain, Position, Seen, Time, WatchScope, WatchedAccount},
    store::{Db, Result, TransferFilter, Window},
};

/// How many of a merchant's transfers are looked through at once.
const LOOKED_THROUGH: usize = 50;
/// How many accounts of a shared checkpoint are looked at.
const MOST_ACCOUNTS: usize = 200;

#[derive(Default)]
pub(super) struct Evidence {
    /// Some of their latest transfers on the present chain, newest first.
    pub seen: Vec<Seen>,
    /// When the first of them began to be watched.
    pub since: Option<Time>,
}

pub(super) fn of_scope(db: &mut Db, scope: &WatchScope) -> Result<Evidence> {
    let accounts = db.accounts_of(scope)?;
    let mut evidence = Evidence { since: accounts.iter().map(|account| account.since).min(), ..Evidence::default() };
    for account in accounts.iter().take(MOST_ACCOUNTS) {
        evidence.seen.extend(latest_transfers(db, account)?.into_iter().map(|transfer| transfer.movement));
    }
    evidence.seen.sort_by_key(|seen| std::cmp::Reverse(seen.heading().closed_at));
    Ok(evidence)
}

pub(super) fn latest_transfers(db: &mut Db, account: &WatchedAccount) -> Result<Vec<AnyTransfer>> {
    let latest = db.list_transfers(&account.merchant, &TransferFilter::default(), &Window::first(LOOKED_THROUGH))?;
    Ok(listed_for(account, latest.items))
}

pub(super) fn first_transfers(db: &mut Db, account: &WatchedAccount, from: Position) -> Result<Vec<AnyTransfer>> {
    let first = db.transfers_between(&account.merchant, from, Position::MAX, LOOKED_THROUGH)?;
    Ok(listed_for(account, first))
}

/// Those that a provider lists among the account's payments.
fn listed_for(account: &WatchedAccount, mut transfers: Vec<AnyTransfer>) -> Vec<AnyTransfer> {
    transfers.retain(|transfer| *transfer.heading().account == account.id && transfer.epoch == account.epoch);
    transfers.retain(|transfer| transfer.movement.readable().is_none_or(|movement| movement.method != Method::Claim));
    transfers.retain(|transfer| !transfer.disputed);
    transfers
}
