//! What a reading of the chain has found, in chain order.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::{
    ContractEvent, ContractEventKind, Direction, LedgerClose, OnChain, Position, Reference, Seen, WatchScope,
};

/// A doubt stores it as JSON, so the names of its fields, and of theirs, are a stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub seen: Vec<Seen>,
    pub contract_events: Vec<ContractEvent>,
}

/// One operation, as far as it concerns one account or one contract. Providers are compared spot by spot.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Spot {
    pub position: Position,
    pub subject: WatchScope,
}

impl Spot {
    pub fn of(seen: &impl OnChain) -> Self {
        let heading = seen.heading();
        Self { position: heading.position, subject: WatchScope::Account(heading.account.clone()) }
    }
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn len(&self) -> usize {
        self.seen.len() + self.contract_events.len()
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.seen.extend(other.seen);
        self.contract_events.extend(other.contract_events);
    }

    pub(crate) fn keep_through(&mut self, last: Position) {
        self.seen.retain(|seen| seen.heading().position <= last);
        self.contract_events.retain(|event| event.position <= last);
    }

    /// `scope` is what was read, and so whose the contract events are.
    pub(crate) fn by_spot(self, scope: &WatchScope) -> BTreeMap<Spot, Self> {
        let mut spots: BTreeMap<Spot, Self> = BTreeMap::new();
        for seen in self.seen {
            spots.entry(Spot::of(&seen)).or_default().seen.push(seen);
        }
        for event in self.contract_events {
            let spot = Spot { position: event.position, subject: scope.clone() };
            spots.entry(spot).or_default().contract_events.push(event);
        }
        spots
    }

    /// The same, by account or contract alone.
    pub(crate) fn by_subject(self, scope: &WatchScope) -> BTreeMap<WatchScope, Self> {
        let mut subjects: BTreeMap<WatchScope, Self> = BTreeMap::new();
        for seen in self.seen {
            subjects.entry(Spot::of(&seen).subject).or_default().seen.push(seen);
        }
        if !self.contract_events.is_empty() {
            subjects.entry(scope.clone()).or_default().contract_events = self.contract_events;
        }
        subjects
    }

    /// Of the first thing in it.
    pub(crate) fn close(&self) -> Option<LedgerClose> {
        let of_event = |event: &ContractEvent| LedgerClose { ledger: event.position.ledger(), at: event.closed_at };
        self.seen.first().map(|seen| seen.heading().close()).or(self.contract_events.first().map(of_event))
    }

    /// Of the first thing in it.
    pub(crate) fn tx_hash(&self) -> Option<&str> {
        let of_event = self.contract_events.first().map(|event| event.tx_hash.as_str());
        self.seen.first().and_then(|seen| seen.heading().tx_hash).or(of_event)
    }

    pub(crate) fn has_unreadable(&self) -> bool {
        let is_unreadable = |event: &ContractEvent| matches!(event.kind, ContractEventKind::Unreadable { .. });
        self.seen.iter().any(|seen| seen.readable().is_none()) || self.contract_events.iter().any(is_unreadable)
    }

    /// Those by which it may pay an intent or an address.
    pub(crate) fn references(&self) -> BTreeSet<Reference> {
        let may_come_in = |seen: &&Seen| seen.readable().is_none_or(|movement| movement.direction == Direction::In);
        self.seen.iter().filter(may_come_in).filter_map(|seen| seen.heading().reference()).collect()
    }

    pub(crate) fn includes(&self, other: &Self) -> bool {
        other.seen.iter().all(|seen| self.seen.contains(seen))
            && other.contract_events.iter().all(|event| self.contract_events.contains(event))
    }
}

impl FromIterator<Self> for Found {
    fn from_iter<Parts: IntoIterator<Item = Self>>(parts: Parts) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.append(part);
        }
        all
    }
}
