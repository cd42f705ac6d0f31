//! What a transaction's envelope and result say about one of its operations.
//!
//! Events cannot tell a payment from a filled offer, and hide the memo behind a muxed id. So for
//! a classic operation they only point at the transaction, and the money is read from here.

use stellar_xdr::{
    AccountMergeResult, FeeBumpTransactionInnerTx, InnerTransactionResultResult, Memo as XdrMemo, MuxedAccount,
    Operation, OperationBody, OperationResult, OperationResultTr, PathPaymentStrictReceiveResult,
    PathPaymentStrictSendResult, TransactionEnvelope, TransactionResult, TransactionResultResult,
};

use super::xdr::{asset_from_xdr, decode};
use crate::{
    domain::{Address, Amount, Asset, Memo, Method},
    source::operation::Leg,
};

/// A successful transaction, out of any fee bump.
pub struct Transaction {
    source: MuxedAccount,
    operations: Vec<Operation>,
    results: Vec<OperationResult>,
    pub memo: Option<Memo>,
    pub inner_hash: Option<String>,
}

pub(in crate::source) enum Effect {
    Pays(Method, Box<Leg>),
    /// Its events are all there is to know.
    CallsContract,
    /// A trade, a claimable balance, a pool or a clawback.
    Other,
}

fn results(result_xdr: &str) -> Option<(Vec<OperationResult>, Option<String>)> {
    match decode::<TransactionResult>(result_xdr)?.result {
        TransactionResultResult::TxSuccess(results) => Some((results.into(), None)),
        TransactionResultResult::TxFeeBumpInnerSuccess(inner) => match inner.result.result {
            InnerTransactionResultResult::TxSuccess(results) => {
                Some((results.into(), Some(hex::encode(inner.transaction_hash.0))))
            }
            _ => None,
        },
        _ => None,
    }
}

/// What a merge or a path payment delivered, which its envelope cannot know.
fn delivered(result: &OperationResult) -> Option<i64> {
    match result {
        OperationResult::OpInner(OperationResultTr::AccountMerge(AccountMergeResult::Success(balance))) => {
            Some(*balance)
        }
        OperationResult::OpInner(OperationResultTr::PathPaymentStrictSend(PathPaymentStrictSendResult::Success(
            path,
        ))) => Some(path.last.amount),
        OperationResult::OpInner(OperationResultTr::PathPaymentStrictReceive(
            PathPaymentStrictReceiveResult::Success(path),
        )) => Some(path.last.amount),
        _ => None,
    }
}

pub fn merged_amount(result_xdr: &str, operation: usize) -> Option<Amount> {
    delivered(results(result_xdr)?.0.get(operation)?).filter(|stroops| *stroops >= 0).map(Amount::from_stroops)
}

impl Transaction {
    pub fn decode(envelope_xdr: &str, result_xdr: &str) -> Option<Self> {
        let (source, memo, operations) = match decode(envelope_xdr)? {
            TransactionEnvelope::TxV0(old) => {
                (MuxedAccount::Ed25519(old.tx.source_account_ed25519), old.tx.memo, old.tx.operations)
            }
            TransactionEnvelope::Tx(plain) => (plain.tx.source_account, plain.tx.memo, plain.tx.operations),
            TransactionEnvelope::TxFeeBump(bump) => {
                let FeeBumpTransactionInnerTx::Tx(inner) = bump.tx.inner_tx;
                (inner.tx.source_account, inner.tx.memo, inner.tx.operations)
            }
        };
        let memo = match memo {
            XdrMemo::None => None,
            XdrMemo::Text(bytes) => Some(Memo::from_bytes(bytes.as_slice())),
            XdrMemo::Id(id) => Some(Memo::Id(id)),
            XdrMemo::Hash(hash) => Some(Memo::Hash(hash.0)),
            XdrMemo::Return(hash) => Some(Memo::Return(hash.0)),
        };
        let (results, inner_hash) = results(result_xdr)?;
        Some(Self { source, operations: operations.into(), results, memo, inner_hash })
    }

    pub(in crate::source) fn effect(&self, index: usize) -> Option<Effect> {
        let operation = self.operations.get(index)?;
        let delivered = || delivered(self.results.get(index)?);
        let (method, recipient, asset, stroops) = match &operation.body {
            OperationBody::Payment(payment) => {
                (Method::Payment, payment.destination.to_string(), asset_from_xdr(&payment.asset)?, payment.amount)
            }
            OperationBody::CreateAccount(creation) => {
                (Method::CreateAccount, creation.destination.to_string(), Asset::Native, creation.starting_balance)
            }
            OperationBody::AccountMerge(into) => (Method::AccountMerge, into.to_string(), Asset::Native, delivered()?),
            OperationBody::PathPaymentStrictSend(path) => {
                (Method::PathPayment, path.destination.to_string(), asset_from_xdr(&path.dest_asset)?, delivered()?)
            }
            OperationBody::PathPaymentStrictReceive(path) => {
                (Method::PathPayment, path.destination.to_string(), asset_from_xdr(&path.dest_asset)?, delivered()?)
            }
            OperationBody::InvokeHostFunction(_) => return Some(Effect::CallsContract),
            _ => return Some(Effect::Other),
        };
        let sender = Address::unchecked(operation.source_account.as_ref().unwrap_or(&self.source).to_string());
        let (recipient, amount) = (Some(Address::unchecked(recipient)), Amount::from_stroops(stroops));
        (stroops >= 0).then(|| {
            Effect::Pays(method, Box::new(Leg { sender: Some(sender), recipient, muxed_id: None, asset, amount }))
        })
    }
}
