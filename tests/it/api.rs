//! Keys, idempotency, paging, errors and limits.

use futures_util::future::join_all;
use lumenhook::sandbox::account;
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

#[tokio::test]
async fn a_creation_gives_the_payer_all_they_need() {
    let w = World::started().await;
    let body = "\u{feff}{\"amount\": 922337203685.4775807, \"asset\": \" usdc \", \"memo\": \"a b&c\", \
                \"metadata\": {\"n\": 1.10}, \"tolerance\": 1e-2}\r\n";
    let reply = w.request(Method::POST, "/payments").body(body).reply().await;
    assert_eq!((reply.status, reply.text.contains(r#"{"n": 1.10}"#)), (201, true));
    let link = format!(
        "web+stellar:pay?destination={}&amount=922337203685.4775807&asset_code=USDC&asset_issuer={}\
         &memo=a%20b%26c&memo_type=MEMO_TEXT\
         &network_passphrase=Test%20SDF%20Network%20%3B%20September%202015",
        shop(),
        usdc().issuer().unwrap()
    );
    assert_has(
        &reply.json(),
        json!({
            "payment_uri": link,
            "tolerance": "0.01",
            "paid_amount": null,
            "muxed_address": null,
            "status": "pending",
        }),
    );
    assert_eq!(w.get(&format!("/v1/payments/{}", id(&reply.json()).to_uppercase())).await, reply.json());
}

#[tokio::test]
async fn bad_input_is_named() {
    let w = World::started().await;
    for amount in [
        json!("0"),
        json!(-1),
        json!("1.00000001"),
        json!("1,50"),
        json!("1_0"),
        json!(""),
        json!(null),
        json!([1]),
        json!(1e30),
        json!("922337203685.4775808"),
    ] {
        w.post("/payments", json!({ "amount": amount })).await.refused(400, "invalid_amount");
    }
    for (field, value, code) in [
        ("asset", json!("DOGE"), "unsupported_asset"),
        ("memo", json!("x".repeat(29)), "invalid_memo"),
        ("memo", json!(1.5), "invalid_memo"),
        ("memo_type", json!("hash"), "invalid_memo"),
        ("ttl_secs", json!(0), "invalid_ttl"),
        ("ttl_secs", json!("soon"), "invalid_ttl"),
        ("tolerance", json!("1"), "invalid_tolerance"),
        ("return_url", json!("javascript:alert(1)"), "invalid_return_url"),
        ("description", json!("a\0b"), "invalid_field"),
        ("merchant_id", json!("other"), "merchant_mismatch"),
        ("assset", json!("XLM"), "unknown_field"),
    ] {
        assert!(
            w.post("/payments", json!({ "amount": "1", field: value })).await.refused(400, code).contains(field),
            "{field}"
        );
    }
    assert!(
        w.post("/payments", json!({ "colour": 1, "size": 2 }))
            .await
            .refused(400, "unknown_field")
            .contains("`colour`, `size`")
    );
    for body in ["{".to_owned(), "[]".into(), "[".repeat(5000), "{} {}".into()] {
        w.request(Method::POST, "/payments").body(body).reply().await.refused(400, "invalid_json");
    }
    w.request(Method::POST, "/payments").body(" ".repeat(1 << 20)).reply().await.refused(413, "body_too_large");
    for query in ["limit=101", "limit=many", "status=paid", "stauts=pending", "since=yesterday"] {
        assert!(
            w.request(Method::GET, &format!("/payments?{query}"))
                .reply()
                .await
                .refused(400, "invalid_query")
                .contains(&query[..5])
        );
    }
    w.request(Method::GET, "/payments?cursor=x").reply().await.refused(400, "invalid_cursor");
    w.request(Method::GET, "/payments/%00").reply().await.refused(404, "payment_not_found");
    w.request(Method::GET, "/payments/%ff").reply().await.refused(400, "bad_request");
    w.request(Method::PUT, "/payments").reply().await.refused(405, "method_not_allowed");
    w.request(Method::POST, "/sandbox/horizon/down").reply().await.refused(404, "not_found");
}

#[tokio::test]
async fn a_header_with_a_line_break_is_refused() {
    let w = World::started().await;
    let mut socket = tokio::net::TcpStream::connect(&w.process.as_ref().unwrap().url[7..]).await.unwrap();
    socket.write_all(b"POST /v1/events HTTP/1.1\r\nHost: a\r\nX-Request-Id: one\r\n two\r\n\r\n").await.unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 400"), "{answer}");
}

#[tokio::test]
async fn racing_repeats_make_one_object() {
    let w = World::started().await;
    let send = async |key: &str, path: &str, body: &'static str| {
        w.anonymous(Method::POST, path).bearer_auth(key).header("Idempotency-Key", "k").body(body).reply().await
    };
    let mut replies = join_all((0..10).map(|_| send(KEY, "/v1/payments", r#"{"amount":"1","asset":"XLM"}"#))).await;
    replies.push(send(KEY, "/payments", r#"{ "asset": "XLM", "amount": "1" }"#).await);
    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 1);
    assert!(replies.iter().all(|reply| reply.text == replies[0].text));
    send(KEY, "/payments", r#"{"amount":"2"}"#).await.refused(409, "idempotency_key_reused");
    assert_eq!(send(OTHER_KEY, "/payments", r#"{"amount":"2"}"#).await.status, 201);
    let event = r#"{"type":"a.b","data":{}}"#;
    assert_eq!(send(KEY, "/v1/events", event).await.ok(), send(KEY, "/v1/events", event).await.ok());
}

#[tokio::test]
async fn merchants_are_kept_apart() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "10");
    let delivery = w.delivery("delivered").await;
    let transfer = w.get("/v1/transfers").await["transfers"][0].clone();
    let paths = [
        format!("/payments/{}", id(&intent)),
        format!("/payments/{}/webhooks", id(&intent)),
        format!("/v1/deliveries/{}", id(&delivery)),
        format!("/v1/transfers/{}", id(&transfer)),
    ];
    for path in paths {
        assert_eq!(w.anonymous(Method::GET, &path).bearer_auth(OTHER_KEY).reply().await.status, 404);
        w.anonymous(Method::GET, &path).bearer_auth("wrong").reply().await.refused(401, "unauthorized");
    }
    for (plural, query) in [
        ("payments", String::new()),
        ("events", format!("payment_id={}", id(&intent))),
        ("transfers", format!("payment_id={}", id(&intent))),
    ] {
        assert_eq!(
            w.anonymous(Method::GET, &format!("/v1/{plural}?{query}")).bearer_auth(OTHER_KEY).reply().await.ok()
                [plural],
            json!([])
        );
    }
}

#[tokio::test]
async fn paging_lists_each_once_and_filters_combine() {
    let w = World::started().await;
    let made = join_all((0..25).map(|number| w.intent(json!({ "customer_id": format!("c{}", number % 2) })))).await;
    w.pay(&made[0], "11");
    w.story(&made[0], &["overpaid 11.00"]).await;
    let mut listed = Vec::new();
    let mut cursor = json!("");
    while !cursor.is_null() {
        let page = w.get(&format!("/v1/payments?limit=5&cursor={}", text(&cursor))).await;
        assert_eq!(list(&page["payments"]).len(), 5);
        listed.extend(list(&page["payments"]).iter().map(|payment| id(payment).to_owned()));
        cursor = page["next_cursor"].clone();
    }
    assert!(listed.len() == 25 && made.iter().all(|intent| listed.iter().any(|listed| listed == id(intent))));
    for (query, count) in [
        ("customer_id=c0", 13),
        ("customer_id=c0&status=COMPLETED", 1),
        ("state=completed", 0),
        ("status=pending&state=overpaid", 0),
        ("until=2020-01-01", 0),
        ("since=2020-01-01t00:00:00%2B02:00", 25),
    ] {
        assert_eq!(list(&w.get(&format!("/v1/payments?{query}")).await["payments"]).len(), count, "{query}");
    }
}

#[tokio::test]
async fn the_rate_limit_is_for_each_key_and_spares_health() {
    let mut w = World::new().await;
    w.config["limits"]["requests_per_sec"] = 1.into();
    w.start().await;
    let refusal = until("a refusal", async || {
        Some(w.request(Method::GET, "/payments").reply().await).filter(|reply| reply.status == 429)
    })
    .await;
    assert_eq!(refusal.headers["retry-after"], "1");
    w.anonymous(Method::GET, "/payments").bearer_auth(OTHER_KEY).reply().await.ok();
    until("a refusal by address", async || {
        (w.anonymous(Method::GET, "/payments").reply().await.status == 429).then_some(())
    })
    .await;
    w.anonymous(Method::GET, "/health").reply().await.ok();
}

#[tokio::test]
async fn guessed_keys_are_limited_before_the_database_is_asked_and_shut_no_merchant_out() {
    let mut w = World::new().await;
    w.config["limits"]["requests_per_sec"] = 1.into();
    w.start().await;
    let guess = async || w.anonymous(Method::GET, "/payments").bearer_auth("a guess").reply().await.status;
    until("a refusal", async || (guess().await == 429).then_some(())).await;
    w.get("/payments").await;

    // From here on, whatever asks the database for a key fails.
    w.sql("ALTER TABLE api_keys RENAME TO elsewhere").await;
    until("a refusal", async || (guess().await == 429).then_some(())).await;
}

#[tokio::test]
async fn an_admin_adds_merchants_and_revokes_keys_without_a_restart() {
    let w = World::started().await;
    let admin = |method, path: &str| w.anonymous(method, path).header("X-Admin-Secret", ADMIN);
    let body =
        json!({ "id": "new", "account": account("new"), "webhook_url": w.receiver.url, "webhook_secret": SECRET });
    w.request(Method::POST, "/v1/merchants").json(&body).reply().await.refused(401, "unauthorized");
    admin(Method::POST, "/v1/merchants")
        .json(&json!({ "account": shop() }))
        .reply()
        .await
        .refused(409, "account_in_use");
    admin(Method::PATCH, "/v1/merchants/shop")
        .json(&json!({ "bind_customers": true }))
        .reply()
        .await
        .refused(409, "read_only");
    let merchant = admin(Method::POST, "/v1/merchants").json(&body).reply().await.ok();
    let create = async || {
        w.anonymous(Method::POST, "/payments")
            .bearer_auth(text(&merchant["api_key"]))
            .json(&json!({ "amount": "10" }))
            .reply()
            .await
    };

    let old = create().await.ok();
    admin(Method::PATCH, "/v1/merchants/new").json(&json!({ "account": account("newer") })).reply().await.ok();
    let new = create().await.ok();
    assert_eq!(new["destination_address"], json!(account("newer")));
    w.chain.close(vec![payment(&old, "10"), payment(&new, "10")]);
    w.receiver.nth(1).await;

    assert!(!admin(Method::GET, "/v1/merchants").reply().await.text.contains(text(&merchant["api_key"])));
    admin(Method::DELETE, &format!("/v1/merchants/new/keys/{}", text(&merchant["key_id"]))).reply().await.ok();
    create().await.refused(401, "unauthorized");
}

#[tokio::test]
async fn a_missing_trustline_refuses_the_asset_until_it_is_added() {
    for source in ["horizon", "rpc"] {
        let mut w = World::new().await;
        w.config["stellar"]["source"] = source.into();
        w.node.change(|quirks| quirks.without_trustlines = vec![shop()]);
        w.start().await;
        let create = async || w.post("/payments", json!({ "amount": "1", "asset": "USDC" })).await;
        until("a refusal", async || Some(create().await).filter(|reply| reply.status != 201))
            .await
            .refused(400, "trustline_missing");
        w.intent(json!({})).await;
        w.node.change(|quirks| quirks.without_trustlines.clear());
        until("a creation", async || (create().await.status == 201).then_some(())).await;
    }
}

#[tokio::test]
async fn metrics_count_outcomes_and_name_nobody() {
    let w = World::started().await;
    w.pay(&w.intent(json!({})).await, "10");
    w.delivery("delivered").await;
    let metrics = w.anonymous(Method::GET, "/metrics").reply().await.text;
    for line in [
        r#"transfers_total{outcome="credited"} 1"#,
        r#"delivery_attempts_total{outcome="delivered"} 1"#,
        "queue_depth 0",
        "ready 1",
        "watcher_lag_seconds ",
    ] {
        assert!(metrics.contains(&format!("\nlumenhook_{line}")), "{line} in {metrics}");
    }
    assert!(!metrics.contains("shop") && !metrics.contains(shop().as_str()));
}

#[tokio::test]
async fn metrics_have_a_thousand_balances_and_the_settings_merchants_first() {
    let w = World::started().await;
    let scrape = async || w.anonymous(Method::GET, "/metrics").reply().await.text;
    let statement =
        until("a comparison", async || Some(w.get("/v1/statement").await).filter(|it| it["through"].is_string())).await;
    let held: lumenhook::domain::Amount = text(&statement["assets"][0]["closing"]).parse().unwrap();
    let (start, end) = (&shop().to_string()[..5], &shop().to_string()[51..]);
    let shops = format!("lumenhook_balance_stroops{{account=\"{start}...{end}\",asset=\"XLM\"}} {}\n", held.stroops());
    assert!(scrape().await.contains(&shops), "{shops} in {}", scrape().await);

    // They have no checkpoint that a watcher would read.
    w.sql(
        "INSERT INTO merchants (id, account, bind_customers, from_settings, event_count, created_at)
         VALUES ('many', '', 0, 0, 0, 0);
         WITH RECURSIVE numbers (n) AS (SELECT 10000 UNION ALL SELECT n + 1 FROM numbers WHERE n < 11099)
         INSERT INTO accounts (id, merchant, since, epoch, checkpoint) SELECT n || 'G', 'many', 0, 0, 'none' FROM numbers;
         INSERT INTO balances SELECT id, 'XLM', merchant, '1.00', 0, 0, 0, 0, 0, 0 FROM accounts WHERE merchant = 'many'",
    )
    .await;
    let metrics = scrape().await;
    assert_eq!(metrics.matches("lumenhook_balance_stroops{").count(), 1000);
    assert!(metrics.contains(&shops) && metrics.contains("lumenhook_balances_left_out 10"), "{metrics}");
}

#[tokio::test]
async fn the_committed_openapi_description_is_the_served_one() {
    let served = World::started().await.anonymous(Method::GET, "/openapi.json").reply().await;
    let schemas = &served.json()["components"]["schemas"];
    for reference in served.text.split("\"#/components/schemas/").skip(1).filter_map(|rest| rest.split('"').next()) {
        assert!(schemas[reference].is_object(), "{reference} is not described");
    }
    assert_current("docs/openapi.json", &served.text);
}

#[tokio::test]
async fn a_key_that_moved_into_the_settings_dies_when_they_replace_it() {
    let mut w = World::started().await;
    let added = w.run(&["merchant", "add", "new", "--account", account("new").as_str()]).await.succeeded();
    let key = serde_json::from_str::<serde_json::Value>(&added).unwrap()["api_key"].clone();
    for (listed, status) in [(text(&key), 200), (ADMIN, 401)] {
        w.config["merchants"][1] =
            json!({ "id": "new", "account": account("new"), "api_key": listed, "webhook_secret": SECRET });
        w.launch().await;
        assert_eq!(w.anonymous(Method::GET, "/payments").bearer_auth(text(&key)).reply().await.status, status);
    }
}
