//! `platform`: the keys that act for every merchant. It prints JSON, a key a line.

use anyhow::Result;

use super::{
    Config,
    merchant::{KeyOptions, add_key, describe_key, revoke_key},
};
use crate::{domain::MerchantId, service::open_books};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a key, and show it this once
    AddKey(KeyOptions),
    /// List the keys that are in force
    Keys,
    /// Revoke a key, at once
    RevokeKey { key_id: String },
}

pub async fn run(args: Args) -> Result<()> {
    let bookkeeper = open_books(&args.config.load()?).await?;
    let platform = MerchantId::platform();
    let lines = match args.action {
        Action::AddKey(options) => vec![add_key(&bookkeeper, platform, options).await?],
        Action::RevokeKey { key_id } => vec![revoke_key(&bookkeeper, platform, &key_id).await?],
        Action::Keys => bookkeeper.store.read(move |db| db.keys(&platform)).await?.iter().map(describe_key).collect(),
    };
    for line in lines {
        say!("{line}")?;
    }
    Ok(())
}
