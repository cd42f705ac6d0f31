//! What payers and merchants do. A script never looks at the service, so it can be played twice.

use fastrand::Rng;
use lumenhook::{
    domain::{Account, Address, Amount, Asset, Memo},
    sandbox::{Op, Pay, Tx, account, contract},
};
use serde_json::{Value, json};

use crate::support::usdc;

const UNIT: i64 = 10_000_000;

pub fn account_of(merchant: usize) -> Account {
    account(&format!("merchant {merchant}"))
}

#[derive(Clone)]
pub struct Planned {
    pub id: String,
    pub merchant: usize,
    pub body: Value,
    pub customer: Option<String>,
    reference: u64,
    asset: Asset,
    stroops: i64,
}

/// A refund's destination, memo and amount, fixed so that the script can send it later.
#[derive(Clone)]
pub struct Refund {
    pub to: Address,
    pub memo: u64,
    pub amount: Amount,
}

#[derive(Clone)]
pub enum Action {
    /// The numbers pick among the merchant's loose transfers, or its payouts.
    Assign(usize),
    Dismiss(usize),
    RefundTransfer(usize, Refund),
    CancelPayout(usize),
    RefundIntent(Refund),
    Accept,
    Cancel,
    Approve,
    Revoke,
}

pub enum Step {
    AddMerchant(usize),
    Create(Planned),
    /// Each transaction with the intent that it is meant for.
    Ledger(Vec<(Tx, Option<String>)>),
    EmptyLedgers(u32),
    Act(Planned, Action),
}

pub struct Script {
    pub steps: Vec<Step>,
    /// Actions do not wait for the watcher to catch up, and meet faults too.
    pub actions_race: bool,
}

struct Writer {
    rng: Rng,
    merchants: usize,
    intents: Vec<Planned>,
    unsent: Vec<Tx>,
}

impl Script {
    pub fn generate(seed: u64) -> Self {
        let mut writer = Writer { rng: Rng::with_seed(seed), merchants: 0, intents: Vec::new(), unsent: Vec::new() };
        // More than three accounts share one checkpoint, so some scripts cross that line midway.
        let (first, most) = (writer.rng.usize(1..=3), writer.rng.usize(1..=6));
        let mut steps: Vec<_> = (0..first).map(|_| writer.add_merchant()).collect();
        for _ in 0..writer.rng.usize(15..45) {
            steps.push(match writer.rng.u8(0..20) {
                _ if writer.intents.is_empty() => writer.create(),
                0..4 => writer.create(),
                4..6 if writer.merchants < most => writer.add_merchant(),
                4..13 => Step::Ledger((0..writer.rng.usize(1..=4)).map(|_| writer.transaction()).collect()),
                13..15 => Step::EmptyLedgers(writer.pick(&[1, 2, 3, 6, 12, 130])),
                _ => writer.act(),
            });
        }
        Self { steps, actions_race: seed % 4 == 3 }
    }
}

impl Writer {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    /// Recent intents are the likeliest to be still open.
    fn intent(&mut self) -> Planned {
        let from = if self.rng.bool() { self.intents.len().saturating_sub(2) } else { 0 };
        self.intents[self.rng.usize(from..self.intents.len())].clone()
    }

    fn add_merchant(&mut self) -> Step {
        self.merchants += 1;
        Step::AddMerchant(self.merchants - 1)
    }

    fn create(&mut self) -> Step {
        let (reference, asset, stroops) = (
            1000 + self.intents.len() as u64,
            self.pick(&[Asset::Native, usdc()]),
            self.pick(&[10 * UNIT, 3 * UNIT + 1, 50_000]),
        );
        let customer = self.pick(&[None, None, Some("ada"), Some("bo")]).map(str::to_owned);
        let body = json!({
            "amount": Amount::from_stroops(stroops), "asset": asset.code(), "memo": reference, "customer_id": customer,
            "ttl_secs": self.pick(&[5, 10, 20, 45, 3600]), "tolerance": Amount::from_stroops(self.pick(&[0, 0, stroops / 10])),
        });
        let planned = Planned {
            id: format!("intent-{reference}"),
            merchant: self.rng.usize(..self.merchants),
            body,
            customer,
            reference,
            asset,
            stroops,
        };
        self.intents.push(planned.clone());
        Step::Create(planned)
    }

