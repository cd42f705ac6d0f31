//! Transactions that lumenhook writes, a wallet signs, and a provider is given.

use std::time::Duration;

use lumenhook::{
    clock::Clock,
    domain::{Account, Amount},
    sandbox::{Node, Op, Pay, Streams, Tx, account, contract, nearly_empty, only_lumens, unfunded, with_signature},
    source::rpc::xdr::{decode, encode},
};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use stellar_xdr::{Transaction, TransactionEnvelope, TransactionV1Envelope};

use crate::support::*;

async fn anonymously(w: &World, path: String, body: Value) -> Reply {
    w.anonymous(Method::POST, &path).json(&body).reply().await
}

async fn write(w: &World, intent: &Value, account: &Account) -> Reply {
    anonymously(w, format!("/pay/{}/transaction", id(intent)), json!({ "account": account })).await
}

fn signed(written: &Value) -> Value {
    json!({ "transaction": with_signature(text(&written["transaction"])) })
}

async fn submit(w: &World, intent: &Value, written: &Value) -> Reply {
    anonymously(w, format!("/pay/{}/submit", id(intent)), signed(written)).await
}

fn decoded(written: &Value) -> Transaction {
    let Some(TransactionEnvelope::Tx(envelope)) = decode(text(&written["transaction"])) else { panic!("{written}") };
    envelope.tx
}

async fn stop_lagging(w: &World) {
    let ledger = w.chain.latest();
    until("two more ledgers", async || (w.chain.latest() >= ledger + 2).then_some(())).await;
    w.node.change(|quirks| {
        quirks.page_lag = 0;
        quirks.lookup_lag = 0;
    });
}

async fn on_each_source() -> [World; 2] {
    let mut on_rpc = World::new().await;
    on_rpc.config["stellar"]["source"] = json!("rpc");
    on_rpc.config["stellar"]["horizon_urls"] = json!([]);
    on_rpc.start().await;
    [World::started().await, on_rpc]
}

#[tokio::test]
async fn one_approval_pays_what_is_still_due_and_a_second_pays_nothing() {
    for w in on_each_source().await {
        let intent = w.intent(json!({ "amount": "10", "ttl_secs": 100 })).await;
        let for_all = write(&w, &intent, &account("alice")).await.ok();
        w.pay(&intent, "4");
        w.story(&intent, &["underpaid 4.00"]).await;
        submit(&w, &intent, &for_all).await.refused(400, "invalid_transaction");

        let first = write(&w, &intent, &account("alice")).await.ok();
        let second = write(&w, &intent, &account("alice")).await.ok();
        assert_eq!(first["amount"], "6.00");
        assert_eq!(decoded(&first).seq_num, decoded(&second).seq_num);
        assert_eq!(text(&first["valid_until"])[..19], text(&intent["expires_at"])[..19]);

        let submission = submit(&w, &intent, &first).await.ok();
        let events = w.story(&intent, &["underpaid 4.00", "completed 10.00"]).await;
        assert_eq!(events[1]["tx_hash"], submission["tx_hash"]);
        submit(&w, &intent, &second).await.refused(409, "payment_closed");
        write(&w, &intent, &account("alice")).await.refused(409, "payment_closed");
    }
}

#[tokio::test]
async fn no_new_transaction_is_written_while_the_last_may_have_paid() {
    for w in on_each_source().await {
        let intent = w.intent(json!({})).await;
        let written = write(&w, &intent, &account("alice")).await.ok();
        w.node.change(|quirks| {
            quirks.page_lag = 4;
            quirks.streams = Streams::Silent;
        });
        submit(&w, &intent, &written).await.ok();

        let alice = account("alice");
        let asking_again = write(&w, &intent, &alice);
        tokio::join!(asking_again, stop_lagging(&w)).0.refused(409, "payment_closed");
    }
}

async fn choose(w: &World, invoice: &Value, amount: &str) -> Reply {
    w.client.post(text(&invoice["url"])).body(format!("amount={amount}")).reply().await
}

/// Gives an invoice whose payer has chosen 10, its payment, and a transaction for that.
async fn invoice_to_sign(w: &World) -> [Value; 3] {
    let invoice = w.post("/v1/links", json!({ "asset": "XLM", "single_use": true })).await.ok();
    choose(w, &invoice, "10").await;
    let intent = w.get("/v1/payments").await["payments"][0].take();
    let written = write(w, &intent, &account("alice")).await.ok();
    [invoice, intent, written]
}

