//! Movements: what the chain says happened to a watched account's money.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::{Account, Address, Amount, Asset, Memo, Position, Time};

named_enum! {
    Direction, "direction" {
        In = "in",
        Out = "out",
    }
}

named_enum! {
    /// The kind of operation that moved the money.
    Method, "method" {
        Payment = "payment",
        PathPayment = "path_payment",
        CreateAccount = "create_account",
        AccountMerge = "account_merge",
        Contract = "contract",
        /// The account claimed a claimable balance. That never credits an intent by itself.
        Claim = "claim",
        /// The record could not be read, so its amount and asset are not known.
        Unknown = "unknown",
    }
}

/// One movement of funds into or out of a watched account. Every source yields the same ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Movement {
    pub position: Position,
    /// Tells apart the movements of one contract call; see [`Movement::number_in_call`].
    pub ordinal: u32,
    /// The watched account.
    pub account: Account,
    pub direction: Direction,
    pub method: Method,
    /// Without any muxed id. A contract's mint and a claim have no sender.
    #[serde(deserialize_with = "Address::optional_as_stored")]
    pub sender: Option<Address>,
    pub sender_muxed_id: Option<u64>,
    #[serde(deserialize_with = "Address::one_as_stored")]
    pub recipient: Address,
    pub muxed_id: Option<u64>,
    pub asset: Asset,
    pub amount: Amount,
    pub memo: Option<Memo>,
    /// Of a fee bump, the outer hash.
    pub tx_hash: Option<String>,
    pub inner_tx_hash: Option<String>,
    pub closed_at: Time,
}

impl Movement {
    /// The recipient, with its muxed id if it has one.
    pub fn destination(&self) -> Address {
        self.muxed_id.map_or_else(|| self.recipient.clone(), |id| self.recipient.account().muxed(id))
    }

    /// What it adds to the account's balance.
    pub(crate) fn signed_amount(&self) -> Amount {
        match self.direction {
            Direction::In => self.amount,
            Direction::Out => -self.amount,
        }
    }

    /// Who paid. Minted money comes from its issuer. A claim does not say who left the balance.
    pub fn payer(&self) -> Option<Address> {
        match &self.sender {
            Some(sender) => Some(sender.clone()),
            None if self.method == Method::Claim => None,
            None => self.asset.issuer().map(Account::address),
        }
    }

    /// Numbers the movements of one contract call, given in the order they happened. Horizon and
    /// RPC index a call's events differently, but agree on the order of those with one account,
    /// direction, recipient and asset.
    pub fn number_in_call(movements: &mut [Self]) {
        let mut counts = HashMap::new();
        for movement in movements {
            let count = counts.entry(movement.series()).or_insert(0);
            movement.ordinal = *count;
            *count += 1;
        }
    }

    /// The same for movements with one account, direction, recipient and asset.
    fn series(&self) -> String {
        let digest = Sha256::digest(format!("{} {} {} {}", self.account, self.direction, self.recipient, self.asset));
        hex::encode(&digest[..10])
    }

    /// Its id on one chain.
    pub(super) fn key(&self) -> String {
        match (self.method, self.direction) {
            (Method::Contract, _) => format!("{}-{}-{}", self.position, self.series(), self.ordinal),
            (_, Direction::In) => self.position.to_string(),
            (_, Direction::Out) => format!("{}-out", self.position),
        }
    }
}
