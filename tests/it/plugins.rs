//! What a shop's plugin asks, and how it is connected. `paid_orders` has what it is told.

use lumenhook::domain::Asset;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{plugin::*, *};

const AUTHORIZE: &str = "/api-keys/authorize?permissions=btcpay.store.canviewinvoices\
                         &permissions=btcpay.server.canmodifyserversettings&applicationName=%3Cb%3EShop\
                         &redirect=https%3A%2F%2Fshop.example.com%2F%3Fcallback%3D%22%3E";

async fn key_of_role(w: &World, role: &str) -> String {
    text(&w.admin(Method::POST, "/v1/merchants/shop/keys", json!({ "role": role })).await.ok()["api_key"]).to_owned()
}

#[tokio::test]
async fn the_settings_page_learns_of_its_key_its_store_and_the_ways_to_pay() {
    let p = Plugin::connected().await;
    let read = async |path| p.call(Method::GET, path, Value::Null).await.only_200();
    let key = read("/api-keys/current").await;
    assert_has(&key, json!({ "apiKey": p.key, "label": "the shop" }));
    assert_eq!(list(&key["permissions"]).iter().filter(|name| text(name).ends_with(":shop")).count(), 6);

    let server = read("/server/info").await;
    assert_has(&server, json!({ "fullySynched": true, "supportedPaymentMethods": ["XLM-CHAIN", "USDC-CHAIN"] }));
    assert!(text(&server["software"]).starts_with("lumenhook "));
    assert_eq!(read("/stores").await, json!([read(STORE).await]));
    assert_has(&p.get("/payment-methods").await[1], json!({ "paymentMethodId": "USDC-CHAIN", "enabled": true }));
    assert_has(&p.w.get("/v1/plugin-keys").await, json!({ "store_id": "shop", "currencies": ["EUR", "USD"] }));
}

#[tokio::test]
async fn a_plugins_key_reaches_only_its_own_store_and_its_own_webhooks() {
    let mut p = Plugin::connected().await;
    for path in ["/v1/payments", "/v1/endpoints", "/v1/plugin-keys", "/v1/events", "/api/pay/v1/payments/1"] {
        p.w.anonymous(Method::GET, path).bearer_auth(&p.key).reply().await.refused(403, "forbidden");
    }
    let elsewhere = p.call(Method::GET, "/stores/other/invoices", Value::Null).await;
    assert!(elsewhere.refused_plugin(403, "missing-permission").contains("shop"));

    let others = p.w.anonymous(Method::POST, "/v1/payments").bearer_auth(OTHER_KEY).json(&json!({ "amount": "1" }));
    let others = format!("/invoices/{}", id(&others.reply().await.ok()));
    p.call(Method::GET, &format!("{STORE}{others}"), Value::Null).await.refused_plugin(404, "invoice-not-found");
    p.post(&format!("{others}/status"), json!({ "status": "Invalid" })).await.refused_plugin(404, "invoice-not-found");
    p.post(&format!("{others}/refund"), json!({})).await.refused_plugin(404, "invoice-not-found");

    let programs = p.w.post("/v1/endpoints", json!({ "url": p.w.receiver.url })).await.ok();
    assert_eq!(list(&p.get("/webhooks").await).len(), 1);
    for endpoint in [id(&programs), "default"] {
        for method in [Method::GET, Method::PUT, Method::DELETE] {
            let reply = p.call(method, &format!("{STORE}/webhooks/{endpoint}"), json!({})).await;
            reply.refused_plugin(404, "webhook-not-found");
        }
    }

    for role in ["read", "create"] {
        p.key = key_of_role(&p.w, role).await;
        p.call(Method::GET, "/stores", Value::Null).await.refused_plugin(403, "missing-permission");
    }
    p.w.admin(Method::POST, "/v1/keys", json!({ "role": "plugin" })).await.refused(400, "invalid_field");
}

