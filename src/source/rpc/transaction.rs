//! What a transaction's envelope and result say about one of its operations.
//!
//! Events cannot tell a payment from a filled offer, and hide the memo behind a muxed id. So for
//! a classic operation they only point at the transaction, and the money is read from here.

use base64::{Engine, engine::general_purpose::STANDARD};
use stellar_xdr::{
    AccountMergeResult, Asset as XdrAsset, ClaimAtom, EnvelopeType, FeeBumpTransactionInnerTx,
    InnerTransactionResultResult, InvokeHostFunctionResult, Limited, Limits, Memo as XdrMemo, MuxedAccount, Operation,
    OperationBody, OperationResult, OperationResultTr, PathPaymentStrictReceiveResult, PathPaymentStrictSendResult,
    Preconditions, ReadXdr, SequenceNumber, TransactionEnvelope, TransactionResult, TransactionResultResult,
};

use super::xdr::{asset_from_xdr, decode, memo_from_xdr, network_id};
use crate::{
    domain::{Account, Address, AdjustmentKind, Amount, Asset, Changes, Memo, Method, Network},
    source::operation::Leg,
};

/// A successful transaction, out of any fee bump.
pub struct Transaction {
    /// `None` for a contract call whose envelope is newer than our XDR. Its events say all that is needed.
    envelope: Option<Envelope>,
    results: Vec<OperationResult>,
    pub memo: Option<Memo>,
    pub inner_hash: Option<String>,
}

struct Envelope(TransactionEnvelope);

/// Of a fee bump, the outer hash and the inner.
pub(in crate::source) struct Hashes {
    pub outer: String,
    pub inner: Option<String>,
}

/// What was signed, whatever it is wrapped in.
struct Contents<'a> {
    source: MuxedAccount,
    operations: &'a [Operation],
    memo: &'a XdrMemo,
}

impl Envelope {
    fn decode(envelope_xdr: &str) -> Option<Self> {
        decode(envelope_xdr).map(Self)
    }

    fn contents(&self) -> Contents<'_> {
        let tx = match &self.0 {
            TransactionEnvelope::TxV0(old) => {
                let source = MuxedAccount::Ed25519(old.tx.source_account_ed25519.clone());
                return Contents { source, operations: &old.tx.operations, memo: &old.tx.memo };
            }
            TransactionEnvelope::Tx(plain) => &plain.tx,
            TransactionEnvelope::TxFeeBump(bump) => {
                let FeeBumpTransactionInnerTx::Tx(inner) = &bump.tx.inner_tx;
                &inner.tx
            }
        };
        Contents { source: tx.source_account.clone(), operations: &tx.operations, memo: &tx.memo }
    }

    fn operations(&self) -> &[Operation] {
        self.contents().operations
    }

    fn memo(&self) -> Option<Memo> {
        memo_from_xdr(self.contents().memo)
    }

    fn sender_of(&self, operation: &Operation) -> Address {
        Address::unchecked(operation.source_account.as_ref().unwrap_or(&self.contents().source).to_string())
    }
}

/// Reads an envelope only as far as its memo, which comes before the operations and so before most new variants.
fn leading_memo(envelope_xdr: &str) -> Option<XdrMemo> {
    let bytes = STANDARD.decode(envelope_xdr).ok()?;
    let reader = &mut Limited::new(bytes.as_slice(), Limits::len(bytes.len()));
    let mut kind = EnvelopeType::read_xdr(reader).ok()?;
    if kind == EnvelopeType::TxFeeBump {
        let _fee_source = MuxedAccount::read_xdr(reader).ok()?;
        let _fee = i64::read_xdr(reader).ok()?;
        kind = EnvelopeType::read_xdr(reader).ok()?;
    }
    if kind != EnvelopeType::Tx {
        return None;
    }
    let _source = MuxedAccount::read_xdr(reader).ok()?;
    let _fee = u32::read_xdr(reader).ok()?;
    let _sequence = SequenceNumber::read_xdr(reader).ok()?;
    let _preconditions = Preconditions::read_xdr(reader).ok()?;
    XdrMemo::read_xdr(reader).ok()
}

