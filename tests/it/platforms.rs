//! One key and one endpoint for all merchants.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use lumenhook::{
    domain::Memo,
    sandbox::{Op, Pay, Receiver, Tx, account, unfunded},
};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{mailbox::Mailbox, *};

const SELLERS: [&str; 2] = ["other", "shop"];

struct Platform<'a> {
    w: &'a World,
    key: String,
}

impl<'a> Platform<'a> {
    async fn of(w: &'a World, role: &str) -> Self {
        let made = w.admin(Method::POST, "/v1/keys", json!({ "name": "head office", "role": role })).await.ok();
        Self { w, key: text(&made["api_key"]).to_owned() }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.w.anonymous(method, &format!("/v1/{path}")).bearer_auth(&self.key)
    }

    async fn get(&self, path: &str) -> Value {
        self.request(Method::GET, path).reply().await.ok()
    }

    async fn post(&self, path: &str, body: Value) -> Reply {
        self.request(Method::POST, path).json(&body).reply().await
    }

    async fn post_as(&self, merchant: &str, path: &str, body: Value) -> Reply {
        self.request(Method::POST, path).header("Lumenhook-Merchant", merchant).json(&body).reply().await
    }

    /// Whose each item of a list is, sorted. It reads one item a page.
    async fn owners_in(&self, plural: &str, query: &str) -> Vec<String> {
        let mut owners = Vec::new();
        let mut cursor = String::new();
        loop {
            let page = self.get(&format!("{plural}?limit=1&cursor={cursor}&{query}")).await;
            owners.extend(list(&page[plural]).iter().map(|item| text(&item["merchant_id"]).to_owned()));
            if page["next_cursor"].is_null() {
                owners.sort();
                return owners;
            }
            cursor = text(&page["next_cursor"]).to_owned();
        }
    }
}

async fn bodies(receiver: &Receiver, count: usize) -> Vec<Value> {
    let all = || accepted(receiver).iter().map(|request| request.json()).collect::<Vec<_>>();
    until("the platform's webhooks", async || Some(all()).filter(|bodies| bodies.len() >= count)).await
}

#[tokio::test]
async fn a_key_acts_as_the_merchant_that_it_names_and_only_within_its_role() {
    let w = World::started().await;
    let platform = Platform::of(&w, "full").await;
    let order = || json!({ "amount": "3" });
    let payment = platform.post_as(" other ", "payments", order()).await.ok();
    assert_has(&payment, json!({ "merchant_id": "other", "destination_address": account("other") }));

    let cancel = format!("payments/{}/cancel", id(&payment));
    for path in ["payments", "addresses", "payouts", "events", "customers/bo/redact", &cancel] {
        platform.post(path, order()).await.refused(400, "merchant_required");
    }
    for path in ["overview", "statement", "customers/bo/binding"] {
        platform.request(Method::GET, path).reply().await.refused(400, "merchant_required");
    }
    platform.post_as("nobody", "payments", order()).await.refused(404, "merchant_not_found");
    platform.post_as("shop", &cancel, json!({})).await.refused(404, "payment_not_found");
    for name in ["", "*", "a b"] {
        platform.post_as(name, "endpoints", json!({ "url": w.receiver.url })).await.refused(400, "invalid_merchant");
    }
    platform.post_as("other", &cancel, json!({})).await.ok();
    let actions = platform.get(&format!("actions?payment_id={}", id(&payment))).await;
    assert_has(&actions["actions"][0], json!({ "merchant_id": "other", "key_name": "head office" }));

    let naming = |merchant| w.request(Method::GET, "/v1/payments").header("Lumenhook-Merchant", merchant).reply();
    naming("shop").await.ok();
    naming("other").await.refused(403, "forbidden");
    w.request(Method::GET, "/v1/platform/merchants").reply().await.refused(403, "forbidden");
    platform.post("keys", json!({})).await.refused(401, "unauthorized");
    w.admin(Method::POST, "/v1/merchants/*/keys", json!({})).await.refused(404, "merchant_not_found");
    assert_eq!(list(&w.admin(Method::GET, "/v1/merchants", Value::Null).await.ok()["merchants"]).len(), 2);

    let reader = Platform::of(&w, "read").await;
    reader.post_as("shop", "payments", order()).await.refused(403, "forbidden");
    reader.post("endpoints", json!({ "url": w.receiver.url })).await.refused(403, "forbidden");
    let seller = Platform::of(&w, "create").await;
    seller.post_as("shop", "payments", order()).await.ok();
    assert_eq!(seller.owners_in("payments", "").await, SELLERS);
    seller.request(Method::GET, "events").reply().await.refused(403, "forbidden");

    let keys = w.admin(Method::GET, "/v1/keys", Value::Null).await.ok();
    let full = list(&keys["keys"]).iter().find(|key| key["role"] == "full").unwrap();
    w.admin(Method::DELETE, &format!("/v1/keys/{}", text(&full["key_id"])), Value::Null).await.ok();
    platform.request(Method::GET, "payments").reply().await.refused(401, "unauthorized");
}

