//! What a provider tells of an account's balances, and of all that changed them.

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;

use super::Result;
use super::account::Trustline;
use crate::domain::{
    Account, AdjustmentKind, Amount, Asset, Changes, Direction, LedgerClose, Method, Movement, Position, Seen, Time,
};

/// Up to this many trades of one list are looked up one by one. More would use up a provider's request limit.
pub(crate) const FEW_TRADES: usize = 5;

/// An account at the end of one ledger.
#[derive(Clone, Debug, Default)]
pub(crate) struct Holdings {
    pub ledger: u32,
    /// Empty if the account does not exist.
    pub amounts: BTreeMap<Asset, Amount>,
    pub trustlines: Vec<Trustline>,
}

/// Part of a list, in chain order.
pub(crate) struct Part<T> {
    pub items: Vec<T>,
    /// The next part follows this place. `None` after the last.
    pub next: Option<Position>,
}

/// What the account paid for one transaction, failed or not, and its own or another's.
pub(crate) struct Fee {
    pub tx_hash: String,
    pub close: LedgerClose,
    /// Less any refund.
    pub amount: Amount,
}

/// An operation that touched the account's balances.
pub(crate) struct Activity<'a> {
    pub position: Position,
    pub closed_at: Time,
    /// As far as the list shows them.
    pub changes: Changes,
    /// The list itself shows that offers were filled, and nothing else happened.
    pub is_trade: bool,
    pub tx_hash: Option<String>,
    /// It costs a request, which is made only when this is awaited.
    pub details: BoxFuture<'a, Result<Details>>,
}

impl Activity<'_> {
    pub fn close(&self) -> LedgerClose {
        LedgerClose { ledger: self.position.ledger(), at: self.closed_at }
    }
}

pub(crate) struct Details {
    pub tx_hash: String,
    pub changes: Changes,
    /// The account's transfers in it.
    pub seen: Vec<Seen>,
    /// What any change beyond those transfers is. `None` where there should be none.
    pub kind: Option<AdjustmentKind>,
}

impl Details {
    /// A claim is an incoming transfer. It has no reference, because its memo is the claimant's own.
    pub(super) fn of_claim(
        account: &Account,
        position: Position,
        closed_at: Time,
        tx_hash: String,
        changes: Changes,
    ) -> Self {
        let claimed = changes.iter().find(|(_, amount)| *amount > Amount::ZERO);
        let movement = claimed.map(|(asset, amount)| Movement {
            position,
            ordinal: 0,
            account: account.clone(),
            direction: Direction::In,
            method: Method::Claim,
            sender: None,
            sender_muxed_id: None,
            recipient: account.address(),
            muxed_id: None,
            asset: asset.clone(),
            amount,
            memo: None,
            tx_hash: Some(tx_hash.clone()),
            inner_tx_hash: None,
            closed_at,
        });
        Self { tx_hash, changes, seen: movement.into_iter().map(Seen::Movement).collect(), kind: None }
    }
}
