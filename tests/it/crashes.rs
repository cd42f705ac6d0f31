//! The process under `kill -9`, and with a disk that is full.

use std::time::Duration;

use lumenhook::{sandbox::Tx, service::open_books};
use serde_json::{Value, json};

use crate::support::{
    auditor::{Accepted, Facts, Stored, Truth},
    *,
};

const USUAL_KILLS: usize = 12;

/// Pays each intent `amount` in one ledger, and notes it for the auditor.
pub fn pay_all(w: &World, intents: &[Value], amount: &str, facts: &mut Facts) {
    let hashes = w.chain.close(intents.iter().map(|intent| payment(intent, amount)).collect::<Vec<Tx>>());
    facts.chain.extend(intents.iter().zip(hashes).map(|(intent, tx_hash)| Truth {
        account: shop().to_string(),
        is_incoming: true,
        tx_hash,
        stroops: lumens(amount).amount.stroops(),
        asset: "XLM".into(),
        intent: Some(id(intent).into()),
        ..Truth::default()
    }));
}

/// Waits until every payment has had its webhook and the queue is empty, and then audits.
pub async fn audit(w: &World, mut facts: Facts) {
    let store = open_books(&w.settings()).await.unwrap().store;
    let is_done = |stored: &Stored| {
        stored.events.len() >= facts.chain.len()
            && stored.deliveries.iter().all(|delivery| delivery.status.as_str() == "delivered")
    };
    until("a webhook for each payment", async || (accepted(&w.receiver).len() >= facts.chain.len()).then_some(()))
        .await;
    let stored = until("the queue to drain", async || Some(Stored::load(&store).await).filter(is_done)).await;
    facts.accepted = accepted(&w.receiver)
        .iter()
        .map(|hook| Accepted { endpoint: "default".into(), body: hook.json(), was_recorded: true })
        .collect();
    stored.audit(&facts).unwrap();
}

/// `KILLS=200 cargo test killed` runs more.
#[tokio::test(flavor = "multi_thread")]
async fn killed_again_and_again_under_load() {
    let kills = std::env::var("KILLS").map_or(USUAL_KILLS, |kills| kills.parse().unwrap());
    let mut w = World::new().await;
    let mut facts = Facts::default();
    let mut rng = fastrand::Rng::with_seed(1);
    w.config["webhooks"]["timeout_secs"] = 2.into();
    w.start().await;
    let mut half_paid = Vec::new();
    for _ in 0..kills {
        let fresh = futures_util::future::join_all((0..30).map(|_| w.intent(json!({})))).await;
        pay_all(&w, &fresh, "4", &mut facts);
        pay_all(&w, &std::mem::replace(&mut half_paid, fresh), "6", &mut facts);
        tokio::time::sleep(Duration::from_millis(rng.u64(0..60))).await;
        w.launch().await;
    }
    audit(&w, facts).await;
}

/// A limit on the size of files makes every write fail as a full disk does, and needs no root.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_refuses_writes_and_loses_nothing() {
    let mut w = World::on_sqlite().await;
    let mut facts = Facts::default();
    w.start().await;
    let intents = futures_util::future::join_all((0..20).map(|_| w.intent(json!({})))).await;
    let process = w.process.as_ref().unwrap();
    let allow = |bytes| {
        rlimit::prlimit(process.id() as _, rlimit::Resource::FSIZE, Some((bytes, rlimit::INFINITY)), None).unwrap()
    };

    pay_all(&w, &intents, "4", &mut facts);
    w.receiver.nth(0).await;
    allow(1);
    pay_all(&w, &intents, "6", &mut facts);
    w.post("/payments", json!({ "amount": "1" })).await.refused(503, "database_unavailable");
    until("the watcher to say so", async || {
        process.log().lines().any(|line| line.contains("cannot read on") && line.contains("disk")).then_some(())
    })
    .await;
    assert_eq!(w.get("/payments?status=completed").await["payments"], json!([]));
    assert!(accepted(&w.receiver).iter().all(|hook| hook.json()["status"] == "underpaid"));

    allow(rlimit::INFINITY);
    audit(&w, facts).await;
}
