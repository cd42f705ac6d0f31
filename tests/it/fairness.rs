//! No payer, merchant or client makes another wait. These judge by order and counts; `cargo bench` has the times.

use std::{collections::HashSet, time::Duration};

use futures_util::future::join_all;
use lumenhook::{
    domain::{Checkpoint, WatchScope},
    domain::{MerchantId, Refusal},
    sandbox::{Answer, Op, Pay, Receiver, Tx, account},
    service::open_books,
};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpSocket};

use crate::support::{staging::SOURCES, *};

fn flood(count: usize, amount: &str, reference: Option<&Value>) -> Vec<Tx> {
    let hundred = Tx { ops: vec![Op::Payment(lumens(amount)); 100], memo: reference.and_then(memo), ..Tx::default() };
    vec![hundred; count / 100]
}

#[tokio::test]
async fn a_payment_goes_ahead_of_stray_money_that_came_first() {
    let w = World::started().await;
    w.post("/v1/endpoints/default/pause", Value::Null).await.ok();
    w.chain.close(flood(500, "0.01", None));
    w.caught_up().await;
    w.post("/v1/endpoints/default/resume", Value::Null).await.ok();

    w.webhooks("transfer.unmatched", 500).await;
    let place = accepted(&w.receiver).iter().position(|hook| hook.json()["event"] == "payment.completed");
    assert!(place.is_some_and(|place| place < 250), "it came as number {place:?}");
}

#[tokio::test]
async fn pages_of_large_items_end_early_and_leave_nothing_out() {
    let w = World::started().await;
    let intents = join_all((0..12).map(|_| w.intent(json!({ "customer_id": "ada" })))).await;
    for intent in &intents {
        w.chain.close(flood(200, "0.0000001", Some(intent)));
    }
    w.caught_up().await;
    let large = json!({ "type": "large", "data": { "text": "a".repeat(30_000) } });
    for _ in 0..40 {
        w.post("/v1/events", large.clone()).await.ok();
    }

    let lists = [
        ("payments?customer_id=ada", "payments", "id", 12),
        ("search?q=ada", "payments", "id", 12),
        ("events?type=large", "events", "event_id", 40),
    ];
    for (query, plural, key, count) in lists {
        let mut seen = HashSet::new();
        let mut cursor = String::new();
        loop {
            let reply = w.request(Method::GET, &format!("/v1/{query}&limit=100{cursor}")).reply().await;
            assert!(reply.text.len() < 700 * 1024, "{query}: {} bytes", reply.text.len());
            let page = reply.ok();
            for item in list(&page[plural]) {
                assert!(seen.insert(text(&item[key]).to_owned()), "{query} repeats an item");
            }
            let Some(next) = page["next_cursor"].as_str() else { break };
            cursor = format!("&cursor={next}");
        }
        assert_eq!(seen.len(), count, "{query}");
    }
}

#[tokio::test]
async fn accepting_credits_every_late_transfer_across_ledgers_and_the_first_two_hundred_of_dust() {
    let w = World::started().await;
    let intent = w.intent(json!({ "ttl_secs": 1 })).await;
    w.story(&intent, &["expired"]).await;
    for count in [500, 100, 300] {
        w.chain.close(flood(count, "0.01", Some(&intent)));
    }
    w.chain.close(flood(300, "0.001", Some(&intent)));
    let last = w.pay(&intent, "0.8");
    w.caught_up().await;

    let path = format!("/v1/payments/{}/accept", id(&intent));
    assert_eq!(w.get(&path).await["paid_amount"], "10.00");
    assert_has(&w.post(&path, Value::Null).await.ok(), json!({ "paid_amount": "10.00", "tx_hash": last }));
    assert_eq!(w.transfers("unmatched").await, Vec::<String>::new());
}

