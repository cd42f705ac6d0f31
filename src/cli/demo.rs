//! `demo`: four outcomes of a payment, a price in euros and a deposit, and the signed webhooks that tell them.

use std::{
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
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

/// What the merchant asks for, and what a customer does about it.
struct Story {
    route: &'static str,
    request: &'static str,
    action: &'static str,
    /// In XLM.
    pays: Option<&'static str>,
    event: &'static str,
}

const EXACT: Story = Story {
    route: "payments",
    request: r#"{"amount": "10", "asset": "XLM"}"#,
    action: "owes 10 XLM, and pays exactly",
    pays: Some("10"),
    event: "payment.completed",
};

const STORIES: [Story; 6] = [
    EXACT,
    Story { action: "owes 10 XLM, and pays too much", pays: Some("12.5"), event: "payment.overpaid", ..EXACT },
    Story { action: "owes 10 XLM, and pays too little", pays: Some("7"), event: "payment.underpaid", ..EXACT },
    Story {
        request: r#"{"amount": "10", "asset": "XLM", "ttl_secs": 1}"#,
        action: "never pays, and the deadline passes",
        pays: None,
        event: "payment.expired",
        ..EXACT
    },
    Story {
        request: r#"{"price": {"amount": "19.99", "currency": "EUR"}}"#,
        action: "owes 19.99 EUR, and pays in XLM at 0.25 EUR each",
        pays: Some("79.96"),
        ..EXACT
    },
    Story {
        route: "addresses",
        request: r#"{"customer_id": "user-7"}"#,
        action: "has a deposit address, and sends it 42 XLM",
        pays: Some("42"),
        event: "deposit.received",
    },
];

pub async fn run() -> Result<()> {
    let receiver = Receiver::start().await?;
    let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    let (world, service) = World::start(Setup::default(), any_port, &receiver.url).await?;
    say!("lumenhook is running on a simulated Stellar network. ")?;

    let client = local_client()?;
    for (index, story) in STORIES.iter().enumerate() {
        let memo = create(&client, service.address, &world.shop.api_key, story).await?;
        say!("\n{}. The customer with memo {memo} {}.", index + 1, story.action)?;
        if let Some(amount) = story.pays {
            pay(&world, amount, &memo)?;
        }

        let webhook = wait_for_webhook(&receiver, index).await?;
        ensure!(webhook.is_signed_with(&world.shop.webhook_secret), "the webhook's signature is wrong");
        let event = webhook.header("x-stellargate-event");
        ensure!(event == story.event, "expected {}, but got {event}", story.event);
        say!("   → {event}, signature verified\n   {}", webhook.body)?;
    }

    say!("\nNext: `lumenhook sandbox` stays up for you to build against.")?;
    service.run_until(async {}).await
}

/// Makes the story's payment or address, and gives its memo.
async fn create(client: &reqwest::Client, address: SocketAddr, key: &Secret, story: &Story) -> Result<String> {
    let request = client.post(format!("http://{address}/v1/{}", story.route)).bearer_auth(key.expose());
    let response = request.body(story.request).send().await?.error_for_status()?;

    let created: Value = response.json().await?;
    let memo = created["memo"].as_str().context("the answer has no memo")?;
    Ok(memo.to_owned())
}

fn pay(world: &World, amount: &str, memo: &str) -> Result<()> {
    let payment = Op::Payment(Pay {
        from: account("payer").address(),
        to: world.shop.account.address(),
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
