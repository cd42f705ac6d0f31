//! Compares an account's history on the chain with the store, transfer by transfer. It reads as a rescan does, and
//! writes nothing.

mod consistency;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
};

use anyhow::bail;

pub use self::consistency::SecondCopies;
use super::start::{Beginning, Start};
use crate::{
    books::Bookkeeper,
    domain::{
        Amount, AnyTransfer, Asset, Checkpoint, Direction, Memo, Method, Movement, OnChain, Position, Seen, Time,
        TransferId, TransferStatus, WatchedAccount, chain::identity::TransferKey,
    },
    source::{SourceKind, Target, Thoroughness, Tip},
    store,
    watch::{
        Headway,
        reader::{Known, Reader, Witness},
    },
};

/// Stored transfers or intents read at once. No operation has this many transfers.
const BATCH: usize = 2000;

#[derive(Default)]
pub struct Totals {
    /// By the chain's account.
    pub received: Amount,
    /// By the store's, for each status.
    pub stored: BTreeMap<TransferStatus, Amount>,
}

/// What was asked for, and could not be compared.
pub enum Uncompared {
    BeforeHistory,
    /// So many ledgers left the source's history before they were read.
    Dropped(u32),
    /// The stretch was only sampled for holes.
    UnseenHoles,
    /// The stretch is empty, or the watcher has yet to reach it.
    Everything,
}

#[derive(Default)]
pub struct Audit {
    pub first_ledger: u32,
    pub last_ledger: u32,
    pub uncompared: Vec<Uncompared>,
    pub transfers: u64,
    pub totals: BTreeMap<Asset, Totals>,
    pub differences: u64,
    /// Those of the differences that no rescan can mend.
    pub stored_twice: u64,
}

/// A transfer that a provider gave a wrong position lies in one stretch on the chain, and in another in the store.
#[derive(Default)]
struct Displaced {
    /// Seen on the chain, and not yet passed in the store.
    on_chain: HashSet<TransferId>,
    /// Passed in the store, and not yet seen on the chain. At most [`BATCH`] wait.
    in_store: BTreeMap<TransferId, AnyTransfer>,
}

pub struct Auditor<'a> {
    pub bookkeeper: &'a Bookkeeper,
    pub account: &'a WatchedAccount,
    /// Told each difference as it is found.
    pub report: &'a dyn Fn(String),
    pub show: &'a dyn Fn(Headway),
}

