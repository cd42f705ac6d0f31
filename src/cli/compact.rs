//! `compact`: gives the free space in a SQLite file back to the disk.

use std::fs;

use anyhow::{Context, Result};
use indicatif::HumanBytes;

use super::{Config, existing_file};
use crate::store;

pub fn run(config: &Config) -> Result<()> {
    let path = existing_file(&config.load()?.database, "its autovacuum reuses free space")?;
    let before = HumanBytes(fs::metadata(&path)?.len());
    store::compact(&path).with_context(|| format!("cannot compact {}; it is as it was", path.display()))?;
    let after = HumanBytes(fs::metadata(&path)?.len());
    say!("{} took {before}, and now takes {after}. From now on it shrinks by itself.", path.display())?;
    Ok(())
}
