//! Compares an account's history on the chain with the store, transfer by transfer.

mod consistency;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
    pin::pin,
};

use anyhow::bail;
use futures_util::TryStreamExt;

use super::rescan::Start;
use crate::{
    books::Bookkeeper,
    domain::{
        Amount, Asset, Direction, Memo, Method, Movement, Position, Time, Transfer, TransferId, TransferStatus,
        WatchedAccount, chain::identity::TransferKey,
    },
    source::{Provider, Target, Tip},
    store,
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

#[derive(Default)]
pub struct Audit {
    pub first_ledger: u32,
    pub last_ledger: u32,
    /// The source's history starts later than was asked for.
    pub is_cut_short: bool,
    pub transfers: u64,
    pub totals: BTreeMap<Asset, Totals>,
    pub differences: u64,
}

/// An audit, and the differences among its own that no rescan can mend.
pub(crate) struct Findings {
    pub audit: Audit,
    pub stored_twice: u64,
}

/// A transfer that a provider gave a wrong position lies in one stretch on the chain, and in another in the store.
#[derive(Default)]
struct Displaced {
    /// Seen on the chain, and not yet passed in the store.
    on_chain: HashSet<TransferId>,
    /// Passed in the store, and not yet seen on the chain. At most [`BATCH`] wait.
    in_store: BTreeMap<TransferId, Transfer>,
}

pub struct Auditor<'a> {
    pub bookkeeper: &'a Bookkeeper,
    pub account: &'a WatchedAccount,
    /// Told each difference as it is found.
    pub report: &'a dyn Fn(String),
    /// Told the ledgers done and the ledgers in all.
    pub progress: &'a dyn Fn(u32, u32),
}