#[tokio::test]
async fn another_amount_does_not_replace_an_invoices_payment_that_is_on_its_way() {
    let (w, proxy) = lying::behind_a_proxy("horizon").await;
    let [invoice, intent, written] = invoice_to_sign(&w).await;
    proxy.hang(|asked| asked.url.path() == "/transactions_async");
    let choosing_meanwhile = async {
        proxy.has_spoiled(1).await;
        choose(&w, &invoice, "1").await
    };
    let page = tokio::select! {
        page = choosing_meanwhile => page,
        reply = submit(&w, &intent, &written) => panic!("{}", reply.text),
    };
    assert!(page.status == 409 && page.text.contains("may be on its way"), "{}", page.text);
}

#[tokio::test]
async fn an_envelope_that_no_provider_takes_does_not_hold_an_invoice() {
    let w = World::started().await;
    let [invoice, intent, written] = invoice_to_sign(&w).await;
    let tx = Transaction { seq_num: 999.into(), ..decoded(&written) };
    let made_up = encode(&TransactionEnvelope::Tx(TransactionV1Envelope { tx, signatures: Default::default() }));
    assert_eq!(submit(&w, &intent, &json!({ "transaction": made_up })).await.ok()["status"], "unknown");
    assert_eq!(choose(&w, &invoice, "1").await.status, 200);
}

#[tokio::test]
async fn a_strangers_dust_does_not_void_an_approval() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    let written = write(&w, &intent, &account("alice")).await.ok();
    w.pay(&intent, "0.0000001");
    w.caught_up().await;
    assert_eq!(submit(&w, &intent, &written).await.ok()["status"], "pending");
}

#[tokio::test]
async fn a_memo_that_was_given_for_a_payout_keeps_its_type() {
    let w = World::started().await;
    let with_memo = async |kind| {
        let terms = json!({ "destination": account("bob"), "amount": "3", "memo": "7", "memo_type": kind });
        format!("/v1/payouts/{}", id(&w.post("/v1/payouts", terms).await.ok()))
    };
    let as_text = w.post(&(with_memo("text").await + "/transaction"), json!({})).await.ok();
    w.post(&(with_memo("id").await + "/submit"), signed(&as_text)).await.refused(400, "invalid_transaction");
}

#[tokio::test]
async fn an_account_that_cannot_pay_is_told_why() {
    for w in on_each_source().await {
        let lumens = w.intent(json!({ "amount": "2" })).await;
        let dollars = w.intent(json!({ "amount": "2", "asset": "USDC" })).await;
        write(&w, &lumens, &unfunded()).await.refused(400, "account_not_found");
        write(&w, &dollars, &only_lumens()).await.refused(400, "trustline_missing");
        write(&w, &lumens, &shop()).await.refused(400, "wrong_account");
        // It has three of everything, and keeps at least one lumen in reserve.
        write(&w, &lumens, &nearly_empty()).await.refused(400, "insufficient_funds");
        write(&w, &dollars, &nearly_empty()).await.ok();
    }
}

#[tokio::test]
async fn a_payer_with_another_asset_sees_the_cost_and_pays_by_a_path() {
    let [w, on_rpc] = on_each_source().await;
    let intent = w.intent(json!({ "amount": "10", "asset": "USDC" })).await;
    let path = |step| format!("/pay/{}/{step}", id(&intent));
    let offered = anonymously(&w, path("conversions"), json!({ "account": only_lumens() })).await.ok();
    let conversion = json!({ "send_asset": "XLM", "send_amount": "32.00", "send_max": "32.32" });
    assert_eq!(offered["conversions"], json!([conversion]));

    let with_lumens = |most| json!({ "account": only_lumens(), "send_asset": "xlm", "send_max": most });
    anonymously(&w, path("transaction"), with_lumens("31")).await.refused(400, "price_moved");
    let written = anonymously(&w, path("transaction"), with_lumens("99")).await.ok();
    assert_eq!(written["conversion"], conversion);
    submit(&w, &intent, &written).await.ok();
    w.story(&intent, &["completed 10.00"]).await;

    let intent = on_rpc.intent(json!({ "asset": "USDC" })).await;
    anonymously(&on_rpc, format!("/pay/{}/transaction", id(&intent)), with_lumens("99")).await.refused(400, "no_path");
}