#[tokio::test]
async fn lists_searches_and_exports_cover_every_merchant() {
    let w = World::started().await;
    let platform = Platform::of(&w, "full").await;
    let mut hashes = Vec::new();
    let mut payment = Value::Null;
    for seller in SELLERS {
        let order = json!({ "amount": "3", "memo": "1001", "reference_id": "A-1", "customer_id": "bo" });
        payment = platform.post_as(seller, "payments", order).await.ok();
        platform.post_as(seller, "addresses", json!({ "customer_id": "bo" })).await.ok();
        platform.post_as(seller, "links", json!({ "amount": "1" })).await.ok();
        let payout = json!({ "amount": "1", "destination": payer(), "reference_id": "A-1" });
        platform.post_as(seller, "payouts", payout).await.ok();
        hashes.push(w.pay(&payment, "3"));
    }
    w.caught_up().await;

    for (plural, query) in [
        ("payments", "reference_id=A-1"),
        ("payments", "customer_id=bo&status=completed"),
        ("payments", "memo=1001"),
        ("transfers", "amount=3"),
        ("transfers", "memo=1001"),
        ("addresses", ""),
        ("addresses", "customer_id=bo"),
        ("links", ""),
        ("payouts", "status=pending"),
    ] {
        assert_eq!(platform.owners_in(plural, query).await, SELLERS, "{plural}?{query}");
        let own = w.get(&format!("/v1/{plural}?{query}")).await;
        assert_eq!(list(&own[plural]).len(), 1, "the shop's {plural}?{query}");
    }
    assert_eq!(platform.owners_in("transfers", &format!("tx_hash={}", hashes[0])).await, ["other"]);
    assert_eq!(platform.owners_in("transfers", &format!("payment_id={}", id(&payment))).await, ["shop"]);
    assert_eq!(platform.owners_in("transfers", "").await, ["other", "shop", "shop"]);

    let found = platform.get("search?q=a-1").await;
    assert_eq!((list(&found["payments"]).len(), list(&found["payouts"]).len()), (2, 2));
    let transfer = platform.get(&format!("search?q={}", hashes[0])).await["transfers"][0].take();
    assert_eq!(platform.get(&format!("transfers/{}", id(&transfer))).await, transfer);
    assert_eq!(platform.get(&format!("payments/{}", text(&transfer["payment_id"]))).await["merchant_id"], "other");

    let sheet = platform.request(Method::GET, "transfers?format=csv&amount=3").reply().await.text;
    let last_cells: Vec<_> = sheet.lines().filter_map(|line| line.rsplit('"').nth(1)).collect();
    assert_eq!(last_cells, ["merchant_id", "shop", "other"]);
    assert!(!w.request(Method::GET, "/v1/transfers?format=csv").reply().await.text.contains("merchant_id"));

    let merchants = platform.get("platform/merchants?q=OTH").await;
    assert_has(&merchants["merchants"][0], json!({ "id": "other", "pending_payouts": 1 }));
    assert_eq!(list(&merchants["merchants"]).len(), 1);
}

