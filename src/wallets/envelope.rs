//! Writes a transaction that makes payments, and reads one back.

use stellar_xdr::{
    self as xdr, FeeBumpTransactionInnerTx, MuxedAccount, OperationBody, Preconditions, TransactionEnvelope, VecM,
};

use super::{Method, Swap};
use crate::{
    domain::{Account, Address, Amount, Asset, Leeway, Memo, Network, Refusal, Remittance, Time},
    source::rpc::xdr::{
        asset_from_xdr, asset_to_xdr, decode, encode, memo_from_xdr, memo_to_xdr, muxed_account, network_id,
    },
};

pub(crate) struct Unsigned {
    pub source: Account,
    pub sequence: i64,
    pub fee: Amount,
    /// No ledger that closes later can have it.
    pub valid_until: Time,
    pub pays: Remittance,
    pub method: Method,
    /// The rest of a batch: plain payments, under the first one's memo.
    pub further: Vec<Remittance>,
}

impl Unsigned {
    /// In base64.
    pub fn envelope(&self) -> String {
        encode(&self.to_xdr())
    }

    /// Signatures do not change it.
    pub fn hash(&self, network: &Network) -> Result<String, Refusal> {
        hash_of(&self.to_xdr(), network)
    }

    fn to_xdr(&self) -> TransactionEnvelope {
        let max_time = self.valid_until.secs().unsigned_abs().into();
        let mut operations = vec![operation(&self.pays, &self.method)];
        operations.extend(self.further.iter().map(|pays| operation(pays, &Method::Payment)));
        let tx = xdr::Transaction {
            source_account: muxed_account(&self.source.address()),
            fee: self.fee.stroops().try_into().unwrap_or(u32::MAX),
            seq_num: self.sequence.into(),
            cond: Preconditions::Time(xdr::TimeBounds { min_time: 0.into(), max_time }),
            memo: self.pays.memo.as_ref().map_or(xdr::Memo::None, memo_to_xdr),
            operations: operations.try_into().unwrap_or_default(),
            ext: xdr::TransactionExt::V0,
        };
        TransactionEnvelope::Tx(xdr::TransactionV1Envelope { tx, signatures: VecM::default() })
    }
}

fn operation(pays: &Remittance, method: &Method) -> xdr::Operation {
    let destination = muxed_account(&pays.destination);
    let asset = asset_to_xdr(&pays.asset);
    let amount = stroops(pays.amount);
    let body = match method {
        Method::Payment => OperationBody::Payment(xdr::PaymentOp { destination, asset, amount }),
        Method::Creation => OperationBody::CreateAccount(xdr::CreateAccountOp {
            destination: destination.account_id(),
            starting_balance: amount,
        }),
        Method::Path(Swap { way, most }) => OperationBody::PathPaymentStrictReceive(xdr::PathPaymentStrictReceiveOp {
            send_asset: asset_to_xdr(&way.asset),
            send_max: stroops(*most),
            destination,
            dest_asset: asset,
            dest_amount: amount,
            path: Vec::from_iter(way.path.iter().map(asset_to_xdr)).try_into().unwrap_or_default(),
        }),
    };
    xdr::Operation { source_account: None, body }
}

/// What is asked for, and what an account holds, both fit one operation.
fn stroops(amount: Amount) -> i64 {
    amount.stroops().try_into().unwrap_or(i64::MAX)
}

/// A transaction that makes payments of exact amounts, and does nothing else. The network checks its signatures.
#[derive(Clone)]
pub(crate) struct Signed {
    /// In base64.
    pub envelope: String,
    pub hash: String,
    /// Differs for a fee bump. Providers find the transaction by this, whichever envelope has got into a ledger.
    pub inner_hash: String,
    pub source: Account,
    pub sequence: i64,
    pub fee: Amount,
    pub valid_until: Time,
    pub pays: Remittance,
    pub further: Vec<Remittance>,
    /// If the first is a path payment: the asset that it spends, and the most of that.
    pub spends: Option<(Asset, Amount)>,
}

fn invalid(why: &str) -> Refusal {
    Refusal::invalid("invalid_transaction", format!("transaction {why}"))
}

