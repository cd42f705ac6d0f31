//! `import`: deposit addresses for the memos that another system has handed out.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, bail};

use super::{Config, existing_books, progress_bar, rescan::read_again};
use crate::{
    books::{Bookkeeper, Import, Imported},
    domain::{Account, MerchantId, Time},
    settings::Settings,
    store::{Location, LongWrite},
    upkeep::{Start, memo_file::MemoFile, rescan::Rescan},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
    #[arg(long, value_name = "ID")]
    merchant: MerchantId,
    /// The cut-over: earlier money is the old system's, and later money is credited [default: a minute ago]
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Say what it would do, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// With the columns customer_id and memo, and perhaps memo_type and description
    file: PathBuf,
}

pub async fn run(args: Args) -> Result<()> {
    let settings = args.config.load()?;
    let name = args.file.display();
    let MemoFile { lines, mut problems, ignored, .. } = MemoFile::read(&args.file).with_context(|| name.to_string())?;
    let bookkeeper = existing_books(&settings).await?;

    let unread = find_unread_history(&bookkeeper, &args).await?;
    let _long_write = match &settings.database {
        Location::Sqlite(path) => Some(LongWrite::announce(path)?),
        Location::Postgres(_) => None,
    };

    let bar = progress_bar(&name).with_prefix("lines");
    bar.set_length(lines.len() as u64);
    let shown = bar.clone();
    let advance = Box::new(move |lines: usize| shown.inc(lines as u64));
    // A file with wrong lines is still tried, so that one run names its collisions too.
    let is_dry_run = args.dry_run || !problems.is_empty();
    let awaits_history = unread.is_some() && !is_dry_run;
    let import = Import { lines, since: args.since, is_dry_run, awaits_history, advance };
    let outcome = bookkeeper.import(&args.merchant, import).await;
    bar.finish_and_clear();
    let mut imported = outcome.with_context(|| format!("cannot import for {}", args.merchant))?;

    problems.append(&mut imported.collisions);
    problems.sort_by_key(|problem| problem.line);
    for problem in &problems {
        writeln!(io::stderr(), "{name}: line {}: {}", problem.line, problem.why)?;
    }
    if !problems.is_empty() {
        bail!("nothing was imported; lines to correct: {}", problems.len());
    }

    if !ignored.is_empty() {
        say!("Columns that were not read: {ignored:?}")?;
    }
    if let Some(unread) = &unread {
        say!("The account is watched only since {}, so the chain is also read from the cut-over.", unread.until)?;
    }
    if let Some((unread, moving)) = unread.zip(imported.unfinished.take()) {
        unread.read(&settings, &bookkeeper).await?;
        let outcome = bookkeeper.take_over(&args.merchant, moving).await;
        imported.transfers = outcome.context("the addresses are stored; run it again to credit stored transfers")?;
    }
    print_summary(&imported, args.since)?;
    if args.dry_run {
        say!("This was a dry run, so nothing was stored.")?;
    }
    Ok(())
}

fn print_summary(imported: &Imported, since: Option<Time>) -> io::Result<()> {
    let Imported { new, existing, moved, kept, transfers, .. } = imported;
    say!("Addresses: {new} new, {existing} already there.")?;
    let Some(since) = since else {
        if transfers.left > 0 {
            say!("Unmatched transfers with these memos: {}. To credit them, run it with --since.", transfers.left)?;
        }
        return Ok(());
    };
    if moved + kept > 0 {
        say!("Of those, {moved} now start at {since}, and {kept} are closed or have started earlier.")?;
    }
    say!(
        "Stored transfers: {} credited, {} dismissed as before {since}, {} left as they are.",
        transfers.credited,
        transfers.dismissed,
        transfers.left
    )
}

/// The time between the cut-over and the start of watching.
struct UnreadHistory {
    account: Account,
    since: Time,
    until: Time,
}

async fn find_unread_history(bookkeeper: &Bookkeeper, args: &Args) -> Result<Option<UnreadHistory>> {
    let Some(since) = args.since else { return Ok(None) };
    let merchant = args.merchant.clone();
    let finding = bookkeeper.store.read(move |db| {
        let account = db.merchant(&merchant)?.account;
        db.account(&account)
    });
    let account = finding.await.with_context(|| format!("cannot import for {}", args.merchant))?;
    let watched_later = account.filter(|account| account.since > since);
    Ok(watched_later.map(|account| UnreadHistory { account: account.id, since, until: account.since }))
}

impl UnreadHistory {
    /// The addresses are stored by now, so a failure here is no failure of the import.
    async fn read(self, settings: &Settings, bookkeeper: &Bookkeeper) -> Result<()> {
        let Self { account, since, .. } = self;
        let command = format!("lumenhook rescan --account {account} --from {since}");
        let rescan = Rescan { bookkeeper, from: Some(Start::Time(since)), only: Some(account), accept_gap: false };
        if let Err(error) = read_again(settings, rescan).await {
            say!("That has failed: {error:#}")?;
            say!("The addresses are stored. Deposits from before the watching are credited once you run `{command}`.")?;
        }
        Ok(())
    }
}
