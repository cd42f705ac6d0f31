//! The scenarios in `fixtures/`: how they are made, what they must tell, and that both sources agree.

use std::time::Duration;

use lumenhook::{
    clock::Clock,
    domain::{Asset, Memo, Network, Time},
    sandbox::{Chain, Node, Op, Pay, Tx, account, contract},
};
use serde_json::{Value, json};

use crate::support::*;

const REFERENCE: u64 = 481_516_234_208;
/// The intent is for 10 of its asset, made at this time, and due ten minutes later.
const START: &str = "2026-03-02T09:00:00Z";

struct Scenario {
    name: &'static str,
    description: &'static str,
    asset: &'static str,
    /// Each closes this many seconds after the start.
    ledgers: Vec<(u64, Vec<Tx>)>,
    story: &'static [&'static str],
    asks: Asks,
}

#[derive(Clone, Copy)]
enum Asks {
    OneAmount,
    /// 8 EUR, as 32 XLM or 10 USDC.
    Price,
    Deposits,
}

fn named(op: Op) -> Tx {
    Tx::new(op, Some(Memo::Id(REFERENCE)))
}

fn scenarios() -> Vec<Scenario> {
    let paid = |amount| named(Op::Payment(lumens(amount)));
    let dollars = |amount| Pay { asset: usdc(), ..lumens(amount) };
    let by_wallet = |amount| Pay { from: contract("wallet"), to: shop().muxed(REFERENCE), ..dollars(amount) };
    let asks = Asks::OneAmount;
    let scenario =
        |name, description, asset, ledgers, story| Scenario { name, description, asset, ledgers, story, asks };
    let once = |transactions| vec![(30, transactions)];
    vec![
        scenario(
            "exact",
            "The price, in a fee-bumped transaction.",
            "XLM",
            once(vec![Tx { fee_bump: true, ..paid("10") }]),
            &["completed 10.00"],
        ),
        scenario(
            "overpaid",
            "More than the price, and then the price again.",
            "XLM",
            vec![(30, vec![paid("12.5")]), (60, vec![paid("10")])],
            &["overpaid 12.50", "already_settled"],
        ),
        scenario(
            "top-up",
            "Part, and the rest at the very deadline.",
            "XLM",
            vec![(30, vec![paid("7")]), (600, vec![paid("3")])],
            &["underpaid 7.00", "completed 10.00"],
        ),
        scenario(
            "expired",
            "The only payment fails on chain.",
            "XLM",
            once(vec![Tx { failed: true, ..paid("10") }]),
            &["expired"],
        ),
        scenario(
            "partial-then-expired",
            "Part, and then nothing.",
            "XLM",
            once(vec![paid("7")]),
            &["underpaid 7.00", "expired 7.00"],
        ),
        scenario(
            "late",
            "The price, one second after the deadline.",
            "XLM",
            vec![(601, vec![paid("10")])],
            &["expired", "after_expiry"],
        ),
        scenario(
            "wrong-asset",
            "Lumens, and a counterfeit USDC, for a price in USDC.",
            "USDC",
            once(vec![
                paid("10"),
                named(Op::Payment(Pay { asset: Asset::issued("USDC", account("forger")).unwrap(), ..lumens("10") })),
            ]),
            &["wrong_asset", "wrong_asset", "expired"],
        ),
        scenario(
            "no-memo",
            "The price, without the memo.",
            "XLM",
            once(vec![Tx { memo: None, ..paid("10") }]),
            &["no_reference", "expired"],
        ),
        scenario(
            "several-operations",
            "Two payments under one hash and one memo.",
            "XLM",
            once(vec![Tx { ops: vec![Op::Payment(lumens("5")); 2], ..paid("5") }]),
            &["underpaid 5.00", "completed 10.00"],
        ),
        scenario(
            "path-payment",
            "Both kinds, one of which also fills an offer of the merchant's.",
            "USDC",
            once(vec![named(Op::PathSend(dollars("4"))), named(Op::PathReceive(dollars("6")))]),
            &["underpaid 4.00", "completed 10.00"],
        ),
        scenario(
            "muxed",
            "To the muxed address, with a memo that says something else.",
            "XLM",
            once(vec![Tx::new(
                Op::Payment(Pay { to: shop().muxed(REFERENCE), ..lumens("10") }),
                Some(Memo::Text("thanks".into())),
            )]),
            &["completed 10.00"],
        ),
        scenario(
            "contract-transfer",
            "One call that pays twice, and a stranger in between.",
            "USDC",
            once(vec![Tx::new(
                Op::Call(
                    vec![by_wallet("5"), Pay { to: account("stranger").address(), ..by_wallet("99") }, by_wallet("5")],
                    Vec::new(),
                ),
                None,
            )]),
            &["underpaid 5.00", "completed 10.00"],
        ),
        scenario(
            "mint",
            "The issuer itself pays.",
            "USDC",
            once(vec![named(Op::Payment(Pay { from: usdc().issuer().unwrap().address(), ..dollars("10") }))]),
            &["completed 10.00"],
        ),
        scenario(
            "create-account",
            "The payment creates the merchant's account.",
            "XLM",
            once(vec![named(Op::Create(lumens("10")))]),
            &["completed 10.00"],
        ),
        scenario(
            "merge",
            "The payer merges an account into the merchant's.",
            "XLM",
            once(vec![named(Op::Merge(lumens("10.4999")))]),
            &["overpaid 10.4999"],
        ),
        Scenario {
            name: "choice-of-asset",
            description: "A price in euros. Dust chooses nothing, USDC does, and lumens are then the wrong asset.",
            asset: "USDC",
            ledgers: vec![
                (30, vec![paid("0.0000001"), named(Op::Payment(dollars("4")))]),
                (60, vec![paid("32"), named(Op::Payment(dollars("6")))]),
            ],
            story: &["underpaid 4.00", "wrong_asset", "completed 10.00"],
            asks: Asks::Price,
        },
        Scenario {
            name: "deposits",
            description: "One address takes lumens by memo, dust, and USDC from a contract wallet.",
            asset: "XLM",
            ledgers: vec![
                (30, vec![paid("5"), paid("0.0000001")]),
                (900, vec![Tx::new(Op::Call(vec![by_wallet("7.5")], Vec::new()), None)]),
            ],
            story: &["deposit 5.00", "deposit 7.50"],
            asks: Asks::Deposits,
        },
    ]
}