/// An address stays open, so the outcome of a deposit can be asked for after it has been credited.
#[tokio::test]
async fn an_outcome_is_unknown_until_a_ledger_tells_it() {
    for w in on_each_source().await {
        let address = w.post("/v1/addresses", json!({})).await.ok();
        let path = |step| format!("/deposit/{}/{step}", id(&address));
        let write =
            async |amount| anonymously(&w, path("transaction"), json!({ "account": payer(), "amount": amount })).await;
        write("0.001").await.refused(400, "invalid_amount");
        let (five, six) = (signed(&write("5").await.ok()), signed(&write("6").await.ok()));

        let before = w.chain.latest();
        w.node.change(|quirks| {
            quirks.times_out_submissions = true;
            quirks.frozen_at = Some(before);
        });
        assert_eq!(anonymously(&w, path("submit"), five.clone()).await.ok()["status"], "unknown");
        // The network now calls its sequence number stale, and the server has yet to learn why.
        w.node.change(|quirks| quirks.times_out_submissions = false);
        assert_eq!(anonymously(&w, path("submit"), five.clone()).await.ok()["status"], "unknown");

        w.node.change(|quirks| quirks.frozen_at = None);
        assert_eq!(anonymously(&w, path("submit"), five).await.ok()["status"], "succeeded");
        anonymously(&w, path("submit"), six).await.refused(400, "stale_sequence");
        assert_eq!(w.webhook("deposit.received").await["amount"], "5.00");
    }
}

/// Gives what submits it.
async fn signed_deposit(w: &World) -> impl AsyncFn() -> Reply {
    let page = format!("/deposit/{}", id(&w.post("/v1/addresses", json!({})).await.ok()));
    let terms = json!({ "account": payer(), "amount": "5" });
    let written = anonymously(w, format!("{page}/transaction"), terms).await.ok();
    async move || anonymously(w, format!("{page}/submit"), signed(&written)).await
}

#[tokio::test]
async fn a_credited_deposit_has_succeeded_whatever_the_provider_says() {
    for w in on_each_source().await {
        let submit = signed_deposit(&w).await;
        submit().await.ok();
        w.webhook("deposit.received").await;

        w.node.change(|quirks| quirks.down = Some(503));
        assert_eq!(submit().await.ok()["status"], "succeeded");
    }
}

/// One server behind a balancer knows the account's new sequence number, and the next has yet to see its transaction.
#[tokio::test]
async fn a_deposit_that_a_lagging_server_lacks_has_not_failed() {
    for w in on_each_source().await {
        let submit = signed_deposit(&w).await;
        w.node.change(|quirks| {
            quirks.page_lag = 4;
            quirks.lookup_lag = 4;
            quirks.streams = Streams::Silent;
        });
        submit().await.ok();

        let asking_again = submit();
        assert_eq!(tokio::join!(asking_again, stop_lagging(&w)).0.ok()["status"], "succeeded");
    }
}

#[tokio::test]
async fn a_transaction_that_no_ledger_had_in_time_has_expired_though_no_provider_says_so() {
    let (w, proxy) = lying::behind_a_proxy("horizon").await;
    let intent = w.intent(json!({ "ttl_secs": 3 })).await;
    let written = write(&w, &intent, &account("alice")).await.ok();
    let later = json!({ "expires_at": Clock::default().now() + Duration::from_mins(10) });
    w.request(Method::PATCH, &format!("/v1/payments/{}", id(&intent))).json(&later).reply().await.ok();
    proxy.refuse(|asked| asked.url.path() == "/transactions_async", StatusCode::GATEWAY_TIMEOUT);
    assert_eq!(submit(&w, &intent, &written).await.ok()["status"], "unknown");

    w.outlast(&intent).await;
    w.read_for_good().await;
    submit(&w, &intent, &written).await.refused(400, "transaction_expired");
}

