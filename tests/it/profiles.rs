//! Each profile as its receivers see it.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use lumenhook::{
    delivery::profile,
    domain::{
        AddressRequest, Alert, AlertKind, AlertStatus, Asset, Assets, BindingStatus, Claim, Condition, ContractEvent,
        ContractEventKind, Direction, EndpointId, Event, Intent, IntentRequest, Memo, MerchantId, Method, Movement,
        Network, Payer, Payout, PayoutInstruction, Position, ProfileName, Reconciler, Rules, Time, Transfer, TxContext,
        contracts::relay::{Contract, ContractKind},
        payouts::payout::Origin,
        webhooks::{
            event::EventType,
            summary::{SummaryFields, SummaryLine},
        },
    },
    sandbox::{Answer, Received, account, contract},
};
use serde_json::{Value, json};
use sha2::{Sha256, Sha512};

use crate::support::*;

#[derive(Clone, Copy)]
struct AllIsRead;

impl lumenhook::domain::Proof for AllIsRead {
    fn read_through(self) -> Time {
        Time::NEVER
    }
}

/// Written from the protocols' descriptions, apart from the service's own signing.
fn hex_mac<M: Mac + KeyInit>(secret: &str, message: &str) -> String {
    hex::encode(M::new_from_slice(secret.as_bytes()).unwrap().chain_update(message).finalize().into_bytes())
}

async fn speaking(mut endpoint: Value) -> (World, String) {
    let mut w = World::new().await;
    w.config["merchants"][0]["webhook_url"] = "".into();
    w.start().await;
    endpoint["url"] = w.receiver.url.clone().into();
    endpoint["secret"] = SECRET.into();
    let path = format!("/v1/endpoints/{}", id(&w.post("/v1/endpoints", endpoint).await.ok()));
    (w, path)
}

async fn ping(w: &World, path: &str) -> Received {
    let number = w.receiver.received.borrow().len();
    w.request(reqwest::Method::POST, &format!("{path}/ping")).header("x-request-id", "req-7").reply().await.ok();
    w.receiver.nth(number).await.unwrap()
}

#[tokio::test]
async fn standard_verifies_with_the_reference_library_under_both_secrets() {
    let (w, path) = speaking(json!({ "profile": "standard" })).await;
    let new = w.post(&format!("{path}/rotate-secret"), json!(null)).await.ok();
    let hook = ping(&w, &path).await;
    for secret in [SECRET, text(&new["secret"])] {
        standardwebhooks::Webhook::new(secret).unwrap().verify(hook.body.as_bytes(), &hook.headers).unwrap();
    }
}

#[tokio::test]
async fn standard_honours_retry_after_and_pauses_on_410() {
    let (w, path) = speaking(json!({ "profile": "standard" })).await;
    w.receiver.script(|_| Answer {
        headers: [(reqwest::header::RETRY_AFTER, 7200.into())].into_iter().collect(),
        ..answer(429)
    });
    ping(&w, &path).await;
    let waiting =
        until("the attempt", async || Some(w.delivery("pending").await).filter(|delivery| delivery["attempts"] == 1))
            .await;
    let [last, next] =
        ["last_attempt_at", "next_attempt_at"].map(|field| text(&waiting[field]).parse::<Time>().unwrap());
    assert!(next.since(last) >= Duration::from_secs(7200));

    w.receiver.script(|_| answer(410));
    ping(&w, &path).await;
    until("the pause", async || (w.get(&path).await["paused"] == true).then_some(())).await;
    w.receiver.script(|_| answer(200));
    w.post(&format!("{path}/resume"), json!(null)).await.ok();
    assert_eq!(w.delivery("delivered").await["attempts"], 2);
}

#[tokio::test]
async fn coinland_signs_with_both_secrets_and_its_reads_tell_the_amount() {
    let (w, path) = speaking(json!({ "profile": "coinland" })).await;
    let new = w.post(&format!("{path}/rotate-secret"), json!(null)).await.ok();
    let intent = w.intent(json!({ "reference_id": "order-1" })).await;
    w.pay(&intent, "12.5");
    let hook = w.receiver.nth(0).await.unwrap();
    let time = hook.header("x-pay-signature").split(['=', ',']).nth(1).unwrap();
    let [first, second] =
        [text(&new["secret"]), SECRET].map(|secret| hex_mac::<Hmac<Sha256>>(secret, &format!("{time}.{}", hook.body)));
    assert_eq!(hook.header("x-pay-signature"), format!("t={time},v1={first},v1={second}"));
    assert_has(
        &w.get(&format!("/api/pay/v1/payments/{}", id(&intent))).await,
        json!({ "amount": "12.50", "currency": "XLM", "reference_id": "order-1" }),
    );
    assert_has(
        &w.get(&format!("/api/pay/v1/sessions/{}", id(&intent))).await,
        json!({ "amount": "10.00", "status": "completed" }),
    );
}

