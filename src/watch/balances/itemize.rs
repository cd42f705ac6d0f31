//! Reads a stretch of one account's history again, and stores what the books lack.

use std::{collections::HashMap, ops::RangeInclusive, sync::Arc};

use super::turns::Ticket;
use crate::{
    books::{Bookkeeper, Coverage},
    domain::{
        Account, Adjustment, AdjustmentKind, AnyTransfer, Asset, Cause, Changes, Direction, Found, LedgerClose, Method,
        Movement, OnChain, Position, Seen, Stretch, Time, WatchedAccount,
    },
    source::{Activity, Details, FEW_TRADES, Fee, Provider, Target, plausibility},
    store::{self, Db},
    watch::{
        confirm::Panel,
        reader::{Known, ReadError, Reader, Witness},
    },
};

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

/// What the books hold of one page of activity.
struct Stored {
    by_position: HashMap<Position, Booked>,
    /// A trade without its hash might be counted a second time.
    needs_hashes: bool,
}

/// What the books hold of one operation.
#[derive(Default)]
struct Booked {
    transfers: Vec<Movement>,
    adjustments: Vec<Adjustment>,
}

impl Booked {
    fn explains(&self, activity: &Activity) -> bool {
        // What a path payment cost its sender is in no transfer, and may be in no list.
        let is_own_path = |it: &Movement| it.method == Method::PathPayment && it.direction == Direction::Out;
        if self.adjustments.is_empty() && (self.transfers.is_empty() || self.transfers.iter().any(is_own_path)) {
            return false;
        }
        let mut rest = activity.changes.beyond(&self.transfers);
        for adjustment in self.adjustments.iter().filter(|it| it.close() == activity.close()) {
            rest.add(&adjustment.asset, -adjustment.amount);
        }
        rest.is_empty()
    }
}

pub(super) struct Itemizer<'a> {
    pub bookkeeper: &'a Bookkeeper,
    pub panel: &'a Panel,
    pub provider: &'a Arc<Provider>,
    pub account: &'a WatchedAccount,
    /// A ledger at or after the stretch's end, which all that is read must fit with.
    pub known: LedgerClose,
    pub ticket: Ticket<'a>,
}

