//! `sandbox`: the real service on a simulated network, with a payer and an outage at your command.

use std::{
    fs, io,
    net::{AddrParseError, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::task::AbortOnDropHandle;
use url::form_urlencoded;

use super::{local_client, serve::stop_signal};
use crate::{
    clock::Clock,
    delivery::{Mailer, profile},
    domain::{Network, ProfileName, Secret},
    merchants::{MerchantSpec, generate_key},
    sandbox::{
        Chain, Listening, Node, Receiver, account,
        routes::{Horizon, Way, extension},
    },
    service::Service,
    settings::Settings,
};

/// Not a real network's, so that no wallet takes a sandbox's link for a real request.
const PASSPHRASE: &str = "Sandbox ; lumenhook";
const LEDGER_TIME: Duration = Duration::from_secs(1);
/// A command waits for the service to see what it did.
const COMMAND_TIME: Duration = Duration::from_secs(40);

#[derive(clap::Args)]
pub struct Args {
    /// Where the sandbox listens; loopback only
    #[arg(long, global = true, env = "LUMENHOOK_SANDBOX", default_value = "127.0.0.1:3000", value_parser = socket_address)]
    listen: SocketAddr,
    /// Send webhooks here [default: print them]
    #[arg(long, value_name = "URL")]
    forward_to: Option<String>,
    #[command(flatten)]
    setup: Setup,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Args, Default)]
pub struct Setup {
    /// The webhooks' profile
    #[arg(long, default_value = "stellargate")]
    profile: Option<String>,
    /// Keep one API key from run to run [default: a fresh one]
    #[arg(long)]
    api_key: Option<String>,
    /// Keep one webhook secret from run to run [default: a fresh one]
    #[arg(long)]
    secret: Option<String>,
    /// Open the admin routes with this secret
    #[arg(long)]
    admin_secret: Option<String>,
    /// Let a customer pay from any account [default: a second account starts a review]
    #[arg(long)]
    no_bind_customers: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// In a running sandbox, pay a payment, or send 10 to a deposit address
    Pay {
        payment_id: String,
        /// exact, short, over, late, twice or no-memo
        #[arg(default_value = "exact")]
        way: Way,
        /// Pay in this asset [default: the first]
        #[arg(long)]
        asset: Option<String>,
        /// Pay from this account [default: the usual payer's]
        #[arg(long, value_name = "ADDRESS")]
        from: Option<String>,
    },
    /// In a running sandbox, send any amount of any asset
    #[command(alias = "transfers")]
    Transfer(Transfer),
    /// In a running sandbox, send a refund or a payout as the merchant's wallet would
    #[command(alias = "payout")]
    Send { payout_id: String },
    /// In a running sandbox, let time pass
    Advance { secs: u64 },
    /// In a running sandbox, take Horizon down or bring it up
    Horizon {
        /// down or up
        state: Horizon,
    },
}

#[derive(clap::Args, Serialize)]
struct Transfer {
    #[arg(long, value_name = "ADDRESS")]
    to: String,
    #[arg(long)]
    amount: String,
    /// A listed asset's code, or any CODE:ISSUER [default: XLM]
    #[arg(long)]
    asset: Option<String>,
    #[arg(long)]
    memo: Option<String>,
    /// text, id or hash
    #[arg(long)]
    memo_type: Option<String>,
    /// [default: the usual payer's account]
    #[arg(long, value_name = "ADDRESS")]
    from: Option<String>,
}

impl Setup {
    /// The text of the settings file.
    fn settings(self, listen: SocketAddr, horizon_url: &str, webhook_url: &str) -> Result<String> {
        let dollar = format!("USDC:{}", account("issuer"));
        let mut settings = json!({
            "listen": listen,
            "stellar": {
                "network": PASSPHRASE,
                "horizon_urls": [horizon_url],
                "assets": ["XLM", dollar],
                "poll_interval_secs": 1,
                "expiry_margin_secs": 1,
            },
            "rates": { "fixed": { "XLM/EUR": "0.25", "USDC/EUR": "0.8", "XLM/USD": "0.3125", "USDC/USD": "1" } },
            "limits": { "wallet_requests_per_hour": 1_000_000 },
            "alerts": { "after_secs": 5 },
            "webhooks": { "allow_private_targets": true },
            "merchants": [{
                "id": "my-shop",
                "name": "My Shop",
                "support_url": "mailto:help@example.com",
                "account": account("shop"),
                "api_key": self.api_key.map_or_else(generate_key, Secret::new).expose(),
                "bind_customers": !self.no_bind_customers,
                "webhook_secret": self.secret.map_or_else(profile::generate_secret, Secret::new).expose(),
                "webhook_url": webhook_url,
                "webhook_profile": self.profile.as_deref().unwrap_or(ProfileName::DEFAULT.as_str()),
            }],
        });
        if let Some(secret) = &self.admin_secret {
            settings["admin_secret"] = secret.as_str().into();
        }
        Ok(toml::to_string(&settings)?)
    }
}

/// What surrounds the service. It all ends, database included, when this is dropped.
pub struct World {
    pub node: Arc<Node>,
    pub shop: MerchantSpec,
    /// With it, the operator's commands work on the sandbox.
    settings_file: PathBuf,
    _horizon: Listening,
    _closing_ledgers: AbortOnDropHandle<()>,
    _folder: TempDir,
}

impl World {
    pub async fn start(setup: Setup, listen: SocketAddr, webhook_url: &str) -> Result<(Self, Service)> {
        let network: Network = PASSPHRASE.parse().map_err(anyhow::Error::msg)?;
        let clock = Clock::adjustable();
        let node = Node::new(&Chain::new(network, clock.clone()));
        let folder = private_folder()?;
        let horizon = node.listen().await?;

        let text = setup.settings(listen, &horizon.url, webhook_url)?;
        let settings_file = folder.path().join("config.toml");
        fs::write(&settings_file, &text)?;

        let no_environment = |_: &str| None;
        let mailer = Some(Mailer::showing("sandbox@example.com".parse()?, print_mail));
        let settings = Settings { clock, mailer, ..Settings::parse(&text, folder.path(), &no_environment)? };
        let shop = settings.merchants.first().context("the sandbox has no merchant")?.clone();
        let (service, _) = Service::start(settings, Some(extension(node.clone()))).await?;

        let closing_ledgers = node.chain.keep_closing(LEDGER_TIME);
        let world =
            Self { node, shop, settings_file, _horizon: horizon, _closing_ledgers: closing_ledgers, _folder: folder };
        Ok((world, service))
    }
}

/// The settings file has secrets.
fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir()
}