#[tokio::test]
async fn a_refusal_by_one_provider_is_no_failure_if_another_may_have_the_transaction() {
    let mut w = World::new().await;
    let second = Node::new(&w.chain);
    let listening = second.listen().await.unwrap();
    w.config["stellar"]["horizon_urls"] = json!([w.source.url, listening.url]);
    w.start().await;
    let intent = w.intent(json!({})).await;
    let written = write(&w, &intent, &account("alice")).await.ok();

    w.node.change(|quirks| quirks.times_out_submissions = true);
    second.change(|quirks| quirks.going_fee = Some(Amount::from_stroops(50_000)));
    assert_eq!(submit(&w, &intent, &written).await.ok()["status"], "unknown");
    w.story(&intent, &["completed 10.00"]).await;
}

#[tokio::test]
async fn after_a_surge_the_next_transaction_bids_more() {
    for w in on_each_source().await {
        let intent = w.intent(json!({})).await;
        let cheap = write(&w, &intent, &account("alice")).await.ok();
        w.node.change(|quirks| quirks.going_fee = Some(Amount::from_stroops(50_000)));
        submit(&w, &intent, &cheap).await.refused(400, "fee_too_low");

        let dearer = write(&w, &intent, &account("alice")).await.ok();
        assert_eq!((decoded(&cheap).fee, decoded(&dearer).fee), (1000, 100_000));
        submit(&w, &intent, &dearer).await.ok();
        w.story(&intent, &["completed 10.00"]).await;
    }
}

#[tokio::test]
async fn a_flood_of_one_page_gets_few_questions_through_and_shuts_nobody_out() {
    let w = World::started().await;
    let (flooded, other) = (w.intent(json!({})).await, w.intent(json!({})).await);
    let mut written = 0;
    for number in 0..100 {
        let reply = write(&w, &flooded, &account(&format!("stranger {number}"))).await;
        if reply.status == 200 {
            written += 1;
        } else {
            reply.refused(429, "rate_limited");
        }
    }
    assert!((25..40).contains(&written), "{written}");

    submit(&w, &other, &write(&w, &other, &account("alice")).await.ok()).await.ok();
    w.story(&other, &["completed 10.00"]).await;
}

#[tokio::test]
async fn all_pages_together_stay_within_the_setting_and_a_merchant_is_not_counted() {
    let mut w = World::new().await;
    w.config["limits"]["wallet_requests_per_hour"] = json!(64);
    w.start().await;
    let mut statuses = Vec::new();
    for _ in 0..9 {
        statuses.push(write(&w, &w.intent(json!({})).await, &account("alice")).await.status);
    }
    // Eight can come at once, and the first transaction also asks for the going fee.
    assert_eq!(statuses, [200, 200, 200, 200, 200, 200, 200, 429, 429]);

    let payout = w.post("/v1/payouts", json!({ "destination": payer(), "amount": "1" })).await.ok();
    w.post(&format!("/v1/payouts/{}/transaction", id(&payout)), json!({})).await.ok();
}

#[tokio::test]
async fn a_flood_from_many_addresses_leaves_room_for_an_approval_a_claim_and_another_shop() {
    let mut w = World::new().await;
    w.config["limits"]["trusted_proxies"] = json!(["127.0.0.1/32"]);
    w.start().await;
    let (flooded, approved) = (w.intent(json!({})).await, w.intent(json!({})).await);
    let written = write(&w, &approved, &account("alice")).await.ok();
    for number in 0..80 {
        let request = w.anonymous(Method::POST, &format!("/pay/{}/transaction", id(&flooded)));
        request
            .header("x-forwarded-for", format!("192.0.2.{number}"))
            .json(&json!({ "account": payer() }))
            .reply()
            .await;
    }

    submit(&w, &approved, &written).await.ok();
    let payout = w.post("/v1/payouts", json!({ "claim": true, "amount": "1" })).await.ok();
    let claimed = w.client.post(text(&payout["claim_url"])).body(format!("destination={}", payer())).reply().await;
    assert_eq!(claimed.status, 200);
    let of_other = w.anonymous(Method::POST, "/v1/payments").bearer_auth(OTHER_KEY).json(&json!({ "amount": "1" }));
    write(&w, &of_other.reply().await.ok(), &account("bob")).await.ok();
}

