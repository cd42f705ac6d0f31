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
    domain::{Account, Amount, Asset, Network, Position, Time},
};

/// How far apart the empty ledgers before the first scripted one are.
const PREHISTORY_SPACING: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct History {
    first: u32,
    closes: Vec<Time>,
    pub transactions: Vec<Arc<Applied>>,
    pub by_hash: HashMap<String, Arc<Applied>>,
    pub payments: Vec<ListedPayment>,
    pub balances: Balances,
    payments_by_party: HashMap<String, Vec<ListedPayment>>,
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

    pub fn transactions_between(&self, after: Position, through: Position) -> &[Arc<Applied>] {
        let start = self.transactions.partition_point(|applied| applied.position <= after);
        let end = self.transactions.partition_point(|applied| applied.position <= through);
        self.transactions.get(start..end).unwrap_or_default()
    }

    fn add(&mut self, applied: Arc<Applied>) {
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
    fn now(&self) -> Time {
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
        history.closes.push(closed_at);
        let ledger = i64::from(history.latest());

        let mut hashes = Vec::new();
        for (tx, number) in transactions.into_iter().zip(1..) {
            let position = Position((ledger << 32) | (number << 12));
            // With the time mixed in, the same position has another hash after a reset.
            let sequence = position.0 ^ closed_at.secs();
            let signed = envelope::sign(&tx, sequence, &self.network);
            hashes.push(signed.hash.clone());

            let applied =
                Applied { tx, position, closed_at, signed, records: OnceLock::new(), events: OnceLock::new() };
            history.add(Arc::new(applied));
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
