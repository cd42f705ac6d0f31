//! Takes erased text out of a SQLite database's files. PostgreSQL's files are its own to keep.
//!
//! SQLite zeroes what it deletes, but older copies stay in its log, and in the gaps of pages whose rows have moved.
//! Only writing the file anew removes them all. Writes wait for that, so a large file gets it at most once a day.

use std::{fs, path::Path, time::Duration};

use super::{Error, Result, Store, compact, engine::sqlite::empty_log};
use crate::domain::Time;

const SMALL_FILE_BYTES: u64 = 64 << 20;
const LARGE_FILE_EVERY: Duration = Duration::from_hours(24);

/// How many erasures there have been, and how many of them a rewrite has followed.
const ERASURES: &str = "erasures";
const WIPED: &str = "erasures_wiped";
const WIPED_AT: &str = "erasures_wiped_at";

impl Store {
    /// For the end of an erasure.
    pub(crate) async fn wipe_erased_text(&self) -> Result<()> {
        let Some(file) = self.file() else { return Ok(()) };
        let counting = self.write(|db| {
            let erasures = db.meta_number(ERASURES)? + 1;
            db.set_meta(ERASURES, &erasures.to_string())?;
            Ok(erasures)
        });
        let erasures = counting.await?;
        if fs::metadata(file)?.len() > SMALL_FILE_BYTES {
            return on_a_thread(file, empty_log).await;
        }
        self.rewrite(file, erasures).await
    }

    /// Rewrites the file, if an erasure still waits for that.
    pub(crate) async fn finish_wiping(&self, now: Time) -> Result<()> {
        let Some(file) = self.file() else { return Ok(()) };
        let (erasures, wiped, wiped_at) =
            self.read(|db| Ok((db.meta_number(ERASURES)?, db.meta_number(WIPED)?, db.meta(WIPED_AT)?))).await?;
        let wiped_at = wiped_at.and_then(|time| time.parse::<Time>().ok());
        let is_too_soon = wiped_at.is_some_and(|then| (then..then + LARGE_FILE_EVERY).contains(&now));
        if wiped == erasures || is_too_soon {
            return Ok(());
        }
        self.write(move |db| db.set_meta(WIPED_AT, &now.to_string())).await?;
        self.rewrite(file, erasures).await
    }

    async fn rewrite(&self, file: &Path, erasures: u32) -> Result<()> {
        on_a_thread(file, compact).await?;
        on_a_thread(file, empty_log).await?;
        self.write(move |db| db.set_meta(WIPED, &erasures.to_string())).await
    }
}

async fn on_a_thread(file: &Path, job: fn(&Path) -> Result<()>) -> Result<()> {
    let file = file.to_owned();
    let done = tokio::task::spawn_blocking(move || job(&file)).await;
    done.map_err(|error| Error::Broken(error.to_string()))?
}
