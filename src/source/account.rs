//! What an account can receive and send.

use crate::domain::{Account, Amount, Asset};

/// What an account keeps back for each of its entries. Validators last changed it in 2018.
const BASE_RESERVE: i64 = 5_000_000;
/// The account itself counts as so many entries.
const OWN_ENTRIES: u32 = 2;

#[derive(Clone, Debug, Default)]
pub struct AccountState {
    pub exists: bool,
    pub trustlines: Vec<Trustline>,
    /// SEP-29: wallets refuse to pay it without a memo.
    pub requires_memo: bool,
    /// Of its latest transaction.
    pub sequence: i64,
    /// The ledger that has that transaction. Zero if it has sent none since the network began to note that.
    pub sequence_ledger: u32,
    /// Its lumens, less its reserve and what it has offered for sale.
    pub spendable_lumens: Amount,
    /// Its own key is not enough to sign a payment.
    pub needs_other_signers: bool,
}

#[derive(Clone, Debug)]
pub struct Trustline {
    pub asset: Asset,
    pub is_authorized: bool,
    /// How much more it can take.
    pub room: Amount,
    /// Its balance, less what it has offered for sale.
    pub spendable: Amount,
}

/// The lumens that an account must keep.
pub(crate) fn reserve(subentries: u32, sponsoring: u32, sponsored: u32) -> Amount {
    let entries = i64::from(OWN_ENTRIES) + i64::from(subentries) + i64::from(sponsoring) - i64::from(sponsored);
    Amount::from_stroops(entries.max(0) * BASE_RESERVE)
}

impl AccountState {
    pub(crate) const MISSING: &str = "does not exist on this network";

    pub(crate) fn trustline(&self, asset: &Asset) -> Option<&Trustline> {
        self.trustlines.iter().find(|line| line.asset == *asset)
    }

    /// Each of `assets` that `account` cannot receive, as in `USDC (it has no trustline)`. `None` if it can receive all.
    pub(crate) fn obstacles(&self, account: &Account, assets: &[Asset]) -> Option<String> {
        let describe = |asset: &Asset| Some(format!("{} (it {})", asset.code(), self.obstacle(account, asset)?));
        let obstacles: Vec<_> = assets.iter().filter_map(describe).collect();
        (!obstacles.is_empty()).then(|| obstacles.join(" or "))
    }

    /// Why any payment of `asset` to `account` would fail, if it would.
    pub fn obstacle(&self, account: &Account, asset: &Asset) -> Option<&'static str> {
        if !self.exists {
            return Some(Self::MISSING);
        }
        if asset.issuer().is_none_or(|issuer| issuer == account) {
            return None;
        }
        match self.trustline(asset) {
            None => Some("has no trustline"),
            Some(line) if !line.is_authorized => Some("is not authorized by the issuer"),
            Some(line) if line.room <= Amount::ZERO => Some("is at its trustline's limit"),
            Some(_) => None,
        }
    }
}