pub(in crate::source) enum Effect {
    Pays(Method, Box<Leg>),
    /// Its events are all there is to know.
    CallsContract,
    /// A trade, a claimable balance, a pool or a clawback.
    Other,
}

/// What an operation is to the balances of one account.
pub(in crate::source) enum Nature {
    Pays,
    Claim,
    /// The account sent it, and this is all that it spent and got.
    OwnPathPayment(Changes),
    Adjusts(AdjustmentKind),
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

    /// A contract call is always its transaction's only operation.
    fn are_of_a_contract_call(&self) -> bool {
        let [OperationResult::OpInner(only)] = self.operations.as_slice() else { return false };
        matches!(only, OperationResultTr::InvokeHostFunction(InvokeHostFunctionResult::Success(_)))
    }
}

/// What a merge or a strict send delivered, which its envelope cannot know.
fn delivered(result: &OperationResult) -> Option<i64> {
    let OperationResult::OpInner(result) = result else { return None };
    match result {
        OperationResultTr::AccountMerge(AccountMergeResult::Success(balance)) => Some(*balance),
        OperationResultTr::PathPaymentStrictSend(PathPaymentStrictSendResult::Success(path)) => Some(path.last.amount),
        _ => None,
    }
}

/// What a strict receive took of `send_asset`: all that the offers on its path bought of it, less what they sold.
fn spent_on_offers(result: &OperationResult, send_asset: &XdrAsset) -> Option<Amount> {
    let OperationResult::OpInner(OperationResultTr::PathPaymentStrictReceive(result)) = result else { return None };
    let PathPaymentStrictReceiveResult::Success(path) = result else { return None };
    let mut spent = Amount::ZERO;
    for claim in path.offers.iter() {
        let (sold, amount_sold, bought, amount_bought) = match claim {
            ClaimAtom::V0(it) => (&it.asset_sold, it.amount_sold, &it.asset_bought, it.amount_bought),
            ClaimAtom::OrderBook(it) => (&it.asset_sold, it.amount_sold, &it.asset_bought, it.amount_bought),
            ClaimAtom::LiquidityPool(it) => (&it.asset_sold, it.amount_sold, &it.asset_bought, it.amount_bought),
        };
        if bought == send_asset {
            spent += Amount::from_stroops(amount_bought);
        }
        if sold == send_asset {
            spent -= Amount::from_stroops(amount_sold);
        }
    }
    if path.last.asset == *send_asset {
        spent += Amount::from_stroops(path.last.amount);
    }
    spent.nonzero()
}

fn amount_of(stroops: i64) -> Option<Amount> {
    (stroops >= 0).then_some(Amount::from_stroops(stroops))
}

/// Of any operation but a path payment.
fn nature_of(body: &OperationBody) -> Nature {
    use OperationBody::{
        AccountMerge, ClaimClaimableBalance, Clawback, CreateAccount, CreatePassiveSellOffer, InvokeHostFunction,
        LiquidityPoolDeposit, LiquidityPoolWithdraw, ManageBuyOffer, ManageSellOffer, Payment,
    };
    match body {
        Payment(_) | CreateAccount(_) | AccountMerge(_) | InvokeHostFunction(_) => Nature::Pays,
        ClaimClaimableBalance(_) => Nature::Claim,
        ManageSellOffer(_) | ManageBuyOffer(_) | CreatePassiveSellOffer(_) => Nature::Adjusts(AdjustmentKind::Trade),
        LiquidityPoolDeposit(_) | LiquidityPoolWithdraw(_) => Nature::Adjusts(AdjustmentKind::Pool),
        Clawback(_) => Nature::Adjusts(AdjustmentKind::Clawback),
        _ => Nature::Adjusts(AdjustmentKind::Other),
    }
}

/// False for a result that cannot be decoded.
pub(in crate::source) fn has_failed(result_xdr: &str) -> bool {
    decode::<TransactionResult>(result_xdr).is_some() && Results::decode(result_xdr).is_none()
}

