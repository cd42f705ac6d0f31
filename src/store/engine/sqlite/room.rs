//! How much memory and disk the writer takes for its cache and its write-ahead log.
//!
//! Payments are scattered over a database's pages, so in a larger file fewer of them share a page. Both sizes
//! therefore grow with the file. A larger cache spares reading a page again within a commit, and a larger log lets
//! more changes to a page share one write to the database.

use std::{fs, path::Path};

const PAGE_BYTES: u64 = 4096;
const MIN_CACHE_PAGES: u64 = 625;
const MAX_CACHE_PAGES: u64 = 2048;
/// These two hold where the disk has plenty of room.
const MIN_LOG_PAGES: u64 = 8192;
const MAX_LOG_PAGES: u64 = 32_768;
const LOG_PAGES_ON_A_FULL_DISK: u64 = 16;

/// They step by powers of two, so that they seldom change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sizes {
    cache_pages: u64,
    /// After this many the log is folded into the database.
    log_pages: u64,
}

impl Sizes {
    pub fn for_database(path: &Path) -> Self {
        let file_bytes = fs::metadata(path).map_or(0, |file| file.len());
        Self::new(file_bytes, beside(path))
    }

    /// The log never takes more than an eighth of the room, which the data needs.
    fn new(file_bytes: u64, room_bytes: u64) -> Self {
        let file_pages = whole_pages(file_bytes);
        let room_for_log = whole_pages(room_bytes / 8).max(LOG_PAGES_ON_A_FULL_DISK);
        Self {
            cache_pages: (file_pages / 8).clamp(MIN_CACHE_PAGES, MAX_CACHE_PAGES),
            log_pages: file_pages.clamp(MIN_LOG_PAGES, MAX_LOG_PAGES).min(room_for_log),
        }
    }

    pub fn is_short_of_room(self) -> bool {
        self.log_pages < MIN_LOG_PAGES
    }

    pub fn settings(self) -> String {
        let Self { cache_pages, log_pages } = self;
        let log_bytes = 2 * log_pages * PAGE_BYTES;
        format!(
            "PRAGMA cache_size = {cache_pages};
             PRAGMA wal_autocheckpoint = {log_pages};
             PRAGMA journal_size_limit = {log_bytes};"
        )
    }
}

/// Rounded down to a power of two.
fn whole_pages(bytes: u64) -> u64 {
    1 << (bytes / PAGE_BYTES).max(1).ilog2()
}

/// How many bytes a file beside `path` may take.
#[cfg(unix)]
pub(super) fn beside(path: &Path) -> u64 {
    let free = rustix::fs::statvfs(path).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    free.min(rlimit::Resource::FSIZE.get_soft().unwrap_or(u64::MAX))
}

#[cfg(not(unix))]
pub(super) fn beside(_: &Path) -> u64 {
    u64::MAX
}

#[cfg(test)]
mod tests {
    use super::Sizes;

    const MIB: u64 = 1 << 20;

    #[test]
    fn both_grow_with_the_file_and_the_log_takes_at_most_an_eighth_of_the_room() {
        let cases = [
            // The file, the room, and the pages of the cache and of the log.
            (0, u64::MAX, 625, 8192),
            (40 * MIB, u64::MAX, 1024, 8192),
            (70 * MIB, u64::MAX, 2048, 16_384),
            (9000 * MIB, u64::MAX, 2048, 32_768),
            (9000 * MIB, 256 * MIB, 2048, 8192),
            (0, 100 * MIB, 625, 2048),
            (0, 8 * MIB, 625, 256),
            (0, 0, 625, 16),
        ];
        for (file, room, cache_pages, log_pages) in cases {
            assert_eq!(Sizes::new(file, room), Sizes { cache_pages, log_pages }, "{file}, {room}");
        }
    }
}
