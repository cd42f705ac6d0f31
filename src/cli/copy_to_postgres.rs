//! `copy-to-postgres`: the move from SQLite to PostgreSQL.

use anyhow::{Context, Result, anyhow};
use tokio::task::spawn_blocking;

use super::{Config, existing_file};
use crate::store::{self, PostgresUrl, TableCopied};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
    /// The postgres:// URL of an empty database
    #[arg(env = "LUMENHOOK_POSTGRES_URL", hide_env_values = true)]
    url: String,
}

pub async fn run(args: Args) -> Result<()> {
    let settings = args.config.load()?;
    let from = existing_file(&settings.database, "this command copies from SQLite")?;
    let to: PostgresUrl = args.url.parse().map_err(|why| anyhow!("the PostgreSQL URL: {why}"))?;
    let _lock = store::lock_for_serving(&from)
        .context("stop the service first, or what it stores meanwhile would stay behind")?;

    let failure = format!("cannot copy to {to}");
    to.prepare().await.context(failure.clone())?;
    let network = settings.rules.network.clone();
    let copying = spawn_blocking(move || store::copy_to_postgres(&from, &to, &network, &mut print_table));
    copying.await?.context(failure)?;

    say!("Both sides hold the same. Set `database` to the URL, and start the service.")?;
    Ok(())
}

fn print_table(table: &TableCopied) {
    let amounts = table.amounts.map(|sum| format!(", amounts add up to {sum}")).unwrap_or_default();
    say!("{:<15} {:>9} rows{amounts}", table.name, table.rows).ok();
}
