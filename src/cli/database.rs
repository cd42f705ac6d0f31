//! `backup` and `copy-to-postgres`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Config;
use crate::store::{self, Location, PostgresUrl};

#[derive(clap::Args)]
pub struct BackupArgs {
    #[command(flatten)]
    config: Config,
    /// The file to write; it must not exist
    file: PathBuf,
}

fn existing_file(database: &Location, otherwise: &str) -> Result<PathBuf> {
    let Location::Sqlite(path) = database else { bail!("the database is PostgreSQL; {otherwise}") };
    ensure!(path.exists(), "there is no database at {}", path.display());
    Ok(path.clone())
}

pub fn backup(args: &BackupArgs) -> Result<()> {
    let (from, to) = (existing_file(&args.config.load()?.database, "back it up with pg_dump")?, args.file.display());
    ensure!(!args.file.exists(), "{to} already exists, and was left as it is");
    store::backup(&from, &args.file).with_context(|| format!("cannot copy {} to {to}", from.display()))?;
    Ok(say!("Wrote {to} ({} bytes). It holds webhook secrets, so keep it private.", args.file.metadata()?.len())?)
}

#[derive(clap::Args)]
pub struct CopyArgs {
    #[command(flatten)]
    config: Config,
    /// The postgres:// URL of an empty database
    #[arg(env = "LUMENHOOK_POSTGRES_URL", hide_env_values = true)]
    url: String,
}

pub async fn copy_to_postgres(args: CopyArgs) -> Result<()> {
    let settings = args.config.load()?;
    let from = existing_file(&settings.database, "this command copies from SQLite")?;
    let to: PostgresUrl = args.url.parse().map_err(|why| anyhow!("the PostgreSQL URL: {why}"))?;
    let _lock = store::lock_for_serving(&from)
        .context("stop the service first, or what it stores meanwhile would stay behind")?;
    let (shown, network) = (to.to_string(), settings.rules.network.clone());
    let mut report = |table: &store::TableCopied| {
        let amounts = table.amounts.map(|sum| format!(", amounts add up to {sum}")).unwrap_or_default();
        say!("{:<12} {:>9} rows{amounts}", table.name, table.rows).ok();
    };
    tokio::task::spawn_blocking(move || store::copy_to_postgres(&from, &to, &network, &mut report))
        .await?
        .with_context(|| format!("cannot copy to {shown}"))?;
    Ok(say!("Both sides hold the same. Set `database` to the URL, and start the service.")?)
}
