//! Scripted ledgers of transactions.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    time::Duration,
};

use sha2::{Digest, Sha256};
use stellar_xdr::ScVal;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{balances::Balances, envelope, horizon::TransactionRecords, lock, rpc::TransactionEvents};
use crate::{
    clock::Clock,
    domain::{Account, Address, Amount, Asset, Memo, Network, Position, Time},
};

/// How far apart the empty ledgers before the first scripted one are.
const PREHISTORY_SPACING: Duration = Duration::from_secs(5);

/// The same name always gives the same account. Nobody has its key.
pub fn account(name: &str) -> Account {
    Account::from_key(Sha256::digest(name).into())
}

pub fn contract(name: &str) -> Address {
    Address::unchecked(format!("{}", stellar_strkey::Contract(Sha256::digest(name).into())))
}

/// `to` may be muxed.
#[derive(Clone, Debug)]
pub struct Pay {
    pub from: Address,
    pub to: Address,
    pub asset: Asset,
    pub amount: Amount,
}

/// What a payment is to its asset: the issuer makes it by paying, and destroys it by being paid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AssetChange {
    Mint,
    Burn,
    Transfer,
}

impl AssetChange {
    pub fn of(asset: &Asset, from: &Address, to: &Address) -> Self {
        let is_issuer = |party: &Address| asset.issuer().is_some_and(|issuer| issuer.address() == *party);
        match (is_issuer(from), is_issuer(to)) {
            (true, false) => Self::Mint,
            (false, true) => Self::Burn,
            _ => Self::Transfer,
        }
    }
}

/// An event that a contract publishes.
#[derive(Clone, Debug)]
pub struct Emit {
    pub contract: Address,
    pub topics: Vec<ScVal>,
    pub data: ScVal,
}

#[derive(Clone, Debug)]
pub enum Op {
    Payment(Pay),
    /// A strict send, which crosses one offer of the recipient's on its way.
    PathSend(Pay),
    PathReceive(Pay),
    Create(Pay),
    Merge(Pay),
    /// A contract call: the assets that it moves, and any other events.
    Call(Vec<Pay>, Vec<Emit>),
    /// Fills an offer of the recipient's.
    Trade(Pay),
    /// A payment that nodes show in a form lumenhook cannot read, unless they are told otherwise.
    Garbled(Pay),
    /// The recipient claims a claimable balance. Who left it does not show.
    Claim(Pay),
    /// The asset's issuer takes it back from the sender.
    Clawback(Pay),
}

impl Op {
    pub fn pays(&self) -> &[Pay] {
        match self {
            Self::Call(moves, _) => moves,
            Self::Payment(pay)
            | Self::PathSend(pay)
            | Self::PathReceive(pay)
            | Self::Create(pay)
            | Self::Merge(pay)
            | Self::Trade(pay)
            | Self::Garbled(pay)
            | Self::Claim(pay)
            | Self::Clawback(pay) => std::slice::from_ref(pay),
        }
    }

    /// The account that signs for it. A contract wallet has someone else submit its calls.
    pub(super) fn source(&self) -> Address {
        match (self, self.pays().first()) {
            (Self::Claim(pay) | Self::Clawback(pay), _) => pay.to.clone(),
            (Self::Call(..), _) | (_, None) => account("relayer").address(),
            (_, Some(pay)) => pay.from.clone(),
        }
    }

    /// Whether Horizon's `/payments` lists it.
    fn is_listed(&self) -> bool {
        !matches!(self, Self::Trade(_) | Self::Claim(_) | Self::Clawback(_)) && !self.pays().is_empty()
    }

    /// Whoever pays or is paid, without muxed ids.
    pub(super) fn parties(&self) -> BTreeSet<String> {
        let addresses = self.pays().iter().flat_map(|pay| [&pay.from, &pay.to]);
        addresses.map(|address| address.unmux().0.to_string()).collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tx {
    pub ops: Vec<Op>,
    pub memo: Option<Memo>,
    pub failed: bool,
    pub fee_bump: bool,
}

impl Tx {
    pub fn new(op: Op, memo: Option<Memo>) -> Self {
        Self { ops: vec![op], memo, ..Self::default() }
    }
}

/// A transaction in its ledger.
pub(super) struct Applied {
    pub tx: Tx,
    /// Of the transaction; its operations follow from one more.
    pub position: Position,
    pub closed_at: Time,
    pub signed: envelope::Signed,
    /// Each source's view, rendered when first asked for.
    pub records: OnceLock<TransactionRecords>,
    pub events: OnceLock<TransactionEvents>,
}

/// An operation that Horizon's `/payments` lists.
#[derive(Clone)]
pub(super) struct ListedPayment {
    pub position: Position,
    pub applied: Arc<Applied>,
    pub op_index: usize,
}

impl ListedPayment {
    pub fn op(&self) -> &Op {
        &self.applied.tx.ops[self.op_index]
    }
}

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
