//! Compares an account's history on the chain with the store, transfer by transfer.

use std::{
    collections::{BTreeMap, HashMap},
    pin::pin,
};

use anyhow::anyhow;
use futures_util::TryStreamExt;

use super::rescan::Start;
use crate::{
    books::Bookkeeper,
    domain::{Amount, Asset, Direction, Memo, Movement, Position, Time, Transfer, TransferStatus, WatchedAccount},
    source::{Provider, Target, Tip},
    store::{Db, IntentFilter, Window},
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
        let since = if let Some(Start::Time(time)) = from { time.max(self.account.since) } else { self.account.since };
        let last = self.read_through().await?.min(Position::end_of(tip.latest.ledger));
        let mut audit = Audit {
            first_ledger: after.next_ledger(),
            last_ledger: last.ledger(),
            is_cut_short: !is_held,
            ..Audit::default()
        };

        let (target, mut done) = (Target::account(&self.account.id), after);
        let mut pages = pin!(provider.pages(&target, after, tip));
        while done < last
            && let Some(page) = pages.try_next().await.map_err(|why| anyhow!(why))?
        {
            let end = if page.is_last { last } else { page.cursor.min(last) };
            let on_chain = page
                .found
                .movements
                .into_iter()
                .filter(|movement| movement.position <= end && movement.closed_at >= since);
            self.compare(on_chain.collect(), done, end, since, &mut audit).await?;
            done = end;
            (self.progress)(done.ledger().saturating_sub(after.ledger()), last.ledger().saturating_sub(after.ledger()));
        }
        self.check_intents(&mut audit).await?;
        Ok(audit)
    }

    async fn read_through(&self) -> anyhow::Result<Position> {
        let Some(scope) = self.account.reader.clone() else { return Ok(Position::MAX) };
        let checkpoint = self
            .bookkeeper
            .store
            .read(move |db| db.checkpoint(&scope))
            .await?
            .filter(|checkpoint| checkpoint.cursor != Position::MAX);
        let checkpoint = checkpoint.ok_or_else(|| anyhow!("the account {} has not been read yet", self.account.id))?;
        Ok(checkpoint.cursor.max(checkpoint.through_ledger.map(Position::end_of).unwrap_or_default()))
    }

    fn differs(&self, audit: &mut Audit, what: String) {
        audit.differences += 1;
        (self.report)(what);
    }

    async fn compare(
        &self,
        on_chain: Vec<Movement>,
        mut after: Position,
        end: Position,
        since: Time,
        audit: &mut Audit,
    ) -> anyhow::Result<()> {
        audit.transfers += on_chain.len() as u64;
        for movement in on_chain.iter().filter(|movement| movement.direction == Direction::In && movement.is_readable())
        {
            audit.totals.entry(movement.asset.clone()).or_default().received += movement.amount;
        }
        let mut on_chain: BTreeMap<_, _> =
            on_chain.into_iter().map(|movement| (movement.id(self.account.epoch), movement)).collect();
        while after < end {
            let merchant = self.account.merchant.clone();
            let mut stored = self
                .bookkeeper
                .store
                .read(move |db| db.transfers_between(&merchant, Position(after.0 + 1), end, BATCH))
                .await?;
            after = stored.get(BATCH - 1).map_or(end, |cut| Position(cut.movement.position.0 - 1));
            let is_in_range = |movement: &Movement| movement.position <= after && movement.account == self.account.id;
            stored.retain(|transfer| is_in_range(&transfer.movement) && transfer.epoch == self.account.epoch);
            for transfer in stored {
                let found = on_chain.remove(&transfer.id);
                if found.is_some() || transfer.movement.closed_at >= since {
                    self.compare_one(&transfer, found.as_ref(), audit);
                }
            }
        }
        for (id, movement) in on_chain {
            self.differs(audit, format!("{id}: on the chain but not in the store: {}", describe(&movement)));
        }
        Ok(())
    }

    fn compare_one(&self, stored: &Transfer, on_chain: Option<&Movement>, audit: &mut Audit) {
        let (id, movement) = (&stored.id, &stored.movement);
        if movement.is_readable() {
            *audit.totals.entry(movement.asset.clone()).or_default().stored.entry(stored.status).or_default() +=
                movement.amount;
        }
        match on_chain {
            None => self.differs(audit, format!("{id}: in the store but not on the chain: {}", describe(movement))),
            Some(found) if !found.is_readable() => {
                self.differs(audit, format!("{id}: cannot be read, so its amount is not accounted for"))
            }
            Some(found) if found != movement => {
                self.differs(
                    audit,
                    format!("{id}: differs: the store has {}; the chain has {}", describe(movement), describe(found)),
                );
            }
            Some(_) => {}
        }
    }

    /// Each intent's `paid_amount` must be the sum of its credited transfers.
    async fn check_intents(&self, audit: &mut Audit) -> anyhow::Result<()> {
        let mut window = Window::first(BATCH);
        loop {
            let (account, part) = (self.account.clone(), window.clone());
            let (wrong, next) = self.bookkeeper.store.read(move |db| unbalanced_intents(db, &account, &part)).await?;
            wrong.into_iter().for_each(|what| self.differs(audit, what));
            window.after = next;
            if window.after.is_none() {
                return Ok(());
            }
        }
    }
}

fn unbalanced_intents(
    db: &mut Db,
    account: &WatchedAccount,
    window: &Window,
) -> crate::store::Result<(Vec<String>, Option<crate::store::Cursor>)> {
    let page = db.list_intents(&account.merchant, &IntentFilter::default(), window)?;
    let intents: Vec<_> = page.items.iter().filter(|intent| intent.account == account.id).collect();
    let mut credited: HashMap<_, Amount> = HashMap::new();
    for transfer in db.transfers_of(&account.merchant, &intents.iter().map(|intent| &intent.id).collect::<Vec<_>>())? {
        if let Some(intent) = transfer.intent.filter(|_| transfer.status == TransferStatus::Credited) {
            *credited.entry(intent).or_default() += transfer.movement.amount;
        }
    }
    let wrong = intents.iter().filter_map(|intent| {
        let sum = credited.get(&intent.id).copied().unwrap_or_default();
        (sum != intent.paid).then(|| {
            format!("payment {}: paid_amount is {}, but its credited transfers add up to {sum}", intent.id, intent.paid)
        })
    });
    Ok((wrong.collect(), page.next))
}

fn describe(movement: &Movement) -> String {
    if !movement.is_readable() {
        return "an unreadable record".into();
    }
    let Movement { amount, asset, recipient, closed_at, .. } = movement;
    let sender = movement.payer().map_or_else(String::new, |sender| sender.to_string());
    let reference =
        movement.muxed_id.map(Memo::Id).or_else(|| movement.memo.clone()).map(|memo| memo.value()).unwrap_or_default();
    format!(
        "{amount} {asset} from {sender} to {recipient}, reference {reference:?}, at {closed_at} in {}",
        movement.tx_hash.as_deref().unwrap_or_default()
    )
}
