//! The files of a SQLite database: opening, copying, compacting and claiming them.

#[cfg(unix)]
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::Write,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use rusqlite::OpenFlags;

use super::room;
use crate::store::{Error, Result};

const RESERVE_BYTES: usize = 64 * 1024;
/// How long to wait for another process's write before reporting the database as locked.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// It takes effect on a new file, or at a `VACUUM`.
const SHRINKS_BY_ITSELF: &str = "PRAGMA auto_vacuum = INCREMENTAL;";

pub(super) fn open_existing(path: &Path) -> Result<rusqlite::Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = rusqlite::Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

pub(super) fn open_or_create(path: &Path) -> Result<rusqlite::Connection> {
    refuse_if_wiped(path)?;
    // Closing any handle on an open database would drop the process's locks on it.
    if !path.exists() {
        owner_only().create(true).truncate(false).open(path)?;
    }
    let connection = open_existing(path)?;
    if is_empty(path) {
        // It may have been made ready by hand. If another user owns it, its mode is theirs to choose.
        #[cfg(unix)]
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).ok();
        connection.execute_batch(SHRINKS_BY_ITSELF)?;
    }
    Ok(connection)
}

/// The database holds webhook secrets, so only its owner may read it.
fn owner_only() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options.write(true);
    options
}

fn is_empty(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == 0)
}

/// Rewrites the file without its free space, and has it shrink by itself from now on.
/// Other processes can read meanwhile, but not write.
pub(crate) fn compact(path: &Path) -> Result<()> {
    let script = format!("{SHRINKS_BY_ITSELF} VACUUM; PRAGMA wal_checkpoint(TRUNCATE);");
    Ok(open_existing(path)?.execute_batch(&script)?)
}

/// Folds the write-ahead log into the file, and cuts it to nothing. Unlike [`compact`], it fails if it cannot.
pub(crate) fn empty_log(path: &Path) -> Result<()> {
    let connection = open_existing(path)?;
    let deadline = Instant::now() + BUSY_TIMEOUT;
    let is_hindered = || connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
    // SQLite waits for readers and writers, but not for another connection that is folding the log too.
    while is_hindered()? {
        if Instant::now() > deadline {
            return Err(Error::Unavailable("its log cannot be emptied while another process uses it".into()));
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// Copies a database, which may be in use. The copy appears under its name only once it is whole, checked and synced.
pub(crate) fn backup(from: &Path, to: &Path) -> Result<()> {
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

/// Claims the database for one `serve`, until the returned file is dropped or the process ends.
pub(crate) fn lock_for_serving(path: &Path) -> Result<File> {
    // An empty file that was made ready for a first start becomes a database before it gets a lock file.
    if is_empty(path) {
        open_or_create(path)?.execute_batch("PRAGMA journal_mode = WAL")?;
    }
    let file = owner_only().create(true).truncate(false).open(lock_path(path))?;
    match file.try_lock() {
        Ok(()) => {
            keep_reserve(&file, path);
            Ok(file)
        }
        Err(TryLockError::WouldBlock) => {
            Err(Error::Unavailable("it is locked by another `lumenhook serve`, already running".into()))
        }
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// While it lives, other processes wait longer for their turn to write.
pub(crate) struct LongWrite {
    _lock: File,
    path: PathBuf,
}

impl LongWrite {
    /// Waits for any other to end.
    pub fn announce(database: &Path) -> Result<Self> {
        let path = Self::path_beside(database);
        let lock = owner_only().create(true).truncate(false).open(&path)?;
        lock.lock()?;
        Ok(Self { _lock: lock, path })
    }

    /// A file that a killed process has left is not locked.
    pub(super) fn is_under_way(database: &Path) -> bool {
        let file = File::open(Self::path_beside(database));
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn path_beside(database: &Path) -> PathBuf {
        lock_path(database).with_extension("writing")
    }
}

impl Drop for LongWrite {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// Through any symbolic link, so that two names for one file meet at one lock.
fn lock_path(database: &Path) -> PathBuf {
    database.canonicalize().unwrap_or_else(|_| database.to_owned()).with_added_extension("lock")
}

/// SQLite cannot even read without room for an index of its log. So the lock file holds some, and gives it up at a
/// start on a full disk.
fn keep_reserve(mut lock: &File, database: &Path) {
    let is_full = room::beside(database) < 4 * RESERVE_BYTES as u64;
    let kept = if is_full { lock.set_len(0) } else { lock.write_all(&vec![0; RESERVE_BYTES]) };
    if let Err(error) = kept {
        tracing::debug!(%error, "cannot keep a reserve of disk space");
    }
}

/// SQLite takes an empty file for a new database, and deletes its log.
fn refuse_if_wiped(path: &Path) -> Result<()> {
    if is_empty(path) && lock_path(path).exists() {
        let why = "the file is empty, though it has been served before. Restore a backup, or remove it to start anew";
        return Err(Error::Broken(why.into()));
    }
    Ok(())
}
