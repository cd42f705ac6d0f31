//! Keeps scans and whole sorts off every path whose table grows without bound.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use lumenhook::{
    domain::{Amount, DeliveryStatus, EndpointId, Reason, State, Time, TransferStatus},
    store::{
        Connection, DeliveryFilter, Dialect, IntentFilter, Result, Row, Signal, Sqlite, TransferFilter, Value, Window,
    },
};

use crate::{support::*, upkeep::Clockwork};

type Plans = Arc<Mutex<BTreeMap<String, Vec<String>>>>;

/// Asks SQLite for the plan of every statement that passes through it.
struct Explaining(Sqlite, Plans);

impl Explaining {
    fn explain(&mut self, sql: &str, params: &[Value<'_>]) -> Result<&mut Sqlite> {
        let mut steps = Vec::new();
        self.0.query(&format!("EXPLAIN QUERY PLAN {sql}"), params, &mut |row| {
            row.get(3).map(|step| steps.push(format!("{step:?}")))
        })?;
        self.1.lock().unwrap().insert(sql.into(), steps);
        Ok(&mut self.0)
    }
}

impl Connection for Explaining {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn begin(&mut self, writes: bool) -> Result<()> {
        self.0.begin(writes)
    }

    fn commit(&mut self, signals: &HashSet<Signal>) -> Result<()> {
        self.0.commit(signals)
    }

    fn rollback(&mut self) {
        self.0.rollback();
    }

    fn change(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.explain(sql, params)?.change(sql, params)
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.explain(sql, params)?.query(sql, params, each)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.0.script(sql)
    }
}

async fn exercise(c: &Clockwork) {
    let intent = c.intent(r#"{"amount": 10, "customer_id": "ada", "reference_id": "order"}"#).await;
    let short = c.intent(r#"{"amount": 10, "ttl_secs": 1, "reference_id": "order"}"#).await;
    c.after(Duration::ZERO, &[(&intent, "4"), (&short, "1")]).await;
    c.deliver("payment.underpaid").await;
    c.after(Duration::from_mins(1), &[(&intent, "6"), (&intent, "1")]).await;
    c.after(Duration::from_mins(11), &[]).await;
    c.deliver("payment.underpaid").await;
    c.queue.redeliver(&c.merchant, None, Window::default()).await.unwrap();
    let (merchant, id) = (c.merchant.clone(), intent.id.clone());
    c.keeper
        .work(&c.merchant, move |work| work.accept(&short.id, true).and_then(|_| work.revoke("ada")))
        .await
        .unwrap();
    let lists = c.keeper.store.read(move |db| {
        let (window, text) = (Window::first(10), Some("ab".repeat(32)));
        for filter in [
            IntentFilter { state: Some(State::Pending), ..Default::default() },
            IntentFilter { reference_id: text.clone(), ..Default::default() },
            IntentFilter { customer_id: text.clone(), ..Default::default() },
            IntentFilter { reference: intent.memo.reference(), ..Default::default() },
        ] {
            db.list_intents(&merchant, &filter, &window)?;
        }
        for filter in [
            TransferFilter { status: Some(TransferStatus::Unmatched), ..Default::default() },
            TransferFilter { reason: Some(Reason::WrongAsset), ..Default::default() },
            TransferFilter { intent: Some(id.clone()), ..Default::default() },
            TransferFilter { sender: Some(payer()), ..Default::default() },
            TransferFilter { amount: Some(Amount::ZERO), ..Default::default() },
            TransferFilter { tx_hash: text, ..Default::default() },
        ] {
            db.list_transfers(&merchant, &filter, &window)?;
        }
        db.list_deliveries(&merchant, &DeliveryFilter::default(), &window)?;
        db.list_deliveries(
            &merchant,
            &DeliveryFilter { status: Some(DeliveryStatus::Failed), endpoint: Some(EndpointId::default_endpoint()) },
            &window,
        )?;
        db.list_payouts(&merchant, &Default::default(), &window)?;
        db.list_bindings(&merchant, None, &window)?;
        db.list_actions(&merchant, &window)?;
        db.deliveries_about(&merchant, id.as_str(), 10)?;
        db.events_about(&merchant, id.as_str(), 0, 10)
    });
    lists.await.unwrap();
    c.after(Time::DAY * 91, &[]).await;
    c.keeper.tidy().await.unwrap();
}

#[tokio::test]
async fn every_query_finds_its_rows_by_index() {
    let plans = Plans::default();
    exercise(&Clockwork::on(Box::new(Explaining(Sqlite::in_memory().unwrap(), plans.clone()))).await).await;
    let plans = plans.lock().unwrap();
    assert!(plans.len() > 60, "only {} statements were seen", plans.len());
    let mut faults = Vec::new();
    for (sql, steps) in plans.iter() {
        let is_growing = |step: &&String| {
            ["intents", "transfers", "deliveries", "events", "payouts", "bindings", "idempotency"]
                .iter()
                .any(|table| step.contains(&format!(" {table}")))
        };
        // A search by merchant alone is a scan of all that the merchant has.
        let scans = steps.iter().filter(is_growing).any(|step| step.contains("SCAN") || step.contains("(merchant=?)"));
        // Sorting is for the few rows that share a subject, a hash or a reference.
        let is_few =
            steps.iter().any(|step| ["subject=?", "tx_key=?", "reference=?"].iter().any(|key| step.contains(key)));
        let sorts = steps.iter().any(|step| step.contains("TEMP B-TREE FOR ORDER BY")) && !is_few;
        let ignores_its_key = ["subject", "tx_key", "reference", "intent", "sender"].iter().any(|key| {
            (sql.contains(&format!("WHERE {key} = "))
                || sql.contains(&format!("AND {key} = "))
                || sql.contains(&format!(" {key} IN (")))
                && !steps.iter().any(|step| step.contains(&format!("{key}=?")))
        });
        if scans || sorts || ignores_its_key {
            faults.push(format!("{sql}\n  {steps:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
