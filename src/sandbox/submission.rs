//! Carries out a transaction that a wallet has signed. Any signature will do, since nobody has these accounts' keys.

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
    let objections = [
        (signed.valid_until < chain.now(), Verdict::TxTooLate),
        (signed.fee < going_fee(quirks), Verdict::TxInsufficientFee),
        (signed.source == unfunded(), Verdict::TxNoAccount),
        (signed.sequence != sequence, Verdict::TxBadSeq),
    ];
    if let Some((_, verdict)) = objections.into_iter().find(|(holds, _)| *holds) {
        return Err(result_xdr(verdict));
    }

    let op = operation_of(&signed);
    let failure = failure_of(&history, &signed, &op);
    let tx = Tx { failed: failure.is_some(), ..Tx::new(op, Some(signed.pays.memo)) };
    let results = |outcome| [OperationResult::OpInner(outcome)].try_into().unwrap_or_default();
    let result = result_xdr(match failure {
        Some(failure) => Verdict::TxFailed(results(failure)),
        None => Verdict::TxSuccess(results(envelope::operation(&tx.ops[0]).1)),
    });
    let Signed { hash, envelope, .. } = signed;
    history.close_with(
        tx,
        envelope::Signed { hash: hash.clone(), inner_hash: None, sequence, envelope, result },
        chain.now(),
    );
    chain.changed.send_replace(());
    Ok(hash)
}

fn operation_of(signed: &Signed) -> Op {
    let Remittance { destination: to, asset, amount, .. } = signed.pays.clone();
    let pay = Pay { from: signed.source.address(), to, asset, amount };
    match &signed.spends {
        Some((spent, _)) => {
            let cost = cost(spent, &pay.asset, amount);
            Op::Converted(pay, spent.clone(), cost)
        }
        None if pay.to == unfunded().address() => Op::Create(pay),
        None => Op::Payment(pay),
    }
}

fn failure_of(history: &History, signed: &Signed, op: &Op) -> Option<Outcome> {
    let lacks = |asset, amount| history.balances.after(&signed.source.address(), asset, u32::MAX) < amount;
    match (op, &signed.spends) {
        (Op::Converted(_, _, cost), Some((_, most))) if cost > most => {
            Some(Outcome::PathPaymentStrictReceive(PathPaymentStrictReceiveResult::OverSendmax))
        }
        (Op::Converted(_, spent, cost), _) => lacks(spent, *cost)
            .then_some(Outcome::PathPaymentStrictReceive(PathPaymentStrictReceiveResult::Underfunded)),
        _ => lacks(&signed.pays.asset, signed.pays.amount).then_some(Outcome::Payment(PaymentResult::Underfunded)),
    }
}

fn result_xdr(result: Verdict) -> String {
    encode(&xdr::TransactionResult { fee_charged: 100, result, ..Default::default() })
}
