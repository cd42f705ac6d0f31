//! The operator's and the tester's commands.

use lumenhook::{
    domain::Secret,
    sandbox::{Op, Tx},
};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn the_demo_shows_four_verified_outcomes_and_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let shown = run(command(folder.path(), &["demo"])).await.succeeded();
    for outcome in ["completed", "overpaid", "underpaid", "expired"] {
        assert!(shown.contains(&format!("payment.{outcome}, signature verified")), "{shown}");
    }
    assert!(shown.contains(r#""currency":"EUR""#) && shown.contains("deposit.received, signature verified"), "{shown}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn the_audit_catches_a_removed_and_an_altered_transfer() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    w.chain.close(
        ["2", "3", "0.001"]
            .map(|amount| Tx::new(Op::Payment(lumens(amount)), None))
            .into_iter()
            .chain([payment(&intent, "10")])
            .collect(),
    );
    w.story(&intent, &["completed 10.00"]).await;
    assert!(
        w.run(&["audit"])
            .await
            .succeeded()
            .contains("XLM: received 15.001 = credited 10.00 + unmatched 5.00 + dismissed 0.001 + refunded 0.00")
    );

    // Until a round has passed the payment, that round would store it again.
    w.read_through(w.chain.latest()).await;
    w.sql("DELETE FROM transfers WHERE amount = '2.00'").await;
    w.run(&["audit"]).await.failed_with(&["on the chain but not in the store: 2.00 XLM", "≠"]);
    w.run(&["rescan", "--from", "2000000"]).await.succeeded();
    w.run(&["audit"]).await.succeeded();
    w.sql("UPDATE transfers SET amount = '9.00' WHERE amount = '10.00'").await;
    w.run(&["audit"]).await.failed_with(&[
        "the store has 9.00 XLM",
        "its credited transfers add up to 9.00",
        "2 differences",
    ]);
}

#[tokio::test]
async fn after_a_restore_the_same_events_repeat_and_nothing_settles_twice() {
    let mut w = World::on_sqlite().await;
    w.start().await;
    let intent = w.intent(json!({})).await;
    let lapsed = w.intent(json!({ "ttl_secs": 3 })).await;
    w.pay(&intent, "4");
    w.story(&intent, &["underpaid 4.00"]).await;
    w.run(&["backup", "copy.db"]).await.succeeded();
    w.run(&["backup", "copy.db"]).await.failed_with(&["already exists"]);
    w.chain.close(vec![payment(&intent, "6"), payment(&intent, "10")]);
    w.story(&lapsed, &["expired"]).await;
    let events = async |w: &World| {
        let mut data: Vec<_> =
            list(&w.get("/v1/events").await["events"]).iter().map(|event| event["data"].to_string()).collect();
        data.sort();
        data
    };
    let before = until("four events", async || Some(events(&w).await).filter(|events| events.len() == 4)).await;

    w.config["database"] = "copy.db".into();
    w.start().await;
    assert_eq!(until("four again", async || Some(events(&w).await).filter(|events| events.len() >= 4)).await, before);
}

#[tokio::test]
async fn check_says_what_to_do_about_each_fault() {
    let mut w = World::new().await;
    assert!(w.run(&["check"]).await.succeeded().contains("can receive USDC"));
    assert!(!w.folder().join("lumenhook.db").exists());
    assert!(accepted(&w.receiver).iter().all(|request| request.body.is_empty()), "no webhook is sent");
    w.node.change(|quirks| quirks.without_trustlines = vec![shop()]);
    w.run(&["check"]).await.failed_with(&["cannot receive USDC", "Set up the trustline"]);
    w.config["stellar"]["network"] = "public".into();
    w.config["merchants"][0]["webhook_url"] = "".into();
    w.run(&["check"]).await.failed_with(&["passphrase", "FAULT public_url is not set"]);
    for (url, is_good) in [("https://localhost", false), ("http://pay.example", false), ("https://pay.example", true)] {
        w.config["public_url"] = url.into();
        assert_eq!(w.run(&["check"]).await.out.contains("FAULT public_url"), !is_good, "{url}");
    }
}

#[tokio::test]
async fn real_money_is_led_to_two_providers() {
    let mut w = World::new().await;
    w.config["stellar"]["network"] = "public".into();
    w.config["merchants"][0]["webhook_url"] = "".into();
    assert!(w.run(&["check"]).await.out.contains("only one provider is listed"));
    let on_the_same_host = w.node.listen().await.unwrap();
    w.use_providers(&[&w.source.url.clone(), &on_the_same_host.url]);
    assert!(w.run(&["check"]).await.out.contains("all providers are on one host"));

    let folder = tempfile::tempdir().unwrap();
    run(command(folder.path(), &["init", "--network", "public", "--account", shop().as_str()])).await.succeeded();
    let settings = lumenhook::settings::Settings::load(&folder.path().join("config.toml")).unwrap();
    let names: Vec<_> = settings.providers.iter().map(|(_, place)| place.name()).collect();
    assert_eq!(names, ["https://horizon.stellar.org", "https://horizon.stellar.lobstr.co"]);
}

