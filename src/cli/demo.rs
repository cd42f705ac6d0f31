//! `demo`: four payments, four outcomes, and the signed webhooks that tell them.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    local_client,
    sandbox::{Setup, World},
};
use crate::{
    domain::{Asset, Memo, Secret},
    sandbox::{Op, Pay, Received, Receiver, Tx, account},
};

const PATIENCE: Duration = Duration::from_secs(12);

/// What a customer does about a price of 10 XLM.
struct Story {
    action: &'static str,
    pays: Option<&'static str>,
    event: &'static str,
}

const STORIES: [Story; 4] = [
    Story { action: "pays exactly", pays: Some("10"), event: "payment.completed" },
    Story { action: "pays too much", pays: Some("12.5"), event: "payment.overpaid" },
    Story { action: "pays too little", pays: Some("7"), event: "payment.underpaid" },
    Story { action: "never pays, and the deadline passes", pays: None, event: "payment.expired" },
];

pub async fn run() -> Result<()> {
    let receiver = Receiver::start().await?;
    let setup = Setup::new("127.0.0.1:0", receiver.url.clone());
    let (world, service) = World::start(&setup).await?;
    say!("lumenhook is running on a simulated Stellar network. Four customers each owe 10 XLM.")?;

    let client = local_client()?;
    for (index, story) in STORIES.iter().enumerate() {
        let ttl_secs = if story.pays.is_some() { 3600 } else { 1 };
        let memo = create_payment(&client, service.address, &setup.api_key, ttl_secs).await?;
        say!("\n{}. The customer with memo {memo} {}.", index + 1, story.action)?;
        if let Some(amount) = story.pays {
            pay(&world, amount, &memo)?;
        }

        let webhook = wait_for_webhook(&receiver, index).await?;
        ensure!(webhook.is_signed_with(&setup.secret), "the webhook's signature is wrong");
        let event = webhook.header("x-stellargate-event");
        ensure!(event == story.event, "expected {}, but got {event}", story.event);
        say!("   → {event}, signature verified\n   {}", webhook.body)?;
    }

    say!("\nNext: `lumenhook sandbox` stays up for you to build against.")?;
    service.run_until(async {}).await
}

/// Gives the payment's memo.
async fn create_payment(client: &reqwest::Client, address: SocketAddr, key: &Secret, ttl_secs: u32) -> Result<String> {
    let body = json!({ "amount": "10", "asset": "XLM", "ttl_secs": ttl_secs });
    let request = client.post(format!("http://{address}/v1/payments")).bearer_auth(key.expose()).json(&body);
    let response = request.send().await?.error_for_status()?;

    let intent: Value = response.json().await?;
    let memo = intent["memo"].as_str().context("the payment has no memo")?;
    Ok(memo.to_owned())
}

fn pay(world: &World, amount: &str, memo: &str) -> Result<()> {
    let payment = Op::Payment(Pay {
        from: account("payer").address(),
        to: world.shop.address(),
        asset: Asset::Native,
        amount: amount.parse().map_err(anyhow::Error::msg)?,
    });
    world.node.chain.close(vec![Tx::new(payment, Some(Memo::Text(memo.into())))]);
    Ok(())
}

async fn wait_for_webhook(receiver: &Receiver, index: usize) -> Result<Received> {
    let webhook = timeout(PATIENCE, receiver.nth(index)).await.unwrap_or(None);
    webhook.context("no webhook came")
}
