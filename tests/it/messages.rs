//! Events for people: mail and chat, through the same queue as webhooks.

use std::{fs, process::Stdio};

use lumenhook::{
    domain::Memo,
    sandbox::{Listening, Op, Pay, Received, Receiver, Tx, account},
};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::support::{mailbox::Mailbox, *};

const OWNER: &str = "mailto:owner@example.com";

async fn mailing(events: Value) -> (World, Mailbox, Value) {
    let mailbox = Mailbox::start().await;
    let mut w = World::new().await;
    w.config["email"] = mailbox.settings();
    w.start().await;
    let endpoint = w.post("/v1/endpoints", json!({ "url": OWNER, "profile": "email", "events": events })).await.ok();
    (w, mailbox, endpoint)
}

fn stray(amount: &str, memo: &str) -> Tx {
    Tx::new(Op::Payment(lumens(amount)), Some(Memo::parse("text".parse().unwrap(), memo).unwrap()))
}

fn withdrawal(amount: &str, memo: Option<Memo>) -> Tx {
    Tx::new(Op::Payment(Pay { from: shop().address(), to: payer(), ..lumens(amount) }), memo)
}

async fn patch(w: &World, endpoint: &Value, change: Value) -> Reply {
    w.request(Method::PATCH, &format!("/v1/endpoints/{}", id(endpoint))).json(&change).reply().await
}

async fn read_key(w: &World) -> String {
    let key = w.admin(Method::POST, "/v1/merchants/shop/keys", json!({ "role": "read" })).await.ok();
    text(&key["api_key"]).to_owned()
}

#[tokio::test]
async fn a_mail_tells_of_a_sale_and_a_payers_text_stays_text() {
    let (w, mailbox, _) = mailing(json!(["payment.completed", "transfer.unmatched"])).await;
    let intent = w.intent(json!({ "reference_id": "order-7", "customer_id": "ada-lovelace" })).await;
    w.pay(&intent, "10");
    let sale = mailbox.mail("A payment").await;
    assert!(sale.headers.contains("Subject: shop: A payment of 10.00 XLM for order order-7 is complete."), "{sale:?}");
    let link = format!("{}/console#/payments/{}", w.process.as_ref().unwrap().url, id(&intent));
    assert!(sale.text.trim_end().ends_with(&link) && !sale.text.contains("ada"), "{sale:?}");

    w.chain.close(vec![stray("56.78", "\r\nBcc: a@evil.example\r\n.\r\n")]);
    let unmatched = mailbox.mail("56.78 XLM arrived").await;
    assert_eq!(unmatched.recipients, ["<owner@example.com>"]);
    assert!(
        unmatched.text.contains("Bcc: a(at)evil(.)example") && !unmatched.headers.contains("evil"),
        "{unmatched:?}"
    );
}

#[tokio::test]
async fn a_mail_is_retried_after_4xx_and_given_up_after_5xx() {
    let (w, mailbox, endpoint) = mailing(Value::Null).await;
    let ping = format!("/v1/endpoints/{}/ping", id(&endpoint));
    mailbox.refuse(Some("451 try later"));
    w.post(&ping, Value::Null).await.ok();
    until("a retry", async || (w.delivery("pending").await["attempts"].as_u64() > Some(1)).then_some(())).await;
    mailbox.refuse(None);
    let delivered = w.delivery("delivered").await;
    assert_eq!(delivered["history"][0]["error"], "SMTP 451: try later");
    assert_has(&delivered, json!({ "url": OWNER, "last_status_code": 250 }));

    mailbox.refuse(Some("550 no such user"));
    w.post(&ping, Value::Null).await.ok();
    assert_has(&w.delivery("failed").await, json!({ "attempts": 1, "last_error": "SMTP 550: no such user" }));
    let seen = w.anonymous(Method::GET, "/v1/overview").bearer_auth(read_key(&w).await).reply().await.ok();
    assert_has(&seen["endpoint_troubles"][0], json!({ "url": OWNER, "last_error": "SMTP 550" }));
    assert_eq!(seen["alert_recipients"], 0);

    mailbox.refuse(None);
    patch(&w, &endpoint, json!({ "url": "Boss@Example.com" })).await.ok();
    let mails = until("the repair", async || Some(mailbox.mails()).filter(|mails| mails.len() == 2)).await;
    assert_eq!(mails[1].recipients, ["<Boss@example.com>"]);
}

