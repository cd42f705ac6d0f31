//! Payment links, as a payer's browser uses them.

use futures_util::future::join_all;
use lumenhook::sandbox::{Op, Pay, Tx};
use reqwest::{Method, redirect::Policy};
use serde_json::{Value, json};

use crate::support::*;

/// The client follows the redirect, so a success is the checkout page.
async fn submit(w: &World, link: &Value, form: &str) -> Reply {
    w.client.post(text(&link["url"])).body(form.to_owned()).reply().await
}

/// Newest first.
async fn payments_of(w: &World, link: &Value) -> Vec<Value> {
    list(&w.get(&format!("/v1/payments?link_id={}", id(link))).await["payments"]).to_vec()
}

#[tokio::test]
async fn a_visit_stores_nothing_and_each_post_makes_a_payment_within_the_bounds() {
    let w = World::started().await;
    let terms = json!({ "min_amount": 1, "max_amount": "50", "description": "Tips <3", "metadata": ["private"] });
    let link = w.post("/v1/links", terms).await.ok();
    assert_has(&link, json!({ "status": "active", "asset": "XLM", "min_amount": "1.00", "single_use": false }));

    let page = w.page(&link["url"]).await.text;
    assert!(page.contains("Tips &#60;3") && page.contains("Amount in XLM") && !page.contains("private"), "{page}");
    assert_eq!(w.client.head(text(&link["url"])).reply().await.status, 200);
    for (form, words) in [("amount=0.5", "At least 1.00"), ("amount=%22%3E", "in digits"), ("", "in digits")] {
        let refused = submit(&w, &link, form).await;
        assert!(refused.status == 400 && refused.text.contains(words), "{form}: {}", refused.text);
    }
    assert!(payments_of(&w, &link).await.is_empty());

    assert!(submit(&w, &link, "amount=+3%2C50").await.text.contains(">3.50<"));
    let tip = payments_of(&w, &link).await.remove(0);
    assert_has(&tip, json!({ "link_id": link["id"], "description": "Tips <3", "metadata": ["private"] }));
    w.pay(&tip, "3.5");
    assert_eq!(w.story(&tip, &["completed 3.50"]).await[0]["link_id"], link["id"]);

    submit(&w, &link, "amount=2").await;
    assert_eq!(w.post(&format!("/v1/links/{}/close", id(&link)), json!(null)).await.ok()["status"], "closed");
    assert_eq!(submit(&w, &link, "amount=2").await.status, 409);
    assert_eq!(payments_of(&w, &link).await.len(), 2);
    assert_eq!(w.anonymous(Method::GET, "/l/nothing").reply().await.status, 404);
}

#[tokio::test]
async fn an_invoice_has_one_open_payment_and_closes_when_it_settles() {
    let mut w = World::new().await;
    w.config["rates"] = json!({ "fixed": { "XLM/EUR": "0.25" } });
    w.start().await;
    let terms =
        json!({ "price": { "amount": 10, "currency": "eur" }, "single_use": true, "reference_id": "invoice-9" });
    let link = w.post("/v1/links", terms).await.ok();
    assert!(w.page(&link["url"]).await.text.contains("10.00 EUR"));

    join_all((0..8).map(|_| submit(&w, &link, "amount=0.01"))).await;
    let [first] = &payments_of(&w, &link).await[..] else { panic!("racing posts made several payments") };
    assert_eq!(first["amount"], "40.00");
    w.post(&format!("/v1/payments/{}/cancel", id(first)), json!(null)).await.ok();

    submit(&w, &link, "").await;
    let second = payments_of(&w, &link).await.remove(0);
    w.pay(&second, "40");
    w.story(&second, &["completed 40.00"]).await;
    assert_eq!(w.get(&format!("/v1/links/{}", id(&link))).await["status"], "closed");
    let page = w.page(&link["url"]).await.text;
    assert!(page.contains("40.00 XLM") && page.contains(id(&second)) && !page.contains("<form"));
}