#[tokio::test]
async fn what_record_saves_from_either_source_replays_alike() {
    let w = World::on_sqlite().await;
    let intent = json!({ "memo": "7", "memo_type": "id", "asset": "XLM", "destination_address": shop() });
    w.chain.close(vec![payment(&intent, "4"), Tx::new(Op::Merge(lumens("6")), memo(&intent))]);
    std::fs::write(w.folder().join("intents.json"), "\u{feff}[{\"amount\": 10, \"memo\": 7}]\r\n").unwrap();
    let account = shop().to_string();
    let mut outputs = Vec::new();
    for source in ["horizon", "rpc"] {
        w.run(&[
            "record",
            "--account",
            &account,
            "--source",
            source,
            "--url",
            &w.source.url,
            "--from",
            "2000000",
            "-o",
            source,
        ])
        .await
        .succeeded();
        let sending = ["--deliver-to", &w.receiver.url, "--secret", SECRET];
        outputs.push(
            w.run(
                &[
                    &[
                        "replay",
                        "--account",
                        &account,
                        "--network",
                        "testnet",
                        "--intents",
                        "intents.json",
                        source,
                        source,
                    ],
                    &sending[..],
                ]
                .concat(),
            )
            .await
            .succeeded(),
        );
    }
    assert_eq!(outputs[0], outputs[1]);
    assert_has(
        &serde_json::from_str::<Value>(outputs[0].lines().last().unwrap()).unwrap(),
        json!({ "event": "payment.completed", "sequence": 2 }),
    );
    assert!(
        accepted(&w.receiver)
            .iter()
            .all(|hook| hook.is_signed_with(&Secret::new(SECRET)) && outputs[0].contains(&hook.body))
    );
    assert_eq!(accepted(&w.receiver).len(), 4);
}

#[tokio::test]
async fn replay_names_the_file_that_it_cannot_use() {
    let w = World::on_sqlite().await;
    let account = shop().to_string();
    for (content, why) in [
        ("<html>", "line 1"),
        (r#"{"title": "Not Found", "status": 404}"#, "error reply"),
        (r#"{"a": 1}"#, "not a Horizon"),
        ("{\n{", "line 2"),
    ] {
        std::fs::write(w.folder().join("saved.json"), content).unwrap();
        w.run(&["replay", "--account", &account, "saved.json"]).await.failed_with(&["saved.json", why]);
    }
    std::fs::write(w.folder().join("saved.json"), "").unwrap();
    std::fs::write(
        w.folder().join("intents.json"),
        r#"[{"amount": 1}, {"amount": 1, "expires_at": "2026-01-01T10:00:00"}]"#,
    )
    .unwrap();
    w.run(&["replay", "--account", &account, "--intents", "intents.json", "saved.json"]).await.failed_with(&[
        "intents.json",
        "intent 2",
        "no zone",
    ]);
}

#[tokio::test]
async fn serve_refuses_a_sqlite_file_that_is_in_use() {
    let mut w = World::on_sqlite().await;
    w.start().await;
    w.run(&["serve"]).await.failed_with(&["lumenhook.db", "already running"]);
    w.stop().await;

    let holder = rusqlite::Connection::open(w.folder().join("lumenhook.db")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    w.run(&["serve"]).await.failed_with(&["locked"]);
}

#[tokio::test]
async fn serve_says_why_it_cannot_start() {
    let mut w = World::started().await;
    w.stop().await;

    w.config["listen"] = w.receiver.url[7..].into();
    w.run(&["serve"]).await.failed_with(&[&w.receiver.url[7..], "in use"]);
    w.config["listen"] = "127.0.0.1:0".into();
    w.config["stellar"]["network"] = "Another ; network".into();
    w.run(&["serve"]).await.failed_with(&["belongs to the network"]);
    w.sql("UPDATE meta SET value = '99' WHERE name = 'schema_version'").await;
    w.run(&["serve"]).await.failed_with(&["99", "newer"]);
}

#[tokio::test]
async fn init_writes_settings_that_load_and_never_overwrites() {
    let folder = tempfile::tempdir().unwrap();
    let init = async || run(command(folder.path(), &["init", "--account", shop().as_str()])).await;
    init().await.succeeded();
    let settings = lumenhook::settings::Settings::load(&folder.path().join("config.toml")).unwrap();
    assert!(settings.warnings.is_empty() && settings.admin_secret.is_some());
    assert_eq!(settings.providers[0].1.name(), "https://horizon-testnet.stellar.org");
    init().await.failed_with(&["already exists"]);
    assert!(run(command(folder.path(), &["completions", "bash"])).await.succeeded().contains("rescan"));
}
