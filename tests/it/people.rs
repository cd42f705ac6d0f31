//! Keys and their roles, brands, disabled merchants, accounts that change hands, and erased customers.

use axum::http::{StatusCode, Uri};
use lumenhook::sandbox::{Listening, Op, Pay, Tx, account};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

async fn new_merchant(w: &World, fields: Value) -> Value {
    w.admin(Method::POST, "/v1/merchants", fields).await.ok()
}

async fn post_as(w: &World, holder: &Value, path: &str, body: Value) -> Reply {
    w.anonymous(Method::POST, path).bearer_auth(text(&holder["api_key"])).json(&body).reply().await
}

/// Every route that takes an API key, as `METHOD path`, that does not answer this role with 403.
async fn routes_open_to(w: &World, role: &str) -> Vec<String> {
    let key = w.admin(Method::POST, "/v1/merchants/shop/keys", json!({ "role": role })).await.ok();
    let document = w.get("/openapi.json").await;
    let mut open = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            if operation["security"][0]["apiKey"].is_null() {
                continue;
            }
            let method: Method = method.to_uppercase().parse().unwrap();
            let request = w.anonymous(method.clone(), &path.replace(['{', '}'], ""));
            if request.bearer_auth(text(&key["api_key"])).reply().await.status != 403 {
                open.push(format!("{method} {path}"));
            }
        }
    }
    open.sort();
    open
}

#[tokio::test]
async fn a_role_opens_its_routes_and_no_other() {
    let w = World::started().await;
    let readable = routes_open_to(&w, "Read").await;
    assert!(readable.iter().all(|route| route.starts_with("GET ") && !route.contains("secret")), "{readable:?}");
    assert!(readable.contains(&"GET /v1/statement".to_owned()));

    let sellers = [
        "GET /api/pay/v1/payments/{id}",
        "GET /api/pay/v1/sessions/{id}",
        "GET /v1/addresses",
        "GET /v1/addresses/{id}",
        "GET /v1/links",
        "GET /v1/links/{id}",
        "GET /v1/payments",
        "GET /v1/payments/{id}",
        "POST /v1/addresses",
        "POST /v1/links",
        "POST /v1/payments",
    ];
    assert_eq!(routes_open_to(&w, "create").await, sellers);
}

#[tokio::test]
async fn only_a_full_key_sees_the_secrets_in_a_webhooks_url() {
    let mut w = World::new().await;
    w.config["webhooks"]["retry_delays_ms"] = json!([3_600_000]);
    w.start().await;
    let quote = async |uri: Uri| (StatusCode::NOT_FOUND, format!("no route for {uri}, nor for pw1"));
    let server = Listening::start(axum::Router::new().fallback(quote)).await.unwrap();
    let url = format!("{}/in?token=open-sesame", server.url.replace("//", "//user:pw1@"));
    let endpoint = w.post("/v1/endpoints", json!({ "url": url, "secret": SECRET })).await.ok();
    let terms = json!({ "amount": 10, "webhook_url": url, "reference_id": "order" });
    let (intent, link) = (w.intent(terms.clone()).await, w.post("/v1/links", terms.clone()).await.ok());
    w.pay(&intent, "4");
    let delivery = until("both refusals", async || {
        let deliveries = list(&w.get("/v1/deliveries").await["deliveries"]).to_vec();
        (deliveries.len() == 2 && deliveries.iter().all(|it| it["attempts"] == 1)).then(|| deliveries[0].clone())
    })
    .await;
    assert_has(&delivery, json!({ "url": url, "last_error": "HTTP 404: no route for /in?[secret], nor for pw1" }));
    let moved = json!({ "url": format!("{url}&more") });
    w.request(Method::PATCH, &format!("/v1/endpoints/{}", id(&endpoint))).json(&moved).reply().await.ok();

    let key = async |role| w.admin(Method::POST, "/v1/merchants/shop/keys", json!({ "role": role })).await.ok();
    let (reader, seller) = (key("read").await, key("create").await);
    let mut answers = vec![post_as(&w, &seller, "/v1/payments", terms).await.text];
    let lists = ["endpoints", "deliveries", "payments", "links", "overview", "search?q=order"].map(str::to_owned);
    let objects = [("endpoints", &endpoint), ("deliveries", &delivery), ("payments", &intent), ("links", &link)];
    let objects = objects.map(|(plural, object)| format!("{plural}/{}", id(object)));
    for path in lists.iter().chain(&objects).chain([&format!("payments/{}/webhooks", id(&intent))]) {
        let request = w.anonymous(Method::GET, &format!("/v1/{path}")).bearer_auth(text(&reader["api_key"]));
        answers.push(request.reply().await.text);
    }
    for answer in answers {
        assert!(answer.contains(&format!("{}/in\"", server.url)), "{answer}");
        assert!(!["sesame", "user", "pw1"].iter().any(|secret| answer.contains(secret)), "{answer}");
    }
}

