//! Memos that were handed out elsewhere: several for a customer, the cut-over, and `import`.

use std::time::Duration;

use lumenhook::{
    clock::Clock,
    domain::{Memo, Time},
    sandbox::{Op, Pay, Tx},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

fn to_memo(memo: &str, amount: &str) -> Tx {
    Tx::new(Op::Payment(lumens(amount)), Some(Memo::Text(memo.into())))
}

fn now() -> Time {
    Clock::default().now()
}

/// A time that is after all that has closed, and before all that closes next.
async fn cut_over() -> Time {
    let since = Time::from_secs(now().secs() + 1);
    until("the next second", async || (now() >= since).then_some(())).await;
    since
}

async fn import(w: &World, csv: &[u8], options: &[&str]) -> Ran {
    std::fs::write(w.folder().join("memos.csv"), csv).unwrap();
    w.run(&[&["import", "--merchant", "shop", "memos.csv"], options].concat()).await
}

/// Each as `customer sequence amount`.
async fn deposits(w: &World) -> Vec<String> {
    let feed = w.get("/v1/events?type=deposit.received").await;
    let words = |event: &Value| {
        let data = &event["data"];
        format!("{} {} {}", text(&data["customer_id"]), data["sequence"], text(&data["amount"]))
    };
    list(&feed["events"]).iter().map(words).collect()
}

#[tokio::test]
async fn another_memo_is_another_address_of_the_customer() {
    let w = World::started().await;
    let ask = async |body: Value| w.post("/v1/addresses", body).await;
    let first = ask(json!({ "customer_id": "u", "memo": "first" })).await.ok();
    let second = ask(json!({ "customer_id": "u", "memo": 2 })).await;
    assert_eq!(second.status, 201);

    let again = ask(json!({ "customer_id": "u", "memo": " 002" })).await;
    assert_eq!((again.status, again.json()), (200, second.json()));
    assert_eq!(ask(json!({ "customer_id": "u" })).await.ok()["id"], first["id"]);
    ask(json!({ "customer_id": "v", "memo": "FIRST" })).await.refused(409, "memo_in_use");
    w.chain.close(vec![to_memo("first", "1"), to_memo("2", "2")]);
    w.webhooks("deposit.received", 2).await;

    assert_has(&w.post("/v1/customers/u/redact", Value::Null).await.ok(), json!({ "addresses": 2 }));
    ask(json!({ "customer_id": "u", "memo": "first" })).await.refused(409, "memo_in_use");
}

#[tokio::test]
async fn since_credits_what_came_after_it_once_and_dismisses_the_rest() {
    let w = World::started().await;
    let at_first = cut_over().await;
    w.chain.close(vec![to_memo("7001", "1")]);
    let since = cut_over().await;
    let muxed = Pay { to: shop().muxed(7001), ..lumens("3") };
    let hashes = w.chain.close(vec![
        to_memo("07001", "2"),
        Tx::new(Op::Payment(muxed), Some(Memo::Text("thanks".into()))),
        to_memo("7001", "4"),
        to_memo("7001", "5"),
        Tx::new(Op::Payment(Pay { asset: usdc(), ..lumens("6") }), Some(Memo::Id(7001))),
        to_memo("7002", "7"),
    ]);
    w.caught_up().await;
    let act_on = async |hash: &str, action: &str, body: Value| {
        let transfer = w.get(&format!("/v1/transfers?tx_hash={hash}")).await["transfers"][0].take();
        w.post(&format!("/v1/transfers/{}/{action}", id(&transfer)), body).await.ok()
    };
    act_on(&hashes[2], "refunds", json!({ "destination": payer(), "amount": "1" })).await;
    act_on(&hashes[3], "dismiss", Value::Null).await;

    let request = |since: Time| json!({ "customer_id": "u", "memo": 7001, "assets": ["XLM"], "since": since });
    let key = w.admin(Method::POST, "/v1/merchants/shop/keys", json!({ "role": "create" })).await.ok();
    let by_seller = w.anonymous(Method::POST, "/v1/addresses").bearer_auth(text(&key["api_key"]));
    by_seller.json(&request(since)).reply().await.refused(403, "forbidden");
    w.post("/v1/addresses", request(since + Time::DAY * 32)).await.refused(400, "invalid_field");

    let address = w.post("/v1/addresses", request(since)).await.ok();
    assert_has(&address, json!({ "since": since, "sequence": 2 }));
    assert_eq!(deposits(&w).await, ["u 1 2.00", "u 2 3.00"]);
    assert_eq!(w.transfers("dismissed").await, ["1.00 before_address", "5.00 unknown_reference"]);
    assert_eq!(
        w.transfers("unmatched").await,
        ["4.00 unknown_reference", "6.00 wrong_asset", "7.00 unknown_reference"]
    );
    assert!(w.page(&address["checkout_url"]).await.text.contains("Arrived earlier"));

    let later = since + Duration::from_mins(5);
    for again in [since, later] {
        assert_has(&w.post("/v1/addresses", request(again)).await.ok(), json!({ "since": since, "sequence": 2 }));
    }
    assert_has(&w.post("/v1/addresses", request(at_first)).await.ok(), json!({ "since": at_first }));
    assert_eq!(deposits(&w).await, ["u 1 2.00", "u 2 3.00", "u 3 1.00"]);
    w.run(&["audit"]).await.succeeded();
}

#[tokio::test]
async fn a_cut_over_that_lies_ahead_is_quiet_until_then_and_can_be_put_off() {
    let w = World::started().await;
    let request = |minutes| json!({ "customer_id": "u", "memo": "tag", "since": now() + Duration::from_mins(minutes) });
    w.post("/v1/addresses", request(5)).await.ok();
    let put_off = request(10);
    assert_eq!(w.post("/v1/addresses", put_off.clone()).await.ok()["since"], put_off["since"]);
    w.chain.close(vec![to_memo("tag", "1")]);
    w.caught_up().await;
    assert_eq!(w.transfers("dismissed").await, ["1.00 before_address"]);
    assert_eq!(list(&w.get("/v1/events").await["events"]).len(), 1, "only the marker has an event");
}

#[tokio::test]
async fn an_import_stores_all_or_nothing_and_names_each_wrong_line() {
    let w = World::started().await;
    let payment = w.intent(json!({ "memo": "order" })).await;
    w.post("/v1/addresses", json!({ "customer_id": "x", "memo": "taken" })).await.ok();
    let count = async || list(&w.get("/v1/addresses").await["addresses"]).len();

    let wrong = b"customer_id,memo\r\nu,7001\r\n\r\nv,ORDER\r\nw,Taken\r\n,8\r\ny,07001\r\nz,1.2E+11\r\n";
    let named = ["line 4: ", id(&payment), "line 5: ", "\"x\"", "line 6: ", "line 7: ", "line 2 ", "line 8: "];
    import(&w, wrong, &[]).await.failed_with(&named);
    import(&w, b"customer_id,memo\nu,7001\nw,taken\n", &[]).await.failed_with(&["line 3: ", "nothing was imported"]);
    let too_long = format!("customer_id,memo\n{}", "u,1\n".repeat(200_001));
    import(&w, too_long.as_bytes(), &[]).await.failed_with(&["200000 lines"]);

    let saved_by_excel =
        "\u{feff}Customer ID\tMemo\tMemo type\tDescription\tEmail\r\nü\t7001\tID\tGold\ta@b.c\r\nx\ttaken\r\n";
    let right: Vec<_> = saved_by_excel.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(import(&w, &right, &["--dry-run"]).await.succeeded().contains("1 new, 1 already there"));
    assert_eq!(count().await, 1);
    assert!(import(&w, &right, &[]).await.succeeded().contains("Email"));
    let addresses = w.get("/v1/addresses").await;
    let imported = json!({ "customer_id": "ü", "memo": "7001", "memo_type": "id", "description": "Gold" });
    assert_has(&addresses["addresses"][0], imported);

    assert!(import(&w, &right, &[]).await.succeeded().contains("0 new, 2 already there"));
    assert_eq!(w.get("/v1/addresses").await, addresses);
    assert_eq!(
        list(&w.get("/v1/actions").await["actions"]).iter().filter(|it| it["action"] == "address.import").count(),
        1
    );
}

#[tokio::test]
async fn an_import_credits_all_after_the_cut_over_even_from_before_the_watching() {
    let mut w = World::new().await;
    let first_ledger = w.chain.latest().to_string();
    w.chain.close(vec![to_memo("7001", "1")]);
    let since = cut_over().await;
    w.chain.close(vec![to_memo("7001", "2")]);
    let watched_from = cut_over().await;
    w.start().await;
    w.stop().await;
    // A first start reads the last minute. This stands for one that came later than that.
    w.sql(&format!("UPDATE accounts SET since = {}", watched_from.millis())).await;
    for table in ["transfers", "totals", "deliveries", "events", "balances"] {
        w.sql(&format!("DELETE FROM {table}")).await;
    }
    w.start().await;
    w.chain.close(vec![to_memo("7001", "3")]);
    w.caught_up().await;

    let early = w.post("/v1/addresses", json!({ "memo": "tag", "since": since })).await.ok();
    assert_has(&early, json!({ "watched_since": watched_from }));
    let csv = b"customer_id,memo\nu,7001\n";
    let said = import(&w, csv, &[]).await.succeeded();
    assert!(said.contains("with these memos: 1"), "{said}");
    assert_eq!(deposits(&w).await, [""; 0]);
    w.sql(&format!("UPDATE addresses SET since = {}", watched_from.millis())).await;

    for _ in 0..2 {
        import(&w, csv, &["--since", &since.to_string()]).await.succeeded();
        assert_eq!(deposits(&w).await, ["u 1 2.00", "u 2 3.00"]);
    }
    w.run(&["rescan", "--from", &first_ledger]).await.succeeded();
    assert_eq!(w.transfers("dismissed").await, ["1.00 before_address"]);
    assert_eq!(list(&w.get("/v1/events?type=transfer.unmatched").await["events"]).len(), 1);
    assert_eq!(w.webhooks("deposit.received", 2).await.len(), 2);
}

#[tokio::test]
async fn an_export_of_addresses_imports_as_it_is() {
    let w = World::started().await;
    for body in
        [json!({ "customer_id": "+49 30", "memo": "-tag" }), json!({ "customer_id": "v", "description": "a\n\"b\"" })]
    {
        w.post("/v1/addresses", body).await.ok();
    }
    let sheet = w.request(Method::GET, "/v1/addresses?format=csv").reply().await.text;
    assert!(sheet.contains("\"'-tag\""), "{sheet}");
    assert!(import(&w, sheet.as_bytes(), &[]).await.succeeded().contains("0 new, 2 already there"));
}

#[tokio::test]
async fn a_second_run_with_since_credits_what_the_first_has_only_counted() {
    let w = World::started().await;
    w.chain.close(vec![to_memo("7001", "1")]);
    let since = cut_over().await;
    w.chain.close(vec![to_memo("7001", "2")]);
    w.caught_up().await;

    let csv = b"customer_id,memo\nu,7001\n";
    import(&w, csv, &[]).await.succeeded();
    import(&w, csv, &["--since", &since.to_string()]).await.succeeded();
    assert_eq!(deposits(&w).await, ["u 1 2.00"]);
    assert_eq!(w.transfers("unmatched").await, ["1.00 unknown_reference"]);
    w.post("/v1/addresses", json!({ "customer_id": "u", "since": since })).await.refused(400, "invalid_field");
}

/// The test plays the import, since a real one takes that long only with a huge file.
#[tokio::test]
async fn a_write_outwaits_an_import_that_holds_the_file_for_longer_than_others_may() {
    let mut w = World::on_sqlite().await;
    w.start().await;
    let announcement = std::fs::File::create(w.folder().join("lumenhook.db.writing")).unwrap();
    announcement.lock().unwrap();
    let import = rusqlite::Connection::open(w.folder().join("lumenhook.db")).unwrap();
    import.execute_batch("BEGIN IMMEDIATE").unwrap();

    let importing = async {
        tokio::time::sleep(Duration::from_secs(6)).await;
        import.execute_batch("COMMIT").unwrap();
    };
    let (reply, ()) = tokio::join!(w.post("/v1/payments", json!({ "amount": "1" })), importing);
    assert_eq!(reply.status, 201);
}
