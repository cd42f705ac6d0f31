//! When two transfers are the same money: the guard against a double credit.
//!
//! Sources repeat themselves, since a stream and a page overlap and a rescan reads old ledgers. An id alone does not
//! show every repeat: it changes with each accepted reset, and with the position that a provider gave.

use std::collections::{HashMap, HashSet};

use crate::domain::{
    Account, Address, AnyTransfer, Asset, Direction, Heading, Method, Movement, OnChain, Position, Seen, Time,
    TransferId,
};

/// Equal for two readings of one movement, whatever ids they were given.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TransferKey<'a> {
    account: &'a Account,
    tx_hash: &'a str,
    /// `None` for a record whose position could not be read.
    operation_index: Option<usize>,
    part: Part<'a>,
}

/// Which of an operation's movements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part<'a> {
    Classic(Direction),
    OfCall { direction: Direction, recipient: &'a Address, asset: &'a Asset, ordinal: u32 },
    Placeholder { ordinal: u32 },
}

impl<'a> TransferKey<'a> {
    /// `None` without a transaction hash.
    pub fn of(seen: &'a Seen) -> Option<Self> {
        let Heading { account, position, ordinal, tx_hash, .. } = seen.heading();
        let part = match seen {
            Seen::Movement(Movement { method: Method::Contract, direction, recipient, asset, .. }) => {
                Part::OfCall { direction: *direction, recipient, asset, ordinal }
            }
            Seen::Movement(movement) => Part::Classic(movement.direction),
            Seen::Unreadable(_) => Part::Placeholder { ordinal },
        };
        let operation_index = if seen.has_own_position() { position.operation_index() } else { None };
        Some(Self { account, tx_hash: tx_hash?, operation_index, part })
    }
}

/// One way to name an operation. An unreadable record may have lost its hash, so there are several.
#[derive(PartialEq, Eq, Hash)]
enum OperationName<'a> {
    InTransaction {
        account: &'a Account,
        tx_hash: &'a str,
        index: Option<usize>,
    },
    InEpoch {
        account: &'a Account,
        position: Position,
        epoch: u32,
    },
    /// A true reset repeats positions, but never at the same time.
    AtTime {
        account: &'a Account,
        position: Position,
        closed_at: Time,
    },
}

fn operation_names(transfer: &AnyTransfer) -> Vec<OperationName<'_>> {
    let movement = &transfer.movement;
    if !movement.has_own_position() {
        return Vec::new();
    }
    let Heading { account, position, closed_at, .. } = movement.heading();
    let mut names = vec![
        OperationName::InEpoch { account, position, epoch: transfer.epoch },
        OperationName::AtTime { account, position, closed_at },
    ];
    if let Some(TransferKey { tx_hash, operation_index, .. }) = TransferKey::of(movement) {
        names.push(OperationName::InTransaction { account, tx_hash, index: operation_index });
    }
    names
}

pub(crate) struct Sifted {
    /// Whatever is here is credited.
    pub new: Vec<AnyTransfer>,
    /// The stored placeholders whose records have now been read.
    pub replaced: Vec<AnyTransfer>,
}

/// `stored` lists, once each, what the database holds at the positions or in the transactions of `arrived`.
pub(crate) fn sift(arrived: Vec<AnyTransfer>, stored: &[AnyTransfer]) -> Sifted {
    let mut known = Known::new(stored, &arrived);
    let replaced = stored.iter().filter(|old| known.has_reading_of(old)).cloned().collect();
    let mut verdicts = Vec::with_capacity(arrived.len());
    for transfer in &arrived {
        let verdict = known.judge(transfer);
        if verdict != Verdict::Repeat {
            // A second copy in the same batch is a repeat too.
            known.add(transfer);
        }
        verdicts.push(verdict);
    }

    let mut new = Vec::with_capacity(arrived.len());
    for (transfer, verdict) in arrived.into_iter().zip(verdicts) {
        match verdict {
            Verdict::New => new.push(transfer),
            Verdict::IdIsTaken => new.push(AnyTransfer { id: spare_id(&transfer), ..transfer }),
            Verdict::Repeat => {}
        }
    }
    Sifted { new, replaced }
}

#[derive(PartialEq)]
enum Verdict {
    New,
    Repeat,
    /// It is new, but a provider once gave its position to other money.
    IdIsTaken,
}

struct Known<'a> {
    by_id: HashMap<&'a TransferId, &'a Seen>,
    keys: HashSet<TransferKey<'a>>,
    /// The operations that have a readable transfer. Left empty where no placeholder could ask.
    read: HashSet<OperationName<'a>>,
}

impl<'a> Known<'a> {
    fn new(stored: &'a [AnyTransfer], arrived: &'a [AnyTransfer]) -> Self {
        let most = stored.len() + arrived.len();
        let mut known =
            Self { by_id: HashMap::with_capacity(most), keys: HashSet::with_capacity(most), read: HashSet::new() };
        for transfer in stored {
            known.add(transfer);
        }

        let all = || stored.iter().chain(arrived);
        let has_placeholders = all().any(|transfer| transfer.movement.readable().is_none());
        if has_placeholders {
            for readable in all().filter(|transfer| transfer.movement.readable().is_some()) {
                known.read.extend(operation_names(readable));
            }
        }
        known
    }

    fn add(&mut self, transfer: &'a AnyTransfer) {
        self.by_id.entry(&transfer.id).or_insert(&transfer.movement);
        if let Some(key) = TransferKey::of(&transfer.movement) {
            self.keys.insert(key);
        }
    }

    /// Whether `transfer` is a placeholder for an operation that has been read.
    fn has_reading_of(&self, transfer: &AnyTransfer) -> bool {
        if transfer.movement.readable().is_some() {
            return false;
        }
        operation_names(transfer).iter().any(|name| self.read.contains(name))
    }

    fn judge(&self, transfer: &AnyTransfer) -> Verdict {
        let key = TransferKey::of(&transfer.movement);
        let is_known = key.is_some_and(|key| self.keys.contains(&key));
        if is_known || self.has_reading_of(transfer) {
            return Verdict::Repeat;
        }
        match self.by_id.get(&transfer.id) {
            None => Verdict::New,
            Some(holder) if key.is_some() && is_other_money(holder, &transfer.movement) => Verdict::IdIsTaken,
            Some(_) => Verdict::Repeat,
        }
    }
}

/// Of two movements with one id. Another hash alone may be one wrong field, and does not make a second payment.
fn is_other_money(a: &Seen, b: &Seen) -> bool {
    let (Seen::Movement(a), Seen::Movement(b)) = (a, b) else { return false };
    let looks_alike = a.account == b.account
        && a.sender == b.sender
        && a.asset == b.asset
        && a.amount == b.amount
        && a.heading().reference() == b.heading().reference();
    a.tx_hash != b.tx_hash && !looks_alike
}

fn spare_id(transfer: &AnyTransfer) -> TransferId {
    let hash = transfer.heading().tx_hash.unwrap_or_default();
    TransferId::unchecked(format!("{}-tx{hash:.16}", transfer.id))
}

#[cfg(test)]
mod cases;