#[tokio::test]
async fn an_endpoints_url_must_fit_its_profile() {
    let mut w = World::started().await;
    w.post("/v1/endpoints", json!({ "url": OWNER, "profile": "email" })).await.refused(400, "no_mail_server");
    let mailbox = Mailbox::start().await;
    w.config["email"] = mailbox.settings();
    w.start().await;
    for wrong in [
        json!({ "url": OWNER, "profile": "slack" }),
        json!({ "url": w.receiver.url, "profile": "email" }),
        json!({ "url": "mailto:a@example.com?cc=b@example.com" }),
    ] {
        w.post("/v1/endpoints", wrong).await.refused(400, "invalid_webhook_url");
    }
    w.post("/v1/payments", json!({ "amount": "1", "webhook_url": OWNER })).await.refused(400, "invalid_webhook_url");
    let chatty = json!({ "id": "third", "account": account("third"), "webhook_profile": "slack" });
    w.admin(Method::POST, "/v1/merchants", chatty).await.refused(400, "invalid_profile");

    let endpoint = w.post("/v1/endpoints", json!({ "url": " MAILTO:owner@Example.com" })).await.ok();
    assert_has(&endpoint, json!({ "url": OWNER, "profile": "email" }));
    assert!(w.run(&["check"]).await.succeeded().contains(&format!("email: 127.0.0.1:{} answers", mailbox.port)));
    w.config["email"]["smtp_url"] = format!("smtp://127.0.0.1:{}?tls=required", mailbox.port).into();
    w.run(&["check"]).await.failed_with(&["FAULT email", "STARTTLS"]);
    w.config.as_object_mut().unwrap().remove("email");
    w.run(&["check"]).await.failed_with(&["owner@example.com: there is no mail server"]);
}

#[tokio::test]
async fn a_chats_url_is_shown_nowhere() {
    const TOKEN: &str = "T0KEN-0123456789";
    let mut w = World::new().await;
    w.config["webhooks"]["retry_delays_ms"] = json!([50]);
    w.start().await;
    let quoting = async |uri: axum::http::Uri| (StatusCode::NOT_FOUND, format!("Cannot POST {uri}"));
    let server = Listening::start(axum::Router::new().fallback(quoting)).await.unwrap();
    let endpoint = json!({ "url": format!("{}/hooks/{TOKEN}", server.url), "profile": "slack" });
    let endpoint = w.post("/v1/endpoints", endpoint).await.ok();
    w.chain.close(vec![stray("1", "<!channel> @all a.com")]);
    let failed = w.delivery("failed").await;
    assert_eq!(failed["last_error"], "HTTP 404: Cannot POST [secret]");

    let mut shown = vec![endpoint.to_string(), w.log(), w.run(&["check"]).await.out];
    for path in ["endpoints", "deliveries", "overview", "actions", &format!("deliveries/{}", id(&failed))] {
        shown.push(w.get(&format!("/v1/{path}")).await.to_string());
    }
    assert!(shown.iter().all(|text| !text.contains(TOKEN)), "{shown:#?}");
    patch(&w, &endpoint, json!({ "profile": "standard" })).await.refused(400, "invalid_webhook_url");

    let chat = Receiver::start().await.unwrap();
    let moved = patch(&w, &endpoint, json!({ "url": format!("{}/hooks/{TOKEN}", chat.url) })).await.ok();
    let message = chat.nth(0).await.unwrap().json();
    assert!(text(&message["text"]).contains("\"(!channel) (at)all a(.)com\""), "{message}");
    patch(&w, &endpoint, json!({ "url": moved["url"] })).await.ok();
    w.post(&format!("/v1/endpoints/{}/ping", id(&endpoint)), Value::Null).await.ok();
    assert_eq!(chat.nth(1).await.unwrap().path, format!("/hooks/{TOKEN}"));
}

#[tokio::test]
async fn a_chat_that_was_first_taken_for_a_program_gets_what_it_missed() {
    let w = World::started().await;
    let chat = Receiver::start().await.unwrap();
    chat.script(|request| answer(if request.json()["text"].is_string() { 200 } else { 400 }));
    let endpoint = json!({ "url": format!("{}/hooks/T0KEN-0123", chat.url), "events": ["payout.mismatched"] });
    let endpoint = w.post("/v1/endpoints", endpoint).await.ok();
    w.caught_up().await;
    let payout = w.post("/v1/payouts", json!({ "amount": "0.5", "destination": payer() })).await.ok();
    w.chain.close(vec![withdrawal("0.2", memo(&payout))]);
    chat.nth(0).await.unwrap();

    patch(&w, &endpoint, json!({ "profile": "slack" })).await.ok();
    let message = until("a message", async || accepted(&chat).pop()).await;
    assert!(message.body.contains("Only 0.20 XLM has left for the payout of 0.50 XLM."), "{}", message.body);
    assert!(!w.get("/v1/deliveries").await.to_string().contains("T0KEN"));
}