#[tokio::test]
async fn an_action_keeps_its_note_and_the_name_of_a_key_that_is_since_revoked() {
    let w = World::started().await;
    new_merchant(&w, json!({ "id": "new", "account": account("new") })).await;
    let key = w.admin(Method::POST, "/v1/merchants/new/keys", json!({ "name": "support desk" })).await.ok();
    let reader = w.admin(Method::POST, "/v1/merchants/new/keys", json!({ "role": "read" })).await.ok();
    let intent = post_as(&w, &key, "/v1/payments", json!({ "amount": "1" })).await.ok();
    let cancel = format!("/v1/payments/{}/cancel", id(&intent));
    post_as(&w, &key, &cancel, json!({ "note": "x".repeat(1001) })).await.refused(400, "invalid_field");
    post_as(&w, &key, &cancel, json!({ "note": " Out of stock " })).await.ok();
    let revocation = format!("/v1/merchants/new/keys/{}", text(&key["key_id"]));
    assert_eq!(w.admin(Method::DELETE, &revocation, Value::Null).await.status, 204);

    let request = w.anonymous(Method::GET, &format!("/v1/actions?payment_id={}", id(&intent)));
    let actions = request.bearer_auth(text(&reader["api_key"])).reply().await.ok();
    assert_has(
        &actions["actions"][0],
        json!({ "action": "payment.cancel", "key_name": "support desk", "note": "Out of stock" }),
    );
}

#[tokio::test]
async fn payers_see_a_brand_and_a_disabled_merchant_asks_for_nothing() {
    let w = World::started().await;
    let brand =
        json!({ "name": "<b>Tea</b>", "support_url": "mailto:help@example.com", "brand_color": "FA0", "logo": PNG });
    let merchant = new_merchant(&w, json!({ "id": "new", "account": account("new") })).await;
    let change = async |fields| w.admin(Method::PATCH, "/v1/merchants/new", fields).await;
    change(json!({ "support_url": "javascript:alert(1)" })).await.refused(400, "invalid_field");
    let branded = change(brand).await.ok();
    assert_eq!(w.page(&branded["logo_url"]).await.headers["content-type"], "image/png");

    let intent = post_as(&w, &merchant, "/v1/payments", json!({ "amount": "10" })).await.ok();
    let address = post_as(&w, &merchant, "/v1/addresses", json!({})).await.ok();
    let link = post_as(&w, &merchant, "/v1/links", json!({ "amount": "1" })).await.ok();
    let pages = [&intent["checkout_url"], &address["checkout_url"], &link["url"]];
    for url in pages {
        let page = w.page(url).await.text;
        assert!(page.contains("Tea") && !page.contains("<b>"), "{page}");
        assert!(
            ["mailto:help@example.com", "colors/ffaa00", "logos/new/"].iter().all(|part| page.contains(part)),
            "{page}"
        );
    }

    assert_has(
        &change(json!({ "disabled": true, "logo": null })).await.ok(),
        json!({ "logo_url": null, "brand_color": "#ffaa00" }),
    );
    for url in pages {
        let page = w.page(url).await.text;
        assert!(
            page.contains("Not taking payments") && !page.contains("web+stellar") && !page.contains("<form"),
            "{page}"
        );
    }
    for (path, body) in [("payments", json!({ "amount": "1" })), ("links", json!({})), ("addresses", json!({}))] {
        post_as(&w, &merchant, &format!("/v1/{path}"), body).await.refused(409, "merchant_disabled");
    }
    w.pay(&intent, "10");
    until("the payment", async || w.page(&intent["checkout_url"]).await.text.contains("Thank you").then_some(())).await;
}

