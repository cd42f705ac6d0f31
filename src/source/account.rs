//! What an account can receive.

use crate::domain::{Account, Asset};

#[derive(Clone, Debug, Default)]
pub struct AccountState {
    pub exists: bool,
    pub trustlines: Vec<Trustline>,
    /// SEP-29: wallets refuse to pay it without a memo.
    pub requires_memo: bool,
}

#[derive(Clone, Debug)]
pub struct Trustline {
    pub asset: Asset,
    pub is_authorized: bool,
    pub is_full: bool,
}

impl AccountState {
    pub(crate) const MISSING: &str = "does not exist on this network";

    /// Why a payment of `asset` to `account` would fail, if it would. Lumens can create the account.
    pub fn obstacle(&self, account: &Account, asset: &Asset) -> Option<&'static str> {
        if asset.issuer().is_none_or(|issuer| issuer == account) {
            return None;
        }
        if !self.exists {
            return Some(Self::MISSING);
        }
        match self.trustlines.iter().find(|line| line.asset == *asset) {
            None => Some("has no trustline"),
            Some(line) if !line.is_authorized => Some("is not authorized by the issuer"),
            Some(line) if line.is_full => Some("is at its trustline's limit"),
            Some(_) => None,
        }
    }
}