/// Posts the link's form, and gives the link's newest payment.
async fn follow(w: &World, link: &Value, form: &str) -> Value {
    assert_eq!(submit(w, link, form).await.status, 200);
    payments_of(w, link).await.remove(0)
}

async fn act(w: &World, intent: &Value, action: &str, body: Value) -> Reply {
    w.post(&format!("/v1/payments/{}/{action}", id(intent)), body).await
}

/// An invoice for 400, its closed payment that has 300, and its open one.
async fn part_paid_invoice(w: &World) -> (Value, Value, Value) {
    let link = w.post("/v1/links", json!({ "amount": 400, "single_use": true })).await.ok();
    let first = follow(w, &link, "").await;
    w.pay(&first, "300");
    w.story(&first, &["underpaid 300.00"]).await;
    act(w, &first, "cancel", Value::Null).await.ok();
    let second = follow(w, &link, "").await;
    assert_eq!(second["amount"], "100.00");
    (link, first, second)
}

#[tokio::test]
async fn an_invoice_asks_for_the_rest_and_is_paid_once() {
    let w = World::started().await;
    let (link, first, second) = part_paid_invoice(&w).await;
    let page = w.page(&link["url"]).await.text;
    assert!(page.contains("Still to pay") && page.contains("100.00 XLM"), "{page}");
    w.chain.close(vec![payment(&second, "100"), Tx::new(Op::Payment(lumens("1")), None)]);
    w.story(&second, &["completed 100.00"]).await;
    assert_has(
        &w.get(&format!("/v1/links/{}", id(&link))).await,
        json!({ "status": "closed", "paid_amount": "400.00" }),
    );

    let assign = format!("/v1/transfers/{}/assign", text(&w.webhook("transfer.unmatched").await["transfer_id"]));
    w.post(&assign, json!({ "payment_id": id(&first) })).await.refused(409, "reference_already_settled");
    act(&w, &first, "accept", Value::Null).await.refused(409, "reference_already_settled");
    act(&w, &first, "accept", json!({ "force": true })).await.ok();
    let story = w.story(&first, &["underpaid 300.00", "cancelled 300.00", "completed 300.00"]).await;
    assert_eq!(story[2]["duplicate_of"], second["id"]);
}

#[tokio::test]
async fn a_part_counts_toward_an_invoice_until_that_is_closed_unpaid_or_paid_without_it() {
    let w = World::started().await;
    let counts =
        async |part: &Value| w.get(&format!("/v1/payments/{}", id(part))).await["counts_toward_invoice"] == true;
    let (link, first, second) = part_paid_invoice(&w).await;
    assert!(counts(&first).await);
    w.post(&format!("/v1/links/{}/close", id(&link)), Value::Null).await.ok();
    assert!(!counts(&first).await);
    w.pay(&second, "100");
    w.story(&second, &["completed 100.00"]).await;
    assert!(counts(&first).await && !counts(&second).await);

    let (_, first, second) = part_paid_invoice(&w).await;
    w.pay(&second, "50");
    w.story(&second, &["underpaid 50.00"]).await;
    act(&w, &first, "accept", Value::Null).await.ok();
    assert!(!counts(&second).await);
}

#[tokio::test]
async fn an_invoices_open_payment_is_cancelled_when_an_earlier_one_is_accepted_or_refunded() {
    let w = World::started().await;
    let (link, first, second) = part_paid_invoice(&w).await;
    act(&w, &first, "accept", Value::Null).await.ok();
    w.story(&second, &["cancelled"]).await;
    assert_eq!(submit(&w, &link, "").await.status, 409);

    let (link, first, second) = part_paid_invoice(&w).await;
    let refund = act(&w, &first, "refunds", json!({ "destination": payer(), "amount": 50 })).await.ok();
    w.story(&second, &["cancelled"]).await;
    let third = follow(&w, &link, "").await;
    assert_eq!(third["amount"], "150.00");
    w.post(&format!("/v1/payouts/{}/cancel", id(&refund)), Value::Null).await.ok();
    w.story(&third, &["cancelled"]).await;
    assert_eq!(follow(&w, &link, "").await["amount"], "100.00");
}