#[tokio::test]
async fn a_merchant_revokes_a_plugins_key_and_no_other() {
    let p = Plugin::connected().await;
    let reader = p.w.admin(Method::POST, "/v1/merchants/shop/keys", json!({ "role": "read" })).await.ok();
    let keys = p.w.get("/v1/plugin-keys").await["keys"].clone();
    assert_eq!(list(&keys).len(), 1);
    let revoke = |key: &Value, by: &str| {
        p.w.anonymous(Method::DELETE, &format!("/v1/plugin-keys/{}", text(&key["key_id"]))).bearer_auth(by).reply()
    };
    revoke(&reader, KEY).await.refused(404, "key_not_found");
    revoke(&keys[0], OTHER_KEY).await.refused(404, "key_not_found");
    revoke(&keys[0], text(&reader["api_key"])).await.refused(403, "forbidden");

    assert_eq!(revoke(&keys[0], KEY).await.status, 204);
    assert!(
        p.call(Method::GET, "/stores", Value::Null).await.refused_plugin(401, "unauthenticated").contains("console")
    );
    let action = &p.w.get("/v1/actions").await["actions"][0];
    assert_eq!(action["action"], "key.revoke");
    assert_ne!(action["key_id"], "admin");
}

fn approval(w: &World, path: &str, key: &str) -> RequestBuilder {
    w.anonymous(Method::POST, path).body(format!("key={key}"))
}

