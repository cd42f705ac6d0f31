//! Reads a stretch of one account's history again, and stores what the books lack.

use std::{collections::HashMap, sync::Arc, time::Duration};

use crate::{
    books::{Bookkeeper, Coverage},
    domain::{
        Account, Adjustment, AdjustmentKind, AnyTransfer, Asset, Cause, Direction, LedgerClose, Method, Movement,
        OnChain, Position, Seen, Stretch, WatchedAccount,
    },
    source::{Activity, Details, Fee, Found, Provider, Target, plausibility},
    store,
    watch::reader::{Known, ReadError, Reader, Witness},
};

/// So many requests of one search follow each other at once. Later ones are paced, to leave the watchers their share.
const UNPACED_REQUESTS: u32 = 10;

#[derive(Clone, Copy)]
pub(super) enum Search {
    Fees,
    /// Everything that touched a balance, which also shows a payment that its own list left out.
    Activity,
    Payments,
}

impl Search {
    /// The likeliest cause comes first, and the searches end once the books agree.
    pub const ALL: [Self; 3] = [Self::Fees, Self::Activity, Self::Payments];
}

pub(super) struct Itemizer<'a> {
    pub bookkeeper: &'a Bookkeeper,
    pub provider: &'a Arc<Provider>,
    pub account: &'a WatchedAccount,
    /// A ledger at or after the stretch's end, which all that is read must fit with.
    pub known: LedgerClose,
    pub pace: Duration,
    pub requests: u32,
}

impl Itemizer<'_> {
    /// Reads as much of the stretch as the provider holds.
    pub async fn run(&mut self, search: Search, stretch: Stretch) -> Result<(), ReadError> {
        let tip = self.provider.shared_tip(None).await?.tip;
        let last = stretch.through.min(tip.latest.ledger);
        let mut next = Some(Position::end_of(stretch.after).max(Position::before(tip.oldest)));
        while let Some(after) = next.filter(|after| *after < Position::end_of(last)) {
            self.take_turn().await;
            next = match search {
                Search::Fees => self.fees(after, last).await?,
                Search::Activity => self.activity(after, last).await?,
                Search::Payments => {
                    return self.payments(&Witness { provider: self.provider.clone(), tip }, after, last).await;
                }
            };
        }
        Ok(())
    }

    async fn take_turn(&mut self) {
        self.requests += 1;
        if self.requests > UNPACED_REQUESTS && !self.pace.is_zero() {
            tokio::time::sleep(self.pace).await;
        }
    }

    async fn fees(&self, after: Position, last: u32) -> Result<Option<Position>, ReadError> {
        let part = self.provider.source.fees(&self.account.id, after, last).await?;
        self.check(part.items.iter().map(|fee| fee.close))?;

        let as_adjustment = |Fee { tx_hash, close, amount }: Fee| {
            let cause = Cause::Fee { tx_hash: &tx_hash };
            Adjustment::new(self.account, &cause, close, AdjustmentKind::Fee, Asset::Native, -amount)
        };
        self.store_adjustments(part.items.into_iter().map(as_adjustment).collect()).await?;
        Ok(part.next)
    }

    async fn activity(&mut self, after: Position, last: u32) -> Result<Option<Position>, ReadError> {
        let part = self.provider.source.activity(&self.account.id, after, last).await?;
        self.check(part.items.iter().map(Activity::close))?;
        let mut stored = self.stored_at(part.items.iter().map(|activity| activity.position).collect()).await?;

        for activity in part.items {
            let transfers = stored.remove(&activity.position).unwrap_or_default();
            // What a path payment cost its sender is in no transfer.
            let is_own_path = |it: &Movement| it.method == Method::PathPayment && it.direction == Direction::Out;
            let is_in_the_books = !transfers.is_empty()
                && !transfers.iter().any(is_own_path)
                && activity.changes.beyond(&transfers).is_empty();
            if !is_in_the_books {
                self.take_turn().await;
                let (position, close) = (activity.position, activity.close());
                self.store_details(position, close, activity.details.await?).await?;
            }
        }
        Ok(part.next)
    }

    async fn store_details(&self, position: Position, close: LedgerClose, details: Details) -> Result<(), ReadError> {
        let Details { tx_hash, changes, seen, kind } = details;
        let mut adjustments = Vec::new();
        // Beside a transfer of an unknown amount, the rest is unknown too.
        if let Some(movements) = seen.iter().map(Seen::readable).collect::<Option<Vec<_>>>()
            && let Some((kind, index)) = kind.zip(position.operation_index())
        {
            let cause = Cause::Operation { tx_hash: &tx_hash, index };
            for (asset, amount) in changes.beyond(movements).iter() {
                adjustments.push(Adjustment::new(self.account, &cause, close, kind, asset.clone(), amount));
            }
        }
        self.store_seen(seen).await?;
        Ok(self.store_adjustments(adjustments).await?)
    }

    async fn payments(&mut self, witness: &Witness, after: Position, last: u32) -> Result<(), ReadError> {
        let known = Known::new(&self.bookkeeper.store, Some(self.known));
        let target = Target::account(&self.account.id);
        let mut reader =
            Reader::new(witness, target, after, known).through(Position::end_of(last)).skipping_dropped(Position::MAX);
        while let Some(page) = reader.next().await? {
            self.store_seen(page.found.seen).await?;
            self.take_turn().await;
        }
        Ok(())
    }

    fn check(&self, closes: impl Iterator<Item = LedgerClose>) -> Result<(), ReadError> {
        Ok(plausibility::check_closes(closes, Some(self.known), self.bookkeeper.clock.now())?)
    }

    async fn stored_at(&self, positions: Vec<Position>) -> store::Result<HashMap<Position, Vec<Movement>>> {
        let merchant = self.account.merchant.clone();
        let mut by_position: HashMap<_, Vec<_>> = HashMap::new();
        let stored = self.bookkeeper.store.read(move |db| db.transfers_at(&merchant, &positions)).await?;
        for transfer in stored.into_iter().filter_map(AnyTransfer::into_readable) {
            if transfer.movement.account == self.account.id && transfer.epoch == self.account.epoch {
                by_position.entry(transfer.movement.position).or_default().push(transfer.movement);
            }
        }
        Ok(by_position)
    }

    /// They go the way of any other transfer, so a missed payment is credited and announced.
    async fn store_seen(&self, seen: Vec<Seen>) -> Result<(), ReadError> {
        if seen.is_empty() {
            return Ok(());
        }
        let found = Found { seen, contract_events: Vec::new() };
        plausibility::check_times(&found, Some(self.known), self.bookkeeper.clock.now())?;
        self.bookkeeper.observe(&Coverage::of_account(self.account), found, None).await?;
        Ok(())
    }

    async fn store_adjustments(&self, mut adjustments: Vec<Adjustment>) -> store::Result<()> {
        let is_held = |asset: &Asset| held_assets(self.bookkeeper, &self.account.id).any(|held| held == asset);
        adjustments.retain(|adjustment| is_held(&adjustment.asset) && !adjustment.amount.is_zero());
        if adjustments.is_empty() {
            return Ok(());
        }
        self.bookkeeper.transact(&self.account.merchant, move |tx| tx.adjust(&adjustments)).await
    }
}

/// An issuer has no balance of its own asset.
pub(super) fn held_assets<'a>(bookkeeper: &'a Bookkeeper, account: &'a Account) -> impl Iterator<Item = &'a Asset> {
    bookkeeper.rules.assets.all().iter().filter(move |asset| asset.issuer() != Some(account))
}