#[tokio::test]
async fn an_unused_account_passes_on_and_its_old_references_do_not() {
    let w = World::started().await;
    let wanted = json!({ "id": "owner", "account": account("mistyped") });
    let first = new_merchant(&w, json!({ "id": "first", "account": account("mistyped") })).await;
    let intent = post_as(&w, &first, "/v1/payments", json!({ "amount": "10" })).await.ok();
    let claim = async || w.admin(Method::POST, "/v1/merchants", wanted.clone()).await;
    assert!(claim().await.refused(409, "account_in_use").contains("open payment"));
    post_as(&w, &first, &format!("/v1/payments/{}/cancel", id(&intent)), Value::Null).await.ok();
    assert!(claim().await.refused(409, "account_in_use").contains("still uses it"));

    w.admin(Method::PATCH, "/v1/merchants/first", json!({ "disabled": true })).await.ok();
    let owner = claim().await.ok();
    w.admin(Method::PATCH, "/v1/merchants/first", json!({ "disabled": false })).await.refused(409, "account_in_use");
    w.pay(&intent, "10");
    let transfer = until("the transfer", async || {
        let page = w.anonymous(Method::GET, "/v1/transfers").bearer_auth(text(&owner["api_key"])).reply().await.ok();
        list(&page["transfers"]).first().cloned()
    });
    assert_has(&transfer.await, json!({ "reason": "unknown_reference", "payment_id": null }));

    w.admin(Method::PATCH, "/v1/merchants/owner", json!({ "account": account("next") })).await.ok();
    let refusal = w.admin(Method::PATCH, "/v1/merchants/first", json!({ "disabled": false })).await;
    assert!(refusal.refused(409, "account_in_use").contains("has transfers"));
}

#[tokio::test]
async fn a_payment_with_no_customer_is_erased_with_its_invoice() {
    let w = World::started().await;
    let body = json!({ "amount": "10", "description": "Zebra Street 1", "metadata": { "name": "Zebra" } });
    let create = async || {
        let request = w.request(Method::POST, "/v1/payments").header("idempotency-key", "once").json(&body);
        request.reply().await.ok()
    };
    let intent = create().await;
    w.post(&format!("/v1/payments/{}/cancel", id(&intent)), json!({ "note": "Zebra phoned" })).await.ok();
    let link =
        w.post("/v1/links", json!({ "amount": "5", "single_use": true, "description": "Zebra's rent" })).await.ok();
    assert_eq!(w.client.post(text(&link["url"])).reply().await.status, 200);
    let of_link = w.get(&format!("/v1/payments?link_id={}", id(&link))).await["payments"][0].take();
    let of_customer = w.intent(json!({ "customer_id": "bo" })).await;

    let erase = async |payment: &Value| w.post(&format!("/v1/payments/{}/redact", id(payment)), Value::Null).await;
    assert_eq!(
        erase(&intent).await.ok(),
        json!({ "payments": 1, "addresses": 0, "links": 0, "bindings": 0, "payouts": 0 })
    );
    assert_has(&erase(&of_link).await.ok(), json!({ "payments": 1, "links": 1 }));
    erase(&of_customer).await.refused(409, "has_customer");

    assert_has(&create().await, json!({ "id": id(&intent), "description": null }));
    for path in ["payments", "links", "actions"] {
        let answer = w.get(&format!("/v1/{path}")).await.to_string();
        assert!(!answer.contains("Zebra"), "{path}: {answer}");
    }
    assert_eq!(w.in_database_files(&["Zebra"]), [""; 0]);
}

#[tokio::test]
async fn erasures_that_run_at_once_all_empty_the_files() {
    let w = World::started().await;
    let customers: Vec<_> = (0..12).map(|number| format!("zebra-{number}")).collect();
    for customer in &customers {
        w.intent(json!({ "customer_id": customer })).await;
    }
    let erase = async |customer| w.post(&format!("/v1/customers/{customer}/redact"), Value::Null).await.ok();
    futures_util::future::join_all(customers.iter().map(erase)).await;
    assert_eq!(w.in_database_files(&["zebra"]), [""; 0]);
}

