//! Slow chores: pruning what has been delivered, and letting go of replaced accounts.

use std::time::Duration;

use super::Bookkeeper;
use crate::{
    domain::{MerchantId, Scope, Time, WatchedAccount},
    store::{Result, Signal},
};

/// How long delivered events, their attempts and idempotency keys are kept.
pub const RETENTION: Duration = Duration::from_hours(90 * 24);
/// How long a replaced account is watched after its last open intent or payout.
const AFTERCARE: Duration = Duration::from_hours(30 * 24);
const BATCH: usize = 200;

impl Bookkeeper {
    /// Every transaction here is small, so payments never wait long behind one.
    pub async fn tidy(&self) -> Result<()> {
        let cutoff = self.clock.now() - RETENTION;
        while self.store.write(move |db| db.forget_keys(cutoff, BATCH)).await? == BATCH {}
        let mut after = String::new();
        loop {
            let merchants = self.store.read(move |db| db.merchants_after(&after, BATCH)).await?;
            for merchant in merchants.iter().filter(|merchant| merchant.event_count > 0) {
                self.prune_events(&merchant.id, cutoff).await?;
            }
            let Some(last) = merchants.last() else { break };
            after = last.id.to_string();
        }
        self.review_retired_accounts().await
    }

    async fn prune_events(&self, merchant: &MerchantId, cutoff: Time) -> Result<()> {
        let mut seq = 0;
        loop {
            let id = merchant.clone();
            let mut old = self.store.read(move |db| db.events_after(&id, seq, BATCH)).await?;
            old.retain(|event| event.created_at < cutoff);
            let Some(last) = old.last() else { return Ok(()) };
            seq = last.seq;
            self.work(merchant, move |work| old.iter().try_for_each(|event| work.db.prune_event(event))).await?;
        }
    }

    async fn review_retired_accounts(&self) -> Result<()> {
        self.direct(|directory| {
            let (db, now) = (&mut *directory.db, directory.moment.now);
            for account in db.retired_accounts()? {
                let (Some(retired_at), Some(scope)) = (account.retired_at, account.reader.clone()) else { continue };
                let read_until = db.reader(&scope)?.and_then(|reader| reader.complete_until());
                if db.has_open_intent(&account.merchant, &account.id)?
                    || db.has_pending_payout(&account.merchant, &account.id)?
                {
                    db.save_account(&WatchedAccount { retired_at: Some(now), ..account })?;
                } else if read_until.is_some_and(|until| until > retired_at + AFTERCARE) {
                    db.save_account(&WatchedAccount { reader: None, ..account })?;
                    if scope != Scope::Network {
                        db.delete_reader(&scope)?;
                    }
                    db.signal(Signal::Readers);
                }
            }
            Ok(())
        })
        .await
    }
}