#[tokio::test]
async fn comebackhere_signs_the_body_and_forwards_the_request_id() {
    let (w, path) = speaking(json!({ "profile": "comebackhere" })).await;
    let hook = ping(&w, &path).await;
    assert_eq!(hook.header("x-comebackhere-signature"), hex_mac::<Hmac<Sha256>>(SECRET, &hook.body));
    assert_eq!(
        (hook.header("x-request-id"), hook.header("x-idempotency-key")),
        ("req-7", text(&hook.json()["idempotency_key"]))
    );
}

#[tokio::test]
async fn envelope_has_three_algorithms_and_gives_up_on_4xx() {
    let (w, path) = speaking(json!({ "profile": "envelope" })).await;
    type Signer = fn(&str, &str) -> String;
    let signers: [(_, Signer); 3] =
        [("sha256", hex_mac::<Hmac<Sha256>>), ("SHA512", hex_mac::<Hmac<Sha512>>), ("none", |_, _| String::new())];
    for (algorithm, sign) in signers {
        w.request(reqwest::Method::PATCH, &path).json(&json!({ "algorithm": algorithm })).reply().await.ok();
        let hook = ping(&w, &path).await;
        assert_eq!(hook.header("x-webhook-signature"), sign(SECRET, &hook.body));
    }

    w.receiver.script(|_| answer(422));
    ping(&w, &path).await;
    assert_eq!(w.delivery("failed").await["attempts"], 1);
}

