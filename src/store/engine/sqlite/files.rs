//! The files of a SQLite database: copying, compacting and claiming them.

#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
use std::{
    fs::{self, File, OpenOptions, TryLockError},
    path::Path,
};

use super::{SHRINKS_BY_ITSELF, open_existing};
use crate::store::{Error, Result};

/// The database holds webhook secrets, so only its owner may read it.
pub(super) fn owner_only() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options.write(true);
    options
}

pub(super) fn is_empty(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == 0)
}

/// Rewrites the file without its free space. Other processes can read meanwhile, but not write.
pub(in crate::store) fn compact(path: &Path) -> Result<()> {
    let script = format!("{SHRINKS_BY_ITSELF} VACUUM; PRAGMA wal_checkpoint(TRUNCATE);");
    Ok(open_existing(path)?.execute_batch(&script)?)
}

/// The copy appears under its name only once it is whole, checked and synced.
pub(in crate::store) fn backup(from: &Path, to: &Path) -> Result<()> {
    let source = open_existing(from)?;
    let unfinished = to.with_added_extension("partial");

    let outcome = write_backup(&source, &unfinished, to);
    if outcome.is_err() {
        fs::remove_file(&unfinished).ok();
    }
    outcome
}

fn write_backup(source: &rusqlite::Connection, unfinished: &Path, to: &Path) -> Result<()> {
    // SQLite fills a file that is empty, so the copy is never readable by others.
    owner_only().create(true).truncate(true).open(unfinished)?;
    source.execute("VACUUM INTO ?1", [unfinished.to_string_lossy()])?;

    let verdict: String = open_existing(unfinished)?.pragma_query_value(None, "quick_check", |row| row.get(0))?;
    if verdict != "ok" {
        return Err(Error::Broken(format!("the copy fails its check: {verdict}")));
    }

    owner_only().open(unfinished)?.sync_all()?;
    fs::rename(unfinished, to)?;
    Ok(())
}

pub(in crate::store) fn lock_for_serving(path: &Path) -> Result<File> {
    // Through any symbolic link, so that two names for one file meet at one lock.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let file = owner_only().create(true).truncate(false).open(path.with_added_extension("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(Error::Unavailable("it is locked by another `lumenhook serve`, already running".into()))
        }
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
