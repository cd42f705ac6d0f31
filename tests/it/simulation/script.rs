//! What payers and merchants do. A script never looks at the service, so it can be played twice.

use std::time::Duration;

use fastrand::Rng;
use lumenhook::{
    domain::{Account, Address, Amount, Asset, Memo},
    sandbox::{Op, Pay, Tx, account},
};
use serde_json::{Value, json};

use super::{dice::Dice, transactions};
use crate::support::{payer, usdc};

const UNIT: i64 = 10_000_000;
pub const FIRST_REFERENCE: u64 = 1000;

pub fn account_of(merchant: usize) -> Account {
    account(&format!("merchant {merchant}"))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    OneAmount,
    /// The same amount in lumens or in USDC.
    Choice,
    /// The intent of a single-use link.
    Invoice,
    DepositAddress,
}

const KIND_WEIGHTS: &[(Kind, u8)] =
    &[(Kind::OneAmount, 6), (Kind::Choice, 2), (Kind::Invoice, 1), (Kind::DepositAddress, 2)];

/// An intent or a deposit address that the script will create.
#[derive(Clone)]
pub struct Planned {
    pub kind: Kind,
    pub id: String,
    pub merchant: usize,
    pub body: Value,
    pub customer: Option<String>,
    pub reference: u64,
    pub asset: Asset,
    pub stroops: i64,
}

/// A refund's destination, memo and amount, fixed so that the script can send it later.
#[derive(Clone)]
pub struct Refund {
    pub to: Address,
    pub memo: u64,
    pub amount: Amount,
}

/// `which` picks among the merchant's uncredited transfers, or its payouts, however many there are by then.
#[derive(Clone)]
pub enum Action {
    Assign { which: usize },
    Dismiss { which: usize },
    RefundTransfer { which: usize, refund: Refund },
    CancelPayout { which: usize },
    RefundIntent(Refund),
    Accept,
    Cancel,
    Approve,
    Revoke,
}

pub struct Submitted {
    pub tx: Tx,
    /// The intent that it names.
    pub intent: Option<String>,
}

pub enum Step {
    AddMerchant(usize),
    Create(Planned),
    Ledger(Vec<Submitted>),
    EmptyLedgers(u32),
    Act(Planned, Action),
}

pub struct Script {
    pub steps: Vec<Step>,
    /// Actions do not wait for the watcher to catch up, and meet faults too.
    pub actions_race: bool,
    /// The storm may bring gaps, a reset and a wrong clock.
    pub has_upheavals: bool,
    pub expiry_margin: Duration,
}

#[derive(Clone, Copy)]
enum StepKind {
    Create,
    /// A ledger instead, once the script has all its merchants.
    AddMerchant,
    Ledger,
    EmptyLedgers,
    Act,
}

const STEP_WEIGHTS: &[(StepKind, u8)] = &[
    (StepKind::Create, 4),
    (StepKind::AddMerchant, 2),
    (StepKind::Ledger, 7),
    (StepKind::EmptyLedgers, 2),
    (StepKind::Act, 5),
];

#[derive(Clone, Copy)]
enum ActionKind {
    Assign,
    Dismiss,
    RefundTransfer,
    CancelPayout,
    RefundIntent,
    Accept,
    Cancel,
    Approve,
    Revoke,
}

const ACTION_WEIGHTS: &[(ActionKind, u8)] = &[
    (ActionKind::Assign, 3),
    (ActionKind::Dismiss, 1),
    (ActionKind::RefundTransfer, 1),
    (ActionKind::CancelPayout, 1),
    (ActionKind::RefundIntent, 2),
    (ActionKind::Accept, 1),
    (ActionKind::Cancel, 1),
    (ActionKind::Approve, 2),
    (ActionKind::Revoke, 1),
];

impl Script {
    pub fn generate(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        // On Horizon more than ten accounts share one checkpoint, so some scripts cross that line midway.
        let is_crowded = rng.one_in(12);
        let first_merchants = if is_crowded { 10 } else { rng.usize(1..=2) };
        let most_merchants = if is_crowded { 13 } else { rng.usize(1..=4) };
        let expiry_margin = Duration::from_secs(rng.pick(&[5, 10, 10, 30, 30]));
        let length = rng.usize(15..45);

        let mut script =
            Self { steps: Vec::new(), actions_race: seed % 2 == 1, has_upheavals: seed % 4 >= 2, expiry_margin };
        let labels_garbled = !script.has_one_end();

        let mut writer = Writer {
            rng,
            merchants: 0,
            most_merchants,
            labels_garbled,
            intents: Vec::new(),
            unsent_refunds: Vec::new(),
        };
        for _ in 0..first_merchants {
            script.steps.push(writer.add_merchant());
        }
        for _ in 0..length {
            script.steps.push(writer.step());
        }
        script
    }

    /// Whether it ends in the same state whatever the storm does.
    pub fn has_one_end(&self) -> bool {
        !self.actions_race && !self.has_upheavals
    }
}

