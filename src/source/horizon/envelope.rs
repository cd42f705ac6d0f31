//! Holds a record against its transaction's envelope and result, which are what the network itself has processed.
//!
//! What this build cannot decode says nothing, for or against.

use std::cell::OnceCell;

use crate::{
    domain::{Memo, Method, Movement, Network, Position, Time},
    source::{
        Watchlist,
        operation::Operation,
        rpc::transaction::{Effect, Hashes, Transaction, has_failed},
    },
};

/// What of its transaction a record disagrees with.
pub(super) type Mismatch = &'static str;

/// A record, as it was read.
pub(super) struct Told<'a> {
    pub position: Position,
    pub closed_at: Time,
    pub envelope_xdr: &'a str,
    pub result_xdr: &'a str,
    pub movements: &'a [Movement],
}

/// Every record repeats its whole transaction, so the last one is kept and each is decoded once.
pub struct Envelopes<'a> {
    network: &'a Network,
    last: Option<Decoded>,
}

struct Decoded {
    envelope_xdr: String,
    result_xdr: String,
    /// `None` if it failed, or cannot be decoded.
    transaction: Option<Transaction>,
    /// Most of a network's transactions concern no watched account, and need none.
    hashes: OnceCell<Option<Hashes>>,
}

impl<'a> Envelopes<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self { network, last: None }
    }

    /// Gives the movements as they were signed, or `None` if that cannot be known. They may have details that an
    /// older Horizon leaves out.
    pub(super) fn check(&mut self, told: &Told, accounts: &Watchlist) -> Result<Option<Vec<Movement>>, Mismatch> {
        self.last.take_if(|last| last.envelope_xdr != told.envelope_xdr || last.result_xdr != told.result_xdr);
        let decoded = self.last.get_or_insert_with(|| Decoded {
            envelope_xdr: told.envelope_xdr.to_owned(),
            result_xdr: told.result_xdr.to_owned(),
            transaction: Transaction::decode(told.envelope_xdr, told.result_xdr),
            hashes: OnceCell::new(),
        });
        let Some(transaction) = &decoded.transaction else {
            let pays_though_failed = !told.movements.is_empty() && has_failed(told.result_xdr);
            return if pays_though_failed { Err("transaction's result") } else { Ok(None) };
        };

        let Some(mut signed) = signed_movements(told, transaction, accounts)? else { return Ok(None) };
        if signed.len() != told.movements.len() {
            return Err("envelope's parties");
        }
        for (signed, told) in signed.iter_mut().zip(told.movements) {
            let Some(hashes) = decoded.hashes.get_or_init(|| transaction.hashes(self.network)) else { return Ok(None) };
            signed.tx_hash = Some(hashes.outer.clone());
            signed.inner_tx_hash.clone_from(&hashes.inner);
            signed.memo.clone_from(&transaction.memo);
            if let Some(mismatch) = mismatch(told, signed) {
                return Err(mismatch);
            }
        }
        Ok(Some(signed))
    }
}

/// They have no hashes and no memo yet. `None` for an asset that cannot be read.
fn signed_movements(
    told: &Told,
    transaction: &Transaction,
    accounts: &Watchlist,
) -> Result<Option<Vec<Movement>>, Mismatch> {
    let Some(index) = told.position.operation_index().filter(|index| *index < transaction.operation_count()) else {
        return if told.movements.is_empty() { Ok(None) } else { Err("envelope's operations") };
    };
    let Some(effect) = transaction.effect(index) else { return Ok(None) };
    let movements = match effect {
        Effect::Pays(method, leg) => {
            let operation = Operation {
                position: told.position,
                closed_at: told.closed_at,
                method,
                tx_hash: String::new(),
                inner_tx_hash: None,
                memo: None,
            };
            operation.movements(vec![*leg], accounts)
        }
        // What a call moves is in neither its envelope nor its result.
        Effect::CallsContract => told.movements.iter().filter(|it| it.method == Method::Contract).cloned().collect(),
        Effect::Other => Vec::new(),
    };
    Ok(Some(movements))
}

fn mismatch(told: &Movement, signed: &Movement) -> Option<Mismatch> {
    let has_its_parties = told.account == signed.account
        && told.sender == signed.sender
        && told.recipient == signed.recipient
        && is_absent_or_same(&told.sender_muxed_id, &signed.sender_muxed_id)
        && is_absent_or_same(&told.muxed_id, &signed.muxed_id);
    let has_its_hashes =
        told.tx_hash == signed.tx_hash && is_absent_or_same(&told.inner_tx_hash, &signed.inner_tx_hash);
    let agreements = [
        (has_its_hashes, "envelope's hash"),
        (told.method == signed.method, "envelope's operations"),
        (has_its_parties, "envelope's parties"),
        (told.asset == signed.asset, "envelope's asset"),
        (told.amount == signed.amount, "envelope's amount"),
        (is_same_memo(told.memo.as_ref(), signed.memo.as_ref()), "envelope's memo"),
    ];
    agreements.into_iter().find(|(agrees, _)| !agrees).map(|(_, mismatch)| mismatch)
}

fn is_absent_or_same<T: PartialEq>(told: &Option<T>, signed: &Option<T>) -> bool {
    told.is_none() || told == signed
}

/// Without `memo_bytes`, Horizon's text has its own number of marks for the bytes that are not UTF-8.
fn is_same_memo(told: Option<&Memo>, signed: Option<&Memo>) -> bool {
    let (Some(Memo::Text(told)), Some(Memo::Text(signed))) = (told, signed) else { return told == signed };
    let is_letter = |letter: &char| *letter != char::REPLACEMENT_CHARACTER;
    told.chars().filter(is_letter).eq(signed.chars().filter(is_letter))
}