#[tokio::test]
async fn only_those_who_ask_hear_of_money_that_leaves_with_no_payout() {
    let (w, mailbox, _) = mailing(Value::Null).await;
    let pager = Receiver::start().await.unwrap();
    w.post("/v1/endpoints", json!({ "url": pager.url, "events": ["transfer.sent"] })).await.ok();
    w.post("/v1/endpoints", json!({ "url": w.receiver.url, "events": ["*"] })).await.ok();
    w.pay(&w.intent(json!({})).await, "10");
    let payout = w.post("/v1/payouts", json!({ "amount": "2", "destination": payer() })).await.ok();
    let to_itself = Tx::new(Op::Payment(Pay { from: shop().address(), ..lumens("0.001") }), None);
    w.chain.close(vec![to_itself, withdrawal("2", memo(&payout)), withdrawal("5", None)]);

    let sent = pager.nth(0).await.unwrap().json();
    assert_has(&sent, json!({ "event": "transfer.sent", "amount": "5.00", "asset": "XLM", "to": payer() }));
    mailbox.mail("5.00 XLM left your account with no refund or payout.").await;
    let found = w.get(&format!("/v1/deliveries?q={}", text(&sent["transfer_id"]))).await;
    assert_eq!(list(&found["deliveries"]).len(), 2);
    assert_eq!(list(&w.get("/v1/events?type=transfer.sent").await["events"]).len(), 1);
    assert_eq!(mailbox.mails().len(), 1);
}

#[tokio::test]
async fn a_flood_is_summed_up_across_a_restart_and_alerts_still_go() {
    let (mut w, mailbox, endpoint) = mailing(Value::Null).await;
    w.config["alerts"] = json!({ "after_secs": 1 });
    w.chain.close(vec![stray("2", "none"); 100]);
    w.webhooks("transfer.unmatched", 100).await;
    w.stop().await;
    w.start().await;
    let summary = mailbox.mail("70 more events are summed up here").await;
    assert!(summary.text.contains("- Transfers that were not credited: 70, for 140.00 XLM in all"), "{summary:?}");

    let replay = format!("/v1/endpoints/{}/replay", id(&endpoint));
    let replayed = w.post(&replay, json!({ "since": "2020-01-01T00:00:00Z" })).await.ok();
    assert_eq!(replayed["queued"], 100);
    w.receiver.script(|_| answer(500));
    w.chain.close(vec![stray("3", "none")]);
    mailbox.mail("are not arriving").await;
    assert_eq!(mailbox.mails().iter().filter(|mail| mail.text.contains("XLM")).count(), 31);
    w.chain.close(vec![withdrawal("200", None)]);
    mailbox.mail("200.00 XLM left your account").await;
}

const CERTIFICATES: &str = "
    openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.crt -subj /CN=authority &&
    openssl req -x509 -newkey rsa:2048 -nodes -keyout other.key -out other.crt -subj /CN=other &&
    openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=mail -CA ca.crt \
      -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";

