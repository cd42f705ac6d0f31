//! What a payer reads when something has gone wrong.

use lumenhook::{
    domain::Asset,
    sandbox::{Op, Pay, Tx},
};
use serde_json::{Value, json};

use crate::support::*;

/// The page, once it has all of `words`.
async fn page_with(w: &World, url: &Value, words: &[&str]) -> String {
    until(&format!("{words:?}"), async || {
        let page = w.page(url).await.text;
        words.iter().all(|word| page.contains(word)).then_some(page)
    })
    .await
}

#[tokio::test]
async fn money_that_did_not_count_is_shown_with_its_reason_and_its_refund() {
    let w = World::started().await;
    let intent = w.intent(json!({ "return_url": "https://shop.example.com/" })).await;
    let url = &intent["checkout_url"];
    w.chain.close(vec![payment(&intent, "4"), payment_in(usdc(), &intent, "45.5")]);
    let page =
        page_with(&w, url, &["45.50 USDC", "this asset is not taken here", "4.00 XLM", "before you pay again"]).await;
    assert!(
        !page.contains("Amount due") && !page.contains("Still to pay") && !page.contains(payer().as_str()),
        "{page}"
    );

    w.post(&format!("/v1/payments/{}/cancel", id(&intent)), Value::Null).await.ok();
    w.pay(&intent, "6");
    let page = page_with(&w, url, &["6.00 XLM", "had been cancelled"]).await;
    assert!(!page.contains("data-leaves"), "{page}");

    let refund = w.post(&format!("/v1/payments/{}/refunds", id(&intent)), json!({ "destination": payer() })).await.ok();
    page_with(&w, url, &["not yet sent"]).await;
    w.chain
        .close(vec![Tx::new(Op::Payment(Pay { from: shop().address(), to: payer(), ..lumens("4") }), memo(&refund))]);
    page_with(&w, url, &["Refund sent"]).await;
}

#[tokio::test]
async fn dust_pushes_no_uncredited_money_off_a_page() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    let counterfeit: Asset = format!("USDC:{}", payer()).parse().unwrap();
    w.chain.close(vec![payment_in(counterfeit, &intent, "7")]);
    w.webhook("transfer.unmatched").await;
    w.chain.close(vec![payment(&intent, "0.0000001"); 30]);
    page_with(&w, &intent["checkout_url"], &["0.000003 XLM", "7.00 USDC (G", "more than this page shows"]).await;
}

#[tokio::test]
async fn an_invoice_link_tells_of_money_that_was_not_credited() {
    let w = World::started().await;
    let link = w.post("/v1/links", json!({ "amount": "10", "single_use": true })).await.ok();
    w.client.post(text(&link["url"])).reply().await;
    let intent = w.get("/v1/payments").await["payments"][0].take();
    w.chain.close(vec![payment_in(usdc(), &intent, "10")]);
    page_with(&w, &link["url"], &["10.00 USDC", "not taken here", "before you pay again", id(&intent)]).await;
}

#[tokio::test]
async fn a_source_that_is_down_is_told_to_the_payer_and_the_merchant() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    let address = w.post("/v1/addresses", json!({})).await.ok();
    w.node.change(|quirks| quirks.down = Some(503));
    for page in [&intent["checkout_url"], &address["checkout_url"]] {
        page_with(&w, page, &["If you have paid, do not pay again: it will show here"]).await;
    }
    until("the reason", async || text(&w.get("/v1/overview").await["watcher_stopped"]).contains("503").then_some(()))
        .await;

    w.node.change(|quirks| quirks.down = None);
    until("the all clear", async || {
        (!w.page(&intent["checkout_url"]).await.text.contains("We cannot see the latest")).then_some(())
    })
    .await;
}

#[tokio::test]
async fn pages_speak_the_payers_language() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    let cases = [
        ("es-MX,en;q=0.5", "Importe a pagar"),
        ("pt", "Valor a pagar"),
        ("fr", "Montant dû"),
        ("DE", "Fälliger Betrag"),
        ("ja", "Amount due"),
    ];
    for (languages, words) in cases {
        let page = w.client.get(text(&intent["checkout_url"])).header("Accept-Language", languages).reply().await;
        assert!(page.text.contains(words), "{languages}: {}", page.text);
        assert_eq!(page.headers["vary"], "Accept-Language");
    }
}

#[tokio::test]
async fn a_numeric_reference_is_text_in_a_link_and_an_exchanges_memo_keeps_its_type() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    let wanted = format!("&asset_code=XLM&memo={}&memo_type=MEMO_TEXT", text(&intent["memo"]));
    assert!(text(&intent["payment_uri"]).contains(&wanted), "{intent}");

    let own = w.intent(json!({ "memo": 1042 })).await;
    assert!(text(&own["payment_uri"]).contains("&memo=1042&memo_type=MEMO_TEXT"), "{own}");

    let to_exchange = json!({ "destination": payer(), "amount": "1", "memo": intent["memo"], "memo_type": "id" });
    assert!(text(&w.post("/v1/payouts", to_exchange).await.ok()["payment_uri"]).contains("memo_type=MEMO_ID"));
}

#[tokio::test]
async fn a_receipt_has_the_price_each_transfer_and_the_refunds() {
    let mut w = World::new().await;
    w.config["rates"] = json!({ "fixed": { "XLM/EUR": "0.25" } });
    w.start().await;
    let terms =
        json!({ "price": { "amount": "20", "currency": "EUR" }, "reference_id": "A-17", "customer_id": "zelda" });
    let intent = w.post("/v1/payments", terms).await.ok();
    let url = json!(format!("{}/receipt", text(&intent["checkout_url"])));
    let first = w.pay(&intent, "30");
    w.story(&intent, &["underpaid 30.00"]).await;
    assert_eq!((w.page(&url).await.status, &intent["receipt_url"]), (404, &Value::Null));

    // A stranger's small change, before and after, pushes nothing of the payer's off the sheet.
    w.chain.close(vec![payment(&intent, "0.001"); 50]);
    let second = w.pay(&intent, "49.95");
    w.chain.close(vec![payment(&intent, "0.02"); 50]);
    w.caught_up().await;
    let refunds = format!("/v1/payments/{}/refunds", id(&intent));
    w.post(&refunds, json!({ "claim": true, "price_amount": "5" })).await.ok();

    assert_eq!(w.get(&format!("/v1/payments/{}", id(&intent))).await["receipt_url"], url);
    let page = w.page(&url).await.text;
    for words in
        ["A-17", "20.00 EUR", "1 XLM = 0.25 EUR", &first, &second, "20.00 XLM", "Not all sent yet", "There is more"]
    {
        assert!(page.contains(words), "{words}: {page}");
    }
    for hidden in ["zelda", "/claim/", payer().as_str()] {
        assert!(!page.contains(hidden), "{hidden}: {page}");
    }
}
