//! A provider with a chain of its own, on which payments are invented, altered and hidden.
//!
//! Its records agree with their envelopes, its balances with its records, and its ledgers with the true ones. Only
//! another provider can show that it lies.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use fastrand::Rng;
use lumenhook::{
    clock::Clock,
    domain::{Amount, Memo, Network},
    sandbox::{Chain, Node, Op, Pay, Tx, account},
};

use super::{
    dice::Dice,
    script::{FIRST_REFERENCE, Planned},
    stage::{FIRST_LEDGER, Stage},
    transactions,
};
use crate::support::lumens;

#[derive(Clone)]
pub struct Forger {
    /// Its place among the providers.
    pub provider: usize,
    /// Of the one that is never down, so that `confirm = "auto"` always has a second word. With `"always"`, any may.
    pub steady: Option<usize>,
    pub node: Arc<Node>,
    is_lying: Arc<AtomicBool>,
    resets_of_steady: Arc<AtomicU32>,
}

impl Forger {
    pub fn new(provider: usize, steady: Option<usize>, true_clock: &Clock) -> Self {
        let chain = Chain::new(Network::testnet(), true_clock.clone());
        chain.reset(FIRST_LEDGER);
        Self {
            provider,
            steady,
            node: Node::new(&chain),
            is_lying: Arc::new(true.into()),
            resets_of_steady: Arc::default(),
        }
    }

    /// Counts a connection that is about to break. A third failure could make the steady provider count as down.
    pub fn allows_reset_of(&self, provider: usize) -> bool {
        self.steady != Some(provider) || self.resets_of_steady.fetch_add(1, Relaxed) < 2
    }

    /// Otherwise it serves the true chain.
    pub fn is_lying(&self) -> bool {
        self.is_lying.load(Relaxed)
    }

    pub fn set_lying(&self, is_lying: bool) {
        self.is_lying.store(is_lying, Relaxed);
    }
}

impl Stage {
    /// Closes the forger's own version of the ledger that has just closed.
    pub fn forge_ledger(&mut self, truth: impl Iterator<Item = Tx>) {
        let (Some(forger), Some(rng)) = (&self.internet.forger, &mut self.chaos) else { return };
        let mut forged: Vec<_> = truth.map(|tx| if rng.one_in(3) { falsify(tx, rng) } else { tx }).collect();
        let odds = if forged.is_empty() { 12 } else { 3 };
        if !self.planned.is_empty() && rng.one_in(odds) {
            forged.push(invent(&rng.pick(&self.planned), self.accounts.len(), rng));
        }
        forger.node.chain.close(forged);
    }
}

fn falsify(mut tx: Tx, rng: &mut Rng) -> Tx {
    match rng.u8(0..4) {
        0 => tx.failed = !tx.failed,
        1 => return Tx::new(Op::Payment(Pay { to: account("nobody").address(), ..lumens("1") }), None),
        2 => tx.memo = Some(Memo::Id(FIRST_REFERENCE + rng.u64(0..3))),
        _ => {
            for op in &mut tx.ops {
                inflate(op);
            }
        }
    }
    tx
}

/// A merge's or a call's amount is in no envelope, so its hash stays the true one.
fn inflate(op: &mut Op) {
    let pays = match op {
        Op::Call(pays, _) => pays.as_mut_slice(),
        Op::Payment(pay) | Op::PathSend(pay) | Op::PathReceive(pay) | Op::Create(pay) | Op::Merge(pay) => {
            std::slice::from_mut(pay)
        }
        _ => &mut [],
    };
    for pay in pays {
        pay.amount += Amount::from_stroops(990_000_000);
    }
}

fn invent(intent: &Planned, merchants: usize, rng: &mut Rng) -> Tx {
    Tx { failed: false, ..transactions::towards(intent, merchants, true, rng).tx }
}