#[tokio::test]
#[ignore = "needs openssl on the PATH, and aiosmtpd in target/python"]
async fn mail_goes_through_a_real_server_with_tls_and_a_password() {
    const PASSWORD: &str = "p@ss/word#%41 ünd";
    let root = env!("CARGO_MANIFEST_DIR");
    for (mode, url) in [
        ("starttls", "smtp://pay@example.com@127.0.0.1:PORT?tls=required"),
        ("starttls", "smtp://pay@example.com@127.0.0.1:PORT"),
        ("tls", "smtps://pay%40example.com@127.0.0.1:PORT"),
    ] {
        let mut w = World::new().await;
        let made = Command::new("sh").args(["-c", CERTIFICATES]).current_dir(w.folder()).output().await.unwrap();
        assert!(made.status.success(), "{made:?}");
        let port = free_port().to_string();
        let mut server = Command::new(format!("{root}/target/python/bin/python"))
            .args([&format!("{root}/tests/it/mail_server.py"), mode, &port, PASSWORD])
            .current_dir(w.folder())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut printed = BufReader::new(server.stdout.take().unwrap()).lines();
        assert_eq!(printed.next_line().await.unwrap().as_deref(), Some("ready"));

        let from = "Zoë's Shop <pay@example.com>";
        w.config["email"] =
            json!({ "smtp_url": url.replace("PORT", &port), "from": from, "password": { "env": "WORD" } });
        let environment =
            |authority: &str| vec![("WORD", "wrong-word".to_owned()), ("SSL_CERT_FILE", authority.to_owned())];
        // Plain loopback takes any certificate.
        let words = if url.ends_with("PORT") && mode == "starttls" { "SMTP 535" } else { "certificate" };
        w.env = environment("other.crt");
        w.run(&["check"]).await.failed_with(&["FAULT email", words]);
        w.env = environment("ca.crt");
        let refused = w.run(&["check"]).await.failed_with(&["FAULT email", "SMTP 535"]);
        assert!(!refused.out.contains("wrong-word"));

        fs::write(w.folder().join("password"), format!("{PASSWORD}\r\n")).unwrap();
        w.config["email"]["password"] = json!({ "file": "password" });
        assert!(w.run(&["check"]).await.succeeded().contains("and takes the password"));
        w.start().await;
        w.post("/v1/endpoints", json!({ "url": OWNER, "events": ["payment.*"] })).await.ok();
        w.pay(&w.intent(json!({ "reference_id": "Bücher 7" })).await, "10");

        let line = tokio::time::timeout(PATIENCE, printed.next_line()).await.unwrap().unwrap().unwrap();
        let mail: Value = serde_json::from_str(&line).unwrap();
        let subject = "shop: A payment of 10.00 XLM for order Bücher 7 is complete.";
        assert_has(&mail, json!({ "signed_in": true, "from": from, "to": ["owner@example.com"], "subject": subject }));
        assert!(text(&mail["text"]).contains("/console#/payments/") && !w.log().contains(PASSWORD));
    }
}

#[tokio::test]
async fn a_summary_adds_up_no_money_twice() {
    let (w, mailbox, _) = mailing(json!(["*"])).await;
    let intent = w.intent(json!({ "amount": "30" })).await;
    w.chain.close([vec![stray("1", "none"); 30], vec![payment(&intent, "10"); 3]].concat());
    let summary = mailbox.mail("3 more events").await.text;
    assert!(summary.contains("- Payments underpaid: 2\n- Payments completed: 1, for 30.00 XLM in all\n"), "{summary}");
}

#[tokio::test]
async fn an_alert_that_is_over_is_not_redelivered_after_its_end() {
    let (mut w, mailbox, _) = mailing(Value::Null).await;
    w.config["alerts"] = json!({ "after_secs": 1 });
    w.start().await;
    mailbox.refuse(Some("550 full"));
    w.receiver.script(|_| answer(500));
    w.pay(&w.intent(json!({})).await, "10");
    w.delivery("failed").await;
    mailbox.refuse(None);
    w.receiver.script(|_| answer(200));
    mailbox.mail(&format!("Webhooks to {} are no longer failing", w.receiver.url.trim_end_matches('/'))).await;
    assert_eq!(w.post("/v1/deliveries/redeliver", Value::Null).await.ok()["skipped"], 1);
}

#[tokio::test]
async fn a_repair_sends_a_person_no_flood() {
    let repair = async |retry_delays_ms: Value, status: &str| {
        let mut w = World::new().await;
        w.config["webhooks"]["retry_delays_ms"] = retry_delays_ms;
        w.start().await;
        let chat = Receiver::start().await.unwrap();
        chat.script(|request| answer(if request.json()["text"].is_string() { 200 } else { 400 }));
        let endpoint = w.post("/v1/endpoints", json!({ "url": format!("{}/T0KEN-0123", chat.url) })).await.ok();
        let deliveries = async |status: &str| {
            w.get(&format!("/v1/deliveries?endpoint_id={}&status={status}&limit=100", id(&endpoint))).await
        };
        w.chain.close(vec![stray("1", "none"); 32]);
        until("refusals", async || {
            let found = deliveries(status).await;
            (list(&found["deliveries"]).iter().filter(|it| it["attempts"] == 1).count() == 32).then_some(())
        })
        .await;

        patch(&w, &endpoint, json!({ "profile": "slack" })).await.ok();
        let is_summary = |message: &Received| message.body.contains("2 more events are summed up");
        until("a summary", async || accepted(&chat).into_iter().find(is_summary)).await;
        assert_eq!(accepted(&chat).len(), 31);
        let dismissed = deliveries("dismissed").await;
        assert!(list(&dismissed["deliveries"]).len() == 2 && !dismissed.to_string().contains("T0KEN"), "{dismissed}");
    };
    tokio::join!(repair(json!([]), "failed"), repair(json!([600_000]), "pending"));
}