#[tokio::test]
async fn a_merchant_signs_a_payout_from_their_own_account() {
    let w = World::started().await;
    let cases = [
        (json!({ "destination": payer(), "amount": "3", "memo": 7, "memo_type": "id" }), json!({})),
        (
            json!({ "destination": account("bob").muxed(9), "amount": "3", "asset": "USDC" }),
            json!({ "send_asset": "XLM" }),
        ),
        (json!({ "destination": unfunded(), "amount": "3" }), json!({})),
    ];
    for (count, (terms, way)) in (1..).zip(cases) {
        let payout = w.post("/v1/payouts", terms).await.ok();
        let path = |step| format!("/v1/payouts/{}/{step}", id(&payout));
        w.post(&path("transaction"), json!({ "account": payer() })).await.refused(400, "wrong_account");
        let written = w.post(&path("transaction"), way).await.ok();
        assert_eq!(written["account"], shop().as_str());

        anonymously(&w, path("submit"), signed(&written)).await.refused(401, "unauthorized");
        w.post(&path("submit"), signed(&written)).await.ok();
        assert_eq!(w.webhooks("payout.completed", count).await[count - 1]["payout_id"], payout["id"]);
        w.post(&path("transaction"), json!({})).await.refused(409, "payout_not_pending");
    }

    let hopeless = [
        (json!({ "destination": unfunded(), "amount": "0.5" }), "destination_not_found"),
        (json!({ "destination": only_lumens(), "amount": "1", "asset": "USDC" }), "destination_cannot_receive"),
        (json!({ "destination": contract("wallet"), "amount": "1" }), "invalid_destination"),
    ];
    for (terms, code) in hopeless {
        let payout = w.post("/v1/payouts", terms).await.ok();
        w.post(&format!("/v1/payouts/{}/transaction", id(&payout)), json!({})).await.refused(400, code);
    }
}

#[tokio::test]
async fn of_two_equal_payouts_the_one_that_was_signed_completes() {
    let w = World::started().await;
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "10");
    w.story(&intent, &["completed 10.00"]).await;
    let refunds = format!("/v1/payments/{}/refunds", id(&intent));
    let terms = json!({ "destination": account("bob"), "amount": "3", "memo": 7, "memo_type": "id" });
    let older = w.post(&refunds, terms.clone()).await.ok();
    let newer = w.post(&refunds, terms).await.ok();
    let path = |payout, step| format!("/v1/payouts/{}/{step}", id(payout));

    let written = w.post(&path(&newer, "transaction"), json!({})).await.ok();
    w.post(&path(&newer, "submit"), signed(&written)).await.ok();
    assert_eq!(w.webhook("payout.completed").await["payout_id"], newer["id"]);
    w.post(&path(&older, "submit"), signed(&written)).await.refused(400, "stale_sequence");

    let exported = w.run(&["export", "--payment", id(&intent), "saved"]).await;
    assert!(!exported.err.contains("the replay's events differ"), "{}", exported.err);
    exported.succeeded();
}

#[tokio::test]
async fn money_in_an_unlisted_asset_is_claimed_and_signed_for_on_rpc() {
    let [_, w] = on_each_source().await;
    let asset = format!("EURC:{}", account("issuer")).parse().unwrap();
    let intent = w.intent(json!({})).await;
    w.chain.close(vec![Tx::new(Op::Payment(Pay { asset, ..lumens("5") }), memo(&intent))]);
    w.caught_up().await;
    let transfer = w.get("/v1/transfers?status=unmatched").await["transfers"][0].clone();
    let refund = w.post(&format!("/v1/transfers/{}/refunds", id(&transfer)), json!({ "claim": true })).await.ok();

    let page = w.client.post(text(&refund["claim_url"])).body(format!("destination={}", payer())).reply().await;
    assert_eq!(page.status, 200, "{}", page.text);
    w.post(&format!("/v1/payouts/{}/transaction", id(&refund)), json!({})).await.ok();
}

#[tokio::test]
async fn one_payout_follows_another_without_waiting_for_a_round() {
    let mut w = World::new().await;
    w.config["stellar"]["poll_interval_secs"] = json!(60);
    w.config["stellar"]["rpc_urls"] = json!([]);
    w.chain.close(vec![Tx::new(Op::Payment(lumens("1")), None)]);
    w.start().await;
    for count in 1..=2 {
        let payout = w.post("/v1/payouts", json!({ "destination": payer(), "amount": "1" })).await.ok();
        let written = w.post(&format!("/v1/payouts/{}/transaction", id(&payout)), json!({})).await.ok();
        w.post(&format!("/v1/payouts/{}/submit", id(&payout)), signed(&written)).await.ok();
        w.webhooks("payout.completed", count).await;
    }
}