fn write(scenario: &Scenario) {
    let start: Time = START.parse().unwrap();
    let clock = Clock::simulated(start, 0);
    let node = Node::new(&Chain::new(Network::testnet(), clock.clone()));
    let mut hashes = Vec::new();
    for (after, transactions) in &scenario.ledgers {
        clock.advance((start + Duration::from_secs(*after)).since(clock.now()));
        hashes.extend(node.chain.close(transactions.clone()));
    }
    let file = |name: &str, content: String| assert_current(&format!("fixtures/{}/{name}", scenario.name), &content);
    let url = "http://node/payments?cursor=0&limit=200&join=transactions".parse().unwrap();
    file("horizon.json", format!("{:#}\n", serde_json::from_slice::<Value>(&node.answer(&url, None).body).unwrap()));

    let calls = [("getEvents", json!({ "startLedger": 2_000_000 }))]
        .into_iter()
        .chain(hashes.iter().map(|hash| ("getTransaction", json!({ "hash": hash }))));
    let call = |(method, params)| {
        String::from_utf8(
            node.answer(&url, Some(&json!({ "id": 1, "method": method, "params": params }).to_string())).body,
        )
        .unwrap()
            + "\n"
    };
    file("rpc/replies.jsonl", calls.map(call).collect());

    file("scenario.json", format!("{:#}\n", description(scenario, start)));
}

fn description(scenario: &Scenario, start: Time) -> Value {
    let mut description = json!({
        "description": scenario.description,
        "network": "testnet",
        "account": shop(),
        "until": start + Duration::from_hours(1),
    });
    let mut intent = json!({
        "id": "order-1",
        "memo": REFERENCE,
        "created_at": start,
        "expires_at": start + Duration::from_mins(10),
    });
    match scenario.asks {
        Asks::OneAmount => {
            intent["amount"] = "10".into();
            intent["asset"] = scenario.asset.into();
            description["intents"] = json!([intent]);
        }
        Asks::Price => {
            intent["price"] = json!({ "amount": "8", "currency": "EUR" });
            intent["options"] = json!([{ "asset": "XLM", "amount": "32" }, { "asset": "USDC", "amount": "10" }]);
            description["intents"] = json!([intent]);
        }
        Asks::Deposits => {
            description["addresses"] = json!([{ "id": "address-1", "customer_id": "user-7", "memo": REFERENCE }]);
        }
    }
    description
}

#[tokio::test]
async fn each_scenario_tells_its_story_from_both_sources() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));

    for scenario in scenarios() {
        write(&scenario);
        let folder = format!("fixtures/{}", scenario.name);
        let events = run(command(root, &["replay", &folder])).await.succeeded();
        let step = |event: Value| match text(&event["event"]).strip_prefix("payment.") {
            Some(state) => format!("{state} {}", text(&event["paid_amount"])).trim().to_owned(),
            None if event["event"] == "deposit.received" => format!("deposit {}", text(&event["amount"])),
            None => text(&event["reason"]).to_owned(),
        };
        assert_eq!(
            events.lines().map(|line| step(serde_json::from_str(line).unwrap())).collect::<Vec<_>>(),
            scenario.story,
            "{folder}"
        );
        assert_current(&format!("{folder}/expected.jsonl"), &events);
        assert_eq!(
            run(command(root, &["replay", &folder, &format!("{folder}/rpc/replies.jsonl")])).await.succeeded(),
            events,
            "{folder}"
        );
    }
    assert_eq!(root.join("fixtures").read_dir().unwrap().count(), scenarios().len());
}