/// Sends money that names nothing, and assigns it to `intent`.
async fn assign_stray(w: &World, intent: &Value, amount: &str) -> Reply {
    w.chain.close(vec![Tx::new(Op::Payment(lumens(amount)), None)]);
    let transfer = w.webhook("transfer.unmatched").await;
    let assign = format!("/v1/transfers/{}/assign", text(&transfer["transfer_id"]));
    w.post(&assign, json!({ "payment_id": id(intent) })).await
}

#[tokio::test]
async fn an_invoice_settles_when_its_parts_add_up() {
    let w = World::started().await;
    let (link, first, second) = part_paid_invoice(&w).await;
    w.pay(&second, "60");
    w.story(&second, &["underpaid 60.00"]).await;
    assign_stray(&w, &first, "40").await.ok();
    assert_has(&w.webhook("payment.completed").await, json!({ "payment_id": id(&first), "manual": true }));
    w.story(&second, &["underpaid 60.00", "cancelled 60.00"]).await;
    let link = w.get(&format!("/v1/links/{}", id(&link))).await;
    assert_has(&link, json!({ "status": "closed", "paid_amount": "400.00" }));
    act(&w, &second, "refunds", json!({ "destination": payer() })).await.refused(409, "nothing_to_refund");
}

#[tokio::test]
async fn a_payment_for_the_rest_does_not_close_an_invoice_whose_first_part_was_refunded() {
    let w = World::started().await;
    let (_, first, second) = part_paid_invoice(&w).await;
    act(&w, &first, "refunds", json!({ "destination": payer() })).await.ok();
    assign_stray(&w, &second, "100").await.refused(409, "invoice_short");
}

#[tokio::test]
async fn a_cancelled_refund_that_takes_back_a_part_of_a_paid_invoice_is_told() {
    let w = World::started().await;
    let (link, first, _) = part_paid_invoice(&w).await;
    let refund = act(&w, &first, "refunds", json!({ "destination": payer() })).await.ok();
    w.post(&format!("/v1/payouts/{}/cancel", id(&refund)), Value::Null).await.ok();
    let rest = follow(&w, &link, "").await;
    w.pay(&rest, "100");
    w.story(&rest, &["completed 100.00"]).await;
    let sent = Pay { from: shop().address(), to: payer(), ..lumens("300") };
    w.chain.close(vec![Tx::new(Op::Payment(sent), memo(&refund))]);
    assert_has(&w.webhook("payout.mismatched").await, json!({ "reason": "already_used", "payment_id": id(&first) }));
}

#[tokio::test]
async fn what_is_paid_counts_toward_the_least_that_a_payer_may_choose() {
    let w = World::started().await;
    let link = w.post("/v1/links", json!({ "single_use": true, "min_amount": 400 })).await.ok();
    let first = follow(&w, &link, "amount=400").await;
    w.pay(&first, "300");
    w.story(&first, &["underpaid 300.00"]).await;
    act(&w, &first, "cancel", Value::Null).await.ok();
    assert_eq!(submit(&w, &link, "amount=99").await.status, 400);
    assert_eq!(follow(&w, &link, "amount=100").await["amount"], "100.00");
}

#[tokio::test]
async fn a_new_amount_replaces_an_unpaid_payment() {
    let w = World::started().await;
    let link = w.post("/v1/links", json!({ "single_use": true })).await.ok();
    let first = follow(&w, &link, "amount=500").await;
    assert_eq!(follow(&w, &link, "amount=500.0").await["id"], first["id"]);
    let second = follow(&w, &link, "amount=50").await;
    assert_eq!(second["amount"], "50.00");
    w.story(&first, &["cancelled"]).await;

    w.pay(&second, "20");
    w.story(&second, &["underpaid 20.00"]).await;
    assert_eq!(follow(&w, &link, "amount=5").await["id"], second["id"]);
}