/// One of every event, raised by the real rules.
fn every_event(rules: &Rules) -> Vec<Event> {
    let now = Time::from_millis(1_800_000_000_250);
    let merchant = MerchantId::unchecked("shop");
    let mut reconciler = Reconciler::new(rules, now);
    let mut context = TxContext::new(now, [7; 16]);
    let mut place = 0;
    let request: IntentRequest =
        serde_json::from_str(r#"{"amount": "10", "asset": "USDC", "reference_id": "order-1"}"#).unwrap();
    let mut intents: Vec<_> = (0..5)
        .map(|_| Intent {
            request_id: Some("req-7".into()),
            ..request.build(&merchant, &shop(), &rules.assets, &[], &mut context).unwrap()
        })
        .collect();
    let mut transfer = |amount: &str, from: &str| {
        place += 1;
        let movement = Movement {
            position: Position(place),
            ordinal: 0,
            account: shop(),
            direction: Direction::In,
            method: Method::Payment,
            sender: Some(account(from).address()),
            sender_muxed_id: None,
            recipient: shop().address(),
            muxed_id: None,
            asset: usdc(),
            amount: amount.parse().unwrap(),
            memo: Some(Memo::Text("thanks".into())),
            tx_hash: Some("ab".repeat(32)),
            inner_tx_hash: None,
            closed_at: now,
        };
        Transfer::new(merchant.clone(), 0, movement)
    };
    let mut payer = Payer {
        merchant: merchant.clone(),
        intent: intents[0].id.clone(),
        customer_id: "user-1".into(),
        binding: None,
        sender: account("payer").address(),
        sender_is_taken: false,
    };
    reconciler.receive(&mut transfer("7", "payer"), Some(&mut intents[0]), None);
    let mut last_part = transfer("3", "payer");
    reconciler.receive(&mut last_part, Some(&mut intents[0]), Some(&mut payer));
    reconciler.bind(&intents[0], Some(&mut payer), last_part.id.as_str());
    reconciler.receive(&mut transfer("12.5", "payer"), Some(&mut intents[1]), None);
    reconciler.receive(&mut transfer("10", "stranger"), Some(&mut intents[2]), Some(&mut payer));
    assert_eq!(payer.binding.as_ref().map(|binding| binding.status), Some(BindingStatus::PendingReview));
    reconciler.revoke(payer.binding.as_mut().unwrap()).unwrap();
    intents[3].expires_at = Time::EPOCH;
    reconciler.expire(&mut intents[3], AllIsRead);
    reconciler.cancel(&mut intents[4]).unwrap();
    let instruction = PayoutInstruction {
        destination: Some(crate::support::payer()),
        memo: None,
        reference_id: None,
        customer_id: None,
        request_id: None,
    };
    let excess = intents[1].paid - intents[1].amount;
    let mut refund = Payout::refund_intent(&mut intents[1], excess, instruction, &mut context).unwrap();
    reconciler.send_payout(
        &mut refund,
        &mut transfer("2.5", "shop"),
        Origin { intent: Some(&mut intents[1]), ..Origin::default() },
    );

    let signer = account("signer").address();
    let treasury = Contract {
        id: contract("treasury"),
        merchant: merchant.clone(),
        kind: ContractKind::Treasury,
        token: "USDC".into(),
    };
    for kind in [
        ContractEventKind::InvoicePaid { invoice: 42, payer: Some(signer.clone()), stroops: 1_000_000 },
        ContractEventKind::Proposed {
            settlement: 15,
            merchant: shop().address(),
            stroops: 5_000_000,
            approvals: Vec::new(),
            token: None,
        },
        ContractEventKind::Approved { settlement: 15, weight: 2, approvals: vec![signer] },
        ContractEventKind::Executed { settlement: 15 },
        ContractEventKind::Unreadable { raw: "{}".into() },
    ] {
        reconciler.events.extend(
            ContractEvent { position: Position(9), index: 0, tx_hash: "cd".repeat(32), closed_at: now, kind }
                .relay(&treasury, 0, 0, now),
        );
    }
    reconciler.events.push(Event::ping(&merchant, EndpointId::default_endpoint(), &mut context));
    let data = serde_json::from_str(r#"{"z": 12600.0, "a": 1e400}"#).unwrap();
    reconciler.events.push(Event::own(&merchant, "purchase.invoice.stored", data, &mut context).unwrap());

    let request: AddressRequest = serde_json::from_str(r#"{"customer_id": "user-1"}"#).unwrap();
    let mut address = request.build(&merchant, &shop(), &rules.assets, &mut context).unwrap();
    reconciler.receive_deposit(&mut transfer("5", "payer"), &mut address);

    let instruction = PayoutInstruction {
        destination: Some(crate::support::payer()),
        memo: None,
        reference_id: None,
        customer_id: None,
        request_id: None,
    };
    let mut short = Payout::refund_intent(&mut intents[0], "3".parse().unwrap(), instruction, &mut context).unwrap();
    let origin = Origin { intent: Some(&mut intents[0]), ..Origin::default() };
    reconciler.send_payout(&mut short, &mut transfer("2.99", "shop"), origin);

    let to_claim = PayoutInstruction::default();
    let mut claimed = Payout::refund_intent(&mut intents[0], "1".parse().unwrap(), to_claim, &mut context).unwrap();
    let claim = Claim { destination: crate::support::payer(), memo: None };
    reconciler.claim_payout(&mut claimed, claim, Some(&intents[0])).unwrap();

    reconciler.events.push(Event::sent(&transfer("500", "shop"), &rules.assets, now));
    let condition = Condition {
        kind: AlertKind::EndpointFailing,
        subject: "default".into(),
        message: "Webhooks to https://shop.example are not arriving.".into(),
        all_clear: "Webhooks to https://shop.example are no longer failing.".into(),
    };
    let alert = Alert::new(merchant.clone(), condition, now);
    for status in [AlertStatus::Open, AlertStatus::Cleared] {
        reconciler.events.push(Event::alert(&Alert { status, ..alert.clone() }, now));
    }
    let event = Some("deposit.received".into());
    let lines = vec![SummaryLine { event, asset: Some("XLM".into()), count: 2, amount: "9".parse().unwrap() }];
    let summary = SummaryFields { endpoint_id: EndpointId::unchecked("mail"), lines };
    reconciler.events.push(Event::summary(&merchant, summary, &mut context));
    reconciler.events
}

#[test]
fn every_body_of_every_profile_is_pinned() {
    let rules = Rules::new(Network::testnet(), Assets::new(vec![Asset::Native, usdc()]).unwrap());
    let events = every_event(&rules);
    assert!(EventType::ALL.iter().all(|kind| events.iter().any(|event| event.kind() == Some(*kind))));
    for &name in ProfileName::ALL {
        let profile = profile::of(name);
        let mut bodies = Vec::new();
        for event in events.iter().filter(|event| profile.tells(event)) {
            let message = profile.message(event, &EndpointId::default_endpoint(), &rules);
            bodies.push(format!("{}\n{}\n", event.name, message.body));
        }
        assert_current(&format!("tests/it/snapshots/{name}.txt"), &bodies.join("\n"));
    }
}
