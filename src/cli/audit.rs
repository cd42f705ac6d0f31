//! `audit`: compares the chain with the store, and prints the differences, the totals and the statement.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Config, dispute, existing_books, optional_address, progress_bar, show_progress};
use crate::{
    books::{
        Bookkeeper,
        statement::{Line, statement},
    },
    domain::{
        Account, Assets, Confirm, Discrepancy, Doubt, Figures, MerchantId, Time, TransferStatus, WatchScope,
        WatchedAccount,
    },
    service::Sources,
    source::Provider,
    upkeep::{
        Start,
        audit::{Audit, Auditor, SecondCopies, Totals, Uncompared},
    },
    watch::{choose, confirm::Panel, reader::Witness},
};

/// Whatever was received has one of these statuses.
const RECEIVED_STATUSES: [TransferStatus; 4] =
    [TransferStatus::Credited, TransferStatus::Unmatched, TransferStatus::Dismissed, TransferStatus::Refunded];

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
    /// Up to, but not including, this ledger or time [default: as far as has been read]
    #[arg(long, value_name = "LEDGER|TIME")]
    until: Option<Start>,
}

pub async fn run(args: Args) -> Result<()> {
    let settings = args.config.load()?;
    let only: Option<Account> = optional_address("--account", args.account.as_deref())?;
    let bookkeeper = existing_books(&settings).await?;
    let sources = Sources::new(&settings)?;
    let accounts = chosen_accounts(&bookkeeper, only, args.merchant).await?;

    let witness = choose::with_longest_history(&sources.payments).await?;
    let others = Panel::new(bookkeeper.clone(), sources.payments).others_than(&witness.provider);

    let mut differences = 0;
    let mut stored_twice = 0;
    let mut disputes = 0;
    let mut unexplained = 0;
    let mut is_whole = true;
    let since = time_of(args.from, &witness.provider).await;
    let until = time_of(args.until, &witness.provider).await;
    let copies = SecondCopies::in_store(&bookkeeper.store).await?;
    for account in &accounts {
        say!("{} ({})", account.id, account.merchant)?;
        let comparison = Comparison { bookkeeper: &bookkeeper, account, from: args.from, until: args.until };
        let mut audit = comparison.with(&witness, !others.is_empty()).await?;
        comparison.check_store(&mut audit, &copies).await?;
        print_summary(&audit, &settings.rules.assets)?;
        is_whole &= audit.uncompared.is_empty();
        differences += audit.differences;
        stored_twice += audit.stored_twice;
        differences += comparison.with_second_of(&others).await?;
        let is_its_own = |dispute: &Doubt| dispute.subject == WatchScope::Account(account.id.clone());
        let is_of_contract = |dispute: &Doubt| matches!(dispute.subject, WatchScope::Contract(_));
        let wanted = |dispute: &Doubt| is_its_own(dispute) || (is_of_contract(dispute) && account.retired_at.is_none());
        disputes += dispute::print_all(&bookkeeper, &account.merchant, "  ", wanted).await?;
        unexplained += print_statement(&bookkeeper, account, since, until).await?;
    }

    ensure!(disputes == 0, "found {disputes} disputes and {differences} differences; see `lumenhook dispute` first");
    ensure!(differences == 0, "found {differences} differences; {}", advice(differences, stored_twice));
    ensure!(
        unexplained == 0,
        "found {unexplained} unexplained differences from a balance; list another provider, or look their ledgers \
         up in a block explorer and write them off in the console"
    );
    ensure!(is_whole || args.from.is_none(), "not everything from --from on could be compared, as said above");
    if is_whole {
        say!("No differences.")?;
    } else {
        say!("No differences in the ledgers that were compared.")?;
    }
    Ok(())
}

/// One account's stretch, to be held against a provider.
struct Comparison<'a> {
    bookkeeper: &'a Bookkeeper,
    account: &'a WatchedAccount,
    from: Option<Start>,
    until: Option<Start>,
}

impl Comparison<'_> {
    /// Prints each difference as it is found.
    async fn with(&self, witness: &Witness, names_provider: bool) -> Result<Audit> {
        let bar = progress_bar("reading");
        let whose_word = if names_provider { format!(" (by {})", witness.provider.name) } else { String::new() };
        let report = |difference: String| {
            bar.suspend(|| say!("  DIFFERENCE {difference}{whose_word}")).ok();
        };
        let show = |headway| show_progress(&bar, headway);
        let auditor = Auditor { bookkeeper: self.bookkeeper, account: self.account, report: &report, show: &show };
        let outcome = auditor.run(witness, self.from, self.until).await;
        bar.finish_and_clear();
        outcome
    }

    async fn check_store(&self, audit: &mut Audit, copies: &SecondCopies) -> Result<()> {
        let report = |difference: String| {
            say!("  DIFFERENCE {difference}").ok();
        };
        Auditor { bookkeeper: self.bookkeeper, account: self.account, report: &report, show: &drop }
            .check_store(audit, copies)
            .await
    }

    /// The same with the first of `others` that can be read. Gives how many differences it has.
    async fn with_second_of(&self, others: &[Arc<Provider>]) -> Result<u64> {
        for provider in others {
            let comparing = async {
                let tip = provider.with_retries(|| provider.tip()).await?;
                self.with(&Witness { provider: provider.clone(), tip }, true).await
            };
            match comparing.await {
                Ok(Audit { transfers, first_ledger, last_ledger, differences, .. }) => {
                    say!("  {} has {transfers} transfers in ledgers {first_ledger} to {last_ledger}", provider.name)?;
                    return Ok(differences);
                }
                Err(error) => say!("  {} gives no second opinion: {error:#}", provider.name)?,
            }
        }
        let is_enough = others.is_empty() || self.bookkeeper.rules.confirm != Confirm::Always;
        ensure!(is_enough, "stellar.confirm is always, and no second provider could be read");
        Ok(0)
    }
}