struct Writer {
    rng: Rng,
    merchants: usize,
    most_merchants: usize,
    /// How much of an unreadable payment's label shows depends on the source, and with that the end.
    labels_garbled: bool,
    intents: Vec<Planned>,
    unsent_refunds: Vec<Tx>,
}

impl Writer {
    fn step(&mut self) -> Step {
        let kind = self.rng.weighted(STEP_WEIGHTS);
        if self.intents.is_empty() {
            return self.create();
        }
        match kind {
            StepKind::Create => self.create(),
            StepKind::AddMerchant if self.merchants < self.most_merchants => self.add_merchant(),
            StepKind::AddMerchant | StepKind::Ledger => self.ledger(),
            StepKind::EmptyLedgers => Step::EmptyLedgers(self.rng.pick(&[1, 2, 3, 6, 12, 12, 20, 130])),
            StepKind::Act => self.act(),
        }
    }

    /// Favours recent intents, which are the likeliest to be still open.
    fn pick_intent(&mut self) -> Planned {
        let from = if self.rng.bool() { self.intents.len().saturating_sub(2) } else { 0 };
        self.rng.pick(&self.intents[from..])
    }

    fn add_merchant(&mut self) -> Step {
        let merchant = self.merchants;
        self.merchants += 1;
        Step::AddMerchant(merchant)
    }

    fn create(&mut self) -> Step {
        let reference = FIRST_REFERENCE + self.intents.len() as u64;
        let asset = self.rng.pick(&[Asset::Native, usdc()]);
        let kind = self.rng.weighted(KIND_WEIGHTS);
        let dust_or_not = if kind == Kind::Choice { UNIT } else { 50_000 };
        let stroops = self.rng.pick(&[10 * UNIT, 3 * UNIT + 1, dust_or_not]);
        let customer = self.rng.pick(&[None, None, Some("ada"), Some("bo")]).map(str::to_owned);
        let ttl_secs = self.rng.pick(&[5, 10, 20, 45, 3600]);
        let tolerance = self.rng.pick(&[0, 0, stroops / 10]);
        let merchant = self.rng.usize(..self.merchants);

        let amount = Amount::from_stroops(stroops);
        let mut body = json!({ "memo": reference, "customer_id": customer, "ttl_secs": ttl_secs });
        match kind {
            Kind::OneAmount | Kind::Invoice => {
                body["amount"] = json!(amount);
                body["asset"] = json!(asset.code());
                body["tolerance"] = json!(Amount::from_stroops(tolerance));
            }
            Kind::Choice => {
                body["price"] = json!({ "amount": 8, "currency": "EUR" });
                body["options"] = json!([{ "asset": "XLM", "amount": amount }, { "asset": "USDC", "amount": amount }]);
                body["tolerance_percent"] = json!(if tolerance > 0 { 10 } else { 0 });
            }
            Kind::DepositAddress => body = json!({ "memo": reference }),
        }
        let id = format!("{}-{reference}", if kind == Kind::DepositAddress { "address" } else { "intent" });
        let planned = Planned { kind, id, merchant, body, customer, reference, asset, stroops };
        self.intents.push(planned.clone());
        Step::Create(planned)
    }

    fn ledger(&mut self) -> Step {
        let count = self.rng.usize(1..=4);
        Step::Ledger((0..count).map(|_| self.transaction()).collect())
    }

    fn transaction(&mut self) -> Submitted {
        if !self.unsent_refunds.is_empty() && self.rng.bool() {
            let which = self.rng.usize(..self.unsent_refunds.len());
            return Submitted { tx: self.unsent_refunds.swap_remove(which), intent: None };
        }
        let intent = self.pick_intent();
        transactions::towards(&intent, self.merchants, self.labels_garbled, &mut self.rng)
    }

    fn act(&mut self) -> Step {
        let intent = self.pick_intent();
        let which = self.rng.usize(..100);
        let amount = Amount::from_stroops(self.rng.pick(&[intent.stroops, intent.stroops / 2, 1]));
        let refund = Refund { to: payer(), memo: self.rng.u64(1 << 40..), amount };
        let action = match self.rng.weighted(ACTION_WEIGHTS) {
            ActionKind::Assign => Action::Assign { which },
            ActionKind::Dismiss => Action::Dismiss { which },
            ActionKind::RefundTransfer => Action::RefundTransfer { which, refund },
            ActionKind::CancelPayout => Action::CancelPayout { which },
            ActionKind::RefundIntent => Action::RefundIntent(refund),
            ActionKind::Accept => Action::Accept,
            ActionKind::Cancel => Action::Cancel,
            ActionKind::Approve => Action::Approve,
            ActionKind::Revoke => Action::Revoke,
        };

        if let Action::RefundIntent(refund) | Action::RefundTransfer { refund, .. } = &action {
            let from = account_of(intent.merchant).address();
            let pay = Pay { from, to: refund.to.clone(), asset: intent.asset.clone(), amount };
            self.unsent_refunds.push(Tx::new(Op::Payment(pay), Some(Memo::Id(refund.memo))));
        }
        Step::Act(intent, action)
    }
}
