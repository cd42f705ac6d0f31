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
    pub inner_hash: Option<String>,
    pub envelope: String,
    pub result: String,
}

fn muxed(address: &Address) -> MuxedAccount {
    address.as_str().parse().unwrap_or_default()
}

fn list<T, const MAX: u32>(items: Vec<T>) -> VecM<T, MAX> {
    items.try_into().unwrap_or_default()
}

fn operation(op: &Op) -> (OperationBody, Outcome) {
    let Some(Pay { to, asset, amount, .. }) = op.pays().first().filter(|_| !matches!(op, Op::Call(..))) else {
        return (
            OperationBody::InvokeHostFunction(xdr::InvokeHostFunctionOp::default()),
            Outcome::InvokeHostFunction(xdr::InvokeHostFunctionResult::default()),
        );
    };
    let (destination, asset, amount) = (muxed(to), asset_to_xdr(asset), amount.stroops() as i64);
    let last = xdr::SimplePaymentResult { destination: destination.clone().account_id(), asset: asset.clone(), amount };
    match op {
        Op::Create(_) => (
            OperationBody::CreateAccount(xdr::CreateAccountOp {
                destination: last.destination,
                starting_balance: amount,
            }),
            Outcome::CreateAccount(xdr::CreateAccountResult::Success),
        ),
        Op::Merge(_) => {
            (OperationBody::AccountMerge(destination), Outcome::AccountMerge(xdr::AccountMergeResult::Success(amount)))
        }
        Op::PathSend(_) => (
            OperationBody::PathPaymentStrictSend(xdr::PathPaymentStrictSendOp {
                send_amount: 10_000_000,
                destination,
                dest_asset: asset,
                dest_min: 1,
                ..Default::default()
            }),
            Outcome::PathPaymentStrictSend(xdr::PathPaymentStrictSendResult::Success(
                xdr::PathPaymentStrictSendResultSuccess { offers: VecM::default(), last },
            )),
        ),
        Op::PathReceive(_) => (
            OperationBody::PathPaymentStrictReceive(xdr::PathPaymentStrictReceiveOp {
                send_max: 20_000_000,
                destination,
                dest_asset: asset,
                dest_amount: amount,
                ..Default::default()
            }),
            Outcome::PathPaymentStrictReceive(xdr::PathPaymentStrictReceiveResult::Success(
                xdr::PathPaymentStrictReceiveResultSuccess { offers: VecM::default(), last },
            )),
        ),
        Op::Trade(_) => (
            OperationBody::ManageSellOffer(xdr::ManageSellOfferOp { selling: asset, amount, ..Default::default() }),
            Outcome::ManageSellOffer(xdr::ManageSellOfferResult::default()),
        ),
        _ => (
            OperationBody::Payment(xdr::PaymentOp { destination, asset, amount }),
            Outcome::Payment(xdr::PaymentResult::Success),
        ),
    }
}

pub(super) fn sign(tx: &Tx, sequence: i64, network: &Network) -> Signed {
    let hash = |tagged_transaction| {
        let payload = xdr::TransactionSignaturePayload { network_id: network_id(network), tagged_transaction };
        xdr::Hash(Sha256::digest(payload.to_xdr(Limits::none()).unwrap_or_default()).into())
    };
    let (operations, results): (Vec<_>, Vec<_>) = (tx.ops.iter().map(|op| (op, operation(op))))
        .map(|(op, (body, outcome))| {
            (xdr::Operation { source_account: Some(muxed(&op.source())), body }, OperationResult::OpInner(outcome))
        })
        .unzip();
    let memo = match &tx.memo {
        None => xdr::Memo::None,
        Some(Memo::Text(text)) => xdr::Memo::Text(text.as_bytes().try_into().unwrap_or_default()),
        Some(Memo::Id(id)) => xdr::Memo::Id(*id),
        Some(Memo::Hash(hash)) => xdr::Memo::Hash(xdr::Hash(*hash)),
        Some(Memo::Return(hash)) => xdr::Memo::Return(xdr::Hash(*hash)),
    };
    let source_account = tx.ops.first().map(|op| muxed(&op.source())).unwrap_or_default();
    let plain = xdr::Transaction {
        source_account,
        fee: 100,
        seq_num: sequence.into(),
        memo,
        operations: list(operations),
        ..Default::default()
    };
    let (own_hash, plain) =
        (hash(Tagged::Tx(plain.clone())), xdr::TransactionV1Envelope { tx: plain, signatures: VecM::default() });

    let (hash, inner_hash, envelope, result) = if tx.fee_bump {
        let (fee_source, inner_tx) = (muxed(&account("sponsor").address()), xdr::FeeBumpTransactionInnerTx::Tx(plain));
        let bump = xdr::FeeBumpTransaction { fee_source, fee: 200, inner_tx, ..Default::default() };
        let result = xdr::InnerTransactionResult {
            result: xdr::InnerTransactionResultResult::TxSuccess(list(results)),
            ..Default::default()
        };
        let result = TransactionResultResult::TxFeeBumpInnerSuccess(xdr::InnerTransactionResultPair {
            transaction_hash: own_hash.clone(),
            result,
        });
        let envelope = TransactionEnvelope::TxFeeBump(xdr::FeeBumpTransactionEnvelope {
            tx: bump.clone(),
            signatures: VecM::default(),
        });
        (hash(Tagged::TxFeeBump(bump)), Some(hex::encode(own_hash.0)), envelope, result)
    } else {
        (own_hash, None, TransactionEnvelope::Tx(plain), TransactionResultResult::TxSuccess(list(results)))
    };
    let result = xdr::TransactionResult {
        fee_charged: 100,
        result: if tx.failed { TransactionResultResult::TxFailed(VecM::default()) } else { result },
        ..Default::default()
    };
    Signed { hash: hex::encode(hash.0), inner_hash, envelope: encode(&envelope), result: encode(&result) }
}
