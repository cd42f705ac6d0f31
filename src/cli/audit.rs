//! `audit`.

use anyhow::{Result, anyhow, ensure};

use super::{Config, address, existing_books, progress_bar, show_progress};
use crate::{
    domain::{Account, Assets, MerchantId, TransferStatus},
    service::Sources,
    upkeep::{
        audit::{Audit, Auditor},
        rescan::Start,
    },
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
    /// Only this account [default: all that are watched]
    #[arg(long)]
    account: Option<String>,
    /// Only this merchant's accounts
    #[arg(long)]
    merchant: Option<MerchantId>,
    /// A ledger number or a time [default: when the account was added]
    #[arg(long, visible_alias = "since", value_name = "LEDGER|TIME")]
    from: Option<Start>,
}

pub async fn run(args: Args) -> Result<()> {
    let settings = args.config.load()?;
    let only: Option<Account> = args.account.map(|text| address("--account", &text)).transpose()?;
    let (bookkeeper, sources) = (existing_books(&settings).await?, Sources::new(&settings)?);
    let mut accounts = bookkeeper.store.read(|db| db.accounts()).await?;
    accounts.retain(|account| only.as_ref().map_or(account.reader.is_some(), |only| *only == account.id));
    accounts.retain(|account| args.merchant.as_ref().is_none_or(|only| *only == account.merchant));
    ensure!(!accounts.is_empty(), "the database has no such account");

    let (provider, tip) = sources.payments.reachable().await.map_err(|why| anyhow!(why))?.swap_remove(0);
    let mut differences = 0;
    for account in &accounts {
        say!("{} ({})", account.id, account.merchant)?;
        let bar = progress_bar("reading");
        let report = |difference: String| drop(bar.suspend(|| say!("  DIFFERENCE {difference}")));
        let auditor = Auditor {
            bookkeeper: &bookkeeper,
            account,
            report: &report,
            progress: &|done, all| show_progress(&bar, done, all),
        };
        let audit = auditor.run(&provider, &tip, args.from).await;
        bar.finish_and_clear();
        differences += summarise(&audit?, &settings.rules.assets)?;
    }
    ensure!(
        differences == 0,
        "found {differences} differences; `lumenhook rescan --from` adds transfers that are missing"
    );
    Ok(say!("No differences.")?)
}

fn summarise(audit: &Audit, assets: &Assets) -> Result<u64> {
    say!("  {} transfers in ledgers {} to {}", audit.transfers, audit.first_ledger, audit.last_ledger)?;
    if audit.is_cut_short {
        say!("  The source's history starts there, so nothing earlier was compared. RPC keeps about a week.")?;
    }
    for (asset, totals) in &audit.totals {
        let stored = |status| totals.stored.get(&status).copied().unwrap_or_default();
        let parts =
            [TransferStatus::Credited, TransferStatus::Unmatched, TransferStatus::Dismissed, TransferStatus::Refunded];
        let sign = if totals.received == parts.map(stored).into_iter().sum() { "=" } else { "≠" };
        let parts = parts.map(|status| format!("{status} {}", stored(status))).join(" + ");
        say!(
            "  {}: received {} {sign} {parts}; sent {}",
            assets.label(asset),
            totals.received,
            stored(TransferStatus::Sent)
        )?;
    }
    Ok(audit.differences)
}
