//! Finds out whether history is missing, and steps over it when the operator has agreed.

use std::sync::Arc;

use anyhow::{Context, Error, bail};

use crate::{
    books::Bookkeeper,
    domain::{CLOCK_SKEW, Checkpoint, Fault, Intent, Mark, Time, WatchedAccount, Why},
    merchants::Directory,
    source::{Provider, Providers, SourceError, Tip},
    store::{IntentFilter, Signal, Window},
    watch::continuity::{self, Acquaintance, Continuation, ROUNDS_TO_BELIEVE, ReadError},
};

use super::start::Start;

/// A stretch of time that will never be read, and the intents that could have been paid in it.
pub struct Skipped {
    pub fault: Fault,
    pub from: Time,
    pub until: Time,
    pub intents: Vec<Intent>,
}

pub(super) struct Examined {
    pub provider: Arc<Provider>,
    pub tip: Tip,
    pub continuation: Continuation,
}

/// A provider whose chain goes on from the checkpoint, or else the best one and the fault that has lasted.
pub(super) async fn examine(
    bookkeeper: &Bookkeeper,
    checkpoint: &Checkpoint,
    providers: &Providers,
) -> anyhow::Result<Examined> {
    let mut faults = Vec::new();
    let mut last_error = None;
    // A wrong reply or two must neither stop the command nor pass for a fault.
    for _ in 0..2 * ROUNDS_TO_BELIEVE {
        let examined = match examine_once(bookkeeper, checkpoint, providers).await {
            Ok(examined) => examined,
            Err(error) => {
                faults.clear();
                last_error = Some(error);
                continue;
            }
        };
        let Continuation::Blocked(fault) = examined.continuation else { return Ok(examined) };
        faults.retain(|earlier| *earlier == fault);
        faults.push(fault);
        if faults.len() == ROUNDS_TO_BELIEVE as usize {
            return Ok(examined);
        }
    }
    Err(last_error.unwrap_or_else(|| Error::msg("the source's answers keep changing; try again later")))
}

async fn examine_once(
    bookkeeper: &Bookkeeper,
    checkpoint: &Checkpoint,
    providers: &Providers,
) -> anyhow::Result<Examined> {
    let reachable = providers.reachable().await.map_err(Error::msg)?;
    let mut all_answer = reachable.len() == providers.0.len();
    let mut blocked: Option<Examined> = None;
    let mut last_error = None;
    for (provider, tip) in reachable {
        let continuation =
            match continuity::examine(bookkeeper, &provider, &tip, checkpoint, Acquaintance::Unknown).await {
                Ok(continuation) => continuation,
                Err(ReadError::Provider(SourceError::Fault(fault))) => Continuation::Blocked(fault),
                Err(ReadError::Provider(error)) => {
                    all_answer = false;
                    last_error = Some(provider.describe(&error));
                    continue;
                }
                Err(ReadError::Store(error)) => return Err(error.into()),
            };
        let examined = Examined { provider, tip, continuation };
        if !matches!(examined.continuation, Continuation::Blocked(_)) {
            return Ok(examined);
        }
        // One with a gap may still have our chain, which outweighs another's reset.
        if blocked.as_ref().is_none_or(Examined::is_reset) {
            blocked = Some(examined);
        }
    }

    let no_source = || last_error.unwrap_or_else(|| format!("no source is set for {}", checkpoint.scope.abbreviated()));
    let blocked = blocked.with_context(no_source)?;
    if blocked.is_reset() && !all_answer {
        bail!("one provider has another chain, but not all can be asked; take any that is gone out of the settings");
    }
    Ok(blocked)
}

impl Examined {
    fn is_reset(&self) -> bool {
        matches!(self.continuation, Continuation::Blocked(Fault::Reset))
    }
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
        provider: &Provider,
        tip: &Tip,
    ) -> anyhow::Result<Skipped> {
        let added = accounts.iter().map(|account| account.since).min();
        // The pages behind the proof may have lagged by the margin, and the provider may still have some of that.
        let surely_read = checkpoint.through_at.map(|at| at - self.bookkeeper.rules.rewind());
        let read_until = [checkpoint.start_at, surely_read].into_iter().flatten().min();
        let from = read_until.or(added).unwrap_or_default();
        let located = provider.with_retries(|| provider.find_time(from, tip)).await.map_err(Error::msg)?;
        let until = located.history_starts_at.unwrap_or(tip.latest.at);
        let mut intents = Vec::new();
        for account in accounts.iter() {
            intents.extend(self.open_between(account, from, until).await?);
        }

        // Last, because the start of the provider's history moves.
        let (place, _) = Start::Time(from).locate(provider, tip).await?;
        *checkpoint = checkpoint.rewind(Mark::Place(place), Why::Rescan);
        if fault == Fault::Reset {
            let latest_epoch = self.bookkeeper.store.read(|db| db.epoch()).await?;
            checkpoint.epoch = latest_epoch.max(checkpoint.epoch + 1);
            for account in accounts {
                account.epoch = checkpoint.epoch.max(account.epoch + 1);
            }
        }
        Ok(Skipped { fault, from, until, intents })
    }

    pub async fn save(&self, mut checkpoint: Checkpoint, accounts: Vec<WatchedAccount>) -> anyhow::Result<Checkpoint> {
        let saving = Directory::edit(&self.bookkeeper.store, &self.bookkeeper.clock, move |directory| {
            let db = &mut *directory.db;
            // A stopped watcher may have noted its fault since the checkpoint was loaded, and nothing else.
            if let Some(stored) = db.checkpoint(&checkpoint.scope)?
                && stored.fault.is_some()
            {
                checkpoint.version = stored.version;
            }
            db.advance_checkpoint(&mut checkpoint)?;

            let mut latest_epoch = db.epoch()?.max(checkpoint.epoch);
            for account in accounts {
                latest_epoch = latest_epoch.max(account.epoch);
                if let Some(stored) = db.account(&account.id)? {
                    db.save_account(&WatchedAccount { epoch: account.epoch, ..stored })?;
                }
            }
            db.set_epoch(latest_epoch)?;
            db.signal(Signal::Checkpoints);
            Ok(checkpoint)
        });
        saving.await.context("cannot move the cursor; run the command again")
    }

    async fn open_between(&self, account: &WatchedAccount, from: Time, until: Time) -> anyhow::Result<Vec<Intent>> {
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
