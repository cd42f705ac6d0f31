//! The ways in which a payer sends money for an intent, right and wrong.

use fastrand::Rng;
use lumenhook::{
    domain::{Address, Amount, Asset, Memo},
    sandbox::{Op, Pay, Tx, account, contract},
};

use super::{
    dice::Dice,
    script::{FIRST_REFERENCE, Kind, Planned, Submitted, account_of},
};
use crate::support::{payer, usdc};

#[derive(Clone, Copy)]
enum Method {
    CreateAccount,
    Merge,
    Call,
    /// A contract wallet pays twice in one call, and pays a stranger in between.
    WalletCall,
    PathSend,
    PathReceive,
    Trade,
    /// Readable only at the last rescan. From anyone but the usual payer, it is a plain payment.
    Garbled,
    TwoPayments,
    Payment,
}

const METHOD_WEIGHTS: &[(Method, u8)] = &[
    (Method::CreateAccount, 1),
    (Method::Merge, 1),
    (Method::Call, 1),
    (Method::WalletCall, 1),
    (Method::PathSend, 1),
    (Method::PathReceive, 1),
    (Method::Trade, 1),
    (Method::Garbled, 1),
    (Method::TwoPayments, 2),
    (Method::Payment, 6),
];

/// How a transaction names its intent, or fails to.
#[derive(Clone, Copy)]
enum Label {
    IdMemo,
    PaddedTextMemo,
    Nothing,
    UnknownMemo,
    Muxed,
    /// The memo names the first intent, and the muxed id overrules it.
    MuxedWithOtherMemo,
}

const LABEL_WEIGHTS: &[(Label, u8)] = &[
    (Label::IdMemo, 2),
    (Label::PaddedTextMemo, 1),
    (Label::Nothing, 1),
    (Label::UnknownMemo, 1),
    (Label::Muxed, 1),
    (Label::MuxedWithOtherMemo, 1),
];

/// A creation cannot be muxed.
const CREATION_LABEL_WEIGHTS: &[(Label, u8)] =
    &[(Label::IdMemo, 2), (Label::PaddedTextMemo, 1), (Label::Nothing, 1), (Label::UnknownMemo, 1)];

/// A contract call cannot carry a memo.
const CALL_LABELS: &[Label] = &[Label::Nothing, Label::Muxed, Label::Muxed, Label::Muxed];

impl Label {
    fn recipient(self, intent: &Planned) -> Address {
        let shop = account_of(intent.merchant);
        match self {
            Self::Muxed | Self::MuxedWithOtherMemo => shop.muxed(intent.reference),
            Self::IdMemo | Self::PaddedTextMemo | Self::Nothing | Self::UnknownMemo => shop.address(),
        }
    }

    fn memo(self, intent: &Planned) -> Option<Memo> {
        match self {
            Self::IdMemo => Some(Memo::Id(intent.reference)),
            Self::PaddedTextMemo => Some(Memo::Text(format!(" 0{} ", intent.reference))),
            Self::UnknownMemo => Some(Memo::Text("no such order".into())),
            Self::MuxedWithOtherMemo => Some(Memo::Id(FIRST_REFERENCE)),
            Self::Nothing | Self::Muxed => None,
        }
    }

    fn named_intent(self, intent: &Planned) -> Option<String> {
        match self {
            Self::Nothing | Self::UnknownMemo => None,
            Self::IdMemo | Self::PaddedTextMemo | Self::Muxed | Self::MuxedWithOtherMemo => Some(intent.id.clone()),
        }
    }
}

/// `merchants` is how many there are so far: one of them may be the sender.
pub fn towards(intent: &Planned, merchants: usize, labels_garbled: bool, rng: &mut Rng) -> Submitted {
    let method = rng.weighted(METHOD_WEIGHTS);
    let asset = pick_asset(method, intent, rng);
    let some_merchant = account_of(rng.usize(..merchants));
    let mut label = pick_label(method, rng);
    if matches!(method, Method::Garbled) && !labels_garbled {
        label = Label::Nothing;
    }

    let mut senders = vec![payer(), payer(), account("stranger").address(), some_merchant.address()];
    if let Some(issuer) = asset.issuer() {
        senders.push(issuer.address());
    }
    let from = rng.pick(&senders);
    let exact = Pay { from, to: label.recipient(intent), asset, amount: Amount::from_stroops(intent.stroops) };

    let tx = Tx {
        ops: operations(method, &exact, rng),
        memo: label.memo(intent),
        failed: rng.one_in(15),
        fee_bump: rng.one_in(6),
    };
    Submitted { tx, intent: label.named_intent(intent) }
}

fn pick_asset(method: Method, intent: &Planned, rng: &mut Rng) -> Asset {
    if matches!(method, Method::CreateAccount | Method::Merge) {
        return Asset::Native;
    }
    if rng.one_in(8) {
        let counterfeit = Asset::issued("USDC", account("forger")).unwrap();
        return rng.pick(&[Asset::Native, counterfeit]);
    }
    match intent.kind {
        Kind::Choice | Kind::DepositAddress => rng.pick(&[Asset::Native, usdc()]),
        Kind::OneAmount | Kind::Invoice => intent.asset.clone(),
    }
}

fn pick_label(method: Method, rng: &mut Rng) -> Label {
    match method {
        Method::CreateAccount => rng.weighted(CREATION_LABEL_WEIGHTS),
        Method::Call | Method::WalletCall => rng.pick(CALL_LABELS),
        _ => rng.weighted(LABEL_WEIGHTS),
    }
}

fn operations(method: Method, exact: &Pay, rng: &mut Rng) -> Vec<Op> {
    let price = i64::try_from(exact.amount.stroops()).unwrap();
    let mut pay = || {
        let stroops = rng.pick(&[price, price, price / 2, price - 1, price + 1, price / 3, 1]);
        Pay { amount: Amount::from_stroops(stroops), ..exact.clone() }
    };
    match method {
        Method::CreateAccount => vec![Op::Create(pay())],
        Method::Merge => vec![Op::Merge(pay())],
        Method::Call => vec![Op::Call(vec![pay()], Vec::new())],
        Method::WalletCall => {
            let aside = Pay { to: account("stranger").address(), ..pay() };
            let from_wallet = [pay(), aside, pay()].map(|pay| Pay { from: contract("wallet"), ..pay });
            vec![Op::Call(from_wallet.into(), Vec::new())]
        }
        Method::PathSend => vec![Op::PathSend(pay())],
        Method::PathReceive => vec![Op::PathReceive(pay())],
        Method::Trade => vec![Op::Trade(pay())],
        Method::Garbled if exact.from == payer() => vec![Op::Garbled(pay())],
        Method::TwoPayments => vec![Op::Payment(pay()), Op::Payment(pay())],
        Method::Garbled | Method::Payment => vec![Op::Payment(pay())],
    }
}