#[tokio::test]
async fn newcomers_join_the_shared_checkpoint_without_moving_it_back() {
    for source in SOURCES {
        let mut w = World::of_one_account(source).await;
        w.add_merchants(11);
        w.start().await;
        w.caught_up().await;
        w.read_for_good().await;
        w.sql(if text(&w.config["database"]).starts_with("postgres://") { NO_REWIND_ON_POSTGRES } else { NO_REWIND })
            .await;

        let mut keys = Vec::new();
        for name in ["first", "second", "third"] {
            let merchant = json!({ "id": name, "account": account(name) });
            keys.push(text(&w.admin(Method::POST, "/v1/merchants", merchant).await.ok()["api_key"]).to_owned());
        }
        // They are paid before, during and after the change of checkpoints.
        let pay_all = || {
            let to = |name| Tx::new(Op::Payment(Pay { to: account(name).address(), ..lumens("1") }), None);
            w.chain.close(vec![to("first"), to("second"), to("third")]);
        };
        let store = lumenhook::service::open_books(&w.settings()).await.unwrap().store;
        let mut payments = 1;
        until("the newcomers to join", async || {
            if payments < 90 {
                pay_all();
                payments += 1;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
            let checkpoints = store.read(|db| db.checkpoints()).await.unwrap();
            matches!(checkpoints[..], [Checkpoint { scope: WatchScope::Network, .. }]).then_some(())
        })
        .await;
        pay_all();
        w.caught_up().await;

        for key in keys {
            let page = w.anonymous(Method::GET, "/v1/transfers?limit=100").bearer_auth(key).reply().await.ok();
            assert_eq!(list(&page["transfers"]).len(), payments, "{source}");
        }
    }
}

/// A commit that would move the network's cursor back, or give up its proof, fails.
const NO_REWIND: &str = "CREATE TRIGGER no_rewind BEFORE UPDATE ON checkpoints
    WHEN old.scope = '*' AND (new.cursor < old.cursor OR new.start_at IS NOT NULL)
    BEGIN SELECT RAISE(ABORT, 'the shared checkpoint was set back'); END";
const NO_REWIND_ON_POSTGRES: &str = "ALTER TABLE checkpoints ADD CHECK (scope <> '*' OR start_at IS NULL)";

#[tokio::test]
async fn origins_that_hang_leave_the_endpoint_its_turn() {
    let mut w = World::new().await;
    w.config["webhooks"]["timeout_secs"] = 300.into();
    w.start().await;
    let mut hanging = Vec::new();
    for _ in 0..12 {
        let receiver = Receiver::start().await.unwrap();
        receiver.script(|_| Answer { after: Duration::from_secs(600), ..answer(200) });
        let intents = join_all((0..32).map(|_| w.intent(json!({ "webhook_url": receiver.url })))).await;
        w.chain.close(intents.iter().map(|intent| payment(intent, "10")).collect());
        receiver.nth(0).await;
        hanging.push(receiver);
    }

    // Only its first request is answered, so the others can arrive only side by side.
    let mut waits = [Duration::ZERO].into_iter();
    w.receiver.script(move |_| Answer { after: waits.next().unwrap_or(Duration::from_secs(600)), ..answer(200) });
    let intents = join_all((0..30).map(|_| w.intent(json!({})))).await;
    w.chain.close(intents.iter().map(|intent| payment(intent, "10")).collect());
    w.webhooks("payment.completed", 30).await;
}

#[tokio::test]
async fn strangers_cannot_spend_a_payers_or_a_monitors_limit() {
    let mut w = World::new().await;
    w.config["limits"] = json!({ "requests_per_sec": 1, "trusted_proxies": [" 127.0.0.0/8 "] });
    w.start().await;
    let page = format!("/pay/{}", id(&w.intent(json!({})).await));
    let from = async |address: &str, path: &str| {
        w.anonymous(Method::GET, path).header("X-Forwarded-For", address).header("Accept-Language", "de").reply().await
    };

    let refusal =
        until("a refusal", async || Some(from("192.0.2.1", "/pay/none").await).filter(|reply| reply.status == 429))
            .await;
    assert!(refusal.text.contains("<h1>Einen Moment</h1>") && refusal.headers.contains_key("refresh"));
    for path in [page.as_str(), "/metrics", "/assets/base.css"] {
        assert_eq!(from("192.0.2.1", path).await.status, 200, "{path}");
    }
    for number in 2..30 {
        assert_eq!(from(&format!("192.0.2.1, 198.51.100.{number}"), "/pay/none").await.status, 404);
    }
}

#[tokio::test]
async fn a_client_that_never_reads_is_dropped() {
    let w = World::started().await;
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(1024).unwrap();
    let address = w.process.as_ref().unwrap().url.trim_start_matches("http://").parse().unwrap();
    let mut client = socket.connect(address).await.unwrap();
    client.write_all("GET /openapi.json HTTP/1.1\r\nHost: here\r\n\r\n".repeat(50).as_bytes()).await.unwrap();
    until("a reset", async || client.take_error().unwrap()).await;
}

/// Many at once, so that they share commits. A job that reads after its write has sent that write to the server.
#[tokio::test]
async fn a_job_that_fails_takes_back_its_own_writes_and_no_others() {
    let w = World::started().await;
    let bookkeeper = open_books(&w.settings()).await.unwrap();
    let merchant = MerchantId::unchecked("shop");
    let fails = |number: usize| number.is_multiple_of(3);
    let job = |number: usize| {
        bookkeeper.transact(&merchant, move |tx| -> lumenhook::Result<()> {
            let request = serde_json::from_value(json!({ "amount": "1", "reference_id": number.to_string() })).unwrap();
            let intent = tx.create_intent(&request, Default::default())?;
            if number.is_multiple_of(2) {
                assert!(tx.db.any_intent(&intent.id)?.is_some());
            }
            if fails(number) {
                return Err(Refusal::conflict("changed", "the job fails after its write").into());
            }
            Ok(())
        })
    };
    let outcomes = join_all((0..96).map(job)).await;

    let page = w.get("/v1/payments?limit=100").await;
    let stored: Vec<_> = list(&page["payments"]).iter().map(|intent| text(&intent["reference_id"])).collect();
    for (number, outcome) in outcomes.iter().enumerate() {
        assert_eq!(outcome.is_err(), fails(number), "{number}");
        assert_eq!(stored.contains(&number.to_string().as_str()), !fails(number), "{number}");
    }
}
