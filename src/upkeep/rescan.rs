//! Reads the chain again from a given point, and steps over a gap or a reset when told to.

use anyhow::{Result, bail};

use super::{Skipped, Start, skip::Skipper};
use crate::{
    books::{Bookkeeper, Coverage},
    domain::{
        Account, AnyTransfer, Checkpoint, Fault, Mark, OnChain, Position, Reason, Seen, Time, WatchScope,
        WatchedAccount, Why, chain::identity::TransferKey,
    },
    source::{Hole, Providers, Target, Thoroughness::EveryLedger},
    store::{self, Db, TransferFilter, Window},
    watch::{
        Headway,
        choose::{self, Choice},
        confirm::Panel,
        reader::{Known, Reader, Witness},
    },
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
    pub disputed: usize,
}

impl Rescan<'_> {
    /// Whether there is anything for `--accept-gap` to accept.
    pub async fn is_history_missing(&self, checkpoint: &Checkpoint, providers: &Providers) -> Result<bool> {
        let witness = match choose::for_command(providers, self.bookkeeper, checkpoint).await? {
            Choice::Provider(witness, _) | Choice::NotYet(witness, _) => witness,
            Choice::Fault(..) => return Ok(true),
            Choice::AllFailed(why) => bail!(why),
        };
        let Some(from) = self.from else { return Ok(false) };
        let beginning = from.locate(&witness).await?;
        Ok(!beginning.is_held || witness.hole_between(beginning.after, Position::MAX, EveryLedger).await?.is_some())
    }

    /// `announce` is told of a gap before it is skipped.
    pub async fn run(
        &self,
        mut checkpoint: Checkpoint,
        providers: &Providers,
        announce: &dyn Fn(&Skipped) -> std::io::Result<()>,
        show: &dyn Fn(Headway),
    ) -> Result<Rescanned> {
        let scope = checkpoint.scope.clone();
        let mut accounts = self.bookkeeper.store.read(move |db| db.accounts_of(&scope)).await?;
        let skipper = Skipper { bookkeeper: self.bookkeeper };
        // A stopped watcher is left where this source has brought it, and not on the edge of a history.
        let mut moves_checkpoint = checkpoint.fault.is_some();
        let witness = match choose::for_command(providers, self.bookkeeper, &checkpoint).await? {
            Choice::Provider(witness, next) => {
                checkpoint = next;
                witness
            }
            Choice::Fault(fault @ (Fault::Gap | Fault::Reset), Some(witness)) if self.accept_gap => {
                announce(&skipper.skip(&mut checkpoint, &mut accounts, fault, &witness).await?)?;
                checkpoint = skipper.save(checkpoint, accounts.clone()).await?;
                moves_checkpoint = true;
                witness
            }
            Choice::Fault(fault, _) => bail!("{}: {}", checkpoint.scope, fault.explanation()),
            Choice::NotYet(..) => bail!(
                "{}: the source has not reached the start of watching; check the clock, and let `serve` run first",
                checkpoint.scope
            ),
            Choice::AllFailed(why) => bail!(why),
        };

        let covers_checkpoint = self.only.is_none() || checkpoint.scope != WatchScope::Network;
        // Before the reading, which may take so long that the tip can no longer be confirmed.
        let recent =
            if moves_checkpoint && covers_checkpoint { Some(self.recent_place(&witness).await?) } else { None };
        let after = self.first_place(&checkpoint, &witness).await?;
        let accounts = self.accounts_to_read(accounts);
        if !self.accept_gap
            && let Some(hole) = witness.hole_between(after, Position::MAX, EveryLedger).await?
        {
            bail!("the source lacks {hole}; start after them with --from, or add --accept-gap");
        }
        let mut placeholders = self.placeholders(accounts.clone(), after).await?;
        let coverage = Coverage::new(checkpoint.scope.clone(), checkpoint.epoch, accounts);
        let panel = Panel::new(self.bookkeeper.clone(), providers.clone());
        let mut report = Rescanned::default();
        let mut reached = Position::MAX;
        // What the watcher has read is only read again, so it is no gap if the source drops it meanwhile.
        let may_skip_to = if self.accept_gap { Position::MAX } else { checkpoint.cursor };
        for target in self.targets(&coverage.target, after, &witness) {
            let own = placeholders.extract_if(.., |it| target.accounts.contains(it.heading().account)).collect();
            let known = Known::new(&self.bookkeeper.store, checkpoint.through());
            let mut reader = Reader::new(&witness, target, after, known).skipping_dropped(may_skip_to);
            self.read(&mut reader, &panel, &coverage, own, &mut report, show).await?;
            reached = reached.min(reader.cursor());
            if reader.skipped_to > checkpoint.cursor {
                announce(&skipper.dropped_meanwhile(&coverage, reader.skipped_to, &witness).await?)?;
            }
        }

        if let Some(recent) = recent {
            self.hand_back(&checkpoint, recent.max(reached)).await?;
        }
        Ok(report)
    }

    /// The accounts one by one, or the checkpoint's whole scope, whichever costs less.
    fn targets(&self, whole: &Target, after: Position, Witness { provider, tip }: &Witness) -> Vec<Target> {
        let ledgers = tip.latest.ledger.saturating_sub(after.ledger());
        let is_cheaper = provider.source.is_cheaper_by_account(whole.accounts.len(), ledgers);
        let is_shared = whole.scope == WatchScope::Network && !whole.accounts.is_empty();
        if is_shared && (is_cheaper || self.only.is_some()) { whole.for_each_account() } else { vec![whole.clone()] }
    }

    /// `placeholders` are the stored ones that the reader will pass.
    async fn read(
        &self,
        reader: &mut Reader<'_>,
        panel: &Panel,
        coverage: &Coverage,
        mut placeholders: Vec<AnyTransfer>,
        report: &mut Rescanned,
        show: &dyn Fn(Headway),
    ) -> Result<()> {
        let mut passed = Vec::new();
        while let Some(page) = reader.next_with_retries().await? {
            for still_unreadable in page.found.seen.iter().filter(|seen| matches!(seen, Seen::Unreadable(_))) {
                placeholders.retain(|placeholder| !stands_for(placeholder, still_unreadable));
                passed.retain(|placeholder| !stands_for(placeholder, still_unreadable));
            }
            let is_in_page =
                |it: &mut AnyTransfer| page.after < it.heading().position && it.heading().position <= page.cursor;
            passed.extend(placeholders.extract_if(.., is_in_page));

            report.read += page.found.len();
            let stored = panel.store_all(coverage, &reader.witness.provider, page.found).await?;
            report.new += stored.new;
            report.disputed += stored.disputed;
            show(reader.headway());
        }
        if reader.dropped > 0 {
            tracing::warn!("the source dropped {} ledgers while it was read, and they were skipped", reader.dropped);
        }
        // What could now be read and moved no money has had nothing to replace its placeholder.
        let mut without_money = Vec::new();
        for placeholder in passed {
            let ledger = placeholder.heading().position.ledger();
            let (start, end) = (Position::before(ledger), Position::end_of(ledger));
            let is_held = reader.witness.hole_between(start, end, EveryLedger).await?.is_none();
            if is_held && panel.finds_no_money_in(coverage, &reader.witness.provider, &placeholder.movement).await? {
                without_money.push(placeholder);
            }
        }
        Ok(self.bookkeeper.delete_placeholders(without_money).await?)
    }

    /// Shortly before the tip, where any source has history.
    async fn recent_place(&self, witness: &Witness) -> Result<Position> {
        let Witness { provider, tip } = witness;
        provider.with_retries(|| provider.source.confirm(tip)).await?;
        let mut place = Start::Time(tip.latest.at - self.bookkeeper.rules.rewind()).locate(witness).await?.after;
        while let Some(Hole(missing)) = witness.hole_between(place, Position::MAX, EveryLedger).await? {
            place = Position::before(missing.end);
        }
        Ok(place)
    }

    /// It proves nothing: the watcher reads on from `place`, and finds its own two witnesses.
    async fn hand_back(&self, checkpoint: &Checkpoint, place: Position) -> Result<()> {
        let checkpoint = checkpoint.rewind(Mark::Place(place), Why::Rescan);
        match (Skipper { bookkeeper: self.bookkeeper }).save(checkpoint, Vec::new()).await {
            // A running watcher has gone on by itself.
            Err(error) if matches!(error.downcast_ref(), Some(crate::Error::Store(store::Error::Fenced))) => Ok(()),
            saved => saved.and(Ok(())),
        }
    }

    /// Never later than the checkpoint stands: transfers must be stored in chain order.
    async fn first_place(&self, checkpoint: &Checkpoint, witness: &Witness) -> Result<Position> {
        let Some(from) = self.from else { return Ok(checkpoint.cursor) };
        let beginning = from.locate(witness).await?;
        if !beginning.is_held && !self.accept_gap {
            let oldest = witness.tip.oldest;
            bail!("the source's history starts at ledger {oldest}, after --from; start there, or add --accept-gap");
        }
        Ok(beginning.after.min(checkpoint.cursor))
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
    async fn placeholders(&self, accounts: Vec<WatchedAccount>, after: Position) -> store::Result<Vec<AnyTransfer>> {
        let job = move |db: &mut Db| {
            let filter = TransferFilter { reason: Some(Reason::Unreadable), ..TransferFilter::default() };
            let mut placeholders = Vec::new();
            for account in accounts {
                let page = db.list_transfers(&account.merchant, &filter, &Window::first(MAX_PLACEHOLDERS))?;
                for transfer in page.items {
                    let is_its_own = *transfer.heading().account == account.id && transfer.epoch == account.epoch;
                    if is_its_own && transfer.heading().position > after {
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
fn stands_for(placeholder: &AnyTransfer, record: &Seen) -> bool {
    let has_its_key = TransferKey::of(record).is_some_and(|key| TransferKey::of(&placeholder.movement) == Some(key));
    has_its_key || placeholder.id == record.id(placeholder.epoch)
}