#[tokio::test]
async fn an_erased_customer_leaves_amounts_and_nothing_else() {
    const CUSTOMER: &str = "ada \"l\"@example.com";
    let mut w = World::new().await;
    w.config["merchants"][0]["bind_customers"] = true.into();
    w.start().await;
    for profile in ["standard", "envelope", "coinland", "comebackhere"] {
        let endpoint = w
            .post("/v1/endpoints", json!({ "url": w.config["merchants"][0]["webhook_url"], "profile": profile }))
            .await
            .ok();
        w.post(&format!("/v1/endpoints/{}/pause", id(&endpoint)), Value::Null).await.ok();
    }
    let personal = json!({ "customer_id": CUSTOMER, "description": "For ada", "metadata": { "name": "ada" } });
    let mut order = personal.clone();
    order["webhook_url"] = format!("{}/hook?for=ada%20%22l%22%40example.com", w.receiver.url).into();
    order["return_url"] = "https://example.com/ada".into();
    let intent = w.intent(order).await;
    let address = w.post("/v1/addresses", personal.clone()).await.ok();
    w.post("/v1/links", personal).await.ok();
    let kept = w.intent(json!({ "customer_id": "bo", "description": "For bo" })).await;
    let deposit = || Tx::new(Op::Payment(Pay { from: account("exchange").address(), ..lumens("2") }), memo(&address));
    w.chain.close(vec![payment(&intent, "10"), deposit(), deposit()]);
    let bound = w.webhook("binding.completed").await;
    w.webhooks("deposit.received", 2).await;
    let refund = json!({ "destination": payer(), "amount": "1", "note": "ada phoned" });
    w.post(&format!("/v1/payments/{}/refunds", id(&intent)), refund).await.ok();
    let withdrawal = json!({ "destination": payer(), "amount": "2", "customer_id": CUSTOMER, "note": "ada wrote" });
    let withdrawal = w.post("/v1/payouts", withdrawal).await.ok();
    w.chain.close(vec![Tx::new(
        Op::Payment(Pay { from: shop().address(), to: payer(), ..lumens("2") }),
        memo(&withdrawal),
    )]);
    assert_eq!(w.webhook("payout.completed").await["customer_id"], CUSTOMER);
    w.post(&format!("/v1/payments/{}/cancel", id(&kept)), json!({ "note": format!("for {CUSTOMER}") })).await.ok();
    let shipments = [json!({ "to": CUSTOMER }), json!({ "order": id(&intent), "name": "ada" }), json!({ "to": "bo" })];
    for data in shipments {
        w.post("/v1/events", json!({ "type": "order.shipped", "data": data })).await.ok();
    }
    w.webhooks("order.shipped", 3).await;
    w.post(&format!("/v1/customers/{CUSTOMER}/binding/revoke"), json!({ "note": "ada asked" })).await.ok();

    let erase = async || w.post(&format!("/v1/customers/{CUSTOMER}/redact"), Value::Null).await.ok();
    assert_eq!(erase().await, json!({ "payments": 1, "addresses": 1, "links": 1, "bindings": 1, "payouts": 2 }));
    assert_eq!(erase().await["payments"], 0);

    let mut paths =
        ["payments", "addresses", "links", "payouts", "bindings", "events", "actions"].map(str::to_owned).to_vec();
    paths.extend(
        list(&w.get("/v1/deliveries?limit=100").await["deliveries"]).iter().map(|it| format!("deliveries/{}", id(it))),
    );
    let traces = ["example.com", " ada", "\"ada", "ada ", text(&bound["binding_id"])];
    for path in paths {
        let answer = w.get(&format!("/v1/{path}")).await.to_string();
        assert!(traces.iter().all(|trace| !answer.contains(trace)), "{path}: {answer}");
    }
    assert_eq!(w.in_database_files(&["example.com", "For ada", "ada phoned", text(&bound["binding_id"])]), [""; 0]);
    let shipped = w.get("/v1/events?type=order.shipped").await;
    let shipped: Vec<_> = list(&shipped["events"]).iter().map(|event| event["data"].clone()).collect();
    assert_eq!(shipped, [json!({}), json!({}), json!({ "to": "bo" })]);
    assert_has(&w.get(&format!("/v1/payments/{}", id(&intent))).await, json!({ "paid_amount": "10.00" }));
    assert_has(&w.get(&format!("/v1/payments/{}", id(&kept))).await, json!({ "description": "For bo" }));
    w.run(&["audit"]).await.succeeded();
}
