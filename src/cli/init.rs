//! `init`: the example settings, with fresh secrets filled in.

#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
use std::{
    fs::OpenOptions,
    io::{self, ErrorKind, Write},
    path::Path,
};

use anyhow::{Result, bail};

use super::{Config, address, optional_address};
use crate::{
    delivery::profile::generate_secret,
    domain::{Account, Network},
    merchants::generate_key,
    settings::default_horizon,
};

const EXAMPLE: &str = include_str!("../../config.example.toml");
/// The example's first line.
const FILL_IN_ALL: &str = "Fill in the account, the key and the secret at the end; `lumenhook init` does it for you.";
/// LOBSTR runs it, and it needs no key.
const SECOND_PUBLIC_HORIZON: &str = "https://horizon.stellar.lobstr.co";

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
    let account: Option<Account> = optional_address("--account", args.account.as_deref())?;
    let network: Network = address("--network", &args.network)?;
    let text = filled_example(account.as_ref(), &network);

    let path = args.config.config.display();
    match write_private(&args.config.config, &text) {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!("{path} already exists, and was left as it is"),
        Err(error) => bail!("cannot write {path}: {error}"),
    }

    let first_step = if account.is_some() { "Run" } else { "Put your account's address (G…) in it, then run" };
    say!(
        "Wrote {path}, with a fresh api_key, webhook_secret and admin_secret.\n\
         {first_step} `lumenhook check` and `lumenhook serve`."
    )?;
    if network.is_public() {
        say!("Before that, set public_url in it to the address that payers will open.")?;
        say!("It lists two providers from different operators, so that no one's word credits a payment. Keep two.")?;
    }
    Ok(())
}

fn filled_example(account: Option<&Account>, network: &Network) -> String {
    let to_do = if account.is_some() {
        "lumenhook's settings. `lumenhook check` tries them."
    } else {
        "Fill in the account at the end."
    };
    let account = account.map_or("G…", Account::as_str);
    EXAMPLE
        .replace(FILL_IN_ALL, to_do)
        .replace("api_key = \"…\"", &format!("api_key = {:?}", generate_key().expose()))
        .replace("webhook_secret = \"…\"", &format!("webhook_secret = {:?}", generate_secret().expose()))
        .replace("# admin_secret = \"…\"", &format!("admin_secret = {:?}", generate_key().expose()))
        .replace("account = \"G…\"", &format!("account = {account:?}"))
        .replace("network = \"testnet\"", &format!("network = \"{network}\""))
        .replace(&horizon_list(&Network::testnet()), &horizon_list(network))
}

/// As TOML. Real money gets two, from different operators.
fn horizon_list(network: &Network) -> String {
    let mut names = Vec::from_iter(default_horizon(network).map(|url| url.name()));
    if network.is_public() {
        names.push(SECOND_PUBLIC_HORIZON.into());
    }
    format!("{names:?}")
}

/// Makes a new file that only its owner can read.
fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    options.mode(0o600);
    options.open(path)?.write_all(text.as_bytes())
}