#[tokio::test]
async fn buyers_through_a_reusable_link_are_no_duplicates() {
    let w = World::started().await;
    let terms = json!({ "amount": 5, "reference_id": "e-book" });
    let link = w.post("/v1/links", terms.clone()).await.ok();
    let (first, second, short) =
        (follow(&w, &link, "").await, follow(&w, &link, "").await, follow(&w, &link, "").await);
    let direct = w.intent(terms).await;
    w.chain.close(vec![payment(&first, "5"), payment(&direct, "5"), payment(&second, "5"), payment(&short, "4")]);
    w.story(&short, &["underpaid 4.00"]).await;
    act(&w, &short, "accept", Value::Null).await.ok();
    for sale in w.webhooks("payment.completed", 4).await {
        assert_eq!(sale["duplicate_of"], Value::Null);
    }
    assert_eq!(w.get(&format!("/v1/links/{}", id(&link))).await["paid_amount"], Value::Null);
}

#[tokio::test]
async fn a_flood_of_posts_is_refused_and_leaves_other_buyers_and_links_alone() {
    let mut w = World::new().await;
    w.config["limits"]["trusted_proxies"] = json!(["127.0.0.1"]);
    w.start().await;
    let flooded = w.post("/v1/links", json!({ "amount": 1, "single_use": true })).await.ok();
    let other = w.post("/v1/links", json!({ "amount": 1 })).await.ok();
    let stays_put = client_builder().redirect(Policy::none()).build().unwrap();
    let refused = until("a refusal", async || {
        let replies = join_all((0..120).map(|_| stays_put.post(text(&flooded["url"])).reply())).await;
        replies.into_iter().find(|reply| reply.status != 303)
    })
    .await;
    assert!(refused.status == 429 && refused.text.contains("Try again") && refused.headers.contains_key("retry-after"));
    let buyers = (1..=30)
        .map(|host| stays_put.post(text(&flooded["url"])).header("x-forwarded-for", format!("203.0.113.{host}")));
    assert!(join_all(buyers.map(Ask::reply)).await.iter().all(|reply| reply.status == 303));
    assert_eq!(submit(&w, &other, "").await.status, 200);
    assert_eq!(submit(&w, &other, &"a".repeat(20_000)).await.status, 413);
}

#[tokio::test]
async fn a_link_that_could_make_no_payment_is_refused() {
    let w = World::started().await;
    let cases = [
        (json!({ "amount": 1, "min_amount": 1 }), "invalid_field"),
        (json!({ "min_amount": 2, "max_amount": 1 }), "invalid_amount"),
        (json!({ "currency": "EUR" }), "unsupported_currency"),
        (json!({ "asset": "BTC" }), "unsupported_asset"),
        (json!({ "amount": 1, "return_url": "javascript:alert(1)" }), "invalid_return_url"),
        (json!({ "amount": 1, "expires_at": "2020-01-01T00:00:00Z" }), "invalid_ttl"),
        (json!({ "amount": 1, "memo": 7 }), "unknown_field"),
    ];
    for (terms, code) in cases {
        w.post("/v1/links", terms).await.refused(400, code);
    }
    assert!(list(&w.get("/v1/links").await["links"]).is_empty());
}

