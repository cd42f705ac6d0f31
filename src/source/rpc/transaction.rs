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

/// What a successful transaction's result says.
struct Results {
    operations: Vec<OperationResult>,
    inner_hash: Option<String>,
}

impl Results {
    fn decode(result_xdr: &str) -> Option<Self> {
        match decode::<TransactionResult>(result_xdr)?.result {
            TransactionResultResult::TxSuccess(results) => Some(Self { operations: results.into(), inner_hash: None }),
            TransactionResultResult::TxFeeBumpInnerSuccess(inner) => {
                let InnerTransactionResultResult::TxSuccess(results) = inner.result.result else { return None };
                Some(Self { operations: results.into(), inner_hash: Some(hex::encode(inner.transaction_hash.0)) })
            }
            _ => None,
        }
    }
}

/// What a merge or a path payment delivered, which its envelope cannot know.
fn delivered(result: &OperationResult) -> Option<i64> {
    let OperationResult::OpInner(result) = result else { return None };
    match result {
        OperationResultTr::AccountMerge(AccountMergeResult::Success(balance)) => Some(*balance),
        OperationResultTr::PathPaymentStrictSend(PathPaymentStrictSendResult::Success(path)) => Some(path.last.amount),
        OperationResultTr::PathPaymentStrictReceive(PathPaymentStrictReceiveResult::Success(path)) => {
            Some(path.last.amount)
        }
        _ => None,
    }
}

fn amount_of(stroops: i64) -> Option<Amount> {
    (stroops >= 0).then_some(Amount::from_stroops(stroops))
}

pub fn merged_amount(result_xdr: &str, operation: usize) -> Option<Amount> {
    let results = Results::decode(result_xdr)?;
    amount_of(delivered(results.operations.get(operation)?)?)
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
        let Results { operations: results, inner_hash } = Results::decode(result_xdr)?;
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
        let recipient = Address::unchecked(recipient);
        let leg = Leg {
            sender: Some(sender),
            recipient: Some(recipient),
            muxed_id: None,
            asset,
            amount: amount_of(stroops)?,
        };
        Some(Effect::Pays(method, Box::new(leg)))
    }
}
