//! Carries out a transaction that a wallet has signed. Any signature will do, since nobody has these accounts' keys.

use std::{collections::BTreeMap, iter};

use serde_json::{Value, json};
use stellar_xdr::{
    self as xdr, OperationResult, OperationResultTr as Outcome, PathPaymentStrictReceiveResult, PaymentResult,
    TransactionEnvelope, TransactionResultResult as Verdict,
};

use super::{Chain, FEE, Op, Pay, Quirks, Tx, chain::History, envelope, unfunded};
use crate::{
    domain::{Amount, Asset, Remittance},
    source::rpc::xdr::{decode, encode},
    wallets::Signed,
};

/// What ten of any issued asset trade at.
const LUMENS_FOR_TEN: i128 = 32;

/// `None` if it is no envelope.
pub fn with_signature(unsigned: &str) -> Option<String> {
    let TransactionEnvelope::Tx(mut envelope) = decode(unsigned.trim())? else { return None };
    let signature = xdr::Signature([0; 64].try_into().ok()?);
    envelope.signatures = [xdr::DecoratedSignature { signature, ..Default::default() }].try_into().ok()?;
    Some(encode(&TransactionEnvelope::Tx(envelope)))
}

/// What `amount` of `bought` costs in `spent`.
pub(super) fn cost(spent: &Asset, bought: &Asset, amount: Amount) -> Amount {
    let worth = |asset: &Asset| if *asset == Asset::Native { 10 } else { LUMENS_FOR_TEN };
    let stroops = (amount.stroops() * worth(bought) + worth(spent) - 1) / worth(spent);
    Amount::from_stroops(stroops.try_into().unwrap_or(i64::MAX))
}

/// The spread of recent fees, as both kinds of server give it.
pub(super) fn fees(quirks: &Quirks) -> Value {
    json!({ "p95": going_fee(quirks).stroops().to_string() })
}

fn going_fee(quirks: &Quirks) -> Amount {
    quirks.going_fee.unwrap_or(FEE)
}

/// A ledger closes with it at once. The error is the result, as XDR, of one that no ledger takes.
pub(super) fn submit(chain: &Chain, quirks: &Quirks, base64: &str) -> Result<String, String> {
    let signed = Signed::read(base64, &chain.network).map_err(|_| result_xdr(Verdict::TxMalformed))?;
    let mut history = chain.history();
    let sequence = history.latest_sent(&signed.source.address(), u32::MAX).sequence + 1;
    let least_fee: Amount = iter::repeat_n(going_fee(quirks), 1 + signed.further.len()).sum();
    let objections = [
        (signed.valid_until < chain.now(), Verdict::TxTooLate),
        (signed.fee < least_fee, Verdict::TxInsufficientFee),
        (signed.source == unfunded(), Verdict::TxNoAccount),
        (signed.sequence != sequence, Verdict::TxBadSeq),
    ];
    if let Some((_, verdict)) = objections.into_iter().find(|(holds, _)| *holds) {
        return Err(result_xdr(verdict));
    }

    let mut ops = vec![operation_of(&signed, signed.pays.clone(), signed.spends.as_ref())];
    ops.extend(signed.further.iter().map(|pays| operation_of(&signed, pays.clone(), None)));
    let mut spent = BTreeMap::new();
    let mut results = Vec::new();
    let mut failed = false;
    for op in &ops {
        let failure = failure_of(&history, &signed, op, &mut spent);
        failed |= failure.is_some();
        results.push(OperationResult::OpInner(failure.unwrap_or_else(|| envelope::operation(op).1)));
    }
    let results = results.try_into().unwrap_or_default();
    let result = result_xdr(if failed { Verdict::TxFailed(results) } else { Verdict::TxSuccess(results) });
    let tx = Tx { ops, memo: signed.pays.memo, failed, fee_bump: false };
    let Signed { hash, envelope, .. } = signed;
    history.close_with(
        tx,
        envelope::Signed { hash: hash.clone(), inner_hash: None, sequence, envelope, result },
        chain.now(),
    );
    chain.changed.send_replace(());
    Ok(hash)
}

fn operation_of(signed: &Signed, pays: Remittance, spends: Option<&(Asset, Amount)>) -> Op {
    let Remittance { destination: to, asset, amount, .. } = pays;
    let pay = Pay { from: signed.source.address(), to, asset, amount };
    match spends {
        Some((spent, _)) => {
            let cost = cost(spent, &pay.asset, amount);
            Op::Converted(pay, spent.clone(), cost)
        }
        None if pay.to == unfunded().address() => Op::Create(pay),
        None => Op::Payment(pay),
    }
}

/// `spent` is what the operations before it have cost.
fn failure_of(history: &History, signed: &Signed, op: &Op, spent: &mut BTreeMap<Asset, Amount>) -> Option<Outcome> {
    let mut lacks = |asset: &Asset, amount| {
        let total = spent.entry(asset.clone()).or_default();
        *total += amount;
        history.balances.after(&signed.source.address(), asset, u32::MAX) < *total
    };
    match (op, &signed.spends) {
        (Op::Converted(_, _, cost), Some((_, most))) if cost > most => {
            Some(Outcome::PathPaymentStrictReceive(PathPaymentStrictReceiveResult::OverSendmax))
        }
        (Op::Converted(_, asset, cost), _) => lacks(asset, *cost)
            .then_some(Outcome::PathPaymentStrictReceive(PathPaymentStrictReceiveResult::Underfunded)),
        (Op::Payment(pay) | Op::Create(pay), _) => {
            lacks(&pay.asset, pay.amount).then_some(Outcome::Payment(PaymentResult::Underfunded))
        }
        _ => None,
    }
}

fn result_xdr(result: Verdict) -> String {
    encode(&xdr::TransactionResult { fee_charged: 100, result, ..Default::default() })
}