#[tokio::test]
async fn a_typed_amount_is_read_in_the_pages_language_and_a_price_has_its_currencys_decimals() {
    let mut w = World::new().await;
    w.config["rates"] = json!({ "fixed": { "XLM/EUR": "0.25", "XLM/JPY": "40", "XLM/KWD": "0.1" } });
    w.start().await;
    let cases = [
        ("EUR", "de", "1.500", 200, "1500,00 EUR"),
        ("EUR", "de", "1,500", 400, "1500 oder 1,50?"),
        ("EUR", "en", "1.500", 400, "1500 or 1.50?"),
        ("EUR", "fr", "1 500,5", 200, "1500,50 EUR"),
        ("EUR", "en", "12.3456", 400, "EUR has 2"),
        ("JPY", "en", "1,500", 200, "1500 JPY"),
        ("JPY", "en", "15.5", 400, "JPY has 0"),
        ("KWD", "en", "1.5", 200, "1.500 KWD"),
    ];
    for (currency, language, typed, status, words) in cases {
        let link = w.post("/v1/links", json!({ "currency": currency })).await.ok();
        let posting = w.client.post(text(&link["url"])).header("accept-language", language);
        let page = posting.body(format!("amount={typed}")).reply().await;
        assert!(page.status == status && page.text.contains(words), "{typed} in {language}: {}", page.text);
    }
}

#[tokio::test]
async fn a_payers_details_are_the_merchants_alone_until_they_are_erased() {
    let w = World::started().await;
    let link = w.post("/v1/links", json!({ "amount": "10", "collect": ["note", " Email", "name", "name"] })).await.ok();
    assert_eq!(link["collect"], json!(["email", "name", "note"]));
    let refused = submit(&w, &link, "email=zelda&name=%3Cb%3EZelda").await;
    assert!(refused.status == 400 && refused.text.contains("Enter one email address"), "{}", refused.text);
    assert!(refused.text.contains("Zelda") && !refused.text.contains("<b>"), "{}", refused.text);

    submit(&w, &link, "email=+Zelda%40example.com&name=Zelda+Quill&note=%3DRing%0D%0Atwice").await;
    let intent = w.get("/v1/search?q=zelda@EXAMPLE.com").await["payments"][0].take();
    assert_eq!(intent["payer"], json!({ "email": "Zelda@example.com", "name": "Zelda Quill", "note": "=Ring\ntwice" }));
    assert_eq!(w.get("/v1/search?q=zelda+quill").await["payments"][0]["id"], intent["id"]);
    let sheet = w.request(Method::GET, "/v1/payments?format=csv").reply().await.text;
    assert!(sheet.contains("\"Zelda@example.com\",\"Zelda Quill\",\"'=Ring\ntwice\""), "{sheet}");

    w.pay(&intent, "10");
    w.story(&intent, &["completed 10.00"]).await;
    let receipt = json!(format!("{}/receipt", text(&intent["checkout_url"])));
    for url in [&link["url"], &intent["checkout_url"], &receipt] {
        let page = w.page(url).await;
        assert!(page.status == 200 && !page.text.contains("Zelda") && !page.text.contains("=Ring"), "{}", page.text);
    }

    w.post(&format!("/v1/payments/{}/redact", id(&intent)), json!({})).await.ok();
    assert_eq!(w.get(&format!("/v1/payments/{}", id(&intent))).await["payer"], Value::Null);
    assert_eq!(w.in_database_files(&["Zelda", "zelda", "=Ring", "=ring"]), [""; 0]);
}

#[tokio::test]
async fn an_invoices_payer_is_not_changed_by_whoever_opens_it_next() {
    let w = World::started().await;
    let link = w.post("/v1/links", json!({ "asset": "XLM", "single_use": true, "collect": ["name"] })).await.ok();
    let after_posting = async |form| {
        submit(&w, &link, form).await;
        w.get("/v1/payments").await["payments"][0].take()
    };
    let first = after_posting("amount=5&name=Zelda&email=unasked@example.com").await;
    assert_eq!(first["payer"], json!({ "email": null, "name": "Zelda", "note": null }));
    assert_eq!(after_posting("amount=5&name=Mallory").await, first);

    let page = w.page(&link["url"]).await.text;
    assert!(page.contains("already been given") && !page.contains("Your name") && !page.contains("Zelda"), "{page}");
    assert_has(&after_posting("amount=6").await, json!({ "amount": "6.00", "payer": first["payer"] }));
}
