//! `init`: the example settings, with fresh secrets filled in.

use std::io::{ErrorKind, Write};

use anyhow::{Result, anyhow};

use super::{Config, address};
use crate::{
    delivery::profile::generate_secret,
    domain::{Account, Network},
    merchants::generate_key,
    settings::default_horizon,
};

const EXAMPLE: &str = include_str!("../../config.example.toml");

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
    /// The account that is to be paid (G…)
    #[arg(long)]
    account: Option<String>,
    #[arg(long, default_value = "testnet", value_parser = ["testnet", "public"], ignore_case = true)]
    network: String,
}

pub fn run(args: &Args) -> Result<()> {
    let account: Option<Account> = args.account.as_deref().map(|text| address("--account", text)).transpose()?;
    let (network, key): (Network, _) = (address("--network", &args.network)?, generate_key());
    let horizon = |network: &Network| default_horizon(network).map(|place| place.name()).unwrap_or_default();
    let text = EXAMPLE
        .replace("api_key = \"…\"", &format!("api_key = {:?}", key.expose()))
        .replace("webhook_secret = \"…\"", &format!("webhook_secret = {:?}", generate_secret().expose()))
        .replace("# admin_secret = \"…\"", &format!("admin_secret = {:?}", generate_key().expose()))
        .replace("account = \"G…\"", &format!("account = {:?}", account.as_ref().map_or("G…", Account::as_str)))
        .replace("network = \"testnet\"", &format!("network = \"{network}\""))
        .replace(&horizon(&Network::testnet()), &horizon(&network));

    let (path, mut options) = (args.config.config.display(), std::fs::OpenOptions::new());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let written = options
        .write(true)
        .create_new(true)
        .open(&args.config.config)
        .and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => anyhow!("{path} already exists, and was left as it is"),
        _ => anyhow!("cannot write {path}: {error}"),
    })?;
    let first = if account.is_some() { "Run" } else { "Put your account's address (G…) in it, then run" };
    Ok(say!(
        "Wrote {path}, with a fresh api_key, webhook_secret and admin_secret.\n{first} `lumenhook check` and `lumenhook serve`."
    )?)
}
