//! What a transaction's result means to whoever signed it.

use stellar_xdr::{
    CreateAccountResult as Creation, InnerTransactionResultResult as Inner, OperationResult, OperationResultTr,
    PathPaymentStrictReceiveResult as Path, PaymentResult as Payment, TransactionResult,
    TransactionResultResult as Outer,
};

use crate::{domain::Refusal, source::rpc::xdr::decode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    StaleSequence,
    Expired,
    FeeTooLow,
    FeeUnaffordable,
    BadSignature,
    NoAccount,
    Underfunded,
    NoTrustline,
    DestinationCannotReceive,
    PriceMoved,
    /// Its operation has failed for another reason.
    Failed,
    /// It was turned away for another reason.
    Refused,
}

/// `None` if the XDR cannot be read, or tells of a fault of the server's own.
pub(super) fn of_result(base64: &str) -> Option<Result<(), Failure>> {
    let failure = match decode::<TransactionResult>(base64)?.result {
        Outer::TxSuccess(_) | Outer::TxFeeBumpInnerSuccess(_) => return Some(Ok(())),
        Outer::TxInternalError => return None,
        Outer::TxFailed(operations) => of_operations(&operations),
        Outer::TxFeeBumpInnerFailed(inner) => match inner.result.result {
            Inner::TxFailed(operations) => of_operations(&operations),
            Inner::TxBadSeq => Failure::StaleSequence,
            Inner::TxTooLate => Failure::Expired,
            Inner::TxBadAuth | Inner::TxBadAuthExtra => Failure::BadSignature,
            _ => Failure::Refused,
        },
        Outer::TxBadSeq => Failure::StaleSequence,
        Outer::TxTooLate => Failure::Expired,
        Outer::TxBadAuth | Outer::TxBadAuthExtra => Failure::BadSignature,
        Outer::TxInsufficientFee => Failure::FeeTooLow,
        Outer::TxInsufficientBalance => Failure::FeeUnaffordable,
        Outer::TxNoAccount => Failure::NoAccount,
        _ => Failure::Refused,
    };
    Some(Err(failure))
}

/// In a batch, the others have results of success, though nothing of them counts.
fn of_operations(results: &[OperationResult]) -> Failure {
    results.iter().map(of_operation).find(|failure| *failure != Failure::Failed).unwrap_or(Failure::Failed)
}

fn of_operation(result: &OperationResult) -> Failure {
    use OperationResultTr::{CreateAccount, PathPaymentStrictReceive as PathPayment, Payment as Plain};
    let result = match result {
        OperationResult::OpInner(result) => result,
        OperationResult::OpBadAuth => return Failure::BadSignature,
        _ => return Failure::Failed,
    };
    match result {
        Plain(Payment::Underfunded) | PathPayment(Path::Underfunded) | CreateAccount(Creation::Underfunded) => {
            Failure::Underfunded
        }
        Plain(Payment::SrcNoTrust | Payment::SrcNotAuthorized)
        | PathPayment(Path::SrcNoTrust | Path::SrcNotAuthorized) => Failure::NoTrustline,
        Plain(Payment::NoDestination | Payment::NoTrust | Payment::NotAuthorized | Payment::LineFull)
        | PathPayment(Path::NoDestination | Path::NoTrust | Path::NotAuthorized | Path::LineFull) => {
            Failure::DestinationCannotReceive
        }
        PathPayment(Path::TooFewOffers | Path::OverSendmax) => Failure::PriceMoved,
        _ => Failure::Failed,
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let (code, why) = match failure {
            Failure::StaleSequence => {
                ("stale_sequence", "the account has sent another transaction since this one was written")
            }
            Failure::Expired => ("transaction_expired", "the transaction's time has passed, and no ledger has it"),
            Failure::FeeTooLow => ("fee_too_low", "the network's fees have risen above what the transaction bids"),
            Failure::FeeUnaffordable => ("fee_unaffordable", "the account cannot pay the fee beyond its reserve"),
            Failure::BadSignature => ("bad_signature", "the signatures are too few, or for another account or network"),
            Failure::NoAccount => ("account_not_found", "the account does not exist on this network"),
            Failure::Underfunded => {
                ("insufficient_funds", "the transaction has failed, because the account had too little")
            }
            Failure::NoTrustline => {
                ("trustline_missing", "the transaction has failed, because the account may not send the asset")
            }
            Failure::DestinationCannotReceive => (
                "destination_cannot_receive",
                "the transaction has failed, because the destination cannot take the asset",
            ),
            Failure::PriceMoved => {
                ("price_moved", "the transaction has failed, because the conversion had become too dear")
            }
            Failure::Failed => ("transaction_failed", "the transaction has failed"),
            Failure::Refused => ("transaction_refused", "the network does not take the transaction"),
        };
        Self::invalid(code, why)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::rpc::xdr::encode;

    #[test]
    fn a_result_is_told_in_the_signers_terms() {
        let failed = |result| Outer::TxFailed([OperationResult::OpInner(result)].try_into().unwrap());
        let mut bumped = stellar_xdr::InnerTransactionResultPair::default();
        bumped.result.result = Inner::TxBadSeq;
        let batch =
            [Payment::Success, Payment::NoTrust].map(|it| OperationResult::OpInner(OperationResultTr::Payment(it)));
        let cases = [
            (Outer::TxFailed(batch.try_into().unwrap()), Some(Err(Failure::DestinationCannotReceive))),
            (Outer::TxSuccess(Default::default()), Some(Ok(()))),
            (Outer::TxInsufficientFee, Some(Err(Failure::FeeTooLow))),
            (Outer::TxFeeBumpInnerFailed(bumped), Some(Err(Failure::StaleSequence))),
            (failed(OperationResultTr::Payment(Payment::LineFull)), Some(Err(Failure::DestinationCannotReceive))),
            (failed(OperationResultTr::PathPaymentStrictReceive(Path::OverSendmax)), Some(Err(Failure::PriceMoved))),
            (Outer::TxFailed([OperationResult::OpBadAuth].try_into().unwrap()), Some(Err(Failure::BadSignature))),
            (Outer::TxMalformed, Some(Err(Failure::Refused))),
            (Outer::TxInternalError, None),
        ];
        for (result, expected) in cases {
            let name = result.name();
            assert_eq!(of_result(&encode(&TransactionResult { result, ..Default::default() })), expected, "{name}");
        }
        assert_eq!(of_result("not XDR"), None);
    }
}
