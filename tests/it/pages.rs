//! The pages as served. `tests/browser` drives them in Chromium.

use reqwest::Method;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_checkout_page_shows_instructions_as_text_and_nothing_private() {
    let w = World::started().await;
    let private = json!({
        "description": "<script>alert(1)</script>",
        "metadata": { "note": "private-1" },
        "customer_id": "private-2",
        "reference_id": "private-3",
        "return_url": "https://shop.example/done",
    });
    let intent = w.intent(private).await;
    let page = async || w.anonymous(Method::GET, &format!("/pay/{}", id(&intent))).reply().await;
    w.pay(&intent, "4");
    w.story(&intent, &["underpaid 4.00"]).await;

    let open = page().await;
    assert!(open.headers["content-security-policy"].to_str().unwrap().contains("default-src 'none'"));
    for shown in [
        shop().as_str(),
        text(&intent["memo"]),
        text(&intent["muxed_address"]),
        ">6.00<",
        "testnet",
        "must include the memo",
        "<svg",
        "http-equiv=\"refresh\"",
    ] {
        assert!(open.text.contains(shown), "{shown}");
    }
    for hidden in ["<script>alert", "private-", payer().as_str(), &w.receiver.url, "sandbox"] {
        assert!(!open.text.contains(hidden), "{hidden}");
    }
    w.pay(&intent, "6");
    w.webhook("payment.completed").await;
    let paid = page().await.text;
    assert!(
        paid.contains("data-phase=\"paid\"")
            && paid.contains("href=\"https://shop.example/done\" data-leaves")
            && !paid.contains("web+stellar")
    );
    assert_eq!(w.anonymous(Method::GET, "/pay/nothing").reply().await.status, 404);
}

#[tokio::test]
async fn between_the_deadline_and_the_ledgers_verdict_it_says_checking() {
    let w = World::started().await;
    w.node.change(|quirks| quirks.down = Some(503));
    let path = format!("/pay/{}", id(&w.intent(json!({ "ttl_secs": 1 })).await));
    let phase = async |phase: &str| {
        until(phase, async || {
            w.anonymous(Method::GET, &path)
                .reply()
                .await
                .text
                .contains(&format!("data-phase=\"{phase}\""))
                .then_some(())
        })
        .await
    };
    phase("checking").await;
    w.node.change(|quirks| quirks.down = None);
    phase("expired").await;
}
