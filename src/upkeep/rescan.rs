//! Reads the chain again from a given point, and steps over a gap or a reset when told to.

use std::{pin::pin, str::FromStr, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail};
use futures_util::TryStreamExt;

use crate::{
    books::{Batch, Bookkeeper, Owners},
    domain::{
        Account, CLOCK_SKEW, Checkpoint, Fault, Intent, Position, Reason, Time, Transfer, WatchScope, WatchedAccount,
    },
    merchants::Directory,
    source::{Provider, Providers, SourceError, Target, Tip},
    store::{self, Db, IntentFilter, Signal, TransferFilter, Window},
};

/// No intent lives longer than this, so none made earlier was open during a gap.
const LONGEST_TTL: Duration = Duration::from_hours(30 * 24);

/// How many of a merchant's unreadable records one rescan looks out for. Another run takes the next.
const MAX_PLACEHOLDERS: usize = 1000;

/// A point in a chain's history.
#[derive(Clone, Copy, Debug)]
pub enum Start {
    Ledger(u32),
    Time(Time),
}

impl FromStr for Start {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse::<i64>() {
            Ok(number @ 0..) => Ok(Self::Ledger(u32::try_from(number).unwrap_or(Position(number).ledger()))),
            _ => text.parse().map(Self::Time).map_err(|why| format!("{why}, nor a ledger number")),
        }
    }
}

impl Start {
    /// The place just before it, and whether the provider's history reaches back that far.
    pub async fn locate(self, provider: &Provider, tip: &Tip) -> anyhow::Result<(Position, bool)> {
        Ok(match self {
            Self::Ledger(ledger) => (Position::before(ledger.max(tip.oldest)), ledger >= tip.oldest || tip.oldest <= 2),
            Self::Time(time) => {
                let (place, starts_at) =
                    provider.with_retries(|| provider.locate(time, tip)).await.map_err(|why| anyhow!(why))?;
                (place, starts_at.is_none_or(|start| start <= time + CLOCK_SKEW))
            }
        })
    }
}

pub struct Rescan<'a> {
    pub bookkeeper: &'a Bookkeeper,
    /// Where the checkpoint stands, if absent.
    pub from: Option<Start>,
    pub only: Option<Account>,
    pub accept_gap: bool,
}

#[derive(Default)]
pub struct Rescanned {
    pub read: usize,
    pub new: usize,
}

/// A stretch of time that will never be read, and the intents that could have been paid in it.
pub struct Skipped {
    pub fault: Fault,
    pub from: Time,
    pub until: Time,
    pub intents: Vec<Intent>,
}

