//! Proves the books against the chain: compare, and only then explain.
//!
//! A balance is read together with its ledger, and waits until the watcher has read through that ledger. If
//! the books agree, that one request was the whole cost. If not, `itemize.rs` reads the stretch again for
//! fees, trades, claims and missed payments. What still differs is stored as a discrepancy, and is looked for
//! again later. `schedule.rs` says when all this happens.
//!
//! Nothing here moves a cursor, and no failure here counts against a provider, so none delays a payment.

mod itemize;
mod schedule;
mod turns;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
    time::Duration,
};

pub(crate) use self::schedule::compare_forever;
use self::{
    itemize::{Itemizer, Search, held_assets},
    turns::Turns,
};
use super::{choose, confirm::Panel, reader::ReadError};
use crate::{
    books::{Bookkeeper, Reading},
    domain::{Account, Asset, Balance, Checkpoint, Discrepancy, LedgerClose, Stretch, WatchedAccount},
    lock,
    source::{AccountState, Holdings, Provider, Providers, SourceError, plausibility::NEAR_LEDGERS},
    store::{self, Db},
};

/// A known ledger that closed within this time stands for the present.
const RECENT: Duration = Duration::from_mins(1);
/// An account that is said not to exist, against all that the books know, must be said so this often.
const READINGS_TO_BELIEVE_ABSENCE: u32 = 10;

pub struct Comparer {
    bookkeeper: Bookkeeper,
    providers: Providers,
    turns: Turns,
    /// How many readings in a row have doubtfully said that the account does not exist.
    absences: Mutex<HashMap<Account, u32>>,
}

/// What became of a reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Compared,
    /// The watcher has yet to read through its ledger.
    TooEarly,
    Dropped,
}

/// An account, and how far its watcher has got.
struct Watched {
    account: WatchedAccount,
    checkpoint: Checkpoint,
    balances: Vec<Balance>,
}

impl Watched {
    fn load(db: &mut Db, account: &Account) -> store::Result<Option<Self>> {
        let Some(account) = db.account(account)? else { return Ok(None) };
        let Some(scope) = &account.checkpoint else { return Ok(None) };
        let Some(checkpoint) = db.checkpoint(scope)? else { return Ok(None) };
        Ok(Some(Self { balances: db.balances(&account.id)?, account, checkpoint }))
    }

    fn has_balance_of(&self, asset: &Asset) -> bool {
        self.balances.iter().any(|balance| balance.asset == *asset && balance.epoch == self.account.epoch)
    }

    /// The ledger through which its books are complete.
    fn through(&self) -> Option<LedgerClose> {
        self.checkpoint.complete_until().and(self.checkpoint.through())
    }
}

impl Comparer {
    /// `pace` is the time between the requests of long explanations.
    pub fn new(bookkeeper: Bookkeeper, providers: Providers, pace: Duration) -> Self {
        Self { bookkeeper, providers, turns: Turns::new(pace), absences: Mutex::default() }
    }

    async fn watched(&self, account: &Account) -> store::Result<Option<Watched>> {
        let account = account.clone();
        self.bookkeeper.store.read(move |db| Watched::load(db, &account)).await
    }

    /// Asks the first provider that answers. `accounts` must fit one request of its kind.
    pub async fn read(&self, accounts: &[Account]) -> store::Result<Vec<Reading>> {
        let mut all = Vec::new();
        for account in accounts {
            all.extend(self.watched(account).await?);
        }
        all.retain(|watched| watched.checkpoint.fault.is_none());
        if all.is_empty() {
            return Ok(Vec::new());
        }
        // In RPC's place, Horizon would get a request for each account.
        let mut providers = self.providers.clone();
        providers.0.retain(|it| it.source.comparison_cost(all.len(), Duration::ZERO).accounts_per_request >= all.len());
        let readings = choose::first_answer(&providers, |provider| self.read_from(provider, &all));
        Ok(readings.await.unwrap_or_default())
    }

