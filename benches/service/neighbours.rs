//! How long one payer, merchant or client can make another wait.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use lumenhook::sandbox::{Answer, Op, Pay, Receiver, Tx, account};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpSocket, time::sleep};

use crate::{
    intents, median, millis, report,
    support::{postgres::Cluster, *},
    time_to_webhooks, usage,
};

const FOR_EVER: Duration = Duration::from_secs(600);

pub async fn measure(only: Option<&str>) {
    rlimit::increase_nofile_limit(65_536).unwrap();
    let cases: [(&str, futures_util::future::LocalBoxFuture<()>); 7] = [
        ("spam", Box::pin(spam())),
        ("sign-ups", Box::pin(sign_ups())),
        ("slow-endpoints", Box::pin(slow_endpoints())),
        ("dust", Box::pin(dust())),
        ("deaf-clients", Box::pin(deaf_clients())),
        ("proxy", Box::pin(proxy())),
        ("busy-merchant", Box::pin(busy_merchant())),
    ];
    for (name, case) in cases {
        if only.is_none_or(|only| only == name) {
            case.await;
        }
    }
}

/// In ledgers of 1,000 operations.
pub fn flood(w: &World, count: usize, pay: &Pay, reference: Option<&Value>) {
    let hundred = Tx { ops: vec![Op::Payment(pay.clone()); 100], memo: reference.and_then(memo), ..Tx::default() };
    for ledger in vec![hundred; count / 100].chunks(10) {
        w.chain.close(ledger.to_vec());
    }
}

fn answers_after(receiver: &Receiver, after: Duration) {
    receiver.script(move |_| Answer { after, ..answer(200) });
}

async fn time_to_completion(w: &World, intent: &Value) -> Duration {
    let mut next = w.receiver.received.borrow().len();
    w.pay(intent, "10");
    let paid = Instant::now();
    loop {
        let hook = w.receiver.nth(next).await.unwrap();
        if hook.body.contains(id(intent)) {
            return hook.at - paid;
        }
        next += 1;
    }
}

async fn spam() {
    let w = World::started().await;
    answers_after(&w.receiver, Duration::from_millis(200));
    let intent = w.intent(json!({})).await;
    flood(&w, 10_000, &lumens("0.01"), None);
    until("the spam to be stored", async || {
        let metrics = w.anonymous(Method::GET, "/metrics").reply().await.text;
        metrics.contains("no_reference\"} 10000").then_some(())
    })
    .await;
    report("spam: payment_ms", millis(time_to_completion(&w, &intent).await));
}

/// The network carries 500 payments a second, and is polled once a second.
async fn sign_ups() {
    let mut w = World::on_sqlite().await;
    w.add_merchants(20);
    w.start().await;
    let elsewhere = Pay { to: account("stranger").address(), ..lumens("1") };
    for (label, signs_up) in [("quiet", false), ("one every 2 s", true)] {
        let mut times = Vec::new();
        for (number, intent) in intents(&w, 20).await.iter().enumerate() {
            let next = tokio::time::Instant::now() + Duration::from_secs(2);
            if signs_up {
                let name = format!("new-{number}");
                w.admin(Method::POST, "/v1/merchants", json!({ "id": name, "account": account(&name) })).await.ok();
            }
            flood(&w, 1000, &elsewhere, None);
            times.push(time_to_completion(&w, intent).await);
            tokio::time::sleep_until(next).await;
        }
        report(&format!("sign-ups, {label}: worst_payment_ms"), millis(*times.iter().max().unwrap()));
    }
}