#[tokio::test]
async fn an_approval_needs_the_owners_key_on_our_own_page() {
    let w = World::started().await;
    let page = w.anonymous(Method::GET, AUTHORIZE).reply().await;
    assert!(page.text.contains(">shop.example.com<") && page.text.contains("(b)Shop"), "{}", page.text);
    assert!(page.headers["content-security-policy"].to_str().unwrap().contains("frame-ancestors 'none'"));

    let platforms = w.admin(Method::POST, "/v1/keys", json!({})).await.ok();
    let mut refused = vec![
        approval(&w, AUTHORIZE, KEY).header("Sec-Fetch-Site", "same-site"),
        approval(&w, AUTHORIZE, KEY).header("Origin", "https://shop.example.com"),
        approval(&w, AUTHORIZE, KEY).header("Origin", "null"),
        approval(&w, AUTHORIZE, "").bearer_auth(KEY),
        approval(&w, AUTHORIZE, text(&platforms["api_key"])),
    ];
    for role in ["read", "create"] {
        refused.push(approval(&w, AUTHORIZE, &key_of_role(&w, role).await));
    }
    for request in refused {
        assert_eq!(request.reply().await.status, 403);
    }
    for redirect in ["javascript:alert(1)", "https://shop.example.com@elsewhere.example/", "/callback"] {
        let path = format!("/api-keys/authorize?redirect={redirect}");
        assert_eq!(w.anonymous(Method::GET, &path).reply().await.status, 400, "{redirect}");
        assert_eq!(approval(&w, &path, KEY).reply().await.status, 400, "{redirect}");
    }
    assert_eq!(w.get("/v1/plugin-keys").await["keys"], json!([]));

    let own_origin = w.process.as_ref().unwrap().url.clone();
    let approved = approval(&w, AUTHORIZE, &format!("+{KEY}+")).header("Origin", own_origin).reply().await.text;
    assert!(approved.contains(r#"action="https://shop.example.com/?callback=%22%3E""#), "{approved}");
    assert!(approved.contains(r#"value="btcpay.store.canviewinvoices:shop""#) && !approved.contains("btcpay.server"));
    assert!(!approved.contains(KEY));
    assert_has(&w.get("/v1/plugin-keys").await["keys"][0], json!({ "name": "(b)Shop at shop.example.com" }));

    let plugins = approved.split('"').find(|value| value.starts_with("lh_")).unwrap();
    assert_eq!(approval(&w, AUTHORIZE, plugins).reply().await.status, 403);
    assert!(!w.log().contains(plugins) && !w.log().contains(KEY));
}

#[tokio::test]
async fn an_invoice_is_a_payment_on_the_shops_terms() {
    let p = Plugin::connected().await;
    let metadata = json!({ "orderId": 1001, "itemDesc": "Two mugs", "posData": { "any": [1] } });
    let checkout = json!({
        "redirectURL": "https://shop.example.com/{OrderId}/{InvoiceId}",
        "paymentMethods": ["USDC_CHAIN", "BTC_LN"],
        "expirationMinutes": 1.5,
        "paymentTolerance": 2,
        "defaultLanguage": "de",
    });
    let body = json!({ "amount": "19.99500001", "currency": "eur", "metadata": metadata, "checkout": checkout });
    let invoice = p.post("/invoices", body).await.only_200();
    let payment = p.w.get(&format!("/v1/payments/{}", id(&invoice))).await;
    let return_url = format!("https://shop.example.com/1001/{}", id(&invoice));
    assert_has(&payment, json!({ "amount": "25.00", "asset": "USDC", "tolerance": "0.50", "ttl_secs": 90 }));
    assert_has(&payment, json!({ "reference_id": "1001", "description": "Two mugs", "return_url": return_url }));
    assert_has(&invoice, json!({ "amount": "20.00", "currency": "EUR", "checkoutLink": payment["checkout_url"] }));
    assert_eq!((&invoice["metadata"], &invoice["checkout"]["paymentMethods"]), (&metadata, &json!(["USDC-CHAIN"])));

    let comeback = p.w.anonymous(Method::GET, &format!("/i/{}", id(&invoice))).reply().await;
    assert!(comeback.text.contains("Two mugs"), "{}", comeback.text);
    assert_eq!(p.w.anonymous(Method::GET, "/i/%0d%0a%00x").reply().await.status, 404);

    let in_lumens = json!({ "amount": 7, "currency": "XLM", "metadata": [], "checkout": [] });
    let in_lumens = p.post("/invoices", in_lumens).await.only_200();
    assert_has(&in_lumens, json!({ "amount": "7.00", "currency": "XLM", "metadata": { "orderId": null } }));
    assert_has(&p.get(&format!("/invoices/{}/payment-methods", id(&in_lumens))).await[0], json!({ "rate": "1.00" }));
}

#[tokio::test]
async fn an_account_without_a_trustline_still_sells_for_lumens() {
    let w = World::new().await;
    w.node.change(|quirks| quirks.without_trustlines = vec![shop()]);
    let p = Plugin::in_world(w).await;
    assert_has(&p.get("/payment-methods").await[1], json!({ "paymentMethodId": "USDC-CHAIN", "enabled": false }));
    assert_eq!(list(&p.invoice("1").await["options"]).len(), 1);
    let only_usdc = json!({ "amount": "1", "currency": "EUR", "checkout": { "paymentMethods": ["USDC_CHAIN"] } });
    p.post("/invoices", only_usdc).await.refused_plugin(400, "trustline-missing");
}

#[tokio::test]
async fn an_error_says_what_the_owner_can_do() {
    let p = Plugin::connected().await;
    let long = "x".repeat(300);
    let cases = [
        (json!({ "currency": "CHF" }), "unsupported-currency", "no exchange rate of XLM or USDC in CHF; under [rates]"),
        (json!({ "currency": "BTC" }), "unsupported-currency", "set the shop's currency"),
        (json!({ "amount": null }), "invalid-amount", "amount is required"),
        (json!({ "metadata": { "orderId": long } }), "invalid-field", "metadata.orderId"),
        (json!({ "metadata": ["1001"] }), "invalid-field", "metadata must be an object"),
        (json!({ "checkout": { "redirectURL": "javascript:1" } }), "invalid-return-url", "checkout.redirectURL"),
        (json!({ "checkout": { "expirationMinutes": 1e15 } }), "invalid-ttl", "checkout.expirationMinutes"),
        (json!({ "checkout": { "paymentTolerance": 100 } }), "invalid-tolerance", "checkout.paymentTolerance"),
        (json!({ "checkout": { "paymentMethods": ["BTC"] } }), "unsupported-asset", "XLM-CHAIN, USDC-CHAIN"),
    ];
    for (mut body, code, words) in cases {
        body.as_object_mut().unwrap().entry("amount").or_insert("20".into());
        body.as_object_mut().unwrap().entry("currency").or_insert("EUR".into());
        let message = p.post("/invoices", body).await.refused_plugin(400, code);
        assert!(message.contains(words), "{message}");
    }

    let unserved = p.call(Method::GET, "/users/me", Value::Null).await.refused_plugin(404, "route-not-served");
    assert!(unserved.contains("GET /api/v1/users/me"), "{unserved}");
    p.call(Method::DELETE, STORE, Value::Null).await.refused_plugin(405, "route-not-served");
    assert!(p.w.anonymous(Method::GET, "/modal/btcpay.js").reply().await.refused(404, "not_found").contains("pop-up"));
}

#[tokio::test]
async fn invoices_are_listed_by_order_and_status() {
    let p = Plugin::connected().await;
    let [first, second, third] = [p.invoice("1").await, p.invoice("1").await, p.invoice("2").await];
    p.post(&format!("/invoices/{}/status", id(&first)), json!({ "status": "Invalid" })).await.only_200();
    let cases: [(&str, &[&Value]); _] = [
        ("", &[&third, &second, &first]),
        ("orderId=1", &[&second, &first]),
        ("orderId=2&orderId=1&status=new", &[&third, &second]),
        ("status=Invalid&status=Settled", &[&first]),
        ("status=Processing", &[]),
        ("skip=1&take=1&orderId=", &[&second]),
        ("endDate=1000", &[]),
    ];
    for (query, wanted) in cases {
        let found = p.get(&format!("/invoices?{query}")).await;
        assert!(list(&found).iter().map(id).eq(wanted.iter().map(|payment| id(payment))), "{query}: {found}");
    }
    for query in ["take=501", "skip=-1", "status=Paid", "textSearch=1", "startDate=99999999999999999"] {
        p.call(Method::GET, &format!("{STORE}/invoices?{query}"), Value::Null)
            .await
            .refused_plugin(400, "invalid-query");
    }
}

#[tokio::test]
async fn a_webhook_is_changed_paused_and_deleted() {
    let mut p = Plugin::connected().await;
    let path = format!("{STORE}/webhooks/{}", id(&p.webhook));
    let events = json!({ "everything": false, "specificEvents": ["InvoiceSettled"] });
    let change = json!({ "enabled": false, "secret": "the shop's own", "authorizedEvents": events });
    let changed = p.call(Method::PUT, &path, change).await.only_200();
    assert_has(&changed, json!({ "enabled": false, "url": p.webhook["url"], "authorizedEvents": events }));
    assert!(changed.get("secret").is_none());
    p.webhook["secret"] = "the shop's own".into();

    let payment = p.invoice("1").await;
    p.w.pay(&payment, "30");
    p.w.pay(&payment, "50");
    p.sees(&payment, "Settled None").await;
    assert_eq!(p.webhooks(), [] as [Value; 0]);
    p.call(Method::PUT, &path, json!({ "enabled": true, "secret": null })).await.only_200();
    p.has_heard(&payment, &["InvoiceSettled"]).await;

    let endpoint = format!("/v1/endpoints/{}", id(&p.webhook));
    p.w.request(Method::PATCH, &endpoint).json(&json!({ "headers": { "X-Owners": "secret" } })).reply().await.ok();
    p.call(Method::PUT, &path, json!({ "url": p.w.receiver.url })).await.only_200();
    assert_eq!(p.w.get(&endpoint).await["header_names"], json!([]));

    let never_sent = json!({ "authorizedEvents": { "specificEvents": ["InvoiceCreated"] } });
    p.call(Method::PUT, &path, never_sent).await.refused_plugin(400, "invalid-event-type");
    assert_eq!(p.call(Method::DELETE, &path, Value::Null).await.status, 200);
    assert_eq!(p.get("/webhooks").await, json!([]));
}

#[tokio::test]
async fn a_second_set_up_takes_over_the_webhook_with_what_it_has_missed() {
    let mut p = Plugin::connected().await;
    p.w.receiver.script(|_| answer(500));
    let payment = p.invoice("1").await;
    p.w.pay(&payment, "80");
    p.w.receiver.nth(0).await.unwrap();

    let earlier = p.webhook.take();
    p.webhook = p.register().await;
    assert_eq!(p.webhook["id"], earlier["id"]);
    assert_ne!(p.webhook["secret"], earlier["secret"]);
    let so_far = p.w.receiver.received.borrow().len();
    p.w.receiver.nth(so_far + 1).await.unwrap();
    p.w.receiver.script(|_| answer(200));
    p.has_heard(&payment, &["InvoiceSettled"]).await;
}

async fn pull(p: &Plugin, name: &str, amount: &str) -> Reply {
    let methods = ["XLM_CHAIN", "USDC_CHAIN"];
    let body = json!({ "name": name, "amount": amount, "currency": "EUR", "period": null, "payoutMethods": methods });
    p.post("/pull-payments", body).await
}

async fn payout_of(p: &Plugin, reply: Reply) -> Value {
    let pull_payment = reply.only_200();
    let payout = p.w.get(&format!("/v1/payouts/{}", id(&pull_payment))).await;
    assert_has(&payout, json!({ "status": "unclaimed", "claim_url": pull_payment["viewLink"] }));
    payout
}

#[tokio::test]
async fn a_refund_of_a_paid_order_returns_its_own_money_and_no_more() {
    let p = Plugin::connected().await;
    let payment = p.invoice("1001").await;
    p.w.chain.close(vec![payment_in(usdc(), &payment, "25")]);
    p.sees(&payment, "Settled None").await;

    let part = payout_of(&p, pull(&p, "Refund of order 1001; chipped", "5.00").await).await;
    assert_has(&part, json!({ "kind": "refund", "amount": "6.25", "asset": "USDC", "payment_id": payment["id"] }));
    let too_much = pull(&p, "Refund of order 1001; ", "15.01").await.refused_plugin(409, "refund-exceeds-received");
    assert!(too_much.contains("18.75 USDC"), "{too_much}");
    payout_of(&p, pull(&p, "Refund of order 1001; ", "15.00").await).await;
    p.sees(&payment, "Settled None").await;

    let unknown = payout_of(&p, pull(&p, "Refund of order 7; ", "5.00").await).await;
    assert_has(
        &unknown,
        json!({ "kind": "payout", "amount": "20.00", "asset": "XLM", "reference_id": "Refund of order 7;" }),
    );
    p.has_heard(&payment, &["InvoiceSettled"]).await;
}

#[tokio::test]
async fn an_invoices_refund_is_its_excess_a_part_or_the_rest() {
    let p = Plugin::connected().await;
    let payment = p.invoice("1").await;
    let path = format!("/invoices/{}/refund", id(&payment));
    p.post(&path, json!({})).await.refused_plugin(409, "payment-open");
    p.w.chain.close(vec![payment_in(Asset::Native, &payment, "100")]);
    p.sees(&payment, "Settled PaidOver").await;

    let in_usdc = json!({ "refundVariant": "Custom", "customAmount": "1", "customCurrency": "USDC" });
    p.post(&path, in_usdc).await.refused_plugin(400, "unsupported-currency");
    p.post(&path, json!({ "subtractPercentage": 100 })).await.refused_plugin(400, "invalid-field");
    let cases = [
        (json!({ "refundVariant": "OverpaidAmount", "paymentMethod": "BTC", "subtractPercentage": 0.0 }), "20.00"),
        (json!({ "refundVariant": "Custom", "customAmount": "5", "customCurrency": "EUR" }), "20.00"),
        (json!({ "refundVariant": "Custom", "customAmount": "10", "customCurrency": "XLM" }), "10.00"),
        (json!({ "refundVariant": "RateThen", "subtractPercentage": 10 }), "45.00"),
        (json!({ "refundVariant": "CurrentRate", "name": null }), "5.00"),
    ];
    for (body, amount) in cases {
        assert_has(&payout_of(&p, p.post(&path, body).await).await, json!({ "kind": "refund", "amount": amount }));
    }
    p.post(&path, json!({})).await.refused_plugin(409, "nothing-to-refund");
}

#[tokio::test]
async fn a_refund_is_refused_while_it_could_be_of_two_payments() {
    let p = Plugin::connected().await;
    let [other, first, second] = [p.invoice("8").await, p.invoice("AB 8").await, p.invoice("AB 8").await];
    p.w.chain.close(vec![payment(&other, "80"), payment(&first, "80"), payment(&second, "80")]);
    p.sees(&second, "Settled None").await;
    pull(&p, "Refund of order AB 8; ", "5").await.refused_plugin(409, "reference-already-settled");

    p.post(&format!("/invoices/{}/refund", id(&first)), json!({})).await.only_200();
    assert_eq!(payout_of(&p, pull(&p, "Refund of order AB 8; ", "5").await).await["payment_id"], second["id"]);
}
