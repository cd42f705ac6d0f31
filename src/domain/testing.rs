//! What the tables of cases are built from. Times are seconds since the intent was made.

use std::{fmt::Debug, sync::LazyLock, time::Duration};

use serde_json::value::RawValue;

use super::{
    Account, Amount, Asset, Assets, Direction, Event, Intent, IntentRequest, Memo, MerchantId, Method, Movement,
    Network, OnChain, Payer, Position, Reconciler, Refusal, Rules, State, Time, Transfer, TxContext, Unreadable,
    webhooks::fields::Fields,
};

pub const DEADLINE: i64 = 3600;
pub const MARGIN: i64 = 10;

/// A row of a table that has one input and one result.
pub struct Case<G, W> {
    pub name: &'static str,
    pub given: G,
    pub want: W,
}

#[track_caller]
pub fn check<G, W: Debug, T: Debug + PartialEq<W>>(cases: impl IntoIterator<Item = Case<G, W>>, rule: impl Fn(G) -> T) {
    for Case { name, given, want } in cases {
        assert_eq!(rule(given), want, "{name}");
    }
}

pub fn time(secs: i64) -> Time {
    Time::from_secs(1_800_000_000 + secs)
}

pub fn amount(text: &str) -> Amount {
    text.parse().unwrap()
}

pub fn signed(text: &str) -> Amount {
    Amount::parse_signed(text).unwrap()
}

pub fn json(text: &str) -> Box<RawValue> {
    serde_json::from_str(text).unwrap()
}

pub fn context() -> TxContext {
    TxContext::new(time(0), [7; 16])
}

pub fn merchant() -> MerchantId {
    MerchantId::unchecked("shop")
}

/// A valid account, spelled from a short name.
pub fn account(name: &str) -> Account {
    let mut key = [0; 32];
    key[..name.len()].copy_from_slice(name.as_bytes());
    Account::from_key(key)
}

pub fn usdc() -> Asset {
    Asset::of_circle("USDC", &Network::testnet()).unwrap()
}

pub fn counterfeit_usdc() -> Asset {
    Asset::issued("USDC", account("forger")).unwrap()
}

/// USDC and XLM, with dust below 0.01.
pub fn rules() -> Rules {
    let assets = Assets::new(vec![usdc(), Asset::Native]).unwrap();
    Rules { expiry_margin: Duration::from_secs(MARGIN.unsigned_abs()), ..Rules::new(Network::testnet(), assets) }
}

/// With [`rules`], and this machine's clock at `now`.
pub fn reconciler(now: i64) -> Reconciler<'static> {
    static RULES: LazyLock<Rules> = LazyLock::new(rules);
    Reconciler::new(&RULES, time(now))
}

/// A pending intent for 10 USDC, with the reference 42, due at [`DEADLINE`].
pub fn intent() -> Intent {
    let body = format!(r#"{{"amount": "10", "memo": 42, "ttl_secs": {DEADLINE}}}"#);
    let request: IntentRequest = serde_json::from_str(&body).unwrap();
    request.build(&merchant(), &account("shop"), &rules().assets, &[], &mut context()).unwrap()
}

pub fn intent_in(state: State, paid: &str) -> Intent {
    Intent { state, paid: amount(paid), ..intent() }
}

/// A punctual payment of USDC from Alice, with the reference of [`intent`].
pub fn payment(units: &str) -> Movement {
    Movement {
        position: Position(1),
        ordinal: 0,
        account: account("shop"),
        direction: Direction::In,
        method: Method::Payment,
        sender: Some(account("alice").address()),
        sender_muxed_id: None,
        recipient: account("shop").address(),
        muxed_id: None,
        asset: usdc(),
        amount: amount(units),
        memo: Some(Memo::Id(42)),
        tx_hash: Some("hash".into()),
        inner_tx_hash: None,
        closed_at: time(5),
    }
}

pub fn payment_at(units: &str, secs: i64) -> Movement {
    Movement { closed_at: time(secs), ..payment(units) }
}

pub fn payment_from(units: &str, sender: &str) -> Movement {
    Movement { sender: Some(account(sender).address()), ..payment(units) }
}

pub fn unreadable() -> Unreadable {
    Unreadable::new(account("shop"), Position(1), None, time(5), "{}")
}

/// Of a provider that has a payment of this amount, `nothing`, that payment `unreadable`, or `other junk`.
pub fn word(says: &str) -> super::Word {
    let seen = match says {
        "nothing" => Vec::new(),
        "unreadable" => vec![super::Seen::Unreadable(unreadable())],
        "other junk" => vec![super::Seen::Unreadable(Unreadable { tx_hash: Some("other".into()), ..unreadable() })],
        units => super::Seen::all(vec![payment(units)]),
    };
    super::Word { provider: format!("has {says}"), found: super::Found { seen, contract_events: Vec::new() } }
}

pub fn transfer<R: OnChain>(movement: R) -> Transfer<R> {
    Transfer::new(merchant(), 0, movement)
}

/// A customer who has never paid.
pub fn new_customer() -> Payer {
    Payer {
        merchant: merchant(),
        intent: super::IntentId::unchecked("intent"),
        customer_id: "customer".into(),
        binding: None,
        sender: account("alice").address(),
        sender_is_taken: false,
    }
}

/// A result with only its refusal's code.
pub fn code<T>(result: Result<T, Refusal>) -> Result<T, &'static str> {
    result.map_err(|refusal| refusal.code)
}

/// Each event's name, followed by its `delta`, `manual` or `reason`.
pub fn summaries(events: &[Event]) -> Vec<String> {
    events.iter().map(summary).collect()
}

fn summary(event: &Event) -> String {
    let mut words = vec![event.name.clone()];
    match &event.fields {
        Fields::Payment(fields) => {
            if let Some(delta) = fields.delta {
                words.push(format!("by {delta}"));
            }
            if fields.manual {
                words.push("manual".into());
            }
        }
        Fields::Unmatched(fields) => words.push(fields.reason.to_string()),
        _ => {}
    }
    words.join(" ")
}

/// The cases take a time at its word.
impl super::Proof for Time {
    fn read_through(self) -> Time {
        self
    }
}
