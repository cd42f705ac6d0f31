//! Keeps the write-ahead log from taking the room that the data needs.

use std::path::Path;

const PAGE_BYTES: u64 = 4096;
/// With plenty of room. Fewer and larger checkpoints write a busy page once for many commits.
const MAX_LOG_PAGES: u64 = 8192;
const MIN_LOG_PAGES: u64 = 16;

/// After how many pages the log is folded into the database. A power of two, so that it seldom changes.
pub(super) fn log_pages_for(room: u64) -> u64 {
    let pages = (room / 8 / PAGE_BYTES).clamp(MIN_LOG_PAGES, MAX_LOG_PAGES);
    1 << pages.ilog2()
}

pub(super) fn log_settings(pages: u64) -> String {
    format!("PRAGMA wal_autocheckpoint = {pages}; PRAGMA journal_size_limit = {};", 2 * pages * PAGE_BYTES)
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
    #[test]
    fn the_log_takes_at_most_an_eighth_of_the_room() {
        let cases = [(u64::MAX, 8192), (256 << 20, 8192), (100 << 20, 2048), (8 << 20, 256), (0, 16)];
        for (room, pages) in cases {
            assert_eq!(super::log_pages_for(room), pages, "{room}");
        }
    }
}