pub async fn run(args: Args) -> Result<()> {
    ensure!(
        args.listen.ip().is_loopback(),
        "--listen must be a loopback address: anyone who reaches a sandbox can pay in it"
    );
    match &args.action {
        Some(action) => send_command(args.listen, action).await,
        None => stay_up(args).await,
    }
}

impl Action {
    /// Its path under `/sandbox/`, and its body.
    fn request(&self) -> (String, Value) {
        match self {
            Self::Pay { payment_id, way, asset, from } => {
                (format!("pay/{}/{way}", path_segment(payment_id)), json!({ "asset": asset, "from": from }))
            }
            Self::Transfer(transfer) => ("transfers".into(), json!(transfer)),
            Self::Send { payout_id } => (format!("payouts/{}/send", path_segment(payout_id)), json!({})),
            Self::Advance { secs } => ("advance".into(), json!({ "secs": secs })),
            Self::Horizon { state } => (format!("horizon/{state}"), json!({})),
        }
    }
}

/// A wrong id, such as a whole URL, is then not found, and does not lead to another route.
fn path_segment(id: &str) -> String {
    form_urlencoded::byte_serialize(id.trim().as_bytes()).collect()
}

/// Takes `localhost`, which people type more often than its address.
fn socket_address(text: &str) -> Result<SocketAddr, AddrParseError> {
    text.trim().to_ascii_lowercase().replacen("localhost:", "127.0.0.1:", 1).parse()
}

