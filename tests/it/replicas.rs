//! Several replicas on one PostgreSQL. These start a server of their own; `.ci/run` shows how.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    crashes::{audit, pay_all},
    support::{auditor::Facts, postgres::Cluster, *},
};

async fn replicas(cluster: &Cluster, count: usize) -> (World, Vec<Process>) {
    let mut w = World::on_sqlite().await;
    w.config["database"] = cluster.database().await.into();
    w.config["webhooks"]["timeout_secs"] = 2.into();
    let commands: Vec<_> = (0..count).map(|_| w.command(&["serve"])).collect();
    (w, join_all(commands.into_iter().map(Process::start)).await)
}

async fn post(w: &World, replica: &Process, path: &str, body: Value) -> Reply {
    w.client.post(format!("{}{path}", replica.url)).bearer_auth(KEY).json(&body).reply().await
}

/// The replica that is watching, taken out of the list.
async fn watching(replicas: &mut Vec<Process>) -> Process {
    let is_watching =
        |replica: &Process| replica.log().rfind("is watching the chain") > replica.log().rfind("has taken over");
    let place = until("a replica to watch", async || replicas.iter().position(is_watching)).await;
    replicas.remove(place)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn a_kill_a_freeze_and_a_database_restart_lose_nothing() {
    let cluster = Cluster::start();
    let mut facts = Facts::default();
    let (w, mut replicas) = replicas(&cluster, 3).await;
    let intents = join_all(
        (0..120).map(async |number| post(&w, &replicas[number % 3], "/payments", json!({ "amount": "12" })).await.ok()),
    )
    .await;
    let mut load = async |rounds| {
        for _ in 0..rounds {
            pay_all(&w, &intents, "1", &mut facts);
            tokio::time::sleep(Duration::from_millis(40)).await;
        }
    };
    let told = async |sequence: u32| {
        until("progress", async || {
            accepted(&w.receiver)
                .iter()
                .any(|hook| hook.body.contains(&format!("\"sequence\":{sequence},")))
                .then_some(())
        })
        .await
    };

    load(2).await;
    told(1).await;
    drop(watching(&mut replicas).await);
    load(2).await;
    told(4).await;

    let frozen = watching(&mut replicas).await;
    load(1).await;
    frozen.signal("STOP");
    load(2).await;
    told(7).await;
    load(1).await;
    frozen.signal("CONT");
    load(1).await;

    cluster.control("stop");
    load(2).await;
    post(&w, &frozen, "/payments", json!({ "amount": "1" })).await.refused(503, "database_unavailable");
    cluster.control("start");
    load(1).await;
    audit(&w, facts).await;
    for replica in [&frozen, &replicas[0]] {
        post(&w, replica, "/payments", json!({ "amount": "1" })).await.ok();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn idempotency_refund_caps_and_revocation_hold_across_replicas() {
    let cluster = Cluster::start();
    let (mut w, replicas) = replicas(&cluster, 2).await;
    w.start().await;
    let once = |number: usize| {
        w.client.post(format!("{}/payments", replicas[number % 2].url)).bearer_auth(KEY).header("Idempotency-Key", "k")
    };
    let made = join_all((0..12).map(|number| once(number).json(&json!({ "amount": "10" })).reply())).await;
    assert_eq!(made.iter().filter(|reply| reply.status == 201).count(), 1);

    let intent = made[0].json();
    w.pay(&intent, "10");
    w.story(&intent, &["completed 10.00"]).await;
    let path = format!("/payments/{}/refunds", id(&intent));
    let refunds = join_all(
        (0..12).map(|number| post(&w, &replicas[number % 2], &path, json!({ "destination": payer(), "amount": "3" }))),
    )
    .await;
    assert_eq!(refunds.iter().filter(|reply| reply.status == 201).count(), 3);

    w.config["merchants"][0]["api_key"] = ADMIN.into();
    w.start().await;
    post(&w, &replicas[0], "/payments", json!({ "amount": "1" })).await.refused(401, "unauthorized");
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn a_sqlite_database_is_copied_whole_and_carries_on() {
    let cluster = Cluster::start();
    let mut w = World::on_sqlite().await;
    w.start().await;
    let intents = join_all((0..600).map(|_| w.intent(json!({})))).await;
    w.pay(&intents[0], "4");
    w.delivery("delivered").await;
    let url = cluster.database().await;
    let before = w.get("/payments?limit=100").await["payments"].clone();
    w.run(&["copy-to-postgres", &url]).await.failed_with(&["stop the service"]);
    w.stop().await;
    assert!(w.run(&["copy-to-postgres", &url]).await.succeeded().contains("600 rows, amounts add up to 6000.00"));
    w.run(&["copy-to-postgres", &url]).await.failed_with(&["must be empty"]);
    w.run(&["copy-to-postgres", &url.replace("127.0.0.1", "localhost")]).await.failed_with(&["certificate"]);

    w.config["database"] = url.into();
    w.start().await;
    let after = w.request(Method::GET, "/payments?limit=100").reply().await.ok();
    assert!(list(&after["payments"]).iter().map(id).eq(list(&before).iter().map(id)));
    w.pay(&intents[0], "6");
    w.story(&intents[0], &["underpaid 4.00", "completed 10.00"]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn another_replica_takes_over_an_attempt_when_its_lease_runs_out() {
    let cluster = Cluster::start();
    let (mut w, _) = replicas(&cluster, 0).await;
    // So that only the lease, and no sweep, can bring the attempt back.
    w.env.push(("WEBHOOK_REDRIVE_INTERVAL_SECS", "3600".into()));
    for round in 0..3 {
        let [first, second] = [w.command(&["serve"]), w.command(&["serve"])].map(Process::start);
        let (first, second) = tokio::join!(first, second);
        w.receiver.script(|_| lumenhook::sandbox::Answer { after: Duration::from_secs(600), ..answer(500) });
        let before = w.receiver.received.borrow().len();
        post(&w, &first, "/v1/events", json!({ "type": "a.b", "data": {} })).await.ok();
        w.receiver.nth(before).await;
        w.receiver.script(|_| answer(200));
        drop(first);
        until("the attempt", async || (accepted(&w.receiver).len() > round).then_some(())).await;
        second.stop().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn an_alert_is_mailed_once_though_its_replica_dies() {
    let cluster = Cluster::start();
    let mailbox = mailbox::Mailbox::start().await;
    let mut w = World::on_sqlite().await;
    w.config["database"] = cluster.database().await.into();
    w.config["email"] = mailbox.settings();
    w.config["alerts"] = json!({ "after_secs": 1 });
    let mut replicas = join_all([(); 2].map(|()| Process::start(w.command(&["serve"])))).await;
    let first = watching(&mut replicas).await;
    w.process = replicas.pop();

    w.post("/v1/endpoints", json!({ "url": "mailto:owner@example.com" })).await.ok();
    w.receiver.script(|_| answer(500));
    w.pay(&w.intent(json!({})).await, "10");
    mailbox.mail("are not arriving").await;
    drop(first);
    w.caught_up().await;
    w.receiver.script(|_| answer(200));
    mailbox.mail("are no longer failing").await;

    let events = w.get("/v1/events?type=alert.*").await;
    let told = list(&events["events"]).iter().filter(|event| event["data"]["kind"] == "endpoint_failing");
    assert_eq!(Vec::from_iter(told.map(|event| text(&event["type"]))), ["alert.raised", "alert.cleared"]);
}
