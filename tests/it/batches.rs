//! Payouts that leave together, in a transaction that lumenhook writes or that a wallet has made.

use lumenhook::{
    domain::{Account, Address, Memo},
    sandbox::{Op, Pay, Tx, account, only_lumens, unfunded, with_signature},
    source::rpc::xdr::decode,
};
use serde_json::{Value, json};
use stellar_xdr::TransactionEnvelope;

use crate::support::*;

async fn payout(w: &World, to: &str, amount: &str) -> Value {
    w.post("/v1/payouts", json!({ "destination": account(to), "amount": amount })).await.ok()
}

fn batch(transfers: &[(Address, &str)], memo: Option<Memo>) -> Tx {
    let op =
        |(to, amount): &(Address, &str)| Op::Payment(Pay { from: shop().address(), to: to.clone(), ..lumens(amount) });
    Tx { ops: transfers.iter().map(op).collect(), memo, ..Tx::default() }
}

/// Each as `status sent_amount`.
async fn states(w: &World, payouts: &[&Value]) -> Vec<String> {
    let mut states = Vec::new();
    for payout in payouts {
        let now = w.get(&format!("/v1/payouts/{}", id(payout))).await;
        states.push(format!("{} {}", text(&now["status"]), text(&now["sent_amount"])));
    }
    states
}

fn ids(payouts: &[&Value]) -> Value {
    payouts.iter().map(|payout| id(payout)).collect()
}

async fn write(w: &World, payouts: &[&Value]) -> Reply {
    w.post("/v1/payouts/transaction", json!({ "payout_ids": ids(payouts) })).await
}

async fn submit(w: &World, payouts: &[&Value], written: &Value) -> Reply {
    let signed = with_signature(text(&written["transaction"]));
    w.post("/v1/payouts/submit", json!({ "payout_ids": ids(payouts), "transaction": signed })).await
}

#[tokio::test]
async fn under_no_memo_each_transfer_completes_the_oldest_payout_that_it_fits() {
    let w = World::started().await;
    let (ada, bo) = (account("ada"), account("bo"));
    let older = payout(&w, "ada", "5").await;
    let newer = payout(&w, "ada", "5").await;
    let cancelled = payout(&w, "bo", "1").await;
    w.post(&format!("/v1/payouts/{}/cancel", id(&cancelled)), Value::Null).await.ok();
    let muxed = w.post("/v1/payouts", json!({ "destination": bo.muxed(9), "amount": "2" })).await.ok();
    let own_memo = w.post("/v1/payouts", json!({ "destination": bo, "amount": "3", "memo": 77 })).await.ok();
    let other_amount = payout(&w, "bo", "50").await;

    let to_bo = ["1", "2", "3", "5"].map(|amount| (bo.address(), amount));
    w.chain.close(vec![
        batch(&[&[(ada.address(), "5")], &to_bo[..]].concat(), None),
        batch(&[(ada.address(), "5")], Some(Memo::Text("rent".into()))),
    ]);
    w.caught_up().await;
    assert_eq!(
        states(&w, &[&older, &newer, &cancelled, &muxed, &own_memo, &other_amount]).await,
        ["completed 5.00", "pending 0.00", "cancelled 0.00", "pending 0.00", "pending 0.00", "pending 0.00"]
    );
}

#[tokio::test]
async fn under_one_payouts_memo_the_others_to_its_destination_are_not_added_to_it() {
    let w = World::started().await;
    let older = payout(&w, "ada", "5").await;
    let named = payout(&w, "ada", "5").await;
    let larger = payout(&w, "ada", "7").await;
    let elsewhere = payout(&w, "bo", "5").await;
    let all = [&older, &named, &larger, &elsewhere];
    let (ada, bo) = (account("ada").address(), account("bo").address());

    w.chain.close(vec![batch(&[(ada.clone(), "7"), (ada.clone(), "5"), (bo, "5")], memo(&named))]);
    w.caught_up().await;
    assert_eq!(states(&w, &all).await, ["pending 0.00", "completed 5.00", "completed 7.00", "completed 5.00"]);

    w.chain.close(vec![batch(&[(ada.clone(), "5"), (ada, "1")], memo(&named))]);
    w.caught_up().await;
    assert_eq!(states(&w, &all[..2]).await, ["completed 5.00", "completed 6.00"]);
}

#[tokio::test]
async fn a_transfer_from_before_a_payout_is_not_that_payout() {
    let w = World::started().await;
    w.node.change(|quirks| quirks.frozen_at = Some(w.chain.latest()));
    w.chain.close(vec![batch(&[(account("ada").address(), "5")], None)]);
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    let later = payout(&w, "ada", "5").await;
    w.node.change(|quirks| quirks.frozen_at = None);
    w.caught_up().await;
    assert_eq!(states(&w, &[&later]).await, ["pending 0.00"]);
}

