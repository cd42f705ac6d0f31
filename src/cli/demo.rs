//! `demo`: four payments, four outcomes, and the signed webhooks that tell them.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    local_client,
    sandbox::{Setup, World},
};
use crate::{
    domain::Memo,
    sandbox::{Op, Pay, Receiver, Tx, account},
};

const PATIENCE: Duration = Duration::from_secs(12);

/// What the payer does about a price of 10 XLM: in words, and as the amount sent.
const STORIES: [(&str, Option<&str>, &str); 4] = [
    ("pays exactly", Some("10"), "payment.completed"),
    ("pays too much", Some("12.5"), "payment.overpaid"),
    ("pays too little", Some("7"), "payment.underpaid"),
    ("never pays, and the deadline passes", None, "payment.expired"),
];

pub async fn run() -> Result<()> {
    let receiver = Receiver::start().await?;
    let setup = Setup::new("127.0.0.1:0", receiver.url.clone());
    let (world, service) = World::start(&setup).await?;
    say!("lumenhook is running on a simulated Stellar network. Four customers each owe 10 XLM.")?;

    let client = local_client()?;
    for (number, (story, sent, expected)) in STORIES.into_iter().enumerate() {
        let body = json!({ "amount": "10", "asset": "XLM", "ttl_secs": if sent.is_some() { 3600 } else { 1 } });
        let creating = client
            .post(format!("http://{}/v1/payments", service.address))
            .bearer_auth(setup.api_key.expose())
            .json(&body);
        let intent: Value = creating.send().await?.error_for_status()?.json().await?;
        let memo = intent["memo"].as_str().context("the payment has no memo")?;
        say!("\n{}. The customer with memo {memo} {story}.", number + 1)?;
        if let Some(amount) = sent {
            let amount = amount.parse().map_err(anyhow::Error::msg)?;
            let pay = Pay {
                from: account("payer").address(),
                to: world.shop.address(),
                asset: crate::domain::Asset::Native,
                amount,
            };
            world.node.chain.close(vec![Tx::new(Op::Payment(pay), Some(Memo::Text(memo.into())))]);
        }
        let webhook =
            tokio::time::timeout(PATIENCE, receiver.nth(number)).await.ok().flatten().context("no webhook came")?;
        ensure!(webhook.is_signed_with(&setup.secret), "the webhook's signature is wrong");
        let event = webhook.header("x-stellargate-event");
        ensure!(event == expected, "expected {expected}, but got {event}");
        say!("   → {event}, signature verified\n   {}", webhook.body)?;
    }
    say!("\nNext: `lumenhook sandbox` stays up for you to build against.")?;
    service.run_until(async {}).await
}
