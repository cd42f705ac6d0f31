//! Slow chores: pruning what has been delivered, and letting go of replaced accounts.

use std::time::Duration;

use tokio::time::sleep;

use crate::{
    books::Bookkeeper,
    domain::{MerchantId, Time, WatchScope, WatchedAccount},
    merchants::Directory,
    store::{Result, Signal},
};

/// How long delivered events, their attempts and idempotency keys are kept.
pub const RETENTION: Duration = Duration::from_hours(90 * 24);
/// How long a replaced account is watched after its last open intent or payout.
const AFTERCARE: Duration = Duration::from_hours(30 * 24);
const TIDY_EVERY: Duration = Duration::from_hours(1);
const BATCH: usize = 200;

/// Never returns.
pub async fn tidy_forever(bookkeeper: Bookkeeper) {
    // Not at the very start, which is when there is most to catch up on.
    sleep(Duration::from_secs(10)).await;
    loop {
        if let Err(error) = tidy(&bookkeeper).await {
            tracing::warn!(%error, "cannot prune old events");
        }
        sleep(TIDY_EVERY).await;
    }
}

/// Every transaction here is small, so payments never wait long behind one.
pub async fn tidy(bookkeeper: &Bookkeeper) -> Result<()> {
    let cutoff = bookkeeper.clock.now() - RETENTION;
    while bookkeeper.store.write(move |db| db.forget_keys(cutoff, BATCH)).await? == BATCH {}
    let mut after = String::new();
    loop {
        let merchants = bookkeeper.store.read(move |db| db.merchants_after(&after, BATCH)).await?;
        for merchant in merchants.iter().filter(|merchant| merchant.event_count > 0) {
            prune_events(bookkeeper, &merchant.id, cutoff).await?;
        }
        let Some(last) = merchants.last() else { break };
        after = last.id.to_string();
    }
    review_retired_accounts(bookkeeper).await
}

async fn prune_events(bookkeeper: &Bookkeeper, merchant: &MerchantId, cutoff: Time) -> Result<()> {
    let mut seq = 0;
    loop {
        let id = merchant.clone();
        let mut old = bookkeeper.store.read(move |db| db.events_after(&id, seq, BATCH)).await?;
        old.retain(|event| event.created_at < cutoff);
        let Some(last) = old.last() else { return Ok(()) };
        seq = last.seq;
        bookkeeper.transact(merchant, move |tx| old.iter().try_for_each(|event| tx.db.prune_event(event))).await?;
    }
}

async fn review_retired_accounts(bookkeeper: &Bookkeeper) -> Result<()> {
    Directory::edit(&bookkeeper.store, &bookkeeper.clock, |directory| {
        let (db, now) = (&mut *directory.db, directory.context.now);
        for account in db.retired_accounts()? {
            let (Some(retired_at), Some(scope)) = (account.retired_at, account.reader.clone()) else { continue };
            let read_until = db.checkpoint(&scope)?.and_then(|checkpoint| checkpoint.complete_until());
            if db.has_open_intent(&account.merchant, &account.id)?
                || db.has_pending_payout(&account.merchant, &account.id)?
            {
                db.save_account(&WatchedAccount { retired_at: Some(now), ..account })?;
            } else if read_until.is_some_and(|until| until > retired_at + AFTERCARE) {
                db.save_account(&WatchedAccount { reader: None, ..account })?;
                if scope != WatchScope::Network {
                    db.delete_checkpoint(&scope)?;
                }
                db.signal(Signal::Readers);
            }
        }
        Ok(())
    })
    .await
}
