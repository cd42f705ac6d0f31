//! A database that has grown, and a network checkpoint with many accounts.

use std::time::{Duration, Instant};

use lumenhook::{
    books::MerchantTx,
    clock::Clock,
    domain::{Event, IntentRequest, MerchantId},
    merchants::{EndpointChange, Endpoints},
    sandbox::{Op, Pay, Receiver, Tx, account, contract},
    service::open_books,
};
use serde_json::json;

use crate::{intents, median, one_payment_ms, report, support::*, usage, warm_up};

const LISTS: [&str; 8] = [
    "payments",
    "payments?status=expired",
    "payments?reference_id=x",
    "transfers",
    "deliveries",
    "deliveries?status=failed",
    "events",
    "overview",
];
/// The public network closes a ledger about this often.
const LEDGER_TIME: f64 = 5.0;

async fn responsiveness(w: &World, label: &str) {
    report(&format!("{label}: one_payment_ms"), one_payment_ms(w).await);
    for list in LISTS {
        let mut times = Vec::new();
        for _ in 0..21 {
            let started = Instant::now();
            w.get(&format!("/v1/{list}")).await;
            times.push(started.elapsed());
        }
        report(&format!("{label}: {list} ms"), median(times));
    }
    let before = usage(w).0;
    tokio::time::sleep(Duration::from_secs(10)).await;
    report(&format!("{label}: idle_cpu_percent"), (usage(w).0 - before) * 10.0);
}

/// Before and after a million open intents, and 100,000 deliveries that wait on a dead endpoint.
pub async fn crowded() {
    let mut w = World::on_sqlite().await;
    let dead = Receiver::start().await.unwrap();
    w.config["webhooks"] = json!({ "allow_private_targets": true });
    dead.script(|_| answer(503));
    w.start().await;
    one_payment_ms(&w).await;
    responsiveness(&w, "small").await;
    w.stop().await;

    let bookkeeper = open_books(&w.settings()).await.unwrap();
    let shop = MerchantId::unchecked("shop");
    let url = Some(dead.url.clone());
    bookkeeper
        .transact(&shop, |tx| {
            Endpoints::of(tx.db, &tx.merchant, &mut tx.context).create(EndpointChange { url, ..Default::default() })
        })
        .await
        .unwrap();
    let fill = |tx: &mut MerchantTx| -> lumenhook::Result<()> {
        let request: IntentRequest = serde_json::from_str(r#"{"amount": 10}"#).unwrap();
        for _ in 0..10_000 {
            // As through the API, where only a few intents share a millisecond.
            tx.context.now = Clock::default().now();
            tx.create_intent(&request, Default::default())?;
        }
        for _ in 0..1000 {
            tx.reconciler.events.push(Event::own(
                &tx.merchant.id,
                "a.b",
                serde_json::from_str("{}").unwrap(),
                &mut tx.context,
            )?);
        }
        Ok(())
    };
    for _ in 0..100 {
        bookkeeper.transact(&shop, fill).await.unwrap();
    }
    drop(bookkeeper);
    let delivered = w.receiver.received.borrow().len();
    w.start().await;
    w.receiver.nth(delivered + 99_999).await;
    tokio::time::sleep(Duration::from_secs(5)).await;
    responsiveness(&w, "crowded").await;
}

/// Their ids are `m0`, `m1` and so on.
pub fn add_merchants(w: &mut World, count: usize) {
    let crowd = (0..count).map(|n| {
        json!({
            "id": format!("m{n}"),
            "account": account(&format!("m{n}")),
            "api_key": format!("{n:040}"),
            "webhook_secret": SECRET,
        })
    });
    w.config["merchants"].as_array_mut().unwrap().extend(crowd);
}

/// 10,000 accounts, against ledgers of 1,000 payments and 2,000 contract calls of 16 KB each.
pub async fn accounts() {
    const LEDGERS: usize = 20;
    const OURS_PER_LEDGER: usize = 50;
    for source in ["horizon", "rpc"] {
        let mut w = World::on_sqlite().await;
        add_merchants(&mut w, 9998);
        w.config["stellar"]["source"] = source.into();
        w.start().await;
        let last = intents(&w, 1).await.remove(0);
        w.stop().await;

        for ledger in 0..LEDGERS {
            let to = |n: usize| {
                account(&if n < OURS_PER_LEDGER {
                    format!("m{}", ledger * OURS_PER_LEDGER + n)
                } else {
                    format!("stranger {n}")
                })
                .address()
            };
            let payments = (0..1000).map(|n| Op::Payment(Pay { to: to(n), ..lumens("1") }));
            let calls = (1000..3000)
                .map(|n| Op::Call(vec![Pay { from: contract("pool"), to: to(n), ..lumens("1") }], Vec::new()));
            w.chain.close(payments.chain(calls).map(|op| Tx::new(op, None)).collect());
        }
        w.pay(&last, "10");
        warm_up(&w);
        let everything = json!({
            "method": "getEvents",
            "params": { "startLedger": 2_000_000, "filters": [{ "contractIds": [] }] },
        });
        w.node.answer(&"http://node/".parse().unwrap(), Some(&everything.to_string()));
        w.node.change(|quirks| quirks.call_padding = 14_000);

        w.launch().await;
        let started = Instant::now();
        let took = w.receiver.nth(0).await.unwrap().at - started;
        report(&format!("{source}: times_faster_than_the_network"), LEDGERS as f64 * LEDGER_TIME / took.as_secs_f64());
        report(&format!("{source}: peak_mib"), usage(&w).1);
    }
}
