//! What the network's watcher holds in memory for accounts that are about to join it.

use std::{collections::BTreeMap, time::Duration};

use crate::domain::{Account, Checkpoint, Found, OnChain, Position, Seen, Time};

/// An account with more than this during the overlap starts it again.
const MAX_HELD: usize = 2000;

#[derive(Default)]
pub(super) struct Newcomers(pub BTreeMap<Account, Overlap>);

pub(super) struct Overlap {
    /// The network's watcher has looked out for the account after this place.
    pub after: Position,
    /// A proved time by which that place had closed.
    pub closed_by: Option<Time>,
    pub held: Vec<Seen>,
}

impl Newcomers {
    pub fn accounts(&self) -> impl Iterator<Item = &Account> {
        self.0.keys()
    }

    /// For when the cursor has jumped, so that the stretch since their start may not be whole.
    pub fn forget(&mut self) {
        self.0.clear();
    }

    /// Takes their movements out of `found`.
    pub fn hold(&mut self, found: &mut Found) {
        if self.0.is_empty() {
            return;
        }
        for seen in std::mem::take(&mut found.seen) {
            match self.0.get_mut(seen.heading().account) {
                Some(overlap) => overlap.held.push(seen),
                None => found.seen.push(seen),
            }
        }
        self.0.retain(|_, overlap| overlap.held.len() <= MAX_HELD);
    }
}

impl Overlap {
    /// A page may come from a server that lags by `margin`, so a proof holds only for what is that much older.
    pub fn is_met_by(&self, own: &Checkpoint, network: &Checkpoint, margin: Duration) -> bool {
        let (Some(theirs), Some(ours), Some(closed_by)) = (own.through(), network.through(), self.closed_by) else {
            return false;
        };
        !theirs.contradicts(ours) && own.complete_until().is_some_and(|until| until >= closed_by + margin)
    }
}