impl Itemizer<'_> {
    /// Reads as much of the stretch as the provider holds.
    pub async fn run(&mut self, search: Search, stretch: Stretch) -> Result<(), ReadError> {
        let tip = self.provider.shared_tip(None).await?.tip;
        let last = stretch.through.min(tip.latest.ledger);
        let mut next = Some(Position::end_of(stretch.after).max(Position::before(tip.oldest)));
        while let Some(after) = next.filter(|after| *after < Position::end_of(last)) {
            self.ticket.take_turn().await;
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
        let (Some(first), Some(last)) = (part.items.first(), part.items.last()) else { return Ok(part.next) };
        let times = first.closed_at..=last.closed_at;
        let positions = part.items.iter().map(|activity| activity.position).collect();
        let mut stored = self.stored_at(positions, times).await?;
        let mut lacking = Vec::new();
        for activity in part.items {
            let booked = stored.by_position.remove(&activity.position).unwrap_or_default();
            if !booked.explains(&activity) {
                lacking.push((activity, booked));
            }
        }

        let is_new_trade = |(activity, booked): &(Activity, Booked)| {
            activity.is_trade && booked.transfers.is_empty() && (activity.tx_hash.is_some() || !stored.needs_hashes)
        };
        if lacking.iter().filter(|lack| is_new_trade(lack)).count() > FEW_TRADES {
            let mut adjustments = Vec::new();
            for (trade, booked) in lacking.extract_if(.., |lack| is_new_trade(lack)) {
                let tx_hash = trade.tx_hash.as_deref();
                adjustments.extend(self.adjustments_for(
                    &trade,
                    tx_hash,
                    AdjustmentKind::Trade,
                    &trade.changes,
                    &booked,
                ));
            }
            self.store_adjustments(adjustments).await?;
        }
        for (activity, booked) in lacking {
            self.ticket.take_turn().await;
            self.look_up(activity, &booked).await?;
        }
        Ok(part.next)
    }

    async fn look_up(&self, mut activity: Activity<'_>, booked: &Booked) -> Result<(), ReadError> {
        let Details { tx_hash, changes, seen, kind } = activity.details.as_mut().await?;
        let mut adjustments = Vec::new();
        // Beside a transfer of an unknown amount, the rest is unknown too.
        if let Some(movements) = seen.iter().map(Seen::readable).collect::<Option<Vec<_>>>()
            && let Some(kind) = kind
        {
            adjustments = self.adjustments_for(&activity, Some(&tx_hash), kind, &changes.beyond(movements), booked);
        }
        self.store_seen(seen).await?;
        Ok(self.store_adjustments(adjustments).await?)
    }

    fn adjustments_for(
        &self,
        activity: &Activity,
        tx_hash: Option<&str>,
        kind: AdjustmentKind,
        changes: &Changes,
        booked: &Booked,
    ) -> Vec<Adjustment> {
        let position = activity.position;
        if position.operation_index().is_none() {
            return Vec::new();
        }
        let cause = match tx_hash {
            Some(tx_hash) => Cause::Operation { tx_hash, position },
            None => Cause::Place { epoch: self.account.epoch, position },
        };
        let mut adjustments = Vec::new();
        for (asset, amount) in changes.iter() {
            let mut new = Adjustment::new(self.account, &cause, activity.close(), kind, asset.clone(), amount);
            // A reading with a hash and one without are of the same operation all the same.
            let is_earlier_reading =
                |it: &&Adjustment| it.asset == new.asset && it.tx_hash.is_some() != tx_hash.is_some();
            if let Some(earlier) = booked.adjustments.iter().find(is_earlier_reading) {
                new.id = earlier.id.clone();
            }
            adjustments.push(new);
        }
        adjustments
    }

    async fn payments(&mut self, witness: &Witness, after: Position, last: u32) -> Result<(), ReadError> {
        let known = Known::new(&self.bookkeeper.store, Some(self.known));
        let target = Target::account(&self.account.id);
        let mut reader =
            Reader::new(witness, target, after, known).through(Position::end_of(last)).skipping_dropped(Position::MAX);
        while let Some(page) = reader.next().await? {
            self.store_seen(page.found.seen).await?;
            self.ticket.take_turn().await;
        }
        Ok(())
    }

    fn check(&self, closes: impl Iterator<Item = LedgerClose>) -> Result<(), ReadError> {
        Ok(plausibility::check_closes(closes, Some(self.known), self.bookkeeper.clock.now())?)
    }

    async fn stored_at(&self, positions: Vec<Position>, times: RangeInclusive<Time>) -> store::Result<Stored> {
        let account = self.account.clone();

        let job = move |db: &mut Db| {
            let mut by_position: HashMap<_, Booked> = HashMap::new();
            let transfers = db.transfers_at(&account.merchant, &positions)?;
            for transfer in transfers.into_iter().filter_map(AnyTransfer::into_readable) {
                if transfer.movement.account == account.id && transfer.epoch == account.epoch {
                    by_position.entry(transfer.movement.position).or_default().transfers.push(transfer.movement);
                }
            }
            for adjustment in db.adjustments_at(&account, &positions)? {
                by_position.entry(adjustment.position.unwrap_or_default()).or_default().adjustments.push(adjustment);
            }
            Ok(Stored { by_position, needs_hashes: db.has_unplaced_trade(&account.merchant, times)? })
        };
        self.bookkeeper.store.read(job).await
    }

    /// They go the way of any other transfer, so a missed payment is credited and announced.
    async fn store_seen(&self, seen: Vec<Seen>) -> Result<(), ReadError> {
        if seen.is_empty() {
            return Ok(());
        }
        let found = Found { seen, contract_events: Vec::new() };
        plausibility::check_times(&found, Some(self.known), self.bookkeeper.clock.now())?;
        // The watcher has passed it all. What has to wait for a second provider is found again by the next search.
        self.panel.store(&Coverage::of_account(self.account), self.provider, found, Time::NEVER).await?;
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
