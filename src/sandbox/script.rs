//! The transactions that a test or a sandbox puts in a ledger.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};
use stellar_xdr::ScVal;

use crate::domain::{Account, Address, Amount, Asset, Memo};

/// The same name always gives the same account. Nobody has its key.
pub fn account(name: &str) -> Account {
    Account::from_key(Sha256::digest(name).into())
}

/// The one account that requires a memo (SEP-29).
pub fn exchange() -> Account {
    account("exchange")
}

/// It has no trustline.
pub fn only_lumens() -> Account {
    account("only lumens")
}

/// It starts with little more than its reserve.
pub fn nearly_empty() -> Account {
    account("nearly empty")
}

/// The one account that does not exist.
pub fn unfunded() -> Account {
    account("unfunded")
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

/// What a payment is to its asset: the issuer makes it by paying, and destroys it by being paid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AssetChange {
    Mint,
    Burn,
    Transfer,
}

impl AssetChange {
    pub fn of(asset: &Asset, from: &Address, to: &Address) -> Self {
        let is_issuer = |party: &Address| asset.issuer().is_some_and(|issuer| issuer.address() == *party);
        match (is_issuer(from), is_issuer(to)) {
            (true, false) => Self::Mint,
            (false, true) => Self::Burn,
            _ => Self::Transfer,
        }
    }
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
    /// A strict receive that has spent so much of another asset.
    Converted(Pay, Asset, Amount),
    Create(Pay),
    Merge(Pay),
    /// A contract call: the assets that it moves, and any other events.
    Call(Vec<Pay>, Vec<Emit>),
    /// Fills an offer of the recipient's.
    Trade(Pay),
    /// A payment that nodes show in a form lumenhook cannot read, unless they are told otherwise.
    Garbled(Pay),
    /// The recipient claims a claimable balance. Who left it does not show.
    Claim(Pay),
    /// The asset's issuer takes it back from the sender.
    Clawback(Pay),
}

impl Op {
    pub fn pays(&self) -> &[Pay] {
        match self {
            Self::Call(moves, _) => moves,
            Self::Payment(pay)
            | Self::PathSend(pay)
            | Self::PathReceive(pay)
            | Self::Converted(pay, ..)
            | Self::Create(pay)
            | Self::Merge(pay)
            | Self::Trade(pay)
            | Self::Garbled(pay)
            | Self::Claim(pay)
            | Self::Clawback(pay) => std::slice::from_ref(pay),
        }
    }

    /// The account that signs for it. A contract wallet has someone else submit its calls.
    pub(super) fn source(&self) -> Address {
        match (self, self.pays().first()) {
            (Self::Claim(pay) | Self::Clawback(pay), _) => pay.to.clone(),
            (Self::Call(..), _) | (_, None) => account("relayer").address(),
            (_, Some(pay)) => pay.from.clone(),
        }
    }

    /// Whether Horizon's `/payments` lists it.
    pub(super) fn is_listed(&self) -> bool {
        !matches!(self, Self::Trade(_) | Self::Claim(_) | Self::Clawback(_)) && !self.pays().is_empty()
    }

    /// Whoever pays or is paid, without muxed ids.
    pub(super) fn parties(&self) -> BTreeSet<String> {
        let addresses = self.pays().iter().flat_map(|pay| [&pay.from, &pay.to]);
        addresses.map(|address| address.unmux().0.to_string()).collect()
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

    /// Without any muxed id.
    pub fn fee_payer(&self) -> Option<Address> {
        if self.fee_bump {
            return Some(account("sponsor").address());
        }
        self.ops.first().map(|op| op.source().unmux().0)
    }
}
