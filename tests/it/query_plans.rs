//! Keeps scans and whole sorts off every path whose table grows without bound.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use lumenhook::{
    books::{Crowd, LinkRequest, disputes},
    delivery::Selection,
    domain::{Amount, DeliveryStatus, EndpointId, Memo, Network, ProfileName, Reason, State, Time, TransferStatus},
    domain::{Intent, KeyTerms, LinkTerms, MerchantId},
    merchants::{Directory, EndpointChange, Endpoints, generate_key},
    sandbox::{Node, Op, Pay, Tx, account},
    store::AddressFilter,
    store::{
        Connection, DeliveryFilter, Dialect, IntentFilter, Location, PostgresUrl, Result, Row, Signal, Sqlite, Store,
        TransferFilter, Value, Window,
    },
    upkeep::housekeeping,
};

use crate::support::{clockwork::Clockwork, *};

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

async fn exercise(c: &mut Clockwork) {
    let founding = Directory::edit(&c.bookkeeper.store, &c.bookkeeper.clock, |directory| {
        directory.issue_key(&MerchantId::platform(), &generate_key(), KeyTerms::default())
    });
    founding.await.unwrap();
    exercise_messages(c).await;
    exercise_volumes(c).await;
    exercise_doubts(c).await;
    let intent = c.intent(r#"{"amount": 10, "customer_id": "ada", "reference_id": "order"}"#).await;
    let short = c.intent(r#"{"amount": 10, "ttl_secs": 1, "reference_id": "order"}"#).await;
    c.after(Duration::ZERO, &[(&intent, "4"), (&short, "1")]).await;
    c.deliver("payment.underpaid").await;
    c.after(Duration::from_mins(1), &[(&intent, "6"), (&intent, "1")]).await;
    c.queue.retime().await.unwrap();
    let doubted = c.intent(r#"{"amount": 10, "customer_id": "ada"}"#).await;
    let from_stranger = Op::Payment(Pay { from: account("stranger").address(), ..lumens("5") });
    c.chain().close(vec![Tx::new(from_stranger, Some(doubted.memo)); 2]);
    exercise_selling(c).await;
    c.after(Duration::from_mins(11), &[]).await;
    c.deliver("payment.underpaid").await;
    c.queue.redeliver(Selection::all(&c.merchant, DeliveryStatus::Failed)).await.unwrap();
    c.bookkeeper
        .transact(&c.merchant, move |tx| tx.accept(&short.id, &[], true).and_then(|_| tx.revoke("ada")))
        .await
        .unwrap();
    for merchant in [c.merchant.clone(), MerchantId::platform()] {
        exercise_lists(c, merchant, intent.clone()).await;
    }
    c.after(Time::DAY * 91, &[]).await;
    housekeeping::tidy(&c.bookkeeper, housekeeping::RETENTION).await.unwrap();
}

async fn exercise_lists(c: &Clockwork, merchant: MerchantId, intent: Intent) {
    let id = intent.id.clone();
    let lists = c.bookkeeper.store.read(move |db| {
        let window = Window::first(10);
        let text = Some("ab".repeat(32));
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
        let of_intent = TransferFilter { intent: Some(id.clone()), ..Default::default() };
        let first = db.list_transfers(&merchant, &of_intent, &window)?.items.remove(0);
        db.transfers_at(&merchant, &[first.heading().position])?;
        db.transfer(&merchant, &first.id)?;
        db.shared_transactions(0, 10)?;
        db.has_money_in_review(&merchant, &id)?;
        db.list_payouts(&merchant, &Default::default(), &window)?;
        db.list_addresses(&merchant, &Default::default(), &window)?;
        db.list_links(&merchant, &window)?;
        db.list_bindings(&merchant, None, &window)?;
        db.list_actions(&merchant, &window)?;
        db.deliveries_about(&merchant, id.as_str(), 10)?;
        db.events_about(&merchant, id.as_str(), 0, 10)
    });
    lists.await.unwrap();
}

/// A chat, a shop's plugin, and a payment's own URL that refuses.
async fn exercise_messages(c: &Clockwork) {
    for profile in [ProfileName::Slack, ProfileName::BtcPay] {
        let url = Some(format!("https://{profile}.example/"));
        let new = EndpointChange { url, profile: Some(profile), ..Default::default() };
        let adding =
            c.bookkeeper.transact(&c.merchant, |tx| Endpoints::of(tx.db, &tx.merchant, &mut tx.context).create(new));
        adding.await.unwrap();
    }
    let twice = [
        c.intent(r#"{"amount": 1, "reference_id": "1"}"#).await,
        c.intent(r#"{"amount": 1, "reference_id": "1"}"#).await,
    ];
    c.intent(r#"{"amount": 1, "reference_id": "1", "ttl_secs": 1}"#).await;
    c.after(Duration::ZERO, &[(&twice[0], "1"), (&twice[1], "1")]).await;
    let intent = c.intent(r#"{"amount": 10, "webhook_url": "https://own.example/"}"#).await;
    c.chain().close(vec![Tx::new(Op::Payment(lumens("1")), None)]);
    c.after(Duration::ZERO, &[(&intent, "4")]).await;
    c.deliver("payment.underpaid").await;
    crate::alerts::comparison(c).run().await.unwrap();
    c.queue.queue_due_summaries().await.unwrap();
}

/// With money in the hour in which India's day begins.
async fn exercise_volumes(c: &Clockwork) {
    let intent = c.intent(r#"{"amount": 10, "ttl_secs": 86400}"#).await;
    let midnight: Time = "2027-01-15T18:30:00Z".parse().unwrap();
    c.after(midnight.since(c.bookkeeper.clock.now()), &[(&intent, "10")]).await;
    let zone = "Asia/Kolkata".parse().unwrap();
    let reading = c.bookkeeper.store.read(move |db| db.volumes(&intent.merchant, midnight, &zone));
    assert_eq!(reading.await.unwrap().len(), 1);
}

async fn exercise_doubts(c: &mut Clockwork) {
    let second = Node::new(c.chain());
    c.second = Some(second.clone());
    let intent = c.intent(r#"{"amount": 10}"#).await;
    let hashes = c.chain().close(vec![Tx::new(Op::Payment(lumens("1")), Some(intent.memo.clone())); 2]);
    second.change(|quirks| quirks.omitted = hashes[..1].to_vec());
    c.after(Duration::from_mins(1), &[]).await;
    c.watchers.lock().await[0].between_rounds(Duration::from_millis(50)).await;
    c.second = None;

    let deciding = c.bookkeeper.transact(&c.merchant, move |tx| {
        let dispute = tx.db.list_disputes(&intent.merchant, &Window::first(10))?.items.remove(0);
        disputes::of_intent(tx.db, &intent)?;
        tx.decide_dispute(&dispute.id, "http://first")
    });
    assert_eq!(deciding.await.unwrap().stored, 1);
}

async fn exercise_selling(c: &Clockwork) {
    let selling = c.bookkeeper.transact(&c.merchant, |tx| {
        let request = serde_json::from_str(r#"{"customer_id": "bo", "memo": 7}"#).unwrap();
        tx.open_address(&request, Default::default())?;
        let terms: LinkTerms = serde_json::from_str(r#"{"amount": 1}"#).unwrap();
        let link = tx.create_link(LinkRequest { terms, single_use: true, expires_at: None, request_id: None }, &[])?;
        tx.pay_link(&link.id, None, Default::default(), Crowd::Newcomers, Ok(Vec::new()))
    });
    let intent = selling.await.unwrap();
    c.chain().close(vec![Tx::new(Op::Payment(lumens("1")), Some(Memo::Id(7)))]);
    c.after(Duration::ZERO, &[(&intent, "1")]).await;

    let moving_in = c.bookkeeper.transact(&c.merchant, |tx| {
        let request = serde_json::from_str(r#"{"customer_id": "bo", "memo": 7, "since": "2020-01-01"}"#).unwrap();
        tx.open_address(&request, Default::default())?;
        tx.open_address(&serde_json::from_str(r#"{"customer_id": "bo"}"#).unwrap(), Default::default())
    });
    moving_in.await.unwrap();

    let repairing = c.bookkeeper.transact(&c.merchant, |tx| {
        let change = EndpointChange { profile: "coinland".parse().ok(), ..Default::default() };
        Endpoints::of(tx.db, &tx.merchant, &mut tx.context).change(&EndpointId::default_endpoint(), change)
    });
    repairing.await.unwrap();
    c.queue.repair_all().await.unwrap();

    let lists = c.bookkeeper.store.read(move |db| {
        let window = Window::first(10);
        db.last_time_bound(intent.id.as_str(), Time::EPOCH)?;
        db.list_links(&intent.merchant, &window)?;
        db.payout_to_claim(&lumenhook::domain::Secret::new("token"))?;
        db.list_intents(&intent.merchant, &IntentFilter { link: intent.link, ..Default::default() }, &window)?;
        db.list_addresses(&intent.merchant, &AddressFilter::default(), &window)?;
        let of_customer = AddressFilter { customer_id: Some("bo".into()), ..Default::default() };
        let address = db.list_addresses(&intent.merchant, &of_customer, &window)?.items.remove(0);
        let of_address = TransferFilter { address: Some(address.id), ..Default::default() };
        db.list_transfers(&intent.merchant, &of_address, &window)
    });
    assert_eq!(lists.await.unwrap().items.len(), 1);
}

async fn sqlite_plans() -> BTreeMap<String, Vec<String>> {
    let plans = Plans::default();
    exercise(&mut Clockwork::on(Box::new(Explaining(Sqlite::in_memory().unwrap(), plans.clone()))).await).await;
    let plans = plans.lock().unwrap().clone();
    for (words, _) in OWN_INDEXES {
        assert!(plans.keys().any(|sql| sql.contains(words)), "no statement has {words}");
    }
    assert!(plans.len() > 60, "only {} statements were seen", plans.len());
    plans
}

/// The columns that `sql` compares with a parameter, and that narrow its rows down to a few.
fn keys_of(sql: &str) -> impl Iterator<Item = &'static str> {
    ["id", "position", "subject", "tx_key", "reference", "intent", "sender"].into_iter().filter(|key| {
        [format!("WHERE {key} = "), format!("AND {key} = "), format!(" {key} IN (")]
            .iter()
            .any(|text| sql.contains(text))
    })
}

const GROWING_TABLES: [&str; 13] = [
    "envelopes",
    "tallies",
    "intents",
    "transfers",
    "deliveries",
    "events",
    "payouts",
    "bindings",
    "idempotency",
    "addresses",
    "links",
    "doubts",
    "disputed_references",
];

/// Words of a statement, and the index that keeps it from reading all that strangers have sent.
const OWN_INDEXES: [(&str, &str); 10] = [
    ("AND status = 'unmatched' LIMIT 1", "transfers_uncredited"),
    ("COALESCE(muxed_id, memo_key) IN", "transfers_unknown"),
    ("AND held = 1", "transfers_held"),
    ("AND held > 0", "intents_held"),
    ("COALESCE(sender, '') = ", "transfers_in_parts"),
    ("AND reason = ?6 AND (closed_at", "transfers_uncredited"),
    ("AND due_at IS NULL ORDER BY retry_at", "deliveries_following"),
    ("AND profile = ?3 ORDER BY created_at", "deliveries_by_endpoint"),
    ("ORDER BY due_at DESC LIMIT", "deliveries_due"),
    ("AND attempts > 0)) AND merchant > ", "deliveries_in_trouble"),
];

#[tokio::test]
async fn every_query_finds_its_rows_by_index() {
    let mut faults = Vec::new();
    for (sql, steps) in sqlite_plans().await {
        let is_growing = |step: &&String| GROWING_TABLES.iter().any(|table| step.contains(&format!(" {table}")));
        // The disputes that have a weight are bounded.
        let steps: Vec<_> =
            steps.into_iter().filter(|step| !step.contains("COVERING INDEX doubts_by_weight\"")).collect();
        // A search by merchant alone is a scan of all that the merchant has.
        let scans = steps.iter().filter(is_growing).any(|step| step.contains("SCAN") || step.contains("(merchant=?)"));
        // Sorting is for the few rows that share a subject, a hash or a reference.
        let is_few =
            steps.iter().any(|step| ["subject=?", "tx_key=?", "reference=?"].iter().any(|key| step.contains(key)));
        // The platform's search sorts what its key finds at all merchants.
        let is_few = is_few || (sql.contains("length(merchant)") && steps.iter().any(|step| step.contains("_by_")));
        let sorts = steps.iter().any(|step| step.contains("TEMP B-TREE FOR ORDER BY")) && !is_few;
        let ignores_its_key = keys_of(&sql).any(|key| !steps.iter().any(|step| step.contains(&format!("{key}=?"))));
        // Anyone can put thousands of transfers with one reference into one ledger.
        let is_by_reference = steps.iter().any(|step| step.contains("intent=?") || step.contains("address=?"));
        let sorts_a_ledger = is_by_reference && steps.iter().any(|step| step.contains("TEMP B-TREE"));
        let sifts_a_flood = OWN_INDEXES
            .iter()
            .any(|(words, index)| sql.contains(words) && !steps.iter().any(|step| step.contains(index)));
        if scans || sorts || ignores_its_key || sorts_a_ledger || sifts_a_flood {
            faults.push(format!("{sql}\n  {steps:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// One merchant has every tenth row, and 9,000 others have one each.
const LOPSIDED: &str = "
    CREATE TEMP VIEW seed AS
    SELECT n, CAST(n AS TEXT) AS key, CASE WHEN n % 10 = 0 THEN 'large' ELSE 'm' || n END AS merchant
    FROM generate_series(1, 10000) n;
    INSERT INTO intents (id, merchant, account, asset, amount, tolerance, memo, reference, state, paid, refunded,
        sequence, held, created_at, updated_at, expires_at)
    SELECT key, merchant, merchant, '', '', '', '', key, 'completed', '', '', 1, 0, n, n, n FROM seed;
    INSERT INTO transfers (merchant, position, id, epoch, status, intent, refunded, held, ordinal, account,
        direction, method, sender, recipient, asset, amount, tx_hash, tx_key, closed_at)
    SELECT merchant, n, key, 0, 'credited', key, '', 0, 0, merchant, 'in', '', key, '', '', '', key, n, n FROM seed;
    INSERT INTO deliveries
    SELECT key, merchant, '', merchant, key, n, key, '', 1, key, NULL, '', '', 'delivered',
        NULL, 0, 0, 0, 0, NULL, n, '', '' FROM seed;
    ANALYZE";

/// With as many keys in its list as PostgreSQL gets at once.
fn widened(sql: &str) -> String {
    let last = sql.matches('?').count();
    let keys: Vec<_> = (last..last + 64).map(|number| format!("?{number}")).collect();
    sql.replace(&format!("IN (?{last})"), &format!("IN ({})", keys.join(", ")))
}

/// The plan that the service's sessions would keep for `sql`.
fn postgres_plan(connection: &mut dyn Connection, sql: &str) -> String {
    let count = (1..).take_while(|number| sql.contains(&format!("?{number}"))).count();
    connection.script(&format!("PREPARE it AS {}", sql.replace('?', "$"))).unwrap();
    let explain = format!("EXPLAIN EXECUTE it ({})", vec!["NULL"; count].join(", "));
    let mut plan = String::new();
    connection.query(&explain, &[], &mut |row| row.get(0).map(|step| plan += &format!("{step:?}\n"))).unwrap();
    connection.script("DEALLOCATE it").unwrap();
    plan
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn postgres_finds_a_large_merchants_rows_by_their_key() {
    let cluster = postgres::Cluster::start();
    let url: PostgresUrl = cluster.database().await.parse().unwrap();
    Store::open(&Location::Postgres(url.clone().into()), &Network::testnet()).await.unwrap();
    let statements = sqlite_plans().await.into_keys().map(|sql| widened(&sql));
    let explain = move || {
        let mut connection = url.connection();
        let mut faults = String::new();
        connection.begin(true).and_then(|()| connection.script(LOPSIDED)).unwrap();
        let is_seeded =
            |sql: &String| [" intents", " transfers", " deliveries"].iter().any(|table| sql.contains(table));
        for sql in statements.filter(is_seeded).filter(|sql| keys_of(sql).next().is_some()) {
            let plan = postgres_plan(connection.as_mut(), &sql);
            let mut conditions = plan.lines().filter(|step| step.contains("Index Cond"));
            let uses_its_key = conditions
                .any(|step| keys_of(&sql).any(|key| step.replace("\\\"", "").contains(&format!("({key} = "))));
            let sifts_a_flood = OWN_INDEXES.iter().any(|(words, index)| sql.contains(words) && !plan.contains(index));
            if !uses_its_key || sifts_a_flood {
                faults += &format!("{sql}\n{plan}\n");
            }
        }
        faults
    };
    let faults = tokio::task::spawn_blocking(explain).await.unwrap();
    assert!(faults.is_empty(), "{faults}");
}