#[tokio::test]
async fn a_hundred_are_signed_at_once_and_those_very_ones_complete() {
    for source in ["horizon", "rpc"] {
        let mut w = World::new().await;
        w.config["stellar"]["source"] = source.into();
        w.start().await;
        let left_out = payout(&w, "seller 0", "1").await;
        let mut made = Vec::new();
        for number in 0..98 {
            made.push(payout(&w, &format!("seller {}", number % 40), "1").await);
        }
        let dollars = json!({ "destination": account("bo").muxed(9), "amount": "2.5", "asset": "USDC" });
        made.push(w.post("/v1/payouts", dollars).await.ok());
        let intent = w.intent(json!({})).await;
        w.pay(&intent, "13");
        w.webhook("payment.overpaid").await;
        made.push(
            w.post(&format!("/v1/payments/{}/refunds", id(&intent)), json!({ "destination": payer() })).await.ok(),
        );
        let hundred: Vec<_> = made.iter().collect();

        write(&w, &[&hundred[..], &[&left_out]].concat()).await.refused(400, "invalid_field");
        let written = write(&w, &hundred).await.ok();
        let totals = json!([{ "asset": "XLM", "amount": "101.00" }, { "asset": "USDC", "amount": "2.50" }]);
        assert_eq!(written["totals"], totals);
        let Some(TransactionEnvelope::Tx(envelope)) = decode(text(&written["transaction"])) else {
            panic!("{written}")
        };
        assert_eq!((envelope.tx.operations.len(), envelope.tx.memo), (100, stellar_xdr::Memo::None));

        submit(&w, &hundred[1..], &written).await.refused(400, "invalid_transaction");
        submit(&w, &hundred, &written).await.ok();
        w.webhooks("payout.completed", 100).await;
        assert_eq!(states(&w, &[&left_out, hundred[0]]).await, ["pending 0.00", "completed 1.00"]);
        assert_eq!(w.get("/v1/events?type=transfer.sent").await["events"], json!([]));
        assert!(write(&w, &[&left_out, hundred[0]]).await.refused(409, "payout_not_pending").contains(id(hundred[0])));
    }
}

#[tokio::test]
async fn one_that_is_cancelled_after_the_writing_completes_all_the_same() {
    let w = World::started().await;
    let payouts = [&payout(&w, "ada", "5").await, &payout(&w, "bo", "5").await];
    let path = format!("/v1/payouts/{}", id(payouts[1]));
    let tried = w.post("/v1/payouts/transaction?dry_run=true", json!({ "payout_ids": ids(&payouts) })).await.ok();
    assert!(tried["transaction"].is_null() && w.get(&path).await["transaction_valid_until"].is_null());

    let written = write(&w, &payouts).await.ok();
    w.post(&format!("{path}/cancel"), Value::Null).await.ok();
    let in_its_place = payout(&w, "bo", "5").await;
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("tx", &with_signature(text(&written["transaction"])).unwrap())
        .finish();
    assert!(w.client.post(format!("{}/transactions_async", w.source.url)).body(form).reply().await.status < 300);
    w.webhooks("payout.completed", 2).await;
    assert_eq!(states(&w, &[payouts[1], &in_its_place]).await, ["completed 5.00", "pending 0.00"]);
}

#[tokio::test]
async fn a_batch_that_would_fail_is_refused_with_all_its_faults() {
    let w = World::started().await;
    let to = async |destination: Account, terms: Value| {
        let mut body = json!({ "destination": destination, "amount": "5" });
        body.as_object_mut().unwrap().extend(terms.as_object().unwrap().clone());
        w.post("/v1/payouts", body).await.ok()
    };
    let fine = payout(&w, "ada", "5").await;
    let missing = to(unfunded(), json!({})).await;
    let no_trustline = to(only_lumens(), json!({ "asset": "USDC" })).await;
    let too_much = payout(&w, "bo", "900000000000").await;
    let refusal = write(&w, &[&fine, &missing, &no_trustline, &too_much]).await.json();
    for words in [unfunded().as_str(), only_lumens().as_str(), "needs 900000000010.00 XLM"] {
        assert!(text(&refusal["error"]).contains(words), "{words} in {refusal}");
    }
    write(&w, &[&fine, &too_much]).await.refused(400, "insufficient_funds");
    write(&w, &[&fine, &fine]).await.refused(400, "invalid_field");
    write(&w, &[]).await.refused(400, "invalid_field");
    let of_other = w.anonymous(reqwest::Method::POST, "/v1/payouts/transaction").bearer_auth(OTHER_KEY);
    of_other.json(&json!({ "payout_ids": ids(&[&fine]) })).reply().await.refused(404, "payout_not_found");

    let with_memo = async |memo: Value| to(account("bo"), json!({ "memo": memo })).await;
    let sharing = [&with_memo(json!(77)).await, &with_memo(json!(77)).await];
    for stranger in [&fine, &with_memo(json!(78)).await, &with_memo(json!("77")).await] {
        write(&w, &[stranger, sharing[0]]).await.refused(400, "memos_differ");
    }
    submit(&w, &sharing, &write(&w, &sharing).await.ok()).await.ok();
    w.webhooks("payout.completed", 2).await;
    assert_eq!(states(&w, &sharing).await, ["completed 5.00"; 2]);
}

#[tokio::test]
async fn a_payout_whose_batch_is_only_partly_read_is_not_written_again() {
    let mut w = World::new().await;
    w.config["stellar"]["poll_interval_secs"] = json!(60);
    w.start().await;
    let payouts = [&payout(&w, "ada", "5").await, &payout(&w, "bo", "5").await];
    // The wallet sends both, and the provider has given only the first so far.
    w.chain.close(vec![batch(&[(account("ada").address(), "5")], None)]);
    w.webhook("payout.completed").await;

    let path = format!("/v1/payouts/{}/transaction", id(payouts[1]));
    let writing = w.post(&path, json!({}));
    assert!(tokio::time::timeout(std::time::Duration::from_secs(1), writing).await.is_err());
}