impl Auditor<'_> {
    /// Reads as far as the watcher has, so that what is merely new is no difference.
    pub async fn run(&self, provider: &Provider, tip: &Tip, from: Option<Start>) -> anyhow::Result<Audit> {
        Ok(self.examine(provider, tip, from, None).await?.audit)
    }

    pub(crate) async fn examine(
        &self,
        provider: &Provider,
        tip: &Tip,
        from: Option<Start>,
        until: Option<Start>,
    ) -> anyhow::Result<Findings> {
        let (after, is_held) = from.unwrap_or(Start::Time(self.account.since)).locate(provider, tip).await?;
        let since = match from {
            Some(Start::Time(time)) => time.max(self.account.since),
            _ => self.account.since,
        };
        let mut last = self.last_place(tip).await?;
        let mut before = Time::NEVER;
        match until {
            Some(Start::Ledger(ledger)) => last = last.min(Position::before(ledger)),
            Some(Start::Time(time)) => before = time,
            None => {}
        }
        let period = since..before;
        let mut audit = Audit {
            first_ledger: after.next_ledger(),
            last_ledger: last.ledger(),
            is_cut_short: !is_held,
            ..Audit::default()
        };

        let stored_twice = self.check_copies(&mut audit).await?;

        let mut displaced = Displaced::default();
        let target = Target::account(&self.account.id);
        let mut pages = pin!(provider.pages(&target, after, tip));
        let mut done = after;
        while done < last {
            let Some(page) = pages.try_next().await.map_err(anyhow::Error::msg)? else { break };
            let end = if page.is_last { last } else { page.cursor.min(last) };
            let mut on_chain = page.found.movements;
            let passes_the_period = on_chain.iter().any(|movement| movement.closed_at >= period.end);
            on_chain.retain(|movement| movement.position <= end && period.contains(&movement.closed_at));
            let unseen = self.compare_by_transaction(on_chain, &mut displaced, &mut audit).await?;
            self.compare_by_id(unseen, done..end, &period, &mut displaced, &mut audit).await?;
            if passes_the_period {
                audit.last_ledger = end.ledger();
                break;
            }
            done = end;
            (self.progress)(done.ledger().saturating_sub(after.ledger()), last.ledger().saturating_sub(after.ledger()));
        }
        for transfer in displaced.in_store.values() {
            self.compare_one(transfer, None, &mut audit);
        }
        self.check_intents(&mut audit).await?;
        Ok(Findings { audit, stored_twice })
    }

    /// The stream stores transfers ahead of the cursor, and those are compared too.
    async fn last_place(&self, tip: &Tip) -> anyhow::Result<Position> {
        let read = match self.read_through().await? {
            Some(read) if read < tip.end() => read,
            _ => return Ok(tip.end()),
        };
        let streamed = self.stored_after(read, tip.end()).await?;
        Ok(streamed.transfers.last().map_or(read, |transfer| transfer.movement.position))
    }

    /// How far the watcher has read. `None` for an account that is no longer watched.
    async fn read_through(&self) -> anyhow::Result<Option<Position>> {
        let Some(scope) = self.account.checkpoint.clone() else { return Ok(None) };
        let checkpoint = self.bookkeeper.store.read(move |db| db.checkpoint(&scope)).await?;
        let Some(checkpoint) = checkpoint.filter(|checkpoint| checkpoint.place().is_some()) else {
            bail!("the account {} has not been read yet", self.account.id);
        };
        let proved = checkpoint.through_ledger.map(Position::end_of);
        Ok(checkpoint.place().max(proved))
    }

    fn differs(&self, audit: &mut Audit, what: String) {
        audit.differences += 1;
        (self.report)(what);
    }

    /// Compares each movement with what is stored of its transaction, in any epoch and at any position.
    /// Gives those that are not stored there, by the ids that they would have.
    async fn compare_by_transaction(
        &self,
        on_chain: Vec<Movement>,
        displaced: &mut Displaced,
        audit: &mut Audit,
    ) -> store::Result<BTreeMap<TransferId, Movement>> {
        let merchant = self.account.merchant.clone();
        let wanted = on_chain.clone();
        let stored =
            self.bookkeeper.store.read(move |db| db.transfers_in_transactions(&merchant, wanted.iter())).await?;
        let mut copies_by_key: HashMap<_, Vec<&Transfer>> = HashMap::new();
        for transfer in &stored {
            if let Some(key) = TransferKey::of(&transfer.movement) {
                copies_by_key.entry(key).or_default().push(transfer);
            }
        }

        let mut unseen = BTreeMap::new();
        for movement in &on_chain {
            audit.transfers += 1;
            if movement.direction == Direction::In && movement.is_readable() {
                audit.totals.entry(movement.asset.clone()).or_default().received += movement.amount;
            }
            let Some(copies) = TransferKey::of(movement).and_then(|key| copies_by_key.get(&key)) else {
                unseen.insert(movement.id(self.account.epoch), movement.clone());
                continue;
            };
            for copy in copies {
                self.compare_one(copy, Some(movement), audit);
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
        mut unseen: BTreeMap<TransferId, Movement>,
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
                    None if !period.contains(&transfer.movement.closed_at) => {}
                    // No list of payments has a claim. The comparison of balances vouches for it.
                    None if transfer.movement.method == Method::Claim => {
                        audit.totals.entry(transfer.movement.asset.clone()).or_default().received +=
                            transfer.movement.amount;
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
            Some(cut) => Position(cut.movement.position.0 - 1),
            None => last,
        };
        transfers.retain(|transfer| transfer.movement.position <= end);
        transfers
            .retain(|transfer| transfer.movement.account == self.account.id && transfer.epoch == self.account.epoch);
        Ok(StoredStretch { transfers, end })
    }

    fn compare_one(&self, stored: &Transfer, on_chain: Option<&Movement>, audit: &mut Audit) {
        let Transfer { id, movement, status, .. } = stored;
        if movement.is_readable() {
            let totals = audit.totals.entry(movement.asset.clone()).or_default();
            *totals.stored.entry(*status).or_default() += movement.amount;
        }
        let difference = match on_chain {
            None => format!("in the store but not on the chain: {}", describe(movement)),
            Some(found) if !found.is_readable() => "cannot be read, so its amount is not accounted for".into(),
            Some(found) if *movement != (Movement { position: movement.position, ..found.clone() }) => {
                format!("differs: the store has {}; the chain has {}", describe(movement), describe(found))
            }
            Some(_) => return,
        };
        self.differs(audit, format!("{id}: {difference}"));
    }
}

/// The account's stored transfers, of whole operations, through `end`.
struct StoredStretch {
    transfers: Vec<Transfer>,
    end: Position,
}

fn describe(movement: &Movement) -> String {
    if !movement.is_readable() {
        return "an unreadable record".into();
    }
    let Movement { amount, asset, recipient, closed_at, .. } = movement;
    let sender = movement.payer().map(|sender| sender.to_string()).unwrap_or_default();
    let reference = match movement.muxed_id {
        Some(id) => id.to_string(),
        None => movement.memo.as_ref().map(Memo::value).unwrap_or_default(),
    };
    let hash = movement.tx_hash.as_deref().unwrap_or_default();
    format!("{amount} {asset} from {sender} to {recipient}, reference {reference:?}, at {closed_at} in {hash}")
}
