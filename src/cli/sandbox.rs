//! `sandbox`: the real service on a simulated network, with a payer and an outage at your command.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::{local_client, serve::stop_signal};
use crate::{
    clock::Clock,
    delivery::profile,
    domain::{Account, Network, Secret},
    merchants::generate_key,
    sandbox::{
        Chain, Listening, Node, Receiver, account,
        routes::{Horizon, Way, routes},
    },
    service::Service,
    settings::Settings,
};

/// Not a real network's, so that no wallet takes a sandbox's link for a real request.
const PASSPHRASE: &str = "Sandbox ; lumenhook";
const LEDGER_TIME: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// Where the sandbox listens; loopback only
    #[arg(long, global = true, default_value = "127.0.0.1:3000")]
    listen: SocketAddr,
    /// Send webhooks here [default: print them]
    #[arg(long, value_name = "URL")]
    forward_to: Option<String>,
    /// The webhooks' profile
    #[arg(long, default_value = "stellargate")]
    profile: String,
    /// Keep one API key from run to run [default: a fresh one]
    #[arg(long)]
    api_key: Option<String>,
    /// Keep one webhook secret from run to run [default: a fresh one]
    #[arg(long)]
    secret: Option<String>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// In a running sandbox, pay a payment
    Pay {
        payment_id: String,
        /// exact, short, over, late, twice or no-memo
        #[arg(default_value = "exact")]
        way: Way,
    },
    /// In a running sandbox, take Horizon down or bring it up
    Horizon {
        /// down or up
        state: Horizon,
    },
}

pub struct Setup {
    listen: String,
    webhook_url: String,
    profile: String,
    pub api_key: Secret,
    pub secret: Secret,
}

impl Setup {
    pub fn new(listen: impl ToString, webhook_url: String) -> Self {
        let profile = profile::default().name().into();
        Self {
            listen: listen.to_string(),
            webhook_url,
            profile,
            api_key: generate_key(),
            secret: profile::generate_secret(),
        }
    }
}

/// What surrounds the service. It all ends, database included, when this is dropped.
pub struct World {
    pub node: Arc<Node>,
    pub shop: Account,
    _parts: (Listening, AbortOnDropHandle<()>, tempfile::TempDir),
}

impl World {
    pub async fn start(setup: &Setup) -> Result<(Self, Service)> {
        let network: Network = PASSPHRASE.parse().map_err(anyhow::Error::msg)?;
        let (node, shop, folder) =
            (Node::new(&Chain::new(network, Clock::default())), account("shop"), tempfile::tempdir()?);
        let (horizon, dollar) = (node.listen().await?, format!("USDC:{}", account("issuer")));
        let settings = serde_json::json!({
            "listen": setup.listen,
            "stellar": { "network": PASSPHRASE, "horizon_urls": [horizon.url], "assets": ["XLM", dollar], "poll_interval_secs": 1, "expiry_margin_secs": 1 },
            "webhooks": { "allow_private_targets": true },
            "merchants": [{
                "id": "my-shop", "account": shop, "api_key": setup.api_key.expose(), "bind_customers": true,
                "webhook_secret": setup.secret.expose(), "webhook_url": setup.webhook_url, "webhook_profile": setup.profile,
            }],
        });
        let settings = Settings::parse(&toml::to_string(&settings)?, folder.path(), &|_| None)?;
        let service = Service::start(settings, Some(routes(node.clone()))).await?;
        Ok((Self { _parts: (horizon, node.chain.keep_closing(LEDGER_TIME), folder), node, shop }, service))
    }
}

pub async fn run(args: Args) -> Result<()> {
    ensure!(
        args.listen.ip().is_loopback(),
        "--listen must be a loopback address: anyone who reaches a sandbox can pay in it"
    );
    match args.action {
        Some(Action::Pay { payment_id, way }) => {
            return command(args.listen, &format!("pay/{}/{way}", payment_id.trim())).await;
        }
        Some(Action::Horizon { state }) => return command(args.listen, &format!("horizon/{state}")).await,
        None => {}
    }
    let (told_to_stop, receiver) = (stop_signal()?, Receiver::start().await?);
    let fresh = Setup::new(args.listen, args.forward_to.clone().unwrap_or(receiver.url.clone()));
    let (api_key, secret) =
        (args.api_key.map_or(fresh.api_key, Secret::new), args.secret.map_or(fresh.secret, Secret::new));
    let setup = Setup { profile: args.profile, api_key, secret, ..fresh };
    let (_world, service) = World::start(&setup).await?;

    let (address, key, secret) = (service.address, setup.api_key.expose(), setup.secret.expose());
    let (webhooks, listen) = (
        args.forward_to.as_deref().unwrap_or("printed below"),
        if address.port() == 3000 { String::new() } else { format!(" --listen {address}") },
    );
    say!(
        "The sandbox is up on a simulated network. Nothing is kept after Ctrl-C.\n\n  \
         API key         {key}\n  Webhook secret  {secret}\n  Webhooks        {webhooks} ({})\n  \
         Console         http://{address}/console\n  API reference   http://{address}/docs\n\n\
         Make a payment:\n\n  curl http://{address}/v1/payments -H 'Authorization: Bearer {key}' -d '{{\"amount\": \"10\"}}'\n\n\
         Then open its checkout_url, or run:\n\n  lumenhook sandbox{listen} pay PAYMENT_ID [exact|short|over|late|twice|no-memo]\n  \
         lumenhook sandbox{listen} horizon down|up\n",
        setup.profile
    )?;
    let printing = async {
        let mut number = 0;
        while let Some(webhook) = receiver.nth(number).await {
            say!("→ {}", webhook.body).ok();
            number += 1;
        }
    };
    service
        .run_until(async {
            tokio::select! { () = told_to_stop => {}, () = printing => {} }
        })
        .await
}

async fn command(address: SocketAddr, path: &str) -> Result<()> {
    let response = local_client()?
        .post(format!("http://{address}/sandbox/{path}"))
        .send()
        .await
        .with_context(|| format!("no sandbox answers on {address}"))?;
    let reply: Value = response.json().await.unwrap_or_default();
    match (reply["done"].as_str(), reply["code"].as_str()) {
        (Some(done), _) => Ok(say!("{done}")?),
        (_, Some("not_found") | None) => bail!("what answers on {address} is not a sandbox"),
        _ => bail!("{}", reply["error"].as_str().unwrap_or_default()),
    }
}
