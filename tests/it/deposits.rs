//! Deposit addresses.

use std::time::Duration;

use lumenhook::{
    books::AddressOverrides,
    domain::{Asset, EndpointId, Memo},
    merchants::{EndpointChange, Endpoints},
    sandbox::{Op, Pay, Tx, account},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{clockwork::Clockwork, *};

async fn address_of(w: &World, customer: &str) -> Value {
    w.post("/v1/addresses", json!({ "customer_id": customer })).await.ok()
}

fn deposit(address: &Value, amount: &str) -> Tx {
    payment_in(Asset::Native, address, amount)
}

#[tokio::test]
async fn each_transfer_is_one_deposit_in_order_until_the_address_is_closed() {
    let w = World::started().await;
    let address = address_of(&w, "user-7").await;
    let again = w.post("/v1/addresses", json!({ "customer_id": " user-7 " })).await;
    assert_eq!((again.status, &again.json()["id"]), (200, &address["id"]));

    let muxed = Pay { to: text(&address["muxed_address"]).parse().unwrap(), asset: usdc(), ..lumens("7.5") };
    let counterfeit = Asset::issued("USDC", account("forger")).unwrap();
    w.chain.close(vec![
        deposit(&address, "5"),
        deposit(&address, "0.0000001"),
        payment_in(counterfeit, &address, "900"),
        Tx::new(Op::Payment(muxed), Some(Memo::Id(1))),
    ]);
    let told = w.webhooks("deposit.received", 2).await;
    let first = json!({ "address_id": address["id"], "customer_id": "user-7", "merchant_id": "shop", "from": payer() });
    assert_has(&told[0], first);
    assert_has(&told[0], json!({ "sequence": 1, "amount": "5.00", "asset": "XLM" }));
    assert_has(&told[1], json!({ "sequence": 2, "amount": "7.50", "asset": "USDC" }));

    let path = format!("/v1/addresses/{}/close", id(&address));
    assert_eq!(w.post(&path, json!(null)).await.ok()["status"], "closed");
    w.chain.close(vec![deposit(&address, "1")]);
    w.webhooks("transfer.unmatched", 2).await;
    assert_eq!(w.transfers("unmatched").await, ["900.00 wrong_asset", "1.00 address_closed"]);
    assert_eq!(list(&w.get(&format!("/v1/transfers?address_id={}", id(&address))).await["transfers"]).len(), 5);
    assert_ne!(address_of(&w, "user-7").await["id"], address["id"]);
    assert_eq!(list(&w.get("/v1/addresses?customer_id=user-7&status=closed").await["addresses"]).len(), 1);

    w.read_for_good().await;
    let audit = w.run(&["audit"]).await.succeeded();
    assert!(audit.contains("received 6.0000001 = credited 5.00 + unmatched 1.00 + dismissed 0.0000001"), "{audit}");
}

#[tokio::test]
async fn a_little_of_a_dear_asset_is_told_and_so_is_dust_that_the_merchant_assigns() {
    let bitcoin = Asset::issued("BTC", account("anchor")).unwrap();
    let mut w = World::new().await;
    w.config["stellar"]["assets"] = json!(["XLM", bitcoin]);
    w.start().await;
    let address = address_of(&w, "user-7").await;
    w.chain.close(vec![
        deposit(&address, "0.009"),
        payment_in(bitcoin.clone(), &address, "0.009"),
        Tx::new(Op::Payment(Pay { asset: bitcoin, ..lumens("0.008") }), None),
    ]);
    assert_has(&w.webhook("deposit.received").await, json!({ "sequence": 1, "amount": "0.009", "asset": "BTC" }));
    assert_has(&w.webhook("transfer.unmatched").await, json!({ "amount": "0.008", "asset": "BTC" }));
    assert_eq!(w.transfers("dismissed").await, ["0.009 dust"]);

    let dust = &w.get("/v1/transfers?status=dismissed").await["transfers"][0];
    w.post(&format!("/v1/transfers/{}/assign", id(dust)), json!({ "address_id": address["id"] })).await.ok();
    assert_has(&w.webhooks("deposit.received", 2).await[1], json!({ "amount": "0.009", "asset": "XLM" }));
}

#[tokio::test]
async fn addresses_and_payments_share_their_references_and_merchants_do_not_share_addresses() {
    let w = World::started().await;
    let address = w.post("/v1/addresses", json!({ "memo": "0042" })).await.ok();
    w.post("/v1/payments", json!({ "amount": 1, "memo": 42 })).await.refused(409, "memo_in_use");
    w.intent(json!({ "memo": "order" })).await;
    w.post("/v1/addresses", json!({ "memo": "order" })).await.refused(409, "memo_in_use");

    let path = format!("/v1/addresses/{}", id(&address));
    w.anonymous(Method::GET, &path).bearer_auth(OTHER_KEY).reply().await.refused(404, "address_not_found");
}

#[tokio::test]
async fn money_without_a_memo_is_assigned_to_an_address_and_refunded_through_its_transfer() {
    let w = World::started().await;
    let address = address_of(&w, "user-7").await;
    w.chain.close(vec![Tx::new(Op::Payment(lumens("8")), None)]);
    let transfer = format!("/v1/transfers/{}", text(&w.webhook("transfer.unmatched").await["transfer_id"]));

    w.post(&format!("{transfer}/assign"), json!({})).await.refused(400, "invalid_field");
    let assigned = w.post(&format!("{transfer}/assign"), json!({ "address_id": address["id"] })).await.ok();
    assert_has(&assigned, json!({ "status": "credited", "address_id": address["id"], "payment_id": null }));
    assert_has(&w.webhook("deposit.received").await, json!({ "amount": "8.00", "manual": true }));

    let refund = async |amount: u32| {
        w.post(&format!("{transfer}/refunds"), json!({ "destination": payer(), "amount": amount })).await
    };
    refund(5).await.ok();
    assert_eq!(refund(4).await.status, 409);
    assert_has(&w.get(&transfer).await, json!({ "status": "credited", "refunded_amount": "5.00" }));
}

#[tokio::test]
async fn every_profile_tells_of_a_deposit() {
    let w = World::started().await;
    let profiles = ["stellargate", "standard", "coinland", "comebackhere", "envelope"];
    for profile in profiles {
        let url = format!("{}/{profile}", w.receiver.url);
        let endpoint = json!({ "url": url, "profile": profile, "secret": SECRET, "events": ["deposit.received"] });
        w.post("/v1/endpoints", endpoint).await.ok();
    }
    let address = address_of(&w, "user-7").await;
    w.chain.close(vec![deposit(&address, "5"), deposit(&address, "5")]);

    for profile in profiles {
        let bodies = until(profile, async || {
            let requests = accepted(&w.receiver).into_iter().filter(|request| request.path == format!("/{profile}"));
            let mut bodies: Vec<_> = requests.map(|request| request.body).collect();
            bodies.dedup();
            (bodies.len() == 2).then_some(bodies)
        });
        for body in bodies.await {
            assert!(
                body.contains("deposit.received") && body.contains(id(&address)) && body.contains("user-7"),
                "{body}"
            );
        }
    }
}

#[tokio::test]
async fn the_page_shows_all_money_that_names_the_address_and_nothing_private() {
    let w = World::started().await;
    let private =
        json!({ "customer_id": "private-1", "metadata": ["private-2"], "description": "<b>", "assets": ["XLM"] });
    let address = w.post("/v1/addresses", private).await.ok();
    w.chain.close(vec![deposit(&address, "5"), payment_in(usdc(), &address, "6")]);
    w.webhook("transfer.unmatched").await;

    let page = w.page(&address["checkout_url"]).await.text;
    for shown in [text(&address["muxed_address"]), "5.00 XLM", "6.00 USDC", "Not credited", "Amount in XLM"] {
        assert!(page.contains(shown), "{shown}");
    }
    for hidden in ["private-", "<b>", payer().as_str(), "amount="] {
        assert!(!page.contains(hidden), "{hidden}");
    }

    w.post(&format!("/v1/addresses/{}/close", id(&address)), json!(null)).await.ok();
    let closed = w.page(&address["checkout_url"]).await.text;
    assert!(closed.contains("is closed") && closed.contains("5.00 XLM") && !closed.contains("web+stellar"));
}

/// Four deposits to one address, whose webhooks are the first four events.
async fn four_deposits() -> Clockwork {
    let c = Clockwork::new().await;
    let request = serde_json::from_str(r#"{"memo": 7}"#).unwrap();
    c.bookkeeper.transact(&c.merchant, move |tx| tx.open_address(&request, AddressOverrides::default())).await.unwrap();
    c.chain().close(vec![Tx::new(Op::Payment(lumens("1")), Some(Memo::Id(7))); 4]);
    c.read().await;
    c
}

/// Attempts what falls due in so many minutes, and gives the deposits that got through, in order.
async fn taken_in(c: &Clockwork, minutes: u32, refused: &[i64]) -> Vec<i64> {
    let mut taken = Vec::new();
    for _ in 0..minutes {
        let attempted = c.attempt_all(|delivery| refused.contains(&delivery.event_seq)).await;
        taken.extend(attempted.iter().map(|delivery| delivery.event_seq).filter(|seq| !refused.contains(seq)));
        c.bookkeeper.clock.advance(Duration::from_mins(1));
    }
    taken
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deposit_that_keeps_failing_holds_up_the_others_for_an_hour() {
    let c = four_deposits().await;
    assert!(taken_in(&c, 60, &[1, 3]).await.is_empty());
    assert_eq!(taken_in(&c, 1, &[1, 3]).await, [2]);
    assert!(taken_in(&c, 59, &[1, 3]).await.is_empty());
    assert_eq!(taken_in(&c, 1, &[1, 3]).await, [4]);
    assert_eq!(taken_in(&c, 180, &[]).await, [1, 3]);
}

#[tokio::test(flavor = "multi_thread")]
async fn deposits_keep_their_order_through_a_long_outage() {
    let c = four_deposits().await;
    taken_in(&c, 300, &[1, 2, 3, 4]).await;
    assert_eq!(taken_in(&c, 360, &[]).await, [1, 2, 3, 4]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repair_starts_with_the_earliest_deposit_whichever_has_the_turn() {
    // After an hour, the first failure gives the turn to the second deposit.
    for (attempts, is_last_in_flight) in [(1, true), (1, false), (2, true)] {
        let c = four_deposits().await;
        taken_in(&c, 60, &[1]).await;
        let mut in_flight = None;
        for attempt in 1..=attempts {
            let (_, mut outcome) = c.begin_attempt().await.unwrap();
            outcome.reply.error = Some("timed out".into());
            if attempt == attempts && is_last_in_flight {
                in_flight = Some(outcome);
            } else {
                c.queue.record(&c.merchant, [outcome].into()).await.unwrap();
            }
        }

        let change = EndpointChange { url: Some("https://shop.example/right".into()), ..EndpointChange::default() };
        let correcting = c.bookkeeper.transact(&c.merchant, |tx| {
            Endpoints::of(tx.db, &tx.merchant, &mut tx.context).change(&EndpointId::default_endpoint(), change)
        });
        correcting.await.unwrap();
        c.queue.repair_all().await.unwrap();
        c.queue.record(&c.merchant, in_flight.into_iter().collect()).await.unwrap();
        assert_eq!(taken_in(&c, 1, &[]).await, [1, 2, 3, 4], "{attempts} attempts, in flight: {is_last_in_flight}");
    }
}

#[tokio::test]
async fn unmatched_money_is_suggested_for_the_addresses_that_it_resembles() {
    let w = World::started().await;
    for (customer, memo) in [("ada", "700123"), ("bo", "gold-fish"), ("gone", "700124")] {
        w.post("/v1/addresses", json!({ "customer_id": customer, "memo": memo })).await.ok();
    }
    w.post("/v1/customers/gone/redact", Value::Null).await.ok();
    let from = |sender: &str, memo: &str| {
        Tx::new(Op::Payment(Pay { from: account(sender).address(), ..lumens("1") }), Some(Memo::Text(memo.into())))
    };
    w.chain.close(vec![from("wallet", "700123"), from("exchange", "700123"), from("exchange", "gold-fish")]);

    let cases = [
        (from("stranger", "700125"), "ada similar_reference"),
        (from("stranger", "Gold-Fsh"), "bo similar_reference"),
        (from("stranger", "memo: 700123"), "ada contains_reference"),
        (from("stranger", "BO"), "bo same_customer"),
        (from("wallet", ""), "ada same_sender"),
        (from("exchange", ""), ""),
    ];
    let hashes = w.chain.close(cases.iter().map(|(tx, _)| tx.clone()).collect());
    w.caught_up().await;
    for ((_, expected), hash) in cases.iter().zip(hashes) {
        let transfer = w.get(&format!("/v1/transfers?tx_hash={hash}")).await["transfers"][0].take();
        let found = w.get(&format!("/v1/transfers/{}/suggestions", id(&transfer))).await;
        let words = |it: &Value| format!("{} {}", text(&it["address"]["customer_id"]), text(&it["why"]));
        assert_eq!(Vec::from_iter(list(&found["addresses"]).iter().map(words)).join(", "), *expected);
    }
}
