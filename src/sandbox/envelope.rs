//! A scripted transaction as XDR: its envelope, its result and its hashes.

use sha2::{Digest, Sha256};
use stellar_xdr::{
    self as xdr, Limits, MuxedAccount, OperationBody, OperationResult, OperationResultTr as Outcome,
    TransactionEnvelope, TransactionResultResult, TransactionSignaturePayloadTaggedTransaction as Tagged, VecM,
    WriteXdr,
};

use super::{Op, Pay, Tx, account};
use crate::{
    domain::{Address, Memo, Network},
    source::rpc::xdr::{asset_to_xdr, encode, network_id},
};

pub(super) struct Signed {
    pub hash: String,
    /// The hash of the transaction inside a fee bump.
    pub inner_hash: Option<String>,
    pub sequence: i64,
    pub envelope: String,
    pub result: String,
}

fn muxed(address: &Address) -> MuxedAccount {
    address.as_str().parse().unwrap_or_default()
}

fn list<T, const MAX: u32>(items: Vec<T>) -> VecM<T, MAX> {
    items.try_into().unwrap_or_default()
}

/// An operation, and its result when it succeeds.
fn operation(op: &Op) -> (OperationBody, Outcome) {
    match op {
        Op::Payment(pay) | Op::Garbled(pay) => payment(pay),
        Op::PathSend(pay) => path_send(pay),
        Op::PathReceive(pay) => path_receive(pay),
        Op::Create(pay) => create_account(pay),
        Op::Merge(pay) => merge_account(pay),
        Op::Trade(pay) => sell_offer(pay),
        Op::Call(..) => contract_call(),
        Op::Claim(_) => claim(),
        Op::Clawback(pay) => clawback(pay),
    }
}

fn stroops(pay: &Pay) -> i64 {
    pay.amount.stroops() as i64
}

fn payment(pay: &Pay) -> (OperationBody, Outcome) {
    let op = xdr::PaymentOp { destination: muxed(&pay.to), asset: asset_to_xdr(&pay.asset), amount: stroops(pay) };
    (OperationBody::Payment(op), Outcome::Payment(xdr::PaymentResult::Success))
}

fn path_send(pay: &Pay) -> (OperationBody, Outcome) {
    let op = xdr::PathPaymentStrictSendOp {
        send_amount: 10_000_000,
        destination: muxed(&pay.to),
        dest_asset: asset_to_xdr(&pay.asset),
        dest_min: 1,
        ..Default::default()
    };
    let success = xdr::PathPaymentStrictSendResultSuccess { offers: VecM::default(), last: last_hop(pay) };
    let result = xdr::PathPaymentStrictSendResult::Success(success);
    (OperationBody::PathPaymentStrictSend(op), Outcome::PathPaymentStrictSend(result))
}

fn path_receive(pay: &Pay) -> (OperationBody, Outcome) {
    let op = xdr::PathPaymentStrictReceiveOp {
        send_max: 20_000_000,
        destination: muxed(&pay.to),
        dest_asset: asset_to_xdr(&pay.asset),
        dest_amount: stroops(pay),
        ..Default::default()
    };
    let success = xdr::PathPaymentStrictReceiveResultSuccess { offers: VecM::default(), last: last_hop(pay) };
    let result = xdr::PathPaymentStrictReceiveResult::Success(success);
    (OperationBody::PathPaymentStrictReceive(op), Outcome::PathPaymentStrictReceive(result))
}

fn last_hop(pay: &Pay) -> xdr::SimplePaymentResult {
    xdr::SimplePaymentResult {
        destination: muxed(&pay.to).account_id(),
        asset: asset_to_xdr(&pay.asset),
        amount: stroops(pay),
    }
}

fn create_account(pay: &Pay) -> (OperationBody, Outcome) {
    let op = xdr::CreateAccountOp { destination: muxed(&pay.to).account_id(), starting_balance: stroops(pay) };
    (OperationBody::CreateAccount(op), Outcome::CreateAccount(xdr::CreateAccountResult::Success))
}

