//! One service between a simulated network and a merchant's endpoint.

use std::{path::Path, process::Command, sync::Arc, time::Duration};

use lumenhook::{
    clock::{Clock, random_bytes},
    domain::{Account, Address, Asset, Memo, Network, Secret},
    sandbox::{Answer, Chain, Listening, Node, Op, Pay, Received, Receiver, Tx, account},
    settings::Settings,
    store::{Location, Store},
};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use super::{Ask, Process, Ran, Reply, client, command, list, run, text, until};

pub const KEY: &str = "shop-key-0123456789-0123456789-0123456789";
pub const OTHER_KEY: &str = "other-key-0123456789-0123456789-0123456789";
pub const ADMIN: &str = "admin-0123456789-0123456789-0123456789";
pub const SECRET: &str = "whsec_bHVtZW5ob29rLXRlc3Qtc2VjcmV0LTAxMjM0NTY3";

pub fn shop() -> Account {
    account("shop")
}

pub fn payer() -> Address {
    account("payer").address()
}

pub fn usdc() -> Asset {
    Asset::of_circle("USDC", &Network::testnet()).unwrap()
}

/// Lumens from the usual payer to the shop.
pub fn lumens(amount: &str) -> Pay {
    Pay { from: payer(), to: shop().address(), asset: Asset::Native, amount: amount.parse().unwrap() }
}

/// What a payer who follows the intent's instructions sends.
pub fn towards(intent: &Value, amount: &str) -> Pay {
    let asset = Asset::on_network(text(&intent["asset"]), &Network::testnet()).unwrap();
    Pay { to: text(&intent["destination_address"]).parse().unwrap(), asset, ..lumens(amount) }
}

pub fn memo(of: &Value) -> Option<Memo> {
    Some(Memo::parse(text(&of["memo_type"]).parse().unwrap(), text(&of["memo"])).unwrap())
}

/// To an intent's or a deposit address's reference, in any asset.
pub fn payment_in(asset: Asset, reference: &Value, amount: &str) -> Tx {
    Tx::new(Op::Payment(Pay { asset, ..lumens(amount) }), memo(reference))
}

pub fn payment(intent: &Value, amount: &str) -> Tx {
    Tx::new(Op::Payment(towards(intent, amount)), memo(intent))
}

pub fn id(object: &Value) -> &str {
    text(&object["id"])
}

pub fn answer(status: u16) -> Answer {
    Answer { status: status.try_into().unwrap(), ..Answer::default() }
}

pub fn accepted(receiver: &Receiver) -> Vec<Received> {
    receiver.received.borrow().iter().filter(|request| request.status < 300).cloned().collect()
}

