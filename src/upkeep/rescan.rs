//! Reads the chain again from a given point, and steps over a gap or a reset when told to.

use anyhow::{Error, bail};

use super::skip::{self, Examined, Skipper};
pub use super::{skip::Skipped, start::Start};
use crate::{
    books::{Bookkeeper, Coverage},
    domain::{
        Account, Checkpoint, Fault, Mark, Movement, Position, Reason, Time, Transfer, WatchScope, WatchedAccount, Why,
        chain::identity::TransferKey,
    },
    source::{Found, Page, Provider, Providers, SourceError, Target, Tip},
    store::{self, Db, TransferFilter, Window},
    watch::{FALSE_NOT_FOUND, continuity::Continuation, has_history},
};

/// How many of a merchant's unreadable records one rescan looks out for. Another run takes the next.
const MAX_PLACEHOLDERS: usize = 1000;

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

/// One checkpoint's rescan in progress.
struct Rereading<'a> {
    provider: &'a Provider,
    tip: &'a Tip,
    checkpoint: &'a Checkpoint,
    after: Position,
    coverage: Coverage,
    placeholders: Vec<Transfer>,
    report: Rescanned,
}

impl Rescan<'_> {
    /// Whether there is anything for `--accept-gap` to accept.
    pub async fn is_history_missing(&self, checkpoint: &Checkpoint, providers: &Providers) -> anyhow::Result<bool> {
        let Examined { provider, tip, continuation } = skip::examine(self.bookkeeper, checkpoint, providers).await?;
        if matches!(continuation, Continuation::Blocked(_)) {
            return Ok(true);
        }
        let Some(from) = self.from else { return Ok(false) };
        let (_, is_held) = from.locate(&provider, &tip).await?;
        Ok(!is_held)
    }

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
        let Examined { provider, tip, continuation } = skip::examine(self.bookkeeper, &checkpoint, providers).await?;
        let skipper = Skipper { bookkeeper: self.bookkeeper };
        // A stopped watcher is left where this source has brought it, and not on the edge of a history.
        let mut moves_checkpoint = checkpoint.fault.is_some();
        match continuation {
            Continuation::From(next) => checkpoint = next,
            Continuation::NotYet(_) => bail!(
                "{}: the source has not reached the start of watching; check the clock, and let `serve` run first",
                checkpoint.scope
            ),
            Continuation::Blocked(fault @ (Fault::Gap | Fault::Reset)) if self.accept_gap => {
                announce(&skipper.skip(&mut checkpoint, &mut accounts, fault, &provider, &tip).await?)?;
                checkpoint = skipper.save(checkpoint, accounts.clone()).await?;
                moves_checkpoint = true;
            }
            Continuation::Blocked(fault) => bail!("{}: {}", checkpoint.scope, fault.explanation()),
        }

        let after = self.first_place(&checkpoint, &provider, &tip).await?;
        let accounts = self.accounts_to_read(accounts);
        let mut rereading = Rereading {
            provider: &provider,
            tip: &tip,
            checkpoint: &checkpoint,
            after,
            placeholders: self.placeholders(accounts.clone(), after).await?,
            coverage: Coverage::new(checkpoint.scope.clone(), checkpoint.epoch, accounts),
            report: Rescanned::default(),
        };
        let mut reached = Position::MAX;
        for target in self.targets(&rereading) {
            reached = reached.min(self.read(&mut rereading, &target, progress).await?);
        }

        let Rereading { report, .. } = rereading;
        let covers_checkpoint = self.only.is_none() || checkpoint.scope != WatchScope::Network;
        if moves_checkpoint && covers_checkpoint {
            self.hand_back(checkpoint, reached, &provider, &tip).await?;
        }
        Ok(report)
    }

    /// The accounts one by one, or the checkpoint's whole scope, whichever costs less.
    fn targets(&self, rereading: &Rereading) -> Vec<Target> {
        let accounts = rereading.coverage.target.accounts.clone();
        let scope = rereading.checkpoint.scope.clone();
        let ledgers = rereading.tip.latest.ledger.saturating_sub(rereading.after.ledger());
        let is_cheaper = rereading.provider.source.is_cheaper_by_account(accounts.len(), ledgers);
        if scope != WatchScope::Network || (self.only.is_none() && !is_cheaper) || accounts.is_empty() {
            return vec![Target { scope, accounts }];
        }
        let mut accounts: Vec<_> = accounts.iter().collect();
        accounts.sort();
        accounts.into_iter().map(Target::account).collect()
    }

    /// Gives the place reached.
    async fn read(
        &self,
        rereading: &mut Rereading<'_>,
        target: &Target,
        progress: &dyn Fn(u32, u32),
    ) -> anyhow::Result<Position> {
        let Rereading { provider, tip, after, .. } = *rereading;
        let is_its_own = |placeholder: &mut Transfer| target.accounts.contains(&placeholder.movement.account);
        let mut placeholders: Vec<_> = rereading.placeholders.extract_if(.., is_its_own).collect();

        let mut cursor = after;
        // The watcher may go on from where this ends, so the end needs two witnesses.
        let mut has_seen_end = false;
        loop {
            let Page { found, cursor: reached, is_last } = self.page(provider, target, cursor, tip).await?;
            if is_last && has_seen_end && reached == cursor {
                break;
            }
            has_seen_end = is_last;

            for still_unreadable in found.movements.iter().filter(|movement| !movement.is_readable()) {
                placeholders.retain(|placeholder| !stands_for(placeholder, still_unreadable));
            }
            rereading.report.read += found.movements.len() + found.contract_events.len();
            rereading.report.new += self.bookkeeper.observe(&rereading.coverage, found, None).await?.new;
            cursor = reached;
            progress(cursor.ledger().saturating_sub(after.ledger()), tip.latest.ledger.saturating_sub(after.ledger()));
        }

        // What could now be read and moved no money has had nothing to replace its placeholder.
        placeholders.retain(|placeholder| placeholder.movement.position <= cursor);
        self.bookkeeper.delete_placeholders(placeholders).await?;
        Ok(cursor)
    }

    async fn page(&self, provider: &Provider, target: &Target, after: Position, tip: &Tip) -> anyhow::Result<Page> {
        let must_be_listed = match &target.scope {
            WatchScope::Account(account) => has_history(self.bookkeeper, account, tip).await?,
            _ => false,
        };
        let ask = || async move {
            match provider.page_if_listed(target, after, tip).await? {
                Some(page) => Ok(page),
                None if must_be_listed => Err(SourceError::Failed(FALSE_NOT_FOUND.into())),
                None => Ok(Page { found: Found::default(), cursor: after, is_last: true }),
            }
        };
        provider.with_retries(ask).await.map_err(Error::msg)
    }

    /// Puts the checkpoint shortly before the tip, where any source has history. It proves nothing:
    /// the watcher reads the last stretch again, and finds its own two witnesses.
    async fn hand_back(
        &self,
        checkpoint: Checkpoint,
        reached: Position,
        provider: &Provider,
        tip: &Tip,
    ) -> anyhow::Result<()> {
        provider.with_retries(|| provider.source.confirm(tip)).await.map_err(Error::msg)?;
        let (recent, _) = Start::Time(tip.latest.at - self.bookkeeper.rules.rewind()).locate(provider, tip).await?;
        let checkpoint = checkpoint.rewind(Mark::Place(recent.max(reached)), Why::Rescan);
        match (Skipper { bookkeeper: self.bookkeeper }).save(checkpoint, Vec::new()).await {
            // A running watcher has gone on by itself.
            Err(error) if matches!(error.downcast_ref(), Some(store::Error::Fenced)) => Ok(()),
            saved => saved.and(Ok(())),
        }
    }

    /// Never later than the checkpoint stands: transfers must be stored in chain order.
    async fn first_place(&self, checkpoint: &Checkpoint, provider: &Provider, tip: &Tip) -> anyhow::Result<Position> {
        let Some(from) = self.from else { return Ok(checkpoint.cursor) };
        let (place, is_held) = from.locate(provider, tip).await?;
        if !is_held && !self.accept_gap {
            let oldest = tip.oldest;
            bail!("the source's history starts at ledger {oldest}, after --from; start there, or add --accept-gap");
        }
        Ok(place.min(checkpoint.cursor))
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
}

/// A provider may have given the placeholder a wrong position, and so a wrong id.
fn stands_for(placeholder: &Transfer, record: &Movement) -> bool {
    let has_its_key = TransferKey::of(record).is_some_and(|key| TransferKey::of(&placeholder.movement) == Some(key));
    has_its_key || placeholder.id == record.id(placeholder.epoch)
}
