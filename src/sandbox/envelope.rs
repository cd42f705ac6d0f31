//! A scripted transaction as XDR: its envelope, its result and its hashes.

use stellar_xdr::{
    self as xdr, OperationBody as Body, OperationResult, OperationResultTr as Outcome, TransactionEnvelope,
    TransactionResultResult, VecM,
};

use super::{Op, Tx, account};
use crate::{
    domain::Network,
    source::rpc::xdr::{asset_to_xdr, encode, memo_to_xdr, muxed_account, network_id},
};

pub(super) struct Signed {
    pub hash: String,
    /// The hash of the transaction inside a fee bump.
    pub inner_hash: Option<String>,
    pub sequence: i64,
    pub envelope: String,
    pub result: String,
}

fn list<T, const MAX: u32>(items: Vec<T>) -> VecM<T, MAX> {
    items.try_into().unwrap_or_default()
}

/// An operation, and its result when it succeeds.
pub(super) fn operation(op: &Op) -> (Body, Outcome) {
    let (destination, asset, amount) = match op.pays().first() {
        Some(pay) => (muxed_account(&pay.to), asset_to_xdr(&pay.asset), pay.amount.stroops() as i64),
        None => Default::default(),
    };
    let last = xdr::SimplePaymentResult { destination: destination.clone().account_id(), asset: asset.clone(), amount };
    match op {
        Op::Payment(_) | Op::Garbled(_) => {
            let op = xdr::PaymentOp { destination, asset, amount };
            (Body::Payment(op), Outcome::Payment(xdr::PaymentResult::Success))
        }
        Op::PathSend(_) => {
            let op = xdr::PathPaymentStrictSendOp {
                send_amount: 10_000_000,
                destination,
                dest_asset: asset,
                dest_min: 1,
                ..Default::default()
            };
            let success = xdr::PathPaymentStrictSendResultSuccess { offers: VecM::default(), last };
            let result = xdr::PathPaymentStrictSendResult::Success(success);
            (Body::PathPaymentStrictSend(op), Outcome::PathPaymentStrictSend(result))
        }
        Op::PathReceive(_) | Op::Converted(..) => {
            let op = xdr::PathPaymentStrictReceiveOp {
                send_max: 20_000_000,
                destination,
                dest_asset: asset,
                dest_amount: amount,
                ..Default::default()
            };
            let success = xdr::PathPaymentStrictReceiveResultSuccess { offers: VecM::default(), last };
            let result = xdr::PathPaymentStrictReceiveResult::Success(success);
            (Body::PathPaymentStrictReceive(op), Outcome::PathPaymentStrictReceive(result))
        }
        Op::Create(_) => {
            let op = xdr::CreateAccountOp { destination: destination.account_id(), starting_balance: amount };
            (Body::CreateAccount(op), Outcome::CreateAccount(xdr::CreateAccountResult::Success))
        }
        Op::Merge(_) => {
            (Body::AccountMerge(destination), Outcome::AccountMerge(xdr::AccountMergeResult::Success(amount)))
        }
        Op::Trade(_) => {
            let op = xdr::ManageSellOfferOp { selling: asset, amount, ..Default::default() };
            (Body::ManageSellOffer(op), Outcome::ManageSellOffer(Default::default()))
        }
        Op::Call(..) => (Body::InvokeHostFunction(Default::default()), Outcome::InvokeHostFunction(Default::default())),
        Op::Claim(_) => {
            let result = xdr::ClaimClaimableBalanceResult::Success;
            (Body::ClaimClaimableBalance(Default::default()), Outcome::ClaimClaimableBalance(result))
        }
        Op::Clawback(pay) => {
            let op = xdr::ClawbackOp { asset, from: muxed_account(&pay.from), amount };
            (Body::Clawback(op), Outcome::Clawback(xdr::ClawbackResult::Success))
        }
    }
}

fn hash_of(tx: &xdr::Transaction, network: &Network) -> xdr::Hash {
    xdr::Hash(tx.hash(network_id(network).0).unwrap_or_default())
}

/// A transaction in its envelope, not yet encoded.
struct Enveloped {
    hash: xdr::Hash,
    inner_hash: Option<xdr::Hash>,
    envelope: TransactionEnvelope,
    success: TransactionResultResult,
}

fn plain(tx: xdr::Transaction, results: Vec<OperationResult>, network: &Network) -> Enveloped {
    Enveloped {
        hash: hash_of(&tx, network),
        inner_hash: None,
        envelope: TransactionEnvelope::Tx(xdr::TransactionV1Envelope { tx, signatures: VecM::default() }),
        success: TransactionResultResult::TxSuccess(list(results)),
    }
}

fn fee_bumped(tx: xdr::Transaction, results: Vec<OperationResult>, network: &Network) -> Enveloped {
    let inner_hash = hash_of(&tx, network);
    let inner_envelope = xdr::TransactionV1Envelope { tx, signatures: VecM::default() };
    let inner_result = xdr::InnerTransactionResult {
        result: xdr::InnerTransactionResultResult::TxSuccess(list(results)),
        ..Default::default()
    };

    let bump = xdr::FeeBumpTransaction {
        fee_source: muxed_account(&account("sponsor").address()),
        fee: 200,
        inner_tx: xdr::FeeBumpTransactionInnerTx::Tx(inner_envelope),
        ..Default::default()
    };
    let envelope = xdr::FeeBumpTransactionEnvelope { tx: bump.clone(), signatures: VecM::default() };
    let result = xdr::InnerTransactionResultPair { transaction_hash: inner_hash.clone(), result: inner_result };
    Enveloped {
        hash: xdr::Hash(bump.hash(network_id(network).0).unwrap_or_default()),
        inner_hash: Some(inner_hash),
        envelope: TransactionEnvelope::TxFeeBump(envelope),
        success: TransactionResultResult::TxFeeBumpInnerSuccess(result),
    }
}

pub(super) fn sign(tx: &Tx, sequence: i64, network: &Network) -> Signed {
    let mut operations = Vec::new();
    let mut results = Vec::new();
    for op in &tx.ops {
        let (body, outcome) = operation(op);
        operations.push(xdr::Operation { source_account: Some(muxed_account(&op.source())), body });
        results.push(OperationResult::OpInner(outcome));
    }

    let transaction = xdr::Transaction {
        source_account: tx.ops.first().map(|op| muxed_account(&op.source())).unwrap_or_default(),
        fee: 100,
        seq_num: sequence.into(),
        memo: tx.memo.as_ref().map(memo_to_xdr).unwrap_or_default(),
        operations: list(operations),
        ..Default::default()
    };
    let enveloped =
        if tx.fee_bump { fee_bumped(transaction, results, network) } else { plain(transaction, results, network) };

    let result = if tx.failed { TransactionResultResult::TxFailed(VecM::default()) } else { enveloped.success };
    Signed {
        hash: hex::encode(enveloped.hash.0),
        inner_hash: enveloped.inner_hash.map(|hash| hex::encode(hash.0)),
        sequence,
        envelope: encode(&enveloped.envelope),
        result: encode(&xdr::TransactionResult { fee_charged: 100, result, ..Default::default() }),
    }
}