impl Signed {
    pub fn read(base64: &str, network: &Network) -> Result<Self, Refusal> {
        let envelope: TransactionEnvelope =
            decode(base64.trim()).ok_or_else(|| invalid("is cut short, or is no envelope in base64"))?;
        let inner = match &envelope {
            TransactionEnvelope::Tx(plain) => plain,
            TransactionEnvelope::TxFeeBump(bump) => match &bump.tx.inner_tx {
                FeeBumpTransactionInnerTx::Tx(inner) => inner,
            },
            TransactionEnvelope::TxV0(_) => return Err(invalid("has an envelope of version 0")),
        };
        let xdr::TransactionV1Envelope { tx, signatures } = inner;
        if signatures.is_empty() {
            return Err(invalid("is not signed"));
        }

        let (first, rest) = tx.operations.split_first().ok_or_else(|| invalid("has no operation"))?;
        let source = account_of(&tx.source_account);
        let read = |operation: &xdr::Operation| {
            if operation.source_account.as_ref().is_some_and(|other| account_of(other) != source) {
                return Err(invalid("must pay from its own source account"));
            }
            let pays = paid_by(&operation.body, memo_from_xdr(&tx.memo));
            pays.ok_or_else(|| invalid("must be a payment of an exact amount"))
        };
        let pays = read(first)?;
        let further = rest.iter().map(read).collect::<Result<_, _>>()?;
        Ok(Self {
            envelope: encode(&envelope),
            hash: hash_of(&envelope, network)?,
            inner_hash: hash_of(&TransactionEnvelope::Tx(inner.clone()), network)?,
            source,
            sequence: tx.seq_num.0,
            fee: Amount::from_stroops(tx.fee.into()),
            valid_until: upper_bound(&tx.cond).ok_or_else(|| invalid("must have an upper time bound"))?,
            pays,
            further,
            spends: spent_by(&first.body),
        })
    }

    /// `dues` are in the order of its operations.
    pub fn require_paying(&self, dues: &[&Remittance], leeway: Leeway) -> Result<(), Refusal> {
        let Leeway { deadline, excess, is_memo_exact } = leeway;
        if dues.len() != 1 + self.further.len() {
            return Err(invalid("must have exactly one operation for each payment"));
        }
        for (pays, due) in [&self.pays].into_iter().chain(&self.further).zip(dues) {
            if pays.recipient() != due.recipient() || (is_memo_exact && pays.memo != due.memo) {
                return Err(invalid("has another destination or memo"));
            }
            if pays.asset != due.asset || !(due.amount..=due.amount + excess).contains(&pays.amount) {
                return Err(invalid(&format!("does not pay the {} {} that is due", due.amount, due.asset.code())));
            }
        }
        if deadline.is_some_and(|deadline| self.valid_until > deadline) {
            return Err(invalid("could get into a ledger after the deadline"));
        }
        Ok(())
    }
}

fn hash_of(envelope: &TransactionEnvelope, network: &Network) -> Result<String, Refusal> {
    envelope.hash(network_id(network).0).map(hex::encode).map_err(|_| invalid("has no hash"))
}

fn account_of(account: &MuxedAccount) -> Account {
    Account::unchecked(account.clone().account_id().to_string())
}

fn paid_by(operation: &OperationBody, memo: Option<Memo>) -> Option<Remittance> {
    let (destination, asset, stroops) = match operation {
        OperationBody::Payment(it) => (it.destination.to_string(), asset_from_xdr(&it.asset)?, it.amount),
        OperationBody::CreateAccount(it) => (it.destination.to_string(), Asset::Native, it.starting_balance),
        OperationBody::PathPaymentStrictReceive(it) => {
            (it.destination.to_string(), asset_from_xdr(&it.dest_asset)?, it.dest_amount)
        }
        _ => return None,
    };
    Some(Remittance {
        destination: Address::unchecked(destination),
        asset,
        amount: Amount::from_stroops(stroops),
        memo,
    })
}

fn spent_by(operation: &OperationBody) -> Option<(Asset, Amount)> {
    let OperationBody::PathPaymentStrictReceive(path) = operation else { return None };
    Some((asset_from_xdr(&path.send_asset)?, Amount::from_stroops(path.send_max)))
}

