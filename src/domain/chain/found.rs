//! What a reading of the chain has found, in chain order.

use crate::domain::{ContractEvent, OnChain, Position, Seen};

#[derive(Debug, Default)]
pub struct Found {
    pub seen: Vec<Seen>,
    pub contract_events: Vec<ContractEvent>,
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.seen.is_empty() && self.contract_events.is_empty()
    }

    pub(crate) fn keep_through(&mut self, last: Position) {
        self.seen.retain(|seen| seen.heading().position <= last);
        self.contract_events.retain(|event| event.position <= last);
    }
}