#[tokio::test]
async fn its_endpoint_gets_every_merchants_events_and_no_merchant_can_touch_it() {
    let w = World::started().await;
    let platform = Platform::of(&w, "full").await;
    let receiver = Receiver::start().await.unwrap();
    let endpoint = platform.post("endpoints", json!({ "url": receiver.url })).await.ok();

    let own_url = format!("{}/own", w.receiver.url);
    let order = json!({ "amount": "3", "customer_id": "bo", "metadata": { "cart": 7 }, "webhook_url": own_url });
    w.pay(&platform.post_as("other", "payments", order).await.ok(), "3");
    let payout = w.post("/v1/payouts", json!({ "amount": "2", "destination": payer() })).await.ok();
    let sent = Pay { from: shop().address(), to: payer(), ..lumens("2") };
    w.chain.close(vec![Tx::new(Op::Payment(sent), memo(&payout))]);
    w.post("/v1/events", json!({ "type": "order.shipped", "data": {} })).await.ok();

    let told = bodies(&receiver, 3).await;
    let named = |event: &str| told.iter().find(|body| body["event"] == event).unwrap();
    assert_eq!(*named("payment.completed"), w.webhook("payment.completed").await);
    assert_has(
        named("payment.completed"),
        json!({ "merchant_id": "other", "customer_id": "bo", "metadata": { "cart": 7 } }),
    );
    assert_has(named("payout.completed"), json!({ "merchant_id": "shop", "asset": "XLM", "destination": payer() }));
    assert_has(named("order.shipped"), json!({ "merchant_id": "shop" }));

    let delivery = platform.get("deliveries").await["deliveries"][0].take();
    for path in ["endpoints", "deliveries", "actions", "overview", "events"] {
        let seen = w.get(&format!("/v1/{path}")).await.to_string();
        assert!(!seen.contains(&receiver.url) && !seen.contains(id(&endpoint)), "{path}: {seen}");
    }
    let path = format!("/v1/endpoints/{}", id(&endpoint));
    w.request(Method::GET, &format!("{path}/secret")).reply().await.refused(404, "endpoint_not_found");
    w.request(Method::DELETE, &path).reply().await.refused(404, "endpoint_not_found");
    let redeliver = format!("deliveries/{}/redeliver", id(&delivery));
    w.post(&format!("/v1/{redeliver}"), Value::Null).await.refused(404, "delivery_not_found");
    platform.post(&redeliver, json!({})).await.ok();
    assert_eq!(list(&platform.get("endpoints").await["endpoints"]).len(), 1);
    assert_eq!(list(&platform.get("deliveries").await["deliveries"]).len(), 3);
}

#[tokio::test]
async fn its_feed_starts_with_the_past_and_replays_in_any_profile() {
    let w = World::started().await;
    for key in [KEY, OTHER_KEY] {
        let order = json!({ "amount": "4", "asset": "USDC", "memo": 17 });
        let payment = w.anonymous(Method::POST, "/v1/payments").bearer_auth(key).json(&order).reply().await.ok();
        w.pay(&payment, "4");
    }
    w.caught_up().await;
    let made = w.run(&["platform", "add-key"]).await.succeeded();
    let platform = Platform { w: &w, key: text(&serde_json::from_str::<Value>(&made).unwrap()["api_key"]).to_owned() };
    w.caught_up().await;
    assert_eq!(platform.owners_in("events", "type=payment.*").await, ["other", "shop", "shop", "shop"]);

    for profile in ["standard", "coinland", "comebackhere", "envelope"] {
        let receiver = Receiver::start().await.unwrap();
        let endpoint = platform.post("endpoints", json!({ "url": receiver.url, "profile": profile })).await.ok();
        let replay = format!("endpoints/{}/replay", id(&endpoint));
        assert_eq!(platform.post(&replay, json!({ "since": "2020-01-01" })).await.ok()["queued"], 4);

        let told = bodies(&receiver, 4).await;
        let owner =
            |body: &Value| format!("{}{}", text(&body["merchant_id"]), text(&body["data"]["metadata"]["merchantId"]));
        assert_eq!(Vec::from_iter(BTreeSet::from_iter(told.iter().map(owner))), SELLERS, "{profile}");
    }
    let deliveries = platform.get("deliveries").await;
    let keys: BTreeSet<_> = list(&deliveries["deliveries"]).iter().map(|it| text(&it["idempotency_key"])).collect();
    assert!(keys.contains("invoice_paid:shop:17") && keys.contains("invoice_paid:other:17"), "{keys:?}");
}