/// Zero stands for none, and so does a time that no ledger will reach.
fn upper_bound(conditions: &Preconditions) -> Option<Time> {
    let bounds = match conditions {
        Preconditions::None => return None,
        Preconditions::Time(bounds) => bounds,
        Preconditions::V2(conditions) => conditions.time_bounds.as_ref()?,
    };
    let secs = u32::try_from(bounds.max_time.0).ok().filter(|secs| *secs > 0)?;
    Some(Time::from_secs(secs.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::testing::{DEADLINE, account, amount, counterfeit_usdc, intent, time, usdc};

    type Change<'a> = &'a dyn Fn(&mut xdr::TransactionV1Envelope);

    fn payment_of(envelope: &mut xdr::TransactionV1Envelope, change: impl FnOnce(&mut xdr::PaymentOp)) {
        let mut operations = envelope.tx.operations.to_vec();
        let OperationBody::Payment(payment) = &mut operations[0].body else { panic!("no payment") };
        change(payment);
        envelope.tx.operations = operations.try_into().unwrap();
    }

    fn bounded_at(max_time: u64) -> Preconditions {
        Preconditions::Time(xdr::TimeBounds { min_time: 0.into(), max_time: max_time.into() })
    }

    #[test]
    fn only_a_transaction_that_pays_what_is_due_is_taken() {
        let other = |secs| bounded_at(time(secs).secs().unsigned_abs());
        let cases: [(&str, Change, Option<&str>); 16] = [
            ("as written", &|_| {}, None),
            ("the memo as a number", &|it| it.tx.memo = xdr::Memo::Id(42), None),
            ("a bound at the deadline", &|it| it.tx.cond = other(DEADLINE), None),
            ("a bound after it", &|it| it.tx.cond = other(DEADLINE + 1), Some("after the deadline")),
            ("a bound of zero", &|it| it.tx.cond = bounded_at(0), Some("time bound")),
            ("a bound past any time", &|it| it.tx.cond = bounded_at(u64::MAX), Some("time bound")),
            ("unsigned", &|it| it.signatures = VecM::default(), Some("not signed")),
            ("no memo", &|it| it.tx.memo = xdr::Memo::None, Some("destination or memo")),
            ("another memo", &|it| it.tx.memo = xdr::Memo::Id(43), Some("destination or memo")),
            (
                "a muxed id, which would win over the memo",
                &|it| payment_of(it, |op| op.destination = muxed_account(&account("shop").muxed(43))),
                Some("destination or memo"),
            ),
            ("over by dust", &|it| payment_of(it, |op| op.amount += 9), None),
            ("over by more", &|it| payment_of(it, |op| op.amount += 10), Some("10.00 USDC")),
            ("a stroop short", &|it| payment_of(it, |op| op.amount -= 1), Some("10.00 USDC")),
            (
                "a counterfeit",
                &|it| payment_of(it, |op| op.asset = asset_to_xdr(&counterfeit_usdc())),
                Some("10.00 USDC"),
            ),
            (
                "the payment twice",
                &|it| it.tx.operations = vec![it.tx.operations[0].clone(); 2].try_into().unwrap(),
                Some("one operation"),
            ),
            (
                "no payment",
                &|it| {
                    it.tx.operations =
                        [xdr::Operation { source_account: None, body: OperationBody::Inflation }].try_into().unwrap()
                },
                Some("exact amount"),
            ),
        ];

        let due = Remittance::of_intent(&intent(), &usdc()).unwrap();
        let unsigned = Unsigned {
            source: account("alice"),
            sequence: 7,
            fee: amount("0.0001"),
            valid_until: time(300),
            pays: due.clone(),
            method: Method::Payment,
            further: Vec::new(),
        };
        let leeway = Leeway { deadline: Some(time(DEADLINE)), excess: Amount::from_stroops(9), is_memo_exact: false };
        for (name, change, objection) in cases {
            let Some(TransactionEnvelope::Tx(mut envelope)) = decode(&unsigned.envelope()) else { panic!("{name}") };
            envelope.signatures = [xdr::DecoratedSignature::default()].try_into().unwrap();
            change(&mut envelope);

            let signed = Signed::read(&encode(&TransactionEnvelope::Tx(envelope)), &Network::testnet());
            match (signed.and_then(|signed| signed.require_paying(&[&due], leeway)), objection) {
                (Ok(()), None) => {}
                (Err(refusal), Some(words)) if refusal.message.contains(words) => {}
                (outcome, _) => panic!("{name}: {outcome:?}"),
            }
        }
    }
}
