//! One story of the money: the totals of payments, links and addresses, and what payers read of them.

use lumenhook::{
    domain::{Asset, Time},
    sandbox::{Op, Pay, Tx},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{clockwork::Clockwork, *};

/// Each asset as `XLM 150.00: 100.00 credited, 40.00 after_expiry, 0.00 pending, 10.00 refunded`.
async fn totals(w: &World, kind: &str, subject: &Value) -> Vec<String> {
    let subject = w.get(&format!("/v1/{kind}/{}", id(subject))).await;
    let line = |total: &Value| {
        let mut parts = vec![format!("{} credited", text(&total["credited"]))];
        for part in list(&total["not_credited"]) {
            parts.push(format!("{} {}", text(&part["amount"]), text(&part["reason"])));
        }
        parts.push(format!("{} pending, {} refunded", text(&total["refund_pending"]), text(&total["refunded"])));
        format!("{} {}: {}", text(&total["asset"]), text(&total["received"]), parts.join(", "))
    };
    list(&subject["totals"]).iter().map(line).collect()
}

async fn refund(w: &World, kind: &str, subject: &Value, amount: &str) -> Value {
    let body = json!({ "destination": payer(), "amount": amount });
    w.post(&format!("/v1/{kind}/{}/refunds", id(subject)), body).await.ok()
}

async fn send(w: &World, refund: &Value, amount: &str) {
    let back = Pay { from: shop().address(), to: payer(), ..lumens(amount) };
    w.chain.close(vec![Tx::new(Op::Payment(back), memo(refund))]);
    w.caught_up().await;
}

#[tokio::test]
async fn a_payment_tells_what_is_over_being_refunded_and_refunded() {
    let w = World::started().await;
    let intent = w.intent(json!({ "amount": "100", "return_url": "https://shop.example/" })).await;
    let read = async || w.get(&format!("/v1/payments/{}", id(&intent))).await;
    let page = async || w.page(&intent["checkout_url"]).await.text;
    w.pay(&intent, "150");
    w.story(&intent, &["overpaid 150.00"]).await;

    let first = refund(&w, "payments", &intent, "10").await;
    send(&w, &first, "4").await;
    assert_eq!(totals(&w, "payments", &intent).await, ["XLM 150.00: 140.00 credited, 6.00 pending, 4.00 refunded"]);
    assert_has(
        &read().await,
        json!({ "excess": "40.00", "refund_status": "partial", "refund_pending_amount": "6.00" }),
    );
    assert!(page().await.contains("holds 40.00 XLM more") && !page().await.contains("data-leaves"));

    w.post(&format!("/v1/payouts/{}/cancel", id(&first)), Value::Null).await.ok();
    let rest = refund(&w, "payments", &intent, "146").await;
    assert_has(&read().await, json!({ "excess": "0.00", "refund_status": "pending" }));
    assert!(page().await.contains("Being refunded"));

    send(&w, &rest, "146").await;
    assert_eq!(totals(&w, "payments", &intent).await, ["XLM 150.00: 0.00 credited, 0.00 pending, 150.00 refunded"]);
    let page = page().await;
    assert!(page.contains(r#"data-phase="refunded""#) && !page.contains("Thank you"), "{page}");
}

#[tokio::test]
async fn a_links_and_an_addresses_totals_follow_money_that_is_refunded_or_moved() {
    let w = World::started().await;
    let link = w.post("/v1/links", json!({ "amount": "80" })).await.ok();
    let address = w.post("/v1/addresses", json!({ "assets": ["XLM"] })).await.ok();
    for _ in 0..2 {
        w.client.post(text(&link["url"])).reply().await;
    }
    let buyers = w.get("/v1/payments").await["payments"].take();
    let deposit = |asset, amount| payment_in(asset, &address, amount);
    w.chain.close(vec![payment(&buyers[0], "80"), payment(&buyers[0], "9"), payment(&buyers[1], "40")]);
    w.chain.close(vec![deposit(Asset::Native, "7"), deposit(usdc(), "3")]);
    w.caught_up().await;
    let transfer_of =
        async |amount: &str| w.get(&format!("/v1/transfers?amount={amount}")).await["transfers"][0].take();

    send(&w, &refund(&w, "payments", &buyers[0], "30").await, "30").await;
    refund(&w, "transfers", &transfer_of("7").await, "2").await;
    let before_the_move = ["XLM 129.00: 90.00 credited, 9.00 already_settled, 0.00 pending, 30.00 refunded"];
    assert_eq!(totals(&w, "links", &link).await, before_the_move);

    let assign = format!("/v1/transfers/{}/assign", id(&transfer_of("9").await));
    w.post(&assign, json!({ "address_id": id(&address) })).await.ok();
    assert_eq!(totals(&w, "links", &link).await, ["XLM 120.00: 90.00 credited, 0.00 pending, 30.00 refunded"]);
    assert_eq!(
        totals(&w, "addresses", &address).await,
        [
            "XLM 16.00: 14.00 credited, 2.00 pending, 0.00 refunded",
            "USDC 3.00: 0.00 credited, 3.00 wrong_asset, 0.00 pending, 0.00 refunded"
        ]
    );
    assert_has(&transfer_of("7").await["total"], json!({ "credited": "5.00", "refund_pending": "2.00" }));
}

#[tokio::test]
async fn a_flood_of_assets_is_bounded_and_hides_no_listed_one() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    let junk = |number| payment_in(format!("A{number}:{}", payer()).parse().unwrap(), &intent, "1");
    w.chain.close((0..60).map(junk).chain([payment_in(usdc(), &intent, "5"), payment(&intent, "4")]).collect());
    w.caught_up().await;

    let totals = totals(&w, "payments", &intent).await;
    assert!(totals[0].starts_with("XLM 4.00") && totals[1].starts_with("USDC 5.00") && totals.len() < 45, "{totals:?}");
}

#[tokio::test]
async fn a_search_finds_links_pages_and_a_deposits_webhooks() {
    let w = World::started().await;
    let terms = json!({ "amount": "5", "description": "Tip jar", "reference_id": "Invoice-9", "customer_id": "Ada" });
    let link = w.post("/v1/links", terms).await.ok();
    for q in ["tip JAR", "invoice-9", "ADA", id(&link), text(&link["url"])] {
        assert_eq!(w.get(&format!("/v1/search?q={q}")).await["links"][0]["id"], link["id"], "{q}");
    }
    w.post("/v1/customers/Ada/redact", Value::Null).await.ok();
    assert_eq!(w.get("/v1/search?q=tip jar").await["links"], json!([]));

    let address = w.post("/v1/addresses", json!({ "customer_id": "User-7" })).await.ok();
    let hashes = w.chain.close(["1", "2"].map(|amount| payment_in(Asset::Native, &address, amount)).to_vec());
    w.webhooks("deposit.received", 2).await;
    for (q, count) in [("user-7", 2), (text(&address["checkout_url"]), 2), (&hashes[0], 1), ("nobody", 0)] {
        assert_eq!(list(&w.get(&format!("/v1/deliveries?q={q}")).await["deliveries"]).len(), count, "{q}");
    }

    let export = async |query: &str| {
        let sheet = w.request(Method::GET, &format!("/v1/search?export=transfers&{query}")).reply().await;
        sheet.text.lines().count()
    };
    assert_eq!(export(&format!("q={}", text(&address["memo"]))).await, 3);
    assert_eq!(export(&format!("q={}&until=2020-01-01&tz=Asia/Tokyo", text(&address["memo"]))).await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_days_volume_begins_at_midnight_though_that_is_within_an_hour() {
    let c = Clockwork::new().await;
    for (time, amount) in [("18:10", "1"), ("18:20", "2"), ("18:30", "4"), ("19:00", "8")] {
        let intent = c.intent(r#"{"amount": 10, "ttl_secs": 86400}"#).await;
        let paid_at: Time = format!("2027-01-15T{time}:00Z").parse().unwrap();
        let wait = paid_at.since(c.bookkeeper.clock.now());
        c.after(wait, &[(&intent, amount)]).await;
    }

    // (the zone, the first day, each day's start with its amount and its number of transfers)
    let cases: [(_, _, &[&str]); 5] = [
        ("UTC", "2027-01-15T00:00:00Z", &["2027-01-15T00:00:00Z 15.00 4"]),
        ("Asia/Kolkata", "2027-01-14T18:30:00Z", &["2027-01-14T18:30:00Z 3.00 2", "2027-01-15T18:30:00Z 12.00 2"]),
        ("Asia/Kathmandu", "2027-01-14T18:15:00Z", &["2027-01-14T18:15:00Z 1.00 1", "2027-01-15T18:15:00Z 14.00 3"]),
        ("Asia/Kolkata", "2027-01-15T18:30:00Z", &["2027-01-15T18:30:00Z 12.00 2"]),
        ("Asia/Yangon", "2027-01-14T17:30:00Z", &["2027-01-15T17:30:00Z 15.00 4"]),
    ];
    for (zone, since, expected) in cases {
        let merchant = c.merchant.clone();
        let reading =
            c.bookkeeper.store.read(move |db| db.volumes(&merchant, since.parse().unwrap(), &zone.parse().unwrap()));
        let volumes = reading.await.unwrap();
        let days: Vec<_> = volumes.iter().map(|it| format!("{} {} {}", it.day, it.amount, it.transfers)).collect();
        assert_eq!(days, expected, "{zone} since {since}");
    }
}

#[tokio::test]
async fn the_overviews_volume_begins_at_the_merchants_midnight() {
    let w = World::started().await;
    let overview = w.get("/v1/overview?tz=Asia/Kolkata").await;
    assert!(text(&overview["volume_since"]).ends_with("T18:30:00Z"), "{overview}");
}

/// An invoice of 100, whose first payment has 40 and is cancelled, and whose second has `rest`.
async fn invoice_in_two_parts(w: &World, rest: &str) -> (Value, [Value; 2]) {
    let link = w.post("/v1/links", json!({ "amount": "100", "single_use": true })).await.ok();
    let pay_next = async |amount| {
        w.client.post(text(&link["url"])).send().await.unwrap();
        let payment = w.get(&format!("/v1/payments?link_id={}&state=pending", id(&link))).await["payments"][0].take();
        w.pay(&payment, amount);
        w.caught_up().await;
        payment
    };
    let first = pay_next("40").await;
    w.post(&format!("/v1/payments/{}/cancel", id(&first)), Value::Null).await.ok();
    let second = pay_next(rest).await;
    (link, [first, second])
}

#[tokio::test]
async fn an_invoices_excess_is_gone_once_any_of_its_payments_has_returned_it() {
    let w = World::started().await;
    let (link, [first, second]) = invoice_in_two_parts(&w, "100").await;
    let path = format!("/v1/payments/{}", id(&second));
    refund(&w, "payments", &first, "10").await;
    assert_eq!(w.get(&path).await["excess"], "30.00");
    assert!(w.page(&link["url"]).await.text.contains("holds 30.00 XLM more"));

    refund(&w, "payments", &first, "30").await;
    assert_eq!(w.get(&path).await["excess"], "0.00");
    for url in [&link["url"], &second["checkout_url"]] {
        assert!(!w.page(url).await.text.contains("more than was asked"));
    }
    w.post(&format!("{path}/refunds"), json!({ "destination": payer() })).await.refused(409, "nothing_to_refund");
}

#[tokio::test]
async fn topping_up_an_invoices_first_payment_makes_the_seconds_money_an_excess() {
    let w = World::started().await;
    let (link, [first, second]) = invoice_in_two_parts(&w, "30").await;
    w.post(&format!("/v1/payments/{}/cancel", id(&second)), Value::Null).await.ok();
    w.chain.close(vec![Tx::new(Op::Payment(lumens("60")), None)]);
    let lost = w.webhook("transfer.unmatched").await;

    let assign = format!("/v1/transfers/{}/assign?effects=true", text(&lost["transfer_id"]));
    let answer = w.post(&assign, json!({ "payment_id": id(&first) })).await.ok();
    let told = list(&answer["effects"]["payments"]).iter().find(|payment| payment["id"] == second["id"]);
    assert_eq!(told.unwrap()["excess"], "30.00");
    for url in [&link["url"], &second["checkout_url"]] {
        assert!(w.page(url).await.text.contains("holds 30.00 XLM more"));
    }
}

#[tokio::test]
async fn a_payments_row_in_an_export_has_the_money_that_was_not_credited() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    w.chain.close(vec![payment(&intent, "12"), payment(&intent, "7"), payment_in(usdc(), &intent, "5")]);
    w.caught_up().await;

    let sheet = w.request(Method::GET, "/v1/payments?format=csv").reply().await.text;
    let header = sheet.lines().next().unwrap();
    assert!(header.contains(r#""received_amount","not_credited_amount","excess","received_in_other_assets""#));
    let row = sheet.lines().find(|line| line.contains(id(&intent))).unwrap();
    assert!(row.ends_with(r#""19.00","7.00","2.00","5.00 USDC","","","""#), "{row}");
}
