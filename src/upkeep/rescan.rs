//! Reads the chain again from a given point, and steps over a gap or a reset when told to.

use std::{pin::pin, str::FromStr, sync::Arc, time::Duration};

use anyhow::{Context, Error, bail};
use futures_util::TryStreamExt;

use crate::{
    books::{Batch, Bookkeeper, Owners},
    domain::{Account, CLOCK_SKEW, Checkpoint, Fault, Intent, Position, Reason, Time, Transfer, WatchedAccount},
    merchants::Directory,
    source::{Page, Provider, Providers, SourceError, Target, Tip},
    store::{self, Db, IntentFilter, Signal, TransferFilter, Window},
    watch::continuity,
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
        match self {
            Self::Ledger(ledger) => {
                let is_held = ledger >= tip.oldest || tip.holds_whole_history();
                Ok((Position::before(ledger.max(tip.oldest)), is_held))
            }
            Self::Time(time) => {
                let located = provider.with_retries(|| provider.find_time(time, tip)).await.map_err(Error::msg)?;
                let is_held = located.history_starts_at.is_none_or(|start| start <= time + CLOCK_SKEW);
                Ok((located.place, is_held))
            }
        }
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
        let Examined { provider, tip, fault } = examine(&checkpoint, providers).await?;
        if let Some(fault) = fault {
            if !self.accept_gap {
                bail!("{}: {}", checkpoint.scope, fault.explanation());
            }
            announce(&self.skip(&mut checkpoint, &mut accounts, fault, &provider, &tip).await?)?;
            checkpoint = self.save(checkpoint, accounts.clone()).await?;
        }

        let after = self.first_place(&checkpoint, &provider, &tip).await?;
        let accounts = self.accounts_to_read(accounts);
        let mut placeholders = self.placeholders(accounts.clone(), after).await?;
        let owners: Arc<Owners> = Arc::new(accounts.into_iter().collect());
        let target = match &self.only {
            Some(account) => Target::account(account),
            None => Target { scope: checkpoint.scope.clone(), accounts: Arc::new(owners.watchlist()) },
        };

        let mut report = Rescanned::default();
        let mut cursor = after;
        let mut pages = pin!(provider.pages(&target, after, &tip));
        while let Some(Page { found, cursor: reached, .. }) = pages.try_next().await.map_err(Error::msg)? {
            for still_unreadable in found.movements.iter().filter(|movement| !movement.is_readable()) {
                placeholders.retain(|placeholder| placeholder.id != still_unreadable.id(placeholder.epoch));
            }
            report.read += found.movements.len() + found.emissions.len();
            let scope = checkpoint.scope.clone();
            let batch = Batch { scope, epoch: checkpoint.epoch, owners: owners.clone(), found, advance: None };
            report.new += self.bookkeeper.commit_batch(batch).await?.new;
            cursor = reached;
            progress(cursor.ledger().saturating_sub(after.ledger()), tip.latest.ledger.saturating_sub(after.ledger()));
        }

        // What could now be read and moved no money has had nothing to replace its placeholder.
        placeholders.retain(|placeholder| placeholder.movement.position <= cursor);
        self.delete(placeholders).await?;

        if checkpoint.fault.is_some() && target.scope == checkpoint.scope {
            // This source had the history that the service's own lacks, and the gap is now filled.
            restart_at(&mut checkpoint, cursor);
            checkpoint.set_through(Some(tip.latest));
            self.save(checkpoint, Vec::new()).await?;
        }
        Ok(report)
    }

    /// Never later than the checkpoint stands: transfers must be stored in chain order.
    async fn first_place(&self, checkpoint: &Checkpoint, provider: &Provider, tip: &Tip) -> anyhow::Result<Position> {
        let mut after = checkpoint.resume().max(Position::before(tip.oldest));
        if let Some(time) = checkpoint.start_at {
            let (place, _) = Start::Time(time).locate(provider, tip).await?;
            after = after.min(place);
        }
        if let Some(from) = self.from {
            let (place, is_held) = from.locate(provider, tip).await?;
            if !is_held && !self.accept_gap {
                let oldest = tip.oldest;
                bail!("the source's history starts at ledger {oldest}, after --from; start there, or add --accept-gap");
            }
            after = after.min(place);
        }
        Ok(after)
    }

    /// With `--from`, what came before an account was added counts too.
    fn accounts_to_read(&self, mut accounts: Vec<WatchedAccount>) -> Vec<WatchedAccount> {
        if let Some(only) = &self.only {
            accounts.retain(|account| account.id == *only);
        }
        for account in &mut accounts {
            match self.from {
                Some(Start::Time(time)) => account.since = account.since.min(time),
                Some(Start::Ledger(_)) => account.since = Time::EPOCH,
                None => {}
            }
        }
        accounts
    }

    /// The accounts' unreadable records after `after`.
    async fn placeholders(&self, accounts: Vec<WatchedAccount>, after: Position) -> store::Result<Vec<Transfer>> {
        let job = move |db: &mut Db| {
            let filter = TransferFilter { reason: Some(Reason::Unreadable), ..TransferFilter::default() };
            let mut placeholders = Vec::new();
            for account in accounts {
                let page = db.list_transfers(&account.merchant, &filter, &Window::first(MAX_PLACEHOLDERS))?;
                for transfer in page.items {
                    let is_its_own = transfer.movement.account == account.id && transfer.epoch == account.epoch;
                    if is_its_own && transfer.movement.position > after {
                        placeholders.push(transfer);
                    }
                }
            }
            Ok(placeholders)
        };
        self.bookkeeper.store.read(job).await
    }

    async fn delete(&self, placeholders: Vec<Transfer>) -> store::Result<()> {
        let job = move |db: &mut Db| {
            for placeholder in &placeholders {
                db.delete_unreadable(placeholder)?;
            }
            Ok(())
        };
        self.bookkeeper.store.write(job).await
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
        let read_until = [checkpoint.start_at, checkpoint.through_at].into_iter().flatten().min();
        let from = read_until.or(added).unwrap_or_default();
        let located = provider.with_retries(|| provider.find_time(from, tip)).await.map_err(Error::msg)?;
        let until = located.history_starts_at.unwrap_or(tip.latest.at);
        let mut intents = Vec::new();
        for account in accounts.iter() {
            intents.extend(self.open_between(account, from, until).await?);
        }

        restart_at(checkpoint, located.place);
        if fault == Fault::Reset {
            let latest_epoch = self.bookkeeper.store.read(|db| db.epoch()).await?;
            checkpoint.epoch = latest_epoch.max(checkpoint.epoch + 1);
            for account in accounts {
                account.epoch = checkpoint.epoch.max(account.epoch + 1);
            }
        }
        Ok(Skipped { fault, from, until, intents })
    }

    async fn save(&self, mut checkpoint: Checkpoint, accounts: Vec<WatchedAccount>) -> anyhow::Result<Checkpoint> {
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

fn restart_at(checkpoint: &mut Checkpoint, place: Position) {
    checkpoint.cursor = place;
    checkpoint.start_at = None;
    checkpoint.fault = None;
    checkpoint.set_through(None);
}

struct Examined {
    provider: Arc<Provider>,
    tip: Tip,
    fault: Option<Fault>,
}

/// A provider whose chain goes on from the checkpoint, or else the best one and what is wrong with it.
async fn examine(checkpoint: &Checkpoint, providers: &Providers) -> anyhow::Result<Examined> {
    let mut first_faulty = None;
    for (provider, tip) in providers.reachable().await.map_err(Error::msg)? {
        let fault = fault_of(checkpoint, &provider, &tip).await?;
        let examined = Examined { provider, tip, fault };
        if fault.is_none() {
            return Ok(examined);
        }
        first_faulty.get_or_insert(examined);
    }
    first_faulty.with_context(|| format!("no source is set for {}", checkpoint.scope.abbreviated()))
}

async fn fault_of(checkpoint: &Checkpoint, provider: &Provider, tip: &Tip) -> anyhow::Result<Option<Fault>> {
    match continuity::check(provider, checkpoint, tip, false).await {
        Ok(()) => {}
        Err(SourceError::Fault(fault)) => return Ok(Some(fault)),
        Err(error) => bail!(provider.describe(&error)),
    }
    let Some(start_at) = checkpoint.start_at else { return Ok(None) };
    let (_, is_held) = Start::Time(start_at).locate(provider, tip).await?;
    Ok(if is_held { None } else { Some(Fault::Gap) })
}
