//! `backup`: a copy of the SQLite database.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{Config, existing_file};
use crate::store;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
    /// The file to write; it must not exist
    file: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let settings = args.config.load()?;
    let from = existing_file(&settings.database, "back it up with pg_dump")?;
    let to = args.file.display();
    ensure!(!args.file.exists(), "{to} already exists, and was left as it is");

    store::backup(&from, &args.file).with_context(|| format!("cannot copy {} to {to}", from.display()))?;

    let bytes = args.file.metadata()?.len();
    say!("Wrote {to} ({bytes} bytes). It holds webhook secrets, so keep it private.")?;
    Ok(())
}
