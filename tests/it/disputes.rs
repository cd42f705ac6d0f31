//! Providers that disagree. No one's word credits a payment or expires it.

use futures_util::future::join_all;
use lumenhook::{
    domain::Asset,
    sandbox::{Emit, Op, Pay, Tx, contract},
    source::rpc::xdr::symbol,
};
use reqwest::Method;
use serde_json::{Value, json};
use stellar_xdr::{ScMap, ScVal};

use crate::support::{
    lineup::{
        Lineup,
        Seat::{self, Forger, Honest},
        filler,
    },
    *,
};

const LIAR_FIRST: [Seat; 2] = [Forger("horizon"), Honest("horizon")];

/// Intents that a forger has lied about, all in one ledger, with two that it has not.
struct Victims {
    invented: Value,
    inflated: Value,
    hidden: Value,
    /// The forger gives its payment the memo of `favoured`.
    robbed: Value,
    favoured: Value,
    paid: Value,
    unpaid: Value,
}

impl Victims {
    async fn of(lineup: &Lineup) -> Self {
        let intent = async || lineup.w.intent(json!({ "ttl_secs": 8 })).await;
        let victims = Self {
            invented: intent().await,
            inflated: intent().await,
            hidden: intent().await,
            robbed: intent().await,
            favoured: intent().await,
            paid: intent().await,
            unpaid: intent().await,
        };
        let Self { invented, inflated, hidden, robbed, favoured, paid, .. } = &victims;
        let (truth, forged) = [
            (filler(), payment(invented, "10")),
            (payment(inflated, "1"), payment(inflated, "10")),
            (payment(hidden, "10"), filler()),
            (payment(robbed, "10"), payment(favoured, "10")),
            (payment(paid, "10"), payment(paid, "10")),
        ]
        .into_iter()
        .unzip();
        lineup.forge(truth, forged);
        victims
    }

    async fn end_as_the_chain_has_it(&self, w: &World) {
        w.story(&self.hidden, &["completed 10.00"]).await;
        w.story(&self.robbed, &["completed 10.00"]).await;
        w.story(&self.inflated, &["underpaid 1.00", "expired 1.00"]).await;
        w.story(&self.invented, &["expired"]).await;
        w.story(&self.favoured, &["expired"]).await;
    }
}

/// Each lie holds its own intent and no other, until a third provider is listed.
async fn lies_are_disputed(seats: [Seat; 2]) {
    let mut lineup = Lineup::started(&seats).await;
    let victims = Victims::of(&lineup).await;
    lineup.w.story(&victims.paid, &["completed 10.00"]).await;
    lineup.has_confirmations(&victims.paid, 2).await;
    lineup.w.story(&victims.unpaid, &["expired"]).await;

    lineup.disputes(4).await;
    let Victims { invented, inflated, hidden, robbed, favoured, .. } = &victims;
    for intent in [invented, inflated, hidden, robbed, favoured] {
        assert_has(&lineup.payment(intent).await, json!({ "status": "pending", "disputed": true, "transfers": [] }));
        lineup.w.story(intent, &[]).await;
    }

    lineup.add(Honest("horizon")).await;
    lineup.w.start().await;
    victims.end_as_the_chain_has_it(&lineup.w).await;
    lineup.disputes(0).await;
}

#[tokio::test]
async fn a_first_provider_can_invent_alter_or_hide_nothing() {
    let pairs = [("horizon", "horizon"), ("horizon", "rpc"), ("rpc", "horizon"), ("rpc", "rpc")];
    join_all(pairs.map(|(first, second)| lies_are_disputed([Forger(first), Honest(second)]))).await;
}

#[tokio::test]
async fn nor_can_a_second() {
    let pairs = [("horizon", "rpc"), ("rpc", "horizon")];
    join_all(pairs.map(|(first, second)| lies_are_disputed([Honest(first), Forger(second)]))).await;
}