impl Rescan<'_> {
    /// `announce` is told of a gap before it is skipped. `progress` is told the ledgers done and
    /// the ledgers in all.
    pub async fn run(
        &self,
        mut checkpoint: Checkpoint,
        providers: &Providers,
        announce: &dyn Fn(&Skipped) -> std::io::Result<()>,
        progress: &dyn Fn(u32, u32),
    ) -> anyhow::Result<Rescanned> {
        let scope = checkpoint.scope.clone();
        let mut accounts = self.bookkeeper.store.read(move |db| db.accounts_of(&scope)).await?;
        let (provider, tip, fault) = examine(&checkpoint, providers).await?;
        let mut report = Rescanned::default();
        if let Some(fault) = fault {
            if !self.accept_gap {
                bail!("{}: {}", checkpoint.scope, fault.explanation());
            }
            announce(&self.skip(&mut checkpoint, &mut accounts, fault, &provider, &tip).await?)?;
            checkpoint = self.save(checkpoint, accounts.clone()).await?;
        }

        // Never from later than the checkpoint stands: transfers must be stored in chain order.
        let mut after = checkpoint.resume().max(Position::before(tip.oldest));
        if let Some(time) = checkpoint.start_at {
            after = after.min(Start::Time(time).locate(&provider, &tip).await?.0);
        }
        if let Some(from) = self.from {
            let (place, is_held) = from.locate(&provider, &tip).await?;
            if !is_held && !self.accept_gap {
                bail!(
                    "the source's history starts at ledger {}, after --from; start there, or add --accept-gap",
                    tip.oldest
                );
            }
            after = after.min(place);
            let since = if let Start::Time(time) = from { time } else { Time::EPOCH };
            accounts.iter_mut().for_each(|account| account.since = account.since.min(since));
        }
        accounts.retain(|account| self.only.as_ref().is_none_or(|only| *only == account.id));
        let mut placeholders = self.placeholders(accounts.clone(), after).await?;
        let owners: Arc<Owners> = Arc::new(accounts.into_iter().collect());
        let target = self.only.as_ref().map_or_else(
            || Target { scope: checkpoint.scope.clone(), accounts: Arc::new(owners.watchlist()) },
            Target::account,
        );

        let (first, mut cursor) = (after.ledger(), after);
        let mut pages = pin!(provider.pages(&target, after, &tip));
        while let Some(page) = pages.try_next().await.map_err(|why| anyhow!(why))? {
            for again in page.found.movements.iter().filter(|movement| !movement.is_readable()) {
                placeholders.retain(|placeholder| placeholder.id != again.id(placeholder.epoch));
            }
            report.read += page.found.movements.len() + page.found.emissions.len();
            let batch = Batch {
                scope: checkpoint.scope.clone(),
                epoch: checkpoint.epoch,
                owners: owners.clone(),
                found: page.found,
                advance: None,
            };
            report.new += self.bookkeeper.commit(batch).await?.1;
            cursor = page.cursor;
            progress(cursor.ledger().saturating_sub(first), tip.latest.ledger.saturating_sub(first));
        }
        // What could now be read and moved no money has had nothing to replace its stand-in.
        placeholders.retain(|placeholder| placeholder.movement.position <= cursor);
        self.bookkeeper
            .store
            .write(move |db| placeholders.iter().try_for_each(|placeholder| db.delete_unreadable(placeholder)))
            .await?;
        if checkpoint.fault.is_some() && target.scope == checkpoint.scope {
            // This source had the history that the service's own lacks, and the gap is now filled.
            (checkpoint.cursor, checkpoint.start_at, checkpoint.fault) = (cursor, None, None);
            checkpoint.set_through(Some(tip.latest));
            self.save(checkpoint, Vec::new()).await?;
        }
        Ok(report)
    }

    /// The accounts' unreadable records after `after`.
    async fn placeholders(&self, accounts: Vec<WatchedAccount>, after: Position) -> store::Result<Vec<Transfer>> {
        let job = move |db: &mut Db| {
            let (filter, mut found) =
                (TransferFilter { reason: Some(Reason::Unreadable), ..TransferFilter::default() }, Vec::new());
            for account in accounts {
                let is_its = |one: &Transfer| {
                    one.movement.account == account.id && one.epoch == account.epoch && one.movement.position > after
                };
                found.extend(
                    db.list_transfers(&account.merchant, &filter, &Window::first(MAX_PLACEHOLDERS))?
                        .items
                        .into_iter()
                        .filter(is_its),
                );
            }
            Ok(found)
        };
        self.bookkeeper.store.read(job).await
    }

    /// Moves `checkpoint` and `accounts` past the fault, without saving them.
    async fn skip(
        &self,
        checkpoint: &mut Checkpoint,
        accounts: &mut [WatchedAccount],
        fault: Fault,
        provider: &Provider,
        tip: &Tip,
    ) -> anyhow::Result<Skipped> {
        let added = accounts.iter().map(|account| account.since).min();
        let from = checkpoint.start_at.into_iter().chain(checkpoint.through_at).min().or(added).unwrap_or_default();
        let (place, starts_at) =
            provider.with_retries(|| provider.locate(from, tip)).await.map_err(|why| anyhow!(why))?;
        let until = starts_at.unwrap_or(tip.latest.at);
        let mut intents = Vec::new();
        for account in accounts.iter() {
            intents.extend(self.open_between(account, from, until).await?);
        }

        (checkpoint.cursor, checkpoint.start_at, checkpoint.fault) = (place, None, None);
        checkpoint.set_through(None);
        if fault == Fault::Reset {
            checkpoint.epoch = self.bookkeeper.store.read(|db| db.epoch()).await?.max(checkpoint.epoch + 1);
            accounts.iter_mut().for_each(|account| account.epoch = checkpoint.epoch.max(account.epoch + 1));
        }
        Ok(Skipped { fault, from, until, intents })
    }

    async fn save(&self, mut checkpoint: Checkpoint, accounts: Vec<WatchedAccount>) -> anyhow::Result<Checkpoint> {
        let saving = Directory::edit(&self.bookkeeper.store, &self.bookkeeper.clock, move |directory| {
            let db = &mut *directory.db;
            // A stopped watcher may have noted its fault since the checkpoint was loaded, and nothing else.
            checkpoint.version = db
                .checkpoint(&checkpoint.scope)?
                .filter(|stored| stored.fault.is_some())
                .map_or(checkpoint.version, |stored| stored.version);
            db.advance_checkpoint(&mut checkpoint)?;
            let mut latest = db.epoch()?.max(checkpoint.epoch);
            for account in accounts {
                latest = latest.max(account.epoch);
                db.account(&account.id)?
                    .map_or(Ok(()), |stored| db.save_account(&WatchedAccount { epoch: account.epoch, ..stored }))?;
            }
            db.set_epoch(latest)?;
            db.signal(Signal::Readers);
            Ok(checkpoint)
        });
        saving.await.context("cannot move the cursor; run the command again")
    }

    async fn open_between(&self, account: &WatchedAccount, from: Time, until: Time) -> anyhow::Result<Vec<Intent>> {
        let mut window =
            Window { since: Some(from - LONGEST_TTL), until: Some(until + CLOCK_SKEW), after: None, limit: 1000 };
        let was_open = |intent: &Intent| {
            intent.account == account.id
                && intent.expires_at >= from
                && (intent.state.is_open() || intent.updated_at > from + CLOCK_SKEW)
        };
        let mut open = Vec::new();
        loop {
            let (merchant, part) = (account.merchant.clone(), window.clone());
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

/// A provider whose chain goes on from the checkpoint, or else the best one and what is wrong with it.
async fn examine(
    checkpoint: &Checkpoint,
    providers: &Providers,
) -> anyhow::Result<(Arc<Provider>, Tip, Option<Fault>)> {
    let mut faulty = None;
    for (provider, tip) in providers.reachable().await.map_err(|why| anyhow!(why))? {
        let fault = match (provider.check(checkpoint, &tip, false).await, checkpoint.start_at) {
            (Err(SourceError::Fault(fault)), _) => fault,
            (Err(error), _) => bail!(provider.describe(&error)),
            (Ok(()), Some(time)) if !Start::Time(time).locate(&provider, &tip).await?.1 => Fault::Gap,
            (Ok(()), _) => return Ok((provider, tip, None)),
        };
        faulty.get_or_insert((provider, tip, Some(fault)));
    }
    faulty.with_context(|| format!("no source is set for {}", WatchScope::abbreviated(&checkpoint.scope)))
}