    fn transaction(&mut self) -> (Tx, Option<String>) {
        if !self.unsent.is_empty() && self.rng.bool() {
            return (self.unsent.swap_remove(self.rng.usize(..self.unsent.len())), None);
        }
        let (intent, kind) = (self.intent(), self.rng.u8(0..16));
        let (shop, reference, price) = (account_of(intent.merchant), intent.reference, intent.stroops);
        let counterfeit = Asset::issued("USDC", account("forger")).unwrap();
        let asset = match kind {
            0 | 1 => Asset::Native,
            _ if self.rng.u8(0..8) == 0 => self.pick(&[Asset::Native, counterfeit]),
            _ => intent.asset.clone(),
        };
        let mut senders = vec![
            account("payer").address(),
            account("payer").address(),
            account("stranger").address(),
            account_of(self.rng.usize(..self.merchants)).address(),
        ];
        senders.extend(asset.issuer().map(Account::address));
        // A creation cannot be muxed, and a contract call cannot carry a memo.
        let form = match kind {
            0 => self.rng.u8(0..5),
            2 | 3 => self.pick(&[3, 5, 5, 5]),
            _ => self.rng.u8(0..7),
        };
        let (to, memo) = match form {
            0 | 1 => (shop.address(), Some(Memo::Id(reference))),
            2 => (shop.address(), Some(Memo::Text(format!(" 0{reference} ")))),
            3 => (shop.address(), None),
            4 => (shop.address(), Some(Memo::Text("no such order".into()))),
            5 => (shop.muxed(reference), None),
            _ => (shop.muxed(reference), Some(Memo::Id(1000))),
        };
        let from = self.pick(&senders);
        let mut pay = || Pay {
            from: from.clone(),
            to: to.clone(),
            asset: asset.clone(),
            amount: Amount::from_stroops(self.pick(&[price, price, price / 2, price - 1, price + 1, price / 3, 1])),
        };
        let ops = match kind {
            0 => vec![Op::Create(pay())],
            1 => vec![Op::Merge(pay())],
            2 => vec![Op::Call(vec![pay()], Vec::new())],
            3 => {
                let from_wallet = |pay: Pay| Pay { from: contract("wallet"), ..pay };
                let aside = Pay { to: account("stranger").address(), ..pay() };
                vec![Op::Call([pay(), aside, pay()].map(from_wallet).into(), Vec::new())]
            }
            4 => vec![Op::PathSend(pay())],
            5 => vec![Op::PathReceive(pay())],
            6 => vec![Op::Trade(pay())],
            7 if from == account("payer").address() => vec![Op::Garbled(pay())],
            8 | 9 => vec![Op::Payment(pay()), Op::Payment(pay())],
            _ => vec![Op::Payment(pay())],
        };
        let tx = Tx { ops, memo, failed: self.rng.u8(0..15) == 0, fee_bump: self.rng.u8(0..6) == 0 };
        (tx, Some(intent.id).filter(|_| !matches!(form, 3 | 4)))
    }

    fn act(&mut self) -> Step {
        let (intent, number) = (self.intent(), self.rng.usize(..100));
        let amount = Amount::from_stroops(self.pick(&[intent.stroops, intent.stroops / 2, 1]));
        let refund = Refund { to: account("payer").address(), memo: self.rng.u64(1 << 40..), amount };
        let action = match self.rng.u8(0..13) {
            0..3 => Action::Assign(number),
            3 => Action::Dismiss(number),
            4 => Action::RefundTransfer(number, refund),
            5 => Action::CancelPayout(number),
            6 | 7 => Action::RefundIntent(refund),
            8 => Action::Accept,
            9 => Action::Cancel,
            10 | 11 => Action::Approve,
            _ => Action::Revoke,
        };
        if let Action::RefundIntent(refund) | Action::RefundTransfer(_, refund) = &action {
            let pay = Pay {
                from: account_of(intent.merchant).address(),
                to: refund.to.clone(),
                asset: intent.asset.clone(),
                amount,
            };
            self.unsent.push(Tx::new(Op::Payment(pay), Some(Memo::Id(refund.memo))));
        }
        Step::Act(intent, action)
    }
}