/// A ledger that the provider does not have leaves that end of the statement open.
async fn time_of(point: Option<Start>, provider: &Provider) -> Option<Time> {
    match point? {
        Start::Time(time) => Some(time),
        Start::Ledger(ledger) => provider.ledger_close(ledger).await.ok().flatten().map(|close| close.at),
    }
}

/// Gives how many discrepancies the period has.
async fn print_statement(
    bookkeeper: &Bookkeeper,
    account: &WatchedAccount,
    since: Option<Time>,
    until: Option<Time>,
) -> Result<usize> {
    let (rules, own) = (bookkeeper.rules.clone(), account.clone());
    let reading = bookkeeper.store.read(move |db| {
        let discrepancies = db.discrepancies(&own.merchant)?;
        Ok((statement(db, &own.merchant, Some(&own.id), &rules.assets, since, until)?, discrepancies))
    });
    let (statement, mut discrepancies) = reading.await?;
    let assets = &bookkeeper.rules.assets;

    match statement.until {
        Some(end) if statement.through.is_some() => {
            say!("  Statement from {} to {end}", statement.since.unwrap_or(account.since))?
        }
        _ => say!("  Statement, not yet compared with the balance")?,
    }
    for Line { asset, opening, closing, figures, unexplained } in &statement.lines {
        let [opening, closing] = [opening, closing].map(|held| held.map_or("unknown".into(), |held| held.to_string()));
        let Figures { received, sent, fees, other } = figures;
        say!(
            "  {}: closing {closing} = opening {opening} + received {received} − sent {sent} − fees {fees} \
             + other {other} + unexplained {unexplained}",
            assets.label(asset)
        )?;
    }

    let period = since.unwrap_or(Time::EPOCH)..until.unwrap_or(Time::NEVER);
    discrepancies.retain(|it| it.account == account.id && period.contains(&it.closed_at));
    for Discrepancy { amount, asset, after_ledger, ledger, .. } in &discrepancies {
        say!(
            "  DIFFERENCE {amount} {} is unexplained in ledgers {} to {ledger}",
            assets.label(asset),
            after_ledger + 1
        )?;
    }
    Ok(discrepancies.len())
}

fn advice(differences: u64, stored_twice: u64) -> String {
    let mut advice = Vec::new();
    if differences > stored_twice {
        advice.push("`lumenhook rescan --from` adds transfers that are missing");
    }
    if stored_twice > 0 {
        advice.push(
            "a transfer that is stored twice was paid only once, and no rescan removes its copy: \
             check each payment that it was credited to before you ship or refund, \
             and dismiss a copy that is unmatched",
        );
    }
    advice.join("; ")
}

/// An account that is no longer watched is audited only when it is named.
async fn chosen_accounts(
    bookkeeper: &Bookkeeper,
    only: Option<Account>,
    merchant: Option<MerchantId>,
) -> Result<Vec<WatchedAccount>> {
    let mut accounts = bookkeeper.store.read(|db| db.accounts()).await?;
    match only {
        Some(only) => accounts.retain(|account| account.id == only),
        None => accounts.retain(|account| account.checkpoint.is_some()),
    }
    if let Some(merchant) = merchant {
        accounts.retain(|account| account.merchant == merchant);
    }
    ensure!(!accounts.is_empty(), "the database has no such account");
    Ok(accounts)
}

fn print_summary(audit: &Audit, assets: &Assets) -> Result<()> {
    say!("  {} transfers in ledgers {} to {}", audit.transfers, audit.first_ledger, audit.last_ledger)?;
    for uncompared in &audit.uncompared {
        match uncompared {
            Uncompared::BeforeHistory => {
                say!("  The source's history starts there, so nothing earlier was compared. RPC keeps about a week.")?
            }
            Uncompared::Dropped(count) => {
                say!("  The source dropped {count} of them while it was read, so those were not compared.")?
            }
            Uncompared::UnseenHoles => {
                say!("  The source may lack a few of them. With --from, it is asked for every one.")?
            }
            Uncompared::Everything => {
                say!("  No ledger that has been read lies in that stretch, so nothing was compared.")?
            }
        }
    }
    for (asset, totals) in &audit.totals {
        say!("  {}: {}", assets.label(asset), equation(totals))?;
    }
    Ok(())
}

/// What the chain shows as received, set against what the store made of it.
fn equation(totals: &Totals) -> String {
    let stored = |status| totals.stored.get(&status).copied().unwrap_or_default();
    let is_balanced = totals.received == RECEIVED_STATUSES.into_iter().map(stored).sum();
    let sign = if is_balanced { "=" } else { "≠" };
    let terms = RECEIVED_STATUSES.map(|status| format!("{status} {}", stored(status)));
    format!("received {} {sign} {}; sent {}", totals.received, terms.join(" + "), stored(TransferStatus::Sent))
}