pub async fn connect_to_postgres(url: &str) -> tokio_postgres::Client {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// The URL of a new database on the server that `LUMENHOOK_TEST_POSTGRES` names, if it names one.
pub async fn postgres_if_asked() -> Option<String> {
    let server = std::env::var("LUMENHOOK_TEST_POSTGRES").ok()?;
    Some(new_postgres_database(&server).await)
}

/// Makes a database on the server at `url`, which has no query, and gives its URL.
pub async fn new_postgres_database(url: &str) -> String {
    let client = connect_to_postgres(url).await;
    let name = format!("lumenhook_{}", hex::encode(random_bytes::<8>()));
    client.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    format!("{}/{name}", url.rsplit_once('/').unwrap().0)
}

/// Running the migrations is much of a short test's work, so they run once.
async fn copy_empty_database(to: &Path) {
    static EMPTY: OnceCell<Vec<u8>> = OnceCell::const_new();
    let migrate = async || {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("empty.db");
        let _store = Store::open(&Location::Sqlite(path.clone()), &Network::testnet()).await.unwrap();
        rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        std::fs::read(path).unwrap()
    };
    // A temporary file is its owner's alone, as the service's own would be.
    let file = tempfile::NamedTempFile::new_in(to.parent().unwrap()).unwrap();
    std::fs::write(&file, EMPTY.get_or_init(migrate).await).unwrap();
    file.persist(to).unwrap();
}

/// Change `config` or `env`, then `start`.
pub struct World {
    pub process: Option<Process>,
    pub config: Value,
    pub env: Vec<(&'static str, String)>,
    pub chain: Chain,
    pub node: Arc<Node>,
    pub source: Listening,
    pub receiver: Receiver,
    pub client: reqwest::Client,
    pub ticker: Option<AbortOnDropHandle<()>>,
    folder: tempfile::TempDir,
}

impl World {
    pub async fn new() -> Self {
        let mut world = Self::on_sqlite().await;
        if let Some(url) = postgres_if_asked().await {
            world.config["database"] = url.into();
        }
        world
    }

    pub async fn on_sqlite() -> Self {
        // All tests share one process, and some of them hold hundreds of sockets.
        rlimit::increase_nofile_limit(16_384).unwrap();
        let chain = Chain::new(Network::testnet(), Clock::default());
        let node = Node::new(&chain);
        let receiver = Receiver::start().await.unwrap();
        let source = node.listen().await.unwrap();
        let config = json!({
            "listen": "127.0.0.1:0",
            "database": "lumenhook.db",
            "admin_secret": ADMIN,
            "stellar": {
                "horizon_urls": [source.url],
                "rpc_urls": [source.url],
                "poll_interval_secs": 1,
                "expiry_margin_secs": 1,
            },
            "webhooks": { "allow_private_targets": true, "retry_delays_ms": vec![100; 300] },
            "limits": { "requests_per_sec": 1_000_000 },
            "merchants": [
                {
                    "id": "shop",
                    "account": shop(),
                    "api_key": KEY,
                    "webhook_secret": SECRET,
                    "webhook_url": format!("{}/hook", receiver.url),
                },
                { "id": "other", "account": account("other"), "api_key": OTHER_KEY, "webhook_secret": SECRET },
            ],
        });
        let ticker = Some(chain.keep_closing(Duration::from_millis(500)));
        Self {
            process: None,
            config,
            env: Vec::new(),
            chain,
            node,
            source,
            receiver,
            client: client(),
            ticker,
            folder: tempfile::tempdir().unwrap(),
        }
    }

    pub async fn started() -> Self {
        let mut world = Self::new().await;
        if world.config["database"] == "lumenhook.db" {
            copy_empty_database(&world.folder().join("lumenhook.db")).await;
        }
        world.start().await;
        world
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A node speaks both protocols, so a test can change the source alone. It is still listed once, as one provider.
    fn settings_text(&self) -> String {
        let mut config = self.config.clone();
        let has_contracts = config.get("contracts").is_some();
        if let Some(stellar) = config["stellar"].as_object_mut()
            && stellar.get("horizon_urls") == stellar.get("rpc_urls")
        {
            if stellar.get("source").is_some_and(|source| source == "rpc") {
                stellar.remove("horizon_urls");
            } else if !has_contracts {
                stellar.remove("rpc_urls");
            }
        }
        toml::to_string(&config).unwrap()
    }

    pub fn settings(&self) -> Settings {
        Settings::parse(&self.settings_text(), self.folder(), &|_| None).unwrap()
    }

    /// Runs statements on the service's database, of either kind.
    pub async fn sql(&self, statements: &str) {
        let database = text(&self.config["database"]);
        if database.starts_with("postgres://") {
            connect_to_postgres(database).await.batch_execute(statements).await.unwrap();
        } else {
            rusqlite::Connection::open(self.folder().join(database)).unwrap().execute_batch(statements).unwrap();
        }
    }

    /// Those of `texts` that a SQLite database's files hold.
    pub fn in_database_files<'a>(&self, texts: &[&'a str]) -> Vec<&'a str> {
        let files = ["lumenhook.db", "lumenhook.db-wal"].map(|name| std::fs::read(self.folder().join(name)));
        let bytes: Vec<u8> = files.into_iter().flatten().flatten().collect();
        let content = String::from_utf8_lossy(&bytes);
        texts.iter().copied().filter(|text| content.contains(text)).collect()
    }

    pub fn write_settings(&self) {
        std::fs::write(self.folder().join("config.toml"), self.settings_text()).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.write_settings();
        let mut command = command(self.folder(), args);
        command.envs(self.env.iter().cloned());
        command
    }

    pub async fn run(&self, args: &[&str]) -> Ran {
        run(self.command(args)).await
    }

    /// Kills any service that is running, and starts one without waiting for it to be ready.
    pub async fn launch(&mut self) {
        self.process = None;
        self.process = Some(Process::start(self.command(&["serve"])).await);
    }

    pub async fn start(&mut self) {
        self.launch().await;
        self.ready(200).await;
    }

    /// Waits for `/ready` to have this status, and gives its words.
    pub async fn ready(&self, status: u16) -> String {
        until("/ready", async || {
            Some(self.anonymous(Method::GET, "/ready").reply().await).filter(|reply| reply.status == status)
        })
        .await
        .text
    }

    pub async fn stop(&mut self) -> String {
        self.process.take().unwrap().stop().await
    }

    /// What the running service has logged.
    pub fn log(&self) -> String {
        self.process.as_ref().unwrap().log()
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.process.as_ref().unwrap().url))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(KEY)
    }

    pub async fn admin(&self, method: Method, path: &str, body: Value) -> Reply {
        self.anonymous(method, path).header("X-Admin-Secret", ADMIN).json(&body).reply().await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.request(Method::GET, path).reply().await.ok()
    }

    /// Null sends no body.
    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.request(Method::POST, path)
            .body(if body.is_null() { String::new() } else { body.to_string() })
            .reply()
            .await
    }

    /// For 10 XLM, unless `fields` say otherwise.
    pub async fn intent(&self, mut fields: Value) -> Value {
        fields.as_object_mut().unwrap().entry("amount").or_insert("10".into());
        self.post("/v1/payments", fields).await.ok()
    }

    /// Closes a ledger with one payment, and gives its hash.
    pub fn pay(&self, intent: &Value, amount: &str) -> String {
        self.chain.close(vec![payment(intent, amount)]).remove(0)
    }

    /// The intent's `payment.*` events, as received and as in the feed, are exactly these steps,
    /// such as `underpaid 7.00`. Gives their bodies.
    pub async fn story(&self, intent: &Value, steps: &[&str]) -> Vec<Value> {
        let what = format!("{steps:?}");
        let bodies = until(&what, async || {
            let mut requests = accepted(&self.receiver);
            requests.retain(|request| {
                request.body.contains(id(intent)) && request.header("x-stellargate-event").starts_with("payment.")
            });
            assert!(requests.iter().all(|request| request.is_signed_with(&Secret::new(SECRET))));
            let mut bodies: Vec<_> = requests.iter().map(Received::json).collect();
            bodies.dedup();
            (bodies.len() >= steps.len()).then_some(bodies)
        });
        let bodies = bodies.await;
        let told: Vec<_> = bodies
            .iter()
            .map(|body| format!("{} {}", &text(&body["event"])[8..], text(&body["paid_amount"])).trim().to_owned())
            .collect();
        assert_eq!(told, steps);
        let feed = self.get(&format!("/v1/events?payment_id={}", id(intent))).await;
        assert_eq!(
            list(&feed["events"]).iter().filter(|event| text(&event["type"]).starts_with("payment.")).count(),
            steps.len(),
            "{feed}"
        );
        bodies
    }

    /// The first accepted webhook of this name.
    pub async fn webhook(&self, event: &str) -> Value {
        until(event, async || accepted(&self.receiver).iter().map(Received::json).find(|body| body["event"] == event))
            .await
    }

    /// The accepted webhooks of this name, without repeats, once there are `count`.
    pub async fn webhooks(&self, event: &str, count: usize) -> Vec<Value> {
        until(event, async || {
            let mut bodies: Vec<_> = accepted(&self.receiver).iter().map(Received::json).collect();
            bodies.retain(|body| body["event"] == event);
            bodies.dedup();
            (bodies.len() >= count).then_some(bodies)
        })
        .await
    }

    /// As a payer's browser gets it.
    pub async fn page(&self, url: &Value) -> Reply {
        self.client.get(text(url)).reply().await
    }

    /// Returns once all that the chain now holds for the shop has been stored.
    pub async fn caught_up(&self) {
        let marker = self.intent(json!({ "amount": "1" })).await;
        self.pay(&marker, "1");
        until("the marker's payment", async || {
            (self.get(&format!("/v1/payments/{}", id(&marker))).await["status"] == "completed").then_some(())
        })
        .await;
    }

    /// Returns once every checkpoint has passed all that the chain now holds, so that none of it is read again.
    pub async fn read_for_good(&self) {
        let latest = Some(self.chain.latest());
        let store = lumenhook::service::open_books(&self.settings()).await.unwrap().store;
        until("the checkpoints", async || {
            let checkpoints = store.read(|db| db.checkpoints()).await.unwrap();
            checkpoints.iter().all(|checkpoint| checkpoint.through_ledger >= latest).then_some(())
        })
        .await;
    }

    /// Oldest first, each as `amount reason`.
    pub async fn transfers(&self, status: &str) -> Vec<String> {
        let page = self.get(&format!("/v1/transfers?status={status}")).await;
        list(&page["transfers"])
            .iter()
            .rev()
            .map(|transfer| format!("{} {}", text(&transfer["amount"]), text(&transfer["reason"])).trim().to_owned())
            .collect()
    }

    /// The first delivery with this status, once there is one.
    pub async fn delivery(&self, status: &str) -> Value {
        until(status, async || {
            list(&self.get(&format!("/v1/deliveries?status={status}")).await["deliveries"]).last().cloned()
        })
        .await
    }
}
