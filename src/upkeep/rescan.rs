//! Reads the chain again from a given point, and steps over a gap or a reset when told to.

use std::{pin::pin, str::FromStr, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail};
use futures_util::TryStreamExt;

use crate::{
    books::{Batch, Bookkeeper, Owners},
    domain::{
        Account, Fault, Intent, Position, Reader, Reason, Scope, Time, Transfer, WatchedAccount, reconcile::CLOCK_SKEW,
    },
    merchants::Directory,
    source::{Provider, Providers, SourceError, Target, Tip},
    store::{self, Db, IntentFilter, Signal, TransferFilter, Window},
};

/// No intent lives longer than this, so none made earlier was open during a gap.
const LONGEST_TTL: Duration = Duration::from_hours(30 * 24);

/// How many of a merchant's unreadable records one rescan looks out for. Another run takes the next.
const MAX_STAND_INS: usize = 1000;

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
                    provider.persist(|| provider.locate(time, tip)).await.map_err(|why| anyhow!(why))?;
                (place, starts_at.is_none_or(|start| start <= time + CLOCK_SKEW))
            }
        })
    }
}

pub struct Rescan<'a> {
    pub keeper: &'a Bookkeeper,
    /// Where the reader stands, if absent.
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
        mut reader: Reader,
        providers: &Providers,
        announce: &dyn Fn(&Skipped) -> std::io::Result<()>,
        progress: &dyn Fn(u32, u32),
    ) -> anyhow::Result<Rescanned> {
        let scope = reader.scope.clone();
        let mut accounts = self.keeper.store.read(move |db| db.accounts_of(&scope)).await?;
        let (provider, tip, fault) = examine(&reader, providers).await?;
        let mut report = Rescanned::default();
        if let Some(fault) = fault {
            if !self.accept_gap {
                bail!("{}: {}", reader.scope, fault.explanation());
            }
            announce(&self.skip(&mut reader, &mut accounts, fault, &provider, &tip).await?)?;
            reader = self.save(reader, accounts.clone()).await?;
        }

        // Never from later than the reader stands: transfers must be stored in chain order.
        let mut after = reader.resume().max(Position::before(tip.oldest));
        if let Some(time) = reader.start_at {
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
        let mut stand_ins = self.stand_ins(accounts.clone(), after).await?;
        let owners: Arc<Owners> = Arc::new(accounts.into_iter().collect());
        let target = self.only.as_ref().map_or_else(
            || Target { scope: reader.scope.clone(), accounts: Arc::new(owners.watchlist()) },
            Target::account,
        );

        let (first, mut cursor) = (after.ledger(), after);
        let mut pages = pin!(provider.pages(&target, after, &tip));
        while let Some(page) = pages.try_next().await.map_err(|why| anyhow!(why))? {
            for again in page.found.movements.iter().filter(|movement| !movement.is_readable()) {
                stand_ins.retain(|stand_in| stand_in.id != again.id(stand_in.epoch));
            }
            report.read += page.found.movements.len() + page.found.emissions.len();
            let batch = Batch {
                scope: reader.scope.clone(),
                epoch: reader.epoch,
                owners: owners.clone(),
                found: page.found,
                advance: None,
            };
            report.new += self.keeper.commit(batch).await?.1;
            cursor = page.cursor;
            progress(cursor.ledger().saturating_sub(first), tip.latest.ledger.saturating_sub(first));
        }
        // What could now be read and moved no money has had nothing to replace its stand-in.
        stand_ins.retain(|stand_in| stand_in.movement.position <= cursor);
        self.keeper
            .store
            .write(move |db| stand_ins.iter().try_for_each(|stand_in| db.delete_unreadable(stand_in)))
            .await?;
        if reader.fault.is_some() && target.scope == reader.scope {
            // This source had the history that the service's own lacks, and the gap is now filled.
            (reader.cursor, reader.start_at, reader.fault) = (cursor, None, None);
            reader.set_through(Some(tip.latest));
            self.save(reader, Vec::new()).await?;
        }
        Ok(report)
    }

    /// The accounts' unreadable records after `after`.
    async fn stand_ins(&self, accounts: Vec<WatchedAccount>, after: Position) -> store::Result<Vec<Transfer>> {
        let job = move |db: &mut Db| {
            let (filter, mut found) =
                (TransferFilter { reason: Some(Reason::Unreadable), ..TransferFilter::default() }, Vec::new());
            for account in accounts {
                let is_its = |one: &Transfer| {
                    one.movement.account == account.id && one.epoch == account.epoch && one.movement.position > after
                };
                found.extend(
                    db.list_transfers(&account.merchant, &filter, &Window::first(MAX_STAND_INS))?
                        .items
                        .into_iter()
                        .filter(is_its),
                );
            }
            Ok(found)
        };
        self.keeper.store.read(job).await
    }

    /// Moves `reader` and `accounts` past the fault, without saving them.
    async fn skip(
        &self,
        reader: &mut Reader,
        accounts: &mut [WatchedAccount],
        fault: Fault,
        provider: &Provider,
        tip: &Tip,
    ) -> anyhow::Result<Skipped> {
        let added = accounts.iter().map(|account| account.since).min();
        let from = reader.start_at.into_iter().chain(reader.through_at).min().or(added).unwrap_or_default();
        let (place, starts_at) = provider.persist(|| provider.locate(from, tip)).await.map_err(|why| anyhow!(why))?;
        let until = starts_at.unwrap_or(tip.latest.at);
        let mut intents = Vec::new();
        for account in accounts.iter() {
            intents.extend(self.open_between(account, from, until).await?);
        }

        (reader.cursor, reader.start_at, reader.fault) = (place, None, None);
        reader.set_through(None);
        if fault == Fault::Reset {
            reader.epoch = self.keeper.store.read(|db| db.epoch()).await?.max(reader.epoch + 1);
            accounts.iter_mut().for_each(|account| account.epoch = reader.epoch.max(account.epoch + 1));
        }
        Ok(Skipped { fault, from, until, intents })
    }

    async fn save(&self, mut reader: Reader, accounts: Vec<WatchedAccount>) -> anyhow::Result<Reader> {
        let saving = Directory::edit(&self.keeper.store, &self.keeper.clock, move |directory| {
            let db = &mut *directory.db;
            // A stopped watcher may have noted its fault since the reader was loaded, and nothing else.
            reader.version = db
                .reader(&reader.scope)?
                .filter(|stored| stored.fault.is_some())
                .map_or(reader.version, |stored| stored.version);
            db.advance_reader(&mut reader)?;
            let mut latest = db.epoch()?.max(reader.epoch);
            for account in accounts {
                latest = latest.max(account.epoch);
                db.account(&account.id)?
                    .map_or(Ok(()), |stored| db.save_account(&WatchedAccount { epoch: account.epoch, ..stored }))?;
            }
            db.set_epoch(latest)?;
            db.signal(Signal::Readers);
            Ok(reader)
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
            let page =
                self.keeper.store.read(move |db| db.list_intents(&merchant, &IntentFilter::default(), &part)).await?;
            open.extend(page.items.into_iter().filter(was_open));
            window.after = page.next;
            if window.after.is_none() {
                return Ok(open);
            }
        }
    }
}

/// A provider whose chain goes on from the reader, or else the best one and what is wrong with it.
async fn examine(reader: &Reader, providers: &Providers) -> anyhow::Result<(Arc<Provider>, Tip, Option<Fault>)> {
    let mut faulty = None;
    for (provider, tip) in providers.reachable().await.map_err(|why| anyhow!(why))? {
        let fault = match (provider.check(reader, &tip, false).await, reader.start_at) {
            (Err(SourceError::Fault(fault)), _) => fault,
            (Err(error), _) => bail!(provider.describe(&error)),
            (Ok(()), Some(time)) if !Start::Time(time).locate(&provider, &tip).await?.1 => Fault::Gap,
            (Ok(()), _) => return Ok((provider, tip, None)),
        };
        faulty.get_or_insert((provider, tip, Some(fault)));
    }
    faulty.with_context(|| format!("no source is set for {}", Scope::abbreviated(&reader.scope)))
}
