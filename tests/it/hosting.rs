//! PostgreSQL as hosts give it out, and the proxy in front. These start servers of their own; `.ci/run` shows how.

use std::{collections::HashSet, fs, time::Duration};

use futures_util::future::join_all;
use lumenhook::{store::PostgresUrl, tls};
use serde_json::json;
use tokio::{
    net::{TcpListener, TcpStream},
    process::Command,
};
use tokio_postgres::SimpleQueryMessage;

use crate::support::{postgres::Cluster, *};

async fn listening(port: u16) {
    until("a server to listen", async || TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
}

/// The URL of a new database, without a query.
async fn plain_url(cluster: &Cluster) -> String {
    cluster.database().await.split('?').next().unwrap().to_owned()
}

/// Without extensions, OpenSSL 3.0 makes certificates of version 1.
const AUTHORITY: &str = "cd data &&
    openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.crt -subj /CN=authority &&
    openssl req -new -key server.key -subj /CN=postgres -out request &&
    openssl x509 -req -in request -CA ca.crt -CAkey ca.key -out plain.crt &&
    echo subjectAltName=DNS:elsewhere >names &&
    openssl x509 -req -in request -CA ca.crt -CAkey ca.key -extfile names -out elsewhere.crt &&
    echo \"ssl_ca_file = 'ca.crt'\" >>postgresql.conf";

#[tokio::test]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn tls_options_mean_what_they_do_to_libpq() {
    let cluster = Cluster::start();
    let url = plain_url(&cluster).await;
    let data = cluster.folder().join("data").display().to_string();
    let mut w = World::on_sqlite().await;
    cluster.shell(AUTHORITY);

    let cases = [
        ("plain", "trust", "sslmode=require", true),
        ("plain", "trust", "sslmode=allow", true),
        ("elsewhere", "trust", "sslmode=verify-ca&sslrootcert=DATA/ca.crt", true),
        ("elsewhere", "trust", "sslmode=verify-full&sslrootcert=DATA/ca.crt", false),
        ("elsewhere", "trust", "sslmode=verify-ca&sslrootcert=DATA/server.crt", false),
        ("elsewhere", "cert", "sslmode=require", false),
        ("elsewhere", "cert", "sslmode=require&sslcert=DATA/plain.crt&sslkey=DATA/server.key", true),
    ];
    for (certificate, method, query, connects) in cases {
        cluster.shell(&format!(
            "echo \"ssl_cert_file = '{certificate}.crt'\" >>data/postgresql.conf
             echo 'hostssl all all 127.0.0.1/32 {method}' >data/pg_hba.conf"
        ));
        cluster.control("restart");
        w.config["database"] = format!("{url}?{}", query.replace("DATA", &data)).into();
        let ran = w.run(&["check"]).await;
        assert_eq!(ran.out.contains("ok    database"), connects, "{certificate}, {query}: {}", ran.out);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs and pgbouncer on the PATH"]
async fn a_transaction_pooler_is_refused_by_name_and_a_session_pooler_works() {
    let cluster = Cluster::start();
    let url = plain_url(&cluster).await;
    for (mode, goes_round) in [("transaction", 0), ("transaction", 1), ("session", 1)] {
        let port = free_port();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = {mode}\n\
             server_round_robin = {goes_round}\n",
            cluster.port()
        );
        fs::write(cluster.folder().join("pooler.ini"), settings).unwrap();
        let mut pooler = Command::new("pgbouncer");
        pooler.args(["-q", "pooler.ini"]).current_dir(cluster.folder()).uid(cluster.user());
        let _pooler = pooler.kill_on_drop(true).spawn().unwrap();
        listening(port).await;

        let mut w = World::on_sqlite().await;
        let pooled = url.replace(&format!(":{}/", cluster.port()), &format!(":{port}/"));
        w.config["database"] = pooled.clone().into();
        // Another application has made the pooler open several connections.
        let neighbours = join_all((0..4).map(|_| connect_to_postgres(&pooled))).await;
        for statement in ["BEGIN", "COMMIT"] {
            for neighbour in &neighbours {
                neighbour.batch_execute(statement).await.unwrap();
            }
        }
        if mode == "session" {
            w.start().await;
            w.caught_up().await;
            continue;
        }
        for command in ["check", "serve"] {
            w.run(&[command]).await.failed_with(&["transaction pooler", "session mode"]);
        }

        // Nor would anything be left behind if the pooler went unnoticed.
        let unprobed: PostgresUrl = format!("{pooled}?schema=ours").parse().unwrap();
        let transact = move || {
            let mut connection = unprobed.connection();
            for writes in [true, false].repeat(4) {
                connection.begin(writes).and_then(|()| connection.commit(&HashSet::new())).unwrap();
            }
        };
        tokio::task::spawn_blocking(transact).await.unwrap();
        for neighbour in neighbours.iter().cycle().take(12) {
            let answer = neighbour.simple_query("SELECT name FROM pg_settings WHERE source = 'session'").await.unwrap();
            let names = answer.iter().filter_map(|message| match message {
                SimpleQueryMessage::Row(row) => row.get(0),
                _ => None,
            });
            assert_eq!(Vec::from_iter(names.filter(|name| *name != "application_name")), [""; 0]);
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn any_encoding_but_utf8_is_refused_with_a_way_out() {
    let cluster = Cluster::start();
    let server = format!("-h 127.0.0.1 -p {} -U postgres", cluster.port());
    let mut w = World::on_sqlite().await;
    for encoding in ["LATIN1", "SQL_ASCII", "UTF8"] {
        cluster.shell(&format!("createdb {server} -E {encoding} -T template0 --locale=C {encoding}"));
        w.config["database"] = format!("postgres://postgres@127.0.0.1:{}/{encoding}", cluster.port()).into();
        if encoding != "UTF8" {
            for command in ["check", "serve"] {
                w.run(&[command]).await.failed_with(&[encoding, "createdb -E UTF8"]);
            }
        }
    }
    w.start().await;
    let intent = w.intent(json!({ "memo": "☕ 😀" })).await;
    w.pay(&intent, "10");
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn a_first_host_that_says_nothing_leaves_the_second_its_time() {
    let cluster = Cluster::start();
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut w = World::on_sqlite().await;
    let both = format!("@{},", silent.local_addr().unwrap());
    w.config["database"] = cluster.database().await.replace('@', &both).into();
    w.start().await;
    w.caught_up().await;
}

/// The same as in `docs/deployment.md`.
const MOVE_TABLES: &str = "CREATE SCHEMA lumenhook;
    DO $$ DECLARE name text; BEGIN
      FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP
        EXECUTE format('ALTER TABLE public.%I SET SCHEMA lumenhook', name);
      END LOOP;
    END $$";

#[tokio::test]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn tables_are_withheld_from_the_web_and_can_move_to_a_schema_of_their_own() {
    let cluster = Cluster::start();
    let url = plain_url(&cluster).await;
    let mut w = World::on_sqlite().await;
    w.config["database"] = url.clone().into();
    w.sql("CREATE ROLE anon; CREATE ROLE analyst").await;
    w.sql("ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, analyst").await;
    assert!(w.run(&["check"]).await.succeeded().contains("; analyst can read them"));
    let granted = "SELECT 1 FROM information_schema.table_privileges WHERE grantee = 'anon'";
    assert!(connect_to_postgres(&url).await.query(granted, &[]).await.unwrap().is_empty());
    w.start().await;
    let intent = w.intent(json!({})).await;
    assert!(w.stop().await.contains("; analyst can read them"));

    w.sql(MOVE_TABLES).await;
    for (schema, payments) in [("lumenhook", json!([intent["id"]])), ("Brand_New", json!([]))] {
        w.config["database"] = format!("{url}?schema={schema}").into();
        w.start().await;
        let page = w.get("/v1/payments").await;
        assert_eq!(json!(list(&page["payments"]).iter().map(id).collect::<Vec<_>>()), payments);
        assert!(!w.stop().await.contains("schema public"));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn a_merchant_whose_writes_are_stuck_holds_up_no_other_and_no_lease() {
    let cluster = Cluster::start();
    let mut w = World::on_sqlite().await;
    let url = plain_url(&cluster).await;
    w.config["database"] = url.clone().into();
    w.start().await;
    let session = connect_to_postgres(&url).await;
    session.batch_execute("BEGIN; SELECT 1 FROM merchants WHERE id = 'other' FOR UPDATE").await.unwrap();

    let of_other = |number: usize| {
        // Every tenth is refused, in the midst of a commit that the rest share.
        let body = json!({ "amount": "1", "memo": if number.is_multiple_of(10) { 7 } else { 100 + number } });
        w.anonymous(reqwest::Method::POST, "/v1/payments").bearer_auth(OTHER_KEY).json(&body).reply()
    };
    let meanwhile = async {
        let expiry = async || session.query_one("SELECT expires_at FROM leases", &[]).await.unwrap().get::<_, i64>(0);
        tokio::time::sleep(Duration::from_millis(300)).await;
        let before = expiry().await;
        w.caught_up().await;
        until("a renewal", async || (expiry().await > before).then_some(())).await;
        session.batch_execute("COMMIT").await.unwrap();
    };
    let (replies, ()) = tokio::join!(join_all((0..100).map(of_other)), meanwhile);

    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 91);
    let stored = session.query_one("SELECT COUNT(*) FROM intents WHERE merchant = 'other'", &[]).await.unwrap();
    assert_eq!(stored.get::<_, i64>(0), 91);
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs on the PATH"]
async fn no_write_is_reported_as_done_that_fell_with_a_neighbour_in_its_commit() {
    let cluster = Cluster::start();
    let mut w = World::on_sqlite().await;
    w.config["database"] = plain_url(&cluster).await.into();
    w.start().await;
    w.sql("ALTER TABLE intents ADD CHECK (amount <> '13.00')").await;

    let bodies = [json!({ "amount": "1" }), json!({ "amount": "13" }), json!({ "amount": "1", "memo": 7 })];
    let replies = join_all(bodies.iter().cycle().take(90).map(|body| w.post("/v1/payments", body.clone()))).await;
    w.intent(json!({})).await;
    let made = replies.iter().filter(|reply| reply.status == 201).count();
    assert_eq!(list(&w.get("/v1/payments?limit=100").await["payments"]).len(), made + 1);
}

#[tokio::test]
#[ignore = "needs nginx and openssl on the PATH"]
async fn the_nginx_site_exposes_only_what_the_public_needs() {
    let w = World::started().await;
    let folder = w.folder().display().to_string();
    let port = free_port();
    let site = include_str!("../../deploy/nginx.conf")
        .replace("listen 443", &format!("listen 127.0.0.1:{port}"))
        .replace("127.0.0.1:3000", w.process.as_ref().unwrap().url.trim_start_matches("http://"))
        .replace("/etc/ssl/lumenhook", &folder);
    let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};"));
    let scratch = scratch.join(" ");
    let settings =
        format!("daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch} {site} }}");
    fs::write(w.folder().join("nginx.conf"), settings).unwrap();
    let script = "openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=test 2>log &&
        exec nginx -e log -p . -c nginx.conf";
    let _nginx = Command::new("sh").args(["-c", script]).current_dir(w.folder()).kill_on_drop(true).spawn().unwrap();
    listening(port).await;

    let trusting_anyone = tls::Trust::Anyone.builder().with_no_client_auth();
    let client = reqwest::Client::builder().tls_backend_preconfigured(trusting_anyone).no_proxy().build().unwrap();
    let payout = w.post("/v1/payouts", json!({ "amount": "1", "claim": true })).await.ok();
    let claim = &text(&payout["claim_url"])[text(&payout["claim_url"]).find("/claim/").unwrap()..];
    let checkout = format!("/pay/{}", id(&w.intent(json!({})).await));
    let status = format!("{checkout}/status");
    let open = [
        &checkout,
        &status,
        claim,
        "/assets/base.css",
        "/v1/payments",
        "/payments",
        "/console",
        "/docs",
        "/api/v1/stores",
        "/api-keys/authorize",
        "/openapi.json",
    ];
    let admins = ["/v1/merchants", "/v1//merchants", "/v1/%6derchants", "/v1/keys"];
    let closed = [&admins[..], &["/metrics", "/ready", "/pay/..%2Fmetrics"]].concat();
    for (paths, expected) in [(&open[..], 200), (&closed[..], 404)] {
        for path in paths {
            let request = client.get(format!("https://127.0.0.1:{port}{path}")).bearer_auth(KEY);
            assert_eq!(request.header("X-Admin-Secret", ADMIN).reply().await.status, expected, "{path}");
        }
    }
}
