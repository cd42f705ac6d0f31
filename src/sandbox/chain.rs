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

use super::{envelope, lock, rpc::RenderedEvent};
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
            | Self::Garbled(pay) => std::slice::from_ref(pay),
        }
    }

    /// The account that signs for it. A contract wallet has someone else submit its calls.
    pub(super) fn source(&self) -> Address {
        match (self, self.pays().first()) {
            (Self::Call(..), _) | (_, None) => account("relayer").address(),
            (_, Some(pay)) => pay.from.clone(),
        }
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
    pub records: OnceLock<Vec<String>>,
    pub events: OnceLock<Vec<RenderedEvent>>,
}

#[derive(Default)]
pub(super) struct History {
    first: u32,
    closes: Vec<Time>,
    pub transactions: Vec<Arc<Applied>>,
    pub by_hash: HashMap<String, Arc<Applied>>,
    /// What `/payments` lists for each party, and under "" for the network.
    pub payments: HashMap<String, Vec<(Position, Arc<Applied>)>>,
}

impl History {
    pub fn latest(&self) -> u32 {
        self.first + self.closes.len() as u32 - 1
    }

    pub fn closed_at(&self, ledger: u32) -> Time {
        match ledger.checked_sub(self.first) {
            Some(place) => self.closes[(place as usize).min(self.closes.len() - 1)],
            None => self.closes[0] - PREHISTORY_SPACING * (self.first - ledger),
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

    /// Closes a ledger, and gives the hashes of its transactions.
    pub fn close(&self, transactions: Vec<Tx>) -> Vec<String> {
        let (mut history, closed_at) = (self.history(), self.now());
        history.closes.push(closed_at);
        let ledger = i64::from(history.latest());
        let mut hashes = Vec::new();
        for (tx, number) in transactions.into_iter().zip(1..) {
            let position = Position(ledger << 32 | number << 12);
            let signed = envelope::sign(&tx, position.0 ^ closed_at.secs(), &self.network);
            hashes.push(signed.hash.clone());
            let applied = Arc::new(Applied {
                tx,
                position,
                closed_at,
                signed,
                records: OnceLock::new(),
                events: OnceLock::new(),
            });
            for (op, place) in applied
                .tx
                .ops
                .iter()
                .zip(1..)
                .filter(|(op, _)| !applied.tx.failed && !matches!(op, Op::Trade(_)) && !op.pays().is_empty())
            {
                let parties =
                    op.pays().iter().flat_map(|pay| [&pay.from, &pay.to]).map(|party| party.unmux().0.to_string());
                for party in parties.chain([String::new()]).collect::<BTreeSet<_>>() {
                    history.payments.entry(party).or_default().push((Position(position.0 + place), applied.clone()));
                }
            }
            history.by_hash.insert(applied.signed.hash.clone(), applied.clone());
            history.transactions.push(applied);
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