#[tokio::test]
async fn two_of_three_decide_and_the_third_loses_its_place() {
    let lineup = Lineup::started(&[Forger("horizon"), Honest("horizon"), Honest("rpc")]).await;
    Victims::of(&lineup).await.end_as_the_chain_has_it(&lineup.w).await;
    lineup.disputes(0).await;
    let log = lineup.w.log();
    assert!(log.lines().any(|line| line.contains("outvoted") && line.contains(lineup.name(0))), "{log}");

    // It is still asked for a moment, and whenever the second is late.
    until("a payment that costs it no request", async || {
        let requests = lineup.node(0).requests();
        let intent = lineup.w.intent(json!({})).await;
        lineup.pay(&intent, "10");
        lineup.w.story(&intent, &["completed 10.00"]).await;
        (lineup.node(0).requests() == requests).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_dispute_ends_by_itself_when_the_providers_agree() {
    let lineup = Lineup::started(&[Honest("horizon"), Honest("horizon")]).await;
    let intent = lineup.w.intent(json!({})).await;
    lineup.forge_unseen_by(0, vec![payment(&intent, "10")], Vec::new());
    lineup.disputes(1).await;

    lineup.node(0).change(|quirks| quirks.omitted.clear());
    lineup.w.story(&intent, &["completed 10.00"]).await;
    lineup.disputes(0).await;
}

#[tokio::test]
async fn a_dispute_shows_everywhere_and_outlasts_a_restart() {
    let mut lineup = Lineup::new(&LIAR_FIRST).await;
    let other = World::on_sqlite().await.config["merchants"][1].take();
    lineup.w.config["merchants"].as_array_mut().unwrap().push(other);
    lineup.w.config["stellar"]["horizon_urls"][0] = lineup.name(0).replace("//", "//user:hunter2@").into();
    lineup.w.start().await;
    let intent = lineup.w.intent(json!({})).await;
    let hash = lineup.forge(Vec::new(), vec![payment(&intent, "10")]).forged.remove(0);
    let before = lineup.disputes(1).await;
    lineup.w.start().await;
    assert_eq!(lineup.disputes(1).await, before);

    let (w, dispute) = (&lineup.w, &before[0]);
    assert_has(dispute, json!({ "payment_id": id(&intent), "tx_hash": hash, "booked": null }));
    assert!(text(&dispute["advice"]).contains("Do not ship"));
    let word_of = |seat| list(&dispute["providers"]).iter().find(|word| word["provider"] == lineup.name(seat)).unwrap();
    assert_has(&word_of(0)["transfers"][0], json!({ "amount": "10.00", "asset": "XLM", "memo": intent["memo"] }));
    assert_has(word_of(1), json!({ "says": "has no such transaction", "transfers": [] }));

    assert_eq!(w.get(&format!("/v1/disputes?payment_id={}", id(&intent))).await["disputes"], json!(before));
    assert_eq!(w.get("/v1/overview").await["disputes"], 1);
    lineup.has_metric("disputes 1").await;
    let page = w.page(&lineup.payment(&intent).await["checkout_url"]).await.text;
    assert!(page.contains("it is being checked. Do not pay again") && !page.contains("web+stellar:"), "{page}");
    for query in [String::new(), format!("?payment_id={}", id(&intent))] {
        let as_other = w.anonymous(Method::GET, &format!("/v1/disputes{query}")).bearer_auth(OTHER_KEY);
        assert_eq!(as_other.reply().await.ok()["disputes"], json!([]));
    }

    let listed = w.run(&["dispute"]).await.succeeded();
    let audit = w.run(&["audit"]).await.failed_with(&["1 disputes"]).out;
    for output in [&listed, &audit] {
        assert!([id(dispute), id(&intent), &hash].iter().all(|word| output.contains(word)), "{output}");
    }
    assert!(![dispute.to_string(), listed, audit, w.log()].concat().contains("hunter2"));
}

#[tokio::test]
async fn the_operator_decides_a_dispute_for_good() {
    let mut lineup = Lineup::started(&LIAR_FIRST).await;
    let victims = Victims::of(&lineup).await;
    let disputes = lineup.disputes(4).await;
    let decide = async |id, provider| lineup.w.run(&["dispute", "decide", id, "--believe", provider]).await;
    decide(id(&disputes[0]), "http://unlisted.example").await.failed_with(&[lineup.name(0), lineup.name(1)]);
    for dispute in &disputes {
        decide(id(dispute), lineup.name(1)).await.succeeded();
    }
    decide(id(&disputes[0]), lineup.name(0)).await.failed_with(&["dispute"]);
    victims.end_as_the_chain_has_it(&lineup.w).await;

    // The forger is still first, and tells the same again.
    lineup.w.start().await;
    lineup.w.run(&["rescan", "--from", &staging::FIRST_LEDGER.to_string()]).await.succeeded();
    assert_eq!(lineup.w.run(&["dispute"]).await.succeeded(), "No disputes.\n");
    assert_eq!(lineup.w.transfers("credited").await.len(), 4);
    assert!(lineup.w.transfers("unmatched").await.is_empty());
}

#[tokio::test]
async fn money_that_was_taken_on_one_word_and_is_denied_cannot_be_refunded() {
    let lineup = Lineup::started(&LIAR_FIRST).await;
    let w = &lineup.w;
    lineup.node(1).change(|quirks| quirks.down = Some(503));
    let intent = w.intent(json!({})).await;
    lineup.forge(Vec::new(), vec![payment(&intent, "15")]);
    w.story(&intent, &["overpaid 15.00"]).await;

    lineup.node(1).change(|quirks| quirks.down = None);
    let dispute = lineup.disputes(1).await.remove(0);
    assert_eq!(dispute["payment_id"], id(&intent));
    assert_eq!(dispute["booked"]["transfers"][0]["amount"], "15.00");
    let payment = lineup.payment(&intent).await;
    assert_has(&payment, json!({ "paid_amount": "15.00", "disputed": true }));
    assert_has(&payment["transfers"][0], json!({ "confirmations": 1, "disputed": true }));
    assert!(w.page(&intent["checkout_url"]).await.text.contains("Being checked"));

    let refunds = format!("/v1/payments/{}/refunds", id(&intent));
    w.post(&refunds, json!({ "destination": payer() })).await.refused(409, "transfer_disputed");
    let said = w.run(&["dispute", "decide", id(&dispute), "--believe", lineup.name(1)]).await.succeeded();
    assert!(said.contains("cannot be taken back"), "{said}");
    w.post(&refunds, json!({ "destination": payer() })).await.refused(409, "transfer_disputed");
}

#[tokio::test]
async fn nor_can_it_be_assigned_to_an_address() {
    let lineup = Lineup::started(&LIAR_FIRST).await;
    let w = &lineup.w;
    lineup.node(1).change(|quirks| quirks.down = Some(503));
    lineup.forge(Vec::new(), vec![Tx::new(Op::Payment(lumens("15")), None)]);
    let assign = format!("/v1/transfers/{}/assign", text(&w.webhook("transfer.unmatched").await["transfer_id"]));

    lineup.node(1).change(|quirks| quirks.down = None);
    lineup.disputes(1).await;
    let address = w.post("/v1/addresses", json!({})).await.ok();
    w.post(&assign, json!({ "address_id": id(&address) })).await.refused(409, "transfer_disputed");
}

#[tokio::test]
async fn an_invoice_does_not_call_a_denied_earlier_part_credited() {
    let lineup = Lineup::started(&LIAR_FIRST).await;
    let w = &lineup.w;
    lineup.node(1).change(|quirks| quirks.down = Some(503));
    let link = w.post("/v1/links", json!({ "amount": 10, "single_use": true })).await.ok();
    let start_payment = async || w.client.post(text(&link["url"])).reply().await.status;
    assert_eq!(start_payment().await, 200);
    let part = w.get("/v1/payments").await["payments"][0].clone();
    lineup.forge(Vec::new(), vec![payment(&part, "4")]);
    w.story(&part, &["underpaid 4.00"]).await;
    w.post(&format!("/v1/payments/{}/cancel", id(&part)), Value::Null).await.ok();
    assert_eq!(start_payment().await, 200);

    lineup.node(1).change(|quirks| quirks.down = None);
    lineup.disputes(1).await;
    let page = w.page(&link["url"]).await.text;
    assert!(page.contains("it is being checked") && !page.contains("Credited"), "{page}");
}

#[tokio::test]
async fn deposits_and_payouts_need_a_second_word_too() {
    let lineup = Lineup::started(&[Forger("horizon"), Honest("rpc")]).await;
    let w = &lineup.w;
    let address = w.post("/v1/addresses", json!({ "customer_id": "user-7" })).await.ok();
    let payout = w.post("/v1/payouts", json!({ "amount": "3", "destination": payer() })).await.ok();
    let deposit = |amount| payment_in(Asset::Native, &address, amount);
    let sent = Tx::new(Op::Payment(Pay { from: shop().address(), to: payer(), ..lumens("3") }), memo(&payout));
    lineup.forge(vec![deposit("5")], vec![deposit("5"), deposit("900"), sent.clone()]);

    let disputes = lineup.disputes(2).await;
    assert!(disputes.iter().any(|dispute| dispute["payout_id"] == id(&payout)), "{disputes:?}");
    assert!(disputes.iter().any(|dispute| dispute["address_id"] == id(&address)), "{disputes:?}");
    assert_eq!(w.transfers("credited").await, ["5.00"]);
    assert_eq!(w.get(&format!("/v1/payouts/{}", id(&payout))).await["status"], "pending");
    assert!(w.page(&address["checkout_url"]).await.text.contains("it is being checked. Do not pay again"));

    lineup.forge(vec![sent.clone()], vec![sent]);
    assert_eq!(w.webhook("payout.completed").await["payout_id"], id(&payout));
}

#[tokio::test]
async fn so_do_contract_events() {
    let mut lineup = Lineup::new(&[Forger("rpc"), Honest("rpc")]).await;
    lineup.w.config["contracts"] = json!([{ "merchant": "shop", "id": contract("treasury"), "kind": "treasury" }]);
    lineup.w.start().await;
    let executed = |settlement| {
        let topics = vec![symbol("settlement_executed"), ScVal::U64(settlement)];
        let emit = Emit { contract: contract("treasury"), topics, data: ScVal::Map(Some(ScMap::default())) };
        Tx::new(Op::Call(Vec::new(), vec![emit]), None)
    };
    lineup.forge(vec![filler(), executed(2)], vec![executed(1), executed(2)]);

    assert_eq!(lineup.disputes(1).await[0]["contract_id"], json!(contract("treasury")));
    let feed = lineup.w.get("/v1/events").await;
    let told: Vec<_> = list(&feed["events"]).iter().map(|event| &event["data"]["settlement_id"]).collect();
    assert_eq!(told, [&json!("2")]);
}

#[tokio::test]
async fn a_flood_of_inventions_is_bounded_and_hides_no_payment() {
    let lineup = Lineup::started(&LIAR_FIRST).await;
    let w = &lineup.w;
    let [hidden, paid] = [w.intent(json!({})).await, w.intent(json!({})).await];
    lineup.forge(Vec::new(), vec![Tx::new(Op::Payment(lumens("1")), None); 1300]);
    lineup.forge(vec![payment(&hidden, "10")], Vec::new());
    lineup.pay(&paid, "10");

    w.story(&paid, &["completed 10.00"]).await;
    until("the hidden payment", async || (lineup.payment(&hidden).await["disputed"] == true).then_some(())).await;
    // An open payment's first dispute is listed even past the bound.
    let listed = w.get("/v1/overview").await["disputes"].as_u64().unwrap();
    assert!((1000..=1001).contains(&listed), "{listed}");
    assert!(w.transfers("unmatched").await.is_empty());
}