impl Auditor<'_> {
    /// Reads as far as the watcher has, so that what is merely new is no difference.
    pub async fn run(&self, witness: &Witness, from: Option<Start>, until: Option<Start>) -> anyhow::Result<Audit> {
        let checkpoint = self.checkpoint().await?;
        let Beginning { after, is_held } = from.unwrap_or(Start::Time(self.account.since)).locate(witness).await?;
        let mut period = match from {
            None => self.account.since..Time::NEVER,
            Some(Start::Time(time)) => time..Time::NEVER,
            Some(Start::Ledger(_)) => Time::EPOCH..Time::NEVER,
        };
        let mut last = self.last_place(checkpoint.as_ref(), &witness.tip).await?;
        match until {
            Some(Start::Ledger(ledger)) => last = last.min(Position::before(ledger)),
            Some(Start::Time(time)) => period.end = time,
            None => {}
        }
        // The ledgers are those that are surely within the period.
        let named_last = match until {
            Some(end @ Start::Time(_)) => last.min(end.locate(witness).await?.after),
            _ => last,
        };
        let mut audit =
            Audit { first_ledger: after.next_ledger(), last_ledger: named_last.ledger(), ..Audit::default() };
        if !is_held {
            audit.uncompared.push(Uncompared::BeforeHistory);
        }
        if after >= last || period.is_empty() {
            audit.uncompared.push(Uncompared::Everything);
        }
        let thoroughness = if from.is_some() { Thoroughness::EveryLedger } else { Thoroughness::Sampled };
        let can_have_holes = witness.provider.kind == SourceKind::Horizon;
        if can_have_holes && thoroughness.skips(named_last.ledger().saturating_sub(after.ledger())) > 0 {
            audit.uncompared.push(Uncompared::UnseenHoles);
        }
        if let Some(hole) = witness.hole_between(after, named_last, thoroughness).await? {
            bail!("the source lacks {hole}, so they cannot be compared; use another, or leave them out with --from");
        }

        // After a reset that is still to be accepted, the last ledger read is of no use for checking pages.
        let through = checkpoint.filter(|it| it.fault.is_none()).and_then(|it| it.through());
        let known = Known::new(&self.bookkeeper.store, through);
        let mut reader = Reader::new(witness, Target::account(&self.account.id), after, known)
            .through(last)
            .skipping_dropped(Position::MAX);
        let mut displaced = Displaced::default();
        let mut doubted = None;
        while let Some(page) = reader.next_with_retries().await? {
            let end = if reader.is_done() { last } else { page.cursor };
            // A search that finds nothing moves the cursor all the same, and may be one wrong reply.
            let is_first_empty = page.found.is_empty() && doubted != Some(page.after);
            if is_first_empty && !self.stored_after(page.after, end).await?.transfers.is_empty() {
                doubted = Some(page.after);
                reader.ask_again(&page);
                continue;
            }
            let mut on_chain = page.found.seen;
            let passes_the_period = on_chain.iter().any(|seen| seen.heading().closed_at >= period.end);
            on_chain.retain(|seen| period.contains(&seen.heading().closed_at));
            let unseen = self.compare_by_transaction(on_chain, &mut displaced, &mut audit).await?;
            self.compare_by_id(unseen, page.after..end, &period, &mut displaced, &mut audit).await?;
            if passes_the_period {
                break;
            }
            (self.show)(reader.headway());
        }
        if reader.dropped > 0 {
            audit.uncompared.push(Uncompared::Dropped(reader.dropped));
        }
        for transfer in displaced.in_store.values() {
            self.compare_one(transfer, None, &mut audit);
        }
        Ok(audit)
    }

    /// `None` for an account that is no longer watched.
    async fn checkpoint(&self) -> anyhow::Result<Option<Checkpoint>> {
        let account = self.account.id.clone();
        let checkpoint = self.bookkeeper.store.read(move |db| db.checkpoint_of(&account)).await?;
        if checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.place().is_none()) {
            bail!("the account {} has not been read yet", self.account.id);
        }
        Ok(checkpoint)
    }

    /// The stream stores transfers ahead of the cursor, and those are compared too.
    async fn last_place(&self, checkpoint: Option<&Checkpoint>, tip: &Tip) -> store::Result<Position> {
        let read = checkpoint.and_then(|it| it.place().max(it.through_ledger.map(Position::end_of)));
        let Some(read) = read.filter(|read| *read < tip.end()) else { return Ok(tip.end()) };
        let streamed = self.stored_after(read, tip.end()).await?;
        Ok(streamed.transfers.last().map_or(read, |transfer| transfer.heading().position))
    }

    fn differs(&self, audit: &mut Audit, what: String) {
        audit.differences += 1;
        (self.report)(what);
    }

    /// Compares each movement with what is stored of its transaction, in any epoch and at any position.
    /// Gives those that are not stored there, by the ids that they would have.
    async fn compare_by_transaction(
        &self,
        on_chain: Vec<Seen>,
        displaced: &mut Displaced,
        audit: &mut Audit,
    ) -> store::Result<BTreeMap<TransferId, Seen>> {
        let merchant = self.account.merchant.clone();
        let hashes: Vec<_> = on_chain.iter().filter_map(|seen| seen.heading().tx_hash.map(str::to_owned)).collect();
        let stored = self
            .bookkeeper
            .store
            .read(move |db| db.transfers_in_transactions(&merchant, hashes.iter().map(String::as_str)))
            .await?;
        let mut copies_by_key: HashMap<_, Vec<&AnyTransfer>> = HashMap::new();
        for transfer in &stored {
            if let Some(key) = TransferKey::of(&transfer.movement) {
                copies_by_key.entry(key).or_default().push(transfer);
            }
        }

        let mut unseen = BTreeMap::new();
        for seen in &on_chain {
            audit.transfers += 1;
            if let Seen::Movement(movement @ Movement { direction: Direction::In, .. }) = seen {
                audit.totals.entry(movement.asset.clone()).or_default().received += movement.amount;
            }
            let Some(copies) = TransferKey::of(seen).and_then(|key| copies_by_key.get(&key)) else {
                unseen.insert(seen.id(self.account.epoch), seen.clone());
                continue;
            };
            for copy in copies {
                self.compare_one(copy, Some(seen), audit);
                let was_passed = displaced.in_store.remove(&copy.id).is_some();
                if !was_passed && copy.epoch == self.account.epoch {
                    displaced.on_chain.insert(copy.id.clone());
                }
            }
        }
        Ok(unseen)
    }

    /// Passes through what this epoch has stored after the start of `stretch` and through its end.
    async fn compare_by_id(
        &self,
        mut unseen: BTreeMap<TransferId, Seen>,
        stretch: Range<Position>,
        period: &Range<Time>,
        displaced: &mut Displaced,
        audit: &mut Audit,
    ) -> store::Result<()> {
        let mut after = stretch.start;
        while after < stretch.end {
            let stored = self.stored_after(after, stretch.end).await?;
            for transfer in stored.transfers {
                let was_compared = displaced.on_chain.remove(&transfer.id);
                if was_compared {
                    continue;
                }
                match unseen.remove(&transfer.id) {
                    Some(found) => self.compare_one(&transfer, Some(&found), audit),
                    None if !period.contains(&transfer.heading().closed_at) => {}
                    // No list of payments has a claim. The comparison of balances vouches for it.
                    None if let Seen::Movement(claim @ Movement { method: Method::Claim, .. }) = &transfer.movement => {
                        audit.totals.entry(claim.asset.clone()).or_default().received += claim.amount;
                        self.compare_one(&transfer, Some(&transfer.movement), audit);
                    }
                    None if displaced.in_store.len() < BATCH => {
                        displaced.in_store.insert(transfer.id.clone(), transfer);
                    }
                    None => self.compare_one(&transfer, None, audit),
                }
            }
            after = stored.end;
        }
        for (id, movement) in unseen {
            self.differs(audit, format!("{id}: on the chain but not in the store: {}", describe(&movement)));
        }
        Ok(())
    }

    async fn stored_after(&self, after: Position, last: Position) -> store::Result<StoredStretch> {
        let merchant = self.account.merchant.clone();
        let first = Position(after.0 + 1);
        let mut transfers =
            self.bookkeeper.store.read(move |db| db.transfers_between(&merchant, first, last, BATCH)).await?;
        // A full batch may end inside an operation, which then waits for the next.
        let end = match transfers.get(BATCH - 1) {
            Some(cut) => Position(cut.heading().position.0 - 1),
            None => last,
        };
        transfers.retain(|transfer| transfer.heading().position <= end);
        transfers
            .retain(|transfer| *transfer.heading().account == self.account.id && transfer.epoch == self.account.epoch);
        Ok(StoredStretch { transfers, end })
    }

    fn compare_one(&self, stored: &AnyTransfer, on_chain: Option<&Seen>, audit: &mut Audit) {
        let AnyTransfer { id, movement, status, .. } = stored;
        if let Seen::Movement(movement) = movement {
            let totals = audit.totals.entry(movement.asset.clone()).or_default();
            *totals.stored.entry(*status).or_default() += movement.amount;
        }
        let difference = match on_chain {
            None => format!("in the store but not on the chain: {}", describe(movement)),
            Some(Seen::Unreadable(_)) => "cannot be read, so its amount is not accounted for".into(),
            Some(found @ Seen::Movement(read)) => {
                let in_our_place = Movement { position: stored.heading().position, ..read.clone() };
                if *movement == Seen::Movement(in_our_place) {
                    return;
                }
                format!("differs: the store has {}; the chain has {}", describe(movement), describe(found))
            }
        };
        self.differs(audit, format!("{id}: {difference}"));
    }
}

/// The account's stored transfers, of whole operations, through `end`.
struct StoredStretch {
    transfers: Vec<AnyTransfer>,
    end: Position,
}

fn describe(seen: &Seen) -> String {
    let Seen::Movement(movement) = seen else { return "an unreadable record".into() };
    let Movement { amount, asset, recipient, closed_at, .. } = movement;
    let sender = movement.payer().map(|sender| sender.to_string()).unwrap_or_default();
    let reference = match movement.muxed_id {
        Some(id) => id.to_string(),
        None => movement.memo.as_ref().map(Memo::value).unwrap_or_default(),
    };
    let hash = movement.tx_hash.as_deref().unwrap_or_default();
    format!("{amount} {asset} from {sender} to {recipient}, reference {reference:?}, at {closed_at} in {hash}")
}