    async fn read_from(&self, provider: Arc<Provider>, all: &[Watched]) -> Result<Vec<Reading>, SourceError> {
        // A watcher that is up to date knows a recent ledger, which spares asking for one.
        let now = self.bookkeeper.clock.now();
        let oldest_known = all.iter().map(Watched::through).min().flatten();
        let recent = match oldest_known.filter(|known| now.since(known.at) <= RECENT) {
            Some(known) => known,
            None => provider.shared_tip(None).await?.tip.latest,
        };

        let accounts: Vec<_> = all.iter().map(|watched| watched.account.id.clone()).collect();
        let told = provider.source.holdings(&accounts).await?;
        // A first balance has nothing to be checked against, so one answer is not enough.
        let is_first =
            |it: &Watched| !held_assets(&self.bookkeeper, &it.account.id).all(|asset| it.has_balance_of(asset));
        let told_again =
            if all.iter().any(is_first) { provider.source.holdings(&accounts).await? } else { told.clone() };

        let mut readings = Vec::new();
        for ((watched, holdings), again) in all.iter().zip(told).zip(told_again) {
            if is_first(watched) && (holdings.ledger, &holdings.amounts) != (again.ledger, &again.amounts) {
                continue;
            }
            // An older ledger is a server's that lags, and a much later one cannot have closed yet.
            let secs_since = u32::try_from(now.since(recent.at).as_secs()).unwrap_or(u32::MAX);
            let latest_possible = recent.ledger.saturating_add(secs_since).saturating_add(NEAR_LEDGERS);
            if (recent.ledger..=latest_possible).contains(&holdings.ledger) {
                readings.push(self.reading_of(&watched.account, holdings, recent));
            }
        }
        Ok(readings)
    }

    fn reading_of(&self, account: &WatchedAccount, holdings: Holdings, recent: LedgerClose) -> Reading {
        let mut amounts = BTreeMap::new();
        for asset in held_assets(&self.bookkeeper, &account.id) {
            amounts.insert(asset.clone(), holdings.amounts.get(asset).copied().unwrap_or_default());
        }
        let account_exists = !holdings.amounts.is_empty();
        let state = AccountState { exists: account_exists, trustlines: holdings.trustlines, ..AccountState::default() };
        let obstacles = state.obstacles(&account.id, self.bookkeeper.rules.assets.all());
        Reading {
            account: account.clone(),
            ledger: holdings.ledger,
            not_before: recent.at,
            amounts,
            account_exists,
            obstacles,
        }
    }

    /// Compares the reading with the books, explains what it can, and stores the result.
    pub async fn settle(&self, reading: &Reading) -> store::Result<Outcome> {
        let watched = self.watched(&reading.account.id).await?;
        let Some(watched) = watched.filter(|watched| watched.account.epoch == reading.account.epoch) else {
            return Ok(Outcome::Dropped);
        };
        let Some(through) = watched.through().filter(|through| through.ledger >= reading.ledger) else {
            return Ok(Outcome::TooEarly);
        };
        if reading.not_before > through.at {
            return Ok(Outcome::Dropped);
        }

        self.forget_balances_off_the_chain(&watched, through).await?;

        let mut in_doubt = self.stretch_in_doubt(reading).await?;
        for (provider, search) in self.searches() {
            let Some(stretch) = in_doubt else { break };
            self.search(&provider, search, &watched.account, stretch, through).await?;
            in_doubt = self.stretch_in_doubt(reading).await?;
        }
        if self.doubts_absence(reading, in_doubt.is_some()).await? || self.is_in_dispute(reading).await? {
            return Ok(Outcome::Dropped);
        }

        let merchant = reading.account.merchant.clone();
        let recorded = reading.clone();
        self.bookkeeper.transact(&merchant, move |tx| tx.record_comparison(&recorded)).await?;
        if let Some(Stretch { after, through }) = in_doubt {
            tracing::warn!(account = %reading.account.id, after, through, "a balance differs from the books");
        }
        Ok(Outcome::Compared)
    }