async fn slow_endpoints() {
    let mut w = World::on_sqlite().await;
    w.add_merchants(10);
    w.start().await;
    answers_after(&w.receiver, Duration::from_millis(50));
    let measure = async |label: &str| {
        let waiting = intents(&w, 200).await;
        let before = w.receiver.received.borrow().len();
        time_to_webhooks(&w, &waiting).await;
        // From the first webhook, since the network is polled.
        let hooks = w.receiver.received.borrow();
        report(&format!("{label}: 200_webhooks_ms"), millis(hooks[before + 199].at - hooks[before].at));
    };
    measure("alone").await;

    let slow = Receiver::start().await.unwrap();
    answers_after(&slow, Duration::from_secs(8));
    for number in 0..10 {
        let post = async |path, body: Value| {
            w.anonymous(Method::POST, path).bearer_auth(format!("{number:040}")).json(&body).reply().await.ok()
        };
        join_all((0..19).map(|_| post("/v1/endpoints", json!({ "url": slow.url })))).await;
        join_all((0..100).map(|_| post("/v1/events", json!({ "type": "a.b", "data": {} })))).await;
    }
    slow.nth(2000).await;
    measure("beside 190 slow endpoints").await;

    let mut hanging = Vec::new();
    let mut waiting = Vec::new();
    for _ in 0..1500 {
        let receiver = Receiver::start().await.unwrap();
        answers_after(&receiver, FOR_EVER);
        waiting.push(w.intent(json!({ "webhook_url": receiver.url })).await);
        hanging.push(receiver);
    }
    w.chain.close(waiting.iter().map(|intent| payment(intent, "10")).collect());
    join_all(hanging.iter().map(|receiver| receiver.nth(0))).await;
    measure("and 1,500 hanging origins").await;
}

async fn dust() {
    let w = World::started().await;
    for intent in intents(&w, 100).await {
        flood(&w, 200, &lumens("0.0000001"), Some(&intent));
    }
    w.caught_up().await;
    let page = || w.request(Method::GET, "/v1/payments?limit=100");
    report("dust: page_kib", page().reply().await.text.len() as f64 / 1024.0);

    let others_list = async {
        sleep(Duration::from_millis(20)).await;
        let started = Instant::now();
        w.anonymous(Method::GET, "/v1/payments").bearer_auth(OTHER_KEY).reply().await.ok();
        started.elapsed()
    };
    let (_unread, took) = tokio::join!(join_all((0..40).map(|_| page().send())), others_list);
    report("dust: other_list_beside_40_pages_ms", millis(took));
    report("dust: peak_mib", usage(&w).1);
}

async fn deaf_clients() {
    let w = World::started().await;
    let address = w.process.as_ref().unwrap().url.trim_start_matches("http://").parse().unwrap();
    let mut clients = Vec::new();
    for _ in 0..4096 {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(1024).unwrap();
        let mut client = socket.connect(address).await.unwrap();
        client.write_all("GET /openapi.json HTTP/1.1\r\nHost: here\r\n\r\n".repeat(5).as_bytes()).await.ok();
        clients.push(client);
    }
    let started = Instant::now();
    let is_dropped = |client: &tokio::net::TcpStream| client.peer_addr().is_err();
    until("a reset", async || is_dropped(&clients[4000]).then_some(())).await;
    report("deaf clients: dropped_after_secs", started.elapsed().as_secs_f64());
    report("deaf clients: peak_mib", usage(&w).1);
}

/// A thousand pages poll at their real pace, through one proxy and under the default limit.
async fn proxy() {
    let mut w = World::on_sqlite().await;
    w.start().await;
    let pages = intents(&w, 1000).await;
    w.config["limits"] = json!({ "trusted_proxies": ["127.0.0.1"] });
    w.start().await;
    let poll = async |(number, intent): (usize, &Value)| {
        let mut refusals = 0;
        for _ in 0..6 {
            sleep(Duration::from_millis(1500)).await;
            let request = w.anonymous(Method::GET, &format!("/pay/{}/status", id(intent)));
            let address = format!("10.0.{}.{}", number / 250, number % 250);
            if request.header("X-Forwarded-For", address).reply().await.status != 200 {
                refusals += 1;
            }
        }
        refusals
    };
    report(
        "proxy: refused_of_6000",
        join_all(pages.iter().enumerate().map(poll)).await.into_iter().sum::<i32>().into(),
    );
}

async fn busy_merchant() {
    let cluster = Cluster::start();
    let w = &mut World::on_sqlite().await;
    w.config["database"] = cluster.database().await.into();
    w.start().await;
    let others_intents = async || {
        let mut times = Vec::new();
        for _ in 0..41 {
            sleep(Duration::from_millis(50)).await;
            let started = Instant::now();
            let request = w.anonymous(Method::POST, "/v1/payments").bearer_auth(OTHER_KEY);
            request.json(&json!({ "amount": "1" })).reply().await.ok();
            times.push(started.elapsed());
        }
        median(times)
    };
    report("postgres, alone: intent_ms", others_intents().await);
    let (_, beside) = tokio::join!(intents(w, 10_000), others_intents());
    report("postgres, beside 32 busy callers: intent_ms", beside);
}