pub fn merged_amount(result_xdr: &str, operation: usize) -> Option<Amount> {
    let results = Results::decode(result_xdr)?;
    amount_of(delivered(results.operations.get(operation)?)?)
}

impl Transaction {
    pub fn decode(envelope_xdr: &str, result_xdr: &str) -> Option<Self> {
        let results = Results::decode(result_xdr)?;
        let envelope = Envelope::decode(envelope_xdr);
        let memo = match &envelope {
            Some(envelope) => envelope.memo(),
            None if results.are_of_a_contract_call() => leading_memo(envelope_xdr).as_ref().and_then(memo_from_xdr),
            None => return None,
        };
        Some(Self { envelope, results: results.operations, memo, inner_hash: results.inner_hash })
    }

    /// For a saved reply whose result was cut out. What a merge or a strict send delivered is then unknown.
    pub(in crate::source) fn without_result(envelope_xdr: &str) -> Option<Self> {
        let envelope = Envelope::decode(envelope_xdr)?;
        Some(Self { memo: envelope.memo(), envelope: Some(envelope), results: Vec::new(), inner_hash: None })
    }

    /// `None` if its envelope cannot be decoded.
    pub(in crate::source) fn hashes(&self, network: &Network) -> Option<Hashes> {
        let Envelope(envelope) = self.envelope.as_ref()?;
        let network = network_id(network).0;
        let inner = match envelope {
            TransactionEnvelope::TxFeeBump(bump) => Some(hex::encode(bump.tx.inner_tx.hash(network).ok()?)),
            _ => None,
        };
        Some(Hashes { outer: hex::encode(envelope.hash(network).ok()?), inner })
    }

    pub(in crate::source) fn operation_count(&self) -> usize {
        self.envelope.as_ref().map_or(1, |envelope| envelope.operations().len())
    }

    /// Who claims a claimable balance in it. Neither envelope nor result says how much.
    pub(in crate::source) fn claimants(&self) -> Vec<Address> {
        let Some(envelope) = &self.envelope else { return Vec::new() };
        let claims =
            envelope.operations().iter().filter(|operation| matches!(nature_of(&operation.body), Nature::Claim));
        claims.map(|claim| envelope.sender_of(claim)).collect()
    }

    pub(in crate::source) fn nature(&self, index: usize, account: &Account) -> Option<Nature> {
        let Some(envelope) = &self.envelope else { return Some(Nature::Pays) };
        let (send_asset, spent) = match &envelope.operations().get(index)?.body {
            OperationBody::PathPaymentStrictSend(path) => (&path.send_asset, Amount::from_stroops(path.send_amount)),
            OperationBody::PathPaymentStrictReceive(path) => {
                let spent = spent_on_offers(self.results.get(index)?, &path.send_asset);
                (&path.send_asset, spent.unwrap_or(Amount::from_stroops(path.send_max)))
            }
            other => return Some(nature_of(other)),
        };

        let Effect::Pays(_, leg) = self.effect(index)? else { return None };
        let is_account = |party: &Option<Address>| party.as_ref().is_some_and(|it| it.unmux().0 == account.address());
        if !is_account(&leg.sender) {
            return Some(Nature::Adjusts(AdjustmentKind::Trade));
        }
        let mut changes = Changes::default();
        changes.add(&asset_from_xdr(send_asset)?, -spent);
        if is_account(&leg.recipient) {
            changes.add(&leg.asset, leg.amount);
        }
        Some(Nature::OwnPathPayment(changes))
    }

    pub(in crate::source) fn effect(&self, index: usize) -> Option<Effect> {
        let Some(envelope) = &self.envelope else {
            return (index == 0).then_some(Effect::CallsContract);
        };
        let operation = envelope.operations().get(index)?;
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
            // No hash covers the result, so the envelope's amount counts.
            OperationBody::PathPaymentStrictReceive(path) => {
                (Method::PathPayment, path.destination.to_string(), asset_from_xdr(&path.dest_asset)?, path.dest_amount)
            }
            OperationBody::InvokeHostFunction(_) => return Some(Effect::CallsContract),
            _ => return Some(Effect::Other),
        };
        let sender = envelope.sender_of(operation);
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