#[tokio::test]
async fn events_that_race_its_first_key_and_each_other_are_in_its_feed_once_and_in_time_order() {
    const EACH: usize = 40;
    let w = World::started().await;
    let raise_all = async |key: &str| {
        let to = if key == KEY { shop() } else { account("other") };
        for _ in 0..EACH {
            let event = json!({ "type": "order.shipped", "data": {} });
            w.anonymous(Method::POST, "/v1/events").bearer_auth(key).json(&event).reply().await.ok();
            w.chain.close(vec![Tx::new(Op::Payment(Pay { to: to.address(), ..lumens("1") }), Some(Memo::Id(1)))]);
        }
    };
    let (_, platform) = tokio::join!(join_all([KEY, OTHER_KEY].map(raise_all)), Platform::of(&w, "read"));

    for name in ["order.shipped", "transfer.unmatched"] {
        let all_of_them = async || {
            let events = platform.get(&format!("events?limit=100&type={name}")).await["events"].take();
            (list(&events).len() >= 2 * EACH).then_some(events)
        };
        let events = until(name, all_of_them).await;
        assert_eq!(BTreeSet::from_iter(list(&events).iter().map(|it| text(&it["event_id"]))).len(), 2 * EACH);
        let times = list(&events).iter().map(|it| text(&it["timestamp"]).parse::<lumenhook::domain::Time>().unwrap());
        assert!(times.is_sorted());
    }
    assert!(!w.log().contains("deadlock"), "{}", w.log());
}

#[tokio::test]
async fn an_erasure_reaches_its_copies_and_spares_another_merchants_customer() {
    let mut w = World::new().await;
    w.config["merchants"][0]["bind_customers"] = true.into();
    w.start().await;
    let platform = Platform::of(&w, "full").await;
    let receiver = Receiver::start().await.unwrap();
    platform.post("endpoints", json!({ "url": receiver.url, "profile": "envelope" })).await.ok();
    for seller in SELLERS {
        let order =
            json!({ "amount": "3", "customer_id": "user-7", "metadata": { "street": format!("{seller} lane") } });
        w.pay(&platform.post_as(seller, "payments", order).await.ok(), "3");
    }
    w.pay(&w.intent(json!({ "metadata": "a guest's lane", "reference_id": "guest" })).await, "10");
    let binding = w.webhook("binding.completed").await;
    bodies(&receiver, 4).await;

    w.post("/v1/customers/user-7/redact", Value::Null).await.ok();
    let guests = w.get("/v1/payments?reference_id=guest").await["payments"][0].take();
    w.post(&format!("/v1/payments/{}/redact", id(&guests)), Value::Null).await.ok();

    let mut kept = platform.get("events").await.to_string();
    for delivery in list(&platform.get("deliveries").await["deliveries"]) {
        kept += text(&platform.get(&format!("deliveries/{}", id(delivery))).await["body"]);
    }
    assert_eq!((kept.matches("user-7").count(), kept.matches("other lane").count()), (2, 2), "{kept}");
    let erased = ["shop lane", "guest's lane", text(&binding["binding_id"])];
    assert!(erased.iter().all(|trace| !kept.contains(trace)), "{kept}");
    assert_eq!(w.in_database_files(&erased), [""; 0]);
}

