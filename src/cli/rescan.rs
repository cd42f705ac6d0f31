//! `rescan`: reads the chain again, and prints what was new and what was skipped.

use std::io;

use anyhow::{Context, Result, ensure};

use super::{Config, existing_books, optional_address, progress_bar, show_progress};
use crate::{
    books::Bookkeeper,
    domain::{Account, Checkpoint, WatchScope},
    service::Sources,
    settings::Settings,
    upkeep::{Skipped, Start, rescan::Rescan},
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
    let only: Option<Account> = optional_address("--account", args.account.as_deref())?;
    let bookkeeper = existing_books(&settings).await?;
    read_again(&settings, Rescan { bookkeeper: &bookkeeper, from: args.from, only, accept_gap: args.accept_gap }).await
}

pub(super) async fn read_again(settings: &Settings, rescan: Rescan<'_>) -> Result<()> {
    let sources = Sources::new(settings)?;
    let checkpoints = chosen_checkpoints(rescan.bookkeeper, rescan.only.clone()).await?;
    let providers_of = |checkpoint: &Checkpoint| match checkpoint.scope {
        WatchScope::Contract(_) => &sources.contracts,
        _ => &sources.payments,
    };
    if rescan.accept_gap {
        let mut is_any_missing = false;
        for checkpoint in &checkpoints {
            is_any_missing = is_any_missing || rescan.is_history_missing(checkpoint, providers_of(checkpoint)).await?;
        }
        ensure!(is_any_missing, "nothing is missing, so there is no gap to accept; run it without --accept-gap");
    }

    for checkpoint in checkpoints {
        let name = checkpoint.scope.abbreviated();
        let providers = providers_of(&checkpoint);

        let bar = progress_bar(&name);
        let announce = |skipped: &Skipped| bar.suspend(|| print_skipped(&name, skipped));
        let show = |headway| show_progress(&bar, headway);
        let outcome = rescan.run(checkpoint, providers, &announce, &show).await;
        bar.finish_and_clear();

        let rescanned = outcome?;
        say!("{name}: read {} transfers and events, of which {} were new", rescanned.read, rescanned.new)?;
        if rescanned.disputed > 0 {
            say!("{name}: no second provider bears {} others out; see `lumenhook dispute`", rescanned.disputed)?;
        }
    }
    Ok(())
}

async fn chosen_checkpoints(bookkeeper: &Bookkeeper, only: Option<Account>) -> Result<Vec<Checkpoint>> {
    let mut checkpoints = bookkeeper.store.read(|db| db.checkpoints()).await?;
    checkpoints.retain(|checkpoint| bookkeeper.rules.watches(&checkpoint.scope));
    if let Some(account) = only {
        let watched = bookkeeper.store.read(move |db| db.account(&account)).await?;
        let scope = watched.and_then(|account| account.checkpoint).context("that account is not watched")?;
        checkpoints.retain(|checkpoint| checkpoint.scope == scope);
    }
    ensure!(!checkpoints.is_empty(), "nothing is watched yet");
    Ok(checkpoints)
}

fn print_skipped(name: &str, skipped: &Skipped) -> io::Result<()> {
    let Skipped { fault, from, until, intents } = skipped;
    say!(
        "{name}: skipping a {fault} from {from} to {until}. {} payments were open, and may have been paid unseen:",
        intents.len()
    )?;
    for intent in intents {
        let asset = intent.asset.code();
        let memo = intent.memo.value();
        say!("  {}  {}  {} {asset}  memo {memo:?}  {}", intent.id, intent.merchant, intent.amount, intent.state)?;
    }
    Ok(())
}
