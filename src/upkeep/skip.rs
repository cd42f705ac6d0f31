//! Steps over a gap or a reset, once the operator has agreed.

use anyhow::{Context, Result};

use crate::{
    books::{Bookkeeper, Coverage},
    domain::{CLOCK_SKEW, Checkpoint, Fault, Intent, Mark, Position, Time, WatchedAccount, Why},
    merchants::Directory,
    store::{IntentFilter, Signal, Window},
    watch::reader::Witness,
};

/// A stretch of time that will never be read, and the intents that could have been paid in it.
pub struct Skipped {
    pub fault: Fault,
    pub from: Time,
    pub until: Time,
    pub intents: Vec<Intent>,
}

pub(super) struct Skipper<'a> {
    pub bookkeeper: &'a Bookkeeper,
}

impl Skipper<'_> {
    /// Moves `checkpoint` and `accounts` past the fault, without saving them.
    pub async fn skip(
        &self,
        checkpoint: &mut Checkpoint,
        accounts: &mut [WatchedAccount],
        fault: Fault,
        witness: &Witness,
    ) -> Result<Skipped> {
        let Witness { provider, tip } = witness;
        let added = accounts.iter().map(|account| account.since).min();
        // The pages behind the proof may have lagged by the margin, and the provider may still have some of that.
        let surely_read = checkpoint.through_at.map(|at| at - self.bookkeeper.rules.rewind());
        let read_until = [checkpoint.start_at, surely_read].into_iter().flatten().min();
        let from = read_until.or(added).unwrap_or_default();
        let located = provider.with_retries(|| provider.find_time(from, tip)).await?;
        let until = located.history_starts_at.unwrap_or(tip.latest.at);
        let mut intents = Vec::new();
        for account in accounts.iter() {
            intents.extend(self.open_between(account, from, until).await?);
        }

        *checkpoint = checkpoint.rewind(Mark::Place(located.place), Why::Rescan);
        if fault == Fault::Reset {
            let latest_epoch = self.bookkeeper.store.read(|db| db.epoch()).await?;
            checkpoint.epoch = latest_epoch.max(checkpoint.epoch + 1);
            for account in accounts {
                account.epoch = checkpoint.epoch.max(account.epoch + 1);
            }
        }
        Ok(Skipped { fault, from, until, intents })
    }

    /// The gap has grown while it was skipped, because the provider has dropped more ledgers.
    pub async fn dropped_meanwhile(
        &self,
        coverage: &Coverage,
        skipped_to: Position,
        witness: &Witness,
    ) -> Result<Skipped> {
        let Witness { provider, tip } = witness;
        let from = tip.oldest_at.unwrap_or_default();
        // By now it may have dropped that ledger too, and its oldest is then later still.
        let until = match provider.ledger_close(skipped_to.next_ledger()).await {
            Ok(Some(close)) => close.at,
            _ => provider.with_retries(|| provider.tip()).await?.oldest_at.unwrap_or(tip.latest.at),
        };
        let mut intents = Vec::new();
        for account in coverage.accounts() {
            intents.extend(self.open_between(account, from, until).await?);
        }
        Ok(Skipped { fault: Fault::Gap, from, until, intents })
    }

    pub async fn save(&self, mut checkpoint: Checkpoint, accounts: Vec<WatchedAccount>) -> Result<Checkpoint> {
        let saving = Directory::edit(&self.bookkeeper.store, &self.bookkeeper.clock, move |directory| {
            let db = &mut *directory.db;
            // A stopped watcher may have noted its fault since the checkpoint was loaded, and nothing else.
            let stored = db.checkpoint(&checkpoint.scope)?;
            if let Some(stopped) = stored.as_ref().filter(|stored| stored.fault.is_some()) {
                checkpoint.version = stopped.version;
            }
            let is_reset = stored.is_some_and(|stored| stored.epoch < checkpoint.epoch);
            db.advance_checkpoint(&mut checkpoint)?;

            let mut latest_epoch = db.epoch()?.max(checkpoint.epoch);
            for account in accounts {
                latest_epoch = latest_epoch.max(account.epoch);
                if let Some(stored) = db.account(&account.id)? {
                    db.save(&WatchedAccount { epoch: account.epoch, ..stored })?;
                }
            }
            if is_reset {
                db.delete_doubts_of(&checkpoint.scope)?;
            }
            db.set_epoch(latest_epoch)?;
            db.signal(Signal::Checkpoints);
            Ok(checkpoint)
        });
        saving.await.context("cannot move the cursor; run the command again")
    }

    async fn open_between(&self, account: &WatchedAccount, from: Time, until: Time) -> Result<Vec<Intent>> {
        // A deadline can be extended again and again, so an intent of any age may have been open.
        let mut window = Window { since: None, until: Some(until + CLOCK_SKEW), after: None, limit: 1000 };
        let was_open = |intent: &Intent| {
            intent.account == account.id
                && intent.expires_at >= from
                && (intent.state.is_open() || intent.updated_at > from + CLOCK_SKEW)
        };
        let mut open = Vec::new();
        loop {
            let merchant = account.merchant.clone();
            let part = window.clone();
            let page = self
                .bookkeeper
                .store
                .read(move |db| db.list_intents(&merchant, &IntentFilter::default(), &part))
                .await?;
            open.extend(page.items.into_iter().filter(was_open));
            window.after = page.next;
            if window.after.is_none() {
                return Ok(open);
            }
        }
    }
}
