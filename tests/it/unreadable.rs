//! Records that cannot be read, and the intents that they hold.

use base64::{Engine, engine::general_purpose::STANDARD};
use lumenhook::{
    domain::{Network, OnChain, Seen},
    sandbox::{Op, Pay, Tx, account},
    service::open_books,
    source::files::Recording,
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{auditor::Stored, *};

fn garbled(intent: &Value) -> Tx {
    Tx::new(Op::Garbled(lumens("10")), memo(intent))
}

/// Returns once an unpaid intent, made after all the others and with their `ttl_secs`, has expired.
async fn outlast(w: &World) {
    let unpaid = w.intent(json!({ "ttl_secs": 4 })).await;
    w.story(&unpaid, &["expired"]).await;
}

async fn placeholder_of(w: &World, intent: &Value) -> Value {
    w.get(&format!("/v1/transfers?reason=unreadable&payment_id={}", id(intent))).await["transfers"][0].take()
}

async fn a_hold_lasts_until_a_rescan_or_a_dismissal(source: &str) {
    let mut w = World::new().await;
    w.config["stellar"]["source"] = source.into();
    w.start().await;
    let by_muxed_id = w.intent(json!({ "ttl_secs": 4 })).await;
    let by_memo = w.intent(json!({ "ttl_secs": 4, "memo": "order 1" })).await;
    let dismissed = w.intent(json!({ "ttl_secs": 4 })).await;
    let to = text(&by_muxed_id["muxed_address"]).parse().unwrap();
    w.chain.close(vec![Tx::new(Op::Garbled(Pay { to, ..lumens("10") }), None), garbled(&by_memo), garbled(&dismissed)]);
    outlast(&w).await;

    for intent in [&by_muxed_id, &by_memo, &dismissed] {
        w.story(intent, &[]).await;
        assert_has(&placeholder_of(&w, intent).await, json!({ "held": true, "amount": null }));
    }
    let page = w.anonymous(Method::GET, &format!("/pay/{}", id(&by_memo))).reply().await.text;
    assert!(page.contains("Not yet confirmed") && page.contains("Do not send another"), "{page}");
    assert!(!page.contains("review") && !page.contains("web+stellar"), "{page}");

    let placeholder = placeholder_of(&w, &dismissed).await;
    w.post(&format!("/v1/transfers/{}/dismiss", id(&placeholder)), Value::Null).await.ok();
    w.story(&dismissed, &["expired"]).await;

    w.node.change(|quirks| quirks.reads_everything = true);
    w.run(&["rescan", "--from", "2000000"]).await.succeeded();
    w.story(&by_muxed_id, &["completed 10.00"]).await;
    w.story(&by_memo, &["completed 10.00"]).await;
    assert_eq!(w.transfers("unmatched").await, ["10.00 found_late"]);
}

#[tokio::test]
async fn on_horizon_a_hold_lasts_until_a_rescan_or_a_dismissal() {
    a_hold_lasts_until_a_rescan_or_a_dismissal("horizon").await;
}

#[tokio::test]
async fn on_rpc_a_hold_lasts_until_a_rescan_or_a_dismissal() {
    a_hold_lasts_until_a_rescan_or_a_dismissal("rpc").await;
}

#[tokio::test]
async fn deleting_a_placeholder_ends_its_hold_once() {
    let mut w = World::started().await;
    let intent = w.intent(json!({ "ttl_secs": 4 })).await;
    w.chain.close(vec![garbled(&intent)]);
    w.read_for_good().await;
    // The balance would show that money is missing, and a running service would store the record again.
    w.stop().await;

    let books = open_books(&w.settings()).await.unwrap();
    let placeholders = Stored::load(&books.store).await.placeholders;
    assert!(placeholders[0].held);
    for _ in 0..2 {
        books.delete_placeholders(placeholders.clone()).await.unwrap();
    }
    let intent =
        books.store.read(move |db| db.any_intent(placeholders[0].intent.as_ref().unwrap())).await.unwrap().unwrap();
    assert_eq!((intent.held, intent.expiry_due()), (0, Some(intent.expires_at)));
}

#[tokio::test]
async fn the_end_of_a_review_leaves_such_a_hold_alone() {
    let mut w = World::new().await;
    w.config["merchants"][0]["bind_customers"] = true.into();
    w.start().await;
    let first = w.intent(json!({ "customer_id": "ada" })).await;
    let reviewed = w.intent(json!({ "customer_id": "ada" })).await;
    let held = w.intent(json!({ "customer_id": "ada" })).await;
    let from_work = Tx::new(Op::Payment(Pay { from: account("work").address(), ..lumens("10") }), memo(&reviewed));
    w.chain.close(vec![payment(&first, "10"), garbled(&held), from_work]);
    w.webhook("binding.review").await;
    let page = w.anonymous(Method::GET, &format!("/pay/{}", id(&reviewed))).reply().await.text;
    assert!(page.contains("In review"), "{page}");

    for action in ["approve", "revoke"] {
        w.post(&format!("/v1/customers/ada/binding/{action}"), Value::Null).await.ok();
        assert_has(&placeholder_of(&w, &held).await, json!({ "held": true }));
    }
}

fn seen_in(replies: &str) -> Vec<Seen> {
    let mut recording = Recording::default();
    recording.add(replies).unwrap();
    recording.play(&shop(), &Network::testnet()).seen
}

#[test]
fn one_unreadable_call_names_each_intent_that_it_pays() {
    let change = |id: &str| json!({ "type": "newer", "to": shop(), "destination_muxed_id": id });
    let record = json!({
        "paging_token": "4097",
        "type": "invoke_host_function",
        "created_at": "2026-01-01T10:00:00Z",
        "transaction_hash": "ab".repeat(32),
        "asset_balance_changes": [change("7"), change("8"), change("7")],
    });
    let [first, second] = &seen_in(&record.to_string())[..] else { panic!("wanted two placeholders") };
    assert_eq!([first.heading().muxed_id, second.heading().muxed_id], [Some(7), Some(8)]);
    assert_ne!(first.id(0), second.id(0));
}

/// Each envelope gets bytes at its end that no known variant explains.
fn with_newer_envelopes(replies: &str) -> String {
    let mut changed = String::new();
    for line in replies.lines() {
        let mut reply: Value = serde_json::from_str(line).unwrap();
        if let Some(envelope) = reply.pointer_mut("/result/envelopeXdr") {
            let mut bytes = STANDARD.decode(text(envelope)).unwrap();
            bytes.extend(99_u32.to_be_bytes());
            *envelope = STANDARD.encode(bytes).into();
        }
        changed += &format!("{reply}\n");
    }
    changed
}

#[test]
fn a_newer_envelope_hides_a_classic_payment_but_no_contract_call() {
    let call = with_newer_envelopes(include_str!("../../fixtures/contract-transfer/rpc/replies.jsonl"));
    assert_eq!(seen_in(&call), seen_in(include_str!("../../fixtures/contract-transfer/horizon.json")));

    let classic = include_str!("../../fixtures/path-payment/rpc/replies.jsonl");
    let placeholders = seen_in(&with_newer_envelopes(classic));
    for payment in seen_in(classic) {
        let placeholder = placeholders
            .iter()
            .find(|placeholder| placeholder.heading().position == payment.heading().position)
            .unwrap();
        assert!(matches!(placeholder, Seen::Unreadable(_)));
        assert_eq!(placeholder.heading().reference(), payment.heading().reference());
    }
}