async fn stay_up(args: Args) -> Result<()> {
    let told_to_stop = stop_signal()?;
    let receiver = Receiver::start().await?;

    let webhook_url = args.forward_to.as_ref().unwrap_or(&receiver.url);
    let (world, service) = World::start(args.setup, args.listen, webhook_url).await?;
    print_welcome(service.address, &world, args.forward_to.as_deref())?;

    let printing_until_stopped = async {
        tokio::select! {
            () = told_to_stop => {}
            () = print_webhooks(&receiver) => {}
        }
    };
    service.run_until(printing_until_stopped).await
}

fn print_welcome(address: SocketAddr, world: &World, forward_to: Option<&str>) -> Result<()> {
    let shop = &world.shop;
    let settings_file = world.settings_file.display();
    let key = shop.api_key.expose();
    let secret = shop.webhook_secret.expose();
    let profile = shop.webhook_profile;
    let webhooks = forward_to.unwrap_or("printed below");
    let listen = if address.port() == 3000 { String::new() } else { format!(" --listen {address}") };
    say!(
        r#"The sandbox is up on a simulated network. Nothing is kept after Ctrl-C.

  API key         {key}
  Webhook secret  {secret}
  Webhooks        {webhooks} ({profile})
  Console         http://{address}/console
  API reference   http://{address}/docs
  Settings        {settings_file}

Make a payment:

  curl http://{address}/v1/payments -H 'Authorization: Bearer {key}' -d '{{"amount": "10"}}'

Then open its checkout_url, or run:

  lumenhook sandbox{listen} pay PAYMENT_ID [exact|short|over|late|twice|no-memo] [--asset USDC]
  lumenhook sandbox{listen} transfer --to ADDRESS --amount 9.95 --memo MEMO
  lumenhook sandbox{listen} send REFUND_ID
  lumenhook sandbox{listen} advance SECONDS
  lumenhook sandbox{listen} horizon down|up

A price in EUR or USD is converted at made-up rates, and `pay` also takes a deposit address's id:

  curl http://{address}/v1/payments -H 'Authorization: Bearer {key}' -d '{{"price": {{"amount": "20", "currency": "EUR"}}}}'
  curl http://{address}/v1/addresses -H 'Authorization: Bearer {key}' -d '{{"customer_id": "user-7"}}'

No mail leaves a sandbox. What it would send is printed below, once you add an address:

  curl http://{address}/v1/endpoints -H 'Authorization: Bearer {key}' -d '{{"url": "mailto:owner@example.com"}}'
"#
    )?;
    Ok(())
}

async fn print_webhooks(receiver: &Receiver) {
    let mut number = 0;
    while let Some(webhook) = receiver.nth(number).await {
        say!("→ {}", webhook.body).ok();
        number += 1;
    }
}

fn print_mail(to: &lettre::Address, text: &str) {
    let lines: Vec<_> = text.lines().filter(|line| !line.is_empty()).collect();
    say!("✉ To {to}\n  {}", lines.join("\n  ")).ok();
}

async fn send_command(address: SocketAddr, action: &Action) -> Result<()> {
    let (path, body) = action.request();
    let request = local_client()?.post(format!("http://{address}/sandbox/{path}")).json(&body).timeout(COMMAND_TIME);
    let response = request.send().await.with_context(|| format!("no sandbox answers on {address}"))?;
    let reply: Value = response.json().await.unwrap_or_default();

    if let Some(done) = reply["done"].as_str() {
        say!("{done}")?;
        return Ok(());
    }
    match reply["code"].as_str() {
        Some("not_found") | None => bail!("what answers on {address} is not a sandbox"),
        Some(_) => bail!("{}", reply["error"].as_str().unwrap_or_default()),
    }
}
