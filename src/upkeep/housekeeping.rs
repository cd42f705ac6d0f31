//! Slow chores: pruning what has been delivered, letting go of replaced accounts, and wiping erased text.

use std::time::Duration;

use tokio::time::sleep;

pub use crate::domain::rules::RETENTION;
use crate::{
    Result,
    books::Bookkeeper,
    domain::{CLOCK_SKEW, MerchantId, Time, WatchScope, WatchedAccount},
    merchants::Directory,
    store::{self, Db, Signal, Store},
};

/// How long a replaced account is watched after its last open intent or payout.
const AFTERCARE: Duration = Duration::from_hours(30 * 24);
const TIDY_EVERY: Duration = Duration::from_hours(1);
const BATCH: usize = 200;

/// Never returns.
pub async fn tidy_forever(bookkeeper: Bookkeeper, retention: Duration) {
    // Not at the very start, which is when there is most to catch up on.
    sleep(Duration::from_secs(10)).await;
    loop {
        if let Err(error) = tidy(&bookkeeper, retention).await {
            tracing::warn!(%error, "cannot tidy the database");
        }
        sleep(TIDY_EVERY).await;
    }
}

/// Every transaction here is small, so payments never wait long behind one. Only wiping may take longer.
pub async fn tidy(bookkeeper: &Bookkeeper, retention: Duration) -> Result<()> {
    let now = bookkeeper.clock.now();
    let store = &bookkeeper.store;
    if let Some(ledger_time) = store.read(|db| db.ledger_time()).await? {
        prune(bookkeeper, ledger_time, retention).await?;
    }
    in_batches(store, |db| db.return_free_pages(BATCH)).await?;
    review_retired_accounts(bookkeeper).await?;
    Ok(store.finish_wiping(now).await?)
}

/// Either clock may be wrong, and nothing comes back, so a thing goes only when it is old by both.
async fn prune(bookkeeper: &Bookkeeper, ledger_time: Time, retention: Duration) -> Result<()> {
    let now = bookkeeper.clock.now();
    let cutoff = now.min(ledger_time) - retention;
    let store = &bookkeeper.store;

    in_batches(store, move |db| Ok(db.forget_keys(cutoff, BATCH)? as u64)).await?;
    in_batches(store, move |db| db.prune_actions(cutoff, BATCH)).await?;
    in_batches(store, move |db| db.prune_envelopes(cutoff, BATCH)).await?;
    in_batches(store, move |db| db.prune_doubts(cutoff, BATCH)).await?;
    in_batches(store, move |db| db.date_contract_events(now.max(ledger_time), BATCH)).await?;
    in_batches(store, move |db| db.prune_contract_events(cutoff, BATCH)).await?;
    prune_events(bookkeeper, cutoff).await
}

/// Repeats `batch`, which says how many it has handled, until that is not a full one.
async fn in_batches(
    store: &Store,
    batch: impl Fn(&mut Db) -> store::Result<u64> + Copy + Send + 'static,
) -> Result<()> {
    while store.write(batch).await? >= BATCH as u64 {}
    Ok(())
}

async fn prune_events(bookkeeper: &Bookkeeper, cutoff: Time) -> Result<()> {
    prune_events_of(bookkeeper, &MerchantId::platform(), cutoff).await?;
    let mut after = String::new();
    loop {
        let merchants = bookkeeper.store.read(move |db| db.merchants_after(&after, BATCH)).await?;
        let Some(last) = merchants.last() else { return Ok(()) };
        after = last.id.to_string();

        for merchant in &merchants {
            if merchant.event_count > 0 {
                prune_events_of(bookkeeper, &merchant.id, cutoff).await?;
            }
        }
    }
}

async fn prune_events_of(bookkeeper: &Bookkeeper, merchant: &MerchantId, cutoff: Time) -> Result<()> {
    let mut seq = 0;
    loop {
        let id = merchant.clone();
        let mut events = bookkeeper.store.read(move |db| db.events_after(&id, seq, BATCH)).await?;
        // One that follows a young event is young too, whatever a slow clock has dated it. One that a fast
        // clock has dated in the future tells nothing of those that follow.
        let young = cutoff..=bookkeeper.clock.now() + CLOCK_SKEW;
        let first_young = events.iter().position(|event| young.contains(&event.created_at));
        events.truncate(first_young.unwrap_or(BATCH));
        let Some(last) = events.last() else { return Ok(()) };
        seq = last.seq;
        events.retain(|event| event.created_at < cutoff);

        let pruning = bookkeeper.transact(merchant, move |tx| -> Result<()> {
            for event in &events {
                tx.db.prune_event(event)?;
            }
            Ok(())
        });
        pruning.await?;
    }
}

async fn review_retired_accounts(bookkeeper: &Bookkeeper) -> Result<()> {
    Directory::edit(&bookkeeper.store, &bookkeeper.clock, |directory| {
        for account in directory.db.retired_accounts()? {
            review_retired_account(directory.db, account, directory.context.now)?;
        }
        Ok(())
    })
    .await
}

/// Starts the aftercare again while the account is in use, and stops watching once it has been read past its end.
fn review_retired_account(db: &mut Db, account: WatchedAccount, now: Time) -> Result<()> {
    let Some(retired_at) = account.retired_at else { return Ok(()) };
    let Some(scope) = account.checkpoint.clone() else { return Ok(()) };
    let read_until = db.checkpoint(&scope)?.and_then(|checkpoint| checkpoint.complete_until());

    let is_in_use = db.has_open_intent(&account.merchant, &account.id)?
        || db.has_active_address(&account.merchant, &account.id)?
        || db.has_open_payout(&account.merchant, &account.id)?;
    if is_in_use {
        let retired_at = Some(db.birth_date(now)?);
        db.save(&WatchedAccount { retired_at, ..account })?;
    } else if read_until.is_some_and(|until| until > retired_at + AFTERCARE) {
        db.save(&WatchedAccount { checkpoint: None, ..account })?;
        if scope != WatchScope::Network {
            db.delete_checkpoint(&scope)?;
        }
        db.signal(Signal::Checkpoints);
    }
    Ok(())
}