#[tokio::test]
async fn it_is_alerted_to_its_own_endpoint_and_to_each_merchants() {
    let mut w = World::new().await;
    let mailbox = Mailbox::start().await;
    w.config["email"] = mailbox.settings();
    w.config["alerts"] = json!({ "after_secs": 1 });
    w.start().await;
    let platform = Platform::of(&w, "full").await;
    let broken = Receiver::start().await.unwrap();
    broken.script(|_| answer(500));
    w.receiver.script(|_| answer(503));
    platform.post("endpoints", json!({ "url": broken.url })).await.ok();
    w.pay(&w.intent(json!({})).await, "10");

    let failing = async || {
        let alerts = platform.get("alerts").await;
        (list(&alerts["alerts"]).iter().filter(|alert| alert["kind"] == "endpoint_failing").count() == 2).then_some(())
    };
    until("both alerts", failing).await;
    let owners = platform.owners_in("alerts", "").await;
    assert!(owners.contains(&"*".to_owned()) && owners.contains(&"shop".to_owned()), "{owners:?}");
    assert!(!w.get("/v1/alerts").await.to_string().contains(&broken.url));
    assert_eq!(platform.get("platform").await["endpoint_troubles"][0]["kind"], "failing");

    platform.post("endpoints", json!({ "url": "mailto:staff@example.com" })).await.ok();
    assert!(mailbox.mail("HTTP 500").await.text.contains("/console#/endpoints"));
    assert!(mailbox.mail("HTTP 503").await.text.contains("/console?merchant=shop#/endpoints"));
}

#[tokio::test]
async fn a_seller_with_no_account_is_refused_from_the_first_payment() {
    for source in ["horizon", "rpc"] {
        let mut w = World::new().await;
        w.config["stellar"]["source"] = source.into();
        w.start().await;
        let platform = Platform::of(&w, "create").await;
        w.run(&["merchant", "add", "new", "--account", unfunded().as_str()]).await.succeeded();

        let orders = ["XLM", "USDC"].map(|asset| json!({ "amount": "3", "asset": asset }));
        for reply in join_all(orders.map(|order| platform.post_as("new", "payments", order))).await {
            reply.refused(400, "account_not_found");
        }
        platform.post_as("new", "addresses", json!({})).await.refused(400, "account_not_found");
        platform.post_as("shop", "payments", json!({ "amount": "3" })).await.ok();
    }
}

#[tokio::test]
async fn a_provider_that_denies_an_account_with_money_stops_no_sale() {
    let w = World::started().await;
    w.caught_up().await;
    w.node.change(|quirks| quirks.denied_accounts = vec![shop()]);
    let is_found_missing = async || {
        let merchant = w.admin(Method::GET, "/v1/merchants/shop", Value::Null).await.ok();
        merchant["warnings"] != json!([])
    };
    // A look is fresh for three seconds, and only then made again.
    tokio::time::sleep(std::time::Duration::from_millis(3100)).await;
    assert!(!is_found_missing().await);
    w.intent(json!({})).await;
}

#[tokio::test]
async fn nothing_is_sold_for_a_merchant_whose_account_has_passed_to_another() {
    let mut w = World::started().await;
    let platform = Platform::of(&w, "full").await;
    let link = platform.post_as("other", "links", json!({ "amount": "5" })).await.ok();
    let key = platform.key;
    let left = w.config["merchants"].as_array_mut().unwrap().remove(1);
    w.stop().await;
    w.start().await;
    w.admin(Method::POST, "/v1/merchants", json!({ "id": "next", "account": left["account"] })).await.ok();

    let platform = Platform { w: &w, key };
    let amount = json!({ "amount": "5" });
    let payout = json!({ "amount": "5", "destination": payer() });
    for (path, body) in [("payments", &amount), ("links", &amount), ("addresses", &json!({})), ("payouts", &payout)] {
        platform.post_as("other", path, body.clone()).await.refused(409, "merchant_disabled");
    }
    assert_eq!(w.anonymous(Method::POST, &format!("/l/{}", id(&link))).reply().await.status, 409);
    platform.post_as("next", "payments", amount).await.ok();
}
