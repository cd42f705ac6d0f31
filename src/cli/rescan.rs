//! `rescan`.

use anyhow::{Context, Result, ensure};

use super::{Config, address, existing_books, progress_bar, show_progress};
use crate::{
    domain::{Account, WatchScope},
    service::Sources,
    upkeep::rescan::{Rescan, Skipped, Start},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
    /// A ledger number or a time [default: where each watcher stands]
    #[arg(long, visible_alias = "since", value_name = "LEDGER|TIME")]
    from: Option<Start>,
    /// Only this account [default: all accounts and contracts]
    #[arg(long)]
    account: Option<String>,
    /// Go on past history that the source no longer has, or past a network reset
    #[arg(long)]
    accept_gap: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let settings = args.config.load()?;
    let only: Option<Account> = args.account.map(|text| address("--account", &text)).transpose()?;
    let (bookkeeper, sources) = (existing_books(&settings).await?, Sources::new(&settings)?);
    let mut checkpoints = bookkeeper.store.read(|db| db.checkpoints()).await?;
    if let Some(account) = only.clone() {
        let scope = bookkeeper
            .store
            .read(move |db| db.account(&account))
            .await?
            .and_then(|account| account.reader)
            .context("that account is not watched")?;
        checkpoints.retain(|checkpoint| checkpoint.scope == scope);
    }
    ensure!(!checkpoints.is_empty(), "nothing is watched yet");

    let rescan = Rescan { bookkeeper: &bookkeeper, from: args.from, only, accept_gap: args.accept_gap };
    for checkpoint in checkpoints {
        let (name, bar) = (checkpoint.scope.abbreviated(), progress_bar(checkpoint.scope.abbreviated()));
        let providers =
            if matches!(checkpoint.scope, WatchScope::Contract(_)) { &sources.contracts } else { &sources.payments };
        let skipped = |skipped: &Skipped| bar.suspend(|| list(&name, skipped));
        let done = rescan.run(checkpoint, providers, &skipped, &|done, all| show_progress(&bar, done, all)).await;
        bar.finish_and_clear();
        let done = done?;
        say!("{name}: read {} transfers and events, of which {} were new", done.read, done.new)?;
    }
    Ok(())
}

fn list(name: &str, skipped: &Skipped) -> std::io::Result<()> {
    let Skipped { fault, from, until, intents } = skipped;
    say!(
        "{name}: skipping a {fault} from {from} to {until}. {} payments were open, and may have been paid unseen:",
        intents.len()
    )?;
    intents.iter().try_for_each(|intent| {
        let (asset, memo) = (intent.asset.code(), intent.memo.value());
        say!("  {}  {}  {} {asset}  memo {memo:?}  {}", intent.id, intent.merchant, intent.amount, intent.state)
    })
}
