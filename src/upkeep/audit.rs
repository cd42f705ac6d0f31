//! Compares an account's history on the chain with the store, transfer by transfer.

use std::{
    collections::{BTreeMap, HashMap},
    pin::pin,
};

use anyhow::bail;
use futures_util::TryStreamExt;

use super::rescan::Start;
use crate::{
    books::Bookkeeper,
    domain::{
        Amount, Asset, Direction, Intent, Memo, Movement, Position, Time, Transfer, TransferStatus, WatchedAccount,
    },
    source::{Provider, Target, Tip},
    store::{self, Db, IntentFilter, Page, Window},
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
        let (after, is_held) = from.unwrap_or(Start::Time(self.account.since)).locate(provider, tip).await?;
        let since = match from {
            Some(Start::Time(time)) => time.max(self.account.since),
            _ => self.account.since,
        };
        let last = self.read_through().await?.map_or(tip.end(), |read| read.min(tip.end()));
        let mut audit = Audit {
            first_ledger: after.next_ledger(),
            last_ledger: last.ledger(),
            is_cut_short: !is_held,
            ..Audit::default()
        };

        let target = Target::account(&self.account.id);
        let mut pages = pin!(provider.pages(&target, after, tip));
        let mut done = after;
        while done < last {
            let Some(page) = pages.try_next().await.map_err(anyhow::Error::msg)? else { break };
            let end = if page.is_last { last } else { page.cursor.min(last) };
            let mut on_chain = page.found.movements;
            on_chain.retain(|movement| movement.position <= end && movement.closed_at >= since);
            self.compare(on_chain, done, end, since, &mut audit).await?;
            done = end;
            (self.progress)(done.ledger().saturating_sub(after.ledger()), last.ledger().saturating_sub(after.ledger()));
        }
        self.check_intents(&mut audit).await?;
        Ok(audit)
    }

    /// How far the watcher has read. `None` for an account that is no longer watched.
    async fn read_through(&self) -> anyhow::Result<Option<Position>> {
        let Some(scope) = self.account.reader.clone() else { return Ok(None) };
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

    /// Compares the stretch after `after`, through `end`.
    async fn compare(
        &self,
        on_chain: Vec<Movement>,
        mut after: Position,
        end: Position,
        since: Time,
        audit: &mut Audit,
    ) -> anyhow::Result<()> {
        let mut unseen = BTreeMap::new();
        for movement in on_chain {
            audit.transfers += 1;
            if movement.direction == Direction::In && movement.is_readable() {
                audit.totals.entry(movement.asset.clone()).or_default().received += movement.amount;
            }
            unseen.insert(movement.id(self.account.epoch), movement);
        }

        while after < end {
            let stored = self.stored_after(after, end).await?;
            for transfer in stored.transfers {
                let found = unseen.remove(&transfer.id);
                if found.is_some() || transfer.movement.closed_at >= since {
                    self.compare_one(&transfer, found.as_ref(), audit);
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
            Some(found) if found != movement => {
                format!("differs: the store has {}; the chain has {}", describe(movement), describe(found))
            }
            Some(_) => return,
        };
        self.differs(audit, format!("{id}: {difference}"));
    }

    /// Each intent's `paid_amount` must be the sum of its credited transfers.
    async fn check_intents(&self, audit: &mut Audit) -> anyhow::Result<()> {
        let mut window = Window::first(BATCH);
        loop {
            let account = self.account.clone();
            let part = window.clone();
            let unbalanced = self.bookkeeper.store.read(move |db| unbalanced_intents(db, &account, &part)).await?;
            for difference in unbalanced.items {
                self.differs(audit, difference);
            }
            if unbalanced.next.is_none() {
                return Ok(());
            }
            window.after = unbalanced.next;
        }
    }
}

/// The account's stored transfers, of whole operations, through `end`.
struct StoredStretch {
    transfers: Vec<Transfer>,
    end: Position,
}

/// Describes each intent in the window whose `paid_amount` is wrong.
fn unbalanced_intents(db: &mut Db, account: &WatchedAccount, window: &Window) -> store::Result<Page<String>> {
    let page = db.list_intents(&account.merchant, &IntentFilter::default(), window)?;
    let intents: Vec<_> = page.items.iter().filter(|intent| intent.account == account.id).collect();
    let ids: Vec<_> = intents.iter().map(|intent| &intent.id).collect();

    let mut credited: HashMap<_, Amount> = HashMap::new();
    for transfer in db.transfers_of(&account.merchant, &ids)? {
        if transfer.status == TransferStatus::Credited
            && let Some(intent) = transfer.intent
        {
            *credited.entry(intent).or_default() += transfer.movement.amount;
        }
    }

    let mut differences = Vec::new();
    for Intent { id, paid, .. } in intents {
        let sum = credited.get(id).copied().unwrap_or_default();
        if sum != *paid {
            differences
                .push(format!("payment {id}: paid_amount is {paid}, but its credited transfers add up to {sum}"));
        }
    }
    Ok(Page { items: differences, next: page.next })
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