    /// A watcher can take a reset for a wrong cursor, and repair that. The last comparison is then at a ledger that
    /// the new chain may not reach for months, and every reading would seem older.
    async fn forget_balances_off_the_chain(&self, watched: &Watched, through: LedgerClose) -> store::Result<()> {
        let Watched { account, balances, .. } = watched;
        let is_off_the_chain = |balance: &Balance| {
            balance.epoch == account.epoch
                && balance.ledger > through.ledger.saturating_add(NEAR_LEDGERS)
                && balance.at <= through.at
        };
        if !balances.iter().any(is_off_the_chain) {
            return Ok(());
        }
        tracing::warn!(account = %account.id, "the last balance is not of this chain; comparing starts afresh");
        let id = account.id.clone();
        self.bookkeeper.transact(&account.merchant, move |tx| tx.db.delete_balances(&id)).await
    }

    async fn stretch_in_doubt(&self, reading: &Reading) -> store::Result<Option<Stretch>> {
        let reading = reading.clone();
        self.bookkeeper.store.read(move |db| reading.stretch_in_doubt(db)).await
    }

    /// Providers that differ on a transfer differ on the balance too, so neither's is kept.
    async fn is_in_dispute(&self, reading: &Reading) -> store::Result<bool> {
        let account = reading.account.id.clone();
        self.bookkeeper.store.read(move |db| db.has_unbooked_dispute(&account)).await
    }

    /// A provider's false 404 would otherwise look as if all the money had gone.
    async fn doubts_absence(&self, reading: &Reading, books_differ: bool) -> store::Result<bool> {
        let account = reading.account.clone();
        let is_doubtful = !reading.account_exists && (books_differ || self.has_only_transfers(account).await?);
        let mut absences = lock(&self.absences);
        if !is_doubtful {
            absences.remove(&reading.account.id);
            return Ok(false);
        }
        let times = absences.entry(reading.account.id.clone()).or_default();
        *times += 1;
        Ok(*times < READINGS_TO_BELIEVE_ABSENCE)
    }

    /// Whether the account has been paid, and has never been compared.
    async fn has_only_transfers(&self, account: WatchedAccount) -> store::Result<bool> {
        let job = move |db: &mut Db| {
            Ok(db.balances(&account.id)?.is_empty() && !super::evidence::latest_transfers(db, &account)?.is_empty())
        };
        self.bookkeeper.store.read(job).await
    }

    /// Looks once more for the cause of a discrepancy. Whatever is found takes its amount out of it.
    pub async fn explain(&self, discrepancy: &Discrepancy) -> store::Result<()> {
        let Some(watched) = self.watched(&discrepancy.account).await? else { return Ok(()) };
        if watched.account.epoch != discrepancy.epoch {
            return Ok(());
        }
        let Some(through) = watched.through() else { return Ok(()) };
        for (provider, search) in self.searches() {
            let Discrepancy { merchant, id, .. } = discrepancy.clone();
            match self.bookkeeper.store.read(move |db| db.discrepancy(&merchant, &id)).await {
                Ok(open) => self.search(&provider, search, &watched.account, open.stretch(), through).await?,
                Err(store::Error::NotFound(_)) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn searches(&self) -> Vec<(Arc<Provider>, Search)> {
        let providers = choose::second_opinion_first(&self.providers);
        providers.into_iter().flat_map(|provider| Search::ALL.map(|search| (provider.clone(), search))).collect()
    }

    async fn search(
        &self,
        provider: &Arc<Provider>,
        search: Search,
        account: &WatchedAccount,
        stretch: Stretch,
        known: LedgerClose,
    ) -> store::Result<()> {
        let ticket = self.turns.ticket().await;
        let panel = &Panel::new(self.bookkeeper.clone(), self.providers.clone());
        let mut itemizer = Itemizer { bookkeeper: &self.bookkeeper, panel, provider, account, known, ticket };
        match itemizer.run(search, stretch).await {
            Ok(()) => {}
            Err(ReadError::Provider(error)) => {
                let why = provider.failed_aside(&error);
                tracing::debug!(error = why, "cannot explain a balance");
            }
            Err(ReadError::Store(error)) => return Err(error),
        }
        Ok(())
    }
}
