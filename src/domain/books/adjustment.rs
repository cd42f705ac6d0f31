//! Adjustments: whatever changes a balance and is no transfer.

use std::collections::BTreeMap;

use crate::domain::{
    Account, AdjustmentId, Amount, Asset, LedgerClose, MerchantId, Movement, Position, Time, WatchedAccount, ids,
};

named_enum! {
    AdjustmentKind, "kind" {
        /// Of failed transactions too, and less any refund of it.
        Fee = "fee",
        /// A filled offer, or the two sides of the account's own path payment.
        Trade = "trade",
        Pool = "pool",
        Clawback = "clawback",
        Other = "other",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adjustment {
    pub id: AdjustmentId,
    pub merchant: MerchantId,
    pub account: Account,
    pub epoch: u32,
    pub kind: AdjustmentKind,
    pub asset: Asset,
    /// Negative where the balance fell.
    pub amount: Amount,
    /// `None` for what no transaction did, such as a write-off, and for a trade whose hash no list has shown.
    pub tx_hash: Option<String>,
    /// Of the operation that made it, where that is known.
    pub position: Option<Position>,
    pub ledger: u32,
    pub closed_at: Time,
}

/// What made an adjustment, in terms on which Horizon and RPC agree.
pub enum Cause<'a> {
    Fee {
        tx_hash: &'a str,
    },
    Operation {
        tx_hash: &'a str,
        position: Position,
    },
    /// An operation whose hash is not known.
    Place {
        epoch: u32,
        position: Position,
    },
    WriteOff {
        id: &'a str,
    },
    Reset {
        epoch: u32,
    },
    AccountCame,
    AccountWent,
}

impl Cause<'_> {
    /// An adjustment's id depends on neither its kind nor its amount, so no second reading can count it twice.
    pub(crate) fn id(&self, account: &Account, asset: &Asset) -> AdjustmentId {
        let name = match self {
            Self::Fee { tx_hash } => format!("fee {tx_hash}"),
            Self::Operation { tx_hash, position } => {
                format!("operation {tx_hash} {}", position.operation_index().unwrap_or_default())
            }
            Self::Place { epoch, position } => format!("place {epoch} {position}"),
            Self::WriteOff { id } => format!("write-off {id}"),
            Self::Reset { epoch } => format!("reset {epoch}"),
            Self::AccountCame => "came".into(),
            Self::AccountWent => "went".into(),
        };
        AdjustmentId::unchecked(ids::derive(&[account.as_str(), &name, &asset.to_string()]))
    }
}

impl Adjustment {
    pub(crate) fn new(
        account: &WatchedAccount,
        cause: &Cause<'_>,
        close: LedgerClose,
        kind: AdjustmentKind,
        asset: Asset,
        amount: Amount,
    ) -> Self {
        let (tx_hash, position) = match *cause {
            Cause::Fee { tx_hash } => (Some(tx_hash), None),
            Cause::Operation { tx_hash, position } => (Some(tx_hash), Some(position)),
            Cause::Place { position, .. } => (None, Some(position)),
            Cause::WriteOff { .. } | Cause::Reset { .. } | Cause::AccountCame | Cause::AccountWent => (None, None),
        };
        Self {
            id: cause.id(&account.id, &asset),
            merchant: account.merchant.clone(),
            account: account.id.clone(),
            epoch: account.epoch,
            kind,
            asset,
            amount,
            tx_hash: tx_hash.map(str::to_owned),
            position,
            ledger: close.ledger,
            closed_at: close.at,
        }
    }

    pub(crate) fn is_read_as(&self, other: &Self) -> bool {
        (self.amount, self.close(), self.position) == (other.amount, other.close(), other.position)
    }

    pub(crate) fn close(&self) -> LedgerClose {
        LedgerClose { ledger: self.ledger, at: self.closed_at }
    }
}

/// By how much one operation changed each balance of one account. No amount here is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes(BTreeMap<Asset, Amount>);

impl Changes {
    pub fn add(&mut self, asset: &Asset, amount: Amount) {
        let total = self.0.remove(asset).unwrap_or_default() + amount;
        if !total.is_zero() {
            self.0.insert(asset.clone(), total);
        }
    }

    /// What is left once these transfers are taken out.
    pub fn beyond<'a>(&self, transfers: impl IntoIterator<Item = &'a Movement>) -> Self {
        let mut rest = self.clone();
        for movement in transfers {
            rest.add(&movement.asset, -movement.signed_amount());
        }
        rest
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Asset, Amount)> {
        self.0.iter().map(|(asset, amount)| (asset, *amount))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{
        Direction,
        testing::{payment, signed, usdc},
    };

    fn changes(lumens: &str, dollars: &str) -> Changes {
        let mut changes = Changes::default();
        changes.add(&Asset::Native, signed(lumens));
        changes.add(&usdc(), signed(dollars));
        changes
    }

    #[test]
    fn an_adjustment_is_what_the_transfers_leave_over() {
        let sent = Movement { direction: Direction::Out, ..payment("5") };
        let cases = [
            // (name, changes to XLM and USDC, the operation's transfer, what is left of each)
            ("a payment", changes("0", "5"), Some(payment("5")), changes("0", "0")),
            ("a filled offer", changes("7", "-2"), None, changes("7", "-2")),
            ("5 USDC sent, and paid for in lumens", changes("-20", "0"), Some(sent.clone()), changes("-20", "5")),
            ("5 USDC sent along a path that cost 5.1", changes("0", "-5.1"), Some(sent), changes("0", "-0.1")),
            ("paid through an offer of its own", changes("20", "0"), Some(payment("5")), changes("20", "-5")),
        ];
        for (name, changes, transfer, left) in cases {
            assert_eq!(changes.beyond(&transfer), left, "{name}");
        }
    }
}
