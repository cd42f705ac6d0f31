//! Ledgers of scripted transactions.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    time::Duration,
};

use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Tx,
    applied::{Applied, ListedPayment},
    balances::Balances,
    envelope, lock,
};
use crate::{
    clock::Clock,
    domain::{Account, Address, Amount, Asset, Network, Position, Time},
};

/// How far apart the empty ledgers before the first scripted one are.
const PREHISTORY_SPACING: Duration = Duration::from_secs(5);
/// How far apart the positions of two transactions are.
const NEXT_TRANSACTION: i64 = 1 << 12;

#[derive(Default)]
pub(super) struct History {
    first: u32,
    closes: Vec<Time>,
    pub transactions: Vec<Arc<Applied>>,
    pub by_hash: HashMap<String, Arc<Applied>>,
    pub payments: Vec<ListedPayment>,
    pub balances: Balances,
    payments_by_party: HashMap<String, Vec<ListedPayment>>,
    /// The ledger of each transaction that an account has paid the fee of.
    sent_in: HashMap<Address, Vec<u32>>,
}

/// An account's latest transaction.
#[derive(Clone, Copy)]
pub(super) struct LatestSent {
    pub sequence: i64,
    pub ledger: u32,
}

impl History {
    pub fn latest(&self) -> u32 {
        self.first + self.closes.len() as u32 - 1
    }

    pub fn closed_at(&self, ledger: u32) -> Time {
        if ledger < self.first {
            return self.closes[0] - PREHISTORY_SPACING * (self.first - ledger);
        }
        let index = ledger.min(self.latest()) - self.first;
        self.closes[index as usize]
    }

    pub fn payments_of(&self, party: &str) -> &[ListedPayment] {
        self.payments_by_party.get(party).map(Vec::as_slice).unwrap_or_default()
    }

    pub fn latest_sent(&self, account: &Address, through: u32) -> LatestSent {
        let ledgers = self.sent_in.get(account).map(Vec::as_slice).unwrap_or_default();
        let past = &ledgers[..ledgers.partition_point(|ledger| *ledger <= through)];
        LatestSent { sequence: past.len() as i64, ledger: past.last().copied().unwrap_or(0) }
    }

    pub fn transactions_between(&self, after: Position, through: Position) -> &[Arc<Applied>] {
        let start = self.transactions.partition_point(|applied| applied.position <= after);
        let end = self.transactions.partition_point(|applied| applied.position <= through);
        self.transactions.get(start..end).unwrap_or_default()
    }

    /// Gives the position of its first transaction.
    fn open_ledger(&mut self, closed_at: Time) -> Position {
        self.closes.push(closed_at);
        Position(i64::from(self.latest()) << 32 | NEXT_TRANSACTION)
    }

    /// Closes a ledger with one transaction that a wallet has signed.
    pub fn close_with(&mut self, tx: Tx, signed: envelope::Signed, closed_at: Time) {
        let position = self.open_ledger(closed_at);
        self.add(tx, position, signed);
    }

    fn add(&mut self, tx: Tx, position: Position, signed: envelope::Signed) {
        if let Some(sender) = tx.fee_payer() {
            self.sent_in.entry(sender).or_default().push(position.ledger());
        }
        let closed_at = self.closed_at(position.ledger());
        let applied =
            Arc::new(Applied { tx, position, closed_at, signed, records: OnceLock::new(), events: OnceLock::new() });
        if !applied.tx.failed {
            self.list_payments(&applied);
        }
        self.balances.apply(&applied);
        self.by_hash.insert(applied.signed.hash.clone(), applied.clone());
        self.transactions.push(applied);
    }

    fn list_payments(&mut self, applied: &Arc<Applied>) {
        for (op_index, op) in applied.tx.ops.iter().enumerate() {
            if !op.is_listed() {
                continue;
            }
            let position = Position(applied.position.0 + 1 + op_index as i64);
            let payment = ListedPayment { position, applied: applied.clone(), op_index };
            for party in op.parties() {
                self.payments_by_party.entry(party).or_default().push(payment.clone());
            }
            self.payments.push(payment);
        }
    }
}

/// A handle on a chain; clones share it.
#[derive(Clone)]
pub struct Chain {
    pub network: Network,
    clock: Clock,
    history: Arc<Mutex<History>>,
    pub(super) changed: watch::Sender<()>,
}

impl Chain {
    pub fn new(network: Network, clock: Clock) -> Self {
        let chain = Self { network, clock, history: Arc::default(), changed: watch::Sender::new(()) };
        chain.reset(2_000_000);
        chain
    }

    pub(super) fn history(&self) -> MutexGuard<'_, History> {
        lock(&self.history)
    }

    /// Ledgers close on whole seconds.
    pub(super) fn now(&self) -> Time {
        Time::from_secs(self.clock.now().secs())
    }

    /// Erases everything and starts again at `ledger`, as a testnet reset does.
    pub fn reset(&self, ledger: u32) {
        *self.history() = History { first: ledger, closes: vec![self.now()], ..History::default() };
        self.changed.send_replace(());
    }

    pub fn latest(&self) -> u32 {
        self.history().latest()
    }

    pub fn balance(&self, account: &Account, asset: &Asset) -> Amount {
        self.history().balances.after(&account.address(), asset, u32::MAX)
    }

    /// Closes a ledger, and gives the hashes of its transactions.
    pub fn close(&self, transactions: Vec<Tx>) -> Vec<String> {
        let mut history = self.history();
        let closed_at = self.now();
        let first = history.open_ledger(closed_at);

        let mut hashes = Vec::new();
        for (tx, number) in transactions.into_iter().zip(0..) {
            let position = Position(first.0 + number * NEXT_TRANSACTION);
            // With the time mixed in, the same position has another hash after a reset.
            let sequence = position.0 ^ closed_at.secs();
            let signed = envelope::sign(&tx, sequence, &self.network);
            hashes.push(signed.hash.clone());
            history.add(tx, position, signed);
        }

        self.changed.send_replace(());
        hashes
    }

    /// Closes an empty ledger every `period`, until the handle is dropped.
    pub fn keep_closing(&self, period: Duration) -> AbortOnDropHandle<()> {
        let chain = self.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                tokio::time::sleep(period).await;
                chain.close(Vec::new());
            }
        }))
    }
}