fn merge_account(pay: &Pay) -> (OperationBody, Outcome) {
    let result = xdr::AccountMergeResult::Success(stroops(pay));
    (OperationBody::AccountMerge(muxed(&pay.to)), Outcome::AccountMerge(result))
}

fn sell_offer(pay: &Pay) -> (OperationBody, Outcome) {
    let op = xdr::ManageSellOfferOp { selling: asset_to_xdr(&pay.asset), amount: stroops(pay), ..Default::default() };
    (OperationBody::ManageSellOffer(op), Outcome::ManageSellOffer(xdr::ManageSellOfferResult::default()))
}

fn claim() -> (OperationBody, Outcome) {
    let op = xdr::ClaimClaimableBalanceOp::default();
    (
        OperationBody::ClaimClaimableBalance(op),
        Outcome::ClaimClaimableBalance(xdr::ClaimClaimableBalanceResult::Success),
    )
}

fn clawback(pay: &Pay) -> (OperationBody, Outcome) {
    let op = xdr::ClawbackOp { asset: asset_to_xdr(&pay.asset), from: muxed(&pay.from), amount: stroops(pay) };
    (OperationBody::Clawback(op), Outcome::Clawback(xdr::ClawbackResult::Success))
}

fn contract_call() -> (OperationBody, Outcome) {
    let op = xdr::InvokeHostFunctionOp::default();
    (OperationBody::InvokeHostFunction(op), Outcome::InvokeHostFunction(xdr::InvokeHostFunctionResult::default()))
}

fn memo(memo: Option<&Memo>) -> xdr::Memo {
    match memo {
        None => xdr::Memo::None,
        Some(Memo::Text(text)) => xdr::Memo::Text(text.as_bytes().try_into().unwrap_or_default()),
        Some(Memo::Id(id)) => xdr::Memo::Id(*id),
        Some(Memo::Hash(hash)) => xdr::Memo::Hash(xdr::Hash(*hash)),
        Some(Memo::Return(hash)) => xdr::Memo::Return(xdr::Hash(*hash)),
    }
}

fn hash(tagged_transaction: Tagged, network: &Network) -> xdr::Hash {
    let payload = xdr::TransactionSignaturePayload { network_id: network_id(network), tagged_transaction };
    let bytes = payload.to_xdr(Limits::none()).unwrap_or_default();
    xdr::Hash(Sha256::digest(bytes).into())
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
        hash: hash(Tagged::Tx(tx.clone()), network),
        inner_hash: None,
        envelope: TransactionEnvelope::Tx(xdr::TransactionV1Envelope { tx, signatures: VecM::default() }),
        success: TransactionResultResult::TxSuccess(list(results)),
    }
}

fn fee_bumped(tx: xdr::Transaction, results: Vec<OperationResult>, network: &Network) -> Enveloped {
    let inner_hash = hash(Tagged::Tx(tx.clone()), network);
    let inner_envelope = xdr::TransactionV1Envelope { tx, signatures: VecM::default() };
    let inner_result = xdr::InnerTransactionResult {
        result: xdr::InnerTransactionResultResult::TxSuccess(list(results)),
        ..Default::default()
    };

    let bump = xdr::FeeBumpTransaction {
        fee_source: muxed(&account("sponsor").address()),
        fee: 200,
        inner_tx: xdr::FeeBumpTransactionInnerTx::Tx(inner_envelope),
        ..Default::default()
    };
    let envelope = xdr::FeeBumpTransactionEnvelope { tx: bump.clone(), signatures: VecM::default() };
    let result = xdr::InnerTransactionResultPair { transaction_hash: inner_hash.clone(), result: inner_result };
    Enveloped {
        hash: hash(Tagged::TxFeeBump(bump), network),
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
        operations.push(xdr::Operation { source_account: Some(muxed(&op.source())), body });
        results.push(OperationResult::OpInner(outcome));
    }

    let transaction = xdr::Transaction {
        source_account: tx.ops.first().map(|op| muxed(&op.source())).unwrap_or_default(),
        fee: 100,
        seq_num: sequence.into(),
        memo: memo(tx.memo.as_ref()),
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
