//! From an operation, however it was read, to the movements of watched accounts.

use super::Watchlist;
use crate::domain::{Account, Address, Amount, Asset, Direction, Memo, Method, Movement, Position, Time};

pub(super) struct Operation {
    pub position: Position,
    pub closed_at: Time,
    pub method: Method,
    pub tx_hash: String,
    pub inner_tx_hash: Option<String>,
    pub memo: Option<Memo>,
}

/// One movement of funds within an operation. Either party may be muxed.
pub(super) struct Leg {
    /// `None` for a mint.
    pub sender: Option<Address>,
    /// `None` for a burn, which is money sent back to its issuer.
    pub recipient: Option<Address>,
    /// Where the recipient's address does not carry it.
    pub muxed_id: Option<u64>,
    pub asset: Asset,
    pub amount: Amount,
}

impl Operation {
    /// A payment between two watched accounts is a movement of each. One to oneself is none.
    pub fn movements(&self, legs: Vec<Leg>, accounts: &Watchlist) -> Vec<Movement> {
        let mut movements = Vec::new();
        for leg in legs {
            self.add_movements(&leg, accounts, &mut movements);
        }
        if self.method == Method::Contract {
            Movement::number_in_call(&mut movements);
        }
        movements
    }

    fn add_movements(&self, leg: &Leg, accounts: &Watchlist, movements: &mut Vec<Movement>) {
        let (sender, sender_muxed_id) = leg.sender.as_ref().map(Address::unmux).unzip();
        let (recipient, muxed_id) = match (&leg.recipient, leg.asset.issuer()) {
            (Some(recipient), _) => recipient.unmux(),
            (None, Some(issuer)) => (issuer.address(), None),
            (None, None) => return,
        };
        if sender.as_ref() == Some(&recipient) {
            return;
        }

        let movement = |account: &Account, direction| Movement {
            position: self.position,
            ordinal: 0,
            account: account.clone(),
            direction,
            method: self.method,
            sender: sender.clone(),
            sender_muxed_id: sender_muxed_id.flatten(),
            recipient: recipient.clone(),
            muxed_id: muxed_id.or(leg.muxed_id),
            asset: leg.asset.clone(),
            amount: leg.amount,
            memo: self.memo.clone(),
            tx_hash: Some(self.tx_hash.clone()),
            inner_tx_hash: self.inner_tx_hash.clone(),
            closed_at: self.closed_at,
        };
        if let Some(sender) = &sender
            && let Some(account) = accounts.get(sender.as_str())
        {
            movements.push(movement(account, Direction::Out));
        }
        // Horizon does not list a burn for the issuer, so neither source credits it.
        let is_burn = leg.recipient.is_none();
        if !is_burn && let Some(account) = accounts.get(recipient.as_str()) {
            movements.push(movement(account, Direction::In));
        }
    }
}

/// A transaction hash in its one spelling; `None` if it is not one.
pub(super) fn tx_hash(text: &str) -> Option<String> {
    let is_hash = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| text.to_ascii_lowercase())
}
